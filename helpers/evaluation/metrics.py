"""The metrics of one experiment: their values on predictions, and for the null model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn import metrics as sk
from sklearn.dummy import DummyClassifier

from ..models.decision_rules import Costs, compute_prior_ratio, resolve_costs
from ..validation import EncodedLabels, FloatArray, IntArray, InvalidInputError, format_values
from .formulas import score_neg_cost
from .metric_table import DEFAULT_METRICS, Metric, get_metric, get_scorer_name
from .predictions import Predictions, collect_predictions, encode_classes, predict_null_model
from .scorers import CachedPredictor, apply_scorer, make_probes, use_class_codes, use_y_score

NamesOrMapping: TypeAlias = Sequence[str] | Mapping[str, Any]
Score: TypeAlias = tuple[float, str]  # a value, or NaN and the reason


def to_named_dict(names: NamesOrMapping, parameter_name: str) -> dict[str, Any]:
    """A list of names, or a mapping from names, as a mapping."""
    if isinstance(names, str) or not len(names) or not all(isinstance(n, str) for n in names):
        raise InvalidInputError(
            f"{parameter_name} must be a list of names, or a dict by name; got {names!r}."
        )
    return dict(names) if isinstance(names, Mapping) else {name: name for name in names}


def _resolve_scorer(metric: Any) -> Any:
    if isinstance(metric, str) and metric not in sk.get_scorer_names():
        raise InvalidInputError(
            f"In metrics, {metric!r} is unknown. Use one of sklearn.metrics.get_scorer_names(), "
            f"such as {format_values(DEFAULT_METRICS)}, or 'neg_cost' with costs."
        )
    return sk.check_scoring(scoring=metric)


def _try_score(function: Callable[..., float], *arguments: Any, strict: bool = True) -> Score:
    """The value, or NaN and the reason. Unless ``strict``, as on a resample, no error is raised."""
    try:
        return float(function(*arguments)), ""
    except Exception as error:
        # No such method, no such score on these rows, or a scorer that takes no weights.
        is_undefined = isinstance(error, AttributeError | IndexError | ValueError)
        if strict and not is_undefined and "sample_weight" not in str(error):
            raise
        return np.nan, f"no score: {str(error).replace(CachedPredictor.__name__, 'the learner')}"


def compute_prior_weights(
    shares: FloatArray | None, y_true: IntArray, counts: IntArray
) -> FloatArray | None:
    """Sample weights, of mean 1, that give the counted rows the class priors ``shares``."""
    if shares is None:
        return None
    totals = np.bincount(y_true, counts, len(shares))
    return compute_prior_ratio(shares * totals.sum(), totals)[y_true]


class MetricSet:
    """The metrics of one experiment. Each has a formula, or else a scorer.

    Those given by name, or as a ``Metric``, receive class codes, with 1 for the positive class, so
    they work with any labels. Custom scorers receive the original labels.
    """

    def __init__(
        self,
        metrics: NamesOrMapping,
        labels: EncodedLabels,
        pos_label: Any = None,
        costs: Costs | None = None,
    ) -> None:
        classes = labels.get_classes()
        order = np.argsort(classes)
        self.pos_label = None
        if len(order) == 2:
            minority = min(order[::-1], key=lambda code: labels.totals[code])  # the last, if tied
            positive_code = (
                minority if pos_label is None else labels.get_code(pos_label, "pos_label")
            )
            order = np.array([1 - positive_code, positive_code])
            self.pos_label = labels.classes[positive_code]
        elif pos_label is not None:
            raise InvalidInputError(f"pos_label needs two classes, but there are {len(order)}.")
        self.classes = classes[order]

        metrics = to_named_dict(metrics, "metrics")
        if costs is not None:
            class_costs = np.array(resolve_costs(costs, labels.classes))[order]
            metrics.setdefault("neg_cost", "neg_cost")
        self.custom_names = [
            name for name, metric in metrics.items() if not isinstance(metric, str | Metric)
        ]
        self.scorer_names = {name: get_scorer_name(metric) for name, metric in metrics.items()}
        self.definitions: dict[str, Metric] = {}
        self.scorers: dict[str, Any] = {}
        self.ranking_scorers: list[str] = []  # these receive quantiles in place of scores
        for name, metric in metrics.items():
            definition = (
                metric if isinstance(metric, Metric) else get_metric(self.scorer_names[name])
            )
            if self.scorer_names[name] == "neg_brier_score" and len(order) == 2:
                definition = replace(definition, low=-1)  # scored for the positive class only
            if costs is not None and metric == "neg_cost":
                definition = replace(
                    definition, formula=partial(score_neg_cost, class_costs), low=-class_costs.max()
                )
            if name in self.custom_names or definition.formula is None:
                self.scorers[name] = _resolve_scorer(metric)
            self.definitions[name] = definition

    def _compute_value(
        self,
        name: str,
        predictions: Predictions,
        counts: IntArray,
        weights: FloatArray | None,
        weighted_counts: Any = None,
    ) -> float:
        if name not in self.scorers:
            formula: Any = self.definitions[name].formula
            return float(formula(predictions, weighted_counts))
        predictions = use_y_score(predictions) if name in self.ranking_scorers else predictions
        predictions = predictions if name in self.custom_names else use_class_codes(predictions)
        return apply_scorer(self.scorers[name], predictions, counts, weights)

    def score_predictions(
        self,
        predictions: Predictions,
        counts: IntArray,
        weights: FloatArray | None = None,
        include_custom: bool = True,
        strict: bool = True,
    ) -> dict[str, Score]:
        """Every metric, with entry i repeated ``counts[i]`` times and weighted by ``weights``."""
        weighted_counts = counts.astype(float) if weights is None else counts * weights
        class_counts = np.bincount(predictions.y_true, counts, len(self.classes))
        missing_classes = self.classes[class_counts == 0].tolist()
        scores = {}
        for name, definition in self.definitions.items():
            if missing_classes and not definition.is_row_mean and name not in self.custom_names:
                note = f"no score: no test row is of class {format_values(missing_classes)}"
                scores[name] = np.nan, note
            elif include_custom or name not in self.custom_names:
                arguments = name, predictions, counts, weights, weighted_counts
                scores[name] = _try_score(self._compute_value, *arguments, strict=strict)
        return scores

    def detect_ranking_scorers(self, predictions: Predictions) -> None:
        """Record the scorers that ignore the scale of the scores, but not their order."""
        counts = np.ones_like(predictions.y_true)
        for name in self.scorers:
            *rescaled_values, reversed_value = (
                _try_score(self._compute_value, name, probe, counts, None)[0]
                for probe in make_probes(predictions)
            )
            if np.ptp(rescaled_values) == 0 and reversed_value != rescaled_values[0]:
                self.ranking_scorers.append(name)

    def score(
        self, model: Any, X: Any, y: NDArray[Any], shares: FloatArray | None = None
    ) -> dict[str, Score]:
        """Every metric of a fitted model on ``X`` and ``y``. Custom scorers receive the model."""
        predictions = collect_predictions(model, X, y, self.classes)
        ones = np.ones(len(y), dtype=int)
        weights = compute_prior_weights(shares, predictions.y_true, ones)
        scores = self.score_predictions(predictions, ones, weights, include_custom=False)
        scores |= {name: _try_score(self.scorers[name], model, X, y) for name in self.custom_names}
        return {name: scores[name] for name in self.definitions}

    def score_null_model(self, y_train: NDArray[Any], X: Any, y: NDArray[Any]) -> dict[str, float]:
        """The best score on ``X`` and ``y`` of a null model that is fitted on ``y_train``.

        The null models predict the majority class, the minority class, or each class at random by
        its prior, all with the priors as probabilities. Custom scorers are given only the first.
        """
        n_classes = len(self.classes)
        train_counts = np.bincount(encode_classes(y_train, self.classes), minlength=n_classes)
        priors = train_counts / len(y_train)
        test_counts = np.bincount(encode_classes(y, self.classes), minlength=n_classes)
        one_hot = np.eye(n_classes)
        best_scores = dict.fromkeys(self.definitions, np.nan)
        for predicted_distribution in one_hot[priors.argmax()], one_hot[priors.argmin()], priors:
            # One weighted row for each pair of classes.
            weights = np.outer(test_counts, predicted_distribution)
            y_true, y_pred = weights.nonzero()
            predictions = predict_null_model(self.classes, priors, y_true, y_pred)
            scores = self.score_predictions(
                predictions, np.ones_like(y_true), weights[y_true, y_pred], include_custom=False
            )
            for name, (value, _) in scores.items():
                best_scores[name] = np.fmax(best_scores[name], value)
        dummy = DummyClassifier().fit(y_train, y_train)
        return best_scores | {
            name: _try_score(self.scorers[name], dummy, X, y)[0] for name in self.custom_names
        }
