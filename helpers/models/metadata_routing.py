"""Fit an estimator so that groups, sample weights and labels reach the components that need them.

``clone_and_fit`` handles one level of nesting at a time:

- A pipeline is fitted step by step.
- An estimator with a ``cv`` gets precomputed, group-disjoint splits.
- An estimator with early stopping gets a grouped validation split, or raises.
- Each nested classifier is wrapped in a ``RoutingClassifier`` during the fit. scikit-learn's
  metadata routing passes it the groups and weights of its rows, and it calls ``clone_and_fit``.

The wrappers are removed afterwards, so the fitted model has the estimator's own structure.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import get_scorer
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing
from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from ..validation import BoolArray, FloatArray, IntArray
from .compatibility import UnsupportedEstimatorError, require_splitters
from .early_stopping import (
    fit_with_validation,
    has_inner_validation,
    make_validation_split,
    uses_validation_split,
)
from .group_cv import GroupDisjointCV, PrecomputedSplits
from .inspection import (
    find_leaf_classifiers,
    flatten_steps,
    get_search_estimator,
    get_shallow_params,
    has_inner_cv,
    is_classifier,
    iter_estimators,
    supports_sample_weight,
)
from .wrapper import ClassifierWrapper, LabelEncodedClassifier


def index_rows(values: Any, rows: IntArray | BoolArray | slice) -> Any:
    """Select ``rows`` of a list, array, sparse matrix or DataFrame; None for None."""
    if values is None:
        return None
    if isinstance(values, np.ndarray):
        return values[rows]
    if issparse(values):
        return values.tocsr()[rows]
    return _safe_indexing(values if hasattr(values, "__len__") else np.asarray(values), rows)


# Part of the saved model's format: if it is renamed or moved, list it in stored_names.py.
class RoutingClassifier(ClassifierWrapper):
    """A proxy for a nested classifier that requests ``groups`` and ``sample_weight``.

    It exposes the same parameter names, so a search's grid needs no change. ``treat`` maps each
    candidate to the estimator that is fitted.
    """

    def __init__(
        self, estimator: Any, treat: Callable[[Any], Any] = clone, needs_groups: bool = False
    ) -> None:
        self.estimator = estimator
        self.treat = treat
        self.needs_groups = needs_groups

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """With ``deep``, the wrapped estimator's parameters; otherwise those for ``clone``."""
        return dict(self.estimator.get_params() if deep else super().get_params(deep=False))

    def set_params(self, **params: Any) -> Self:
        self.estimator.set_params(**params)
        return self

    def get_metadata_routing(self) -> Any:
        request = MetadataRequest(owner=type(self).__name__)
        request.fit.add_request(param="groups", alias=True)
        request.fit.add_request(param="sample_weight", alias=supports_sample_weight(self.estimator))
        request.score.add_request(param="sample_weight", alias=True)
        return request

    def _train(
        self, X: Any, y: Any, groups: IntArray | None, sample_weight: FloatArray | None
    ) -> Any:
        if self.needs_groups and groups is None:
            raise _make_routing_error(self.estimator)
        return clone_and_fit(self.treat(clone(self.estimator)), X, y, groups, sample_weight)


def clone_and_fit(
    estimator: Any,
    X: Any,
    y: Any,
    groups: IntArray | None = None,
    sample_weight: FloatArray | None = None,
) -> Any:
    """Fit a clone of ``estimator``, routing ``groups`` (integer codes) and ``sample_weight``."""
    model = clone(estimator)
    if isinstance(model, FrozenEstimator):
        return model
    if isinstance(model, ClassifierWrapper):
        return model.fit(X, y, groups=groups, sample_weight=sample_weight)
    if sample_weight is not None and not supports_sample_weight(model):
        raise UnsupportedEstimatorError(
            f"{_describe_unweighted(model)} does not support sample_weight"
        )
    if isinstance(model, Pipeline):
        return _fit_pipeline(model, X, y, groups, sample_weight)
    if _needs_label_encoding(model, y):
        return LabelEncodedClassifier(model).fit(X, y, sample_weight=sample_weight)
    if groups is not None and uses_validation_split(model, len(y)):
        train, validation = make_validation_split(model, y, groups)
        train_data, validation_data = (
            (index_rows(X, rows), y[rows], index_rows(sample_weight, rows))
            for rows in (train, validation)
        )
        return fit_with_validation(model, train_data, validation_data)
    return fit_with_metadata(model, "fit", X, y, groups, sample_weight)


def _describe_unweighted(model: Any) -> str:
    unweighted_classifiers = [
        component
        for component in find_leaf_classifiers(model)
        if not has_fit_parameter(component, "sample_weight")
    ]
    return (
        type(unweighted_classifiers[0]).__name__
        if unweighted_classifiers
        else "a pipeline with a sampler"
    )


