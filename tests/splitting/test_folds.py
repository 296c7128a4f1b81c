import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sklearn.model_selection import StratifiedGroupKFold

from helpers import assign_folds
from studies import datasets

from ..strategies import grouped_labels, label_arrays, seeds


@given(label_arrays(min_count=9), st.integers(2, 9), seeds)
def test_assign_folds_counts_differ_by_at_most_one(y, n_folds, seed):
    counts = pd.crosstab(y, assign_folds(y, n_folds, random_state=seed))
    assert list(counts.columns) == list(range(n_folds))
    assert np.ptp(counts.to_numpy(), axis=1).max() <= 1 and np.ptp(counts.sum()) <= 1


@pytest.mark.parametrize("groups", [None, np.arange(100)])
def test_assign_folds_five_classes_seven_folds(groups):
    y = np.repeat(range(5), 20)
    counts = pd.crosstab(y, assign_folds(y, 7, groups=groups, random_state=0))
    assert set(counts.sum()) == {14, 15} and set(counts.to_numpy().ravel()) == {2, 3}


@given(seeds)
def test_assign_folds_finds_unique_solution(seed):
    fold = assign_folds(list("yynnmm"), 2, groups=list("abbccd"), random_state=seed)
    assert (fold == fold[0]).tolist() == [True, False, False, True, True, False]


@settings(max_examples=30)
@given(grouped_labels(), st.integers(2, 6), seeds)
def test_assign_folds_groups_disjoint_and_all_classes_present(data, n_folds, seed):
    y, groups = data
    fold = assign_folds(y, n_folds, groups=groups, random_state=seed)
    assert pd.Series(fold).groupby(groups).nunique().max() == 1
    assert len(set(zip(y, fold, strict=True))) == n_folds * (y.max() + 1)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The least populated class")
@settings(max_examples=80)
@given(
    st.sampled_from([12, 30, 150]),
    st.integers(2, 4),
    st.integers(2, 5),
    st.sampled_from([0.6, 1, 3]),
    seeds,
)
def test_assign_folds_at_least_as_even_as_stratified_group_kfold(
    n_groups, n_classes, n_folds, pareto_shape, seed
):
    rng = np.random.default_rng(seed)
    sizes = np.ceil(5 * rng.pareto(pareto_shape, n_groups)).clip(3, 2000).astype(int)
    class_priors = rng.dirichlet([0.5] * n_classes, n_groups)
    y = np.concatenate(
        [rng.choice(n_classes, n, p=p) for n, p in zip(sizes, class_priors, strict=True)]
    )
    groups, reference_folds = np.repeat(range(n_groups), sizes), np.zeros(len(y), dtype=int)
    for fold_index, (_, test) in enumerate(StratifiedGroupKFold(n_folds).split(y, y, groups)):
        reference_folds[test] = fold_index
    assume(len(set(zip(y, reference_folds, strict=True))) == n_folds * n_classes)

    def compute_imbalance(fold):
        return pd.crosstab(fold, y, normalize="columns").std(ddof=0).mean()

    actual_folds = assign_folds(y, n_folds, groups=groups, random_state=seed)
    assert compute_imbalance(actual_folds) <= compute_imbalance(reference_folds) + 1e-12


@pytest.mark.parametrize(
    ("y", "n_folds", "groups", "message"),
    [
        ("aaabbb", 3, "xxyxyy", "2 group.*3 folds"),
        ("aaaabb", 3, None, "Class 'b' has 2 row"),
        ("ppppppnnn", 3, "xxxxxxabc", "Class 'p' occurs in only 1 group"),
        ("abbcca", 2, "xxyyzz", "Found no split with disjoint groups that puts class"),
        ("aabb", 1, None, "n_folds must be"),
        ("aabb", 2.5, None, "n_folds must be"),
    ],
)
def test_assign_folds_infeasible_raises(y, n_folds, groups, message):
    with pytest.raises(ValueError, match=message):
        assign_folds(list(y), n_folds, groups=groups and list(groups))


def test_assign_folds_laribi_counts_differ_by_at_most_one():
    visits = datasets.load_laribi()
    fold = assign_folds(visits.target, groups=visits.groupID, random_state=0)
    assert np.ptp(pd.crosstab(visits.target, fold).to_numpy(), axis=1).max() <= 1
    assert pd.Series(fold).groupby(visits.groupID).nunique().max() == 1


@pytest.mark.parametrize("groups", [None, np.arange(400) // 2, np.arange(400) % 90])
def test_assign_folds_stratifies_within_subsets(groups):
    region = pd.Series(np.repeat(["north", "south", None], [300, 80, 20]))
    y = np.arange(400) % np.where(region == "north", 4, 13) == 0
    for seed in range(5):
        fold = assign_folds(y, groups=groups, subsets=region, random_state=seed)
        counts = pd.crosstab([region, y], fold).to_numpy()
        assert counts.shape == (4, 5) and counts.all()
        assert np.ptp(counts, axis=1).max() <= (1 if groups is None else 3)
        assert groups is None or pd.Series(fold).groupby(groups).nunique().max() == 1


@pytest.mark.parametrize(
    ("n_events", "groups", "message"),
    [
        (3, None, "'True in subset south' has 3 row"),
        (0, np.arange(100), "'True in subset south' has 0 row"),
        (8, np.arange(100) // 2, "'True in subset south' occurs in only 4 group"),
    ],
)
def test_assign_folds_small_subset_raises(n_events, groups, message):
    y = np.isin(np.arange(100), [*range(20), *range(50, 50 + n_events)])
    with pytest.raises(ValueError, match=message):
        assign_folds(y, groups=groups, subsets=np.repeat(["north", "south"], 50))


def test_assign_folds_missing_subset_not_required_in_folds():
    y, groups = np.arange(104) % 2, np.minimum(np.arange(104) // 2, 50)
    subsets = [*["north", "north", "south", "south"] * 25, *[None] * 4]
    fold = assign_folds(y, groups=groups, subsets=subsets, random_state=0)
    assert (pd.crosstab([pd.Series(subsets), y], fold) == 5).all(axis=None)
    with pytest.raises(ValueError, match="subsets has 103 rows, not 104"):
        assign_folds(y, subsets=subsets[1:])
