"""Noise is never praised because the model recognizes rows, whatever identifies them."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from helpers import choose_model, predict_file

from .tables import TREE, make_table, parse_recall


def make_memorizable_noise(kind):
    rng = np.random.RandomState(0)
    words = [a + b + c for a in "bdgk" for b in "aeiou" for c in "lmn"]
    columns = {
        "measurements": {"height": rng.normal(170, 9, 500), "weight": rng.normal(75, 12, 500)},
        "name": {"name": [" ".join(rng.choice(words, 3)) for _ in range(500)]},
        "birth": {
            "born": pd.Timestamp("1940") + pd.to_timedelta(rng.randint(20_000, size=500), "D")
        },
    }
    columns["integers"] = columns["measurements"]
    people = pd.DataFrame(columns.get(kind, {"a": rng.randn(500), "b": rng.randn(500)}))
    people["y"] = rng.rand(500) < 0.1
    if kind == "exports":
        return pd.concat([people.assign(export=name) for name in ("jan", "feb", "mar")])
    if kind == "copies":
        return pd.concat([people] * 12)
    decimals = {"measurements": 1, "integers": 0}
    visits = pd.concat([people.round(decimals[kind]) if kind in decimals else people] * 4)
    return visits.assign(pulse=rng.randn(2000))


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["measurements", "integers", "name", "birth", "exports", "copies"])
def test_choose_model_memorized_noise_gives_both_results(kind):
    choice = choose_model(make_memorizable_noise(kind), "y", miss_cost=4)
    first_line, new, known_line, *_ = choice.advice.splitlines()
    assert first_line.startswith("Check first") and "duplicates=True" in first_line
    assert new.startswith("For new") and "Do not rely" in new
    assert known_line.startswith("For known") and parse_recall(known_line) > parse_recall(new) + 20
    standard_error = (1 / (12 * 50)) ** 0.5  # of the ROC AUC of noise, with 50 separate events
    assert choice.scores.value["ROC AUC"] < 0.5 + 3 * standard_error
    assert "save the model" not in choice.advice


@pytest.mark.slow
def test_choose_model_recurring_pairs_stay_in_saved_model():
    machine, material = np.random.RandomState(0).randint([8, 10], size=(1500, 2)).T
    codes = {"machine": machine, "material": material, "line": machine % 3, "maker": material % 4}
    data = ("c" + pd.DataFrame(codes).astype(str)).assign(y=(machine == material) & (machine < 6))
    choice = choose_model(data, "y")
    assert "duplicates=True" in choice.advice.splitlines()[0]
    assert choice.model.predict(data)[data.y].mean() > 0.9


@pytest.mark.parametrize(("duplicates", "expected"), [(True, 1), (False, 0.5)])
def test_choose_model_duplicates_settles_question(duplicates, expected):
    choice = choose_model(
        make_memorizable_noise("copies"), "y", learners=TREE, duplicates=duplicates
    )
    assert choice.scores.value["ROC AUC"] == pytest.approx(expected, abs=0.07)
    assert "For known" not in choice.advice


def test_choose_model_known_values_in_time_are_only_known_rows():
    rng = np.random.RandomState(0)
    user = np.where(rng.rand(6000) < 0.15, rng.randint(150, size=6000), 1000 + np.arange(6000))
    is_fraud = (rng.rand(7000) < 0.2)[user]
    data = pd.DataFrame({"day": range(6000), "trait": rng.randn(7000)[user], "y": is_fraud})
    data["user"] = [f"u{number}" for number in user]
    choice = choose_model(data, "y", time="day", ignore=["user"], learners=TREE)
    _, new, known_line, *_ = choice.advice.splitlines()
    events = choice.predictions.query("label")
    is_known = user[events.index] < 1000
    assert parse_recall(known_line) == pytest.approx(100 * events.decision[is_known].mean(), abs=2)
    assert parse_recall(new) == pytest.approx(100 * events.decision[~is_known].mean(), abs=2)
    assert choice.errors.value[True, "recall"] == pytest.approx(events.decision.mean())


def make_patients(n, first=0, seed=0):
    """Four visits each, with one outcome that nothing predicts."""
    people = make_table(n, 0.1, n_columns=2, seed=seed).assign(patient=first + np.arange(n))
    visits = people.iloc[np.arange(n).repeat(4)]
    return visits.assign(pulse=np.random.RandomState(seed).normal(size=4 * n))


@pytest.mark.parametrize("ignore", [[], ["patient"]])
@pytest.mark.slow
def test_choose_model_memorized_patients_give_both_results(run_choose_model, path, ignore):
    choice = run_choose_model(
        make_patients(400), ignore=ignore, learners={"tree": DecisionTreeClassifier()}
    )
    first_line, new, known_line, step, *_ = choice.advice.splitlines()
    assert first_line.startswith("Check first") and "set group='patient'" in first_line
    assert new.startswith("For new values") and parse_recall(new) < 25 and "Do not rely" in new
    assert known_line.startswith("For known values") and parse_recall(known_line) > 60
    assert "save the model" not in choice.advice and step.startswith("Next: settle")
    model_path = choice.save()
    with warnings.catch_warnings(action="error"):
        predict_file(model_path, path)
    make_patients(100, first=390, seed=1).to_csv(path, index=False)
    with pytest.warns(UserWarning, match="90% of these rows have a new 'patient'. Of 100 cases"):
        predict_file(model_path, path)


def test_choose_model_new_value_result_is_of_saved_model(run_choose_model):
    """For known patients the neighbour is picked, but for both the guess, which flags every row."""
    data = (
        make_patients(400).drop(columns="pulse").assign(x0=lambda d: d.x0 + np.arange(1600) / 1e6)
    )
    learners = {"near": KNeighborsClassifier(1), "guess": DummyClassifier()}
    advice = run_choose_model(data, learners=learners, miss_cost=30).advice
    _, new, known_line, *_ = advice.splitlines()
    assert "The model is guess" in advice and parse_recall(new) == 100 and "Do not rely" in new
    assert "It clearly beats the null model" in known_line


def test_choose_model_forty_patients_detected(run_choose_model):
    data = make_patients(40).assign(y=lambda d: np.where(d.patient * 7 % 40 < 10, "ill", "well"))
    data = pd.concat([data] * 5).assign(pulse=np.random.RandomState(0).normal(size=800))
    advice = run_choose_model(data, learners={"tree": DecisionTreeClassifier()}).advice
    assert "set group='patient'" in advice.splitlines()[0]


def test_choose_model_real_signal_with_patients_not_flagged(run_choose_model):
    data = make_patients(400)
    data["pulse"] += 2.5 * (data.y == "ill")
    assert run_choose_model(data, ignore=["patient"]).advice.startswith("Of 100 cases")


def test_choose_model_names_pair_that_identifies_patients():
    advice = choose_model(make_memorizable_noise("integers"), "y", learners=TREE).advice
    assert "new pairs of weight and height" in advice and "set group to a column" in advice


def test_choose_model_correlated_measurements_with_signal_not_flagged():
    rng = np.random.RandomState(0)
    height = rng.normal(170, 12, 2000).round()
    data = pd.DataFrame({"height": height, "span": height + rng.randint(3, size=2000)})
    data = data.assign(pulse=rng.randn(2000), y=height + rng.normal(0, 8, 2000) > 188)
    assert "Check first" not in choose_model(data, "y").advice
