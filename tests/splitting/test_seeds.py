"""Pinned outputs for fixed seeds. A change here is breaking, and needs a changelog entry."""

from hashlib import sha256
from itertools import product

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier

from helpers import (
    SOAK,
    BalancedSplit,
    Downsampled,
    HoldoutSplit,
    assign_folds,
    assign_subsets,
    balanced_split,
    compare_splits,
)

ROWS = np.arange(3000)
Y = (ROWS * ROWS % 11) % 3
MANY_GROUPS = ROWS * ROWS // 9000
FEW_GROUPS = ROWS * ROWS // 700_000
DOMINANT_GROUP = np.maximum(ROWS // 3, 400)
LEVELS = [{0: 0.1}, {1: 0.02}]


def record_compared_rows(**options):
    predicted_rows = []

    class SpyClassifier(DummyClassifier):
        def predict(self, X):
            predicted_rows.append(X[:, 0])
            return super().predict(X)

    settings = {"strategies": ["all"], "metrics": ["accuracy"], "repeats": 3, **options}
    compare_splits(ROWS[:, None], Y, {"spy": SpyClassifier()}, **settings)
    return np.concatenate(predicted_rows)


def draw_soak_subsamples():
    cv = SOAK(ROWS < 1000, ROWS % 4, equal_sizes=True, random_state=7)
    return np.concatenate([train for train, _ in cv.split(y=Y)])


def make_clinics(n_groups, n_classes, seed):
    """Groups of very unequal sizes and class priors, from a generator with a stable stream."""
    rng = np.random.RandomState(seed)
    groups = np.repeat(range(n_groups), 3 + rng.randint(9, size=n_groups) ** 2)
    dominant_class = rng.randint(n_classes, size=n_groups)[groups]
    has_dominant_class = rng.rand(len(groups)) < rng.rand(n_groups)[groups]
    return np.where(
        has_dominant_class, dominant_class, rng.randint(n_classes + 2, size=len(groups)) % n_classes
    ), groups


def draw_over_clinics(draw, sizes):
    cases = enumerate(product(sizes, [2, 3, 5]))
    return np.concatenate(
        [np.ravel(draw(*make_clinics(*case, seed), seed)) for seed, case in cases]
    )


def draw_grouped_folds(y, groups, seed):
    return assign_folds(y, 2 + seed % 4, groups=groups, random_state=seed)


def draw_grouped_holdouts(y, groups, seed):
    cv = HoldoutSplit(7, train_ratio=[0.8, 0.5, 0.73, 0.97][seed % 4], random_state=seed)
    return np.concatenate([test for _, test in cv.split(None, y, groups)])


def draw_grouped_balanced(y, groups, seed):
    if seed == 1:  # a dozen clinics that are too heterogeneous, so the split raises
        return np.zeros(0, dtype=int)
    return np.concatenate(balanced_split(y, 0.15, groups=groups, random_state=seed))


def draw_grouped_subsets(y, groups, seed):
    return assign_subsets(y, LEVELS, n_folds=2, groups=groups, random_state=seed).to_numpy()


def draw_with_dominant_group():
    y, groups = make_clinics(4500, 3, 0)
    return assign_folds(y, 3, groups=np.maximum(groups, 1400), random_state=7)


def draw_downsampled():
    model = Downsampled(DummyClassifier(), ratio=10, guided=False, random_state=7)
    return model.fit(ROWS[:, None], ROWS % 50 == 0).sample_indices_


def draw_with_defaults():
    splits = BalancedSplit(train_ratio=0.3, random_state=7).split(None, Y)
    soak_splits = SOAK(ROWS < 1000, ROWS % 4, equal_sizes=True).split(y=Y)
    return np.concatenate([train for train, _ in [*splits, *soak_splits]])


def draw_with_tied_keys():
    """Enough rows that random keys collide at each partition boundary and need the tie-break."""
    fold = assign_folds(np.arange(400_000) % 2, 20, random_state=7)
    return np.bincount(fold, np.arange(400_000)).astype(int)


def draw_with_generators():
    generators = np.random.RandomState(7), np.random.Generator(np.random.PCG64(7))
    return np.concatenate([assign_folds(Y, random_state=generator) for generator in generators])


DRAWS = {
    "balanced": lambda: np.concatenate(balanced_split(Y, 0.3, random_state=7)),
    "subsets": lambda: assign_subsets(Y, LEVELS, random_state=7).to_numpy(),
    "folds": lambda: assign_folds(Y, random_state=7),
    "folds, many groups": lambda: assign_folds(Y, groups=MANY_GROUPS, random_state=7),
    "folds, few groups": lambda: assign_folds(Y, 4, groups=FEW_GROUPS, random_state=7),
    "folds, a dominant group": lambda: assign_folds(Y, 3, groups=DOMINANT_GROUP, random_state=7),
    "comparison": lambda: record_compared_rows(random_state=7),
    "comparison at 0.65": lambda: record_compared_rows(train_ratio=0.65, random_state=2**40),
    "soak": draw_soak_subsamples,
    "ties": draw_with_tied_keys,
    "defaults": draw_with_defaults,
    "folds, thousands beside a dominant group": draw_with_dominant_group,
    "downsampled": draw_downsampled,
    "generators": draw_with_generators,
    "folds, a dozen clinics": lambda: draw_over_clinics(draw_grouped_folds, [10, 13, 17]),
    "folds, many clinics": lambda: draw_over_clinics(draw_grouped_folds, [60, 200]),
    "folds, thousands of groups": lambda: draw_grouped_folds(*make_clinics(3500, 2, 0), 1),
    "holdouts, clinics": lambda: draw_over_clinics(draw_grouped_holdouts, [12, 90]),
    "balanced, clinics": lambda: draw_over_clinics(draw_grouped_balanced, [12, 40, 300]),
    "subsets, clinics": lambda: draw_over_clinics(draw_grouped_subsets, [80, 300]),
}
EXPECTED_DIGESTS = {
    "balanced": "f6604c47423c",
    "subsets": "0ba4a312d9f6",
    "folds": "92f8ad0fd1c3",
    "folds, many groups": "5d292d4d0b83",
    "folds, few groups": "41af3fd16cdb",
    "folds, a dominant group": "be5074de9441",
    "comparison": "8f33b8e515c8",
    "comparison at 0.65": "6039f4d8fd6d",
    "soak": "141671ee24bf",
    "ties": "57c2e1e40410",
    "generators": "d1d222f580f5",
    "folds, a dozen clinics": "6c09690ad6f9",
    "folds, many clinics": "1271925059ef",
    "folds, thousands of groups": "87b217d812e1",
    "holdouts, clinics": "3c42ea88abeb",
    "balanced, clinics": "e9ab3df05dea",
    "subsets, clinics": "9e92b1b84f67",
    "defaults": "f2746798b643",
    "folds, thousands beside a dominant group": "43d9330316ce",
    "downsampled": "1b564f05f603",
}


def compute_digest(name):
    return sha256(str(DRAWS[name]().tolist()).encode()).hexdigest()[:12]


@pytest.mark.parametrize("name", DRAWS)
def test_random_state_output_matches_pinned_digest(name):
    assert compute_digest(name) == EXPECTED_DIGESTS[name]
