"""Simulated data for the chapters that check a formula, an interval or advice."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import norm

from helpers.validation import IntArray


def simulate_sparse_signal(
    n_events: int, prevalence: float, grouping: str, seed: int
) -> tuple[NDArray[Any], IntArray, IntArray | None]:
    """Twenty standard normal features, of which five are 0.9 higher in the minority class.

    With ``"patients"``, rows come in threes that share their class and half of their variance.
    With ``"sites"``, ten groups of lognormal size each have their own level and signal.
    """
    rng = np.random.RandomState(seed)
    y = (np.arange(round(n_events / prevalence)) < n_events).astype(int)
    X, signal = rng.normal(size=(len(y), 20)), np.full(len(y), 0.9)
    groups = None
    if grouping == "patients":
        groups = np.arange(len(y)) // 3
        X = (X + rng.normal(size=X.shape)[groups]) / np.sqrt(2)
    elif grouping == "sites":
        sizes = rng.lognormal(0, 0.5, 10)
        groups = rng.choice(10, len(y), p=sizes / sizes.sum())
        X, signal = X + rng.normal(0, 0.3, (10, 20))[groups], rng.normal(0.9, 0.3, 10)[groups]
    X[:, :5] += (signal * y)[:, None]
    return X, y, groups


def simulate_known_auc(
    n_rows: int, prevalence: float, auc: float, grouped: bool, seed: int
) -> tuple[NDArray[Any], IntArray, IntArray | None]:
    """Test rows with one feature of this ROC AUC. The event count is random.

    If grouped, each group of eight rows has its own prevalence, and shares half of its variance.
    """
    rng = np.random.RandomState(seed)
    x, event_proba, groups = rng.normal(size=n_rows), np.full(n_rows, prevalence), None
    if grouped:
        groups = np.arange(n_rows) // 8
        event_proba = rng.beta(4 * prevalence, 4 * (1 - prevalence), n_rows // 8 + 1)[groups]
        x = (x + rng.normal(size=n_rows // 8 + 1)[groups]) / np.sqrt(2)
    y = (rng.rand(n_rows) < event_proba).astype(int)
    return (x + np.sqrt(2) * norm.ppf(auc) * y)[:, None], y, groups


def simulate_events(
    n_events: int, prevalence: float, signal: float, grouped: bool, seed: int
) -> tuple[NDArray[Any], IntArray, IntArray | None]:
    """Five features, and ``n_events`` at this ``prevalence``; pure noise at a signal of 0.

    If grouped, rows come in pairs that share their label and half of their variance.
    """
    rng = np.random.RandomState(seed)
    y = np.repeat([1, 0], [n_events, round(n_events / prevalence) - n_events])
    X = rng.normal(size=(len(y), 5))
    groups = np.arange(len(y)) // 2
    if grouped:
        X = (X + rng.normal(size=X.shape)[groups]) / np.sqrt(2)
    return X + signal * y[:, None], y, groups if grouped else None


def compute_asymptotic_variance(separation: float, ratio: float) -> float:
    """The variance of a logistic slope, times the event count, at ``ratio`` non-events per event.

    The one feature is standard normal, with its mean moved by ``separation`` in the minority class.
    """
    x, weights = np.polynomial.hermite_e.hermegauss(101)
    x = x + separation
    odds = np.exp(separation * x - separation**2 / 2) / ratio
    weights = weights / weights.sum() / (1 + odds)
    centred_x = x - np.average(x, weights=weights)
    return float(1 / (weights @ centred_x**2))
