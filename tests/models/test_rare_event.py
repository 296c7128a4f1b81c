"""``RareEventClassifier`` on raw tables, against known truths and plain scikit-learn."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from plotnine.data import diamonds
from scipy.special import expit, logit
from sklearn import config_context
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, d2_log_loss_score, roc_auc_score
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import check_estimator

from helpers import RareEventClassifier, prepare_features, score_model, with_strategy
from helpers.models.base_models import BOOSTING, KERNEL, RIDGE
from helpers.models.rare_event import StackTrainer


def make_visits(n_samples=400, seed=0):
    rng = np.random.RandomState(seed)
    y = np.where(rng.rand(n_samples) < 0.15, "ill", "well")
    words = rng.choice(
        ["mild", "pain", "head", "chest", "back", "leg", "since", "noon"], (len(y), 5)
    )
    columns = {
        "dose": np.where(
            rng.rand(n_samples) < 0.1, np.nan, rng.randn(n_samples) + 2 * (y == "ill")
        ),
        "ward": pd.Categorical(rng.choice(["north", "south", None], n_samples)),
        "smokes": rng.rand(n_samples) < 0.3,
        "seen": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.permutation(n_samples), "D"),
        "note": [" ".join(row) for row in words],
        "code": [f"secret{row}" for row in range(n_samples)],
    }
    return pd.DataFrame(columns, index=rng.permutation(n_samples)), y


X, Y = make_visits()
X_NEW, Y_NEW = make_visits(2000, seed=1)


def compute_auc(model, X=X_NEW):
    return roc_auc_score(Y_NEW == "ill", model.predict_proba(X)[:, 0])


@pytest.fixture
def trained_rows(monkeypatch):
    """The rows of every fit of the base models, and of every tuning."""
    calls = {"fit_base_models": [], "tune": []}
    fit, tune = StackTrainer.fit_base_models, StackTrainer.tune

    def record_fit(self, rows, *args):
        calls["fit_base_models"].append(rows)
        return fit(self, rows, *args)

    def record_tune(self, folds, train):
        calls["tune"].append(np.concatenate([fold.rows for fold in folds]))
        return tune(self, folds, train)

    monkeypatch.setattr(StackTrainer, "fit_base_models", record_fit)
    monkeypatch.setattr(StackTrainer, "tune", record_tune)
    return calls


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_rare_event_classifier_passes_check_estimator():
    check_estimator(RareEventClassifier(cv=2))


@pytest.mark.parametrize("output", ["default", "pandas"])
def test_rare_event_classifier_raw_table(output):
    X_original = X.copy()
    with config_context(transform_output=output), warnings.catch_warnings(action="error"):
        model = RareEventClassifier(cv=2).fit(X, Y)
        assert compute_auc(model, X_NEW.iloc[:, ::-1].assign(extra=1)) > 0.85
    assert model.predict_proba(X_NEW[:1]) == pytest.approx(model.predict_proba(X_NEW)[:1])
    pd.testing.assert_frame_equal(X, X_original)


def test_rare_event_classifier_stores_no_training_row():
    stored = pickle.dumps(RareEventClassifier(cv=2).fit(X, Y))
    assert b"secret" not in stored and b"pandas" not in stored
    # The trees' bin edges are quantiles of single columns, which link no two values of a row.
    numbers = np.random.RandomState(0).randn(400, 2)
    stored = pickle.dumps(RareEventClassifier(cv=2).fit(numbers, Y))
    scaled_numbers = np.arcsinh((numbers - numbers.mean(axis=0)) / numbers.std(axis=0))
    for values in numbers, scaled_numbers, numbers.T.reshape(-1, 8):
        assert sum(row.tobytes() in stored for row in values) == 0


@pytest.mark.parametrize(
    "changed",
    [
        {"dose2": np.where(np.arange(400) == 0, 1.0, np.nan)},
        {"dose2": np.inf},
        {"note": np.where(np.arange(400) < 30, X.note, None)},
        {"note": None},
    ],
    ids=["one value", "no finite value", "few notes", "no notes"],
)
def test_rare_event_classifier_column_empty_in_fold(changed):
    model = RareEventClassifier(cv=2).fit(X.assign(**changed), Y)
    assert compute_auc(model, X_NEW.assign(dose2=1.0)) > 0.85


@pytest.mark.parametrize("is_grouped", [False, True])
def test_rare_event_classifier_splits_keep_time_and_groups(trained_rows, is_grouped):
    groups = np.arange(400) % 40 if is_grouped else None
    model = RareEventClassifier(time_column="seen", gap="10 days")
    with_strategy(model, "min_cost", costs={"ill": 5}).fit(X, Y, groups=groups)
    *trains, final = trained_rows["fit_base_models"]
    (tested_rows,) = trained_rows["tune"]
    assert len(final) == 400 and sorted(tested_rows) == sorted(np.flatnonzero(X.seen.rank() > 200))
    splits = model._make_splits(X, (Y == "ill") * 1, groups, 0)
    assert len(trains) == len(splits) == 5
    for train, test in splits:
        assert X.seen.iloc[train].max() + pd.Timedelta(days=10) < X.seen.iloc[test].min()
        assert not is_grouped or set(groups[train]).isdisjoint(groups[test])


@pytest.mark.parametrize("rates", [(0.05, 0.25), (0.25, 0.05)], ids=["rising", "falling"])
def test_rare_event_classifier_in_time_keeps_prevalence_of_all_rows(rates):
    rng = np.random.RandomState(0)
    y = rng.rand(1000) < np.repeat(rates, 500)
    frame = pd.DataFrame({"noise": rng.randn(1000), "day": range(1000)})
    model = RareEventClassifier(time_column="day")
    assert model.fit(frame, y).predict_proba(frame)[:, 1].mean() == pytest.approx(y.mean(), rel=0.1)
    adjusted = with_strategy(model, "all", shares={True: 0.02}).fit(frame, y)
    assert adjusted.predict_proba(frame)[:, 1].mean() == pytest.approx(0.02, rel=0.1)


def test_rare_event_classifier_not_tuned_on_one_class():
    rng = np.random.RandomState(0)
    y = (rng.rand(400) < 0.2) & (np.arange(400) < 200)
    frame = pd.DataFrame({"x": rng.randn(400) + 4 * y, "day": range(400)})
    model = RareEventClassifier(time_column="day").fit(frame, y)
    assert model.best_params_ == RareEventClassifier(cv=[]).fit(frame[["x"]], y).best_params_


@pytest.mark.parametrize("cv", [4, KFold(4)])
def test_rare_event_classifier_folds_keep_groups_disjoint(trained_rows, cv):
    groups = np.arange(400) % 40
    score_model(RareEventClassifier(cv=cv), X[["dose"]], Y, cv=2, groups=groups, metrics=["recall"])
    assert len(trained_rows["fit_base_models"]) == 10
    assert all(len(rows) % 10 == 0 for rows in trained_rows["fit_base_models"])
    trained_rows["fit_base_models"].clear()
    RareEventClassifier(cv=cv).fit(X[["dose"]], Y, groups=groups)
    assert all(set(np.bincount(groups[r])) <= {0, 10} for r in trained_rows["fit_base_models"])


@pytest.mark.parametrize("event_days", [range(20), range(380, 400), [0]])
def test_rare_event_classifier_periods_without_events(event_days):
    y = np.isin(range(400), event_days)
    frame = pd.DataFrame({"day": range(400), "x": np.random.RandomState(0).randn(400) + 3 * y})
    model = RareEventClassifier(time_column="day").fit(frame, y)
    proba = model.predict_proba(frame.assign(day=9999))[:, 1]
    assert roc_auc_score(y, proba) > 0.9
    assert proba.tolist() == model.predict_proba(frame)[:, 1].tolist()


def test_rare_event_classifier_tuned_despite_stray_class():
    y = np.where(np.arange(400) < 2, "odd", Y)
    model = RareEventClassifier().fit(X[["dose", "ward"]], y)
    assert model.classes_.tolist() == ["ill", "odd", "well"]
    assert model.best_params_[RIDGE] > 0.1
    assert d2_log_loss_score(Y_NEW == "ill", model.predict_proba(X_NEW)[:, 0]) > 0.3


@pytest.mark.parametrize(
    ("n_samples", "n_events", "expected"),
    [
        (45, 9, {RIDGE, KERNEL}),
        (600, 299, {RIDGE, KERNEL, BOOSTING}),
        (600, 300, {RIDGE, BOOSTING}),
    ],
)
def test_rare_event_classifier_base_models_suit_sample_size(n_samples, n_events, expected):
    X = np.random.RandomState(0).randn(n_samples, 2)
    model = RareEventClassifier(cv=2).fit(X, np.arange(n_samples) < n_events)
    assert set(model.weights_) == expected
    trees = model.estimator_.base_models.paths[-1]
    assert BOOSTING not in expected or trees.model.min_samples_leaf == (5 if n_events < 300 else 20)


@pytest.mark.slow
def test_rare_event_classifier_calibrated_on_diamonds():
    features, y = diamonds.drop(columns="cut"), (diamonds.cut == "Fair").to_numpy()
    slopes, ratios = [], []
    for seed in range(6):
        rng = np.random.RandomState(seed)
        rows = np.r_[rng.choice(np.flatnonzero(y), 40, False), rng.choice(np.flatnonzero(~y), 1293)]
        new_rows = np.delete(np.arange(len(y)), rows)
        model = RareEventClassifier().fit(features.iloc[rows], y[rows])
        proba = model.predict_proba(features.iloc[new_rows])[:, 1]
        slopes.append(
            LogisticRegression(C=1e4).fit(logit(proba)[:, None], y[new_rows]).coef_.item()
        )
        is_middle = (proba > 0.1) & (proba < 0.7)
        ratios.append(y[new_rows][is_middle].mean() / proba[is_middle].mean())
    assert [np.mean(slopes), np.mean(ratios)] == pytest.approx([1, 1], abs=0.2)


@pytest.mark.slow
def test_rare_event_classifier_sharp_rule_with_few_events():
    costs = []
    for seed in range(4):
        X = np.random.RandomState(seed).rand(20_800, 4)
        y = X[:, 0] > 0.98
        model = with_strategy(RareEventClassifier(), "min_cost", costs={True: 100})
        is_wrong = model.fit(X[:800], y[:800]).predict(X[800:]) != y[800:]
        costs.append(np.mean(is_wrong * np.where(y[800:], 100, 1)))
    assert np.mean(costs) < 0.12


@pytest.mark.slow
def test_rare_event_classifier_ridge_converges_with_very_rare_events():
    rng = np.random.RandomState(0)
    shop = rng.randint(300, size=80_000)
    y = rng.rand(80_000) < np.where(shop < 6, 0.03, 0.0004)
    frame = pd.DataFrame({"shop": shop.astype(str)})
    trainer = StackTrainer(frame, y, np.ones(len(y)), None, 0)
    models = trainer.fit_base_models(np.arange(len(y)), {RIDGE: [1]})
    log_odds = np.diff(models.predict_logits(frame)[0][0] + models.log_prior, axis=0)[0]
    reference_model = make_pipeline(
        OneHotEncoder(), LogisticRegression(solver="newton-cholesky", tol=1e-12)
    )
    assert log_odds == pytest.approx(
        reference_model.fit(frame, y).decision_function(frame), abs=0.02
    )


@pytest.mark.parametrize(
    "model",
    [RareEventClassifier(cv=2), make_pipeline(prepare_features(), LogisticRegression())],
    ids=["stack", "prepare_features"],
)
def test_encoding_keeps_signal_of_many_categories(model):
    rng = np.random.RandomState(0)
    shop = rng.randint(300, size=8000)
    frame, y = pd.DataFrame({"shop": shop.astype(str)}), (shop % 10 == 0) & (rng.rand(8000) < 0.8)
    proba = clone(model).fit(frame[:4000], y[:4000]).predict_proba(frame[4000:])[:, 1]
    assert average_precision_score(y[4000:], proba) > 0.7


def test_rare_event_classifier_ridge_damps_outliers():
    x = np.append(np.linspace(-2, 2, 199), 40)
    y = np.random.RandomState(0).rand(200) < expit(2 * np.where(x > 9, -9, x))
    trainer = StackTrainer(frame := pd.DataFrame({"x": x}), y, np.ones(200), None, 0)
    models = trainer.fit_base_models(np.arange(200), {RIDGE: [1]})
    X_damped = np.arcsinh((x - x.mean()) / x.std())[:, None]
    expected = LogisticRegression(tol=1e-8).fit(X_damped, y).predict_log_proba(X_damped).T
    assert models.predict_logits(frame)[0][0] + models.log_prior == pytest.approx(
        expected, abs=0.01
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"gap": 3}, "gap=3 .* needs time_column"),
        ({"time_column": "date"}, "time_column='date' is not in X"),
        ({"time_column": "code"}, "time must hold dates or numbers"),
        ({"cv": 1}, "cv must be a whole number of at least 2"),
    ],
)
def test_rare_event_classifier_invalid_parameters(options, cause):
    with pytest.raises(ValueError, match=cause):
        RareEventClassifier(**options).fit(X, Y)


@pytest.mark.parametrize("strategy", ["smote", "balanced_bagging"])
def test_with_strategy_resampling_refused_with_remedy_that_runs(strategy):
    with pytest.raises(ValueError, match="use strategy='balanced' or 'class_weight'"):
        with_strategy(RareEventClassifier(), strategy).fit(X, Y)
    remedy = "balanced" if strategy == "smote" else "class_weight"
    assert compute_auc(with_strategy(RareEventClassifier(cv=2), remedy).fit(X, Y)) > 0.8


@pytest.mark.parametrize("convert", [lambda day: pd.to_timedelta(day, "D"), pd.Categorical])
def test_rare_event_classifier_learns_no_trend_from_any_time_dtype(convert):
    rng, day = np.random.RandomState(0), np.arange(600) // 30
    y, X = rng.rand(600) < day / 40, pd.DataFrame({"x": rng.randn(600)})
    expected, actual = (
        RareEventClassifier(time_column="day").fit(frame, y).predict_proba(frame)
        for frame in (X.assign(day=day), X.assign(day=convert(day)))
    )
    assert actual == pytest.approx(expected)


def test_rare_event_classifier_skips_periods_that_gap_leaves_untrained(trained_rows):
    frame = X[["dose"]].assign(day=range(400))
    RareEventClassifier(time_column="day", gap=250).fit(frame, Y)
    assert [len(rows) for rows in trained_rows["fit_base_models"]] == [30, 70, 110, 400]


def test_rare_event_classifier_accepts_sentinel_date():
    ends = np.where(Y == "ill", "9999-12-31", "2024-01-01").astype("datetime64[s]")
    frame = pd.DataFrame({"end": ends})
    assert (RareEventClassifier().fit(frame, Y).predict(frame) == Y).all()
