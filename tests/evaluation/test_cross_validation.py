"""Pooled out-of-fold scores against known values, for every way in which folds can differ."""

from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.sparse import csr_array
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import (
    average_precision_score,
    get_scorer,
    log_loss,
    make_scorer,
    pairwise_distances,
    roc_auc_score,
)
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    LeaveOneGroupOut,
    LeaveOneOut,
    RepeatedStratifiedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_predict,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from helpers import assign_folds, compare_splits, forward_splits, score_model, with_strategy
from studies import samples

METRICS = ["roc_auc", "average_precision"]
N_SAMPLES, N_DRAWS = 4000, 3
SITE_LOG_ODDS = np.array([-4.6, -3.5, -2.7, -1.7, -0.9])
# For each scenario: the log odds at a position from 0 to 1, and whether the folds are temporal.
SCENARIOS = {
    "no difference": (lambda position: np.full(len(position), -2.7), False),
    "sites": (lambda position: SITE_LOG_ODDS[(5 * position).astype(int)], False),
    "season": (lambda position: -2.7 + 1.5 * np.sin(4 * np.pi * position), True),
    "rising rate": (lambda position: -4.5 + 3.5 * position, True),
}
ESTIMATORS = {
    "linear": LogisticRegression(),
    "forest": RandomForestClassifier(20, random_state=0),
    "search": GridSearchCV(LogisticRegression(), {"C": [1e-4, 100]}, scoring="roc_auc", cv=2),
    "null": DummyClassifier(),
}
X, Y = samples.make_gaussian_classes(900, 100, seed=1)
LINEAR, TREE = LogisticRegression(), DecisionTreeClassifier()


def simulate_scenario(scenario, is_explained, n_samples, seed):
    """Feature 0 has a signal, and feature 1 holds the fold's level if ``is_explained``."""
    rng = np.random.RandomState(seed)
    level = SCENARIOS[scenario][0](np.arange(n_samples) / n_samples)
    X = rng.normal(size=(n_samples, 3))
    X[:, 1] += is_explained * 3 * (level + 2.7)
    return X, (rng.rand(n_samples) < expit(level + 0.7 * X[:, 0])) * 1


