"""Inspect an estimator, however its pipelines, searches and ensembles are nested.

Nothing here fits anything: the results come from ``get_params``.
"""

from collections.abc import Iterator
from functools import partial
from inspect import isfunction, signature
from typing import Any

from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingClassifier
from sklearn.feature_selection import SelectorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

# The parameters with which estimators weight the classes themselves, and their neutral values.
# class_weights and auto_class_weights are CatBoost's.
CLASS_WEIGHTING_PARAMS: dict[str, list[Any]] = {
    **{
        name: [None]
        for name in ("class_weight", "class_prior", "priors", "class_weights", "auto_class_weights")
    },
    "fit_prior": [True],
    # XGBoost and LightGBM, with the aliases of the latter.
    "scale_pos_weight": [None, 1],
    **{name: [None, False] for name in ("is_unbalance", "unbalance", "unbalanced_sets")},
    **{
        f"{prefix}_{name}": [None, 1]
        for prefix in ("pos", "neg")
        for name in ("bagging_fraction", "bagging", "sub_row", "subsample")
    },
}


def get_shallow_params(estimator: Any) -> dict[str, Any]:
    """``get_params(deep=False)`` of an estimator instance; an empty dict for any other object."""
    is_estimator = hasattr(estimator, "get_params") and not isinstance(estimator, type)
    return estimator.get_params(deep=False) if is_estimator else {}


def iter_estimators(estimator: Any, opaque_types: Any = FrozenEstimator) -> Iterator[Any]:
    """Yield the estimator and its nested parameters, without descending into ``opaque_types``."""
    yield estimator
    if isinstance(estimator, opaque_types):
        return
    children = estimator if isinstance(estimator, dict) else get_shallow_params(estimator)
    for child in estimator if isinstance(estimator, list | tuple) else children.values():
        yield from iter_estimators(child, opaque_types)


def flatten_steps(estimator: Any) -> list[Any]:
    """The steps of a pipeline, however nested; the last is the classifier."""
    if isinstance(estimator, Pipeline):
        return [child for _, step in estimator.steps for child in flatten_steps(step)]
    return [estimator]


def unwrap_estimator(model: Any) -> Any:
    """The innermost fitted estimator, without the wrappers and searches around it."""
    child = vars(model).get("best_estimator_", vars(model).get("estimator_"))
    return model if child is None else unwrap_estimator(child)


def is_classifier(estimator: Any) -> bool:
    """As scikit-learn's function, but for any object."""
    if isinstance(estimator, type) or not hasattr(estimator, "__sklearn_tags__"):
        return False
    return bool(get_tags(estimator).estimator_type == "classifier")


def find_leaf_classifiers(estimator: Any) -> list[Any]:
    """The classifiers that contain no other, except those inside a feature selector."""
    classifiers = [
        component
        for component in iter_estimators(estimator, (FrozenEstimator, SelectorMixin))
        if is_classifier(component)
    ]
    return [
        component
        for component in classifiers
        if sum(map(is_classifier, iter_estimators(component))) == 1
    ]


def supports_sample_weight(estimator: Any) -> bool:
    """Whether all leaf classifiers accept ``sample_weight``, and no sampler precedes them."""
    if any(hasattr(component, "fit_resample") for component in iter_estimators(estimator)):
        return False
    return all(
        has_fit_parameter(component, "sample_weight")
        for component in find_leaf_classifiers(estimator)
    )


def has_inner_cv(estimator: Any) -> bool:
    """Whether the estimator itself cross-validates, as a search or a calibrator does."""
    return not isinstance(get_shallow_params(estimator).get("cv", "prefit"), str)


def get_search_estimator(estimator: Any) -> Any:
    """The estimator that the final step fits in each inner fold; None if there is none."""
    final_step = flatten_steps(estimator)[-1]
    return get_shallow_params(final_step).get("estimator") if has_inner_cv(final_step) else None


def clone_with_defaults(estimator: Any) -> Any:
    """Clone, and set each stack's default ``final_estimator``, so that it can be inspected."""
    estimator = clone(estimator)
    for component in iter_estimators(estimator):
        if isinstance(component, StackingClassifier) and component.final_estimator is None:
            component.final_estimator = LogisticRegression()
    return estimator


def set_random_states(estimator: Any, seed: int) -> None:
    """Set every ``random_state`` that is None to ``seed``, in place."""
    for component in iter_estimators(estimator):
        if hasattr(component, "get_n_splits") and getattr(component, "random_state", 0) is None:
            component.random_state = seed
        for name, value in get_shallow_params(component).items():
            if name == "random_state" and value is None:
                component.set_params(random_state=seed)
            elif _is_unseeded_function(value):
                component.set_params(**{name: partial(value, random_state=seed)})


def _is_unseeded_function(value: Any) -> bool:
    if not isfunction(value.func if isinstance(value, partial) else value):
        return False
    parameter = signature(value).parameters.get("random_state")
    return parameter is not None and parameter.default is None


def uses_temperature(estimator: Any) -> bool:
    """Whether a calibrator may use temperature scaling, which cannot restore the class prior."""
    return any(
        str(name).endswith("method") and "temperature" in str(value)
        for component in iter_estimators(estimator, opaque_types=())
        for name, value in (
            component if isinstance(component, dict) else get_shallow_params(component)
        ).items()
    )


def is_calibrated(estimator: Any) -> bool:
    """Whether a calibrator is fitted around the estimator that a strategy is applied to."""
    candidate = get_search_estimator(estimator)
    is_calibrator = isinstance(flatten_steps(estimator)[-1], CalibratedClassifierCV)
    return candidate is not None and (is_calibrator or is_calibrated(candidate))


def find_class_weighting(estimator: Any) -> str | None:
    """The name of the parameter or step that changes the class prior, unless it is calibrated."""
    calibrators = () if uses_temperature(estimator) else CalibratedClassifierCV
    for component in iter_estimators(estimator, opaque_types=(calibrators, SelectorMixin)):
        is_balanced_ensemble = type(component).__module__.startswith("imblearn.ensemble")
        if hasattr(component, "fit_resample") or is_balanced_ensemble:
            return type(component).__name__
        if getattr(component, "changes_class_prior", False):
            return "strategy"
        param_grid = (
            component
            if isinstance(component, dict)
            else {name: [value] for name, value in get_shallow_params(component).items()}
        )
        for path, values in param_grid.items():
            name = str(path).rpartition("__")[-1]
            neutral_values = CLASS_WEIGHTING_PARAMS.get(name)
            if neutral_values and not _are_all_neutral(values, neutral_values):
                return name
    return None


def _are_all_neutral(values: Any, neutral_values: list[Any]) -> bool:
    """False for a range or a distribution in a search."""
    return isinstance(values, list | tuple) and all(
        isinstance(value, int | float | None) and value in neutral_values for value in values
    )
