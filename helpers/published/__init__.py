"""The two sources exactly as published, quirks included. Only chapters and tests use this."""

from pathlib import Path

import pandas as pd

from .paper import TRAIN_RATIOS, compute_paper_scores, encode_customers, make_paper_split
from .post import (
    HIGGS,
    LARIBI,
    compute_previous_counts,
    compute_target_counts,
    make_proportion_grid,
)

__all__ = [
    "HIGGS",
    "LARIBI",
    "TRAIN_RATIOS",
    "check_published_table",
    "compute_paper_scores",
    "compute_previous_counts",
    "compute_target_counts",
    "encode_customers",
    "load_published_table",
    "make_paper_split",
    "make_proportion_grid",
]


def load_published_table(name: str) -> pd.DataFrame:
    """A table of the sources' own numbers, for comparison; ``tables/README.md`` has the origins.

    See Also
    --------
    check_published_table : Checks a table of counts against one of these.
    """
    path = Path(__file__).with_name("tables") / f"{name}.csv"
    return pd.read_csv(path, engine="pyarrow")  # which reads all 17 digits


def check_published_table(actual: pd.DataFrame, name: str) -> str:
    """Assert that a count table equals the post's: integers exactly, proportions to 12 digits.

    See Also
    --------
    load_published_table : The post's numbers.
    compute_target_counts, compute_previous_counts : Make the tables to compare.
    """
    actual, expected = actual.reset_index(drop=True), load_published_table(name)
    integers = expected.select_dtypes("integer")
    pd.testing.assert_frame_equal(actual[integers.columns], integers, check_exact=True)
    pd.testing.assert_frame_equal(actual, expected, rtol=1e-12, atol=1e-15)
    return f"{name}: all {len(expected)} rows match"
