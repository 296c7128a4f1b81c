"""The fits of the study of mistakes. ``book/mistakes_protocol.md`` gives the design."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from imblearn.over_sampling import RandomOverSampler
from sklearn.feature_selection import f_classif
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import TargetEncoder
from threadpoolctl import threadpool_limits

from helpers import audit_split, prepare_features, with_strategy
from helpers.evaluation.metrics import MetricSet, compute_prior_weights
from helpers.evaluation.predictions import Predictions
from helpers.models.resampling import AdaptiveSMOTE
from helpers.splitting.sampling import make_permutation, make_rng
from helpers.validation import FloatArray, IntArray, encode_labels

from . import mistake_splits
from .designs import Candidate
from .mistake_splits import TEST, TRAIN, VALIDATION, Scenario

MISS_COST = 10
MIN_DUPLICATE_RATE = 0.01  # in the pool, for "repeats on both sides" to apply
STAGES = ["chosen_by", "reported", "remixed", "true_at_test_mix", "true"]
N_SELECTED, N_CANDIDATES = 10, 100
MIN_LEVELS = 10  # of a category, for target encoding to apply
TAGS = [
    "procedure",
    "failed",
    "failed_with_shares",
    "levels",
    "learner",
    "n_train",
    "n_test",
    "share",
    "rare_tested",
    "likeness",
]
METRIC_NAMES = ["average_precision", "roc_auc", "cost_saved"]
SCORERS = MetricSet(METRIC_NAMES[:2], encode_labels([0, 1]), 1, {1: MISS_COST})


@dataclass(frozen=True)
class Procedure:
    """A sample as a practitioner splits it, and the deployment rows in the same encoding."""

    X: FloatArray
    y: IntArray
    blocks: IntArray  # each synthetic row is its own block
    rows: tuple[IntArray, IntArray, IntArray]  # by role
    X_deploy: FloatArray


def _make_procedure(scenario: Scenario, roles: IntArray, fit_rows: Any = None) -> Procedure:
    """Split the pool by ``roles``. Preprocessing is fitted on ``fit_rows``, by default training."""
    X = scenario.task.X
    fit_rows = roles == TRAIN if fit_rows is None else fit_rows
    preprocessor = prepare_features(max_categories=20).fit(X.iloc[scenario.pool[fit_rows]])
    train, validation, test = (np.flatnonzero(roles == role) for role in (TRAIN, VALIDATION, TEST))
    X_pool, X_deploy = (
        np.asarray(preprocessor.transform(X.iloc[r])) for r in (scenario.pool, scenario.deploy_rows)
    )
    return Procedure(X_pool, scenario.y, scenario.blocks, (train, validation, test), X_deploy)


def _oversample_events(
    reference: Procedure, sampler: Any, *, before_split: bool, seed: int
) -> Procedure:
    """Oversample the training rows; if ``before_split``, the pool, with new rows in all roles."""
    n_real = len(reference.y)
    source = np.arange(n_real) if before_split else reference.rows[TRAIN]
    X, y = sampler.fit_resample(reference.X[source], reference.y[source])
    X, y = np.vstack([reference.X, X[len(source) :]]), np.append(reference.y, y[len(source) :])
    synthetic_rows = n_real + make_permutation(len(y) - n_real, make_rng(seed, 5))
    boundaries = (
        np.cumsum([len(rows) for rows in reference.rows[:2]]) / n_real
        if before_split
        else np.ones(2)
    )
    rows_by_role = np.split(synthetic_rows, (boundaries * len(synthetic_rows)).round().astype(int))
    train, validation, test = map(np.append, reference.rows, rows_by_role)
    blocks = np.append(reference.blocks, -1 - np.arange(len(synthetic_rows)))
    return Procedure(X, y, blocks, (train, validation, test), reference.X_deploy)


def _count_max_levels(scenario: Scenario) -> int:
    return max(scenario.task.X.iloc[scenario.pool].select_dtypes("category").nunique(), default=0)


def _encode_targets(
    scenario: Scenario, reference: Procedure, seed: int, *, before_split: bool
) -> Procedure:
    """Target-encode the categories: on the entire pool if ``before_split``, else cross-fitted."""
    X, train = scenario.task.X, reference.rows[TRAIN]
    categories = X.select_dtypes("category").apply(lambda column: column.cat.codes)
    pool, deploy = categories.iloc[scenario.pool], categories.iloc[scenario.deploy_rows]
    if before_split:
        encoder = TargetEncoder(smooth=0.0, target_type="binary").fit(pool, scenario.y)
        encoded = encoder.transform(pool)
    else:
        cv = StratifiedKFold(shuffle=True, random_state=seed)
        encoder = TargetEncoder(target_type="binary", cv=cv)
        oof_encoded = encoder.fit_transform(pool.iloc[train], scenario.y[train])
        encoded = encoder.transform(pool)
        encoded[train] = oof_encoded
    table = X.drop(columns=categories.columns).assign(**dict.fromkeys(categories, 0.0))
    table.loc[table.index[scenario.pool], categories.columns] = encoded
    table.loc[table.index[scenario.deploy_rows], categories.columns] = encoder.transform(deploy)
    return _make_procedure(replace(scenario, task=scenario.task._replace(X=table)), scenario.roles)


def _select_features(reference: Procedure, rows: Any) -> Procedure:
    """Keep the ``N_SELECTED`` features with the highest F statistic on ``rows``."""
    with warnings.catch_warnings(action="ignore"):  # of constant features
        columns = np.nan_to_num(f_classif(reference.X[rows], reference.y[rows])[0]).argsort(
            kind="stable"
        )[-N_SELECTED:]
    return replace(reference, X=reference.X[:, columns], X_deploy=reference.X_deploy[:, columns])


def _iter_procedures(scenario: Scenario, seed: int) -> Iterator[tuple[str, Procedure]]:
    """Yield each procedure for unordered rows. Those with the same training data are adjacent."""
    reference = _make_procedure(scenario, scenario.roles)
    train, validation, test = reference.rows
    yield "right", reference
    yield "choose on test", replace(reference, rows=(train, test, test))
    samplers = {"smote": AdaptiveSMOTE(seed), "duplicate": RandomOverSampler(random_state=seed)}
    for name, sampler in samplers.items():
        yield f"{name} after", _oversample_events(reference, sampler, before_split=False, seed=seed)
        yield f"{name} before", _oversample_events(reference, sampler, before_split=True, seed=seed)

    undersampled_rows = [
        mistake_splits.undersample_rows(reference.y, rows, seed) for rows in reference.rows
    ]
    yield "undersample after", replace(reference, rows=(undersampled_rows[TRAIN], validation, test))
    # By block, so that no group is shared.
    is_trained = np.isin(reference.blocks[train], reference.blocks[undersampled_rows[TRAIN]])
    remainder = np.array_split(train[~is_trained], 2)
    rows = (
        undersampled_rows[TRAIN],
        np.append(validation, remainder[0]),
        np.append(test, remainder[1]),
    )
    yield "leftover rows", replace(reference, rows=rows)
    yield (
        "undersample before",
        replace(
            reference,
            rows=(undersampled_rows[TRAIN], undersampled_rows[VALIDATION], undersampled_rows[TEST]),
        ),
    )

    if _count_max_levels(scenario) >= MIN_LEVELS:
        yield "encode after", _encode_targets(scenario, reference, seed, before_split=False)
        yield "encode before", _encode_targets(scenario, reference, seed, before_split=True)
    if reference.X.shape[1] >= 2 * N_SELECTED:
        yield "select after", _select_features(reference, train)
        yield "select before", _select_features(reference, slice(None))
    yield "prepare before", _make_procedure(scenario, scenario.roles, fit_rows=slice(None))
    yield (
        "not stratified",
        _make_procedure(scenario, mistake_splits.split_unstratified(scenario, seed)),
    )
    if scenario.task.groups is not None:
        yield (
            "groups on both sides",
            _make_procedure(scenario, mistake_splits.split_by_row(scenario, seed)),
        )
    elif pd.Series(scenario.blocks).duplicated().mean() >= MIN_DUPLICATE_RATE:
        yield (
            "repeats on both sides",
            _make_procedure(scenario, mistake_splits.split_by_row(scenario, seed)),
        )


def find_best_threshold(y: IntArray, proba: FloatArray) -> float:
    """Return the threshold of minimum cost, midway between two values of ``proba``."""
    values, codes = np.unique(proba, return_inverse=True)
    relative_costs = np.append(0, np.bincount(codes, np.where(y, MISS_COST, -1)).cumsum())
    thresholds = np.concatenate([[-np.inf], (values[1:] + values[:-1]) / 2, [np.inf]])
    return float(thresholds[relative_costs.argmin()])


def compute_scores(
    y: IntArray, proba: FloatArray, threshold: float, prevalence: float | None = None
) -> list[float]:
    """Return the scores of ``METRIC_NAMES``, reweighted to ``prevalence`` if it is given."""
    if not 0 < y.sum() < len(y):
        return [np.nan] * len(METRIC_NAMES)
    prevalence = y.mean() if prevalence is None else prevalence
    counts, y_score = np.ones(len(y), dtype=int), np.column_stack([1 - proba, proba])
    predictions = Predictions(
        SCORERS.classes, counts, counts, y, (proba > threshold) * 1, y_score=y_score
    )
    scores = SCORERS.score_predictions(
        predictions,
        counts,
        compute_prior_weights(np.array([1 - prevalence, prevalence]), y, counts),
    )
    precision, roc_auc, negated_cost = (value for value, _ in scores.values())
    return [precision, roc_auc, 1 + negated_cost / min(MISS_COST * prevalence, 1 - prevalence)]


def _list_failed_checks(scenario: Scenario, procedure: Procedure) -> dict[str, str]:
    """Return the checks that ``audit_split`` fails, on the rows that ``procedure`` uses."""
    rows = np.unique(np.concatenate(procedure.rows))
    train, test = (rows.searchsorted(procedure.rows[role]) for role in (TRAIN, TEST))
    has_groups = scenario.task.groups is not None and scenario.time is None
    groups = procedure.blocks[rows] if has_groups else None
    audit = partial(audit_split, procedure.y[rows], train, test)
    audits = {
        "failed": audit(groups=groups, X=procedure.X[rows], time=scenario.time),
        "failed_with_shares": audit(shares={1: scenario.task.y[scenario.deploy_rows].mean()}),
    }
    return {name: "; ".join(result.check[~result.ok]) for name, result in audits.items()}


def _fit_learners(
    learners: Mapping[str, Any], X: FloatArray, y: IntArray, seed: int
) -> dict[str, Any]:
    return {
        name: with_strategy(learner, "all", random_state=seed).fit(X, y)
        for name, learner in learners.items()
    }


def _predict_probas(models: Mapping[str, Any], X: FloatArray) -> dict[str, FloatArray]:
    if not len(X):  # one huge block can leave a role without rows, if they are not stratified
        return dict.fromkeys(models, np.zeros(0))
    return {name: model.predict_proba(X)[:, 1] for name, model in models.items()}


def _score_stages(
    scenario: Scenario,
    name: str,
    procedure: Procedure,
    models: Mapping[str, Any],
    deploy_probas: Mapping[str, Any],
) -> Iterator[dict[str, Any]]:
    """Each learner's scores at each stage. Its threshold is chosen on the validation rows."""
    y_deploy = scenario.task.y[scenario.deploy_rows]
    y_validation, y_test = (procedure.y[procedure.rows[role]] for role in (VALIDATION, TEST))
    validation, test = (
        _predict_probas(models, procedure.X[procedure.rows[role]]) for role in (VALIDATION, TEST)
    )
    tags = {"procedure": name, **_list_failed_checks(scenario, procedure)}
    sizes = {"n_train": len(procedure.rows[TRAIN]), "n_test": len(y_test)}
    for learner in models:
        threshold = find_best_threshold(y_validation, validation[learner])
        stage_scores = [
            compute_scores(y_validation, validation[learner], threshold),
            compute_scores(y_test, test[learner], threshold),
            compute_scores(y_test, test[learner], threshold, y_deploy.mean()),
            compute_scores(
                y_deploy, deploy_probas[learner], threshold, y_test.mean() if len(y_test) else None
            ),
            compute_scores(y_deploy, deploy_probas[learner], threshold),
        ]
        for stage, values in zip(STAGES, stage_scores, strict=True):
            for metric, value in zip(METRIC_NAMES, values, strict=True):
                score = {"metric": f"{stage} {metric}", "value": round(value, 4), "note": ""}
                yield {**tags, "learner": learner, **sizes, **score}


