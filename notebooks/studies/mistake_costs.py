"""Compute each mistake's effect from the scores of the study of mistakes."""

from typing import NamedTuple

import pandas as pd

from .mistakes import STAGES, TAGS
from .pooling import METRIC_TITLES, MIN_SKILL, format_significance, pool_effects
from .sets import SETS
from .store import load_scores


class Mistake(NamedTuple):
    """A mistake's title in the book, and its control procedure."""

    title: str
    control: str


MISTAKES = {
    "duplicate before": Mistake("random oversampling before the split", "duplicate after"),
    "smote before": Mistake("SMOTE before the split", "smote after"),
    "undersample before": Mistake("undersampling before the split", "undersample after"),
    "leftover rows": Mistake("testing on leftover rows", "undersample after"),
    "groups on both sides": Mistake("groups on both sides", "right"),
    "repeats on both sides": Mistake("duplicates on both sides", "right"),
    "shuffled time": Mistake("shuffling a time series", "forward"),
    "choose on test": Mistake("model selection on the test rows", "right"),
    "tune on test": Mistake("tuning 100 settings on the test rows", "tune on validation"),
    "encode before": Mistake("target encoding before the split", "encode after"),
    "select before": Mistake("feature selection before the split", "select after"),
    "not stratified": Mistake("not stratifying", "right"),
    "prepare before": Mistake("scaling before the split", "right"),
}
RUN_KEYS = ["dataset", "seed"]


def tabulate_by_learner(scores: pd.DataFrame) -> pd.DataFrame:
    """A row for each run, procedure, learner and metric, with a column for each stage."""
    scores = scores.dropna(subset="procedure").fillna({"failed": "", "failed_with_shares": ""})
    scores[["stage", "metric"]] = scores.metric.str.split(expand=True)
    scores = scores.assign(value=scores.value.clip(MIN_SKILL))
    table = scores.pivot(index=[*RUN_KEYS, *TAGS, "metric"], columns="stage", values="value")
    return table[STAGES].reset_index().rename_axis(columns=None)


def select_learners(table: pd.DataFrame) -> pd.DataFrame:
    """For each run, procedure and metric, the simplest of the learners that validate best."""
    complexity_rank = table.learner.map({"logistic": 0, "boosting": 1, "forest": 2, "KNN": 3})
    ranked_table = table.assign(simplicity=complexity_rank).sort_values(
        ["chosen_by", "simplicity"], ascending=[False, True]
    )
    return ranked_table.drop_duplicates([*RUN_KEYS, "procedure", "metric"]).sort_index()


def subtract_controls(table: pd.DataFrame, *keys: str) -> pd.DataFrame:
    """Return each mistake's effect by data set and metric, averaged over seeds.

    ``by_mix`` is the part of the optimism (``overstated``) that reweighting to the deployment
    prevalence removes while any leakage stays, and ``by_mix_alone`` the part that remains if the
    leakage is removed first. ``lost`` is the loss in deployment.
    """
    table = table.assign(
        overstated=table.reported - table.true,
        by_mix=table.reported - table.remixed,
        by_mix_alone=table.true_at_test_mix - table.true,
        lost=-table.true,
        control=table.procedure.map({name: mistake.control for name, mistake in MISTAKES.items()}),
    )
    effects = ["overstated", "by_mix", "by_mix_alone", "lost"]
    join_keys = [*RUN_KEYS, "metric", *keys]
    controls = table[[*join_keys, "procedure", *effects]].rename(columns={"procedure": "control"})
    paired = table.merge(controls, on=[*join_keys, "control"], suffixes=("", "_control"))
    paired = paired.assign(**{name: paired[name] - paired[f"{name}_control"] for name in effects})
    columns = [*effects, "reported", "true", "share", "rare_tested", "likeness", "levels"]
    means = paired.groupby(["procedure", "metric", *keys, "dataset"])[columns].mean().reset_index()
    means = means.set_index("procedure").loc[list(MISTAKES)].reset_index()
    titles = means.procedure.map({name: mistake.title for name, mistake in MISTAKES.items()})
    return means.assign(mistake=titles).join(SETS.family, on="dataset")


def load_effects() -> pd.DataFrame:
    """Return each mistake's effect on each data set, for chapters that only cite the study."""
    scores = pd.concat([load_scores("mistakes"), load_scores("mistakes_time")])
    return subtract_controls(select_learners(tabulate_by_learner(scores)))


def compute_pooled_effect(effect: str, table: pd.DataFrame, *by: str) -> pd.DataFrame:
    """The mean of a column over sources, as ``mean_diff``, from ``low`` to ``high``."""
    return pool_effects(table.assign(effect=table[effect]).dropna(subset="effect"), *by)


def tabulate_by_procedure(effect: str, table: pd.DataFrame) -> pd.DataFrame:
    """Return ``compute_pooled_effect``, indexed by metric and procedure."""
    return (
        compute_pooled_effect(effect, table, "metric", "procedure")
        .set_index(["metric", "procedure"])
        .sort_index()
    )


def format_means(effect: str, table: pd.DataFrame) -> pd.DataFrame:
    """Return ``compute_pooled_effect`` by mistake and metric, as text."""
    means = compute_pooled_effect(
        effect, table.replace({"metric": METRIC_TITLES}), "mistake", "metric"
    )
    return format_significance(means, ["mistake"], "metric")


def tabulate_detections(table: pd.DataFrame) -> "pd.Series[float]":
    """Return, by mistake, the proportion of runs that fail a check which the control passes."""
    runs = (
        table.drop_duplicates([*RUN_KEYS, "procedure"]).set_index(["procedure", *RUN_KEYS]).failed
    )
    failed_checks = runs.map(lambda checks: set(checks.split("; ")) - {""})
    detection_rates = {}
    for name, mistake in MISTAKES.items():
        is_resampled = mistake.control.startswith(("smote", "duplicate", "undersample"))
        mistake_failures, control_failures = (
            failed_checks[name],
            failed_checks["right" if is_resampled else mistake.control],
        )
        detection_rates[mistake.title] = sum(
            bool(mistake_failures[run] - control_failures[run]) for run in mistake_failures.index
        ) / len(mistake_failures)
    return pd.Series(detection_rates)
