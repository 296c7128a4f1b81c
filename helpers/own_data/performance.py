"""Score out-of-fold probabilities, at the class priors of deployment."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.frozen import FrozenEstimator

from ..evaluation.formulas import (
    compute_calibration_slope,
    compute_oe_ratio,
    score_class,
    score_ranking,
)
from ..evaluation.intervals import score_with_intervals
from ..evaluation.metric_table import METRICS, Metric
from ..evaluation.metrics import MetricSet, compute_prior_weights
from ..evaluation.predictions import Predictions, encode_classes, predict_null_model
from ..models.decision_rules import adjust_priors, select_min_cost
from ..models.strategies import with_strategy
from ..validation import FloatArray, IntArray, encode_labels
from .settings import GOALS, ParameterError, Settings, Table

CALIBRATION_BINS = 6
BOUNDS = ["value", "low", "high"]


class PrecomputedClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Takes row indices as ``X``, and looks up their probabilities in ``proba_``."""

    proba_: FloatArray

    def fit(self, X: IntArray, y: Any) -> Self:
        return self

    def predict_proba(self, X: IntArray) -> FloatArray:
        return self.proba_[X]


class Summary(NamedTuple):
    """The tables of one set of predictions. ``gains`` over the null model are for the goals."""

    scores: pd.DataFrame
    gains: pd.DataFrame
    errors: pd.DataFrame
    outcomes: pd.DataFrame


class Performance:
    """Turns probabilities into predictions by the saved model's rule, and scores those."""

    def __init__(self, table: Table, settings: Settings) -> None:
        labels, names = encode_labels(table.y), table.class_counts.index.tolist()
        self.costs = {c: settings.miss_cost if c in table.minority_classes else 1 for c in names}
        self.shares_by_class = None if settings.shares is None else table.priors.to_dict()
        self.classes = MetricSet(["accuracy"], labels).classes
        self.y_true = encode_classes(table.y, self.classes)
        self.minority_codes = encode_classes(table.minority_classes, self.classes)
        self.shares: Any = (
            None if settings.shares is None else table.priors.reindex(self.classes).to_numpy()
        )

        # A ranking metric is the mean over those of the minority classes that the rows hold.
        ranking = {
            name: replace(
                METRICS[name],
                formula=partial(score_ranking, name, codes=list(self.minority_codes)),
                is_row_mean=True,
            )
            for name in ("average_precision", "roc_auc")
        }
        goals = {name: ranking.get(name, name) for name in (GOALS[settings.goal], *GOALS.values())}
        ratio = partial(Metric, high=np.inf, is_row_mean=True)
        further_metrics = {
            "neg_brier_score": "neg_brier_score",
            "slope": ratio(
                "calibration slope",
                partial(compute_calibration_slope, self.minority_codes),
                low=-np.inf,
            ),
            "ratio": ratio("observed / expected", partial(compute_oe_ratio, self.minority_codes)),
        }
        self.goals = MetricSet(goals, labels, costs=self.costs)
        self.metrics = MetricSet(goals | ranking | further_metrics, labels, costs=self.costs)
        self.ranking = MetricSet(ranking, labels)
        self.error_index = pd.MultiIndex.from_product(
            [names, ["recall", "precision"]], names=["class", "measure"]
        )
        class_metrics = {
            f"{measure} of {name}": Metric(
                formula=partial(score_class, measure, encode_classes(name, self.classes)[0]),
                is_row_mean=True,
            )
            for name, measure in self.error_index
        }
        self.by_class = MetricSet(class_metrics, labels)

    def add_rule(self, estimator: Any) -> Any:
        """The estimator under the user's costs and shares."""
        return with_strategy(
            estimator, "min_cost", costs=self.costs, shares=self.shares_by_class, random_state=0
        )

    def fit_rule(self, proba: FloatArray, train: IntArray) -> Any:
        """The rule around a model of the rows ``train``, which gave ``proba`` to all rows."""
        model = PrecomputedClassifier()
        model.classes_, model.proba_ = self.classes, proba
        totals = np.bincount(self.y_true[train], minlength=len(self.classes)).clip(1e-9)
        y = self.classes.repeat(2)  # one row for each class would look like an identifier
        return self.add_rule(FrozenEstimator(model)).fit(y, y, sample_weight=totals.repeat(2))

    def compute_weights(self, predictions: Predictions) -> FloatArray:
        """Each entry's weight, which brings the tested rows to ``shares``."""
        weights = compute_prior_weights(
            self.shares, predictions.y_true, np.ones_like(predictions.y_true)
        )
        return np.ones(len(predictions.y_true)) if weights is None else weights

    def make_null_predictions(self, predictions: Predictions) -> Predictions:
        """The null model at the class distribution of these rows, under the user's costs."""
        y_true = predictions.y_true
        totals = np.bincount(y_true, self.compute_weights(predictions), len(self.classes))
        priors, costs = totals / totals.sum(), [self.costs[label] for label in self.classes]
        y_pred = select_min_cost(priors[None], np.array(costs)).repeat(len(y_true))
        return predict_null_model(self.classes, priors, y_true, y_pred)

    def tabulate_goals(self, models: dict[str, Predictions]) -> pd.DataFrame:
        """A line of the goals' measures for each model."""
        values = {}
        for title, predictions in models.items():
            scores = self.goals.score_predictions(
                predictions, np.ones_like(predictions.y_true), self.compute_weights(predictions)
            )
            values[title] = {name: value for name, (value, _) in scores.items()}
        return self._label_metrics(pd.DataFrame(values)).T.rename_axis(index="model", columns=None)

    def summarize(self, predictions: Predictions, cluster_ids: Sequence[IntArray]) -> Summary:
        """Scores with intervals, the user's goal first, beside those of the null model."""
        models = [predictions, self.make_null_predictions(predictions)]
        table = score_with_intervals(self.metrics, models, cluster_ids, self.shares)
        table = table.set_index("metric")
        scores = table[BOUNDS].assign(**{"no features": table.value - table.gain})
        scores = self._label_metrics(scores)
        scores[["low", "high"]] = np.sort(scores[["low", "high"]])
        gains = table.filter(like="gain").loc[list(self.goals.definitions)]
        errors = self.tabulate_errors(predictions, cluster_ids)
        return Summary(scores, gains, errors, self.tabulate_outcomes(predictions))

    def compare_baseline(
        self, predictions: Predictions, cluster_ids: Sequence[IntArray], baseline: FloatArray
    ) -> pd.DataFrame:
        """The model's ranking metrics and their gains over ``baseline``, on rows that have one."""
        has_score = np.isfinite(baseline[predictions.rows])
        if len(np.unique(np.isin(predictions.y_true[has_score], self.minority_codes))) < 2:
            raise ParameterError(
                "baseline needs a score for tested rows of both events and other rows."
            )
        model = predictions.select_entries(has_score)
        baseline_predictions = replace(
            model, y_score=np.tile(baseline[model.rows, None], len(self.classes))
        )
        cluster_ids = [codes[has_score] for codes in cluster_ids]
        table = score_with_intervals(
            self.ranking, [model, baseline_predictions], cluster_ids, self.shares
        )
        table = table.assign(n_rows=len(np.unique(model.rows))).set_index("metric")
        return table.rename(lambda name: METRICS[name].title)

    def _label_metrics(self, scores: pd.DataFrame) -> pd.DataFrame:
        """Rows by metric under their titles, and with no loss negated."""
        titles, signs = zip(
            *(self.metrics.definitions[n].get_display_name() for n in scores.index), strict=True
        )
        return (scores.mul(list(signs), axis=0) + 0.0).set_axis(pd.Index(titles, name="measure"))

    def tabulate_errors(
        self, predictions: Predictions, cluster_ids: Sequence[IntArray]
    ) -> pd.DataFrame:
        """Each class's recall and precision, with intervals, and the tested rows behind them."""
        errors = score_with_intervals(self.by_class, [predictions], cluster_ids, self.shares)
        y_true, y_pred = self.classes[predictions.y_true], self.classes[predictions.y_pred]
        # Counts are means over the rounds.
        weights = 1 / np.bincount(predictions.rows)[predictions.rows]
        rows = [
            f"{weights @ ((y_true == name) & (y_pred == name)):,.0f} of "
            f"{weights @ ((y_true if measure == 'recall' else y_pred) == name):,.0f}"
            for name, measure in self.error_index
        ]
        return errors.assign(rows=rows)[["rows", *BOUNDS]].set_axis(self.error_index)

    def tabulate_outcomes(self, predictions: Predictions) -> pd.DataFrame:
        """A line for each tested row, with the minority classes merged."""
        columns = {
            "is_event": np.isin(predictions.y_true, self.minority_codes),
            "is_flagged": np.isin(predictions.y_pred, self.minority_codes),
            "risk": predictions.y_proba[:, self.minority_codes].sum(axis=1),
            "y_score": predictions.y_score[:, self.minority_codes].max(axis=1),
            "weight": self.compute_weights(predictions),
        }
        return pd.DataFrame(columns)


