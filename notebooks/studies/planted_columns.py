"""How often the checks on a user's columns miss a planted fault, or suspect a sound column."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from helpers import choose_model
from helpers.own_data import suspect_columns

from . import sets, training

MAX_ROWS = 20_000


def _make_faulty_columns(y: Any, rng: np.random.RandomState) -> dict[str, tuple[str, Any]]:
    """For each fault, the check that should find it, and a column that has it."""
    n_rows = len(y)
    class_order = np.argsort(y + rng.rand(n_rows))
    patient = np.empty(n_rows, dtype=int)
    patient[class_order] = np.arange(n_rows) // 3
    codes = 1e6 + rng.choice(8_000_000, n_rows, replace=False)
    partly_shuffled_groups = np.where(rng.rand(n_rows) < 0.5, patient, rng.permutation(patient))
    return {
        "row numbers": ("identifier", np.arange(n_rows, dtype=float)),
        "a code for each row": ("identifier", codes),
        "patients with one outcome": ("group", codes[patient]),
        "patients, half of whose rows share an outcome": ("group", codes[partly_shuffled_groups]),
        "a word in 80% of the rare rows": (
            "leak",
            np.where(y & (rng.rand(n_rows) < 0.8), "ICU", ""),
        ),
        "a word in 30% of the rare rows": (
            "leak",
            np.where(y & (rng.rand(n_rows) < 0.3), "ICU", ""),
        ),
        "an amount, zero for other rows": ("leak", y * rng.lognormal(5, 1, n_rows)),
        "the label, wrong in 2% of rows": ("leak", (y ^ (rng.rand(n_rows) < 0.02)) * 1.0),
    }


def run_trial(dataset: str) -> pd.DataFrame:
    """Whether each fault is found in this set, and whether each check suspects a real column."""
    X, y, groups = sets.load_task(dataset)
    rng = np.random.RandomState(0)
    rows = np.sort(rng.permutation(len(y))[:MAX_ROWS])
    is_event = y[rows] == np.bincount(y).argmin()
    known_groups = None if groups is None else groups[rows]
    checks: dict[str, Callable[..., Any]] = {
        "identifier": lambda column, _: suspect_columns.is_identifier(column),
        "group": lambda column, groups: (
            suspect_columns.measure_clustering(column, is_event, groups) > 0
            or (groups is None and suspect_columns.is_recurring_identifier(column))
        ),
        "leak": lambda column, _: suspect_columns.measure_leakage(column, is_event) > 0,
    }
    results = {
        fault: checks[check](pd.Series(column), None)
        for fault, (check, column) in _make_faulty_columns(is_event, rng).items()
    }
    real_columns = [
        column.astype(object) if column.dtype == "category" else column
        for _, column in X.iloc[rows].items()
    ]
    for name, check in checks.items():
        results[f"alarms: {name}"] = sum(check(column, known_groups) for column in real_columns)
    results["columns"] = len(real_columns)
    return pd.DataFrame(
        {"metric": list(results), "value": map(float, results.values()), "note": ""}
    )


@threadpool_limits.wrap(1)  # type: ignore[untyped-decorator]
def count_memorization_alarms(dataset: str) -> pd.DataFrame:
    """Whether ``choose_model`` gives two results for a sample of 100 events, given any groups."""
    is_flagged = np.nan
    if (sample := training.draw_raw_sample(dataset, "100 at 10%", 0)) is not None:
        frame, group = sample.frame.assign(label=sample.encoded.y), None
        if sample.groups is not None:
            frame, group = frame.assign(group_key=sample.groups), "group_key"
        read_options = {"text": list(frame.select_dtypes(exclude="number"))}
        with warnings.catch_warnings(action="ignore"):
            is_flagged = float(
                "For known" in choose_model(frame, "label", group=group, read=read_options).advice
            )
    return pd.DataFrame({"metric": ["alarm"], "value": is_flagged, "note": ""})
