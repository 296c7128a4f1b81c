"""``predict_file``: a saved model's predictions for the rows of another file."""

import io
import os
import re
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import numpy as np
import pandas as pd
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell

from ..files import write_atomic
from ..models.inspection import flatten_steps, unwrap_estimator
from ..tables.features import ColumnTypeCoercer
from ..validation import FloatArray, format_values
from .model_file import load_model
from .reading.drift import compute_checksums
from .reading.formats import Source
from .reading.table import read_as_text, read_table
from .settings import ParameterError, add_error_context, require_read_options

NUMBER_PATTERN = r"[+-]?[$€£]?[\d.,][\d., ]*([eE][+-]?\d+)?[%€]?"
# The start of a formula, but not of a signed number.
FORMULA_PATTERN = rf"^(?!{NUMBER_PATTERN}$)(?=\s*[=+\-@])"
MAX_SHEET_ROWS, MAX_SHEET_COLUMNS, MAX_CELL_LENGTH = 1_048_575, 16_384, 32_767  # Excel's limits
# What a workbook must escape: characters that XML lacks, and text that looks like an escape.
CONTROL_PATTERN = r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})"
TIMESTAMP_PATTERN = rb"\d{4}-\d\d-\d\dT[\d:]+Z"
MAX_DATE_Z_SCORE = 2  # standard deviations about the mean date; evenly spread dates reach 1.73
MAX_PROBA_RATIO = 2  # factor by which extrapolation may change a probability


def _serialize_csv(table: pd.DataFrame) -> bytes:
    """Serialize as UTF-8 with a byte-order mark for Excel, and an apostrophe before formulas."""

    def escape_formulas(cells: "pd.Series[str]") -> "pd.Series[str]":
        return cells.astype(object).replace(FORMULA_PATTERN, "'", regex=True)

    table = table.apply(
        lambda column: column if column.dtype.kind != "O" else escape_formulas(column)
    )
    header = escape_formulas(pd.Series(table.columns)).tolist()
    text: str = table.to_csv(index=False, header=header)
    return text.encode("utf-8-sig")


