"""The study of mistakes follows its protocol, on a data set without signal."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score
from sklearn.neighbors import KNeighborsClassifier

from studies import mistake_costs, mistake_splits, mistakes, sets

RNG = np.random.RandomState(0)
PATIENT = np.arange(1800) // 3
Y = (RNG.rand(600) < 0.15).astype(int)[PATIENT]  # independent of the features
X = pd.DataFrame(RNG.normal(size=(600, 4))[PATIENT] + RNG.normal(0, 0.01, (1800, 4)))
MEMORIZING_LEARNERS = {"KNN": KNeighborsClassifier(1)}


@pytest.fixture(autouse=True)
def patch_noise_task(monkeypatch):
    monkeypatch.setattr(sets, "load_task", lambda name: sets.Task(X.add_prefix("x"), Y, PATIENT))
    monkeypatch.setattr(sets, "load_times", lambda name: PATIENT)


def test_split_by_blocks_groups_disjoint():
    scenario = mistake_splits.split_by_blocks("email", 0)
    assert not set(PATIENT[scenario.pool]) & set(PATIENT[scenario.deploy_rows])
    for roles in scenario.roles, mistake_splits.split_unstratified(scenario, 0):
        assert pd.Series(roles).groupby(PATIENT[scenario.pool]).nunique().max() == 1
    for roles in (
        mistake_splits.split_by_row(scenario, 0),
        mistake_splits.split_unstratified(scenario, 0),
    ):
        assert np.bincount(roles) == pytest.approx(np.bincount(scenario.roles), abs=3)


def test_split_by_time_roles_precede_deployment():
    scenario = mistake_splits.split_by_time("email", 0)
    assert (np.diff(scenario.roles) >= 0).all()
    assert scenario.pool.max() < scenario.deploy_rows.min()


def test_run_unordered_and_run_ordered_only_leakage_scores_on_noise():
    runs = [
        study("email", 0, MEMORIZING_LEARNERS)
        for study in (mistakes.run_unordered, mistakes.run_ordered)
    ]
    fits = mistake_costs.tabulate_by_learner(pd.concat(runs).assign(dataset="email", seed=0))
    roc_aucs = fits.query("metric == 'roc_auc'").groupby("procedure").mean(numeric_only=True)
    leaking = {"smote before", "duplicate before", "groups on both sides", "shuffled time"}
    assert set(roc_aucs.index[roc_aucs.reported > 0.75]) == leaking
    assert roc_aucs.true.between(0.4, 0.6).all()
    for name in roc_aucs.index.intersection(mistake_costs.MISTAKES):
        control = mistake_costs.MISTAKES[name].control
        assert roc_aucs.n_train[name] == pytest.approx(roc_aucs.n_train[control], abs=6)


def test_split_by_time_subsamples_contiguous_windows(monkeypatch):
    monkeypatch.setattr(mistake_splits, "_compute_pool_size", lambda y: 400)
    pool = mistake_splits.split_by_time("email", 0).pool
    assert len(pool) == 400 and np.mean(np.diff(pool) == 1) > 0.89


def test_compute_intraclass_correlation_matches_pairwise_correlation():
    y = np.where(RNG.rand(1800) < 0.7, Y, RNG.permutation(Y))
    pairs = np.array([y[a::3] for a in (0, 1, 2, 1, 2, 0)]).reshape(2, -1)
    for groups in PATIENT, RNG.permutation(600)[PATIENT]:
        correlation = mistake_splits.compute_intraclass_correlation(y, groups)
        assert correlation == pytest.approx(np.corrcoef(pairs)[0, 1], abs=0.005)


def test_find_best_threshold_minimizes_cost():
    y, proba = Y[:300], np.round(RNG.rand(300) + 0.3 * Y[:300], 1)

    def compute_cost(threshold):
        return (10 * y * (proba <= threshold) + (1 - y) * (proba > threshold)).sum()

    assert compute_cost(mistakes.find_best_threshold(y, proba)) == min(
        map(compute_cost, [-1, *proba])
    )


def test_compute_scores_prevalence_equals_repeating_rows():
    y, proba = np.arange(100) % 2, RNG.rand(100)
    rows = np.arange(100).repeat(np.where(y, 1, 9))
    weighted = mistakes.compute_scores(y, proba, 0.5, prevalence=0.1)
    assert weighted == pytest.approx(mistakes.compute_scores(y[rows], proba[rows], 0.5))
    assert weighted[0] == pytest.approx(average_precision_score(y[rows], proba[rows]))
