"""``run_soak``, and the tests and plots of its scores."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import NearestCentroid

from helpers import assign_subsets, run_soak, soak_tests
from helpers.evaluation.inference import adjust_holm
from studies import samples

from .soak_reference import REFERENCE_DIRECTORY, ROWS, run_reference_soak


@pytest.fixture(scope="module")
def scores():
    return run_reference_soak(NearestCentroid(), metrics=["accuracy"])


def test_run_soak_matches_mlr3resampling(scores):
    combined_scores = pd.read_csv(REFERENCE_DIRECTORY / "soak_scores.csv").merge(scores)
    assert len(combined_scores) == len(scores) == 30
    assert combined_scores.value.tolist() == pytest.approx(
        combined_scores.accuracy.tolist(), abs=1e-12
    )


def test_soak_tests_match_mlr3resampling(scores):
    expected = pd.read_csv(REFERENCE_DIRECTORY / "soak_tests.csv").set_index(
        ["test_subset", "train"]
    )
    actual = soak_tests(scores).set_index(["test_subset", "train"])
    pd.testing.assert_frame_equal(actual[expected.columns], expected, check_like=True, rtol=1e-10)
    values = scores.query("test_subset == 'balanced'").groupby("train").value.agg(list)
    interval = stats.ttest_rel(values["other"], values["same"]).confidence_interval()
    assert actual.loc[("balanced", "other"), ["low", "high"]].tolist() == pytest.approx(interval)


def test_run_soak_learner_without_probabilities():
    scores = run_reference_soak(RidgeClassifier())
    assert set(scores[scores.value.isna()].metric) == {"neg_brier_score", "neg_log_loss"}
    assert soak_tests(scores).query("metric == 'neg_brier_score'").p_value.isna().all()


def test_soak_tests_constant_differences_undefined(scores):
    constant = run_reference_soak(
        DummyClassifier(strategy="constant", constant="pos"), metrics=["accuracy"]
    )
    shifted_scores = scores.assign(value=scores.fold / 7 + 0.1 * (scores.train == "same"))
    for tests in soak_tests(constant), soak_tests(shifted_scores):
        assert tests[["p_value", "p_adjusted", "low", "high"]].isna().all(axis=None)
        assert tests.note.str.startswith("undefined").all()


def test_soak_tests_seeds_are_not_replicates(scores):
    noise = np.where(scores.train == "same", 0.01, -0.02)
    runs = [scores.assign(value=scores.value + seed * noise, seed=seed) for seed in (-1, 0, 1)]
    for repeated_scores in pd.concat(runs), pd.concat(runs).drop(columns="seed"):
        pd.testing.assert_frame_equal(soak_tests(repeated_scores), soak_tests(scores))


def test_run_soak_prior_correction_uses_other_folds_of_test_subset():
    scores = run_reference_soak(GaussianNB(), correct_priors=True).query(
        "test_subset == 'imbalanced' and fold == 0"
    )
    priors = ROWS.query("subset == 'imbalanced' and fold != 0").y.value_counts(normalize=True)
    expected = run_reference_soak(GaussianNB(priors=priors.sort_index().to_numpy()))
    expected = expected.query("test_subset == 'imbalanced' and fold == 0")
    assert scores.query("corrected").value.tolist() == pytest.approx(expected.value.tolist())
    assert scores.query("not corrected").value.tolist() != pytest.approx(expected.value.tolist())


def test_soak_tests_adjusted_together(scores):
    tests = soak_tests(scores).sort_values("p_value")
    expected = np.maximum.accumulate(tests.p_value * [4, 3, 2, 1]).clip(upper=1)
    assert tests.p_adjusted.tolist() == pytest.approx(expected.tolist())
    assert (tests.p_adjusted > tests.p_value).any()
    wide_tests = soak_tests(scores, confidence=0.99).sort_values("p_value")
    ratio = stats.t.ppf(0.995, 4) / stats.t.ppf(0.975, 4)
    assert (wide_tests.high - wide_tests.low).tolist() == pytest.approx(
        (ratio * (tests.high - tests.low)).tolist()
    )


def test_run_soak_group_in_two_folds_rejected():
    with pytest.raises(ValueError, match=r"group\(s\) have rows in more than one fold"):
        run_reference_soak(GaussianNB(), groups=np.arange(600) // 2)
    assert run_reference_soak(GaussianNB(), groups=ROWS.fold).value.equals(
        run_reference_soak(GaussianNB()).value
    )


def test_run_soak_pos_label_same_at_every_level():
    X, y = samples.make_gaussian_classes(220, 200, seed=0)
    rows = assign_subsets(y, [{1: 0.1}, {1: 0.9}], random_state=0)
    learners = {"m": DummyClassifier(strategy="constant", constant=1)}
    for level in rows.level_1, rows.level_2:
        for pos_label, expected_label in (None, 1), (0, 0):
            result = run_soak(
                X, y, learners, level, rows.fold, metrics=["recall"], pos_label=pos_label
            )
            assert set(result.pos_label) == set(result.value) == {expected_label}


def test_run_soak_uses_equal_sizes_and_seed():
    def run_equal_sizes(learner, seed):
        return run_reference_soak(
            learner, equal_sizes=True, random_state=seed, metrics=["neg_brier_score"]
        )

    forest = run_equal_sizes(RandomForestClassifier(1), 1)
    assert forest.equals(run_equal_sizes(RandomForestClassifier(1), 1))
    assert forest.groupby(["test_subset", "fold"]).n_train.nunique().max() == 1
    rows, is_small_subset = np.arange(600), ROWS.index % 3 == 0
    results = [
        run_soak(
            ROWS[["x1"]],
            ROWS.y,
            {"m": GaussianNB()},
            is_small_subset,
            rows % 2,
            equal_sizes=True,
            random_state=seed,
        )
        for seed in (1, 1, 2)
    ]
    assert (
        results[0].equals(results[1])
        and not results[0].equals(results[2])
        and set(results[0].n_train) == {100}
    )


def test_soak_tests_note_only_if_undefined(scores):
    assert set(soak_tests(scores).note) == {""}
    assert set(soak_tests(scores.query("fold == 0")).note) == {
        "undefined: under two folds have scores"
    }
    constant = soak_tests(scores.query("fold < 2").assign(value=0.5))
    assert set(constant.note) == {"undefined: the same difference in all folds"}
    assert adjust_holm(pd.Series([0.6, 0.7])).tolist() == [1, 1]
