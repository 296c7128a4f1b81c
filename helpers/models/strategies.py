"""The table of strategies. Each maps an estimator to a scikit-learn classifier.

This is what ``with_strategy(search, "balanced")`` builds::

    StrategyClassifier              validates and seeds the estimator
      search                        unchanged; with groups, its folds are group-disjoint
        RoutingClassifier           takes a candidate's parameters, in each fold and in the refit
          UnderSampledClassifier    samples equal class counts from the rows of that fit
            the searched estimator
"""

from collections.abc import Callable, Mapping, Sized
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from imblearn.pipeline import make_pipeline
from sklearn.base import clone

from ..splitting.counts import resolve_class_priors
from ..splitting.sampling import RandomState, resolve_seed
from ..validation import FloatArray, IntArray, InvalidInputError, encode_labels, format_values
from .compatibility import (
    UnsupportedEstimatorError,
    require_no_class_weighting,
    require_no_correction,
    require_no_decision_rule,
    require_no_outer_calibrator,
    require_original_labels,
    require_row_subsettable,
    require_trainable,
)
from .decision_rules import (
    Costs,
    CostSensitiveClassifier,
    PriorAdjustedClassifier,
    ThresholdTuningClassifier,
    compute_prior_ratio,
    resolve_costs,
)
from .downsampling import Downsampled
from .inspection import (
    clone_with_defaults,
    find_class_weighting,
    flatten_steps,
    get_search_estimator,
    has_inner_cv,
    is_calibrated,
    iter_estimators,
    set_random_states,
    uses_temperature,
)
from .metadata_routing import RoutingClassifier, clone_and_fit, replace_last_step
from .resampling import (
    AdaptiveSMOTE,
    ClassWeightedClassifier,
    UnderBaggingClassifier,
    UnderSampledClassifier,
)
from .wrapper import ClassifierWrapper

Builder: TypeAlias = Callable[[Any], Any]


@dataclass(frozen=True)
class Strategy:
    """A strategy's definition. At most one of ``wrap_estimator`` and ``decision_rule`` is set."""

    title: str
    action: str | None  # the advice; None for a control, which is never advised
    wrap_estimator: Builder | None = None  # changes the training
    decision_rule: Callable[[Any, Costs | None], Any] | None = None  # takes estimator and costs
    changes_class_prior: bool = False  # its probabilities assume a uniform class prior
    reuses_base_fit: bool = False  # it can reuse the fitted model of "all"
    needs_costs: bool = False
    uses_costs: bool = False
    binary_only: bool = False
    is_default: bool = False  # compare_splits runs it if strategies is None

    def build_estimator(
        self, estimator: Any, costs: Costs | None, seed: int | None, prior_ratio: Any = None
    ) -> Any:
        """The unfitted classifier, with ``seed`` as every unset ``random_state``.

        ``prior_ratio`` maps each class to its deployment prior over its training prior.
        """
        model = clone_with_defaults(estimator)
        if self.changes_class_prior or self.reuses_base_fit or prior_ratio is not None:
            require_no_class_weighting(model)
        if self.changes_class_prior:
            require_no_correction(model)
        if self.wrap_estimator:
            require_trainable(model)
            model = _apply_within_folds(self.wrap_estimator, model, seed)
        if prior_ratio is not None:
            require_no_decision_rule(model)
            model = PriorAdjustedClassifier(model, prior_ratio)
        return _clone_with_seed(
            self.decision_rule(model, costs) if self.decision_rule else model, seed
        )


def _clone_with_seed(model: Any, seed: int | None) -> Any:
    model = clone(model)
    if seed is not None:
        set_random_states(model, seed)
    return model


# Part of the saved model's format: if it is renamed or moved, list it in stored_names.py.
def _apply_within_folds(wrap_estimator: Builder, estimator: Any, seed: int | None) -> Any:
    """Wrap the estimator, or, if it ends in a search, each candidate within each fold."""
    if (candidate := get_search_estimator(estimator)) is None:
        return _clone_with_seed(wrap_estimator(estimator), seed)
    flatten_steps(estimator)[-1].estimator = RoutingClassifier(
        candidate, partial(_apply_within_folds, wrap_estimator, seed=seed)
    )
    return estimator


