"""Read a delimited text file, with Arrow's types where they are safe and otherwise as text."""

import csv
import gzip
import io
import re
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute
from pyarrow import csv as arrow_csv

from ...validation import AnySeries, InvalidInputError
from . import layout
from .cells import TEXT_DTYPE, to_arrow_strings
from .decimal_marks import DecimalMarks, implies_mark
from .patterns import MISSING_TOKENS

BLOCK_SIZE = 1 << 22  # bytes parsed at a time, and so the longest row
LARGE_FILE_SIZE = 10**8  # bytes; larger files use 4 * BLOCK_SIZE, for lower peak memory
NULL_VALUES = sorted(
    {spelling for token in MISSING_TOKENS for spelling in (token, token.upper(), token.title())}
    | {"NaN"}
)


@contextmanager
def _lift_field_size_limit() -> Iterator[None]:
    """Temporarily lift the csv module's process-wide field size limit of 128 kB."""
    previous_limit = csv.field_size_limit(2**31 - 1)
    try:
        yield
    finally:
        csv.field_size_limit(previous_limit)


def _score_separator(
    rows: list[list[str]], expected_names: Collection[str]
) -> tuple[int, int, int]:
    """Score ``rows`` as split by one separator: names matched, rows of full width, and width."""
    if not any(cell.strip() for row in rows for cell in row):
        return -1, 0, 0
    header_index, width, n_matched = layout.find_header(rows, expected_names)
    return n_matched, sum(len(row) >= width > 1 for row in rows[header_index:]), width


