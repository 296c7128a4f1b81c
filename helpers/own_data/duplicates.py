"""Tell copies of a row, which no model may be tested on, from rows that are equal by chance."""

import numpy as np
import pandas as pd

from ..splitting.duplicates import compute_row_keys
from ..validation import IntArray
from .settings import Table
from .suspect_columns import is_identifier

MIN_EXCESS_COPIES = 0.2  # the fraction of copies among events, minus that among other rows


def find_copies(table: Table, duplicates: bool | None) -> IntArray:
    """A code that a row shares with its copies: equal in time and features, identifiers aside.

    A copy has the label of its original. So by default, if most repeated events have an equal row
    of another class, the features are merely coarse, and no row is a copy.
    """
    names = [name for name, column in table.X.items() if is_identifier(column)]
    columns = table.X.drop(columns=names if len(names) < table.X.shape[1] else [])
    keys = compute_row_keys(columns if table.time is None else columns.assign(**{"": table.time}))
    n_rows, n_events = (np.bincount(keys, w)[keys[table.is_event]] for w in (None, table.is_event))
    is_coarse = 2 * np.sum(n_events < n_rows) >= np.sum(n_rows > 1)
    return np.arange(len(keys)) if duplicates or (duplicates is None and is_coarse) else keys


def detect_oversampling(table: Table, copy_ids: IntArray) -> list[str]:
    """A message if the events look randomly oversampled."""
    is_copy = pd.Index(copy_ids).duplicated()
    event_fraction, other_fraction = is_copy[table.is_event].mean(), is_copy[~table.is_event].mean()
    if event_fraction < other_fraction + MIN_EXCESS_COPIES:
        return []
    return [
        f"{event_fraction:.0%} of the events are copies, but only {other_fraction:.0%} of the rest"
    ]
