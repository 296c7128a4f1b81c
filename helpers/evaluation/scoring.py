"""``score_model``: the scores of a model on its test rows, or of a learner on folds."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from ..models.compatibility import require_trainable
from ..models.decision_rules import Costs
from ..models.inspection import iter_estimators
from ..models.strategies import StrategyClassifier, with_strategy
from ..splitting.counts import resolve_class_priors
from ..splitting.sampling import RandomState, resolve_seed
from ..validation import (
    Column,
    EncodedLabels,
    InvalidInputError,
    count_rows,
    encode_groups,
    encode_labels,
    factorize_column,
    format_values,
)
from .cross_validation import fit_fold, get_cluster_ids, resolve_splits
from .fitting import Dataset, clone_with_ovr_scores
from .inference import check_confidence
from .intervals import score_with_intervals
from .metric_table import DEFAULT_METRICS
from .metrics import MetricSet, NamesOrMapping
from .pooling import predict_out_of_fold, select_reference
from .predictions import collect_predictions, encode_classes
from .runner import require_learners


def _encode_test_labels(models: Mapping[str, Any], y: Column, n_rows: int | None) -> EncodedLabels:
    """The test labels, with any further classes that the fitted models know."""
    codes, unique_labels = factorize_column(y, "y", n_rows)
    classes = unique_labels.tolist()
    for role, model in models.items():
        check_is_fitted(model)
        model_classes = np.asarray(model.classes_).tolist()
        if not set(classes) & set(model_classes):
            raise InvalidInputError(
                f"y holds {format_values(classes)}, but the {role}'s classes are "
                f"{format_values(model_classes)}. Give the labels as they were in training."
            )
        classes += [label for label in model_classes if label not in classes]
    return EncodedLabels(codes, classes, np.bincount(codes, minlength=len(classes)))


def _get_default_shares(models: Mapping[str, Any]) -> Mapping[Any, float] | None:
    """The ``shares`` of any ``with_strategy`` within the models, which must agree."""
    estimators = iter_estimators(list(models.values()), opaque_types=())
    shares = [
        dict(estimator.shares) if isinstance(estimator.shares, pd.Series) else estimator.shares
        for estimator in estimators
        if isinstance(estimator, StrategyClassifier) and estimator.shares is not None
    ]
    if any(model_shares != shares[0] for model_shares in shares):
        raise InvalidInputError(
            f"The models have different shares, {format_values(shares)}. Pass shares to use."
        )
    return shares[0] if shares else None


def score_model(
    model: Any,
    X: Any,
    y: Column,
    *,
    cv: Any = None,
    baseline: Any = None,
    groups: Column = None,
    shares: Mapping[Any, float] | None = None,
    metrics: NamesOrMapping = DEFAULT_METRICS,
    costs: Costs | None = None,
    pos_label: Any = None,
    confidence: float = 0.95,
    random_state: RandomState = None,
) -> pd.DataFrame:
    """Score a fitted model on test rows, or a learner by cross-validation, with intervals.

    A confidence interval is for the model's score in the population of these rows. With ``cv``, the
    score estimates the learner's expected score on a sample like this one, and the interval is a
    fifth wider, to cover the score of the model that you then fit on all rows. No interval allows
    for future drift.

    Parameters
    ----------
    model : classifier
        Fitted, on other rows than these. With ``cv``, it need not be fitted, and is not changed.
    X, y
        The test rows; with ``cv``, all rows.
    cv : int, splitter or list of (train, test), optional
        A clone is fitted on each split, and all test rows are scored together. A number gives the
        folds of :func:`assign_folds`. For ranking metrics, each clone also scores a common sample
        of the tested rows, and a test row counts by its quantile among those. They are NaN if the
        folds are too small for that, as in ``LeaveOneOut``. A row that is tested several times
        counts once in the intervals. Temporal splits, from :func:`forward_splits` or elsewhere, get
        intervals that allow for autocorrelation and for variation between periods. Put any tuning
        within the model, as a search: the best of several scores is optimistic.
    baseline : classifier, optional
        A second model, tested on the same rows. With ``cv``, an unfitted one is fitted on the same
        splits, and a fitted one is refused. Wrap a deployed model in ``FrozenEstimator`` to score
        it as it is; it must not have been trained on these rows.
    groups : array-like, optional
        A group's errors correlate, which widens the intervals. Pass them even if the same
        groups were trained on. In a ``cv``, a group on both sides is an error, except in
        temporal splits, where groups may recur.
    shares : mapping, optional
        Each class's prevalence in deployment, such as ``{1: 0.02}``, if these rows differ. They are
        weighted to it, and omitted classes keep their proportions. The model's probabilities and
        threshold are not adjusted. The default is the ``shares`` that the model or the baseline
        has from :func:`with_strategy`; ``{}`` keeps the class distribution of these rows.
    metrics, costs, pos_label
        As in :func:`compare_splits`. By default the positive class is the minority in deployment.
        Precision with no predicted positives is NaN. With ``cv``, a custom scorer gets the tested
        rows in the table's order, and is averaged over any rounds of folds. It gets the quantiles
        if its value depends on the order of the scores alone.
    confidence : float
        Level of each interval.
    random_state : int, Generator or RandomState, optional
        Seeds the folds, any unset ``random_state`` of the clones, and the intervals.

    Returns
    -------
    DataFrame
        ``metric``, ``value``, ``low``, ``high``, and a ``note`` that says why any is NaN. Bounds
        lie within the metric's range, where that is known. With a baseline, also ``gain``, the
        model's score minus the baseline's, and its paired interval, ``gain_low`` to ``gain_high``.
        The model is significantly better if ``gain_low`` is above 0.

    See Also
    --------
    compare_splits : Compares training strategies over many test sets.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from helpers import score_model
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> scores = score_model(GaussianNB(), X, y, cv=5, metrics=["recall"], random_state=0)
    >>> scores.iloc[:, :4].round(2)
       metric  value   low  high
    0  recall   0.89  0.83  0.93
    """
    check_confidence(confidence)
    models = {"model": model} if baseline is None else {"model": model, "baseline": baseline}
    labels = (
        _encode_test_labels(models, y, count_rows(X))
        if cv is None
        else encode_labels(y, count_rows(X))
    )
    dataset = Dataset(X, labels.decode(), encode_groups(groups, len(labels)))
    seed = resolve_seed(random_state)
    if shares is None:
        shares = _get_default_shares(models)
    elif isinstance(shares, Mapping) and not shares:
        shares = None
    class_priors = labels.totals if shares is None else resolve_class_priors(shares, labels)
    metric_set = MetricSet(metrics, replace(labels, totals=class_priors), pos_label, costs)
    if cv is None:
        predictions = [
            collect_predictions(estimator, X, dataset.y, metric_set.classes)
            for estimator in models.values()
        ]
        groupings = [predictions[0].rows if dataset.groups is None else dataset.groups]
    else:
        require_learners(models)
        require_trainable(model)
        if hasattr(baseline, "classes_") and not isinstance(baseline, FrozenEstimator):
            raise InvalidInputError(
                "baseline is fitted, and cv would refit it on these rows. Pass "
                "FrozenEstimator(baseline) to score it as it is, or clone(baseline) to refit it."
            )
        splits, predictions = resolve_splits(cv, dataset, seed), []
        reference = select_reference(splits, dataset.y)
        for estimator in models.values():
            learner = with_strategy(clone_with_ovr_scores(estimator), "all", random_state=seed)
            folds = ((fit_fold(learner, dataset, split[0]), split, reference) for split in splits)
            predictions.append(predict_out_of_fold(dataset, metric_set.classes, folds))
        groupings = get_cluster_ids(splits, dataset.groups)
        metric_set.detect_ranking_scorers(predictions[0])
    priors_by_code = (
        None
        if shares is None
        else class_priors[encode_classes(metric_set.classes, labels.get_classes())]
    )
    return score_with_intervals(
        metric_set, predictions, groupings, priors_by_code, confidence, seed
    )
