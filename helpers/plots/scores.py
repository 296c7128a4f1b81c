"""Figures of scores and of differences between them."""

from typing import Any

import numpy as np
import pandas as pd
import plotnine as p9

from ..evaluation.inference import require_summary
from ..validation import InvalidInputError
from .style import (
    COLOURS,
    escape_mathtext,
    format_ticks,
    make_sparse_breaks,
    make_theme,
    make_wrapping_labeller,
    order_top_down,
    to_ordered_categories,
)

KEY_COLUMNS = ["learner", "metric", "strategy", "test_subset", "train", "corrected"]


def _make_comparison_labels(summary: pd.DataFrame) -> "pd.Series[Any]":
    """Return a label for each row's comparison with its baseline."""
    if "strategy" in summary:
        return to_ordered_categories(summary, "strategy").strategy
    test_label = "test on " + summary.test_subset.astype(str)
    labels = test_label + ":\n" + summary.train.astype(str) + " minus same"
    if "corrected" in summary:
        labels += summary.corrected.map({True: ", corrected", False: ""})
    return to_ordered_categories(summary.assign(line=labels), "line").line


def _make_level_scale(levels: "pd.Series[Any]") -> tuple[Any, str, float]:
    """Return the x scale for ``levels``, a suffix for its title, and their minimum spacing."""
    if levels.dtype.kind not in "if":
        return None, "", 1
    values = np.unique(levels)
    if len(values) < 2:
        return None, "", 1
    if 0 < 20 * values[0] < values[-1]:
        return (
            p9.scale_x_log10(labels=format_ticks),
            " (logarithmic axis)",
            np.diff(np.log10(values)).min(),
        )
    is_consecutive = len(values) <= 6 and (np.diff(values) == 1).all()  # as in level 1, 2, 3
    breaks = values.tolist() if is_consecutive else make_sparse_breaks
    return p9.scale_x_continuous(breaks=breaks, labels=format_ticks), "", np.diff(values).min()


def _plot_by_level(tests: pd.DataFrame, level: str, y_label: str) -> p9.ggplot:
    """Plot SOAK's differences against the column ``level``, with a row of panels per metric."""
    table = to_ordered_categories(tests, "learner", "metric").assign(
        line=_make_comparison_labels(tests)
    )
    if not pd.api.types.is_numeric_dtype(table[level]):
        table = to_ordered_categories(table, level)
    table = table.assign(level=table[level]).dropna(subset="mean_diff")
    table = table.fillna({"low": table.mean_diff, "high": table.mean_diff})
    scale, title_suffix, min_spacing = _make_level_scale(table.level)
    # Without dodging, one learner's intervals would hide another's.
    dodge = p9.position_dodge(width=0.35 * min_spacing)
    n_columns = table.line.nunique()
    return (
        p9.ggplot(table, p9.aes("level", "mean_diff", color="learner", group="learner"))
        + p9.geom_hline(yintercept=0, color="#555555")
        + p9.geom_line(position=dodge)
        + p9.geom_pointrange(p9.aes(ymin="low", ymax="high"), position=dodge, size=0.5)
        + p9.facet_grid("metric", "line", scales="free_y", labeller=make_wrapping_labeller(19))
        + scale
        + (p9.scale_color_manual(COLOURS) if table.learner.nunique() <= len(COLOURS) else None)
        + p9.labs(x=escape_mathtext(level) + title_suffix, y=y_label)
        + make_theme(1.8 + 1.6 * table.metric.nunique(), width=max(5.4, 1.2 + 1.9 * n_columns))
    )


def differences(summary: pd.DataFrame, *, x_label: str = "Difference from baseline") -> p9.ggplot:
    """Each strategy's paired difference with its interval, by learner, on each metric's own scale.

    Parameters
    ----------
    summary : DataFrame
        From :func:`helpers.summarize_splits` or :func:`helpers.soak_tests`. A cross at zero marks
        what a learner cannot do. If you have added a column of levels to SOAK's scores, the
        differences are drawn against it.
    x_label : str
        Title of the axis of differences.

    See Also
    --------
    helpers.summarize_splits : Makes the table.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from helpers import compare_splits, plots, summarize_splits
    >>> X, y = load_wine(return_X_y=True)
    >>> scores = compare_splits(X, y, {"bayes": GaussianNB()}, repeats=3, random_state=0)
    >>> plot = plots.differences(summarize_splits(scores))  # then plot.show(), or plot.save(path)
    >>> plot.data.strategy.nunique()
    6
    """
    require_summary(summary)
    extra_columns = summary.loc[:, :"mean"].iloc[:, :-1].drop(columns=KEY_COLUMNS, errors="ignore")
    levels = extra_columns.columns[extra_columns.nunique() > 1]
    if "train" in summary and len(levels) == 1:
        return _plot_by_level(summary, levels[0], x_label)
    table = to_ordered_categories(summary, "learner", "metric")
    table["line"] = _make_comparison_labels(summary)
    if table.duplicated(["learner", "metric", "line"]).any():
        raise InvalidInputError(
            "The plot needs one row per learner, metric and comparison; filter first."
        )
    is_missing = table.mean_diff.isna()
    table = order_top_down(table, "line").fillna({"mean_diff": 0})
    table = table.fillna({"low": table.mean_diff, "high": table.mean_diff})
    table["mark"] = is_missing.map({True: "x", False: "o"})
    n_learners = table.learner.nunique()
    dodge = p9.position_dodge(width=0.7)
    label_line_count = 1 if "strategy" in summary else 2  # lines of text in a label
    panel_height = 0.7 + table.line.nunique() * max(0.22 * label_line_count, 0.09 * n_learners)
    caption = "\N{MULTIPLICATION SIGN} not applicable" if is_missing.any() else ""
    return (
        p9.ggplot(table, p9.aes("line", "mean_diff", color="learner", group="learner"))
        + p9.geom_hline(yintercept=0, color="#555555")
        + p9.geom_linerange(p9.aes(ymin="low", ymax="high"), position=dodge, size=0.8)
        + p9.geom_point(p9.aes(shape="mark"), position=dodge, size=1.8)
        + p9.scale_shape_identity()
        + p9.coord_flip()
        + p9.facet_wrap("metric", ncol=2, scales="free_x", labeller=make_wrapping_labeller())
        + p9.scale_y_continuous(breaks=make_sparse_breaks, labels=format_ticks)
        + (p9.scale_color_manual(COLOURS) if n_learners <= len(COLOURS) else None)
        + p9.labs(x="", y=x_label, caption=caption)
        + make_theme(1 + panel_height * ((table.metric.nunique() + 1) // 2))
        + p9.theme(axis_text_y=p9.element_text(ma="right"), panel_spacing_y=0.025)
    )
