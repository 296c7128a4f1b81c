"""``compare_splits``, and its agreement with ``cross_validate`` on equal rows."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMClassifier
from scipy.sparse import coo_array
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest, mutual_info_classif
from sklearn.linear_model import (
    LinearRegression,
    LogisticRegression,
    RidgeClassifier,
    SGDClassifier,
)
from sklearn.metrics import (
    average_precision_score,
    confusion_matrix,
    f1_score,
    fbeta_score,
    get_scorer,
    get_scorer_names,
    log_loss,
    make_scorer,
    recall_score,
    roc_auc_score,
)
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    LeaveOneGroupOut,
    TimeSeriesSplit,
    cross_val_score,
    cross_validate,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC
from xgboost import XGBClassifier

from helpers import (
    FitError,
    HoldoutSplit,
    compare_splits,
    holdout_split,
    summarize_splits,
    with_strategy,
)
from helpers.evaluation.metric_table import DEFAULT_METRICS
from helpers.models.strategies import STRATEGIES
from studies import samples

X, Y = samples.make_gaussian_classes(240, 40, seed=0)
LINEAR = {"linear": LogisticRegression()}
BASELINE_ONLY = {"strategies": ["all"], "random_state": 0}
Y_TEXT = np.array(["well", "ill"])[Y]
CV = HoldoutSplit(1, random_state=0)


@pytest.fixture(scope="module")
def scores():
    learners = {**LINEAR, "knn": KNeighborsClassifier(), "ridge": RidgeClassifier()}
    return compare_splits(X, Y, learners, repeats=5, random_state=0)


@pytest.mark.parametrize("groups", [None, np.arange(280) // 4])
def test_compare_splits_strategies_share_test_rows(groups):
    recorded_rows = []

    class Spy(DummyClassifier):
        def fit(self, X, y, sample_weight=None):
            self.rows_ = X[:, 0]
            return super().fit(X, y)

        def predict(self, X):
            recorded_rows.append((self.rows_, X[:, 0]))
            return super().predict(X)

    options = {"strategies": ["all", "balanced", "stratified", "random"], "repeats": 4}
    rows = np.arange(280)[:, None]
    scores = compare_splits(rows, Y, {"m": Spy()}, groups=groups, random_state=0, **options)
    assert scores.groupby("strategy").n_train.max().tolist() == [224, 64, 64, 64]
    for i, (train_pool, test) in enumerate(HoldoutSplit(4, random_state=0).split(X, Y, groups)):
        trains, tests = zip(*recorded_rows[4 * i : 4 * i + 4], strict=True)
        assert all(np.array_equal(rows, test) for rows in tests)
        assert all(set(rows) <= set(train_pool) for rows in trains)
        assert [np.bincount(Y[rows]).tolist() for rows in trains[:3]] == [
            [192, 32],
            [32, 32],
            [55, 9],
        ]


def test_compare_splits_preprocessing_sees_only_real_training_rows():
    recorded_rows = []

    class Spy(StandardScaler):
        def fit(self, X, y=None):
            recorded_rows.append(X[:, 0])
            return super().fit(X)

    learners = {
        "spy": make_pipeline(make_pipeline(Spy(), StandardScaler()), make_pipeline(GaussianNB()))
    }
    scores = compare_splits(X, Y, learners, repeats=1, random_state=0)
    assert scores.value.notna().all()
    assert sorted(map(len, recorded_rows)) == [64] + [224] * 4
    assert len(set(np.concatenate(recorded_rows))) == 224


def test_compare_splits_minority_class_is_positive(scores):
    renamed_scores = compare_splits(
        X, np.array(["well", "ill"])[Y], LINEAR, repeats=5, random_state=0
    )
    assert set(renamed_scores.pos_label) == {"ill"}
    assert renamed_scores.value.tolist() == pytest.approx(
        scores.query("learner == 'linear'").value.tolist()
    )


def test_compare_splits_unsupported_strategies_and_metrics_noted(scores):
    assert len(scores) == 3 * 6 * 5 * 8
    not_applicable = scores[scores.note.str.startswith("not applicable")]
    assert not_applicable.value.isna().all()
    pairs = set(zip(not_applicable.learner, not_applicable.strategy, strict=True))
    assert pairs == {("knn", "class_weight"), ("ridge", "prior_corrected")}
    ridge = scores.query("learner == 'ridge' and strategy == 'all'")
    undefined_scores = ridge[ridge.value.isna()]
    assert set(undefined_scores.metric) == {"neg_brier_score", "neg_log_loss"}
    assert undefined_scores.note.str.contains("no score: .*predict_proba").all()


def test_compare_splits_single_class_sample_scored_and_noted():
    scores = compare_splits(
        *samples.make_gaussian_classes(400, 5, 0), LINEAR, strategies=["random"], random_state=0
    )
    assert scores.value.notna().all() and scores.note.str.contains("one class").any()


def test_compare_splits_leaves_learners_unfitted():
    learner = make_pipeline(FunctionTransformer(), LogisticRegression())
    original_repr = repr(clone(learner))
    compare_splits(X, Y, {"m": learner}, repeats=1)
    assert repr(learner) == original_repr and not hasattr(learner[-1], "coef_")


def test_compare_splits_fit_error_names_learner_and_split():
    with pytest.raises(FitError, match=r"'wide' failed on the split strategy='balanced', repeat=0"):
        compare_splits(X, Y, {"wide": KNeighborsClassifier(100)}, random_state=0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"learners": LogisticRegression()}, "learners must map"),
        ({"learners": {"a": LogisticRegression}}, "instance"),
        ({"learners": {"a": LinearRegression()}}, "classifier instance"),
        ({"strategies": ["smoke"]}, "strategy must be a function"),
        ({"metrics": "accuracy"}, "metrics must be"),
        ({"metrics": ["recal"]}, "'recal' is unknown"),
        ({"metrics": ["neg_cost"]}, "'neg_cost' with costs"),
        ({"strategies": ["min_cost"]}, "needs costs"),
        ({"costs": {0: 1, 1: 2, 7: 3}}, "names 7"),
        ({"pos_label": "1"}, "pos_label names '1', which is no class"),
        ({"y": np.arange(280) % 3, "pos_label": 1}, "needs two classes"),
        ({"cv": KFold(2), "groups": np.arange(280) % 9}, "9 group.*on both sides"),
        ({"cv": [([0, 1, 279], [1, 2])]}, "1 row.*on both sides"),
        ({"cv": []}, "at least one split"),
        ({"cv": [(np.arange(280), np.arange(0))]}, "each with training and test rows"),
        ({"learners": {}}, "learners must map"),
        ({"metrics": []}, "metrics must be"),
        ({"strategies": [len]}, "strategies must be"),
        ({"groups": np.arange(279)}, "Lengths differ"),
        ({"repeats": 0}, "repeats must be"),
        ({"train_ratio": 0.995}, "class 1 into 40 for training and 0 for testing"),
        ({"y": Y[1:]}, "Lengths differ"),
        ({"groups": np.where(Y, -1, np.arange(280))}, "Class 1 occurs in only 1 group"),
    ],
)
def test_compare_splits_invalid_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        compare_splits(**{"X": X, "y": Y, "learners": LINEAR, **options})


def test_compare_splits_duplicate_test_set_is_one_repeat():
    sites = np.minimum(np.arange(280) % 7, 3)
    scores = compare_splits(X, Y, LINEAR, groups=sites, repeats=10, random_state=0)
    assert sorted(scores.groupby("repeat").n_test.first()) == [40, 40, 40, 160]
    assert set(summarize_splits(scores).n) == set(scores.n_groups) == {4}
    same_test = [(np.arange(start, 280, 3), np.arange(0, 280, 3)) for start in (1, 2)]
    repeated_scores = compare_splits(
        X, Y, LINEAR, cv=same_test, metrics=["accuracy"], **BASELINE_ONLY
    )
    assert repeated_scores.repeat.tolist() == [0, 0]


@pytest.mark.parametrize(
    ("cv", "groups"),
    [(TimeSeriesSplit(3), None), (LeaveOneGroupOut(), np.arange(280) % 4)],
)
def test_compare_splits_custom_cv(cv, groups):
    order = np.random.RandomState(0).permutation(280)
    data = {"X": X[order], "y": Y[order], "cv": cv, "groups": groups}
    scores = compare_splits(learners=LINEAR, metrics=["roc_auc"], **data, **BASELINE_ONLY)
    assert scores.value.tolist() == pytest.approx(
        cross_val_score(LogisticRegression(), scoring="roc_auc", **data)
    )
    assert (scores.test_share == scores.n_test / (scores.n_train + scores.n_test)).all()


def test_compare_splits_test_fold_without_events():
    sites = np.where(Y, np.arange(280) % 2, np.arange(280) % 3)
    options = {"metrics": [*DEFAULT_METRICS, "recall"], "costs": {1: 5}, **BASELINE_ONLY}
    scores = compare_splits(X, Y, LINEAR, cv=LeaveOneGroupOut(), groups=sites, **options)
    undefined_scores = scores[scores.value.isna()]
    assert set(undefined_scores.repeat) == {2}
    assert set(scores.metric) - set(undefined_scores.metric) == {
        "accuracy",
        "neg_brier_score",
        "neg_log_loss",
        "neg_cost",
    }
    assert set(undefined_scores.note) == {"no score: no test row is of class 1"}


@pytest.mark.parametrize(("costs", "extra"), [(None, set()), ({1: 5}, {"min_cost"})])
def test_compare_splits_default_strategies(costs, extra):
    scores = compare_splits(X, Y, LINEAR, costs=costs, repeats=1, metrics=["accuracy"])
    default_strategies = {"all", "prior_corrected", "class_weight", "balanced_bagging"}
    assert set(scores.strategy) == default_strategies | {"balanced", "smote"} | extra


def test_compare_splits_groups_routed_to_search_and_n_train_counted():
    groups = np.arange(280) % 70
    search = {"m": GridSearchCV(GaussianNB(), {}, cv=LeaveOneGroupOut())}
    options = {"strategies": ["balanced"], "metrics": {"folds": lambda m, X, y: m.n_splits_}}
    scores = compare_splits(X, Y, search, groups=groups % 5, repeats=1, **options)
    assert scores[["value", "n_train"]].to_numpy().tolist() == [[4, 64]]


def test_compare_splits_costs_add_metric_and_strategy():
    y = np.array(["well", "ill"])[Y]
    scores = compare_splits(X, y, LINEAR, costs={"ill": 9}, repeats=1, random_state=0)
    costs = scores.query("metric == 'neg_cost'").set_index("strategy")
    train, test = holdout_split(y, random_state=0)
    y_proba = LogisticRegression().fit(X[train], Y[train]).predict_proba(X[test])[:, 1]
    for strategy, threshold in ("all", 0.5), ("min_cost", 0.1):
        (_, false_positives), (false_negatives, _) = confusion_matrix(Y[test], y_proba > threshold)
        assert costs.value[strategy] == pytest.approx(-(9 * false_negatives + false_positives) / 56)
    assert costs.featureless["all"] == pytest.approx(-48 / 56)  # of always predicting "ill"


def test_compare_splits_featureless_is_best_null_model_score(scores):
    train, test = holdout_split(Y, random_state=0)
    dummy = DummyClassifier().fit(X[train], Y[train])
    for metric, null_score in (
        scores.query("repeat == 0").groupby("metric").featureless.max().items()
    ):
        expected = 0.5 if metric == "f1_macro" else get_scorer(metric)(dummy, X[test], Y[test])
        assert null_score == pytest.approx(expected)
    custom = compare_splits(X, Y, LINEAR, metrics={"own": get_scorer("accuracy")}, **BASELINE_ONLY)
    assert set(custom.featureless) == {48 / 56}


def test_compare_splits_custom_strategies():
    strategies = {"plain": "all", "heavy": lambda model: model.set_params(class_weight="balanced")}
    custom = compare_splits(X, Y, LINEAR, strategies=strategies, random_state=0)
    builtin = compare_splits(X, Y, LINEAR, strategies=["all", "class_weight"], random_state=0)
    assert custom.value.equals(builtin.value) and list(custom.strategy.unique()) == [
        "plain",
        "heavy",
    ]


def test_compare_splits_multiclass_average_precision_uses_probabilities():
    y = Y + (X[:, 0] + X[:, 1] ** 2 > 1)
    options = {"strategies": ["all", "downsampled"], "metrics": ["average_precision"], "repeats": 1}
    learners = {**LINEAR, "ridge": RidgeClassifier()}
    margin_scores, proba_scores, *ridge = compare_splits(
        X, y, learners, random_state=0, **options
    ).value
    assert margin_scores == proba_scores
    assert np.isnan(ridge).all()


def test_compare_splits_integer_cv_is_grouped():
    scores = compare_splits(X, Y, LINEAR, cv=4, groups=np.arange(280) % 40, **BASELINE_ONLY)
    assert scores.groupby("repeat").n_test.first().tolist() == [70] * 4


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("unseen_class", [0, 2, 3])
def test_compare_splits_class_absent_from_training_rows(unseen_class):
    y = np.where(np.arange(280) % 7 == 0, 2, Y)
    y = np.where(np.arange(280) < 3, unseen_class, y + (y >= unseen_class))
    train, test = np.arange(3, 280, 2), np.r_[0, np.arange(4, 280, 2)]
    result = compare_splits(X, y, {"m": GaussianNB()}, cv=[(train, test)], **BASELINE_ONLY)
    model = GaussianNB().fit(X[train], y[train])
    y_proba = np.insert(model.predict_proba(X[test]), unseen_class, 0, axis=1)
    classes, y_pred = np.unique(y), model.predict(X[test])
    aucs = [roc_auc_score(y[test] == c, y_proba[:, classes == c]) for c in set(y[test])]
    expected = {
        "balanced_accuracy": recall_score(
            y[test], y_pred, labels=np.unique(y[test]), average="macro"
        ),
        "f1_macro": f1_score(y[test], y_pred, average="macro"),
        "roc_auc": np.mean(aucs),
        "neg_log_loss": -log_loss(y[test], y_proba, labels=classes),
    }
    assert result.set_index("metric").value[list(expected)].to_dict() == pytest.approx(expected)


def test_compare_splits_single_class_training_rows():
    split = [(np.arange(200), np.arange(200, 280))]
    (row,) = compare_splits(
        X, Y, LINEAR, cv=split, metrics=["accuracy"], **BASELINE_ONLY
    ).itertuples()
    assert row.value == 0.5 and "one class" in row.note


def test_compare_splits_pos_label_for_tied_and_multiclass_labels():
    y_balanced = np.array(["b", "a"])[np.arange(280) % 2]
    assert set(compare_splits(X, y_balanced, LINEAR, repeats=1, **BASELINE_ONLY).pos_label) == {"b"}
    assert (
        compare_splits(X, np.arange(280) % 3, LINEAR, repeats=1, **BASELINE_ONLY)
        .pos_label.isna()
        .all()
    )


def test_compare_splits_unseen_class_ranks_last():
    y = np.where(np.arange(280) < 4, 2, Y)
    train, test = np.arange(4, 280, 2), np.r_[:4, 5:280:2]
    scores = compare_splits(
        X, y, LINEAR, cv=[(train, test)], metrics=["top_k_accuracy"], **BASELINE_ONLY
    )
    assert scores.value.item() == pytest.approx(np.mean(y[test] != 2))


def score_with_compare_splits(learner, X=X, y=Y, strategies=("all",), **options):
    options |= {"strategies": strategies, "repeats": 1, "random_state": 0}
    return compare_splits(X, y, {"m": learner}, **options).value.tolist()


def expect_cross_validate(learner, X=X, y=Y, metrics=DEFAULT_METRICS, **options):
    result = cross_validate(learner, X, y, cv=CV, scoring=metrics, **options)
    return pytest.approx([result[f"test_{name}"][0] for name in metrics], nan_ok=True, rel=1e-6)


@pytest.mark.filterwarnings("ignore")
def test_compare_splits_matches_cross_validate_for_every_scorer():
    names = get_scorer_names()
    assert score_with_compare_splits(LogisticRegression(), metrics=names) == expect_cross_validate(
        LogisticRegression(), metrics=names
    )


@pytest.mark.parametrize("learner", [GaussianNB(), LogisticRegression()])
def test_compare_splits_matches_cross_validate_multiclass(learner):
    X, y = load_wine(return_X_y=True)
    names = [name.replace("roc_auc", "roc_auc_ovr") for name in DEFAULT_METRICS]
    names = dict(zip(names, names, strict=True))
    names["average_precision"] = make_scorer(
        average_precision_score, response_method="predict_proba"
    )
    assert score_with_compare_splits(learner, X[:, :2], y) == expect_cross_validate(
        learner, X[:, :2], y, names
    )


@pytest.mark.parametrize("name", STRATEGIES)
def test_compare_splits_matches_with_strategy(name):
    forest = RandomForestClassifier(5)
    deployed_model = with_strategy(
        forest, name, costs={1: 5} if STRATEGIES[name].uses_costs else None, random_state=0
    )
    assert score_with_compare_splits(forest, strategies=[name], costs={1: 5})[
        :-1
    ] == expect_cross_validate(deployed_model)


def test_compare_splits_ranks_by_decision_function_when_probabilities_saturate():
    X, y = load_breast_cancer(return_X_y=True)
    learner = SGDClassifier(loss="log_loss", random_state=0)
    assert score_with_compare_splits(learner, X, y, metrics=["roc_auc"]) == expect_cross_validate(
        learner, X, y, ["roc_auc"]
    )


def test_compare_splits_custom_scorers_get_labels_and_model():
    metrics = {
        "f2": make_scorer(fbeta_score, beta=2, pos_label="ill"),
        "size": lambda model, X, y: abs(model.coef_).sum(),
    }
    learner = LogisticRegression(class_weight={"ill": 4, "well": 1})
    assert score_with_compare_splits(learner, y=Y_TEXT, metrics=metrics) == expect_cross_validate(
        learner, y=Y_TEXT, metrics=metrics
    )


@pytest.mark.parametrize(
    ("pos_label", "expected_label"), [(None, "ill"), ("ill", "ill"), ("well", "well")]
)
def test_compare_splits_pos_label(pos_label, expected_label):
    reference = {"recall": make_scorer(recall_score, pos_label=expected_label)}
    actual = score_with_compare_splits(
        GaussianNB(), y=Y_TEXT, metrics=["recall"], pos_label=pos_label
    )
    assert actual == expect_cross_validate(GaussianNB(), y=Y_TEXT, metrics=reference)


@pytest.mark.parametrize(
    "learner",
    [
        XGBClassifier(n_estimators=5, n_jobs=1, random_state=0),
        LGBMClassifier(n_estimators=5, n_jobs=1, verbose=-1, random_state=0),
    ],
)
def test_compare_splits_boosters_with_string_labels(learner):
    text = np.array(["common", "rare"])[Y]
    scores = score_with_compare_splits(
        learner, y=text, strategies=list(STRATEGIES), costs={"rare": 5}
    )
    assert (
        scores[: len(DEFAULT_METRICS)] == expect_cross_validate(learner)
        and np.isfinite(scores).all()
    )
    assert set(with_strategy(learner, "class_weight").fit(X, Y_TEXT).predict(X)) == {"ill", "well"}


def test_compare_splits_input_containers():
    names = list("abcde")
    named_column_pipeline = make_pipeline(
        make_column_transformer((StandardScaler(), ["a", "c"])), GaussianNB()
    )
    assert score_with_compare_splits(
        named_column_pipeline, pl.DataFrame(X, names)
    ) == expect_cross_validate(named_column_pipeline, pl.DataFrame(X, names))
    options = {"strategies": ["balanced", "smote", "class_weight", "balanced_bagging"]}
    index = np.arange(280)[::-1]
    expected = score_with_compare_splits(LogisticRegression(), **options)
    for features, y in [
        (X.tolist(), Y == 1),
        (coo_array(X), Y * 1.0),
        (pd.DataFrame(X, index), pd.Series(Y, dtype="Int64")),
        (pl.DataFrame(X, names), pl.Series(Y_TEXT)),
    ]:
        assert score_with_compare_splits(
            LogisticRegression(), features, y, **options
        ) == pytest.approx(expected, abs=1e-5)


def test_compare_splits_raw_text_and_precomputed_kernel():
    documents = [" ".join(f"w{i}{round(v) + 5}" for i, v in enumerate(row)) for row in X]
    text_model = make_pipeline(TfidfVectorizer(), LogisticRegression())
    assert score_with_compare_splits(text_model, documents) == expect_cross_validate(
        text_model, documents
    )
    assert np.isfinite(
        score_with_compare_splits(text_model, documents, strategies=list(STRATEGIES), costs={})
    ).all()
    kernel = SVC(kernel="precomputed")
    assert score_with_compare_splits(kernel, X @ X.T, metrics=["roc_auc"]) == expect_cross_validate(
        kernel, X @ X.T, Y, ["roc_auc"]
    )
    assert np.isnan(
        score_with_compare_splits(kernel, X @ X.T, strategies=["balanced", "smote"])
    ).all()


@pytest.mark.parametrize(
    "learner",
    [
        GridSearchCV(Pipeline([("m", GaussianNB())]), {"m": [RandomForestClassifier(3)]}, cv=2),
        make_pipeline(SelectKBest(mutual_info_classif, k=2), GaussianNB()),
        GridSearchCV(GaussianNB(), {"var_smoothing": [0, 0.1, 1, 3]}, cv=KFold(2, shuffle=True)),
    ],
)
def test_compare_splits_reproducible_with_seed(learner):
    X_discrete = np.tile(X, 3).round() + np.tile(X[::-1] > 1, 3) * np.arange(15) % 2
    first_scores, *other_scores = (score_with_compare_splits(learner, X_discrete) for _ in range(3))
    assert other_scores == [first_scores, first_scores]


def test_compare_splits_ovo_decision_function_scored_as_ovr():
    y = pd.qcut(X[:, 0] + X[:, 1], [0, 0.2, 0.5, 1])
    assert (
        score_with_compare_splits(SVC(decision_function_shape="ovo"), y=y)[:5]
        == score_with_compare_splits(SVC(), y=y)[:5]
    )


def test_compare_splits_resamplers_note_missing_values_and_text():
    X_missing = pd.DataFrame(X).mask(X > 2)
    text = pd.DataFrame({"x": X[:, 0], "kind": pd.Categorical(["a", "b"] * 140)})
    learners = {"boost": HistGradientBoostingClassifier(max_iter=2)}
    options = {"repeats": 1, "strategies": ["smote", "balanced_bagging"], "metrics": ["roc_auc"]}
    smote, bagging = compare_splits(X_missing, Y, learners, **options).note
    assert "X contains NaN" in smote and not bagging
    assert compare_splits(text, Y, learners, **options).note.str.contains("numeric features").all()