def _score_tuned(scenario: Scenario, reference: Procedure) -> Iterator[dict[str, Any]]:
    """Score the best of ``N_CANDIDATES`` in each metric, selected on validation or on test rows."""
    train, validation, test = reference.rows
    models = {
        f"setting {n}": Candidate(n).fit(reference.X[train], reference.y[train])
        for n in range(N_CANDIDATES)
    }
    for name, rows in ("tune on validation", validation), ("tune on test", test):
        y, probas = reference.y[rows], _predict_probas(models, reference.X[rows])
        scores = pd.DataFrame(
            {n: compute_scores(y, r, find_best_threshold(y, r)) for n, r in probas.items()}
        )
        best_models = {str(title): models[str(title)] for title in scores.fillna(0).idxmax(axis=1)}
        procedure = replace(reference, rows=(train, rows, test))
        yield from _score_stages(
            scenario, name, procedure, best_models, _predict_probas(best_models, reference.X_deploy)
        )


def _tabulate_scores(
    scenario: Scenario | None, records: list[dict[str, Any]], seed: int
) -> pd.DataFrame:
    """Return the scores, with the statistics of the data set that are known before fitting."""
    if scenario is None:
        names = [f"{stage} {metric}" for stage in STAGES for metric in METRIC_NAMES]
        missing = dict.fromkeys([*TAGS, "value"], np.nan)
        return pd.DataFrame({**missing, "metric": names, "note": "too few groups or times"})
    return pd.DataFrame(records).assign(
        share=round(scenario.y.mean(), 5),
        rare_tested=mistake_splits.count_events_by_role(scenario)[TEST],
        likeness=round(mistake_splits.measure_similarity(scenario, seed), 3),
        levels=_count_max_levels(scenario),
    )


