import pandas as pd
import pytest

from helpers import read_table

from .samples import CLEAN_Y, parse_column


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "csv"])
def test_read_table_native_numbers_unaffected_by_decimal_commas(tmp_path, suffix):
    frame = pd.DataFrame({"x": [1.234, 1.125, 2, 1.005], "z": ["0,5", "1,5"] * 2, "y": CLEAN_Y})
    getattr(frame, f"to_{suffix.replace('xlsx', 'excel')}")(tmp_path / f"a.{suffix}")
    X, _, _ = read_table(tmp_path / f"a.{suffix}", "y")
    assert X.to_dict("list") == {"x": frame.x.tolist(), "z": [0.5, 1.5] * 2}


def test_read_table_thousands_separator_after_preview(read_content):
    rows = "".join(f"{i};0,5;{'ab'[len(str(i)) % 2]}\n" for i in [*range(1000), "1.000", "1.250"])
    assert read_content("n;z;y\n" + rows, label="y", group=None)[0].n.tolist()[-2:] == [1000, 1250]
    with pytest.raises(ValueError, match=r"'1\.000' .* Pass decimal"):
        read_content("n;z;y\n" + rows.replace("0,5", "5"), label="y", group=None)


@pytest.mark.parametrize(("weight", "dose"), [("1,5 kg", 1.25), ("1.5 kg", 1250)])
def test_read_table_decimal_mark_from_column_with_units(tmp_path, weight, dose):
    (path := tmp_path / "t.csv").write_text("weight;dose;y\n" + f"{weight};1,250 mg;a\n" * 2)
    assert read_table(path, "y")[0].dose.tolist() == [dose, dose]


@pytest.mark.parametrize(
    ("separator", "other_cell", "decimal", "value"),
    [
        (",", '"0,5"', None, 1.25),
        (",", "1", ",", 1250),
        ("\t", "0.5", None, 1.25),
        ("\t", "0,5", None, 1250),
        (";", "0.5", None, 1.25),
        (";", "0.5", ",", 1250),
    ],
)
def test_read_table_point_before_three_digits_resolved(
    read_content, separator, other_cell, decimal, value
):
    assert parse_column(read_content, ["1.250"], separator, other_cell, decimal=decimal) == [value]


def test_read_table_conflicting_decimal_marks_raise(read_content):
    with pytest.raises(ValueError, match="'1,250' in column 'x', line 3 has two readings"):
        read_content("x;a;b\n7;0,5 kg;0.5 kg\n1,250;1 kg;1 kg\n", label=None, group=None)


@pytest.mark.parametrize("n_leading_rows", [0, 300])
def test_read_table_ambiguous_column_does_not_resolve_another(read_content, n_leading_rows):
    with pytest.raises(ValueError, match=r"'1,234' in column 'x'.* has two readings"):
        parse_column(read_content, ["5"] * n_leading_rows + ['"1,234"'], other_cell="1.250")
    assert (
        parse_column(read_content, ["5"] * n_leading_rows + ['"1,234"'], other_cell="1.25")[-1]
        == 1234
    )


def test_read_table_native_numbers_imply_no_decimal_mark(make_workbook):
    with pytest.raises(ValueError, match=r"'1,250' .* two readings"):
        read_table(make_workbook([["x", "z"], [0.5, "1,250"], ["n/a", "2"]]), None)


@pytest.mark.parametrize("separator", "\t;|")
def test_read_table_point_before_three_digits_ambiguous_without_comma_separator(
    read_csv_text, separator
):
    with pytest.raises(ValueError, match="has two readings"):
        read_csv_text("x;z\n1.250;a\n980;a\n12.500;b\n".replace(";", separator))


@pytest.mark.filterwarnings("error::UserWarning")
def test_read_table_like_keeps_decimal_mark_per_column(write_csv):
    like = read_table(write_csv("a;b\n0,5;0.5\n"), None)[0]
    new = read_table(write_csv("a;b\n1,250;0.5\n"), None, like=like)[0]
    assert new.a.tolist() == [1.25]
