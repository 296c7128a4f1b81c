from datetime import date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from helpers import read_table
from helpers.own_data.reading import layout
from helpers.own_data.reading.table import read_as_text

from .samples import CLEAN_Y


def test_read_table_parquet_categorical_and_duration(tmp_path):
    columns = {
        "code": pd.Categorical(["250.1", "250.10"] * 2),
        "stay": pd.to_timedelta([1] * 4, "min"),
    }
    pd.DataFrame({**columns, "y": CLEAN_Y}, index=[[0, 0, 1, 1], [0, 1, 0, 1]]).to_parquet(
        tmp_path / "a.parquet"
    )
    X, _, _ = read_table(tmp_path / "a.parquet", "y")
    assert X.to_dict("list") == {"code": ["250.1", "250.10"] * 2, "stay": [60] * 4}


def test_read_table_parquet_float_labels_and_timezone(tmp_path):
    seen = pd.Timestamp("2024-01-01 09:00", tz="Asia/Tokyo")
    pd.DataFrame({"seen": seen, "y": [0.0, 1.0] * 2}).to_parquet(tmp_path / "a.parquet")
    result, y, _ = read_table(tmp_path / "a.parquet", "y")
    assert y.tolist() == ["0", "1"] * 2
    assert result.seen[0] == pd.Timestamp("2024-01-01 09:00")


def test_read_table_corrupt_or_absent_parquet_raises(tmp_path):
    with pytest.raises(FileNotFoundError):
        read_table(path := tmp_path / "a.parquet", None)
    pd.DataFrame({"x": range(100)}).to_parquet(path)
    path.write_bytes(b"PAR1" + b"\xff" * 50 + path.read_bytes()[54:])
    with pytest.raises(ValueError, match="is damaged"):
        read_table(path, None)


PARQUET_TYPE_CASES = {
    "periods": (pd.period_range("2024-01", periods=1, freq="M"), datetime(2024, 1, 1)),
    "dates": ([date(2024, 1, 2)], datetime(2024, 1, 2)),
    "decimals": ([Decimal("1.250")], 1.25),
    "integer decimals": ([Decimal(1250)], 1250),
    "integers with missing values": (pd.array([7, None], "Int64"), 7),
    "booleans with missing values": ([True, None], "True"),
}


@pytest.mark.parametrize(("cells", "first"), PARQUET_TYPE_CASES.values(), ids=PARQUET_TYPE_CASES)
def test_read_table_parquet_types(tmp_path, cells, first):
    pd.DataFrame({"x": cells}).to_parquet(tmp_path / "a.parquet")
    assert read_table(tmp_path / "a.parquet", None, decimal=",")[0].x[0] == first


def test_read_table_unnamed_text_index_raises(tmp_path):
    pd.DataFrame({"x": [1, 2]}, index=["Ada", "Bob"]).to_parquet(tmp_path / "a.parquet")
    with pytest.raises(ValueError, match="no name, but is filled: 'Ada'"):
        read_table(tmp_path / "a.parquet", None)


def test_read_table_int96_maximum_date(tmp_path):
    table = pa.table({"until": [datetime(9999, 12, 31)]})
    parquet.write_table(table, tmp_path / "a.parquet", use_deprecated_int96_timestamps=True)
    assert read_table(tmp_path / "a.parquet", None)[0].until[0] == datetime(9999, 12, 31)