# Part of the saved model's format: if it is renamed or moved, list it in stored_names.py.
def _add_undersampling(sampling_scheme: str, estimator: Any) -> Any:
    require_row_subsettable(estimator)
    return UnderSampledClassifier(estimator, sampling_scheme)


# Part of the saved model's format: if it is renamed or moved, list it in stored_names.py.
def _add_class_weights(estimator: Any) -> Any:
    return replace_last_step(estimator, ClassWeightedClassifier(flatten_steps(estimator)[-1]))


# Part of the saved model's format: if it is renamed or moved, list it in stored_names.py.
def _add_smote(estimator: Any) -> Any:
    *transformers, classifier = flatten_steps(estimator)
    _require_resamplable(classifier)
    return make_pipeline(*transformers, AdaptiveSMOTE(), classifier)


# Part of the saved model's format: if it is renamed or moved, list it in stored_names.py.
def _add_bagging(estimator: Any) -> Any:
    classifier = flatten_steps(estimator)[-1]
    _require_resamplable(classifier)
    return replace_last_step(estimator, UnderBaggingClassifier(classifier))


def _require_resamplable(classifier: Any) -> None:
    require_row_subsettable(classifier)
    if any(has_inner_cv(component) for component in iter_estimators(classifier)):
        name = type(classifier).__name__
        raise UnsupportedEstimatorError(
            f"resampling cannot be applied inside the folds of {name}; use strategy='balanced' or "
            "'class_weight' with it, or resample an estimator that has no cv"
        )


# From the simplest to the most elaborate, which is the order in which advice prefers them.
STRATEGIES = {
    "all": Strategy("all rows", "Train on all rows as they are", is_default=True),
    "min_cost": Strategy(
        "least expected cost",
        "Train on all rows, and pick the class of least expected cost",
        decision_rule=CostSensitiveClassifier,
        reuses_base_fit=True,
        needs_costs=True,
        uses_costs=True,
        is_default=True,
    ),
    "prior_corrected": Strategy(
        "threshold moving",
        "Train on all rows, and move the threshold to the prevalence",
        decision_rule=CostSensitiveClassifier,
        reuses_base_fit=True,
        is_default=True,
    ),
    "tuned_threshold": Strategy(
        "tuned threshold",
        "Train on all rows, and tune the threshold on inner folds",
        decision_rule=ThresholdTuningClassifier,
        uses_costs=True,
        binary_only=True,
    ),
    "class_weight": Strategy(
        "class weights",
        "Weight the classes",
        _add_class_weights,
        changes_class_prior=True,
        is_default=True,
    ),
    "downsampled": Strategy(
        "downsampled", "Downsample the majority class, and correct the probabilities", Downsampled
    ),
    "balanced": Strategy(
        "random undersampling",
        "Undersample at random to equal class counts",
        partial(_add_undersampling, "balanced"),
        changes_class_prior=True,
        is_default=True,
    ),
    "smote": Strategy(
        "SMOTE", "Oversample with SMOTE", _add_smote, changes_class_prior=True, is_default=True
    ),
    "balanced_bagging": Strategy(
        "balanced bagging",
        "Average ten models, each on its own random undersample",
        _add_bagging,
        changes_class_prior=True,
        is_default=True,
    ),
    "stratified": Strategy(
        "as few rows, stratified", None, partial(_add_undersampling, "stratified")
    ),
    "random": Strategy("as few rows, at random", None, partial(_add_undersampling, "random")),
}


def resolve_strategy(strategy: str | Builder, costs: Costs | None, shares: Any = None) -> Strategy:
    """The entry of ``STRATEGIES`` for a name, or a new ``Strategy`` for a callable."""
    if shares is not None and (callable(strategy) or strategy == "tuned_threshold"):
        raise InvalidInputError(
            f"shares cannot be combined with strategy={strategy!r}, whose predictions may not "
            "follow from probabilities. Use 'min_cost'."
        )
    if callable(strategy) and not hasattr(strategy, "fit"):
        return Strategy("", None, decision_rule=lambda estimator, costs: strategy(estimator))
    if not isinstance(strategy, str) or strategy not in STRATEGIES:
        raise InvalidInputError(
            "strategy must be a function of the learner, or one of "
            f"{format_values(STRATEGIES, 20)}; got {strategy!r}."
        )
    if STRATEGIES[strategy].needs_costs and costs is None:
        raise InvalidInputError(
            f"strategy={strategy!r} needs costs, such as costs={{'ill': 20, 'well': 1}}."
        )
    return STRATEGIES[strategy]


