"""The cells of the own-data chapter, run on a user's table."""

import re
import subprocess
import sys

import jupytext
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix, recall_score

from scripts import reader
from scripts.chapters import NOTEBOOK_DIRECTORY

from .own_data.tables import LINEAR, make_visits

SETTINGS, CHOOSE, *SHOW, SAVE, PREDICT = (
    cell.source
    for cell in jupytext.read(NOTEBOOK_DIRECTORY / "own_data.py").cells
    if cell.cell_type == "code"
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "visits.csv"


@pytest.fixture
def namespace(path):
    make_visits().to_csv(path, index=False)
    exec(SETTINGS, kernel := {})
    kernel["FILE"] = path
    kernel["SETTINGS"] |= {"label": "outcome", "group": "patient", "learners": LINEAR}
    return kernel


@pytest.mark.slow
def test_notebook_saved_model_works_in_fresh_kernel(namespace, path, capsys):
    for cell in CHOOSE, *(cell for cell in SHOW if "Study(" not in cell), SAVE, PREDICT:
        exec(cell, namespace)
    model, out = path.with_name("visits-model.joblib"), path.with_name("out.csv")
    assert set(path.parent.iterdir()) == {path, model}
    assert f"Saved {model}" in capsys.readouterr().out
    cell = PREDICT.replace("MODEL = None", f"MODEL = r'{model}'")
    cell = cell.replace("FILE = None", f"FILE = r'{path}'").replace("predictions.csv", str(out))
    exec(cell, {})
    assert len(pd.read_csv(out)) == 400


@pytest.mark.slow
def test_notebook_never_predicts_with_superseded_model(namespace, path, capsys):
    out = path.with_name("out.csv")
    cell = PREDICT.replace("FILE = None", f"FILE = r'{path}'").replace("predictions.csv", str(out))
    for miss_cost in 2, 50:
        namespace["SETTINGS"]["miss_cost"] = miss_cost
        exec(CHOOSE + "\n" + SAVE, namespace)
    old_path = path.with_name("visits-model.joblib")
    exec(cell.replace("MODEL = None", f"MODEL = r'{old_path}'"), namespace)
    assert "Nothing was predicted" in capsys.readouterr().out and not out.exists()
    exec(cell, namespace)
    written = pd.read_csv(out)
    assert (written.decision == "$ill$").equals(written["probability_$ill$"] > 1 / 51)


@pytest.mark.slow
def test_notebook_report_matches_scikit_learn(namespace):
    namespace["FILE"] = data = make_visits().drop(columns="seen").assign(sex=["f", "m"] * 200)
    namespace["SUBGROUP"] = "sex"
    for cell in CHOOSE, *(cell for cell in SHOW if "Study(" not in cell):
        exec(cell, namespace)
    rows = namespace["choice"].predictions
    women = rows[(data.sex == "f").to_numpy()]
    expected = recall_score(women.label, women.decision, pos_label="$ill$")
    assert namespace["rates"].recall["f"] == pytest.approx(expected)
    threshold, benefit = namespace["curves"].loc[10, ["threshold", "value"]]
    (_, false_alarms), (_, true_positives) = confusion_matrix(
        rows.label == "$ill$", rows["probability_$ill$"] > threshold
    )
    assert benefit == pytest.approx(
        (true_positives - false_alarms * threshold / (1 - threshold)) / 400
    )


@pytest.mark.slow
def test_notebook_export_command_runs(tmp_path):
    reader.copy_reader_notebooks(tmp_path)
    (command,) = re.findall(
        r"# (jupyter nbconvert .*)", (NOTEBOOK_DIRECTORY / "own_data.py").read_text("utf-8")
    )
    subprocess.run([sys.executable, "-m", *command.split()[1:]], cwd=tmp_path, check=True)
    assert "Operating points for the class" in (tmp_path / "own_data.html").read_text("utf-8")


def test_notebook_saves_nothing_after_failure(namespace, path):
    exec(CHOOSE, namespace)
    namespace["SETTINGS"]["label"] = "Outcome"
    with pytest.raises(ValueError, match="no column 'Outcome'"):
        exec(CHOOSE, namespace)
    with pytest.raises(AttributeError):
        exec(SAVE, namespace)
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("cell", "values", "phrase"),
    [
        (PREDICT, {"MODEL": "typo", "NEW_FILE": "visits.csv"}, "Check MODEL"),
        (
            PREDICT,
            {"MODEL": "visits.csv", "NEW_FILE": "visits.csv", "OUT": "a/b"},
            "change OUT",
        ),
    ],
    ids=["model", "out"],
)
def test_notebook_invalid_path_prints_one_line(namespace, path, capsys, cell, values, phrase):
    for name, value in values.items():
        cell = re.sub(rf"(?m)^{name} = \S+", f"{name} = r'{path.parent / value}'", cell)
    exec(cell, namespace)
    [line] = capsys.readouterr().out.splitlines()
    assert phrase in line
