"""Balanced Split: a training set with the same number of rows from every class."""

from collections.abc import Iterator
from decimal import ROUND_DOWN, ROUND_UP, Context
from functools import partial
from itertools import count

import numpy as np

from ..validation import (
    Column,
    EncodedLabels,
    IntArray,
    InvalidInputError,
    encode_groups,
    encode_labels,
)
from .counts import check_proportion
from .group_profiles import GroupProfiles
from .inclusion_bias import should_order_by_size
from .quota_allocation import MAX_ATTEMPTS, allocate_quotas, require_small_groups
from .sampling import RandomState, make_rng, resolve_seed
from .splitter import RepeatedSplit, Split, iter_stratified_splits


def max_train_ratio(y: Column) -> float:
    """The train ratio at which a balanced split uses up the smallest class (Khan's equation 1).

    A usable ratio lies below this limit, far enough to leave a test row after rounding.

    See Also
    --------
    balanced_split : The split that has this limit.

    Examples
    --------
    >>> from helpers import max_train_ratio
    >>> max_train_ratio(["A"] * 800 + ["B"] * 1000 + ["C"] * 600)
    0.75
    """
    return _compute_max_ratio(encode_labels(y))


def _compute_max_ratio(labels: EncodedLabels) -> float:
    return len(labels.classes) * int(labels.totals.min()) / len(labels)


def _compute_train_count(labels: EncodedLabels, train_ratio: float) -> int:
    n_rows, n_classes = len(labels), len(labels.classes)
    train_count = round(check_proportion(train_ratio, "train_ratio") * n_rows / n_classes)
    minority_class = labels.classes[labels.totals.argmin()]
    minority_count = int(labels.totals.min())
    if minority_count == 1:
        raise InvalidInputError(
            f"Class {minority_class!r} has 1 row, so no train_ratio can put it on both sides (the "
            f"limit is {_compute_max_ratio(labels):.4g}). Merge or drop the class."
        )
    precision = len(str(minority_count)) + 1
    if train_count >= minority_count:
        valid_ratio = Context(precision, ROUND_DOWN).divide(
            n_classes * (minority_count - 1), n_rows
        )
        raise InvalidInputError(
            f"train_ratio={train_ratio} takes {train_count:,} rows per class, but class "
            f"{minority_class!r} has {minority_count:,} rows and must keep one for testing. The "
            f"limit is {_compute_max_ratio(labels):.4g}; use {valid_ratio:f} or less."
        )
    if train_count == 0:
        valid_ratio = Context(precision, ROUND_UP).divide(n_classes, n_rows)
        raise InvalidInputError(
            f"train_ratio={train_ratio} gives no training row per class, with {n_rows:,} rows in "
            f"{n_classes:,} classes. Use {valid_ratio:f} or more."
        )
    return train_count


def _compute_test_counts(
    labels: EncodedLabels, profiles: GroupProfiles, train_count: int
) -> IntArray:
    """The largest test count per class that is unbiased, given ``train_count`` per class."""
    classes, counts = profiles.class_counts.indices, profiles.class_counts.data
    outside_counts = labels.totals[classes] - counts
    if outside_counts.min() < train_count:
        raise InvalidInputError(
            f"Class {labels.classes[classes[outside_counts.argmin()]]!r} must give {train_count:,} "
            f"training rows, but has only {outside_counts.min():,} outside its largest group, "
            "which could then never be tested. Lower train_ratio, or use finer groups."
        )
    # A group's training probability is at least that of its rows of any class. Add slack, since
    # training may need an entire group for one last row. That cannot happen to the largest group,
    # which is assigned first.
    train_probability = profiles.compute_profile_max(
        (train_count + counts - 1) / labels.totals[classes]
    )
    largest_profile = profiles.compute_profile_max(profiles.compute_class_fractions()).argmax()
    if profiles.group_counts[largest_profile] == 1:
        train_probability[largest_profile] = profiles.compute_profile_max(
            np.maximum(train_count, counts) / labels.totals[classes]
        )[largest_profile]
    # All rows of a class get the lowest test probability of any group with that class.
    max_train_probability = np.zeros(len(labels.classes))
    np.maximum.at(
        max_train_probability,
        classes,
        np.repeat(train_probability, np.diff(profiles.class_counts.indptr)),
    )
    return np.asarray(
        np.maximum(1, labels.totals * (1 - max_train_probability) + 1e-6), dtype=np.int64
    )


