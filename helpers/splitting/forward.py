"""Rolling-origin (walk-forward) splits."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ..validation import (
    Column,
    IntArray,
    InvalidInputError,
    check_integer,
    encode_groups,
    factorize_column,
)
from .counts import check_proportion
from .splitter import Split

YEAR_PATTERN, MONTH_PATTERN = r"(19|20)\d\d", "(0[1-9]|1[0-2])"
# Such as 2023.03 or 20230331.
YEAR_FIRST_PATTERN = (
    rf"{YEAR_PATTERN}(\.{MONTH_PATTERN}00|{MONTH_PATTERN}([0-3]\d(\d{{4}}|\d{{6}})?)?)"
)
YEAR_LAST_PATTERN = rf"(\d\d?\.|\d{{3,4}}){YEAR_PATTERN}"  # 03.2023 or 31032023
DURATION_PATTERN = r"(-?\d+(\.\d+)? ?(d|days?|h|hours?|min|minutes?|s|seconds?) ?)+"


class TemporalSplit(tuple[IntArray, IntArray]):
    """A forward split. ``time_ranks`` orders the test rows, which may be unsorted."""

    time_ranks: IntArray


def is_temporal(splits: Sequence[Split]) -> bool:
    """Whether some split trains on another's test rows, and no two do so on each other's.

    A single split cannot show that, so it counts only if it has time ranks.
    """
    if all(hasattr(split, "time_ranks") for split in splits):
        return True
    test_split_index = np.full(1 + max(rows.max() for split in splits for rows in split), -1)
    for index, (_, test) in enumerate(splits):
        test_split_index[test] = index
    trains_on = np.array(
        [np.isin(range(len(splits)), test_split_index[train]) for train, _ in splits]
    )
    return bool(trains_on.any() and not (trains_on & trains_on.T).any())


def _require_no_dates(unique_times: "pd.Index[Any]", pattern: str) -> None:
    """Reject numbers that match the date ``pattern``: their order or distances would be wrong."""
    sampled_times: Any = (
        unique_times[:: len(unique_times) // 100 + 1] if unique_times.dtype.kind in "if" else []
    )
    strings = [f"{value:.4f}".removesuffix(".0000") for value in sampled_times]
    if strings and all(re.fullmatch(pattern, string) for string in strings):
        raise InvalidInputError(
            f"time holds numbers that look like dates, such as {strings[0]}. Write them like "
            "2023-03-31, as dates; or, if they are plain numbers, subtract the first from all."
        )


def encode_time(time: Column, n_rows: int | None = None) -> tuple[IntArray, "pd.Index[Any]"]:
    """Each row's rank among the unique times, and those times in ascending order."""
    codes, unique_times = factorize_column(time, "time", n_rows)
    if unique_times.inferred_type in ("date", "datetime"):
        unique_times = pd.to_datetime(unique_times, utc=True)
    elif unique_times.inferred_type == "period":
        unique_times = pd.PeriodIndex(unique_times).to_timestamp()
    unique_times = unique_times.infer_objects()
    if unique_times.dtype.kind not in "iufmM":
        raise InvalidInputError(
            f"time must hold dates or numbers, since strings have no reliable order; "
            f"got {unique_times[0]!r}. Convert it, as by pandas.to_datetime."
        )
    if unique_times.dtype.kind in "iu":
        unique_times = unique_times.astype(np.int64)  # so that adding a gap cannot overflow
    _require_no_dates(unique_times, YEAR_LAST_PATTERN)
    order = unique_times.argsort()
    return order.argsort()[codes], unique_times[order]


def parse_duration(gap: Any) -> pd.Timedelta:
    """Parse ``gap`` if its unit is unambiguous. pandas reads 6MS as 6 ms, and 1,5 days as 15."""
    is_unitless = isinstance(gap, np.timedelta64) and np.datetime_data(gap.dtype)[0] == "generic"
    is_duration_string = isinstance(gap, str) and re.fullmatch(DURATION_PATTERN, gap.strip(), re.I)
    has_duration_type = isinstance(gap, timedelta | np.timedelta64 | pd.offsets.BaseOffset)
    if is_duration_string or (has_duration_type and not is_unitless):
        with suppress(ValueError):
            return pd.Timedelta(gap)  # type: ignore[no-any-return]
    raise InvalidInputError(
        f"When time holds dates, gap must be a duration in days, hours or minutes, such as "
        f"'30 days'; got {gap!r}. Give weeks, months and years in days."
    )


def _compute_label_times(gap: Any, unique_times: Any) -> Any:
    """The time at which labels become available, for each of ``unique_times``."""
    is_datetime = unique_times.dtype.kind in "mM"
    if gap is None or (isinstance(gap, Real) and not gap):
        return unique_times
    if not is_datetime and (isinstance(gap, np.timedelta64) or not isinstance(gap, Real)):
        raise InvalidInputError(
            f"When time is numeric, gap must be a number in its units; got {gap!r}."
        )
    _require_no_dates(unique_times, YEAR_FIRST_PATTERN)
    label_times = unique_times + (parse_duration(gap) if is_datetime else gap)
    if not label_times[0] >= unique_times[0]:
        raise InvalidInputError(f"gap, the label delay, must be at least 0; got {gap!r}.")
    if label_times.dtype.kind == "f":  # so that 0.7 + 0.1 is not before 0.8
        label_times += 4 * np.spacing(
            np.maximum(abs(unique_times), gap).to_numpy(label_times.dtype)
        )
    return label_times


