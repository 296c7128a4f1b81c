"""Fit on all minority rows and a sample of the majority, and correct the probabilities."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.ensemble import BaseEnsemble
from sklearn.linear_model import LogisticRegression
from sklearn.tree import BaseDecisionTree
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from ..splitting.sampling import (
    RandomState,
    make_rng,
    resolve_seed,
    sample_stratified,
    sample_uniform,
)
from ..validation import FloatArray, IntArray, InvalidInputError
from .compatibility import (
    UnsupportedEstimatorError,
    require_no_class_weighting,
    require_no_decision_rule,
    require_predict_proba,
    require_row_subsettable,
    require_trainable,
)
from .decision_rules import adjust_priors
from .inspection import (
    clone_with_defaults,
    find_leaf_classifiers,
    get_shallow_params,
    set_random_states,
    supports_sample_weight,
)
from .metadata_routing import clone_and_fit, index_rows
from .pilot import N_PILOT_FOLDS, Pilot
from .wrapper import ClassifierWrapper, align_columns

UNIFORM_FRACTION = 0.3  # of a class's sample, which is drawn independently of the pilot
PILOT_RATIO = 3  # majority rows per event in the pilot's training sample
MAX_PILOT_EVENTS = 3000
MIN_PILOT_EVENTS = 15  # with fewer, no pilot is fitted
MIN_PILOT_AUC = 0.6  # a weaker pilot only adds noise to the inclusion probabilities
MIN_LOG_ODDS = -30  # so that a class's pilot probabilities never sum to zero

# With ratio="auto", the majority rows sampled per minority row. Large weights add variance, so
# weighting needs more rows than the offset, and uniform sampling more still.
AUTO_RATIOS = {"offset": 5, "weights": 30, "uniform": 100}
MIN_MINORITY_COUNT = 1000  # a floor, since the majority's distribution must be learned too
MIN_AUTO_PILOT_AUC = 0.7  # below this, the signal may be nonlinear, which the pilot cannot fit
STRONG_PILOT_AUC = 0.9  # below this, the offset too uses AUTO_RATIOS["weights"]
MIN_AUTO_ROWS = 20_000  # below this, downsampling saves too little time to justify its risk
MAX_SAMPLING_RATE = 1 / 3  # likewise above this

# The memorization check fails if the total predicted risk exceeds its estimate by this fraction.
MAX_RISK_EXCESS = 0.25
MAX_CHECKED_ROWS, MIN_SAMPLED_ROWS = 20_000, 100  # discarded rows it predicts; sampled ones needed

# The estimators for which the book validates the offset. By name, to avoid importing them.
OFFSET_ESTIMATORS = {
    "RandomForestClassifier",
    "HistGradientBoostingClassifier",
    "LGBMClassifier",
    "XGBClassifier",
}

# Attributes of estimator_ that are valid for the corrected model: always, and with weights.
DELEGATED_ATTRIBUTES = {"classes_", "n_features_in_", "feature_names_in_", "best_params_"}
WEIGHTED_FIT_ATTRIBUTES = {"coef_", "intercept_", "feature_importances_", "best_estimator_"}


def _supports_offset(estimator: Any) -> bool:
    """Whether it can fit the nonlinear log odds that guided sampling induces. Stumps cannot."""
    is_known = any(base.__name__ in OFFSET_ESTIMATORS for base in type(estimator).__mro__)
    return is_known and get_shallow_params(estimator).get("max_depth") != 1


def _needs_all_rows(classifiers: list[Any]) -> bool:
    """Whether there are trees without offset support. One large weight dominates their leaves."""
    has_trees = any(
        isinstance(classifier, BaseDecisionTree | BaseEnsemble) for classifier in classifiers
    )
    return has_trees and not all(map(_supports_offset, classifiers))


# Part of the saved model's format: if it is renamed or moved, list it in stored_names.py.
class Downsampled(ClassifierWrapper):
    """A classifier that downsamples the majority class, and corrects its probabilities.

    Parameters
    ----------
    estimator : classifier
        Any classifier, pipeline or search that gives probabilities, and does not weight or
        resample the classes itself. A threshold or a cost rule goes around ``Downsampled``.
    ratio : "auto" or float
        By default only the majority class loses rows. For each row of the other classes, counted
        as at least 1,000, it keeps up to 5 under the offset if the pilot's ROC AUC is 0.9 or more,
        otherwise 30, and 100 without a pilot. If that is over a third of it, or the table has under
        20,000 rows, all are kept. A number is the most rows that any class keeps, on average, for
        each row of the smallest.
    guided : bool
        Keep more of the majority rows that a linear pilot model scores high. Otherwise, or if the
        pilot finds no signal, or with under 15 events, sampling is uniform within a class.
    correction : "auto", "weights" or "offset"
        How sampling bias is removed. Weights are 1 / inclusion probability; the offset multiplies
        the fitted probabilities by that factor. By default random forests, histogram boosting,
        LightGBM and XGBoost get the offset, and other learners weights. One that takes no weights,
        or an ``SVC``, gets the offset, after uniform sampling. Unless you set a ``ratio``,
        scikit-learn's other trees and their ensembles keep all rows. So does a learner that is
        found to memorise, which with a ``ratio`` is refused.
    random_state : int, Generator or RandomState, optional
        Seeds the sampling, and every unset ``random_state`` in the estimator. A guided sample
        depends on the pilot's arithmetic, so it may differ by a few rows between platforms.

    Attributes
    ----------
    sample_indices_ : ndarray
        Ascending indices of the rows kept.
    correction_ : "weights", "offset" or None
        None if all rows were kept.
    estimator_ : classifier
        Your learner, fitted on those rows. Unless the correction is the offset, it predicts alone,
        and its ``coef_``, ``intercept_`` and ``feature_importances_`` are exposed. Scores on the
        sample, such as ``best_score_``, are not.
    pilot_ : object or None
        None if sampling was uniform.

    See Also
    --------
    imblearn.under_sampling.RandomUnderSampler : Discards rows, and corrects nothing.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.ensemble import HistGradientBoostingClassifier
    >>> from helpers import Downsampled
    >>> X, y = make_classification(100_000, weights=[0.99], flip_y=0, random_state=0)
    >>> model = Downsampled(HistGradientBoostingClassifier(), random_state=0).fit(X, y)
    >>> len(model.sample_indices_) < 7000
    True
    >>> print(f"{model.predict_proba(X)[:, 1].mean():.0%} predicted, {y.mean():.0%} observed")
    1% predicted, 1% observed
    """

    decision_function = available_if(lambda self: False)(ClassifierWrapper.decision_function)

    def __init__(
        self,
        estimator: Any,
        *,
        ratio: float | str = "auto",
        guided: bool = True,
        correction: str = "auto",
        random_state: RandomState = None,
    ) -> None:
        self.estimator = estimator
        self.ratio = ratio
        self.guided = guided
        self.correction = correction
        self.random_state = random_state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "correction" not in state:  # a saved model of version 1, which had only the offset
            state["correction"] = "offset"
            state |= {"correction_": "offset"} if "estimator_" in state else {}
        super().__setstate__(state)

    def _check_params(self) -> None:
        is_number = isinstance(self.ratio, Real) and not isinstance(self.ratio, bool)
        if self.ratio != "auto" and not (is_number and float(self.ratio) >= 1):
            raise InvalidInputError(
                "ratio must be 'auto', or the rows sampled per minority row, at least 1; "
                f"got {self.ratio!r}."
            )
        if self.correction not in ("auto", "weights", "offset"):
            raise InvalidInputError(
                f"correction must be 'auto', 'weights' or 'offset'; got {self.correction!r}."
            )
        require_no_class_weighting(self.estimator)
        require_trainable(self.estimator)
        require_row_subsettable(self.estimator)
        require_no_decision_rule(self.estimator)

    def _resolve_correction(self) -> tuple[str, bool]:
        """The correction, and whether it supports guided sampling."""
        if self.correction != "auto":
            return self.correction, True
        classifiers = find_leaf_classifiers(self.estimator)
        if classifiers and all(map(_supports_offset, classifiers)):
            return "offset", True
        # Support vector machines take weights, but fit their probabilities without them.
        is_svm = any(
            get_shallow_params(classifier).get("probability") is True for classifier in classifiers
        )
        is_weighted = supports_sample_weight(self.estimator) and not is_svm
        return ("weights", True) if is_weighted else ("offset", False)

    def _compute_sampling_rates(self, class_counts: IntArray, method: str) -> FloatArray:
        """The fraction of each class to sample. ``method`` is a key of ``AUTO_RATIOS``."""
        if self.ratio != "auto":
            return np.asarray(np.minimum(1, float(self.ratio) * class_counts.min() / class_counts))
        n_sampled = AUTO_RATIOS[method] * max(
            MIN_MINORITY_COUNT, class_counts.sum() - class_counts.max()
        )
        is_unsafe = self.correction == "auto" and _needs_all_rows(
            find_leaf_classifiers(self.estimator)
        )
        is_worthwhile = (
            len(class_counts) > 1 and class_counts.sum() >= MIN_AUTO_ROWS and not is_unsafe
        )
        return np.where(
            is_worthwhile & (n_sampled <= MAX_SAMPLING_RATE * class_counts),
            n_sampled / class_counts,
            1.0,
        )

    def _train(
        self, X: Any, y: Any, groups: IntArray | None, sample_weight: FloatArray | None
    ) -> Any:
        self._check_params()
        correction, supports_guiding = self._resolve_correction()
        codes, classes = pd.factorize(y)
        class_counts = np.bincount(codes)
        seed = resolve_seed(self.random_state)
        self._order = np.argsort(classes)  # from order of appearance to that of classes_
        self.pilot_ = None
        rates = self._compute_sampling_rates(class_counts, correction)
        if self.guided and supports_guiding and rates.min() < 1:
            self.pilot_ = self._fit_pilot(X, y, (rates == 1)[codes], groups, seed)
        if self.pilot_ and self.pilot_.auc < STRONG_PILOT_AUC:
            rates = self._compute_sampling_rates(class_counts, "weights")
        self._rates = (
            rates if self.pilot_ else self._compute_sampling_rates(class_counts, "uniform")
        )

        pilot_proba = self._predict_pilot_proba(X, len(y))
        self._gains = (
            (1 - UNIFORM_FRACTION) * self._rates * class_counts / np.bincount(codes, pilot_proba)
        )
        inclusion_proba = self._compute_inclusion_proba(pilot_proba, codes)
        sampling_keys = sample_uniform(len(y), make_rng(seed, 0)) / inclusion_proba
        rows = np.flatnonzero(sampling_keys < 1)
        for code in np.flatnonzero(np.bincount(codes[rows], minlength=len(class_counts)) == 0):
            rows = np.union1d(rows, np.where(codes == code, sampling_keys, np.inf).argmin())
        self.sample_indices_ = rows
        self.correction_ = correction if self._rates.min() < 1 else None

        estimator = clone_with_defaults(self.estimator)
        if self.random_state is not None:
            set_random_states(estimator, seed % 2**31)
        if self.correction_:
            # Inverse probability weights, unnormalized so that regularization is as on all rows.
            ip_weights = (1 if sample_weight is None else sample_weight) / inclusion_proba
            fit_data = X, y, groups, ip_weights if correction == "weights" else sample_weight
            model = require_predict_proba(
                clone_and_fit(estimator, *(index_rows(values, rows) for values in fit_data))
            )
            is_validated = all(
                _supports_offset(classifier) or type(classifier) is LogisticRegression
                for classifier in find_leaf_classifiers(estimator)
            )
            if (
                is_validated
                or self.correction != "auto"
                or self._passes_memorization_check(model, X, inclusion_proba, class_counts)
            ):
                return model
            if self.ratio != "auto":
                raise UnsupportedEstimatorError(
                    f"with ratio={self.ratio!r}, the estimator memorizes the sampled rows, which "
                    "no correction undoes; increase min_samples_leaf or n_neighbors, or use "
                    "ratio='auto'"
                )
        self.sample_indices_, self.correction_, self.pilot_ = np.arange(len(y)), None, None
        return require_predict_proba(clone_and_fit(estimator, X, y, groups, sample_weight))

    def _passes_memorization_check(
        self, model: Any, X: Any, inclusion_proba: FloatArray, class_counts: IntArray
    ) -> bool:
        """Whether the total predicted risk is near its Horvitz-Thompson estimate."""
        sampled_rows = self.sample_indices_
        discarded_rows = np.delete(np.arange(len(inclusion_proba)), sampled_rows)
        step = len(discarded_rows) // MAX_CHECKED_ROWS + 1
        majority_index = class_counts[self._order].argmax()
        X_checked = index_rows(X, np.append(sampled_rows, discarded_rows[::step]))
        risks = 1 - self._predict_corrected_proba(model, X_checked)[:, majority_index]
        total_risk = risks[: len(sampled_rows)].sum() + risks[len(sampled_rows) :].sum() * step
        estimated_risk = (risks[: len(sampled_rows)] / inclusion_proba[sampled_rows]).sum()
        return (
            len(sampled_rows) < MIN_SAMPLED_ROWS
            or not total_risk > (1 + MAX_RISK_EXCESS) * estimated_risk
        )

    def _fit_pilot(
        self, X: Any, y: Any, is_minority: Any, groups: IntArray | None, seed: int
    ) -> Pilot | None:
        """Fit a pilot of ``is_minority``, the mask of fully sampled classes; None if too weak."""
        class_counts = np.bincount(is_minority)
        n_events = min(int(class_counts[1]), MAX_PILOT_EVENTS)
        sample_counts = np.minimum(class_counts, [PILOT_RATIO * n_events, n_events])
        rows = sample_stratified(is_minority.view(np.int8), sample_counts, make_rng(seed, 1))
        cluster_ids = rows if groups is None else groups[rows]
        n_clusters = min(
            len(pd.unique(cluster_ids[is_minority[rows] == is_event])) for is_event in (False, True)
        )
        if n_events < MIN_PILOT_EVENTS or n_clusters < 2 * N_PILOT_FOLDS:
            return None
        sample = index_rows(X, rows), y[rows], is_minority[rows], index_rows(groups, rows)
        pilot = Pilot(self.estimator, *sample, seed % 2**31)
        # Prior correction from the pilot's training sample to the data.
        pilot.offset += np.log(
            class_counts[1] / sample_counts[1] * sample_counts[0] / class_counts[0]
        )
        min_auc = MIN_AUTO_PILOT_AUC if self.ratio == "auto" else MIN_PILOT_AUC
        return pilot if pilot.auc >= min_auc else None

    def _predict_pilot_proba(self, X: Any, n_rows: int) -> FloatArray:
        if self.pilot_ is None:
            return np.ones(n_rows)
        pilot_proba = self.pilot_.predict_log_odds(X)
        expit(pilot_proba.clip(MIN_LOG_ODDS, out=pilot_proba), out=pilot_proba)
        return pilot_proba

    def _compute_inclusion_proba(self, pilot_proba: FloatArray, codes: IntArray) -> FloatArray:
        """The inclusion probabilities for ``pilot_proba`` and class ``codes``, which broadcast."""
        min_proba = np.where(self._rates < 1, UNIFORM_FRACTION * self._rates, 1)
        inclusion_proba: FloatArray = self._gains[codes] * pilot_proba
        inclusion_proba += min_proba[codes]
        return inclusion_proba.clip(max=1, out=inclusion_proba)

    def _delegates_attribute(self, name: str) -> bool:
        correction = vars(self)["correction_"]
        is_weighted = correction == "weights" and name in WEIGHTED_FIT_ATTRIBUTES
        return correction is None or is_weighted or name in DELEGATED_ATTRIBUTES

    def _predict_corrected_proba(self, model: Any, X: Any) -> FloatArray:
        proba: FloatArray = model.predict_proba(X)
        if self.correction_ != "offset":
            return proba
        pilot_proba = self._predict_pilot_proba(X, len(proba))[:, None]
        return adjust_priors(proba, 1 / self._compute_inclusion_proba(pilot_proba, self._order))

    def predict_proba(self, X: Any) -> FloatArray:
        """Each row's probabilities at the data's class prior, in the order of ``classes_``."""
        check_is_fitted(self)
        return self._predict_corrected_proba(self.estimator_, align_columns(self.estimator_, X))

    def predict(self, X: Any) -> Any:
        """The most probable class of each row."""
        class_indices = self.predict_proba(X).argmax(axis=1)
        return self.classes_[class_indices]
