"""Simulated and subsampled data sets, for the studies of the book."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from helpers.splitting.sampling import make_rng, sample_stratified
from helpers.validation import IntArray


def make_gaussian_classes(
    n_majority: int, n_minority: int, seed: int
) -> tuple[NDArray[Any], IntArray]:
    """Five standard normal features, each with a mean of 0.6 in the minority class, 1."""
    y = np.repeat([0, 1], [n_majority, n_minority])
    # RandomState is the one NumPy generator whose normal draws never change between versions.
    return np.random.RandomState(seed).normal(size=(len(y), 5)) + 0.6 * y[:, None], y


def sample_long_tail(digits: IntArray, n_zeros: int = 6900, decay: float = 0.6) -> IntArray:
    """Return indices of ``n_zeros`` zeros, and of each later digit ``decay`` times as many."""
    return sample_stratified(
        digits, np.array([round(n_zeros * decay**d) for d in range(10)]), make_rng(0)
    )
