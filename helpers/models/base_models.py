"""The base models of ``RareEventClassifier``, each fitted along a path of its one hyperparameter.

Logits have the shape (n_steps, n_classes, n_samples), with a step for each value on the path.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import log_softmax
from sklearn import config_context
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from ..splitting.duplicates import compute_row_keys
from ..validation import FloatArray, IntArray
from .encoding import Features, TableEncoder

RIDGE, KERNEL, BOOSTING = "logistic regression", "kernel model", "gradient boosting"
GRIDS: dict[str, Sequence[Any]] = {  # from the most regularized: C, C, and the number of trees
    RIDGE: np.logspace(-3, 2, 11).tolist(),
    KERNEL: [0.1, 1, 10, 100, 1000],
    BOOSTING: [3, 5, 10, 20, 35, 60],
}
MANY_EVENTS = 300  # from which deeper trees keep up with the kernel model
MAX_KERNEL_SHAPE = 10_000, 500  # rows and encoded columns, beyond which it is too slow to pay
MIN_BOOSTING_ROWS = 50  # distinct ones; on fewer, trees add nothing to the kernel model
SMALL_TREES = {"max_depth": 4, "max_features": 0.3, "l2_regularization": 1, "min_samples_leaf": 5}
LARGE_TREES = {"max_depth": 5, "l2_regularization": 10}
MAX_CHOLESKY_SIZE = 100  # coefficients, beyond which conjugate gradients are faster
MAX_GRADIENT = 0.01  # of the summed loss. A tolerance on the mean stops early if events are rare
MIN_LOGIT = -14


def _expand_binary(logits: FloatArray) -> FloatArray:
    """Give the first of two classes a logit of 0."""
    return np.concatenate([0 * logits, logits], axis=1) if logits.shape[1] == 1 else logits


# Part of the saved model's format: if it is renamed or moved, list it in stored_names.py.
class RidgePath:
    """L2-penalized logistic regression; with ``seed``, on random Fourier features of an RBF kernel.

    Unlike a Nystroem approximation, those store no training row.
    """

    def __init__(
        self,
        features: Features,
        y: IntArray,
        weights: FloatArray,
        grid: Sequence[float],
        seed: int | None,
    ) -> None:
        self.sampler = None
        if seed is not None:
            scaler = StandardScaler(with_mean=False).fit(features.linear, sample_weight=weights)
            gamma = 0.7 / max(scaler.var_.sum(), 1e-9)
            self.sampler = RBFSampler(gamma=gamma, n_components=300, random_state=seed)
            self.sampler.fit(features.linear)
        X = self._transform(features)
        is_small = X.shape[1] * y.max() < MAX_CHOLESKY_SIZE
        model = LogisticRegression(
            solver="newton-cholesky" if is_small else "newton-cg",
            tol=MAX_GRADIENT / weights.sum(),
            warm_start=True,
        )
        self.coefficients = []
        for model.C in grid:
            model.fit(X, y, sample_weight=weights)
            self.coefficients.append((model.coef_.copy(), model.intercept_[:, None].copy()))

    def _transform(self, features: Features) -> Any:
        return self.sampler.transform(features.linear) if self.sampler else features.linear

    def predict_logits(self, features: Features) -> FloatArray:
        X = self._transform(features)
        return np.array([coef @ X.T + intercept for coef, intercept in self.coefficients])


# Part of the saved model's format: if it is renamed or moved, list it in stored_names.py.
class BoostingPath:
    """Histogram gradient boosting, of which one fit gives every number of trees in ``grid``."""

    def __init__(
        self,
        features: Features,
        y: IntArray,
        weights: FloatArray,
        grid: Sequence[int],
        **params: Any,
    ) -> None:
        self.grid = grid
        self.model = HistGradientBoostingClassifier(
            max_iter=grid[-1],
            learning_rate=0.2,
            early_stopping=False,
            categorical_features=list(range(features.n_categorical)) or None,
            **params,
        )
        # Binning is far slower with weights, even if all are 1.
        self.model.fit(features.tree, y, sample_weight=None if (weights == 1).all() else weights)

    def predict_logits(self, features: Features) -> FloatArray:
        stages = enumerate(self.model.staged_decision_function(features.tree), 1)
        return np.array([np.atleast_2d(z.T).copy() for size, z in stages if size in self.grid])


def select_grids(X: pd.DataFrame, y: IntArray, time_column: str | None) -> dict[str, Sequence[Any]]:
    """The base models that suit a sample of this size, each with its path."""
    if has_many_events(y):
        return {RIDGE: GRIDS[RIDGE], BOOSTING: [*GRIDS[BOOSTING], 100]}
    names = [RIDGE, BOOSTING]
    if len(y) <= MAX_KERNEL_SHAPE[0]:
        features = TableEncoder().fit_transform(X, np.ones(len(y)), time_column)
        if features.linear.shape[1] <= MAX_KERNEL_SHAPE[1]:
            is_tiny = compute_row_keys(features.tree).max() + 1 < MIN_BOOSTING_ROWS
            names = [RIDGE, KERNEL] if is_tiny else [RIDGE, KERNEL, BOOSTING]
    return {name: GRIDS[name] for name in names}


def to_log_prior(totals: Any) -> FloatArray:
    """The log of each class's proportion, as a column; finite for a class with no rows too."""
    return np.asarray(np.log((totals / totals.sum()).clip(1e-15))[:, None])


def has_many_events(y: IntArray) -> bool:
    return bool(len(y) - np.bincount(y).max() >= MANY_EVENTS)


# Part of the saved model's format: if it is renamed or moved, list it in stored_names.py.
class BaseModels:
    """The encoder and the base models, fitted on ``rows`` of ``X``.

    ``y`` has the class codes of all rows, so that every fold gets the same classes and tree size.
    """

    def __init__(
        self,
        X: pd.DataFrame,
        y: IntArray,
        weights: FloatArray,
        rows: IntArray,
        grids: Mapping[str, Sequence[Any]],
        time_column: str | None,
        seed: int,
    ) -> None:
        self.log_prior = to_log_prior(np.bincount(y[rows], weights[rows], y.max() + 1))
        self.codes, y_train = np.unique(y[rows], return_inverse=True)
        with config_context(transform_output="default"):
            self.encoder = TableEncoder()
            features = self.encoder.fit_transform(X.iloc[rows], weights[rows], time_column)
            data = features, y_train, weights[rows]
            tree_params = LARGE_TREES if has_many_events(y) else SMALL_TREES
            self.paths = [
                BoostingPath(*data, grid, random_state=seed, **tree_params)
                if name == BOOSTING
                else RidgePath(*data, grid, seed if name == KERNEL else None)
                for name, grid in grids.items()
            ]

    @config_context(transform_output="default")  # type: ignore[untyped-decorator]
    def predict_logits(self, X: pd.DataFrame) -> list[FloatArray]:
        """For each base model, the log ratio of probability to prior; 0 for an unseen class."""
        features, outputs = self.encoder.transform(X), []
        for path in self.paths:
            log_proba = log_softmax(_expand_binary(path.predict_logits(features)), axis=1)
            logits = np.zeros((len(log_proba), len(self.log_prior), len(X)))
            logits[:, self.codes] = (log_proba - self.log_prior[self.codes]).clip(MIN_LOGIT)
            outputs.append(logits)
        return outputs
