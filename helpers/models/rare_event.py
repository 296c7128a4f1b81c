"""``RareEventClassifier``: the model that the book advises."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ..splitting.folds import make_feasible_folds
from ..splitting.forward import encode_time, make_temporal_splits
from ..splitting.sampling import RandomState, resolve_seed
from ..splitting.splitter import Split
from ..tables.features import to_frame
from ..validation import FloatArray, IntArray, InvalidInputError, check_integer, format_values
from .base_models import BaseModels, select_grids, to_log_prior
from .decision_rules import compute_prior_ratio
from .fold_fitting import FittedFold, fit_folds, select_oof_logits
from .group_cv import list_splits, require_disjoint, to_group_cv
from .stacking import Stack, fit_stack
from .wrapper import ClassifierWrapper


# Part of the saved model's format: if it is renamed or moved, list it in stored_names.py.
class StackedModel(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """The fitted state of a ``RareEventClassifier``: base models of one step each, and a stack."""

    classes_: Any
    base_models: BaseModels
    stack: Stack
    weights_: dict[str, float]
    best_params_: dict[str, float]

    def predict_proba(self, X: pd.DataFrame) -> FloatArray:
        logits = self.base_models.predict_logits(X)
        return self.stack.predict_proba(logits, self.base_models.log_prior)

    def predict(self, X: pd.DataFrame) -> Any:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


class StackTrainer:
    """Fits the base models to parts of one sample. ``choose_model`` reuses the folds' fits."""

    def __init__(
        self, X: pd.DataFrame, y: Any, weights: FloatArray, time_column: str | None, seed: int
    ) -> None:
        self.classes, self.y = np.unique(y, return_inverse=True)
        self.X, self.weights, self.time_column, self.seed = X, weights, time_column, seed
        self.grids = select_grids(X, self.y, time_column)

    def fit_base_models(self, rows: IntArray, grids: Any = None) -> BaseModels:
        rows, grids = rows[self.weights[rows] > 0], grids or self.grids
        return BaseModels(self.X, self.y, self.weights, rows, grids, self.time_column, self.seed)

    def tune(self, folds: Sequence[FittedFold], train: IntArray) -> Stack:
        """The stack for a model of the rows ``train``, from their out-of-fold logits."""
        totals = np.bincount(self.y[train], self.weights[train], len(self.classes))
        logits, rows = select_oof_logits(folds, train[totals[self.y[train]] > 0])
        logits = logits or [np.zeros((len(grid), len(totals), 0)) for grid in self.grids.values()]
        n_tests = np.bincount(rows, minlength=1)[rows]  # a row counts once, however often tested
        y, weights = self.y[rows], self.weights[rows] / n_tests
        # Splits in time test only the later rows. Without this weighting to the priors of all
        # training rows, the intercept would follow the prevalence of those few.
        tested_totals = np.bincount(y, weights, len(totals))
        prior_ratio = compute_prior_ratio(totals * weights.sum() / totals.sum(), tested_totals)
        prior_ratio *= np.count_nonzero(tested_totals) > 1  # one class only rewards confidence
        return fit_stack(logits, y, weights * prior_ratio[y], to_log_prior(totals))

    def refit(self, stack: Stack) -> StackedModel:
        """The final model, on all rows."""
        model = StackedModel()
        params = {
            name: self.grids[name][i] for name, i in zip(self.grids, stack.steps, strict=True)
        }
        grids = {name: [value] for name, value in params.items()}
        model.base_models = self.fit_base_models(np.arange(len(self.y)), grids)
        model.classes_, model.stack = self.classes, replace(stack, steps=[0] * len(grids))
        model.weights_ = dict(zip(grids, stack.weights.tolist(), strict=True))
        model.best_params_ = params
        return model


