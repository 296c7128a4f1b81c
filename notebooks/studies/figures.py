"""The chapters' own figures: a tidy table goes in, and a plotnine ``ggplot`` comes out."""

import pandas as pd
import plotnine as p9

from helpers.plots.style import (
    COLOURS,
    format_ticks,
    make_theme,
    order_top_down,
    to_ordered_categories,
)

from .count_figures import (
    format_percent,
    make_panels,
    plot_class_bars,
    plot_count_curves,
    plot_deficit_heatmap,
    plot_feasible_region,
)

__all__ = ["plot_class_bars", "plot_count_curves", "plot_deficit_heatmap", "plot_feasible_region"]


def apply_titles(plot: p9.ggplot, x: str, y: str) -> p9.ggplot:
    """The plot with titles on its axes."""
    return plot + p9.labs(x=x, y=y)


def plot_score_lines(
    table: pd.DataFrame,
    x: str,
    y: str,
    colour: str,
    *,
    rows: str | None = None,
    columns: str | None = None,
    points: str | None = None,
    zero_line: bool = False,
) -> p9.ggplot:
    """A line of ``y`` against ``x`` per ``colour``, with a band if there are ``low`` and ``high``.

    ``points`` names a column to draw as points instead of ``y``.
    """
    table = to_ordered_categories(table, colour, rows, columns)
    band = p9.geom_ribbon(p9.aes(ymin="low", ymax="high", fill=colour), color="none", alpha=0.18)
    n_rows = table[rows].nunique() if rows else 1
    legend_rows = 1 + (sum(len(name) + 5 for name in table[colour].unique()) > 56)
    return (
        p9.ggplot(table, p9.aes(x, y, color=colour, group=colour))
        + (p9.geom_hline(yintercept=0, color="#555555") if zero_line else None)
        + ([band, p9.scale_fill_manual(COLOURS)] if "low" in table else None)
        + p9.geom_line(size=0.9)
        + p9.geom_point(p9.aes(y=points or y, shape=colour), size=2, stroke=0.2)
        + make_panels(rows, columns, "free_y")
        + p9.scale_color_manual(COLOURS)
        + p9.guides(color=p9.guide_legend(nrow=legend_rows))
        + make_theme(3.6 if n_rows == 1 else 1.2 + 1.75 * n_rows)
    )


def plot_by_imbalance(
    table: pd.DataFrame, colour: str, y: str, *, is_proportion: bool = False
) -> p9.ggplot:
    """Plot ``value``, a proportion or else a ratio, against ``imbalance`` by task.

    Imbalance and ratios are on logarithmic axes.
    """
    proportion_scale = p9.scale_y_continuous(
        limits=(0, 1), breaks=[0, 0.5, 1], labels=format_percent
    )
    ratio_scale = p9.scale_y_log10(labels=format_ticks)
    return (
        plot_score_lines(table, "imbalance", "value", colour, rows="data")
        + p9.scale_x_log10(labels=format_ticks)
        + (proportion_scale if is_proportion else ratio_scale)
        + p9.labs(
            x="Imbalance ratio (largest class to smallest)\n"
            "in the imbalanced subset (logarithmic axis)",
            y=y if is_proportion else f"{y}\n(logarithmic axis)",
        )
    )


def plot_effect_bars(means: pd.DataFrame) -> p9.ggplot:
    """Each strategy's ``mean_diff`` and its interval, by learner, on an axis for each metric."""
    means = order_top_down(
        to_ordered_categories(means, "strategy", "learner", "metric"), "strategy"
    )
    dodge = p9.position_dodge(width=0.7)
    return (
        p9.ggplot(means, p9.aes("strategy", "mean_diff", color="learner", shape="learner"))
        + p9.geom_hline(yintercept=0, color="#555555")
        + p9.geom_linerange(p9.aes(ymin="low", ymax="high"), position=dodge, size=0.8)
        + p9.geom_point(position=dodge, size=2)
        + p9.coord_flip()
        + p9.facet_wrap("metric", ncol=1, scales="free")
        + p9.scale_y_continuous(labels=format_ticks)
        + p9.scale_color_manual(COLOURS)
        + p9.guides(color=p9.guide_legend(nrow=2))
        + p9.labs(x="", y="Gain over training on all rows")
        + make_theme(1.2 + means.metric.nunique() * (0.6 + 0.3 * means.strategy.nunique()))
    )


def plot_row_tiles(tiles: pd.DataFrame, x_label: str) -> p9.ggplot:
    """A ``line`` of tiles per level or split, at ``position`` within ``panel``, filled by ``role``.

    A missing role is drawn as unused, and a ``text`` column is printed on the tiles.
    """
    roles = list(tiles.role.dropna().unique())
    tiles = to_ordered_categories(
        tiles.assign(role=tiles.role.astype(object).fillna("unused")), "line", "panel"
    )
    tiles["line"] = tiles.line.cat.reorder_categories(tiles.line.cat.categories[::-1])
    colours = {**dict(zip(roles, [COLOURS[4], COLOURS[1]], strict=True)), "unused": "#E8E8E8"}
    return (
        p9.ggplot(tiles, p9.aes("position", "line", fill="role"))
        + p9.geom_tile(color="white", size=0.6)
        + p9.geom_text(p9.aes(label="text"), size=10)
        + p9.facet_wrap("panel", ncol=1)
        + p9.scale_fill_manual(colours, breaks=list(colours))
        + p9.scale_x_continuous(breaks=[], expand=(0, 0))
        + p9.labs(x=x_label, y="")
        + make_theme(1 + tiles.panel.nunique() * (0.35 + 0.28 * tiles.line.nunique()))
        + p9.theme(panel_grid=p9.element_blank())
    )
