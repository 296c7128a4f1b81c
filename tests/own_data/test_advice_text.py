"""The advice of ``choose_model`` is true of deployment, whatever the table hides."""

import re

import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import SMOTE
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline

from helpers import Downsampled, choose_model
from helpers.own_data import advice_text

from .tables import (
    COLUMN_LEARNERS,
    DATA,
    LINEAR,
    ColumnClassifier,
    make_noise,
    make_risks,
    make_table,
    make_visits,
)


def test_choose_model_states_assumed_prevalence(run_choose_model):
    data = make_table(400, 0).assign(y=["ill", "well", "well", "well"] * 100)
    assert (
        "25% of the rows in deployment are 'ill', as in the table" in run_choose_model(data).advice
    )
    balanced = data.assign(y=[0, 1] * 200)
    assert re.match(
        "Check first: The classes are about even.*shares=", run_choose_model(balanced).advice
    )
    assert "Check first" not in run_choose_model(balanced, shares={0: 0.5}).advice
    with pytest.raises(ValueError, match=r"shares name 'sick'.*Check label and shares"):
        run_choose_model(data, shares={"sick": 0.1})


def make_gains(cost, ranking, loss):
    middle = pd.Series([cost, ranking, loss], ["neg_cost", "average_precision", "neg_log_loss"])
    return pd.DataFrame({"gain_low": middle - 1, "gain_high": middle + 1})


def test_suggest_next_step_follows_gains():
    assert "save the model" in advice_text.suggest_next_step(
        make_gains(2, 0, 0), "decisions", False
    )
    assert "sort rows" in advice_text.suggest_next_step(make_gains(0, 2, 0), "decisions", False)
    only_loss = make_gains(0, 0, 2).iloc[[1, 0, 2]]
    assert "collect more" in advice_text.suggest_next_step(only_loss, "ranking", False)


def test_choose_model_warns_if_worse_than_null_model(run_choose_model):
    advice = run_choose_model(
        make_risks(), learners={"loud": make_pipeline(ColumnClassifier(5))}
    ).advice
    assert "do not use them" in advice and "miss_cost." not in advice
    assert "do not use them" not in run_choose_model(make_risks(), learners=COLUMN_LEARNERS).advice


def test_choose_model_ranking_goal_describes_top_ranks(run_choose_model):
    data = make_risks()
    is_ill = data.y == "ill"
    match = re.match(
        r"In the top (.*)% of the list, (\d+)% .* against (.*)% of all",
        run_choose_model(data, learners=COLUMN_LEARNERS, goal="ranking").advice,
    )
    top_labels = is_ill[data.risk.nlargest(is_ill.sum()).index]
    expected = 100 * np.array([is_ill.mean(), top_labels.mean(), is_ill.mean()])
    assert list(map(float, match.groups())) == pytest.approx(expected, abs=2)


