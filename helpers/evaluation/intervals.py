"""Scores of predictions with intervals, and their gains over a baseline's for the same rows."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ..validation import FloatArray, IntArray, format_values
from .jackknife import compute_bounds
from .metrics import MetricSet, Score, compute_prior_weights
from .predictions import Predictions

# The fold models differ from the model that is refitted on all rows. The book finds that intervals
# must be this much wider to cover that model's score.
CV_INTERVAL_INFLATION = 1.2
MAX_PSEUDO_CLASSES = 10  # only this many of the smallest classes get pseudo-observations
NO_INTERVAL_NOTE = "no interval: the score rests on a single row or group, or needs all rows"


def _select_template(models: Sequence[Predictions], code: int, quantile: float) -> int:
    """The entry whose scores a pseudo-observation with the predicted class ``code`` takes.

    It is at ``quantile`` of the first model's scores among the entries that are predicted as
    ``code``, or the top entry if there are none. Each further score of each model breaks ties by
    its median, so the result depends on the values alone, and not on the order of the rows.
    """
    candidates = np.flatnonzero(models[0].y_pred == code)
    if not len(candidates):
        candidates, quantile = np.arange(len(models[0].y_true)), 1
    arrays = [a for m in models for a in (m.y_proba, m.margins, m.y_score) if a is not None]
    for column in [a[:, code] for a in arrays] + [column for a in arrays for column in a.T]:
        values = np.nan_to_num(column[candidates])
        candidates = candidates[values == np.quantile(values, quantile, method="higher")]
        quantile = 0.5
    return int(candidates[0])


def _add_pseudo_observations(
    models: Sequence[Predictions], shares: FloatArray | None
) -> list[Predictions]:
    """Append true positives, false negatives and false positives, per class and model.

    If ``shares`` make one majority row stand for w rows, the sample lacks the highest-scoring
    false positives. The appended ones then lie w times nearer to the top than the median.
    """
    totals = np.bincount(models[0].y_true, minlength=len(models[0].classes))
    class_weights = np.ones(len(totals)) if shares is None else shares / totals.clip(1)
    by_size = np.argsort(totals * class_weights, kind="stable")
    majority, minority_classes = by_size[-1], by_size[:-1][:MAX_PSEUDO_CLASSES]
    combinations = {
        combination
        for c in minority_classes
        for combination in product((c, majority), repeat=1 + len(models))
    }
    y_true, *y_preds = np.array(sorted(combinations)).T
    quantiles = 1 - 0.5 * np.minimum(1, class_weights / class_weights[majority]).round(9)
    templates = {c: _select_template(models, c, quantiles[c]) for c in set(y_preds[0])}
    entries = np.append(range(totals.sum()), [templates[code] for code in y_preds[0]])
    return [
        replace(
            model.select_entries(entries),
            y_true=np.append(model.y_true, y_true),
            y_pred=np.append(model.y_pred, y_pred),
        )
        for model, y_pred in zip(models, y_preds, strict=True)
    ]


def estimate_design_effect(predictions: Predictions, cluster_ids: IntArray) -> float:
    """The design effect of the minority class's recall, given each entry's cluster.

    With few errors, it is shrunk towards the size-weighted mean cluster size.
    """
    totals = np.bincount(predictions.y_true)
    is_minority = predictions.y_true == np.where(totals, totals, np.inf).argmin()
    is_missed = (predictions.y_pred != predictions.y_true)[is_minority]
    residuals = is_missed - is_missed.mean()
    cluster_sizes = np.bincount(cluster_ids[is_minority])
    cluster_residuals = np.bincount(cluster_ids[is_minority], residuals)
    design_effect = (
        cluster_residuals @ cluster_residuals + cluster_sizes @ cluster_sizes / is_minority.sum()
    ) / (residuals @ residuals + 1)
    return max(1.0, float(design_effect))


def _compute_scores(
    metrics: MetricSet,
    predictions: Predictions,
    counts: IntArray,
    shares: FloatArray | None,
    strict: bool = False,
) -> list[Score]:
    """Each metric's score. Precision with no predicted positives is NaN, not scikit-learn's 0."""
    scores = metrics.score_predictions(
        predictions,
        counts,
        compute_prior_weights(shares, predictions.y_true, counts),
        strict=strict,
    )
    for name, metric in metrics.definitions.items():
        if not metric.needs_predicted_class:
            continue
        is_unpredicted = np.bincount(predictions.y_pred, counts, len(predictions.classes)) == 0
        is_undefined = is_unpredicted[1] if len(is_unpredicted) == 2 else is_unpredicted.any()
        if is_undefined and name not in metrics.custom_names and not scores[name][1]:
            classes = format_values(predictions.classes[is_unpredicted].tolist())
            scores[name] = np.nan, f"no score: the model flags no row as {classes}"
    return list(scores.values())


def score_with_intervals(
    metrics: MetricSet,
    models: Sequence[Predictions],
    groupings: Sequence[IntArray],
    shares: FloatArray | None = None,
    confidence: float = 0.95,
    seed: int = 0,
) -> pd.DataFrame:
    """The first model's scores and, given a second, its gains over that one.

    ``groupings`` holds arrays of cluster ids, of shape (n_entries,), and the widest bounds over
    them are returned. ``shares`` holds the class priors, indexed by class code.
    """
    n_entries, augmented_models = len(models[0].y_true), _add_pseudo_observations(models, shares)
    counts = (np.arange(len(augmented_models[0].y_true)) < n_entries).astype(int)

    def compute_statistic(counts: IntArray) -> FloatArray:
        values, *baselines = (
            np.array([value for value, _ in _compute_scores(metrics, predictions, counts, shares)])
            for predictions in augmented_models
        )
        return np.array([values, *(values - baseline for baseline in baselines)])

    notes = [
        [note for _, note in _compute_scores(metrics, model, counts, shares, strict=True)]
        for model in augmented_models
    ]
    estimate = low = high = compute_statistic(counts)
    inflation = CV_INTERVAL_INFLATION if models[0].model is None else 1
    for index, grouping in enumerate(groupings):
        cluster_ids = pd.factorize(grouping)[0]
        lower, upper = compute_bounds(
            compute_statistic,
            counts,
            cluster_ids,
            estimate_design_effect(models[0], cluster_ids),
            confidence,
            seed,
        )
        # Skip NaN bounds of later groupings, as when one period holds every predicted positive.
        minimum: Any = np.fmin if index else np.minimum
        maximum: Any = np.fmax if index else np.maximum
        low = minimum(low, estimate - inflation * (estimate - lower))
        high = maximum(high, estimate + inflation * (upper - estimate))

    metric_min, metric_max = np.array(
        [(metric.low, metric.high) for metric in metrics.definitions.values()]
    ).T
    table = pd.DataFrame({"metric": list(metrics.definitions), "value": estimate[0]})
    table["low"] = low[0].clip(metric_min, metric_max)
    table["high"] = high[0].clip(metric_min, metric_max)
    table["note"] = notes[0]
    has_no_interval = ~(table.low < table.high) & table.value.notna()
    table.loc[has_no_interval, ["low", "high", "note"]] = np.nan, np.nan, NO_INTERVAL_NOTE
    if len(models) > 1:
        table["gain"] = estimate[1]
        table["gain_low"] = np.where(has_no_interval, np.nan, low[1].clip(metric_min - metric_max))
        table["gain_high"] = np.where(
            has_no_interval, np.nan, high[1].clip(max=metric_max - metric_min)
        )
        baseline_notes = [note and f"for the baseline, {note}" for note in notes[1]]
        table["note"] = table.pop("note").replace("", None).fillna(pd.Series(baseline_notes))
    return table
