"""Columns are suspected for how they behave. None here has a telling name."""

import numpy as np
import pandas as pd
import pytest
from plotnine.data import diamonds

from helpers.own_data import suspect_columns
from helpers.own_data.settings import Settings, Table, load_table

SETTINGS = Settings(None, "y", None, None, None, (), None, "ranking", 10, None, {})
RNG = np.random.RandomState(0)
PATIENT = RNG.permutation(3000) // 4
IS_EVENT = (RNG.rand(750) < 0.1)[PATIENT]
NOISE = RNG.normal(size=3000)
CODES = 1e6 + RNG.choice(8_000_000, 3000, replace=False)
WORDS = ["the", "patient", "came", "with", "mild", "severe", "pain", "head", "chest", "back", "leg"]
NOTES = pd.Series([" ".join(np.random.RandomState(i).choice(WORDS, 6)) for i in range(3000)])


def list_remarks(column, groups=None):
    y = np.where(IS_EVENT, "ill", "well")
    table = Table(pd.DataFrame({"x": column}), y, groups, None, ["ill"], pd.DataFrame(), None)
    clusters = suspect_columns.find_cluster_columns(table, is_original := np.ones(3000, bool))
    *remarks, final_remark = suspect_columns.describe_suspect_columns(table, clusters)
    assert "miss subtle leaks" in final_remark
    return [*suspect_columns.describe_leaks(table, clusters, is_original), *remarks]


@pytest.mark.parametrize(
    ("column", "phrase"),
    [
        pytest.param(CODES[PATIENT], "set group='x'", id="a recurring number"),
        pytest.param(PATIENT * 1.0, "set group='x'", id="counted patients"),
        pytest.param([f"p{i}" for i in PATIENT], "set group='x'", id="a recurring name"),
        pytest.param(RNG.permutation(PATIENT) * 1.0, "a few at a time", id="idle patients"),
        pytest.param([f"P{i:05}" for i in RNG.permutation(PATIENT)], "set group", id="idle codes"),
        pytest.param(
            NOTES + np.where(IS_EVENT, " was sent", " was not sent"), "picks out", id="notes"
        ),
        pytest.param([f"患者今天感觉{i}" for i in CODES], "without spaces", id="Chinese"),
        pytest.param(CODES, "differs in every row", id="a code"),
        pytest.param(np.arange(3000.0), "differs in every row", id="row numbers"),
        pytest.param(np.where(IS_EVENT & (NOISE < 0.85), "ICU", None), "picks out", id="a word"),
        pytest.param((IS_EVENT ^ (NOISE > 2)) * 1.0, "picks out", id="a noisy copy"),
        pytest.param(np.where(IS_EVENT, np.nan, NOISE), "picks out 100%", id="a gap"),
        pytest.param(np.where(IS_EVENT, 30 + 3 * NOISE, 45), "picks out", id="below a limit"),
        pytest.param(NOISE + 6 * IS_EVENT, "Is it known before the outcome is?", id="strong"),
        pytest.param(pd.date_range("2020", periods=3000), "set time='x'", id="dates"),
        pytest.param(2015.0 + PATIENT % 9, "set time='x'", id="years"),
    ],
)
def test_describe_suspect_columns_one_question(column, phrase):
    [remark] = list_remarks(column)
    assert phrase in remark


@pytest.mark.parametrize(
    "column",
    [
        pytest.param(np.round(100 + 30 * NOISE + 50 * IS_EVENT), id="a telling count"),
        pytest.param(np.round(np.exp(13 + NOISE)), id="an income"),
        pytest.param(NOISE + IS_EVENT, id="a measurement"),
        pytest.param([f"z{i}" for i in RNG.randint(300, size=3000)], id="idle categories"),
        pytest.param([" ".join(RNG.choice(WORDS, 9)) for _ in PATIENT], id="sentences"),
    ],
)
def test_describe_suspect_columns_none_for_sound_column(column):
    assert list_remarks(column) == []


def test_find_cluster_columns_ignores_trait_of_known_groups():
    assert list_remarks(CODES[PATIENT], groups=PATIENT) == []


def test_find_cluster_columns_ignores_correlated_pair_with_signal():
    rng = np.random.RandomState(0)
    age = rng.randint(20, 80, 3000)
    data = pd.DataFrame({"age": age, "years": (age + rng.normal(-20, 2, 3000)).round()})
    table = load_table(data.assign(y=age + rng.logistic(0, 8, 3000) > 78), SETTINGS)
    assert suspect_columns.find_cluster_columns(table, np.ones(3000, bool)) == {}


def test_find_cluster_columns_prefers_identifier_to_pair():
    traits = np.random.RandomState(0).randint(60, size=(750, 2))[PATIENT]
    data = pd.DataFrame(traits, columns=["age", "weight"]).assign(patient=PATIENT, y=IS_EVENT)
    table = load_table(data, SETTINGS)
    assert next(iter(suspect_columns.find_cluster_columns(table, np.ones(3000, bool)))) == "patient"


def test_find_cluster_columns_ignores_dimensions_of_diamonds():
    data = diamonds[::5].assign(y=diamonds.cut == "Fair")[["carat", "z", "y"]]
    table = load_table(data, SETTINGS)
    assert suspect_columns.find_cluster_columns(table, np.ones(len(data), bool)) == {}
