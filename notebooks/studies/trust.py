"""The runs of the studies that test intervals and advice."""

from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import norm
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from helpers import (
    HoldoutSplit,
    compare_splits,
    recommend,
    score_model,
    summarize_splits,
    with_strategy,
)
from helpers.evaluation.metrics import MetricSet
from helpers.models.inspection import flatten_steps
from helpers.validation import FloatArray, IntArray, encode_labels

from . import simulations

COSTS = {1: 20}
TESTED_METRICS = ["recall", "balanced_accuracy", "roc_auc", "average_precision", "neg_log_loss"]
N_HALF_SPLITS = 5
POPULATION_SIZE = 1_000_000


def _compute_conservative_half_width(
    compare: Any, X: Any, y: IntArray, sample: int
) -> "pd.Series[float]":
    """Return Nadeau and Bengio's half-width, from differences between disjoint halves of the data.

    Each half has as many test rows as the full sample.
    """
    differences = []
    for halves in HoldoutSplit(N_HALF_SPLITS, train_ratio=0.5, random_state=sample).split(X, y):
        scores = (compare(X[rows], y[rows], train_ratio=0.6) for rows in halves)
        first_differences, second_differences = (
            summarize_splits(half_scores).mean_diff for half_scores in scores
        )
        differences.append(first_differences - second_differences)
    return pd.Series(norm.ppf(0.975) * np.sqrt(np.mean(np.square(differences), axis=0) / 2))


def measure_difference_intervals(
    n_events: int,
    prevalence: float,
    grouping: str,
    learner: Any,
    sample: int,
    *,
    include_z: bool = False,
) -> pd.DataFrame:
    """Return differences from all rows, with our half-widths and Nadeau and Bengio's."""
    X, y, groups = simulations.simulate_sparse_signal(n_events, prevalence, grouping, sample)
    strategies = ["all", "balanced", "class_weight", "prior_corrected"]
    options: dict[str, Any] = {"groups": groups, "costs": COSTS, "random_state": sample}
    compare: Any = partial(compare_splits, learners={"": learner}, strategies=strategies, **options)
    scores = compare(X, y).drop(columns="span")  # or an interval could be clipped on one side
    adjusted_summary, unadjusted_summary = (
        summarize_splits(s) for s in (scores, scores.drop(columns="imbalance"))
    )
    quantities = {
        "difference": adjusted_summary.mean_diff,
        "margin": adjusted_summary.high - adjusted_summary.mean_diff,
        "plain margin": unadjusted_summary.high - unadjusted_summary.mean_diff,
    }
    if include_z:
        quantities["conservative Z"] = _compute_conservative_half_width(compare, X, y, sample)
    tables = (
        adjusted_summary.assign(quantity=name, value=values.round(5))
        for name, values in quantities.items()
    )
    table = pd.concat(tables).query("strategy != 'all'")
    return table[["strategy", "quantity", "metric", "value", "note"]]


