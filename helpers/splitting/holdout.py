"""Stratified, optionally grouped, holdout splits that use every row."""

import warnings
from collections.abc import Iterator
from fractions import Fraction
from itertools import count

import numpy as np

from ..validation import (
    BoolArray,
    Column,
    EncodedLabels,
    IntArray,
    InvalidInputError,
    encode_groups,
    encode_labels,
)
from .counts import check_proportion, compute_stratified_counts
from .group_profiles import GroupProfiles
from .packing import plan_even_packing
from .sampling import RandomState, make_permutation, make_rng, resolve_seed, round_jointly
from .splitter import RepeatedSplit, Split, iter_stratified_splits, to_split

MAX_FOLDS = 10  # packing slows with their number
OVERSIZE_FACTOR = 1.5  # warn if the smaller side exceeds its requested size by this factor


def _compute_quotas(labels: EncodedLabels, train_ratio: Fraction) -> IntArray:
    """The stratified train and test counts, of shape (n_classes, 2)."""
    test_counts = compute_stratified_counts(
        labels.totals, round((1 - train_ratio) * len(labels)), min_count=0
    )
    quotas = np.column_stack([labels.totals - test_counts, test_counts])
    if not quotas.all():
        code = labels.totals.argmin() if labels.totals.min() == 1 else quotas.min(axis=1).argmin()
        raise InvalidInputError(
            f"train_ratio={float(train_ratio)} splits the {labels.totals[code]:,} row(s) of class "
            f"{labels.classes[code]!r} into {quotas[code, 0]} for training and {quotas[code, 1]} "
            "for testing; each side needs one. Move the ratio towards 0.5, or merge or drop the "
            "class."
        )
    return quotas


def _plan_folds(
    labels: EncodedLabels, profiles: GroupProfiles, max_folds: int, rng: np.random.PCG64
) -> IntArray:
    """A plan of up to ``max_folds`` stratified folds, each with every class."""
    for n_folds in range(min(max_folds, int(profiles.count_groups_per_class().min())), 1, -1):
        plan = plan_even_packing(profiles, n_folds, rng)
        if profiles.count_bin_rows(plan).all():
            return plan
    absent_class = labels.classes[profiles.count_bin_rows(plan).min(axis=0).argmin()]
    raise InvalidInputError(
        f"Found no split with disjoint groups that puts class {absent_class!r} on both sides "
        "along with the other classes. Merge or drop the class, or use finer groups."
    )


def _sample_groups(
    profiles: GroupProfiles, groups: IntArray, probability: float, rng: np.random.PCG64
) -> IntArray:
    """A systematic sample of ``groups``, sorted by class counts, each with ``probability``."""
    groups = groups[make_permutation(len(groups), rng)]
    minority_code = profiles.count_groups_per_class().argmin()
    minority_counts = profiles.class_counts[:, [minority_code]].toarray().ravel()
    profile = profiles.group_profile[groups]
    group_sizes = profiles.class_counts.sum(axis=1)[profile]
    groups = groups[np.lexsort((profile, group_sizes, minority_counts[profile]))]
    increments = round_jointly(np.full(len(groups), probability), None, rng)
    return np.asarray(groups[increments > 0])


def _warn_oversized(
    labels: EncodedLabels, profiles: GroupProfiles, probability: float, fraction: float
) -> None:
    n_groups = profiles.count_groups_per_class()
    warnings.warn(
        f"The smaller side gets about {probability:.0%} of the groups, not {fraction:.2%}, "
        f"so that it has every class: {labels.classes[n_groups.argmin()]!r} occurs in only "
        f"{n_groups.min():,} groups. To match train_ratio, use finer groups.",
        stacklevel=2,
    )


def _iter_group_masks(
    labels: EncodedLabels, profiles: GroupProfiles, fraction: Fraction, seed: int
) -> Iterator[BoolArray]:
    """Yield group masks forever. Each group has probability ``fraction``, or the least feasible.

    The groups are packed into stratified folds, which are permuted and taken in turn. So the
    packing cannot favour a group, and all groups are drawn before they are packed again.
    """
    has_warned = False
    for packing_index in count():
        rng = make_rng(seed, packing_index)
        plan = _plan_folds(labels, profiles, min(fraction.denominator, MAX_FOLDS), rng)
        n_folds = plan.shape[1]
        group_folds = make_permutation(n_folds, rng)[profiles.assign_bins(plan, rng)]
        n_full_folds, partial_fold = divmod(fraction * n_folds, 1)
        if not n_full_folds:  # sample enough of a fold to expect a group of every class
            min_groups = ((profiles.class_counts > 0).T @ plan).min()
            partial_fold = max(partial_fold, Fraction(1, int(min_groups)))
        for first_fold in range(0, n_folds, max(n_full_folds, 1)):
            fold_offsets = (group_folds - first_fold) % n_folds
            is_drawn = fold_offsets < n_full_folds
            if partial_fold:
                candidates = np.flatnonzero(fold_offsets == n_full_folds)
                is_drawn[_sample_groups(profiles, candidates, float(partial_fold), rng)] = True
            drawn_by_profile = np.bincount(profiles.group_profile, is_drawn).astype(np.int64)
            if profiles.count_bin_rows(drawn_by_profile).all():
                probability = float((n_full_folds + partial_fold) / n_folds)
                if probability > OVERSIZE_FACTOR * fraction and not has_warned:
                    _warn_oversized(labels, profiles, probability, float(fraction))
                    has_warned = True
                yield is_drawn
            else:
                partial_fold = min(2 * partial_fold, Fraction(1))


