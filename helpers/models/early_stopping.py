"""Grouped validation splits for estimators that hold out rows without a ``cv``, to stop early."""

from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.validation import has_fit_parameter

from ..splitting.holdout import holdout_split
from ..splitting.splitter import Split
from ..validation import Column, IntArray
from .compatibility import UnsupportedEstimatorError, reraise_as_unsupported
from .inspection import get_shallow_params, has_inner_cv, iter_estimators

AUTO_STOPPING_MIN_ROWS = 10_000  # above this, scikit-learn's early_stopping="auto" is on


def uses_validation_split(estimator: Any, n_rows: int) -> bool:
    """Whether, given ``n_rows``, the estimator draws a validation split that no ``cv`` controls."""
    params = get_shallow_params(estimator)
    if params.get("probability") is True or params.get("eval_fraction"):  # SVC, CatBoost
        return True
    if params.get("validation_fraction") is None:
        return False
    early_stopping = params.get("early_stopping", params.get("n_iter_no_change") is not None)
    return n_rows > AUTO_STOPPING_MIN_ROWS if early_stopping == "auto" else bool(early_stopping)


def has_inner_validation(estimator: Any, n_rows: int) -> bool:
    """Whether any component has a ``cv`` or a validation split, which could leak groups."""
    return any(
        has_inner_cv(component) or uses_validation_split(component, n_rows)
        for component in iter_estimators(estimator)
    )


def make_validation_split(estimator: Any, y: Column, groups: IntArray | None) -> Split:
    """The training and validation indices, sized by the estimator's ``validation_fraction``."""
    if not has_fit_parameter(estimator, "X_val"):
        raise UnsupportedEstimatorError(
            f"{type(estimator).__name__} draws its own validation split, which ignores groups and "
            "resampling; disable its early stopping, or calibrate with CalibratedClassifierCV"
        )
    validation_size = estimator.validation_fraction
    fraction = validation_size if isinstance(validation_size, float) else validation_size / len(y)
    with reraise_as_unsupported():
        return holdout_split(
            y, round(1 - fraction, 9), groups=groups, random_state=estimator.random_state
        )


def fit_with_validation(
    model: Any, train_data: tuple[Any, ...], validation_data: tuple[Any, ...]
) -> Any:
    """Fit with early stopping. Each tuple is ``(X, y, sample_weight)``."""
    X_val, y_val, sample_weight = validation_data
    # As on its own validation split, class_weight is keyed by class code.
    if model.class_weight is not None:
        class_weights = compute_sample_weight(
            model.class_weight, np.unique(train_data[1]).searchsorted(y_val)
        )
        sample_weight = class_weights if sample_weight is None else class_weights * sample_weight
    model.set_params(early_stopping=True)
    return model.fit(*train_data, X_val=X_val, y_val=y_val, sample_weight_val=sample_weight)
