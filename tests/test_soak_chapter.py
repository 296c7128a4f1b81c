"""The SOAK chapter's cell that saves subsets of a reader's own file."""

import re

import jupytext
import numpy as np
import pandas as pd
import pytest

from helpers import load_assignment
from scripts.chapters import NOTEBOOK_DIRECTORY
from studies import samples

[SUBSETS_CELL] = (
    cell.source
    for cell in jupytext.read(NOTEBOOK_DIRECTORY / "soak.py").cells
    if cell.cell_type == "code" and "SUBSETS = None" in cell.source
)


def make_visits():
    X, y = samples.make_gaussian_classes(340, 60, seed=0)
    data = pd.DataFrame(X[:, :3] + y[:, None], columns=["dose", "age", "size"]).mask(X[:, :3] > 2)
    data = data.assign(outcome=np.where(y, "$ill$", "None")).sample(frac=1, random_state=0)
    dates = pd.date_range("2024-01-01", periods=len(y)).strftime("%d.%m.%Y")
    patient = [f"{index // 2:03d}" for index in range(len(y))]
    return data.assign(seen=dates, patient=patient).reset_index(drop=True)


def run_cell(**settings):
    """Execute the cell in an empty namespace, with each named setting replaced."""
    source = SUBSETS_CELL
    for name, value in settings.items():
        line = f"{name} = {value!r}".replace("\\", r"\\")
        source, match_count = re.subn(rf"(?m)^{name} = .*", line, source)
        assert match_count == 1
    exec(source, {})


@pytest.fixture
def input_path(tmp_path):
    path = tmp_path / "visits.csv"
    make_visits().to_csv(path, index=False)
    return path


@pytest.fixture
def settings(input_path):
    output_path = input_path.with_name("rows.csv")
    paths = {"FILE": str(input_path), "SUBSETS": str(output_path)}
    return {**paths, "LABEL": "outcome", "GROUP": "patient"}


@pytest.mark.parametrize("has_file", [False, True])
def test_subsets_cell_default_has_no_effect(input_path, monkeypatch, capsys, has_file):
    monkeypatch.chdir(input_path.parent)
    run_cell(**({"FILE": str(input_path)} if has_file else {}))
    assert capsys.readouterr().out == ""
    assert list(input_path.parent.iterdir()) == [input_path]


def test_subsets_cell_unlabelled_rows_keep_index(input_path, settings):
    pd.DataFrame({"outcome": ["NA", "0", "0", "1"] * 60 + ["NA"]}).to_csv(input_path, index=False)
    settings |= {"GROUP": None, "READ": {"skip_unlabelled": True}}
    run_cell(**settings)
    assignment = load_assignment(settings["SUBSETS"])
    assert len(assignment) == 241
    assert assignment.level_1[::4].isna().all()
    settings |= {"N_FOLDS": "5", "SUBSETS": str(input_path.with_name("b.csv"))}
    with pytest.raises(ValueError, match="n_folds must be a whole number"):
        run_cell(**settings)


def test_subsets_cell_unlabelled_rows_get_group_fold(input_path, settings):
    data = make_visits().assign(outcome=lambda rows: rows.outcome.mask(rows.index % 6 == 0))
    data.to_csv(input_path, index=False)
    run_cell(**settings, READ={"skip_unlabelled": True})
    assert load_assignment(settings["SUBSETS"]).fold.groupby(data.patient).nunique().max() == 1


@pytest.mark.parametrize(
    ("name", "file_name", "expected_message"),
    [
        ("SUBSETS", "visits.csv", "change SUBSETS"),
        ("SUBSETS", "missing/rows.csv", "change SUBSETS"),
        ("FILE", None, "Fill in FILE"),
        ("FILE", "missing.csv", "Fill in FILE"),
    ],
    ids=["output_exists", "no_output_directory", "file_unset", "file_not_found"],
)
def test_subsets_cell_invalid_path_prints_one_line(
    input_path, settings, capsys, name, file_name, expected_message
):
    settings[name] = file_name and str(input_path.parent / file_name)
    run_cell(**settings)
    [line] = capsys.readouterr().out.splitlines()
    assert expected_message in line
    assert list(input_path.parent.iterdir()) == [input_path]