def compute_errors(estimator, scenario, is_explained, seed):
    """The pooled scores minus those of the final model on new rows like the tested ones."""
    X, y = simulate_scenario(scenario, is_explained, N_SAMPLES, seed)
    X_new, y_new = simulate_scenario(scenario, is_explained, 40_000, 100 + seed)
    if SCENARIOS[scenario][1]:
        cv, groups = TimeSeriesSplit(5, test_size=N_SAMPLES // 10), None
        X_new, y_new = X_new[20_000:], y_new[20_000:]
    else:
        cv, groups = LeaveOneGroupOut(), np.arange(N_SAMPLES) * 5 // N_SAMPLES
    y_score = clone(estimator).fit(X, y).predict_proba(X_new)[:, 1]
    expected = roc_auc_score(y_new, y_score), average_precision_score(y_new, y_score)
    scores = score_model(estimator, X, y, cv=cv, groups=groups, metrics=METRICS, random_state=0)
    return scores.value.to_numpy() - expected


@pytest.mark.slow
@pytest.mark.parametrize("name", ESTIMATORS)
@pytest.mark.parametrize("is_explained", [False, True])
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_score_model_pooled_ranking_matches_truth(scenario, is_explained, name):
    errors = [compute_errors(ESTIMATORS[name], scenario, is_explained, s) for s in range(N_DRAWS)]
    tolerance = 0.06 if name == "forest" else 0.04  # its reference holds rows that it memorized
    assert np.mean(errors, axis=0) == pytest.approx([0, 0], abs=tolerance)


@pytest.mark.parametrize("cv", [LeaveOneGroupOut(), TimeSeriesSplit(4)])
@pytest.mark.parametrize("name", ["linear", "forest"])
def test_score_model_perfect_model_with_folds_without_events(cv, name):
    rng, site = np.random.RandomState(0), np.arange(3000) // 600
    y = (rng.rand(3000) < np.array([0.1, 0, 0.3, 0, 0.02])[site]) * 1
    X = (rng.normal(size=3000) + 20 * y)[:, None]
    scores = score_model(ESTIMATORS[name], X, y, cv=cv, groups=site, metrics=METRICS)
    assert scores.value.tolist() == pytest.approx([1, 1])


def test_score_model_caps_reference_and_keeps_top_of_ranking():
    row_counts = []

    class FirstFeature(LogisticRegression):
        def decision_function(self, X):
            row_counts.append(len(X))
            return X[:, 0]

    y = (np.arange(50_000) % 1000 == 0) * 1
    X = (np.random.RandomState(0).normal(size=len(y)) + 3.5 * y)[:, None]
    scores = score_model(FirstFeature(), X, y, cv=5, metrics=METRICS, random_state=0)
    expected = [roc_auc_score(y, X), average_precision_score(y, X)]
    assert scores.value.tolist() == pytest.approx(expected)
    assert max(row_counts) == 20_000


def test_score_model_memorizing_estimator_finds_nothing_in_noise():
    X, y = np.random.RandomState(0).normal(size=(3000, 3)), np.arange(3000) % 10 == 0
    scores = score_model(KNeighborsClassifier(), X, y, cv=10, metrics=METRICS, random_state=0)
    assert scores.value.tolist() == pytest.approx([0.5, 0.1], abs=0.03)


def get_scores(model=LINEAR, X=X, y=Y, **options):
    return score_model(model, X, y, random_state=0, **options).set_index("metric")


class RescaledClassifier(ClassifierMixin, BaseEstimator):
    """Ranks by the first feature, with an offset and a scale that depend on its training rows."""

    def __init__(self, distortion=1):
        self.distortion = distortion

    def fit(self, X, y):
        self.classes_, self.offset_ = np.arange(2), self.distortion * np.sin(1000 * X.sum())
        return self

    def predict_proba(self, X):
        y_proba = stats.logistic.cdf(X[:, 0] * 3**self.offset_ + 3 * self.offset_)
        return np.column_stack([1 - y_proba, y_proba])

    def predict(self, X):
        return self.predict_proba(X).argmax(axis=1)


def score_top_20(model, X, y):
    return y[model.predict_proba(X)[:, 1].argsort(kind="stable")[-20:]].mean()


@pytest.mark.slow
def test_score_model_ranking_independent_of_fold_offset_and_scale():
    names = [*METRICS, "roc_auc_ovr"]
    metrics = {name: name for name in names} | {"made": get_scorer("roc_auc"), "top": score_top_20}
    distorted_scores, reference_scores = (
        get_scores(RescaledClassifier(distortion), cv=5, metrics=metrics) for distortion in (1, 0)
    )
    assert distorted_scores.value.tolist() == pytest.approx(reference_scores.value.tolist())
    expected = [roc_auc_score(Y, X[:, 0]), average_precision_score(Y, X[:, 0])]
    assert distorted_scores.value[METRICS].tolist() == pytest.approx(expected, abs=0.02)


def test_score_model_probability_scorer_gets_raw_probabilities():
    custom = make_scorer(log_loss, response_method="predict_proba", greater_is_better=False)
    result = get_scores(
        RescaledClassifier(), cv=5, metrics={"own": custom, "ours": "neg_log_loss"}
    ).value
    assert result.own == pytest.approx(result.ours)


def simulate_sites(signal):
    rng, site = np.random.RandomState(0), np.arange(5000) // 1000
    y = (rng.rand(5000) < np.array([0.01, 0.03, 0.06, 0.15, 0.3])[site]) * 1
    return (rng.normal(size=5000) + signal * y)[:, None], y, site


def test_score_model_sites_with_different_prevalence():
    X, y, site = simulate_sites(0.75)
    result = get_scores(X=X, y=y, groups=site, cv=5).value
    assert result.roc_auc == pytest.approx(stats.norm.cdf(0.75 / 2**0.5), abs=0.03)


def test_score_model_perfect_ranking_with_different_prevalence():
    X, y, site = simulate_sites(20)
    assert get_scores(X=X, y=y, groups=site, cv=5).value[METRICS].tolist() == pytest.approx([1, 1])


def test_score_model_null_model_with_rising_prevalence():
    X, y, _ = simulate_sites(0)
    result = get_scores(DummyClassifier(), X, y, cv=forward_splits(range(5000), 5, train_ratio=0.5))
    assert result.value[METRICS].tolist() == pytest.approx([0.5, y[2500:].mean()])


@pytest.mark.parametrize(
    ("cv", "groups"),
    [(LeaveOneOut(), None), (LeaveOneGroupOut(), np.arange(40) // 5), (KFold(20), None)],
)
def test_score_model_folds_too_small_to_rank(cv, groups):
    metrics = {"roc_auc": "roc_auc", "made": get_scorer("roc_auc"), "accuracy": "accuracy"}
    result = get_scores(GaussianNB(), X[870:910], Y[870:910], cv=cv, groups=groups, metrics=metrics)
    assert result.value.isna().tolist() == [True, True, False]
    assert result.note[:2].str.endswith("use five folds").all()


def test_score_model_many_small_groups_cannot_rank():
    result = get_scores(X=X[:915], y=Y[:915], cv=LeaveOneGroupOut(), groups=np.arange(915) % 30)
    assert "use five folds" in result.note.average_precision


def simulate_faults(order):
    rng, day = np.random.RandomState(0), np.arange(4800) // 24
    y = (rng.rand(200) < 0.2)[day]
    return (y & (rng.rand(200) < 0.8)[day] | (rng.rand(4800) < 0.01))[order, None], y[order]


def get_recall_interval(cv, order=slice(None), **options):
    result = get_scores(TREE, *simulate_faults(order), cv=cv, metrics=["recall"], **options)
    return result.loc["recall", ["low", "high"]].tolist()


def test_score_model_detects_temporal_splits_in_any_form():
    splits = forward_splits(range(4800), 5, train_ratio=0.5)
    index_lists = [(train.tolist(), test.tolist()) for train, test in splits]
    expected = get_recall_interval(splits)
    for cv in (
        list(splits),
        splits[:],
        index_lists,
        index_lists[::-1],
        TimeSeriesSplit(5, test_size=480),
    ):
        assert get_recall_interval(cv) == pytest.approx(expected, abs=0.01)
    assert np.ptp(expected) > 3 * np.ptp(get_recall_interval(5))


def test_score_model_copied_temporal_split_keeps_times():
    order = np.random.RandomState(0).permutation(4800)
    expected = get_recall_interval(forward_splits(range(4800)))
    assert get_recall_interval(deepcopy(forward_splits(order)), order) == pytest.approx(
        expected, abs=0.01
    )


def test_score_model_period_variation_widens_interval():
    rows = np.arange(6000)
    y = rows % 4 == 0
    is_detected = np.random.RandomState(0).rand(6000) < np.array([0.6, 0.3, 0.9] * 2)[rows // 1000]
    y_pred, cv = y & is_detected, TimeSeriesSplit(5)
    recalls = pd.Series(y_pred[y]).groupby(rows[y] // 1000).mean()[1:]
    result = get_scores(TREE, y_pred[:, None], y, cv=cv, metrics=["recall"]).iloc[0]
    assert result.high - result.low > np.ptp(stats.t.interval(0.95, 4, scale=stats.sem(recalls)))


def test_resolve_splits_integer_cv_same_in_both_callers():
    order = X[:, 0].argsort()
    options = {"cv": 5, "metrics": ["accuracy"], "random_state": 3}
    comparison = compare_splits(X[order], Y[order], {"m": TREE}, strategies=["all"], **options)
    single_model = score_model(TREE, X[order], Y[order], **options)
    assert comparison.value.mean() == pytest.approx(single_model.value.item())


def test_resolve_splits_only_temporal_splits_share_groups():
    time = np.random.RandomState(0).permutation(1000)
    options = {"groups": np.arange(1000) % 50, "strategies": ["all"], "metrics": ["accuracy"]}
    for n_splits in 1, 2:
        cv = forward_splits(time, n_splits)
        assert len(compare_splits(X, Y, {"m": LINEAR}, cv=cv, **options)) == n_splits
    for n_splits in 1, 3:
        with pytest.raises(ValueError, match="on both sides"):
            compare_splits(
                X, Y, {"m": LINEAR}, cv=ShuffleSplit(n_splits, random_state=0), **options
            )


def test_score_model_custom_scorer_averaged_over_rounds():
    splits = list(RepeatedStratifiedKFold(n_repeats=4, random_state=0).split(X, Y))
    round_scores = [
        get_scores(cv=splits[i : i + 5], metrics={"top": score_top_20}) for i in range(0, 20, 5)
    ]
    result = get_scores(cv=splits, metrics={"top": score_top_20}).value.top
    assert result == pytest.approx(np.mean([table.value.top for table in round_scores]))


def test_score_model_sample_priors_as_shares_change_nothing():
    def score_cost(model, X, y, sample_weight=1):
        return np.mean((model.predict(X) != y) * sample_weight)

    unweighted_scores, weighted = (
        get_scores(cv=5, metrics={"cost": score_cost}, shares=s) for s in (None, {1: 0.1})
    )
    assert weighted.value.cost == pytest.approx(unweighted_scores.value.cost)


def test_score_model_scorer_with_amount_per_row_gets_table_order():
    amount, cv = np.arange(1000.0) ** 2, KFold(5, shuffle=True, random_state=0)
    custom = {"saved": lambda model, X, y: amount[(y == 1) & (model.predict(X) == 1)].sum()}
    result = get_scores(cv=cv, metrics=custom).iloc[0]
    assert result.value == amount[(Y == 1) & (cross_val_predict(LINEAR, X, Y, cv=cv) == 1)].sum()
    assert np.isnan(result.low) and "needs all rows" in result.note


def test_score_model_malformed_cv_rejected():
    with pytest.raises(ValueError, match=r"as \[\(train, test\)\]"):
        get_scores(cv=(np.arange(0, 1000, 2), np.arange(1, 1000, 2)))
    with pytest.raises(ValueError, match="set cv to a splitter"):
        get_scores(GridSearchCV(LINEAR, {}, cv=KFold().split(X)), cv=5)


@pytest.mark.filterwarnings("ignore:Precomputed sparse")
def test_score_model_sparse_precomputed_distances():
    distances, y = pairwise_distances(X[800:]) + 1, Y[800:]
    knn = KNeighborsClassifier(metric="precomputed")
    dense, sparse = (get_scores(knn, d, y, cv=5) for d in (distances, csr_array(distances)))
    pd.testing.assert_frame_equal(dense, sparse)


@pytest.mark.parametrize("names", [["a", "b", "c"], ["c", "a", "b"]])
def test_score_model_shares_matched_by_label(names):
    y, y_pred = np.repeat(names, 100), np.repeat(names, [100, 150, 50])
    model = KNeighborsClassifier(1).fit(X[:300], y_pred)  # recalls of 1, 1 and 0.5
    result = get_scores(model, X[:300], y, shares={names[2]: 0.1}, metrics=["accuracy"])
    assert result.value.accuracy == pytest.approx(0.95)


def test_score_model_seeds_clones():
    pd.testing.assert_frame_equal(*(get_scores(RandomForestClassifier(2), cv=2) for _ in "ab"))


def test_score_model_unseen_class_has_zero_probability():
    y = np.where(np.arange(1000) < 6, -1, Y)
    train, test = np.arange(6, 1000, 2), np.r_[:6, 7:1000:2]
    y_proba = np.insert(
        LogisticRegression().fit(X[train], y[train]).predict_proba(X[test]), 0, 0, 1
    )
    result = get_scores(y=y, cv=[(train, test)]).value.neg_log_loss
    assert result == pytest.approx(-log_loss(y[test], y_proba))


def test_score_model_integer_cv_matches_assign_folds():
    fold = assign_folds(Y, random_state=0)
    splits = [(fold != f, fold == f) for f in range(5)]
    pd.testing.assert_frame_equal(get_scores(cv=5), get_scores(cv=splits))


@pytest.mark.parametrize("n_sites", [6, 20])
def test_score_model_site_indicators_give_no_skill_on_new_sites(n_sites):
    rng, site = np.random.RandomState(0), np.arange(3000) % n_sites
    y = rng.rand(3000) < np.where(site % 2, 0.2, 0.02)
    X = np.column_stack([np.eye(n_sites)[site], rng.randn(3000)])
    scores = get_scores(X=X, y=y, cv=LeaveOneGroupOut(), groups=site, metrics=["roc_auc"])
    margins = cross_val_predict(
        LINEAR, X, y, cv=LeaveOneGroupOut(), groups=site, method="decision_function"
    )
    expected = roc_auc_score(y, pd.Series(margins).groupby(site).rank())
    assert scores.value.item() == pytest.approx(expected) and scores.low.item() < 0.5


def test_score_model_fold_ids_as_cv_refused():
    with pytest.raises(ValueError, match="fold ids in PredefinedSplit"):
        get_scores(cv=assign_folds(Y, random_state=0))


def test_score_model_scalar_shares_of_model_refused():
    with pytest.raises(ValueError, match="shares must map class to share"):
        get_scores(with_strategy(LINEAR, "all", shares=0.02), cv=2)
