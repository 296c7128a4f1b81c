"""A Wilson-type jackknife interval for any score, from deleting and adding rows.

For a proportion p of n rows, Wilson's interval has the centre p + z²(1/2 - p)/(n + z²) and the
half-width sqrt(a² + b²), where

- a = z sqrt(p(1 - p)/n) n/(n + z²) is the Wald half-width, damped by n/(n + z²), and
- b = z²/2/(n + z²) is half the span by which z² further rows could move the proportion.

Any score has such terms. The jackknife gives the Wald half-width, and the shift, the damping and b
come from adding z² rows. So a proportion gets nearly Wilson's interval, and a score with no sample
variance, such as a recall of 1, reaches as far as four adverse rows would take it.

A statistic maps a count for each row to an array of scores. Some rows are pseudo-observations: they
represent possible further rows, and have a count of 0 until they are added.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import stats

from ..splitting.sampling import make_permutation, make_rng
from ..validation import FloatArray, IntArray

Statistic: TypeAlias = Callable[[IntArray], FloatArray]

MIN_BLOCKS, MAX_BLOCKS = 20, 100
ROW_BUDGET = 20_000_000  # rows to score over all blocks, which sets n_blocks within those limits
EPSILON = 1e-24  # far above the square of a rounding error


class WilsonTerms(NamedTuple):
    """The terms of Wilson's interval that come from adding rows."""

    shift: FloatArray
    half_span: FloatArray
    damping: FloatArray


def _compute_replicates(
    statistic: Statistic, counts: IntArray, cluster_ids: IntArray, seed: int
) -> FloatArray:
    """The scores without each block of clusters in turn: the delete-a-group jackknife."""
    n_clusters = cluster_ids.max() + 1
    n_blocks = min(np.clip(ROW_BUDGET // len(cluster_ids), MIN_BLOCKS, MAX_BLOCKS), n_clusters)
    blocks = np.resize(
        make_permutation(n_clusters, make_rng(seed))[cluster_ids] % n_blocks, len(counts)
    )
    return np.array([statistic(counts * (blocks != block)) for block in range(n_blocks)])


def _compute_wilson_terms(
    statistic: Statistic, counts: IntArray, estimate: FloatArray, n_single: int, n_multiple: int
) -> WilsonTerms:
    """Wilson's terms, from adding ``n_single`` and ``n_multiple`` copies of each pseudo-row."""

    def compute_changes(n_added: int) -> FloatArray:
        pseudo_rows, rows = np.flatnonzero(counts == 0), np.arange(len(counts))
        scores = [statistic(counts + n_added * (rows == row)) for row in pseudo_rows]
        return np.asarray(np.nan_to_num([estimate, *scores] - estimate))

    single_changes, multiple_changes = compute_changes(n_single), compute_changes(n_multiple)
    half_span = np.ptp(multiple_changes, axis=0) / 2
    # Added rows dilute the others. For a proportion, m rows have (n + 1)/(n + m) of m times the
    # effect of one. Solved for (n - 1)/(n + m), that is Wilson's damping, with the factor that
    # undoes the jackknife's n/(n - 1).
    m = n_multiple / n_single
    dilution = np.ptp(multiple_changes, axis=0) / (m * np.ptp(single_changes, axis=0) + EPSILON)
    damping = ((m + 1) * dilution - 2) / (m - 1)
    return WilsonTerms(multiple_changes.max(axis=0) - half_span, half_span, damping.clip(0, 1))


def compute_bounds(
    statistic: Statistic,
    counts: IntArray,
    cluster_ids: IntArray,
    design_effect: float,
    confidence: float,
    seed: int,
) -> tuple[FloatArray, FloatArray]:
    """The lower and the upper confidence bounds of ``statistic(counts)``.

    Rows of one cluster are dependent, and ``design_effect`` rows count as one observation.
    Pseudo-observations come last in ``counts``, with a count of 0 and no entry in ``cluster_ids``.
    """
    estimate = statistic(counts)
    if cluster_ids.max() == 0:
        return estimate * np.nan, estimate * np.nan
    replicates = _compute_replicates(statistic, counts, cluster_ids, seed)
    if cluster_ids.max() + 1 == len(cluster_ids):  # a score that needs one row still gets bounds
        replicates = np.where(np.isnan(replicates), estimate, replicates)
    n_blocks, influence = len(replicates), replicates.mean(axis=0) - replicates
    sum_of_squares, sum_of_cubes = (influence**2).sum(axis=0), (influence**3).sum(axis=0)
    standard_error = np.sqrt((n_blocks - 1) / n_blocks * sum_of_squares)
    t = stats.t.ppf((1 + confidence) / 2, n_blocks - 1)

    z_squared, n_single = stats.chi2.ppf(confidence, 1), round(design_effect)
    n_multiple = max(round(z_squared * design_effect), 2 * n_single)
    shift, half_span, damping = _compute_wilson_terms(
        statistic, counts, estimate, n_single, n_multiple
    )
    half_width = np.hypot(damping * t * standard_error, half_span)

    # For a proportion, Wilson's shift is z²/2 times skewness times the standard error. Where the
    # two differ, each bound takes the one that moves it outwards.
    skewness_shift = damping * z_squared / 2 * sum_of_cubes / (sum_of_squares + EPSILON)
    skewness_shift = np.where(sum_of_squares > EPSILON, skewness_shift, shift)
    low = estimate + np.minimum(shift, skewness_shift) - half_width
    high = estimate + np.maximum(shift, skewness_shift) + half_width
    return low, high
