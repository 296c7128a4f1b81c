"""Split a benchmark task into leak-free folds, and encode its features."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.decomposition import PCA

from helpers import assign_folds, prepare_features
from helpers.splitting.duplicates import compute_row_keys
from helpers.validation import FloatArray, IntArray

from . import sets

N_FOLDS = 3
IMAGE_COMPONENTS = 30


def link_blocks(groups: IntArray | None, row_keys: IntArray) -> IntArray:
    """Return each row's block: the connected component of rows that share a group or a row key.

    If one component would hold over a third of the rows, as with a few large sites, return
    ``groups`` unchanged.
    """
    if groups is None:
        return row_keys
    n_rows = len(row_keys)
    adjacency = coo_array(
        (np.ones(n_rows), (groups, n_rows + row_keys)), shape=(2 * n_rows, 2 * n_rows)
    )
    components = connected_components(adjacency, directed=False)[1][groups]
    return np.asarray(groups if np.bincount(components).max() > n_rows / 3 else components)


class Fold(NamedTuple):
    """All rows of a task, encoded by a preprocessor that was fitted on ``train``."""

    X: FloatArray
    y: IntArray
    blocks: IntArray
    train: IntArray
    test: IntArray


def make_blocks(task: sets.Task) -> IntArray:
    """Return each row's block, which it shares with its group and its duplicates."""
    return link_blocks(task.groups, compute_row_keys(task.X))


def make_fold(task: sets.Task, repeat: int) -> tuple[IntArray, IntArray]:
    """Return train and test indices. The folds are reshuffled after every ``n_folds`` repeats."""
    blocks = make_blocks(task)
    n_folds = int(np.clip(pd.Series(blocks).groupby(task.y).nunique().min(), 2, N_FOLDS))
    seed, fold = divmod(repeat, n_folds)
    is_test = assign_folds(task.y, n_folds, groups=blocks, random_state=seed) == fold
    row_keys = compute_row_keys(task.X)
    return np.flatnonzero(~np.isin(row_keys, row_keys[is_test])), np.flatnonzero(is_test)


def _make_preprocessor(name: str) -> Any:
    if name == "mnist":
        return PCA(IMAGE_COMPONENTS, svd_solver="covariance_eigh")
    return prepare_features(max_categories=20)


def prepare_fold(name: str, repeat: int) -> Fold:
    """Load the data set ``name``, and split and encode it for this ``repeat``."""
    task = sets.load_task(name)
    train, test = make_fold(task, repeat)
    X = _make_preprocessor(name).fit(task.X.iloc[train]).transform(task.X)
    return Fold(np.ascontiguousarray(X), task.y, make_blocks(task), train, test)