# Part of the saved model's format: if it is renamed or moved, list it in stored_names.py.
class StrategyClassifier(ClassifierWrapper):
    """A learner under a strategy. See :func:`with_strategy`."""

    shares: Mapping[Any, float] | None = None  # as in a saved model of versions 1 to 3

    def __init__(
        self,
        estimator: Any,
        strategy: str | Builder,
        *,
        costs: Costs | None = None,
        shares: Mapping[Any, float] | None = None,
        random_state: RandomState = None,
    ) -> None:
        self.estimator = estimator
        self.strategy = strategy
        self.costs = costs
        self.shares = shares
        self.random_state = random_state

    @property
    def changes_class_prior(self) -> bool:
        """Whether the probabilities assume a class prior other than the data's."""
        if callable(self.strategy):
            return bool(find_class_weighting(self.strategy(clone(self.estimator))))
        return self.shares is not None or STRATEGIES[self.strategy].changes_class_prior

    @property
    def has_decision_rule(self) -> bool:
        """Whether ``predict`` may differ from the argmax of ``predict_proba``."""
        return not callable(self.strategy) and STRATEGIES[self.strategy].decision_rule is not None

    @property
    def assumes_training_prior(self) -> bool:
        """Whether its decision rule assumes probabilities at the data's class prior."""
        return not callable(self.strategy) and STRATEGIES[self.strategy].reuses_base_fit

    def __sklearn_clone__(self) -> Any:
        for class_mapping in self.costs, self.shares:
            if isinstance(class_mapping, Mapping | pd.Series):
                require_original_labels(list(class_mapping.keys()))
        if self.shares is not None:
            require_no_outer_calibrator()
        return super().__sklearn_clone__()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if isinstance(self.strategy, str) and self.strategy in STRATEGIES:
            tags.classifier_tags.multi_class = not STRATEGIES[self.strategy].binary_only
        return tags

    def _get_delegate(self) -> Any:
        if "estimator_" not in vars(self):
            with suppress(ValueError):  # fit raises it later
                strategy = resolve_strategy(self.strategy, self.costs)
                return strategy.build_estimator(self.estimator, None, None, self.shares)
        return super()._get_delegate()

    def _train(
        self, X: Any, y: Any, groups: IntArray | None, sample_weight: FloatArray | None
    ) -> Any:
        costs, classes = self.costs, pd.unique(y).tolist()
        strategy, prior_ratio = resolve_strategy(self.strategy, costs, self.shares), None
        if costs is not None:
            if isinstance(costs, Mapping) and all(label in costs for label in classes):
                # Drop the classes that are absent from y, but not a mistyped one, as "1" for 1.
                names = set(map(str, classes))
                costs = {
                    key: cost for key, cost in costs.items() if key in classes or str(key) in names
                }
            costs = dict(zip(classes, resolve_costs(costs, classes), strict=True))
        if not strategy.uses_costs:
            costs = None  # the rule then uses 1 / training prior
        if self.shares is not None:
            labels = encode_labels(y)
            labels = replace(labels, totals=np.bincount(labels.codes, sample_weight))
            deployment_priors = resolve_class_priors(self.shares, labels)
            if strategy.changes_class_prior and uses_temperature(self.estimator):
                raise UnsupportedEstimatorError(
                    f"method='temperature' only partly undoes strategy={self.strategy!r}, so "
                    "shares cannot be applied; use method='sigmoid'"
                )
            is_balanced = strategy.changes_class_prior and not is_calibrated(self.estimator)
            ratios = compute_prior_ratio(deployment_priors, 1 if is_balanced else labels.totals)
            prior_ratio = dict(zip(classes, ratios, strict=True))
            costs = costs or dict(zip(classes, 1 / deployment_priors, strict=True))
        seed = None if self.random_state is None else resolve_seed(self.random_state) % 2**31
        estimator = strategy.build_estimator(self.estimator, costs, seed, prior_ratio)
        return clone_and_fit(estimator, X, y, groups, sample_weight)


