"""Precision-recall and calibration curves."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import plotnine as p9
from sklearn.metrics import precision_recall_curve

from .style import COLOURS, make_theme, to_ordered_categories


def _make_legend_theme(table: pd.DataFrame) -> Any:
    return p9.theme(legend_position="top" if table.model.nunique() > 1 else "none")


def plot_precision_recall(
    y_true: Any, y_scores: Mapping[str, Any], y_pred: Any = None, sample_weight: Any = 1
) -> p9.ggplot:
    """Plot a curve for each model in ``y_scores``, the prevalence, and a point for ``y_pred``.

    Each array has shape (n_samples,); ``y_true`` and ``y_pred`` are true for events.
    """
    y_true = np.asarray(y_true, dtype=bool)
    sample_weight, curves = np.broadcast_to(sample_weight, len(y_true)), []
    for name, y_score in y_scores.items():
        precision, recall, _ = precision_recall_curve(
            y_true, y_score, sample_weight=sample_weight, drop_intermediate=True
        )
        curves.append(pd.DataFrame({"model": name, "precision": precision, "recall": recall})[:-1])
    table = to_ordered_categories(pd.concat(curves, ignore_index=True), "model")
    operating_point = None
    if y_pred is not None:
        true_positives, n_events, n_predicted = (
            sample_weight @ mask for mask in (y_pred & y_true, y_true, y_pred)
        )
        point = {
            "recall": true_positives / (n_events or 1),
            "precision": true_positives / (n_predicted or 1),
        }
        operating_point = p9.geom_point(data=pd.DataFrame([point]), color=COLOURS[5], size=4)
    return (
        p9.ggplot(table, p9.aes("recall", "precision"))
        + p9.geom_hline(yintercept=np.average(y_true, weights=sample_weight), linetype="dotted")
        + p9.geom_path(p9.aes(color="model", linetype="model"), size=0.9)
        + operating_point
        + p9.scale_color_manual(COLOURS)
        + p9.coord_cartesian((0, 1), (0, 1))
        + p9.labs(x="Recall (sensitivity)", y="Precision (PPV)")
        + make_theme(3.6)
        + _make_legend_theme(table)
    )


def plot_calibration(points: pd.DataFrame) -> p9.ggplot:
    """Plot each ``model``'s ``observed`` against ``predicted``, with any ``low`` and ``high``."""
    has_intervals = "low" in points
    return (
        p9.ggplot(
            to_ordered_categories(points, "model"), p9.aes("predicted", "observed", color="model")
        )
        + p9.geom_abline(linetype="dashed")
        + (p9.geom_linerange(p9.aes(ymin="low", ymax="high")) if has_intervals else p9.geom_line())
        + p9.geom_point(p9.aes(shape="model"), size=2.5)
        + p9.scale_color_manual(COLOURS)
        + p9.labs(x="Predicted probability", y="Observed proportion of events")
        + make_theme(3.6)
        + _make_legend_theme(points)
    )
