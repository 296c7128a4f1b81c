"""Permutation importance on held-out rows, from the models of the folds."""

import numpy as np
import pandas as pd

from ..splitting.sampling import make_permutation, make_rng, sample_stratified
from ..validation import IntArray
from .out_of_fold import Result

MAX_CELLS = 10_000_000  # of the permuted copies of a fold's rows; so wide tables get fewer rows
ROWS_PER_FOLD = 20, 400  # the least and the most


def compute_importance(X: pd.DataFrame, y: IntArray, result: Result) -> pd.DataFrame:
    """By how much the log loss rises if a column takes the values of other rows of the fold.

    ``y`` has the codes of the sorted classes. Each fold is sampled with equal room for each class,
    and weighted back.
    """
    n_columns = X.shape[1]
    n_rows = np.clip(MAX_CELLS // n_columns**2, *ROWS_PER_FOLD)
    losses, n_tested = np.zeros(n_columns + 1), 0
    for index, (fold, stack) in enumerate(zip(result.folds, result.fold_stacks, strict=True)):
        test = fold.split[1]
        if (n_tested := n_tested + len(test)) > len(X):  # the first round is enough
            n_tested -= len(test)
            break
        totals = np.bincount(y[test])
        counts = np.minimum(totals, -(-n_rows // len(totals)))
        rows = test[sample_stratified(y[test], counts, make_rng(index))]
        donor_rows = test[make_permutation(len(test), make_rng(index, 1))[: len(rows)]]
        # Copy j has the donors' column j, and the last copy is unchanged.
        copy_index = np.arange(n_columns + 1)[:, None]
        permuted_columns = {
            name: X[name].array.take(np.where(copy_index == j, donor_rows, rows).ravel())
            for j, name in enumerate(X)
        }
        logits = fold.models.predict_logits(pd.DataFrame(permuted_columns))
        proba = stack.predict_proba(logits, fold.models.log_prior)
        proba = proba.reshape(n_columns + 1, len(rows), -1)
        true_class_proba = proba[:, np.arange(len(rows)), y[rows]].clip(np.finfo(float).eps)
        losses -= np.log(true_class_proba) @ (totals[y[rows]] / counts[y[rows]])
    importance = pd.Series((losses[:-1] - losses[-1]) / n_tested, X.columns, name="value")
    return importance.sort_values(ascending=False, kind="stable").rename_axis("feature").to_frame()
