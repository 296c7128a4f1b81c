"""Sample tables and helper functions shared by the tests of ``read_table``."""

import numpy as np
import pandas as pd

CLEAN_CSV = """\
patient,dose,seen,ward,outcome
007,0.5,2024-01-02,north,NA
7,1234.25,2024-03-25,,None
007,,2023-12-31,süd,NA
8,-2,,north,None
"""
CLEAN_X = pd.DataFrame(
    {
        "dose": [0.5, 1234.25, np.nan, -2],
        "seen": pd.to_datetime(["2024-01-02", "2024-03-25", "2023-12-31", None]).as_unit("us"),
        "ward": pd.Series(["north", np.nan, "süd", "north"], dtype=object),
    }
)
CLEAN_Y, CLEAN_GROUPS = ["NA", "None", "NA", "None"], ["007", "7", "007", "8"]
SEMICOLON_CSV = CLEAN_CSV.replace(",", ";").replace(".", ",")


def replace_dates(*dates):
    original_dates = ["2024-01-02", "2024-03-25", "2023-12-31"]
    return (
        CLEAN_CSV.replace(original_dates[0], dates[0])
        .replace(original_dates[1], dates[1])
        .replace(original_dates[2], dates[2])
    )


def assert_clean(result):
    pd.testing.assert_frame_equal(result[0], CLEAN_X)
    assert (result[1].tolist(), result[2].tolist()) == (CLEAN_Y, CLEAN_GROUPS)


CSV_VARIANTS = {
    "clean": CLEAN_CSV,
    "semicolons": SEMICOLON_CSV,
    "thousands points": SEMICOLON_CSV.replace("1234", "1.234"),
    "thousands commas": CLEAN_CSV.replace("1234.25", '"1,234.25"'),
    "tabs": CLEAN_CSV.replace(",", "\t"),
    "bars": CLEAN_CSV.replace(",", "|"),
    "spaces": CLEAN_CSV.replace(",", ", "),
    "byte-order mark": "\ufeff" + CLEAN_CSV,
    "windows": CLEAN_CSV.replace("\n", "\r\n"),
    "old mac": CLEAN_CSV.replace("\n", "\r"),
    "empty rows": "\n" + CLEAN_CSV.replace("\n", "\n\n,,,,\n"),
    "trailing separators": CLEAN_CSV.replace("\n", ",,\n"),
    "title": "Visits, by outcome\n\n" + CLEAN_CSV,
    "padded title": "outcome;;;;\nExported;2024;;;\n" + SEMICOLON_CSV,
    "dated title": "Visits,,,,2024-05-01\n" + CLEAN_CSV,
    "units": CLEAN_CSV.replace("0.5", "0.5 mg").replace(".25", ".25mg").replace(",-2", ",-2 mg"),
    "spaced quotes": CLEAN_CSV.replace(",north", ', "north"'),
    "a spaced label": CLEAN_CSV.replace(",NA", ', "NA"'),
    "ragged semicolons": "Visits\n" + SEMICOLON_CSV.replace("None\n", "None;;\n"),
    "a spaced, quoted header": CLEAN_CSV.replace(",outcome", ', "outcome"'),
    "ragged separators": CLEAN_CSV.replace("None\n", "None,,\n"),
    "empty columns": "".join(f",,,,,,{line}\n" for line in CLEAN_CSV.split()),
    "header's separator": CLEAN_CSV.replace("outcome", "outcome,"),
    "rows' separators": CLEAN_CSV.replace("\n", ",\n").replace("outcome,", "outcome"),
    "blank lines": CLEAN_CSV.replace("None\n", "None\n  \n,\n"),
    "separator hint": "sep=;\n" + SEMICOLON_CSV,
    "row numbers": "".join(f"{i or ''},{line}\n" for i, line in enumerate(CLEAN_CSV.splitlines())),
    "missing tokens": CLEAN_CSV.replace("007,,", "007,N/A,").replace("-2,,", "-2,NULL,"),
    "brackets": CLEAN_CSV.replace(",-2,", ",($2),"),
    "trailing minus": CLEAN_CSV.replace(",-2,", ",2-,"),
    "failed formula": CLEAN_CSV.replace("007,,", "007,#DIV/0!,"),
    "day first": replace_dates("02.01.2024", "25.03.2024", "31.12.2023"),
    "month first": replace_dates("1/2/24", "3/25/24", "12/31/23"),
    "month names": replace_dates("2 Jan 2024", '"March 25, 2024"', "31-Dec-2023"),
    "mixed dates": replace_dates("2024-01-02", "25/03/2024", "2023-12-31T00:00:00Z"),
}


def parse_column(read_content, cells, separator=",", other_cell="1", **options):
    lines = [f"x{separator}z", *(f"{cell}{separator}{other_cell}" for cell in cells)]
    return read_content("\n".join(lines), label=None, group=None, **options)[0].x.tolist()


DATES = pd.date_range("2019-01-13", periods=40, freq="33D")


def make_csv(cells, separator=";"):
    """A file with the cells in column x, and two classes in y."""
    return f"x{separator}y\n" + "".join(f"{c}{separator}{i % 2}\n" for i, c in enumerate(cells))
