"""Preprocessing of tables with numbers, dates, text and missing values, for any classifier."""

import re
import warnings
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from ..validation import AnySeries, InvalidInputError, format_values, require_columns
from .text_features import MIN_DOCUMENT_FREQUENCY, TOKEN_PATTERN, TextEncoder

INFERRED_TYPES = {  # column type -> results of pandas' infer_dtype; any other result is text
    "number": ["floating", "integer", "mixed-integer-float", "boolean", "decimal"],
    "date": ["date", "datetime", "datetime64", "period"],
    "duration": ["timedelta", "timedelta64"],
}
DATE_PARTS = "month", "day_of_week", "hour"
BOOLEAN_SPELLINGS = {"TRUE": "True", "true": "True", "FALSE": "False", "false": "False"}
MAX_LOW_CARDINALITY = 20  # distinct values
MAX_ONE_HOT_COLUMNS = 1000  # for one feature, by default; the output is dense
MIN_MEAN_WORDS = 3  # per cell of free text
MIN_INFREQUENT_FRACTION = 0.2  # of free-text cells, outside the MAX_LOW_CARDINALITY top values
WORD_PATTERN = re.compile(r"[\W_]*[^\W\d_]\D*")  # a letter, and no digit
MAX_SAMPLED_TEXTS = 1000  # distinct values in which words are counted
MIN_SEASONAL_DAYS = 730  # the span needed to distinguish seasonality from a trend
EPOCH, DAY = np.datetime64(0, "s"), np.timedelta64(1, "D")  # nanoseconds overflow at 9999-12-31


def to_frame(X: Any) -> pd.DataFrame:
    frame = X.to_pandas() if hasattr(X, "to_pandas") else pd.DataFrame(X)
    frame = frame.set_axis([str(name) for name in frame.columns.tolist()], axis="columns")
    if not frame.columns.is_unique:
        duplicate_names = frame.columns[frame.columns.duplicated()].unique()
        raise InvalidInputError(
            f"X has several columns named {format_values(duplicate_names)}. Rename them."
        )
    return frame


def select_columns(X: Any, names: list[str]) -> pd.DataFrame:
    """The columns of ``X`` that a model was trained on."""
    frame = to_frame(X)
    require_columns(names, frame.columns)
    return frame[names]


def _has_numeric_dtype(frame: pd.DataFrame) -> list[bool]:
    """For each column, whether its dtype is numeric or boolean."""
    return [dtype.kind in "biuf" for dtype in frame.dtypes.tolist()]


def infer_column_type(column: AnySeries) -> str:
    if isinstance(column.dtype, pd.CategoricalDtype | pd.StringDtype):
        return "text"
    if column.isna().all():  # the type is unknown, and text accepts any later value
        return "text"
    inferred_type = pd.api.types.infer_dtype(column.dropna().to_numpy())
    return next(
        (column_type for column_type, names in INFERRED_TYPES.items() if inferred_type in names),
        "text",
    )


def strip_zero_decimals(text: str, zeros: str = r"\.0") -> str:
    """``1`` for ``1.0``. Integers become floats when their column has a missing value."""
    return re.sub(rf"^(-?\d+){zeros}$", r"\1", text) if text.endswith("0") else text


def _to_strings(column: AnySeries) -> AnySeries:
    """The column as strings, with "" for missing values. Each distinct value is converted once."""
    # Among objects, True and 1 would count as one value.
    codes, values = pd.factorize(column.astype("string") if column.dtype == object else column)
    text = pd.Series(values.astype(object), dtype=object).astype("string")
    normalized = (
        BOOLEAN_SPELLINGS.get(value) or strip_zero_decimals(value) for value in text.tolist()
    )
    spellings = np.array([*normalized, ""], dtype=object)
    return pd.Series(spellings[codes], column.index, dtype=object)  # missing values have code -1


def _convert_column(name: str, column: AnySeries, column_type: str) -> dict[str, AnySeries]:
    """Convert to floats or strings, keyed by output name. A date adds its ``DATE_PARTS``."""
    if column_type == "text":
        return {name: _to_strings(column)}
    # pandas would parse numbers as nanoseconds.
    if column_type in ("date", "duration") and infer_column_type(column) == "number":
        raise TypeError("now it holds numbers")
    if not isinstance(column.dtype, np.dtype) or column.dtype == object:
        column = column.astype(object).where(column.notna(), None)
    if column_type == "number":
        return {name: column.astype(float).replace([np.inf, -np.inf], np.nan)}
    if column_type == "duration":
        return {name: pd.to_timedelta(column) / DAY}
    if pd.api.types.infer_dtype(column.dropna()) == "period":
        column = column.map(lambda period: period.start_time, "ignore")
    dates = pd.to_datetime(column, format="ISO8601").dt.tz_localize(None)
    parts = {f"{name} ({part})": getattr(dates.dt, part).astype(float) for part in DATE_PARTS}
    return {name: (dates - EPOCH) / DAY, **parts}


