"""Each fit is limited to one thread."""

import os
import threading

import joblib
import pytest
from lightgbm import LGBMClassifier
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import BaggingClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_info, threadpool_limits
from xgboost import XGBClassifier

from helpers import compare_splits
from helpers.evaluation import runner
from helpers.evaluation.fitting import fit_and_score
from studies import samples

X, Y = samples.make_gaussian_classes(120, 30, seed=0)
FOUR_FITS = {"repeats": 4, "strategies": ["all"], "random_state": 0}


def get_thread_counts():
    return {pool["num_threads"] for pool in threadpool_info()}


def test_limit_parallelism_fit_has_one_thread():
    metrics = {
        "pools": lambda *_: max(get_thread_counts()),
        "joblib": lambda *_: joblib.effective_n_jobs(2),
    }
    with threadpool_limits(2):
        scores = compare_splits(X, Y, {"m": GaussianNB()}, metrics=metrics, **FOUR_FITS)
        assert get_thread_counts() == {2}
    assert set(scores.value) == {1}


class LGBMSubclass(LGBMClassifier):
    pass


LIGHTGBM_OPTIONS = {"n_estimators": 2, "verbose": -1}
BOOSTERS = {  # each learner, and a function that gets the booster from the fitted model
    "default": (LGBMClassifier(**LIGHTGBM_OPTIONS), lambda model: model),
    "other name": (LGBMClassifier(num_threads=3, **LIGHTGBM_OPTIONS), lambda model: model),
    "subclass": (LGBMSubclass(n_jobs=3, **LIGHTGBM_OPTIONS), lambda model: model),
    "pipeline": (
        make_pipeline(StandardScaler(), LGBMClassifier(**LIGHTGBM_OPTIONS)),
        lambda model: model[-1],
    ),
    "bagged": (
        BaggingClassifier(LGBMClassifier(**LIGHTGBM_OPTIONS), 2),
        lambda model: model.estimators_[0],
    ),
    "searched": (
        GridSearchCV(LGBMClassifier(**LIGHTGBM_OPTIONS), {"num_leaves": [2]}, cv=2),
        lambda model: model.best_estimator_,
    ),
}


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("case", BOOSTERS)
def test_set_one_thread_lightgbm(case):
    learner, get_booster = BOOSTERS[case]
    original_repr = repr(learner)
    metrics = {
        "threads": lambda model, *_: get_booster(model.estimator_).booster_.params["num_threads"]
    }
    assert set(compare_splits(X, Y, {"m": learner}, metrics=metrics, **FOUR_FITS).value) == {1}
    assert repr(learner) == original_repr


def test_set_one_thread_xgboost():
    learners = {"m": XGBClassifier(n_estimators=2, n_jobs=os.cpu_count() + 1)}
    metrics = {"threads": lambda model, *_: model.estimator_.get_xgb_params()["n_jobs"]}
    assert set(compare_splits(X, Y, learners, metrics=metrics, **FOUR_FITS).value) == {1}


def test_limit_threads_overlapping_fits_restore_blas_limit(monkeypatch):
    """The second fit starts while the first runs, and continues after it has finished."""
    first_started, second_started, first_finished = (threading.Event() for _ in range(3))

    def fit_in_order(dataset, metrics, trials):
        if trials[0].tags["repeat"] == 0:
            results = fit_and_score(dataset, metrics, trials)
            first_finished.set()
            return results
        assert first_started.wait(60)
        return fit_and_score(dataset, metrics, trials)

    def synchronize_fits(*_):
        if not first_started.is_set():
            first_started.set()
            assert second_started.wait(60)
        else:
            second_started.set()
            assert first_finished.wait(60)
        return max(get_thread_counts())

    def score_thread_count(model, *_):  # the calling thread also scores the null model
        return 0 if isinstance(model, DummyClassifier) else synchronize_fits()

    monkeypatch.setattr(runner, "fit_and_score", fit_in_order)
    options = {**FOUR_FITS, "repeats": 2, "metrics": {"threads": score_thread_count}, "n_jobs": 2}
    with threadpool_limits(2), joblib.parallel_config(backend="threading"):
        scores = compare_splits(X, Y, {"m": GaussianNB()}, **options)
        assert get_thread_counts() == {2}
    assert scores.value.tolist() == [1, 1]
