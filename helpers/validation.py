"""Validate labels and groups, and encode them as small integers."""

from collections.abc import Container, Iterable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

IntArray: TypeAlias = NDArray[np.integer[Any]]
FloatArray: TypeAlias = NDArray[np.float64]
BoolArray: TypeAlias = NDArray[np.bool_]
AnySeries: TypeAlias = "pd.Series[Any]"
Column: TypeAlias = Any  # a list, array, Series or one-column frame


class InvalidInputError(ValueError):
    """An invalid argument, with the cause and the remedy. Any other error is a bug."""


@dataclass(frozen=True)
class EncodedLabels:
    """Labels coded in order of first appearance, so that renaming classes never changes a split.

    ``codes`` (n_samples,) indexes ``classes``; ``totals`` (n_classes,) is the row count per class.
    """

    codes: IntArray
    classes: list[Any]
    totals: NDArray[Any]

    def __len__(self) -> int:
        return len(self.codes)

    def get_classes(self) -> NDArray[Any]:
        """The classes as numbers or strings, the only label types that scikit-learn accepts."""
        if all(isinstance(label, Real) for label in self.classes):
            return np.array(self.classes)
        return np.array([str(label) for label in self.classes])

    def decode(self) -> NDArray[Any]:
        """Each row's label, in the dtype of ``get_classes``."""
        return np.asarray(self.get_classes()[self.codes])

    def get_code(self, label: Any, parameter_name: str) -> int:
        """The code of class ``label``, which was passed as the argument ``parameter_name``."""
        if label not in self.classes:
            raise InvalidInputError(
                f"{parameter_name} names {label!r}, which is no class. "
                f"The classes are {format_values(self.classes, 20)}."
            )
        return self.classes.index(label)


def count_rows(X: Any) -> int | None:
    """The number of rows in an array, frame, sparse matrix or list; None for None."""
    if X is None:
        return None
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def format_values(values: Iterable[Any], max_count: int = 8) -> str:
    """Join the reprs of the first ``max_count`` values, for a message."""
    values = list(values)
    text = ", ".join(repr(value) for value in values[:max_count])
    return text if len(values) <= max_count else f"{text}, ... ({len(values):,} in all)"


def check_integer(value: Any, name: str, min_value: int) -> int:
    """Return the argument ``name`` as an int; raise unless it is an integer >= ``min_value``."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < min_value:
        raise InvalidInputError(
            f"{name} must be a whole number of at least {min_value}; got {value!r}."
        )
    return int(value)


def require_columns(expected: Iterable[str], actual: Container[str]) -> None:
    """Raise unless ``X``, with the column names ``actual``, has all those of training."""
    if missing := [name for name in expected if name not in actual]:
        raise InvalidInputError(
            f"X lacks the column(s) {format_values(missing)}, which it had in training."
        )


def _validate_and_factorize(
    column: Column, name: str, n_rows: int | None, allow_missing: bool
) -> tuple[IntArray, Any]:
    """Validate ``column``, and return its codes and its unique values in its own array type."""
    if hasattr(column, "to_pandas"):  # polars or Arrow, whose strings NumPy would copy one by one
        column = column.to_pandas()
    if isinstance(column, list | tuple | range):
        column = np.array(column, dtype=object)  # or NumPy casts a NaN among strings to "nan"
    elif isinstance(column, np.ma.MaskedArray):
        column = np.where(np.ma.getmaskarray(column), np.array(None), column.data)
    elif not isinstance(column, pd.Series | pd.DataFrame | pd.api.extensions.ExtensionArray):
        column = np.asarray(column)
    if column.ndim == 2 and column.shape[1] == 1:
        column = column.iloc[:, 0] if isinstance(column, pd.DataFrame) else column[:, 0]
    if column.ndim != 1:
        raise InvalidInputError(
            f"{name} must be one column, a value per row; got shape {column.shape}."
        )
    if n_rows is not None and len(column) != n_rows:
        raise InvalidInputError(f"Lengths differ: {name} has {len(column):,} rows, not {n_rows:,}.")
    if len(column) == 0:
        raise InvalidInputError(f"{name} has no rows.")
    codes, uniques = pd.factorize(column, size_hint=1024)  # the default reserves 34 MB
    if not allow_missing and codes.min() < 0:
        missing_rows = np.flatnonzero(codes < 0)
        raise InvalidInputError(
            f"{name} has {len(missing_rows):,} missing value(s), first at row index "
            f"{format_values(missing_rows[:5].tolist())}. Impute them or drop those rows."
        )
    if uniques.dtype == object or isinstance(uniques.dtype, pd.CategoricalDtype):
        _require_distinct_strings(pd.Index(np.asarray(uniques)), name)
    return codes, uniques


def _require_distinct_strings(values: "pd.Index[Any]", name: str) -> None:
    if values.inferred_type.startswith("mixed"):
        ambiguous_values = values[values.map(str).duplicated(keep=False)]
        if len(ambiguous_values):
            raise InvalidInputError(
                f"{name} holds {format_values(ambiguous_values)} as both text and number. Use one "
                "type."
            )


def factorize_column(
    column: Column, name: str, n_rows: int | None = None, *, allow_missing: bool = False
) -> tuple[IntArray, "pd.Index[Any]"]:
    """Code by first appearance. A missing value is an error, or -1 with ``allow_missing``."""
    codes, uniques = _validate_and_factorize(column, name, n_rows, allow_missing)
    return codes, pd.Index(np.asarray(uniques))


def encode_labels(y: Column, n_rows: int | None = None) -> EncodedLabels:
    """Encode ``y``, which must be categorical with at least two classes."""
    codes, uniques = factorize_column(y, "y", n_rows)
    classes = uniques.tolist()
    fractional_labels = [label for label in classes if isinstance(label, Real) and label % 1 != 0]
    if fractional_labels or (len(codes) > 20 and len(classes) > len(codes) / 2):
        raise InvalidInputError(
            f"y looks continuous or like an identifier, not like class labels: it has "
            f"{len(classes):,} distinct values in {len(codes):,} rows, such as "
            f"{format_values((fractional_labels or classes)[:3])}. Bin it into classes first."
        )
    if len(classes) == 1:
        raise InvalidInputError(f"y has only one class, {classes[0]!r}; at least two are needed.")
    return EncodedLabels(
        codes.astype(np.min_scalar_type(-len(classes))), classes, np.bincount(codes)
    )


def encode_groups(groups: Column, n_rows: int) -> IntArray | None:
    """Encode ``groups`` as integers from 0; None for None."""
    return (
        None
        if groups is None
        else _validate_and_factorize(groups, "groups", n_rows, allow_missing=False)[0]
    )


def compute_contingency(
    row_codes: IntArray, column_codes: IntArray, shape: tuple[int, int]
) -> IntArray:
    """The contingency table of two code arrays, with the given ``shape``."""
    flat_indices = row_codes.astype(np.intp) * shape[1] + column_codes
    return np.bincount(flat_indices, minlength=shape[0] * shape[1]).reshape(shape)
