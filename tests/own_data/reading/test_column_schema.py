import pickle

import pandas as pd
import pytest

from helpers import read_table

from .samples import CLEAN_CSV, make_csv

TRAINING_CSV = (
    "nr;seen;steps;weight;code;y\n1;31.12.2023;1.234,5;73,7 kg;01;a\n2;02.01.2024;7;8 kg;x;a\n"
)


@pytest.fixture
def read_new_row(read_content):
    like = read_content(TRAINING_CSV, label="y", group=None, ignore=["nr"])[0].head(0)
    return lambda row, separator=";", **options: read_content(
        f"code;weight;steps;seen\n{row}\n".replace(";", separator),
        label=None,
        group=None,
        like=like,
        **options,
    )[0]


def test_read_table_like_single_row(read_new_row):
    expected = {"seen": pd.Timestamp("2023-04-03"), "steps": 7730, "weight": 70, "code": "01"}
    assert read_new_row("01;70 kg;7.730;03.04.2023").to_dict("records") == [expected]
    empty = read_new_row("01;NA;;-")
    assert empty.dtypes.equals(read_new_row("01;70 kg;7.730;03.04.2023").dtypes)
    assert empty.isna().sum().tolist() == [1, 1, 1, 0]


def test_read_table_like_new_file_format_takes_precedence(read_new_row):
    result = read_new_row("01;70.5 kg;7.730;04/13/2023").iloc[0]
    assert result.tolist() == [pd.Timestamp("2023-04-13"), 7.73, 70.5, "01"]
    assert read_new_row("01;70 kg;7.730;03.04.2023", separator=",").steps[0] == 7.73
    assert read_new_row("01;70 kg;7;03.04.2023", dayfirst=False).seen[0].month == 3


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("01;162,5 lb;5;31.12.2023", "'weight' was .*'number in kg', but is now 'number in lb'"),
        ("01;70 kg;5;45291", "'seen' was .*'date', but is now 'number'"),
        ("01;70 kg;<5;31.12.2023", "'steps' was .*'number', but is now 'text', with '<5'"),
    ],
)
def test_read_table_like_changed_column_raises(read_new_row, row, message):
    with pytest.raises(ValueError, match=message):
        read_new_row(row)


def test_read_table_like_ignores_unused_columns(read_content):
    like = read_content(CLEAN_CSV, ignore=["dose"])[0]
    invalid_content = CLEAN_CSV + "".join(
        f"9,{i},2024-01-02,north,NA\n" for i in [*range(30), "<5"]
    )
    assert read_content(invalid_content, label=None, group=None, like=like)[0].head(4).equals(like)
    with pytest.raises(ValueError, match="no column 'seen'"):
        read_content(CLEAN_CSV.replace("seen", "met"), like=like)


ROUND_TRIP_CASES = {
    "durations among words": (make_csv(["3 years", "4 years", "new", "more than 7"] * 3), {}),
    "a few numbers and a word": (make_csv(["0", "1", "2", "3+"] * 3), {}),
    "an ignored cell of two lines": (
        "x,note,y\n" + '1,"seen\nagain, twice, thrice",a\n2,"a, b\nc, d",b\n' * 2,
        {"ignore": ["note"]},
    ),
    "a given decimal mark": (make_csv(["1.250", "2.500"] * 2, ","), {"decimal": ","}),
    "a given mark that another column contradicts": (
        "x;z;y\n" + "1.250;0.5;a\n" * 2,
        {"decimal": ","},
    ),
    "points beside quoted commas": ("x,z,y\n" + '1.250,"0,5",a\n' * 2, {}),
    "a given date order": (make_csv(["01/02/24", "03/04/24"] * 2), {"dayfirst": True}),
    "numbers kept as text": (make_csv(["007", "7"] * 2), {"text": ["x"]}),
    "an empty column": (make_csv([""] * 4), {}),
    "a column of NA": (make_csv(["NA"] * 4), {}),
    "categories that differ by case": (make_csv(["north", "North"] * 2), {}),
    "many rare categories": (
        make_csv([f"ward {'abc'[i % 3] * int(i**0.9)}" for i in range(400)]),
        {},
    ),
}


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(("content", "options"), ROUND_TRIP_CASES.values(), ids=ROUND_TRIP_CASES)
def test_read_table_like_round_trip(write_csv, content, options):
    X = read_table(write_csv(content), "y", **options)[0]
    reread = read_table(write_csv(content), None, like=pickle.loads(pickle.dumps(X.head(0))))[0]
    pd.testing.assert_frame_equal(reread, X)


