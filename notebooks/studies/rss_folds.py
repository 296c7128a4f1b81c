"""Hocking's greedy heuristic for stratified group folds, which minimizes a residual sum of squares.

Written from the description in "Efficient cross-validation with groups and stratification",
https://github.com/tdhock/stratified-group-cv. It is for comparing class counts, not running times.
"""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray


def assign_rss_folds(y: Any, n_folds: int, groups: Any) -> NDArray[np.intp]:
    """Return each row's fold index, with all rows of a group in one fold.

    Groups are sorted by increasing residual sum of squares (RSS) from the ideal class counts of a
    fold, then by decreasing row count, then by decreasing row count weighted by the ideal counts.
    Remaining ties keep the order of first appearance, where the original breaks them at random.
    Each group goes to the fold that minimizes the RSS, and then the excess over the ideal counts.
    """
    class_indices, classes = pd.factorize(np.asarray(y))
    group_indices, group_ids = pd.factorize(np.asarray(groups))
    group_counts = np.zeros((len(group_ids), len(classes)), dtype=np.int64)
    np.add.at(group_counts, (group_indices, class_indices), 1)
    # The ideal counts are class_totals / n_folds. Scaling by n_folds keeps comparisons in integers.
    class_totals = group_counts.sum(axis=0)
    group_rss = ((n_folds * group_counts - class_totals) ** 2).sum(axis=1)
    order = np.lexsort((-group_counts @ class_totals, -group_counts.sum(axis=1), group_rss))

    fold_counts = np.zeros((n_folds, len(classes)), dtype=np.int64)
    group_folds = np.empty(len(group_ids), dtype=np.intp)
    for group_index in order:
        counts = group_counts[group_index]
        excess = np.maximum(n_folds * (fold_counts + counts) - class_totals, 0).sum(axis=1)
        # fold_counts @ counts is the only term of the new RSS that depends on the fold.
        fold_index = np.lexsort((excess, fold_counts @ counts))[0]
        group_folds[group_index] = fold_index
        fold_counts[fold_index] += counts
    return group_folds[group_indices]
