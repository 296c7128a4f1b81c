"""Detect drift from the training data: raise if most new rows differ, and warn if a few do."""

from collections.abc import Iterable
from itertools import takewhile
from typing import Any
from unicodedata import category
from zlib import crc32

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import bdtrc

from ...tables.features import BOOLEAN_SPELLINGS, strip_zero_decimals
from ...validation import BoolArray, InvalidInputError, format_values
from .cells import FactorizedColumn
from .column_schema import ColumnSchema

MAX_STORED_CHECKSUMS = 100  # per column
# Distinct values, up to which a column holds categories even if none recurs.
MAX_UNIQUE_CATEGORIES = 10
SIGNIFICANCE_LEVEL = 0.001  # of the one-sided binomial tests
MAX_CLOSED_SET = 20  # categories; a column with more may hold identifiers, which keep arriving
MIN_EXPECTED_SHARE = 0.2  # of anomalous rows, which are correlated; so an error takes five rows
MAX_COUNTER_JUMP = 5  # widths of the training range, by which a counter may advance
MAX_COUNTER_TAIL = 0.05  # of the training range, above the 99th percentile
MAX_SAMPLE_SIZE = 100_000  # for percentiles; sorting every row would triple the time to read
BOOLEAN_NAMES = {"1": "True", "0": "False"}


def compute_checksums(texts: Iterable[str]) -> list[int]:
    """Return CRC-32 checksums, which identify categories without storing their text in a model."""
    normalized = (
        BOOLEAN_SPELLINGS.get(text.lower(), "").lower() or strip_zero_decimals(text)
        for text in texts
    )
    return [crc32(text.encode()) for text in normalized]


def _require_no_drift(
    name: str, is_anomalous: BoolArray, expected_share: float, description: str
) -> None:
    """Raise if most of ``is_anomalous`` (n_rows,) is true, significantly beyond the expectation."""
    anomaly_count, row_count = is_anomalous.sum(), len(is_anomalous)
    if 2 * anomaly_count <= (1 + expected_share) * row_count:
        return
    p_value = bdtrc(anomaly_count - 1, row_count, max(expected_share, MIN_EXPECTED_SHARE))
    if p_value < SIGNIFICANCE_LEVEL:
        raise InvalidInputError(
            f"Column {name!r} is unlike the training rows: {anomaly_count:,} of {row_count:,} "
            f"checked rows {description}. Predictions would be wrong. Check the unit, the spelling "
            "and the file's encoding. If the change is real, refit on newer rows, or pass "
            f"allow_drift=[{name!r}] to go on regardless."
        )


def _hash_patterns(texts: Iterable[str], prefix_length: int) -> list[int]:
    """Checksum each text's format: its prefix, any leading zero, and its Unicode categories."""
    return compute_checksums(
        f"{text[:prefix_length]}{text.startswith('0')}{sorted(set(map(category, text)))}"
        for text in texts
    )


def fit_range(values: NDArray[Any], schema: ColumnSchema) -> None:
    """Set ``extent``, ``central_range`` and ``is_monotonic`` from the finite training values."""
    values = values[np.isfinite(values)]
    if not len(values):
        return
    schema.extent = [values.min(), values.max()]
    index = pd.Index(values, copy=False)
    schema.is_monotonic = index.is_monotonic_increasing or index.is_monotonic_decreasing
    if len(values) > MAX_SAMPLE_SIZE:
        values = np.random.default_rng(0).choice(values, MAX_SAMPLE_SIZE)
    tail_count = len(values) // 100
    schema.central_range = np.sort(values)[[tail_count, -1 - tail_count]].tolist()


def _list_cases(text: str) -> list[str]:
    return [text.lower(), text.upper(), text.capitalize(), text.title()]


def fit_categories(column: FactorizedColumn, schema: ColumnSchema) -> None:
    """Store category checksums in ``schema``, unless most values are unique, as in free text.

    Only the ``MAX_STORED_CHECKSUMS`` lowest are stored, and only values in that range are checked.
    """
    counts = column.counts[~column.is_empty]
    if len(counts) > MAX_UNIQUE_CATEGORIES:  # the Good-Turing estimate
        schema.other_share = float(
            ((counts == 1).sum() + (len(counts) > MAX_STORED_CHECKSUMS)) / counts.sum()
        )
    if schema.other_share < 0.5:
        texts = column.texts[~column.is_empty].tolist()
        schema.known = sorted(compute_checksums(texts))[:MAX_STORED_CHECKSUMS]
        mixed_case_texts = [text.lower() for text in texts if text not in _list_cases(text)]
        schema.mixed_case = (
            sorted(compute_checksums(mixed_case_texts))[:MAX_STORED_CHECKSUMS] or None
        )
        if len(counts) > MAX_CLOSED_SET:
            # The prefix of all texts, up to any digit, is that of the first and the last in order.
            pairs = zip(min(texts), max(texts), strict=False)
            prefix = takewhile(lambda pair: pair[0] == pair[1] and not pair[0].isdecimal(), pairs)
            schema.prefix_length = len(list(prefix))
            patterns = set(_hash_patterns(texts, schema.prefix_length))
            schema.patterns = sorted(patterns)[:MAX_STORED_CHECKSUMS]
        if len(counts) > MAX_STORED_CHECKSUMS:
            schema.last_known = schema.known[-1]


