"""One worker's task: fit a classifier, and score it in every trial that shares the fit."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.utils import get_tags

from ..models.compatibility import UnsupportedEstimatorError
from ..models.inspection import flatten_steps, get_shallow_params, iter_estimators
from ..models.metadata_routing import clone_and_fit, index_rows
from ..running.cores import limit_parallelism, set_one_thread
from ..validation import IntArray
from .metrics import MetricSet, Score

TrialResult: TypeAlias = tuple[int, dict[str, Score]]  # n_train, and the scores by metric


@dataclass(frozen=True)
class Dataset:
    """The rows of one experiment, with decoded labels and encoded groups."""

    X: Any
    y: NDArray[Any]
    groups: IntArray | None = None

    def select_features(self, learner: Any, rows: IntArray, train: IntArray) -> Any:
        """``X[rows]``; for a precomputed kernel, only the columns ``train``."""
        if not get_tags(learner).input_tags.pairwise:
            return index_rows(self.X, rows)
        return index_rows(self.X if issparse(self.X) else np.asarray(self.X), rows)[:, train]


@dataclass(frozen=True)
class Trial:
    """One classifier, trained on some rows and scored on others."""

    tags: Mapping[str, Any]  # the columns that identify this trial in the scores
    model: Any  # trials with this same object and the same training rows share one fit
    train: IntArray
    test: IntArray
    wrap_fitted: Callable[[Any], Any] | None = None  # wraps the fitted model for scoring


def count_sampled_rows(model: Any) -> int | None:
    """How many rows the innermost sampling classifier kept, if there is one."""
    attributes = vars(flatten_steps(model)[-1])
    if "sample_indices_" in attributes:
        return len(attributes["sample_indices_"])
    inner_estimator = attributes.get("best_estimator_", attributes.get("estimator_"))
    return None if inner_estimator is None else count_sampled_rows(inner_estimator)


def clone_with_ovr_scores(model: Any) -> Any:
    """A clone whose ``decision_function`` is one-vs-rest. Its predictions are unchanged."""
    model = clone(model)
    for estimator in iter_estimators(model):
        if "decision_function_shape" in get_shallow_params(estimator):
            estimator.set_params(decision_function_shape="ovr")
    return model


def fit_and_score(
    dataset: Dataset, metrics: MetricSet, trials: Sequence[Trial]
) -> list[TrialResult]:
    """Fit the model that ``trials`` share, and return the result of each trial."""
    learner, train = trials[0].model, trials[0].train

    def make_unsupported_result(error: UnsupportedEstimatorError) -> TrialResult:
        return len(train), dict.fromkeys(metrics.definitions, (np.nan, f"not applicable: {error}"))

    def score_trial(trial: Trial) -> TrialResult:
        try:
            final_model = (
                trial.wrap_fitted(FrozenEstimator(model)).fit(X, y) if trial.wrap_fitted else model
            )
        except UnsupportedEstimatorError as error:
            return make_unsupported_result(error)
        scores = metrics.score(
            final_model, dataset.select_features(learner, trial.test, train), dataset.y[trial.test]
        )
        if np.max(getattr(model, "class_prior_", 0)) == 1:
            note = "the training rows held one class, which was then always predicted"
            scores = {name: (value, note) for name, (value, _) in scores.items()}
        return count_sampled_rows(model) or len(train), scores

    X, y = dataset.select_features(learner, train, train), dataset.y[train]
    # Many learners reject single-class training data, and none can beat a constant on it.
    estimator = clone_with_ovr_scores(DummyClassifier() if (y == y[0]).all() else learner)
    set_one_thread(estimator)
    with limit_parallelism():
        try:
            model = clone_and_fit(estimator, X, y, index_rows(dataset.groups, train))
        except UnsupportedEstimatorError as error:
            return [make_unsupported_result(error)] * len(trials)
        return [score_trial(trial) for trial in trials]
