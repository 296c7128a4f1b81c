"""The fits of the study of training on few events. See ``book/training_protocol.md``."""

import subprocess
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from scipy.special import logit
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, log_loss
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from threadpoolctl import threadpool_limits

from helpers import RareEventClassifier, prepare_features, with_strategy
from helpers.models.decision_rules import adjust_priors, compute_mean_cost, select_min_cost
from helpers.models.metadata_routing import index_rows
from helpers.splitting.folds import make_fold_splits
from helpers.validation import FloatArray, IntArray

from . import drawn_samples
from .datasets import fetch_file
from .drawn_samples import EncodedSample
from .store import CHECKOUT

# With ``drawn_samples.LARGE_DATASETS``, the development sets: these can give a sample of 30 events.
SMALL_DATASETS = """
    shuttle blood mammography seismic_bumps wilt cardio internet_ads cmc us_crime
    credit_card_approval hmda nhefs monica_women stroke hpc_jobs sms_spam clothing_reviews
    amazon_reviews allhypo analcatdata_authorship ann-thyroid car-evaluation connect-4 dna
    hypothyroid krkopt mofn-3-7-10 nursery page-blocks satimage sleep spambase splice
    tic-tac-toe titanic tokyo1 wine-quality-white xd6 yeast coups oscars crackers
""".split()  # noqa: SIM905
MISS_COSTS = [3, 10, 30, 100]
MEASURES = ["skill", "slope", "average precision", *(f"saved at {cost}" for cost in MISS_COSTS)]
REBALANCING_TITLES = {
    "balanced": "equal counts",
    "class_weight": "class weights",
    "smote": "SMOTE",
    "balanced_bagging": "balanced bagging",
}
PENALTIES = [0.001, 0.01, 0.1, 1, 10]
LINEAR = LogisticRegression(max_iter=1000)
LIGHTGBM = LGBMClassifier(n_jobs=1, verbose=-1)
FOREST = RandomForestClassifier()
BASELINES = {
    "logistic": LINEAR,
    "tuned logistic": make_pipeline(
        FunctionTransformer(np.arcsinh),
        GridSearchCV(LINEAR, {"C": PENALTIES}, scoring="neg_log_loss"),
    ),
    "boosting": HistGradientBoostingClassifier(
        max_depth=5, l2_regularization=10, early_stopping=False
    ),
    "forest": FOREST,
    "LightGBM": LIGHTGBM,
}
PEER_PYTHON = CHECKOUT / ".cache" / "peers" / "bin" / "python"


class Sample(NamedTuple):
    """A sample's raw features, those of its deployment rows, and the encoded sample."""

    frame: pd.DataFrame
    deploy_frame: pd.DataFrame
    encoded: EncodedSample
    groups: IntArray | None


def draw_raw_sample(name: str, case: str, seed: int, temporal: bool = False) -> Sample | None:
    """Draw a sample. Unlike in ``draw_sample``, preprocessing is fitted on the sample alone."""
    if (indices := drawn_samples.draw_rows(name, case, seed, temporal)) is None:
        return None
    (rows, deploy_rows, keys), (X, y, _) = indices, drawn_samples.load_binary_task(name)
    frames = []
    for frame in X.iloc[rows], X.iloc[deploy_rows]:
        categories = frame.select_dtypes("category").items()
        frames.append(
            frame.assign(**{str(n): "c" + c.cat.codes.astype(str) for n, c in categories})
        )
    preprocessor = prepare_features(max_categories=20).fit(frames[0])
    X_sample, X_deploy = (np.asarray(preprocessor.transform(frame)) for frame in frames)
    encoded = EncodedSample(
        X_sample, y[rows], keys, X_deploy, y[deploy_rows], drawn_samples.CASES[case][1]
    )
    return Sample(frames[0], frames[1], encoded, None if temporal else keys)


