"""Pool the benchmark scores over data sets, and validate the resulting advice."""

import numpy as np
import pandas as pd

from helpers.evaluation.inference import run_t_test
from helpers.models.strategies import STRATEGIES
from helpers.splitting.sampling import make_rng, sample_stratified

from .benchmarks import LOSSES
from .sets import SETS

SIGNIFICANCE_NOTE = "A star marks a 95% interval that excludes zero."
MIN_SKILL = -1
MIN_MARGIN = 0.005  # a simpler strategy is advised unless another leads by more than this
METRIC_TITLES = {
    "log_skill": "log-loss D²",
    "brier_skill": "Brier skill",
    "cost_saved": "relative cost reduction",
    "neg_calibration_error": "calibration error (negated)",
}
# Downsampling is for speed, and on most sets is the same as all rows.
CANDIDATE_STRATEGIES = [
    name for name in STRATEGIES if STRATEGIES[name].action and name != "downsampled"
]


def add_bands(metadata: pd.DataFrame) -> pd.DataFrame:
    """Add each data set's family, and the bands that results are reported by."""
    prevalence = metadata.rare_rows / metadata.rows
    prevalence_bands = ["over 20%", "5 to 20%", "1 to 5%", "under 1%"]
    return metadata.join(SETS[["family", "synthetic"]]).assign(
        share=prevalence,
        rarity=pd.cut(-prevalence, [-1, -0.2, -0.05, -0.01, 0], labels=prevalence_bands),
        supply=pd.cut(
            metadata.rare_rows,
            [0, 100, 1000, np.inf],
            right=False,
            labels=["under 100", "100 to 999", "1,000 or more"],
        ),
        kind=pd.cut(metadata.classes, [0, 2, np.inf], labels=["two classes", "many classes"]),
    )


def compute_effects(
    scores: pd.DataFrame, factor: str, baseline: object, *keys: str
) -> pd.DataFrame:
    """For each set, learner and metric: the mean ``value``, and its ``effect`` over a baseline."""
    is_skill = scores.metric.isin(LOSSES.values())
    scores = scores.assign(value=scores.value.mask(is_skill, scores.value.clip(MIN_SKILL)))
    keys = ("dataset", "learner", "metric", *keys)
    base = scores.loc[scores[factor] == baseline, [*keys, "repeat", "value"]]
    paired = scores.merge(base, on=[*keys, "repeat"], suffixes=("", "_baseline"))
    paired["effect"] = paired.value - paired.value_baseline
    means = paired.groupby([*keys, factor], sort=False)[["value", "effect"]].mean()
    return means.dropna().rename(METRIC_TITLES, level="metric").reset_index()


def pool_effects(table: pd.DataFrame, *by: str) -> pd.DataFrame:
    """The mean over families, as ``mean_diff``, with a 95% interval from ``low`` to ``high``."""
    families = table.groupby([*by, "family"], sort=False, observed=True).effect.mean()
    means = families.groupby(list(by), sort=False, observed=True).agg(
        mean_diff="mean", sd="std", n="count"
    )
    return run_t_test(pd.DataFrame(means), 1 / means.n, 0.95).reset_index()


def format_significance(means: pd.DataFrame, rows: list[str], column: str) -> pd.DataFrame:
    """A table of means as text, with a star where the interval excludes zero.

    Lines in which every mean is exactly zero are left out.
    """
    means = means[(means.mean_diff != 0).groupby([means[name] for name in rows]).transform("any")]
    stars = np.where((means.low > 0) | (means.high < 0), "*", "")
    text = means.assign(text=means.mean_diff.map("{:+z.3f}".format) + stars)
    return text.pivot_table("text", rows, column, "first", sort=False, observed=True)


def validate_advice(table: pd.DataFrame, n_splits: int) -> pd.DataFrame:
    """Select a strategy on half of the families, and score it on the rest, ``n_splits`` times.

    ``table`` holds the effects on one metric. The result has the strategy ``advised``, its ``gain``
    over all rows, and its regret ``to_best`` on the test families.
    """
    wide_table = table.pivot_table("effect", ["family", "dataset", "learner"], "strategy")
    wide_table = wide_table[[name for name in CANDIDATE_STRATEGIES if name in wide_table]]
    means = wide_table.groupby("family").mean()
    records = []
    for seed in range(n_splits):
        train_indices = sample_stratified(
            np.zeros(len(means), dtype=int), np.array([len(means) // 2]), make_rng(seed)
        )
        train_means = means.iloc[train_indices].mean()
        test_families = means.index.delete(train_indices)
        recommended_strategy = train_means.index[train_means >= train_means.max() - MIN_MARGIN][0]
        test_means = means.loc[test_families].mean()
        gain = test_means[recommended_strategy]
        records.append(
            {"advised": recommended_strategy, "gain": gain, "to_best": test_means.max() - gain}
        )
    return pd.DataFrame(records)
