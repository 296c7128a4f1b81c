"""Parse a column of labels or groups, which are always treated as text."""

import re
from collections import Counter
from unicodedata import normalize

import numpy as np
import pandas as pd

from ...tables.features import strip_zero_decimals
from ...validation import AnySeries, BoolArray, InvalidInputError
from .cells import FactorizedColumn

NUMBER_PATTERN = re.compile(r"-?[\d.,]+")
NUMBER_OR_BOOLEAN_PATTERN = re.compile(rf"{NUMBER_PATTERN.pattern}|yes|no|true|false|y|n|t|f", re.I)
HAS_DIGIT_PATTERN = re.compile(r".*\d.*", re.S)


def _compute_missing_mask(
    column: FactorizedColumn, value_pattern: re.Pattern[str], keep_tokens: bool
) -> BoolArray:
    """Return the mask of missing distinct values.

    A token such as NA is missing only if all other values match ``value_pattern``, and never with
    ``keep_tokens``.
    """
    if keep_tokens:
        return column.is_empty
    names = column.texts[column.is_present]
    words = [name for name in names if not NUMBER_PATTERN.fullmatch(name)]
    if len(words) == 1 and len(names) > 2 and not HAS_DIGIT_PATTERN.fullmatch(words[0]):
        raise InvalidInputError(
            f"{column.describe_first(column.texts == words[0])} is the only word among numbers. "
            f"Empty it if it marks a missing value, or pass text=[{column.name!r}] if it is a real "
            "name."
        )
    return (
        ~column.is_present
        if len(names) > 1 and all(map(value_pattern.fullmatch, names))
        else column.is_empty
    )


def _make_missing_error(
    column: FactorizedColumn, is_missing: BoolArray, remedy: str
) -> InvalidInputError:
    if (is_missing & ~column.is_empty).any():
        remedy += f" If it is a real name, pass text=[{column.name!r}]."
    return InvalidInputError(
        f"Column {column.name!r} has {column.count_rows(is_missing):,} missing value(s), first "
        f"{column.describe_first(is_missing)}. {remedy}"
    )


def find_unlabelled_rows(cells: AnySeries, allow_missing: bool, keep_tokens: bool) -> BoolArray:
    """Return the mask of rows with a missing label; raise if any, unless ``allow_missing``."""
    column = FactorizedColumn(cells)
    is_missing = _compute_missing_mask(column, NUMBER_OR_BOOLEAN_PATTERN, keep_tokens)
    if is_missing.all():
        raise _make_missing_error(
            column, is_missing, "No row has a label; to read new rows, pass label=None."
        )
    if is_missing.any() and not allow_missing:
        remedy = "Fill them in, or pass skip_unlabelled=True to leave those rows out."
        raise _make_missing_error(column, is_missing, remedy)
    return np.asarray(is_missing[column.codes])


def _normalize_name(name: str) -> str:
    return strip_zero_decimals("".join(normalize("NFKC", name).casefold().split()), "[.,]0+")


def _parse_names(column: FactorizedColumn) -> AnySeries:
    """Return each row's text; raise if two distinct values are equal after normalization."""
    normalized = [_normalize_name(name) for name in column.texts]
    if len(set(normalized)) < len(normalized):
        [(duplicate, _)] = Counter(normalized).most_common(1)
        duplicate_indices = sorted(
            (i for i, normalized_name in enumerate(normalized) if normalized_name == duplicate),
            key=lambda i: -column.counts[i],
        )
        spellings = (
            f"{column.raw_values[i].as_py()!r} ({column.counts[i]:,} rows)"
            for i in duplicate_indices
        )
        raise InvalidInputError(
            f"Column {column.name!r} holds {' and '.join(spellings)}, which differ only by case, "
            "spaces, trailing zeros or how a letter is encoded. Spell them alike, or give them "
            "clearly different names."
        )
    return pd.Series(pd.Series(column.texts, dtype=str).array.take(column.codes), name=column.name)


def parse_labels(cells: AnySeries) -> AnySeries:
    """Return the labels as text; raise for a continuous column or a singleton class."""
    column = FactorizedColumn(cells)
    labels = _parse_names(column)
    n_fractions = sum(bool(re.fullmatch(r"-?\d*[.,]\d*[1-9]\d*", name)) for name in column.texts)
    if len(column.texts) > 20 and n_fractions > len(column.texts) / 2:
        raise InvalidInputError(
            f"Column {column.name!r} looks continuous. Bin it into classes first."
        )
    if (is_singleton := column.counts == 1).any():
        raise InvalidInputError(
            f"{is_singleton.sum():,} class(es) have one row, which cannot be split, such as "
            f"{column.describe_first(is_singleton)}. Check that this is the label column; then "
            "correct, merge or delete those rows."
        )
    return labels


def parse_groups(cells: AnySeries, keep_tokens: bool) -> AnySeries:
    """Return the groups as text; raise for missing values, which would form one group."""
    column = FactorizedColumn(cells)
    if (is_missing := _compute_missing_mask(column, HAS_DIGIT_PATTERN, keep_tokens)).any():
        raise _make_missing_error(column, is_missing, "Fill them in, or delete those rows.")
    return _parse_names(column)
