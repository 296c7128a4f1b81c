"""The base class of the meta-estimators: input validation, and delegation to ``estimator_``."""

from copy import deepcopy
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.utils import check_consistent_length, column_or_1d, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from ..validation import (
    Column,
    FloatArray,
    IntArray,
    InvalidInputError,
    encode_groups,
    format_values,
    require_columns,
)


def align_columns(model: Any, X: Any) -> Any:
    """Reorder a DataFrame's columns as in training. LightGBM would match them by position."""
    if not hasattr(X, "columns") or not hasattr(model, "feature_names_in_"):
        return X
    expected, actual = (
        [str(name).replace(" ", "_") for name in names]  # as LightGBM stores them
        for names in (model.feature_names_in_, X.columns)
    )
    columns = dict(zip(actual, X.columns, strict=True))
    is_comparable = len(expected) == len(actual) == len(columns)
    if expected == actual or not is_comparable or columns.keys().isdisjoint(expected):
        return X
    require_columns(expected, columns)
    return X[[columns[name] for name in expected]]


def available_if_delegated(method: str) -> Any:
    """Make a wrapper's method exist only if its inner classifier has one of this name."""
    return available_if(lambda self: hasattr(self._get_delegate(), method))


# Part of the saved model's format: if it is renamed or moved, list it in stored_names.py.
class ClassifierWrapper(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Checks the input, trains by a subclass's ``_train``, and predicts with ``estimator_``."""

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True, "sample_weight": True}
    __metadata_request__score: ClassVar[dict[str, bool]] = {"sample_weight": True}
    estimator: Any

    def _train(
        self, X: Any, y: Any, groups: IntArray | None, sample_weight: FloatArray | None
    ) -> Any:
        """The fitted classifier that becomes ``estimator_``."""
        raise NotImplementedError

    def fit(
        self,
        X: Any,
        y: Column,
        *,
        groups: Column = None,
        sample_weight: Any = None,
        **fit_params: Any,
    ) -> Self:
        """Fit. ``groups`` stay disjoint in every inner validation split.

        ``sample_weight`` reaches the classifier, and the scorers of a search, but not the earlier
        steps of a pipeline. Any other keyword raises, since the strategy would not apply to it.
        """
        if fit_params:
            raise InvalidInputError(
                f"fit takes only groups and sample_weight, not {format_values(fit_params)}. For "
                "early stopping, use an estimator with its own validation split, such as "
                "HistGradientBoostingClassifier."
            )
        y = column_or_1d(y, warn=True)
        weights = None if sample_weight is None else column_or_1d(sample_weight, dtype=float)
        check_consistent_length(X, y, weights)
        check_classification_targets(pd.unique(y).repeat(3))  # far quicker than on every row
        self.estimator_ = self._train(X, y, encode_groups(groups, len(y)), weights)
        return self

    def _delegates_attribute(self, name: str) -> bool:
        """Whether the fitted attribute ``name`` of ``estimator_`` is valid for the wrapper too."""
        return True

    def __getattr__(self, name: str) -> Any:
        is_fitted_attribute = (
            name.endswith("_") and not name.startswith("_") and "estimator_" in vars(self)
        )
        if is_fitted_attribute and self._delegates_attribute(name):
            return getattr(self.estimator_, name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state.pop("_coded", False):  # a saved model of version 1 recoded labels at the top
            encoded = LabelEncodedClassifier(state["estimator"])
            encoded.estimator_, encoded.classes_ = state["estimator_"], state["_labels"]
            state["estimator_"] = encoded
        super().__setstate__(state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = deepcopy(get_tags(self.estimator).input_tags)
        return tags

    def _get_delegate(self) -> Any:
        """The classifier that predicts, or, before fitting, one with the same methods."""
        return vars(self).get("estimator_", self.estimator)

    def _call_estimator(self, method: str, X: Any) -> Any:
        check_is_fitted(self)
        return getattr(self.estimator_, method)(align_columns(self.estimator_, X))

    def predict(self, X: Any) -> Any:
        """The class of each row."""
        return np.ravel(self._call_estimator("predict", X))  # CatBoost may give a column

    @available_if_delegated("predict_proba")  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        """Each row's probabilities, in the order of ``classes_``."""
        return self._call_estimator("predict_proba", X)

    @available_if_delegated("decision_function")  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Any:
        """The scores of ``estimator_``."""
        return self._call_estimator("decision_function", X)


# Part of the saved model's format: if it is renamed or moved, list it in stored_names.py.
class LabelEncodedClassifier(ClassifierWrapper):
    """Encodes the labels for a classifier that requires 0, 1, 2, ..., as XGBoost's does."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def _train(
        self, X: Any, y: Any, groups: IntArray | None, sample_weight: FloatArray | None
    ) -> Any:
        self.classes_, codes = np.unique(y, return_inverse=True)
        return clone(self.estimator).fit(X, codes, sample_weight=sample_weight)

    def predict(self, X: Any) -> Any:
        codes = super().predict(X)
        return self.classes_[codes]