def _make_routing_error(estimator: Any) -> UnsupportedEstimatorError:
    return UnsupportedEstimatorError(
        f"{type(estimator).__name__} has inner validation, but its meta-estimator does not route "
        "groups; use it outside the meta-estimator"
    )


def _needs_label_encoding(estimator: Any, y: Any) -> bool:
    if not type(estimator).__module__.startswith("xgboost") or not is_classifier(estimator):
        return False
    classes = np.sort(pd.unique(y))
    return classes.dtype.kind not in "iu" or not np.array_equal(classes, range(len(classes)))


def _fit_pipeline(
    model: Any, X: Any, y: Any, groups: IntArray | None, sample_weight: FloatArray | None
) -> Any:
    *transformers, final_step = [
        step for step in flatten_steps(model) if step not in (None, "passthrough")
    ]
    is_resampled = any(hasattr(step, "fit_resample") for step in transformers)
    max_rows = len(y)
    if is_resampled:  # no imbalanced-learn sampler exceeds n_classes times the largest class count
        class_counts = pd.Series(y).value_counts()
        max_rows = class_counts.max() * len(class_counts)
    needs_stepwise_fit = any(
        isinstance(component, ClassifierWrapper) or _needs_label_encoding(component, y)
        for component in iter_estimators(model)
    )
    if (
        sample_weight is None
        and not needs_stepwise_fit
        and not has_inner_validation(model, max_rows)
    ):
        return model.fit(X, y)
    validation = None
    if is_resampled and uses_validation_split(final_step, max_rows):
        # Split before resampling, so that no validation row is synthetic.
        train, validation = make_validation_split(final_step, y, groups)
        X_val, y_val = index_rows(X, validation), y[validation]
        X, y, groups = index_rows(X, train), y[train], index_rows(groups, train)
    class_counts = pd.Series(y).value_counts()

    groups_dropped = False
    for step in [*transformers, final_step]:
        if groups_dropped and validation is None and has_inner_validation(step, len(y)):
            raise UnsupportedEstimatorError(
                f"A sampler runs before {type(step).__name__}, so groups cannot be routed to its "
                "inner validation. Move the sampler inside it"
            )
        if step is final_step:
            break
        if hasattr(step, "fit_resample"):
            X, y = step.fit_resample(X, y)
            y, groups_dropped, groups = np.asarray(y), groups_dropped or groups is not None, None
        else:
            X = fit_with_metadata(step, "fit_transform", X, y, groups, None)
            X_val = None if validation is None else step.transform(X_val)

    if validation is None:
        fitted = clone_and_fit(final_step, X, y, groups, sample_weight)
    else:  # weight the validation rows to the class prior after resampling
        prior_ratio = pd.Series(y).value_counts() / class_counts
        fitted = fit_with_validation(
            final_step, (X, y), (X_val, y_val, prior_ratio[y_val].to_numpy())
        )
    return replace_last_step(model, fitted)


def replace_last_step(estimator: Any, step: Any) -> Any:
    """Replace a pipeline's final step in place. For any other estimator, return ``step``."""
    if not isinstance(estimator, Pipeline):
        return step
    name, final_step = estimator.steps[-1]
    estimator.steps = [*estimator.steps[:-1], (name, replace_last_step(final_step, step))]
    return estimator


def fit_with_metadata(
    estimator: Any,
    method: str,
    X: Any,
    y: Any,
    groups: IntArray | None,
    sample_weight: FloatArray | None,
) -> Any:
    """Call ``method``, "fit" or "fit_transform", of an estimator that is not a pipeline."""
    if groups is not None:
        require_splitters(estimator)
    components = (
        []
        if isinstance(estimator, FrozenEstimator)
        else list(iter_estimators([*get_shallow_params(estimator).values()]))
    )
    routes_groups = groups is not None and _needs_groups(estimator, components, len(y))
    has_classifiers = any(map(is_classifier, components))
    use_routing = routes_groups or (
        sample_weight is not None
        and has_classifiers
        and not has_fit_parameter(estimator, "sample_weight")
    )
    params: dict[str, Any] = {} if sample_weight is None else {"sample_weight": sample_weight}
    with (
        _restore_params_on_exit(estimator, has_classifiers) as precomputed_cv,
        config_context(enable_metadata_routing=use_routing),
    ):
        needs_encoding = (_needs_label_encoding(component, y) for component in components)
        if routes_groups or sample_weight is not None or any(needs_encoding):
            _wrap_classifiers(estimator, len(y) if routes_groups else None)
        if groups is not None and has_inner_cv(estimator):
            precomputed_cv.splits = list(GroupDisjointCV(estimator.cv).split(X, y, groups))
            estimator.cv = precomputed_cv
        if groups is not None and _requests_groups(estimator, use_routing):
            params["groups"] = groups
        if use_routing and sample_weight is not None and "scoring" in get_shallow_params(estimator):
            estimator.scoring = _request_sample_weight(estimator.scoring)
        return _call_fit_method(estimator, method, X, y, params)


