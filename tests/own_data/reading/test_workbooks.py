import re
from datetime import timedelta
from zipfile import ZipFile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from openpyxl.chart import BarChart

from helpers import read_table

from .samples import CLEAN_GROUPS, CLEAN_X, CLEAN_Y, assert_clean


def test_read_table_uncomputed_formula_raises(tmp_path):
    pd.DataFrame({"x": range(4), "twice": "=A2*2", "y": CLEAN_Y}).to_excel(
        tmp_path / "a.xlsx", index=False
    )
    with pytest.raises(ValueError, match="formula in B2 has no stored value"):
        read_table(tmp_path / "a.xlsx", "y")


def test_read_table_named_sheet_keeps_text_and_line_numbers(tmp_path):
    frame = CLEAN_X.assign(outcome=CLEAN_Y, patient=CLEAN_GROUPS)
    with pd.ExcelWriter(path := tmp_path / "a.xlsx") as book:
        pd.DataFrame({"notes": ["=1+1"]}).to_excel(book, sheet_name="notes")
        frame.to_excel(book, sheet_name="visits", index=False)
        frame.assign(outcome=[*CLEAN_Y[:3], "Total"]).to_excel(
            book, sheet_name="summed", startrow=1
        )
    assert_clean(read_table(path, "outcome", "patient", sheet="visits"))
    with pytest.raises(ValueError, match="column 'outcome', line 4"):
        read_table(path, "outcome", sheet="summed")


def test_read_table_formula_with_stored_value(tmp_path):
    """As a spreadsheet program saves them, which no Python writer does."""
    frame = pd.DataFrame({"twice": ["=1*2", None, None, None], "y": CLEAN_Y})
    frame.to_excel(tmp_path / "draft.xlsx", index=False)
    with (
        ZipFile(tmp_path / "draft.xlsx") as source_archive,
        ZipFile(tmp_path / "a.xlsx", "w") as output_archive,
    ):
        for name in source_archive.namelist():
            output_archive.writestr(
                name, re.sub(rb"</f><v ?(/>|></v>)", b"</f><v>2</v>", source_archive.read(name))
            )
    assert read_table(tmp_path / "a.xlsx", "y")[0].twice[0] == 2


def test_read_table_keeps_row_of_formula_errors(make_workbook):
    X = read_table(make_workbook([["a"], [1], ["#DIV/0!"], [None], [3]]), None)[0]
    np.testing.assert_array_equal(X.a, [1, np.nan, 3])


def test_read_table_workbook_duration_and_boolean(make_workbook):
    rows = [["stay", "ok", "y"], [timedelta(hours=30), True, 1], [None, False, 1]]
    X, y, _ = read_table(make_workbook(rows), "y")
    assert X.stay[0] == 30 * 3600
    assert X.ok.tolist() == ["True", "False"]
    assert y.tolist() == ["1", "1"]


@pytest.mark.parametrize("cover", [[], ["Visits", "Exported in May"]], ids=["empty", "notes"])
def test_read_table_data_on_second_sheet(tmp_path, cover):
    with pd.ExcelWriter(path := tmp_path / "t.xlsx") as book:
        pd.DataFrame(cover).to_excel(book, sheet_name="cover", header=False, index=False)
        pd.DataFrame({"x": [1, 2], "y": "a"}).to_excel(book, sheet_name="visits", index=False)
    with pytest.raises(ValueError, match="sheet 'cover'; for 'visits', pass sheet="):
        read_table(path, "y")
    with pytest.raises(ValueError, match=r"no sheet 2\. They are 'cover', 'visits'"):
        read_table(path, "y", sheet=2)
    assert read_table(path, "y", sheet=1)[0].x.tolist() == [1, 2]


def test_read_table_distant_whitespace_cell(make_workbook):
    rows = [["x"], [1], [2]]
    assert read_table(make_workbook(rows, XFD104=" "), None)[0].to_dict("list") == {"x": [1, 2]}
    with pytest.raises(ValueError, match="reaches right to XFD2000"):
        read_table(make_workbook(rows, XFD2000=" "), None)


