"""Stored study results: staleness, resumption and refits."""

import re

import joblib
import numpy as np
import pytest
from nbval.plugin import get_sanitize_patterns
from sklearn.naive_bayes import GaussianNB

from helpers import compare_splits
from scripts.chapters import ROOT
from studies import samples, store

from ..learners import FitLogger

X, Y = samples.make_gaussian_classes(120, 30, seed=0)
FAST_OPTIONS = {"repeats": 2, "strategies": ["all", "balanced", "smote"], "random_state": 0}


def read_fit_pids(log):
    return log.read_text().split() if log.exists() else []


def test_study_detects_stale_results(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(store, "RESULTS", tmp_path)
    monkeypatch.setattr(store, "CACHE", tmp_path / "cache")

    def make_study(smoothing, n_samples=2):
        def run_sample(sample):
            learners = {"m": GaussianNB(var_smoothing=smoothing)}
            return compare_splits(
                *samples.make_gaussian_classes(80, 20, sample), learners, **FAST_OPTIONS
            )

        return store.Study("toy", run_sample, sample=range(n_samples))

    with joblib.parallel_config(backend="sequential"):
        make_study(0).recompute()
    assert len(make_study(0).load_scores()) == 2 * 6 * 8
    make_study(0).refit()
    assert "Refitted 48 scores" in capsys.readouterr().out
    with pytest.raises(ValueError, match="out of date"):
        make_study(0.1).refit()
    with pytest.raises(ValueError, match="another design"):
        make_study(0, n_samples=3).load_scores()


def test_study_refit_output_sanitized_for_nbval(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(store, "RESULTS", tmp_path)
    monkeypatch.setattr(store, "CACHE", tmp_path / "cache")
    study = store.Study(
        "toy", lambda sample: compare_splits(X, Y, {"m": GaussianNB()}, **FAST_OPTIONS), sample=[0]
    )
    with joblib.parallel_config(backend="sequential"):
        study.recompute()
    study.refit()
    stored = capsys.readouterr().out
    monkeypatch.setattr(np, "__version__", "99")
    study.refit()
    stdout = capsys.readouterr().out
    assert stdout != stored

    lines = (ROOT / "tests/nbval.cfg").read_text().splitlines()
    stripped_config = "".join(f"{line.rstrip()}\n" for line in lines)
    patterns = get_sanitize_patterns(stripped_config)
    assert len(patterns) == sum(line.startswith("[") for line in lines)
    for pattern, replacement in patterns:
        stdout = re.sub(pattern, replacement, stdout)
    assert stdout == stored


def test_study_recompute_resumes_and_replaces_corrupt_entry(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "RESULTS", tmp_path)
    monkeypatch.setattr(store, "CACHE", tmp_path / "cache")
    log = tmp_path / "log"

    def run_sample(sample):
        return compare_splits(
            *samples.make_gaussian_classes(80, 20, sample), {"m": FitLogger(log)}, **FAST_OPTIONS
        )

    study = store.Study("toy", run_sample, sample=range(2))
    with joblib.parallel_config(backend="sequential"):
        study.recompute()
        original_scores = study.load_scores()
        file = next(store.CACHE.iterdir())
        file.write_bytes(file.read_bytes().replace(b"smote", b"smite"))
        study.recompute()
    assert study.load_scores().equals(original_scores)
    assert len(read_fit_pids(log)) == 3 * 6
