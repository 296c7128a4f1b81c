"""``predict_file``: drift in new rows, DataFrames as input, and the files that it writes."""

import csv
import re
from time import sleep

import joblib
import numpy as np
import openpyxl
import pandas as pd
import pytest
import sklearn
from openpyxl.utils.escape import unescape
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from helpers import choose_model, predict_file, prepare_features, read_table
from helpers.own_data import predictions

from .tables import LINEAR, NOTES, PROBABILITIES, make_noise, make_table, make_visits

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def make_typed_frame(row_count=200, seed=0):
    rng = np.random.default_rng(seed)
    seen = pd.Timestamp("2024-01-01", tz="Europe/Paris") + pd.to_timedelta(range(row_count), "D")
    columns = {
        "creatinine": rng.uniform(31, 265, row_count).round(1),
        "count": pd.array(rng.choice([1, 2, 3, None], row_count), dtype="Int64"),
        "smoker": rng.random(row_count) < 0.3,
        "insured": pd.array(rng.choice([True, False, None], row_count), dtype="boolean"),
        "ward": pd.Categorical(rng.choice(["north", "south", None], row_count)),
        "grade": pd.Categorical(rng.choice([1, 2, None], row_count)),
        "dose": rng.choice([0.125, 1.125, None], row_count),
        "stay": pd.to_timedelta(rng.integers(60, 200_000, row_count), "s"),
        "seen": seen,
        "born": (seen - pd.Timedelta(days=9000)).date,
    }
    frame = pd.DataFrame(columns)
    return frame.assign(
        y=frame.creatinine + 100 * frame.smoker + rng.normal(0, 40, row_count) > 240
    )


@pytest.fixture
def save_model(tmp_path):
    def save_model(source):
        X, y, _ = read_table(source, "y")
        model = make_pipeline(prepare_features(), LogisticRegression()).fit(X, y)
        joblib.dump({"model": model, "read": {"like": X.head(0)}}, tmp_path / "model.joblib")
        return tmp_path / "model.joblib"

    return save_model


def test_predict_file_refuses_changed_unit(save_model):
    model_path, new_rows = save_model(make_typed_frame()), make_typed_frame(21, seed=1)
    new_rows["creatinine"] /= 88.4
    with pytest.raises(ValueError, match=r"'creatinine'.*21 of 21.*allow_drift=\['creatinine'\]"):
        predict_file(model_path, new_rows)
    assert len(predict_file(model_path, new_rows, read={"allow_drift": ["creatinine"]})) == 21
    with pytest.raises(ValueError, match="Column 'creatinine'"):
        predict_file(model_path, new_rows, read={"allow_drift": ["dose"]})


@pytest.mark.parametrize("trains_on_csv", [False, True])
def test_predict_file_frame_equals_csv(save_model, tmp_path, trains_on_csv):
    training, new_rows, path = make_typed_frame(), make_typed_frame(40, seed=1), tmp_path / "t.csv"
    training.to_csv(path, index=False)
    model_path = save_model(path if trains_on_csv else training)
    new_rows.to_csv(path, index=False)
    frame_result, csv_result = predict_file(model_path, new_rows), predict_file(model_path, path)
    assert frame_result.decision.nunique() == 2
    pd.testing.assert_frame_equal(frame_result.iloc[:, -3:], csv_result.iloc[:, -3:])


def test_predict_file_keeps_frame_columns_and_index(save_model):
    model_path = save_model(make_typed_frame())
    new_rows = make_typed_frame(6, seed=1).assign(decision=1.5).set_axis([5, 5, 3, 2, 1, 0])
    original = new_rows.copy()
    result = predict_file(model_path, new_rows)
    pd.testing.assert_frame_equal(new_rows, original)
    expected = original.rename(columns={"decision": "decision (given)"})
    pd.testing.assert_frame_equal(result.iloc[:, :-3], expected)
    expected_proba = [
        predict_file(model_path, new_rows.iloc[[i]]).probability_True.item() for i in range(6)
    ]
    assert result.probability_True.tolist() == pytest.approx(expected_proba)


@pytest.mark.parametrize("dtype", [bool, int])
@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_predict_file_writes_typed_classes(save_model, tmp_path, dtype, suffix):
    visits, out = make_typed_frame().astype({"y": dtype}), tmp_path / f"out.{suffix}"
    result = predict_file(save_model(visits), visits, out=out)
    written = pd.read_csv(out) if suffix == "csv" else pd.read_excel(out)
    assert result.decision.dtype == dtype
    pd.testing.assert_frame_equal(written.iloc[:, -3:], result.iloc[:, -3:])
    assert written.creatinine.tolist() == visits.creatinine.tolist()


