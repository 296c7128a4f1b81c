"""From the scores of the study of training to its tables and figures."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotnine as p9

from helpers.plots.style import format_ticks, make_theme

from . import pooling
from .drawn_samples import CASES
from .sets import SETS

MODEL_NAME = "RareEventClassifier"
MEASURES = ["D²", "average precision", "net benefit"]
SAMPLE_KEYS = ["dataset", "case", "seed"]
MAX_D2_BY_SIGNAL = {"weak": 0.15, "medium": 0.4, "strong": 1}  # the upper limit of D² for each


def tabulate_fits(*scores: pd.DataFrame) -> pd.DataFrame:
    """A row for each model and sample. ``events`` is the count that it was drawn to have."""
    tidy = pd.concat(scores).query("note != 'too few rows'")
    tidy = tidy.assign(seed=tidy.get("seed", default=pd.Series(0, tidy.index)).fillna(0))
    tags = list(tidy.columns.drop(["metric", "value"]))
    fits = tidy.set_index([*tags, "metric"]).value.unstack().rename_axis(columns=None).reset_index()
    return fits.rename(columns={"skill": "D²"}).assign(events=[CASES[c][0] for c in fits.case])


def add_net_benefit(fits: pd.DataFrame) -> pd.DataFrame:
    """Add the standardized net benefit at a threshold of 1/11, from the relative cost reduction."""
    prevalence = np.array([CASES[case][1] for case in fits.case])
    cost = (1 - fits["saved at 10"]) * np.minimum(10 * prevalence, 1 - prevalence)
    return fits.assign(**{"net benefit": 1 - cost / (10 * prevalence)})


def classify_strength(fits: pd.DataFrame) -> "pd.Series[str]":
    """Each fit's signal strength, by the best mean D² of a rival on its data set with 30 events."""
    baselines = fits.query("events == 30 and model != @MODEL_NAME")
    best_d2 = baselines.groupby(["dataset", "model"])["D²"].mean().groupby("dataset").max()
    bands = pd.cut(
        fits.dataset.map(best_d2),
        [-np.inf, *MAX_D2_BY_SIGNAL.values()],
        labels=list(MAX_D2_BY_SIGNAL),
    )
    return bands.rename("signal")


def compute_differences(fits: pd.DataFrame, measures: Sequence[str], *by: str) -> pd.DataFrame:
    """Our score minus each rival's on the same samples, with a t-interval over set families."""
    keys = fits.columns.intersection(SAMPLE_KEYS).tolist()
    tidy = fits.melt(list({*keys, "model", *by}), list(measures), "measure")
    own_scores = (
        tidy.query("model == @MODEL_NAME").set_index([*keys, "measure"]).value.rename("ours")
    )
    pairs = tidy.query("model != @MODEL_NAME").join(own_scores, on=[*keys, "measure"], how="inner")
    family = pairs.dataset.map(SETS.family).fillna(pairs.dataset)
    pairs = pairs.assign(effect=pairs.ours - pairs.value, family=family)
    return pooling.pool_effects(pairs, *by, "model", "measure").set_index([*by, "model", "measure"])


def format_differences(differences: pd.DataFrame) -> "pd.Series[str]":
    """Each mean difference with the half-width of its interval."""
    half_width = (differences.high - differences.mean_diff).map("{:.3f}".format)
    return differences.mean_diff.map("{:+z.3f} ±".format) + half_width


def tabulate_failures(fits: pd.DataFrame, by: "pd.Series[str]", models: list[str]) -> pd.DataFrame:
    """For each value of ``by``, the proportion of samples on which D² is below zero."""
    is_worse = (fits["D²"] < 0).groupby([by, fits.model], observed=True)
    proportions = is_worse.mean().unstack()[models].map("{:.0%}".format)
    return proportions.assign(samples=is_worse.size().unstack()[models[0]])


def plot_slopes(fits: pd.DataFrame, models: list[str]) -> p9.ggplot:
    """The distribution of each model's calibration slopes, by signal strength."""
    plotted_fits = fits[fits.model.isin(models)]
    plotted_fits = plotted_fits.assign(
        model=pd.Categorical(plotted_fits.model, models[::-1]),
        slope=plotted_fits.slope.clip(0.1, 5),
    )
    plot: p9.ggplot = (
        p9.ggplot(
            plotted_fits[["model", "slope"]].assign(
                signal=plotted_fits.signal.cat.rename_categories("{} signal".format)
            ),
            p9.aes("model", "slope"),
        )
        + p9.geom_hline(yintercept=1, linetype="dashed")
        + p9.geom_boxplot(outlier_size=0.8, width=0.6)
        + p9.facet_grid(rows="signal")
        + p9.scale_y_log10(breaks=[0.1, 0.3, 1, 3], labels=format_ticks)
        + p9.coord_flip()
        + p9.labs(x="", y="Calibration slope (logarithmic axis)")
        + make_theme(5.4)
    )
    return plot
