"""Saved models, with the predictions of the release that saved them."""

import inspect
import io
import pickle
import subprocess
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import joblib
import pandas as pd
import pytest
from joblib.numpy_pickle import NumpyUnpickler
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from helpers import predict_file, prepare_features, read_table, with_strategy
from helpers.models.compatibility import UnsupportedEstimatorError
from helpers.models.strategies import STRATEGIES
from scripts.chapters import ROOT

STORED = Path(__file__).with_name("stored") / "models"
PREDICTIONS = pd.read_csv(STORED / "predictions.csv")


@pytest.mark.parametrize("name", PREDICTIONS.model.unique())
def test_joblib_load_version_1_same_predictions(name):
    bundle = joblib.load(STORED / f"{name}.joblib")
    X_new, _, _ = read_table(STORED / "new_rows.csv", None, **bundle["read"])
    model, expected = bundle["model"], PREDICTIONS[PREDICTIONS.model == name]
    risk = model.predict_proba(X_new)[:, list(model.classes_).index("ill")]
    assert model.predict(X_new).tolist() == expected.decision.tolist()
    assert risk == pytest.approx(expected.risk.to_numpy(), rel=1e-5)


@pytest.mark.parametrize("name", PREDICTIONS.model.unique())
def test_predict_file_opens_version_1(name):
    result = predict_file(STORED / f"{name}.joblib", STORED / "new_rows.csv")
    expected = PREDICTIONS[PREDICTIONS.model == name]
    assert result.patient.tolist() == [f"{row // 3:04d}" for row in range(24)]
    assert result.decision.tolist() == expected.decision.tolist()
    assert result.probability_ill.tolist() == pytest.approx(expected.risk.tolist(), rel=1e-5)


def test_predict_file_opens_version_2():
    result = predict_file(STORED / "version_2.joblib", STORED / "new_rows.csv")
    expected = pd.read_csv(STORED / "version_2.csv", dtype={"patient": str})
    pd.testing.assert_frame_equal(
        result[list(expected)], expected, check_dtype=False, check_column_type=False
    )


VERSION_2 = STORED.with_name("models_2")  # of version 2, made at 7d40056
FORMAT_COMMENT = "# Part of the saved model's format"


@pytest.mark.parametrize(
    "file",
    sorted(STORED.parent.glob("models_*/*.joblib")),
    ids=lambda file: f"{file.parent.name}-{file.stem}",
)
def test_predict_file_later_versions_same_predictions(file):
    expected = pd.read_csv(file.with_name("predictions.csv")).query("model == @file.stem")
    result = predict_file(file, file.with_name("new_rows.csv"))
    assert result.decision.tolist() == expected.decision.tolist()
    assert result.probability_ill.tolist() == pytest.approx(expected.risk.tolist(), rel=1e-5)


@pytest.fixture
def stored_names(monkeypatch):
    """All our classes and functions that the stored files name."""
    result = set()

    def find_class(self, module, name):
        definitions = pickle._Unpickler.find_class(self, module, name)
        if module.startswith("helpers"):
            result.add(definitions)
        return definitions

    monkeypatch.setattr(NumpyUnpickler, "find_class", find_class)
    for file in STORED.parent.rglob("*.joblib"):
        joblib.load(file)
    return result


def test_stored_definitions_are_marked(stored_names):
    assert [
        definition
        for definition in stored_names
        if FORMAT_COMMENT not in (inspect.getcomments(definition) or "")
    ] == []
    marks = sum(
        file.read_text("utf-8").count(FORMAT_COMMENT) for file in ROOT.glob("helpers/**/*.py")
    )
    assert marks == len(stored_names)


@pytest.mark.slow
def test_stored_files_cover_all_picklable_definitions(stored_names):
    """If this fails, keep a file that names the newcomer, and mark its definition."""
    definitions = set()

    class Recorder(pickle.Pickler):
        def reducer_override(self, definition):
            if inspect.isclass(definition) or inspect.isfunction(definition):
                definitions.update(
                    [definition] if definition.__module__.startswith("helpers") else []
                )
            return NotImplemented

    X = read_table(VERSION_2 / "new_rows.csv", None)[0].iloc[[*range(12)] * 5]
    search = GridSearchCV(LogisticRegression(), {"C": [1]}, cv=2)
    for learner in LogisticRegression(), search, CalibratedClassifierCV(search, cv=2):
        for strategy in STRATEGIES:
            model = with_strategy(make_pipeline(prepare_features(), learner), strategy, costs={})
            with suppress(UnsupportedEstimatorError):
                Recorder(io.BytesIO()).dump(model.fit(X, [0, 1] * 30, groups=range(60)))
    assert len(definitions) > 15
    for file in [*ROOT.glob("helpers/models/*.py"), *ROOT.glob("helpers/tables/*.py")]:
        module = import_module(f"helpers.{file.parent.name}.{file.stem}")
        classes = [definition for _, definition in inspect.getmembers(module, inspect.isclass)]
        definitions |= {c for c in classes if c.__module__ == module.__name__ and hasattr(c, "fit")}
    assert definitions - stored_names == set()


@pytest.mark.slow
def test_joblib_load_opens_every_stored_model_in_fresh_process():
    script = """
import sys, joblib, pandas as pd
from pathlib import Path
file = Path(sys.argv[1])
saved = {path: joblib.load(path) for path in [file, *file.parent.parent.glob("*/*.joblib")]}
from helpers import read_table
for path, content in saved.items():
    X = read_table(path.with_name("new_rows.csv"), None, like=content["read"]["like"])[0]
    risk = content["model"].predict_proba(X)[:, list(content["model"].classes_).index("ill")]
    if path.stem == "version_2":
        expected = pd.read_csv(path.with_suffix(".csv")).probability_ill
    else:
        expected = pd.read_csv(path.with_name("predictions.csv")).query("model == @path.stem").risk
    assert abs(risk / expected - 1).fillna(0).max() < 1e-5, path
print(len(saved))
"""
    command = [sys.executable, "-c", script, STORED / "equal_counts.joblib"]
    n_files = len(list(STORED.parent.rglob("*.joblib")))
    assert int(subprocess.check_output(command, cwd=ROOT)) == n_files


def test_predict_file_old_model_refuses_date_extrapolation(tmp_path):
    rows, path = pd.read_csv(VERSION_2 / "new_rows.csv", dtype=str)[:9], tmp_path / "later.csv"
    rows.assign(seen="2080-01-01").to_csv(path, index=False)
    with pytest.raises(ValueError, match=r"trend in 'seen'.*Refit it"):
        predict_file(VERSION_2 / "pilot.joblib", path)
    assert len(predict_file(VERSION_2.with_name("models_3") / "linear.joblib", path)) == 9
