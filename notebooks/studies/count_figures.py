"""Figures of class counts."""

from typing import Any

import numpy as np
import pandas as pd
import plotnine as p9
from mizani.transforms import trans
from scipy.special import expit, logit

from helpers.plots.style import COLOURS, make_theme, to_ordered_categories

GREY = "#BBBBBB"

LOGIT_BREAKS = [1e-5, 1e-3, 0.1, 0.5, 0.9, 0.999, 0.99999]


class Logit(trans):
    """The logit axis. mizani's own ``"logit"`` applies the inverse, and so looks linear."""

    def transform(self, x: Any) -> Any:
        return logit(x)

    def inverse(self, x: Any) -> Any:
        return expit(x)


def make_panels(rows: str | None, columns: str | None, scales: Any = "fixed") -> Any:
    """A grid of panels, or nothing if there is no factor to split by."""
    return p9.facet_grid(rows, columns, scales=scales) if rows or columns else None


def format_percent(values: Any) -> list[str]:
    """Tick labels for proportions."""
    return [f"{value:.0%}" for value in values]


def format_thousands(values: Any) -> list[str]:
    """Axis labels for counts."""
    return [f"{value:,.0f}" for value in values]


def _format_decimals(proportions: Any) -> list[str]:
    return [f"{proportion:.5f}".rstrip("0") for proportion in proportions]


def plot_count_curves(
    counts: pd.DataFrame, total_pos: int, total_neg: int, *, log: bool
) -> p9.ggplot:
    """The post's figure: rows used against ``p_neg``, with class totals and each curve's maxima."""
    curves = counts.melt("p_neg", ["pos", "neg", "n_pos", "n_neg"], value_name="rows")
    curves["label"] = curves.variable.str[-3:]
    curves["subset"] = np.where(curves.variable.str.len() == 3, "both subsets", "imbalanced")
    maxima = curves[curves.rows == curves.groupby("variable").rows.transform("max")]
    totals = pd.DataFrame({"label": ["pos", "neg"], "rows": [total_pos, total_neg]})
    caption = f"Horizontal lines: {total_pos:,} pos and {total_neg:,} neg available"
    plot = (
        p9.ggplot(curves, p9.aes("p_neg", "rows"))
        + p9.geom_hline(p9.aes(yintercept="rows", color="label"), totals, show_legend=False)
        + p9.geom_line(p9.aes(color="label", linetype="subset"), size=1)
        + p9.geom_point(p9.aes(color="label"), maxima, fill="black", size=2, show_legend=False)
        + p9.scale_color_manual(COLOURS)
        + p9.labs(caption=caption)
        + make_theme(4.6)
    )
    if not log:
        plot += p9.scale_y_continuous(labels=format_thousands)
        return plot + p9.labs(x="Proportion of negatives in the imbalanced subset", y="Rows")
    return (
        plot
        + p9.scale_x_continuous(trans=Logit(), breaks=LOGIT_BREAKS, labels=_format_decimals)
        + p9.scale_y_log10(labels=format_thousands)
        + p9.labs(x="Proportion of negatives (logit axis)", y="Rows (logarithmic axis)")
        + p9.theme(axis_text_x=p9.element_text(rotation=30, ha="right"))
    )


def plot_feasible_region(total_pos: int, total_neg: int, optima: pd.DataFrame) -> p9.ggplot:
    """The linear program in the plane of ``n_pos`` and ``n_neg``, with a ray for each ``p_neg``."""
    vertex = (3 * total_pos - total_neg) / 4, (3 * total_neg - total_pos) / 4
    axes = ["n_pos", "n_neg"]
    outline = [(0, 0), (2 * total_pos / 3, 0), vertex, (0, 2 * total_neg / 3)]
    edges = pd.DataFrame([*outline[1:3], *outline[2:]], columns=axes)
    edges["limit"] = ["constraint on positives"] * 2 + ["constraint on negatives"] * 2
    rays = optima.assign(text=[f" p = {p:g}" for p in optima.p_neg])
    return (
        p9.ggplot(pd.DataFrame(outline, columns=axes), p9.aes(*axes))
        + p9.geom_polygon(fill=GREY, alpha=0.4)
        + p9.geom_line(p9.aes(color="limit"), edges, size=1.5)
        + p9.geom_segment(p9.aes(xend=0, yend=0), rays, linetype="dashed")
        + p9.geom_point(data=rays, size=2.5)
        + p9.geom_text(p9.aes(label="text"), rays, ha="left", va="bottom", size=11)
        + p9.scale_color_manual(COLOURS)
        + p9.expand_limits(x=0.83 * total_pos)
        + p9.labs(x="Positives in the imbalanced subset", y="Negatives in it")
        + make_theme(3.6)
    )


def plot_deficit_heatmap(cases: pd.DataFrame) -> p9.ggplot:
    """Tiles over ``p_neg`` and ``total_neg``, coloured by ``outcome``."""
    return (
        p9.ggplot(
            to_ordered_categories(cases, "outcome"), p9.aes("p_neg", "total_neg", fill="outcome")
        )
        + p9.geom_tile()
        + p9.scale_fill_manual(["#E8E8E8", *COLOURS])
        + p9.coord_cartesian(expand=False)
        + p9.labs(x="Proportion of negatives in the imbalanced subset", y="Negative rows available")
        + make_theme(4.2)
    )


def plot_class_bars(counts: pd.DataFrame, panel: str | None = None) -> p9.ggplot:
    """Stacked ``rows`` of each class (``label``) by ``part``, with each count on its bar."""
    counts = to_ordered_categories(counts, "label", "part", panel)
    counts["text"] = counts.rows.map("{:,}".format).where(
        counts.rows > 0.06 * counts.rows.max(), ""
    )
    counts["label"] = counts.label.cat.reorder_categories(counts.label.cat.categories[::-1])
    n_bars = len(counts.drop_duplicates([c for c in ("label", panel) if c]))
    centred_position = p9.position_stack(vjust=0.5, reverse=True)
    return (
        p9.ggplot(counts, p9.aes("label", "rows", fill="part"))
        + p9.geom_col(position=p9.position_stack(reverse=True))
        + p9.geom_text(p9.aes(label="text"), position=centred_position, size=10)
        + p9.coord_flip()
        + make_panels(panel, None)
        + p9.scale_fill_manual([COLOURS[4], COLOURS[1], GREY])
        + p9.labs(x="Class", y="Rows")
        + make_theme(1.2 + (0.5 if n_bars < 8 else 0.36) * n_bars)
    )
