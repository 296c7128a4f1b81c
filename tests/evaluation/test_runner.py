"""Parallel execution, resumption and cache invalidation."""

import os
import subprocess
import sys
import time
from functools import partial
from types import ModuleType

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from helpers import compare_splits, prepare_features, run_soak
from scripts.chapters import ROOT
from studies import samples

from ..clusters import dask_backend
from ..learners import FitLogger

X, Y = samples.make_gaussian_classes(120, 30, seed=0)
FAST_OPTIONS = {"repeats": 2, "strategies": ["all", "balanced", "smote"], "random_state": 0}


def read_fit_pids(log):
    return log.read_text().split() if log.exists() else []


@pytest.mark.slow
def test_run_trials_scores_independent_of_backend(tmp_path, capfd):
    log = tmp_path / "log"
    learners = {"forest": RandomForestClassifier(5), "logged": FitLogger(log)}
    sequential = compare_splits(X, Y, learners, **FAST_OPTIONS)
    pd.testing.assert_frame_equal(
        compare_splits(X, Y, learners, n_jobs=2, **FAST_OPTIONS), sequential, check_exact=True
    )
    assert capfd.readouterr() == ("", "")

    log.unlink()
    with dask_backend() as client:
        parallel = compare_splits(X, Y, learners, n_jobs=-1, cache_dir=tmp_path, **FAST_OPTIONS)
        workers = {str(pid) for pid in client.run(os.getpid).values()}
    pd.testing.assert_frame_equal(parallel, sequential, check_exact=True)
    assert len(read_fit_pids(log)) == 6 and set(read_fit_pids(log)) <= workers - {str(os.getpid())}


SIX_FITS = {  # in each of two repeats
    "strategies": ["all", "balanced", "stratified", "random", "class_weight", "smote"],
    "repeats": 2,
}


@pytest.mark.slow
def test_run_trials_resumes_after_kill(tmp_path):
    log, cache = tmp_path / "log", tmp_path / "cache"
    script = f"""
from helpers import compare_splits
from studies import samples
from tests.learners import FitLogger
learners = {{"m": FitLogger({str(log)!r})}}
data = samples.make_gaussian_classes(120, 30, 0)
compare_splits(*data, learners, **{SIX_FITS!r}, cache_dir={str(cache)!r})
"""
    env = {**os.environ, "HANG_AT": "8", "PYTHONPATH": str(ROOT / "notebooks")}
    process = subprocess.Popen([sys.executable, "-c", script], cwd=ROOT, env=env)
    while len(read_fit_pids(log)) < 8 and process.poll() is None:
        time.sleep(0.05)
    process.kill()
    assert process.wait() != 0

    learners = {"m": FitLogger(str(log))}
    resumed_scores = compare_splits(X, Y, learners, **SIX_FITS, cache_dir=cache)
    assert len(read_fit_pids(log)) == 8 + (12 - 7)
    seed = int((cache / "seed").read_text())
    pd.testing.assert_frame_equal(
        resumed_scores, compare_splits(X, Y, learners, **SIX_FITS, random_state=seed)
    )


@pytest.mark.parametrize(
    "change",
    ["none", "X", "y", "parameter", "seed", "ratio", "metric", "class", "version", "config"],
)
@pytest.mark.slow
def test_run_trials_any_change_invalidates_cache(tmp_path, monkeypatch, change):
    log = tmp_path / "log"
    arguments = {
        "X": X,
        "y": Y,
        "learners": {"m": FitLogger(log)},
        "cache_dir": tmp_path,
        **FAST_OPTIONS,
    }
    compare_splits(**arguments)
    X_perturbed = X.copy()
    X_perturbed[75, 2] += 1e-9
    arguments |= {
        "X": {"X": X_perturbed},
        "y": {"y": Y[::-1]},
        "parameter": {"learners": {"m": FitLogger(log, 0.5)}},
        "seed": {"random_state": 1},
        "ratio": {"train_ratio": 0.7},
        "metric": {"metrics": ["recall"]},
        "class": {"pos_label": 0},
    }.get(change, {})
    if change == "version":
        monkeypatch.setattr(sklearn, "__version__", "99")
    with sklearn.config_context(assume_finite=change == "config"):
        compare_splits(**arguments)
    assert len(read_fit_pids(log)) == (6 if change == "none" else 12)


