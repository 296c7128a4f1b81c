"""Read the columns of a Parquet file or a DataFrame."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pandas.api.types import infer_dtype
from pyarrow import compute, parquet

from ...validation import AnySeries, InvalidInputError, format_values
from . import layout
from .cells import TEXT_DTYPE


def _count_decoded_bytes(cells: Any) -> int:
    if pa.types.is_dictionary(cells.type):
        lengths = compute.binary_length(cells.dictionary).take(cells.indices)
        return int(compute.sum(lengths).as_py() or 0)
    return int(cells.nbytes)


def _require_size(path: Path) -> None:
    """Check the uncompressed size, without expanding dictionary-encoded text."""
    metadata = parquet.read_metadata(path)
    row_groups = [metadata.row_group(i) for i in range(metadata.num_row_groups)]
    chunks = [group.column(i) for group in row_groups for i in range(group.num_columns)]
    layout.require_size(sum(max(c.total_uncompressed_size, 8 * c.num_values) for c in chunks))

    text_chunks = [chunk for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"]
    names = {chunk.path_in_schema for chunk in text_chunks}
    # Lists and delta-encoded text must be decoded to be measured, a few rows at a time.
    decoded_names = names - set(metadata.schema.to_arrow_schema().names)
    decoded_names |= {
        c.path_in_schema
        for c in text_chunks
        if any("DELTA" in encoding for encoding in c.encodings)
    }
    n_bytes = 0
    with parquet.ParquetFile(path, read_dictionary=list(names - decoded_names)) as file:
        for columns, n_rows in (names - decoded_names, 1 << 20), (decoded_names, 256):
            for batch in file.iter_batches(n_rows, columns=list(columns)) if columns else ():
                n_bytes += sum(map(_count_decoded_bytes, batch.columns))
                layout.require_size(n_bytes)


def _normalize_dtype(cells: AnySeries) -> AnySeries:
    if isinstance(cells.dtype, pd.PeriodDtype):
        return cells.dt.start_time
    if isinstance(cells.dtype, pd.ArrowDtype) and cells.dtype.kind == "M":
        return pd.Series(pa.array(cells).to_pandas().array, cells.index, name=cells.name)
    if cells.dtype == object and infer_dtype(cells) == "decimal":
        # Integers may be identifiers, too long for a float; as text they are unambiguous.
        are_integers = all(cell.as_tuple().exponent >= 0 for cell in cells.dropna())
        return cells if are_integers else cells.astype(float)
    return cells


def read_parquet_columns(path: Path) -> list[AnySeries]:
    """Return the columns, including index levels other than unnamed integer ones."""
    try:
        _require_size(path)
        # In nanoseconds, the default, 9999-12-31 would overflow.
        with parquet.ParquetFile(path, coerce_int96_timestamp_unit="us") as file:
            table = file.read()
    except OSError as error:
        if error.errno:  # from the system; Arrow's own, for damaged content, have no errno
            raise
        raise pa.ArrowInvalid(str(error)) from error
    types: dict[Any, Any] = {pa.string(): TEXT_DTYPE, pa.large_string(): TEXT_DTYPE}
    # With a missing value, integers would become floats, which round a long identifier.
    types |= {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
    frame = table.to_pandas(date_as_object=False, types_mapper=types.get)
    levels = [frame.index.get_level_values(i) for i in range(frame.index.nlevels)]
    columns = [
        (level.name or "", level)
        for level in levels
        if level.name not in frame and (level.name is not None or level.dtype.kind not in "iu")
    ]
    return _convert_columns([*columns, *frame.items()], len(frame))


def get_frame_columns(frame: pd.DataFrame) -> list[AnySeries]:
    """Copy the columns, with rows numbered by position. The index is not a column."""
    if names := [name for name in frame.columns.tolist() if not isinstance(name, str)]:
        raise InvalidInputError(
            f"Column names must be strings; got {format_values(names)}. Use "
            "frame.rename(columns=str), or frame.set_axis(names, axis=1) for a MultiIndex."
        )
    return _convert_columns(frame.infer_objects().copy().items(), len(frame))


def _convert_columns(columns: Iterable[tuple[Any, Any]], row_count: int) -> list[AnySeries]:
    rows = pd.RangeIndex(row_count, name="row")
    return [
        _normalize_dtype(pd.Series(cells.array, rows, cells.dtype, str(name).strip()))
        for name, cells in columns
    ]
