"""The user's settings, and the table that they describe."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from inspect import signature
from math import inf
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..splitting.counts import resolve_class_priors
from ..validation import BoolArray, IntArray, InvalidInputError, encode_labels, format_values
from .reading.column_schema import KIND_BY_DTYPE
from .reading.formats import Source
from .reading.table import read_as_text, read_table

GOALS = {"decisions": "neg_cost", "ranking": "average_precision", "probabilities": "neg_log_loss"}
READ_OPTIONS = {*signature(read_table).parameters} - {"path", "label", "group", "ignore", "like"}
MIN_EVENTS = 5  # with fewer, no score can be estimated
MAX_MAGNITUDE = 1e150  # beyond which a sum of squares overflows
MINORITY_RATIO = 0.1  # to the majority class, below which a class is a minority by default


class ParameterError(InvalidInputError):
    """A setting must change. A notebook shows the message alone, without a traceback."""

    def _render_traceback_(self) -> list[str]:
        return [str(self)]


@contextmanager
def add_error_context(parameters: str) -> Iterator[None]:
    """Reraise an input error as one line that names the ``parameters``. Others propagate."""
    try:
        yield
    except (InvalidInputError, OSError) as error:
        raise ParameterError(f"{str(error).rstrip('.')}. Check {parameters}.") from None


def require_read_options(read: Mapping[str, Any]) -> None:
    """Catch a misspelt option."""
    if unknown := read.keys() - READ_OPTIONS:
        raise ParameterError(
            f"read takes {format_values(sorted(READ_OPTIONS))}; got {format_values(unknown)}."
        )


@dataclass(frozen=True)
class Settings:
    """The arguments of ``choose_model``, which go into the saved file."""

    path: Path | None  # None for a DataFrame
    label: str
    group: str | None
    time: str | None
    gap: Any
    ignore: Sequence[str]
    rare: Any
    goal: str
    miss_cost: float
    shares: Mapping[str, float] | None
    read: Mapping[str, Any]
    baseline: str | None = None
    duplicates: bool | None = None

    def __post_init__(self) -> None:
        if self.path and not self.path.is_file():
            raise ParameterError(f"There is no file at path={str(self.path)!r}.")
        for role in "label", "group", "time", "baseline":
            name = getattr(self, role)
            if not isinstance(name, str) and (name is not None or role == "label"):
                raise ParameterError(
                    f"{role} must be the name of one column; got {name!r}. To use several, join "
                    "them in a new column."
                )
        if self.duplicates not in (None, True, False):
            raise ParameterError(
                f"duplicates must be None, True or False; got {self.duplicates!r}."
            )
        if isinstance(self.ignore, str):
            raise ParameterError(f"ignore must be a list of columns, such as [{self.ignore!r}].")
        if self.goal not in GOALS:
            raise ParameterError(f"goal must be one of {format_values(GOALS)}; got {self.goal!r}.")
        if not isinstance(self.miss_cost, Real) or not 0 < self.miss_cost < inf:
            raise ParameterError(f"miss_cost must be a number above 0; got {self.miss_cost!r}.")
        require_read_options(self.read)
        if self.gap is not None and self.time is None:
            raise ParameterError(
                f"gap={self.gap!r} is the delay of a label, so it needs a column in time."
            )


@dataclass(frozen=True)
class Table:
    """The rows, by position. An event is a row of one of the ``minority_classes``."""

    X: pd.DataFrame
    y: NDArray[Any]
    groups: IntArray | None
    time: "pd.Series[Any] | None"
    minority_classes: list[Any]
    ignored: pd.DataFrame  # as text
    priors: "pd.Series[float]"  # each class's prevalence in deployment
    positions: Any = None  # of the rows among the data rows, which include unlabelled ones
    baseline: Any = None  # the existing score of each row

    @cached_property
    def class_counts(self) -> "pd.Series[int]":
        """The rows of each class, largest first."""
        return pd.Series(self.y).value_counts()

    @cached_property
    def prevalence(self) -> float:
        """The proportion of events in deployment."""
        return float(self.priors[self.priors.index.isin(self.minority_classes)].sum())

    @cached_property
    def is_event(self) -> BoolArray:
        return np.isin(self.y, self.minority_classes)


def _resolve_minority_classes(
    rare_option: Any, class_counts: "pd.Series[int]", priors: "pd.Series[float]"
) -> list[Any]:
    if rare_option is None:
        is_small = priors < MINORITY_RATIO * priors.max()
        rare_option = list(priors.index[is_small]) or priors[::-1].idxmin()
    classes = class_counts.index.tolist()
    names = rare_option if isinstance(rare_option, list | tuple | set) else [rare_option]
    minority = [_match_class(name, classes) for name in names]
    if not set() < set(minority) < set(classes):
        raise ParameterError(
            f"rare must name some of {format_values(classes, 20)}, not all; got {rare_option!r}."
        )
    class_counts = class_counts[class_counts.index.isin(minority)]
    if class_counts.max() < MIN_EVENTS:
        raise ParameterError(
            f"With {class_counts.max()} rows of {class_counts.index.tolist()[0]!r}, nothing can "
            f"be checked; it takes at least {MIN_EVENTS}. Collect more, or merge classes."
        )
    return list(class_counts.index.tolist())


def _match_class(name: Any, classes: list[Any]) -> Any:
    """The class whose text equals that of ``name``, so that 1 names a file's label "1"."""
    return {str(label): label for label in classes}.get(str(name), name)