def test_choose_model_cases_counted_by_cluster(run_choose_model):
    data = make_table(1500, 0).assign(patient=np.arange(1500) // 15)
    data["y"] = np.where(data.patient < 8, "ill", "well")
    data["x0"] += 30 * (data.patient < 4)  # so that a patient's rows are found or missed together
    data[["x1", "x2", "x3"]] = 0
    assert "Only 8 separate cases" in run_choose_model(data, group="patient").advice
    data = make_table(1400, 0).assign(day=range(1400), y=["ill", *["well"] * 9] * 140)
    assert re.search(
        "Only 70 .* table's 140 .* about 200", run_choose_model(data, time="day").advice
    )


@pytest.mark.slow
def test_choose_model_ninety_events_beat_null_model(run_on_visits):
    for seed in range(3):
        data = make_noise(3000, 0.03, seed)
        data["x0"] += 1.47 * (data.outcome == "ill")  # a ROC AUC of 0.85
        assert "It clearly beats the null model" in run_on_visits(data).advice


def test_choose_model_resampling_and_leakage_lead_advice(run_on_visits):
    data = make_noise(1500, 0.1)
    X, y = SMOTE(sampling_strategy=0.5, random_state=0).fit_resample(data.iloc[:, :4], data.outcome)
    assert run_on_visits(X.assign(outcome=y)).advice.startswith(
        "Check first: Was the table resampled?"
    )
    leaky = data.assign(bill=data.x0 + 99 * (data.outcome == "ill"))
    assert run_on_visits(leaky).advice.startswith("Check first: 'bill' alone picks out")


def test_choose_model_few_events_and_groups_reported(run_on_visits):
    assert "Only 8 separate cases" in run_on_visits(make_visits(200, 8), ignore=["patient"]).advice
    data = make_visits().assign(patient=np.arange(400) % 2)
    assert "All 400 rows were tested, in 2 folds." in run_on_visits(data, group="patient").remarks
    with pytest.raises(ValueError, match=r"are in one group.*move that column to ignore"):
        run_on_visits(data.assign(patient=data.outcome), group="patient")
    with pytest.raises(ValueError, match=r"disable its early stopping.*Check the learner 'net'"):
        run_on_visits(
            make_visits(), group="patient", learners={"net": MLPClassifier(early_stopping=True)}
        )


def test_choose_model_downsampled_learner_reports_rows_used(run_on_visits):
    learners = {"few": Downsampled(LogisticRegression(), ratio=1)}
    choice = run_on_visits(make_visits(), ignore=["patient"], learners=learners)
    n_kept = len(choice.model.estimator_.estimator_[-1].sample_indices_)
    assert f"refitted on {n_kept} of the 400 rows" in choice.advice


def test_choose_model_uninformative_features_reported(run_on_visits):
    choice = run_on_visits(make_visits().assign(dose=0, age=0, size=0), ignore=["patient", "seen"])
    assert "not clearly better than the null model" in choice.advice.splitlines()[1]


def test_choose_model_verdict_uses_out_of_fold_scores(run_on_visits):
    data = make_visits()
    assert (
        "Do not" not in run_on_visits(data, time="seen", ignore=["patient"], goal="ranking").advice
    )
    data.loc[200:, ["dose", "age", "size"]] = 0  # in the later rows they say nothing
    assert (
        "Do not rely" in run_on_visits(data, time="seen", ignore=["patient"], goal="ranking").advice
    )


def test_choose_model_unlabelled_rows_counted(run_on_visits):
    data = make_visits().assign(outcome=lambda rows: rows.outcome.mask(rows.index < 7))
    choice = run_on_visits(data, ignore=["patient"], read={"skip_unlabelled": True})
    assert "7 rows have no label, and were left out." in choice.remarks


SHOP = np.random.RandomState(0).randint(100, size=1500)


@pytest.mark.parametrize(
    ("columns", "settings", "phrase"),
    [
        ({"id": DATA.y.rank(method="first")}, {}, "If it is one, add it to ignore"),
        ({"day": range(1500)}, {"time": "day"}, "set gap"),
        ({"shop": SHOP, "y": (SHOP * 37 % 100 < 10) * 1}, {}, "read={'text': ['shop']}"),
    ],
)
def test_choose_model_advice_names_setting(columns, settings, phrase):
    assert phrase in choose_model(DATA.assign(**columns), "y", learners=LINEAR, **settings).advice
    configured_data = DATA.assign(id=np.random.RandomState(0).permutation(1500), day=range(1500))
    assert (
        phrase not in choose_model(configured_data, "y", time="day", gap=0, learners=LINEAR).advice
    )


def test_choose_model_few_sites_do_not_count_as_few_cases():
    choice = choose_model(DATA.assign(site=np.arange(1500) % 5), "y", group="site", learners=LINEAR)
    recall = choice.errors.loc[1, "recall"]
    assert recall.high - recall.low < 0.4 and "Only 5 separate" not in choice.advice
