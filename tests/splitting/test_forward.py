from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.model_selection import TimeSeriesSplit, cross_val_score
from sklearn.naive_bayes import GaussianNB

from helpers import forward_splits

DAYS = np.random.RandomState(0).permutation(100)
DATES = pd.Timestamp("2024-01-01") + pd.to_timedelta(DAYS, "D")
AMBIGUOUS_GAPS = [
    "30",
    "6m",
    "6 M",
    "P6M",
    "2 weeks",
    "3 months",
    "1 year",
    pd.DateOffset(months=3),
]
AMBIGUOUS_GAPS += ["6MS", "1,5 days", "P0.5D", "1 days 2", "1e3 days"]
AMBIGUOUS_GAPS += [np.array(30).astype("m8")[()], np.timedelta64(3, "M")]


def to_lists(splits):
    return [[rows.tolist() for rows in split] for split in splits]


@pytest.mark.parametrize("gap", [0, 7])
def test_forward_splits_matches_time_series_split(gap):
    expected = TimeSeriesSplit(4, test_size=10, gap=gap).split(DAYS)
    assert to_lists(forward_splits(range(100), 4, train_ratio=0.6, gap=gap)) == to_lists(expected)


@pytest.mark.parametrize(
    ("time", "gap"),
    [
        pytest.param(DATES, "7 days", id="index"),
        pytest.param(pd.Series(DATES.tz_localize("Asia/Tokyo")), timedelta(7), id="zoned"),
        pytest.param(DATES.to_numpy(), np.timedelta64(1, "W"), id="numpy"),
        pytest.param(pd.Series(DATES.to_period("D")), "7D", id="periods"),
        pytest.param([date(2024, 1, 1) + timedelta(int(d)) for d in DAYS], "7D", id="list"),
        pytest.param(pl.Series(DATES), "7D", id="polars"),
        pytest.param((DAYS / 2).tolist(), 3.5, id="floats"),
        pytest.param(DAYS.astype(np.uint8) + 150, 7, id="small integers"),
    ],
)
def test_forward_splits_unsorted_time_dtypes(time, gap):
    [(train, test)] = forward_splits(time, gap=gap)
    assert sorted(DAYS[train]) == list(range(73))
    assert sorted(DAYS[test]) == list(range(80, 100))


@given(st.lists(st.integers(0, 9), min_size=2), st.integers(1, 4), st.sampled_from([0.1, 0.5, 0.9]))
def test_forward_splits_ties_together_and_later_rows_tested_once(time, n_splits, ratio):
    assume(len(set(time)) > n_splits)
    time, splits = np.array(time), forward_splits(time, n_splits, train_ratio=ratio)
    for train, test in splits:
        assert train.tolist() == np.flatnonzero(time < time[test].min()).tolist()
    used_rows = np.concatenate([splits[0][0], *(test for _, test in splits)])
    assert sorted(used_rows) == list(range(len(time)))


def test_forward_splits_tests_only_new_groups():
    patient = np.arange(200) // 2
    time = patient + 50 * (np.arange(200) % 2)  # a second visit, fifty days on
    [(train, test)] = forward_splits(time, groups=patient)
    assert train.tolist() == np.flatnonzero(time < 80).tolist()
    assert test.tolist() == list(range(160, 200))


def test_forward_splits_large_gap_no_integer_overflow():
    [(train, _)] = forward_splits(DAYS.astype(np.uint8) + 156, gap=70)
    assert sorted(DAYS[train]) == list(range(10))


def test_forward_splits_usable_as_cv():
    assert (
        len(cross_val_score(GaussianNB(), DAYS[:, None], DAYS % 2, cv=forward_splits(DAYS, 3))) == 3
    )


@pytest.mark.parametrize(
    ("time", "options", "message"),
    [
        (["1/2/24", "2/1/24"], {}, "dates or numbers"),
        ([1, None, 3], {}, "missing value"),
        ([1, 2, 3], {"n_splits": 3}, "at 4 distinct times, but there are 3"),
        ([1, 2, 3], {"groups": [0, 0, 0]}, "but there are 1"),
        (DATES, {"gap": 7}, "must be a duration"),
        *((DATES, {"gap": gap}, "such as '30 days'") for gap in AMBIGUOUS_GAPS),
        ([20220131, 20220201, 20220401], {"gap": 60}, "look like dates, such as 20220131"),
        ([202201, 202212, 202301], {"gap": 2}, "look like dates"),
        ([3.2023, 12.2022, 1.2024], {}, "look like dates"),
        ([31012022, 1022022, 15062021], {}, "look like dates"),
        (DAYS, {"gap": "7D"}, "must be a number"),
        (DAYS, {"gap": -1}, "must be at least 0"),
        (DAYS, {"gap": 80}, "leaves no row to train on"),
        (DAYS, {"train_ratio": 1}, "train_ratio"),
    ],
)
def test_forward_splits_invalid_arguments_raise(time, options, message):
    with pytest.raises(ValueError, match=message):
        forward_splits(time, **options)


@pytest.mark.parametrize("dtype", [float, np.float32])
def test_forward_splits_gap_float_rounding(dtype):
    for n_rows in range(4, 40):
        integer_splits = forward_splits(np.arange(n_rows), train_ratio=0.99, gap=1)
        float_splits = forward_splits(
            (np.arange(n_rows) / 10).astype(dtype), train_ratio=0.99, gap=0.1
        )
        assert to_lists(float_splits) == to_lists(integer_splits)


def test_forward_splits_years_and_year_first_numbers_accepted():
    assert to_lists(forward_splits([2021, 2022, 2023], gap=1)) == [[[0], [2]]]
    assert to_lists(forward_splits([20220131, 20220201])) == [[[0], [1]]]
