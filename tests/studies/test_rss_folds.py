"""assign_rss_folds against the worked examples of Hocking's description."""

import numpy as np
import pandas as pd
import pytest

from studies.rss_folds import assign_rss_folds


@pytest.mark.parametrize(
    ("group_counts", "expected_folds", "expected_counts"),
    [
        ([(1, 3), (1, 2), (0, 2), (1, 1), (0, 1)], [0, 1, 2, 2, 1], [[1, 3]] * 3),
        ([(1, 1), (1, 2), (1, 2), (1, 2), (3, 0), (5, 3)], [1, 1, 1, 0, 1, 0], [[6, 5]] * 2),
    ],
    ids=["rss_order", "tied_groups"],
)
def test_assign_rss_folds_matches_published_example(group_counts, expected_folds, expected_counts):
    y = np.tile([0, 1], len(group_counts)).repeat(np.ravel(group_counts))
    groups = np.arange(len(group_counts)).repeat(np.sum(group_counts, axis=1))
    folds = assign_rss_folds(y, len(expected_counts), groups)
    assert folds.tolist() == np.array(expected_folds)[groups].tolist()
    assert pd.crosstab(folds, y).to_numpy().tolist() == expected_counts
