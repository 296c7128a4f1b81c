"""Pack groups into folds whose class counts are as even as a search can make them.

The best packing is NP-hard to find, so this is a heuristic in two stages: a greedy fill, then
a local search that moves or swaps groups between folds while the cost falls.

Take five groups of 3, 3, 2, 2 and 2 rows, all of one class, and two folds.

1. The greedy fill takes the largest group first, and puts each in the fold with the largest
   deficit. That gives 3 + 2 + 2 = 7 rows in one fold, and 3 + 2 = 5 in the other.
2. Moving one group cannot improve on that, but swapping a 3 for a 2 does: 2 + 2 + 2 and 3 + 3.

>>> from helpers.splitting.sampling import make_rng
>>> profiles = GroupProfiles(np.zeros(12, dtype=int), groups=np.repeat(range(5), [3, 3, 2, 2, 2]))
>>> greedy = _Packer(profiles, 2, make_rng(0), None).make_greedy_plan()
>>> profiles.count_bin_rows(greedy).ravel().tolist()
[7, 5]
>>> plan = plan_even_packing(profiles, 2, make_rng(0))
>>> profiles.count_bin_rows(plan).ravel().tolist()
[6, 6]
>>> sorted(plan.T.tolist())  # each fold's number of groups of 3 rows, and of 2 rows
[[0, 3], [2, 0]]

As the example shows, a fold can end up with all the large groups. That is harmless only because
all folds have the same role; where they do not, use ``quota_allocation``.

Costs are rounded to integers before they are summed, so no platform's order of floating-point
additions can change a choice.
"""

from itertools import combinations
from math import comb
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..validation import IntArray
from .group_profiles import GroupProfiles
from .sampling import make_permutation

MAX_CANDIDATE_PROFILES = 24  # per fold, in one exchange
MAX_EXCHANGES_NO_CHANGE = 40  # without improvement before stopping, if candidates are sampled
MAX_EVALUATIONS = 30_000_000  # candidate cells that one local search may evaluate
EXCHANGE_OVERHEAD = 2000  # the fixed cost of one exchange, in such cells
MAX_RESTARTS = 24  # on a small problem; fewer as it grows
MAX_RESTART_CELLS = 3000  # bound on restarts x profiles x folds x classes
MIN_JITTER, MAX_JITTER = 256, 1280  # a random factor on each priority, to vary the restarts
MAX_GREEDY_GROUPS = 3000  # groups that are assigned one at a time
ERROR_RESOLUTION = 16  # deviations are integers in units of 1/16 row


def _to_fixed_point(values: NDArray[Any]) -> IntArray:
    """Fixed-point integers, whose sum is the same in any order."""
    return np.asarray(np.rint(values * 2.0**40), dtype=np.int64)


