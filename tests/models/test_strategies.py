"""``with_strategy`` against references built from scikit-learn and imbalanced-learn."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from imblearn.ensemble import BalancedBaggingClassifier, BalancedRandomForestClassifier
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.pipeline import make_pipeline as make_imblearn_pipeline
from scipy.sparse import csr_array
from scipy.stats import uniform
from sklearn import config_context
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import (
    AdaBoostClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.feature_selection import SelectFromModel, SelectKBest, mutual_info_classif
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, RidgeClassifier
from sklearn.metrics import make_scorer
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    HalvingGridSearchCV,
    KFold,
    PredefinedSplit,
    RandomizedSearchCV,
    TimeSeriesSplit,
    TunedThresholdClassifierCV,
    cross_validate,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from helpers import HoldoutSplit, assign_folds, compare_splits, with_strategy
from helpers.models.strategies import STRATEGIES
from studies import samples

X, Y = samples.make_gaussian_classes(240, 40, seed=0)
X_NEW = samples.make_gaussian_classes(200, 200, seed=1)[0]
GROUPS = np.arange(280) % 70
LINEAR = LogisticRegression()
COSTS = {1: 12}
WEIGHT_EQUIVALENCE_CHECKS = [
    f"check_sample_weight_equivalence_on_{s}_data" for s in ("dense", "sparse")
]
WEIGHT_SUPPORT_CHECKS = [
    "check_classifiers_one_label_sample_weights",
    "check_all_zero_sample_weights_error",
    *(f"check_sample_weights_{form}" for form in ("pandas_series", "not_an_array", "list")),
    *(f"check_sample_weights_{form}" for form in ("shape", "not_overwritten")),
]


def fit_strategy(estimator, strategy, y=Y, groups=None, **options):
    return with_strategy(estimator, strategy, random_state=0, **options).fit(X, y, groups=groups)


def assert_same_predictions(actual, reference):
    reference.fit(X, Y)
    assert actual.predict_proba(X_NEW) == pytest.approx(reference.predict_proba(X_NEW))
    assert np.array_equal(actual.predict(X_NEW), reference.predict(X_NEW))


def score_neg_cost(y_true, y_pred):
    return -(12 * (y_true > y_pred) + (y_true < y_pred)).mean()


REFERENCES = {
    "all": make_pipeline(StandardScaler(), LINEAR),
    "class_weight": make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced")),
    "smote": make_imblearn_pipeline(StandardScaler(), SMOTE(random_state=0), LINEAR),
    "balanced_bagging": make_pipeline(
        StandardScaler(), BalancedBaggingClassifier(LINEAR, bootstrap=False, random_state=0)
    ),
    "tuned_threshold": TunedThresholdClassifierCV(
        make_pipeline(StandardScaler(), LINEAR), response_method="decision_function"
    ),
}


@pytest.mark.parametrize("strategy", REFERENCES)
def test_with_strategy_matches_reference(strategy):
    assert_same_predictions(
        fit_strategy(make_pipeline(StandardScaler(), LINEAR), strategy), clone(REFERENCES[strategy])
    )


def test_with_strategy_class_weight_uses_sample_weight():
    assert_same_predictions(
        fit_strategy(GaussianNB(), "class_weight"), GaussianNB(priors=[0.5, 0.5])
    )


def test_with_strategy_tuned_threshold_uses_costs():
    reference = TunedThresholdClassifierCV(GaussianNB(), scoring=make_scorer(score_neg_cost))
    assert_same_predictions(fit_strategy(GaussianNB(), "tuned_threshold", costs=COSTS), reference)


@pytest.mark.parametrize(
    ("strategy", "threshold"), [("prior_corrected", 1 / 7), ("min_cost", 1 / 13)]
)
def test_with_strategy_decision_rule_thresholds_unchanged_proba(strategy, threshold):
    costs = COSTS if strategy == "min_cost" else None
    model = fit_strategy(LINEAR, strategy, costs=costs)
    expected_proba = clone(LINEAR).fit(X, Y).predict_proba(X_NEW)
    assert np.array_equal(model.predict(X_NEW), expected_proba[:, 1] > threshold)
    assert np.array_equal(model.predict_proba(X_NEW), expected_proba)


def test_with_strategy_min_cost_three_string_classes():
    y = np.array(["well", "ill", "grave"])[Y + (X[:, 0] > 1.2)]
    model = fit_strategy(LINEAR, "min_cost", y, costs={"grave": 30, "ill": 3})
    expected_cost = model.predict_proba(X_NEW) @ [[0, 30, 30], [3, 0, 3], [1, 1, 0]]
    assert np.array_equal(model.predict(X_NEW), model.classes_[expected_cost.argmin(axis=1)])


@pytest.mark.parametrize(
    ("strategy", "event_counts"),
    [("balanced", {40}), ("stratified", {11}), ("random", set(range(3, 22)))],
)
def test_with_strategy_undersampling_fits_on_sample_indices(strategy, event_counts):
    model = fit_strategy(LINEAR, strategy)
    rows = model.sample_indices_
    assert len(set(rows)) == 80 and Y[rows].sum() in event_counts
    assert model.coef_ == pytest.approx(clone(LINEAR).fit(X[rows], Y[rows]).coef_)
    other_model = with_strategy(LINEAR, strategy, random_state=1).fit(X, Y)
    assert set(other_model.sample_indices_) != set(rows)


def test_with_strategy_callable_seeded_without_mutation():
    sampler = RandomOverSampler()
    model = fit_strategy(LINEAR, lambda estimator: make_imblearn_pipeline(sampler, estimator))
    assert_same_predictions(
        model, make_imblearn_pipeline(RandomOverSampler(random_state=0), clone(LINEAR))
    )
    assert sampler.random_state is None


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_with_strategy_passes_check_estimator(strategy):
    estimator = LogisticRegression(solver="newton-cholesky")  # the checks' features are not scaled
    model = with_strategy(
        estimator, strategy, costs={} if strategy == "min_cost" else None, random_state=0
    )
    expected = {}
    if strategy == "tuned_threshold":  # as for scikit-learn's own class
        expected["check_classifiers_train"] = "the threshold is not 0.5"
    if strategy in ("tuned_threshold", "balanced", "stratified", "random"):
        expected |= dict.fromkeys(WEIGHT_EQUIVALENCE_CHECKS, "sampling ignores the weights")
    if strategy in ("smote", "balanced_bagging"):
        expected |= dict.fromkeys(
            WEIGHT_EQUIVALENCE_CHECKS + WEIGHT_SUPPORT_CHECKS, "weights are refused"
        )
    check_estimator(model, expected_failed_checks=expected)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_with_strategy_pickles_and_accepts_routed_groups(strategy):
    model = with_strategy(
        make_pipeline(StandardScaler(), GaussianNB()),
        strategy,
        costs=COSTS if STRATEGIES[strategy].uses_costs else None,
    )
    with config_context(enable_metadata_routing=True):
        options = {"params": {"groups": GROUPS}, "return_estimator": True, "error_score": "raise"}
        (model,) = cross_validate(model, X, Y, cv=HoldoutSplit(1), **options)["estimator"]
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict(X_NEW), model.predict(X_NEW))


def test_with_strategy_smote_applied_within_search_folds():
    grid = {"n_neighbors": [1, 15, 45]}
    actual = fit_strategy(GridSearchCV(KNeighborsClassifier(), grid, scoring="roc_auc"), "smote")
    inner_pipeline = make_imblearn_pipeline(SMOTE(random_state=0), KNeighborsClassifier())
    grid = {"kneighborsclassifier__n_neighbors": grid["n_neighbors"]}
    reference = GridSearchCV(inner_pipeline, grid, scoring="roc_auc")
    assert_same_predictions(actual, reference)
    scores = [model.cv_results_["mean_test_score"] for model in (actual, reference)]
    assert scores[0] == pytest.approx(scores[1])


def make_scaled_pipeline(step):
    return Pipeline([("scale", StandardScaler()), ("last", step)])


SEARCHES = {
    "of a pipeline": GridSearchCV(make_scaled_pipeline(LINEAR), {"last__C": [0.5]}, cv=2),
    "in a pipeline": make_scaled_pipeline(GridSearchCV(LINEAR, {"C": [0.5]}, cv=2)),
    "of learners": GridSearchCV(
        make_scaled_pipeline(GaussianNB()), [{"last": [LogisticRegression(C=0.5)]}], cv=2
    ),
    "random": make_scaled_pipeline(RandomizedSearchCV(LINEAR, {"C": [0.5]}, n_iter=1, cv=2)),
    "halving": make_scaled_pipeline(
        HalvingGridSearchCV(LINEAR, {"C": [0.5]}, resource="max_iter", max_resources=99, cv=2)
    ),
}


@pytest.mark.parametrize("groups", [None, GROUPS])
@pytest.mark.parametrize(
    "strategy", ["class_weight", "smote", "balanced_bagging", "prior_corrected"]
)
@pytest.mark.parametrize("search_name", SEARCHES)
@pytest.mark.slow
def test_with_strategy_single_candidate_search_matches_estimator(search_name, strategy, groups):
    actual = fit_strategy(SEARCHES[search_name], strategy, groups=groups)
    assert_same_predictions(
        actual,
        with_strategy(make_scaled_pipeline(LogisticRegression(C=0.5)), strategy, random_state=0),
    )


class GroupLeakDetector(GaussianNB):
    """Fails if it is scored on a group that it was trained on. The group is the only feature."""

    def fit(self, X, y, sample_weight=None):
        self.seen_ = set(X[:, 0][X[:, 0] % 1 == 0])
        return super().fit(X, y, sample_weight)

    def _check_X(self, X):
        if self.seen_ & set(X[:, 0]):
            raise RuntimeError("a group is on both sides")
        return X


def make_search(estimator=None, **options):
    grid = {} if estimator is not None else {"var_smoothing": [1e-9]}
    return GridSearchCV(
        GroupLeakDetector() if estimator is None else estimator,
        grid,
        error_score="raise",
        **options,
    )


INNER_CV_ESTIMATORS = {
    "a number": make_search(cv=3),
    "the default": make_search(),
    "shuffled": make_search(cv=KFold(3, shuffle=True)),
    "by group": make_search(cv=GroupKFold(3)),
    "in a pipeline": make_pipeline("passthrough", make_search(cv=3)),
    "calibrated": CalibratedClassifierCV(GroupLeakDetector(), cv=3),
    "calibrated search": CalibratedClassifierCV(make_search(cv=2), cv=2),
    "search of a calibrator": make_search(CalibratedClassifierCV(GroupLeakDetector(), cv=2), cv=2),
    "stacked": StackingClassifier([("detector", GroupLeakDetector())], cv=3),
    "stack of searches": StackingClassifier([("tuned", make_search(cv=2))], cv=2),
    "search of a stack": make_search(
        StackingClassifier([("detector", GroupLeakDetector())], cv=2), cv=2
    ),
    "stack with folds on top": StackingClassifier(
        [("detector", GroupLeakDetector())], make_search(LINEAR), cv=2
    ),
    "stack of strategies": StackingClassifier(
        [("detector", with_strategy(GroupLeakDetector(), "all"))], cv=2
    ),
    "voting": VotingClassifier([("tuned", make_search(cv=3))], voting="soft"),
}


@pytest.mark.parametrize("strategy", ["all", "balanced", "prior_corrected", "class_weight"])
@pytest.mark.parametrize("estimator", INNER_CV_ESTIMATORS)
@pytest.mark.slow
def test_with_strategy_groups_reach_every_inner_cv(estimator, strategy):
    model = with_strategy(INNER_CV_ESTIMATORS[estimator], strategy, random_state=0)
    model.fit(GROUPS[:, None] * 1.0, Y, groups=[f"p{group}" for group in GROUPS])
    with pytest.raises((RuntimeError, ValueError), match=r"both sides|'groups' parameter"):
        model.fit(GROUPS[:, None] * 1.0, Y)


def test_with_strategy_groups_reach_tuned_threshold_and_skip_other_estimators():
    with_strategy(GroupLeakDetector(), "tuned_threshold").fit(
        GROUPS[:, None] * 1.0, Y, groups=GROUPS
    )
    assert fit_strategy(AdaBoostClassifier(n_estimators=3), "class_weight", groups=GROUPS).score(
        X, Y
    )


def test_with_strategy_time_series_cv_kept_and_folds_capped_by_groups():
    y, grid = np.arange(280) % 3 == 0, {"C": [1]}
    actual = fit_strategy(
        GridSearchCV(LINEAR, grid, cv=TimeSeriesSplit(3)), "all", y, np.arange(280) // 2
    )
    assert (
        actual.best_score_
        == GridSearchCV(LINEAR, grid, cv=TimeSeriesSplit(3)).fit(X, y).best_score_
    )
    assert fit_strategy(GridSearchCV(LINEAR, grid), "all", groups=GROUPS % 3).n_splits_ == 3


@pytest.mark.parametrize(
    ("estimator", "strategy", "message"),
    [
        (
            KNeighborsClassifier(),
            "class_weight",
            "^KNeighborsClassifier does not support sample_weight$",
        ),
        (
            make_search(KNeighborsClassifier()).set_params(error_score=0),
            "class_weight",
            "^KN.*sample_weight$",
        ),
        (RidgeClassifier(), "prior_corrected", "RidgeClassifier does not implement predict_proba"),
        (LogisticRegression(class_weight="balanced"), "prior_corrected", "class_weight has"),
        (
            make_scaled_pipeline(GaussianNB(priors=np.array([0.5, 0.5]))),
            "min_cost",
            "priors has already",
        ),
        (GridSearchCV(LINEAR, {"class_weight": [None, {1: 3}]}), "min_cost", "class_weight has"),
        (make_imblearn_pipeline(SMOTE(), LINEAR), "prior_corrected", "SMOTE has already"),
        (BalancedRandomForestClassifier(), "prior_corrected", "Forest.* has already"),
        (with_strategy(LINEAR, "smote"), "prior_corrected", "strategy has already"),
        (with_strategy(GaussianNB(), "prior_corrected"), "class_weight", "strategy has already"),
        (LogisticRegressionCV(), "smote", "inside the folds of LogisticRegressionCV"),
        (RandomizedSearchCV(LINEAR, {"class_weight": uniform()}), "min_cost", "class_weight has"),
        (LINEAR, GaussianNB(), "must be a function of the learner"),
        (LINEAR, "smoke", "must be a function of the learner, or one of 'all'"),
    ],
)
def test_with_strategy_unsupported_estimator_raises(estimator, strategy, message):
    with pytest.raises(ValueError, match=message):
        fit_strategy(estimator, strategy, costs=COSTS if strategy == "min_cost" else None)


def test_with_strategy_calibration_undoes_class_weight():
    forest = RandomForestClassifier(5, class_weight="balanced")
    assert (
        fit_strategy(CalibratedClassifierCV(forest), "prior_corrected").predict(X_NEW).mean() > 0.3
    )


def test_with_strategy_sampler_before_search_rejects_groups():
    with pytest.raises(ValueError, match="Move the sampler inside"):
        fit_strategy(make_imblearn_pipeline(SMOTE(), make_search(LINEAR)), "all", groups=GROUPS)


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        (None, "needs costs"),
        ({"1": 5}, "names '1'"),
        ({1: 0}, "above 0"),
        ({1: np.inf}, "above 0"),
        ([1, 5], "must map"),
    ],
)
def test_with_strategy_invalid_costs_raise(costs, message):
    with pytest.raises(ValueError, match=message):
        fit_strategy(LINEAR, "min_cost", costs=costs)


def test_with_strategy_smote_interpolates_integers_with_two_events():
    frame, y = pd.DataFrame({"a": [0, 1] + [5] * 200}), [1, 1] + [0] * 200
    model = with_strategy(GaussianNB(), "smote", random_state=0).fit(frame, y)
    assert model.estimator_[-1].theta_[1, 0] == pytest.approx(0.5, abs=0.06)


def test_with_strategy_calibrator_handles_single_class_sample():
    y = np.arange(280) % 40 == 0
    for seed in range(5):
        model = with_strategy(
            CalibratedClassifierCV(RidgeClassifier()), "random", random_state=seed
        )
        assert model.fit(X, y).predict_proba(X_NEW).shape == (400, 2)


def test_with_strategy_bagging_keeps_column_names():
    frame = pd.DataFrame({"x": X[:, 0], "kind": Y + np.arange(280) % 2 * 2})
    estimator = HistGradientBoostingClassifier(
        categorical_features=["kind"], min_samples_leaf=5, max_iter=3
    )
    assert with_strategy(estimator, "balanced_bagging").fit(frame, Y).score(frame, Y) == 1


def test_with_strategy_decision_rule_accepts_weighted_selector_and_stack():
    selector = SelectFromModel(LogisticRegression(class_weight="balanced"))
    assert fit_strategy(make_pipeline(selector, LINEAR), "prior_corrected").predict(X_NEW).any()
    stack = StackingClassifier([("bayes", GaussianNB())], cv=2)
    assert fit_strategy(stack, "tuned_threshold").best_threshold_ < 0


def test_compare_splits_tuned_threshold_constant_scores_noted():
    X, y = samples.make_gaussian_classes(30, 10, seed=0)  # too few rows for two leaves of twenty
    learners = {"boosting": HistGradientBoostingClassifier(max_iter=2)}
    options = {"strategies": ["all", "tuned_threshold"], "metrics": ["accuracy"], "repeats": 1}
    baseline, tuned_row = compare_splits(X, y, learners, random_state=0, **options).itertuples()
    assert (
        baseline.value == 0.75
        and np.isnan(tuned_row.value)
        and "scores are constant" in tuned_row.note
    )


def test_with_strategy_tuned_threshold_rejects_multiclass():
    with pytest.raises(ValueError, match="'tuned_threshold' requires y with two classes"):
        fit_strategy(LINEAR, "tuned_threshold", np.arange(280) % 3)


def test_with_strategy_grouped_inner_folds_match_assign_folds():
    actual = fit_strategy(GridSearchCV(LINEAR, {}, cv=4, scoring="roc_auc"), "all", groups=GROUPS)
    folds = PredefinedSplit(assign_folds(Y, 4, groups=GROUPS, random_state=0))
    reference = GridSearchCV(LINEAR, {}, cv=folds, scoring="roc_auc").fit(X, Y)
    assert actual.n_splits_ == 4 and actual.best_score_ == pytest.approx(reference.best_score_)
    assert fit_strategy(GridSearchCV(LINEAR, {}), "all", groups=GROUPS % 2).n_splits_ == 2


@pytest.mark.parametrize("groups", [None, GROUPS])
@pytest.mark.parametrize("routing", [False, True])
def test_with_strategy_class_weight_reaches_voting_members(groups, routing):
    members = [("bayes", GaussianNB()), ("linear", make_scaled_pipeline(LINEAR)), ("none", "drop")]
    with config_context(enable_metadata_routing=routing):
        model = fit_strategy(
            VotingClassifier(members, voting="soft"), "class_weight", groups=groups
        )
    weighted = [("a", GaussianNB(priors=[0.5, 0.5])), ("b", REFERENCES["class_weight"])]
    assert_same_predictions(model, VotingClassifier(weighted, voting="soft"))


def test_with_strategy_class_weight_reaches_all_stacking_estimators():
    final = LogisticRegression(class_weight="balanced")
    reference = StackingClassifier([("m", GaussianNB(priors=[0.5, 0.5]))], final)
    assert_same_predictions(
        fit_strategy(StackingClassifier([("m", GaussianNB())]), "class_weight"), reference
    )


def test_with_strategy_single_class_sample_predicts_that_class():
    y = np.arange(280) < 2
    model = fit_strategy(LINEAR, "random", y)
    assert not y[model.sample_indices_].any() and not model.predict(X_NEW).any()


def test_with_strategy_smote_keeps_column_names_and_sparsity():
    frame = pd.DataFrame(X, columns=list("abcde"))
    model = with_strategy(LINEAR, "smote", random_state=0)
    assert model.fit(frame, Y).estimator_[-1].feature_names_in_.tolist() == list("abcde")
    assert_same_predictions(
        model.fit(csr_array(X), Y), with_strategy(LINEAR, "smote", random_state=0)
    )
    with pytest.raises(ValueError, match="SMOTE does not accept missing values"):
        model.fit(csr_array(np.where(X > 2, np.nan, X)), Y)
    with pytest.raises(ValueError, match="SMOTE needs numeric features"):
        model.fit([["a", 1]] * 280, Y)


def test_with_strategy_available_methods_before_fit():
    assert not hasattr(with_strategy(RidgeClassifier(), "balanced"), "predict_proba")
    assert hasattr(with_strategy(LINEAR, "min_cost", costs=COSTS), "decision_function")
    assert not hasattr(with_strategy(LINEAR, "downsampled"), "decision_function")
    assert hasattr(with_strategy(LogisticRegressionCV(), "smote"), "predict_proba")


def test_with_strategy_seeds_only_unset_random_states():
    selector = SelectKBest(partial(mutual_info_classif, n_neighbors=2), k=2)
    grid = {"last": [RandomForestClassifier(2), RandomForestClassifier(2, random_state=9)]}
    estimator = Pipeline([("choose", selector), ("last", LINEAR)])
    for random_state, expected in (None, 0), (5, 5):
        cv = KFold(2, shuffle=True, random_state=random_state)
        model = fit_strategy(GridSearchCV(estimator, grid, cv=cv), "all").estimator_
        assert model.cv.random_state == expected
        assert [forest.random_state for forest in model.param_grid["last"]] == [0, 9]
        assert model.estimator["choose"].score_func.keywords["random_state"] == 0


def test_with_strategy_undersampling_checks_lengths():
    model = with_strategy(LINEAR, "balanced")
    with pytest.raises(ValueError, match="inconsistent numbers of samples"):
        model.fit(X_NEW, Y)
    with pytest.raises(ValueError, match="groups has 400 rows, not 280"):
        model.fit(X, Y, groups=np.arange(400))


def test_with_strategy_class_weight_reaches_ensemble_under_routing():
    boosting_model = AdaBoostClassifier(n_estimators=3)
    with config_context(enable_metadata_routing=True):
        model = fit_strategy(boosting_model, "class_weight")
    assert_same_predictions(model, with_strategy(boosting_model, "class_weight", random_state=0))
