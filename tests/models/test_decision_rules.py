"""Prior adjustment and cost rules, through the ``shares`` and ``costs`` of ``with_strategy``."""

import numpy as np
import pytest
from scipy import stats
from sklearn.calibration import CalibratedClassifierCV
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier

from helpers import with_strategy
from helpers.models.decision_rules import PriorAdjustedClassifier
from studies import samples

CLASS_MEANS, CLASS_LABELS = np.array([0, 2, -2]), np.array(["well", "ill", "odd"])
CODES = np.repeat([0, 1, 2], [3000, 6000, 1500])
X = (np.random.RandomState(0).normal(size=len(CODES)) + CLASS_MEANS[CODES])[:, None]
Y, GRID = CLASS_LABELS[CODES], np.linspace(-4, 4, 81)[:, None]
LINEAR = LogisticRegression()


def compute_true_proba(shares):
    joint = stats.norm.pdf(GRID, CLASS_MEANS) * shares
    return (joint / joint.sum(axis=1, keepdims=True))[:, CLASS_LABELS.argsort()]


@pytest.mark.parametrize(
    "strategy",
    "all min_cost prior_corrected class_weight downsampled balanced smote balanced_bagging".split(),  # noqa: SIM905
)
def test_with_strategy_shares_proba_match_bayes_rule(strategy):
    model = with_strategy(LINEAR, strategy, costs={}, shares={"ill": 0.04}, random_state=0)
    proba = model.fit(X, Y).predict_proba(GRID)
    assert proba == pytest.approx(compute_true_proba([0.64, 0.04, 0.32]), abs=0.06)
    assert not hasattr(model, "decision_function")


@pytest.mark.parametrize(
    ("strategy", "costs"),
    [("all", [1, 1, 1]), ("min_cost", [9, 1, 1]), ("prior_corrected", [25, 1 / 0.06, 1 / 0.9])],
)
def test_with_strategy_shares_decision_rule_uses_adjusted_proba(strategy, costs):
    shares = {"well": 0.9, "ill": 0.04, "odd": 0.06}
    cost_mapping = {"ill": 9} if strategy == "min_cost" else None
    model = with_strategy(LinearDiscriminantAnalysis(), strategy, costs=cost_mapping, shares=shares)
    reference = LinearDiscriminantAnalysis(priors=[0.04, 0.06, 0.9]).fit(X, Y)
    expected = reference.classes_[(reference.predict_proba(GRID) * costs).argmax(axis=1)]
    assert model.fit(X, Y).predict(GRID).tolist() == expected.tolist()


def test_with_strategy_shares_training_prior_uses_sample_weight():
    model = with_strategy(LINEAR, "all", shares={"well": 0.9, "ill": 0.05})
    proba = model.fit(X, Y, sample_weight=1 + 4 * (Y == "odd")).predict_proba(GRID)
    assert proba == pytest.approx(compute_true_proba([0.9, 0.05, 0.05]), abs=0.06)


@pytest.mark.parametrize(
    ("estimator", "strategy", "shares", "message"),
    [
        (LINEAR, "tuned_threshold", {"ill": 0.1}, "Use 'min_cost'"),
        (LINEAR, lambda estimator: estimator, {"ill": 0.1}, "Use 'min_cost'"),
        (LINEAR, "all", {"sick": 0.1}, "shares name 'sick'"),
        (LINEAR, "all", 0.1, "must map class to share"),
        (
            RidgeClassifier(),
            "all",
            {"ill": 0.1},
            "RidgeClassifier does not implement predict_proba",
        ),
        (LogisticRegression(class_weight="balanced"), "all", {"ill": 0.1}, "already shifted"),
        (with_strategy(LINEAR, "all", shares={"ill": 0.2}), "all", {"ill": 0.1}, "already shifted"),
        (FixedThresholdClassifier(LINEAR), "all", {"ill": 0.1}, "would be lost"),
    ],
)
def test_with_strategy_shares_unsupported_raises(estimator, strategy, shares, message):
    with pytest.raises(ValueError, match=message):
        with_strategy(estimator, strategy, shares=shares).fit(X, Y)


IS_BINARY = CODES != 1


