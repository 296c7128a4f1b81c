"""The fits of the study of holdouts and folds. ``book/folds_protocol.md`` gives the design."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any, TypeAlias

import joblib
import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from scipy import stats
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut
from threadpoolctl import threadpool_limits

from helpers import assign_folds, forward_splits, holdout_split, score_model, with_strategy
from helpers.evaluation.metrics import MetricSet, compute_prior_weights
from helpers.evaluation.predictions import (
    Predictions,
    collect_predictions,
    concat_predictions,
    to_quantiles,
)
from helpers.models.wrapper import ClassifierWrapper
from helpers.splitting.folds import make_fold_splits
from helpers.splitting.splitter import Split
from helpers.validation import EncodedLabels, FloatArray, IntArray

from . import drawn_samples
from .drawn_samples import EncodedSample

Report: TypeAlias = dict[str, FloatArray]  # by quantity, a value for each measure

MEASURES = {
    "average_precision": "average precision",
    "roc_auc": "ROC AUC",
    "recall": "recall",
    "neg_log_loss": "log loss",
    "neg_cost": "cost",
}
RATIOS = [0.5, 0.6, 0.7, 0.8, 0.9]
N_REPEATS, N_BOOTSTRAPS = 3, 10
CANDIDATE_COUNTS = [2, 10, 100]
SITE_PREVALENCES = np.array([1, 3, 6, 15, 25]) / 100
FIT_CACHE: dict[str, Any] = {}  # fitted estimators of the current sample


class CachedClassifier(ClassifierWrapper):
    """Caches fits by training data, so that validation schemes share them."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def _train(
        self, X: Any, y: Any, groups: IntArray | None, sample_weight: FloatArray | None
    ) -> Any:
        if (key := joblib.hash([X, y, repr(self.estimator)])) not in FIT_CACHE:
            model = with_strategy(self.estimator, "all").fit(X, y, groups=groups)
            FIT_CACHE[key] = model.estimator_
        return FIT_CACHE[key]


class SampleEvaluator:
    """Evaluates one learner on one sample. Losses are relative to the null model's."""

    def __init__(self, sample: EncodedSample, learner: Any) -> None:
        self.sample, self.costs = sample, {1: 1 / (2 * sample.prevalence)}
        self.model = with_strategy(CachedClassifier(learner), "min_cost", costs=self.costs)
        self.scale = np.array([1, 1, 1, -1 / stats.bernoulli.entropy(sample.prevalence), -2])
        labels = EncodedLabels(sample.y, [0, 1], np.bincount(sample.y))
        self.metrics = MetricSet(list(MEASURES), labels, 1, self.costs)

    def fit(self, rows: IntArray | slice, groups: IntArray | None = None) -> Any:
        return clone(self.model).fit(self.sample.X[rows], self.sample.y[rows], groups=groups)

    def predict_rows(self, model: Any, rows: IntArray | slice) -> Predictions:
        return collect_predictions(
            model, self.sample.X[rows], self.sample.y[rows], self.metrics.classes
        )

    def predict_folds(self, splits: Sequence[Split]) -> list[Predictions]:
        return [self.predict_rows(self.fit(train), test) for train, test in splits]

    def score_predictions(
        self, predictions: Predictions, class_prior: FloatArray | None = None
    ) -> FloatArray:
        counts = np.ones_like(predictions.y_true)
        scores = self.metrics.score_predictions(
            predictions, counts, compute_prior_weights(class_prior, predictions.y_true, counts)
        )
        return np.asarray(self.scale * [value for value, _ in scores.values()])

    def score_deployment(self, model: Any) -> FloatArray:
        sample = self.sample
        predictions = collect_predictions(
            model, sample.X_deploy, sample.y_deploy, self.metrics.classes
        )
        return self.score_predictions(
            predictions, np.array([1 - sample.prevalence, sample.prevalence])
        )

    def report_scores(
        self, model: Any, rows: IntArray | slice = slice(None), **options: Any
    ) -> Report:
        """Return ``score_model``'s results on ``rows``. A positive gain favours ``model``."""
        options |= {"metrics": list(MEASURES), "costs": self.costs, "pos_label": 1}
        scores = score_model(
            model, self.sample.X[rows], self.sample.y[rows], random_state=0, **options
        )
        low, high = np.sort([self.scale * scores.low, self.scale * scores.high], axis=0)
        gains = {
            str(name): abs(self.scale) * column.to_numpy()
            for name, column in scores.filter(like="gain").items()
        }
        return {"value": self.scale * scores.value.to_numpy(), "low": low, "high": high, **gains}


