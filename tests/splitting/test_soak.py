"""The SOAK splitter."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import SOAK

from ..strategies import seeds

REFERENCE_DIRECTORY = Path(__file__).parents[1] / "reference"
ROWS = pd.read_csv(REFERENCE_DIRECTORY / "soak_rows.csv")


@settings(max_examples=30)
@given(st.integers(2, 5), st.integers(2, 4), seeds)
def test_soak_split_rows_and_equal_sizes(n_subsets, n_folds, seed):
    rng = np.random.default_rng(seed)
    subsets = pd.Series(2020 + rng.integers(n_subsets, size=600)).mask(rng.random(600) < 0.2)
    folds, y = rng.integers(n_folds, size=600), rng.random(600) < 0.3
    full_cv, equal_size_cv = SOAK(subsets, folds), SOAK(subsets, folds, equal_sizes=True)
    assert full_cv.get_n_splits() == 3 * n_subsets * n_folds
    splits = (
        full_cv.describe().itertuples(),
        full_cv.split(),
        equal_size_cv.describe().n_train,
        equal_size_cv.split(y=y),
    )
    for row, (train, test), size, (subsampled_train, same_test) in zip(*splits, strict=True):
        is_in_subset, is_available = (
            subsets == row.test_subset,
            subsets.notna() & (folds != row.fold),
        )
        expected = {
            "same": is_available & is_in_subset,
            "other": is_available & ~is_in_subset,
            "all": is_available,
        }[row.train]
        assert np.array_equal(train, np.flatnonzero(expected))
        assert np.array_equal(test, np.flatnonzero(is_in_subset & (folds == row.fold)))
        assert (row.n_train, row.n_test) == (len(train), len(test))
        assert (
            len(subsampled_train)
            == size
            == min((is_available & is_in_subset).sum(), (is_available & ~is_in_subset).sum())
        )
        assert set(subsampled_train) <= set(train) and np.array_equal(test, same_test)
        assert abs(y[subsampled_train].sum() - size * y[train].mean()) <= 0.5 + 1e-9


@pytest.mark.parametrize(
    ("subsets", "folds", "message"),
    [
        (["a", "a", None, None], [0, 1, 0, 1], "at least two subsets"),
        (list("aabb"), [0, 0, 0, 0], "at least two folds"),
        (list("aabb"), [0, 1, 0, 0], "Subset 'b' has no row in fold 1"),
        (list("aabb"), [0, 1, 0, None], "missing fold"),
        (list("aabb"), [0, 1, 0], "Lengths differ"),
    ],
)
def test_soak_invalid_designs(subsets, folds, message):
    with pytest.raises(ValueError, match=message):
        SOAK(subsets, folds)


def test_soak_unused_rows_need_no_fold():
    assert SOAK([*"aabb", None, None], [0, 1, 0, 1, None, -1]).get_n_splits() == 12


@pytest.mark.parametrize("short_argument", ["X", "y", "groups"])
def test_soak_split_length_mismatch(short_argument):
    columns = {"X": ROWS, "y": ROWS.y, "groups": ROWS.fold}
    columns[short_argument] = columns[short_argument][1:]
    with pytest.raises(ValueError, match="Lengths differ"):
        next(SOAK(ROWS.subset, ROWS.fold, equal_sizes=True).split(**columns))
