"""Read one sheet of an Excel workbook."""

import re
from collections.abc import Collection, Sequence
from datetime import date, datetime, timedelta
from itertools import compress
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

import numpy as np
import pandas as pd
from openpyxl.utils import coordinate_to_tuple
from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from ...validation import AnySeries, InvalidInputError, format_values
from . import layout
from .cells import TEXT_DTYPE

NONEMPTY_CELL_PATTERN = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+\d+)"[^>]*(?<!/)>')
DIMENSION_PATTERN = re.compile(rb'dimension ref="(?:\w+:)?([A-Z]+\d+)"')
# A formula that gave "" has t="str" and an empty value. One that was never computed has no type.
UNCOMPUTED_FORMULA = (
    rb'<c (?![^>]*t="str")[^>]*?\br="(\w+)"[^>]*><f[^>]*?(?:/>|>[^<]*</f>)(?:<v ?/>|<v>%b</v>)?</c>'
)
MERGED_CELL_PATTERN = re.compile(rb'mergeCell ref="([A-Z]+\d+):')
MAX_EMPTY_CELLS = 2 * 10**7  # cells between the table and a distant cell; all take memory


def _read_sheet_xml(archive: ZipFile, name: str) -> bytes:
    try:
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        relationships = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        sheet = next(sheet for sheet in book.findall(".//{*}sheet") if sheet.get("name") == name)
        relationship_id = next(value for key, value in sheet.items() if key.endswith("}id"))
        target = next(
            entry.attrib["Target"] for entry in relationships if entry.get("Id") == relationship_id
        )
        return archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    except (KeyError, StopIteration, ElementTree.ParseError) as error:
        raise BadZipFile("it lacks a part that every workbook has") from error


def _require_readable(xml: bytes, workbook_xml: bytes) -> None:
    """Raise for what calamine does not report: an uncomputed formula, or a distant cell."""
    # A program that cannot compute may store 0, and ask for all formulas to be computed on loading.
    placeholder = b"0?" if re.search(rb'fullCalcOnLoad="(1|true)"', workbook_xml) else b""
    if b"</f>" in xml and (formula := re.search(UNCOMPUTED_FORMULA % placeholder, xml)):
        raise InvalidInputError(
            f"The formula in {formula[1].decode()} has no stored value. Open the workbook in a "
            "spreadsheet program and save it."
        )
    max_cells = MAX_EMPTY_CELLS + len(xml) // 2
    extent = DIMENSION_PATTERN.search(xml, 0, 5000)
    if extent and 1 < np.prod(coordinate_to_tuple(extent[1].decode())) <= max_cells:
        return
    # The stated extent also counts cells that are only formatted, which do no harm.
    cells = [cell.decode() for cell in NONEMPTY_CELL_PATTERN.findall(xml)] or ["A1"]
    bottom_cell = cells[-1]
    rightmost_cell = max(cells, key=lambda cell: coordinate_to_tuple(cell)[1])
    if coordinate_to_tuple(bottom_cell)[0] * coordinate_to_tuple(rightmost_cell)[1] > max_cells:
        raise InvalidInputError(
            f"The sheet is mostly empty, but reaches right to {rightmost_cell} and down to "
            f"{bottom_cell}. Delete the stray cells outside the table."
        )


def _normalize_cell(cell: Any) -> Any:
    """Return a cell as displayed: 7 for 7.0, and ``""`` for an error such as #DIV/0!."""
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)
    return "" if isinstance(cell, CellError) else cell


def _convert_cells(cells: Sequence[Any]) -> Any:
    """Return a numeric, datetime or text array if ``cells`` have one type, else an object array."""
    values = [None if cell == "" or type(cell) is CellError else cell for cell in cells]
    cell_types = set(map(type, values)) - {type(None)}
    if cell_types <= {str}:
        return pd.array(values, dtype=TEXT_DTYPE)
    for types, dtype in ({int, float}, "f8"), ({date, datetime}, "M8[us]"), ({timedelta}, "m8[us]"):
        if cell_types <= types:
            return np.array(values, dtype=dtype)
    return np.array([_normalize_cell(cell) for cell in cells], dtype=object)


def _has_content(cells: Sequence[Any]) -> bool:
    return cells.count("") < len(cells) and any(type(c) is not str or c.strip() for c in cells)


class WorksheetReader:
    """One worksheet's rows and merged cells, and a hint that names the other sheets."""

    def __init__(self, path: Path, sheet: str | int) -> None:
        with ZipFile(path) as archive:
            layout.require_size(sum(member.file_size for member in archive.infolist()))
            with CalamineWorkbook.from_path(path) as book:
                sheets = [s for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
                names = [
                    metadata.name
                    for metadata in sheets
                    if metadata.visible == SheetVisibleEnum.Visible
                ]
                if sheet not in [*(s.name for s in sheets), *range(-len(names), len(names))]:
                    raise InvalidInputError(
                        f"There is no sheet {sheet!r}. They are {format_values(names, 30)}."
                    )
                name = sheet if isinstance(sheet, str) else names[sheet]
                xml = _read_sheet_xml(archive, name)
                _require_readable(xml, archive.read("xl/workbook.xml"))
                worksheet = book.get_sheet_by_name(name, load_merged_cells=False)
                rows = worksheet.to_python(skip_empty_area=False, preserve_errors=True)
        self.rows: Sequence[Sequence[Any]] = rows
        self.merged = [cell.decode() for cell in MERGED_CELL_PATTERN.findall(xml)]
        self.hint = ""  # appended to error messages
        if other_names := [entry for entry in names if entry != name]:
            self.hint = (
                f" This is the sheet {name!r}; for {format_values(other_names)}, "
                "pass sheet='its name'."
            )

    def read_columns(self, expected_names: Collection[str], label: str | None) -> list[AnySeries]:
        """Return the non-empty rows as columns indexed by line."""
        grid = list(zip(*self.rows, strict=True))
        while grid and not _has_content(grid[-1]):
            grid.pop()
        preview = [
            [str(_normalize_cell(c)) for c in row[: len(grid)]]
            for row in self.rows[: layout.PREVIEW_LINES]
        ]
        header_index = layout.find_header(preview, expected_names)[0]
        layout.require_header(preview, header_index, expected_names, label)
        is_data = [i > header_index and _has_content(row) for i, row in enumerate(self.rows)]
        lines = pd.Index(np.flatnonzero(is_data) + 1, name="line")
        if merged_cells := [cell for cell in self.merged if coordinate_to_tuple(cell)[0] in lines]:
            raise InvalidInputError(
                f"{merged_cells[0]} is merged with other cells. Unmerge them, and fill in each."
            )
        columns = []
        for name, cells in zip(preview[header_index], grid, strict=True):
            values = _convert_cells(list(compress(cells, is_data)))
            columns.append(pd.Series(values, lines, values.dtype, name.strip()))
        return columns
