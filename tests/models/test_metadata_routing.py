"""Groups, weights and labels are routed to the components that need them, or ``fit`` raises."""

import pickle

import numpy as np
import pytest
import sklearn
from imblearn.pipeline import make_pipeline as make_imblearn_pipeline
from imblearn.under_sampling import RandomUnderSampler
from lightgbm import LGBMClassifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.feature_selection import RFECV, SelectFromModel
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.metrics import f1_score, make_scorer, recall_score
from sklearn.model_selection import (
    GridSearchCV,
    LeaveOneGroupOut,
    LeaveOneOut,
    PredefinedSplit,
    RepeatedStratifiedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
    TunedThresholdClassifierCV,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler, TargetEncoder
from sklearn.svm import SVC
from xgboost import XGBClassifier

from helpers import Downsampled, compare_splits, forward_splits, with_strategy
from helpers.models.strategies import STRATEGIES
from studies import samples

X, Y = samples.make_gaussian_classes(240, 60, seed=0)
GROUPS = np.arange(300) % 100
WEIGHTS = 1 + np.arange(300) % 4
LINEAR = LogisticRegression()
BOOSTED = XGBClassifier(n_estimators=5, max_depth=2, n_jobs=1)
PRIOR_CHANGING_STRATEGIES = ["class_weight", "balanced", "smote", "balanced_bagging"]


def fit_strategy(estimator, strategy="all", X=X, y=Y, **fit_params):
    return with_strategy(estimator, strategy, costs={}, random_state=0).fit(X, y, **fit_params)


@pytest.mark.parametrize("model", [with_strategy(LINEAR, "all"), Downsampled(LINEAR)])
def test_fit_rejects_positional_weights_and_unknown_keywords(model):
    with pytest.raises(TypeError, match="positional"):
        model.fit(X, Y, WEIGHTS)
    with pytest.raises(ValueError, match="not 'eval_set'"):
        model.fit(X, Y, eval_set=[(X, Y)])


@pytest.mark.parametrize(
    "estimator",
    [
        LINEAR,
        AdaBoostClassifier(n_estimators=3, random_state=0),
        CalibratedClassifierCV(LINEAR),
        VotingClassifier([("a", LINEAR), ("b", GaussianNB())], voting="soft"),
        StackingClassifier([("a", LINEAR), ("b", GaussianNB())]),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_with_strategy_sample_weight_matches_sklearn(estimator):
    reference = sklearn.clone(estimator).fit(X, Y, sample_weight=WEIGHTS)
    model = fit_strategy(estimator, sample_weight=WEIGHTS)
    assert model.predict_proba(X) == pytest.approx(reference.predict_proba(X))


@pytest.mark.parametrize("scoring", [None, "neg_log_loss"])
@pytest.mark.parametrize("groups", [None, GROUPS])
def test_with_strategy_sample_weight_reaches_searched_pipeline_and_scorer(scoring, groups):
    cv = [(np.flatnonzero(GROUPS < 50), np.flatnonzero(GROUPS >= 50))]
    reference = GridSearchCV(LINEAR, {}, cv=cv, scoring=scoring).fit(X, Y, sample_weight=WEIGHTS)
    pipeline = make_pipeline(StandardScaler(with_mean=False, with_std=False), LINEAR)
    search = GridSearchCV(pipeline, {}, cv=cv, scoring=scoring)
    model = fit_strategy(search, groups=groups, sample_weight=WEIGHTS)
    assert model.best_score_ == pytest.approx(reference.best_score_)
    assert type(model.best_estimator_[-1]) is LogisticRegression


def test_with_strategy_sample_weight_counts_in_class_priors():
    rows = np.arange(300).repeat(1 + 3 * Y)
    weighted = fit_strategy(LINEAR, "prior_corrected", sample_weight=1 + 3 * Y)
    replicated_model = fit_strategy(LINEAR, "prior_corrected", X[rows], Y[rows])
    assert weighted.predict(X).tolist() == replicated_model.predict(X).tolist()


@pytest.mark.parametrize(
    "strategy", [*PRIOR_CHANGING_STRATEGIES, "downsampled", "prior_corrected", "min_cost"]
)
@pytest.mark.parametrize(
    "estimator",
    [
        XGBClassifier(scale_pos_weight=15),
        LGBMClassifier(scale_pos_weight=15),
        LGBMClassifier(unbalanced_sets=True),
        LGBMClassifier(neg_subsample=0.1, subsample_freq=1),
        with_strategy(LINEAR, lambda model: make_imblearn_pipeline(RandomUnderSampler(), model)),
    ],
    ids=["xgboost", "lightgbm", "an alias", "bagging by class", "callable"],
)
def test_with_strategy_class_prior_not_changed_twice(estimator, strategy):
    with pytest.raises(ValueError, match="has already shifted"):
        fit_strategy(estimator, strategy)


@pytest.mark.parametrize(
    "strategy", [*PRIOR_CHANGING_STRATEGIES, "downsampled", "stratified", "random"]
)
def test_with_strategy_frozen_estimator_rejects_training_strategies(strategy):
    frozen = FrozenEstimator(LogisticRegression().fit(X, Y))
    with pytest.raises(ValueError, match="cannot be refitted"):
        fit_strategy(make_pipeline(StandardScaler(), frozen), strategy)


def test_with_strategy_frozen_estimator_calibrated_without_refit():
    frozen = FrozenEstimator(LogisticRegression().fit(X, Y))
    assert (
        len(fit_strategy(CalibratedClassifierCV(frozen), groups=GROUPS).calibrated_classifiers_)
        == 1
    )


def test_with_strategy_labels_encoded_only_for_xgboost():
    def make_search(pos_label):
        scorer = make_scorer(f1_score, pos_label=pos_label)
        return GridSearchCV(BOOSTED, {"max_depth": [1, 3]}, scoring=scorer, cv=2)

    model = fit_strategy(make_search(pos_label=1), y=2 - Y)
    assert model.best_score_ == make_search(pos_label=0).fit(X, 1 - Y).best_score_
    assert set(model.predict(X)) == {1, 2}


def test_with_strategy_xgboost_selector_accepts_string_labels():
    model = fit_strategy(make_pipeline(SelectFromModel(BOOSTED), LINEAR), y=np.array(["a", "b"])[Y])
    reference = make_pipeline(SelectFromModel(BOOSTED), LogisticRegression()).fit(X, Y)
    assert model.predict_proba(X) == pytest.approx(reference.predict_proba(X))


class InputRecorder(GaussianNB):
    seen = None

    def fit(self, X, y):
        InputRecorder.seen = X
        return super().fit(X, y)


@pytest.mark.parametrize(
    "encoder",
    [TargetEncoder(), make_column_transformer((TargetEncoder(), [0])), make_union(TargetEncoder())],
    ids=["step", "by column", "in a union"],
)
def test_with_strategy_target_encoder_group_disjoint(encoder):
    groups = np.arange(600) // 6
    estimator, y = make_pipeline(encoder, InputRecorder()), (groups % 4 == 0).astype(int)
    if sklearn.__version__.startswith("1.8."):  # whose encoder takes no splits
        with pytest.raises(ValueError, match=r"only from scikit-learn 1\.9 on"):
            fit_strategy(estimator, X=groups[:, None], y=y, groups=groups)
        return
    model = fit_strategy(estimator, X=groups[:, None], y=y, groups=groups)
    assert InputRecorder.seen == pytest.approx(np.full((600, 1), 0.25))
    assert model.estimator_[0].transform([[0], [1]]).ravel().tolist() == [1, 0]


def test_with_strategy_groups_reach_selector_cv():
    model = fit_strategy(make_pipeline(RFECV(LINEAR), LINEAR), groups=GROUPS % 2)
    assert "split2_test_score" not in model.estimator_[0].cv_results_


class ValidationRecorder(HistGradientBoostingClassifier):
    def fit(self, X, y, sample_weight=None, *, X_val=None, y_val=None, sample_weight_val=None):
        ValidationRecorder.calls.append((X, X_val, y_val, sample_weight_val))
        return super().fit(X, y, sample_weight, X_val=X_val, y_val=y_val)


@pytest.fixture
def calls():
    ValidationRecorder.calls = []
    return ValidationRecorder.calls


EARLY_STOPPER = ValidationRecorder(max_iter=2, early_stopping=True)


@pytest.mark.parametrize(
    ("estimator", "n_rows"),
    [
        pytest.param(ValidationRecorder(max_iter=2), 12_000, id="by default"),
        pytest.param(make_pipeline("passthrough", EARLY_STOPPER), 300, id="pipeline"),
        pytest.param(
            GridSearchCV(ValidationRecorder(max_iter=2), {"early_stopping": [True]}), 300, id="grid"
        ),
        pytest.param(BaggingClassifier(EARLY_STOPPER, 2), 300, id="bagged"),
        pytest.param(StackingClassifier([("m", EARLY_STOPPER)], cv=2), 300, id="stacked"),
    ],
)
def test_with_strategy_early_stopping_group_disjoint(calls, estimator, n_rows):
    groups = np.arange(n_rows) // 3
    fit_strategy(estimator, X=groups[:, None], y=np.arange(n_rows) % 3 == 0, groups=groups)
    assert calls
    for X_train, X_val, *_ in calls:
        assert not np.isin(X_val, X_train).any()
        assert len(X_val) / len(X_train) == pytest.approx(1 / 9, rel=0.15)


def test_with_strategy_no_early_stopping_on_small_data(calls):
    fit_strategy(ValidationRecorder(max_iter=2), groups=GROUPS)
    assert [len(X_train) for X_train, *_ in calls] == [300]


@pytest.mark.parametrize("groups", [None, GROUPS])
def test_with_strategy_smote_early_stopping_validates_on_reweighted_real_rows(calls, groups):
    fit_strategy(
        make_pipeline(StandardScaler(with_mean=False, with_std=False), EARLY_STOPPER),
        "smote",
        groups=groups,
    )
    [(X_train, X_val, y, weights)] = calls
    assert np.isin(X_val, X).all()
    assert not np.isin(X_val, X_train).any()
    assert weights[y == 1].sum() == pytest.approx(weights[y == 0].sum())


@pytest.mark.parametrize(
    ("estimator", "strategy", "message"),
    [
        (MLPClassifier(early_stopping=True), "all", "MLPClassifier draws its own validation split"),
        (
            SGDClassifier(early_stopping=True),
            "balanced",
            "SGDClassifier draws its own validation split",
        ),
        (
            GradientBoostingClassifier(n_iter_no_change=3),
            "smote",
            "Classifier draws its own validation split",
        ),
        (SVC(probability=True), "all", "CalibratedClassifierCV"),
        (AdaBoostClassifier(EARLY_STOPPER), "all", "ValidationRecorder has inner validation, but"),
        (EARLY_STOPPER, "balanced_bagging", "'balanced_bagging' cannot route groups"),
        (
            GridSearchCV(LINEAR, {}, cv=ShuffleSplit(test_size=40)),
            "all",
            "has no grouped equivalent",
        ),
        (GridSearchCV(LINEAR, {}, cv=[([0, 299], [1])]), "tuned_threshold", "lists row indices"),
    ],
)
def test_with_strategy_unroutable_groups_raise(estimator, strategy, message):
    with pytest.raises(ValueError, match=message):
        fit_strategy(estimator, strategy, groups=GROUPS)


@pytest.mark.parametrize(
    ("cv", "n_splits", "n_tested"),
    [
        (ShuffleSplit(30, test_size=0.3), 30, 90),
        (ShuffleSplit(3, train_size=0.5), 3, 150),
        (RepeatedStratifiedKFold(n_splits=4, n_repeats=3), 12, 75),
        (LeaveOneOut(), 100, 3),
    ],
)
def test_with_strategy_inner_cv_converted_to_grouped(cv, n_splits, n_tested):
    test_groups = []

    def record_test_groups(model, X, y):
        test_groups.append(X[:, 0])
        return 0

    search = GridSearchCV(GaussianNB(), {}, cv=cv, scoring=record_test_groups)
    fit_strategy(search, X=GROUPS[:, None], groups=GROUPS)
    assert len({tuple(groups) for groups in test_groups}) == n_splits
    assert [len(groups) for groups in test_groups] == pytest.approx([n_tested] * n_splits, abs=6)
    assert all(len(groups) == 3 * len(set(groups)) for groups in test_groups)


def test_with_strategy_float_cv_converted_to_grouped(calls):
    tuner = TunedThresholdClassifierCV(ValidationRecorder(max_iter=2, min_samples_leaf=2), cv=0.3)
    fit_strategy(tuner, groups=GROUPS)
    assert sorted(len(X_train) for X_train, *_ in calls) == [210, 300]


def test_compare_splits_tuned_threshold_searches_estimator_without_routing():
    learners = {"m": GridSearchCV(AdaBoostClassifier(n_estimators=3), {}, cv=2)}
    options = {"strategies": ["tuned_threshold"], "metrics": ["roc_auc"], "repeats": 1}
    assert compare_splits(X, Y, learners, groups=GROUPS, random_state=0, **options).value[0] > 0.5


@pytest.mark.parametrize("strategy", ["all", "tuned_threshold"])
def test_with_strategy_fitted_search_stores_no_splits(strategy):
    X, y = samples.make_gaussian_classes(18_000, 2000, seed=0)
    model = fit_strategy(
        GridSearchCV(GaussianNB(), {}), strategy, X, y, groups=np.arange(len(y)) // 2
    )
    assert len(pickle.dumps(model)) < 10_000


def test_with_strategy_search_keeps_parameter_names():
    model = fit_strategy(GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [3]}), "balanced")
    assert model.best_params_ == {"n_neighbors": 3}
    assert model.best_estimator_.n_samples_fit_ == 120


class ColumnVectorClassifier(LogisticRegression):
    """Predicts as CatBoost does for many classes."""

    def predict(self, X):
        return super().predict(X)[:, None]


@pytest.mark.parametrize("strategy", [name for name in STRATEGIES if name != "tuned_threshold"])
def test_with_strategy_predictions_one_dimensional(strategy):
    assert fit_strategy(ColumnVectorClassifier(), strategy, y=np.arange(300) % 3).predict(
        X
    ).shape == (300,)


def test_with_strategy_numpy_integer_cv_group_disjoint():
    y = np.random.RandomState(0).rand(100)[GROUPS] < 0.3
    search = GridSearchCV(KNeighborsClassifier(1), {}, cv=np.int64(3), scoring="roc_auc")
    assert fit_strategy(search, X=X[GROUPS], y=y, groups=GROUPS).best_score_ < 0.7


@pytest.mark.parametrize(
    "cv", [TimeSeriesSplit(3), PredefinedSplit(np.arange(300) % 3), [(np.r_[:270], np.r_[270:300])]]
)
def test_with_strategy_inner_cv_sharing_groups_raises(cv):
    with pytest.raises(ValueError, match=r"group.s. on both sides"):
        fit_strategy(GridSearchCV(GaussianNB(), {}, cv=cv), groups=GROUPS)


def test_with_strategy_nested_encoder_cv_sharing_groups_raises():
    encoder = make_union(TargetEncoder(cv=PredefinedSplit(np.arange(300) % 3)))
    is_old = sklearn.__version__.startswith("1.8")
    with pytest.raises(ValueError, match="from scikit-learn 1.9" if is_old else "on both sides"):
        fit_strategy(make_pipeline(encoder, LINEAR), X=X.round(), groups=GROUPS)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_with_strategy_sample_weight_equals_repeats_or_raises(strategy):
    X, y = samples.make_gaussian_classes(1500, 500, seed=0)
    weights = np.where(y, 1, 10)
    rows = np.arange(len(y)).repeat(weights)
    if strategy in ("smote", "balanced_bagging"):
        with pytest.raises(ValueError, match="does not support sample_weight"):
            fit_strategy(LINEAR, strategy, X, y, sample_weight=weights)
        return
    models = (
        fit_strategy(LINEAR, strategy, X, y, sample_weight=weights),
        fit_strategy(LINEAR, strategy, X[rows], y[rows]),
    )
    weighted, replicated_model = (recall_score(y, model.predict(X)) for model in models)
    assert weighted == pytest.approx(replicated_model, abs=0.06)


def test_compare_splits_rejects_search_with_predefined_splits():
    search = GridSearchCV(LINEAR, {}, cv=forward_splits(range(300), 2))
    with pytest.raises(ValueError, match="To tune in time"):
        compare_splits(X, Y, {"m": search})


def test_compare_splits_early_stopping_on_one_group_not_applicable():
    learners = {"m": HistGradientBoostingClassifier(max_iter=2, early_stopping=True)}
    options = {"groups": GROUPS % 2, "cv": LeaveOneGroupOut(), "strategies": ["all"]}
    assert compare_splits(X, Y, learners, **options).note.str.startswith("not applicable").all()


def test_with_strategy_boosting_class_weight_keyed_by_code():
    boosting = HistGradientBoostingClassifier(
        max_iter=9, early_stopping=True, class_weight={0: 5, 1: 1}
    )
    string_model, code_model = (
        fit_strategy(boosting, y=y, groups=GROUPS) for y in (np.array(["a", "b"])[Y], Y)
    )
    assert string_model.validation_score_ == pytest.approx(code_model.validation_score_)
