"""Base classes of the scikit-learn splitters."""

from collections.abc import Callable, Iterator
from inspect import signature
from itertools import count, islice
from typing import Any, ClassVar, TypeAlias

import numpy as np
from sklearn.model_selection import BaseCrossValidator

from ..validation import (
    BoolArray,
    Column,
    IntArray,
    InvalidInputError,
    check_integer,
    count_rows,
    encode_groups,
    encode_labels,
)
from .counts import check_proportion
from .sampling import RandomState, make_rng, partition_stratified, resolve_seed

Split: TypeAlias = tuple[IntArray, IntArray]  # train indices, test indices


def to_split(is_test: BoolArray) -> Split:
    return np.flatnonzero(~is_test), np.flatnonzero(is_test)


def iter_stratified_splits(codes: IntArray, quotas: IntArray, seed: int) -> Iterator[Split]:
    """Independent splits without end, with the train and test counts ``quotas`` (n_classes, 2)."""
    for index in count():
        yield to_split(partition_stratified(codes, quotas, make_rng(seed, index)).view(bool))


class Splitter(BaseCrossValidator):  # type: ignore[misc]
    """Requests ``groups`` under metadata routing, and supports ``clone``."""

    __metadata_request__split: ClassVar[dict[str, bool]] = {"groups": True}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments, for :func:`sklearn.base.clone`."""
        return {name: getattr(self, name) for name in signature(type(self)).parameters}


class RepeatedSplit(Splitter):
    """The first ``n_splits`` of a subclass's infinite iterator ``_iter_splits``."""

    _iter_splits: Callable[..., Iterator[Split]]

    def __init__(
        self, n_splits: int = 5, *, train_ratio: float, random_state: RandomState = None
    ) -> None:
        check_integer(n_splits, "n_splits", 1)
        check_proportion(train_ratio, "train_ratio")
        self.n_splits = n_splits
        self.train_ratio = train_ratio
        self.random_state = random_state

    def split(self, X: Any, y: Column = None, groups: Column = None) -> Iterator[Split]:
        """Yield ``(train, test)`` positions. ``y`` is required; ``groups`` stay disjoint."""
        if y is None:
            raise InvalidInputError(f"{type(self).__name__} needs the class labels: pass y.")
        labels = encode_labels(y, count_rows(X))
        group_codes = encode_groups(groups, len(labels))
        splits = self._iter_splits(
            labels, self.train_ratio, group_codes, resolve_seed(self.random_state)
        )
        return islice(splits, self.n_splits)

    def get_n_splits(self, X: Any = None, y: Column = None, groups: Column = None) -> int:
        """The number of draws."""
        return self.n_splits
