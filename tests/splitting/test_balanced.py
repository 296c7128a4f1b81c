import re
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import BalancedSplit, balanced_split, max_train_ratio
from studies import samples

from ..strategies import grouped_labels, label_arrays, seeds

Y_IMBALANCED = ["big"] * 18 + ["small"] * 2
X, Y = samples.make_gaussian_classes(90, 30, seed=0)
GROUPS = np.arange(len(Y)) // 3


@given(label_arrays(), st.integers(5, 99), seeds)
def test_balanced_split_equal_counts_or_valid_ratio_suggested(y, percent, seed):
    train_count, totals = round(Fraction(percent, 100) * len(y) / (y.max() + 1)), np.bincount(y)
    if train_count >= totals.min():
        with pytest.raises(ValueError, match=f"limit is {max_train_ratio(y):.4g}") as error:
            balanced_split(y, percent / 100)
        train, _ = balanced_split(y, float(re.search(r"use (\S+) or less", str(error.value))[1]))
        assert (np.bincount(y[train]) == totals.min() - 1).all()
        return
    train, test = balanced_split(y, percent / 100, random_state=seed)
    assert (np.bincount(y[train]) == train_count).all()
    assert sorted([*train, *test]) == list(range(len(y)))
    assert (np.diff(train) > 0).all() and (np.diff(test) > 0).all()


@settings(max_examples=40)
@given(grouped_labels(), st.integers(5, 25), seeds)
def test_balanced_split_groups_disjoint_and_counts_exact(data, percent, seed):
    y, groups = data
    train, test = balanced_split(y, percent / 100, groups=groups, random_state=seed)
    assert (np.bincount(y[train]) == round(Fraction(percent, 100) * len(y) / (y.max() + 1))).all()
    assert not set(groups[train]) & set(groups[test])
    assert set(y[test]) == set(y)
    assert (np.diff(train) > 0).all() and (np.diff(test) > 0).all()


@pytest.mark.parametrize(("ratio", "train_count"), [(0.25, 2), (0.35, 4), (0.45, 4), (0.55, 6)])
def test_balanced_split_rounds_half_to_even(ratio, train_count):
    assert len(balanced_split([0, 1] * 10, ratio)[0]) == 2 * train_count


def test_balanced_split_two_row_class():
    for rows, expected in zip(balanced_split(Y_IMBALANCED, 0.1), [1, 17], strict=True):
        assert [Y_IMBALANCED[i] for i in rows] == ["big"] * expected + ["small"]


@pytest.mark.parametrize("ratio", [0.15, 0.2, 0.9])
def test_balanced_split_no_test_row_raises(ratio):
    with pytest.raises(
        ValueError, match=r"class 'small' has 2 rows.*limit is 0.2; use 0.1 or less"
    ):
        balanced_split(Y_IMBALANCED, ratio)


@pytest.mark.parametrize("ratio", [0, 1, 80, np.nan, -0.1, True, "0.1", None, 0.01, 0.05])
def test_balanced_split_invalid_train_ratio_raises(ratio):
    with pytest.raises(
        ValueError, match=r"train_ratio(=.* gives no training row| must be a number)"
    ):
        balanced_split(Y_IMBALANCED, ratio)


def test_balanced_split_infeasible_classes_and_groups_raise():
    with pytest.raises(ValueError, match="Class 'b' has 1 row"):
        balanced_split(list("aaab"), 0.5)
    with pytest.raises(ValueError, match="Class 'small' occurs in only 1 group"):
        balanced_split(Y_IMBALANCED, 0.1, groups=[*range(18), 99, 99])
    with pytest.raises(ValueError, match="must give 8 training rows, but has only 5 outside"):
        balanced_split([0, 1] * 10, 0.8, groups=[0] * 10 + [1] * 10)


def test_balanced_split_single_class_groups_test_size():
    groups = np.arange(3000) // 3
    train, test = balanced_split(groups % 5 == 0, 0.3, groups=groups, random_state=0)
    assert len(train) == 900 and 2090 < len(test) <= 2100


def test_balanced_split_cv_splits_distinct_and_reproducible():
    cv = BalancedSplit(4, train_ratio=0.3, random_state=0)
    for groups in None, GROUPS:
        train_sets = [tuple(train) for train, _ in cv.split(X, Y, groups)]
        assert len(set(train_sets)) == cv.get_n_splits() == 4
        assert train_sets == [tuple(train) for train, _ in cv.split(X, Y, groups)]
        assert train_sets[0] == tuple(balanced_split(Y, 0.3, groups=groups, random_state=0)[0])
    with pytest.raises(ValueError, match="pass y"):
        cv.split(X)
    with pytest.raises(ValueError, match="Lengths differ"):
        cv.split(X[1:], Y)


def test_balanced_split_suggested_ratios_short_and_valid():
    y = [0] * 2993 + [1] * 7
    with pytest.raises(ValueError, match=r"use 0\.0039 or less"):
        balanced_split([*y, 0], 0.5)
    with pytest.raises(ValueError, match=r"Use 0\.00063 or more"):
        balanced_split([0] * 200 + y, 1e-5)
    assert len(balanced_split([*y, 0], 0.0039)[0]) == 12


def test_balanced_split_two_equal_groups():
    train, test = balanced_split([0, 1] * 10, 0.5, groups=[0] * 10 + [1] * 10, random_state=0)
    assert len(train) == 10 and len(set(train // 10)) == 1 and len(test) >= 2