def with_strategy(
    learner: Any,
    strategy: str | Builder,
    *,
    costs: Costs | None = None,
    shares: Mapping[Any, float] | None = None,
    random_state: RandomState = None,
) -> StrategyClassifier:
    """The learner under a strategy, as an unfitted scikit-learn classifier.

    It is exactly what :func:`compare_splits` scores. The strategies are:

    - ``all``: the rows as they are.
    - ``min_cost``: the ``all`` model, choosing the class of least expected cost.
    - ``prior_corrected``: the same, with costs of one over the class priors. Both leave the
      probabilities alone.
    - ``tuned_threshold``: for two classes, the threshold with the best cost, or else balanced
      accuracy, on five inner folds.
    - ``class_weight``: each class weighted by the inverse of its count.
    - ``downsampled``: :class:`Downsampled` at its defaults.
    - ``balanced``: of each class, as many rows as the smallest has.
    - ``smote``: oversampled to equal counts just before a pipeline's last step. After one-hot
      encoding, a synthetic row can hold fractions of two categories.
    - ``balanced_bagging``: the mean of ten such last steps, each on its own ``balanced`` sample.
    - ``stratified``, ``random``: controls, with as few rows as ``balanced``, drawn with and
      without regard to class.

    In a search or a calibrator, weights and resampling are applied within each fold. A learner
    that weights or resamples the classes itself is refused by every strategy that would do so
    again, or correct the prior. Put ``costs`` and ``shares`` around an ensemble such as
    ``VotingClassifier``, not within it, since it recodes the labels; and ``shares`` around a
    calibrator, which would undo them.

    With groups, every validation split within the learner is group-disjoint: any ``cv``
    (in ``TargetEncoder``, from scikit-learn 1.9 on), and the early stopping of histogram boosting,
    which under ``smote`` also validates on real rows alone. A learner whose split cannot be
    set, such as ``MLPClassifier(early_stopping=True)``, is then refused.

    Parameters
    ----------
    learner : classifier
        Any scikit-learn classifier, pipeline or search. It is cloned, never changed.
    strategy : str or callable
        A name above, or your own function from a learner to a classifier.
    costs : mapping, optional
        The cost of missing one row of each class; 1 for a class left out. Only ``min_cost`` and
        ``tuned_threshold`` take costs.
    shares : mapping, optional
        Each class's prior in deployment, such as ``{1: 0.02}``, if it differs from training.
        Classes that are left out keep their proportions. The probabilities are rescaled to it, from
        equal priors if the strategy trains on those, and the predictions follow them. Refused
        by ``tuned_threshold`` and by your own function. :func:`score_model` uses them too.
    random_state : int, Generator or RandomState, optional
        Seeds the sampling, and every ``random_state`` in the learner that is unset.

    Returns
    -------
    classifier
        Its ``fit(X, y, *, groups=None, sample_weight=None)`` raises ``ValueError`` if the learner
        cannot take the strategy. The fitted model is ``estimator_``.

    See Also
    --------
    score_model : Scores it, with intervals.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from helpers import with_strategy
    >>> X, y = load_breast_cancer(return_X_y=True)  # class 0 is malignant
    >>> baseline = with_strategy(GaussianNB(), "all").fit(X, y)
    >>> weighted = with_strategy(GaussianNB(), "min_cost", costs={0: 50, 1: 1}).fit(X, y)
    >>> [int(sum(model.predict(X)[y == 0] == 1)) for model in (baseline, weighted)]  # missed
    [23, 17]
    """
    uses_costs = resolve_strategy(strategy, costs, shares).uses_costs
    if not uses_costs and costs is not None and (not isinstance(costs, Sized) or len(costs)):
        raise InvalidInputError(
            f"strategy={strategy!r} would ignore costs={costs!r}. Leave costs out, or use "
            "'min_cost' or 'tuned_threshold'."
        )
    return StrategyClassifier(
        learner, strategy, costs=costs, shares=shares, random_state=random_state
    )