def iter_holdouts(
    labels: EncodedLabels, train_ratio: float, groups: IntArray | None, seed: int
) -> Iterator[Split]:
    """An infinite iterator of holdout splits, for encoded labels and groups."""
    ratio = check_proportion(train_ratio, "train_ratio")
    if groups is None:
        return iter_stratified_splits(labels.codes, _compute_quotas(labels, ratio), seed)
    profiles = GroupProfiles(labels.codes, groups)
    profiles.require_groups(2, "a training and a test set", labels.classes)
    smaller_fraction = min(ratio, 1 - ratio).limit_denominator(10**9)  # so 2 / 3 is two thirds
    group_masks = _iter_group_masks(labels, profiles, smaller_fraction, seed)
    return (to_split((is_drawn if ratio >= 0.5 else ~is_drawn)[groups]) for is_drawn in group_masks)


def holdout_split(
    y: Column, train_ratio: float = 0.8, *, groups: Column = None, random_state: RandomState = None
) -> Split:
    """Split all rows into a training and a test set, both stratified by class.

    Parameters
    ----------
    y : array-like
        One class label per row.
    train_ratio : float
        Fraction of the rows to train on.
    groups : array-like, optional
        Rows of one group, such as a patient, never fall on both sides. Every group has the same
        probability of being tested, whatever its size, so sizes and class counts are
        approximate. Both sides get every class. If one occurs in few groups, that can take a
        far larger fraction than requested, and a warning then gives it.
    random_state : int, Generator or RandomState, optional
        An integer gives the same split on every platform and NumPy version.

    Returns
    -------
    train, test : ndarray
        Ascending row positions.

    See Also
    --------
    forward_splits : For rows in time.
    audit_split : Checks the result.
    sklearn.model_selection.StratifiedGroupKFold : Makes folds, and can favour groups by size.

    Examples
    --------
    Two calls give a training, a validation and a test set. The second returns positions within
    ``rest``.

    >>> import numpy as np
    >>> from helpers import holdout_split
    >>> y, patient = np.tile([0, 0, 0, 1], 50), np.arange(200) // 2
    >>> rest, test = holdout_split(y, 0.8, groups=patient, random_state=0)
    >>> first, second = holdout_split(y[rest], 0.75, groups=patient[rest], random_state=0)
    >>> train, validation = rest[first], rest[second]
    >>> [np.bincount(y[rows]).tolist() for rows in (train, validation, test)]
    [[90, 30], [30, 10], [30, 10]]
    """
    labels = encode_labels(y)
    group_codes = encode_groups(groups, len(labels))
    return next(iter_holdouts(labels, train_ratio, group_codes, resolve_seed(random_state)))


# Part of the saved model's format: if it is renamed or moved, list it in stored_names.py.
class HoldoutSplit(RepeatedSplit):
    """Repeated draws of :func:`holdout_split`, as a scikit-learn ``cv``.

    With groups, the draws take turns: at a ratio of 0.8, the first five test every group once.

    Parameters
    ----------
    n_splits : int
        Number of draws. The first equals :func:`holdout_split` with the same seed.
    train_ratio, random_state
        As in :func:`holdout_split`.

    See Also
    --------
    sklearn.model_selection.GroupShuffleSplit : Grouped, but not stratified.

    Examples
    --------
    >>> from helpers import HoldoutSplit
    >>> cv = HoldoutSplit(4, train_ratio=0.75, random_state=0)
    >>> splits = cv.split(None, list("abababab"), groups=list("wwxxyyzz"))
    >>> sorted(test.tolist() for train, test in splits)
    [[0, 1], [2, 3], [4, 5], [6, 7]]
    """

    def __init__(
        self, n_splits: int = 10, *, train_ratio: float = 0.8, random_state: RandomState = None
    ) -> None:
        super().__init__(n_splits, train_ratio=train_ratio, random_state=random_state)

    _iter_splits = staticmethod(iter_holdouts)
