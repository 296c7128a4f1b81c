"""Fit and score learners on the splits of SOAK."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..models.compatibility import require_no_class_weighting
from ..models.decision_rules import PriorAdjustedClassifier, compute_prior_ratio
from ..models.strategies import with_strategy
from ..splitting.sampling import RandomState
from ..splitting.soak import SOAK
from ..validation import Column, count_rows, encode_groups, encode_labels
from .fitting import Dataset, Trial
from .metric_table import DEFAULT_METRICS
from .metrics import MetricSet, NamesOrMapping
from .runner import OptionalPath, require_learners, resolve_cached_seed, run_trials


def _wrap_prior_adjusted(model: Any, prior_ratio: Mapping[Any, float]) -> PriorAdjustedClassifier:
    require_no_class_weighting(model)
    return PriorAdjustedClassifier(model, prior_ratio)


def run_soak(
    X: Any,
    y: Column,
    learners: Mapping[str, Any],
    subsets: Column,
    folds: Column,
    *,
    groups: Column = None,
    equal_sizes: bool = False,
    correct_priors: bool = False,
    metrics: NamesOrMapping = DEFAULT_METRICS,
    pos_label: Any = None,
    random_state: RandomState = 0,
    n_jobs: int | None = None,
    cache_dir: OptionalPath = None,
) -> pd.DataFrame:
    """Fit and score each learner on every :class:`SOAK` split.

    Parameters
    ----------
    X, y, learners, metrics, random_state, n_jobs, cache_dir
        As in :func:`compare_splits`. A learner without probabilities gets NaN for the metrics
        that it cannot give.
    subsets, folds, equal_sizes
        As in :class:`SOAK`.
    groups : array-like, optional
        A group with rows in two folds is then an error, and a learner's inner folds are grouped.
    pos_label : optional
        Of two classes, the positive one for a metric such as ``recall``. By default the minority
        in all of ``y``, unused rows included.
    correct_priors : bool
        Score each model a second time, with no refit, after prior correction to the class
        distribution of the test subset outside the test fold. Adds the column ``corrected``.

    Returns
    -------
    DataFrame
        ``learner``, ``test_subset``, ``fold``, ``train``, ``n_train``, ``n_test``, ``metric``,
        ``value``, ``note``, ``pos_label``, and ``span``, the width of the metric's range.

    See Also
    --------
    soak_tests : Tests the differences between these scores.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from helpers import assign_subsets, run_soak
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> rows = assign_subsets(y, [{0: 0.1}], random_state=0)
    >>> scores = run_soak(X, y, {"bayes": GaussianNB()}, rows.level_1, rows.fold)
    >>> len(scores)  # 2 subsets x 5 folds x 3 training sets x 8 metrics
    240
    """
    labels = encode_labels(y, count_rows(X))
    dataset = Dataset(X, labels.decode(), encode_groups(groups, len(labels)))
    require_learners(learners)
    metric_set = MetricSet(metrics, labels, pos_label)
    seed = resolve_cached_seed(random_state, cache_dir)
    models = {
        name: with_strategy(learner, "all", random_state=seed) for name, learner in learners.items()
    }
    cv = SOAK(subsets, folds, equal_sizes=equal_sizes, random_state=seed)

    trials = []
    splits = cv.split(X, labels.codes, dataset.groups)
    for split, (train, test) in zip(cv.describe().itertuples(), splits, strict=True):
        counts = np.bincount(labels.codes[train], minlength=len(labels.classes))
        if split.train == "same":  # which comes first for each test set
            same_subset_counts = counts
        ratios = compute_prior_ratio(same_subset_counts, counts)
        prior_ratio = dict(zip(labels.get_classes().tolist(), ratios, strict=True))
        split_tags = {"test_subset": split.test_subset, "fold": split.fold, "train": split.train}
        for name, model in models.items():
            tags = {"learner": name, **split_tags}
            if correct_priors:
                wrap_fitted = partial(_wrap_prior_adjusted, prior_ratio=prior_ratio)
                trials.append(Trial({**tags, "corrected": False}, model, train, test))
                trials.append(Trial({**tags, "corrected": True}, model, train, test, wrap_fitted))
            else:
                trials.append(Trial(tags, model, train, test))
    return run_trials(dataset, metric_set, trials, n_jobs, cache_dir)
