"""``choose_model`` validates its parameters against the table."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from helpers import choose_model, predict_file

from .tables import DATA, LINEAR, make_table, make_visits


def test_choose_model_ignored_time_only_orders_rows(run_on_visits, visits_path):
    choice = run_on_visits(make_visits(), time="seen", ignore=["patient", "seen"])
    assert "seen" not in choice.features.index and choice.audit.ok.all()
    make_visits().drop(columns="seen").to_csv(visits_path, index=False)
    assert len(predict_file(choice.save(), visits_path)) == 400


@pytest.mark.parametrize(
    "settings",
    [
        {"path": "nowhere.csv"},
        {"path": np.zeros((3, 2))},
        {"group": ["patient", "seen"]},
        {"time": "sen"},
        {"baseline": "patient", "read": {"text": ["patient"]}},
        {"duplicates": "yes"},
        {"label": "Outcome"},
        {"group": "person"},
        {"ignore": "dose"},
        {"ignore": ["dose", "age", "size", "seen", "patient"]},
        {"read": {"encodin": "utf-8"}},
        {"rare": "ill"},
        {"time": "outcome"},
        {"gap": 3},
        {"gap": 3, "time": "seen"},
        {"goal": "recall"},
        {"miss_cost": "5"},
        {"learners": LogisticRegression()},
    ],
    ids=str,
)
def test_choose_model_invalid_parameter_named(run_on_visits, settings):
    with pytest.raises(ValueError, match=next(iter(settings))) as error:
        run_on_visits(make_visits(), **settings)
    assert error.value._render_traceback_() == [str(error.value)]


@pytest.mark.parametrize("error_type", [TypeError, ValueError])
def test_choose_model_internal_error_propagates(run_on_visits, monkeypatch, error_type):
    def raise_error(*arguments, **options):
        raise error_type("ours")

    monkeypatch.setattr("helpers.own_data.reading.table.open_table", raise_error)
    with pytest.raises(error_type, match=r"^ours$"):
        run_on_visits(make_visits())


def test_choose_model_huge_values_and_early_events_refused(run_choose_model):
    data = make_table(200, 0.2)
    with pytest.raises(ValueError, match="'x1' holds numbers beyond"):
        run_choose_model(data.assign(x1=data.x1.mask(data.index < 2, 1.79e308)))
    with pytest.raises(ValueError, match=r"run from 0\.0 to 29\.0"):
        run_choose_model(data.assign(day=range(200), y=np.arange(200) < 30), time="day")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"shares": 0.03}, r"as in \{1: 0.03\}"),
        ({"time": "dya"}, "time='dya' is not among the columns"),
        ({"group": "waek"}, "no column 'waek', but has 'weak'"),
        ({"group": ["weak", "noise"]}, "group must be the name of one column"),
    ],
)
def test_choose_model_error_names_cause(settings, cause):
    with pytest.raises(ValueError, match=cause):
        choose_model(DATA, "y", **settings)


@pytest.mark.parametrize(
    ("ignore", "n_features"), [(None, 3), (pd.Index(["weak", "noise"]), 1), ({"noise"}, 2)]
)
def test_choose_model_ignore_takes_any_collection(ignore, n_features):
    assert len(choose_model(DATA, "y", ignore=ignore, learners=LINEAR).features) == n_features


def test_choose_model_gap_in_months_refused():
    data = DATA.assign(day=pd.date_range("2020", periods=len(DATA)))
    with pytest.raises(ValueError, match="Give weeks, months and years in days"):
        choose_model(data, "y", time="day", gap=pd.DateOffset(months=1))
