"""Recommend a strategy from the summary of a comparison."""

from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ..models.strategies import STRATEGIES
from ..validation import InvalidInputError
from .inference import ADVICE_COLUMNS, adjust_holm, require_summary, run_t_test
from .metric_table import TITLES, get_metric

Row: TypeAlias = "pd.Series[Any]"

ALPHA = 0.05  # two-sided, for all learners and strategies of one metric together
MIN_EVENTS = 10  # with fewer, the repeats mostly retest the same few minority rows
MIN_RELATIVE_GAIN = 0.01  # a gain below this fraction of the score is negligible
NULL_MODEL_WARNING = "It is not clearly better than the null model, which uses no features."
CONTROLS = [name for name, strategy in STRATEGIES.items() if strategy.action is None]


def _compare_to_baseline(summary: pd.DataFrame, baseline: Row) -> pd.DataFrame:
    """``summary`` with t-tests of its paired differences from the row ``baseline``."""
    repeat_scores = pd.DataFrame(summary.by_repeat.tolist(), summary.index)
    differences = repeat_scores - np.array(baseline.by_repeat)
    paired = summary.assign(
        mean_diff=differences.mean(axis=1), sd=differences.std(axis=1), n=differences.count(axis=1)
    )
    test_results = run_t_test(paired, summary.variance_factor, 1 - ALPHA)
    max_gain = get_metric(baseline.scorer).high - baseline["mean"]  # bounded by the metric's range
    return test_results.assign(
        high=test_results.high.clip(upper=max_gain if max_gain >= 0 else None)
    )


def _select_default(summary: pd.DataFrame) -> Row:
    """The row of the metric's default strategy if that has a score, or else that of ``all``."""
    scored_rows = summary[summary["mean"].notna()]
    is_default = scored_rows.treatment == get_metric(summary.scorer.iloc[0]).default_strategy
    default: Row = pd.concat([scored_rows[is_default], summary[summary.treatment == "all"]]).iloc[0]
    return default


def _find_significant_gains(alternatives: pd.DataFrame) -> Any:
    """Mask of one metric's rows that significantly beat both the default and the null model."""
    # A constant gain has no t-test. It counts if it exceeds the effect of three events.
    is_constant_gain = (
        alternatives.low.isna()
        & (alternatives.n > 1)
        & (alternatives.mean_diff > 3 / alternatives.n_rare)
    )
    beats_null_model = ~(alternatives["mean"] <= alternatives.featureless + 1e-12)
    p_adjusted = adjust_holm(alternatives[["p_value", "p_featureless"]].max(axis=1))
    is_inconclusive = (p_adjusted >= ALPHA) | (alternatives.n_rare < MIN_EVENTS)
    return ((alternatives.low > 0) | is_constant_gain) & beats_null_model & ~is_inconclusive


def _select_simplest(winners: pd.DataFrame, alternatives: pd.DataFrame) -> Row:
    """The simplest near-best winner, preferring those that no alternative significantly beats."""

    def is_beaten(row: Row) -> bool:
        gains = _compare_to_baseline(alternatives, row)
        return bool((gains.low.fillna(gains.mean_diff.round(12)) > 0).any())

    best_row = alternatives.iloc[alternatives["mean"].argmax()]
    tolerance = np.fmax(
        (best_row.high - best_row.low) / 4, MIN_RELATIVE_GAIN * abs(best_row["mean"])
    )
    is_unbeaten = ~winners.apply(is_beaten, axis=1)
    unbeaten = winners[is_unbeaten] if is_unbeaten.any() else winners
    near_best = unbeaten[unbeaten["mean"] >= unbeaten["mean"].max() - tolerance]
    rank = {name: index for index, name in enumerate(STRATEGIES)}
    # Custom strategies rank last.
    ranks = [rank.get(name, len(rank)) for name in near_best.treatment]
    simplest: Row = near_best.iloc[ranks.index(min(ranks))]
    return simplest


def _select_strategy(default: Row, alternatives: pd.DataFrame) -> tuple[Row, str, str]:
    """The recommended row of the summary, the verdict, and the advice text."""
    default_action = STRATEGIES[default.treatment].action
    if default.n_rare == 0:
        reason = "no test row is an event, so nothing could be compared"
        return default, "cannot tell", f"{default_action}: {reason}."
    if pd.isna(default["mean"]):
        return default, "cannot tell", "This learner cannot give this metric."
    if default.n_rare < MIN_EVENTS:
        reason = f"{default.n_rare:.0f} events are too few to tell; the minimum is {MIN_EVENTS}"
        return default, "cannot tell", f"{default_action}: {reason}."
    if default.n < 2:
        reason = "one test set cannot tell whether another gains"
        return default, "cannot tell", f"{default_action}: {reason}."
    if alternatives.is_significant.any():
        best_row = _select_simplest(alternatives[alternatives.is_significant], alternatives)
        definition = STRATEGIES.get(best_row.treatment)
        action = definition.action if definition else f"Use {best_row.strategy}"
        interval = (
            "in every repeat"
            if pd.isna(best_row.low)
            else f"{best_row.low:.3f} to {best_row.high:.3f}"
        )
        return best_row, "change", f"{action}: gains {best_row.mean_diff:.3f} ({interval})."
    if alternatives.empty:
        return default, "cannot tell", f"{default_action}: no other strategy has a score."
    max_gain = alternatives.high.fillna(alternatives.mean_diff).max()
    if max_gain <= MIN_RELATIVE_GAIN * abs(default["mean"]):
        limit = f" by more than {max_gain:.3f}" if round(max_gain, 3) > 0 else ""
        return default, "no gain", f"{default_action}: no other strategy does better{limit}."
    reason = f"the data cannot tell whether another strategy is better, by up to {max_gain:.3f}"
    if max(default["mean"], alternatives["mean"].max()) <= default.featureless:
        reason = "the data cannot tell any strategy from the null model"
    return default, "cannot tell", f"{default_action}: {reason}."


