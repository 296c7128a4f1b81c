"""The splits on which ``choose_model`` tests: five folds, or five later periods."""

from typing import Any

import numpy as np
import pandas as pd

from ..splitting.folds import make_feasible_folds
from ..splitting.forward import forward_splits
from ..splitting.splitter import Split
from ..validation import IntArray, format_values
from .settings import ParameterError, Table, add_error_context

N_FOLDS = 5
# With few events, the draw of the folds sways the scores, so a small sample gets several rounds.
N_ROUNDS, FEW_EVENTS, MAX_REPEATED_ROWS = 3, 100, 10_000
KNOWN_GROUPS_HINT = (
    "With a group, only the groups that are new in a period are tested. If the model will meet "
    "known ones, move that column from group to ignore"
)


def _make_folds(table: Table, cluster_ids: IntArray) -> list[Split]:
    """Folds that keep each cluster together; for a small sample, several rounds of them."""
    y = pd.Series(table.y)
    main_classes = [table.class_counts.index[0], table.minority_classes[0]]
    n_units = pd.Series(cluster_ids).groupby(y).nunique().loc[main_classes]
    if n_units.min() < 2:
        raise ParameterError(
            f"All rows of {n_units.index.tolist()[n_units.argmin()]!r} are in one group, or copies "
            "of one row, so none can be tested by a model that learnt from another. Choose a finer "
            "group, or move that column to ignore; if new rows repeat these, set duplicates=True."
        )
    is_small = table.is_event.sum() < FEW_EVENTS and len(y) <= MAX_REPEATED_ROWS
    with add_error_context("label and group"):
        return [
            split
            for seed in range(N_ROUNDS if is_small else 1)
            for split in make_feasible_folds(
                y.factorize()[0], min(N_FOLDS, n_units.min()), cluster_ids, seed
            )
        ]


def _make_periods(table: Table, groups: IntArray | None, gap: Any) -> list[Split]:
    """The later half, in as many periods as the times allow and as have events to train on."""
    time, is_event = pd.Series(table.time), table.is_event
    first_times = time if groups is None else time.groupby(groups).min()
    n_splits = int(np.clip(first_times.nunique() - 1, 1, N_FOLDS))
    with add_error_context("time and gap" + ("" if groups is None else f". {KNOWN_GROUPS_HINT}")):
        splits = forward_splits(time, n_splits, train_ratio=0.5, gap=gap, groups=groups)
    splits = [split for split in splits if 1 < is_event[split[0]].sum() < len(split[0])]
    if not any(is_event[test].any() for _, test in splits):
        raise ParameterError(
            f"Nothing could be compared or checked. The rows of "
            f"{format_values(table.minority_classes)} run from "
            f"{time[is_event].min()} to {time[is_event].max()}, and no period of the table's later "
            "half holds one and has two before it to learn from. If labels are yet to come for the "
            "later rows, or for the earlier ones were not kept, delete those rows."
        )
    return splits


def make_test_splits(
    table: Table, groups: IntArray | None, copy_ids: IntArray, gap: Any
) -> list[Split]:
    """Splits in which no tested row has its group, or a copy, among the training rows."""
    if table.time is not None:  # copies are of one moment, which is never divided
        return _make_periods(table, groups, gap)
    splits = _make_folds(table, copy_ids if groups is None else groups)
    for codes in [copy_ids] if table.groups is None else [copy_ids, table.groups]:
        splits = [(train[~np.isin(codes[train], codes[test])], test) for train, test in splits]
    if any(len(np.unique(table.y[train])) < 2 for train, _ in splits):
        raise ParameterError(
            "The groups repeat each other's rows, so none can be tested by a model that has not "
            "seen them. Delete the copies, check group, or set duplicates=True."
        )
    return splits