# Part of the saved model's format: if it is renamed or moved, list it in stored_names.py.
class RareEventClassifier(ClassifierWrapper):
    """A self-tuning classifier with calibrated probabilities, for samples with few events.

    It stacks the log odds of ridge logistic regression, gradient boosting and, below 300 events and
    10,000 rows, a kernel model. Cross-validation by log loss sets each penalty, the number of trees
    and the weights. It trains on all rows, and stores none: only each column's quantiles, recurring
    categories and words. For costs, or another prevalence in deployment, wrap it in
    :func:`with_strategy`.

    ``X`` is an array or a DataFrame of numbers, dates, categories and free text, with missing
    values. Columns are matched by name, and new numbers are clipped to the training range. ``y``
    may have any number of classes. ``sample_weight`` counts as copies of a row that stay in one
    fold, so pass single rows, and not a table of counts.

    Parameters
    ----------
    cv : int, splitter or list of (train, test)
        The folds for tuning. A number gives stratified folds with ``groups`` disjoint; fewer, if
        events are too few. A split whose training rows have one class is skipped. Unless the
        remaining splits test two classes, the hyperparameters take middle values.
    time_column : str, optional
        A column of dates or numbers. ``cv`` is then a number of rolling-origin splits, which test
        the later half. With ``groups``, each split trains on the earlier half and tests the later
        rows of other groups. No trend is learnt, even in the prevalence: only the hour, the
        weekday and, from two years on, the month of a date are features.
    gap : optional
        With ``time_column``, the delay of the label, as in :func:`forward_splits`.
    random_state : int, Generator or RandomState, optional
        Seeds the folds, the kernel's features and the trees.

    Attributes
    ----------
    classes_ : ndarray
    weights_, best_params_ : dict
        For each base model: its weight in the log odds; and its ``C``, or its number of trees.

    See Also
    --------
    score_model : Scores it, with intervals.
    choose_model : Fits, tests and saves it in one call.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from helpers import RareEventClassifier
    >>> X, y = make_classification(2000, weights=[0.95], random_state=0)
    >>> model = RareEventClassifier().fit(X[:600], y[:600])
    >>> proba = model.predict_proba(X[600:])[:, 1]
    >>> print(f"{proba.mean():.0%} predicted, {y[600:].mean():.0%} seen")
    5% predicted, 5% seen
    """

    estimator = StackedModel()

    def __init__(
        self,
        *,
        cv: Any = 5,
        time_column: str | None = None,
        gap: Any = None,
        random_state: RandomState = 0,
    ) -> None:
        self.cv = cv
        self.time_column = time_column
        self.gap = gap
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _check_features(self, X: Any, reset: bool) -> pd.DataFrame:
        if not hasattr(X, "columns"):
            X = np.array(X, dtype=object) if isinstance(X, list) else X  # or numbers become text
            X = validate_data(self, X, reset=reset, dtype=None, ensure_all_finite=False)
        elif reset:
            validate_data(self, X, skip_check_array=True)
        return to_frame(X).infer_objects()

    def _make_splits(
        self, X: pd.DataFrame, y: IntArray, groups: IntArray | None, seed: int
    ) -> list[Split]:
        if self.time_column is None:
            if self.gap is not None:
                raise InvalidInputError(
                    f"gap={self.gap!r} is the delay of a label, so it needs time_column."
                )
            if isinstance(self.cv, Integral):
                return make_feasible_folds(y, check_integer(self.cv, "cv", 2), groups, seed)
            splits = list_splits(self.cv if groups is None else to_group_cv(self.cv), X, y, groups)
            require_disjoint(splits, groups)
            return splits
        if str(self.time_column) not in X:
            raise InvalidInputError(
                f"time_column={self.time_column!r} is not in X, which has {format_values(X)}."
            )
        time, n_splits = X[str(self.time_column)], check_integer(self.cv, "cv", 2)
        n_periods = min(n_splits if groups is None else 1, len(encode_time(time)[1]) - 1)
        periods = make_temporal_splits(time, n_periods, 0.5, self.gap, None) if n_periods else []
        if groups is None:
            return periods
        return [
            (earlier_rows[~np.isin(groups[earlier_rows], groups[test])], test)
            for earlier_rows, later_rows in periods
            for _, fold in make_feasible_folds(y, n_splits, groups, seed)
            for test in [np.intersect1d(later_rows, fold)]
        ]

    def _train(
        self, X: Any, y: Any, groups: IntArray | None, sample_weight: FloatArray | None
    ) -> Any:
        X = self._check_features(X, reset=True)
        sample_weight = np.ones(len(y)) if sample_weight is None else sample_weight
        if not (np.isfinite(sample_weight) & (sample_weight >= 0)).all():
            raise InvalidInputError(
                f"sample_weight must be finite and at least 0; got {sample_weight.min()}."
            )
        if len(pd.unique(y[sample_weight > 0])) < 2:
            raise InvalidInputError(
                "y has only one class with a weight above zero; at least two are needed."
            )
        time_column = None if self.time_column is None else str(self.time_column)
        seed = resolve_seed(self.random_state) % 2**31
        trainer = StackTrainer(X, y, sample_weight, time_column, seed)
        rows = np.arange(len(y))
        splits = [
            (rows[train], rows[test])
            for train, test in self._make_splits(X, trainer.y, groups, seed)
            if len(test) and len(pd.unique(y[train][sample_weight[train] > 0])) > 1
        ]
        return trainer.refit(trainer.tune(fit_folds(trainer, splits), rows))

    def _call_estimator(self, method: str, X: Any) -> Any:
        check_is_fitted(self)
        return getattr(self.estimator_, method)(self._check_features(X, reset=False))
