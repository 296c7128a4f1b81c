"""``choose_model`` tunes ``RareEventClassifier``, or picks among the user's learners."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, log_loss
from sklearn.model_selection import (
    GridSearchCV,
    LeaveOneGroupOut,
    PredefinedSplit,
    cross_val_predict,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from helpers import RareEventClassifier, assign_folds, choose_model, predict_file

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


def compute_d2(choice, new_rows):
    is_ill, risk = new_rows.y == "ill", choice.model.predict_proba(new_rows.drop(columns="y"))[:, 0]
    return 1 - log_loss(is_ill, risk) / stats.bernoulli.entropy(is_ill.mean())


@pytest.mark.slow
def test_choose_model_default_regularizes_where_logistic_overfits(run_choose_model):
    data, new_rows = make_table(600, 0.05, 0.8, 40), make_table(20_000, 0.05, 0.8, 40, seed=1)
    assert (
        compute_d2(run_choose_model(data), new_rows) < -0.1
        and compute_d2(run_choose_model(data, learners=None), new_rows) > 0
    )


def test_choose_model_default_weights_best_base_model(run_choose_model):
    data = make_table(1500, 0.2)
    choice = run_choose_model(
        data.assign(y=np.where(abs(data.x0) < 0.2, "ill", "well")), learners=None
    )
    weights = choice.model.estimator_.estimator_[-1].weights_
    assert max(weights, key=weights.get) == "gradient boosting"
    assert choice.scores.value["log loss"] < 0.05


def test_choose_model_default_is_rare_event_classifier_on_same_folds():
    data = make_table(600, 0.2, 1).assign(ward=list("abc") * 200)
    X, choice = data.drop(columns="y"), choose_model(data, "y")
    classifier = RareEventClassifier(cv=PredefinedSplit(choice.predictions.fold)).fit(X, data.y)
    assert choice.model.predict_proba(X) == pytest.approx(classifier.predict_proba(X))
    assert isinstance(choice.model.estimator[-1], RareEventClassifier)


def test_choose_model_selects_by_log_loss_for_any_goal(run_choose_model):
    choice = run_choose_model(
        make_risks(),
        learners={"loud": make_pipeline(ColumnClassifier(3)), **COLUMN_LEARNERS},
        goal="ranking",
    )
    assert "The model is echo" in choice.advice


def test_choose_model_final_fit_gets_groups(run_choose_model):
    search = GridSearchCV(LogisticRegression(), {}, cv=LeaveOneGroupOut())
    data = make_table(300, 0.2).assign(site=np.arange(300) % 6)
    model = run_choose_model(data, group="site", learners={"search": search}).model
    assert model.estimator_.estimator_[-1].n_splits_ == 6


def test_choose_model_text_column_starting_late(run_choose_model):
    notes = [f"seen in room {'abcdefgh'[i % 8] * (2 + i % 9)}" * (i > 360) for i in range(600)]
    choice = run_choose_model(
        make_table(600, 0.2, 2).assign(day=range(600), note=notes), time="day", learners=None
    )
    assert choice.scores.value["average precision"] > 0.6


def test_choose_model_best_learner_scored_and_saved(run_on_visits):
    choice = run_on_visits(
        make_visits(), ignore=["patient"], learners={"guess": DummyClassifier(), **LINEAR}
    )
    assert choice.scores.value[:3].tolist() == choice.comparison.loc["linear"].tolist()
    assert isinstance(choice.model.estimator[-1], LogisticRegression)


@pytest.mark.parametrize("time", ["seen", "number", None])
@pytest.mark.slow
def test_choose_model_time_not_extrapolated(run_on_visits, visits_path, time):
    data = make_noise(2000, 0.04).assign(
        outcome=lambda d: d.outcome.mask(d.index % 20 + d.index // 100 > 33, "ill")
    )

    def shift_dates(days):
        seen = pd.date_range("2024-01-01", periods=2000, freq="7min") + pd.Timedelta(days=days)
        return (
            data.assign(seen=seen)
            if time != "number"
            else data.assign(number=data.index + days * 200)
        )

    model_path = run_on_visits(shift_dates(0), time=time).save()
    risks = []
    for days in 0, 364, 3640:
        shift_dates(days).to_csv(visits_path, index=False)
        risks.append(predict_file(model_path, visits_path).probability_ill)
    assert risks[2].tolist() == pytest.approx(risks[1].tolist())
    assert time is None or risks[1].tolist() == pytest.approx(risks[0].tolist())


@pytest.mark.slow
def test_choose_model_default_uses_all_categories_and_words(run_on_visits):
    rng = np.random.RandomState(0)
    shop, word = rng.randint(300, size=(2, 4000))
    notes = [f"so we said {'ठीक' + 'किख'[w % 3] * (1 + w // 3)} today" for w in word]
    for column, codes in ([f"s{i}" for i in shop], shop), (notes, word):
        data = pd.DataFrame({"x": column, "outcome": (codes % 10 == 0) & (rng.rand(4000) < 0.8)})
        choice = run_on_visits(data, learners=None, goal="ranking", duplicates=True)
        cv = PredefinedSplit(assign_folds(data.outcome, groups=data.index, random_state=0))
        reference = make_pipeline(OneHotEncoder(handle_unknown="ignore"), LogisticRegression())
        risk = cross_val_predict(
            reference, codes[:, None], data.outcome, cv=cv, method="predict_proba"
        )
        assert (
            choice.scores.value.iloc[0] > average_precision_score(data.outcome, risk[:, 1]) - 0.03
        )


def test_choose_model_pipeline_that_cannot_take_text_refused():
    learners = {"scaled": make_pipeline(StandardScaler(), LogisticRegression())}
    with pytest.raises(ValueError, match=r"'smokes'.*prepare_features\(\).*'scaled'"):
        choose_model(DATA.assign(smokes=["yes", "no"] * 750), "y", learners=learners)


@pytest.mark.parametrize("learners", [None, LINEAR])
def test_choice_model_parses_raw_frame_as_predict_file_does(tmp_path, learners):
    data = DATA.assign(
        strong=np.where(DATA.strong > 0.5, "high ", " low"),
        weak=DATA.weak.round(2).astype(str),
        noise=pd.to_timedelta(DATA.noise.abs().round(2), "h"),
    )
    choice = choose_model(data, "y", learners=learners)
    expected = predict_file(choice.save(tmp_path), data).probability_1.to_numpy()
    assert choice.model.predict_proba(data)[:, 1] == pytest.approx(expected)


def test_choose_model_frozen_learner_refused():
    deployed = FrozenEstimator(LogisticRegression().fit(DATA.drop(columns="y"), DATA.y))
    with pytest.raises(ValueError, match="FrozenEstimator cannot be refitted"):
        choose_model(DATA, "y", learners={"deployed": deployed})
