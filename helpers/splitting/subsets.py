"""Rows for a balanced subset and for nested imbalanced subsets of the same size."""

import warnings
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from ..validation import (
    Column,
    EncodedLabels,
    IntArray,
    InvalidInputError,
    check_integer,
    encode_groups,
    encode_labels,
)
from .counts import (
    complete_shares,
    compute_imbalanced_counts,
    distribute_evenly,
    find_largest_n,
    require_rows,
)
from .group_profiles import GroupProfiles
from .inclusion_bias import should_order_by_size
from .quota_allocation import (
    MAX_ATTEMPTS,
    QuotaAllocation,
    allocate_quotas,
    can_be_unbiased,
    require_small_groups,
)
from .sampling import RandomState, make_rng, partition_stratified, resolve_seed

SUBSETS = ["balanced", "imbalanced"]
MAX_SILENT_REDUCTION = 0.05  # relative reduction of N by groups, above which to warn


@dataclass(frozen=True)
class _SubsetDesign:
    labels: EncodedLabels
    levels: list[list[Fraction]]
    n_folds: int

    def find_common_n(self, max_n: int) -> int:
        """The largest N <= ``max_n`` for all levels. Raise if a fold would lack a class."""
        totals = dict(zip(self.labels.classes, self.labels.totals.tolist(), strict=True))
        limits = [find_largest_n(list(totals.values()), shares) for shares in self.levels]
        for i in np.argsort(limits, kind="stable"):
            other_limit = min([max_n, *limits[:i], *limits[i + 1 :]])
            require_rows(totals, self.levels[i], min(max_n, *limits), self.n_folds, other_limit)
        return min(max_n, *limits)

    def compute_quotas(self, n: int) -> tuple[IntArray, IntArray]:
        """Counts: balanced (n_classes, n_folds), and imbalanced (n_levels, n_classes, n_folds)."""
        totals = self.labels.totals.tolist()
        counts = np.array([compute_imbalanced_counts(totals, shares, n) for shares in self.levels])
        # Each class starts where the one before it stopped, which evens out the fold sizes.
        # A class keeps its start at all levels, or they would not nest within a fold.
        start = counts[0].cumsum() - counts[0]
        balanced = distribute_evenly(
            np.full(len(totals), n), self.n_folds, n * np.arange(len(totals))
        )
        return balanced, np.stack(
            [distribute_evenly(level, self.n_folds, start) for level in counts]
        )

    def compute_bin_quotas(self, n: int) -> IntArray:
        """Counts (n_classes, 2 * n_folds) that each fold of each subset needs for all levels."""
        balanced, imbalanced = self.compute_quotas(n)
        return np.hstack([balanced, imbalanced.max(axis=0)])

    def compute_tier_counts(self, n: int) -> IntArray:
        """The row counts (n_classes, n_folds, n_tiers).

        The tiers are the balanced rows, the imbalanced rows that every level uses, those that all
        but the level with the fewest use, and so on.
        """
        balanced, imbalanced = self.compute_quotas(n)
        return np.dstack([balanced, *np.diff(np.sort(imbalanced, axis=0), axis=0, prepend=0)])


def _find_largest(max_n: int, predicate: Callable[[int], bool]) -> int:
    """The largest N <= ``max_n`` that satisfies the monotone ``predicate``, by bisection."""
    return (
        max_n
        if predicate(max_n)
        else bisect_left(range(1, max_n), True, key=lambda n: not predicate(n))
    )


def _describe_reduction(n: int, unbiased_n: int, achieved_n: int) -> str:
    reason = (
        "the groups are too few or too large to fill every fold. Lower n_folds, or use finer groups"
    )
    if n - unbiased_n > unbiased_n - achieved_n:
        reason = (
            "a group goes to one subset with all its classes, so at the full N its rows would have "
            "a lower inclusion probability. Where a group holds several classes, drop its "
            "majority-class rows, or make levels less imbalanced"
        )
    return f"Keeping groups whole lowers N from {n:,} to {achieved_n:,}: {reason}."


def _allocate_groups(
    design: _SubsetDesign, groups: IntArray, n: int, rng: np.random.PCG64
) -> tuple[int, QuotaAllocation]:
    """Lower N until unbiased sampling is feasible; return the N achieved, and the allocation."""
    classes, n_bins = design.labels.classes, 2 * design.n_folds
    profiles = GroupProfiles(design.labels.codes, groups)
    profiles.require_groups(n_bins, f"two subsets of {design.n_folds} folds", classes)
    require_small_groups(profiles, n_bins, classes, "Use fewer folds, or finer groups.")
    unbiased_n = _find_largest(n, lambda n: can_be_unbiased(profiles, design.compute_bin_quotas(n)))
    quotas = design.compute_bin_quotas(design.find_common_n(max_n=max(unbiased_n, design.n_folds)))

    get_bin_quotas = cache(design.compute_bin_quotas)
    has_every_class = cache(lambda n: all(counts.all() for counts in design.compute_quotas(n)))

    def find_supported_n(available: IntArray) -> int:
        """The largest N that the ``available`` counts support; 0 if a fold would lack a class."""
        achieved_n = _find_largest(
            unbiased_n, lambda n: bool((get_bin_quotas(n) <= available).all())
        )
        return achieved_n if has_every_class(achieved_n) else 0

    def select_counts(available: IntArray) -> IntArray | None:
        return get_bin_quotas(achieved_n) if (achieved_n := find_supported_n(available)) else None

    by_size = should_order_by_size(
        profiles, quotas, select_counts, classes, "Use fewer folds, or finer groups."
    )
    for _ in range(MAX_ATTEMPTS):
        allocation = allocate_quotas(profiles, quotas, rng, by_size)
        if achieved_n := find_supported_n(allocation.bin_counts):
            if achieved_n < (1 - MAX_SILENT_REDUCTION) * n:
                warnings.warn(_describe_reduction(n, unbiased_n, achieved_n), stacklevel=3)
            return achieved_n, allocation
    label = classes[(allocation.bin_counts / quotas).min(axis=1).argmin()]
    raise InvalidInputError(
        f"Found no split with disjoint groups that puts enough of class {label!r} in all "
        f"n_folds={design.n_folds} folds of both subsets. Use fewer folds."
    )