class DelimitedReader:
    """A delimited text file. The layout is inferred from a preview, and Arrow parses the rows."""

    def __init__(
        self, path: Path, encoding: str, expected_names: Collection[str], label: str | None
    ):
        is_gzipped = path.suffix.lower() == ".gz"
        self.open_file: Any = partial(gzip.open if is_gzipped else open, path)
        self.open_stream = partial(pa.input_stream, path, "gzip" if is_gzipped else None)
        self.encoding = encoding
        with self.open_file("rb") as file:
            size = file.seek(layout.MAX_BYTES + 1) if is_gzipped else path.stat().st_size
        layout.require_size(size)
        self.block_size = BLOCK_SIZE if size < LARGE_FILE_SIZE else 4 * BLOCK_SIZE
        with self.open_file("rt", encoding=encoding, newline="") as file:
            lines = list(islice(file, layout.PREVIEW_LINES))
        self.preview = "".join(lines)
        if "\0" in "".join(lines[:1]):
            raise UnicodeError("No table in text begins with a null character.")
        with _lift_field_size_limit():
            rows_by_separator = {
                separator: list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
                for separator in ",;\t|"
                if separator == "," or separator in self.preview
            }
        self.separator = (
            max(
                rows_by_separator,
                key=lambda s: _score_separator(rows_by_separator[s], expected_names),
            )
            if len(rows_by_separator) > 1
            else ","
        )
        rows = rows_by_separator[self.separator]
        self.header_index, width, _ = layout.find_header(rows, expected_names)
        layout.require_header(rows, self.header_index, expected_names, label)
        header, *body = rows[self.header_index :]
        self.preview_rows = [row for row in body if "".join(row).strip()]
        self.names = [name.strip() for name in header[:width]]
        self.samples = [" ".join(cells) for cells in zip_longest(*self.preview_rows, fillvalue="")]

        # Arrow takes one decimal mark, so try the more frequent one. This only saves time: a
        # column that does not parse with it, or does not imply it, is returned as text.
        self.candidate_mark = "."
        if self.separator != ",":
            point_count, comma_count = (
                len(re.findall(rf"[{mark}]\d", self.preview)) for mark in ".,"
            )
            self.candidate_mark = "," if comma_count > point_count else "."

    def _make_width_error(self, line: int, row: list[str]) -> InvalidInputError:
        width = len(self.names)
        if all(len(preview_row) == width + 1 for preview_row in self.preview_rows):
            remedy = (
                "So has every row: give each column a name. R's write.table leaves the row names "
                "without one, unless you pass row.names=FALSE."
            )
        else:
            remedy = (
                "Quote any text that holds the separator, look for an unpaired quote, delete "
                "notes beside or below the table, and give each column a name."
            )
        return InvalidInputError(
            f"Line {line} has {len(row)} cell(s), but the header on line {self.header_index + 1} "
            f"has {width}. {remedy}"
        )

    def _iter_records(self, strict: bool) -> Iterator[tuple[int, list[str]]]:
        """Yield each record's first line number and cells. ``strict`` refuses invalid quoting."""
        with (
            _lift_field_size_limit(),
            self.open_file("rt", encoding=self.encoding, newline="") as file,
        ):
            rows = csv.reader(file, delimiter=self.separator, skipinitialspace=True, strict=strict)
            line = 1
            try:
                for row in rows:
                    yield line, row
                    line = rows.line_num + 1
            except csv.Error:
                raise InvalidInputError(
                    f"The row that starts on line {line} has an unpaired quote. Delete it, or "
                    "double it and put the cell in quotes."
                ) from None

    def _check_multiline_records(self) -> list[int]:
        """Validate the quoting, and return the first line number of each record.

        Two unpaired quotes can form a valid cell that contains whole rows. That is only a warning.
        """
        lines, suspect_lines = [], []
        for line, row in self._iter_records(strict=True):
            lines.append(line)
            for cell in row:
                break_count = len(cell.splitlines()) - 1
                separator_count = cell.replace(f"{self.separator} ", "").count(self.separator)
                if 1 < separator_count == break_count * (len(row) - 1):
                    suspect_lines.append(line)
        if suspect_lines:
            warnings.warn(
                f"A quoted cell that starts on line {suspect_lines[0]} has the separators of "
                "whole rows. It is read as one cell. If its quotes are stray ones, delete them.",
                stacklevel=2,
            )
        return lines

    def _normalize_rows(self) -> bytes:
        """Rewrite the rows without extra separators or spaces before quotes, for Arrow."""
        width, buffer = len(self.names), io.StringIO()
        writer = csv.writer(buffer, delimiter=self.separator)
        for index, (line, row) in enumerate(self._iter_records(strict=False)):
            if index <= self.header_index or not "".join(row).strip():
                row = [""] * width
            if len(row) < width or "".join(row[width:]).strip():
                raise self._make_width_error(line, row)
            writer.writerow(row[:width])
        return buffer.getvalue().encode()

    def _parse_csv(self, types: dict[str, Any], content: bytes | None) -> Any:
        """Parse ``content``, or the file if None, to an Arrow table with columns named by index."""
        read_options = arrow_csv.ReadOptions(
            block_size=self.block_size, skip_rows_after_names=self.header_index + 1
        )
        if content:  # it is in memory already, and as one block its rows may have any length
            read_options.block_size = max(self.block_size, min(len(content) + 1, 1 << 30))
        elif self.encoding != "utf-8-sig":  # which is Arrow's default, and faster
            read_options.encoding = self.encoding
        read_options.column_names = [str(index) for index in range(len(self.names))]
        parse_options = arrow_csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False)
        parse_options.delimiter = self.separator
        convert_options = arrow_csv.ConvertOptions(
            null_values=NULL_VALUES, true_values=[], false_values=[]
        )
        convert_options.decimal_point = self.candidate_mark
        convert_options.column_types = types
        with pa.BufferReader(content) if content else self.open_stream() as file:
            return arrow_csv.read_csv(file, read_options, parse_options, convert_options)

    def _is_safe_type(self, arrow_type: Any, sample: str, is_point_decimal: bool) -> bool:
        """Whether Arrow's inferred type loses no information in the text ``sample``."""
        if pa.types.is_floating(arrow_type):  # 1.250 may be over a thousand
            return is_point_decimal or implies_mark(self.candidate_mark, sample)
        if pa.types.is_null(arrow_type):
            return not sample.strip()
        if pa.types.is_integer(arrow_type):
            return "0x" not in sample.lower()
        if pa.types.is_timestamp(arrow_type):  # Arrow would turn a time with a zone into UTC
            return arrow_type.tz is None
        return bool(pa.types.is_date(arrow_type))

    def _infer_types(
        self, text_columns: Collection[str], marks: DecimalMarks, content: bytes | None
    ) -> dict[str, Any]:
        """Return Arrow's inferred types, with strings for ``text_columns`` and unsafe types."""
        types = {
            str(i): pa.large_string() for i, name in enumerate(self.names) if name in text_columns
        }
        is_point_decimal = marks.is_point_decimal()
        arrow_schema = self._parse_csv(types, content).schema
        for field, sample in zip(arrow_schema, self.samples, strict=False):
            is_safe = self._is_safe_type(field.type, sample, is_point_decimal)
            types[field.name] = field.type if is_safe else pa.large_string()
        return types

    def _read_arrays(
        self, text_columns: Collection[str], marks: DecimalMarks
    ) -> tuple[list[Any], bytes | None]:
        """Return Arrow's columns, and the normalized content if that was needed.

        The types of the preview usually fit all rows, which halves time and memory.
        """
        if f'{self.separator} "' not in self.preview:
            for inference_content in self.preview.encode(), None:
                with suppress(pa.ArrowInvalid):
                    types = self._infer_types(text_columns, marks, inference_content)
                    return self._parse_csv(types, None).columns, None
        content = self._normalize_rows()
        types = self._infer_types(text_columns, marks, content)
        return self._parse_csv(types, content).columns, content

    def _convert_to_series(self, arrays: list[Any]) -> list[AnySeries]:
        """Convert ``arrays`` to Series. Each is popped from the list, which frees its memory."""
        lines = pd.RangeIndex(
            self.header_index + 2, self.header_index + 2 + len(arrays[0]), name="line"
        )
        columns = []
        for name in self.names:
            cells = arrays.pop(0)
            if pa.types.is_null(cells.type) or pa.types.is_large_string(cells.type):
                values = pd.arrays.ArrowStringArray(cells.cast(pa.large_string()))
            else:
                values = np.require(cells.to_numpy(), requirements="W")  # users may edit X
            columns.append(pd.Series(values, lines, name=name, copy=False))
        return columns

    def read_columns(self, text_columns: Collection[str], marks: DecimalMarks) -> list[AnySeries]:
        """Return the non-empty rows as columns indexed by line; ``text_columns`` stay unparsed.

        The decimal marks that numeric columns imply are added to ``marks``.
        """
        if not self.preview_rows:
            return [pd.Series([], name=name, dtype=TEXT_DTYPE) for name in self.names]
        arrays, content = self._read_arrays(text_columns, marks)
        are_floats = [pa.types.is_floating(array.type) for array in arrays]
        for name, is_float, sample in zip(self.names, are_floats, self.samples, strict=False):
            if is_float and implies_mark(self.candidate_mark, sample):
                marks.detected[name] = self.candidate_mark
        columns, empty_row = self._convert_to_series(arrays), [""] * len(self.names)
        if len(layout.find_matching_rows(columns, empty_row)):
            # Among numbers, NA and an empty cell are now both null; but a row of NA is data.
            string_types = {str(index): pa.large_string() for index in range(len(columns))}
            text_series = self._convert_to_series(self._parse_csv(string_types, content).columns)
            empty_indices = layout.find_matching_rows(text_series, empty_row)
            kept_indices = np.delete(np.arange(len(text_series[0])), empty_indices)
            lines = text_series[0].index[kept_indices]
            columns = [pd.Series(c.array.take(kept_indices), lines, name=c.name) for c in columns]
        texts = (to_arrow_strings(column) for column in columns if column.dtype == TEXT_DTYPE)
        if any(compute.any(compute.match_substring(cells, "\n")).as_py() for cells in texts):
            lines = pd.Index(self._check_multiline_records(), name="line")[columns[0].index - 1]
            columns = [column.set_axis(lines) for column in columns]
        return columns
