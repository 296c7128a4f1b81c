"""Jackknife bounds against closed-form intervals for a mean."""

import numpy as np
import pytest
from scipy import stats

from helpers.evaluation.jackknife import compute_bounds


def compute_mean_interval(values):
    counts, augmented_values = (
        np.append(np.ones(len(values), int), 0),
        np.append(values, values.mean()),
    )

    def compute_mean(counts):  # the pseudo-observation has negligible influence
        return np.array([counts @ augmented_values / counts.sum() + 1e-9 * counts[-1]])

    return np.ravel(compute_bounds(compute_mean, counts, np.arange(len(values)), 1, 0.95, 0))


def test_compute_bounds_small_sample_matches_t_interval():
    values = np.arange(6.0)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert compute_mean_interval(values) == pytest.approx(expected, abs=0.01)


def test_compute_bounds_skewed_mean_extends_towards_tail():
    values = stats.expon.ppf(np.arange(0.5, 40) / 40)
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    shift = 1.96**2 / 2 * stats.skew(values) / 40**0.5 * stats.sem(values)
    assert compute_mean_interval(values) == pytest.approx([low, high + shift], abs=0.01)
