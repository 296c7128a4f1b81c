"""The sentences of ``Choice.advice`` and ``Choice.remarks``."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from ..evaluation.fitting import count_sampled_rows
from ..evaluation.intervals import estimate_design_effect
from ..evaluation.predictions import Predictions
from ..splitting.splitter import Split
from ..validation import IntArray, format_values
from .performance import Summary
from .settings import Settings, Table
from .splits import KNOWN_GROUPS_HINT

MIN_TESTED_CASES = 100  # for a half-width of about 0.1 on recall
MAX_BALANCED_RATIO = 1.1  # of the largest class to the smallest, in a table that looks balanced
NEXT_STEPS = {
    "decisions": "if that is worth acting on, save the model and try it on new rows",
    "ranking": "save the model, and sort new rows by their probability",
    "probabilities": "look at the calibration plot, then save the model and try it on new rows",
}


def describe_recall(minority_classes: list[Any], errors: pd.DataFrame) -> list[str]:
    """For each minority class: its recall, and the false alarms for each 100 of its rows."""
    lines = []
    for name in minority_classes:
        is_class = errors.index.get_level_values("class") == name
        recall, precision = (row for _, row in errors[is_class].iterrows())
        if np.isnan(recall.value):
            lines.append(f"No row of {name!r} could be tested.")
            continue
        line = f"Of 100 cases of {name!r}, the model finds about {100 * recall.value:.0f}"
        if recall.low >= 0:
            line += f" (95% interval: {100 * recall.low:.0f} to {100 * recall.high:.0f})"
        if recall.value:
            false_alarms = 100 * recall.value * (1 / precision.value - 1)
            line += f", and raises about {false_alarms:,.0f} false alarms in doing so"
        lines.append(f"{line}.")
    return lines


def describe_top_ranks(minority_classes: list[Any], outcomes: pd.DataFrame) -> str:
    """The precision among the top-ranked rows, taking as many as there are events."""
    prevalence = np.average(outcomes.is_event, weights=outcomes.weight)
    sorted_outcomes = outcomes.sort_values("y_score", ascending=False, kind="stable")
    cutoff = sorted_outcomes.y_score[
        sorted_outcomes.weight.cumsum() >= prevalence * sorted_outcomes.weight.sum()
    ].max()
    top_rows = outcomes[~(outcomes.y_score < cutoff)]
    return (
        f"In the top {top_rows.weight.sum() / outcomes.weight.sum():.1%} of the list, "
        f"{np.average(top_rows.is_event, weights=top_rows.weight):.0%} of the rows are "
        f"{format_values(minority_classes)}, against {prevalence:.1%} of all."
    )


def describe_null_comparison(scores: pd.DataFrame, gains: pd.DataFrame) -> str:
    """Whether the model beats the null model on the same rows."""
    goal, is_clear = scores.iloc[0], (gains.gain_low > 0).to_numpy()
    message = "Do not rely on this model yet. It is not clearly better than the null model"
    if is_clear[0]:
        message = "It clearly beats the null model"
    elif is_clear.any():
        measure = scores.index[int(is_clear.argmax())]
        message = f"It beats the null model in {measure}. For your goal that is not clear"
    null_score = goal["no features"]
    message += f": its {goal.name} is {goal.value:.3g}, against {null_score:.3g} without features."
    if gains.gain_high.neg_log_loss < 0:
        message += " Its risks are clearly worse than the prevalence alone: do not use them."
    return message


def describe_performance(table: Table, summary: Summary, goal: str) -> list[str]:
    """What the model finds, and whether that beats the null model."""
    lines = describe_recall(table.minority_classes, summary.errors)
    if goal == "ranking":
        lines = [describe_top_ranks(table.minority_classes, summary.outcomes)]
    return [*lines, describe_null_comparison(summary.scores, summary.gains)]


def describe_baseline(name: str, comparison: pd.DataFrame) -> str:
    """How the model ranks against the existing score in the column ``name``."""
    is_better, is_worse = (comparison.gain_low > 0).any(), (comparison.gain_high < 0).any()
    conclusion = "The model does not rank clearly better or worse than"
    if is_better != is_worse:
        conclusion = f"The model ranks clearly {'better' if is_better else 'worse'} than"
    details = [
        f"{title} {row.value:.3f} against {row.value - row.gain:.3f} (difference {row.gain:+.3f}, "
        f"95% interval {row.gain_low:+.3f} to {row.gain_high:+.3f})"
        for title, row in comparison.iterrows()
    ]
    line = f"{conclusion} {name!r}, on {comparison.n_rows.max():,} rows: {'; '.join(details)}."
    if (comparison.value - comparison.gain)["ROC AUC"] < 0.5:
        line += f" If a lower {name!r} means likelier, negate it."
    return line


def suggest_next_step(
    gains: pd.DataFrame, goal: str, has_questions: bool, trails_baseline: bool = False
) -> str:
    """One thing to do, which the scores bear out."""
    is_clear = gains.gain_low > 0
    if has_questions:
        return "Next: settle the checks above, which could overturn these scores, and run it again."
    if trails_baseline:
        return "Next: keep the existing score, or add a copy of it as a feature and run it again."
    if is_clear.iloc[0]:
        return f"Next: {NEXT_STEPS[goal]}."
    if is_clear.average_precision:
        return "Next: use it only to sort rows by their probability; set goal='ranking' to see how."
    return "Next: collect more events, or more informative features."


def format_sample_size_note(
    table: Table, cluster_ids: list[IntArray], predictions: Predictions
) -> list[str]:
    """A caution if few cases were tested. They are counted as the intervals count them."""
    first_round = predictions.select_entries(predictions.rounds == 0)
    design_effect = max(
        estimate_design_effect(first_round, codes[first_round.rows]) for codes in cluster_ids
    )
    n_cases = table.is_event.sum() / design_effect
    n_tested = max(1, round(table.is_event[first_round.rows].sum() / design_effect))
    if n_tested >= MIN_TESTED_CASES:
        return []
    return [
        f"Only {n_tested} separate cases could be tested, from the table's "
        f"{table.is_event.sum():,} events. For a half-width of 0.1 on recall, it needs about "
        f"{MIN_TESTED_CASES * n_cases / n_tested:.0f} cases in all."
    ]


def format_balance_question(table: Table, settings: Settings) -> list[str]:
    """A question if the table looks as if it was sampled to equal counts."""
    is_imbalanced = table.class_counts.max() > MAX_BALANCED_RATIO * table.class_counts.min()
    if settings.shares is not None or is_imbalanced:
        return []
    return [
        "The classes are about even. Will they be in deployment? Give that prevalence, even or "
        f"not, as in shares={{{table.minority_classes[0]!r}: 0.05}}."
    ]


def format_gap_question(settings: Settings) -> list[str]:
    if settings.time is None or settings.gap is not None:
        return []
    return [
        "The test assumes that each label is known at once. If it takes time, set gap, as in "
        "gap='30 days'; if not, set gap=0."
    ]


def describe_model(description: str, model: Any, table: Table, settings: Settings) -> list[str]:
    """The model that will be saved, and every setting behind it."""
    n_rows = len(table.y)
    n_used = count_sampled_rows(model) or n_rows
    rows = f"all {n_rows:,} rows" if n_used == n_rows else f"{n_used:,} of the {n_rows:,} rows"
    rule = f"flags a row from a risk of {1 / (1 + settings.miss_cost):.2g}"
    rule = rule if len(table.class_counts) == 2 else "picks the class of least expected cost"
    names = format_values(table.minority_classes)
    assumption = f"{100 * table.prevalence:.2g}% of the rows in deployment are {names}"
    assumption += ", as in the table; if not, set shares" if settings.shares is None else ""
    parameters = asdict(settings) | {
        "path": settings.path and settings.path.name,
        "rare": table.minority_classes,
    }
    formatted_settings = [
        f"{name}={value!r}" for name, value in parameters.items() if value or value is False
    ]
    return [
        f"The model is {description}, refitted on {rows}. It {rule}, and assumes that "
        f"{assumption}.",
        f"Settings: {', '.join(formatted_settings)}.",
    ]


def describe_validation(table: Table, copy_ids: IntArray, splits: list[Split]) -> list[str]:
    """What the user should know of how the scores came about."""
    n_tested = sum(len(test) for _, test in splits)
    n_rounds = max(1, n_tested // len(table.y))
    lines = [f"All {len(table.y):,} rows were tested, in {len(splits) // n_rounds} folds."]
    if n_rounds > 1:
        lines.append(f"As the events are few, the scores pool {n_rounds} rounds of such folds.")
    if table.time is not None:
        lines = [
            f"{n_tested:,} of the later rows were tested, in {len(splits)} period(s), each by a "
            "model of earlier rows. The intervals allow for periods that differ, but not for a new "
            "kind of change." + ("" if table.groups is None else f" {KNOWN_GROUPS_HINT}.")
        ]
    if n_copies := len(table.y) - copy_ids.max() - 1:
        lines.append(
            f"{n_copies:,} rows are copies. None was tested by a model that had seen a copy, so "
            "the scores are for rows that repeat no earlier one. If new rows will, set "
            "duplicates=True."
        )
    if n_unlabelled := table.X.attrs["n_rows"] - len(table.y):
        lines.append(f"{n_unlabelled:,} rows have no label, and were left out.")
    if len(table.class_counts) > 2:
        lines.append(
            f"The classes that matter are {format_values(table.minority_classes, 20)}. Set rare "
            "for others."
        )
    return lines