def _to_float_block(numbers: pd.DataFrame) -> pd.DataFrame:
    """Numeric columns as one float block, with NaN for infinite values."""
    values = numbers.astype(float).to_numpy().copy(order="F")
    values[~np.isfinite(values)] = np.nan  # R's own NaN too, which np.fmin does not skip
    return pd.DataFrame(values, numbers.index, numbers.columns, copy=False)


# Part of the saved model's format: if it is renamed or moved, list it in stored_names.py.
class ColumnTypeCoercer(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[misc, call-arg]
    """Learns each column's type, so that a single row is converted as it would be in a batch.

    Dates are clipped to the training range, and with ``clip_numbers`` so are numbers. Of the date
    column named ``time``, only the periodic parts are kept.
    """

    # As in a saved model of version 1 or 2, which keeps its probabilities.
    time: str | None = None
    clip_numbers = False
    clipped_: Sequence[str] = ()

    def __init__(self, time: str | None = None, clip_numbers: bool = False) -> None:
        self.time = time
        self.clip_numbers = clip_numbers

    def fit(self, X: Any, y: Any = None) -> Self:
        frame = to_frame(X)
        is_number = frame.notna().any() & np.array(_has_numeric_dtype(frame), dtype=bool)
        self.kinds_ = {
            str(name): "number" if has_number_dtype else infer_column_type(frame[name])
            for name, has_number_dtype in is_number.items()
        }
        names = []
        for name, column_type in self.kinds_.items():
            names.append(name)
            if column_type == "date":
                names += [f"{name} ({part})" for part in DATE_PARTS]
        if duplicate_names := [name for name, count in Counter(names).items() if count > 1]:
            raise InvalidInputError(
                f"{format_values(duplicate_names)} collides with a derived date feature. Rename "
                "it in X."
            )
        self.names_, self.clipped_ = np.array(names, dtype=object), []
        if self.clip_numbers or "date" in self.kinds_.values():
            table = self.transform(frame)
            if self.kinds_.get(str(self.time)) == "date":
                is_short_span = table[self.time].max() - table[self.time].min() < MIN_SEASONAL_DAYS
                names = [
                    name
                    for name in names
                    if name not in (self.time, is_short_span and f"{self.time} (month)")
                ]
            clipped_types = ("date", "number", "duration") if self.clip_numbers else ("date",)
            self.clipped_ = [
                name for name in names if self.kinds_.get(name, "date") in clipped_types
            ]
            values = table[self.clipped_].to_numpy(float)
            self.limits_ = np.fmin.reduce(values), np.fmax.reduce(values)
            self.names_ = np.array(names, dtype=object)
        return self

    def transform(self, X: Any) -> pd.DataFrame:
        table = self._convert_columns(select_columns(X, list(self.kinds_)))
        if self.clipped_:
            table.loc[:, self.clipped_] = table[self.clipped_].to_numpy().clip(*self.limits_)
        return table

    def _convert_columns(self, frame: pd.DataFrame) -> pd.DataFrame:
        # A wide table is mostly numbers, which are converted as one block for speed.
        numeric_names = [name for name, kind in self.kinds_.items() if kind == "number"]
        numbers = frame[numeric_names].infer_objects()
        block = _to_float_block(numbers.loc[:, _has_numeric_dtype(numbers)])
        block_names = set(block.columns.tolist())
        other_columns: dict[str, AnySeries] = {}
        for name, column_type in self.kinds_.items():
            if name in block_names:
                continue
            try:
                other_columns |= _convert_column(name, frame[name], column_type)
            except (TypeError, ValueError) as error:
                raise InvalidInputError(
                    f"Column {name!r} held a {column_type} in training: {error}"
                ) from error
        if not other_columns:
            return block
        return pd.concat([block, pd.DataFrame(other_columns)], axis="columns")[self.names_]

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        return self.names_

    def set_output(self, *, transform: str | None = None) -> Self:
        """Do nothing: the next step needs a pandas DataFrame, whatever the pipeline's output."""
        return self


def is_free_text(column: AnySeries) -> bool:
    """Whether a column is free text: too varied for one-hot columns, and made of words.

    A few repeated phrases are categories. So are identifiers, and names of one or two words.
    """
    if infer_column_type(column) != "text":
        return False
    codes, values = pd.factorize(column)
    texts = pd.Series(values.astype(object), dtype=object).astype(str)
    counts = pd.Series(np.bincount(codes[codes >= 0], minlength=len(texts)))[texts != ""]
    infrequent = counts.sort_values(ascending=False, kind="stable").iloc[MAX_LOW_CARDINALITY:]
    if infrequent.empty or infrequent.sum() < MIN_INFREQUENT_FRACTION * counts.sum():
        return False
    sample = infrequent.sample(min(MAX_SAMPLED_TEXTS, len(infrequent)), random_state=0)
    sampled_texts = texts[sample.index].tolist()
    # A word is a whitespace-delimited token without digits, which excludes most identifiers.
    n_words = [
        sum(bool(WORD_PATTERN.fullmatch(token)) for token in text.split()) for text in sampled_texts
    ]
    if np.mean(n_words) < MIN_MEAN_WORDS:
        return False
    analyzer = CountVectorizer(token_pattern=TOKEN_PATTERN).build_analyzer()
    sampled_texts += texts[counts.index.difference(infrequent.index)].tolist()
    document_frequencies = Counter(term for text in sampled_texts for term in set(analyzer(text)))
    return sum(n_rows >= MIN_DOCUMENT_FREQUENCY for n_rows in document_frequencies.values()) >= 2


# Part of the saved model's format: if it is renamed or moved, list it in stored_names.py.
def _select_text_columns(frame: pd.DataFrame) -> list[str]:
    text_columns = frame.select_dtypes(exclude="number")
    return [name for name in text_columns.columns if is_free_text(text_columns[name])]


# Part of the saved model's format: if it is renamed or moved, list it in stored_names.py.
def _select_category_columns(frame: pd.DataFrame) -> list[str]:
    text_columns = frame.select_dtypes(exclude="number")
    return [name for name in text_columns.columns if not is_free_text(text_columns[name])]


# Part of the saved model's format: if it is renamed or moved, list it in stored_names.py.
def _select_by_cardinality(frame: pd.DataFrame, *, high: bool) -> list[str]:
    """The category columns with over ``MAX_LOW_CARDINALITY`` values if ``high``, else the rest."""
    names = [
        name
        for name in _select_category_columns(frame)
        if (frame[name].nunique() > MAX_LOW_CARDINALITY) == high
    ]
    for name in names:
        if (n_recurring := (frame[name].value_counts() > 1).sum()) >= MAX_ONE_HOT_COLUMNS:
            warnings.warn(
                f"Column {name!r} has {n_recurring:,} recurring categories, and all but "
                f"{MAX_ONE_HOT_COLUMNS - 1} are merged. Set max_categories in prepare_features, or "
                "use RareEventClassifier, which keeps them all.",
                stacklevel=2,
            )
    return names


def make_numeric_pipeline() -> Pipeline:
    """Median imputation with missing indicators, then standardization."""
    imputer = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
    return make_pipeline(imputer, StandardScaler())


def prepare_features(*, max_categories: int | None = None) -> Pipeline:
    """A first pipeline step for a table of numbers, dates, durations, text and missing values.

    A date becomes a day count, month, weekday and hour, each clipped to the training range.
    Numbers are standardised, with median imputation and an indicator. Text is one-hot encoded. A
    column of free text becomes TF-IDF weights, reduced to at most 100 standardised components. Text
    is free text if a fifth or more of its non-empty cells lie outside its 20 most frequent values,
    and those average three words or more, with spaces between them. All of it is learnt from the
    training rows, and so is each column's type.

    Parameters
    ----------
    max_categories : int, optional
        The most one-hot columns for one feature; the rarest categories share one. By default every
        category gets a column, except that among more than 20, those that occur once share one. The
        output is dense, so beyond 1,000 columns the rarest are merged, with a warning.

    See Also
    --------
    read_table : Reads a file into such a table.

    Examples
    --------
    >>> import pandas as pd
    >>> from helpers import prepare_features
    >>> X = pd.DataFrame({"age": [30, None, 50], "ward": ["north", "south", "north"]})
    >>> prepare_features().fit(X).get_feature_names_out().tolist()
    ['age', 'missingindicator_age', 'ward_north', 'ward_south']
    """
    one_hot = partial(OneHotEncoder, handle_unknown="infrequent_if_exist", sparse_output=False)
    encoders: list[Any] = [(one_hot(max_categories=max_categories), _select_category_columns)]
    if max_categories is None:
        recurring_encoder = one_hot(max_categories=MAX_ONE_HOT_COLUMNS, min_frequency=2)
        encoders = [
            (one_hot(), partial(_select_by_cardinality, high=False)),
            (recurring_encoder, partial(_select_by_cardinality, high=True)),
        ]
    columns = make_column_transformer(
        (TextEncoder(), _select_text_columns),
        (make_numeric_pipeline(), make_column_selector(dtype_include="number")),
        *encoders,
        verbose_feature_names_out=False,
    )
    return make_pipeline(ColumnTypeCoercer(), columns)