def _format_tradeoffs(selected: Row, same_model: pd.DataFrame) -> str:
    """The other metrics in which ``selected`` scores below the strategy ``all``."""
    other_metrics = same_model[same_model.metric != selected.metric]
    losses = other_metrics[other_metrics.mean_diff.round(3) < 0]
    pairs = zip(losses.scorer, losses.metric, losses.mean_diff, strict=True)
    return ", ".join(f"{TITLES.get(scorer, name)} {diff:+.3f}" for scorer, name, diff in pairs)


def _format_warnings(selected: Row, same_model: pd.DataFrame) -> str:
    messages = []
    if selected["mean"] <= selected.featureless or selected.p_featureless >= ALPHA:
        messages.append(NULL_MODEL_WARNING)
    scores = same_model[[get_metric(name).uses_proba for name in same_model.scorer]]
    if (scores["mean"] < scores.featureless - MIN_RELATIVE_GAIN * scores.featureless.abs()).any():
        messages.append("Its probabilities are worse than the null model's.")
    return " ".join(messages)


def recommend(summary: pd.DataFrame) -> pd.DataFrame:
    """For each learner and metric, the strategy to use.

    The default is to train on all rows, and to decide by ``min_cost`` for ``neg_cost`` and by
    ``prior_corrected`` for ``balanced_accuracy``, if those were compared. A change is advised only
    if it significantly beats both that and the null model, after Holm's adjustment over the
    metric's learners and strategies. Of near-equal winners that no other strategy significantly
    beats, the simplest is chosen, in the order of :func:`with_strategy`. The controls are never
    advised, and with under ten events or a single test set no change is. The winner's score tends
    to be optimistic.

    Parameters
    ----------
    summary : DataFrame
        As :func:`summarize_splits` returns it, with its default baseline.

    Returns
    -------
    DataFrame
        ``metric``, ``learner``, ``strategy``, its ``mean`` score, the ``verdict`` on leaving the
        default (``change``, ``no gain`` or ``cannot tell``), the ``advice`` text, its ``price`` in
        the other metrics, and a ``warning`` if it does not significantly beat the null model, or
        its probabilities are worse than the class priors.

    See Also
    --------
    with_strategy : Builds the classifier that is advised.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.linear_model import LogisticRegression
    >>> from helpers import compare_splits, recommend, summarize_splits
    >>> X, y = make_classification(5000, weights=[0.95], class_sep=0.5, random_state=0)
    >>> metrics = ["balanced_accuracy", "accuracy"]
    >>> learners = {"linear": LogisticRegression()}
    >>> scores = compare_splits(X, y, learners, metrics=metrics, random_state=0)
    >>> recommend(summarize_splits(scores))[["metric", "strategy", "verdict"]]
                  metric         strategy      verdict
    0  balanced_accuracy  prior_corrected  cannot tell
    1           accuracy              all      no gain
    """
    require_summary(summary)
    if not set(ADVICE_COLUMNS) <= set(summary) or not isinstance(summary.by_repeat.iloc[0], tuple):
        raise InvalidInputError(
            "summary must be the unmodified result of summarize_splits on compare_splits' scores. "
            "To keep a comparison in a file, save the scores, and summarize them again."
        )
    summary = summary.reset_index(drop=True)
    defaults, comparisons = [], []
    for _, results in summary.groupby(["metric", "learner"], sort=False, observed=True):
        baseline = results[results.treatment == "all"]
        if len(baseline) != 1 or abs(baseline.mean_diff.iloc[0]) > 0:
            raise InvalidInputError(
                "summary must come from one comparison, summarized with baseline='all'."
            )
        default = _select_default(results)
        defaults.append(default)
        paired = _compare_to_baseline(results, default).dropna(subset="mean_diff")
        comparisons.append(paired[~paired.treatment.isin([default.treatment, *CONTROLS])])
    alternatives = pd.concat(comparisons).assign(is_significant=False)
    for _, results in alternatives.groupby("metric", observed=True):
        alternatives.loc[results.index, "is_significant"] = _find_significant_gains(results)

    recommendations = []
    for default, comparison in zip(defaults, comparisons, strict=True):
        selected, verdict, advice = _select_strategy(default, alternatives.loc[comparison.index])
        same_learner = summary[summary.learner == selected.learner]
        same_model = same_learner[same_learner.strategy == selected.strategy]
        recommendations.append(
            {
                **selected[["metric", "learner", "strategy", "mean"]],
                "verdict": verdict,
                "advice": advice,
                "price": _format_tradeoffs(selected, same_model),
                "warning": _format_warnings(selected, same_model),
            }
        )
    return pd.DataFrame(recommendations)