def _average_folds(evaluator: SampleEvaluator, splits: Sequence[Split]) -> Report:
    """The mean of the folds' scores, with the usual t-interval."""
    fold_scores = np.array(
        [evaluator.score_predictions(fold) for fold in evaluator.predict_folds(splits)]
    )
    mean = fold_scores.mean(axis=0)
    half_width = stats.t.ppf(0.975, len(fold_scores) - 1) * stats.sem(fold_scores)
    return {"value": mean, "low": mean - half_width, "high": mean + half_width}


def _pool_without_reference(
    evaluator: SampleEvaluator, splits: Sequence[Split], name: str
) -> Iterator[tuple[str, Report]]:
    """Pool the folds by raw scores, and by ranks within each fold."""
    folds = evaluator.predict_folds(splits)
    ranked_folds = [
        replace(fold, y_score=to_quantiles(fold.y_score, fold.y_score)) for fold in folds
    ]
    yield f"{name}, raw", {"value": evaluator.score_predictions(concat_predictions(folds))}
    yield (
        f"{name}, within",
        {"value": evaluator.score_predictions(concat_predictions(ranked_folds))},
    )


def _run_bootstrap(evaluator: SampleEvaluator, cluster_ids: IntArray, seed: int) -> Report:
    """Return the apparent score and its interval, minus the bootstrap estimate of optimism."""
    y, rows, rng = evaluator.sample.y, np.arange(len(cluster_ids)), np.random.RandomState(seed)
    codes = pd.factorize(cluster_ids)[0]
    optimism: list[FloatArray] = []
    while len(optimism) < N_BOOTSTRAPS:
        bootstrap_rows = rows.repeat(rng.multinomial(n := codes.max() + 1, np.ones(n) / n)[codes])
        if y[bootstrap_rows].any():
            predictions = evaluator.predict_rows(evaluator.fit(bootstrap_rows), rows)
            optimism.append(
                evaluator.score_predictions(predictions.select_entries(bootstrap_rows))
                - evaluator.score_predictions(predictions)
            )
    apparent_report = evaluator.report_scores(evaluator.fit(rows), groups=cluster_ids)
    return {name: values - np.mean(optimism, axis=0) for name, values in apparent_report.items()}


def _run_five_folds(
    evaluator: SampleEvaluator, baseline: Any, seed: int
) -> Iterator[tuple[str, Report]]:
    splits = make_fold_splits(evaluator.sample.y, 5, groups := evaluator.sample.keys, seed)
    yield (
        "5 folds, pooled",
        evaluator.report_scores(evaluator.model, cv=splits, groups=groups, baseline=baseline),
    )
    yield "5 folds, averaged", _average_folds(evaluator, splits)
    yield from _pool_without_reference(evaluator, splits, "5 folds")


def _run_all_schemes(
    evaluator: SampleEvaluator, baseline: Any, seed: int
) -> Iterator[tuple[str, Report]]:
    y, groups = evaluator.sample.y, evaluator.sample.keys
    cluster_ids = np.arange(len(y)) if groups is None else groups
    for ratio in RATIOS:
        train, test = holdout_split(y, ratio, groups=groups, random_state=seed)
        model = evaluator.fit(train)
        report = evaluator.report_scores(model, test, groups=cluster_ids[test])
        yield f"holdout {ratio}", report | {"not refitted": evaluator.score_deployment(model)}
    yield from _run_five_folds(evaluator, baseline, seed)
    report_folds = partial(evaluator.report_scores, evaluator.model, groups=groups)
    yield "10 folds, pooled", report_folds(cv=(splits := make_fold_splits(y, 10, groups, seed)))
    yield "10 folds, averaged", _average_folds(evaluator, splits)
    repeated_splits = [
        split
        for repeat in range(N_REPEATS)
        for split in make_fold_splits(y, 5, groups, 100 * repeat + seed)
    ]
    yield f"5 folds, {N_REPEATS} times", report_folds(cv=repeated_splits)
    yield "bootstrap", _run_bootstrap(evaluator, cluster_ids, seed)