def compute_d2(sample: EncodedSample, proba: FloatArray, null_proba: float) -> float:
    """Return the D² of the log loss on the deployment rows, against a constant ``null_proba``."""
    loss, null_loss = (
        log_loss(sample.y_deploy, values.clip(1e-4, 1 - 1e-4), sample_weight=sample.deploy_weights)
        for values in (proba, np.full(len(proba), null_proba))
    )
    return float(1 - loss / null_loss)


def compute_cost_reduction(sample: EncodedSample, proba: FloatArray, miss_cost: float) -> float:
    """Return the relative cost reduction of the Bayes threshold over the best constant decision."""
    costs = np.array([1, miss_cost])
    is_wrong = select_min_cost(np.column_stack([1 - proba, proba]), costs) != sample.y_deploy
    cost = compute_mean_cost(costs[sample.y_deploy], is_wrong, sample.deploy_weights)
    return float(1 - cost / min(miss_cost * sample.prevalence, 1 - sample.prevalence))


def compute_measures(sample: EncodedSample, proba: FloatArray) -> dict[str, float]:
    """All of ``MEASURES``."""
    weights, log_odds = sample.deploy_weights, logit(proba.clip(1e-4, 1 - 1e-4))[:, None]
    calibrator = LogisticRegression(C=1e4, solver="newton-cholesky")
    values = [
        compute_d2(sample, proba, sample.y.mean()),
        calibrator.fit(
            log_odds, sample.y_deploy, sample_weight=weights * len(weights)
        ).coef_.item(),
        average_precision_score(sample.y_deploy, proba, sample_weight=weights),
        *(compute_cost_reduction(sample, proba, cost) for cost in MISS_COSTS),
    ]
    return dict(zip(MEASURES, values, strict=True))


def _adjust_prevalence(proba: FloatArray, source: float, target: float) -> FloatArray:
    """Correct ``proba`` (n_samples,) from the prevalence ``source`` to ``target``."""
    prior_ratio = np.array([(1 - target) / (1 - source), target / source])
    return adjust_priors(np.column_stack([1 - proba, proba]), prior_ratio)[:, 1]


def compute_riley_sample_size(sample: EncodedSample) -> float:
    """Return the sample size by Riley's three criteria, with R² from the deployment rows."""
    prevalence, n_features = sample.prevalence, sample.X.shape[1]
    rows = np.random.RandomState(0).permutation(len(sample.y_deploy))
    X, y = np.arcsinh(sample.X_deploy[rows]), sample.y_deploy[rows]
    proba = cross_val_predict(LogisticRegression(C=0.1), X, y, cv=3, method="predict_proba")[:, 1]
    null_loss = -(prevalence * np.log(prevalence) + (1 - prevalence) * np.log(1 - prevalence))
    loss_reduction = null_loss * compute_d2(
        sample, _adjust_prevalence(proba, y.mean(), prevalence)[rows.argsort()], prevalence
    )
    cox_snell, max_cox_snell = 1 - np.exp(-2 * np.array([max(loss_reduction, 1e-4), null_loss]))
    shrinkage = max(0.9, cox_snell / (cox_snell + 0.05 * max_cox_snell))
    min_size_for_shrinkage = n_features / ((shrinkage - 1) * np.log(1 - cox_snell / shrinkage))
    return float(max(min_size_for_shrinkage, (1.96 / 0.05) ** 2 * prevalence * (1 - prevalence)))


def _iter_rebalanced(prevalence: float) -> Iterator[tuple[str, Any]]:
    """Yield each rebalanced model, corrected to ``prevalence`` inside any search."""
    for strategy, title in REBALANCING_TITLES.items():
        linear, lightgbm = (
            with_strategy(m, strategy, shares={1: prevalence}) for m in (LINEAR, LIGHTGBM)
        )
        search = GridSearchCV(linear, {"estimator__C": PENALTIES}, scoring="neg_log_loss")
        yield f"logistic, {title}", linear
        yield f"tuned logistic, {title}", make_pipeline(FunctionTransformer(np.arcsinh), search)
        yield f"LightGBM, {title}", lightgbm
    yield "forest, equal counts", with_strategy(FOREST, "balanced", shares={1: prevalence})


