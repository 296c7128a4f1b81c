import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import HoldoutSplit, holdout_split

from ..strategies import grouped_labels, label_arrays, seeds


@given(label_arrays(), st.integers(10, 90), seeds)
def test_holdout_split_stratified(y, percent, seed):
    train, test = holdout_split(y, percent / 100, random_state=seed)
    assert sorted([*train, *test]) == list(range(len(y)))
    assert abs(len(train) - len(y) * percent / 100) <= 0.5 + 1e-9
    assert abs(np.bincount(y[test]) - np.bincount(y) * len(test) / len(y)).max() < 1


@settings(max_examples=25)
@given(grouped_labels(), st.sampled_from([0.02, 0.25, 0.5, 2 / 3, 0.8, 0.87, 0.999]), seeds)
@pytest.mark.slow
def test_holdout_split_groups_disjoint_and_all_rows_used(data, ratio, seed):
    y, groups = data
    train, test = holdout_split(y, ratio, groups=groups, random_state=seed)
    assert sorted([*train, *test]) == list(range(len(y)))
    assert not set(groups[train]) & set(groups[test])
    assert set(y[train]) == set(y[test]) == set(y)
    first_split = next(HoldoutSplit(train_ratio=ratio, random_state=seed).split(y, y, groups))
    assert np.array_equal(first_split[1], test)


@pytest.mark.parametrize("ratio", [0.8, 0.73, 0.99, 0.1])
def test_holdout_split_small_groups_match_requested_counts(ratio):
    rng = np.random.RandomState(0)
    groups = np.repeat(np.arange(20_000), rng.randint(1, 6, 20_000))
    y = (rng.rand(len(groups)) < 0.05).astype(int)
    _, test = holdout_split(y, ratio, groups=groups, random_state=0)
    assert np.bincount(y[test]) == pytest.approx((1 - ratio) * np.bincount(y), rel=0.01, abs=4)


def test_holdout_split_class_in_three_groups():
    groups = np.arange(300) // 2
    y = groups < 3
    _, test = holdout_split(y, 0.9, groups=groups, random_state=0)
    assert np.bincount(y[test]).tolist() == [98, 2]


@pytest.mark.slow
def test_holdout_split_small_test_set_has_all_classes():
    y = np.arange(6000) % 60
    _, test = holdout_split(y, 0.999, groups=np.random.RandomState(0).permutation(6000) // 2)
    assert len(set(y[test])) == 60


@pytest.mark.parametrize(
    ("y", "groups", "message"),
    [
        ("aaaaab", None, "1 row.*class 'b' into"),
        ("aabb", "xyzz", "Class 'b' occurs in only 1 group"),
        ("abbcca", "xxyyzz", "Found no split with disjoint groups"),
    ],
)
def test_holdout_split_infeasible_raises(y, groups, message):
    with pytest.raises(ValueError, match=message):
        holdout_split(list(y), 0.5, groups=groups and list(groups))


def test_holdout_split_cv_default_n_splits():
    y = np.arange(50) % 2
    assert len(list(HoldoutSplit().split(y[:, None], y))) == 10


def test_holdout_split_class_absent_from_test_raises():
    y = ["common"] * 98 + ["rare"] * 2
    with pytest.raises(ValueError, match="class 'rare' into 2 for training and 0 for testing"):
        holdout_split(y, 0.9)


def test_holdout_split_cv_repacks_groups():
    rows = np.arange(200)
    splits = HoldoutSplit(10, random_state=0).split(None, rows % 2, rows // 4)
    assert len({tuple(test) for _, test in splits}) == 10
