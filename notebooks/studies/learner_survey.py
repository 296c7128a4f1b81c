"""scikit-learn's classifiers that give probabilities, on all rows and in ``Downsampled``."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.utils import all_estimators
from threadpoolctl import threadpool_limits

from helpers import Downsampled
from helpers.models.compatibility import UnsupportedEstimatorError

LINEAR = LogisticRegression()
REQUIRED_PARAMS: dict[str, dict[str, Any]] = {  # to fit, or to have predict_proba
    "CategoricalNB": {"min_categories": 17},
    "FixedThresholdClassifier": {"estimator": LINEAR},
    "MLPClassifier": {"hidden_layer_sizes": 16},
    "NuSVC": {"probability": True, "nu": 0.02},
    "OneVsRestClassifier": {"estimator": LINEAR},
    "RadiusNeighborsClassifier": {"radius": 2, "outlier_label": "most_frequent"},
    "SGDClassifier": {"loss": "log_loss"},
    "SVC": {"probability": True},
    "SelfTrainingClassifier": {"estimator": LINEAR},
    "StackingClassifier": {"estimators": [("linear", LINEAR)]},
    "TunedThresholdClassifierCV": {"estimator": LINEAR},
    "VotingClassifier": {"estimators": [("linear", LINEAR)], "voting": "soft"},
}
# These are multi-output, or have no predict_proba.
EXCLUDED_NAMES = "Chain", "MultiOutput", "OneVsOne", "OutputCode"
QUADRATIC_LEARNERS = "GaussianProcess", "Label", "NuSVC", "Radius", "SVC"
COUNT_LEARNERS = "CategoricalNB", "ComplementNB", "MultinomialNB"


def list_learners() -> dict[str, Any]:
    """Return classifiers by name, with ``REQUIRED_PARAMS`` and 20 estimators per ensemble."""
    learners: dict[str, Any] = {}
    for name, estimator_class in all_estimators("classifier"):
        if not any(substring in name for substring in EXCLUDED_NAMES):
            with warnings.catch_warnings(action="ignore"):  # of those that are deprecated
                learner = estimator_class(**REQUIRED_PARAMS.get(name, {}))
            overrides = {"n_estimators": 20, "random_state": 0}
            learner.set_params(**{k: v for k, v in overrides.items() if k in learner.get_params()})
            learners |= {name: learner} if hasattr(learner, "predict_proba") else {}
    return learners


@threadpool_limits.wrap(1)  # type: ignore[untyped-decorator]
def run_trial(learner: str) -> pd.DataFrame:
    """Return the mean probability and average precision on test rows.

    ``QUADRATIC_LEARNERS`` get a small sample with a prevalence of 3%.
    """
    n_rows, prevalence = (
        (3000, 0.03) if learner.startswith(QUADRATIC_LEARNERS) else (120_000, 0.009)
    )
    options = {"n_features": 6, "n_informative": 6, "n_redundant": 0, "flip_y": 0}
    X, y = make_classification(n_rows + 30_000, weights=[1 - prevalence], random_state=0, **options)
    X = (X + 8).clip(0, 16).round() if learner in COUNT_LEARNERS else X
    estimator, records = list_learners()[learner], []
    models = {
        "all rows": estimator,
        "default": Downsampled(estimator, random_state=0),
        "ratio of 10": Downsampled(estimator, ratio=10, random_state=0),
    }
    for method, model in models.items():
        try:
            with warnings.catch_warnings(action="ignore"):
                fitted = clone(model).fit(X[:n_rows], y[:n_rows])
                proba = np.nan_to_num(fitted.predict_proba(X[n_rows:])[:, 1])
            n_kept = len(getattr(fitted, "sample_indices_", range(n_rows)))
            values = [n_kept / n_rows, proba.mean(), average_precision_score(y[n_rows:], proba)]
            note = ""
        except UnsupportedEstimatorError as error:
            values, note = [np.nan] * 3, str(error)
        metrics = ["rows kept", "mean risk", "average_precision"]
        records += [(method, *pair, note) for pair in zip(metrics, values, strict=True)]
    return pd.DataFrame(records, columns=["method", "metric", "value", "note"])
