"""``choose_model``: the book's five steps, from a file to a checked model."""

import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..running.cores import limit_threads
from ..splitting.audit import SYNTHETIC_CHECK, audit_split
from ..validation import IntArray
from . import advice_text, duplicates, model_file, suspect_columns
from .importance import compute_importance
from .memorization import Outcome, evaluate_table
from .out_of_fold import CrossValidator, Result
from .performance import compute_calibration_curve
from .reading.column_schema import KIND_BY_DTYPE
from .reading.formats import Source, require_source
from .settings import Settings, add_error_context, load_table

MIN_THREADED_ROWS = 100_000  # on fewer, threads gain little, and stall badly on a busy machine


@dataclass(frozen=True, eq=False)
class Choice:
    """What :func:`choose_model` found. It cannot be changed, so it always matches its settings.

    Attributes
    ----------
    advice : str
        Any suspected leak; what the model finds, for how many false alarms, and how sure that is;
        what to do next; and the settings.
    remarks : list of str
        Questions about suspect columns, and how the rows were used.
    classes, features : DataFrame
        The rows of each class; each feature's kind, and its distinct and missing values (``gaps``).
    audit : DataFrame
        :func:`audit_split` of the last of the splits.
    comparison : DataFrame
        Each learner's scores by itself, under the cost rule. Tuning makes them optimistic.
    scores, errors : DataFrame
        With 95% intervals: the goals' measures, yours first, then ROC AUC, the Brier score, the
        calibration slope and observed / expected; and each class's recall and precision. A fold is
        predicted with a tuning that was fitted to the out-of-fold predictions of its training rows.
        That uses none of its labels directly, but the other folds' models did train on it. In time,
        the first period has no such rows: it gets middle settings, or the learner that is finally
        picked. ``rows`` counts tested rows, which ``shares`` do not weight.
    predictions : DataFrame
        For each tested row, indexed by its position among the data rows: ``label``, ``fold``,
        ``decision``, ``probability_<class>``, and the ``weight`` that brings it to ``shares``. Of
        several rounds of folds, it holds the first.
    importance : DataFrame
        For each feature, ``value``: the rise in log loss on held-out rows if it is permuted. Each
        fold gives up to 400 rows, and fewer beyond 160 columns.
    model : classifier
        The chosen model, refitted on all rows. It uses only its own features, also if you refit it,
        and parses their text as in training. Only :func:`predict_file` checks for drift.
    """

    settings: Settings
    advice: str
    remarks: list[str] = field(repr=False)
    classes: pd.DataFrame = field(repr=False)
    features: pd.DataFrame = field(repr=False)
    audit: pd.DataFrame = field(repr=False)
    comparison: pd.DataFrame = field(repr=False)
    scores: pd.DataFrame = field(repr=False)
    errors: pd.DataFrame = field(repr=False)
    predictions: pd.DataFrame = field(repr=False)
    importance: pd.DataFrame = field(repr=False)
    model: Any = field(repr=False)
    _outcomes: pd.DataFrame = field(repr=False)
    _cluster_ids: list[IntArray] = field(repr=False)
    _file: bytes = field(repr=False)

    @property
    def precision_recall(self) -> Any:
        """A plot of what every threshold would give on the tested rows, the model's marked."""
        from ..plots import curves  # here, since plotnine is slow to import

        outcomes = self._outcomes
        return curves.plot_precision_recall(
            outcomes.is_event, {"model": outcomes.risk}, outcomes.is_flagged, outcomes.weight
        )

    @property
    def calibration(self) -> Any:
        """A plot of observed against predicted proportions of events, on the tested rows."""
        from ..plots import curves

        return curves.plot_calibration(
            compute_calibration_curve(self._outcomes, self._cluster_ids).assign(model="model")
        )

    def save(self, path: str | os.PathLike[str] | None = None) -> Path:
        """Write the model with its settings, for :func:`predict_file`, and return the full path.

        By default it goes beside the data, as ``NAME-model.joblib``; given a folder, it goes there.
        That of a DataFrame is ``table-model.joblib``, in the working directory. No file is ever
        replaced: if the name is taken by another, this one gets a number.
        """
        source = self.settings.path or Path("table")
        target = Path(path or source.parent).expanduser()
        if target.is_dir() or str(path).endswith(("/", os.sep)):
            target /= f"{Path(source.name.removesuffix('.gz')).stem}-model.joblib"
        with add_error_context("the path"):
            return model_file.write_without_overwrite(target, self._file)