def plan_even_packing(
    profiles: GroupProfiles, n_folds: int, rng: np.random.PCG64, n_required: int | None = None
) -> IntArray:
    """The best plan of several restarts, with all classes, or ``n_required``, in every fold."""
    packer = _Packer(profiles, n_folds, rng, n_required)
    priority = profiles.compute_profile_max(profiles.compute_class_fractions())
    n_cells = len(priority) * n_folds * len(profiles.totals)
    plans = []
    for _ in range(max(1, min(MAX_RESTARTS, MAX_RESTART_CELLS // n_cells))):
        # Roughly the largest first, in another order each time, to escape a poor local optimum.
        jitter = MIN_JITTER + rng.random_raw(len(priority)) % (MAX_JITTER - MIN_JITTER)
        plans.append(packer.complete_plan(packer.make_empty_plan(), priority * jitter))
        if packer.is_optimal(profiles.count_bin_rows(plans[-1])):
            return plans[-1]
    plans.append(packer.complete_plan(packer.make_greedy_plan(), profiles.class_counts.sum(axis=1)))
    return min(plans, key=packer.compute_cost)


class _Packer:
    """The search for one data set. A *load* is an array of row counts (n_folds, n_classes)."""

    def __init__(
        self, profiles: GroupProfiles, n_folds: int, rng: np.random.PCG64, n_required: int | None
    ) -> None:
        self.profiles = profiles
        self.n_folds = n_folds
        self.rng = rng
        self.target_counts = profiles.totals / n_folds
        self.required_classes = slice(n_required)

    def make_empty_plan(self) -> IntArray:
        return np.zeros((len(self.profiles.group_counts), self.n_folds), dtype=np.int64)

    def make_greedy_plan(self) -> IntArray:
        """Initialize as StratifiedGroupKFold does, so that the local search can only improve on it.

        Groups go in descending variance of class counts, each to the fold that minimizes imbalance.
        """
        totals, class_counts = self.profiles.totals, self.profiles.class_counts
        group_profile = self.profiles.group_profile
        count_variance = (
            len(totals) * class_counts.power(2).sum(axis=1) - class_counts.sum(axis=1) ** 2
        )
        plan = self.make_empty_plan()
        load = self.profiles.count_bin_rows(plan)
        order = np.argsort(-count_variance[group_profile], kind="stable")
        for profile in group_profile[order[:MAX_GREEDY_GROUPS]]:
            classes, counts = self.profiles.get_class_counts(profile)
            class_load = load[:, classes]
            # For each fold that might take the group: each class's dispersion over the folds.
            sum_squares = (class_load**2).sum(axis=0) + (2 * class_load + counts) * counts
            sums = class_load.sum(axis=0) + counts
            dispersion = np.sqrt(self.n_folds * sum_squares - sums**2) / totals[classes]
            best_fold = np.lexsort((load.sum(axis=1), _to_fixed_point(dispersion).sum(axis=1)))[0]
            plan[profile, best_fold] += 1
            load[best_fold, classes] += counts
        return plan

    def complete_plan(self, plan: IntArray, priority: NDArray[Any]) -> IntArray:
        """Add each unassigned group to the fold with the largest deficit, then search locally.

        Profiles are taken in descending ``priority`` (n_profiles,). ``plan`` is modified in place.
        """
        totals, load = self.profiles.totals, self.profiles.count_bin_rows(plan)
        # Each fold's deficit against an even split of the assigned rows, as a fraction of a class.
        deficit = (self.target_counts / totals * load.sum(axis=0) - load) / totals
        n_unassigned = self.profiles.group_counts - plan.sum(axis=1)
        order = np.argsort(-priority, kind="stable")
        for profile in order[n_unassigned[order] > 0]:
            classes, counts = self.profiles.get_class_counts(profile)
            n_groups = n_unassigned[profile]
            fraction = counts / totals[classes]
            deficit[:, classes] += (
                self.target_counts[classes] / totals[classes] * (n_groups * fraction)
            )
            # What a fold gains from one more group falls by the same step with each that it takes.
            # So all groups of a profile can be assigned at once, to the highest of these gains.
            step = max(1, _to_fixed_point(fraction * fraction).sum())
            first_gain = _to_fixed_point(deficit[:, classes] * fraction).sum(axis=1)
            gain = first_gain[:, None] - step * np.arange(n_groups)
            tie_order = make_permutation(self.n_folds, self.rng)
            target_folds = (
                np.argsort(-gain[tie_order], axis=None, kind="stable")[:n_groups] // n_groups
            )
            n_added = np.bincount(tie_order[target_folds], minlength=self.n_folds)
            plan[profile] += n_added
            deficit[:, classes] -= n_added[:, None] * fraction
        return self._search_locally(plan)

    def _compute_errors(self, load: IntArray) -> tuple[IntArray, IntArray, IntArray]:
        """Per fold: the number of absent classes, and the squared errors by class and in size."""
        error = (
            np.rint(ERROR_RESOLUTION * self.target_counts).astype(np.int64)
            - ERROR_RESOLUTION * load
        )
        return (load[:, self.required_classes] == 0).sum(axis=1), error**2, error.sum(axis=1) ** 2

    def _compute_imbalance(self, class_errors: IntArray) -> IntArray:
        """Sum over classes of the relative root squared error: StratifiedGroupKFold's criterion."""
        total: IntArray = _to_fixed_point(np.sqrt(class_errors) / self.profiles.totals).sum(axis=-1)
        return total

    def compute_cost(self, plan: IntArray) -> tuple[int, int, int]:
        """The lexicographic objective: absent classes, class imbalance, and fold size imbalance."""
        n_absent, class_errors, size_errors = self._compute_errors(
            self.profiles.count_bin_rows(plan)
        )
        return (
            int(n_absent.sum()),
            int(self._compute_imbalance(class_errors.sum(axis=0))),
            int(size_errors.sum()),
        )

    def is_optimal(self, load: IntArray) -> bool:
        """Whether every count is within a row of its target, so that the search can stop."""
        return bool(
            (abs(load - self.target_counts) < 1).all()
            and load[:, self.required_classes].all()
            and (abs(load.sum(axis=1) - self.target_counts.sum()) < 1 - 1e-6).all()
        )

    def _sample_moves(self, group_counts: IntArray) -> tuple[IntArray, IntArray, IntArray]:
        """Candidate moves out of a fold with ``group_counts`` (n_profiles,) groups.

        Returns each move's profile, number of groups and class counts. Move 0 is empty.
        """
        candidates = np.flatnonzero(group_counts)
        candidates = candidates[make_permutation(len(candidates), self.rng)]
        if len(candidates) > MAX_CANDIDATE_PROFILES:  # the most frequent, and a sample of the rest
            frequency_order = np.argsort(-group_counts[candidates], kind="stable")
            most_frequent = frequency_order[: MAX_CANDIDATE_PROFILES // 4]
            candidates = np.append(candidates[most_frequent], np.delete(candidates, most_frequent))
            candidates = candidates[:MAX_CANDIDATE_PROFILES]
        # Batches of 1, 4, 16, ... groups of a profile remove a large deficit in few steps.
        batches = [
            (candidate, 4**i)
            for candidate in candidates
            for i in range((int(group_counts[candidate]).bit_length() + 1) // 2)
        ]
        profile, n_groups = np.array([(0, 0), *batches]).T
        return profile, n_groups, self.profiles.class_counts[profile].toarray() * n_groups[:, None]

    def _search_locally(self, plan: IntArray) -> IntArray:
        """Make the best move or swap between each pair of folds, for as long as the cost falls."""
        load = self.profiles.count_bin_rows(plan)
        n_evaluations = n_rounds_no_change = 0
        is_sampled = (plan > 0).sum(axis=0).max() > MAX_CANDIDATE_PROFILES
        max_rounds_no_change = (
            2 + MAX_EXCHANGES_NO_CHANGE // comb(self.n_folds, 2) if is_sampled else 1
        )
        moves = [self._sample_moves(group_counts) for group_counts in plan.T]
        while n_rounds_no_change < max_rounds_no_change:
            n_rounds_no_change += 1
            for a, b in combinations(range(self.n_folds), 2):
                if n_evaluations > MAX_EVALUATIONS or self.is_optimal(load):
                    return plan
                profiles_a, n_groups_a, counts_a = moves[a]
                profiles_b, n_groups_b, counts_b = moves[b]
                # Net rows from a to b for each pair of moves. Pair 0 is a no-op.
                transfer = (counts_a[:, None] - counts_b).reshape(-1, load.shape[1])
                new_errors = (
                    self._compute_errors(load[a] - transfer),
                    self._compute_errors(load[b] + transfer),
                )
                n_absent, class_errors, size_errors = map(np.add, *new_errors)
                other_errors = self._compute_errors(load)[1].sum(axis=0) - class_errors[0]
                best_pair = np.lexsort(
                    (size_errors, self._compute_imbalance(class_errors + other_errors), n_absent)
                )[0]
                n_evaluations += transfer.size + load.size + EXCHANGE_OVERHEAD
                if best_pair:
                    i, j = divmod(best_pair, len(counts_b))
                    plan[profiles_a[i], [a, b]] += -n_groups_a[i], n_groups_a[i]
                    plan[profiles_b[j], [a, b]] += n_groups_b[j], -n_groups_b[j]
                    load[[a, b]] += np.stack([-transfer[best_pair], transfer[best_pair]])
                    n_rounds_no_change = 0
                if best_pair or is_sampled:
                    moves[a] = self._sample_moves(plan[:, a])
                    moves[b] = self._sample_moves(plan[:, b])
        return plan
