"""Choose a reader by a file's suffix, and return the columns of its table."""

import csv
import gzip
import os
import zlib
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias
from zipfile import BadZipFile

import pandas as pd
from pyarrow import ArrowInvalid
from python_calamine import CalamineError

from ...validation import AnySeries, InvalidInputError, format_values
from . import layout
from .decimal_marks import DecimalMarks
from .delimited import DelimitedReader
from .parquet import get_frame_columns, read_parquet_columns
from .workbooks import WorksheetReader

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame
PARQUET_SUFFIXES, WORKBOOK_SUFFIXES = (".parquet", ".pq"), (".xlsx", ".xlsm")
# Delimited text has too many suffixes to list, so only known other formats are rejected.
UNSUPPORTED_SUFFIXES = """
    .xls .xlsb .ods .numbers .dta .sav .zsav .por .sas7bdat .xpt .rds .rda .rdata .mat .arff
    .feather .arrow .orc .avro .h5 .hdf5 .npy .npz .pkl .pickle .joblib .db .sqlite .mdb .accdb
    .json .jsonl .ipynb .xml .html .htm .pdf .doc .docx .zip .tar .tgz .bz2 .xz .zst .7z .rar
""".split()  # noqa: SIM905
FORMAT_REMEDY = "Save the table as one .csv, .xlsx or .parquet file."
CORRUPT_FILE_ERRORS = (
    csv.Error,
    ArrowInvalid,
    EOFError,
    zlib.error,
    gzip.BadGzipFile,
    BadZipFile,
    CalamineError,
)


def require_source(source: object) -> None:
    if not isinstance(source, str | os.PathLike | pd.DataFrame):
        raise InvalidInputError(
            f"path must name a file, or be a pandas DataFrame; got {type(source)}."
        )


def _require_format(path: Path) -> None:
    if path.is_dir():
        raise InvalidInputError(
            f"path={path.name!r} is a directory. Name a file in it. {FORMAT_REMEDY}"
        )
    name = path.name.lower()
    suffix = Path(name.removesuffix(".gz")).suffix
    if name.endswith(".gz") and suffix in (*PARQUET_SUFFIXES, *WORKBOOK_SUFFIXES):
        raise InvalidInputError(f"{suffix}.gz files are not read. Unpack {path.name} first.")
    if suffix in UNSUPPORTED_SUFFIXES:
        raise InvalidInputError(f"{suffix} files are not read. {FORMAT_REMEDY}")


def _key_by_name(columns: list[AnySeries], source_name: str) -> dict[str, AnySeries]:
    """Validate the columns and key them by name; an unnamed one gets "Unnamed: <index>"."""
    names = [str(column.name) for column in columns]
    if duplicates := [name for name, count in Counter(names).items() if name and count > 1]:
        raise InvalidInputError(
            f"{source_name} has several columns named {format_values(duplicates)}. Give each a "
            "name of its own, in a header of one row."
        )
    if not columns or not len(columns[0]):
        raise InvalidInputError(f"{source_name} has a header but no rows.")
    lines = columns[0].index
    if lines.name == "line" and len(header_rows := layout.find_matching_rows(columns, names)):
        raise InvalidInputError(f"Line {lines[header_rows[0]]} repeats the header. Delete it.")
    columns_by_name = {}
    for index, (name, column) in enumerate(zip(names, columns, strict=True)):
        key = name or f"Unnamed: {index}"
        columns_by_name[f"{key}.0" if not name and key in names else key] = column
    return columns_by_name


@contextmanager
def open_table(
    source: Source,
    label: str | None,
    features: Collection[str],
    *,
    text: Collection[str],
    encoding: str,
    sheet: str | int,
    decimal: str | None = None,
    training_marks: Mapping[str | None, Mapping[str, str]] | None = None,
) -> Iterator[tuple[dict[str, AnySeries], DecimalMarks]]:
    """Yield the table whose header names ``label`` and ``features``; ``text`` stays unparsed.

    An ``InvalidInputError`` raised in the context gets a hint on other sheets or separators.
    ``training_marks`` maps a training file's separator to its decimal marks by column.
    """
    require_source(source)
    expected_names = {*features} if label is None else {label, *features}
    training_marks = training_marks or {}
    marks, hint = DecimalMarks(None, decimal, training_marks.get(None, {})), ""
    if isinstance(source, pd.DataFrame):
        yield _key_by_name(get_frame_columns(source), "The DataFrame"), marks
        return
    path = Path(source).expanduser()
    _require_format(path)
    try:
        if path.suffix.lower() in PARQUET_SUFFIXES:
            columns = read_parquet_columns(path)
        elif path.suffix.lower() in WORKBOOK_SUFFIXES:
            sheet_reader = WorksheetReader(path, sheet)
            hint = sheet_reader.hint
            columns = sheet_reader.read_columns(expected_names, label)
        else:
            reader = DelimitedReader(path, encoding, expected_names, label)
            marks = DecimalMarks(
                reader.separator, decimal, training_marks.get(reader.separator, {})
            )
            columns = reader.read_columns(set(text), marks)
            if len(columns) == 1 and " " in reader.names[0]:
                hint = " Spaces do not separate columns: use commas, as R's write.csv does."
        yield _key_by_name(columns, path.name), marks
    except InvalidInputError as error:
        raise InvalidInputError(f"{error}{hint}") from None
    except UnicodeError as error:
        raise InvalidInputError(
            f"{path.name} is not text in the encoding {encoding}. If it is a text file, save it as "
            "'CSV UTF-8', or name its encoding, such as encoding='cp1252' or encoding='utf-16'. "
            f"If it is in another program's format, open it there. {FORMAT_REMEDY}"
        ) from error
    except CORRUPT_FILE_ERRORS as error:
        raise InvalidInputError(
            f"{path.name} is damaged, or not what its suffix says: {error}"
        ) from error
