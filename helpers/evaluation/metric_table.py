"""The registry of metrics and their properties."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import inf
from typing import Any

from sklearn.metrics import get_scorer, get_scorer_names

from .formulas import score_decisions, score_neg_brier, score_neg_log_loss, score_ranking


@dataclass(frozen=True)
class Metric:
    """The properties of a metric. Higher is better, so a loss is negated."""

    title: str = ""
    formula: Callable[..., float] | None = None  # takes predictions and sample_weight
    low: float = 0  # its range
    high: float = 1
    is_row_mean: bool = False  # a mean over rows, defined even if a class is absent
    needs_predicted_class: bool = False  # undefined if some class is never predicted
    uses_proba: bool = False
    training_variance_weight: float = 2  # weight of the variance due to minority training rows
    default_strategy: str = "all"  # recommended unless an alternative is significantly better

    def get_display_name(self) -> tuple[str, int]:
        """The conventional name, and the sign that converts a score to that quantity."""
        return self.title.removesuffix(" (negated)"), 1 if self.high else -1


def _define_decision_metric(name: str, title: str, **properties: Any) -> dict[str, Metric]:
    return {name: Metric(title, partial(score_decisions, name), **properties)}


_define_loss = partial(Metric, low=-inf, high=0, is_row_mean=True)

METRICS = {
    **_define_decision_metric("accuracy", "accuracy", is_row_mean=True),
    **_define_decision_metric(
        "balanced_accuracy",
        "balanced accuracy",
        training_variance_weight=0,
        default_strategy="prior_corrected",
    ),
    **_define_decision_metric("f1_macro", "macro F1", training_variance_weight=0),
    **_define_decision_metric("f1_weighted", "weighted F1"),
    "roc_auc": Metric("ROC AUC", partial(score_ranking, "roc_auc"), training_variance_weight=0),
    "average_precision": Metric(
        "average precision", partial(score_ranking, "average_precision"), training_variance_weight=0
    ),
    "neg_brier_score": _define_loss(
        "Brier score (negated)", score_neg_brier, low=-2, uses_proba=True
    ),
    "neg_log_loss": _define_loss("log loss (negated)", score_neg_log_loss, uses_proba=True),
    "neg_cost": _define_loss(
        "cost per row (negated)", training_variance_weight=0.4, default_strategy="min_cost"
    ),
    **_define_decision_metric("recall", "recall", training_variance_weight=0),
    **_define_decision_metric("precision", "precision", needs_predicted_class=True),
    **_define_decision_metric("f1", "F1", training_variance_weight=0),
    # recall_macro equals balanced accuracy.
    "recall_macro": Metric(training_variance_weight=0, default_strategy="prior_corrected"),
    "precision_macro": Metric(needs_predicted_class=True),
    "top_k_accuracy": Metric(is_row_mean=True),
    "matthews_corrcoef": Metric(low=-1),
    "positive_likelihood_ratio": Metric(high=inf),
    "jaccard": Metric(),
    "neg": Metric(low=-inf, high=0),  # the range of any other loss
    "d2": Metric(low=-inf),  # the range of any D² score
}
DEFAULT_METRICS = (
    "accuracy",
    "balanced_accuracy",
    "f1_macro",
    "f1_weighted",
    "roc_auc",
    "average_precision",
    "neg_brier_score",
    "neg_log_loss",
)
TITLES = {name: metric.title for name, metric in METRICS.items() if metric.title}
CUSTOM = "own"  # the canonical name of any custom scorer or strategy


def get_metric(name: str) -> Metric:
    """The entry for one of scikit-learn's names. A variant, as ``f1_micro``, has only a range."""
    related_metrics = (
        metric for prefix, metric in METRICS.items() if name.startswith(f"{prefix}_")
    )
    template = next(related_metrics, Metric(low=-inf, high=inf))
    return METRICS.get(name, Metric(low=template.low, high=template.high))


def _get_scorer_signature(scorer: Any) -> list[Any]:
    """The arguments of ``make_scorer``, without those that do not change the metric's identity."""
    kwargs = {"average": "binary"} | scorer._kwargs
    kwargs |= {"pos_label": None, "zero_division": None}
    return [
        scorer._score_func,
        scorer._sign,
        repr(sorted(kwargs.items())),
    ]


def get_scorer_name(scorer: Any) -> str:
    """scikit-learn's name for what a scorer measures, whatever the user calls it."""
    if isinstance(scorer, str):
        return scorer
    if not hasattr(scorer, "_score_func"):
        return CUSTOM
    for name in get_scorer_names():
        if _get_scorer_signature(get_scorer(name)) == _get_scorer_signature(scorer):
            return str(name)
    return CUSTOM