@threadpool_limits.wrap(1)  # type: ignore[untyped-decorator]
def run_unordered(name: str, seed: int, learners: Mapping[str, Any]) -> pd.DataFrame:
    """Run all mistakes but the temporal one, and their controls, on one data set."""
    scenario = mistake_splits.split_by_blocks(name, seed)
    if scenario is None:
        return _tabulate_scores(None, [], seed)
    records: list[dict[str, Any]] = []
    previous = None
    for title, procedure in _iter_procedures(scenario, seed):
        train = procedure.rows[TRAIN]
        if previous is None or previous.X is not procedure.X or previous.rows[TRAIN] is not train:
            models = _fit_learners(learners, procedure.X[train], procedure.y[train], seed)
            deploy_probas = _predict_probas(models, procedure.X_deploy)
        records += _score_stages(scenario, title, procedure, models, deploy_probas)
        previous = procedure
        if title == "right":
            records += _score_tuned(scenario, procedure)
    return _tabulate_scores(scenario, records, seed)


@threadpool_limits.wrap(1)  # type: ignore[untyped-decorator]
def run_ordered(name: str, seed: int, learners: Mapping[str, Any]) -> pd.DataFrame:
    """Run a rolling-origin and a shuffled split. The deployed model is refitted on the pool."""
    scenario = mistake_splits.split_by_time(name, seed)
    if scenario is None:
        return _tabulate_scores(None, [], seed)
    full_pool = _make_procedure(scenario, scenario.roles, fit_rows=slice(None))
    deploy_probas = _predict_probas(
        _fit_learners(learners, full_pool.X, full_pool.y, seed), full_pool.X_deploy
    )
    records: list[dict[str, Any]] = []
    for title, roles in (
        ("forward", scenario.roles),
        ("shuffled time", mistake_splits.split_by_row(scenario, seed)),
    ):
        procedure = _make_procedure(scenario, roles)
        models = _fit_learners(
            learners, procedure.X[procedure.rows[TRAIN]], procedure.y[procedure.rows[TRAIN]], seed
        )
        records += _score_stages(scenario, title, procedure, models, deploy_probas)
    return _tabulate_scores(scenario, records, seed)
