"""The splits of the study of mistakes: a development pool, and deployment rows.

A split gives each row of the pool a *role*: training, validation or test.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from helpers import assign_folds, forward_splits
from helpers.splitting.sampling import (
    make_permutation,
    make_rng,
    partition_stratified,
    sample_stratified,
)
from helpers.validation import IntArray

from . import benchmark_folds, sets

TRAIN, VALIDATION, TEST = range(3)
ROLE_OF_FOLD = np.array([TRAIN, TRAIN, TRAIN, VALIDATION, TEST])
MIN_POOL_ROWS, MAX_POOL_ROWS = 4000, 16_000
POOL_EVENTS = 100  # the pool grows within those limits until it has this many events
DEPLOY_SIZE_FACTOR = 2  # maximum ratio of deployment rows to the pool's target size
MIN_BLOCKS = 10  # per class, to hold out a third and split the rest into five folds
N_WINDOWS = 40  # contiguous time windows that a data set is subsampled to
MIN_TIME_POINTS = 4  # one for each role, and one for deployment


@dataclass(frozen=True)
class Scenario:
    """One data set, split into a ``pool`` and ``deploy_rows``, with leak-free ``roles``."""

    task: sets.Task
    pool: IntArray
    deploy_rows: IntArray
    roles: IntArray
    blocks: IntArray  # of the pool's rows: shared by a group and by duplicates
    time: IntArray | None = None  # of the pool's rows

    @property
    def y(self) -> IntArray:
        """The pool's labels."""
        return self.task.y[self.pool]


def _load_binary_task(name: str) -> sets.Task:
    """Load the task, with its minority class as 1."""
    task = sets.load_task(name)
    return task._replace(y=(task.y == np.bincount(task.y).argmin()).astype(int))


def _compute_pool_size(y: IntArray) -> int:
    return int(np.clip(POOL_EVENTS / y.mean(), MIN_POOL_ROWS, MAX_POOL_ROWS))


def _subsample_blocks(rows: IntArray, blocks: IntArray, n_rows: int, seed: int) -> IntArray:
    """Sample about ``n_rows`` of ``rows``: by block if that keeps 100 blocks, else by row."""
    codes = pd.factorize(blocks[rows])[0]
    fraction = min(1, n_rows / len(rows))
    if fraction * (codes.max() + 1) < 100:
        codes = np.arange(len(rows))
    rank = make_permutation(codes.max() + 1, make_rng(seed, 0))[codes]
    return np.asarray(rows[rank < fraction * (codes.max() + 1)])


def _subsample_windows(rows: IntArray, time: IntArray, n_rows: int, seed: int) -> IntArray:
    """Sample about ``n_rows`` of ``rows``, in contiguous time windows."""
    sorted_rows = rows[np.argsort(time[rows], kind="stable")]
    window = np.arange(len(rows)) // (n_rows // N_WINDOWS)
    rank = make_permutation(window.max() + 1, make_rng(seed, 0))[window]
    return np.sort(sorted_rows[rank < N_WINDOWS])


def _count_min_blocks(y: IntArray, blocks: IntArray) -> int:
    return int(pd.Series(blocks).groupby(y).nunique().min())


def split_by_blocks(name: str, seed: int) -> Scenario | None:
    """Hold out new blocks for deployment. Return None if there are too few for all roles."""
    task = _load_binary_task(name)
    blocks = benchmark_folds.make_blocks(task)
    if _count_min_blocks(task.y, blocks) < MIN_BLOCKS:
        return None
    is_deploy = assign_folds(task.y, 3, groups=blocks, random_state=seed) == 0
    n_rows = _compute_pool_size(task.y)
    pool = _subsample_blocks(np.flatnonzero(~is_deploy), blocks, n_rows, seed)
    deploy_rows = _subsample_blocks(
        np.flatnonzero(is_deploy), blocks, DEPLOY_SIZE_FACTOR * n_rows, seed
    )
    if _count_min_blocks(task.y[pool], blocks[pool]) < len(ROLE_OF_FOLD):
        return None
    fold = assign_folds(task.y[pool], groups=blocks[pool], random_state=seed)
    return Scenario(task, pool, deploy_rows, ROLE_OF_FOLD[fold], blocks[pool])