NOTEBOOK_SOURCE = """
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
WIDTH = 5
def select_columns(X):
    return X[:, :WIDTH]
class CustomClassifier(GaussianNB):
    @property
    def majority_class(self):
        return 0
    def predict(self, X):
        return super().predict(X) | self.majority_class
learner = make_pipeline(FunctionTransformer(lambda X: select_columns(X) ** 1), CustomClassifier())
"""


@pytest.mark.parametrize(
    "edit",
    [("= 5", "= 1"), (":WIDTH", ":2"), ("** 1", "** 2"), ("return 0", "return 1"), ("|", "&")],
)
@pytest.mark.slow
def test_run_trials_edited_learner_invalidates_cache(tmp_path, monkeypatch, edit):
    # As under `python -m`, where the launcher is an installed file but the code is the user's.
    monkeypatch.setattr(sys.modules["__main__"], "__file__", "site-packages/tool.py", raising=False)

    def run_comparison(source, **options):
        exec(source, namespace := {"__name__": "__main__"})
        return compare_splits(X, Y, {"m": namespace["learner"]}, **FAST_OPTIONS, **options)

    original_scores = run_comparison(NOTEBOOK_SOURCE, cache_dir=tmp_path)
    assert (
        run_comparison(NOTEBOOK_SOURCE, cache_dir=tmp_path).equals(original_scores)
        and len(list(tmp_path.iterdir())) == 6
    )
    edited_scores = run_comparison(NOTEBOOK_SOURCE.replace(*edit), cache_dir=tmp_path)
    assert edited_scores.equals(
        run_comparison(NOTEBOOK_SOURCE.replace(*edit))
    ) and not edited_scores.equals(original_scores)


@pytest.mark.slow
def test_run_trials_multiprocessing_backend(tmp_path):
    options = {"learners": {"m": GaussianNB()}, **FAST_OPTIONS, "repeats": 7}
    with joblib.parallel_config(backend="multiprocessing"):
        parallel = compare_splits(X, Y, n_jobs=2, cache_dir=tmp_path, **options)
    assert parallel.equals(compare_splits(X, Y, **options)) and len(list(tmp_path.iterdir())) == 21


@pytest.mark.parametrize("content", [b"", b"true", b"-4", b"\xff"])
def test_resolve_cached_seed_replaces_corrupt_seed(tmp_path, content):
    (tmp_path / "seed").write_bytes(content)
    options = {"learners": {"m": GaussianNB()}, **FAST_OPTIONS, "random_state": None}
    scores = compare_splits(X, Y, cache_dir=tmp_path, **options)
    options["random_state"] = int((tmp_path / "seed").read_text())
    assert scores.equals(compare_splits(X, Y, **options))


EVAL_SOURCE = """
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
K = 0
learner = make_pipeline(FunctionTransformer(lambda X: X.eval("a > @K").to_frame()), GaussianNB())
"""


def test_run_trials_global_named_in_string_invalidates_cache(tmp_path):
    exec(EVAL_SOURCE, namespace := {"__name__": "__main__"})
    frame = pd.DataFrame({"a": 4 * Y + X[:, 0]})
    run_comparison = partial(compare_splits, frame, Y, {"m": namespace["learner"]}, **FAST_OPTIONS)
    original_scores = run_comparison(cache_dir=tmp_path)
    namespace["K"] = 2
    edited_scores = run_comparison(cache_dir=tmp_path)
    assert edited_scores.equals(run_comparison())
    assert not edited_scores.equals(original_scores)