def _select_counts(quotas: IntArray, available: IntArray) -> IntArray | None:
    """The counts to use of those ``available``, both (n_classes, 2); None if they are too few."""
    is_sufficient = (available[:, 0] >= quotas[:, 0]).all() and available.all()
    return np.minimum(quotas, available) if is_sufficient else None


def _draw_grouped_split(
    profiles: GroupProfiles, quotas: IntArray, by_size: bool, rng: np.random.PCG64
) -> Split:
    for _ in range(MAX_ATTEMPTS):
        allocation = allocate_quotas(profiles, quotas, rng, by_size)
        if (counts := _select_counts(quotas, allocation.bin_counts)) is not None:
            is_used = allocation.assign_tiers(counts[:, :, None], rng) == 0
            is_test = allocation.bins == 1
            return np.flatnonzero(is_used & ~is_test), np.flatnonzero(is_used & is_test)
    raise InvalidInputError(
        f"Found no split with disjoint groups that gives every class {quotas[0, 0]:,} training "
        "row(s) and a test row. Lower train_ratio, or use finer groups."
    )


def _iter_balanced_splits(
    labels: EncodedLabels, train_ratio: float, groups: IntArray | None, seed: int
) -> Iterator[Split]:
    train_count = _compute_train_count(labels, train_ratio)
    train_counts = np.full_like(labels.totals, train_count)
    if groups is None:
        quotas = np.column_stack([train_counts, labels.totals - train_count])
        return iter_stratified_splits(labels.codes, quotas, seed)
    profiles = GroupProfiles(labels.codes, groups)
    profiles.require_groups(2, "a training and a test set", labels.classes)
    require_small_groups(profiles, 2, labels.classes, "Use holdout_split, or finer groups.")
    quotas = np.column_stack([train_counts, _compute_test_counts(labels, profiles, train_count)])
    remedy = "Use holdout_split, and balance its training rows by with_strategy(..., 'balanced')."
    by_size = should_order_by_size(
        profiles, quotas, partial(_select_counts, quotas), labels.classes, remedy
    )
    return (_draw_grouped_split(profiles, quotas, by_size, make_rng(seed, i)) for i in count())


def balanced_split(
    y: Column, train_ratio: float, *, groups: Column = None, random_state: RandomState = None
) -> Split:
    """Split rows into a training set with equal class counts and a test set of the rest.

    The test set is left with another class distribution, so accuracy on it does not estimate
    accuracy on new data. To learn whether balancing helps, use :func:`compare_splits`.

    Parameters
    ----------
    y : array-like
        One class label per row.
    train_ratio : float
        Fraction of all rows to train on. Each class gives rows x ratio / classes, to the nearest
        integer, halves to even. It must leave every class a test row.
    groups : array-like, optional
        Rows of one group, such as a patient, never fall on both sides. The training counts stay
        exact, and all rows of a class have equal inclusion probability, within a tolerance. For
        that, some rows go unused, even in test groups. With a few heterogeneous groups, up to 5%
        of a side's rows of a class may come from over-represented ones, and one group's probability
        may be well above another's. Beyond that, a ``ValueError`` is raised.
    random_state : int, Generator or RandomState, optional
        An integer gives the same split on every platform and NumPy version.

    Returns
    -------
    train, test : ndarray
        Ascending row positions.

    See Also
    --------
    holdout_split : Stratifies the test set.

    Examples
    --------
    >>> import numpy as np
    >>> from helpers import balanced_split
    >>> y = np.array(list("aaaaaaabbb"))
    >>> train, test = balanced_split(y, 0.4, random_state=0)
    >>> "".join(y[train]), "".join(y[test])
    ('aabb', 'aaaaab')
    """
    labels = encode_labels(y)
    group_codes = encode_groups(groups, len(labels))
    return next(_iter_balanced_splits(labels, train_ratio, group_codes, resolve_seed(random_state)))


# Part of the saved model's format: if it is renamed or moved, list it in stored_names.py.
class BalancedSplit(RepeatedSplit):
    """Repeated, independent draws of :func:`balanced_split`, as a scikit-learn ``cv``.

    Parameters
    ----------
    n_splits : int
        Number of draws. The first equals :func:`balanced_split` with the same seed.
    train_ratio, random_state
        As in :func:`balanced_split`.

    See Also
    --------
    HoldoutSplit : Stratifies the test set.

    Examples
    --------
    >>> from helpers import BalancedSplit
    >>> cv = BalancedSplit(2, train_ratio=0.4, random_state=0)
    >>> [(len(train), len(test)) for train, test in cv.split(None, list("aaaaaaabbb"))]
    [(4, 6), (4, 6)]
    """

    _iter_splits = staticmethod(_iter_balanced_splits)