def _describe_features(X: pd.DataFrame) -> pd.DataFrame:
    kinds = X.dtypes.map(lambda dtype: KIND_BY_DTYPE[dtype.kind])
    columns = {"kind": kinds, "distinct": X.nunique(), "gaps": X.isna().sum()}
    return pd.DataFrame(columns).rename_axis("feature")


def choose_model(
    path: Source,
    label: str,
    *,
    group: str | None = None,
    time: str | None = None,
    gap: Any = None,
    ignore: Sequence[str] = (),
    rare: Any = None,
    goal: str = "decisions",
    miss_cost: float = 10,
    shares: Mapping[Any, float] | None = None,
    baseline: str | None = None,
    duplicates: bool | None = None,
    learners: Mapping[str, Any] | None = None,
    read: Mapping[str, Any] | None = None,
) -> Choice:
    """Tune a model for a table, test it, and refit it on all rows.

    Every row is tested, in five folds that keep groups and copies of a row out of its training
    rows. With under 100 events and at most 10,000 in all, there are three rounds of folds. With
    a time, the later half is tested, in five periods. The model is tuned by log loss, trains on all
    rows, and decides by the least expected cost. All draws are seeded.

    Parameters
    ----------
    path, label, ignore
        As in :func:`read_table`, so ``path`` may be a DataFrame.
    group : str, optional
        A column, such as a patient's number, of which the model will meet new values. Its rows
        stay on one side of every split.
    time, gap : optional
        A column of dates or numbers, and the delay of the label, as in :func:`forward_splits`. No
        model learns a trend from it. Of a date, the hour, the weekday and, from two years on, the
        month are features, unless it is in ``ignore`` too.
    rare : class or list of classes, optional
        The classes that matter. By default those with under a tenth of the majority's prevalence,
        or else the smallest.
    goal : "decisions", "ranking" or "probabilities"
        Whether the advice judges the model by the cost, by average precision or by log loss.
    miss_cost : float
        How many other errors it is worth to miss a row of a class that matters.
    shares : mapping, optional
        The prevalence in deployment, such as ``{"ill": 0.02}``, if it is not the table's. The
        model's probabilities and decisions, and all scores, advice and plots, then follow it.
    baseline : str, optional
        A column with an existing score, in which higher means likelier. It is no feature. The
        advice compares the two rankings in pairs, on the tested rows that have a score.
    duplicates : bool, optional
        Whether new rows will repeat the table's rows, or its patients, shops and the like. If True,
        equal rows may be on both sides of a split; if False, never. By default, where events
        have copies or cluster by any column, even an ignored one, the model is tested on both new
        and known ones. If it is clearly worse on new ones, the advice gives both results, the
        tables give the cautious one, and the model is tuned on both tests.
    learners : mapping, optional
        By default the model is a :class:`RareEventClassifier`. Given names and classifiers, the
        best is picked. One that has no pipeline gets :func:`prepare_features` before it, and new
        numbers and dates are held within the range of training. A pipeline gets the table as it was
        read, without the time.
    read : mapping, optional
        Further options of :func:`read_table`, such as ``{"encoding": "cp1252"}``.

    Returns
    -------
    Choice

    See Also
    --------
    predict_file : Uses the saved model.
    score_model : Tests a learner on rows in memory.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from helpers import choose_model
    >>> choice = choose_model(load_breast_cancer(as_frame=True).frame, "target")
    >>> print(f"{choice.scores.value['ROC AUC']:.1f}")
    1.0
    """
    with add_error_context("path"):
        require_source(path)
    ignore = list(ignore) if pd.api.types.is_list_like(ignore) else ignore or ()
    ignore, rare, options = deepcopy((ignore, rare, dict(read or {})))
    shares = dict(shares) if isinstance(shares, Mapping | pd.Series) else shares
    file = None if isinstance(path, pd.DataFrame) else Path(path).expanduser().resolve()
    settings = Settings(
        file,
        label,
        group,
        time,
        gap,
        ignore,
        rare,
        goal,
        miss_cost,
        shares,
        options,
        baseline,
        duplicates,
    )
    table = load_table(file or path, settings)
    with limit_threads() if len(table.y) < MIN_THREADED_ROWS else nullcontext():
        return _build_choice(CrossValidator(table, settings, learners))