def test_run_trials_caches_frame_with_dates_and_text(tmp_path):
    log = tmp_path / "log"
    days = pd.date_range("2024-01-01", periods=150)
    frame = pd.DataFrame(X).assign(day=days, utc=days.tz_localize("UTC"), ward=["n", "s"] * 75)
    learners = {"m": make_pipeline(prepare_features(), FitLogger(log))}
    for table, expected_fit_count in (
        (frame, 6),
        (frame, 6),
        (frame.copy(), 6),
        (frame.replace("s", "e"), 12),
    ):
        compare_splits(table, Y, learners, cache_dir=tmp_path, **FAST_OPTIONS)
        assert len(read_fit_pids(log)) == expected_fit_count


def test_run_trials_decision_rules_share_one_fit(tmp_path):
    options = {"strategies": ["min_cost", "all", "prior_corrected"], "costs": {1: 3}, "repeats": 2}
    scores = compare_splits(X, Y, {"m": FitLogger(tmp_path / "log")}, **options)
    assert len(read_fit_pids(tmp_path / "log")) == 2 and scores.value.notna().all()


MODULE_SOURCE = """
from sklearn.naive_bayes import GaussianNB
__version__ = "1.0"
def get_mask():
    return 0
class CustomClassifier(GaussianNB):
    def predict(self, X):
        return super().predict(X) ^ get_mask()
"""


@pytest.mark.parametrize(
    "relative_path", ["site-packages/mine.py", "work/sched.py", "work/mine.py"]
)
def test_run_trials_edited_module_invalidates_cache(tmp_path, monkeypatch, relative_path):
    file = tmp_path / relative_path
    file.parent.mkdir()

    def run_comparison(source):
        file.write_text(source)
        module = ModuleType(file.stem)
        module.__file__ = str(file)
        monkeypatch.setitem(sys.modules, file.stem, module)
        exec(source, vars(module))
        options = {"metrics": ["accuracy"], "cache_dir": tmp_path / "cache"}
        return compare_splits(
            X, Y, {"m": module.CustomClassifier()}, **FAST_OPTIONS, **options
        ).value

    original_scores = run_comparison(MODULE_SOURCE)
    assert run_comparison(MODULE_SOURCE.replace("return 0", "return 1")).tolist() == pytest.approx(
        1 - original_scores
    )


def test_run_trials_decision_rules_have_distinct_cache_keys(tmp_path):
    for rule in "min_cost", "prior_corrected":
        options = {**FAST_OPTIONS, "strategies": {"rule": rule}, "costs": {1: 50}}
        cached = compare_splits(X, Y, {"m": GaussianNB()}, cache_dir=tmp_path, **options)
        assert cached.equals(compare_splits(X, Y, {"m": GaussianNB()}, **options))


def test_run_soak_resumes_unseeded_in_new_cache_directory(tmp_path):
    log, rows = tmp_path / "log", np.arange(150)
    options = {"random_state": None, "cache_dir": tmp_path / "new" / "cache"}
    first_scores, resumed_scores = (
        run_soak(X, Y, {"m": FitLogger(log)}, rows % 2, rows % 3, **options) for _ in range(2)
    )
    assert resumed_scores.equals(first_scores) and len(read_fit_pids(log)) == 3 * 3


@pytest.mark.slow
def test_run_trials_fits_in_worker_processes(tmp_path):
    log, rows = tmp_path / "log", np.arange(150)
    compare_splits(X, Y, {"m": FitLogger(log)}, n_jobs=2, **FAST_OPTIONS)
    run_soak(X, Y, {"m": FitLogger(log)}, rows % 2, rows % 3, n_jobs=2)
    with joblib.parallel_config(backend="multiprocessing"):
        compare_splits(X, Y, {"m": FitLogger(log)}, n_jobs=2, **{**FAST_OPTIONS, "repeats": 7})
    assert len(read_fit_pids(log)) == 6 + 9 + 21 and str(os.getpid()) not in read_fit_pids(log)