def _assign_rows(design: _SubsetDesign, n: int, rng: np.random.PCG64) -> tuple[IntArray, IntArray]:
    """Each row's fold and tier. Unused rows get an extra tier."""
    tiers = design.compute_tier_counts(n)
    n_unused = design.labels.totals - tiers.sum(axis=(1, 2))
    tiers = np.dstack(
        [tiers, distribute_evenly(n_unused, design.n_folds, n_unused.cumsum() - n_unused)]
    )
    partitions = partition_stratified(design.labels.codes, tiers.reshape(len(n_unused), -1), rng)
    fold = partitions // tiers.shape[2]
    return fold, partitions - fold * tiers.shape[2]


def _assign_grouped_rows(
    design: _SubsetDesign, n: int, allocation: QuotaAllocation, rng: np.random.PCG64
) -> tuple[IntArray, IntArray]:
    """Each row's fold and tier, from an allocation whose first ``n_folds`` bins are balanced."""
    tiers = design.compute_tier_counts(n)
    is_balanced = np.arange(tiers.shape[2]) == 0
    bin_tiers = np.hstack([tiers * is_balanced, tiers * ~is_balanced])
    return allocation.bins % design.n_folds, allocation.assign_tiers(bin_tiers, rng)


def assign_subsets(
    y: Column,
    levels: Sequence[Mapping[Any, Any]],
    *,
    n_folds: int = 5,
    groups: Column = None,
    random_state: RandomState = None,
) -> pd.DataFrame:
    """Assign rows to a balanced subset, and to an imbalanced one of equal size at each level.

    All levels share the largest N that suits them all, and one balanced subset. Within a class,
    a level's rows contain those of any level with fewer. A row keeps its fold at all levels, and
    each subset's count of a class differs by at most 1 between folds.

    Parameters
    ----------
    y : array-like
        One class label per row.
    levels : list of mappings
        The ``shares`` of :func:`pair_counts`, once for each level of imbalance.
    n_folds : int
        At least 2. Every class must have a row in every fold of every subset.
    groups : array-like, optional
        No group straddles subsets or folds. Counts stay exact, and all rows of a class have the
        same inclusion probability, within the tolerance of :func:`balanced_split`. N is lowered as
        far as needed, with a warning if by over 5%. A group can fill only one fold of one
        subset, so with five folds it should hold at most a tenth of a class.
    random_state : int, Generator or RandomState, optional
        An integer gives the same rows on every platform and NumPy version.

    Returns
    -------
    DataFrame
        One row per row of ``y``, with its index: ``fold``, then ``level_1``, ``level_2``, ...
        holding ``"balanced"``, ``"imbalanced"``, or a missing value where the row is unused.

    See Also
    --------
    save_assignment : Stores the result.

    Examples
    --------
    >>> import pandas as pd
    >>> from helpers import assign_subsets
    >>> y = pd.Series(["pos"] * 140 + ["neg"] * 60, name="y")
    >>> table = assign_subsets(y, [{"neg": 0.1}], random_state=0)
    >>> table.groupby(["level_1", y], observed=True).size().tolist()
    [50, 50, 10, 90]
    """
    labels = encode_labels(y)
    n_folds = check_integer(n_folds, "n_folds", 2)
    if not isinstance(levels, Sequence) or not levels:
        raise InvalidInputError(
            f"levels must be a list with a mapping per level, as in "
            f"[{{{labels.classes[0]!r}: 0.1}}]; got {levels!r}."
        )
    design = _SubsetDesign(
        labels, [complete_shares(level, labels.classes) for level in levels], n_folds
    )
    group_codes = encode_groups(groups, len(labels))
    rng = make_rng(resolve_seed(random_state))
    n = design.find_common_n(max_n=len(labels))
    if group_codes is None:
        fold, tier = _assign_rows(design, n, rng)
    else:
        n, allocation = _allocate_groups(design, group_codes, n, rng)
        fold, tier = _assign_grouped_rows(design, n, allocation, rng)

    columns: dict[str, Any] = {"fold": fold.astype(np.int64)}
    counts = design.compute_quotas(n)[1].sum(axis=2)
    level_max_tiers = [(counts <= level).sum(axis=0).astype(tier.dtype) for level in counts]
    # Looking up all levels of a row at once is several times faster than a level at a time.
    row_max_tiers = np.column_stack(level_max_tiers).take(labels.codes, axis=0)
    is_not_balanced = (tier > 0).view(np.int8)
    for i in range(len(counts)):
        # 0 is balanced, 1 imbalanced and -1 unused. Arithmetic on bytes is faster than np.select.
        codes = is_not_balanced - 2 * (tier > row_max_tiers[:, i]).view(np.int8)
        columns[f"level_{i + 1}"] = pd.Categorical.from_codes(codes, pd.Index(SUBSETS))
    index = y.index if isinstance(y, pd.Series | pd.DataFrame) else None
    return pd.DataFrame(columns, index=index, copy=False)
