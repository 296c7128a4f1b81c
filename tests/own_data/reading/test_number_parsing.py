import re

import numpy as np
import pytest

from helpers import read_table


@pytest.mark.parametrize("text_cell", ["3,5", "30%", "1.250", "$4"])
def test_read_table_text_among_native_numbers_raises(make_workbook, text_cell):
    path = make_workbook([["x"], [1.125], [2.375], [text_cell]])
    with pytest.raises(ValueError, match=f"'{re.escape(text_cell)}' in column 'x', line 4 is text"):
        read_table(path, None)
    assert read_table(path, None, text=["x"])[0].x.tolist() == ["1.125", "2.375", text_cell]


def test_read_table_native_numbers_unchanged_beside_text(make_workbook):
    path = make_workbook(
        [["x", "z"], [1.125, "0,5"], [1e-7, "1,5"], [" 4.5", "2,5"], ["n/a", "3,5"]]
    )
    X = read_table(path, None, decimal=",")[0]
    np.testing.assert_array_equal(X.x, [1.125, 1e-7, 4.5, np.nan])


@pytest.mark.parametrize(
    ("cells", "expected_kind"),
    [
        (["$1", "$2", "€3"], r"number in \$"),
        (["10%", "20%", "0.3"], "number in %"),
        (["0.1", "0.2", "30%"], "plain number"),
    ],
    ids=["currencies", "a fraction among percent", "percent among fractions"],
)
def test_read_table_mixed_signs_raise(read_column, cells, expected_kind):
    with pytest.raises(ValueError, match=f"line 4 is not a {expected_kind}"):
        read_column(cells)


NUMBER_CASES = {
    "yen": (["¥10", "¥1,200.5"], [10, 1200.5]),
    "a database's null": (["\\N", "\\N", "\\N", "4"], [np.nan, np.nan, np.nan, 4]),
    "full width": (["\uff11\uff12\uff0e\uff15"], [12.5]),
    "a trailing minus on money": (["5 €", "3- €", "2 €-"], [5, -3, -2]),
    "a sign after the currency": (["$-5", "-$3"], [-5, -3]),
    "an exponent": (["1,5e3", "2E-1"], [1500, 0.2]),
    "Swiss thousands": (["1\u2019234.50"], [1234.5]),
}


@pytest.mark.parametrize(("cells", "expected"), NUMBER_CASES.values(), ids=NUMBER_CASES)
def test_read_table_number_formats(read_column, cells, expected):
    np.testing.assert_array_equal(read_column(cells), expected)


def test_read_table_grade_is_not_negative_number(read_column):
    with pytest.raises(ValueError, match=r"'1-' in column 'x', line 3 may be a grade"):
        read_column(["1", "1-", "2"])
    assert read_column(["1", "1-", "2+", "2"]) == ["1", "1-", "2+", "2"]
