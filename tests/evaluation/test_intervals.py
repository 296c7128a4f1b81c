"""The intervals of ``score_model``: reference values, coverage and determinism."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy._core._multiarray_umath import __cpu_dispatch__
from scipy import stats
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, jaccard_score, make_scorer
from sklearn.model_selection import KFold, PredefinedSplit, cross_val_predict
from sklearn.tree import DecisionTreeClassifier

from helpers import assign_folds, forward_splits, score_model
from helpers.evaluation.metric_table import DEFAULT_METRICS
from studies import samples

SCRIPT = """
from sklearn.ensemble import RandomForestClassifier
from helpers import score_model
from studies import samples
X, y = samples.make_gaussian_classes(900, 40, seed=0)
forest, baseline = RandomForestClassifier(20), RandomForestClassifier(5)
print(score_model(forest, X, y, cv=5, baseline=baseline, random_state=0).round(8).to_csv())
"""
X, Y = samples.make_gaussian_classes(900, 100, seed=1)
MODEL = LogisticRegression().fit(*samples.make_gaussian_classes(900, 300, seed=0))
IDENTITY_MODEL = DecisionTreeClassifier().fit([[0], [1]], [0, 1])  # predicts its only feature


@pytest.mark.slow
def test_score_model_interval_independent_of_instruction_set():
    outputs = set()
    for disabled_features in "", " ".join(__cpu_dispatch__):
        environment = os.environ | {"NPY_DISABLE_CPU_FEATURES": disabled_features}
        environment["PYTHONPATH"] = os.pathsep.join(sys.path)
        outputs.add(subprocess.check_output([sys.executable, "-c", SCRIPT], env=environment))
    assert len(outputs) == 1


def test_score_model_interval_independent_of_order_of_tied_rows():
    training = samples.make_gaussian_classes(200, 100, seed=0)
    model = RandomForestClassifier(3, random_state=0).fit(*training)
    baseline = LogisticRegression().fit(*training)
    # So few rows that the jackknife leaves out single rows.
    X, y = samples.make_gaussian_classes(70, 25, seed=1)
    first_scores, *other_scores = (
        score_model(model, X[order], y[order], baseline=baseline, random_state=0)
        for order in (np.random.RandomState(seed).permutation(len(y)) for seed in range(4))
    )
    for other_table in other_scores:
        pd.testing.assert_frame_equal(first_scores, other_table)


@pytest.mark.slow
@pytest.mark.parametrize("prevalence", [0.02, 0.002])
def test_score_model_average_precision_covers_under_heavy_weights(prevalence):
    def simulate_sample(n_samples, seed):
        y = np.arange(n_samples) % 2
        return (np.random.RandomState(seed).normal(size=n_samples) + 1.8 * y)[:, None], y

    X, y = simulate_sample(1_000_000, 1000)
    model = LogisticRegression().fit(X[:4000], y[:4000])
    weights = np.where(y, prevalence, 1 - prevalence)
    expected = average_precision_score(y, X, sample_weight=weights)
    options = {"shares": {1: prevalence}, "metrics": ["average_precision"], "random_state": 0}
    scores = pd.concat(
        score_model(model, *simulate_sample(400, seed), **options) for seed in range(300)
    )
    assert ((scores.low <= expected) & (expected <= scores.high)).mean() >= 0.9


def get_scores(model=MODEL, X=X, y=Y, **options):
    return score_model(model, X, y, random_state=0, **options).set_index("metric")


def get_recall_score(n_true_positives, n_events, **options):
    y_pred = np.r_[np.arange(n_events) < n_true_positives, np.arange(4 * n_events) < 3]
    y = np.arange(5 * n_events) < n_events
    return get_scores(
        IDENTITY_MODEL, y_pred[:, None], y.astype(int), metrics=["recall"], **options
    ).iloc[0]


@pytest.mark.parametrize("confidence", [0.8, 0.95])
@pytest.mark.parametrize(
    ("n_true_positives", "n_events"),
    [(15, 30), (27, 30), (30, 30), (0, 30), (90, 100), (5, 5), (1, 5)],
)
def test_score_model_recall_matches_wilson_interval(n_true_positives, n_events, confidence):
    result = get_recall_score(n_true_positives, n_events, confidence=confidence)
    wilson = stats.binomtest(n_true_positives, n_events).proportion_ci(confidence, "wilson")
    assert (result.low, result.high) == pytest.approx(tuple(wilson), abs=0.04)


def test_score_model_grouped_duplicates_do_not_narrow_interval():
    single_width = get_scores().eval("high - low")
    rows = np.arange(1000).repeat(9)
    ungrouped_width = get_scores(X=X[rows], y=Y[rows]).eval("high - low")
    grouped_width = get_scores(X=X[rows], y=Y[rows], groups=rows).eval("high - low")
    assert grouped_width.tolist() == pytest.approx(single_width.tolist(), rel=0.02)
    assert ungrouped_width.tolist() == pytest.approx((single_width / 3).tolist(), rel=0.3)


def test_score_model_accuracy_matches_wald_interval():
    X, y = samples.make_gaussian_classes(9000, 9000, seed=2)
    is_correct = MODEL.predict(X) == y
    result = get_scores(X=X, y=y, metrics=["accuracy"]).iloc[0]
    assert (result.high - result.low) / 2 == pytest.approx(1.96 * stats.sem(is_correct), rel=0.2)


@pytest.mark.parametrize("groups", [np.zeros(1000), np.where(Y, -1, np.arange(1000))])
def test_score_model_single_group_has_no_interval(groups):
    result = get_scores(groups=groups).loc["roc_auc"]
    assert np.isnan(result.low)
    assert "single row or group" in result.note


def score_fixed_predictions(y, y_pred, metrics, **options):
    return get_scores(
        IDENTITY_MODEL, np.array(y_pred)[:, None], np.array(y), metrics=metrics, **options
    )


def test_score_model_no_predicted_positives():
    result = score_fixed_predictions([1] * 239 + [0] * 5000, [0] * 5239, ["recall", "precision"])
    assert result.loc["recall"].tolist()[:3] == pytest.approx([0, 0, 0.016], abs=0.001)
    assert result.loc["precision"].isna().tolist() == [True, True, True, False]
    assert result.note.precision == "no score: the model flags no row as 1"


def test_score_model_majority_recall_interval_independent_of_event_count():
    custom = {"common": lambda model, X, y: np.mean(model.predict(X)[y == 0] == 0)}
    result = score_fixed_predictions(
        [1] * 2 + [0] * 118, [1] * 5 + [0] * 115, custom, costs={1: 10}
    )
    assert [result.low.common, result.high.common] == pytest.approx([0.93, 0.99], abs=0.01)
    assert -1 < result.low.neg_cost < result.high.neg_cost <= 0


RANGES = {
    **dict.fromkeys([*DEFAULT_METRICS[:6], "recall", "precision", "jaccard", "f1_micro"], (0, 1)),
    "matthews_corrcoef": (-1, 1),
    "neg_brier_score": (-1, 0),
    "neg_log_loss": (-np.inf, 0),
    "neg_cost": (-10, 0),
}


@settings(max_examples=30)
@given(
    st.lists(st.tuples(st.integers(0, 1), st.integers(-2, 2)), min_size=2, max_size=9),
    st.booleans(),
)
@pytest.mark.slow
def test_score_model_intervals_nonempty_and_within_range(rows, paired):
    y, x = np.array(rows).T
    metrics = {name: name for name in RANGES} | {"made": make_scorer(jaccard_score)}
    options = {"costs": {1: 10}, "pos_label": 1, "groups": np.arange(len(y)) // (1 + paired)}
    result = get_scores(MODEL, np.outer(x, np.ones(5)), y, metrics=metrics, **options)
    assert (result.note[result.low.isna()] != "").all()
    for name, row in result.dropna().iterrows():
        metric_min, metric_max = RANGES.get(name, (0, 1))
        assert (
            metric_min <= row.low <= row.value <= row.high <= metric_max and row.low < row.high
        ), name
    assert paired or result.low.accuracy >= 0


def test_score_model_retested_rows_do_not_narrow_interval():
    splits = list(KFold(5, shuffle=True, random_state=0).split(X))
    single_width, repeated_width = (get_scores(cv=splits * n).eval("high - low") for n in (1, 3))
    assert repeated_width.tolist() == pytest.approx(single_width.tolist(), rel=0.02)


def test_score_model_temporal_interval_covers_under_autocorrelation():
    coverage_flags = []
    for seed in range(40):
        rng, day = np.random.RandomState(seed), np.arange(24 * 200) // 24
        y = (rng.rand(200) < 0.2)[day]
        y_pred = y & (rng.rand(200) < 0.6)[day]
        cv = forward_splits(range(len(y)), 2, train_ratio=0.5)
        result = get_scores(IDENTITY_MODEL, y_pred[:, None], y * 1, cv=cv, metrics=["accuracy"])
        coverage_flags.append(result.low.item() <= 1 - 0.2 * 0.4 <= result.high.item())
    assert sum(coverage_flags) >= 36


def test_score_model_cv_interval_inflated():
    cv = PredefinedSplit(assign_folds(Y, random_state=0))
    reference = score_fixed_predictions(
        Y, cross_val_predict(MODEL, X, Y, cv=cv), ["recall"], confidence=0.9
    ).iloc[0]
    result = get_scores(cv=5, metrics=["recall"], confidence=0.9).iloc[0]
    assert result.high - result.low == pytest.approx(
        1.2 * (reference.high - reference.low), rel=0.15
    )
    assert result.high - result.low > 1.1 * (reference.high - reference.low)


@pytest.mark.parametrize("cv", [None, 5])
def test_score_model_gain_equals_difference_of_scores(cv):
    new_model, old_model = LogisticRegression(), DummyClassifier()
    if cv is None:
        new_model, old_model = new_model.fit(X[::2], Y[::2]), old_model.fit(X[::2], Y[::2])
    paired = get_scores(new_model, baseline=old_model, cv=cv)
    first_scores = get_scores(new_model, cv=cv)
    second_scores = get_scores(old_model, cv=cv)
    pd.testing.assert_frame_equal(paired[list(first_scores)], first_scores)
    assert paired.gain.tolist() == pytest.approx(
        (first_scores.value - second_scores.value).tolist()
    )
    assert paired.eval("gain_low < gain < gain_high").all() and paired.gain_low.roc_auc > 0


class ColumnClassifier(ClassifierMixin, BaseEstimator):
    """Predicts the value of one feature column."""

    def __init__(self, column_index):
        self.column_index, self.classes_ = column_index, np.arange(2)

    def fit(self, X, y):
        return self

    def predict(self, X):
        return X[:, self.column_index]


@pytest.mark.parametrize(("only_new", "only_old"), [(30, 10), (12, 12), (0, 0)])
def test_score_model_recall_gain_matches_bonett_price_interval(only_new, only_old):
    counts = [only_new, only_old, 100, 100 - only_new - only_old, 400]
    y_preds = np.repeat([[1, 0], [0, 1], [1, 1], [0, 0], [0, 0]], counts, axis=0)
    y = (np.arange(600) < 200) * 1
    result = get_scores(
        ColumnClassifier(0), y_preds, y, baseline=ColumnClassifier(1), metrics=["recall"]
    ).iloc[0]
    p_new, p_old = (only_new + 1) / 202, (only_old + 1) / 202  # Bonett and Price's
    expected = stats.norm.interval(
        0.95, p_new - p_old, np.sqrt((p_new + p_old - (p_new - p_old) ** 2) / 202)
    )
    assert [result.gain_low, result.gain_high] == pytest.approx(expected, abs=0.012)


def test_score_model_undefined_baseline_score_noted():
    result = get_scores(
        ColumnClassifier(0), Y[:, None], metrics=["recall"], baseline=IDENTITY_MODEL
    ).iloc[0]
    assert result.gain == 0 and result.note == ""
    result = get_scores(IDENTITY_MODEL, (X[:, :1] > 0) * 1, baseline=ColumnClassifier(0)).loc[
        "neg_log_loss"
    ]
    assert np.isnan(result.gain) and result.note.startswith("for the baseline, no score")
