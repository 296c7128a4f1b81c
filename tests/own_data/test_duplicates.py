"""``choose_model`` tells copies of a row from natural repeats."""

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier

from helpers import choose_model

from .tables import NEAREST, TREE, make_noise, make_table, parse_recall


def test_choose_model_duplicates_across_groups_purged(run_choose_model):
    data = pd.concat([make_table(500, 0.1)] * 3).assign(
        site=np.random.RandomState(0).randint(8, size=1500)
    )
    assert (
        run_choose_model(data, group="site", learners=NEAREST).scores.value["average precision"]
        < 0.15
    )


def test_choose_model_row_number_ignored_in_duplicates(run_choose_model):
    data = pd.concat([make_table(300, 0.1)] * 3).sort_index().assign(number=range(900))
    assert run_choose_model(data, learners=NEAREST).scores.value["average precision"] < 0.15


@pytest.mark.parametrize(("n_rows", "with_traits"), [(3000, False), (3000, True), (500, False)])
def test_choose_model_natural_repeats_settled_by_duplicates(run_choose_model, n_rows, with_traits):
    machine, material = np.random.RandomState(0).randint([8, 10], size=(n_rows, 2)).T
    fails = (machine == material) & (machine < 6)
    data = pd.DataFrame({"machine": machine, "material": material, "y": fails})
    if with_traits:
        data = data.assign(age=machine**2, size=machine * 7 % 8, density=material / 3)
    assert parse_recall(run_choose_model(data, learners=NEAREST, duplicates=True).advice) > 90
    first_line, unseen_line, known_line, *_ = run_choose_model(
        data, learners=NEAREST
    ).advice.splitlines()
    assert "duplicates=True" in first_line and parse_recall(unseen_line) < 50 < 90 < parse_recall(
        known_line
    )


def test_choose_model_oversampled_events_flagged_as_resampling(run_choose_model):
    data = make_table(1000, 0.05)
    oversampled_data = pd.concat(
        [data, data[data.y == "ill"].sample(420, replace=True, random_state=0)]
    )
    advice = run_choose_model(oversampled_data).advice
    assert advice.startswith("Check first: Was the table resampled?") and "picks out" not in advice


def test_choose_model_duplicates_in_same_fold(run_on_visits):
    data = pd.concat([make_noise(300, 0.1)] * 3)
    choice = run_on_visits(data, learners={"nearest": KNeighborsClassifier(1)})
    assert choice.scores.value["average precision"] < 0.16
    assert any(line.startswith("600 rows are copies.") for line in choice.remarks)
    with pytest.raises(ValueError, match="The groups repeat each other's rows"):
        run_on_visits(data.assign(site=np.arange(900) // 300), group="site")


def test_choose_model_coarse_features_are_no_copies():
    rng = np.random.RandomState(0)
    data = pd.DataFrame(rng.randint(3, size=(3000, 3))).add_prefix("x")
    data["y"] = rng.rand(3000) < np.where(data.sum(axis=1) % 3 == 0, 0.5, 0.02)
    choice = choose_model(data, "y", learners=TREE)
    assert choice.advice.startswith("Of 100 cases") and choice.scores.value["ROC AUC"] > 0.8
