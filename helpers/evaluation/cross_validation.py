"""Resolve any ``cv`` to splits, and fit a learner on each."""

from collections.abc import Iterable, Sequence, Sized
from numbers import Integral
from typing import Any

import numpy as np

from ..models.group_cv import list_splits, require_disjoint
from ..models.metadata_routing import clone_and_fit, index_rows
from ..splitting.folds import make_fold_splits
from ..splitting.forward import TemporalSplit, is_temporal
from ..splitting.splitter import Split
from ..validation import IntArray, InvalidInputError
from .fitting import Dataset

N_TIME_BLOCKS, MIN_TEMPORAL_CLUSTERS = 20, 5  # for the intervals of temporal splits


def resolve_splits(cv: Any, dataset: Dataset, seed: int) -> list[Split]:
    """The splits of ``cv``, as row indices. Only temporal splits may share a group."""
    if isinstance(cv, Integral):
        return make_fold_splits(dataset.y, cv, dataset.groups, seed)
    raw_splits = (
        list(cv)
        if isinstance(cv, Iterable)
        else list_splits(cv, dataset.X, dataset.y, dataset.groups)
    )
    are_pairs = all(isinstance(split, Sized) and len(split) == 2 for split in raw_splits)
    index_arrays = (indices for split in raw_splits for indices in split)
    if not (
        raw_splits
        and are_pairs
        and all(np.ndim(indices) and len(indices) for indices in index_arrays)
    ):
        raise InvalidInputError(
            "cv must give at least one split, each with training and test rows. Put a single "
            "split in a list, as [(train, test)], and fold ids in PredefinedSplit."
        )
    rows = np.arange(len(dataset.y))
    splits = [
        split if isinstance(split, TemporalSplit) else (rows[split[0]], rows[split[1]])
        for split in raw_splits
    ]
    require_disjoint(
        splits, None if dataset.groups is None or is_temporal(splits) else dataset.groups
    )
    return splits


def get_cluster_ids(splits: Sequence[Split], groups: IntArray | None) -> list[IntArray]:
    """Cluster ids of the pooled predictions, with one array for each source of dependence.

    The first is by group, or by row. Temporal splits add ids by time block and by test period.
    """
    rows = np.concatenate([test for _, test in splits])
    groupings = [rows if groups is None else groups[rows]]
    if is_temporal(splits):
        times = np.concatenate([getattr(split, "time_ranks", split[1]) for split in splits])
        time_blocks = np.sort(times).searchsorted(times) * N_TIME_BLOCKS // len(rows)
        temporal_ids = time_blocks, np.repeat(range(len(splits)), [len(test) for _, test in splits])
        groupings += [ids for ids in temporal_ids if len(np.unique(ids)) >= MIN_TEMPORAL_CLUSTERS]
    return groupings


def fit_fold(learner: Any, dataset: Dataset, train: IntArray) -> Any:
    """A clone of ``learner``, fitted on the rows ``train``."""
    classes = np.unique(dataset.y[train])
    if len(classes) < 2:
        raise InvalidInputError(
            f"A split of cv trains on {len(train):,} row(s), all of class {classes.item()!r}. "
            "Use a cv whose training rows hold two classes, such as a number of folds."
        )
    X = dataset.select_features(learner, train, train)
    return clone_and_fit(learner, X, dataset.y[train], index_rows(dataset.groups, train))
