"""``score_model``: its values and arguments, and what it takes from its models."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import (
    average_precision_score,
    get_scorer,
    make_scorer,
    precision_score,
    recall_score,
    roc_auc_score,
)
from sklearn.model_selection import KFold, PredefinedSplit, TimeSeriesSplit, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from helpers import assign_folds, forward_splits, score_model, with_strategy
from helpers.evaluation.metric_table import DEFAULT_METRICS
from studies import samples

X_BALANCED, Y_BALANCED = samples.make_gaussian_classes(500, 500, seed=1)
SHIFTED = with_strategy(LogisticRegression(), "min_cost", costs={1: 30}, shares={1: 0.02})
X, Y = samples.make_gaussian_classes(900, 100, seed=1)
MODEL = LogisticRegression().fit(*samples.make_gaussian_classes(900, 300, seed=0))


class PositionalClassifier(ClassifierMixin, BaseEstimator):
    """Records column names as LightGBM does, and like it reads the columns by position."""

    def fit(self, X, y):
        self.feature_names_in_ = np.array([name.replace(" ", "_") for name in X.columns])
        self.model_ = LogisticRegression().fit(X.to_numpy(), y)
        self.classes_ = self.model_.classes_
        return self

    def predict_proba(self, X):
        return self.model_.predict_proba(X.to_numpy())

    def predict(self, X):
        return self.model_.predict(X.to_numpy())


@pytest.mark.parametrize(
    "wrap", [lambda m: m, lambda m: make_pipeline(StandardScaler(), m)], ids=["bare", "pipeline"]
)
def test_score_model_shares_default_to_those_of_model(wrap):
    model = wrap(SHIFTED).fit(X_BALANCED, Y_BALANCED)
    weights = np.where(Y_BALANCED, 0.02, 0.98)
    for shares, sample_weight in (None, weights), ({}, None):
        scores = score_model(
            model, X_BALANCED, Y_BALANCED, shares=shares, metrics=["precision"], pos_label=1
        )
        expected = precision_score(
            Y_BALANCED, model.predict(X_BALANCED), sample_weight=sample_weight
        )
        assert scores.value.item() == pytest.approx(expected)


def test_score_model_conflicting_shares_refused():
    baseline = with_strategy(LogisticRegression(), "all", shares={1: 0.1})
    with pytest.raises(ValueError, match="different shares"):
        score_model(SHIFTED, X_BALANCED, Y_BALANCED, cv=5, baseline=baseline)


def test_score_model_frozen_baseline_scored_as_is():
    deployed_model = LogisticRegression().fit(*samples.make_gaussian_classes(9000, 1000, seed=0))
    X, y = samples.make_gaussian_classes(1500, 40, seed=2)
    options = {"cv": 5, "metrics": ["roc_auc", "neg_log_loss"], "random_state": 0}
    scores = score_model(
        LogisticRegression(), X, y, baseline=FrozenEstimator(deployed_model), **options
    )
    expected = [get_scorer(name)(deployed_model, X, y) for name in options["metrics"]]
    assert (scores.value - scores.gain).tolist() == pytest.approx(expected)
    with pytest.raises(ValueError, match=r"FrozenEstimator\(baseline\).*clone\(baseline\)"):
        score_model(LogisticRegression(), X, y, baseline=deployed_model, **options)


@pytest.mark.parametrize("strategy", [None, "all", "prior_corrected", "downsampled"])
def test_score_model_matches_columns_by_name(strategy):
    frame = pd.DataFrame(X_BALANCED * [1, 0, 0, 0, 0], columns=["the signal", *"bcde"])
    model = PositionalClassifier()
    model = (with_strategy(model, strategy) if strategy else model).fit(frame, Y_BALANCED)
    reordered_frame = frame.iloc[:, ::-1]
    scores = score_model(model, reordered_frame, Y_BALANCED, metrics=["roc_auc", "accuracy"])
    assert scores.value.tolist() == pytest.approx(
        [roc_auc_score(Y_BALANCED, X_BALANCED[:, 0]), model.score(frame, Y_BALANCED)]
    )
    assert not strategy or model.predict(reordered_frame).tolist() == model.predict(frame).tolist()
    with pytest.raises(ValueError, match=r"lacks the column\(s\) 'b'"):
        score_model(model, reordered_frame.rename(columns={"b": "other"}), Y_BALANCED)


@pytest.mark.parametrize("threshold", [0.05, 0.5, 0.95])
def test_score_model_threshold_scorer_gets_probabilities(threshold):
    def recall_at_threshold(y_true, y_score):
        return recall_score(y_true, y_score > threshold)

    metrics = {"recall": make_scorer(recall_at_threshold, response_method="predict_proba")}
    X_separable, y = X_BALANCED + 20 * Y_BALANCED[:, None], Y_BALANCED * (np.arange(1000) % 25 == 0)
    X_separable[(Y_BALANCED == 1) & (y == 0)] -= 20
    options = {"cv": 5, "metrics": metrics, "baseline": DummyClassifier(), "random_state": 0}
    scores = score_model(LogisticRegression(C=100), X_separable, y, **options)
    assert scores.gain.item() == 1


def test_score_model_ranking_scorer_detected_for_constant_model():
    y = (np.random.RandomState(0).rand(1000) < np.linspace(0, 0.5, 1000)) * 1
    metrics = {"own": get_scorer("roc_auc")}
    scores = score_model(DummyClassifier(), X_BALANCED, y, cv=TimeSeriesSplit(), metrics=metrics)
    assert scores.value.item() == 0.5


@pytest.mark.parametrize("cv", [None, 5])
def test_score_model_scorer_with_amount_per_row_has_value_without_interval(cv):
    amount = np.arange(1000.0)
    metrics = {"paid": lambda model, X, y: np.average(X[:, 0] > y, weights=amount)}
    scores = score_model(
        LogisticRegression().fit(X_BALANCED, Y_BALANCED),
        X_BALANCED,
        Y_BALANCED,
        cv=cv,
        metrics=metrics,
    ).iloc[0]
    assert scores.value == pytest.approx(np.average(X_BALANCED[:, 0] > Y_BALANCED, weights=amount))
    assert np.isnan(scores.low) and "needs all rows" in scores.note


def test_score_model_shares_never_replace_weights_of_scorer():
    metrics = {"paid": make_scorer(recall_score, sample_weight=np.arange(1000.0))}
    scores = score_model(
        SHIFTED.fit(X_BALANCED, Y_BALANCED), X_BALANCED, Y_BALANCED, metrics=metrics
    ).iloc[0]
    assert np.isnan(scores.value) and "sample_weight" in scores.note


def get_scores(model=MODEL, X=X, y=Y, **options):
    return score_model(model, X, y, random_state=0, **options).set_index("metric")


def test_score_model_values_match_scikit_learn():
    result = get_scores(costs={1: 7}).value
    y_pred = MODEL.predict(X)
    assert result[list(DEFAULT_METRICS)].tolist() == pytest.approx(
        [get_scorer(m)(MODEL, X, Y) for m in DEFAULT_METRICS]
    )
    assert result.neg_cost == pytest.approx(-(7 * (y_pred < Y) + (y_pred > Y)).mean())


def test_score_model_custom_scorers_get_labels_and_features_with_one_predict_call():
    calls = []

    class CountingClassifier(LogisticRegression):
        def predict(self, X):
            calls.append(len(X))
            return super().predict(X)

    def score_missed_amount(model, X, y):
        return -X.amount[(y == "ill") & (model.predict(X) != "ill")].sum() / len(X)

    frame, y = pd.DataFrame(abs(X), columns=["amount", *"abcd"]), np.array(["well", "ill"])[Y]
    model = CountingClassifier(class_weight="balanced").fit(frame, y)
    custom = {"own": make_scorer(recall_score, pos_label="ill"), "amount": score_missed_amount}
    result = get_scores(model, frame, y, metrics={"recall": "recall", **custom})
    assert calls == [1000]
    assert result.loc["own"].tolist() == result.loc["recall"].tolist()
    assert result.value.amount == score_missed_amount(model, frame, y)


def test_score_model_single_class_test_rows():
    result = get_scores(X=X[:900], y=Y[:900])
    assert result.dropna().index.tolist() == ["accuracy", "neg_brier_score", "neg_log_loss"]
    assert result.note.balanced_accuracy == "no score: no test row is of class 1"


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"model": LogisticRegression()}, NotFittedError, "not fitted"),
        ({"y": Y.astype(str)}, ValueError, "the model's classes are 0, 1"),
        ({"y": Y[1:]}, ValueError, "Lengths differ"),
        ({"confidence": 95}, ValueError, "confidence must"),
        ({"cv": KFold(3), "groups": np.arange(1000) % 9}, ValueError, "9 group.s. on both sides"),
        ({"cv": [([0, 1, 999], [1, 2])]}, ValueError, "1 row.s. on both sides"),
        ({"cv": [([0, 1], [2, 999])]}, ValueError, "all of class 0"),
        ({"cv": 1}, ValueError, "at least 2"),
        ({"cv": 5, "model": FrozenEstimator(MODEL)}, ValueError, "cannot be refitted"),
        ({"shares": {2: 0.1}}, ValueError, "shares name 2"),
        ({"shares": {1: 0}}, ValueError, "a share above 0"),
        ({"costs": {2: 1}}, ValueError, "costs names 2"),
    ],
)
def test_score_model_invalid_arguments(options, error, message):
    with pytest.raises(error, match=message):
        get_scores(**options)


def test_score_model_cv_matches_cross_val_predict():
    groups, y = np.arange(1000) // 2, np.array(["well", "ill"])[Y]
    cv = PredefinedSplit(assign_folds(y, groups=groups, random_state=0))
    y_proba = cross_val_predict(LogisticRegression(), X, y, cv=cv, method="predict_proba")[:, 0]
    rank = np.zeros(1000)
    for train, test in cv.split():  # among the scores that the fold's model gives all rows
        rank[test] = stats.rankdata(
            LogisticRegression().fit(X[train], Y[train]).predict_proba(X)[:, 1]
        )[test]
    custom = {"own": make_scorer(recall_score, pos_label="ill"), "ap": "average_precision"}
    result = get_scores(
        learner := LogisticRegression(), y=y, cv=5, groups=groups, metrics=custom
    ).value
    expected = [recall_score(Y, y_proba > 0.5), average_precision_score(Y, rank)]
    assert result.tolist() == pytest.approx(expected)
    assert not hasattr(learner, "coef_")


def test_score_model_grouped_cv_and_no_scorer_access_to_training_rows():
    rows = np.arange(1000).repeat(3)
    metrics = {"recall": "recall", "peeking": lambda model, X, y: model.predict(X[:9]).mean()}
    result = get_scores(
        KNeighborsClassifier(1), X[rows], Y[rows], cv=5, groups=rows, metrics=metrics
    )
    assert result.value.recall < 0.5
    assert "just as it gets it" in result.note.peeking


def test_score_model_groups_may_recur_in_forward_splits():
    time = np.random.RandomState(0).permutation(1000)
    assert get_scores(cv=forward_splits(time, 2), groups=np.arange(1000) % 50).low.notna().all()


def test_score_model_shares_equal_replication_without_narrowing_interval():
    y = Y + (np.arange(1000) % 10 == 5) * 2 * (1 - Y)  # 810, 100 and 90 rows
    model, rows = LogisticRegression().fit(X, y), np.arange(1000).repeat(np.where(y == 1, 1, 11))
    weighted, replicated_scores = (
        get_scores(model, y=y, shares={1: 0.01}),
        get_scores(model, X[rows], y[rows]),
    )
    assert weighted.value.tolist() == pytest.approx(replicated_scores.value.tolist())
    reference, reweighted_scores = (
        get_scores(metrics=["recall"], shares=shares) for shares in (None, {1: 0.001})
    )
    pd.testing.assert_frame_equal(reference, reweighted_scores)


def test_score_model_positive_class_is_minority_under_shares():
    result = get_scores(X=X[850:], y=Y[850:], shares={1: 0.02}, metrics=["recall"])
    assert result.value.item() == pytest.approx(MODEL.predict(X[900:]).mean())
