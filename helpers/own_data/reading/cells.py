"""A column as text, factorized so that each distinct value is parsed once."""

from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from pandas.api.types import is_numeric_dtype
from pyarrow import compute

from ...validation import AnySeries, BoolArray
from . import patterns

TEXT_DTYPE = pd.StringDtype("pyarrow")
ARROW_MISSING_TOKENS = pa.array(sorted(patterns.MISSING_TOKENS), pa.large_string())


def to_text_series(cells: AnySeries) -> AnySeries:
    """Convert a column of any dtype to text, with ``""`` for missing values."""
    if is_numeric_dtype(cells):
        cells = cells.convert_dtypes()  # so that 1.0 reads as 1
    return cells.astype(TEXT_DTYPE).fillna("")


def to_arrow_strings(cells: AnySeries) -> Any:
    """Like ``to_text_series``, but return an Arrow array, which has less call overhead."""
    texts = pa.array((cells if cells.dtype == TEXT_DTYPE else to_text_series(cells)).array)
    texts = texts.fill_null("") if texts.null_count else texts
    return texts if isinstance(texts, pa.ChunkedArray) else pa.chunked_array([texts])


class FactorizedColumn:
    """A column encoded by its distinct values, in order of first appearance.

    ``codes`` has shape (n_rows,). Every other array, and each ``mask``, has shape (n_distinct,).
    """

    def __init__(self, cells: AnySeries) -> None:
        self.cells, self.name = cells, str(cells.name)
        chunks = compute.dictionary_encode(to_arrow_strings(cells)).chunks
        self.codes = np.concatenate([chunk.indices.to_numpy() for chunk in chunks])
        self.counts = np.bincount(self.codes)
        self.raw_values = chunks[-1].dictionary
        self._trimmed = compute.utf8_trim_whitespace(self.raw_values)
        self.texts: NDArray[Any] = self._trimmed.to_numpy(zero_copy_only=False)

    @cached_property
    def is_empty(self) -> BoolArray:
        return np.asarray(compute.equal(compute.binary_length(self._trimmed), 0))

    @cached_property
    def is_present(self) -> BoolArray:
        """Mask of the values that are not in ``patterns.MISSING_TOKENS``."""
        is_missing = compute.is_in(compute.ascii_lower(self._trimmed), ARROW_MISSING_TOKENS)
        return ~np.asarray(is_missing)

    @cached_property
    def may_parse(self) -> BoolArray:
        """Mask of the values that begin like a number or date; only these are parsed."""
        return np.asarray(compute.match_substring_regex(self._trimmed, patterns.NUMERIC_PREFIX))

    @cached_property
    def parsed_numbers(self) -> NDArray[Any]:
        """Each value as a record of ``patterns.NUMBER_DTYPE``."""
        numbers = np.full(len(self.texts), np.array(patterns.NAN_RECORD, patterns.NUMBER_DTYPE))
        parsed = map(patterns.parse_number, self.texts[self.may_parse])
        numbers[self.may_parse] = np.fromiter(parsed, patterns.NUMBER_DTYPE)
        return numbers

    @cached_property
    def is_number(self) -> BoolArray:
        return np.asarray(~np.isnan(self.parsed_numbers["."]) | ~np.isnan(self.parsed_numbers[","]))

    @cached_property
    def is_date(self) -> BoolArray:
        is_date = self.may_parse.copy()
        is_date[is_date] = [bool(patterns.DATE.fullmatch(text)) for text in self.texts[is_date]]
        return is_date

    @cached_property
    def is_native(self) -> BoolArray:
        """Mask of the values that a workbook stores as numbers or dates, in a mixed column."""
        is_native = np.zeros(len(self.texts), dtype=bool)
        if self.cells.dtype == object:
            row_mask = [type(cell) in (int, float) or isinstance(cell, date) for cell in self.cells]
            is_native[self.codes[row_mask]] = True
        return is_native & self.is_present

    def count_rows(self, mask: BoolArray) -> int:
        return int(self.counts[mask].sum())

    def format_position(self, mask: BoolArray) -> str:
        """Format the line or row number of the first value in ``mask``."""
        lines = self.cells.index
        return f"{lines.name} {lines[int(np.argmax(self.codes == mask.argmax()))]}"

    def describe_first(self, mask: BoolArray) -> str:
        """Format the first value in ``mask``, its column and its line, for an error message."""
        return (
            f"{self.texts[mask.argmax()]!r} in column {self.name!r}, {self.format_position(mask)}"
        )

    def expand_to_rows(self, distinct_values: NDArray[Any]) -> AnySeries:
        """Expand ``distinct_values`` (n_distinct,) to a Series with one entry per row."""
        return pd.Series(
            distinct_values[self.codes], self.cells.index, distinct_values.dtype, copy=False
        )

    def get_row_texts(self) -> AnySeries:
        """Return each row's text, or NaN where it is empty."""
        return self.expand_to_rows(np.where(self.is_empty, np.nan, self.texts))
