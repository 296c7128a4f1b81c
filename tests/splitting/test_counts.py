import re
from fractions import Fraction
from itertools import product
from math import ceil, floor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import assign_subsets, pair_counts, rarest_share


def list_apportionments(size, shares):
    """All largest-remainder apportionments of ``size``, found by brute force."""
    quotas = [size * share for share in shares]
    candidates = [w for w in product(*({floor(q), ceil(q)} for q in quotas)) if sum(w) == size]
    errors = [
        sum(abs(n - q) for n, q in zip(candidate, quotas, strict=True)) for candidate in candidates
    ]
    return [
        candidate
        for candidate, error in zip(candidates, errors, strict=True)
        if error == min(errors)
    ]


@settings(max_examples=300)
@given(st.lists(st.tuples(st.integers(25, 60), st.integers(1, 6)), min_size=2, max_size=4))
def test_pair_counts_n_is_maximal(classes):
    totals, weights = zip(*classes, strict=True)
    shares = [Fraction(weight, sum(weights)) for weight in weights]

    def list_feasible(n):
        candidates = list_apportionments(len(totals) * n, shares)
        return [candidate for candidate in candidates if (n + np.array(candidate) <= totals).all()]

    max_n = max(n for n in range(min(totals) + 1) if list_feasible(n))
    counts = pair_counts(dict(enumerate(totals)), dict(enumerate(shares)))
    assert (counts.balanced == max_n).all()
    assert tuple(counts.imbalanced) in list_feasible(max_n)
    assert tuple(counts.balanced + counts.imbalanced + counts.unused) == totals
    assert counts.limiting.any()


@pytest.mark.parametrize(
    ("pos", "neg", "share", "n", "imbalanced", "limiting"),
    [
        (140, 60, 0.07, 49, [91, 7], ["pos"]),
        (140, 60, 0.1, 50, [90, 10], ["pos", "neg"]),
        (50, 32, 0.3, 20, [28, 12], ["neg"]),
        (50, 32, np.float32(0.3), 20, [28, 12], ["neg"]),
        (103, 200, 0.5, 51, [51, 51], ["pos"]),
        (12, 99, 0.25, 5, [7, 3], ["pos"]),  # the tie between 7.5 and 2.5 goes each way
        (99, 7, 0.25, 5, [8, 2], ["neg"]),
        (
            4_900_000_000,
            2_100_000_000,
            0.1,
            1_750_000_000,
            [3_150_000_000, 350_000_000],
            ["pos", "neg"],
        ),
    ],
)
def test_pair_counts_known_values(pos, neg, share, n, imbalanced, limiting):
    counts = pair_counts({"pos": pos, "neg": neg}, {"neg": share})
    assert counts.balanced.tolist() == [n, n]
    assert counts.imbalanced.tolist() == imbalanced
    assert counts.index[counts.limiting].tolist() == limiting


def test_pair_counts_series_and_computed_floats():
    totals = pd.Series([90, 60, 60], list("abc"))
    assert pair_counts(totals, dict.fromkeys("abc", 1 / 3)).imbalanced.tolist() == [30, 30, 30]


@pytest.mark.parametrize(
    "shares",
    [
        {"z": 0.1},
        {"a": 0.6, "b": 0.4},
        {"a": 0.2, "b": 0.2, "c": 0.2},
        {"a": -0.1},
        {"a": 10},
        {"a": np.nan},
        {"a": "0.1"},
        0.1,
    ],
)
def test_pair_counts_invalid_shares_list_classes(shares):
    with pytest.raises(ValueError, match="The classes are 'a', 'b', 'c'"):
        pair_counts(dict.fromkeys("abc", 100), shares)


@pytest.mark.parametrize("totals", [{"a": 9}, {"a": 9, "b": 0}, {"a": 9, "b": 4.5}, [9, 9]])
def test_pair_counts_invalid_totals_raise(totals):
    with pytest.raises(ValueError, match="total"):
        pair_counts(totals, {})


@given(
    st.lists(st.integers(60, 900), min_size=2, max_size=4),
    st.integers(2, 5),
    st.sampled_from([0, 1e-9, 1e-4]),
)
@settings(max_examples=40)
def test_rarest_share_matches_error_message(totals, n_folds, share):
    y = np.repeat(range(len(totals)), totals)
    with pytest.raises(ValueError, match="smallest share that works") as error:
        assign_subsets(y, [{0: share}], n_folds=n_folds)
    min_share = float(re.search(r"works is (.*)\.$", str(error.value))[1])
    assert min_share == rarest_share(dict(enumerate(totals)), 0, rows=n_folds)
    assign_subsets(y, [{0: min_share}], n_folds=n_folds)
    with pytest.raises(ValueError, match="smallest share that works"):
        assign_subsets(y, [{0: min_share * 0.98}], n_folds=n_folds)


def test_pair_counts_empty_class_raises():
    with pytest.raises(
        ValueError, match=r"class 'neg' 0 row.*smallest share that works is 0.00532"
    ):
        pair_counts({"pos": 140, "neg": 60}, {"neg": 0.001})
    with pytest.raises(ValueError, match="No share leaves class 'neg' 55"):
        rarest_share({"pos": 140, "neg": 60}, "neg", rows=55)


def test_require_rows_names_limiting_class():
    y = ["few"] * 9 + ["target"] * 10
    with pytest.raises(ValueError, match=r"5 rows, one per fold, .*class 'target', with 10 rows"):
        assign_subsets(y, [{"target": 0.9}])


def test_pair_counts_minimal_input():
    assert pair_counts({"a": 2, "b": 2}, {}).balanced.tolist() == [1, 1]
    assert assign_subsets(list("ab") * 10, [{}]).level_1.notna().all()
