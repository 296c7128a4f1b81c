"""Paired differences between scores, with intervals and tests."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ..validation import InvalidInputError, format_values
from .metric_table import get_metric

# How each optional column is aggregated over the scores of one test.
METADATA_AGGREGATIONS = dict.fromkeys(
    ["test_share", "featureless", "n_rare", "n_groups", "imbalance"], "mean"
)
METADATA_AGGREGATIONS |= dict.fromkeys(["span", "scorer", "treatment"], "first")
MEASUREMENT_COLUMNS = ["value", "n_train", "n_test", "note", "pos_label", *METADATA_AGGREGATIONS]
ADVICE_COLUMNS = [
    "featureless",
    "p_featureless",
    "n_rare",
    "n_groups",
    "variance_factor",
    "by_repeat",
    "scorer",
    "treatment",
]
REPLICATE_COLUMNS = ["seed", "random_state", "repeat"]
IMBALANCE_EXPONENT = 10  # how fast the training variance term decays as the classes balance


def _compute_paired_differences(
    scores: pd.DataFrame, factor: str, baseline: str, unit: str
) -> pd.DataFrame:
    """For each level of ``factor``: its mean, and its difference from ``baseline`` by ``unit``.

    Scores that share a unit are averaged first. They were measured on the same test rows, so
    counting them apart would shrink the interval without adding evidence. Any column that is not
    a measurement or a seed, such as a data set's name, keeps its rows in tests of their own.
    """
    missing_columns = [c for c in (factor, unit, "metric", "value") if c not in scores]
    if missing_columns:
        raise InvalidInputError(f"scores lacks the column(s) {format_values(missing_columns)}.")
    if not (scores[factor] == baseline).any():
        levels = format_values(scores[factor].unique())
        raise InvalidInputError(
            f"scores has no {factor} {baseline!r} to compare with, only {levels}."
        )
    scores = scores.drop(columns="Unnamed: 0", errors="ignore")  # row numbers, after to_csv
    keys = [c for c in scores if c not in (factor, unit, *MEASUREMENT_COLUMNS, *REPLICATE_COLUMNS)]
    annotated_scores = scores.assign(note=scores.get("note", "")).fillna({"note": ""})
    aggregations = {
        c: (c, function) for c, function in METADATA_AGGREGATIONS.items() if c in scores
    }
    groupby_options = {"sort": False, "observed": True, "dropna": False}
    unit_scores = annotated_scores.groupby(
        [*keys, factor, unit], as_index=False, **groupby_options
    ).agg(
        value=("value", "mean"),
        note=("note", "max"),
        **aggregations,
    )
    is_baseline = unit_scores[factor] == baseline
    baseline_scores = unit_scores.loc[is_baseline, [*keys, unit, "value"]].assign(paired=True)
    unit_scores = unit_scores.merge(
        baseline_scores, on=[*keys, unit], how="left", suffixes=("", "_baseline")
    )
    if unit_scores.paired.isna().any():
        raise InvalidInputError(
            f"Every score needs a {baseline!r} score that shares its "
            f"{format_values([*keys, unit], 20)}. Drop columns that only number the rows."
        )
    unit_scores["diff"] = unit_scores.value - unit_scores.value_baseline
    unit_scores["null_gain"] = unit_scores.value - unit_scores.get("featureless", np.nan)
    all_units = unit_scores[unit].unique()

    def align_to_units(values: "pd.Series[float]") -> tuple[float, ...]:
        return tuple(values.set_axis(unit_scores[unit][values.index]).reindex(all_units))

    table: pd.DataFrame = unit_scores.groupby(
        [*keys, factor], as_index=False, **groupby_options
    ).agg(
        **({"by_repeat": ("value", align_to_units)} if unit == "repeat" else {}),
        mean=("value", "mean"),
        mean_diff=("diff", "mean"),
        sd=("diff", "std"),
        null_gain_sd=("null_gain", "std"),
        n=("diff", "count"),
        note=("note", "max"),
        **aggregations,
    )
    return table


def check_confidence(confidence: float) -> None:
    """Raise unless the confidence level lies strictly between 0 and 1."""
    if not 0 < confidence < 1:
        raise InvalidInputError(
            f"confidence must lie above 0 and below 1, such as 0.95; got {confidence!r}."
        )


def run_t_test(
    table: pd.DataFrame, variance_factor: "pd.Series[float]", confidence: float
) -> pd.DataFrame:
    """Add ``low``, ``high`` and ``p_value`` to a table of ``mean_diff``, ``sd`` and ``n``.

    The squared standard error is ``variance_factor * sd**2``. The test is undefined for constant
    differences. The column ``n_groups``, if present, caps the degrees of freedom.
    """
    check_confidence(confidence)
    standard_error = table.sd.where(table.sd > 1e-12) * np.sqrt(variance_factor)
    degrees_of_freedom = np.fmin(table.n, table.get("n_groups", np.inf)) - 1
    half_width = standard_error * stats.t.ppf((1 + confidence) / 2, degrees_of_freedom)
    span: Any = np.inf
    if "span" in table:  # the range does not apply to scores that the user has rescaled
        span = table.span.where(abs(table["mean"]) <= table.span, np.inf)
    return table.assign(
        low=np.maximum(table.mean_diff - half_width, -span),
        high=np.minimum(table.mean_diff + half_width, span),
        p_value=2 * stats.t.sf(abs(table.mean_diff / standard_error), degrees_of_freedom),
    )


def adjust_holm(p_values: "pd.Series[float]") -> "pd.Series[float]":
    """Holm's adjustment for the number of defined tests."""
    sorted_p_values = p_values.dropna().sort_values()
    adjusted = (sorted_p_values * np.arange(len(sorted_p_values), 0, -1)).cummax().clip(upper=1)
    return adjusted.reindex(p_values.index)


