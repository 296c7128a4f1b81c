"""Every splitter accepts labels and groups in any usual container, and names invalid ones."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from helpers import assign_folds, assign_subsets, balanced_split, holdout_split
from helpers.validation import compute_contingency, encode_labels, format_values

Y = np.random.default_rng(0).permutation(np.repeat([0, 1], [83, 41]))
GROUPS = np.arange(len(Y)) // 2
Y_STRINGS = np.array(["yes", "no"])[Y]
SPLITTERS = {
    "balanced_split": lambda y, **kwargs: np.concatenate(balanced_split(y, 0.4, **kwargs)),
    "holdout_split": lambda y, **kwargs: np.concatenate(holdout_split(y, **kwargs)),
    "assign_folds": lambda y, **kwargs: assign_folds(y, 3, **kwargs),
    "assign_subsets": lambda y, **kwargs: assign_subsets(y, [{}], n_folds=3, **kwargs).to_csv(
        index=False
    ),
}
LABEL_CONTAINERS = {
    "list": Y.tolist(),
    "tuple": tuple(Y_STRINGS),
    "text": Y_STRINGS,
    "bool": Y == 0,
    "floats": Y * -3.0,
    "column": Y[:, None],
    "categorical": pd.Categorical(Y_STRINGS, ["unused", "no", "yes"]),
    "nullable": pd.array(Y, "Int64"),
    "nullable bool": pd.Series(Y == 1, dtype="boolean"),
    "arrow": pd.Series(Y, dtype="int64[pyarrow]"),
    "arrow text": pd.Series(Y_STRINGS, dtype="string[pyarrow]"),
    "polars text": pl.Series(Y_STRINGS),
    "polars enum": pl.Series(Y_STRINGS, dtype=pl.Enum(["unused", "no", "yes"])),
    "polars frame": pl.DataFrame({"y": Y_STRINGS}),
    "pyarrow": pa.chunked_array([Y_STRINGS[:5], Y_STRINGS[5:]]),
    "frame": pd.DataFrame({"y": Y_STRINGS}),
    "index": pd.Index(Y_STRINGS),
    "shuffled index": pd.Series(Y, np.arange(len(Y))[::-1]),
    "filtered index": pd.Series(Y, np.arange(len(Y)) * 3),
    "repeated index": pd.Series(Y, [7] * len(Y)),
    "text index": pd.Series(Y, [f"r{i}" for i in range(len(Y))]),
}


@pytest.fixture(params=SPLITTERS)
def split(request):
    return SPLITTERS[request.param]


@pytest.mark.parametrize("container", LABEL_CONTAINERS)
@pytest.mark.slow
def test_encode_labels_container_invariance(split, container):
    assert np.array_equal(
        split(LABEL_CONTAINERS[container], random_state=1), split(Y, random_state=1)
    )
    group_names = pd.Series([f"p{-g}" for g in GROUPS], np.arange(len(Y))[::-1])
    assert np.array_equal(
        split(LABEL_CONTAINERS[container], groups=group_names, random_state=1),
        split(Y, groups=GROUPS, random_state=1),
    )


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_encode_groups_polars_strings(split, dtype):
    group_names = pl.Series([f"p{-g}" for g in GROUPS], dtype=dtype)
    expected = split(Y, groups=GROUPS, random_state=1)
    assert np.array_equal(split(Y, groups=group_names, random_state=1), expected)
    with pytest.raises(ValueError, match=r"groups has 2 missing.* 0, 1"):
        split(Y, groups=group_names.shift(2))


@pytest.mark.parametrize("container", [list, pd.Categorical])
def test_encode_groups_mixed_types_raise(split, container):
    with pytest.raises(ValueError, match="groups holds 1, '1' as both"):
        split(Y, groups=container([*GROUPS[:-1].tolist(), "1"]))


@pytest.mark.parametrize("missing_value", [None, np.nan, pd.NA, pd.NaT])
def test_factorize_column_missing_values_reported(split, missing_value):
    values = Y_STRINGS.tolist()
    values[3] = values[9] = missing_value
    with pytest.raises(ValueError, match=r"y has 2 missing.* 3, 9"):
        split(values)
    with pytest.raises(ValueError, match=r"groups has 2 missing.* 3, 9"):
        split(Y, groups=pd.Series(values))


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (Y + 0.5, "continuous"),
        (np.where(Y, np.inf, 0), "continuous"),
        (np.arange(100), "identifier"),
        (["a"] * 9, "only one class, 'a'"),
        ([], "no rows"),
        (np.eye(2)[Y], "one column"),
        ("label", "one column"),
        ([1, "1", 2, 2], "text and number"),
        (np.ma.masked_equal(Y, 1), "41 missing"),
    ],
)
def test_encode_labels_invalid_y_raises(split, y, message):
    with pytest.raises(ValueError, match=message):
        split(y)


def test_encode_groups_length_mismatch_raises(split):
    with pytest.raises(ValueError, match="groups has 123 rows, not 124"):
        split(Y, groups=GROUPS[1:])


def test_splitters_do_not_modify_input(split):
    y, groups = Y.copy(), GROUPS.copy()
    y.flags.writeable = groups.flags.writeable = False
    assert np.array_equal(
        split(y, groups=groups, random_state=0), split(Y, groups=GROUPS, random_state=0)
    )


@pytest.mark.parametrize("generator", [np.random.default_rng, np.random.RandomState])
def test_resolve_seed_accepts_generators(split, generator):
    assert np.array_equal(split(Y, random_state=generator(1)), split(Y, random_state=generator(1)))
    assert not np.array_equal(split(Y), split(Y))


@pytest.mark.parametrize("seed", [-1, 0.5, "1"])
def test_resolve_seed_invalid_raises(split, seed):
    with pytest.raises(ValueError, match="random_state must be"):
        split(Y, random_state=seed)


def test_compute_contingency_absent_pairs_zero():
    assert compute_contingency(np.array([0, 0]), np.array([1, 1]), (2, 2)).tolist() == [
        [0, 2],
        [0, 0],
    ]


def test_encode_labels_identifier_threshold():
    assert len(encode_labels(np.arange(20)).classes) == len(
        encode_labels(np.arange(40) // 2).classes
    )
    with pytest.raises(ValueError, match="21 distinct values in 21 rows"):
        encode_labels(np.arange(21))


def test_format_values_truncates_and_counts():
    assert (
        format_values("ab", 2) == "'a', 'b'"
        and format_values("abc", 2) == "'a', 'b', ... (3 in all)"
    )
