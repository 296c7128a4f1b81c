from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import assign_subsets, pair_counts
from helpers.splitting.counts import complete_shares
from helpers.splitting.inclusion_bias import should_order_by_size
from studies import datasets

from ..strategies import draw_levels, grouped_labels, label_arrays, seeds


def assert_invariants(assignment, y, level_shares, n_folds):
    """Assert every guarantee that holds with or without groups, and return N."""
    classes, columns = np.unique(y).tolist(), [assignment[name] for name in assignment.columns[1:]]
    balanced = columns[0] == "balanced"
    n = balanced.sum() // len(classes)
    assert len(assignment) == len(y) and len(columns) == len(level_shares)
    assert set(assignment.fold) == set(range(n_folds))
    for column, shares in zip(columns, level_shares, strict=True):
        assert list(column.cat.categories) == ["balanced", "imbalanced"]
        assert (column == "balanced").equals(balanced)
        assert (column == "imbalanced").sum() == balanced.sum()
        for label, share in zip(classes, complete_shares(shares, classes), strict=True):
            for subset, expected_count in ("balanced", n), ("imbalanced", len(classes) * n * share):
                folds = np.bincount(
                    assignment.fold[(column == subset) & (y == label)], minlength=n_folds
                )
                assert abs(folds.sum() - expected_count) < 1 and np.ptp(folds) <= 1 and folds.all()
    for pair in combinations(columns, 2):
        for label in classes:
            smaller_rows, larger_rows = sorted(
                ((column == "imbalanced") & (y == label) for column in pair), key=np.sum
            )
            assert not (smaller_rows & ~larger_rows).any()
    return n


def compute_ungrouped_n(y, level_shares):
    return min(
        pair_counts(pd.Series(y).value_counts(), shares).balanced.iloc[0] for shares in level_shares
    )


def has_group_leakage(assignment, groups):
    subset = assignment.iloc[:, 1:].astype(object).bfill(axis=1).iloc[:, 0]
    return max(column.groupby(groups).nunique().max() for column in (assignment.fold, subset)) > 1


@settings(max_examples=60)
@given(label_arrays(min_count=50), st.integers(2, 5), seeds, st.data())
def test_assign_subsets_invariants(y, n_folds, seed, data):
    level_shares = draw_levels(data.draw, y)
    assignment = assign_subsets(y, level_shares, n_folds=n_folds, random_state=seed)
    assert assert_invariants(assignment, y, level_shares, n_folds) == compute_ungrouped_n(
        y, level_shares
    )
    single_level = assign_subsets(y, level_shares[:1], n_folds=n_folds, random_state=seed)
    counts = pair_counts(pd.Series(y).value_counts(), level_shares[0]).imbalanced
    assert sorted(np.bincount(y[single_level.level_1 == "imbalanced"])) == sorted(counts)


@settings(max_examples=20)
@given(grouped_labels(skew=2), st.integers(2, 3), seeds, st.data())
def test_assign_subsets_invariants_with_groups(rows, n_folds, seed, data):
    y, groups = rows
    level_shares = draw_levels(data.draw, y)
    assignment = assign_subsets(y, level_shares, n_folds=n_folds, groups=groups, random_state=seed)
    assert assert_invariants(assignment, y, level_shares, n_folds) <= compute_ungrouped_n(
        y, level_shares
    )
    assert not has_group_leakage(assignment, groups)


def test_assign_subsets_singleton_groups_keep_n():
    y, level_shares = np.repeat([0, 1], [310, 97]), [{1: 0.1}, {1: 0.3}]
    assignment = assign_subsets(y, level_shares, groups=np.arange(407), random_state=0)
    assert assert_invariants(assignment, y, level_shares, 5) == compute_ungrouped_n(y, level_shares)


def test_assign_subsets_large_group_minimal_reduction():
    y = np.repeat([0, 1], [5000, 1000])
    groups = np.minimum(np.arange(6000), 5920)  # 80 events in one group
    assignment = assign_subsets(y, [{1: 0.05}], groups=groups, random_state=0)
    # To be unbiased, it needs a probability of 0.08 for each of the five imbalanced folds.
    assert assert_invariants(assignment, y, [{1: 0.05}], 5) == (1 - 5 * 0.08) * 1000


def test_assign_subsets_ten_groups_fill_ten_bins(monkeypatch):
    cached_results = []

    def should_order_cached(*args):  # slow, and independent of the seed
        cached_results[:] = cached_results or [should_order_by_size(*args)]
        return cached_results[0]

    monkeypatch.setattr("helpers.splitting.subsets.should_order_by_size", should_order_cached)
    y, groups = np.random.RandomState(0).rand(2000) < 0.4, np.arange(2000) // 200
    for seed in range(20):
        assignment = assign_subsets(y, [{}], groups=groups, random_state=seed)
        assert assert_invariants(assignment, y, [{}], 5) > 0.8 * compute_ungrouped_n(
            y, [{}]
        ) and not has_group_leakage(assignment, groups)


def test_assign_subsets_preserves_index():
    y = pd.Series([0, 1] * 30, index=["z", "a", "a"] * 20)
    assert assign_subsets(y, [{}]).index.equals(y.index)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"levels": {0: 0.2}}, "levels must be a list"),
        ({"levels": []}, "levels must be a list"),
        ({"levels": [0.2]}, "shares must map class to share"),
        ({"levels": [{}], "n_folds": 20}, "allows the balanced subset only 15"),
        ({"levels": [{}], "groups": np.arange(60) // 10}, "6 group.*two subsets of 5 folds"),
        ({"levels": [{0: 0.4}, {0: 0.01}]}, "smallest share that works"),
    ],
)
def test_assign_subsets_invalid_arguments_raise(options, message):
    with pytest.raises(ValueError, match=message):
        assign_subsets([0, 1] * 30, **options)


@pytest.mark.parametrize("shares", [[0.2], [0.1], [0.001], [0.99], [0.5, 0.1, 0.01, 0.001]])
def test_assign_subsets_laribi_n_near_unbiased_bound(shares):
    visits, level_shares = datasets.load_laribi(), [{2: share} for share in shares]
    assignment = assign_subsets(visits.target, level_shares, groups=visits.groupID, random_state=0)
    # A patient with rows of both classes must be in each subset as often as either class requires.
    n_majority, n_minority = visits.target.value_counts()
    imbalanced_rate = max(2 * max(shares) / n_minority, 2 * (1 - min(shares)) / n_majority)
    assert assert_invariants(assignment, visits.target, level_shares, 5) >= 0.99 / (
        1 / n_minority + imbalanced_rate
    )
    assert not has_group_leakage(assignment, visits.groupID)


@pytest.mark.parametrize("share", [0.1, 0.01, 0.001])
def test_assign_subsets_laribi_single_class_groups_keep_n(share):
    visits, level_shares = datasets.load_laribi(), [{2: share}]
    filtered_visits = visits[visits.target == visits.groupby("groupID").target.transform("max")]
    assignment = assign_subsets(
        filtered_visits.target, level_shares, groups=filtered_visits.groupID, random_state=0
    )
    assert assert_invariants(
        assignment, filtered_visits.target, level_shares, 5
    ) >= 0.95 * compute_ungrouped_n(visits.target, level_shares)
