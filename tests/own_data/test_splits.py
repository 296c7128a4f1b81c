"""The folds and periods on which ``choose_model`` tests."""

import numpy as np
import pandas as pd
import pytest

from helpers.own_data.settings import Settings, load_table
from helpers.own_data.splits import make_test_splits

from .tables import make_visits


def test_choose_model_time_uses_rolling_origin(run_on_visits):
    choice = run_on_visits(
        make_visits(), time="seen", gap="10 days", ignore=["patient"], goal="ranking"
    )
    assert any(
        line.startswith("200 of the later rows were tested, in 5") for line in choice.remarks
    )
    assert choice.audit.set_index("check").ok["training rows before test rows"]
    assert choice.scores.index[0] == "average precision"


@pytest.mark.parametrize("n_years", [2, 3])
def test_choose_model_few_distinct_times(run_on_visits, n_years):
    data = make_visits().assign(year=2020 + np.arange(400) % n_years)
    assert run_on_visits(data, time="year", ignore=["patient"]).scores.low.notna().all()


def test_choose_model_no_later_events_refused(run_on_visits):
    data = make_visits().assign(outcome=lambda d: d.outcome.where(d.index < 200, "None"))
    with pytest.raises(ValueError, match="Nothing could be compared"):
        run_on_visits(data, time="seen", ignore=["patient"])


@pytest.mark.parametrize("n_other", [6, 2])
def test_choose_model_tiny_third_class(run_on_visits, n_other):
    data = make_visits(400, 16)
    data.loc[data.index[data.outcome == "None"][:n_other], "outcome"] = "odd"
    choice = run_on_visits(data, rare="$ill$", ignore=["patient"])
    assert choice.scores.value.notna().all()
    assert "too few" not in choice.advice


def test_choose_model_panel_without_new_groups_refused(run_on_visits):
    data = make_visits().assign(year=np.arange(400) // 100, patient=np.arange(400) % 100)
    with pytest.raises(ValueError, match="move that column from group to ignore"):
        run_on_visits(data, time="year", group="patient")


def test_make_test_splits_keeps_user_groups_apart_in_retest():
    rng = np.random.RandomState(0)
    data = pd.DataFrame(
        {"x": rng.randn(600), "patient": np.arange(600) // 2, "y": rng.rand(600) < 0.2}
    )
    settings = Settings(None, "y", "patient", None, None, (), None, "ranking", 10, None, {})
    shop = rng.randint(40, size=600)
    for train, test in make_test_splits(load_table(data, settings), shop, np.arange(600), None):
        assert set(shop[train]).isdisjoint(shop[test])
        assert set(data.patient[train]).isdisjoint(data.patient[test])