COMPRESSED_TEXT_CASES = {
    "a dictionary": ("a" * 1000, {}),
    "delta encoding": (
        "a" * 1000,
        {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"},
    ),
    "lists": (["a" * 1000], {}),
}


@pytest.mark.parametrize(
    ("cell", "options"), COMPRESSED_TEXT_CASES.values(), ids=COMPRESSED_TEXT_CASES
)
def test_read_table_size_limit_counts_repeated_text(tmp_path, monkeypatch, cell, options):
    parquet.write_table(pa.table({"x": [cell] * 1000}), tmp_path / "a.parquet", **options)
    monkeypatch.setattr(layout, "MAX_BYTES", 1_100_000)
    assert len(read_table(tmp_path / "a.parquet", None)[0]) == 1000
    monkeypatch.setattr(layout, "MAX_BYTES", 900_000)
    with pytest.raises(ValueError, match="GB unpacked"):
        read_table(tmp_path / "a.parquet", None)


def test_read_table_long_identifiers_with_null_stay_exact(tmp_path):
    patients = [10**18 + i for i in range(4)]
    columns = {
        "patient": [*patients, None],
        "y": ["a", "b", "a", "b", None],
        "x": [1, 2, 3, None, 5],
    }
    parquet.write_table(pa.table(columns), tmp_path / "a.parquet")
    X, _, groups = read_table(tmp_path / "a.parquet", "y", "patient", skip_unlabelled=True)
    assert groups.tolist() == list(map(str, patients))
    np.testing.assert_array_equal(X.x, [1, 2, 3, np.nan])


LABELS = [[0, 1], [False, True], ["a", "b"], pd.Categorical([2, 1]), pd.array([0, 1], "Int8")]


@pytest.mark.parametrize("labels", LABELS, ids=["int", "bool", "text", "category", "nullable"])
def test_read_table_frame_keeps_label_dtype(labels):
    frame = pd.DataFrame({"x": [0.5, 1.5], "id": [7, 8], "y": labels}).iloc[[1, 0, 0, 1]]
    X, y, groups = read_table(frame.rename_axis("key"), "y", "id")
    pd.testing.assert_series_equal(y, frame.y.reset_index(drop=True))
    pd.testing.assert_frame_equal(X, frame[["x"]].reset_index(drop=True))
    assert groups.tolist() == ["8", "7", "7", "8"]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [([True, None, False, True, False], [True, False] * 2), ([1, None, 2, "1", 2], ["1", "2"] * 2)],
)
def test_read_table_frame_skips_unlabelled(labels, expected):
    frame = pd.DataFrame({"x": range(5), "y": labels}, index=list("edcba"))
    X, y, _ = read_table(frame, "y", skip_unlabelled=True)
    assert X.index.tolist() == y.index.tolist() == [0, 2, 3, 4]
    assert y.tolist() == expected


def test_read_table_frame_infers_object_dtype():
    frame = pd.DataFrame({"stay": [timedelta(hours=1), timedelta(days=1)]}, dtype=object)
    assert read_table(frame, None)[0].stay.tolist() == [3600, 86_400]


def test_read_table_frame_is_not_modified():
    frame = pd.DataFrame({" x": [0.5, 1.5], "code": [7, 8], "id": ["007", None]}, index=[3, 3])
    original = frame.copy()
    X = read_table(frame, None, ignore=["id"], text=["code"])[0]
    assert X.to_dict("list") == {"x": [0.5, 1.5], "code": ["7", "8"]}
    X.iloc[0, 0] = 9
    assert read_as_text(frame, list(X), ["id"]).id.to_dict() == {0: "007", 1: ""}
    pd.testing.assert_frame_equal(frame, original)


@pytest.mark.parametrize("backend", ["numpy_nullable", "pyarrow"])
def test_read_table_frame_accepts_extension_dtypes(backend):
    times = pd.to_datetime(["2024-01-01 23:00", None, "2024-02-01 08:00"])
    columns = {"n": [1, None, 3], "x": [0.5, 1, None], "s": ["a", None, "b"], "t": times}
    frame = pd.DataFrame(columns).assign(zoned=times.tz_localize("Asia/Tokyo"), d=times - times[0])
    converted = frame.convert_dtypes(dtype_backend=backend)
    X = read_table(converted.assign(day=pd.array(times.date, "date32[pyarrow]")), None)[0]
    pd.testing.assert_frame_equal(X, read_table(frame.assign(day=times.floor("D")), None)[0])


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (pd.DataFrame(np.eye(2)), r"must be strings; got 0, 1. Use frame.rename\(columns=str\)"),
        (pd.DataFrame({("a", "b"): [1]}), "MultiIndex"),
        (pd.DataFrame(np.eye(2), columns=["a", "a"]), "several columns named 'a'"),
        (pd.DataFrame({"a": []}), "no rows"),
    ],
)
def test_read_table_frame_refuses_invalid_columns(frame, cause):
    with pytest.raises(ValueError, match=cause):
        read_table(frame, None)
