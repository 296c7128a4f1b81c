"""The fits of the benchmark studies."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from threadpoolctl import threadpool_limits

from helpers import compare_splits, max_train_ratio, with_strategy
from helpers.evaluation.metrics import MetricSet
from helpers.models.decision_rules import PriorAdjustedClassifier
from helpers.models.strategies import STRATEGIES
from helpers.splitting.sampling import make_rng, sample_stratified
from helpers.validation import FloatArray, IntArray, encode_labels

from . import benchmark_folds, sets

LOSSES = {"neg_log_loss": "log_skill", "neg_brier_score": "brier_skill", "neg_cost": "cost_saved"}
N_BINS = 10
MIN_BLOCKS = 6  # per class in training, for a search nested in five threshold-tuning folds


def describe_dataset(dataset: str) -> pd.DataFrame:
    """Return the size and class distribution of a data set, as tidy scores."""
    task = sets.load_task(dataset)
    class_counts = np.bincount(task.y)
    statistics = {
        "rows": class_counts.sum(),
        "classes": len(class_counts),
        "rare_rows": class_counts.min(),
        "imbalance": class_counts.max() / class_counts.min(),
        "limit": max_train_ratio(task.y),
        "repeated": task.X.duplicated().mean(),
        "grouped": task.groups is not None,
        "left_out": len(task.y) - sum(map(len, benchmark_folds.make_fold(task, 0))),
    }
    return pd.DataFrame(
        {"metric": list(statistics), "value": map(float, statistics.values()), "note": ""}
    )


def compute_calibration_error(is_event: IntArray, proba: FloatArray) -> float:
    """Return the expected calibration error over ``N_BINS`` quantile bins of ``proba``."""
    edges = np.quantile(proba, np.arange(1, N_BINS) / N_BINS)
    bin_errors = np.bincount(edges.searchsorted(proba), proba - is_event)
    return float(np.abs(bin_errors).sum() / len(is_event))


def _convert_to_skill(scores: pd.DataFrame) -> pd.DataFrame:
    """Replace each loss by 1 - loss / null model's loss, which is comparable across data sets."""
    skill = 1 - scores.value / scores.featureless
    value = skill.where(scores.metric.isin(LOSSES), scores.value)
    return scores.assign(value=value, metric=scores.metric.replace(LOSSES))


class PriorCorrectedUnderSampler(PriorAdjustedClassifier):
    """Random undersampling, with probabilities corrected to the training data's class prior."""

    def _train(
        self, X: Any, y: Any, groups: IntArray | None, sample_weight: FloatArray | None
    ) -> Any:
        self.costs_ = np.unique(y, return_counts=True)[1]
        return clone(self.estimator).fit(X, y, groups=groups)


COMPARED_STRATEGIES: dict[str, Any] = {name: name for name in STRATEGIES} | {
    "balanced_corrected": lambda learner: PriorCorrectedUnderSampler(
        with_strategy(learner, "balanced")
    )
}


def compare_strategies(
    name: str, repeat: int, learners: Mapping[str, Any], metrics: Sequence[str], cost: float
) -> pd.DataFrame:
    """Score every strategy on one fold. ``cost`` is that of a missed minority-class row."""
    with threadpool_limits(1):
        X, y, blocks, train, test = benchmark_folds.prepare_fold(name, repeat)
    minority_class = int(np.bincount(y).argmin())
    n_blocks = pd.Series(blocks[train]).groupby(y[train]).nunique().min()
    use_groups = blocks.max() + 1 < len(y) and n_blocks >= MIN_BLOCKS

    def score_calibration(model: Any, X: Any, y: Any) -> float:
        # A small random draw may have missed some classes.
        is_minority = model.classes_ == minority_class
        return -compute_calibration_error(y == minority_class, model.predict_proba(X) @ is_minority)

    scores = compare_splits(
        X,
        y,
        learners,
        groups=blocks if use_groups else None,
        cv=[(train, test)],
        strategies=COMPARED_STRATEGIES,
        metrics={**{name: name for name in metrics}, "neg_calibration_error": score_calibration},
        costs={minority_class: cost},
        random_state=repeat,
    )
    columns = ["learner", "strategy", "n_train", "n_test", "metric", "value", "note"]
    return _convert_to_skill(scores)[columns].assign(repeat=repeat)


def compare_budgets(
    name: str,
    repeat: int,
    learners: Mapping[str, Any],
    budgets: Sequence[int],
    prevalences: Sequence[float],
) -> pd.DataFrame:
    """Train on each budget of rows at each prevalence, with prior correction.

    The natural prevalence is stored as 0. A budget is skipped unless the training rows can supply
    it at all ``prevalences``.
    """
    with threadpool_limits(1):
        X, y, _, train, test = benchmark_folds.prepare_fold(name, repeat)
    class_counts = np.bincount(y[train])
    class_prior = class_counts / class_counts.sum()
    scorers = MetricSet(["roc_auc", "average_precision", "neg_log_loss"], encode_labels(y))
    null_scores = scorers.score_null_model(y[train], X[test], y[test])
    feasible_budgets = [
        budget for budget in budgets if budget * max(prevalences) <= class_counts[1]
    ]
    records = []
    for budget, prevalence, title in product(feasible_budgets, [0, *prevalences], learners):
        n_events = max(1, round(budget * (prevalence or class_prior[1])))
        counts = np.array([budget - n_events, n_events])
        sample_indices = train[sample_stratified(y[train], counts, make_rng(repeat))]
        with threadpool_limits(1):
            model = with_strategy(learners[title], "all", random_state=repeat)
            model.fit(X[sample_indices], y[sample_indices])
            corrected_model = PriorAdjustedClassifier(
                FrozenEstimator(model), dict(enumerate(class_prior / counts))
            )
            scores = scorers.score(
                corrected_model.fit(X[sample_indices], y[sample_indices]), X[test], y[test]
            )
        n_screened = round((counts / class_prior).max())
        tags = {"learner": title, "budget": budget, "mix": prevalence, "screened": n_screened}
        for metric, (value, note) in scores.items():
            score = {
                "metric": metric,
                "value": value,
                "featureless": null_scores[metric],
                "note": note,
            }
            records.append({**tags, **score})
    return _convert_to_skill(pd.DataFrame(records))
