"""The shared theme of all figures: narrow, with text that stays legible on a phone."""

from textwrap import fill
from typing import Any

import pandas as pd
import plotnine as p9
from matplotlib.ticker import MaxNLocator

from ..evaluation.metric_table import TITLES
from ..models.strategies import STRATEGIES

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
COLOURS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000"]
DISPLAY_NAMES = {**TITLES, **{name: strategy.title for name, strategy in STRATEGIES.items()}}


def make_theme(height: float, width: float = 5.4) -> p9.theme:
    """The book's theme, for a figure of the given size in inches."""
    return p9.theme_bw(base_size=12) + p9.theme(
        figure_size=(width, height),
        dpi=150,
        axis_text=p9.element_text(size=10.5, color="#222222"),
        strip_text=p9.element_text(size=11),
        legend_text=p9.element_text(size=11),
        plot_caption=p9.element_text(size=10.5),
        legend_position="top",
        legend_title=p9.element_blank(),
        legend_key=p9.element_blank(),
        legend_box_margin=0,
        panel_spacing_x=0.03,
        panel_grid_minor=p9.element_blank(),
        strip_background=p9.element_rect(fill="#F0F0F0"),
    )


def escape_mathtext(value: Any) -> str:
    """Escape dollar signs, which Matplotlib would parse as mathtext."""
    return str(value).replace("$", r"\$")


def to_ordered_categories(table: pd.DataFrame, *columns: str | None) -> pd.DataFrame:
    """Convert ``columns`` to categoricals of display labels, in order of appearance."""

    def format_label(value: Any, column: str) -> str:
        return escape_mathtext(
            DISPLAY_NAMES.get(value, value) if column in ("strategy", "metric") else value
        )

    names = {
        c: pd.Series([format_label(v, c) for v in table[c]], table.index) for c in columns if c
    }
    return table.assign(**{c: pd.Categorical(v, v.unique()) for c, v in names.items()})


def order_top_down(table: pd.DataFrame, column: str) -> pd.DataFrame:
    """Reverse a column's categories, so that a vertical axis reads downwards."""
    names = table[column].cat.categories
    return table.assign(**{column: table[column].cat.reorder_categories(names[::-1])})


def make_wrapping_labeller(width: int = 17) -> Any:
    """Return a labeller that wraps each line of a facet title at ``width`` characters."""
    return lambda title: "\n".join(fill(line, width) for line in title.split("\n"))


def make_sparse_breaks(limits: tuple[float, float]) -> list[float]:
    """Return two or three round tick values within ``limits``, for a narrow panel."""
    ticks = MaxNLocator(3, steps=[1, 2, 5, 10], min_n_ticks=2).tick_values(*limits)
    return [float(tick) for tick in ticks if limits[0] <= tick <= limits[1]]


def format_ticks(values: Any) -> list[str]:
    """Format tick labels without trailing zeros."""
    return [f"{value:zg}" for value in values]
