"""Compare training strategies for class imbalance on the same test rows."""

from collections.abc import Iterable, Mapping
from functools import partial
from itertools import islice
from typing import Any

import joblib
import numpy as np
import pandas as pd

from ..models.decision_rules import Costs, resolve_costs
from ..models.metadata_routing import index_rows
from ..models.strategies import STRATEGIES, resolve_strategy, with_strategy
from ..splitting.group_profiles import GroupProfiles
from ..splitting.holdout import iter_holdouts
from ..splitting.sampling import RandomState
from ..splitting.splitter import Split
from ..validation import Column, IntArray, check_integer, count_rows, encode_groups, encode_labels
from .cross_validation import resolve_splits
from .fitting import Dataset, Trial
from .metric_table import CUSTOM, DEFAULT_METRICS
from .metrics import MetricSet, NamesOrMapping, to_named_dict
from .runner import OptionalPath, require_learners, resolve_cached_seed, run_trials


def _number_splits(splits: Iterable[Split]) -> list[tuple[int, IntArray, IntArray]]:
    """The unique splits as (repeat, train, test). Equal test sets share a repeat index."""
    repeat_by_hash: dict[str, int] = {}
    unique_splits = {}
    for train, test in splits:
        repeat = repeat_by_hash.setdefault(joblib.hash(np.sort(test)), len(repeat_by_hash))
        unique_splits[repeat, joblib.hash(train)] = repeat, train, test
    return list(unique_splits.values())


def _build_candidates(
    learners: Mapping[str, Any], strategies: NamesOrMapping, costs: Costs | None, seed: int
) -> dict[tuple[str, str], tuple[Any, Any]]:
    """Map (learner, strategy) to the classifier to fit and its ``Trial.wrap_fitted``."""
    candidates: dict[tuple[str, str], tuple[Any, Any]] = {}
    for learner_name, learner in learners.items():
        base_model = with_strategy(learner, "all", random_state=seed)
        for strategy_name, strategy in to_named_dict(strategies, "strategies").items():
            definition = resolve_strategy(strategy, costs)
            apply_strategy = partial(
                with_strategy, costs=costs if definition.uses_costs else None, random_state=seed
            )
            if definition.reuses_base_fit:
                candidates[learner_name, strategy_name] = (
                    base_model,
                    partial(apply_strategy, strategy=strategy),
                )
            elif strategy == "all":
                candidates[learner_name, strategy_name] = base_model, None
            else:
                candidates[learner_name, strategy_name] = apply_strategy(learner, strategy), None
    return candidates


