"""Parse a column of dates."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...validation import AnySeries, InvalidInputError
from .cells import FactorizedColumn
from .column_schema import ColumnSchema
from .patterns import DATE, DAY_AND_MONTH


def to_local_times(times: AnySeries, zone: str | None) -> AnySeries:
    """Return naive local times, after converting to ``zone`` unless it is None."""
    if isinstance(times.dtype, pd.DatetimeTZDtype):
        times = (times.dt.tz_convert(zone) if zone else times).dt.tz_localize(None)
    return times.astype(np.dtype("datetime64[us]"))


def _resolve_dayfirst(
    column: FactorizedColumn,
    date_fields: NDArray[Any],
    user_dayfirst: bool | None,
    schema: ColumnSchema,
) -> bool | None:
    """Take ``dayfirst`` from the user, otherwise from the dates, otherwise from ``schema``.

    ``date_fields`` (n_distinct, 5) has the first and second number, the digit counts of the year
    and of the first number, and the year.
    """
    first, second, n_year_digits, first_digits, year = date_fields.T
    is_year_last = first > 0
    if user_dayfirst is None and schema.dayfirst is None and is_year_last.any():
        if column.is_native.any():
            raise InvalidInputError(
                f"{column.describe_first(is_year_last)} is text among true dates, whose day and "
                "month the spreadsheet may have swapped. Check them; then pass dayfirst=True or "
                "False."
            )
        year_may_lead = (first_digits == 2) & (n_year_digits == 2) & (second <= 12) & (year <= 31)
        if year_may_lead[is_year_last].all():
            raise InvalidInputError(
                f"{column.describe_first(is_year_last)} may have the year first or last. If last, "
                "pass dayfirst=True or False; if first, save years with four digits."
            )
    dayfirst = user_dayfirst
    if dayfirst is None:
        dayfirst = True if (first > 12).any() else False if (second > 12).any() else schema.dayfirst
    if dayfirst is None and (is_ambiguous := first != second).any():
        raise InvalidInputError(
            f"{column.describe_first(is_ambiguous)} may be day or month first. Pass dayfirst=True "
            "or False."
        )
    if (is_invalid := (second if dayfirst else first) > 12).any():
        order = "day" if dayfirst else "month"
        raise InvalidInputError(
            f"{column.describe_first(is_invalid)} is not a date with the {order} first. Use one "
            "order."
        )
    return dayfirst


def _to_iso_order(text: str, dayfirst: bool, current_year: int) -> str:
    """Convert 25/03/24 10:30 to 2024-03-25 10:30, which is unambiguous and parses faster."""
    date_match = DAY_AND_MONTH.match(text)
    if not date_match:
        return text
    day, month = date_match.group(1, 2) if dayfirst else date_match.group(2, 1)
    year = date_match[3]
    if len(year) == 2:  # the nearer century
        year = f"20{year}" if 2000 + int(year) < current_year + 50 else f"19{year}"
    return f"{year}-{month:0>2}-{day:0>2}{text[date_match.end() :]}"


def parse_dates(
    column: FactorizedColumn, schema: ColumnSchema, user_dayfirst: bool | None
) -> tuple[NDArray[Any], ColumnSchema]:
    """Return each distinct value as a datetime or NaT, and ``schema`` with ``dayfirst`` set."""
    date_fields = np.zeros((len(column.texts), 5), dtype=int)  # zeros unless the year comes last
    texts = np.full(len(column.texts), "", dtype=object)
    needs_conversion = np.zeros(len(column.texts), dtype=bool)
    for i in np.flatnonzero(column.may_parse):
        if match := DATE.fullmatch(column.texts[i]):
            needs_conversion[i] = bool(schema.zone and match["zone"])
            texts[i] = match[0] if needs_conversion[i] else match["clock"]
            if date_match := DAY_AND_MONTH.match(texts[i]):
                first, second, year = date_match.groups()
                date_fields[i] = int(first), int(second), len(year), len(first), int(year)
    dayfirst = _resolve_dayfirst(column, date_fields, user_dayfirst, schema)

    current_year = pd.Timestamp.now().year
    iso_texts = pd.Series([_to_iso_order(text, bool(dayfirst), current_year) for text in texts])
    parsed = pd.to_datetime(iso_texts, format="mixed", utc=True, errors="coerce")
    times = np.where(
        needs_conversion, to_local_times(parsed, schema.zone), to_local_times(parsed, None)
    )

    is_future = np.asarray(times >= np.datetime64(str(current_year + 6)))
    is_future[is_future] = [not re.search(r"\d{4}", text) for text in texts[is_future]]
    if is_future.any():
        raise InvalidInputError(
            f"{column.describe_first(is_future)} may be in either century. Save years with four "
            "digits."
        )
    return times, replace(schema, dayfirst=dayfirst)


def has_timezone_order_conflict(
    column: FactorizedColumn, local_times: NDArray[Any], schema: ColumnSchema
) -> bool:
    """Whether the column has several time zones, and ``local_times`` sort differently from UTC."""
    if len({match["zone"] for match in map(DATE.fullmatch, column.texts) if match}) < 2:
        return False
    utc_times = parse_dates(column, replace(schema, zone="UTC"), schema.dayfirst)[0]
    return bool(
        (np.diff(local_times[np.lexsort((local_times, utc_times))]) < np.timedelta64(0, "s")).any()
    )
