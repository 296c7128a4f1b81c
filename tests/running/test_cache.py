"""Detection of corrupt cache entries."""

import re

import pytest

from helpers import compare_splits
from studies import samples

from ..learners import FitLogger

X, Y = samples.make_gaussian_classes(120, 30, seed=0)
FAST_OPTIONS = {"repeats": 2, "strategies": ["all", "balanced", "smote"], "random_state": 0}


def read_fit_pids(log):
    return log.read_text().split() if log.exists() else []


CORRUPTIONS = {
    "emptied": lambda content, other: b"",
    "cut": lambda content, other: content[:-20],
    "one digit": lambda content, other: re.sub(rb"\[0\.\d", b"[0.0", content, count=1),
    "a number": lambda content, other: b"5",
    "not text": lambda content, other: b"\xff" * len(content),
    "another fit": lambda content, other: other,
}


@pytest.mark.parametrize("corruption", CORRUPTIONS)
def test_read_cache_entry_corrupt_file_causes_one_refit(tmp_path, corruption):
    log, cache = tmp_path / "log", tmp_path / "cache"
    original_scores = compare_splits(X, Y, {"m": FitLogger(log)}, cache_dir=cache, **FAST_OPTIONS)
    file, other = sorted(cache.iterdir())[:2]
    file.write_bytes(CORRUPTIONS[corruption](file.read_bytes(), other.read_bytes()))
    assert compare_splits(X, Y, {"m": FitLogger(log)}, cache_dir=cache, **FAST_OPTIONS).equals(
        original_scores
    )
    assert len(read_fit_pids(log)) == 6 + 1
