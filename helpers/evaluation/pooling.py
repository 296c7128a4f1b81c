"""Pool the out-of-fold predictions of several models, with their scores on one scale."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..splitting.splitter import Split
from ..validation import FloatArray, IntArray
from .fitting import Dataset
from .formulas import score_ranking
from .predictions import (
    Predictions,
    collect_predictions,
    concat_predictions,
    predict_scores,
    to_quantiles,
)

MAX_SPARSE_FOLDS = 10  # with more folds, ranking needs a mean of one event per fold
MIN_REFERENCE_ROWS = 1000  # the reference is capped at this, or at two test folds if that is more
MAX_POOLING_CONFLICT = 0.1  # in ROC AUC; real differences between folds rarely cause as much


def select_reference(splits: Sequence[Split], y: NDArray[Any]) -> IntArray | None:
    """The tested rows that every fold's model scores, thinned evenly within each class.

    None if the folds are too small to be put on one scale: if most minority rows share their fold
    with no majority row, or if there are many folds. A model's scale then reveals its test labels.
    """
    codes = np.unique(y, return_inverse=True)[1]
    counts = np.array([np.bincount(codes[test], minlength=codes.max() + 1) for _, test in splits])
    n_majority = counts[:, counts.sum(axis=0).argmax()]
    n_minority = counts.sum(axis=1) - n_majority
    is_mixed = n_minority[n_majority > 0].sum() >= n_minority.sum() / 2
    if not is_mixed or len(splits) > max(MAX_SPARSE_FOLDS, int(n_minority.sum())):
        return None
    rows = pd.unique(np.concatenate([test for _, test in splits]))
    n_reference = min(len(rows), max(MIN_REFERENCE_ROWS, 2 * int(counts.sum()) // len(splits)))
    rows_by_class = rows[codes[rows].argsort(kind="stable")]
    reference: IntArray = rows_by_class[np.arange(n_reference) * len(rows) // n_reference]
    return np.sort(reference)


def _predict_fold(
    dataset: Dataset, classes: NDArray[Any], model: Any, split: Split, reference: IntArray | None
) -> tuple[Predictions, Any]:
    """A fold's predictions, ranked by quantiles among its scores for ``reference``; and raw scores.

    Each fold's model has its own level and scale, which the quantiles remove. As the reference is
    common to all folds, they keep the differences between folds that the features explain.
    """
    train, test = split
    X_test = dataset.select_features(model, test, train)
    predictions = collect_predictions(model, X_test, dataset.y[test], classes)
    y_score = raw_score = predictions.y_score
    if y_score is not None and reference is None:
        y_score = y_score * np.nan
    elif y_score is not None and reference is not None:
        method = "decision_function" if y_score is predictions.margins else "predict_proba"
        X_reference = dataset.select_features(model, reference, train)
        y_score = to_quantiles(y_score, predict_scores(model, method, X_reference, classes))
    return replace(predictions, rows=test, y_score=y_score, X=dataset.X, model=None), raw_score


def _remove_reference_leak(predictions: Predictions, raw_scores: list[Any]) -> Predictions:
    """Rank within folds if the reference gives a large gain that the raw scores contradict.

    A model may memorize the prevalence of its training sites. Holding out a site with many events
    then takes a block of high scores from the reference, which raises that site's quantiles.
    """

    def compute_auc(y_score: FloatArray) -> float:
        return score_ranking(
            "roc_auc", replace(predictions, y_score=y_score), np.ones(len(y_score))
        )

    if predictions.y_score is None or np.isnan(predictions.y_score).any():
        return predictions
    fold_ranks = np.concatenate([to_quantiles(scores, scores) for scores in raw_scores])
    within_auc = compute_auc(fold_ranks)
    is_leaked = (
        compute_auc(predictions.y_score) - within_auc > MAX_POOLING_CONFLICT
        and within_auc - compute_auc(np.concatenate(raw_scores)) > MAX_POOLING_CONFLICT
    )
    return replace(predictions, y_score=fold_ranks) if is_leaked else predictions


def predict_out_of_fold(
    dataset: Dataset, classes: NDArray[Any], folds: Iterable[tuple[Any, Split, IntArray | None]]
) -> Predictions:
    """The pooled predictions of ``folds``, each a fitted model, its split and its reference rows.

    A fold that retests a row starts a new round.
    """
    round_index, tested_rows, batches, raw_scores = 0, set[int](), [], []
    for fold in folds:
        predictions, raw_score = _predict_fold(dataset, classes, *fold)
        if not tested_rows.isdisjoint(predictions.rows.tolist()):
            round_index, tested_rows = round_index + 1, set()
        tested_rows.update(predictions.rows.tolist())
        batches.append(replace(predictions, rounds=predictions.rounds + round_index))
        raw_scores.append(raw_score)
    return _remove_reference_leak(concat_predictions(batches), raw_scores)