def _find_period_starts(arrival_ranks: IntArray, n_splits: int, train_ratio: float) -> IntArray:
    """The time ranks at which the test periods start, so that their sizes are nearly equal.

    ``arrival_ranks`` (n_samples,) is the time rank of each row, or of its group's first row.
    """
    unique_ranks, counts = np.unique(arrival_ranks, return_counts=True)
    if len(unique_ranks) <= n_splits:
        raise InvalidInputError(
            f"n_splits={n_splits} needs rows, or new groups, at {n_splits + 1} distinct "
            f"times, but there are {len(unique_ranks)}. Use fewer splits, or a finer time."
        )
    fraction_before = (counts.cumsum() - counts) / len(arrival_ranks)  # before each time
    target_fractions = np.linspace(train_ratio, 1, n_splits, endpoint=False)
    nearest_indices = np.rint(
        np.interp(target_fractions, fraction_before, np.arange(len(unique_ranks)))
    ).astype(int)
    # Give every period at least one distinct time, and leave at least one to train on.
    offsets = np.arange(n_splits)
    start_indices = (
        np.maximum.accumulate((nearest_indices - offsets).clip(1, len(unique_ranks) - n_splits))
        + offsets
    )
    return np.asarray(unique_ranks[start_indices])


def make_temporal_splits(
    time: Column, n_splits: int, train_ratio: float, gap: Any, groups: Column
) -> list[Split]:
    """The splits of :func:`forward_splits`, of which the early ones may have no training rows."""
    time_ranks, unique_times = encode_time(time)
    n_splits = check_integer(n_splits, "n_splits", 1)
    ratio = float(check_proportion(train_ratio, "train_ratio"))
    label_times = _compute_label_times(gap, unique_times)
    arrival_ranks = time_ranks
    if (group_codes := encode_groups(groups, len(time_ranks))) is not None:
        arrival_ranks = pd.Series(time_ranks).groupby(group_codes).transform("min").to_numpy()

    splits: list[Split] = []
    period_starts = _find_period_starts(arrival_ranks, n_splits, ratio)
    for start, end in pairwise([*period_starts, len(unique_times)]):
        train = np.flatnonzero(time_ranks < label_times.searchsorted(unique_times[start]))
        test = np.flatnonzero((arrival_ranks >= start) & (arrival_ranks < end))
        split = TemporalSplit((train, test))
        split.time_ranks = time_ranks[test]
        splits.append(split)
    return splits


def forward_splits(
    time: Column,
    n_splits: int = 1,
    *,
    train_ratio: float = 0.8,
    gap: Any = None,
    groups: Column = None,
) -> list[Split]:
    """Split rows so that a model is always tested on later rows than it was trained on.

    The latest rows are cut into test periods of about equal size, and each split trains on all
    that came before its period. Rows with equal times stay together, so with few distinct times,
    such as three years, the sizes are only approximate.

    Parameters
    ----------
    time : array-like
        A date or a number for each row, in any order.
    n_splits : int
        Number of test periods.
    train_ratio : float
        Fraction of the rows that come before the first test period.
    gap : number, str or timedelta, optional
        The delay until a row's label is known: a number in the units of ``time``, or for
        dates a duration such as ``"30 days"``, in days, hours or minutes. A row is trained on only
        if its time plus the gap is before the test period.
    groups : array-like, optional
        For a model that will meet only new groups. A period then tests all rows of the groups
        that first appear in it, and later rows of earlier groups go unused. If it will meet
        known groups too, leave this out, and pass them to :func:`score_model`.

    Returns
    -------
    list of (train, test)
        Ascending row positions. The list is a valid ``cv``.

    See Also
    --------
    sklearn.model_selection.TimeSeriesSplit : Counts sorted rows, and can split tied times.

    Examples
    --------
    >>> from helpers import forward_splits
    >>> year = [2024, 2020, 2021, 2022, 2023, 2023, 2020, 2021, 2022, 2024]
    >>> [(train, test)] = forward_splits(year, gap=1)
    >>> sorted({year[row] for row in train}), sorted({year[row] for row in test})
    ([2020, 2021, 2022], [2024])
    """
    splits = make_temporal_splits(time, n_splits, train_ratio, gap, groups)
    train, test = splits[0]
    if not len(train):
        time_ranks, unique_times = encode_time(time)
        raise InvalidInputError(
            f"gap={gap!r} leaves no row to train on between {unique_times[0]} and the test period "
            f"at {unique_times[int(time_ranks[test].min())]}. Shorten it, or raise train_ratio."
        )
    return splits