def _get_ordered_column(X: pd.DataFrame, role: str, name: str, kinds: str) -> "pd.Series[Any]":
    """The column that ``role`` names, whose dtype must be of one of these ``kinds``."""
    if name not in X:
        raise ParameterError(f"{role}={name!r} is not among the columns {format_values(X, 30)}.")
    if X[name].dtype.kind not in kinds:
        expected = "dates or numbers" if "M" in kinds else "numbers"
        raise ParameterError(
            f"{role}={name!r} must hold {expected}; it holds {KIND_BY_DTYPE[X[name].dtype.kind]}."
        )
    return X[name].reset_index(drop=True)


def load_table(source: Source, settings: Settings) -> Table:
    """Read the table, and check the settings against it."""
    options = settings.read
    time = settings.time
    baseline = settings.baseline
    ignore = settings.ignore
    skipped = [name for name in ignore if name not in (time, baseline)]
    with add_error_context(
        "label, group and ignore. Any other option goes in read, as {'name': value}"
    ):
        X, labels, groups = read_table(
            source, settings.label, settings.group, ignore=skipped, **options
        )
    if labels.nunique() < 2:
        raise ParameterError(f"label={settings.label!r} holds only one class; two are needed.")
    times = None if time is None else _get_ordered_column(X, "time", time, "fM")
    scores = None if baseline is None else _get_ordered_column(X, "baseline", baseline, "f")
    if times is not None and times.hasnans:
        raise ParameterError(
            f"time={time!r} has missing values, so it cannot order the rows. Fill them in."
        )
    # A number in time has no part that recurs, such as a weekday, so it only orders the rows.
    is_time_dropped = times is not None and (time in ignore or times.dtype.kind == "f")
    features = X.drop(columns=[name for name in (baseline, is_time_dropped and time) if name])
    if features.shape[1] == 0:
        raise ParameterError("The table has no features, so there is nothing to fit. Check ignore.")
    ignored = (
        read_as_text(source, list(X.columns), skipped, **options).iloc[X.index]
        if skipped
        else X[[]]
    )
    is_huge = features.select_dtypes("number").abs().replace(inf, 0).max() > MAX_MAGNITUDE
    if is_huge.any():
        raise ParameterError(
            f"Column {is_huge.idxmax()!r} holds numbers beyond {MAX_MAGNITUDE:g}, too large to "
            "compute with. If they mark missing values, empty those cells."
        )
    with add_error_context("label and shares"):
        encoded, shares = encode_labels(labels), settings.shares
        y, classes = encoded.decode(), encoded.get_classes().tolist()
        if isinstance(shares, Mapping):
            shares = {_match_class(name, classes): share for name, share in shares.items()}
        encoded = replace(encoded, classes=classes)
        priors = (
            encoded.totals / len(y) if shares is None else resolve_class_priors(shares, encoded)
        )
    prior_series = pd.Series(priors, classes)
    return Table(
        features.reset_index(drop=True),
        y,
        None if groups is None else pd.factorize(groups)[0],
        times,
        _resolve_minority_classes(settings.rare, pd.Series(y).value_counts(), prior_series),
        ignored.reset_index(drop=True),
        prior_series,
        X.index,
        scores,
    )
