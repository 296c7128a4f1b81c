"""Hypothesis strategies for the property tests."""

import numpy as np
from hypothesis import strategies as st

seeds = st.integers(0, 2**32 - 1)


@st.composite
def label_arrays(draw, min_count=30, max_count=120):
    totals = draw(st.lists(st.integers(min_count, max_count), min_size=2, max_size=4))
    return np.random.default_rng(draw(seeds)).permutation(np.repeat(range(len(totals)), totals))


@st.composite
def grouped_labels(draw, skew=4):
    """Labels in groups of unequal size, with enough singleton groups that a split is feasible."""
    y = draw(label_arrays(min_count=80, max_count=160))
    rng = np.random.default_rng(draw(seeds))
    groups = (rng.random(len(y)) ** draw(st.integers(1, skew)) * 30).astype(int)
    if draw(st.booleans()):
        groups += 30 * y
    for label in np.unique(y):
        singleton_rows = np.flatnonzero(y == label)[:45]
        groups[singleton_rows] = 1000 + singleton_rows
    return y, groups


def draw_levels(draw, y):
    share = st.integers(20, 50).map(lambda percent: percent / 100)
    return draw(
        st.lists(
            st.builds(lambda label, value: {label: value}, st.integers(0, y.max()), share),
            min_size=1,
            max_size=4,
        )
    )
