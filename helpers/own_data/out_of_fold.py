"""Cross-validate the candidates, and tune them, with one fit for each fold."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..evaluation.cross_validation import get_cluster_ids
from ..evaluation.fitting import Dataset
from ..evaluation.pooling import predict_out_of_fold, select_reference
from ..evaluation.predictions import Predictions, align_class_columns
from ..models.fold_fitting import FittedFold, fit_folds
from ..models.stacking import Stack
from ..running.workers import make_progress_bar
from ..splitting.splitter import Split
from ..validation import IntArray
from . import suspect_columns
from .candidates import LearnerCandidates, StackCandidates
from .duplicates import find_copies
from .performance import Performance
from .settings import Settings, Table
from .splits import make_test_splits


class Result(NamedTuple):
    """Out-of-fold predictions. ``stack`` is tuned on all rows, ``fold_stacks`` without a fold."""

    folds: list[FittedFold]
    stack: Stack
    fold_stacks: list[Stack]
    predictions: Predictions
    cluster_ids: list[IntArray]

    @property
    def splits(self) -> list[Split]:
        return [fold.split for fold in self.folds]


class CrossValidator:
    """One table and its candidates, with the ways in which its rows depend on each other."""

    def __init__(
        self, table: Table, settings: Settings, learners: Mapping[str, Any] | None
    ) -> None:
        self.table, self.settings = table, settings
        self.performance = Performance(table, settings)
        self.copy_ids = find_copies(table, settings.duplicates)
        self.is_original = ~pd.Index(self.copy_ids).duplicated()
        self.cluster_columns = suspect_columns.find_cluster_columns(table, self.is_original)
        # The groups for a learner's inner folds; and every grouping that the intervals allow for.
        self.groups = (
            self.copy_ids if table.groups is None and not self.is_original.all() else table.groups
        )
        self.cluster_ids = [
            self.copy_ids if self.groups is None else self.groups,
            *self.cluster_columns.values(),
        ]
        self.candidates: Any = (
            StackCandidates(table, settings)
            if learners is None
            else LearnerCandidates(learners, table, settings, self.groups)
        )

    def fit_folds(self, groups: IntArray | None, copy_ids: IntArray) -> list[FittedFold]:
        """Fit on splits in which no test row has its group, or a copy, among the training rows."""
        splits = make_test_splits(self.table, groups, copy_ids, self.settings.gap)
        progress = make_progress_bar(splits, desc="testing")
        return fit_folds(self.candidates, progress, select_reference(splits, self.table.y))

    def predict_folds(self, folds: Sequence[FittedFold], stacks: Sequence[Stack]) -> Predictions:
        """The pooled predictions of each fold's models, under its stack and the decision rule."""
        y, classes, fold_models = self.table.y, self.performance.classes, []
        for (split, models, rows, logits), stack in zip(folds, stacks, strict=True):
            proba = np.zeros((len(y), len(classes)))
            proba[rows] = align_class_columns(
                stack.predict_proba(logits, models.log_prior), self.candidates.classes, classes
            )
            train, test = split
            reference = rows[len(test) :] if len(rows) > len(test) else test
            fold_models.append((self.performance.fit_rule(proba, train), split, reference))
        return predict_out_of_fold(Dataset(np.arange(len(y)), y), classes, fold_models)

    def tune_and_predict(
        self, folds: list[FittedFold], other_folds: Sequence[FittedFold] = ()
    ) -> Result:
        """Tune on ``folds`` and ``other_folds``, and predict the test rows of ``folds``.

        A fold's stack is fitted to the out-of-fold logits of its own training rows, and so to none
        of its test labels. The models that gave those logits did train on the fold.
        """
        tuning_folds = [*folds, *other_folds]
        stack = self.candidates.tune(tuning_folds, np.arange(len(self.table.y)))
        fold_stacks = [self.candidates.tune(tuning_folds, fold.split[0]) or stack for fold in folds]
        predictions = self.predict_folds(folds, fold_stacks)
        cluster_ids = get_cluster_ids([fold.split for fold in folds], self.cluster_ids[0])
        cluster_ids += [codes[predictions.rows] for codes in self.cluster_ids[1:]]
        return Result(folds, stack, fold_stacks, predictions, cluster_ids)

    def compare_candidates(self, result: Result) -> pd.DataFrame:
        """The scores of each candidate alone, and of the null model."""
        models, names = {}, self.candidates.names
        for name, weights in zip(names, np.eye(len(names)), strict=True):
            single_model_stack = replace(
                result.stack, weights=weights, intercept=0 * result.stack.intercept
            )
            models[name] = self.predict_folds(
                result.folds, [single_model_stack] * len(result.folds)
            )
        null_model = self.performance.make_null_predictions(result.predictions)
        return self.performance.tabulate_goals(models | {"no features": null_model})
