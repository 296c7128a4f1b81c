from hashlib import sha1

import numpy as np
import pandas as pd
import pytest

from helpers import read_table

from .samples import DATES, parse_column


def test_read_table_codes_with_letter_suffix_stay_text(read_content):
    seats = [f"{i}{'ABCDEF'[i % 6]}" for i in range(200)]
    content = "seat,y\n" + "".join(f"{seat},{i % 2}\n" for i, seat in enumerate(seats))
    assert read_content(content, label="y", group=None)[0].seat.tolist() == seats


@pytest.mark.parametrize(
    "cells",
    [["1", "2", "2a", "3"], ["0xA", "0xB"], ["00:30", "14:00"], ["None"], ["a|b|c", "b|c|d"]],
)
def test_read_table_text_unchanged_without_label(read_content, cells):
    content = "v,w\n" + "".join(f"1,{cell}\n" for cell in cells)
    assert read_content(content, label=None, group=None)[0].w.tolist() == cells


def test_read_table_half_words_is_text_and_missing_tokens_ignore_case(read_content):
    for cell in "{}", "2024-01-{:02}":
        cells = [*map(cell.format, range(1, 16)), *["word"] * 15]
        assert parse_column(read_content, cells) == cells
    assert np.isnan(parse_column(read_content, ["nUll", "5 kg"])[0])


def test_read_table_ten_numbers_and_word_are_categorical(read_content):
    cells = [*map(str, range(10)), "10+"]
    assert parse_column(read_content, cells) == cells
    with pytest.raises(ValueError, match=r"'10\+' in column 'x', line 12 is not a number"):
        parse_column(read_content, [*cells, "11"])


def test_read_table_booleans_keep_case(read_content):
    assert parse_column(read_content, ["TRUE", "true"]) == ["TRUE", "true"]


def test_read_table_few_native_numbers_and_word_are_categorical(make_workbook):
    assert read_table(make_workbook([["x"], [0], [1], ["2+"]]), None)[0].x.tolist() == [
        "0",
        "1",
        "2+",
    ]


UNPARSED_NUMERIC_CASES = {
    "SAS dates": DATES.strftime("%d%b%Y"),
    "months": DATES.strftime("%Y-%m"),
    "named months": DATES.strftime("%b-%y"),
    "a named zone": DATES.strftime("%Y-%m-%d 10:30 EST"),
    "quarters": pd.period_range("2001Q1", periods=40, freq="Q").astype(str),
    "a time with a point": DATES.strftime("%Y-%m-%d 10.30"),
    "a date and a counter": DATES.strftime("%Y-%m-%d-01"),
    "weeks": DATES.strftime("%Y-W%U"),
    "times of day": [f"{8 + i % 9}:{10 + i}" for i in range(40)],
    "blood pressure": [f"{100 + i}/80" for i in range(40)],
    "a currency's name": [f"CHF {1000 + i}.50" for i in range(40)],
    "numbers in lakhs": [f"{i},23,456" for i in range(1, 41)],
}


@pytest.mark.parametrize("cells", UNPARSED_NUMERIC_CASES.values(), ids=UNPARSED_NUMERIC_CASES)
def test_read_table_many_unparsed_numeric_values_raise(read_column, cells):
    with pytest.raises(ValueError, match=r"line 2 looks like a number or date.*text=\['x'\]"):
        read_column(cells)
    assert read_column(cells, text=["x"]) == list(cells)


TEXT_CASES = {
    "twenty months": DATES.strftime("%Y-%m")[:20],
    "patient numbers": [f"P{i:05}" for i in range(40)],
    "hyphens": ["5-day", "10-day"],
    "round prices": ["5,-", "7,50"],
    "diagnoses": [f"I{i + 10}.9" for i in range(40)],
    "hashes": [sha1(bytes([i])).hexdigest() for i in range(40)],
    "addresses": [f"{i + 100} Main Street" for i in range(40)],
}


@pytest.mark.parametrize("cells", TEXT_CASES.values(), ids=TEXT_CASES)
def test_read_table_identifiers_and_few_values_stay_text(read_column, cells):
    assert read_column(cells) == list(cells)


@pytest.mark.parametrize("cell", ["<20", "> 500", "≤0.5", "<=20"])
def test_read_table_explains_censored_value(cell):
    with pytest.raises(ValueError, match=r"detection limit.*with a number") as error:
        read_table(pd.DataFrame({"x": [*map(str, range(21, 171)), cell]}), None)
    assert "text=" not in str(error.value)