def test_predict_file_escapes_formulas_from_frame(save_model, tmp_path):
    visits = make_typed_frame().assign(note=pd.Categorical(["=1+1"] * 200))
    predict_file(save_model(make_typed_frame()), visits, out=tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        assert {row["note"] for row in csv.DictReader(file)} == {"'=1+1"}


def test_predict_file_workbook_keeps_text(save_model, tmp_path):
    notes = ["_x0041_", "a\uffffb\ufffe", "_x005F_x0041_", "_x0041\v", "a\r\nb", "#N/A", "a_x_b"]
    model_path, new_rows = save_model(make_typed_frame()), make_typed_frame(len(notes))
    new_rows.insert(0, "_x0042_", notes)
    predict_file(model_path, new_rows, out=tmp_path / "out.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"]
    assert [unescape(cell.value) for cell in cells] == ["_x0042_", *notes]


@pytest.mark.parametrize("note", ["a" * 32_768, "\v" * 5000], ids=["plain", "escaped"])
def test_predict_file_workbook_refuses_truncation(save_model, tmp_path, note):
    with pytest.raises(ValueError, match="32,767 characters"):
        new_rows = make_typed_frame(1).assign(note=note)
        predict_file(save_model(make_typed_frame()), new_rows, out=tmp_path / "out.xlsx")


def test_predict_file_names_distribution_to_install(save_model):
    model_path, version = save_model(make_typed_frame()), sklearn.__version__
    older = "0" + version[1:]
    content = model_path.read_bytes().replace(b"sklearn.linear", b"_missed.linear")
    model_path.write_bytes(content.replace(version.encode(), older.encode()))
    expected = re.escape(f"saved it: scikit-learn=={older} (here {version}). Check")
    with pytest.raises(ValueError, match=expected):
        predict_file(model_path, make_typed_frame())


def test_predict_file_many_outlying_columns_warn_once(run_choose_model, path):
    model_path = run_choose_model(make_table(100, 0.2)).save()
    (make_table(4, 0).drop(columns="y") * 99).to_csv(path, index=False)
    with pytest.warns(UserWarning, match="(?s)'x0'.*'x3'") as records:
        predict_file(model_path, path)
    assert len(records) == 1


def test_predict_file_csv_escapes_formulas(model_with_notes, visits_path):
    predict_file(model_with_notes, visits_path, out=(out := visits_path.with_name("out.csv")))
    assert out.read_bytes().startswith(b"\xef\xbb\xbf")
    with out.open(encoding="utf-8-sig", newline="") as file:
        notes = [row["note"] for row in csv.DictReader(file)]
    assert notes == ["'=1+1", "'+cmd", "-2", "'@x", "' =2", "007", 'é, "so"', "-3%"] * 50


def test_predict_file_workbook_keeps_text_of_csv(model_with_notes, visits_path):
    predict_file(model_with_notes, visits_path, out=(out := visits_path.with_name("out.xlsx")))
    cells = openpyxl.load_workbook(out).active["G"][1:8]
    assert [(cell.value, cell.data_type) for cell in cells] == [(note, "s") for note in NOTES[:7]]


def test_predict_file_no_overwrite_and_rejects_non_models(model_with_notes, visits_path):
    original_bytes = visits_path.read_bytes()
    with pytest.raises(ValueError, match="is kept"):
        predict_file(model_with_notes, visits_path, out=visits_path)
    assert visits_path.read_bytes() == original_bytes
    with pytest.raises(ValueError, match="is not a saved model"):
        predict_file(visits_path, model_with_notes)
    joblib.dump({**joblib.load(model_with_notes), "version": 6}, model_with_notes)
    with pytest.raises(ValueError, match="format version 6"):
        predict_file(model_with_notes, visits_path)


def test_predict_file_ignores_training_read_options(visits_path):
    data = make_noise(100, 0.3).assign(x0=np.arange(100) / 50, id="é")
    data.to_csv(visits_path, sep=";", decimal=",", encoding="cp1252", index=False)
    read = {"decimal": ",", "encoding": "cp1252"}
    choice = choose_model(visits_path, "outcome", ignore=["id"], learners=LINEAR, read=read)
    expected = choice.model.predict_proba(data[:1].assign(x0=1.25, x1=0, x2=0, x3=0))[0, 0]
    for encoding, options in ("utf-8-sig", None), ("utf-16", {"encoding": "utf-16"}):
        visits_path.write_text("ID,x0,x1,x2,x3,decision\né7,1.250,0,0,0,?\n", encoding)
        result = predict_file(choice.save(), visits_path, read=options).iloc[0]
        assert result[["ID", "x0", "decision (given)"]].tolist() == ["é7", "1.250", "?"]
        assert result.probability_ill == pytest.approx(expected)


@pytest.mark.slow
def test_predict_file_workbook_control_characters_and_determinism(
    run_on_visits, visits_path, monkeypatch
):
    model_path = run_on_visits(make_visits().assign(note="a\vb"), ignore=["patient", "note"]).save()
    predict_file(model_path, visits_path, out=(out := visits_path.with_name("out.xlsx")))
    sleep(2)  # the step of a zip file's clock
    predict_file(model_path, visits_path, out=out)
    assert unescape(openpyxl.load_workbook(out).active["G2"].value) == "a\vb"
    monkeypatch.setattr(predictions, "MAX_SHEET_ROWS", 399)
    with pytest.raises(ValueError, match=r"Give out the ending .csv"):
        predict_file(model_path, visits_path, out=visits_path.with_name("long.xlsx"))


def test_predict_file_csv_keeps_full_precision(run_on_visits, visits_path):
    model_path = run_on_visits(
        make_visits(), ignore=["patient"], learners={"bayes": GaussianNB()}
    ).save()
    result = predict_file(model_path, visits_path, out=(out := visits_path.with_name("out.csv")))[
        PROBABILITIES
    ]
    assert result.min(axis=None) < 1e-6
    assert pd.read_csv(out, float_precision="round_trip")[PROBABILITIES].equals(result)


def test_predict_file_other_container_refused(save_model):
    with pytest.raises(ValueError, match="must name a file, or be a pandas DataFrame"):
        predict_file(save_model(make_typed_frame()), make_typed_frame().to_numpy())
