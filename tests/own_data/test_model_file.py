"""Saving a model, opening it, and writing its predictions."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import FrozenInstanceError

import joblib
import pandas as pd
import pytest
import sklearn

from helpers import predict_file
from helpers.own_data import model_file

from .tables import make_table, make_visits


def test_choice_save_stores_settings_without_overwrite(run_on_visits, visits_path):
    ignored = ["patient"]
    first_choice, second_choice = (
        run_on_visits(make_visits(), ignore=ignored, miss_cost=cost) for cost in (30, 5)
    )
    ignored.append("dose")
    files = [choice.save() for choice in (first_choice, second_choice, first_choice)]
    assert [file.name for file in files] == [f"visits-model{n}.joblib" for n in ("", "-2", "")]
    for file, cost in zip(files, (30, 5, 30), strict=True):
        bundle = joblib.load(file)
        assert bundle["settings"]["miss_cost"] == bundle["model"].costs["$ill$"] == cost
        assert bundle["settings"]["ignore"] == ["patient"]
    assert first_choice.save(visits_path) == visits_path.with_name("visits-2.csv")
    with pytest.raises(FrozenInstanceError):
        first_choice.model = None


def test_predict_file_unloadable_model_names_library(model_with_notes, visits_path):
    content, version = model_with_notes.read_bytes(), sklearn.__version__.encode()
    older = content.replace(b"_logistic", b"_vanished").replace(version, b"0" + version[1:])
    for corrupted_content, remedy in [
        (content[:-999], "It is damaged"),
        (older, rf"Install what saved it: scikit-learn==0\S+ \(here {sklearn.__version__}\)\."),
        (
            content.replace(b"sklearn.linear", b"nowhere.linear"),
            r"Install what saved it: nowhere\.",
        ),
    ]:
        model_with_notes.write_bytes(corrupted_content)
        with pytest.raises(ValueError, match=remedy):
            predict_file(model_with_notes, visits_path)


def test_write_without_overwrite_concurrent_writers(tmp_path):
    contents = [bytes([i]) * 9999 for i in range(40)]
    with ThreadPoolExecutor(8) as pool:
        files = list(
            pool.map(model_file.write_without_overwrite, [tmp_path / "model.joblib"] * 40, contents)
        )
    assert [file.read_bytes() for file in files] == contents


def test_choice_save_independent_of_pandas(run_on_visits):
    choice = run_on_visits(
        make_visits(), time="seen", gap=pd.Timedelta("9D"), group="patient", learners=None
    )
    assert choice.save().read_bytes().count(b"pandas") == 1  # its version


def test_choice_save_to_directory(run_choose_model, tmp_path):
    choice = run_choose_model(make_table(100, 0.2))
    with pytest.raises(ValueError, match="does not exist"):
        choice.save(f"{tmp_path}/models/")
    (tmp_path / "models").mkdir()
    assert choice.save(tmp_path / "models") == tmp_path / "models" / "table-model.joblib"
