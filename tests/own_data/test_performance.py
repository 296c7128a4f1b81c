"""The scores and intervals of ``choose_model``, at the class priors of deployment."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import precision_score, recall_score

from helpers import predict_file

from .tables import COLUMN_LEARNERS, make_noise, make_risks, make_table, make_visits


def test_choose_model_intervals_match_inflated_wilson(run_choose_model):
    data = make_risks()
    result = run_choose_model(data, learners=COLUMN_LEARNERS).errors.loc["ill", "recall"]
    is_detected = (data.risk[data.y == "ill"] > 1 / 11).to_numpy()
    wilson = stats.binomtest(is_detected.sum(), len(is_detected)).proportion_ci(method="wilson")
    assert result.high - result.low == pytest.approx(1.2 * np.ptp(wilson), rel=0.15)


@pytest.mark.parametrize("role", ["group", "time"])
def test_choose_model_intervals_allow_for_group_and_time(run_choose_model, role):
    data = make_risks(400).iloc[np.arange(400).repeat(10)].assign(key=np.arange(4000) // 10)
    data["risk"] += np.arange(4000) / 1e9
    clustered_errors = run_choose_model(data, learners=COLUMN_LEARNERS, **{role: "key"}).errors.loc[
        "ill", "recall"
    ]
    unclustered_errors = run_choose_model(
        data.drop(columns="key"), learners=COLUMN_LEARNERS
    ).errors.loc["ill", "recall"]
    assert clustered_errors.high - clustered_errors.low > 2 * (
        unclustered_errors.high - unclustered_errors.low
    )


def test_choice_calibration_of_true_probabilities(run_choose_model):
    points = run_choose_model(make_risks(8000), learners=COLUMN_LEARNERS).calibration.data
    assert points.observed.tolist() == pytest.approx(points.predicted.tolist(), abs=0.05)


@pytest.mark.slow
def test_choose_model_shares_apply_to_model_and_scores(run_choose_model, path):
    new_rows = make_table(100_000, 0.03, 1.5, seed=1)
    choice = run_choose_model(make_table(3000, 0.5, 1.5), shares={"ill": 0.03})
    new_rows.to_csv(path, index=False)
    result = predict_file(choice.save(), path)
    assert result.probability_ill.mean() == pytest.approx(0.03, abs=0.003)
    expected = [
        score(new_rows.y, result.decision, pos_label="ill")
        for score in (recall_score, precision_score)
    ]
    assert choice.errors.value["ill"].tolist() == pytest.approx(expected, abs=0.04)
    assert choice.scores["no features"][:3].tolist() == pytest.approx([0.3, 0.03, 0.1347], abs=1e-4)
    points, point = choice.calibration.data, choice.precision_recall.layers[2].geom.data
    assert points.observed[:4].tolist() == pytest.approx(points.predicted[:4].tolist(), rel=0.3)
    assert point.iloc[0].tolist() == pytest.approx(choice.errors.value["ill"].tolist())
    assert (
        "3% of the rows in deployment are 'ill'." in choice.advice and "Check" not in choice.advice
    )


def test_choose_model_ignored_placeholder_column_keeps_intervals(run_on_visits):
    data = make_noise(1500, 0.1)
    paid_amounts = np.where(data.outcome == "ill", 0, np.arange(1500) + 1)
    pd.testing.assert_frame_equal(
        run_on_visits(data.assign(paid=paid_amounts), ignore=["paid"]).scores,
        run_on_visits(data).scores,
    )


def test_choose_model_several_minority_classes(run_on_visits):
    data = make_visits(900, 90)
    data["outcome"] = data.outcome.mask(
        data.outcome == "$ill$", data.index.map(lambda i: "abc"[i % 3])
    )
    choice = run_on_visits(data.assign(failed=data.outcome != "None"), ignore=["patient"])
    assert choice.model.costs == {"None": 1, "a": 10, "b": 10, "c": 10}
    assert set(choice.errors.index.get_level_values("class")) == {"None", "a", "b", "c"}
    assert "'failed' alone picks out 100% of the rows that are not 'None'" in choice.remarks[0]
    assert run_on_visits(data, rare=["a", "b"], ignore=["patient"]).model.costs["c"] == 1


def test_choose_model_known_clusters_widen_intervals(run_on_visits):
    rng = np.random.RandomState(0)
    terminal = rng.randint(200, size=6000)
    is_event = terminal < 20
    amount = rng.normal(size=200)[terminal] + is_event
    data = pd.DataFrame({"day": np.arange(6000), "amount": amount + rng.rand(6000) / 9})
    data["outcome"] = np.where(is_event, "fraud", "fine")
    unclustered_errors = run_on_visits(data, time="day").errors.loc["fraud", "recall"]
    choice = run_on_visits(data.assign(terminal=terminal), time="day", ignore=["terminal"])
    clustered_errors = choice.errors.loc["fraud", "recall"]
    assert clustered_errors.rows == unclustered_errors.rows
    assert clustered_errors.high - clustered_errors.low > 1.8 * (
        unclustered_errors.high - unclustered_errors.low
    )
