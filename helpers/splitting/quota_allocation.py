"""Allocate groups to bins with exact class counts and nearly equal inclusion probabilities.

A *bin* is a fold of a subset, or a side of a split. Its *quota* is the number of rows that it must
get from a class. Groups are assigned in descending size, each in two random steps: which bin it
goes to, and how many of its rows are drawn there. Its other rows are *surplus*.

Take 20 rows of one class: a group of 4 rows, and 16 groups of 1. Two bins have quotas of 10 and 5.

1. Every row needs an inclusion probability of 10/20 for the first bin, and of 5/20 for the second.
   So the group of 4 must supply 2 rows to the first bin on average, and 1 to the second.
2. The group can go to only one bin. It goes in proportion to those needs: to the first with
   probability 2/3, and to the second with 1/3.
3. Wherever it goes, 3 of its rows are drawn, since 2/3 x 3 = 2 and 1/3 x 3 = 1.
4. If it went to the first bin, the 16 rows left must now supply 7 and 5; if to the second, 10
   and 2. On average that is 8 and 4, so each still has its probabilities of 10/20 and 5/20.

>>> from helpers.splitting.sampling import make_rng
>>> groups = np.repeat(range(17), [4] + [1] * 16)
>>> profiles = GroupProfiles(codes=np.zeros(20, dtype=int), groups=groups)
>>> quotas = np.array([[10, 5]])
>>> drawn = np.array([plan_bins(profiles, quotas, make_rng(seed))[1] for seed in range(300)])
>>> np.unique(drawn[:, 0], axis=0).tolist()  # what the group of 4 supplies to the two bins
[[0, 3], [3, 0]]
>>> drawn[:, 0].mean(axis=0).round().tolist()
[2.0, 1.0]
>>> np.unique(drawn.sum(axis=1), axis=0).tolist()  # the quotas are met in every draw
[[10, 5]]

Small groups come last because they can make the counts exact. If the last groups are too large for
that, the bins with the largest deficit are served first, and ``inclusion_bias`` raises if that
would favour some groups.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..validation import FloatArray, IntArray, InvalidInputError, compute_contingency
from .group_profiles import GroupProfiles
from .sampling import make_permutation, partition_stratified, round_jointly, undo_cumsum

MAX_ATTEMPTS = 30  # with few groups, a draw can leave a bin without a class
BIAS_TOLERANCE = 0.05  # fraction of a class that may be over- or under-represented


def require_small_groups(
    profiles: GroupProfiles, n_bins: int, classes: Sequence[Any], remedy: str
) -> None:
    """Raise if a group is too large for unbiased sampling.

    A group fills one bin at most, so it cannot supply, on average, over 1 / n_bins of the rows.
    """
    fractions = profiles.compute_class_fractions()
    if fractions.max() > 1 / n_bins + BIAS_TOLERANCE:
        label = classes[profiles.class_counts.indices[fractions.argmax()]]
        raise InvalidInputError(
            f"One group holds {fractions.max():.0%} of class {label!r}, but confined to one of "
            f"{n_bins} partitions it can supply only {1 / n_bins:.0%} of the sampled rows, so "
            f"every sample would under-represent it. {remedy}"
        )


def can_be_unbiased(profiles: GroupProfiles, quotas: IntArray) -> bool:
    """Whether the bin probabilities that each group requires sum to at most 1.

    A group must go to a bin at least as often as its rows of any class are to be drawn there, and
    more often if it has more rows than the bin takes. ``quotas`` is (n_classes, n_bins).
    """
    row_probability = (quotas / profiles.totals[:, None])[profiles.class_counts.indices]
    group_fraction = np.minimum(profiles.compute_class_fractions(), 1 / quotas.shape[1])
    bin_probability = profiles.compute_profile_max(
        np.maximum(row_probability, group_fraction[:, None])
    )
    return bool(bin_probability.cumsum(axis=1).max() <= 1 + 1e-12)


def _compute_expected_groups(
    n_groups: int, batch_fraction: FloatArray, row_probability: FloatArray, bin_order: IntArray
) -> FloatArray:
    """The expected number (n_bins,) of ``n_groups`` groups of one profile in each bin.

    ``batch_fraction`` is their fraction of the unassigned rows of each of their classes.
    ``row_probability`` is a row's required inclusion probability, by class and bin. ``bin_order``
    is the order in which bins are served if there are too few groups.
    """
    # A group must go to a bin at least as often as its rows of any class are to be drawn there.
    row_demand = n_groups * row_probability.max(axis=0)
    # It must go more often if it has more rows than the bin can take at once.
    demand = np.maximum(row_demand, (batch_fraction[:, None] * (row_probability > 0)).max(axis=0))
    cumulative_supply = np.minimum(demand[bin_order].cumsum(), n_groups)
    expected = np.empty_like(demand)
    expected[bin_order] = undo_cumsum(cumulative_supply)
    # Every group goes somewhere, so those that no bin needs are distributed proportionally.
    weights = row_demand if row_demand.any() else np.ones_like(row_demand)
    return np.asarray(
        expected + (n_groups - cumulative_supply[-1]) * weights / weights.cumsum()[-1]
    )


def plan_bins(
    profiles: GroupProfiles, quotas: IntArray, rng: np.random.PCG64, by_size: bool = True
) -> tuple[IntArray, IntArray]:
    """The plan (n_profiles, n_bins), and the numbers of rows drawn (n_entries, n_bins)."""
    n_bins = quotas.shape[1]
    unfilled_counts, unassigned_counts = quotas.copy(), profiles.totals.copy()
    plan = np.zeros((len(profiles.group_counts), n_bins), dtype=np.int64)
    drawn = np.zeros((profiles.class_counts.nnz, n_bins), dtype=np.int64)
    # Without by_size these are all 0, so the order is random.
    max_fraction = profiles.compute_profile_max(profiles.compute_class_fractions()) * by_size
    for profile in np.lexsort((rng.random_raw(len(max_fraction)), -max_fraction)):
        classes, counts = profiles.get_class_counts(profile)
        n_remaining = profiles.group_counts[profile]
        while n_remaining:
            # Equal groups are assigned in batches, for speed. A batch has at most half of the
            # unassigned rows, so that one group more than expected still fits a bin.
            n_groups = min(n_remaining, max(1, (unassigned_counts[classes] // (2 * counts)).min()))
            row_probability = unfilled_counts[classes] / unassigned_counts[classes, None]

            # First step: how many of the groups go to each bin.
            tie_order = make_permutation(n_bins, rng)
            unfilled_fraction = (unfilled_counts[classes] / quotas[classes]).max(axis=0)
            bin_order = tie_order[np.argsort(-unfilled_fraction[tie_order], kind="stable")]
            batch_fraction = n_groups * counts / unassigned_counts[classes]
            n_expected = _compute_expected_groups(
                n_groups, batch_fraction, row_probability, bin_order
            )
            n_assigned = round_jointly(n_expected, n_groups, rng)

            # Second step: how many of their rows are drawn there. The unbiased count is scaled by
            # assigned over expected groups, which has mean 1, and so keeps the expectation.
            n_unbiased = n_groups * counts[:, None] * row_probability
            assignment_ratio = n_assigned / np.where(n_assigned, n_expected, 1)
            n_drawn = round_jointly(n_unbiased * assignment_ratio, None, rng)
            n_drawn = np.minimum(
                n_drawn, np.minimum(unfilled_counts[classes], counts[:, None] * n_assigned)
            )

            plan[profile] += n_assigned
            drawn[profiles.get_entry_slice(profile)] += n_drawn
            unfilled_counts[classes] -= n_drawn
            unassigned_counts[classes] -= n_groups * counts
            n_remaining -= n_groups
    return plan, drawn


@dataclass(frozen=True)
class QuotaAllocation:
    """Each row's class and bin, and whether it is surplus: in the bin only because its group is."""

    codes: IntArray
    bins: IntArray
    is_surplus: IntArray
    bin_counts: IntArray  # (n_classes, n_bins), including surplus rows

    def assign_tiers(self, tiers: IntArray, rng: np.random.PCG64) -> NDArray[Any]:
        """Each row's tier, for ``tiers[c, b, t]`` rows of class ``c`` and bin ``b`` in tier ``t``.

        A tier is a batch of rows that the caller uses together, such as those that one level adds.
        Remaining rows get an extra tier. Surplus rows are used only if the others run out.
        """
        strata = self.codes.astype(np.intp) * self.bin_counts.shape[1] + self.bins
        tier_ends = np.dstack([tiers.cumsum(axis=2), self.bin_counts]).reshape(
            self.bin_counts.size, -1
        )
        drawn = np.bincount(strata[self.is_surplus == 0], minlength=self.bin_counts.size)
        drawn_ends = np.minimum(tier_ends, drawn[:, None])
        quotas = undo_cumsum(np.stack([drawn_ends, tier_ends - drawn_ends], axis=1))
        return partition_stratified(
            2 * strata + self.is_surplus, quotas.reshape(2 * self.bin_counts.size, -1), rng
        )


def allocate_quotas(
    profiles: GroupProfiles, quotas: IntArray, rng: np.random.PCG64, by_size: bool = True
) -> QuotaAllocation:
    """Draw ``quotas[c, b]`` rows of class ``c`` for bin ``b``. Large groups may fall short."""
    plan, drawn = plan_bins(profiles, quotas, rng, by_size)
    n_classes, n_bins = quotas.shape
    # The plan has only counts. Choose the groups for each bin, and then the rows to draw from them.
    bins = profiles.assign_bins(plan, rng)[profiles.groups]
    entry_profiles = profiles.get_entry_profiles()
    entry_keys = entry_profiles * n_classes + profiles.class_counts.indices
    row_entries = entry_keys.searchsorted(
        profiles.group_profile[profiles.groups] * n_classes + profiles.codes
    )
    assigned = profiles.class_counts.data[:, None] * plan[entry_profiles]
    entry_quotas = np.column_stack([drawn.ravel(), (assigned - drawn).ravel()])
    is_surplus = partition_stratified(row_entries * n_bins + bins, entry_quotas, rng)
    return QuotaAllocation(
        profiles.codes,
        bins,
        is_surplus,
        compute_contingency(profiles.codes, bins, (n_classes, n_bins)),
    )
