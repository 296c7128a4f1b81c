"""Grouped equivalents of an estimator's inner ``cv``."""

import warnings
from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
from sklearn import model_selection as ms

from ..splitting.folds import make_fold_splits
from ..splitting.group_profiles import GroupProfiles
from ..splitting.holdout import HoldoutSplit
from ..splitting.splitter import Split, Splitter
from ..validation import Column, IntArray, InvalidInputError, encode_groups, encode_labels
from .compatibility import UnsupportedEstimatorError, reraise_as_unsupported


# Part of the saved model's format: if it is renamed or moved, list it in stored_names.py.
class GroupFolds(Splitter):
    """The folds of :func:`assign_folds`; fewer, if a class has too few groups to fill them."""

    n_repeats = 1  # the default for a saved model of version 1

    def __init__(self, n_splits: int, n_repeats: int = 1) -> None:
        self.n_splits = n_splits
        self.n_repeats = n_repeats

    def get_n_splits(self, X: Any = None, y: Column = None, groups: Column = None) -> int:
        if y is None or groups is None:
            return self.n_splits * self.n_repeats
        labels = encode_labels(y)
        profiles = GroupProfiles(labels.codes, np.asarray(encode_groups(groups, len(labels))))
        return (
            int(np.clip(profiles.count_groups_per_class().min(), 2, self.n_splits)) * self.n_repeats
        )

    def split(self, X: Any, y: Column = None, groups: Column = None) -> Iterator[Split]:
        n_folds = self.get_n_splits(X, y, groups) // self.n_repeats
        for repeat in range(self.n_repeats):
            yield from make_fold_splits(y, n_folds, groups, repeat)


# Part of the saved model's format: if it is renamed or moved, list it in stored_names.py.
class PrecomputedSplits(Splitter):
    """A splitter over fixed ``splits``. Unlike a list, which a search copies, it can be cleared."""

    def __init__(self, splits: list[Split]) -> None:
        self.splits = splits

    def get_n_splits(self, X: Any = None, y: Column = None, groups: Column = None) -> int:
        return len(self.splits)

    def split(self, X: Any, y: Column = None, groups: Column = None) -> Iterator[Split]:
        return iter(self.splits)


# Part of the saved model's format: if it is renamed or moved, list it in stored_names.py.
class GroupDisjointCV(Splitter):
    """The grouped equivalent of ``cv``. It raises if a split has a group in train and test."""

    def __init__(self, cv: Any) -> None:
        self.cv = cv

    def get_n_splits(self, X: Any = None, y: Column = None, groups: Column = None) -> int:
        return int(ms.check_cv(to_group_cv(self.cv)).get_n_splits(X, y, groups))

    def split(self, X: Any, y: Column = None, groups: Column = None) -> Iterator[Split]:
        if groups is None:
            raise UnsupportedEstimatorError(
                "groups cannot be routed to the cv of a nested transformer; make it a step of "
                "the pipeline itself"
            )
        with reraise_as_unsupported():
            splits = list_splits(to_group_cv(self.cv), X, y, groups)
            require_disjoint(splits, groups)
        return iter(splits)


def require_disjoint(splits: list[Split], groups: IntArray | None) -> None:
    """Raise if train and test share a group in any split, or a row if ``groups`` is None."""
    unit_name = "row" if groups is None else "group"
    for split_index, split in enumerate(splits):
        train_ids, test_ids = (rows if groups is None else groups[rows] for rows in split)
        shared_ids = np.unique(np.asarray(test_ids)[np.isin(test_ids, train_ids)])
        if len(shared_ids):
            raise InvalidInputError(
                f"Split {split_index} of cv has {len(shared_ids):,} {unit_name}(s) on both sides. "
                f"Use a cv that keeps {unit_name}s disjoint, such as a number of folds, or train "
                "without them."
            )


def to_group_cv(cv: Any) -> Any:
    """The grouped equivalent of a row-wise ``cv``. Any other splitter is returned unchanged."""
    if cv is None or isinstance(cv, Integral | ms.KFold | ms.StratifiedKFold):
        return GroupFolds(ms.check_cv(cv).get_n_splits())
    if isinstance(cv, ms.RepeatedKFold | ms.RepeatedStratifiedKFold):
        return GroupFolds(cv.get_n_splits() // cv.n_repeats, cv.n_repeats)
    if isinstance(cv, ms.LeaveOneOut):
        return ms.LeaveOneGroupOut()
    if isinstance(cv, float):
        cv = ms.ShuffleSplit(1, test_size=cv)
    if not isinstance(cv, ms.ShuffleSplit | ms.StratifiedShuffleSplit | ms.LeavePOut):
        return cv
    train_size, test_size = getattr(cv, "train_size", 1), getattr(cv, "test_size", 1)
    if (
        isinstance(train_size, int)
        or isinstance(test_size, int)
        or (train_size and test_size and train_size + test_size < 0.999)
    ):
        raise UnsupportedEstimatorError(
            f"cv={cv!r} has no grouped equivalent; use a ShuffleSplit with only test_size, "
            "as a fraction"
        )
    train_ratio = train_size or round(1 - (test_size or 0.1), 9)
    return HoldoutSplit(cv.n_splits, train_ratio=train_ratio, random_state=cv.random_state or 0)


def list_splits(cv: Any, X: Any, y: Column, groups: Column) -> list[Split]:
    """The (train, test) indices of any ``cv`` that scikit-learn accepts."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The groups parameter is ignored")
        return list(ms.check_cv(cv, y, classifier=True).split(X, y, groups))
