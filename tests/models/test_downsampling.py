"""``Downsampled`` and its pilot model."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from scipy.special import expit, softmax
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import (
    BaggingClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, LeaveOneGroupOut
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator
from xgboost import XGBClassifier

from helpers import Downsampled, prepare_features, with_strategy
from studies import samples

from .downsampling_data import FRAME, LINEAR, NOTES, X_MISSING, X, Y, fit_downsampled


def test_downsampled_uniform_offset_shifts_log_odds():
    model = fit_downsampled(guided=False, ratio=5, correction="offset")
    rows = model.sample_indices_
    assert Y[rows].sum() == 200 and len(rows) == pytest.approx(1200, abs=100)
    expected_log_odds = LogisticRegression().fit(X[rows], Y[rows]).decision_function(X) + np.log(
        1000 / 20_000
    )
    assert model.predict_proba(X)[:, 1] == pytest.approx(expit(expected_log_odds))
    assert np.array_equal(model.predict(X), expected_log_odds > 0)


@pytest.mark.parametrize("guided", [False, True])
@pytest.mark.parametrize("intercepts", [[0, -5], [-5, 0, -1, -4.5]])
def test_downsampled_correction_recovers_true_proba(intercepts, guided):
    """A tree on one feature of five values counts rows, so only the correction can be wrong."""
    rng = np.random.RandomState(0)
    level = rng.randint(5, size=(400_000, 1))
    true_proba = softmax(
        intercepts + (np.array(intercepts) < -2) * (np.arange(5)[:, None] - 2.0), axis=1
    )
    codes = (rng.rand(len(level), 1) > true_proba.cumsum(axis=1)[level[:, 0]]).sum(axis=1)
    class_labels = np.array(list("dbca"))[: len(intercepts)]
    model = fit_downsampled(
        DecisionTreeClassifier(), level, class_labels[codes], guided=guided, ratio=5
    )
    observed = pd.crosstab(level[:, 0], class_labels[codes], normalize="index").to_numpy()
    assert model.predict_proba(np.arange(5)[:, None]) == pytest.approx(observed, rel=0.1)
    assert (model.pilot_ is not None) == guided and len(model.sample_indices_) < 80_000


def test_downsampled_guided_sampling_favors_high_scores_within_budget():
    rows = fit_downsampled().sample_indices_
    is_sampled = np.isin(np.arange(len(Y)), rows)
    assert is_sampled[Y == 1].all() and 1500 < is_sampled[Y == 0].sum() < 2150
    assert roc_auc_score(is_sampled[Y == 0], X[Y == 0].sum(axis=1)) > 0.7
    is_low_score = X.sum(axis=1) < -3
    assert is_sampled[is_low_score].mean() == pytest.approx(0.3 * 0.1, abs=0.015)


def test_downsampled_uniform_if_pilot_weak_or_few_events():
    for y in np.random.RandomState(0).permutation(Y), np.arange(len(Y)) >= len(Y) - 14:
        assert np.array_equal(
            fit_downsampled(y=y).predict_proba(X),
            fit_downsampled(y=y, guided=False).predict_proba(X),
        )


def test_downsampled_mild_imbalance_keeps_all_rows():
    model = fit_downsampled(X=X[-2200:], y=Y[-2200:])
    assert len(model.sample_indices_) == 2200
    assert model.predict_proba(X) == pytest.approx(
        LogisticRegression().fit(X[-2200:], Y[-2200:]).predict_proba(X)
    )


def test_downsampled_samples_every_class():
    y = np.arange(500) == 0
    for seed in range(20):
        assert (
            len(fit_downsampled(GaussianNB(), X[:500], y, ratio=1, random_state=seed).classes_) == 2
        )


def test_downsampled_seed_reproducible_for_any_label_names():
    forest = RandomForestClassifier(3)
    first_model, second_model = (
        fit_downsampled(forest),
        fit_downsampled(forest, y=np.array(["a", "b"])[Y]),
    )
    assert np.array_equal(first_model.predict_proba(X), second_model.predict_proba(X))
    assert np.array_equal(first_model.sample_indices_, fit_downsampled(y=1 - Y).sample_indices_)
    assert not np.array_equal(
        first_model.sample_indices_, fit_downsampled(random_state=1).sample_indices_
    )


BOOST = HistGradientBoostingClassifier(max_iter=20, max_depth=2)
TEXT_COLUMN = make_column_transformer((TfidfVectorizer(), "note"))
INPUT_FORMATS = {
    "missing values": (BOOST, X_MISSING),
    "outliers": (BOOST, np.where(np.arange(len(X))[:, None] % 997 == 0, 1e12, X)),
    "lists": (LINEAR, X.tolist()),
    "sparse": (LINEAR, csr_array(X * (X > 0))),
    "raw text": (make_pipeline(TfidfVectorizer(), LINEAR), NOTES),
    "text column": (make_pipeline(TEXT_COLUMN, LINEAR), FRAME.assign(note=NOTES)),
    "frame": (make_pipeline(prepare_features(), LINEAR), FRAME),
    "categories": (BOOST, FRAME.astype({"ward": "category"})),
    "search": (GridSearchCV(make_pipeline(TfidfVectorizer(), LINEAR), {}, cv=2), NOTES),
    "xgboost": (XGBClassifier(n_estimators=20, max_depth=2, n_jobs=1), X),
}


@pytest.mark.parametrize("input_format", INPUT_FORMATS)
@pytest.mark.slow
def test_downsampled_pilot_accepts_estimator_input(input_format):
    estimator, features = INPUT_FORMATS[input_format]
    model = fit_downsampled(estimator, features, np.array(["common", "rare"])[Y])
    risk = model.predict_proba(features)[:, 1]
    assert model.pilot_ is not None and roc_auc_score(Y, risk) > 0.75
    assert risk.mean() == pytest.approx(Y.mean(), rel=0.25)


def test_downsampled_pilot_ignores_dropped_columns():
    first_five = make_pipeline(make_column_transformer(("passthrough", slice(5))), LINEAR)
    leaky = fit_downsampled(first_five, np.column_stack([X, Y]))
    assert np.array_equal(leaky.sample_indices_, fit_downsampled().sample_indices_)


def test_downsampled_with_search_and_groups():
    sites = np.arange(len(Y)) % 7
    assert (
        fit_downsampled(
            GridSearchCV(LINEAR, {}, cv=LeaveOneGroupOut()), groups=sites
        ).estimator_.n_splits_
        == 7
    )
    grid = {"ratio": [1, 20], "estimator__C": [1e-6, 1]}
    search = GridSearchCV(Downsampled(LINEAR, guided=False), grid, scoring="neg_log_loss", cv=2)
    assert search.fit(X, Y).best_params_["estimator__C"] == 1


def test_downsampled_pilot_dropped_if_it_memorizes_groups():
    groups = np.arange(len(Y)) // 5
    fingerprints = np.random.RandomState(0).normal(size=(groups.max() + 1, 100))[groups]
    assert fit_downsampled(DummyClassifier(), fingerprints).pilot_ is not None
    assert fit_downsampled(DummyClassifier(), fingerprints, groups=groups).pilot_ is None


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_downsampled_passes_check_estimator():
    check_estimator(Downsampled(LINEAR, random_state=0))
    expected_failures = {
        f"check_sample_weight_equivalence_on_{s}_data": "rows are sampled"
        for s in ("dense", "sparse")
    }
    check_estimator(
        Downsampled(LINEAR, ratio=1, random_state=0), expected_failed_checks=expected_failures
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"estimator": LinearSVC()},
            "LinearSVC does not implement predict_proba.*CalibratedClassifierCV",
        ),
        ({"estimator": LogisticRegression(class_weight="balanced")}, "class_weight has already"),
        ({"estimator": FixedThresholdClassifier(LINEAR, threshold=0.08)}, "rule .* would be lost"),
        ({"estimator": with_strategy(LINEAR, "prior_corrected")}, "rule .* would be lost"),
        ({"estimator": GridSearchCV(LINEAR, {}, cv=[([0, 1], [2])])}, "lists row indices"),
        (
            {"estimator": KNeighborsClassifier(), "correction": "weights"},
            "does not support sample_weight",
        ),
        ({"correction": "both"}, "correction must be"),
        ({"ratio": 0.1}, "at least 1; got 0.1"),
        ({"ratio": "10"}, "at least 1"),
        ({"groups": [1, 2]}, "Lengths differ"),
        ({"X": np.r_[X, X]}, "inconsistent numbers of samples"),
    ],
)
def test_downsampled_invalid_input_raises(options, message):
    with pytest.raises(ValueError, match=message):
        fit_downsampled(**options)


@pytest.fixture(scope="module")
def logistic_data():
    rng = np.random.RandomState(0)
    X = rng.normal(size=(400_000, 2))
    risk = expit(-6 + X @ [1.5, 1])
    return X, (rng.rand(len(X)) < risk).astype(int), risk


def test_downsampled_auto_linear_model_matches_full_fit(logistic_data):
    X, y, risk = logistic_data
    model, is_high_risk = fit_downsampled(LINEAR, X, y, ratio="auto"), risk > 0.5
    assert len(model.sample_indices_) < len(y) / 3
    assert model.predict_proba(X[is_high_risk])[:, 1].mean() == pytest.approx(
        risk[is_high_risk].mean(), abs=0.03
    )
    assert model.coef_[0] == pytest.approx([1.5, 1], abs=0.05)
    assert type(model.estimator_) is LogisticRegression
    assert np.array_equal(model.estimator_.predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize(
    ("estimator", "correction"),
    [
        pytest.param(make_pipeline(prepare_features(), LINEAR), "weights", id="pipeline"),
        pytest.param(GridSearchCV(LINEAR, {}, cv=2), "weights", id="search"),
        pytest.param(HistGradientBoostingClassifier(max_depth=1), "weights", id="stumps"),
        pytest.param(HistGradientBoostingClassifier(max_depth=3), "offset", id="boosting"),
        pytest.param(RandomForestClassifier(5, min_samples_leaf=50), "offset", id="forest"),
        pytest.param(LinearDiscriminantAnalysis(), "offset", id="no weights"),
    ],
)
@pytest.mark.slow
def test_downsampled_calibrated_on_high_risk_rows(logistic_data, estimator, correction):
    X, y, risk = logistic_data
    model, is_high_risk = fit_downsampled(estimator, X, y), risk > 0.2
    assert model.correction_ == correction
    assert model.predict_proba(X[is_high_risk])[:, 1].mean() == pytest.approx(
        risk[is_high_risk].mean(), rel=0.2
    )


def test_downsampled_hides_invalid_attributes():
    search = fit_downsampled(GridSearchCV(LINEAR, {"C": [1]}, cv=2))
    assert search.best_params_ == {"C": 1}
    assert not hasattr(search, "best_score_")
    assert not hasattr(fit_downsampled(correction="offset"), "coef_")


def compute_expected_sample_count(budget, model, X_majority):
    """The expected number of sampled majority rows, with inclusion probabilities capped at 1."""
    if model.pilot_ is None:
        return budget
    odds = np.exp(model.pilot_.predict_log_odds(X_majority))
    risk = odds / (1 + odds)
    return np.minimum(1, budget * (0.3 / len(risk) + 0.7 * risk / risk.sum())).sum()


@pytest.mark.parametrize(
    ("class_counts", "guided", "n_sampled"),
    [
        pytest.param([19_000, 100], True, [19_000, 100], id="a small table"),
        pytest.param([50_000, 100], True, [5000, 100], id="few events"),
        pytest.param([90_000, 2000], True, [10_000, 2000], id="many events"),
        pytest.param([50_000, 4000], True, [50_000, 4000], id="little to save"),
        pytest.param([30_000, 9000, 30], True, [30_000, 9000, 30], id="a mid-sized class"),
        pytest.param([90_000, 3000, 30], True, [15_150, 3000, 30], id="one huge class"),
        pytest.param([90_000, 1500], False, [90_000, 1500], id="no pilot"),
        pytest.param([400_000, 100], False, [100_000, 100], id="no pilot, but huge"),
    ],
)
def test_downsampled_auto_ratio_sample_counts(class_counts, guided, n_sampled):
    y = np.repeat(range(len(class_counts)), class_counts)
    X = np.random.RandomState(0).normal(size=(len(y), 2)) + 1.5 * (y > 0)[:, None]
    model = fit_downsampled(
        RandomForestClassifier(1, max_depth=2), X, y, ratio="auto", guided=guided
    )
    expected = [compute_expected_sample_count(n_sampled[0], model, X[y == 0]), *n_sampled[1:]]
    assert np.bincount(y[model.sample_indices_]) == pytest.approx(expected, rel=0.06)


@pytest.mark.parametrize(
    "class_counts", [(50_000, 1500), (100_000, 1000)]
)  # a pilot downsamples only the last
def test_downsampled_auto_ratio_keeps_all_rows_with_weak_pilot(class_counts):
    X, y = samples.make_gaussian_classes(*class_counts, seed=0)
    forest, X_weak = RandomForestClassifier(1, max_depth=2), X[:, :1]  # a ROC AUC of 0.66
    assert fit_downsampled(forest, X_weak, y).pilot_ is not None
    assert len(fit_downsampled(forest, X_weak, y, ratio="auto").sample_indices_) == len(y)


@pytest.mark.parametrize(
    "trees",
    [
        GradientBoostingClassifier(n_estimators=2, random_state=0),
        BaggingClassifier(DecisionTreeClassifier(max_depth=2), 2, random_state=0),
        VotingClassifier(
            [("a", RandomForestClassifier(1, max_depth=2, random_state=0)), ("b", LINEAR)],
            voting="soft",
        ),
    ],
    ids=["boosted", "bagged", "voting"],
)
def test_downsampled_auto_ratio_keeps_all_rows_for_trees_without_offset(trees):
    y = np.repeat([0, 1], [95_000, 500])
    X = np.random.RandomState(0).normal(size=(len(y), 1)) + 2 * y[:, None]
    model = fit_downsampled(trees, X, y, ratio="auto")
    assert np.array_equal(model.predict_proba(X), clone(trees).fit(X, y).predict_proba(X))
    assert fit_downsampled(trees, X, y, ratio="auto", correction="weights").correction_ == "weights"


@pytest.mark.parametrize("to_container", [np.asarray, csr_array])
def test_downsampled_sparse_and_dense_proba_equal(to_container):
    model = fit_downsampled(X=to_container(X), correction="offset")
    assert model.predict_proba(csr_array(3 * X)) == pytest.approx(model.predict_proba(3 * X))


@pytest.mark.parametrize("correction", ["weights", "offset"])
def test_downsampled_sample_weight_combined_with_correction(correction):
    model = Downsampled(DecisionTreeClassifier(), ratio=10, correction=correction, random_state=0)
    model.fit(np.zeros((len(Y), 1)), Y, sample_weight=1 + 4 * Y)
    assert model.predict_proba([[0]])[0, 1] == pytest.approx(1000 / 21_000, rel=0.1)


@pytest.mark.parametrize(("n_majority", "n_sampled"), [(60_000, 60_000), (120_000, 30_000)])
def test_downsampled_auto_ratio_larger_with_moderate_pilot(n_majority, n_sampled):
    X, y = samples.make_gaussian_classes(n_majority, 600, seed=0)  # a ROC AUC of 0.83
    model = fit_downsampled(RandomForestClassifier(1, max_depth=2), X, y, ratio="auto")
    n_sampled = (
        n_sampled
        if n_sampled == n_majority
        else compute_expected_sample_count(n_sampled, model, X[y == 0])
    )
    assert len(model.sample_indices_) == pytest.approx(n_sampled + 600, rel=0.06)


def test_downsampled_memorizing_estimator_keeps_all_rows_or_raises():
    X, y = samples.make_gaussian_classes(119_000, 1080, seed=0)
    X_new = samples.make_gaussian_classes(19_800, 180, seed=1)[0][:, :3]
    model = fit_downsampled(DecisionTreeClassifier(), X[:, :3], y, ratio="auto")
    assert model.predict_proba(X_new)[:, 1].mean() == pytest.approx(0.01, abs=0.002)
    for estimator in DecisionTreeClassifier(), KNeighborsClassifier(1):
        with pytest.raises(ValueError, match="memorizes the sampled rows"):
            fit_downsampled(estimator)
    assert fit_downsampled(DecisionTreeClassifier(max_depth=3)).correction_ == "weights"


@pytest.mark.filterwarnings("ignore::FutureWarning")  # scikit-learn 1.9 deprecates probability=
def test_downsampled_svc_calibrated():
    model = fit_downsampled(SVC(probability=True), ratio=3)
    assert model.predict_proba(X[::5])[:, 1].mean() == pytest.approx(Y.mean(), rel=0.25)


def test_downsampled_frozen_transformer_not_refitted():
    scaler = StandardScaler().fit(X)
    model = fit_downsampled(make_pipeline(FrozenEstimator(scaler), LINEAR), ratio=3)
    expected = fit_downsampled(X=scaler.transform(X), ratio=3).predict_proba(scaler.transform(X))
    assert model.predict_proba(X) == pytest.approx(expected)
