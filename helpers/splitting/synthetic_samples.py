"""Detect synthetic rows from SMOTE or one of its variants.

Such a row interpolates two rows of its class, and so is usually collinear with two or more of its
neighbours. A real row may be collinear by chance, the more so the coarser and fewer its features
are. So collinearity counts only if its probability under that null hypothesis is small.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.neighbors import NearestNeighbors

from ..validation import EncodedLabels, FloatArray, IntArray
from .duplicates import compute_row_keys

MAX_TEST_ROWS, MIN_TEST_ROWS = 100, 20  # test rows examined per class
N_NEIGHBORS = 20
MAX_COLUMNS = 30  # those in which the neighbours differ most
RELATIVE_PRECISION = 2e-7  # about that of float32
DECIMALS = np.arange(8)[:, None, None]
LINE_TOLERANCE = 2  # distance from a line, in rounding units, to allow for truncation
MAX_CHANCE_LINES = 0.5  # a loose bound on the expected number of such lines for a real row


def _estimate_rounding_units(points: FloatArray) -> FloatArray:
    """For each column of ``points``, the unit of its last significant digit."""
    noise = RELATIVE_PRECISION * abs(points).max(axis=0) + 1e-300
    is_rounded = (abs(points - (points * 10**DECIMALS).round() / 10**DECIMALS) <= noise).all(axis=1)
    return np.asarray(np.maximum(noise, (is_rounded / 10 ** DECIMALS[:, 0]).max(axis=0)))


def _detect_collinearity(points: FloatArray) -> float:
    """1 if ``points[0]`` is significantly collinear with others, else 0; NaN if undetectable.

    ``points`` (1 + N_NEIGHBORS, n_features) holds a row and then its nearest neighbours.
    """
    offsets = (points[1:] - points[0]) / _estimate_rounding_units(points)
    offsets = offsets[:, abs(offsets).max(axis=0).argsort(kind="stable")[-MAX_COLUMNS:]]
    # The probability that a neighbour lies on a given line, in all columns but one that fixes it.
    # On a grid, that is at least the probability of a tie, unless either row is off the grid.
    row_tie_rate = (abs(offsets) < LINE_TOLERANCE).mean(axis=0)
    neighbor_tie_rate = (
        (abs(offsets[:, None] - offsets) < LINE_TOLERANCE).sum(axis=1) - 1
    ) / N_NEIGHBORS
    tie_rate = np.minimum(row_tie_rate, neighbor_tie_rate)
    column_probability = np.maximum(
        tie_rate, 2 * LINE_TOLERANCE / np.maximum(abs(offsets), 2 * LINE_TOLERANCE)
    )
    null_probability = (
        N_NEIGHBORS * column_probability.prod(axis=1) / column_probability.min(axis=1)
    ).clip(max=1)

    # Element [i, j] projects neighbour i onto the line through neighbour j.
    projections = offsets @ offsets.T / ((offsets**2).sum(axis=1) + 1e-300)
    residuals = abs(offsets[:, None] - projections[:, :, None] * offsets).max(axis=2)
    is_on_line = (residuals < LINE_TOLERANCE) & (abs(projections) < 0.99)
    line_probability = np.where(is_on_line, null_probability[:, None], 1).prod(axis=0)
    if N_NEIGHBORS * line_probability.min() < MAX_CHANCE_LINES:
        return 1
    return 0 if N_NEIGHBORS * np.median(null_probability) ** 2 < MAX_CHANCE_LINES else np.nan


def _select_numeric_features(X: Any) -> Any:
    """The numeric columns, except row identifiers (unique integers). Non-finite values become 0."""
    if issparse(X):
        X = X.tocsr(copy=True)
        X.data = np.nan_to_num(X.data, posinf=0, neginf=0)
        return X
    frame = X.to_pandas() if hasattr(X, "to_pandas") else X
    frame = pd.DataFrame(frame if np.ndim(frame) == 2 else []).infer_objects()
    X = frame.select_dtypes("number", exclude="timedelta").to_numpy(float)
    X = np.nan_to_num(X, posinf=0, neginf=0)
    is_feature = [
        not (column[:MAX_TEST_ROWS] % 1 == 0).all() or not pd.Index(column).is_unique
        for column in X.T
    ]
    return X[:, is_feature]


def compute_collinear_fractions(
    X: Any, labels: EncodedLabels, test: IntArray
) -> "pd.Series[float]":
    """The collinear fraction of each class with enough distinct test rows; NaN if undetectable.

    The largest class is subsampled to the size of the next, so that its neighbours are no nearer.
    """
    X, fractions = _select_numeric_features(X), {}
    for code, label in enumerate(labels.classes if X.shape[1] > 1 else []):
        class_rows = np.flatnonzero(labels.codes == code)
        test_rows = test[labels.codes[test] == code]
        class_rows = class_rows[:: len(class_rows) // np.sort(labels.totals)[-2] or 1]
        X_class, X_test = (
            X[indices][~pd.Index(compute_row_keys(X[indices])).duplicated()]
            for indices in (class_rows, test_rows[:: len(test_rows) // MAX_TEST_ROWS + 1])
        )
        if min(X_class.shape[0], X_test.shape[0]) <= MIN_TEST_ROWS:
            continue
        search = NearestNeighbors(n_neighbors=N_NEIGHBORS, algorithm="brute").fit(X_class)
        indicators = []
        for i, neighbor_indices in enumerate(search.kneighbors(X_test, return_distance=False)):
            row, neighbors = (
                block.toarray() if issparse(block) else block
                for block in (X_test[[i]], X_class[neighbor_indices])
            )
            indicators.append(_detect_collinearity(np.vstack([row, neighbors])))
        fractions[label] = (
            np.nansum(indicators) / len(indicators) if np.isnan(indicators).mean() < 0.5 else np.nan
        )
    return pd.Series(fractions, dtype=float)