def _require_same_spelling(name: str, text: str, schema: ColumnSchema) -> None:
    """Raise if the unseen ``text`` is a known category in another case, or a boolean as 1 or 0."""
    spellings = [*_list_cases(text), BOOLEAN_NAMES.get(strip_zero_decimals(text), text)]
    checksums = compute_checksums(spellings)
    is_known = np.isin(checksums, schema.known or [])
    if is_known.any() or checksums[0] in (schema.mixed_case or []):
        known_text = repr(spellings[is_known.argmax()]) if is_known.any() else "it in another case"
        raise InvalidInputError(
            f"Column {name!r} has {text!r} where the training rows had {known_text}, and a model "
            "would take it for a new value. Spell its values as before, or pass "
            f"allow_drift=[{name!r}] if it is one."
        )


def check_categories(column: FactorizedColumn, schema: ColumnSchema) -> list[str]:
    """Return a warning if more rows have an unseen category than ``schema`` predicts."""
    if not schema.known:
        return []
    checksums = np.array(compute_checksums(column.texts))
    is_checked = ~column.is_empty & (checksums <= schema.last_known)
    is_unknown = is_checked & ~np.isin(checksums, schema.known)
    for text in column.texts[is_unknown]:
        _require_same_spelling(column.name, text, schema)
    # Where identifiers may be new, only their format is compared.
    is_anomalous = is_unknown & (len(schema.known) <= MAX_CLOSED_SET)
    if schema.patterns:
        is_anomalous = ~np.isin(_hash_patterns(column.texts, schema.prefix_length), schema.patterns)
    _require_no_drift(
        column.name,
        is_anomalous[column.codes[~column.is_empty[column.codes]]],
        schema.other_share,
        "have a new spelling, such as "
        f"{format_values(column.texts[is_anomalous & ~column.is_empty], 3)}",
    )
    n_unknown = column.count_rows(is_unknown)
    p_value = bdtrc(n_unknown - 1, column.count_rows(is_checked), schema.other_share)
    if not n_unknown or p_value > SIGNIFICANCE_LEVEL:
        return []
    n_checked = column.count_rows(is_checked | column.is_empty)
    examples = column.texts[is_unknown][np.argsort(-column.counts[is_unknown], kind="stable")]
    return [
        f"Column {column.name!r} has {n_unknown:,} of {n_checked:,} row(s) with a value that the "
        f"training rows never had: {format_values(examples, 3)}. A model knows nothing of such a "
        "value. If it is an old one, check its spelling and the file's encoding."
    ]


def check_all_missing(name: str, is_missing: NDArray[Any], schema: ColumnSchema) -> list[str]:
    """Return a warning if all of several rows are missing, and training makes that unlikely."""
    p_value = schema.gap_share ** len(is_missing)
    if len(is_missing) < 2 or not is_missing.all() or p_value > SIGNIFICANCE_LEVEL:
        return []
    _require_no_drift(name, is_missing, schema.gap_share, "are empty")
    return [
        f"Column {name!r} is empty in all {len(is_missing):,} rows, but was filled in the training "
        "rows. Predictions will be made without it. Check how the file was exported."
    ]


def _is_counter(
    values: NDArray[Any], low: float, high: float, percentile_99: float, is_sorted: bool
) -> bool:
    """Whether new ``values`` continue a counter or a time that ran from ``low`` to ``high``.

    It must start after ``high``, or lack the thin upper tail of a measurement. Unless the training
    rows were sorted by it, it must also hold integers without the wider spread of a smaller unit.
    """
    start, width = max(values.min(), high), high - low
    is_within_max_jump = start <= high + MAX_COUNTER_JUMP * width
    is_continued = values.min() >= high and is_within_max_jump
    if not is_continued and high - percentile_99 > MAX_COUNTER_TAIL * width:
        return False
    if is_sorted:
        return True
    are_integers = (np.append(values, [low, high]) % 1 == 0).all()
    return bool(are_integers and is_within_max_jump and values.max() <= start + width)


def check_range(name: str, values: NDArray[Any], schema: ColumnSchema) -> list[str]:
    """Return a warning if ``values`` lie outside the training range by more than its width."""
    finite = values[np.isfinite(values)]
    if not (len(finite) and schema.extent and schema.extent[0] < schema.extent[1]):
        return []
    low, high = schema.extent
    lower, upper = schema.central_range or schema.extent
    if _is_counter(finite, low, high, upper, schema.is_monotonic):
        upper = np.inf
    _require_no_drift(
        name,
        (finite < lower) | (finite > upper),
        0,
        f"are outside {lower:g} to {upper:g}, with a median of {np.median(finite):g}",
    )
    is_tiny = (values > 0) & (values < low / 10)
    outlier_indices = np.flatnonzero(
        (values < 2 * low - high) | (values > 2 * high - low) | is_tiny
    )
    if not len(outlier_indices):
        return []
    return [
        f"Column {name!r} has {len(outlier_indices):,} value(s) far outside the training rows' "
        f"{low:g} to {high:g}, first {values[outlier_indices[0]]:g} in data row "
        f"{outlier_indices[0] + 1}. Check the unit, and that no row is a total."
    ]
