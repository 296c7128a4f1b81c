"""``choose_model`` validates honestly, and names an invalid parameter."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import logit
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, brier_score_loss, log_loss, roc_auc_score
from sklearn.model_selection import PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.tree import ExtraTreeClassifier

from helpers import assign_folds, choose_model, predict_file, prepare_features, read_table
from helpers.own_data.out_of_fold import CrossValidator
from helpers.own_data.settings import Settings, load_table

from .tables import DATA, LINEAR, PROBABILITIES, make_noise, make_table, make_visits


def test_choose_model_scores_out_of_fold_and_refits_on_all_rows(run_on_visits, visits_path):
    data = (
        make_visits()
        .assign(dose=lambda d: d.dose.clip(-1, 1))
        .drop(columns=["age", "size", "seen"])
    )
    data["coin"] = np.arange(400) % 2 + np.arange(400) / 1e7  # so that no row repeats
    choice = run_on_visits(data, group="patient", miss_cost=4)
    X, y, groups = read_table(visits_path, "outcome", "patient")
    learner = make_pipeline(prepare_features(), LogisticRegression())
    is_ill, risk, rank = (y == "$ill$").to_numpy(), np.zeros((3, 400)), np.zeros((3, 400))
    for seed in range(3):  # the rounds
        for train, test in PredefinedSplit(
            assign_folds(y, groups=groups, random_state=seed)
        ).split():
            proba = learner.fit(X.iloc[train], is_ill[train]).predict_proba(X)[:, 1]
            risk[seed, test], rank[seed, test] = proba[test], stats.rankdata(proba)[test]
    assert choice.predictions["probability_$ill$"].tolist() == pytest.approx(risk[0], rel=1e-4)
    assert (
        choice.predictions.fold.tolist() == assign_folds(y, groups=groups, random_state=0).tolist()
    )
    is_event, risk, rank = np.tile(is_ill, 3), risk.ravel(), rank.ravel()
    is_flagged = risk > 0.2
    cost = (4 * (is_event & ~is_flagged) + (is_flagged & ~is_event)).mean()
    slope = LogisticRegression(C=1e9, tol=1e-8).fit(logit(risk)[:, None], is_event).coef_.item()
    expected = [cost, average_precision_score(is_event, rank), log_loss(is_event, risk)]
    expected += [
        roc_auc_score(is_event, rank),
        brier_score_loss(is_event, risk),
        slope,
        is_event.sum() / risk.sum(),
    ]
    assert choice.scores.value.tolist() == pytest.approx(expected, rel=1e-3)
    assert choice.scores.eval("low <= value <= high and low < high").all()
    null_scores = [
        4 * is_event.mean(),
        is_event.mean(),
        log_loss(is_event, np.full(1200, is_event.mean())),
        0.5,
    ]
    assert choice.scores["no features"][:4].tolist() == pytest.approx(null_scores)
    assert choice.errors.rows["$ill$", "recall"] == f"{(is_event & is_flagged).sum() / 3:.0f} of 60"
    result, false_alarms = (
        round(100 * (is_flagged & rows).sum() / 180) for rows in (is_event, ~is_event)
    )
    assert re.match(
        rf"Of 100 cases .* finds about {result} .* about {false_alarms} false", choice.advice
    )
    assert "refitted on all 400 rows" in choice.advice and "miss_cost=4" in choice.advice
    assert choice.comparison.index.tolist() == ["linear", "no features"]

    result = predict_file(choice.save(), visits_path)
    risk = learner.fit(X, is_ill).predict_proba(X)[:, 1]
    assert result.columns.tolist() == [*data, "decision", *PROBABILITIES]
    as_written = pd.read_csv(visits_path, sep=";", dtype=str, keep_default_na=False)
    assert result[list(data)].to_numpy().tolist() == as_written.to_numpy().tolist()
    assert result["probability_$ill$"].tolist() == pytest.approx(risk)
    assert (result.decision == "$ill$").tolist() == (risk > 0.2).tolist()


@pytest.mark.slow
def test_choose_model_learner_selection_not_optimistic(run_on_visits):
    trees = (ExtraTreeClassifier(min_samples_leaf=9, random_state=i) for i in range(8))
    learners = {str(i): make_pipeline(tree) for i, tree in enumerate(trees)}  # with no preparation
    choices = [
        run_on_visits(make_noise(200, 0.2, seed), learners=learners, goal="ranking")
        for seed in range(3)
    ]
    min_log_loss = np.mean([result.comparison["log loss"][:-1].min() for result in choices])
    assert np.mean([result.scores.value["log loss"] for result in choices]) > min_log_loss + 0.01


@pytest.mark.parametrize(("time", "changed"), [(None, [0, 1, 3, 4]), ("day", [3, 4])])
def test_cross_validator_tunes_fold_on_its_training_rows_alone(time, changed):
    data = make_table(600, 0.2, 1).assign(day=range(600))
    settings = Settings(None, "y", None, time, None, (), None, "ranking", 10, None, {})
    validator = CrossValidator(load_table(data, settings), settings, None)
    folds = validator.fit_folds(None, np.arange(600))
    original_stacks = validator.tune_and_predict(folds).fold_stacks
    test, y = folds[2].split[1], validator.candidates.y
    y[test] = 1 - y[test]
    retuned_stacks = validator.tune_and_predict(folds).fold_stacks
    assert [
        i for i in range(5) if (original_stacks[i].weights != retuned_stacks[i].weights).any()
    ] == changed


def test_choose_model_first_period_scored_by_picked_learner():
    data = DATA.assign(day=range(1500))
    single_learner, several_learners = (
        choose_model(data, "y", time="day", learners=learners).predictions
        for learners in (LINEAR, {"null": DummyClassifier(), **LINEAR})
    )
    pd.testing.assert_frame_equal(single_learner, several_learners)
