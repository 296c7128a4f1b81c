"""The schema of each feature, inferred from a training file and stored in ``X.attrs``."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from unicodedata import normalize

import pandas as pd

KIND_BY_DTYPE = {"f": "number", "M": "date", "O": "text"}  # by dtype.kind


@dataclass
class ColumnSchema:
    """How one column is parsed, and its training statistics.

    The field names are keys in ``X.attrs`` of saved models, so they must not change.
    """

    kind: str  # "number", "date" or "text"
    unit: str = ""  # such as kg
    sign: str | None = None  # percent or a currency; "" for neither, and None if not known
    mark: str | None = None  # the decimal mark
    is_duration: bool | None = None  # read as seconds; None if not known
    trailing_minus: bool = False  # 2- is a negative number
    dayfirst: bool | None = None
    zone: str | None = None  # into which times with a zone are converted
    gap_share: float = 0  # proportion of missing values
    known: list[int] | None = None  # checksums of the categories
    mixed_case: list[int] | None = None  # of those such as "ICU east", in lower case
    last_known: int = 2**32  # known is complete up to this checksum
    other_share: float = 0  # expected proportion of new rows with an unseen category
    extent: list[float] | None = None  # minimum and maximum
    central_range: list[float] | None = None  # the 1st and the 99th percentile
    is_monotonic: bool = False  # in row order, as a counter is
    patterns: list[int] | None = None  # checksums of the formats of many categories
    prefix_length: int = 0  # of the common prefix of the categories


def serialize_schemas(schemas: Mapping[str, ColumnSchema], separator: str | None) -> str:
    """Serialize to JSON: pandas deep-copies ``attrs`` at every step, which is free for a string."""
    defaults = vars(ColumnSchema(""))
    columns = {
        name: {key: value for key, value in vars(schema).items() if value != defaults[key]}
        for name, schema in schemas.items()
    }
    return json.dumps({"separator": separator, "columns": columns}, separators=(",", ":"))


def load_schemas(like: pd.DataFrame) -> tuple[dict[str, ColumnSchema], str | None]:
    """Return the schemas of ``like``, with ``kind`` from each dtype, and its file's separator."""
    stored = (
        json.loads(like.attrs["reading"])
        if "reading" in like.attrs
        else _convert_version_1_attrs(like)
    )
    schemas = {}
    for name, dtype in zip(like.columns, like.dtypes, strict=True):
        kind = "number" if dtype.kind in "iufm" else KIND_BY_DTYPE.get(dtype.kind, "text")
        schemas[name] = ColumnSchema(**{**stored["columns"].get(name, {}), "kind": kind})
    return schemas, stored["separator"]


def _convert_version_1_attrs(like: pd.DataFrame) -> dict[str, Any]:
    """Convert the ``attrs`` of models saved by version 0.2.0, which read times as UTC."""
    if "marks" not in like.attrs:
        return {"separator": None, "columns": {}}
    [(separator, mark)] = like.attrs["marks"].items()
    units, dayfirst_by_column = like.attrs["units"], like.attrs["dayfirst"]
    columns = {
        name: {
            "unit": normalize("NFKC", units.get(name, "")),
            "mark": mark,
            "dayfirst": dayfirst_by_column.get(name),
            "zone": "UTC",
        }
        for name in like.columns
    }
    return {"separator": separator, "columns": columns}