def split_by_time(name: str, seed: int) -> Scenario | None:
    """Hold out the latest quarter for deployment. Return None if there are too few time points."""
    if not sets.SETS.time[name] or (time := sets.load_times(name)).max() + 1 < MIN_TIME_POINTS:
        return None
    task = _load_binary_task(name)
    [(pool_indices, deploy_indices)] = forward_splits(time, train_ratio=0.75)
    if len(np.unique(time[pool_indices])) < MIN_TIME_POINTS - 1:
        return None
    n_rows = _compute_pool_size(task.y)
    pool = _subsample_windows(pool_indices, time, n_rows, seed)
    deploy_rows = _subsample_windows(deploy_indices, time, DEPLOY_SIZE_FACTOR * n_rows, seed)
    roles = np.full(len(pool), TRAIN)
    (_, validation), (_, test) = forward_splits(time[pool], 2, train_ratio=0.6)
    roles[validation], roles[test] = VALIDATION, TEST
    return Scenario(task, pool, deploy_rows, roles, np.arange(len(pool)), time[pool])


def split_by_row(scenario: Scenario, seed: int) -> IntArray:
    """Assign roles by row, stratified, in the proportions of ``scenario.roles``."""
    ends = np.outer(
        np.bincount(scenario.y), np.bincount(scenario.roles).cumsum() / len(scenario.pool)
    )
    return partition_stratified(
        scenario.y, np.diff(ends.round().astype(int), prepend=0), make_rng(seed, 1)
    )


def split_unstratified(scenario: Scenario, seed: int) -> IntArray:
    """Assign roles by block, unstratified, in the proportions of ``scenario.roles``."""
    codes = pd.factorize(scenario.blocks)[0]
    rank = make_permutation(codes.max() + 1, make_rng(seed, 2))[codes]
    rows_before = np.append(0, np.bincount(rank).cumsum())[rank]
    return np.asarray(np.bincount(scenario.roles).cumsum().searchsorted(rows_before, side="right"))


def undersample_rows(y: IntArray, rows: IntArray, seed: int) -> IntArray:
    """Randomly undersample the indices ``rows`` to equal class counts."""
    minority_count = np.bincount(y[rows], minlength=2).min()
    return np.asarray(
        rows[
            sample_stratified(
                y[rows], np.array([minority_count, minority_count]), make_rng(seed, 3)
            )
        ]
    )


def compute_intraclass_correlation(y: IntArray, groups: IntArray) -> float:
    """The correlation of the labels of two rows of one group, by one-way analysis of variance."""
    codes = pd.factorize(groups)[0]
    sizes, n_groups = np.bincount(codes), codes.max() + 1
    if n_groups == len(y):
        return np.nan
    means = (np.bincount(codes, y) / sizes)[codes]
    mean_square_between = ((means - y.mean()) ** 2).sum() / (n_groups - 1)
    mean_square_within = ((y - means) ** 2).sum() / (len(y) - n_groups)
    size = (len(y) - sizes @ sizes / len(y)) / (n_groups - 1)
    return float(
        (mean_square_between - mean_square_within)
        / (mean_square_between + (size - 1) * mean_square_within)
    )


def measure_similarity(scenario: Scenario, seed: int) -> float:
    """The correlation of labels within a block, or of each label with the next in time."""
    if scenario.time is None:
        return compute_intraclass_correlation(scenario.y, scenario.blocks)
    order = make_permutation(len(scenario.y), make_rng(seed, 4))
    y = scenario.y[order[np.argsort(scenario.time[order], kind="stable")]]
    return float(np.corrcoef(y[1:], y[:-1])[0, 1])


def count_events_by_role(scenario: Scenario) -> IntArray:
    """Count the events of each role in ``scenario.roles``."""
    return np.bincount(scenario.roles[scenario.y == 1], minlength=3)
