import csv

import numpy as np
import pandas as pd
import pytest

from helpers import read_table
from helpers.own_data.reading import delimited

from .samples import CLEAN_Y, CSV_VARIANTS, assert_clean, parse_column


@pytest.mark.parametrize("variant", CSV_VARIANTS)
def test_read_table_csv_variants(read_content, variant):
    assert_clean(read_content(CSV_VARIANTS[variant]))


def test_read_table_warns_of_paired_stray_quotes(read_content):
    notes = ["fine", '"so it begins', "dull", 'screen of 15"', "ok", "good"]
    lines = [f"{'ab'[i % 2]}\t{note}\n" for i, note in enumerate(notes)]
    with pytest.warns(UserWarning, match="starts on line 3 has the separators of whole rows"):
        read_content("y\tnote\n" + "".join(lines), "a.tsv", "y", None)
    X, _, _ = read_content('y,note\na,"one, two\nthree"\na,x\nb,x\nb,x\n', label="y", group=None)
    assert X.note[0] == "one, two\nthree"


@pytest.mark.slow
def test_read_table_wide_table(tmp_path):
    frame = pd.DataFrame(np.random.RandomState(0).rand(4, 7500)).add_prefix("x")
    frame.assign(y=CLEAN_Y).to_csv(tmp_path / "a.csv", index=False)
    assert read_table(tmp_path / "a.csv", "y")[0].equals(frame)


def test_read_table_separator_and_validation_without_label(read_content):
    options = {"label": None, "group": None}
    assert read_content("v;w\n0,5;0,25\n1,5;2,25\n", **options)[0].w.tolist() == [0.25, 2.25]
    with pytest.raises(ValueError, match="line 3 has an unpaired quote"):
        read_content('v,w\n1,a\n2,"so it\n3,b\n4,c\n', **options)
    with pytest.raises(ValueError, match="not text in the encoding"):
        read_content(b"v,w\n" + b"1,a\n" * 9000 + b"1,\xfc\n", encoding="utf-8", **options)


def test_read_table_multiline_cell_spans_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_SIZE", 256)
    notes = pd.DataFrame({"note": "seen\nagain\nand again", "y": ["a", "b"] * 100})
    notes.to_csv(path := tmp_path / "t.csv", index=False)
    assert read_table(path, "y")[0].note.tolist() == notes.note.tolist()


@pytest.mark.parametrize("separator", [",", ";"])
@pytest.mark.parametrize(
    ("first", "last", "value"),
    [
        ("0", "2.5", 2.5),
        ("", "2.5", 2.5),
        ("NA", "2.5", 2.5),
        ("", "north", "north"),
        ("0.5", "many", "many"),
        ("2024-01-02", "2024-01-02 12:30", pd.Timestamp("2024-01-02 12:30")),
    ],
)
def test_read_table_type_not_decided_by_preview(read_content, separator, first, last, value):
    assert parse_column(read_content, [first] * 300 + [last], separator)[-1] == value


MISSING_ROW_CASES = {
    "two columns": ("a,b\n1,2\nNA,NA\n3,4\n", [1, None, 3]),
    "one column": ("a\n1\nNA\n3\n", [1, None, 3]),
    "beside empty rows": ("a,b\n1,2\n\nNA,\n,\n3,4\n\n", [1, None, 3]),
    "in a ragged file": ("a,b\n1,2,,\n \nNA,NA\n3,4\n", [1, None, 3]),
}


@pytest.mark.parametrize(("content", "expected"), MISSING_ROW_CASES.values(), ids=MISSING_ROW_CASES)
def test_read_table_keeps_row_of_missing_tokens(read_csv_text, content, expected):
    np.testing.assert_array_equal(read_csv_text(content)[0].a, np.array(expected, float))


@pytest.mark.parametrize("length", [200_000, 9_000_000])
@pytest.mark.slow
def test_read_table_long_cell_in_preview(read_csv_text, length):
    limit = csv.field_size_limit()
    assert read_csv_text(f"note,x\n{'a' * length},1\nb,2\n")[0].note.str.len().tolist() == [
        length,
        1,
    ]
    assert csv.field_size_limit() == limit


@pytest.mark.filterwarnings("error::UserWarning")
def test_read_table_like_unpaired_quote_raises(write_csv):
    like = read_table(write_csv('x,note\n1,"seen\nagain"\n'), None)[0]
    with pytest.raises(ValueError, match="line 3 has an unpaired quote"):
        read_table(write_csv('x,note\n1,a\n2,"so it\n3,b\n4,"c"\n'), None, like=like)


@pytest.mark.parametrize("columns", [["note", "y"], ["y", "note"], ["x", "note", "y"]])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_read_table_accepts_valid_multiline_cells(tmp_path, columns, quoting):
    notes = ["I was charged $1,200\nplease refund", 'a, "b"\r\nc, d', "fine", "a\n\nb"]
    frame = pd.DataFrame({"x": range(4), "note": notes, "y": [0, 1] * 2})[columns]
    frame.to_csv(tmp_path / "t.csv", index=False, quoting=quoting)
    assert read_table(tmp_path / "t.csv", "y")[0].note.tolist() == notes


@pytest.mark.parametrize(
    ("last", "cause"),
    [("3,c,z", "'y', line 7"), ("3,c", "Line 7 has 2"), ('3,c,"a\n4,d,a', "starts on line 7")],
)
def test_read_table_counts_lines_within_cells(tmp_path, last, cause):
    (tmp_path / "t.csv").write_text(f'x,note,y\n1,"a\nb\nc",a\n\n2,b,a\n{last}\n')
    with pytest.raises(ValueError, match=cause):
        read_table(tmp_path / "t.csv", "y")