def _run_temporal_schemes(
    evaluator: SampleEvaluator, baseline: Any, seed: int
) -> Iterator[tuple[str, Report]]:
    y, time = evaluator.sample.y, evaluator.sample.keys
    schemes = {
        "1 forward split": forward_splits(time),
        "5 forward splits": forward_splits(time, 5, train_ratio=0.5),
        "5 shuffled folds": make_fold_splits(y, 5, None, seed),
    }
    for name, splits in schemes.items():
        # Like choose_model, skip a split with too few events in its training rows.
        if valid_splits := [split for split in splits if 1 < y[split[0]].sum() < len(split[0])]:
            yield name, evaluator.report_scores(evaluator.model, cv=valid_splits, baseline=baseline)
            if name == "5 forward splits":
                yield from _pool_without_reference(evaluator, valid_splits, name)


def _run_site_schemes(
    evaluator: SampleEvaluator, baseline: Any, seed: int
) -> Iterator[tuple[str, Report]]:
    """Leave one site out: of five that differ only in prevalence, and of five feature clusters."""
    X, y = evaluator.sample.X, evaluator.sample.y
    site_weights = np.array([1 - SITE_PREVALENCES, SITE_PREVALENCES])
    edges = site_weights.cumsum(axis=1) / site_weights.sum(axis=1, keepdims=True)
    prevalence_sites = (np.random.RandomState(seed).rand(len(y), 1) > edges[y]).sum(axis=1)
    feature_sites = KMeans(5, random_state=seed).fit_predict(np.tanh(X))
    for site_type, site in ("rates", prevalence_sites), ("features", feature_sites):
        splits = list(LeaveOneGroupOut().split(X, y, site))
        if all(y[train].sum() > 1 for train, _ in splits):
            yield (
                f"{site_type}, pooled",
                evaluator.report_scores(evaluator.model, cv=splits, groups=site),
            )
            yield from _pool_without_reference(evaluator, splits, site_type)


PLANS = {
    "every": _run_all_schemes,
    "five": _run_five_folds,
    "time": _run_temporal_schemes,
    "sites": _run_site_schemes,
}
SEARCH = GridSearchCV(
    LogisticRegression(solver="newton-cholesky"),
    {"C": np.logspace(-4, 2, 7).tolist()},
    scoring="average_precision",
    cv=3,
)


def _make_missing_scores(metrics: Sequence[str], *tags: str) -> pd.DataFrame:
    missing = dict.fromkeys([*tags, "value"], np.nan)
    return pd.DataFrame({**missing, "metric": metrics, "note": "too few rows"})


@threadpool_limits.wrap(1)  # type: ignore[untyped-decorator]
def compare_schemes(
    name: str, case: str, seed: int, learners: Mapping[str, Any], plan: str = "every"
) -> pd.DataFrame:
    """Return each validation scheme's report on each learner for one sample, and the true scores.

    A learner's baseline is the previous one, and that of the first is the last.
    """
    sample = drawn_samples.draw_sample(name, case, seed, temporal=plan == "time")
    if sample is None or (plan == "sites" and sample.keys is not None):
        return _make_missing_scores(list(MEASURES.values()), "learner", "design", "quantity")
    FIT_CACHE.clear()
    evaluators, records = [SampleEvaluator(sample, learner) for learner in learners.values()], []
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The smaller side gets")
        groups = None if plan == "time" else sample.keys
        true_scores = [
            evaluator.score_deployment(evaluator.fit(slice(None), groups))
            for evaluator in evaluators
        ]
        for i, (title, evaluator) in enumerate(zip(learners, evaluators, strict=True)):
            true_report = {
                "value": true_scores[i],
                "gain": np.sign(evaluator.scale) * (true_scores[i] - true_scores[i - 1]),
            }
            for design, report in [
                ("truth", true_report),
                *PLANS[plan](evaluator, evaluators[i - 1].model, seed),
            ]:
                records += [
                    (title, design, quantity, metric, round(value, 4), "")
                    for quantity, values in report.items()
                    for metric, value in zip(MEASURES.values(), values, strict=True)
                ]
    return pd.DataFrame(
        records, columns=["learner", "design", "quantity", "metric", "value", "note"]
    )