def test_read_table_distant_formatted_cell(make_workbook):
    book = openpyxl.load_workbook(path := make_workbook([["x"], [1], [2]]))
    book.active["XFD2000"].number_format = "0.0"
    book.save(path)
    assert read_table(path, None)[0].x.tolist() == [1, 2]


def test_read_table_formula_with_empty_text_result(make_workbook, tmp_path):
    """As a spreadsheet program saves them, which no Python writer does."""
    source_path = make_workbook([["x", "flag"], [1, '=IF(A2>5,"high","")']])
    with (
        ZipFile(source_path) as source_archive,
        ZipFile(tmp_path / "a.xlsx", "w") as output_archive,
    ):
        for name in source_archive.namelist():
            output_archive.writestr(
                name, source_archive.read(name).replace(b'r="B2"', b'r="B2" t="str"')
            )
    assert read_table(tmp_path / "a.xlsx", None)[0].flag.isna().tolist() == [True]


def save_sheets(path, *sheets):
    book = openpyxl.Workbook()
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet(f"part {number}") if number else book.active
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


@pytest.mark.parametrize(("flag", "should_raise"), [(b"1", True), (b"0", False)])
def test_read_table_placeholder_zero_in_uncomputed_formula(tmp_path, flag, should_raise):
    save_sheets(tmp_path / "a.xlsx", [["x", "twice"], [0, "=2*A2"]])
    with (
        ZipFile(tmp_path / "a.xlsx") as source_archive,
        ZipFile(path := tmp_path / "b.xlsx", "w") as output_archive,
    ):
        for name in source_archive.namelist():
            xml = re.sub(rb"<v ?/>|<v></v>", b"<v>0</v>", source_archive.read(name))
            output_archive.writestr(name, xml.replace(b'OnLoad="1"', b'OnLoad="%b"' % flag))
    if should_raise:
        with pytest.raises(ValueError, match="formula in B2 has no stored value"):
            read_table(path, None)
    else:
        assert read_table(path, None)[0].twice.tolist() == [0]


def test_read_table_merged_cells_allowed_only_in_title(tmp_path):
    book = save_sheets(
        path := tmp_path / "a.xlsx", [["Visits"], ["ward", "x"], ["a", 1], [None, 2]]
    )
    book.active.merge_cells("A1:B1")
    book.save(path)
    assert read_table(path, None)[0].x.tolist() == [1, 2]
    book.active.merge_cells("A3:A4")
    book.save(path)
    with pytest.raises(ValueError, match="A3 is merged"):
        read_table(path, None)


def test_read_table_error_names_other_sheets(tmp_path):
    data_dictionary = [
        ["column", "meaning"],
        ["y", "the outcome"],
        ["x", "a dose"],
        ["z", "an age"],
    ]
    save_sheets(tmp_path / "a.xlsx", data_dictionary, [["x", "y"], [1, "a"], [2, "a"]])
    with pytest.raises(ValueError, match="for 'part 1', pass sheet="):
        read_table(tmp_path / "a.xlsx", "y")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.csv"


def test_read_table_hidden_sheet_only_by_name(tmp_path):
    book = openpyxl.Workbook()
    for sheet, value in (book.active, 1), (book.create_sheet("seen"), 2):
        for row in [["x", "y"], *[[value, "a"], [value, "b"]] * 2]:
            sheet.append(row)
    book.active, book["Sheet"].sheet_state = 1, "hidden"
    book.save(path := tmp_path / "book.xlsx")
    assert [read_table(path, "y", **s)[0].x[0] for s in ({}, {"sheet": "Sheet"})] == [2, 1]


def test_read_table_skips_chart_sheet(tmp_path):
    book = openpyxl.Workbook()
    for row in ["x"], [1], [2]:
        book.active.append(row)
    book.create_chartsheet("chart", 0).add_chart(BarChart())
    book.save(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx", None)[0].x.tolist() == [1, 2]
    with pytest.raises(ValueError, match=r"no sheet 'chart'\. They are 'Sheet'"):
        read_table(tmp_path / "t.xlsx", None, sheet="chart")
