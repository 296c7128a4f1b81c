"""Infer each feature's schema (number, date or text), and parse new rows with those schemas."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from ...validation import AnySeries, BoolArray, InvalidInputError
from . import drift, number_parsing
from .cells import FactorizedColumn
from .column_schema import ColumnSchema
from .date_parsing import has_timezone_order_conflict, parse_dates, to_local_times
from .decimal_marks import DecimalMarks
from .patterns import is_mostly_digits

# Distinct numbers, up to which an unparsed word makes a column categorical.
MAX_CATEGORICAL_NUMBERS = 10
MAX_CATEGORIES = 20  # distinct values, beyond which text that looks numeric is suspect
MAX_UNITS = 3  # with more distinct suffixes, a column such as 12A, 7F, 3C holds codes
DURATION_PATTERN = re.compile(r"-?\d+ days \+?\d\d:\d\d:[\d.]+")  # as pandas writes one
SAMPLE_SIZE = 200  # distinct values that are checked for digits


def _get_native_schema(cells: AnySeries) -> ColumnSchema | None:
    """Return the schema of a column with a numeric or datetime dtype, otherwise None."""
    if cells.dtype.kind in "iufm":
        return ColumnSchema("number", sign="", is_duration=cells.dtype.kind == "m")
    if cells.dtype.kind == "M":
        return ColumnSchema("date", zone=_get_timezone(cells))
    return None


def _get_timezone(times: AnySeries) -> str | None:
    zone = getattr(times.dtype, "tz", None)
    return None if zone is None else str(pa.timestamp("us", zone).tz)


def _convert_native_values(cells: AnySeries, schema: ColumnSchema) -> AnySeries:
    if schema.kind == "date":
        return to_local_times(cells, schema.zone)
    if cells.dtype.kind == "m":
        cells = cells.dt.total_seconds()
    return cells if cells.dtype == float else cells.astype(float)


def _infer_schema(column: FactorizedColumn) -> ColumnSchema:
    """Infer a schema from the type of most cells. This is done only for training data."""

    def is_majority(mask: BoolArray) -> bool:
        is_row_majority = 2 * column.count_rows(mask) > column.count_rows(column.is_present)
        return is_row_majority or bool(
            mask.sum() > max(MAX_CATEGORIES, column.is_present.sum() / 2)
        )

    if not column.may_parse.any() or not is_majority(column.may_parse):
        return ColumnSchema("text")
    if all(map(DURATION_PATTERN.fullmatch, column.texts[column.is_present])):
        return ColumnSchema("number", is_duration=True)
    is_number, numbers = column.is_number, column.parsed_numbers
    units, signs = numbers["unit"], numbers["sign"]
    if len(set(units[is_number])) > MAX_UNITS:
        is_number = is_number & (units == "")
    if is_majority(is_number):
        if column.is_native.any():
            return ColumnSchema("number", sign="")
        # Having no unit or percent sign is a unit too, but a currency is often omitted.
        sign = number_parsing.get_most_common(signs[is_number & (signs != "")])
        if sign == "%" and (nonzero := is_number & (numbers["."] != 0)).any():
            sign = number_parsing.get_most_common(signs[nonzero])
        return ColumnSchema("number", number_parsing.get_most_common(units[is_number]), sign)
    return ColumnSchema("date" if is_majority(column.is_date) else "text")


def _parse_column(
    column: FactorizedColumn, schema: ColumnSchema, marks: DecimalMarks, dayfirst: bool | None
) -> tuple[NDArray[Any], BoolArray, ColumnSchema]:
    """Parse the distinct values as ``schema.kind``.

    Return the values (n_distinct,), the mask of those that failed, and the updated schema.
    """
    if schema.kind == "date":
        values, schema = parse_dates(column, schema, dayfirst)
    elif schema.is_duration:  # a bare number has no known unit: to_excel writes days
        texts = np.where(column.is_number & (column.parsed_numbers["unit"] == ""), "", column.texts)
        values = pd.to_timedelta(texts, errors="coerce").total_seconds().to_numpy()
    else:
        values, mark = number_parsing.parse_numbers(column, schema, marks)
        schema = replace(schema, mark=mark)
    is_unparsed = column.is_present & np.isnan(values)
    if schema.kind == "number" and not is_unparsed.any():
        schema.trailing_minus = number_parsing.has_trailing_minus(column, values, schema)
    return values, is_unparsed, schema


def _require_categorical(
    column: FactorizedColumn, values: NDArray[Any], is_unparsed: BoolArray, schema: ColumnSchema
) -> None:
    """Raise unless the unparsed values show that the column is categorical, as in 0, 1, 2, 3+."""
    numbers = column.parsed_numbers[is_unparsed]
    only_signs_differ = (numbers["unit"] == schema.unit) & (numbers["sign"] != schema.sign)
    if schema.kind == "number" and (column.is_number[is_unparsed] & only_signs_differ).all():
        expected_kind = f"number in {schema.sign}" if schema.sign else "plain number"
    elif len(np.unique(values[~np.isnan(values)])) > MAX_CATEGORICAL_NUMBERS:
        expected_kind = schema.kind
    else:
        return
    remedy = (
        f"Correct or empty it. Only if the column holds codes, pass text=[{column.name!r}], which "
        f"makes all its {len(column.texts):,} values categories."
    )
    if column.texts[is_unparsed.argmax()][0] in "<>≤≥":
        remedy = (
            "It is a censored value, such as one beyond a detection limit. Replace each such cell "
            "with a number, such as the limit itself, here and in new rows."
        )
    raise InvalidInputError(
        f"{column.describe_first(is_unparsed)} is not a {expected_kind} like the others in its "
        f"column. {remedy}"
    )


def _require_non_numeric(column: FactorizedColumn) -> None:
    """Raise if a column that is about to become categorical looks like numbers or dates."""
    if len(column.texts) <= MAX_CATEGORIES:
        return
    present_indices = np.flatnonzero(column.is_present)
    sample_indices = present_indices[:: len(present_indices) // SAMPLE_SIZE + 1]
    looks_numeric = np.zeros(len(column.texts), dtype=bool)
    looks_numeric[sample_indices] = [
        is_mostly_digits(text) for text in column.texts[sample_indices]
    ]
    if looks_numeric.sum() > max(MAX_CATEGORIES, len(sample_indices) / 2):
        raise InvalidInputError(
            f"{column.describe_first(looks_numeric)} looks like a number or date, but does not "
            f"read as one, and the column has {len(present_indices):,} distinct values. Write them "
            f"like 1234.5 or 2024-01-31 14:30; or pass text=[{column.name!r}] if they are "
            f"categories, or ignore=[{column.name!r}]."
        )


def _record_decimal_marks(
    columns: Mapping[str, FactorizedColumn],
    schemas: Mapping[str, ColumnSchema],
    marks: DecimalMarks,
) -> None:
    for name, column in columns.items():
        if schemas[name].kind == "number" and (mark := number_parsing.detect_decimal_mark(column)):
            marks.detected[name] = mark


def infer_features(
    cells: Mapping[str, AnySeries],
    text_columns: Collection[str],
    marks: DecimalMarks,
    dayfirst: bool | None,
) -> tuple[dict[str, AnySeries], dict[str, ColumnSchema]]:
    """Parse each column as floats, dates or text, and return the features and their schemas."""
    features: dict[str, AnySeries] = {}
    schemas, factorized = {}, {}
    text_columns = {
        *text_columns,
        *(name for name in cells if isinstance(cells[name].dtype, pd.CategoricalDtype)),
    }
    for name, series in cells.items():
        if name not in text_columns and (schema := _get_native_schema(series)):
            features[name], schemas[name] = _convert_native_values(series, schema), schema
        else:
            factorized[name] = FactorizedColumn(series)
            schemas[name] = (
                ColumnSchema("text") if name in text_columns else _infer_schema(factorized[name])
            )
    # Record the marks first, as one column may determine the mark of another.
    _record_decimal_marks(factorized, schemas, marks)

    for name, column in factorized.items():
        schema = schemas[name]
        if schema.kind != "text":
            values, is_unparsed, schema = _parse_column(column, schema, marks, dayfirst)
            if schema.kind == "date" and has_timezone_order_conflict(column, values, schema):
                values, schema = parse_dates(column, replace(schema, zone="UTC"), dayfirst)
            if not is_unparsed.any():
                features[name], schemas[name] = column.expand_to_rows(values), schema
                continue
            _require_categorical(column, values, is_unparsed, schema)
        if name not in text_columns:
            _require_non_numeric(column)
        features[name] = column.get_row_texts()
        schemas[name] = ColumnSchema(
            "text", gap_share=column.count_rows(column.is_empty) / len(column.codes)
        )
        drift.fit_categories(column, schemas[name])

    default_mark = marks.get_default_mark()
    for name, schema in schemas.items():
        if schema.kind == "number":
            schema.mark = schema.mark or marks.detected.get(name) or default_mark
            schema.is_duration = bool(schema.is_duration)
            drift.fit_range(features[name].to_numpy(), schema)
        if schema.kind != "text":
            is_missing = np.isnan(features[name].to_numpy())
            schema.gap_share = np.count_nonzero(is_missing) / len(is_missing)
    return {name: features[name] for name in cells}, schemas


def _make_mismatch_error(
    column: FactorizedColumn, is_unparsed: BoolArray, schema: ColumnSchema
) -> InvalidInputError:
    """Build the error for new cells that do not match their column's schema."""

    def format_kind(name: str, unit: str) -> str:
        return f"{name} in {unit}" if unit else name

    if schema.is_duration:
        return InvalidInputError(
            f"{column.describe_first(is_unparsed)} is not a duration, as in training. Write it "
            "like '0 days 01:30:00', or use Parquet. A bare number may be in days, as from "
            "to_excel."
        )
    first_index = is_unparsed.argmax()
    number = column.parsed_numbers[first_index]
    expected_kind, actual_kind = format_kind(schema.kind, (schema.sign or "") + schema.unit), "text"
    if column.is_number[first_index]:
        actual_kind = format_kind("number", number["sign"] + number["unit"])
    elif column.is_date[first_index]:
        actual_kind = "date"
    change = (
        "but cannot be read so" if actual_kind == expected_kind else f"but is now {actual_kind!r}"
    )
    return InvalidInputError(
        f"Column {column.name!r} was of the kind {expected_kind!r}, {change}, with "
        f"{column.texts[first_index]!r} on {column.format_position(is_unparsed)} "
        f"({column.count_rows(is_unparsed):,} row(s) in all). Write it as before."
    )