MATCHING_CASES = {
    "categories that now look like numbers": (["3 years", "new"], ["3 years"], ["3 years"]),
    "codes that now look like numbers": (["01", "x"], ["01"], ["01"]),
    "a currency omitted": (["$10", "$2.5"], ["7"], [7]),
    "a currency added": (["10", "2.5"], ["$7"], [7]),
    "zero percent": (["10%", "2.5%"], ["0"], [0]),
    "a trailing minus": (["2.5-", "1"], ["3-"], [-3]),
    "a two-digit year": (["25/01/99", "01/02/98"], ["13/01/24"], [pd.Timestamp("2024-01-13")]),
    "booleans as Excel saves them": (["True", "False"], ["TRUE"], ["TRUE"]),
}


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    ("training", "new", "expected"), MATCHING_CASES.values(), ids=MATCHING_CASES
)
def test_read_table_like_parses_with_training_schema(read_after_training, training, new, expected):
    assert read_after_training(training, new) == expected


MISMATCH_CASES = {
    "percent to fraction": (["12%", "5%"], ["0.12"], "'number in %', but is now 'number'"),
    "fraction to percent": (["0.12", "0.5"], ["12%"], "'number', but is now 'number in %'"),
    "another currency": (["$12", "$5"], ["€12"], r"'number in \$', but is now 'number in €'"),
    "two new currencies": (["12", "5"], ["$1", "$2", "€3"], "'€3' on line 4"),
    "a unit omitted": (["12 kg", "5 kg"], ["12"], "'number in kg', but is now 'number'"),
    "a few unparsed cells": (["1", "2"], ["1", "3+", "3+"], r"'3\+' on line 3 \(2 row"),
    "a date for a number": (["1", "2"], ["2024-01-02"], "'number', but is now 'date'"),
    "no such day": (["2024-01-02"], ["2024-02-31"], "'date', but cannot be read so"),
    "no such month": (["2024-01-02"], ["2024-13-01"], "'date', but is now 'text'"),
    "a grade": (["1", "2"], ["1-"], "may be a grade"),
    "a mark never shown": (["1", "2"], ["1,250"], "two readings"),
}


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    ("training", "new", "message"), MISMATCH_CASES.values(), ids=MISMATCH_CASES
)
def test_read_table_like_schema_mismatch_raises(read_after_training, training, new, message):
    with pytest.raises(ValueError, match=message):
        read_after_training(training, new)


@pytest.mark.filterwarnings("error::UserWarning")
def test_read_table_like_accepts_own_result(write_csv):
    like = read_table(write_csv("a;b\n0,5;2 kg\n"), None)[0]
    for _ in range(2):
        like = read_table(write_csv("a;b\n1.250;3 kg\n"), None, like=like)[0]
    assert like.iloc[0].tolist() == [1250, 3]


@pytest.mark.filterwarnings("error::UserWarning")
def test_read_table_attrs_small_and_without_cell_text(tmp_path):
    row_count = 5000
    columns = {
        "id": [f"P{i}" for i in range(row_count)],
        "name": [f"Smith{i % 900}" for i in range(row_count)],
    }
    pd.DataFrame(columns).to_csv(tmp_path / "t.csv", index=False)
    attrs = read_table(tmp_path / "t.csv", None)[0].head(0).attrs
    assert {type(value) for value in attrs.values()} == {int, str}  # which are never copied
    assert len(pickle.dumps(attrs)) < 2000
    assert b"Smith" not in pickle.dumps(attrs)


@pytest.fixture
def like_without_attrs():
    dtypes = {"dose": float, "weight": float, "share": float, "seen": "datetime64[us]"}
    return pd.DataFrame(columns=list(dtypes)).astype(dtypes)


@pytest.mark.filterwarnings("error::UserWarning")
def test_read_table_like_version_1_attrs(write_csv, like_without_attrs):
    like_without_attrs.attrs = {
        "marks": {";": ","},
        "units": {"weight": "kg"},
        "dayfirst": {"seen": True},
    }
    content = "dose;weight;share;seen\n1.250;70 kg;12%;01/02/2024 09:00+02:00\n"
    result = read_table(write_csv(content), None, like=like_without_attrs)[0].iloc[0].tolist()
    assert result == [1250, 70, 12, pd.Timestamp("2024-02-01 07:00")]
    with pytest.raises(ValueError, match="'number in kg', but is now 'number in lb'"):
        read_table(write_csv(content.replace("kg", "lb")), None, like=like_without_attrs)


@pytest.mark.filterwarnings("error::UserWarning")
def test_read_table_like_without_attrs_uses_dtypes(write_csv, like_without_attrs):
    like = like_without_attrs.astype({"dose": int, "weight": object})
    content = "seen,share,weight,dose\n2024-02-01,12%,007,1.5\n"
    result = read_table(write_csv(content), None, like=like)[0].iloc[0].tolist()
    assert result == [1.5, "007", 12, pd.Timestamp("2024-02-01")]