def _order_columns(table: pd.DataFrame, last_columns: Sequence[str]) -> pd.DataFrame:
    key_columns = [
        c
        for c in table
        if c not in (*last_columns, "sd", "null_gain_sd", "by_repeat", *METADATA_AGGREGATIONS)
    ]
    return table[[*key_columns, *last_columns]].reset_index(drop=True)


def summarize_splits(
    scores: pd.DataFrame, *, baseline: str = "all", confidence: float = 0.95
) -> pd.DataFrame:
    """Each strategy's mean score, and its paired difference from a baseline.

    Repeats share most of their training rows, so the interval has Nadeau and Bengio's correction,
    and a heuristic term for imbalance. The chapter on trusting the intervals gives the formula
    and its coverage. The t-distribution has fewer degrees of freedom than there are groups that
    hold the minority class.

    Parameters
    ----------
    scores : DataFrame
        From :func:`compare_splits`. Added columns, such as a data set's name, get separate tests.
    baseline : str
        The strategy to subtract.
    confidence : float
        Level of each interval. Nothing is adjusted for the number of comparisons.

    Returns
    -------
    DataFrame
        ``learner``, ``metric``, ``strategy``, ``mean``, ``mean_diff``, ``low``, ``high``,
        ``p_value``, ``n`` (repeats) and ``note``. The interval is NaN where the difference never
        varies. The further columns are for :func:`recommend`.

    See Also
    --------
    recommend : Turns this summary into advice.
    helpers.plots.differences : Draws it.

    Examples
    --------
    >>> import pandas as pd
    >>> from helpers import summarize_splits
    >>> scores = pd.DataFrame({
    ...     "learner": "knn", "metric": "accuracy", "test_share": 0.2, "repeat": [0, 1, 2] * 2,
    ...     "strategy": ["all"] * 3 + ["smote"] * 3, "value": [0.8, 0.7, 0.9, 0.7, 0.7, 0.7],
    ... })
    >>> summarize_splits(scores)[["strategy", "mean_diff", "low", "high"]].round(2)
      strategy  mean_diff   low  high
    0      all        0.0   NaN   NaN
    1    smote       -0.1 -0.43  0.23
    """
    if "test_share" not in scores:
        raise InvalidInputError(
            "scores lacks the column 'test_share'; pass every column that compare_splits returned."
        )
    fallback_columns = {"scorer": "metric", "treatment": "strategy"}  # for hand-built scores
    scores = scores.assign(
        **{c: scores.get(c, scores.get(name)) for c, name in fallback_columns.items()}
    )
    if "strategy" in scores and baseline not in set(scores.strategy):  # the user has renamed it
        baseline = next(iter(scores.strategy[scores.treatment == baseline]), baseline)
    table = _compute_paired_differences(scores, "strategy", baseline, "repeat")
    overlap = table.test_share / (1 - table.test_share)
    variance_weight = table.scorer.map(
        lambda name: get_metric(name).training_variance_weight
    ).astype(float)
    training_variance = variance_weight * table.get("imbalance", 0) ** IMBALANCE_EXPONENT
    variance_factor = table["variance_factor"] = 1 / table.n + overlap + training_variance
    table = run_t_test(table, variance_factor, confidence)
    columns = ["mean", "mean_diff", "low", "high", "p_value", "n", "note"]
    if "featureless" in table:
        null_gains = table.assign(
            mean_diff=table["mean"] - table.featureless, sd=table.null_gain_sd
        )
        table["p_featureless"] = run_t_test(null_gains, variance_factor, confidence).p_value
    return _order_columns(table, [*columns, *(c for c in ADVICE_COLUMNS if c in table)])