def _select_best(y: IntArray, probas: FloatArray) -> int:
    return int(np.argmax([average_precision_score(y, proba) for proba in probas]))


@threadpool_limits.wrap(1)  # type: ignore[untyped-decorator]
def measure_selection_bias(dataset: str, case: str) -> pd.DataFrame:
    """Return the reported and the true average precision of the best of several candidates."""
    sample = drawn_samples.draw_sample(dataset, case, 0)
    if sample is None:
        return _make_missing_scores(["average precision"], "candidates", "design")
    y, fold = sample.y, assign_folds(sample.y, groups=sample.keys, random_state=0)
    candidates = [Candidate(seed) for seed in range(max(CANDIDATE_COUNTS))]
    # Shape (candidate, second held-out fold, row). Two folds that are held
    # out together serve as each other's inner fold, which halves the nested fits.
    probas = np.zeros((len(candidates), 5, len(y)))
    for first_fold, second_fold in [
        *zip(range(5), range(5), strict=True),
        *combinations(range(5), 2),
    ]:
        is_test = np.isin(fold, [first_fold, second_fold])
        train, test = np.flatnonzero(~is_test), np.flatnonzero(is_test)
        for proba, candidate in zip(probas, candidates, strict=True):
            candidate.fit(sample.X[train], y[train])
            proba[first_fold + second_fold - fold[test], test] = candidate.predict_proba(
                sample.X[test]
            )[:, 1]
    oof_proba = probas[:, fold, np.arange(len(y))]

    records = []
    for size in CANDIDATE_COUNTS:
        best_index = _select_best(y, oof_proba[:size])
        selections = {
            "same folds": [best_index] * 5,
            "other folds": [
                _select_best(y[fold != f], oof_proba[:size, fold != f]) for f in range(5)
            ],
            "nested": [_select_best(y[fold != f], probas[:size, f, fold != f]) for f in range(5)],
        }
        precisions = {
            design: average_precision_score(
                y, oof_proba[np.array(selection)[fold], np.arange(len(y))]
            )
            for design, selection in selections.items()
        }
        proba = candidates[best_index].fit(sample.X, y).predict_proba(sample.X_deploy)[:, 1]
        precisions["truth"] = average_precision_score(
            sample.y_deploy, proba, sample_weight=sample.deploy_weights
        )
        records += [(size, design, round(value, 4)) for design, value in precisions.items()]
    scores = pd.DataFrame(records, columns=["candidates", "design", "value"])
    return scores.assign(metric="average precision", note="")


class Candidate(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A logistic regression or a small boosted model, with random hyperparameters and features."""

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def fit(self, X: FloatArray, y: IntArray) -> "Candidate":
        rng = np.random.RandomState(self.seed)
        self.columns_ = rng.permutation(X.shape[1])[: max(2, round(0.8 * X.shape[1]))]
        self.model_ = LogisticRegression(C=10 ** rng.uniform(-2, 1), solver="newton-cholesky")
        if self.seed % 2:
            self.model_ = LGBMClassifier(n_estimators=15, max_bin=31, n_jobs=1, verbose=-1)
            self.model_.set_params(
                max_depth=rng.randint(2, 6),
                learning_rate=rng.uniform(0.05, 0.3),
                reg_lambda=10 ** rng.uniform(0, 1),
            )
        self.model_.fit(X[:, self.columns_], y)
        return self

    def predict_proba(self, X: FloatArray) -> FloatArray:
        return np.asarray(self.model_.predict_proba(X[:, self.columns_]))
