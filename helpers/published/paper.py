"""The experiments of Khan's paper, under the protocol of the author's published notebook."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from ..evaluation.fitting import Dataset, Trial
from ..evaluation.metrics import MetricSet
from ..evaluation.runner import run_trials
from ..validation import Column, IntArray, encode_labels

TRAIN_RATIOS = [percent / 100 for percent in range(50, 95, 5)]
SPLIT_METHODS = ["random", "stratified", "balanced"]


def encode_customers(X: pd.DataFrame) -> pd.DataFrame:
    """Encode text in sorted order, missing values last; impute numbers with the mode.

    See Also
    --------
    helpers.prepare_features : Learns its encoding from the training rows alone.
    """
    numbers = X.select_dtypes("number")
    text_codes = {
        name: pd.factorize(X[name], sort=True, use_na_sentinel=False)[0]
        for name in X
        if name not in numbers
    }
    return X.fillna(numbers.mode().iloc[0]).assign(
        **{str(name): codes for name, codes in text_codes.items()}
    )


def make_paper_split(y: Column, split: str, train_ratio: float) -> tuple[IntArray, IntArray]:
    """The author's rows in the author's order, on which KNN's ties depend.

    See Also
    --------
    helpers.balanced_split, helpers.holdout_split : The splits to use in new work.
    """
    y = np.asarray(y)
    if split == "balanced":
        class_indices = [np.flatnonzero(y == label) for label in pd.unique(y)]
        n_per_class = round(len(y) * train_ratio / len(class_indices))
        partitions = [
            train_test_split(indices, train_size=n_per_class / len(indices), random_state=0)
            for indices in class_indices
        ]
    else:
        stratify = {"random": None, "stratified": y}[split]
        # Typed as a decimal there; rounding error could add a row.
        test_size = round(1 - train_ratio, 2)
        partitions = [
            train_test_split(
                np.arange(len(y)), test_size=test_size, stratify=stratify, random_state=2
            )
        ]
    train, test = zip(*partitions, strict=True)
    return np.concatenate(train), np.concatenate(test)


def compute_paper_scores(
    X: Any,
    y: Column,
    learners: Mapping[str, Any],
    train_ratios: Sequence[float] = TRAIN_RATIOS,
    **options: Any,
) -> pd.DataFrame:
    """Accuracy and weighted F1 on each of the paper's splits; ``options`` go to the runner.

    See Also
    --------
    make_paper_split : The rows of each split.
    helpers.compare_splits : Scores every strategy on the same test rows.
    """
    labels = encode_labels(y)
    splits = {
        (split, ratio): make_paper_split(y, split, ratio)
        for split in SPLIT_METHODS
        for ratio in train_ratios
    }
    trials = [
        Trial({"learner": name, "split": split, "train_ratio": ratio}, learner, train, test)
        for name, learner in learners.items()
        for (split, ratio), (train, test) in splits.items()
    ]
    metrics = MetricSet(["accuracy", "f1_weighted"], labels)
    return run_trials(Dataset(X, labels.decode()), metrics, trials, **options)
