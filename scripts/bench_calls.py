"""Time the public calls that have no table of their own, each against its usual alternative."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import polars as pl
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import check_scoring
from sklearn.model_selection import StratifiedShuffleSplit, TimeSeriesSplit, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import helpers
from helpers.evaluation.metric_table import DEFAULT_METRICS

from .bench_timing import measure_seconds


def compare_calls(title, peer, our_call, peer_call, n_runs=3):
    seconds = measure_seconds(our_call, n_runs)
    return {
        "Ours, and its peer": f"{title}<br>{peer}",
        "Times as long": f"{seconds / measure_seconds(peer_call, n_runs):.1f}",
        "Seconds": f"{seconds:.2g}" if seconds < 10 else f"{seconds:.0f}",
    }


def simulate_data(n_rows, n_columns):
    """Return features, and labels with a prevalence of about 5%."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, n_columns))
    return X, (X[:, 0] + rng.standard_normal(n_rows) > 2.3).astype(int)


def bench_features():
    peer = "SimpleImputer, StandardScaler"
    for n_columns in 200, 2000:
        X = pd.DataFrame(simulate_data(1000, n_columns)[0]).add_prefix("x")
        X = X.mask(X > 2.5)
        imputer = SimpleImputer(strategy="median", add_indicator=True)
        preprocessors = helpers.prepare_features(), make_pipeline(imputer, StandardScaler())
        fits = (partial(preprocessor.fit, X) for preprocessor in preprocessors)
        yield compare_calls(f"`prepare_features`, fit, {n_columns:,} columns", peer, *fits)
        transforms = (partial(preprocessor.transform, X.head(1)) for preprocessor in preprocessors)
        yield compare_calls(
            f"`prepare_features`, one row, {n_columns:,} columns", peer, *transforms, n_runs=9
        )


def bench_assignments(y):
    table = helpers.assign_subsets(y, [{1: 0.01}, {1: 0.001}], random_state=0)
    with TemporaryDirectory() as directory:
        for suffix, name in ("parquet", "Parquet"), ("csv", "CSV"):
            our_path, peer_path = (
                Path(directory, f"ours.{suffix}"),
                Path(directory, f"theirs.{suffix}"),
            )
            save = partial(helpers.save_assignment, table, our_path)
            write = partial(getattr(table.reset_index(), f"to_{suffix}"), peer_path, index=False)
            # Once only, since a second call would find the table there and write nothing.
            yield compare_calls(f"`save_assignment`, {name}", f"to_{suffix}", save, write, n_runs=1)
            load = partial(helpers.load_assignment, our_path)
            read = partial(getattr(pd, f"read_{suffix}"), our_path)
            yield compare_calls(f"`load_assignment`, {name}", f"read_{suffix}", load, read)


def bench_groups():
    X, y = simulate_data(2_000_000, 10)
    group_ids = pl.Series(np.random.default_rng(0).integers(0, len(y) // 4, len(y)))
    split = partial(helpers.holdout_split, y, random_state=0)
    yield compare_calls(
        "`holdout_split`, groups as polars text",
        "the same groups as integers",
        partial(split, groups="patient " + group_ids.cast(pl.String)),
        partial(split, groups=group_ids),
    )
    train, test = split(groups=group_ids)
    yield compare_calls(
        "`audit_split`",
        "DataFrame.duplicated",
        partial(helpers.audit_split, y, train, test, groups=group_ids, X=X),
        pd.DataFrame(X).duplicated,
        n_runs=1,
    )


def bench_fits():
    X, y = simulate_data(200_000, 20)
    learner, peer = LogisticRegression(), "cross_validate"
    model = helpers.with_strategy(learner, "min_cost", costs={1: 10})
    our_call, peer_call = (
        (lambda: model.fit(X, y).predict(X)),
        (lambda: learner.fit(X, y).predict(X)),
    )
    yield compare_calls(
        "`with_strategy`, fit and predict", "the learner alone", our_call, peer_call
    )

    validate = partial(cross_validate, learner, X, y, scoring=DEFAULT_METRICS)
    options = {"learners": {"linear": learner}, "metrics": DEFAULT_METRICS, "random_state": 0}
    compare = partial(helpers.compare_splits, X, y, repeats=5, strategies=["all"], **options)
    holdouts = StratifiedShuffleSplit(5, test_size=0.2, random_state=0)
    yield compare_calls("`compare_splits`", peer, compare, partial(validate, cv=holdouts), n_runs=1)

    subsets, folds = np.arange(len(y)) % 2, helpers.assign_folds(y, 3, random_state=0)
    soak = partial(helpers.run_soak, X, y, subsets=subsets, folds=folds, **options)
    splits = list(helpers.SOAK(subsets, folds).split(X, y))
    yield compare_calls("`run_soak`", peer, soak, partial(validate, cv=splits), n_runs=1)


def bench_evaluation():
    X, y = simulate_data(1_000_000, 10)
    day = np.random.default_rng(0).integers(0, 2000, len(y))
    our_call = partial(helpers.forward_splits, day, 5)
    yield compare_calls(
        "`forward_splits`", "argsort, TimeSeriesSplit", our_call, partial(sort_and_split, day)
    )
    model = LogisticRegression().fit(X[:10_000], y[:10_000])
    our_call = partial(helpers.score_model, model, X, y, groups=np.arange(len(y)) // 4)
    peer_call = partial(check_scoring(model, DEFAULT_METRICS), model, X, y)
    yield compare_calls(
        "`score_model`", "the same scorers, with no intervals", our_call, peer_call, n_runs=1
    )


def bench_folds():
    X, y = simulate_data(200_000, 20)
    our_call = partial(helpers.score_model, LogisticRegression(), X, y, cv=5)
    peer_call = partial(cross_validate, LogisticRegression(), X, y, scoring=DEFAULT_METRICS)
    yield compare_calls(
        "`score_model`, five folds",
        "cross_validate, with no intervals",
        our_call,
        peer_call,
        n_runs=1,
    )


def bench_model_choice():
    boosting = HistGradientBoostingClassifier(
        max_depth=5, l2_regularization=10, early_stopping=False
    )
    for n_rows, n_columns in (2000, 20), (20_000, 20), (200_000, 20), (2000, 300):
        X, y = make_classification(
            n_rows, n_columns, n_informative=8, weights=[0.95], random_state=1
        )
        with TemporaryDirectory() as directory:
            path = Path(directory, "table.csv")
            pd.DataFrame(X.round(4)).add_prefix("x").assign(y=y).to_csv(path, index=False)
            our_call, peer_call = (
                partial(helpers.choose_model, path, "y"),
                partial(boosting.fit, X, y),
            )
            title = f"`choose_model`, {n_rows:,} by {n_columns}"
            yield compare_calls(title, "one boosting fit", our_call, peer_call, n_runs=1)
        title = f"`RareEventClassifier`, {n_rows:,} by {n_columns}"
        our_call = partial(helpers.RareEventClassifier().fit, X, y)
        yield compare_calls(title, "one boosting fit", our_call, peer_call, n_runs=1)


def sort_and_split(time):
    order = time.argsort()
    return [(order[train], order[test]) for train, test in TimeSeriesSplit().split(order)]


def bench_calls():
    yield from bench_features()
    yield from bench_assignments(simulate_data(11_000_000, 1)[1])
    yield from bench_groups()
    yield from bench_fits()
    yield from bench_evaluation()
    yield from bench_folds()
