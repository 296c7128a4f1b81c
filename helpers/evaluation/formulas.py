"""Common metrics, each a function of predictions and a ``sample_weight`` per entry.

They equal scikit-learn's scorers, which validate their input for each metric and so take longer
than a small fit. In binary problems, the positive class has code 1.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logit

from ..models.decision_rules import compute_mean_cost
from ..validation import FloatArray, IntArray, InvalidInputError
from .predictions import Predictions, require_proba


def _sum_confusion(
    predictions: Predictions, sample_weight: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The weighted true positives, support and predicted count, each of shape (n_classes,)."""
    n_classes = len(predictions.classes)
    cell_totals = np.bincount(predictions.confusion_cells, sample_weight, n_classes**2)
    confusion = cell_totals.astype(float).reshape(n_classes, n_classes)
    return confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)


def score_decisions(name: str, predictions: Predictions, sample_weight: FloatArray) -> float:
    true_positives, support, predicted = _sum_confusion(predictions, sample_weight)
    is_present, is_observed = support > 0, support + predicted > 0
    f1 = 2 * true_positives[is_observed] / (support + predicted)[is_observed]
    scores = {
        "accuracy": true_positives.sum() / support.sum(),
        "balanced_accuracy": np.mean(true_positives[is_present] / support[is_present]),
        "f1_macro": f1.mean(),
        "f1_weighted": f1 @ support[is_observed] / support.sum(),
    }
    if len(true_positives) == 2:
        scores["recall"] = true_positives[1] / (support[1] or 1)
        scores["precision"] = true_positives[1] / (predicted[1] or 1)
        scores["f1"] = 2 * true_positives[1] / (support[1] + predicted[1] or 1)
    if name not in scores:
        raise InvalidInputError(f"{name} is for two classes; use {name}_macro")
    return float(scores[name])


def score_class(name: str, code: int, predictions: Predictions, sample_weight: FloatArray) -> float:
    """The recall or the precision of class ``code``; NaN if its denominator is 0."""
    true_positives, support, predicted = _sum_confusion(predictions, sample_weight)
    return float(
        true_positives[code] / ((support if name == "recall" else predicted)[code] or np.nan)
    )


def _compute_auc(
    name: str, code: int, predictions: Predictions, sample_weight: FloatArray
) -> float:
    """The area under the precision-recall curve or the ROC curve of one class against the rest."""
    ranks = predictions.rank_levels(code)
    positives = np.bincount(ranks, sample_weight * (predictions.y_true == code))
    totals = np.bincount(ranks, sample_weight)
    if name == "average_precision":
        precision = positives.cumsum()[positives > 0] / totals.cumsum()[positives > 0]
        return float(precision @ positives[positives > 0] / positives.sum())
    negatives = totals - positives
    positives_above = positives.cumsum() - positives / 2
    return float(positives_above @ negatives / (positives.sum() * negatives.sum() or np.nan))


def require_y_score(predictions: Predictions) -> None:
    """Raise unless ``predictions`` has the ``y_score`` that ranking metrics need."""
    if predictions.y_score is None:
        raise InvalidInputError("the learner has neither predict_proba nor decision_function")
    if np.isnan(predictions.y_score[0, 0]):
        raise InvalidInputError("the folds are too small to be put on one scale; use five folds")


def score_ranking(
    name: str, predictions: Predictions, sample_weight: FloatArray, codes: Sequence[int] = ()
) -> float:
    """The mean AUC over ``codes``: by default the positive class if binary, or else all."""
    require_y_score(predictions)
    n_classes = len(predictions.classes)
    if name == "average_precision" and n_classes > 2:
        require_proba(predictions)
    codes = codes or (range(n_classes) if n_classes > 2 else [1])
    is_present = np.bincount(predictions.y_true, sample_weight, n_classes) > 0
    areas = [_compute_auc(name, c, predictions, sample_weight) for c in codes if is_present[c]]
    return float(np.mean(areas or np.nan))


def score_neg_brier(predictions: Predictions, sample_weight: FloatArray) -> float:
    return -float(predictions.squared_errors @ sample_weight / sample_weight.sum())


def score_neg_log_loss(predictions: Predictions, sample_weight: FloatArray) -> float:
    return float(predictions.log_likelihoods @ sample_weight / sample_weight.sum())


def score_neg_cost(costs: FloatArray, predictions: Predictions, sample_weight: FloatArray) -> float:
    """Minus the mean cost per row, given the cost of missing a row of each class."""
    return -compute_mean_cost(
        costs[predictions.y_true], predictions.y_true != predictions.y_pred, sample_weight
    )


def compute_oe_ratio(codes: IntArray, predictions: Predictions, sample_weight: FloatArray) -> float:
    """The events of the classes ``codes``, over the sum of their predicted probabilities."""
    expected = sample_weight @ require_proba(predictions)[:, codes].sum(axis=1)
    return float(sample_weight @ np.isin(predictions.y_true, codes) / (expected or np.nan))


def compute_calibration_slope(
    codes: IntArray, predictions: Predictions, sample_weight: FloatArray
) -> float:
    """The slope of a logistic regression of the classes ``codes`` on their predicted log odds.

    Rows are binned to 0.01 in log odds, since the jackknife calls this a hundred times. NaN if the
    predictions are constant, or separate the classes.
    """
    log_odds = logit(require_proba(predictions)[:, codes].sum(axis=1).clip(1e-6, 1 - 1e-6))
    bins = np.rint(100 * (log_odds - log_odds.min())).astype(int)
    totals, events = (
        np.bincount(bins, w)
        for w in (sample_weight, sample_weight * np.isin(predictions.y_true, codes))
    )
    x, totals, events = np.flatnonzero(totals) / 100, totals[totals > 0], events[totals > 0]
    x_events, x_nonevents = x[events > 0], x[events < totals]
    if not (x_events.min(initial=np.inf) < x_nonevents.max(initial=0) and len(x) > 1):
        return np.nan
    design, coef = np.array([x**0, x]), np.array([logit(events.sum() / totals.sum()), 0])
    for _ in range(100):  # Newton's method
        proba = expit(coef @ design)
        hessian = design * (totals * proba * (1 - proba)) @ design.T
        step = np.linalg.solve(hessian, design @ (events - totals * proba))
        coef += step / max(1, np.ptp(step @ design) / 10)
        if abs(step[1]) < 1e-6:
            break
    return float(coef[1])