@pytest.mark.parametrize("strategy", ["all", "class_weight", "balanced", "smote"])
@pytest.mark.parametrize("is_searched", [False, True])
def test_with_strategy_calibrator_corrected_once(strategy, is_searched):
    estimator = CalibratedClassifierCV(LINEAR, cv=2)
    estimator = GridSearchCV(estimator, {"ensemble": [True]}, cv=2) if is_searched else estimator
    model = with_strategy(estimator, strategy, shares={"odd": 0.02}, random_state=0)
    proba = model.fit(X[IS_BINARY], Y[IS_BINARY]).predict_proba(GRID)
    assert proba == pytest.approx(compute_true_proba([0.98, 0, 0.02])[:, 1:], abs=0.06)


def test_with_strategy_temperature_does_not_undo_class_weights():
    weighted = LogisticRegression(class_weight="balanced")
    for method, estimator in ("sigmoid", weighted), ("temperature", LINEAR):
        calibrator = CalibratedClassifierCV(estimator, method=method)
        with_strategy(calibrator, "min_cost", costs={"odd": 5}).fit(X, Y)
    with pytest.raises(ValueError, match="method='temperature'"):
        with_strategy(calibrator, "class_weight", shares={"odd": 0.02}).fit(X, Y)
    calibrator.set_params(estimator=weighted)
    with pytest.raises(ValueError, match="class_weight has already shifted"):
        with_strategy(calibrator, "min_cost", costs={"odd": 5}).fit(X, Y)


@pytest.mark.parametrize(
    "make_ensemble",
    [
        lambda member: VotingClassifier([("member", member)], voting="soft"),
        lambda member: StackingClassifier([("member", member)]),
        lambda member: BaggingClassifier(member, 2),
        OneVsRestClassifier,
    ],
)
@pytest.mark.parametrize("options", [{"costs": {}, "shares": {1: 0.05}}, {"costs": {1: 9}}])
def test_with_strategy_within_ensemble_that_recodes_labels(make_ensemble, options):
    ensemble = make_ensemble(with_strategy(LINEAR, "min_cost", **options))
    is_event = (CODES == 2) * 1
    assert ensemble.fit(X, is_event).classes_.tolist() == [0, 1]
    with pytest.raises(ValueError, match="recodes the labels"):
        ensemble.fit(X, 2 - is_event)


@pytest.mark.parametrize("strategy", ["all", "balanced", "prior_corrected", lambda model: model])
def test_with_strategy_unused_costs_refused(strategy):
    with pytest.raises(ValueError, match="would ignore costs"):
        with_strategy(LINEAR, strategy, costs={"ill": 9})


def test_with_strategy_zero_weight_class_not_predicted():
    X, y = samples.make_gaussian_classes(900, 100, seed=1)
    y = y + 2 * (np.arange(1000) < 100)
    model = with_strategy(LINEAR, "prior_corrected").fit(X, y, sample_weight=y != 2)
    assert set(model.predict(X)) == {0, 1}


def test_prior_adjusted_classifier_keeps_certain_zero_prior_class():
    X, y = samples.make_gaussian_classes(240, 40, seed=0)
    adjusted = PriorAdjustedClassifier(KNeighborsClassifier(1), {0: 1, 1: 0}).fit(X, y)
    assert adjusted.predict_proba(X)[:, 1].tolist() == y.tolist()


def test_with_strategy_mistyped_cost_key_refused():
    X, y = samples.make_gaussian_classes(240, 40, seed=0)
    with pytest.raises(ValueError, match="costs names '1'"):
        with_strategy(LINEAR, "min_cost", costs={0: 1, 1: 1, "1": 10}).fit(X, y)
    with pytest.raises(ValueError, match="would ignore costs=10"):
        with_strategy(LINEAR, "balanced", costs=10)


def test_with_strategy_shares_within_calibrator_refused_unless_frozen():
    X, y = samples.make_gaussian_classes(800, 200, seed=0)
    model = with_strategy(LINEAR, "all", shares={1: 0.02})
    with pytest.raises(ValueError, match="CalibratedClassifierCV would undo shares"):
        CalibratedClassifierCV(model).fit(X, y)
    X_new, y_new = samples.make_gaussian_classes(4900, 100, seed=1)
    calibrator = CalibratedClassifierCV(FrozenEstimator(model.fit(X, y))).fit(X_new, y_new)
    assert calibrator.predict_proba(X_new)[:, 1].mean() == pytest.approx(0.02, rel=0.05)
