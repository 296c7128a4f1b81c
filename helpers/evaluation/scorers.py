"""Apply a scikit-learn scorer, which requires an estimator, to stored predictions."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from ..models.metadata_routing import index_rows
from ..validation import FloatArray, IntArray, InvalidInputError
from .formulas import require_y_score
from .predictions import Predictions, to_quantiles


class CachedPredictor(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Returns the stored predictions for ``X``, and delegates all else to their model, if any."""

    def __init__(self, predictions: Predictions, X: Any) -> None:
        self.predictions, self.X = predictions, X
        self.classes_ = np.sort(predictions.classes)

    def __getattr__(self, name: str) -> Any:
        predictions, order = self.predictions, self.predictions.classes.argsort()
        if name == "predict":
            cached_output = predictions.classes[predictions.y_pred]
        elif name == "predict_proba" and predictions.y_proba is not None:
            cached_output = predictions.y_proba[:, order]
        elif name == "decision_function" and predictions.margins is not None:
            cached_output = predictions.margins[:, order if len(order) > 2 else order[1]]
        else:
            return getattr(predictions.model, name)

        def predict_cached(X: Any) -> Any:
            if X is self.X:
                return cached_output
            if predictions.model is None:
                raise InvalidInputError("with cv, a scorer must predict for X just as it gets it")
            return getattr(predictions.model, name)(X)

        predict_cached.__name__ = name  # scorers identify the response method by its name
        return predict_cached


def apply_scorer(
    scorer: Any, predictions: Predictions, counts: IntArray, weights: FloatArray | None
) -> float:
    """The mean score over rounds, with rows in table order and repeated ``counts`` times."""
    if weights is not None and "sample_weight" in getattr(scorer, "_kwargs", {}):
        raise InvalidInputError(
            "shares would replace the scorer's own sample_weight; pass shares={}"
        )
    scores = []
    for round_index in np.unique(predictions.rounds[counts > 0]):
        entries = np.arange(len(counts)).repeat(counts * (predictions.rounds == round_index))
        entries = entries[predictions.rows[entries].argsort(kind="stable")]
        round_predictions = predictions.select_entries(entries)
        X = index_rows(round_predictions.X, round_predictions.rows)
        options = {} if weights is None else {"sample_weight": weights[entries]}
        y = round_predictions.classes[round_predictions.y_true]
        scores.append(scorer(CachedPredictor(round_predictions, X), X, y, **options))
    return float(np.mean(scores))


def use_class_codes(predictions: Predictions) -> Predictions:
    """Replace the labels by codes, for a named scorer, whose positive class is 1."""
    return replace(predictions, classes=np.arange(len(predictions.classes)), X=None)


def use_y_score(predictions: Predictions) -> Predictions:
    """Return ``y_score`` from every response method, for a ranking scorer."""
    require_y_score(predictions)
    return replace(predictions, y_proba=predictions.y_score, margins=predictions.y_score)


def make_probes(predictions: Predictions) -> list[Predictions]:
    """Synthetic scores in one order on three scales, and last in the reverse order.

    They replace the model's own scores, which may be constant, or may all lie on one side of a
    scorer's threshold.
    """
    is_class = np.eye(len(predictions.classes))[predictions.y_true]
    scores = (is_class + 1.5 * np.random.RandomState(0).rand(*is_class.shape)) / 2.5
    quantiles = to_quantiles(scores, scores)
    scales = scores, quantiles**3 / 1e6, 1 - (1 - quantiles) / 1e6, 1 - scores
    return [
        replace(predictions, y_proba=scaled_scores, margins=scaled_scores)
        for scaled_scores in scales
    ]
