from datetime import date, datetime

import numpy as np
import pandas as pd
import pytest

from helpers import prepare_features, read_table

from .samples import parse_column


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (["05/05/2024", "06/06/2024"], "2024-05-05"),
        (["12/01/2024", "12/13/2024"], "2024-12-01"),
        (["2024-01-02T01:00+02:00", "2024-07-02T01:00+03:00", "3 Jan 2024"], "2024-01-02 01:00"),
        (["25.01.2024 01:00+02:00", "26.01.2024"], "2024-01-25 01:00"),
    ],
)
def test_read_table_unambiguous_dates(read_content, cells, first):
    assert parse_column(read_content, cells)[0] == pd.Timestamp(first)


def test_read_table_text_among_native_dates_raises(make_workbook):
    path = make_workbook([["x"], [date(2024, 1, 2)], [datetime(2024, 3, 4, 5)], ["13/02/2024"]])
    with pytest.raises(ValueError, match=r"'13/02/2024'.* is text among true dates"):
        read_table(path, None)
    expected = [datetime(2024, 1, 2), datetime(2024, 3, 4, 5), datetime(2024, 2, 13)]
    assert read_table(path, None, dayfirst=True)[0].x.tolist() == expected


@pytest.mark.parametrize(
    "date_format",
    [
        "%d/%m/%Y %H:%M",
        "%m/%d/%Y %I:%M %p",
        "%d.%m.%Y, %H:%M:%S",
        "%B %d, %Y %H:%M",
        "%d-%b-%y %H:%M",
    ],
)
def test_read_table_dates_with_times(read_column, date_format):
    times = pd.date_range("1999-12-30 00:05", periods=60, freq="131h")
    assert read_column(times.strftime(date_format)) == list(times)


def test_read_table_ambiguous_year_position_raises(read_column):
    with pytest.raises(ValueError, match=r"'24/01/13' .* year first or last"):
        read_column(["24/01/13", "24/02/25"])
    assert read_column(["24/01/13"], dayfirst=True) == [pd.Timestamp("2013-01-24")]
    assert read_column(["24/01/13", "24/01/98"])[0] == pd.Timestamp("2013-01-24")


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_read_table_keeps_local_hour(tmp_path, suffix):
    frame = pd.DataFrame({"t": pd.date_range("2024-03-08 23:00", periods=4, tz="America/Denver")})
    getattr(frame, f"to_{suffix}")(tmp_path / f"a.{suffix}", index=False)
    X = read_table(tmp_path / f"a.{suffix}", None)[0]
    assert X.t.dt.hour.tolist() == [23] * 4
    prepare = prepare_features().fit(frame)
    np.testing.assert_array_equal(prepare.transform(X), prepare.transform(frame))


def test_read_table_mixed_timezones_converted_to_utc(read_csv_text):
    instants = pd.date_range("2024-01-01", periods=40, freq="h", tz="UTC")
    zones = ["Asia/Tokyo", "America/Los_Angeles"] * 20
    cells = [time.tz_convert(zone).isoformat() for time, zone in zip(instants, zones, strict=True)]
    X = read_csv_text("t\n" + "\n".join(cells))[0]
    assert X.t.tolist() == instants.tz_localize(None).tolist()
    assert read_csv_text(f"t\n{cells[0]}", like=X)[0].t[0] == X.t[0]


@pytest.mark.filterwarnings("error::UserWarning")
def test_read_table_like_converts_to_training_timezone(tmp_path):
    seen = pd.DataFrame({"seen": [pd.Timestamp("2024-01-01 23:00", tz="America/Los_Angeles")]})
    seen.to_parquet(tmp_path / "a.parquet")
    like = read_table(tmp_path / "a.parquet", None)[0]
    seen.seen = seen.seen.dt.tz_convert("UTC")
    seen.to_parquet(tmp_path / "b.parquet")
    seen.to_csv(tmp_path / "b.csv", index=False)
    for name in "b.parquet", "b.csv":
        assert read_table(tmp_path / name, None, like=like)[0].seen[0].hour == 23
