"""Draw small samples from a large data set, and hold out deployment rows for the true scores.

``book/folds_protocol.md`` gives the design.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from helpers import prepare_features
from helpers.validation import FloatArray, IntArray

from . import sets

CASES = {  # expected event count, and prevalence
    "15 at 3%": (15, 0.03),
    "30 at 1%": (30, 0.01),
    "30 at 3%": (30, 0.03),
    "30 at 10%": (30, 0.1),
    "100 at 3%": (100, 0.03),
    "100 at 10%": (100, 0.1),
    "300 at 10%": (300, 0.1),
    "1,000 at 10%": (1000, 0.1),
    "3,000 at 10%": (3000, 0.1),
}
DEPLOY_SIZE_FACTOR = 4  # minimum ratio of deployment rows to sample rows, per class
MIN_DEPLOY_COUNT = 300  # deployment rows per class
SMALL_SET_DEPLOY_COUNTS = np.array([300, 100])  # per class, outside LARGE_DATASETS
MIN_CLASS_SIZE = 130  # rows, for a sample of 30 events and 100 deployment events
MIN_EVENTS = 10  # events, or groups with an event, so that ten folds can be made
MIN_CLUSTERS = 40  # groups or time points per sample, or half of the data set's
# The binary data sets with 330 events, 3,000 majority rows and no free text.
LARGE_DATASETS = """
    protein_homo cover http kddcup_r2l celeba_bald aloi backdoor norauto swmotorcycle
    bemtpl16_injury pg15_injury nass_cds us_life_death german_hospital give_me_credit skin
    bank_marketing tv_churn taiwan_default fars abalone aus_auto bemtpl97 fre_mpl1 eu_lapse
    us_mines toronto_arrests covid_testing lending_club stackoverflow chicago_taxi email resume
    nafld wilms alcohol adult churn clean2 coil2000 magic phoneme aus_rain framingham_stroke
    drive_failures west_nile food_inspections jit_jdt apache_jit field_goals occupancy
    beijing_smog flight_delays union_members pg16_claims poll_misses gss_unhappy grade_retention
    vietnam_insured lecture_ratings
""".split()  # noqa: SIM905


class EncodedSample(NamedTuple):
    """A development sample, and the held-out rows that represent deployment."""

    X: FloatArray
    y: IntArray
    keys: IntArray | None  # each row's group, or its time
    X_deploy: FloatArray
    y_deploy: IntArray
    prevalence: float

    @property
    def deploy_weights(self) -> FloatArray:
        """Weights that sum to 1, and reweight the deployment rows to ``prevalence``."""
        class_weights = np.array([1 - self.prevalence, self.prevalence]) / np.bincount(
            self.y_deploy
        )
        return np.asarray(class_weights[self.y_deploy])


@lru_cache(1)
def load_binary_task(name: str) -> sets.Task:
    """Load a data set, with its smallest class of at least ``MIN_CLASS_SIZE`` rows as class 1."""
    task = sets.load_task(name)
    class_counts = np.bincount(task.y)
    return task._replace(
        y=(task.y == np.where(class_counts < MIN_CLASS_SIZE, np.inf, class_counts).argmin()) * 1
    )


@lru_cache(1)
def _fit_preprocessor(name: str) -> Any:
    X = load_binary_task(name).X
    return prepare_features(max_categories=20).fit(X.sample(min(len(X), 5000), random_state=0))


def _sample_by_class(
    rows: IntArray, y: IntArray, counts: IntArray, rng: np.random.RandomState
) -> IntArray:
    """Sample up to ``counts[c]`` of the indices ``rows`` from each class c."""
    indices_by_class = [rng.permutation(rows[y[rows] == c])[:n] for c, n in enumerate(counts)]
    return np.sort(np.concatenate(indices_by_class))


def draw_rows(
    name: str, case: str, seed: int, temporal: bool
) -> tuple[IntArray, IntArray, Any] | None:
    """Return sample indices, deployment indices and the sample's groups or times, or None.

    None means that the data set is too small. Groups are taken in random order, and time points
    backwards from a cutoff, until they hold enough rows of both classes. Only the excess is
    subsampled, so neighbouring rows mostly stay together.
    """
    _, y, keys = load_binary_task(name)
    n_events, prevalence = CASES[case]
    rng = np.random.RandomState([seed, n_events, round(100 * prevalence), *name.encode()])
    n_rows = round(n_events / prevalence)
    n_events = max(MIN_EVENTS, rng.binomial(n_rows, prevalence))
    counts = np.array([n_rows - n_events, n_events])
    if temporal:
        keys = sets.load_times(name)
        rank = int(np.quantile(keys, rng.uniform(0.3, 0.5))) - keys
    else:
        cluster_ids = np.arange(len(y)) if keys is None else pd.factorize(keys)[0]
        rank = rng.permutation(cluster_ids.max() + 1)[cluster_ids]
    ranks_by_class = [np.sort(rank[(y == c) & (rank >= 0)]) for c in (0, 1)]
    if (counts > list(map(len, ranks_by_class))).any():
        return None
    min_clusters = min(MIN_CLUSTERS, (np.ptp(rank) + 1) // 2)
    max_rank = max(
        min_clusters - 1, *(ranks[n - 1] for ranks, n in zip(ranks_by_class, counts, strict=True))
    )
    rows = _sample_by_class(np.flatnonzero((rank >= 0) & (rank <= max_rank)), y, counts, rng)
    remaining = np.flatnonzero(rank < 0 if temporal else rank > max_rank)
    clusters = np.unique(rank[rows] if temporal else rank[rows][y[rows] == 1])
    min_counts = (
        np.maximum(DEPLOY_SIZE_FACTOR * counts, MIN_DEPLOY_COUNT)
        if name in LARGE_DATASETS
        else SMALL_SET_DEPLOY_COUNTS
    )
    if (np.bincount(y[remaining], minlength=2) < min_counts).any() or len(clusters) < MIN_EVENTS:
        return None
    if temporal:  # the next period, and not all the future
        min_rank = min(
            np.sort(rank[remaining][y[remaining] == c])[-n] for c, n in enumerate(min_counts)
        )
        remaining = remaining[rank[remaining] >= min_rank]
    deploy_rows = _sample_by_class(remaining, y, np.maximum(2 * min_counts, [10_000, 2000]), rng)
    return rows, deploy_rows, None if keys is None else keys[rows]


def draw_sample(name: str, case: str, seed: int, *, temporal: bool = False) -> EncodedSample | None:
    """Draw one sample, encoded by a preprocessor that is fitted once per data set."""
    if (indices := draw_rows(name, case, seed, temporal)) is None:
        return None
    (rows, deploy_rows, keys), (X, y, _) = indices, load_binary_task(name)
    X_sample, X_deploy = (
        np.asarray(_fit_preprocessor(name).transform(X.iloc[r])) for r in (rows, deploy_rows)
    )
    return EncodedSample(X_sample, y[rows], keys, X_deploy, y[deploy_rows], CASES[case][1])
