"""Save and load assignment tables. Every later release must open what this one writes."""

import io
import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from ..files import write_atomic
from ..splitting.subsets import SUBSETS
from ..validation import InvalidInputError, format_values


def _is_csv(path: Path) -> bool:
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise InvalidInputError(f"path must end in .csv or .parquet; got {path.name!r}.")
    return path.suffix.lower() == ".csv"


def _to_subset_categorical(column: "pd.Series[Any]") -> "pd.Categorical[str] | None":
    """A level column as a categorical of ``SUBSETS``; None if it holds any other value."""
    categorical = column.astype("category").cat
    # Map old codes to new ones. The last entry is for missing values, whose code is -1.
    unknown_code = len(SUBSETS)
    code_map = [
        SUBSETS.index(name) if name in SUBSETS else unknown_code for name in categorical.categories
    ]
    codes = np.array([*code_map, -1], dtype=np.int8)[categorical.codes.to_numpy()]
    return (
        None
        if (codes == unknown_code).any()
        else pd.Categorical.from_codes(codes, pd.Index(SUBSETS))
    )


def _validate_assignment(table: pd.DataFrame) -> pd.DataFrame:
    """Validate ``table``, and return it with canonical dtypes and a range index named "row"."""
    levels = table.columns[1:]
    if (
        list(table.columns[:1]) == ["fold"]
        and len(levels)
        and table.columns.is_unique
        and all(isinstance(name, str) and name.isidentifier() and name != "row" for name in levels)
        and pd.api.types.is_integer_dtype(table.fold)
    ):
        columns = {name: _to_subset_categorical(table[name]) for name in levels}
        if all(column is not None for column in columns.values()):
            validated_table = pd.DataFrame({"fold": table.fold.to_numpy(np.int64), **columns})
            return validated_table.rename_axis("row")
    raise InvalidInputError(
        "An assignment table has an integer column 'fold', then one column per level, named "
        "like a variable (such as rare_10) and holding 'balanced', 'imbalanced' or missing values; "
        f"got the columns {format_values(table.columns)}."
    )


def _read_csv(path: Path) -> pd.DataFrame:
    """Read with dictionary encoding, so that no string object is created per cell."""
    options = csv.ConvertOptions(auto_dict_encode=True, strings_can_be_null=True)
    return pd.DataFrame(csv.read_csv(path, convert_options=options).to_pandas())


def _write_csv(table: pd.DataFrame, file: io.BytesIO) -> None:
    # R reads NA as missing, but an empty cell as an empty string.
    columns = dict(table.items())
    for level in table.columns[2:]:
        columns[level] = table[level].cat.add_categories("NA").fillna("NA")
    file.write(f"{','.join(table.columns)}\n".encode())  # Arrow would put the names in quotes
    options = csv.WriteOptions(include_header=False, quoting_style="none")
    csv.write_csv(pa.table(columns), file, options)


def load_assignment(path: str | os.PathLike[str]) -> pd.DataFrame:
    """Read what :func:`save_assignment` wrote, indexed by ``row``.

    See Also
    --------
    save_assignment : Writes the file, and has an example.
    """
    path = Path(path).expanduser()
    table = _read_csv(path) if _is_csv(path) else pd.read_parquet(path)
    row_indices = np.arange(len(table))
    if list(table.columns[:1]) != ["row"] or not np.array_equal(table.row, row_indices):
        raise InvalidInputError(
            f"{path.name} is not an assignment table: its first column must be row = 0, 1, 2, ..."
        )
    return _validate_assignment(table.drop(columns="row"))


def save_assignment(
    table: pd.DataFrame, path: str | os.PathLike[str], *, overwrite: bool = False
) -> Path:
    """Write the result of :func:`assign_subsets` as CSV or Parquet, atomically.

    A file that is not itself an assignment table, such as your data, is never replaced.

    Parameters
    ----------
    table : DataFrame
        With its rows in the order of the data. Their positions are saved, not the index.
    path : path
        Ending in ``.csv`` or ``.parquet``.
    overwrite : bool
        Replace a different assignment table. Saving the same one again needs no permission.
        The file keeps its permissions, and a symbolic link is followed.

    See Also
    --------
    load_assignment : Reads it back.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from helpers import assign_subsets, load_assignment, save_assignment
    >>> table = assign_subsets(["pos"] * 140 + ["neg"] * 60, [{"neg": 0.1}], random_state=0)
    >>> with TemporaryDirectory() as directory:
    ...     path = save_assignment(table, Path(directory, "rows.csv"))
    ...     load_assignment(path).equals(table)
    True
    """
    path = Path(path).expanduser()
    table = _validate_assignment(table)
    buffer = io.BytesIO()
    if _is_csv(path):
        _write_csv(table.reset_index(), buffer)
    else:
        table.reset_index().to_parquet(buffer, index=False)
    if write_atomic(path, buffer.getvalue(), replace=False):
        return path
    try:
        if load_assignment(path).equals(table):
            return path
    except ValueError as error:
        raise FileExistsError(
            f"{path} exists and is not an assignment table, so it is kept. Choose another name."
        ) from error
    if not overwrite:
        raise FileExistsError(
            f"{path} holds a different assignment. Choose another name, or pass overwrite=True."
        )
    write_atomic(path, buffer.getvalue())
    return path
