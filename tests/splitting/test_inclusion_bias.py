"""With groups, a row's inclusion probability depends on its class alone.

The reference is the data: averaged over seeds, each side must match all rows of its class.
"""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from helpers import BalancedSplit, HoldoutSplit, assign_subsets, balanced_split, holdout_split
from studies import datasets, sets

MAX_Z_SCORE = 4  # standard errors


def make_patients(n_groups, label_unit, dominant_fraction=0.0):
    rng = np.random.RandomState(0)
    sizes = np.ceil(rng.lognormal(1.5, 1, n_groups)).astype(int)
    sizes[0] += dominant_fraction * sizes.sum() / (1 - dominant_fraction)
    groups = np.repeat(np.arange(n_groups), sizes)
    uniform = rng.rand(len(groups)) if label_unit == "row" else rng.rand(n_groups)[groups]
    return (uniform < 0.25).astype(int), groups


def load_laribi():
    visits = datasets.load_laribi()
    return visits.target.to_numpy() - 1, pd.factorize(visits.groupID)[0]


DATASETS = {
    "by row": lambda: make_patients(500, "row"),
    "by group": lambda: make_patients(400, "group"),
    "dominant group": lambda: make_patients(300, "row", dominant_fraction=0.2),
    "laribi": load_laribi,
    "german_hospital": lambda: sets.load_task("german_hospital")[1:],
}
REAL_DATASETS = ["laribi", "german_hospital"]


def split_into_subsets(y, groups, seed):
    n_folds = 5 if np.bincount(groups).max() < 0.1 * len(y) else 2
    assignment = assign_subsets(y, [{1: 0.05}], n_folds=n_folds, groups=groups, random_state=seed)
    return [np.flatnonzero(assignment.level_1 == name) for name in ("balanced", "imbalanced")]


SPLITTERS = {
    "subsets": split_into_subsets,
    "balanced": lambda y, groups, seed: balanced_split(y, 0.1, groups=groups, random_state=seed),
    "holdout": lambda y, groups, seed: holdout_split(y, groups=groups, random_state=seed),
}


@cache
def draw_splits(dataset, split):
    y, groups = DATASETS[dataset]()
    return (
        y,
        groups,
        [
            SPLITTERS[split](y, groups, seed)
            for seed in range(15 if dataset in REAL_DATASETS else 80)
        ],
    )


parametrize_datasets = pytest.mark.parametrize("dataset", DATASETS)
parametrize_splitters = pytest.mark.parametrize("split", SPLITTERS)


def assert_mean_close(values, expected, atol=0.003):
    assert (
        abs(np.mean(values) - expected) < MAX_Z_SCORE * np.std(values) / np.sqrt(len(values)) + atol
    )


def is_in_large_group(groups):
    sizes = np.bincount(groups)
    return (sizes >= np.quantile(sizes, 0.9))[groups]


@pytest.mark.slow
@parametrize_datasets
@parametrize_splitters
def test_inclusion_probability_large_and_mixed_groups(dataset, split):
    y, groups, splits = draw_splits(dataset, split)
    is_mixed = pd.Series(y).groupby(groups).transform("nunique").to_numpy() > 1
    for indicator in is_in_large_group(groups), is_mixed:
        for subset_index in 0, 1:
            for label in 0, 1:
                fractions = [
                    indicator[rows[subset_index][y[rows[subset_index]] == label]].mean()
                    for rows in splits
                ]
                assert_mean_close(fractions, indicator[y == label].mean())


@pytest.mark.slow
@pytest.mark.parametrize("dataset", ["by row", "by group", "dominant group"])
@parametrize_splitters
def test_inclusion_probability_per_group(dataset, split):
    y, groups, splits = draw_splits(dataset, split)
    for subset_index in 0, 1:
        sampled_counts = np.array(
            [np.bincount(groups[s[subset_index]], minlength=groups.max() + 1) for s in splits]
        )
        probability = np.mean(
            [np.bincount(y[s[subset_index]]) for s in splits], axis=0
        ) / np.bincount(y)
        expected_counts, size = np.bincount(groups, probability[y]), np.bincount(groups)
        standard_error = np.sqrt(
            expected_counts * (size - expected_counts) / len(splits)
        )  # for all-or-none sampling
        z = (sampled_counts.mean(axis=0) - expected_counts) / standard_error
        assert np.sqrt(np.mean(z**2)) < 1.15 and abs(z[size.argmax()]) < MAX_Z_SCORE


@pytest.mark.slow
@parametrize_datasets
@parametrize_splitters
def test_inclusion_probability_preserves_auc(dataset, split):
    y, groups, splits = draw_splits(dataset, split)
    y_score = np.random.RandomState(1).normal(size=len(y)) + y * (
        2 - 1.5 * is_in_large_group(groups)
    )
    aucs = [roc_auc_score(y[rows], y_score[rows]) for _, rows in splits]
    assert_mean_close(aucs, roc_auc_score(y, y_score))