def _tabulate_scores(
    records: list[dict[str, Any]], measures: list[str], **tags: Any
) -> pd.DataFrame:
    wide_table = pd.DataFrame(records or [{"model": np.nan}]).assign(**tags)
    wide_table = wide_table.reindex(
        columns=[*wide_table.columns.difference(measures), *measures]
    ).round(4)
    tidy = wide_table.melt(
        list(wide_table.columns.difference(measures)), measures, var_name="metric"
    )
    return tidy.assign(note="" if records else "too few rows")


@threadpool_limits.wrap(1)  # type: ignore[untyped-decorator]
def score_classifier(dataset: str, case: str, seed: int, temporal: bool = False) -> pd.DataFrame:
    """``RareEventClassifier`` on the raw columns of one sample, with its groups or its time."""
    if (sample := draw_raw_sample(dataset, case, seed, temporal)) is None:
        return _tabulate_scores([], MEASURES, seconds=np.nan)
    X = sample.frame.assign(sample_time=sample.encoded.keys) if temporal else sample.frame
    model = RareEventClassifier(time_column="sample_time" if temporal else None)
    start = process_time()
    model.fit(X, sample.encoded.y, groups=sample.groups)
    row = {"model": "RareEventClassifier", "seconds": process_time() - start}
    proba = model.predict_proba(sample.deploy_frame)[:, 1]
    return _tabulate_scores([row | compute_measures(sample.encoded, proba)], MEASURES)


@threadpool_limits.wrap(1)  # type: ignore[untyped-decorator]
def score_baselines(dataset: str, case: str, seed: int, temporal: bool = False) -> pd.DataFrame:
    """Score ``BASELINES`` on one sample; with 30 events and no time, also with each rebalancing."""
    if (sample := draw_raw_sample(dataset, case, seed, temporal)) is None:
        missing = dict.fromkeys(["seconds", "rare", "features", "riley"], np.nan)
        return _tabulate_scores([], MEASURES, **missing)
    encoded, estimators, rows = sample.encoded, dict(BASELINES), []
    if drawn_samples.CASES[case][0] == 30 and not temporal:
        estimators |= dict(_iter_rebalanced(encoded.y.mean()))
    with warnings.catch_warnings(action="ignore"):
        for title, estimator in estimators.items():
            start = process_time()
            model = with_strategy(estimator, "all", random_state=0)
            model.fit(encoded.X, encoded.y, groups=sample.groups)
            row = {"model": title, "seconds": process_time() - start}
            rows.append(
                row | compute_measures(encoded, model.predict_proba(encoded.X_deploy)[:, 1])
            )
        riley_size_ratio = compute_riley_sample_size(encoded) / len(encoded.y)
    return _tabulate_scores(
        rows, MEASURES, rare=encoded.y.sum(), features=encoded.X.shape[1], riley=riley_size_ratio
    )


@threadpool_limits.wrap(1)  # type: ignore[untyped-decorator]
def score_pmlbmini(dataset: str) -> pd.DataFrame:
    """The mean ROC AUC over the three unshuffled, stratified folds that PMLBmini prescribes."""
    X, y = (pd.read_csv(fetch_file(f"pmlbmini/{dataset}_{part}.csv")) for part in "Xy")
    scores = cross_val_score(RareEventClassifier(), X, y.target, cv=3, scoring="roc_auc")
    return _tabulate_scores(
        [{"model": "RareEventClassifier", "ROC AUC": scores.mean()}], ["ROC AUC"]
    )


def load_pmlbmini_published() -> pd.DataFrame:
    """The ROC AUC that Knauer and Rodner publish: a row for each set, a column for each method."""
    path = fetch_file("pmlbmini/test_scores_wide_3600.csv")
    return pd.read_csv(path, sep=";", index_col=0).rename_axis("dataset")


