"""Paired differences, their intervals and their adjustment."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from helpers import plots, recommend, summarize_splits
from helpers.evaluation.inference import adjust_holm

from .comparison_scores import compare_three_learners


@pytest.fixture(scope="module")
def scores():
    return compare_three_learners()


def test_summarize_splits_nadeau_bengio_interval(scores):
    condition = "learner == 'linear' and metric == 'balanced_accuracy'"
    values = scores.query(condition).pivot(index="repeat", columns="strategy", values="value")
    diff = values.balanced - values["all"]
    standard_error = np.sqrt((1 / 5 + 56 / 224) * diff.var())
    row = summarize_splits(scores).query(f"{condition} and strategy == 'balanced'").iloc[0]
    assert (row.low, row.high) == pytest.approx(
        stats.t.interval(0.95, 4, diff.mean(), standard_error)
    )
    assert row.p_value == pytest.approx(2 * stats.t.sf(abs(diff.mean()) / standard_error, 4))
    for table, confidence, degrees_of_freedom in (
        (scores, 0.8, 4),
        (scores.assign(n_groups=3), 0.95, 2),
    ):
        summary = summarize_splits(table, confidence=confidence)
        row = summary.query(f"{condition} and strategy == 'balanced'").iloc[0]
        assert (row.low, row.high) == pytest.approx(
            stats.t.interval(confidence, degrees_of_freedom, diff.mean(), standard_error)
        )
    for confidence in 0, 1, 95:
        with pytest.raises(ValueError, match="confidence must"):
            summarize_splits(scores, confidence=confidence)


def test_summarize_splits_added_columns_tested_separately(scores):
    combined_scores = pd.concat(
        [scores.assign(data="a"), scores.assign(data="b", value=-scores.value)]
    )
    a, b = (
        summary.mean_diff.dropna().to_numpy()
        for _, summary in summarize_splits(combined_scores).groupby("data")
    )
    assert a == pytest.approx(-b) and a.any()


def test_summarize_splits_training_variance_grows_with_imbalance(scores):
    condition = "learner == 'linear' and strategy == 'balanced'"
    wide_summary, narrow_summary = (
        summarize_splits(table).query(condition).set_index("metric").eval("high - low")
        for table in (scores, scores.assign(imbalance=0))
    )
    factor = 1 / 5 + 56 / 224
    assert wide_summary.roc_auc == narrow_summary.roc_auc
    assert (wide_summary.neg_log_loss / narrow_summary.neg_log_loss) ** 2 == pytest.approx(
        (factor + 2 * (1 - 40 / 140) ** 10) / factor
    )


def test_summarize_splits_csv_round_trip_and_unpaired_scores(scores, tmp_path):
    scores.to_csv(tmp_path / "scores.csv")
    restored_summary = summarize_splits(pd.read_csv(tmp_path / "scores.csv"))
    pd.testing.assert_frame_equal(restored_summary, summarize_splits(scores), check_dtype=False)
    with pytest.raises(ValueError, match="Drop columns that only number the rows"):
        summarize_splits(scores.reset_index())
    for function in recommend, plots.differences:
        with pytest.raises(ValueError, match="summarize_splits first"):
            function(scores)


def test_summarize_splits_keeps_notes_and_missing_keys(scores):
    summary = summarize_splits(scores.assign(site=np.nan))
    assert len(summary) == 3 * 6 * 8
    not_applicable = summary.query("learner == 'ridge' and strategy == 'prior_corrected'")
    assert set(not_applicable.note) == {
        "not applicable: RidgeClassifier does not implement predict_proba, which is required; "
        "wrap it in CalibratedClassifierCV"
    }
    with pytest.raises(ValueError, match="no strategy 'plain' to compare with, only 'all'"):
        summarize_splits(scores, baseline="plain")


def test_adjust_holm_ignores_missing_values():
    adjusted = adjust_holm(pd.Series([0.04, np.nan, 0.01, 0.03, 0.9]))
    assert adjusted.tolist() == pytest.approx([0.09, np.nan, 0.04, 0.09, 0.9], nan_ok=True)
