import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from helpers import assign_subsets, balanced_split
from helpers.splitting.sampling import hash_indices, make_rng, partition_stratified, round_jointly

from ..strategies import seeds


@given(
    st.sampled_from([1, 9, 500, 70_000]),
    st.sampled_from([1, 2, 5, 300]),
    st.sampled_from([1, 2, 7, 260]),
    seeds,
)
@pytest.mark.slow
def test_partition_stratified_matches_full_sort(n_rows, n_classes, n_partitions, seed):
    rng = np.random.default_rng(seed)
    codes = rng.integers(n_classes, size=n_rows)
    totals = np.bincount(codes, minlength=n_classes)
    quotas = rng.multinomial(totals, rng.dirichlet([0.5] * n_partitions))

    bit_generator = make_rng(seed)
    tie_break = hash_indices(np.arange(n_rows), int(bit_generator.random_raw()))
    words = bit_generator.random_raw(n_rows // 4 + 1)
    keys = (words[:, None] >> np.arange(0, 64, 16, dtype=np.uint64) & 0xFFFF).ravel()[:n_rows]
    expected = np.empty(n_rows, dtype=int)
    partitions = np.tile(np.arange(n_partitions), n_classes).repeat(quotas.ravel())
    expected[np.lexsort((tie_break, keys, codes))] = partitions

    assert np.array_equal(partition_stratified(codes, quotas, make_rng(seed)), expected)


def test_partition_stratified_uniform_over_training_sets():
    y = np.array([0, 1, 0, 0, 1, 0, 1])
    train_sets = [tuple(balanced_split(y, 4 / 7, random_state=seed)[0]) for seed in range(3000)]
    counts = np.unique(train_sets, axis=0, return_counts=True)[1]
    assert len(counts) == 6 * 3
    assert chisquare(counts).pvalue > 0.001


def test_partition_stratified_uniform_subset_inclusion():
    y = np.repeat([0, 1], [40, 90])
    draws = np.array([assign_subsets(y, [{0: 0.2}], random_state=s).level_1 for s in range(500)])
    for subset in "balanced", "imbalanced":
        for label in 0, 1:
            inclusion_counts = (draws[:, y == label] == subset).sum(axis=0)
            probability = inclusion_counts.mean() / 500
            assert abs(inclusion_counts - 500 * probability).max() < 4.5 * np.sqrt(
                500 * probability * (1 - probability)
            )


def test_round_jointly_rows_independent_and_unbiased():
    values = np.tile([0.25, 1.5, 0.25], (4000, 1))
    rounded_values = round_jointly(values, None, make_rng(0))
    assert (rounded_values.sum(axis=1) == 2).all()
    assert np.allclose(rounded_values.mean(axis=0), values[0], atol=0.03)
