"""The benchmarks' folds and scores, each against an independent computation."""

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV

from studies import benchmark_folds, benchmarks, sets


def make_task(n_rows=900, groups=None, seed=0):
    rng = np.random.RandomState(seed)
    x = rng.randint(2000, size=n_rows) / 500
    y = (rng.logistic(size=n_rows) + x > 4.5).astype(int)
    return sets.Task(pd.DataFrame({"x": x}), y, groups)


@pytest.mark.parametrize(
    "groups", [None, np.arange(900) // 2, np.arange(900) // 150], ids=["none", "pairs", "sites"]
)
def test_make_fold_groups_and_duplicates_disjoint(groups):
    task = make_task(groups=groups)
    assert task.X.duplicated().sum() > 100
    splits = [benchmark_folds.make_fold(task, repeat) for repeat in range(3)]
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(900))
    for train, test in splits:
        assert not set(task.X.x[train]) & set(task.X.x[test])
        assert groups is None or not set(groups[train]) & set(groups[test])
        expects_dropped_rows = groups is not None and groups.max() < 10
        assert (len(train) + len(test) < 900) == expects_dropped_rows


def test_prepare_fold_fits_on_training_rows_only(monkeypatch):
    monkeypatch.setattr(sets, "load_task", lambda name: make_task())
    X, _, _, train, _ = benchmark_folds.prepare_fold("toy", 0)
    assert X[train].mean() == pytest.approx(0, abs=1e-12) and abs(X.mean()) > 1e-4


def test_compute_calibration_error_matches_calibration_curve():
    rng = np.random.RandomState(0)
    proba = rng.beta(1, 8, 1000)
    y = rng.binomial(1, proba**0.8)
    observed, predicted = calibration_curve(y, proba, n_bins=10, strategy="quantile")
    expected = np.abs(observed - predicted).mean()
    assert benchmarks.compute_calibration_error(y, proba) == pytest.approx(expected)


def test_compare_strategies_skill_and_cost_match_manual_fit(monkeypatch):
    monkeypatch.setattr(sets, "load_task", lambda name: make_task())
    scores = benchmarks.compare_strategies(
        "toy", 0, {"linear": LogisticRegression()}, ["neg_log_loss"], 10
    )
    value = scores.set_index(["strategy", "metric"]).value
    X, y, _, train, test = benchmark_folds.prepare_fold("toy", 0)
    proba = LogisticRegression().fit(X[train], y[train]).predict_proba(X[test])[:, 1]
    null_loss = log_loss(y[test], np.full(len(test), y[train].mean()))
    assert value["all", "log_skill"] == pytest.approx(1 - log_loss(y[test], proba) / null_loss)
    cost = np.where(y[test], 10 * (proba < 1 / 11), proba > 1 / 11).sum()
    null_loss = min(10 * y[test].sum(), (1 - y[test]).sum())
    assert value["min_cost", "cost_saved"] == pytest.approx(1 - cost / null_loss)


def test_compare_strategies_unsampled_class_has_zero_probability(monkeypatch):
    X, y, _ = make_task(3000)
    y = np.where(np.arange(3000) < 15, 0, y + 1)
    monkeypatch.setattr(sets, "load_task", lambda name: sets.Task(X, y, None))
    monkeypatch.setattr(benchmarks, "COMPARED_STRATEGIES", ["random"])
    learners = {"linear": LogisticRegression()}
    scores = benchmarks.compare_strategies("toy", 0, learners, ["accuracy"], 10).set_index("metric")
    test = benchmark_folds.prepare_fold("toy", 0).test
    assert scores.value["neg_calibration_error"] == pytest.approx(-np.mean(y[test] == 0))


def test_compare_budgets_corrects_prior_and_counts_screened_rows(monkeypatch):
    monkeypatch.setattr(sets, "load_task", lambda name: make_task(30_000))
    learners = {"linear": LogisticRegression()}
    scores = benchmarks.compare_budgets("toy", 0, learners, [2000, 20_000], [0.5, 0.7])
    skill = scores.query("metric == 'log_skill'").set_index("mix")
    assert set(skill.budget) == {2000} and np.ptp(skill.value) < 0.01
    prevalence = make_task(30_000).y.mean()
    assert list(skill.screened) == pytest.approx(
        [2000, 1000 / prevalence, 1400 / prevalence], rel=0.02
    )


@pytest.mark.parametrize(("n_sites", "is_grouped"), [(6, False), (30, True)])
def test_compare_strategies_inner_cv_grouped_if_enough_blocks(monkeypatch, n_sites, is_grouped):
    monkeypatch.setattr(benchmarks, "COMPARED_STRATEGIES", ["all"])
    folds = []

    class Spy(GridSearchCV):
        def fit(self, X, y):
            folds.append(self.cv)
            return super().fit(X, y)

    name = f"{n_sites} sites"
    monkeypatch.setattr(
        sets,
        "load_task",
        lambda name: make_task()._replace(
            X=pd.DataFrame({"x": range(900)}), groups=np.arange(900) % n_sites
        ),
    )
    benchmarks.compare_strategies(
        name, 0, {"m": Spy(LogisticRegression(), {}, cv=2)}, ["accuracy"], 10
    )
    assert (folds != [2]) == is_grouped
