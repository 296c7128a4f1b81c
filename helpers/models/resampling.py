"""Strategies that change the training data: undersampling, SMOTE, bagging and class weights."""

from typing import Any

import numpy as np
import pandas as pd
from imblearn.ensemble import BalancedBaggingClassifier
from imblearn.over_sampling import SMOTE
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from ..splitting.counts import compute_stratified_counts
from ..splitting.sampling import RandomState, make_rng, resolve_seed, sample_stratified
from ..validation import Column, FloatArray, IntArray
from .compatibility import UnsupportedEstimatorError
from .decision_rules import compute_prior_ratio
from .early_stopping import has_inner_validation
from .metadata_routing import clone_and_fit, index_rows
from .wrapper import ClassifierWrapper

SMOTE_NEIGHBORS = 5  # SMOTE's default, lowered where a class has too few rows


# Part of the saved model's format: if it is renamed or moved, list it in stored_names.py.
class UnderSampledClassifier(ClassifierWrapper):
    """Fits on n_classes times the smallest class count of rows.

    ``mix`` is the sampling scheme: "balanced", "stratified" or "random".
    """

    def __init__(self, estimator: Any, mix: str, random_state: RandomState = None) -> None:
        self.estimator = estimator
        self.mix = mix
        self.random_state = random_state

    def _train(
        self, X: Any, y: Any, groups: IntArray | None, sample_weight: FloatArray | None
    ) -> Any:
        codes = pd.factorize(y)[0]
        class_counts = np.bincount(codes)
        n_samples = len(class_counts) * int(class_counts.min())
        strata, sample_counts = {
            "balanced": (codes, np.full_like(class_counts, class_counts.min())),
            "stratified": (codes, compute_stratified_counts(class_counts, n_samples)),
            "random": (np.zeros_like(codes), np.array([n_samples])),
        }[self.mix]
        rows = self.sample_indices_ = sample_stratified(
            strata, sample_counts, make_rng(resolve_seed(self.random_state))
        )
        if len(class_counts) > 1 and np.ptp(codes[rows]) == 0:  # predict the only class sampled
            return DummyClassifier().fit(X, y, sample_weight=codes == codes[rows[0]])
        if sample_weight is not None:  # rescale to the totals of a sample from repeated rows
            weight_strata = codes if self.mix == "balanced" else np.zeros_like(codes)
            sampled_totals = np.bincount(weight_strata[rows], sample_weight[rows])
            target_total = (
                np.bincount(codes, sample_weight).min() * len(class_counts) / len(sampled_totals)
            )
            if not (target_total and sampled_totals.all()):
                raise UnsupportedEstimatorError(
                    "sample_weight is 0 for all sampled rows of a class; drop the zero-weight rows"
                )
            sample_weight = sample_weight * target_total / sampled_totals[weight_strata]
        return clone_and_fit(
            self.estimator, *(index_rows(values, rows) for values in (X, y, groups, sample_weight))
        )


# Part of the saved model's format: if it is renamed or moved, list it in stored_names.py.
class ClassWeightedClassifier(ClassifierWrapper):
    """Weights the rows so that each class has the same total weight."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def _train(
        self, X: Any, y: Any, groups: IntArray | None, sample_weight: FloatArray | None
    ) -> Any:
        codes = pd.factorize(y)[0]
        class_totals = np.bincount(codes, sample_weight)
        weights = compute_prior_ratio(class_totals.sum(), len(class_totals) * class_totals)[codes]
        weights = weights if sample_weight is None else weights * sample_weight
        return clone_and_fit(self.estimator, X, y, groups, weights)


def _require_numeric(X: Any, strategy: str) -> None:
    """Raise if ``X`` has a non-numeric feature."""
    if isinstance(X, pd.DataFrame):
        has_text = any(dtype.kind not in "biuf" for dtype in X.dtypes)
    else:
        has_text = not issparse(X) and any(
            isinstance(value, str) for value in np.asarray(X)[:1].flat
        )
    if has_text:
        raise UnsupportedEstimatorError(
            f"{strategy} needs numeric features; encode them in a pipeline"
        )


# Part of the saved model's format: if it is renamed or moved, list it in stored_names.py.
class AdaptiveSMOTE(BaseEstimator):  # type: ignore[misc]
    """imbalanced-learn's SMOTE, extended to small classes and integer features."""

    def __init__(self, random_state: int | None = None) -> None:
        self.random_state = random_state

    def fit_resample(self, X: Any, y: Column) -> Any:
        _require_numeric(X, "SMOTE")
        validate_data(self, X, skip_check_array=True)
        X_float = check_array(X, "csr", dtype=float, ensure_all_finite=False)
        if np.isnan(X_float.data if issparse(X) else X_float).any():
            raise UnsupportedEstimatorError(
                "SMOTE does not accept missing values, but X contains NaN; impute it in a pipeline"
            )
        min_class_count = np.unique(y, return_counts=True)[1].min()
        if min_class_count < 2:
            raise UnsupportedEstimatorError("SMOTE needs more than one sample of every class in y")
        if hasattr(X, "columns"):
            X_float = pd.DataFrame(X_float, columns=X.columns)
        smote = SMOTE(
            k_neighbors=min(SMOTE_NEIGHBORS, min_class_count - 1), random_state=self.random_state
        )
        return smote.fit_resample(X_float, y)


# Part of the saved model's format: if it is renamed or moved, list it in stored_names.py.
class UnderBaggingClassifier(ClassifierWrapper):
    """Averages ten clones, each fitted on the smallest class and an undersample of the others."""

    def __init__(self, estimator: Any, random_state: int | None = None) -> None:
        self.estimator = estimator
        self.random_state = random_state

    def _train(
        self, X: Any, y: Any, groups: IntArray | None, sample_weight: FloatArray | None
    ) -> Any:
        _require_numeric(X, "bagging")
        class_counts = pd.Series(y).value_counts()
        n_sampled = len(class_counts) * class_counts.min()
        if groups is not None and has_inner_validation(self.estimator, n_sampled):
            raise UnsupportedEstimatorError(
                "strategy='balanced_bagging' cannot route groups to the validation split of "
                f"{type(self.estimator).__name__}; disable its early stopping"
            )
        if sample_weight is not None:
            raise UnsupportedEstimatorError(
                "strategy='balanced_bagging' does not support sample_weight; use 'class_weight'"
            )
        estimator = self.estimator
        if isinstance(X, pd.DataFrame):  # bagging would drop the column names
            column_restorer = FunctionTransformer(pd.DataFrame, kw_args={"columns": X.columns})
            estimator = make_pipeline(column_restorer, estimator)
        # No bootstrap: one could miss a very small class altogether.
        bagging = BalancedBaggingClassifier(
            estimator, bootstrap=False, random_state=self.random_state
        )
        return bagging.fit(X, y)
