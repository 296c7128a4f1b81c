import pandas as pd
import pytest

from helpers import read_table
from helpers.own_data.reading import layout

from .samples import CLEAN_Y


def test_read_table_class_named_like_label_column(read_content):
    X, y, _ = read_content(
        ",x,z,spam\n0,1,2,spam\n1,2,3,ham\n2,3,4,spam\n3,4,5,ham\n", label="spam", group=None
    )
    assert list(X) == ["x", "z"] and y.tolist() == ["spam", "ham"] * 2


def test_read_table_narrow_table_with_row_numbers(read_content):
    assert list(read_content(",x,y\n0,5,a\n1,6,a\n2,7,b\n3,8,b\n", label="y", group=None)[0]) == [
        "x"
    ]


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.xlsx", "a.parquet"])
def test_read_table_size_limit_applies_uncompressed(tmp_path, monkeypatch, name):
    frame = pd.DataFrame({"x": 1234567890.5, "y": CLEAN_Y * 500})
    write = {"xlsx": frame.to_excel, "parquet": frame.to_parquet}.get(name[2:], frame.to_csv)
    write(tmp_path / name, index=False)
    monkeypatch.setattr(layout, "MAX_BYTES", 30_000)
    with pytest.raises(ValueError, match="GB unpacked"):
        read_table(tmp_path / name, "y")


DATA_ROWS = "1,120,80,a\n2,130,85,b\n3,125,70,a\n4,140,90,b\n"
INVALID_LAYOUTS = {
    "a merged header cell": ("n,pressure,,y\n" + DATA_ROWS, "y", "no name, but is filled: '80'"),
    "names above names": (
        "n,pressure,,y\n,high,low,\n" + DATA_ROWS,
        "y",
        "second row, with 'high'",
    ),
    "names below names": (
        "n,pressure,,\n,high,low,y\n" + DATA_ROWS.replace("2,", "1,"),
        "y",
        "no name",
    ),
    "a row of units": ("n,high,low,y\n,mmHg,mmHg,\n" + DATA_ROWS, None, "second row, with 'mmHg'"),
    "unnamed words": (",x,y\nAda,1,a\nBob,2,a\n", "y", r"filled: 'Ada'.*ignore=\['Unnamed: 0'\]"),
    "unnamed counts": (",x,y\n3,1,a\n3,2,a\n", "y", "no name, but is filled: '3'"),
    "no header": ("5.1,0\n4.9,1\n4.7,0\n4.6,1\n", "0", "Line 1 .* looks like data"),
    "no header, and sentences": ("so it is,0\nno,1\nyes,0\nok,1\n", "0", "looks like data"),
    "no header or label": (DATA_ROWS, None, "looks like data"),
    "R's row names": ('"x"\t"y"\n"1"\t5\t"a"\n"2"\t6\t"a"\n', "y", "row.names=FALSE"),
    "R's row names, no label": ('"x"\t"y"\n"1"\t5\t"a"\n"2"\t6\t"a"\n', None, "From R"),
    "R's spaces": ('"x" "y"\n"1" 5 "a"\n"2" 6 "b"\n', "y", "Spaces do not separate"),
    "a note beside": ("n,p,q,y\n" + DATA_ROWS.replace("b\n", "b,,check\n", 1), "y", "notes beside"),
    "a note, no label": (
        "n,p,q,y\n" + DATA_ROWS.replace("b\n", "b,,check\n", 1),
        None,
        "Line 3 has 6",
    ),
}


@pytest.mark.parametrize(
    ("content", "label", "message"), INVALID_LAYOUTS.values(), ids=INVALID_LAYOUTS
)
def test_read_table_invalid_layout_raises(read_csv_text, content, label, message):
    with pytest.raises(ValueError, match=message):
        read_csv_text(content, label)


HEADER_CASES = {
    "pandas' numbers": ("0,1,2\n5,6,0\n7,8,2\n", ["0", "1", "2"]),
    "years": ("country,2019,2020\nPeru,1,2\nChad,3,4\n", ["country", "2019", "2020"]),
    "one column and row numbers": (",x\n0,5\n1,6\n", ["x"]),
    "a first row of censored values": ("a,b\n<5,<5\n6,6\n7,7\n8,8\n", ["a", "b"]),
    "row numbers saved twice": (",Unnamed: 0.1,Unnamed: 0,x\n0,4,9,1\n1,2,3,1\n", ["x"]),
    "data that pandas named": ("x,Unnamed: 1\n1,5\n2,5\n", ["x", "Unnamed: 1"]),
}


@pytest.mark.parametrize(("content", "names"), HEADER_CASES.values(), ids=HEADER_CASES)
def test_read_table_feature_names_from_header(read_csv_text, content, names):
    assert list(read_csv_text(content)[0]) == names


def test_read_table_ignores_unnamed_column(read_csv_text):
    assert list(read_csv_text(",x\nAda,1\nBob,2\n", ignore=["Unnamed: 0"])[0]) == ["x"]


def test_read_table_note_beside_sheet_table_raises(make_workbook):
    path = make_workbook([["x", "y"], *[[i, "a"] for i in range(4)]], E3="check this")
    for label in "y", None:
        with pytest.raises(ValueError, match=r"'check this'.*line 3.*notes beside"):
            read_table(path, label)


@pytest.mark.filterwarnings("error::UserWarning")
def test_read_table_like_numeric_header_without_label(write_csv):
    like = read_table(write_csv("400,410,y\n1,2,a\n3,4,a\n"), "y")[0]
    assert read_table(write_csv("400,410\n5,6\n"), None, like=like)[0].iloc[0].tolist() == [5, 6]
