"""Locate the header, rows and columns of the table in a file."""

import re
from collections.abc import Collection, Mapping, Sequence
from statistics import median_high
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pyarrow import compute

from ...validation import AnySeries, InvalidInputError, format_values
from .cells import FactorizedColumn, to_arrow_strings
from .patterns import MISSING_TOKENS, mask_numbers

MAX_BYTES = 4 * 10**9  # uncompressed
PREVIEW_LINES = 200  # lines searched for the header, the separator and the decimal mark
UNNAMED_PATTERN = re.compile(r"Unnamed: \d+(\.\d+)*")  # what pandas calls a column without a name


def require_size(n_bytes: int) -> None:
    if n_bytes > MAX_BYTES:
        limit = f"{MAX_BYTES / 1e9:g} GB"
        raise InvalidInputError(f"The table is over {limit} unpacked. Save fewer rows or columns.")


def _get_row_width(row: Sequence[str]) -> int:
    """Count the cells up to the last non-empty one."""
    return next((i for i in range(len(row), 0, -1) if row[i - 1].strip()), 0)


def find_header(
    rows: Sequence[Sequence[str]], expected_names: Collection[str]
) -> tuple[int, int, int]:
    """Return the header's index, its width, and how many ``expected_names`` it contains.

    The header is the first row that contains most of them, is mostly non-empty, and has the median
    width, in that order of priority. A wider row has a note beside the table.
    """
    widths = [_get_row_width(row) for row in rows]
    if not any(widths):
        raise InvalidInputError("The file is empty.")
    median_width = median_high(width for width in widths if width)
    rows, expected_names = [list(map(str.strip, row)) for row in rows], set(expected_names)
    cell_counts = [len(row) - row.count("") for row in rows]
    # A header may lack just its first name, above row numbers.
    cell_counts = [
        cell_count + (0 < cell_count == width - 1 and not row[0])
        for row, cell_count, width in zip(rows, cell_counts, widths, strict=True)
    ]
    max_cell_count = max(cell_counts)
    scores = [
        (
            len(expected_names.intersection(row)) * (2 * width > median_width),
            2 * cell_count > max_cell_count,
            min(width, median_width),
        )
        for row, cell_count, width in zip(rows, cell_counts, widths, strict=True)
    ]
    header_index = scores.index(max(scores))
    return header_index, widths[header_index], scores[header_index][0]


def _get_column_cells(rows: Sequence[Sequence[str]], column_index: int) -> list[str]:
    return [row[column_index].strip() for row in rows if column_index < len(row)]


def _is_data_row(names: Sequence[str], body: Sequence[Sequence[str]], label: str | None) -> bool:
    """Whether each name has the format of a cell below it, or ``label`` is a numeric value."""
    names_by_index = {column_index: name for column_index, name in enumerate(names) if name}
    default_names = [str(number) for number in range(len(names_by_index) + 1)]
    # pandas writes these names for an array.
    if list(names_by_index.values()) in (default_names[:-1], default_names[1:]):
        return False
    is_label_numeric = label in names and mask_numbers(str(label)) == "0"
    if is_label_numeric and label in _get_column_cells(body, names.index(label)):
        return True
    return all(
        mask_numbers(name) in map(mask_numbers, _get_column_cells(body, column_index))
        for column_index, name in names_by_index.items()
    )


def _find_words_above_numbers(body: Sequence[Sequence[str]]) -> list[str]:
    """Return the first row's words above numeric columns, if that row has no number itself."""
    first_row = [cell.strip() for cell in body[0]] if len(body) > 3 else []
    if any(mask_numbers(cell) == "0" for cell in first_row):
        return []
    words = {
        i: cell
        for i, cell in enumerate(first_row)
        if cell.lower() not in MISSING_TOKENS and "0" not in mask_numbers(cell)
    }
    return [
        word
        for column_index, word in words.items()
        if _are_numbers(_get_column_cells(body[1:], column_index))
    ]


def require_header(
    rows: Sequence[Sequence[str]],
    header_index: int,
    expected_names: Collection[str],
    label: str | None,
) -> None:
    """Raise if ``rows[header_index]`` is a data row, or the header has a second line."""
    names = [cell.strip() for cell in rows[header_index]]
    body = [
        row for row in rows[header_index + 1 :] if _get_row_width(row) and row != rows[header_index]
    ]
    features = set(expected_names) - {label}  # as a training file named them
    if not (features and features.issubset(names)) and _is_data_row(names, body, label):
        raise InvalidInputError(
            f"Line {header_index + 1} would be the header, but looks like data: "
            f"{format_values(names, 5)}. Put a line above the data with a name for every column. "
            "From R, use write.csv."
        )
    # One such word may be an invalid cell in a row of data, unless that row also lacks its label.
    words = _find_words_above_numbers(body)
    lacks_label = (
        label and label in names and _get_column_cells(body[:1], names.index(label)) == [""]
    )
    if len(words) > (0 if lacks_label else 1):
        raise InvalidInputError(
            f"The header on line {header_index + 1} seems to go on in a second row, with "
            f"{format_values(words, 3)} above numbers. Give each column its name in one row."
        )


def _are_numbers(texts: Sequence[str]) -> bool:
    formats = (mask_numbers(text) for text in texts if text.lower() not in MISSING_TOKENS)
    return next(formats, None) == "0" and all(masked_text == "0" for masked_text in formats)


def find_matching_rows(columns: Sequence[AnySeries], texts: Sequence[str]) -> NDArray[Any]:
    """Return the indices of the rows equal to ``texts``, which has one string per column."""
    rows = np.arange(len(columns[0]))
    for column, text in zip(columns, texts, strict=True):
        cells = column if len(rows) == len(column) else column.iloc[rows]
        if column.dtype.kind == "O":
            is_equal = compute.equal(compute.utf8_trim_whitespace(to_arrow_strings(cells)), text)
            rows = rows[np.asarray(is_equal)]
        else:  # native numbers or dates, which hold no text
            rows = rows[cells.isna().to_numpy() & (text == "")]
        if not len(rows):
            break
    return rows


def _are_row_numbers(column: FactorizedColumn) -> bool:
    return bool((column.counts == 1).all()) and all(map(str.isdigit, column.texts))


def drop_unnamed_columns(
    columns: Mapping[str, AnySeries], required_names: Collection[str]
) -> dict[str, AnySeries]:
    """Drop unnamed columns that are empty or hold row numbers; raise for other unnamed ones.

    The keys of ``columns`` are names as pandas gives them; ``Series.name`` is the name in the file.
    """
    kept_columns: dict[str, AnySeries] = {}
    for key, cells in columns.items():
        if key not in required_names and UNNAMED_PATTERN.fullmatch(key):
            column = FactorizedColumn(cells.rename(key))
            # After a named column, numbers under no name belong to a merged header cell.
            may_be_row_numbers = cells.name or not kept_columns
            if not column.is_present.any() or (may_be_row_numbers and _are_row_numbers(column)):
                continue
            if not cells.name:
                raise InvalidInputError(
                    "A column has no name, but is filled: "
                    f"{column.describe_first(column.is_present)}. Give each column a name of its "
                    "own, in one row and with no merged cells; delete notes beside the table; or "
                    f"pass ignore=[{key!r}]."
                )
        kept_columns[key] = cells
    return kept_columns
