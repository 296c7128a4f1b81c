"""Checks that an estimator supports a strategy. Each error names the component and a remedy."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from inspect import currentframe
from traceback import walk_stack
from typing import Any

import sklearn
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import (
    FixedThresholdClassifier,
    PredefinedSplit,
    TunedThresholdClassifierCV,
)
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier, OutputCodeClassifier
from sklearn.preprocessing import TargetEncoder
from sklearn.utils import get_tags

from ..validation import InvalidInputError, format_values
from .inspection import (
    find_class_weighting,
    find_leaf_classifiers,
    has_inner_cv,
    is_classifier,
    iter_estimators,
)

ENSEMBLES = VotingClassifier, StackingClassifier, BaggingClassifier
BINARY_REDUCTIONS = OneVsRestClassifier, OneVsOneClassifier, OutputCodeClassifier


class UnsupportedEstimatorError(InvalidInputError):
    """The estimator does not support a strategy. A comparison records this as a note."""


@contextmanager
def reraise_as_unsupported() -> Iterator[None]:
    """Convert the ``InvalidInputError`` of an infeasible inner split to its unsupported form."""
    try:
        yield
    except InvalidInputError as error:
        raise UnsupportedEstimatorError(
            f"the estimator's inner validation cannot be split by groups. {error}"
        ) from None


def require_no_class_weighting(estimator: Any) -> None:
    """Raise if the estimator changes the class prior, which must be changed only once."""
    if param_name := find_class_weighting(estimator):
        raise UnsupportedEstimatorError(
            f"the estimator's {param_name} has already shifted its class prior; remove it"
        )


def require_no_correction(estimator: Any) -> None:
    """Raise if a nested decision rule assumes that training keeps the class prior."""
    components = iter_estimators(estimator)
    if any(getattr(component, "assumes_training_prior", False) for component in components):
        raise UnsupportedEstimatorError(
            "the estimator's strategy has already corrected for the class prior; remove it"
        )


def require_trainable(estimator: Any) -> None:
    """Raise for a frozen classifier, which would ignore any change to the training."""
    if any(isinstance(leaf, FrozenEstimator) for leaf in find_leaf_classifiers(estimator)):
        raise UnsupportedEstimatorError(
            "a FrozenEstimator cannot be refitted; pass the estimator that it wraps"
        )


def require_predict_proba(model: Any) -> Any:
    """Return the fitted ``model``, or raise if it has no ``predict_proba``."""
    if not hasattr(model, "predict_proba"):
        classifiers = filter(is_classifier, iter_estimators(model, opaque_types=()))
        *_, innermost = (
            model,
            *(classifier for classifier in classifiers if not hasattr(classifier, "predict_proba")),
        )
        raise UnsupportedEstimatorError(
            f"{type(innermost).__name__} does not implement predict_proba, which is required; "
            "wrap it in CalibratedClassifierCV"
        )
    return model


def require_row_subsettable(estimator: Any) -> None:
    """Raise if the estimator cannot be fitted on a subset of the rows."""
    if get_tags(estimator).input_tags.pairwise:
        raise UnsupportedEstimatorError(
            "the rows of a precomputed kernel cannot be resampled; pass features as X"
        )
    require_no_predefined_splits(estimator)


def require_no_predefined_splits(estimator: Any) -> None:
    """Raise if an inner ``cv`` lists row indices, which are invalid for a subset of the rows."""
    for component in filter(has_inner_cv, iter_estimators(estimator)):
        if isinstance(component.cv, Iterable | PredefinedSplit):
            raise UnsupportedEstimatorError(
                f"the cv of {type(component).__name__} lists row indices, but it is fitted on a "
                "subset of the rows; set cv to a splitter or a number of folds. To tune in time, "
                "sort the rows by time, and use cv=TimeSeriesSplit()"
            )


def require_no_decision_rule(estimator: Any) -> None:
    """Raise for a nested threshold or cost rule, which corrected probabilities would override."""
    for component in iter_estimators(estimator):
        is_threshold = isinstance(component, FixedThresholdClassifier | TunedThresholdClassifierCV)
        if is_threshold or getattr(component, "has_decision_rule", False):
            raise UnsupportedEstimatorError(
                f"the decision rule of {type(component).__name__} would be lost when the "
                "probabilities are corrected; make it the outermost estimator, or remove it"
            )


def _iter_fitting_estimators() -> Iterator[Any]:
    """The estimators whose ``fit`` is on the call stack, the only sign that a nested one gets."""
    for frame, _ in walk_stack(currentframe()):
        if frame.f_code.co_name in ("fit", "_fit"):
            yield frame.f_locals.get("self")


def require_no_outer_calibrator() -> None:
    """Refuse ``shares`` within a calibrator, which would restore the priors of its own rows."""
    if any(isinstance(owner, CalibratedClassifierCV) for owner in _iter_fitting_estimators()):
        raise UnsupportedEstimatorError(
            "CalibratedClassifierCV would undo shares; wrap it in with_strategy instead"
        )


def require_original_labels(class_labels: Iterable[Any]) -> None:
    """Refuse ``costs`` or ``shares`` for ``class_labels`` in an ensemble that recodes labels.

    An ensemble passes its members the codes 0, 1, ..., which look like labels.
    """
    for owner in _iter_fitting_estimators():
        if isinstance(owner, ENSEMBLES + BINARY_REDUCTIONS):
            classes = list(vars(owner).get("classes_", []))
            is_reduced = isinstance(owner, BINARY_REDUCTIONS) and len(classes) > 2
            recoded_labels = [
                label for code, label in enumerate(classes) if is_reduced or label != code
            ]
            if any(label in class_labels for label in recoded_labels):
                raise UnsupportedEstimatorError(
                    f"{type(owner).__name__} recodes the labels, so costs and shares for "
                    f"{format_values(class_labels)} would apply to other classes; wrap it in "
                    "with_strategy instead"
                )


def require_splitters(estimator: Any) -> None:
    """Raise if a component cannot take a splitter as ``cv``, which a grouped fit requires."""
    component_types = map(type, iter_estimators(estimator))
    if sklearn.__version__.startswith("1.8.") and TargetEncoder in component_types:
        raise UnsupportedEstimatorError(
            "TargetEncoder supports groups only from scikit-learn 1.9 on"
        )
