"""Tune the base models, and combine their logits, by the log loss of out-of-fold predictions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from ..validation import FloatArray, IntArray

LIKELIHOOD_POWER = 0.5  # tempers the choice of a step, which few events leave uncertain
SPREAD_PENALTY, SUM_PENALTY = 3, 10  # draw the weights towards equal ones that sum to 1


# Part of the saved model's format: if it is renamed or moved, list it in stored_names.py.
@dataclass(frozen=True)
class Stack:
    """For each base model a step of its path and a weight, and for each class an intercept."""

    steps: list[int]
    weights: FloatArray
    intercept: FloatArray  # of shape (n_classes, 1)

    def select(self, logits: Sequence[FloatArray]) -> FloatArray:
        """Each base model's logits at its step: (n_models, n_classes, n_samples)."""
        return np.array([path[step] for path, step in zip(logits, self.steps, strict=True)])

    def predict_proba(self, logits: Sequence[FloatArray], log_prior: FloatArray) -> FloatArray:
        """The probabilities, of shape (n_samples, n_classes)."""
        combined_logits = (
            log_prior + self.intercept + np.tensordot(self.weights, self.select(logits), 1)
        )
        return np.asarray(softmax(combined_logits, axis=0).T)


def compute_log_likelihood(
    logits: FloatArray, y: IntArray, weights: FloatArray | int = 1
) -> FloatArray:
    """The summed log-likelihood of each step of ``logits`` (n_steps, n_classes, n_samples)."""
    log_proba = np.take_along_axis(log_softmax(logits, axis=1), y[None, None], axis=1)
    return np.asarray((log_proba[:, 0] * weights).sum(axis=1))


def fit_stack(
    logits: Sequence[FloatArray], y: IntArray, weights: FloatArray, log_prior: FloatArray
) -> Stack:
    """Fit to each base model's out-of-fold ``logits`` for rows with the class codes ``y``.

    A step is the posterior mean of the path's index. With no rows at all, the result is the middle
    step of each path, and equal weights.
    """
    steps = []
    for path in logits:
        posterior = softmax(LIKELIHOOD_POWER * compute_log_likelihood(path + log_prior, y, weights))
        steps.append(round(round(posterior @ np.arange(len(path)), 6)))
    n_models, n_classes = len(logits), len(log_prior)
    initial = Stack(steps, np.full(n_models, 1 / n_models), np.zeros((n_classes, 1)))
    selected, targets = initial.select(logits), (y == np.arange(n_classes)[:, None]) * weights
    selected -= selected.mean(axis=1, keepdims=True)  # only differences between classes matter

    def compute_loss(params: FloatArray) -> tuple[float, FloatArray]:
        coef, intercept = params[:n_models], params[n_models:]
        combined_logits = log_prior + intercept[:, None] + np.tensordot(coef, selected, 1)
        log_proba = log_softmax(combined_logits, axis=0)
        residuals = np.exp(log_proba) * weights - targets
        spread, excess = coef - coef.mean(), coef.sum() - 1
        penalty = intercept @ intercept + SPREAD_PENALTY * spread @ spread + SUM_PENALTY * excess**2
        gradient = np.append(
            np.tensordot(selected, residuals)
            + 2 * (SPREAD_PENALTY * spread + SUM_PENALTY * excess),
            residuals.sum(axis=1) + 2 * intercept,
        )
        return float(penalty - np.vdot(log_proba, targets)), gradient

    bounds = [(0, None)] * n_models + [(None, None)] * n_classes
    start = np.append(initial.weights, initial.intercept)
    params = minimize(compute_loss, start, jac=True, bounds=bounds, method="L-BFGS-B").x
    return Stack(steps, params[:n_models], params[n_models:, None])