def compute_calibration_curve(
    outcomes: pd.DataFrame, cluster_ids: Sequence[IntArray]
) -> pd.DataFrame:
    """Observed against predicted event rates, in bins of equal binomial variance."""
    sorted_outcomes = outcomes.sort_values("risk", kind="stable")
    variance = (
        (sorted_outcomes.weight * sorted_outcomes.risk * (1 - sorted_outcomes.risk) + 1e-12)
        .cumsum()
        .to_numpy()
    )
    cuts = variance[-1] * np.arange(1, CALIBRATION_BINS) / CALIBRATION_BINS
    bins = sorted_outcomes.risk.to_numpy()[variance.searchsorted(cuts)].searchsorted(outcomes.risk)
    # The accuracy of flagging every row is the event rate.
    accuracy, points = MetricSet(["accuracy"], encode_labels([0, 1])), []
    class_weights = outcomes.groupby("is_event").weight.mean()
    for _, bin_rows in outcomes.groupby(bins):
        rows, y_true = bin_rows.index.to_numpy(), bin_rows.is_event.to_numpy(int)
        all_flagged = Predictions(accuracy.classes, rows, 0 * rows, y_true, np.ones_like(y_true))
        intervals = score_with_intervals(
            accuracy, [all_flagged], [codes[rows] for codes in cluster_ids]
        )
        sample_rates = intervals[BOUNDS].to_numpy().T
        weights = bin_rows.groupby("is_event").weight.mean().combine_first(class_weights).to_numpy()
        adjusted_rates = adjust_priors(np.hstack([1 - sample_rates, sample_rates]), weights)[:, 1]
        points.append([np.average(bin_rows.risk, weights=bin_rows.weight), *adjusted_rates])
    return pd.DataFrame(points, columns=["predicted", "observed", "low", "high"])
