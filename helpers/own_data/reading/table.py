"""Read a table into features, labels and groups."""

import warnings
from collections.abc import Sequence
from difflib import get_close_matches
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ...validation import InvalidInputError, format_values
from .cells import to_text_series
from .column_parsing import apply_schemas, infer_features
from .column_schema import load_schemas, serialize_schemas
from .formats import Source, open_table
from .label_columns import find_unlabelled_rows, parse_groups, parse_labels
from .layout import drop_unnamed_columns


def read_table(
    path: Source,
    label: str | None,
    group: str | None = None,
    *,
    ignore: Sequence[str] = (),
    text: Sequence[str] = (),
    encoding: str = "utf-8-sig",
    decimal: str | None = None,
    dayfirst: bool | None = None,
    sheet: str | int = 0,
    skip_unlabelled: bool = False,
    like: pd.DataFrame | None = None,
    allow_drift: Sequence[str] = (),
) -> tuple[pd.DataFrame, Any, Any]:
    """Read a CSV (any of ``, ; |`` or tab, gzipped or not), ``.xlsx``, Parquet or a DataFrame.

    Labels and groups are read as text, so ``007`` is not ``7``. Anything ambiguous raises a
    ``ValueError`` that names the cell and the remedy. The book's page on files has the rules.

    Parameters
    ----------
    path : path or DataFrame
        The file, whose suffix decides the format. A DataFrame is read by position and without its
        index. Its column names must be strings, and its labels keep their dtype.
    label, group : str
        Names of the label column and, optionally, the group column. For new rows that are yet to
        be predicted, ``label`` is None.
    ignore : list of str
        Columns to leave out, such as identifiers.
    text : list of str
        Columns to keep as categories, though they look like numbers or dates. If the label or
        group is among them, ``NA`` there is a name like any other.
    encoding : str
        Of a text file. The default is UTF-8, with or without a byte-order mark.
    decimal : "." or ",", optional
        Needed only if no number in the file shows which it is.
    dayfirst : bool, optional
        Needed only if no date in a column shows whether 01/02 is in January.
    sheet : str or int
        Of a workbook. A number counts only the sheets that are not hidden.
    skip_unlabelled : bool
        Leave out rows with an empty label, or one like ``NA`` among numbers or yes and no. The
        index then tells which data rows remain.
    like : DataFrame, optional
        Features that this function read earlier; ``X.head(0)`` will do. Just their columns are
        read, each with the type and unit that it had then. A column in which most rows are out of
        range or spelt differently, or all are missing, is refused. Fewer give a ``UserWarning``.
    allow_drift : list of str
        With ``like``, columns whose values have really changed. They are not compared with the
        earlier ones, but must still be of the same type.

    Returns
    -------
    X, y, groups
        Features as floats, dates and text; the labels; and the groups or None.
        ``X.attrs["n_rows"]`` counts the file's data rows, with any that were skipped.

    See Also
    --------
    prepare_features : Turns the features into numbers for a learner.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from helpers import read_table
    >>> with TemporaryDirectory() as directory:
    ...     path = Path(directory, "visits.csv")
    ...     _ = path.write_text("dose;outcome\\n0,5;NA\\n1,5;ill\\n;NA\\n2;ill\\n")
    ...     X, y, _ = read_table(path, "outcome")
    >>> X.dose.tolist(), y.tolist()
    ([0.5, 1.5, nan, 2.0], ['NA', 'ill', 'NA', 'ill'])
    """
    if str in map(type, (ignore, text, allow_drift)) or (label == group and label is not None):
        raise InvalidInputError(
            "allow_drift, ignore and text must be lists, and group must not be the label column; "
            f"got {allow_drift=}, {ignore=}, {text=}, {group=}, {label=}."
        )
    if decimal not in (None, ".", ","):
        raise InvalidInputError(f"decimal must be '.' or ','; got {decimal!r}.")
    role_names = [name for name in (label, group) if name is not None]
    schemas, separator = ({}, None) if like is None else load_schemas(like)
    if like is not None:
        text = [name for name in text if name in role_names]
        text += [name for name, schema in schemas.items() if schema.kind == "text"]
    with open_table(
        path,
        label,
        schemas,
        text=[*role_names, *text],
        encoding=encoding,
        sheet=sheet,
        decimal=decimal,
        training_marks={
            separator: {name: schema.mark for name, schema in schemas.items() if schema.mark}
        },
    ) as (columns, marks):
        required_names = (
            [*role_names, *ignore, *text] if like is None else [*role_names, *schemas, *allow_drift]
        )
        if absent_names := [name for name in required_names if name not in columns]:
            if similar_names := get_close_matches(str(absent_names[0]), map(str, columns), n=1):
                raise InvalidInputError(
                    f"The table has no column {absent_names[0]!r}, but has {similar_names[0]!r}."
                )
            raise InvalidInputError(
                f"The table has no column {absent_names[0]!r}. Its header reads "
                f"{format_values((column.name for column in columns.values()), 30)}. If that is "
                "not the header, add one or delete the lines above the real one; and check the "
                "encoding."
            )
        n_rows = len(next(iter(columns.values())))
        if like is None:
            columns = drop_unnamed_columns(columns, required_names)
            feature_names = [name for name in columns if name not in (*role_names, *ignore)]
        else:
            feature_names = list(schemas)
        columns = {name: columns[name] for name in (*role_names, *feature_names)}
        for name, column in columns.items():
            column.name = name  # for messages about a column that has none in the file

        row_index: pd.Index[Any] = pd.RangeIndex(n_rows)
        y = groups = None
        if label is not None:
            is_unlabelled = find_unlabelled_rows(columns[label], skip_unlabelled, label in text)
            if is_unlabelled.any():
                columns = {name: column[~is_unlabelled] for name, column in columns.items()}
                row_index = pd.Index(np.flatnonzero(~is_unlabelled))
            y = parse_labels(columns[label]).set_axis(row_index)
            if isinstance(path, pd.DataFrame):  # mixed types, as 1 and "1", stay text
                labels = columns[label].infer_objects().set_axis(row_index)
                y = y if labels.dtype == object else labels
        if group is not None:
            groups = parse_groups(columns[group], group in text).set_axis(row_index)

        cells = {name: columns[name] for name in feature_names}
        if like is None:
            features, schemas = infer_features(cells, text, marks, dayfirst)
            separator = marks.separator
        else:
            features, drift_warnings = apply_schemas(cells, schemas, marks, dayfirst, allow_drift)
            if drift_warnings:
                warnings.warn("\n".join(drift_warnings), UserWarning, stacklevel=2)
    line_index = next((column.index for column in cells.values()), row_index)
    # Given the index, pandas need not align them.
    X = pd.DataFrame(features, line_index, copy=False)
    X.index = row_index
    X.attrs = {"n_rows": n_rows, "reading": serialize_schemas(schemas, separator)}
    return X, y, groups


def read_as_text(
    path: Source,
    features: Sequence[str],
    names: Sequence[str] | None = None,
    *,
    encoding: str = "utf-8-sig",
    sheet: str | int = 0,
    **other_options: Any,
) -> pd.DataFrame:
    """Return the columns ``names``, or all, as unparsed text, with ``""`` for missing values.

    The rows are those of ``read_table(path, None, ...)`` with these ``features`` and the same
    options. ``other_options`` do not affect text, and are ignored.
    """
    open_source = partial(open_table, path, None, features, encoding=encoding, sheet=sheet)
    if names is None:
        with open_source(text=()) as (columns, _):
            names = [
                key
                for key, cells in columns.items()
                if cells.name or (to_text_series(cells) != "").any()
            ]
    with open_source(text=[*names, ""]) as (columns, _):
        return pd.DataFrame(
            {name: to_text_series(columns[name]).to_numpy(object) for name in names}, dtype=object
        )
