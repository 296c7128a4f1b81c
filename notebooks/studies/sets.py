"""Load the classification tasks that ``sets.csv`` describes. Its lists are split at semicolons."""

import json
import warnings
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd
import rdata

from helpers.splitting.forward import encode_time
from helpers.validation import IntArray

from .datasets import REGISTRY, fetch_file, load_mnist
from .samples import sample_long_tail

SETS = pd.read_csv(Path(__file__).with_name("sets.csv"), index_col="name", keep_default_na=False)
SETS["family"] = SETS.family.mask(SETS.family == "", SETS.index.to_series())
# Used only to test RareEventClassifier, whose constants were fixed without them.
HELD_OUT = pd.read_csv(
    Path(__file__).with_name("held_out_sets.csv"), index_col="name", keep_default_na=False
)
ALL_DATASETS = pd.concat([SETS, HELD_OUT.reindex(columns=SETS.columns, fill_value="")])
BENCHMARKS = SETS.index[SETS.benchmark == "yes"]  # the others serve the study of mistakes alone
PILOT_DATASETS = [  # the benchmarks on which scores had been seen before their protocol was fixed
    *REGISTRY.dataset[REGISTRY.index.str.startswith("pmlb/")],
    *SETS.index[SETS.large == "yes"],
]


class Task(NamedTuple):
    """Features; the classes as codes, 1 for a row that is ``rare_if``; and any groups."""

    X: pd.DataFrame
    y: IntArray
    groups: Any


def _split_list(cell: str) -> list[str]:
    return cell.split(";") if cell else []


def _read_file(path: Path, options: dict[str, Any]) -> pd.DataFrame:
    if path.suffix == ".npz":
        arrays = np.load(path)
        return pd.DataFrame(arrays["X"]).add_prefix("x").assign(y=arrays["y"])
    if path.suffix in (".rda", ".rds"):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Missing constructor for R class")  # dates stay days
            objects = {"": rdata.read_rds(path)} if path.suffix == ".rds" else rdata.read_rda(path)
        (table,) = objects.values()
        return pd.DataFrame(table).rename(columns=str).reset_index(drop=True)
    if path.suffix == ".parquet":
        return pd.read_parquet(path)
    options = {"sep": "\t" if ".tsv" in path.suffixes else ",", **options}
    table = pd.DataFrame(pd.read_csv(path, **options))
    return table.add_prefix("x") if "header" in options else table


def _convert_dtypes(X: pd.DataFrame, categories: str, text: list[str]) -> pd.DataFrame:
    """Numbers as floats, free text joined in the column ``text``, and all else as categories."""
    categorical = _split_list(categories)
    if categories.startswith("all"):
        categorical = list(X.columns.drop(_split_list(categories.partition("all but ")[2])))
    numeric = X.select_dtypes("number").columns.difference(categorical)
    dtypes = {column: float if column in numeric else "category" for column in X.columns.drop(text)}
    typed_columns = X.drop(columns=text).astype(dtypes)
    return (
        typed_columns.assign(text=X[text].fillna("").agg(" ".join, axis=1))
        if text
        else typed_columns
    )


def _load_table(name: str) -> pd.DataFrame:
    metadata = ALL_DATASETS.loc[name].to_dict()
    (file,) = REGISTRY.index[REGISTRY.dataset == name]
    table = _read_file(fetch_file(file), json.loads(metadata["read_csv"] or "{}"))
    if metadata["keep_if"]:
        table = table.query(metadata["keep_if"], engine="python")
    if metadata["derive"]:
        table = cast(pd.DataFrame, table.eval(metadata["derive"], engine="python"))
    return table.reset_index(drop=True)


def load_times(name: str) -> IntArray:
    """Return each row's time index, for a data set that has a temporal order."""
    table, column = _load_table(name), str(SETS.time[name])
    if column == "row order":
        return np.arange(len(table))
    is_number = pd.api.types.is_numeric_dtype(table[column])
    return encode_time(table[column] if is_number else pd.to_datetime(table[column].astype(str)))[0]


def load_task(name: str) -> Task:
    """Load one task, without identifier columns and those that leak the label."""
    if name == "mnist":
        pixels, digits = load_mnist()
        rows = sample_long_tail(digits)
        return Task(pd.DataFrame(pixels[rows]), digits[rows], None)
    metadata, table = ALL_DATASETS.loc[name].to_dict(), _load_table(name)
    labels = table.pop(metadata["label"]).to_frame("y")
    y = labels.eval(metadata["rare_if"], engine="python") if metadata["rare_if"] else labels.y
    keys = _split_list(metadata["group"])
    groups = table.groupby(keys, observed=True, dropna=False).ngroup().to_numpy() if keys else None
    # A further key, such as a year, may stay a feature.
    X = table.drop(columns=[*_split_list(metadata["drop"]), *keys[:1]])
    codes = np.unique(np.asarray(y), return_inverse=True)[1]
    return Task(
        _convert_dtypes(X, metadata["categories"], _split_list(metadata["text"])), codes, groups
    )
