"""SOAK: Same/Other/All K-fold cross-validation."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ..validation import (
    Column,
    IntArray,
    InvalidInputError,
    compute_contingency,
    count_rows,
    encode_groups,
    encode_labels,
    factorize_column,
    format_values,
)
from .counts import compute_stratified_counts
from .sampling import RandomState, make_rng, resolve_seed, sample_stratified
from .splitter import Split, Splitter

TRAIN_SOURCES = ("same", "other", "all")


def _encode_sorted(column: Column, name: str, n_rows: int | None) -> tuple[IntArray, list[Any]]:
    """Codes in sorted order of the values, with -1 for a missing value."""
    codes, uniques = factorize_column(column, name, n_rows, allow_missing=True)
    ranks, values = pd.factorize(uniques, sort=True)
    return np.append(ranks, -1)[codes], values.tolist()


class SOAK(Splitter):
    """Same/Other/All K-fold cross-validation, as a scikit-learn ``cv``.

    For each subset and fold, the test rows are that subset's rows in that fold. Training rows
    come from the remaining folds: of the ``same`` subset, of the ``other`` subsets, or of ``all``.

    Parameters
    ----------
    subsets : array-like
        The subset of each row: a hospital, a year, or a level from :func:`assign_subsets`.
        Rows with a missing value are unused.
    folds : array-like
        The fold of each row. Every subset must have rows in every fold.
    equal_sizes : bool
        Subsample the three training sets of each test set to the smallest, stratified by
        class. That tells more data from different data.
    random_state : int, Generator or RandomState
        Seeds that subsample.

    See Also
    --------
    run_soak : Fits and scores learners on these splits.
    assign_subsets : Makes subsets and folds.

    Examples
    --------
    >>> from helpers import SOAK
    >>> SOAK(list("aabbbb"), [0, 1, 0, 0, 1, 1]).describe().head(3)
      test_subset  fold  train  n_train  n_test
    0           a     0   same        1       1
    1           a     0  other        2       1
    2           a     0    all        3       1
    """

    def __init__(
        self,
        subsets: Column,
        folds: Column,
        *,
        equal_sizes: bool = False,
        random_state: RandomState = 0,
    ) -> None:
        self.subsets = subsets
        self.folds = folds
        self.equal_sizes = equal_sizes
        self.random_state = random_state
        self._subset_codes, self._subset_names = _encode_sorted(subsets, "subsets", None)
        fold_codes, _ = _encode_sorted(folds, "folds", len(self._subset_codes))
        is_used = self._subset_codes >= 0
        if len(self._subset_names) < 2:
            raise InvalidInputError(f"SOAK needs at least two subsets; got {self._subset_names}.")
        if len(missing_rows := np.flatnonzero(is_used & (fold_codes < 0))):
            raise InvalidInputError(
                f"{len(missing_rows):,} row(s) have a subset but a missing fold, first at row "
                f"index {format_values(missing_rows[:5].tolist())}. Give them a fold, or no subset."
            )
        fold_values = np.asarray(folds, dtype=object).ravel()
        self._fold_codes, self._fold_names = _encode_sorted(
            np.where(is_used, fold_values, np.array(None)), "folds", None
        )
        if len(self._fold_names) < 2:
            raise InvalidInputError(f"SOAK needs at least two folds; got {self._fold_names}.")
        shape = len(self._subset_names), len(self._fold_names)
        self._row_counts = compute_contingency(
            self._subset_codes[is_used], self._fold_codes[is_used], shape
        )
        if not self._row_counts.all():
            subset, fold = np.argwhere(self._row_counts == 0)[0]
            raise InvalidInputError(
                f"Subset {self._subset_names[subset]!r} has no row in fold "
                f"{self._fold_names[fold]!r}. Pass subsets= to assign_folds, or use fewer folds."
            )

    def __repr__(self) -> str:
        return (
            f"SOAK(subsets=[{format_values(self._subset_names)}], "
            f"folds=[{format_values(self._fold_names)}], "
            f"equal_sizes={self.equal_sizes}, random_state={self.random_state})"
        )

    def get_n_splits(self, X: Any = None, y: Column = None, groups: Column = None) -> int:
        """Three for each subset and fold."""
        return len(TRAIN_SOURCES) * self._row_counts.size

    def describe(self) -> pd.DataFrame:
        """The splits, in order: ``test_subset``, ``fold``, ``train``, ``n_train``, ``n_test``."""
        records = []
        for (subset, fold), n_test in np.ndenumerate(self._row_counts):
            n_same = self._row_counts[subset].sum() - n_test
            n_all = self._row_counts.sum() - self._row_counts[:, fold].sum()
            train_sizes = (
                [min(n_same, n_all - n_same)] * 3
                if self.equal_sizes
                else [n_same, n_all - n_same, n_all]
            )
            names = self._subset_names[subset], self._fold_names[fold]
            records += [
                (*names, train, n_train, n_test)
                for train, n_train in zip(TRAIN_SOURCES, train_sizes, strict=True)
            ]
        return pd.DataFrame(records, columns=["test_subset", "fold", "train", "n_train", "n_test"])

    def split(self, X: Any = None, y: Column = None, groups: Column = None) -> Iterator[Split]:
        """Yield ``(train, test)`` positions. ``groups`` that straddle folds are an error."""
        n_rows = len(self._subset_codes)
        is_used = self._subset_codes >= 0
        if count_rows(X) not in (None, n_rows):
            raise InvalidInputError(
                f"Lengths differ: X has {count_rows(X):,} rows, subsets {n_rows:,}."
            )
        if (group_codes := encode_groups(groups, n_rows)) is not None:
            n_leaking_groups = (
                pd.Series(self._fold_codes[is_used]).groupby(group_codes[is_used]).nunique() > 1
            ).sum()
            if n_leaking_groups:
                raise InvalidInputError(
                    f"{n_leaking_groups:,} group(s) have rows in more than one fold. Pass groups= "
                    "to assign_folds or assign_subsets when you make the folds."
                )
        if self.equal_sizes and y is None:
            raise InvalidInputError(
                "equal_sizes=True stratifies by class, so it needs the labels: pass y."
            )
        codes = encode_labels(y, n_rows).codes if self.equal_sizes else None
        seed = resolve_seed(self.random_state)
        for subset, fold in np.ndindex(self._row_counts.shape):
            is_in_subset = self._subset_codes == subset
            is_in_train_folds = is_used & (self._fold_codes != fold)
            test = np.flatnonzero(is_in_subset & (self._fold_codes == fold))
            train_sets = [
                np.flatnonzero(mask)
                for mask in (
                    is_in_train_folds & is_in_subset,
                    is_in_train_folds & ~is_in_subset,
                    is_in_train_folds,
                )
            ]
            min_size = min(map(len, train_sets))
            rng = make_rng(seed, subset, fold)
            for train in train_sets:
                if codes is not None and len(train) > min_size:
                    counts = compute_stratified_counts(np.bincount(codes[train]), min_size)
                    train = train[sample_stratified(codes[train], counts, rng)]
                yield train, test
