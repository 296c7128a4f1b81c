"""The figures of the chapter on downsampling."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import plotnine as p9

from helpers.plots import curves
from helpers.plots.style import (
    COLOURS,
    format_ticks,
    make_theme,
    make_wrapping_labeller,
    to_ordered_categories,
)
from helpers.validation import FloatArray, IntArray

from .count_figures import format_percent, format_thousands


def plot_kept_rows(log_odds: FloatArray, y: IntArray, sample_indices: IntArray) -> p9.ggplot:
    """Plot row counts by the pilot's log odds: majority, kept majority, and events."""
    bins = pd.Series(log_odds.clip(-14, 6).round())
    is_kept = np.isin(np.arange(len(y)), sample_indices)
    masks = {"majority": y == 0, "majority, kept": (y == 0) & is_kept, "events, all kept": y == 1}
    counts = {name: bins[mask].value_counts().sort_index() for name, mask in masks.items()}
    table = pd.concat(counts, names=["part", "place"]).reset_index(name="rows")
    return (
        p9.ggplot(
            to_ordered_categories(table, "part"),
            p9.aes("place", "rows", color="part", linetype="part"),
        )
        + p9.geom_line(size=1.1)
        + p9.scale_y_log10(labels=format_thousands)
        + p9.scale_color_manual(COLOURS)
        + p9.labs(x="The pilot's log odds of an event", y="Rows")
        + make_theme(3.6)
    )


def plot_calibration_curves(y: IntArray, probas: Mapping[str, FloatArray]) -> p9.ggplot:
    """Plot calibration curves, in bins of half a decade that hold at least three events."""
    model_curves = []
    for name, proba in probas.items():
        rows = pd.DataFrame({"predicted": proba, "observed": y})
        bins = rows.groupby(np.floor(2 * np.log10(proba.clip(1e-4, 0.999))))
        model_curves.append(bins.mean()[bins["observed"].sum() >= 3].assign(model=name))
    plot = curves.plot_calibration(pd.concat(model_curves, ignore_index=True))
    return plot + p9.scale_x_log10(labels=format_ticks) + p9.scale_y_log10(labels=format_ticks)


def plot_variances(table: pd.DataFrame) -> p9.ggplot:
    """The ``formula`` as lines and the ``simulated`` values as points, by ``k`` and ``auc``."""
    table = table.assign(signal="ROC AUC " + table.auc.astype(str), rule=1 + 1 / table.k)
    return (
        p9.ggplot(table, p9.aes("k", "formula", color="signal", shape="signal"))
        + p9.geom_line(size=0.9)
        + p9.geom_line(p9.aes(y="rule", group=1), color="black", linetype="dashed")
        + p9.geom_point(p9.aes(y="simulated"), size=2.5)
        + p9.scale_x_log10(breaks=table.k.unique().tolist(), labels=format_ticks)
        + p9.scale_y_log10(breaks=[1, 2, 4, 8], labels=format_ticks)
        + p9.scale_color_manual(COLOURS)
        + p9.labs(x="Majority rows kept per event", y="Variance, relative to all rows")
        + make_theme(3.6)
    )


def plot_tradeoff(table: pd.DataFrame) -> p9.ggplot:
    """Plot the relative score and its interval against the speedup, with a point per ratio."""
    table = to_ordered_categories(table, "metric", "learner")
    return (
        p9.ggplot(table, p9.aes("faster", "kept", color="method", shape="method"))
        + p9.geom_hline(yintercept=1, color="#555555")
        + p9.geom_linerange(p9.aes(ymin="low", ymax="high"), alpha=0.6)
        + p9.geom_path(size=0.8)
        + p9.geom_point(size=2)
        + p9.facet_grid("learner", "metric", labeller=make_wrapping_labeller(12))
        + p9.scale_x_log10(breaks=[1, 3, 10], labels=format_ticks)
        + p9.scale_y_continuous(breaks=[0.8, 0.9, 1, 1.1], labels=format_percent)
        + p9.coord_cartesian(ylim=(0.78, 1.14))
        + p9.scale_color_manual(COLOURS)
        + p9.labs(x="Speedup over all rows", y="Score, relative to all rows")
        + make_theme(6.2)
    )
