"""The pilot of ``Downsampled``: a cheap linear model that accepts the estimator's input."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, issparse
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from ..splitting.folds import assign_folds
from ..tables.features import prepare_features
from ..validation import FloatArray, IntArray, count_rows
from .inspection import flatten_steps, get_search_estimator, set_random_states
from .metadata_routing import fit_with_metadata, index_rows

N_PILOT_FOLDS = 3
CLIP_QUANTILE = 0.005  # features are clipped at both tails, to limit the influence of outliers
BATCH_CELLS = 1 << 17  # feature values per batch, few enough to fit in the CPU cache


def _get_preprocessing_steps(estimator: Any) -> list[Any]:
    """The steps before the classifier, so that the pilot uses no column that they drop."""
    steps = flatten_steps(estimator)[:-1]
    if (candidate := get_search_estimator(estimator)) is not None:
        steps += _get_preprocessing_steps(candidate)
    return [step for step in steps if step not in (None, "passthrough")]


def _make_encoders(X: Any) -> list[Any]:
    """The transformers that are still needed to make ``X`` numeric."""
    if issparse(X):
        return []
    if not hasattr(X, "columns") and isinstance(next(iter(X)), str):
        return [TfidfVectorizer()]
    dtypes = X.dtypes if isinstance(X, pd.DataFrame) else [np.asarray(X).dtype]
    is_numeric = all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes)
    return [] if is_numeric else [prepare_features(max_categories=20)]


# Part of the saved model's format: if it is renamed or moved, list it in stored_names.py.
class Pilot:
    """Logistic regression of the minority mask ``is_rare``. ``auc`` is its out-of-fold ROC AUC."""

    limits: Any = None  # clipping bounds, of shape (2, n_features); None for sparse input

    def __init__(
        self, learner: Any, X: Any, y: Any, is_rare: IntArray, groups: Any, seed: int
    ) -> None:
        self.steps = clone(_get_preprocessing_steps(learner))
        set_random_states(self.steps, seed)
        for step in self.steps:
            X = fit_with_metadata(step, "fit_transform", X, y, groups, None)
        for step in _make_encoders(X):
            X = step.fit_transform(X)
            self.steps.append(step)
        X = self._fit_standardize(X)

        fold_ids = assign_folds(is_rare, N_PILOT_FOLDS, groups=groups, random_state=seed)
        oof_log_odds = np.zeros(len(fold_ids))
        coefs, intercepts = [], []
        for is_test in fold_ids == np.arange(N_PILOT_FOLDS)[:, None]:
            model = LogisticRegression(max_iter=200, tol=1e-3).fit(X[~is_test], is_rare[~is_test])
            coefs.append(model.coef_[0])
            intercepts.append(model.intercept_[0])
            oof_log_odds[is_test] = X[is_test] @ coefs[-1] + intercepts[-1]
        self.auc = roc_auc_score(is_rare, oof_log_odds)
        # Platt scaling on the out-of-fold log odds, so that a weak pilot is not overconfident.
        calibration = LogisticRegression().fit(oof_log_odds[:, None], is_rare)
        slope = calibration.coef_.item()
        self.weights = slope * np.mean(coefs, axis=0) / self.scale
        self.offset = slope * np.mean(intercepts) + calibration.intercept_.item()
        self.offset -= self.centre @ self.weights

    def _fit_standardize(self, X: Any) -> Any:
        if issparse(X):  # sparse features are counts, codes or weights, and must stay sparse
            X = X.tocsr()
            self.centre = np.zeros(X.shape[1])
            self.scale = np.maximum(abs(X).max(axis=0).toarray().ravel(), 1)
            return X.multiply(1 / self.scale).tocsr()
        X = np.ma.masked_invalid(np.asarray(X, dtype=float))
        self.centre = X.mean(axis=0).filled(0)
        X = X.filled(self.centre)
        self.limits = np.quantile(X, [CLIP_QUANTILE, 1 - CLIP_QUANTILE], axis=0)
        X = X.clip(*self.limits)
        self.centre = X.mean(axis=0)
        std = X.std(axis=0)
        self.scale = np.where(np.ptp(X, axis=0) > 0, std, np.inf)
        return (X - self.centre) / self.scale

    def _score_batch(self, X: Any) -> FloatArray:
        for step in self.steps:
            X = step.transform(X)
        if self.limits is None:
            return np.asarray(csr_array(X if issparse(X) else np.asarray(X)) @ self.weights)
        low, high = self.limits
        X = X.toarray() if issparse(X) else X
        X = np.maximum(np.asarray(X, dtype=float), low)  # twice as fast as clip
        np.minimum(X, high, out=X)
        scores: FloatArray = X @ self.weights
        has_missing = np.isnan(scores)
        scores[has_missing] = (
            np.where(np.isnan(X[has_missing]), self.centre, X[has_missing]) @ self.weights
        )
        return scores

    def predict_log_odds(self, X: Any) -> FloatArray:
        """The log odds that each row is of a minority class."""
        X = X.tocsr() if issparse(X) else X
        batch_size = max(BATCH_CELLS // len(self.weights), 20_000 if self.steps else 1000)
        starts = range(0, count_rows(X) or 0, batch_size)
        batches = (index_rows(X, slice(start, start + batch_size)) for start in starts)
        return np.concatenate([self._score_batch(batch) + self.offset for batch in batches])
