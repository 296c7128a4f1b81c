"""The fits of the downsampling studies. Each returns scores and fit times."""

import time
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from imblearn.ensemble import BalancedRandomForestClassifier
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import RandomUnderSampler
from sklearn.base import clone
from sklearn.metrics import average_precision_score, log_loss, roc_auc_score
from threadpoolctl import threadpool_limits

from helpers import Downsampled
from helpers.evaluation.metrics import MetricSet
from helpers.models.decision_rules import adjust_priors
from helpers.models.metadata_routing import index_rows
from helpers.splitting.sampling import make_rng, sample_stratified
from helpers.validation import FloatArray, encode_labels

from . import benchmark_folds

PROBA_FLOOR = 0.1  # times the prevalence: the minimum probability in floored_skill
MIN_SKILL = 0.01
RANKING_METRICS = MetricSet(["average_precision"], encode_labels([0, 1]), 1)


def compute_scores(y: Any, proba: FloatArray) -> dict[str, float]:
    """Score ``proba`` (n_samples,). ``skill`` is the D² of the log loss.

    ``top_risk`` is the mean of the highest probabilities, half as many as there are events.
    """
    null_loss = log_loss(y, np.full(len(y), y.mean()))
    top_indices = np.argsort(-proba, kind="stable")[: y.sum() // 2]
    return {
        "average_precision": average_precision_score(y, proba),
        "skill": 1 - log_loss(y, proba) / null_loss,
        "floored_skill": 1 - log_loss(y, proba.clip(PROBA_FLOOR * y.mean())) / null_loss,
        "roc_auc": roc_auc_score(y, proba),
        "top_risk": proba[top_indices].mean(),
    }


class TimedRun:
    """Fits and scores on one benchmark fold. Preprocessing is not timed."""

    def __init__(self, name: str, fold: int) -> None:
        X, y, blocks, train, test = benchmark_folds.prepare_fold(name, fold)
        self.X, self.y, self.X_test, self.y_test = X[train], y[train], X[test], y[test]
        self.groups = blocks[train] if blocks.max() + 1 < len(y) else None
        self.records: list[dict[str, Any]] = []

    def fit(self, model: Any) -> tuple[Any, float]:
        """Return a fitted clone, and the CPU seconds of its fit."""
        groups = {"groups": self.groups} if isinstance(model, Downsampled) else {}
        start = time.process_time()
        fitted = clone(model).fit(self.X, self.y, **groups)
        return fitted, round(time.process_time() - start, 3)

    def predict(self, fitted: Any) -> FloatArray:
        return np.asarray(fitted.predict_proba(self.X_test)[:, 1])

    def record_scores(self, method: str, proba: FloatArray, n_train: int, **tags: Any) -> None:
        sizes = {"n_train": n_train, "n_test": len(self.y_test), "n_rare": self.y.sum()}
        for metric, value in compute_scores(self.y_test, proba).items():
            score = {"metric": metric, "value": value, "note": ""}
            self.records.append({"method": method, **tags, **sizes, **score})

    def fit_and_score(self, method: str, model: Any, **tags: Any) -> Any:
        fitted, seconds = self.fit(model)
        n_train = len(getattr(fitted, "sample_indices_", self.y))
        self.record_scores(method, self.predict(fitted), n_train, seconds=seconds, **tags)
        return fitted


@threadpool_limits.wrap(1)  # type: ignore[untyped-decorator]
def sweep_ratios(
    name: str, fold: int, learners: Mapping[str, Any], ratios: Sequence[float]
) -> pd.DataFrame:
    """Score all rows, the default, both samplers at each ratio, and each correction at ratio 10."""
    timed_run = TimedRun(name, fold)
    effective_ratios = [
        ratio for ratio in ratios if ratio * timed_run.y.sum() < (timed_run.y == 0).sum()
    ]
    for title, learner in learners.items():
        make_downsampled = partial(Downsampled, learner, random_state=fold)
        timed_run.fit_and_score("all rows", learner, learner=title, ratio=np.inf)
        timed_run.fit_and_score("default", make_downsampled(), learner=title, ratio=np.inf)
        for ratio, method in product(effective_ratios, ["uniform", "guided"]):
            model = make_downsampled(ratio=ratio, guided=method == "guided")
            timed_run.fit_and_score(method, model, learner=title, ratio=ratio)
        for correction in "weights", "offset":
            timed_run.fit_and_score(
                correction,
                make_downsampled(ratio=10, correction=correction),
                learner=title,
                ratio=10,
            )
    return pd.DataFrame(timed_run.records)


@threadpool_limits.wrap(1)  # type: ignore[untyped-decorator]
def thin_events(
    prevalence: float, name: str, fold: int, learners: Mapping[str, Any]
) -> pd.DataFrame:
    """Score all rows and the default, with the training events subsampled to ``prevalence``.

    The test rows are reweighted to it, which keeps all their events.
    """
    timed_run = TimedRun(name, fold)
    minority_class = np.bincount(timed_run.y).argmin()
    y, y_test = (timed_run.y == minority_class) * 1, (timed_run.y_test == minority_class) * 1
    counts = np.bincount(y)
    counts[1] = min(counts[1], round(counts[0] * prevalence / (1 - prevalence)))
    rows = sample_stratified(y, counts, make_rng(fold))
    timed_run.X = timed_run.X[rows]
    timed_run.y = y[rows]
    timed_run.groups = index_rows(timed_run.groups, rows)
    records = []
    for title, learner in learners.items():
        models = {"all rows": learner, "default": Downsampled(learner, random_state=fold)}
        for method, model in models.items():
            fitted, seconds = timed_run.fit(model)
            class_prior = np.array([1 - prevalence, prevalence])
            [(value, note)] = RANKING_METRICS.score(
                fitted, timed_run.X_test, y_test, class_prior
            ).values()
            n_train = len(getattr(fitted, "sample_indices_", rows))
            records.append((title, method, n_train, seconds, "average_precision", value, note))
    return pd.DataFrame(
        records, columns=["learner", "method", "n_train", "seconds", "metric", "value", "note"]
    )


def _iter_peers(
    learner: Any, counts: dict[int, int], sampling_rate: float, seed: int
) -> Iterator[Any]:
    sampler = RandomUnderSampler(sampling_strategy=counts, random_state=seed)
    yield "RandomUnderSampler", make_pipeline(sampler, learner)
    params = learner.get_params()
    if "min_samples_leaf" in params and "n_estimators" in params:
        shared_params = {name: params[name] for name in ("n_estimators", "min_samples_leaf")}
        forest = BalancedRandomForestClassifier(
            sampling_strategy=counts, random_state=seed, **shared_params
        )
        yield "BalancedRandomForest", forest
    if "num_leaves" in params:
        yield (
            "negative bagging",
            clone(learner).set_params(neg_bagging_fraction=sampling_rate, bagging_freq=1),
        )


@threadpool_limits.wrap(1)  # type: ignore[untyped-decorator]
def compare_peers(name: str, fold: int, learners: Mapping[str, Any]) -> pd.DataFrame:
    """Score guided sampling at ratio 5, and other methods that train on as many rows."""
    timed_run = TimedRun(name, fold)
    n_events = int(timed_run.y.sum())
    for title, learner in learners.items():
        model = Downsampled(learner, ratio=5, random_state=fold)
        guided = timed_run.fit_and_score("guided", model, learner=title)
        n_kept = len(guided.sample_indices_)
        sampling_rate = (n_kept - n_events) / (len(timed_run.y) - n_events)
        class_counts = {0: n_kept - n_events, 1: n_events}
        for method, model in _iter_peers(learner, class_counts, sampling_rate, fold):
            fitted, seconds = timed_run.fit(model)
            proba = timed_run.predict(fitted)
            corrected_proba = adjust_priors(
                np.column_stack([1 - proba, proba]), np.array([1, sampling_rate])
            )[:, 1]
            timed_run.record_scores(method, proba, n_kept, learner=title, seconds=seconds)
            timed_run.record_scores(
                f"{method}, corrected", corrected_proba, n_kept, learner=title, seconds=seconds
            )
    return pd.DataFrame(timed_run.records)


def compute_relative_scores(scores: pd.DataFrame) -> pd.DataFrame:
    """Return each score relative to that on all rows (``kept``), and the speedup (``faster``).

    A ratio that discards nothing counts as all rows. ``kept`` is NaN for a D² up to ``MIN_SKILL``.
    """
    keys = ["dataset", "learner", "metric"]
    columns = ["value", "seconds", "n_train", "n_rare"]
    means = scores.groupby([*keys, "method", "ratio"], sort=False)[columns].mean().reset_index()
    is_full = means.method == "all rows"
    full_data_means = means[is_full].drop(columns=["method", "ratio"])
    methods = means.loc[~is_full, ["method", "ratio"]].drop_duplicates()
    table = full_data_means.merge(methods, how="cross").merge(
        means, how="left", on=[*keys, "method", "ratio"], suffixes=("_full", "")
    )
    table = table.fillna({name: table[f"{name}_full"] for name in columns})
    return table.assign(
        kept=(table.value / table.value_full).where(
            ~table.metric.str.endswith("skill") | (table.value_full > MIN_SKILL)
        ),
        faster=table.seconds_full / table.seconds,
        rare=table.n_rare_full / table.n_train_full,
    )


def select_downsampled(scores: pd.DataFrame) -> pd.DataFrame:
    """Return the default's fits that discarded rows, with relative ``loss`` and speedup."""
    scores = scores.query("metric == 'average_precision'").set_index(["dataset", "fold", "learner"])
    full_data_means, default = (
        scores[scores.method == method] for method in ("all rows", "default")
    )
    columns = {
        "n_rows": full_data_means.n_train,
        "loss": 1 - default.value / full_data_means.value,
        "faster": full_data_means.seconds / default.seconds,
    }
    return pd.DataFrame(columns)[default.n_train < full_data_means.n_train].reset_index()


def compute_medians(table: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Return the median ``kept`` and ``faster``, with a 95% bootstrap interval over data sets."""

    def summarize_group(group: pd.DataFrame) -> "pd.Series[float]":
        kept_fractions = group.kept.dropna().to_numpy()
        bootstrap_medians = np.median(
            np.random.RandomState(0).choice(kept_fractions, (2000, len(kept_fractions))), axis=1
        )
        low, high = np.quantile(bootstrap_medians, [0.025, 0.975])
        return pd.Series(
            {
                "kept": np.median(kept_fractions),
                "low": low,
                "high": high,
                "faster": group.faster.median(),
            }
        )

    return table.groupby(by, sort=False)[["kept", "faster"]].apply(summarize_group).reset_index()
