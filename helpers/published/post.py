"""The counts of Hocking's post.

The floating-point operations come in the post's order, since another order can move a count by a
row. :func:`helpers.pair_counts` is the exact method.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..validation import FloatArray, check_integer

HIGGS = {"total_pos": 5_829_123, "total_neg": 5_170_877}
LARIBI = {"total_pos": 211_780, "total_neg": 36_705}


def _validate_arguments(p_neg: ArrayLike, total_pos: int, total_neg: int) -> FloatArray:
    check_integer(total_pos, "total_pos", 1)
    check_integer(total_neg, "total_neg", 1)
    p = np.atleast_1d(np.asarray(p_neg, dtype=float))
    if len(invalid := p[~((p > 0) & (p < 1))]):
        raise ValueError(f"p_neg must lie above 0 and below 1; got {invalid[0]}.")
    return p


def _add_check_columns(table: pd.DataFrame, total_pos: int, total_neg: int) -> pd.DataFrame:
    """Add the columns with which the post checks its counts."""
    size = table.n_pos + table.n_neg
    return table.assign(
        pos=table.N_pos_neg + table.n_pos,
        neg=table.N_pos_neg + table.n_neg,
        check_prop=table.n_neg / size,
        prop_diff=table.n_neg / size - table.p_neg,
        extra_imb=size - 2 * table.N_pos_neg,
        unused_neg=total_neg - table.N_pos_neg - table.n_neg,
        unused_pos=total_pos - table.N_pos_neg - table.n_pos,
    )


def compute_previous_counts(p_neg: ArrayLike, total_pos: int, total_neg: int) -> pd.DataFrame:
    """The counts that the post sets out to fix: use every positive row, then add negatives.

    See Also
    --------
    compute_target_counts : The post's own method.
    """
    p = _validate_arguments(p_neg, total_pos, total_neg)
    n = (total_pos / (3 - 2 * p)).astype(np.int64)
    n_neg = (p * (total_pos - n) / (1 - p)).astype(np.int64)
    table = pd.DataFrame({"p_neg": p, "N_pos_neg": n, "n_pos": total_pos - n, "n_neg": n_neg})
    table["n_imb"] = table.n_pos + table.n_neg
    return _add_check_columns(table, total_pos, total_neg).rename(columns={"p_neg": "Target_prop"})


def compute_target_counts(p_neg: ArrayLike, total_pos: int, total_neg: int) -> pd.DataFrame:
    """The post's table of counts, under the post's column names.

    Parameters
    ----------
    p_neg : float or array-like
        Target proportions of negative rows in the imbalanced subset.
    total_pos, total_neg : int
        Rows available in each class.

    See Also
    --------
    helpers.pair_counts : The largest counts, in exact arithmetic and for any number of classes.

    Examples
    --------
    >>> from helpers.published import compute_target_counts
    >>> compute_target_counts(0.1, 140, 60).iloc[:, :4]
       p_neg  N_pos_neg  n_pos  n_neg
    0    0.1         50     90     10
    """
    p = _validate_arguments(p_neg, total_pos, total_neg)
    # The real-valued imbalanced subset if the positives run out first, or else the negatives.
    pos = 2 * total_pos * (1 - p) / (3 - 2 * p)
    neg = pos * p / (1 - p)
    negatives_bind = total_neg - neg - (neg + pos) / 2 < 0
    neg = np.where(negatives_bind, 2 * total_neg * p / (1 + 2 * p), neg)
    pos = np.where(negatives_bind, neg * (1 - p) / p, pos)

    n = np.floor((neg + pos) / 2).astype(np.int64)
    n_neg = np.where(p < 0.5, np.rint(neg), 2 * n - np.rint(pos)).astype(np.int64)
    table = pd.DataFrame({"p_neg": p, "N_pos_neg": n, "n_pos": 2 * n - n_neg, "n_neg": n_neg})
    return _add_check_columns(table, total_pos, total_neg)


def make_proportion_grid() -> FloatArray:
    """The post's grid: steps of 0.01, and tenths of a decade from 1e-5, mirrored about a half.

    See Also
    --------
    compute_target_counts : The counts at these proportions.
    helpers.rarest_share : Finds the smallest usable share without a grid.
    """
    low = [0.01 + i * 0.01 for i in range(50)] + [10 ** (-5 + i * 0.1) for i in range(41)]
    return np.unique(low + [1 - p for p in low])