def score_peer(dataset: str, case: str, model: str) -> pd.DataFrame:
    """Score CatBoost or AutoGluon on the sample of seed 0, in the environment of ``make peers``."""
    if (raw_sample := draw_raw_sample(dataset, case, 0)) is None:
        return _tabulate_scores([], MEASURES, seconds=np.nan)
    encoded = raw_sample.encoded
    with TemporaryDirectory() as directory:
        np.savez(Path(directory, "input.npz"), X=encoded.X, y=encoded.y, X_deploy=encoded.X_deploy)
        command = [PEER_PYTHON, CHECKOUT / "scripts" / "peer.py", model]
        subprocess.run(list(map(str, command)), cwd=directory, check=True, capture_output=True)
        with np.load(Path(directory, "output.npz")) as output:
            record = {
                "seconds": float(output["seconds"]),
                **compute_measures(encoded, output["proba"]),
            }
    return _tabulate_scores([{"model": model, **record}], MEASURES)


def _estimate_prevalences(
    sample: EncodedSample, proba: FloatArray, oof_proba: FloatArray
) -> dict[str, float]:
    """Estimate the deployment prevalence by each method. The last two use ``proba``, not labels."""
    train_prevalence = saerens_estimate = sample.y.mean()
    for _ in range(1000):
        saerens_estimate = np.clip(
            sample.deploy_weights @ _adjust_prevalence(proba, train_prevalence, saerens_estimate),
            1e-4,
            0.9,
        )
    fpr, tpr = (np.mean(oof_proba[sample.y == c] > train_prevalence) for c in (0, 1))
    positive_rate = sample.deploy_weights @ (proba > train_prevalence)
    matrix_estimate = (positive_rate - fpr) / (tpr - fpr) if tpr > fpr else train_prevalence
    return {
        "do nothing": train_prevalence,
        "known share": sample.prevalence,
        "Saerens": saerens_estimate,
        "confusion matrix": np.clip(matrix_estimate, 1e-4, 0.9),
    }


@threadpool_limits.wrap(1)  # type: ignore[untyped-decorator]
def score_label_shift(name: str, case: str, learners: Mapping[str, Any]) -> pd.DataFrame:
    """Score each correction for a prevalence that falls to a third, stays, or triples."""
    measures, records = ["skill", "saved"], []
    if (raw_sample := draw_raw_sample(name, case, 0)) is None:
        return _tabulate_scores([], measures, factor=np.nan, method=np.nan)
    encoded = raw_sample.encoded
    folds = make_fold_splits(encoded.y, 5, raw_sample.groups, 0)
    for title, learner in learners.items():
        model, oof_proba = with_strategy(learner, "all", random_state=0), np.zeros(len(encoded.y))
        with warnings.catch_warnings(action="ignore"):
            for train, test in folds:
                model.fit(
                    encoded.X[train], encoded.y[train], groups=index_rows(raw_sample.groups, train)
                )
                oof_proba[test] = model.predict_proba(encoded.X[test])[:, 1]
            model.fit(encoded.X, encoded.y, groups=raw_sample.groups)
        proba = model.predict_proba(encoded.X_deploy)[:, 1]
        for factor in 1 / 3, 1, 3:
            shifted_sample = encoded._replace(prevalence=encoded.prevalence * factor)
            for method, prevalence in _estimate_prevalences(
                shifted_sample, proba, oof_proba
            ).items():
                corrected_proba = _adjust_prevalence(proba, encoded.y.mean(), prevalence)
                scores = (
                    compute_d2(shifted_sample, corrected_proba, shifted_sample.prevalence),
                    compute_cost_reduction(shifted_sample, corrected_proba, 10),
                )
                record = {"model": title, "factor": factor, "method": method}
                records.append(record | dict(zip(measures, scores, strict=True)))
    return _tabulate_scores(records, measures)
