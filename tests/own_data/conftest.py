"""Run ``choose_model`` on a table that is written to a file."""

import pytest

from helpers import choose_model

from .tables import LINEAR, NOTES, make_visits


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.csv"


@pytest.fixture
def run_choose_model(path):
    def run_choose_model(data, **settings):
        data.to_csv(path, index=False)
        return choose_model(path, "y", **{"learners": LINEAR, **settings})

    return run_choose_model


@pytest.fixture
def visits_path(tmp_path):
    return tmp_path / "visits.csv"


@pytest.fixture
def run_on_visits(visits_path):
    def run_on_visits(data, **settings):
        data.to_csv(visits_path, sep=";", decimal=",", index=False)
        return choose_model(
            **{"path": visits_path, "label": "outcome", "learners": LINEAR, **settings}
        )

    return run_on_visits


@pytest.fixture
def model_with_notes(run_on_visits):
    return run_on_visits(make_visits().assign(note=NOTES * 50), ignore=["patient", "note"]).save()