def compare_splits(
    X: Any,
    y: Column,
    learners: Mapping[str, Any],
    *,
    train_ratio: float = 0.8,
    repeats: int = 10,
    groups: Column = None,
    cv: Any = None,
    strategies: NamesOrMapping | None = None,
    metrics: NamesOrMapping = DEFAULT_METRICS,
    costs: Costs | None = None,
    pos_label: Any = None,
    random_state: RandomState = None,
    n_jobs: int | None = None,
    cache_dir: OptionalPath = None,
) -> pd.DataFrame:
    """Score imbalance strategies on shared test rows with the data's class distribution.

    Each repeat is a draw of :class:`HoldoutSplit`. On it, each learner is fitted and scored as
    :func:`with_strategy` makes it, with the same ``random_state`` and any ``costs`` that it takes.

    Parameters
    ----------
    X : array-like, DataFrame or sparse matrix
        Features. Put preprocessing in a pipeline, so that it sees training rows only.
    y : array-like
        One class label per row.
    learners : mapping
        Name to scikit-learn classifier, pipeline or search.
    train_ratio, groups
        As in :func:`holdout_split`. A learner's inner folds are grouped too.
    repeats : int
        Number of test sets to draw. One that recurs counts once, so four sites give four.
    cv : splitter, int or list of (train, test), optional
        Splits in place of the holdouts, as in :func:`score_model`.
    strategies : list of str, or mapping, optional
        Names from :func:`with_strategy`, or your own names for those or for functions of a learner.
        By default ``all``, ``min_cost`` (with costs), ``prior_corrected``, ``class_weight``,
        ``balanced_bagging``, ``balanced`` and ``smote``.
    metrics : list of str, or mapping
        Any names of scikit-learn scorers, or your own names for those or for scorers. Higher is
        better. By default ``accuracy``, ``balanced_accuracy``, ``f1_macro``, ``f1_weighted``,
        ``roc_auc``, ``average_precision``, ``neg_brier_score`` and ``neg_log_loss``. With over
        two classes, ``roc_auc`` and ``average_precision`` average each class against the rest,
        the latter always by probabilities. A metric that needs a class which the test rows lack
        is NaN.
    costs : mapping, optional
        The cost of missing one row of each class. Adds the metric ``neg_cost``, per test row.
    pos_label : optional
        Of two classes, the positive one for a metric such as ``recall``; by default the minority.
        A custom scorer takes its own ``pos_label``.
    random_state : int, Generator or RandomState, optional
        With ``cache_dir`` and no seed, the first run's seed is kept in the cache and reused.
    n_jobs : int, optional
        Workers, as in joblib; -1 for all cores. Scores do not depend on it.
    cache_dir : path, optional
        Keeps each finished fit, so that an interrupted run resumes.

    Returns
    -------
    DataFrame
        ``learner``, ``strategy``, ``repeat``, ``test_share``, ``n_train`` (real rows, before
        SMOTE), ``n_test``, ``metric``, ``value``, ``note`` (such as why a value is NaN) and
        ``pos_label``. For the summary, it also holds ``featureless``, the null model's best score
        on that test set; ``n_rare``, the testable rows of the minority class; ``n_groups``, the
        fewest groups that hold any class; ``imbalance``, the fraction by which the minority class
        falls short of the mean class size; ``span``, the width of the metric's range; and
        ``scorer`` and ``treatment``, the canonical names of the metric and the strategy.

    See Also
    --------
    summarize_splits : Gives these scores intervals.

    Examples
    --------
    Recall at a precision of at least 0.95, as a custom metric:

    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.metrics import make_scorer, precision_recall_curve
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from helpers import compare_splits
    >>> def recall_at_95(y, scores, pos_label):
    ...     precisions, recalls, _ = precision_recall_curve(y, scores, pos_label=pos_label)
    ...     return recalls[precisions >= 0.95].max()
    >>> scorer = make_scorer(recall_at_95, response_method="predict_proba", pos_label=0)
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> scores = compare_splits(
    ...     X, y, {"bayes": GaussianNB()}, metrics={"recall_at_95": scorer}, random_state=0
    ... )
    >>> scores.groupby("strategy").value.mean()[["all", "balanced"]].round(2).tolist()
    [0.82, 0.82]
    """
    labels = encode_labels(y, count_rows(X))
    dataset = Dataset(X, labels.decode(), encode_groups(groups, len(labels)))
    require_learners(learners)
    metric_set = MetricSet(metrics, labels, pos_label, costs)
    if costs is not None:
        class_costs = resolve_costs(costs, labels.classes)
        costs = dict(zip(labels.get_classes().tolist(), class_costs, strict=True))
    if strategies is None:
        strategies = [
            name
            for name, definition in STRATEGIES.items()
            if definition.is_default and (costs is not None or not definition.needs_costs)
        ]
    seed = resolve_cached_seed(random_state, cache_dir)
    candidates = _build_candidates(learners, strategies, costs, seed)
    if cv is None:
        holdouts = iter_holdouts(labels, train_ratio, dataset.groups, seed)
        splits = _number_splits(islice(holdouts, check_integer(repeats, "repeats", 1)))
    else:
        splits = _number_splits(resolve_splits(cv, dataset, seed))

    trials = []
    null_scores: list[float] = []
    for repeat, train, test in splits:
        split_null_scores = metric_set.score_null_model(
            dataset.y[train], index_rows(X, test), dataset.y[test]
        )
        split_tags = {"repeat": repeat, "test_share": len(test) / (len(train) + len(test))}
        for (learner, strategy), (model, wrap_fitted) in candidates.items():
            tags = {"learner": learner, "strategy": strategy, **split_tags}
            trials.append(Trial(tags, model, train, test, wrap_fitted))
            null_scores += split_null_scores.values()
    scores = run_trials(dataset, metric_set, trials, n_jobs, cache_dir)
    clusters_per_class = labels.totals
    if dataset.groups is not None:
        clusters_per_class = GroupProfiles(labels.codes, dataset.groups).count_groups_per_class()
    imbalance = 1 - labels.totals.min() / labels.totals.mean()
    testable_rows = (
        slice(None) if cv is None else np.unique(np.concatenate([split[2] for split in splits]))
    )
    n_events = np.bincount(labels.codes[testable_rows], minlength=len(labels.classes)).min()
    treatments = {
        name: strategy if isinstance(strategy, str) else CUSTOM
        for name, strategy in to_named_dict(strategies, "").items()
    }
    return scores.assign(
        featureless=null_scores,
        n_rare=n_events,
        n_groups=clusters_per_class.min(),
        imbalance=imbalance,
        scorer=scores.metric.map(metric_set.scorer_names),
        treatment=scores.strategy.map(treatments),
    )
