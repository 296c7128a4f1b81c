"""Parse a column of numbers that are stored as text."""

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...validation import BoolArray, InvalidInputError
from .cells import FactorizedColumn
from .column_schema import ColumnSchema
from .decimal_marks import DecimalMarks


def get_most_common(texts: NDArray[Any]) -> str:
    return str(Counter(texts).most_common(1)[0][0]) if len(texts) else ""


def match_unit(column: FactorizedColumn, schema: ColumnSchema) -> BoolArray:
    """Mask the numbers with the schema's unit and sign. A currency is optional, and 0 is 0%."""
    numbers = column.parsed_numbers
    signs, is_unsigned = numbers["sign"], numbers["sign"] == ""
    if schema.sign == "%":
        has_sign = (signs == "%") | (is_unsigned & (numbers["."] == 0))
    elif schema.sign is None:
        has_sign = is_unsigned | (signs == get_most_common(signs[~is_unsigned]))
    else:
        currency = schema.sign or get_most_common(signs[~is_unsigned & (signs != "%")])
        has_sign = is_unsigned | (signs == currency)
    return np.asarray(column.is_number & has_sign & (numbers["unit"] == schema.unit))


def detect_decimal_mark(column: FactorizedColumn) -> str | None:
    """Return the decimal mark under which more of the values parse, or None on a tie."""
    if column.is_native.any():  # their points come from str(), not from the file
        return None
    point_count, comma_count = (np.isfinite(column.parsed_numbers[mark]).sum() for mark in ".,")
    return None if point_count == comma_count else "." if point_count > comma_count else ","


def _parse_mixed_numbers(column: FactorizedColumn) -> NDArray[Any]:
    """Parse a workbook column with native numbers; text in it must be an unambiguous number."""
    parsed_numbers = column.parsed_numbers
    decimal_point_values, decimal_comma_values = parsed_numbers["."], parsed_numbers[","]
    is_plain = (parsed_numbers["sign"] + parsed_numbers["unit"] == "") & np.isfinite(
        decimal_point_values
    )
    is_plain &= np.isnan(decimal_comma_values) | (decimal_point_values == decimal_comma_values)
    is_ambiguous = column.is_number & ~column.is_native & ~is_plain
    # A value with a letter suffix, as in 2a, is left unparsed like any word.
    if (is_ambiguous := is_ambiguous & (parsed_numbers["unit"] == "")).any():
        raise InvalidInputError(
            f"{column.describe_first(is_ambiguous)} is text among true numbers. Enter it as a "
            f"number, or pass text=[{column.name!r}] to keep the column as categories."
        )
    return np.asarray(decimal_point_values)


def parse_numbers(
    column: FactorizedColumn, schema: ColumnSchema, marks: DecimalMarks
) -> tuple[NDArray[Any], str | None]:
    """Return each distinct value as a float or NaN, and the decimal mark if one was needed."""
    has_unit = match_unit(column, schema)
    if column.is_native.any():
        return np.where(has_unit, _parse_mixed_numbers(column), np.nan), None
    values_by_mark = {
        mark: np.where(has_unit, column.parsed_numbers[mark], np.nan) for mark in ".,"
    }
    depends_on_mark = has_unit & (values_by_mark["."] != values_by_mark[","])
    if not depends_on_mark.any():
        return values_by_mark["."], None
    mark = marks.resolve_mark(
        column.name, has_comma=any("," in text for text in column.texts[depends_on_mark])
    )
    if mark is None:
        raise InvalidInputError(
            f"{column.describe_first(depends_on_mark)} has two readings. Pass decimal='.' or "
            "decimal=','."
        )
    return values_by_mark[mark], mark


def has_trailing_minus(
    column: FactorizedColumn, values: NDArray[Any], schema: ColumnSchema
) -> bool:
    """Whether 2- means -2. It does among amounts; among integers it may be a grade, so raise."""
    ends_with_minus = column.parsed_numbers["minus"]
    has_fractions = (np.floor(values) < values).any()
    allows_trailing_minus = schema.trailing_minus or schema.sign or has_fractions
    if ends_with_minus.any() and not allows_trailing_minus:
        raise InvalidInputError(
            f"{column.describe_first(ends_with_minus)} may be a grade or a negative number. Pass "
            f"text=[{column.name!r}] when training on grades, or put the minus first."
        )
    return bool(ends_with_minus.any())