def compute_coverage_and_power(runs: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the coverage and the power of each type of interval, for each design cell."""
    keys = ["metric", "case", "grouping", "strategy"]
    half_widths = runs.pivot(index=[*keys, "sample"], columns="quantity", values="value").dropna()
    difference = half_widths.pop("difference")
    error = (difference - difference.groupby(keys).transform("mean")).abs()
    is_covered, excludes_zero = (
        half_widths.ge(error, axis=0),
        half_widths.lt(difference.abs(), axis=0),
    )
    return is_covered.groupby(keys).mean(), excludes_zero.groupby(keys).mean()


@lru_cache(1)
def _fit_reference_model(prevalence: float, auc: float, grouped: bool) -> tuple[Any, FloatArray]:
    """Return a fitted model, and its true scores, estimated on ``POPULATION_SIZE`` rows."""
    X, y, _ = simulations.simulate_known_auc(
        POPULATION_SIZE, prevalence, auc, grouped, seed=POPULATION_SIZE
    )
    model = with_strategy(LogisticRegression(), "min_cost", costs=COSTS).fit(X[::20], y[::20])
    scores = MetricSet(TESTED_METRICS, encode_labels(y), costs=COSTS).score(model, X, y)
    return model, np.array([value for value, _ in scores.values()])


def _compute_coverage(intervals: Sequence[pd.DataFrame], true_scores: FloatArray) -> pd.DataFrame:
    """Return the coverage among the defined scores. A missing interval does not cover."""
    coverage_flags = [
        ((t.low <= true_scores) & (true_scores <= t.high)).where(t.value.notna()) for t in intervals
    ]
    coverage = pd.DataFrame(coverage_flags, dtype=float).mean()
    return pd.DataFrame({"metric": intervals[0].metric, "value": coverage, "note": ""})


@threadpool_limits.wrap(1)  # type: ignore[untyped-decorator]
def measure_score_coverage(
    n_events: int, prevalence: float, auc: float, grouped: bool, samples: int
) -> pd.DataFrame:
    """Return the coverage of ``score_model``'s intervals, on test sets with about ``n_events``."""
    model, true_scores = _fit_reference_model(prevalence, auc, grouped)
    intervals = []
    for seed in range(samples):
        X, y, groups = simulations.simulate_known_auc(
            round(n_events / prevalence), prevalence, auc, grouped, seed
        )
        options: dict[str, Any] = {"metrics": TESTED_METRICS, "costs": COSTS, "random_state": seed}
        intervals.append(score_model(model, X, y, groups=groups, pos_label=1, **options))
    return _compute_coverage(intervals, true_scores)


def measure_false_advice(
    n_events: int, prevalence: float, grouped: bool, learners: Mapping[str, Any], sample: int
) -> pd.DataFrame:
    """Whether a change is advised on one sample of noise, by metric and number of repeats."""
    X, y, groups = simulations.simulate_events(n_events, prevalence, 0, grouped, seed=sample)
    name = list(learners)[sample % len(learners)]
    scores = compare_splits(
        X,
        y,
        {name: learners[name]},
        groups=groups,
        repeats=30,
        strategies=["all", "min_cost", "balanced", "class_weight", "smote", "prior_corrected"],
        costs={1: 4},
        random_state=sample,
    )
    runs = []
    for repeats in 2, 5, 10, 30:
        advice = recommend(summarize_splits(scores[scores.repeat < repeats]))
        is_change = (advice.verdict == "change").astype(float)
        runs.append(advice[["learner", "metric"]].assign(repeats=repeats, value=is_change))
    return pd.concat(runs).assign(note="")


def _restrict_to_feature(feature_index: int, learner: Any) -> Any:
    return make_pipeline(
        make_column_transformer(("passthrough", [feature_index])), flatten_steps(learner)[-1]
    )


def measure_false_advice_with_signal(rare: int, share: float, sample: int) -> pd.DataFrame:
    """Whether a change is advised among five models, each of one equally informative feature."""
    X, y, _ = simulations.simulate_events(rare, share, 1, False, seed=sample)
    scores = compare_splits(
        X,
        y,
        {"": _restrict_to_feature(0, LogisticRegression())},
        strategies={
            "all": "all",
            **{f"feature {i}": partial(_restrict_to_feature, i) for i in range(1, 5)},
        },
        metrics=["roc_auc", "average_precision", "neg_brier_score", "neg_log_loss"],
        random_state=sample,
    )
    advice = recommend(summarize_splits(scores))
    return advice[["metric"]].assign(value=(advice.verdict == "change") * 1.0, note="")


def measure_advice_power(rare: int, share: float, sample: int) -> pd.DataFrame:
    """Whether balancing is advised for balanced accuracy, in which it truly gains."""
    X, y, _ = simulations.simulate_events(rare, share, 0.6, False, seed=sample)
    options: dict[str, Any] = {"metrics": ["balanced_accuracy"], "random_state": sample}
    strategies = ["all", "balanced", "class_weight", "smote"]
    scores = compare_splits(X, y, {"": LogisticRegression()}, strategies=strategies, **options)
    summary = summarize_splits(scores)
    outcomes = {"found": recommend(summary).verdict[0] == "change", "gain": summary.mean_diff.max()}
    return pd.DataFrame(
        {"metric": list(outcomes), "value": map(float, outcomes.values()), "note": ""}
    )