@pytest.mark.slow
@pytest.mark.parametrize("ratio", [0.8, 0.7, 0.83, 0.35, 0.97])
def test_inclusion_probability_holdout_equal_for_all_groups(ratio):
    groups = np.repeat(np.arange(120), 2 * (1 + np.arange(120) // 40))
    y = np.arange(len(groups)) % 2
    is_test = np.zeros((600, 120), dtype=bool)
    cv = HoldoutSplit(600, train_ratio=ratio, random_state=0)
    for row, (_, test) in zip(is_test, cv.split(None, y, groups), strict=True):
        row[groups[test]] = True
    assert abs(is_test.mean(axis=0) - (1 - ratio)).max() < MAX_Z_SCORE * np.sqrt(
        ratio * (1 - ratio) / 600
    )
    assert is_test.mean() == pytest.approx(1 - ratio, abs=0.003)


@pytest.mark.slow
@pytest.mark.parametrize("sizes", [[200] * 10, [530, 200, 170, 100], [3000] + [4] * 100])
def test_inclusion_probability_holdout_few_or_dominant_groups(sizes):
    groups = np.repeat(range(len(sizes)), sizes)
    y = np.arange(len(groups)) % 4 == 0
    n_splits = min(5, len(sizes))
    is_in_first_test = []
    for seed in range(30):
        test_sets = [
            test for _, test in HoldoutSplit(n_splits, random_state=seed).split(y, y, groups)
        ]
        assert sorted(np.concatenate(test_sets)) == list(range(len(y)))
        is_in_first_test.append(0 in test_sets[0])
    assert_mean_close(is_in_first_test, 1 / n_splits)


def test_require_small_groups_dominant_group_raises():
    y, groups = make_patients(300, "row", dominant_fraction=0.6)
    with pytest.raises(ValueError, match=r"One group holds 6\d% .* only 10% .* fewer folds"):
        assign_subsets(y, [{}], groups=groups)
    with pytest.raises(ValueError, match=r"One group holds 6\d% .* only 50% .* holdout_split"):
        balanced_split(y, 0.1, groups=groups)


def make_sites(counts):
    counts = np.array(counts)
    y = np.concatenate([np.repeat([0, 1], row) for row in counts])
    return y, np.repeat(range(len(counts)), counts.sum(axis=1))


def test_balanced_split_heterogeneous_groups_raise():
    y, groups = make_sites([(100, 30), (300, 5), (50, 50), (80, 10), (200, 20)])
    with pytest.raises(
        ValueError, match=r"5 groups are too few and too heterogeneous .* holdout_split"
    ):
        balanced_split(y, 0.1, groups=groups)
    y, groups = make_sites([(100, 20)] * 5)
    assert np.bincount(y[balanced_split(y, 0.1, groups=groups)[0]]).tolist() == [30, 30]


@pytest.mark.slow
def test_balanced_split_similar_groups_bias_within_tolerance():
    majority_counts = [401, 396, 399, 399, 403, 399, 401, 398, 400, 403]
    minority_counts = [
        98,
        98,
        102,
        100,
        99,
        98,
        99,
        99,
        98,
        99,
    ]  # by size, some would always come last
    y, groups = make_sites(np.column_stack([majority_counts, minority_counts]))
    draws = list(BalancedSplit(1500, train_ratio=0.2, random_state=0).split(None, y, groups))
    for subset_index in 0, 1:
        counts = np.bincount(
            np.concatenate([rows[subset_index] for rows in draws]), minlength=len(y)
        )
        probabilities = pd.Series(counts).groupby([y, groups]).mean().unstack().to_numpy()
        excess_fraction = (
            abs(probabilities / probabilities.mean(axis=1, keepdims=True) - 1).mean(axis=1) / 2
        )
        assert excess_fraction.max() < 0.05


def test_assign_subsets_heterogeneous_groups_raise():
    y, groups = make_sites([(290, 10), (10, 58), (280, 58), (290, 20), (130, 54)])
    with pytest.raises(ValueError, match=r"too few and too heterogeneous .* fewer folds"):
        assign_subsets(y, [{1: 0.1}], n_folds=2, groups=groups)


def test_assign_subsets_mixed_group_warns():
    y = np.repeat([0, 1], [21_178, 3670])
    groups = np.arange(len(y)) % (len(y) - 1)
    with pytest.warns(UserWarning, match="from 3,598 to 2,732: .* several classes"):
        assign_subsets(y, [{1: 0.01}], groups=groups, random_state=0)


def test_holdout_split_oversized_test_set_warns(recwarn):
    y, groups = np.arange(600) < 60, np.arange(600) // 3
    holdout_split(y, 0.8, groups=groups, random_state=0)
    assert not recwarn
    with pytest.warns(UserWarning, match=r"about 5% of the groups, not 1.00%.* only 20 groups"):
        _, test = holdout_split(y, 0.99, groups=groups, random_state=0)
    assert len(test) == 30
