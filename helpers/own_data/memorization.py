"""Test whether a model does worse on new rows or values than on those that it was trained on."""

from typing import Any, NamedTuple

import numpy as np

from ..validation import BoolArray, IntArray
from . import advice_text
from .out_of_fold import CrossValidator, Result
from .performance import Summary
from .reading.drift import compute_checksums
from .settings import ParameterError

MIN_COPIED_EVENTS = 0.05  # proportion of the events, below which copies cannot change a result


class Outcome(NamedTuple):
    """The result to report, its summary, and any lines that give a second result beside it."""

    result: Result
    summary: Summary
    lines: tuple[str, ...] = ()
    caveats: dict[str, Any] | None = None  # by column, for predict_file


def _is_known(result: Result, codes: IntArray) -> BoolArray:
    """For each prediction, whether its row's code was among the training rows."""
    return np.concatenate([np.isin(codes[test], codes[train]) for train, test in result.splits])


def _compare_results(
    validator: CrossValidator, new_result: Result, known_result: Result, name: str | None
) -> Outcome | None:
    """The outcome if the model is clearly worse on new values of ``name``, or on new rows."""
    table, performance = validator.table, validator.performance
    codes = validator.copy_ids if name is None else validator.cluster_columns[name]
    subsets = (
        (new_result, ~_is_known(new_result, codes)),
        (known_result, _is_known(known_result, codes)),
    )
    if not all(table.is_event[r.predictions.rows[mask]].any() for r, mask in subsets):
        return None
    new_summary, known_summary = (
        performance.summarize(
            r.predictions.select_entries(mask), [ids[mask] for ids in r.cluster_ids]
        )
        for r, mask in subsets
    )
    if not (new_summary.gains.gain_high < known_summary.gains.gain).any():
        return None
    goal = validator.settings.goal
    new_text, known_text = (
        " ".join(advice_text.describe_performance(table, s, goal))
        for s in (new_summary, known_summary)
    )
    subject, setting, caveats = "rows", "duplicates=False", {}
    columns = {**table.ignored, **table.X}
    if name in columns:
        subject, setting = f"values of {name!r}", f"group={name!r}"
        checksums = compute_checksums(map(str, columns[name].drop_duplicates()))
        caveats = {str(name): {"said": new_text, "known": sorted(checksums)}}
    elif name is not None:
        subject, setting = f"pairs of {name}", "group to a column that identifies them"
    scope = "Until then, the tables are for new ones, and the model is a compromise."
    if new_result is known_result:
        scope = "The tables are for both, as they arrived."
    lines = (
        f"Check first: the model does clearly worse on new {subject} than on known ones. If it "
        f"will meet new ones, set {setting}; if they will repeat, set duplicates=True. {scope}",
        f"For new {subject}: {new_text}",
        f"For known {subject}: {known_text}",
    )
    summary = (
        performance.summarize(new_result.predictions, new_result.cluster_ids)
        if new_result is known_result
        else new_summary
    )
    return Outcome(new_result, summary, lines, caveats)


def evaluate_table(validator: CrossValidator) -> Outcome:
    """Test the candidates; and once more, if they may be memorizing a column's values or rows.

    The second test holds out the column by which events cluster most. Failing such a column, it
    lets copies of a row be trained on. Splits in time need none: they hold new and known values.
    """
    table, copy_ids, duplicates = validator.table, validator.copy_ids, validator.settings.duplicates
    name = None if duplicates else next(iter(validator.cluster_columns), None)
    folds = validator.fit_folds(table.groups, copy_ids)
    is_copied = np.bincount(copy_ids)[copy_ids[table.is_event]] > 1
    new_folds, known_folds = folds, folds
    if table.time is None and name is not None:
        try:
            new_folds = validator.fit_folds(validator.cluster_columns[name], copy_ids)
        except ParameterError:  # the events have too few values to be held out
            name = None
    elif table.time is None and duplicates is None and is_copied.mean() > MIN_COPIED_EVENTS:
        known_folds = validator.fit_folds(table.groups, np.arange(len(copy_ids)))
    result = validator.tune_and_predict(known_folds)
    if new_folds is not known_folds or (table.time is not None and name is not None):
        unseen_result = (
            result
            if new_folds is known_folds
            else validator.tune_and_predict(new_folds, known_folds)
        )
        if outcome := _compare_results(validator, unseen_result, result, name):
            return outcome
    result = result if known_folds is folds else validator.tune_and_predict(folds)
    return Outcome(result, validator.performance.summarize(result.predictions, result.cluster_ids))
