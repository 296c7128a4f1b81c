"""Compute each validation scheme's error from the study of holdouts and folds."""

import numpy as np
import pandas as pd
import plotnine as p9

from helpers.evaluation.intervals import CV_INTERVAL_INFLATION
from helpers.plots.style import format_ticks

from . import figures
from .drawn_samples import CASES
from .store import load_scores

FOLDS, HOLDOUT = "5 folds, pooled", "holdout 0.8"
COLUMN_TITLES = {"error": "RMSE", "covers": "coverage", "margin": "half-width"}
KEYS = ["dataset", "case", "seed", "learner", "metric"]


def compute_errors(scores: pd.DataFrame) -> pd.DataFrame:
    """Return a row per report, with its ``error``, half-width (``margin``) and ``covers``.

    ``covered_before`` is the coverage without ``CV_INTERVAL_INFLATION``.
    """
    scores, keys = scores.dropna(subset="design"), [key for key in KEYS if key in scores]
    wide_table = scores.pivot(
        index=[*keys, "design"], columns="quantity", values="value"
    ).reset_index()
    true_scores = wide_table[wide_table.design == "truth"].set_index(keys)[["value", "gain"]]
    true_scores = true_scores.set_axis(["truth", "true_gain"], axis="columns")
    table = (
        wide_table[wide_table.design != "truth"]
        .join(true_scores, on=keys)
        .rename_axis(columns=None)
    )
    error = table.value - table.truth
    return table.assign(
        error=error,
        covers=table.truth.between(table.low, table.high),
        covered_before=(table.value - CV_INTERVAL_INFLATION * error).between(table.low, table.high),
        margin=(table.high - table.low) / 2,
        rare=table.case.map(lambda case: CASES[case][0]) if "case" in table else np.nan,
    )


def summarize_comparisons(reports: pd.DataFrame, *by: str) -> pd.DataFrame:
    """Return the coverage of the interval on a gain, and how often its sign is right or wrong."""
    table = reports.dropna(subset="gain")
    gain_sign = (table.gain_low > 0) * 1 - (table.gain_high < 0)
    outcomes = {
        "covers": table.true_gain.between(table.gain_low, table.gain_high),
        "right winner": gain_sign * table.true_gain > 0,
        "wrong winner": gain_sign * table.true_gain < 0,
    }
    return pd.DataFrame(outcomes).groupby([table[name] for name in by]).mean()


def compute_pooling_bias(reports: pd.DataFrame) -> "pd.Series[float]":
    """The bias in the two ranking metrics, for each way to pool the folds' scores."""
    titles = {"raw": "raw scores", "within": "ranks within folds", "pooled": "reference"}
    methods = reports.design.str.extract(r"^(?:5 folds|\w+), (raw|within|pooled)$")[0].map(titles)
    bias = reports.error.groupby([reports.metric, methods.rename(None)]).mean()
    return bias.loc[["ROC AUC", "average precision"], list(titles.values())]


def format_scheme(design: str) -> str:
    """Return a scheme's title. A holdout is stored by train ratio, and shown by test ratio."""
    scheme, _, train_ratio = design.partition(" ")
    return f"hold out {1 - float(train_ratio):.0%}" if scheme == "holdout" else design


def load_errors() -> pd.DataFrame:
    """Apply ``compute_errors`` to the stored scores, for chapters that only cite the study."""
    return compute_errors(pd.concat([load_scores("designs"), load_scores("designs_large")]))


def summarize_errors(reports: pd.DataFrame, *by: str) -> pd.DataFrame:
    """Return the bias, the RMSE, the coverage and the median half-width."""
    return reports.groupby(list(by)).agg(
        bias=("error", "mean"),
        error=("error", lambda errors: (errors**2).mean() ** 0.5),
        covers=("covers", "mean"),
        margin=("margin", "median"),
    )


def plot_errors(reports: pd.DataFrame, titles: dict[str, str]) -> p9.ggplot:
    """Plot each scheme's RMSE against the event count, in average precision and in recall."""
    selected = reports[reports.metric.isin(["average precision", "recall"])]
    lines = summarize_errors(
        selected[selected.design.isin(titles)], "metric", "design", "rare"
    ).reset_index()
    plot: p9.ggplot = (
        figures.plot_score_lines(
            lines.replace({"design": titles}), "rare", "error", "design", rows="metric"
        )
        + p9.scale_x_log10(breaks=sorted(set(lines.rare)), labels=format_ticks)
        + p9.expand_limits(y=0)
        + p9.labs(x="Events in the sample (logarithmic axis)", y="RMSE of the reported score")
    )
    return plot