def _refit_model(validator: CrossValidator, result: Result) -> tuple[Any, str]:
    """The tuned model on all rows, and its description."""
    table, final = validator.table, validator.candidates.build_model(result.stack)
    with add_error_context("learners"):
        model = validator.performance.add_rule(final.to_fit)
        model.fit(table.X, table.y, groups=validator.groups)
    return model.set_params(estimator=final.estimator), final.description


def _list_questions(validator: CrossValidator, audit: pd.DataFrame) -> list[str]:
    """Whatever in the table could make the scores untrue."""
    table = validator.table
    evidence = duplicates.detect_oversampling(table, validator.copy_ids)
    evidence += audit.detail[(audit.check == SYNTHETIC_CHECK) & ~audit.ok].tolist()
    return [
        *(f"Was the table resampled? If so, use the original: {detail}." for detail in evidence),
        *suspect_columns.describe_leaks(table, validator.cluster_columns, validator.is_original),
        *advice_text.format_balance_question(table, validator.settings),
    ]


def _compose_advice(validator: CrossValidator, outcome: Outcome, questions: list[str]) -> list[str]:
    """What to check, what the model finds, and what to do next."""
    table, settings, result = validator.table, validator.settings, outcome.result
    lines = [*outcome.lines, *(f"Check first: {question}" for question in questions)]
    has_questions, trails_baseline = bool(lines), False
    if not outcome.lines:
        lines += advice_text.describe_performance(table, outcome.summary, settings.goal)
    if settings.baseline is not None:
        comparison = validator.performance.compare_baseline(
            result.predictions, result.cluster_ids, table.baseline.to_numpy()
        )
        lines.append(advice_text.describe_baseline(settings.baseline, comparison))
        trails_baseline = bool((comparison.gain < 0).all())
    return [
        *lines,
        advice_text.suggest_next_step(
            outcome.summary.gains, settings.goal, has_questions, trails_baseline
        ),
        *advice_text.format_sample_size_note(table, validator.cluster_ids, result.predictions),
        *advice_text.format_gap_question(settings),
        *suspect_columns.format_codes_question(table, validator.cluster_columns),
    ]


def _tabulate_predictions(validator: CrossValidator, result: Result) -> pd.DataFrame:
    """The first round's predictions, in the order of the data rows."""
    predictions, classes = result.predictions, result.predictions.classes
    columns = {
        "label": classes[predictions.y_true],
        "fold": np.repeat(range(len(result.folds)), [len(test) for _, test in result.splits]),
        "decision": classes[predictions.y_pred],
        **{f"probability_{classes[c]}": predictions.y_proba[:, c] for c in classes.argsort()},
        "weight": validator.performance.compute_weights(predictions),
    }
    table = pd.DataFrame(columns, validator.table.positions[predictions.rows].rename("row"))
    return pd.DataFrame(table[predictions.rounds == 0]).sort_index()


def _build_choice(validator: CrossValidator) -> Choice:
    table, settings, candidates = validator.table, validator.settings, validator.candidates
    outcome = evaluate_table(validator)
    result, summary = outcome.result, outcome.summary
    model, description = _refit_model(validator, result)
    audit = audit_split(
        table.y,
        *result.splits[-1],
        groups=table.groups,
        X=table.X,
        time=table.time,
        min_test_rows=2,
    )
    questions = _list_questions(validator, audit)
    provenance = advice_text.describe_model(description, model, table, settings)
    advice = "\n".join([*_compose_advice(validator, outcome, questions), *provenance])
    findings = {
        "advice": advice,
        "scores": summary.scores.to_dict("index"),
        "caveats": outcome.caveats or {},
    }
    return Choice(
        settings=settings,
        advice=advice,
        remarks=[
            *questions,
            *suspect_columns.describe_suspect_columns(table, validator.cluster_columns),
            *advice_text.describe_validation(table, validator.copy_ids, result.splits),
        ],
        classes=table.class_counts.rename_axis(settings.label).to_frame("rows"),
        features=_describe_features(table.X),
        audit=audit,
        comparison=validator.compare_candidates(result),
        scores=summary.scores,
        errors=summary.errors,
        predictions=_tabulate_predictions(validator, result),
        importance=compute_importance(table.X, candidates.y, result),
        model=model,
        _outcomes=summary.outcomes,
        _cluster_ids=result.cluster_ids,
        _file=model_file.serialize_model(model, table, settings, candidates.names, **findings),
    )
