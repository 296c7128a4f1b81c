"""Reject groups that are too few and too heterogeneous for equal inclusion probabilities.

``quota_allocation`` relies on small groups to complete the quotas. If large groups hold most of a
class, there may be too few small ones, and only simulation can show whether some groups are then
over-represented. The trials run on counts, not rows, and have a fixed seed, so the result depends
on the data alone.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..validation import FloatArray, IntArray, InvalidInputError
from .group_profiles import GroupProfiles
from .quota_allocation import BIAS_TOLERANCE, plan_bins
from .sampling import make_rng

# Maps the available row counts (n_classes, n_bins) to those that are used; None rejects the draw.
CountSelector: TypeAlias = Callable[[IntArray], IntArray | None]

LARGE_GROUP_FRACTION = 0.05  # of a class, above which a group counts as large
N_PILOT_TRIALS, N_TRIALS = 20, 400
MAX_PILOT_SHORTFALL = 0.02  # mean quota shortfall below which the pilot trials suffice


def _sum_by_side(bin_counts: FloatArray | IntArray) -> FloatArray:
    return np.asarray(bin_counts.reshape(*bin_counts.shape[:-1], 2, -1).sum(axis=-1))


def _simulate_allocation(
    profiles: GroupProfiles,
    quotas: IntArray,
    select_counts: CountSelector,
    by_size: bool,
    rng: np.random.PCG64,
) -> tuple[FloatArray | None, float]:
    """The used row counts (n_entries, n_bins), and the largest relative shortfall of a quota."""
    plan, drawn_by_entry = plan_bins(profiles, quotas, rng, by_size)
    classes, available = profiles.class_counts.indices, profiles.count_bin_rows(plan).T
    if (selected := select_counts(available)) is None:
        return None, 1
    drawn = np.zeros_like(available)
    np.add.at(drawn, classes, drawn_by_entry)
    assigned = profiles.class_counts.data[:, None] * plan[profiles.get_entry_profiles()]
    drawn_use_rate = np.minimum(selected, drawn) / np.maximum(drawn, 1)
    surplus_use_rate = np.maximum(selected - drawn, 0) / np.maximum(available - drawn, 1)
    used = (
        drawn_by_entry * drawn_use_rate[classes]
        + (assigned - drawn_by_entry) * surplus_use_rate[classes]
    )
    return used, float((1 - _sum_by_side(drawn) / _sum_by_side(quotas)).max())


class _InclusionBias(NamedTuple):
    """The fraction of a side's class that comes from over-represented groups, beyond noise."""

    excess_fraction: float = 0
    code: int = 0  # of that class
    probabilities: tuple[float, float] = (0, 0)  # of inclusion, over its rows


def _estimate_max_bias(
    profiles: GroupProfiles, quotas: IntArray, select_counts: CountSelector, by_size: bool
) -> _InclusionBias:
    run_trial = partial(_simulate_allocation, profiles, quotas, select_counts, by_size, make_rng(0))
    trials = [run_trial() for _ in range(N_PILOT_TRIALS)]
    if np.mean([shortfall for _, shortfall in trials]) < MAX_PILOT_SHORTFALL:
        return _InclusionBias()
    trials += [run_trial() for _ in range(N_TRIALS - N_PILOT_TRIALS)]
    if not (draws := [used for used, _ in trials if used is not None]):
        return _InclusionBias()  # the actual draw will raise, with the cause
    side_counts, entry_classes = _sum_by_side(np.array(draws)), profiles.class_counts.indices
    biases = []
    for code in range(len(profiles.totals)):
        used = side_counts[:, entry_classes == code]
        counts = _count_entry_rows(profiles)[entry_classes == code, None]
        excess = used - used.sum(axis=1, keepdims=True) * counts / counts.sum()
        significant_excess = abs(excess.mean(axis=0)) - 2 * excess.std(axis=0) / np.sqrt(len(draws))
        excess_fraction = significant_excess.clip(0).sum(axis=0) / 2 / used.mean(axis=0).sum(axis=0)
        probabilities = (used.mean(axis=0) / counts)[:, excess_fraction.argmax()]
        biases.append(
            _InclusionBias(excess_fraction.max(), code, (probabilities.min(), probabilities.max()))
        )
    return max(biases)


def _count_entry_rows(profiles: GroupProfiles) -> IntArray:
    return np.asarray(
        profiles.class_counts.data * profiles.group_counts[profiles.get_entry_profiles()]
    )


def should_order_by_size(
    profiles: GroupProfiles,
    quotas: IntArray,
    select_counts: CountSelector,
    classes: Sequence[Any],
    remedy: str,
) -> bool:
    """Whether to assign the groups by size, or else in random order. Raise if both are biased.

    By size, the same groups always come last; a random order spreads that over similar groups.
    In ``quotas`` (n_classes, n_bins), the first half of the bins are one side, the rest the other.
    """
    large_group_rows = np.bincount(
        profiles.class_counts.indices,
        _count_entry_rows(profiles) * (profiles.compute_class_fractions() > LARGE_GROUP_FRACTION),
    )
    if (large_group_rows <= profiles.totals / 2).all():
        return True
    for by_size in True, False:
        bias = _estimate_max_bias(profiles, quotas, select_counts, by_size)
        if bias.excess_fraction <= BIAS_TOLERANCE:
            return by_size
    min_probability, max_probability = bias.probabilities
    raise InvalidInputError(
        f"The {len(profiles.group_profile):,} groups are too few and too heterogeneous for "
        f"unbiased sampling: depending on its group, a row of class {classes[bias.code]!r} would "
        f"have an inclusion probability from {min_probability:.2f} to {max_probability:.2f} "
        f"for one of the two sides. {remedy}"
    )
