"""The stack recovers known weights, and falls back on its prior without evidence."""

import numpy as np
import pytest
from scipy.special import expit, logit

from helpers.models.stacking import fit_stack

LOG_PRIOR = np.log([[0.5], [0.5]])


def to_path(*log_odds):
    return np.array([[0 * step, step] for step in log_odds])


def test_fit_stack_recovers_weights_and_intercept():
    rng = np.random.RandomState(0)
    a, b, noise = rng.randn(3, 50_000)
    y = (rng.rand(50_000) < expit(1.5 * a + 0.4 * b - 1)) * 1
    stack = fit_stack([to_path(a), to_path(b), to_path(noise - a)], y, np.ones(len(y)), LOG_PRIOR)
    assert stack.weights == pytest.approx([1.5, 0.4, 0], abs=0.05)
    assert np.diff(stack.intercept[:, 0]) == pytest.approx(-1, abs=0.05)


def test_fit_stack_step_is_nearest_to_posterior_mean():
    path = to_path(*logit([[0.25], [0.75]]))  # the posterior mean of the index is 0.63
    assert fit_stack([path], np.array([1]), np.ones(1), LOG_PRIOR).steps == [1]
    assert fit_stack([path], np.array([0]), np.ones(1), LOG_PRIOR).steps == [0]


def test_fit_stack_without_rows_gives_middle_steps_and_equal_weights():
    paths = [np.zeros((n_steps, 2, 0)) for n_steps in (11, 5)]
    stack = fit_stack(paths, np.arange(0), np.ones(0), LOG_PRIOR)
    assert stack.steps == [5, 2] and stack.weights.tolist() == [0.5, 0.5]
