"""What ``choose_model`` returns for a report, and the settings that its advice names."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from threadpoolctl import ThreadpoolController

from helpers import choose_model, predict_file, score_model

from .tables import DATA, LINEAR, make_noise


@pytest.mark.parametrize("dtype", [int, bool, str, "category"])
def test_choose_model_frame_matches_file_and_keeps_label_type(tmp_path, monkeypatch, dtype):
    data = DATA.astype({"y": dtype})
    original_data, event = data.copy(), data.y[DATA.y == 1].tolist()[0]
    data.to_csv(path := tmp_path / "table.csv", index=False)
    options = {"learners": LINEAR, "rare": event, "shares": {event: 0.05}}
    frame_choice, file_choice = (choose_model(source, "y", **options) for source in (data, path))
    pd.testing.assert_frame_equal(frame_choice.scores, file_choice.scores)
    pd.testing.assert_frame_equal(data, original_data)
    assert frame_choice.predictions.label.tolist() == data.y.tolist()
    assert file_choice.predictions.label.tolist() == data.y.astype(str).tolist()
    weights = frame_choice.predictions.weight
    assert np.average(DATA.y, weights=weights) == pytest.approx(0.05)
    monkeypatch.chdir(tmp_path)
    assert set(predict_file(frame_choice.save(), data).decision) == set(data.y)


def test_choice_predictions_indexed_by_data_row():
    data = DATA.assign(y=DATA.y.mask(np.arange(1500) % 10 == 0), day=range(1500))
    read = {"skip_unlabelled": True}
    predictions = choose_model(data, "y", time="day", read=read, learners=LINEAR).predictions
    assert predictions.index.tolist() == [row for row in range(750, 1500) if row % 10]
    assert predictions.label.tolist() == DATA.y.iloc[predictions.index].tolist()


@pytest.mark.parametrize("learners", [None, LINEAR, {"own": make_pipeline(LogisticRegression())}])
def test_choice_model_refit_keeps_to_own_features(learners):
    data = DATA.assign(bill=DATA.y + DATA.noise / 9)
    choice = choose_model(data, "y", ignore=["bill"], learners=learners)
    scores = score_model(choice.model, data, data.y, cv=2, metrics=["roc_auc"], random_state=0)
    assert scores.value.item() == pytest.approx(choice.scores.value["ROC AUC"], abs=0.03)


@pytest.mark.parametrize(
    ("score", "conclusion"),
    [
        (DATA.weak, "ranks clearly better"),
        (DATA.weak.mask(DATA.noise > 0), "ranks clearly better"),
        (DATA.y + DATA.noise / 4, "ranks clearly worse"),
        (1.5 * DATA.strong + 0.7 * DATA.weak + DATA.noise / 5, "not rank clearly"),
        (-DATA.strong, "negate it"),
    ],
)
def test_choose_model_baseline_compared_on_same_rows(score, conclusion):
    choice = choose_model(DATA.assign(score=score), "y", baseline="score", learners=LINEAR)
    (line,) = (line for line in choice.advice.splitlines() if "'score', on" in line)
    has_score = score.notna()
    assert conclusion in line and f"on {has_score.sum():,} rows" in line
    assert f"against {roc_auc_score(DATA.y[has_score], score[has_score]):.3f}" in line
    assert "score" not in choice.features.index
    assert "worse" not in conclusion or "Next: keep the existing score" in choice.advice


@pytest.mark.parametrize(("threaded_from", "threads"), [(401, 1), (400, 2)])
def test_choose_model_threads_only_for_large_table(
    run_on_visits, monkeypatch, threaded_from, threads
):
    seen, fit = set(), GaussianNB.fit

    def record_threads(self, X, y):
        seen.update(pool["num_threads"] for pool in pools.info())
        return fit(self, X, y)

    pools = ThreadpoolController()
    monkeypatch.setattr(GaussianNB, "fit", record_threads)
    monkeypatch.setattr("helpers.own_data.choice.MIN_THREADED_ROWS", threaded_from)
    with pools.limit(limits=2):
        run_on_visits(make_noise(400, 0.2), learners={"bayes": GaussianNB()})
    assert seen == {threads}
