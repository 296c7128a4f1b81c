"""A model's predictions as an immutable value. Every score and interval is a function of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..models.metadata_routing import index_rows
from ..models.wrapper import align_columns
from ..validation import FloatArray, IntArray, InvalidInputError

UNSEEN_CLASS_MARGIN = -1e300  # the margin of a class that a model has not seen
ENTRY_FIELDS = "rows", "rounds", "y_true", "y_pred", "y_proba", "margins", "y_score"


@dataclass(frozen=True)
class Predictions:
    """One entry for each test of a row. Classes are codes, which index the score columns."""

    classes: NDArray[Any]  # the label of each code
    rows: IntArray  # indices into X
    rounds: IntArray  # the index of the CV repetition; a round tests no row twice
    y_true: IntArray
    y_pred: IntArray
    y_proba: Any = None
    margins: Any = None  # from decision_function
    y_score: Any = None  # the scores for ranking metrics; NaN if folds cannot be pooled
    X: Any = None  # X and model are for custom scorers
    model: Any = None

    def select_entries(self, entries: Any) -> Self:
        """Only these entries, in this order."""
        return replace(
            self, **{name: index_rows(getattr(self, name), entries) for name in ENTRY_FIELDS}
        )

    # The jackknife scores the same entries a hundred times, so what needs no weights is cached.
    @cached_property
    def confusion_cells(self) -> IntArray:
        """Each entry's index in the flattened confusion matrix."""
        return self.y_true * len(self.classes) + self.y_pred

    @cached_property
    def squared_errors(self) -> FloatArray:
        """Each entry's Brier loss: of two classes, for the positive one alone."""
        errors = (require_proba(self) - np.eye(len(self.classes))[self.y_true]) ** 2
        return np.asarray(errors[:, 1].copy() if len(self.classes) == 2 else errors.sum(axis=1))

    @cached_property
    def log_likelihoods(self) -> FloatArray:
        """The log of each entry's probability for its true class, clipped as by scikit-learn."""
        proba = require_proba(self)[np.arange(len(self.y_true)), self.y_true]
        epsilon = np.finfo(proba.dtype).eps
        return np.asarray(np.log(proba.clip(epsilon, 1 - epsilon)))

    @cached_property
    def rank_levels(self) -> Callable[[int], IntArray]:
        """For a class, each entry's level in the ranking, from 0 at the top.

        Rows between two rows of that class share a level, since their order changes no score. That
        keeps the levels few, and a score quick to compute again under other weights.
        """

        @cache
        def compute_rank_levels(code: int) -> IntArray:
            descending = -self.y_score[:, code]
            thresholds = np.unique(descending[self.y_true == code])
            n_above, n_at_or_above = (
                thresholds.searchsorted(descending, side) for side in ("left", "right")
            )
            return np.asarray(n_above + n_at_or_above)

        return compute_rank_levels


def require_proba(predictions: Predictions) -> FloatArray:
    if predictions.y_proba is None:
        raise InvalidInputError("the learner has no predict_proba")
    return np.asarray(predictions.y_proba)


def encode_classes(labels: Any, classes: NDArray[Any]) -> IntArray:
    """Each label's index in ``classes``."""
    labels, order = np.ravel(labels), classes.argsort()
    codes: IntArray = order[classes[order].searchsorted(labels) % len(order)]
    if (classes[codes] != labels).any():
        raise InvalidInputError("the model predicts values that are not among the classes of y")
    return codes


def align_class_columns(
    values: Any, model_classes: Any, classes: NDArray[Any], fill_value: float = 0.0
) -> FloatArray:
    """Reindex the columns of ``values`` from ``model_classes`` to ``classes``."""
    aligned_values = np.full((len(values), len(classes)), fill_value)
    aligned_values[:, encode_classes(model_classes, classes)] = values
    return aligned_values


def predict_scores(model: Any, method: str, X: Any, classes: NDArray[Any]) -> Any:
    """The output of ``method``, of shape (n_samples, n_classes); None if the model has none."""
    if not hasattr(model, method):
        return None
    scores = np.asarray(getattr(model, method)(align_columns(model, X)))
    if method == "predict_proba":  # log loss clips probabilities by their dtype, so that is kept
        return align_class_columns(scores, model.classes_, classes).astype(scores.dtype)
    scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    is_by_class = scores.shape[1] == len(model.classes_)  # and not by pair of classes
    return (
        align_class_columns(scores, model.classes_, classes, UNSEEN_CLASS_MARGIN)
        if is_by_class
        else None
    )


def collect_predictions(model: Any, X: Any, y: NDArray[Any], classes: NDArray[Any]) -> Predictions:
    """Call each prediction method of a fitted model once on ``X``."""
    y_proba = predict_scores(model, "predict_proba", X, classes)
    margins = predict_scores(model, "decision_function", X, classes)
    # With two classes, margins rank as probabilities do, and cannot saturate.
    use_margins = y_proba is None or (len(classes) == 2 and margins is not None)
    return Predictions(
        classes,
        rows=np.arange(len(y)),
        rounds=np.zeros(len(y), dtype=int),
        y_true=encode_classes(y, classes),
        y_pred=encode_classes(model.predict(align_columns(model, X)), classes),
        y_proba=y_proba,
        margins=margins,
        y_score=margins if use_margins else y_proba,
        X=X,
        model=model,
    )


def predict_null_model(
    classes: NDArray[Any], priors: FloatArray, y_true: IntArray, y_pred: IntArray
) -> Predictions:
    """The null model's predictions: ``priors`` (n_classes,) as every entry's probabilities."""
    y_proba, rows = np.tile(priors, (len(y_true), 1)), np.arange(len(y_true))
    return Predictions(classes, rows, 0 * rows, y_true, y_pred, y_proba, y_score=y_proba)


def concat_predictions(batches: Sequence[Predictions]) -> Predictions:
    """Concatenate the entries. A field that is None in any batch is None in the result."""
    columns: dict[str, Any] = {}
    for name in ENTRY_FIELDS:
        arrays = [getattr(batch, name) for batch in batches]
        columns[name] = None if any(array is None for array in arrays) else np.concatenate(arrays)
    return replace(batches[0], **columns)


def to_quantiles(scores: FloatArray, reference_scores: FloatArray) -> FloatArray:
    """Each score's midrank in the same column of ``reference_scores``, as a fraction.

    Scores between or beyond the reference values are interpolated, and so keep their order.
    """
    columns = []
    for column, reference in zip(scores.T, reference_scores.T, strict=True):
        values, counts = np.unique(reference, return_counts=True)
        excess = column.astype(float) - column.clip(values[0], values[-1])
        midranks = np.interp(column, values, counts.cumsum() - counts / 2)
        columns.append(midranks + np.arctan(excess) / np.pi)
    # Rounded, so that floating-point error breaks no tie between folds.
    return np.asarray(np.column_stack(columns).round(7) / len(reference_scores))