@contextmanager
def _restore_params_on_exit(estimator: Any, has_classifiers: bool) -> Iterator[PrecomputedSplits]:
    """Yield an empty splitter. On exit, restore ``cv`` and ``scoring``, and unwrap classifiers."""
    original_params = {
        name: value for name, value in vars(estimator).items() if name in ("cv", "scoring")
    }
    precomputed_cv = PrecomputedSplits([])
    try:
        yield precomputed_cv
    finally:
        precomputed_cv.splits = []  # otherwise they would be pickled with the model
        vars(estimator).update(original_params)
        if has_classifiers:
            for name, value in vars(estimator).items():
                vars(estimator)[name] = _map_nested(value, _unwrap_classifier)


def _needs_groups(estimator: Any, components: list[Any], n_rows: int) -> bool:
    """Whether any of ``components`` uses groups. A search's grid may enable early stopping."""
    may_stop_early = get_search_estimator(estimator) is not None and any(
        "validation_fraction" in get_shallow_params(component) for component in components
    )
    return (
        may_stop_early
        or has_inner_validation(components, n_rows)
        or any(isinstance(component, ClassifierWrapper) for component in components)
    )


def _call_fit_method(estimator: Any, method: str, X: Any, y: Any, params: dict[str, Any]) -> Any:
    if not hasattr(estimator, method):
        return estimator.fit(X, y, **params).transform(X)
    try:
        return getattr(estimator, method)(X, y, **params)
    except ValueError:
        # A search whose candidates all fail keeps only the messages. Refit to raise the error.
        if get_shallow_params(estimator).get("error_score", "raise") != "raise":
            clone(estimator).set_params(error_score="raise").fit(X, y, **params)
        raise


def _requests_groups(estimator: Any, use_routing: bool) -> bool:
    if not use_routing:
        return bool(has_fit_parameter(estimator, "groups"))
    try:
        request = get_routing_for_object(estimator)
    except NotImplementedError:  # as from AdaBoost
        raise _make_routing_error(find_leaf_classifiers(estimator)[0]) from None
    return any(request.consumes(method, ["groups"]) for method in ("fit", "fit_transform"))


def _request_sample_weight(scoring: Any) -> Any:
    """Copy the scorers of ``scoring``, with a metadata request for ``sample_weight``."""
    if isinstance(scoring, list | tuple | set):
        scoring = {name: name for name in scoring}
    if isinstance(scoring, dict):
        return {name: _request_sample_weight(scorer) for name, scorer in scoring.items()}
    scorer = copy(get_scorer(scoring))
    supports_requests = hasattr(scorer, "set_score_request")
    return scorer.set_score_request(sample_weight=True) if supports_requests else scorer


def _wrap_classifiers(estimator: Any, n_grouped_rows: int | None) -> None:
    """Wrap each nested classifier in a ``RoutingClassifier``, and group each transformer's ``cv``.

    ``n_grouped_rows`` is the number of rows, or None if no groups are routed.
    """

    def wrap_component(component: Any) -> Any:
        if isinstance(component, FrozenEstimator):
            return component
        if is_classifier(component):
            needs_groups = n_grouped_rows is not None and has_inner_validation(
                component, n_grouped_rows
            )
            return RoutingClassifier(component, needs_groups=needs_groups)
        if hasattr(component, "fit") and get_shallow_params(component):
            component = clone(component)
            _wrap_classifiers(component, n_grouped_rows)
            if n_grouped_rows is not None and has_inner_cv(component):
                component.cv = GroupDisjointCV(component.cv)
        return component

    for name, value in get_shallow_params(estimator).items():
        if any(hasattr(component, "fit") for component in iter_estimators(value)):
            setattr(estimator, name, _map_nested(value, wrap_component))


def _unwrap_classifier(value: Any) -> Any:
    """The fitted classifier in a ``RoutingClassifier``, or the unfitted one that it proxies."""
    while isinstance(value, RoutingClassifier) and (
        "estimator_" in vars(value) or value.treat is clone
    ):
        value = vars(value).get("estimator_", value.estimator)
    return value


def _map_nested(value: Any, function: Callable[[Any], Any]) -> Any:
    """Apply ``function`` to ``value``, or to each item of nested lists and tuples."""
    if type(value) in (list, tuple):
        return type(value)(_map_nested(item, function) for item in value)
    return function(value)
