"""Decision rules that map a classifier's probabilities to predicted classes."""

from collections.abc import Mapping
from math import inf
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from sklearn.metrics import make_scorer
from sklearn.model_selection import TunedThresholdClassifierCV
from sklearn.utils.metaestimators import available_if

from ..validation import BoolArray, FloatArray, IntArray, InvalidInputError, format_values
from .compatibility import UnsupportedEstimatorError, require_predict_proba, require_row_subsettable
from .metadata_routing import clone_and_fit
from .wrapper import ClassifierWrapper

Costs: TypeAlias = Mapping[Any, float]  # class label -> cost of misclassifying one row


def resolve_costs(costs: Costs, classes: list[Any]) -> list[float]:
    """Validate ``costs``, and list them in the order of ``classes``, with a default of 1."""
    if not isinstance(costs, Mapping | pd.Series):
        raise InvalidInputError(
            f"costs must map each class to the cost of missing a row of it, as in "
            f"{{{classes[-1]!r}: 20, {classes[0]!r}: 1}}; got {costs!r}."
        )
    for label, cost in costs.items():
        if label not in classes:
            raise InvalidInputError(
                f"costs names {label!r}, but the classes are {format_values(classes)}."
            )
        if not isinstance(cost, Real) or not 0 < cost < inf:
            raise InvalidInputError(
                f"costs[{label!r}] must be a finite number above 0; got {cost!r}."
            )
    return [float(costs.get(label, 1)) for label in classes]


def compute_prior_ratio(target_totals: Any, totals: Any) -> FloatArray:
    """Each class's ``target_totals`` over its ``totals``; 0 for a class with a total of 0.

    With a constant target, these are the weights, or the costs, that balance the classes.
    """
    return np.asarray(target_totals / np.where(totals > 0, totals, inf))


def adjust_priors(proba: FloatArray, prior_ratio: FloatArray) -> FloatArray:
    """Multiply ``proba`` (n_samples, n_classes) by ``prior_ratio``, and renormalize each row.

    ``prior_ratio`` is each class's new prior over its old one, and is broadcast to ``proba``.
    """
    adjusted = proba * prior_ratio
    # A row whose probability is all on classes with a prior_ratio of 0 is left unchanged.
    adjusted = np.where(adjusted.any(axis=1, keepdims=True), adjusted, proba)
    return np.asarray(adjusted / adjusted.sum(axis=1, keepdims=True))


def select_min_cost(proba: FloatArray, costs: FloatArray) -> IntArray:
    """For each row of ``proba``, the index of the class of minimum expected cost."""
    return np.asarray(adjust_priors(proba, costs).argmax(axis=1))


def compute_mean_cost(
    miss_costs: FloatArray, is_misclassified: BoolArray, sample_weight: FloatArray | None
) -> float:
    """The mean cost per row. ``miss_costs`` (n_samples,) is the cost of misclassifying each."""
    return float(np.average(miss_costs * is_misclassified, weights=sample_weight))


# Part of the saved model's format: if it is renamed or moved, list it in stored_names.py.
def _score_mean_cost(
    y_true: Any, y_pred: Any, costs: Costs | None, sample_weight: Any = None
) -> float:
    classes, codes = np.unique(y_true, return_inverse=True)
    class_totals = np.bincount(codes, sample_weight)
    class_costs = (
        compute_prior_ratio(class_totals.sum(), class_totals)
        if costs is None
        else np.array([costs[label] for label in classes.tolist()])
    )
    return compute_mean_cost(class_costs[codes], y_true != y_pred, sample_weight)


def make_cost_scorer(costs: Costs | None) -> Any:
    """A scorer of the negated mean cost. With ``costs=None``, it ranks as balanced accuracy."""
    return make_scorer(_score_mean_cost, greater_is_better=False, costs=costs)


# Part of the saved model's format: if it is renamed or moved, list it in stored_names.py.
class CostSensitiveClassifier(ClassifierWrapper):
    """Predicts the class of minimum expected cost. ``costs=None`` means 1 / class prior."""

    def __init__(self, estimator: Any, costs: Costs | None = None) -> None:
        self.estimator = estimator
        self.costs = costs

    def _train(
        self, X: Any, y: Any, groups: IntArray | None, sample_weight: FloatArray | None
    ) -> Any:
        model = require_predict_proba(clone_and_fit(self.estimator, X, y, groups, sample_weight))
        costs: Any = self.costs
        if costs is None:  # a zero-weight class is then never predicted
            weights = pd.Series(1.0 if sample_weight is None else sample_weight, y)
            class_totals = weights.groupby(level=0).sum()
            costs = pd.Series(compute_prior_ratio(1, class_totals), class_totals.index)
        self.costs_ = np.array([costs[label] for label in model.classes_.tolist()])
        return model

    def predict(self, X: Any) -> Any:
        class_indices = select_min_cost(self._call_estimator("predict_proba", X), self.costs_)
        return self.classes_[class_indices]


# Part of the saved model's format: if it is renamed or moved, list it in stored_names.py.
class PriorAdjustedClassifier(CostSensitiveClassifier):
    """Adjusts the probabilities too. ``costs`` holds each class's new prior over its old one."""

    decision_function = available_if(lambda self: False)(ClassifierWrapper.decision_function)

    def predict_proba(self, X: Any) -> FloatArray:
        return adjust_priors(self._call_estimator("predict_proba", X), self.costs_)


# Part of the saved model's format: if it is renamed or moved, list it in stored_names.py.
class ThresholdTuningClassifier(ClassifierWrapper):
    """Tunes the threshold on five inner folds, for ``costs`` or else for balanced accuracy."""

    def __init__(self, estimator: Any, costs: Costs | None = None) -> None:
        self.estimator = estimator
        self.costs = costs

    def _train(
        self, X: Any, y: Any, groups: IntArray | None, sample_weight: FloatArray | None
    ) -> Any:
        if len(pd.unique(y)) > 2:
            raise UnsupportedEstimatorError(
                "Only binary classification is supported. strategy='tuned_threshold' requires "
                "y with two classes"
            )
        # Candidate thresholds are evenly spaced, so log odds resolve a minority class better.
        methods = [
            method
            for method in ("decision_function", "predict_proba")
            if hasattr(self.estimator, method)
        ]
        if not methods:
            raise UnsupportedEstimatorError(
                "strategy='tuned_threshold' requires decision_function or predict_proba, which "
                f"{type(self.estimator).__name__} does not implement"
            )
        require_row_subsettable(self.estimator)
        tuner = TunedThresholdClassifierCV(
            self.estimator, scoring=make_cost_scorer(self.costs), response_method=methods[0]
        )
        try:
            return clone_and_fit(tuner, X, y, groups, sample_weight)
        except ValueError as error:
            if "constant predictions" not in str(error):
                raise
            message = "no threshold separates the classes, as the scores are constant"
            raise UnsupportedEstimatorError(message) from error