def require_summary(summary: pd.DataFrame) -> None:
    """Catch raw scores that were passed in place of their summary."""
    if "mean_diff" not in summary:
        raise InvalidInputError(
            "summary lacks the column 'mean_diff': pass the scores through summarize_splits first."
        )


def soak_tests(scores: pd.DataFrame, *, confidence: float = 0.95) -> pd.DataFrame:
    """Test other minus same, and all minus same, with a two-sided t-test paired by fold.

    This is the test of the SOAK paper. Folds share training rows, so its level is only
    approximate; the SOAK chapter measures its type I error.

    Parameters
    ----------
    scores : DataFrame
        From :func:`run_soak`. Several scores of one fold are averaged first, whether they
        differ by ``seed``, ``random_state``, ``repeat`` or nothing. Any other column that
        you add, such as a level, gets tests of its own.
    confidence : float
        Level of each interval, which is not adjusted for the number of tests.

    Returns
    -------
    DataFrame
        ``learner``, ``test_subset``, ``metric``, ``train``, ``mean``, ``mean_diff``, ``low``,
        ``high``, ``p_value``, ``p_adjusted`` (Holm, over all defined tests in the table), ``n``
        (folds) and ``note``. A test is undefined, and NaN, where the difference never varies.

    See Also
    --------
    helpers.plots.differences : Draws the result.

    Examples
    --------
    >>> import pandas as pd
    >>> from helpers import soak_tests
    >>> scores = pd.DataFrame({
    ...     "learner": "knn", "test_subset": "a", "metric": "accuracy", "fold": [0, 1, 2] * 2,
    ...     "train": ["same"] * 3 + ["other"] * 3, "value": [0.8, 0.9, 0.9, 0.7, 0.7, 0.7],
    ... })
    >>> soak_tests(scores)[["train", "mean_diff", "p_value"]].round(3)
       train  mean_diff  p_value
    0  other     -0.167    0.038
    """
    table = _compute_paired_differences(scores, "train", "same", "fold").query("train != 'same'")
    table = run_t_test(table, 1 / table.n, confidence)
    is_undefined = table.p_value.isna() & (table.note == "")
    reason = np.where(
        table.n < 2, "under two folds have scores", "the same difference in all folds"
    )
    table["note"] = table.note.mask(is_undefined, np.strings.add("undefined: ", reason))
    table["p_adjusted"] = adjust_holm(table.p_value)
    columns = ["mean", "mean_diff", "low", "high", "p_value", "p_adjusted", "n", "note"]
    return _order_columns(table, columns)
