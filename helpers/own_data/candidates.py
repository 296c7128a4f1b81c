"""What ``choose_model`` tunes: by default ``RareEventClassifier``, or else the user's learners.

Both give out-of-fold logits, fit a ``Stack`` to them, and build the final model for that stack.
"""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from ..evaluation.cross_validation import fit_fold
from ..evaluation.fitting import Dataset
from ..evaluation.predictions import predict_scores
from ..evaluation.runner import require_learners
from ..models.compatibility import require_trainable
from ..models.fold_fitting import FittedFold, select_oof_logits
from ..models.inspection import find_class_weighting, iter_estimators
from ..models.rare_event import RareEventClassifier, StackTrainer
from ..models.stacking import Stack, compute_log_likelihood
from ..models.strategies import with_strategy
from ..splitting.forward import parse_duration
from ..tables.features import ColumnTypeCoercer, prepare_features, select_columns
from ..validation import FloatArray, IntArray, InvalidInputError, format_values
from .model_file import blank_table
from .reading.table import read_table
from .settings import ParameterError, Settings, Table, add_error_context

MIN_LOG_PROBA = np.log(np.finfo(float).eps)  # as log loss clips it


class FinalModel(NamedTuple):
    """``estimator`` is unfitted. ``to_fit`` is the same, or a fitted and frozen copy."""

    estimator: Any
    to_fit: Any
    description: str


# Part of the saved model's format: if it is renamed or moved, list it in stored_names.py.
def read_features(X: Any, dtypes: dict[str, str], attrs: dict[Any, Any]) -> pd.DataFrame:
    """The model's own columns of ``X``, with text and durations parsed as in training."""
    frame = select_columns(X, list(dtypes)).infer_objects()
    names = [name for name, column in frame.items() if column.dtype.kind in "Om"]
    if not names:
        return frame
    like = blank_table(dtypes, attrs)
    parsed = read_table(frame[names], None, like=like[names], allow_drift=list(map(str, names)))[0]
    return frame.assign(**{str(name): column.to_numpy() for name, column in parsed.items()})


def _make_selector(X: pd.DataFrame) -> FunctionTransformer:
    """A first step that keeps a refit from taking up columns other than those of ``X``."""
    options = {"dtypes": X.dtypes.map(str).to_dict(), "attrs": X.attrs}
    return FunctionTransformer(read_features, kw_args=options)


class StackCandidates(StackTrainer):
    """The base models of ``RareEventClassifier``, on the splits of ``choose_model``."""

    def __init__(self, table: Table, settings: Settings) -> None:
        time_column = settings.time if settings.time in table.X else None
        super().__init__(table.X, table.y, np.ones(len(table.y)), time_column, 0)
        self.names, self.gap = list(self.grids), settings.gap if time_column else None
        if not isinstance(self.gap, str | Real | None):  # the saved model holds no pandas object
            with add_error_context("time and gap"):
                self.gap = parse_duration(self.gap).to_pytimedelta()

    def build_model(self, stack: Stack) -> FinalModel:
        unfitted_pipeline, fitted = (
            make_pipeline(
                _make_selector(self.X),
                RareEventClassifier(time_column=self.time_column, gap=self.gap),
            )
            for _ in range(2)
        )
        fitted[-1].estimator_ = self.refit(stack)
        weights = [f"{name} (weight {w:.2f})" for name, w in fitted[-1].weights_.items()]
        description = f"RareEventClassifier, a stack of {', '.join(weights)}"
        return FinalModel(unfitted_pipeline, FrozenEstimator(fitted), description)


class FittedLearners(NamedTuple):
    """The user's learners, fitted on one fold, with the interface of ``BaseModels``."""

    models: list[Any]
    classes: Any
    log_prior: Any = 0

    def predict_logits(self, X: pd.DataFrame) -> list[FloatArray]:
        probas = (predict_scores(m, "predict_proba", X, self.classes) for m in self.models)
        return [np.log(p.astype(float).clip(np.finfo(float).tiny)).T[None] for p in probas]


class LearnerCandidates:
    """The user's learners, of which the best gets all the weight. None learns a trend in time."""

    def __init__(
        self, learners: Mapping[str, Any], table: Table, settings: Settings, groups: IntArray | None
    ) -> None:
        with add_error_context("learners"):
            require_learners(learners)
            require_trainable(list(learners.values()))
        self.names, self.estimators = list(learners), []
        self.X, self.dataset = table.X, Dataset(table.X, table.y, groups)
        self.classes, self.y = np.unique(table.y, return_inverse=True)
        for name, learner in learners.items():
            if find_class_weighting(learner) or not hasattr(learner, "predict_proba"):
                raise ParameterError(
                    f"Learner {name!r} must give probabilities, without weights or resampling."
                )
            components = iter_estimators(learner)
            if any(
                isinstance(component, Pipeline | RareEventClassifier) for component in components
            ):
                is_timed = getattr(learner, "time_column", None) is not None
                names = [column for column in table.X if column != settings.time or is_timed]
                steps = [_make_selector(table.X[names])]
            else:
                coercer = ColumnTypeCoercer(settings.time, clip_numbers=True)
                steps = [_make_selector(table.X), coercer, prepare_features()[-1]]
            self.estimators.append(make_pipeline(*steps, learner))

    def fit_base_models(self, rows: IntArray) -> FittedLearners:
        models = []
        for name, estimator in zip(self.names, self.estimators, strict=True):
            with add_error_context(f"the learner {name!r}"):
                try:
                    seeded_estimator = with_strategy(estimator, "all", random_state=0)
                    models.append(fit_fold(seeded_estimator, self.dataset, rows))
                except (TypeError, ValueError) as error:
                    raw_columns = [n for n, c in self.X.items() if c.dtype.kind != "f" or c.hasnans]
                    if (
                        isinstance(error, InvalidInputError)
                        or not raw_columns
                        or len(estimator) > 2
                    ):
                        raise
                    raise InvalidInputError(
                        f"A pipeline gets {format_values(raw_columns)} as text, dates or missing "
                        f"values, and failed ({error}). Start it with prepare_features()"
                    ) from error
        return FittedLearners(models, self.classes)

    def tune(self, folds: Sequence[FittedFold], train: IntArray) -> Stack | None:
        """None if no row of ``train`` has an out-of-fold prediction."""
        logits, rows = select_oof_logits(folds, train)
        scores = [compute_log_likelihood(path.clip(MIN_LOG_PROBA), self.y[rows]) for path in logits]
        weights = np.eye(len(logits))[np.argmax(scores)]
        return Stack([0] * len(logits), weights, np.zeros((1, 1))) if len(rows) else None

    def build_model(self, stack: Stack) -> FinalModel:
        best_index = stack.weights.argmax()
        return FinalModel(
            self.estimators[best_index], self.estimators[best_index], self.names[best_index]
        )
