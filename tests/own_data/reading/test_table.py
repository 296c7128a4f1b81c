import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from helpers import compare_splits, prepare_features, read_table
from helpers.own_data.reading.table import read_as_text

from .samples import CLEAN_CSV, CLEAN_X, CLEAN_Y, DATES, replace_dates

INVALID_FILES = [
    (CLEAN_CSV.encode("cp1252"), "not text in the encoding"),
    (CLEAN_CSV.encode("utf-16"), "not text in the encoding"),
    (CLEAN_CSV.replace("outcome", "Outcome"), "no column 'outcome', but has 'Outcome'"),
    (CLEAN_CSV.replace("outcome", "class"), "no column 'outcome'. Its header reads .*'class'"),
    (CLEAN_CSV.replace("ward", "dose"), "several columns named 'dose'"),
    (CLEAN_CSV + "9,1,,,na\n", r"'NA' \(2 rows\) and 'na' \(1 rows\)"),
    (CLEAN_CSV + "9,1,,,None \n", r"'None' \(2 rows\) and 'None ' \(1 rows\)"),
    (CLEAN_CSV + "8 ,1,,,None\n", "Column 'patient' holds .*'8 '"),
    (CLEAN_CSV + "9,1,,,\n", "'outcome' has 1 missing.*line.* 6"),
    (CLEAN_CSV + "9,1,,,Total\n", "one row.*'Total' in column 'outcome', line 6"),
    (CLEAN_CSV + "9,1\n", "Line 6 has 2 cell"),
    (CLEAN_CSV + "9,1,5,,,NA\n", "Line 6 has 6 cell"),
    (CLEAN_CSV + CLEAN_CSV, "Line 6 repeats the header"),
    (CLEAN_CSV.replace("süd", '"süd'), "unpaired quote"),
    (replace_dates("01/02/2024", "03/04/2024", "05/05/2024"), "'01/02/2024' .* Pass dayfirst"),
    (replace_dates("13/02/2024", "03/14/2024", "05/05/2024"), "'03/14/2024' .* Use one order"),
    ("patient;x;outcome\n1;1.234;a\n2;5;a\n3;6;b\n4;7;b\n", "'1.234' .* Pass decimal"),
    ('patient,x,outcome\n1,"1,234",a\n2,5,a\n3,6,b\n4,7,b\n', "'1,234' .* Pass decimal"),
    (CLEAN_CSV + "".join(f"9,{i},,,NA\n" for i in [*range(30), "<5"]), "'<5' .* is not a number"),
    (replace_dates("25/03/55", "01/02/80", "05/05/99"), "'25/03/55' .* either century"),
    (CLEAN_CSV + "".join(f"9,{i},,,NA\n" for i in [*range(30), *["<5"] * 40]), "'<5' in column"),
    (
        CLEAN_CSV.split()[0]
        + "".join(f"\n9,{i} {'kg' if i % 3 else 'lb'},,,NA" for i in range(40)),
        "'0 lb' in",
    ),
    (CLEAN_CSV.replace("None\n", "None\n\n \n", 1) + "9,1,,,Total\n", "'outcome', line 8"),
    (CLEAN_CSV.replace("\n", ",\n") + "9,1,,a,NA,NA\n", "Line 6 has 6 cell"),
    (
        CLEAN_CSV.replace(",north,NA", ',"north,NA').replace("süd", '"süd"'),
        "line 2 has an unpaired",
    ),
    (CLEAN_CSV.replace(",,None", ',,"None'), "line 3 has an unpaired quote"),
    ("x\tsex\toutcome\tpatient\n" + "1\t0.5\tm\ta\tp\n" * 4, "Line 2 has 5 cell"),
    (CLEAN_CSV + "".join(f"9,{i},,,NA\n" for i in [*range(30), "6 months"]), "'6 months' in"),
    ("\n" + CLEAN_CSV.replace("\n", "\n\n") + "9,1,,,Total\n", "'outcome', line 12"),
    (CLEAN_CSV.splitlines()[0], "no rows"),
    ("\n\n", "empty"),
]


@pytest.mark.parametrize(
    ("content", "message"), INVALID_FILES, ids=[message for _, message in INVALID_FILES]
)
def test_read_table_invalid_file_raises(read_content, content, message):
    with pytest.raises(ValueError, match=message):
        read_content(content)


