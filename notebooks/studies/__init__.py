"""Display results in a chapter so that nbval can check all of them. Needs IPython.

nbval skips images, and the rows and columns that pandas truncates. So a table is displayed in full,
and a figure comes with a digest of its data.
"""

import base64
import hashlib
import html
import io
from typing import Any

import pandas as pd
import plotnine as p9

from helpers.evaluation.metric_table import TITLES
from helpers.plots.style import DISPLAY_NAMES

try:
    from IPython.core.formatters import format_display_data
    from IPython.core.getipython import get_ipython
    from IPython.display import HTML, display
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        'The book\'s studies need the extra for notebooks. In a clone: pip install ".[notebooks]"'
    ) from error

COLUMN_TITLES = {**TITLES, "mean_diff": "difference"}
GLUE_MIME_PREFIX = "application/papermill.record/"


def show_table(
    frame: pd.DataFrame, caption: str, digits: int | None = 3, *, index: bool = False
) -> None:
    """Show every cell, floats to ``digits`` decimals or, for None, to six significant digits."""

    def format_cell(value: Any) -> str:
        if pd.isna(value):
            return "\N{EN DASH}"
        if isinstance(value, float):
            return f"{value:z.6g}" if digits is None else f"{value:z,.{digits}f}"
        return f"{value:,}" if type(value) is int else str(value)

    cells = frame.astype(object).map(format_cell).rename_axis(columns=None)
    n_labels = cells.index.nlevels if index else 0
    cells = (cells.reset_index() if index else cells).rename(columns=COLUMN_TITLES)
    for column in cells.columns.intersection(["strategy", "metric"]):
        cells[column] = cells[column].replace(DISPLAY_NAMES)
    if n_labels > 1:  # on a phone, only the first column stays in view
        labels = cells.iloc[:, :n_labels].astype(str)
        cells = cells.iloc[:, n_labels:]
        cells.insert(0, ", ".join(labels.columns), labels.agg(", ".join, axis=1))
    with pd.option_context("display.max_colwidth", None):
        markup = cells.to_html(index=False, border=0).replace("_", "_<wbr>")
        title = f"<caption>{html.escape(caption)}</caption>"
        mime_bundle = {
            "text/plain": f"{caption}\n{cells.to_string(index=False)}",
            "text/html": markup.replace("<thead>", f"{title}<thead>", 1),
        }
    if get_ipython():
        display(mime_bundle, raw=True)
    else:
        print(mime_bundle["text/plain"])


def _encode_png(plot: p9.ggplot) -> str:
    image = io.BytesIO()
    plot.save(image, format="png", verbose=False)
    return base64.b64encode(image.getvalue()).decode()


def show_figure(plot: p9.ggplot) -> None:
    """Show a plot."""
    digest = hashlib.sha256()
    for component in plot, *(layer.geom for layer in plot.layers):
        digest.update(repr(sorted((component.mapping or {}).items())).encode())
        if isinstance(component.data, pd.DataFrame):
            data = component.data.map(lambda v: f"{v:z.5f}" if isinstance(v, float) else v)
            digest.update(data.to_csv(index=False, lineterminator="\n").encode())
    display(
        {"image/png": _encode_png(plot), "text/plain": f"<figure {digest.hexdigest()[:12]}>"},
        raw=True,
    )


def _glue_value(name: str, value: Any) -> None:
    """Store a value as ``myst_nb.glue`` does, whose imports would add seconds to every chapter."""
    mime_bundle = {
        GLUE_MIME_PREFIX + mime_type: content
        for mime_type, content in format_display_data(value)[0].items()
    }
    display(
        mime_bundle,
        raw=True,
        metadata={"scrapbook": {"name": name, "mime_prefix": GLUE_MIME_PREFIX}},
    )


def glue_figure(name: str, plot: p9.ggplot, alt: str) -> None:
    """Glue a plot, so that other pages can paste it by ``name``."""
    data_url = f"data:image/png;base64,{_encode_png(plot)}"
    tag = f'<img class="shared" alt="{html.escape(alt)}" src="{data_url}">'
    _glue_value(name, HTML(tag))


def glue_values(format_spec: str = "", **values: Any) -> None:
    """Glue values for the prose, as ``{glue:text}`name```, and print them in the notebook."""
    texts = {
        name: format(value, format_spec).replace("-0.", "\N{MINUS SIGN}0.")
        for name, value in values.items()
    }
    for name, text in texts.items():
        _glue_value(name, text)
    display({"text/plain": "\n".join(f"{name} = {text}" for name, text in texts.items())}, raw=True)
