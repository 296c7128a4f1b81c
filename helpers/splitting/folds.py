"""Stratified, optionally grouped, cross-validation folds."""

from typing import Any

import numpy as np

from ..validation import (
    Column,
    EncodedLabels,
    IntArray,
    InvalidInputError,
    check_integer,
    encode_groups,
    encode_labels,
    factorize_column,
)
from .counts import distribute_evenly
from .group_profiles import GroupProfiles
from .packing import plan_even_packing
from .sampling import RandomState, make_rng, partition_stratified, resolve_seed
from .splitter import Split, to_split


def _encode_strata(labels: EncodedLabels, subsets: Column) -> tuple[IntArray, list[Any]]:
    """Each row's stratum (class x subset), and the names. Rows with no subset get an extra code."""
    if subsets is None:
        return labels.codes, labels.classes
    subset_codes, subset_names = factorize_column(
        subsets, "subsets", len(labels), allow_missing=True
    )
    stratum_names = [
        f"{label} in subset {subset}" for subset in subset_names for label in labels.classes
    ]
    strata = subset_codes * len(labels.classes) + labels.codes
    return np.where(subset_codes < 0, len(stratum_names), strata), stratum_names


def assign_folds(
    y: Column,
    n_folds: int = 5,
    *,
    groups: Column = None,
    subsets: Column = None,
    random_state: RandomState = None,
) -> IntArray:
    """Give every row a fold, with every class in every fold.

    Without groups, fold sizes differ by at most 1, and so do the counts of each class. With
    groups, each group stays in one fold and the folds are as even as a search can make them.
    When groups are few, different seeds may arrive at the same best folds.

    Parameters
    ----------
    y : array-like
        One class label per row.
    n_folds : int
        At least 2.
    groups, random_state
        As in :func:`holdout_split`.
    subsets : array-like, optional
        Each row's subset for :class:`SOAK`, such as its region. All of the above then holds
        within each subset. A group may span subsets, and a row may have none.

    Returns
    -------
    ndarray
        One integer from 0 to ``n_folds - 1`` per row. ``PredefinedSplit`` makes it a ``cv``.

    See Also
    --------
    holdout_split : One test set, in place of folds.
    sklearn.model_selection.StratifiedGroupKFold : Assigns greedily, with no local search.

    Examples
    --------
    >>> import numpy as np
    >>> from helpers import assign_folds
    >>> patient = np.array(list("abbccd"))
    >>> fold = assign_folds(list("yynnmm"), 2, groups=patient, random_state=0)
    >>> sorted("".join(patient[fold == f]) for f in (0, 1))
    ['acc', 'bbd']
    """
    labels = encode_labels(y)
    n_folds = check_integer(n_folds, "n_folds", 2)
    group_codes = encode_groups(groups, len(labels))
    strata, stratum_names = _encode_strata(labels, subsets)
    totals = np.bincount(strata, minlength=len(stratum_names))
    rng = make_rng(resolve_seed(random_state))

    profiles = None if group_codes is None else GroupProfiles(strata, group_codes)
    smallest_stratum = totals[: len(stratum_names)].argmin()
    if profiles is not None and totals[smallest_stratum]:
        profiles.require_groups(n_folds, f"{n_folds} folds", stratum_names)
    elif totals[smallest_stratum] < n_folds:
        raise InvalidInputError(
            f"Class {stratum_names[smallest_stratum]!r} has {totals[smallest_stratum]} row(s), "
            f"fewer than n_folds={n_folds}. Use fewer folds, or merge or drop the class."
        )
    if profiles is None:
        quotas = distribute_evenly(totals, n_folds, start=totals.cumsum() - totals)
        return partition_stratified(strata, quotas, rng).astype(np.int64)

    plan = plan_even_packing(profiles, n_folds, rng, len(stratum_names))
    min_counts = profiles.count_bin_rows(plan).min(axis=0)[: len(stratum_names)]
    if not min_counts.all():
        raise InvalidInputError(
            "Found no split with disjoint groups that puts class "
            f"{stratum_names[min_counts.argmin()]!r} in all n_folds={n_folds} folds along with the "
            "other classes. Use fewer folds."
        )
    return profiles.assign_bins(plan, rng)[profiles.groups].astype(np.int64)


def make_fold_splits(y: Column, n_folds: Any, groups: Column, seed: int) -> list[Split]:
    """The ``(train, test)`` indices for each fold of :func:`assign_folds`."""
    row_folds = assign_folds(y, n_folds, groups=groups, random_state=seed)
    return [to_split(row_folds == fold) for fold in range(n_folds)]


def make_feasible_folds(
    y: IntArray, n_folds: int, groups: IntArray | None, seed: int
) -> list[Split]:
    """Up to ``n_folds`` splits for the class codes ``y``; none if two cannot be made.

    The second largest class, counted in groups if given, bounds their number. A class with fewer
    rows or groups than folds is stratified together with the largest.
    """
    n_units = np.bincount(y if groups is None else np.unique([y, groups], axis=1)[0])
    n_folds = min(n_folds, int(np.sort(n_units)[-2]))
    strata = np.where(n_units[y] < n_folds, n_units.argmax(), y)
    return make_fold_splits(strata, n_folds, groups, seed) if n_folds > 1 else []