def _serialize_workbook(table: pd.DataFrame) -> bytes:
    """Serialize as .xlsx, with strings typed as text and fixed timestamps for reproducibility."""

    def escape_controls(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        return re.sub(CONTROL_PATTERN, lambda match: f"_x{ord(match[0]):04X}_", value)

    rows = [list(map(escape_controls, row)) for row in [list(table), *table.to_numpy().tolist()]]
    # openpyxl counts the escapes.
    max_length = max(len(str(value)) for row in rows for value in row)
    is_too_large = len(table) > MAX_SHEET_ROWS or table.shape[1] > MAX_SHEET_COLUMNS
    if is_too_large or max_length > MAX_CELL_LENGTH:
        raise ParameterError(
            f"A sheet holds {MAX_SHEET_ROWS:,} rows of {MAX_SHEET_COLUMNS:,} cells, with "
            f"{MAX_CELL_LENGTH:,} characters in each; the result has shape {table.shape} and up to "
            f"{max_length:,} characters. Give out the ending .csv."
        )
    book, timestamped_buffer, output = Workbook(write_only=True), io.BytesIO(), io.BytesIO()
    sheet = book.create_sheet("predictions")

    def make_cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        text_cell = WriteOnlyCell(sheet, value)
        text_cell.data_type = "s"  # or text that starts with = would be a formula
        return text_cell

    for row in rows:
        sheet.append(list(map(make_cell, row)))
    book.save(timestamped_buffer)
    with ZipFile(timestamped_buffer) as source_archive, ZipFile(output, "w") as output_archive:
        for name in source_archive.namelist():
            content = source_archive.read(name)
            if name.startswith("docProps"):
                content = re.sub(TIMESTAMP_PATTERN, b"1980-01-01T00:00:00Z", content)
            output_archive.writestr(ZipInfo(name), content, ZIP_DEFLATED)
    return output.getvalue()


SERIALIZERS = {".csv": _serialize_csv, ".xlsx": _serialize_workbook}


def _require_no_date_extrapolation(model: Any, X: pd.DataFrame, proba: FloatArray) -> None:
    """Raise if a model of version 1 or 2 gets ``proba`` for ``X`` by extrapolating dates.

    Such a model stores only the dates' mean and standard deviation. This mutates it to clip them.
    """
    coercer, *later_steps = flatten_steps(unwrap_estimator(model))
    if not isinstance(coercer, ColumnTypeCoercer) or "limits_" in vars(coercer):
        return
    if not (date_columns := [name for name, kind in coercer.kinds_.items() if kind == "date"]):
        return
    imputer, scaler = later_steps[0].named_transformers_["pipeline"]
    indices = pd.Index(imputer.feature_names_in_).get_indexer(pd.Index(date_columns))
    mean, half_width = scaler.mean_[indices], MAX_DATE_Z_SCORE * scaler.scale_[indices]
    coercer.clipped_, coercer.limits_ = date_columns, (mean - half_width, mean + half_width)
    clipped_proba = model.predict_proba(X)
    has_drifted = (
        np.maximum(proba, clipped_proba) > MAX_PROBA_RATIO * np.minimum(proba, clipped_proba) + 0.01
    )
    if n_rows := has_drifted.any(axis=1).sum():
        raise ParameterError(
            f"This model follows a trend in {format_values(date_columns)} beyond the period that "
            f"it was trained on, which distorts the probabilities of {n_rows:,} row(s). Refit it "
            "with choose_model."
        )


def _warn_unseen_values(caveats: Mapping[str, Any], columns: Mapping[Any, Any]) -> None:
    """Warn for each column named in ``caveats`` in which most values were unseen in training."""
    for name in caveats.keys() & columns.keys():
        is_new = ~np.isin(compute_checksums(map(str, columns[name])), caveats[name]["known"])
        if is_new.mean() > 0.5:
            message = (
                f"{is_new.mean():.0%} of these rows have a new {name!r}. {caveats[name]['said']}"
            )
            warnings.warn(message, UserWarning, stacklevel=3)


def predict_file(
    saved: str | os.PathLike[str],
    path: Source,
    *,
    out: str | os.PathLike[str] | None = None,
    read: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """Predict for every row of a table, with a model that :func:`choose_model` has saved.

    The table needs the same feature columns in the same units. It gets the checks of
    :func:`read_table` with ``like``: a column in which most rows are unlike those of training is
    refused. It also gets a warning if the model did worse on new values of a column, such as a
    patient's number, and most values here are new.

    Parameters
    ----------
    saved : path
        The model. Opening it can run any code, so use only files that you trust, and the
        scikit-learn that saved it.
    path : path or DataFrame
        The new rows.
    out : path, optional
        A new ``.csv`` or ``.xlsx`` file to write the result to. In a CSV, text that a spreadsheet
        would run as a formula gets an apostrophe. Only a workbook keeps ``007`` from showing as 7.
    read : mapping, optional
        Options of :func:`read_table` for this file, such as ``{"encoding": "cp1252"}``. Those of
        the training file are not applied to it. To accept a column that has really changed, pass
        ``{"allow_drift": ["column"]}``.

    Returns
    -------
    DataFrame
        One row for each data row, in order: every column of the file, as text; ``decision``; and
        ``probability_<class>`` for each class. A column of the file with such a name gets the
        suffix ``(given)``. A DataFrame keeps its index and its dtypes; ``out`` gets its columns as
        text, without the index.

    See Also
    --------
    choose_model : Makes the model, and has an example.
    """
    output_path = None if out is None else Path(out).expanduser().resolve()
    if output_path and not (
        output_path.suffix.lower() in SERIALIZERS and output_path.parent.is_dir()
    ):
        raise ParameterError(
            f"out must end in .csv or .xlsx, in a directory that exists; got {str(output_path)!r}."
        )
    require_read_options(read := dict(read or {}))
    with add_error_context("the model's path"):
        content = load_model(Path(saved).expanduser())
    model, like = content["model"], content["read"]["like"]
    with add_error_context("the new file. Any option goes in read, as {'name': value}"):
        X = read_table(path, None, like=like, **read)[0]
    proba = model.predict_proba(X)
    predictions = pd.DataFrame(proba, columns=[f"probability_{label}" for label in model.classes_])
    predictions.insert(0, "decision", model.predict(X))
    input_text = read_as_text(path, list(like), **read)
    _require_no_date_extrapolation(model, X, proba)
    _warn_unseen_values(content.get("caveats", {}), {**input_text, **X})

    def append_predictions(columns: pd.DataFrame) -> pd.DataFrame:
        # The output may be read again, so a name that has the suffix already gets it once more.
        renamed_columns = columns.rename(
            columns=lambda name: name + " (given)" * (name.replace(" (given)", "") in predictions)
        )
        return pd.concat([renamed_columns, predictions.set_axis(columns.index)], axis="columns")

    table = append_predictions(input_text)
    if output_path:
        serialized = SERIALIZERS[output_path.suffix.lower()](table)
        if not write_atomic(output_path, serialized, replace=False):
            raise ParameterError(f"{output_path} exists, and is kept. Choose another name for out.")
    return append_predictions(path) if isinstance(path, pd.DataFrame) else table