def apply_schemas(
    cells: Mapping[str, AnySeries],
    schemas: Mapping[str, ColumnSchema],
    marks: DecimalMarks,
    dayfirst: bool | None,
    allow_drift: Collection[str],
) -> tuple[dict[str, AnySeries], list[str]]:
    """Parse each column with its training schema, and return the features and drift warnings."""
    features: dict[str, AnySeries] = {}
    factorized, drift_warnings = {}, []
    for name, schema in schemas.items():
        native_schema = _get_native_schema(cells[name])
        is_same_kind = (
            native_schema
            and native_schema.kind == schema.kind
            and schema.is_duration in (None, native_schema.is_duration)
        )
        if is_same_kind and not schema.unit and schema.sign != "%":
            features[name] = _convert_native_values(cells[name], schema)
        else:
            factorized[name] = FactorizedColumn(cells[name])
    _record_decimal_marks(factorized, schemas, marks)

    for name, column in factorized.items():
        if schemas[name].kind == "text":
            features[name] = column.get_row_texts()
        else:
            values, is_unparsed, _ = _parse_column(column, schemas[name], marks, dayfirst)
            if is_unparsed.any():
                raise _make_mismatch_error(column, is_unparsed, schemas[name])
            features[name] = column.expand_to_rows(values)
    for name, schema in schemas.items():
        if name not in allow_drift:
            values = features[name].to_numpy()
            drift_warnings += drift.check_all_missing(name, pd.isna(values), schema)
            if schema.kind == "text":
                drift_warnings += drift.check_categories(factorized[name], schema)
            elif schema.kind == "number":
                drift_warnings += drift.check_range(name, values, schema)
    return {name: features[name] for name in schemas}, drift_warnings