def test_read_table_options_resolve_ambiguity(read_content):
    X, _, _ = read_content(
        replace_dates("01/02/2024", "03/04/2024", "05/05/2024"),
        dayfirst=True,
        text=["dose"],
        ignore=["ward"],
    )
    assert X.seen[0] == pd.Timestamp("2024-02-01") and X.dose[0] == "0.5" and "ward" not in X
    X, _, groups = read_content("x;outcome\n1.234;a\n5;a\n6;b\n7;b\n", group=None, decimal=",")
    assert X.x[0] == 1234 and groups is None


def test_prepare_features_accepts_text_dates_and_missing_values():
    table = pd.concat([CLEAN_X] * 20, ignore_index=True).assign(
        empty=np.nan, note=[f"n{i}" for i in range(80)], far=np.inf
    )
    learners = {"m": make_pipeline(prepare_features(), LogisticRegression())}
    scores = compare_splits(
        table, CLEAN_Y * 20, learners, repeats=1, metrics=["accuracy"], random_state=0
    )
    assert scores.value.tolist() == [1] * 6


def test_read_table_no_label_or_no_features(read_content):
    result, y, _ = read_content(CLEAN_CSV, label=None, group=None, ignore=["patient", "outcome"])
    assert result.equals(CLEAN_X) and y is None
    assert read_content(CLEAN_CSV, ignore=["dose", "seen", "ward"])[0].shape == (4, 0)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["25/01/2024,a", "01/26/2024,a"], "with the day first"),
        ([f"1,{i}.5" for i in range(30)], "looks continuous"),
    ],
)
def test_read_table_mixed_date_order_or_continuous_label_raises(tmp_path, lines, message):
    (path := tmp_path / "t.csv").write_text("\n".join(["x,y", *lines]))
    with pytest.raises(ValueError, match=message):
        read_table(path, "y")


@pytest.mark.parametrize("options", [{"ignore": "dose"}, {"text": "dose"}, {"group": "outcome"}])
def test_read_table_invalid_options_raise(read_content, options):
    with pytest.raises(ValueError, match="must be lists, and group must not be the label"):
        read_content(CLEAN_CSV, **options)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_read_table_features_are_writable(tmp_path, suffix):
    frame = pd.DataFrame({"a": [0.5, 1.5], "b": [1, 2], "c": ["p", "q"], "d": DATES[:2]})
    getattr(frame, f"to_{suffix.replace('xlsx', 'excel')}")(tmp_path / f"a.{suffix}", index=False)
    X = read_table(tmp_path / f"a.{suffix}", None)[0]
    for name in X:
        X.loc[0, name] = frame[name][1]
    assert X.iloc[0].tolist() == frame.iloc[1].tolist()


@pytest.mark.filterwarnings("error::UserWarning")
def test_read_table_n_rows_includes_skipped_rows(write_csv):
    X = read_table(write_csv("x,y\n1,a\n2,\n\n3,a\nNA,\n"), "y", skip_unlabelled=True)[0]
    assert X.index.tolist() == [0, 2]
    assert X.attrs["n_rows"] == 4


@pytest.mark.filterwarnings("error::UserWarning")
def test_read_as_text_keeps_text_and_rows(write_csv):
    like = read_table(write_csv("x,z\n1,2\n"), None)[0]
    path = write_csv("Ward 3\nid,x,z,cost\n007,1,2,1.50\n\n,NA,NA,\n,,,\nNA,3,4,2e3\n")
    texts = read_as_text(path, list(like), ["cost", "id", "x"], dayfirst=True)
    assert texts.to_dict("list") == {
        "cost": ["1.50", "", "2e3"],
        "id": ["007", "", "NA"],
        "x": ["1", "NA", "3"],
    }
    assert texts.index.equals(read_table(path, None, like=like)[0].index)
    assert read_as_text(path, list(like)).columns.tolist() == ["id", "x", "z", "cost"]


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_read_as_text_typed_formats(tmp_path, suffix):
    frame = pd.DataFrame({"id": ["007", None], "bed": [12, None], "x": [1, 2]})
    save = frame.to_excel if suffix == "xlsx" else frame.to_parquet
    save(tmp_path / f"a.{suffix}", index=False)
    texts = read_as_text(tmp_path / f"a.{suffix}", [], ["id", "bed"])
    assert texts.to_dict("list") == {"id": ["007", ""], "bed": ["12", ""]}
