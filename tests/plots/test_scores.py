"""``plots.differences``, of strategies and of SOAK."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from sklearn.neighbors import NearestCentroid

from helpers import plots, soak_tests, summarize_splits

from ..evaluation.comparison_scores import compare_three_learners
from ..evaluation.soak_reference import run_reference_soak


@pytest.fixture(scope="module")
def soak_scores():
    return run_reference_soak(NearestCentroid(), metrics=["accuracy"])


@pytest.fixture(scope="module")
def scores():
    return compare_three_learners()


def test_differences_plot_of_soak_tests(soak_scores):
    tests = soak_tests(soak_scores)
    plot = plots.differences(tests)
    plot.draw().canvas.draw()
    assert plot.data.mean_diff.tolist() == tests.mean_diff.tolist()
    assert plot.data.line.nunique() == 4


def test_differences_plot_separates_corrected_and_rejects_duplicates(soak_scores):
    combined_scores = pd.concat(
        [soak_scores.assign(corrected=False), soak_scores.assign(corrected=True)]
    )
    plot_data = plots.differences(soak_tests(combined_scores)).data
    assert (
        plot_data.line.str.endswith("minus same, corrected").tolist()
        == plot_data.corrected.tolist()
    )
    with pytest.raises(ValueError, match="filter first"):
        plots.differences(pd.concat([soak_tests(soak_scores)] * 2))


def test_differences_plot_uses_level_as_axis(soak_scores):
    levels = pd.concat(
        soak_scores.assign(share=s, value=soak_scores.value * s) for s in (0.001, 0.01, 0.1)
    )
    tests = soak_tests(pd.concat([levels, levels.assign(metric="other", value=100 * levels.value)]))
    plot = plots.differences(tests)
    assert plot.data.level.tolist() == tests.share.tolist()
    assert len({axes.get_ylim() for axes in plot.draw().axes}) == tests.metric.nunique()


@pytest.mark.parametrize(
    ("levels", "title"),
    [([1, 2, 3], "step"), ([0.001, 0.1], "step (logarithmic axis)"), (["mild", "severe"], "step")],
    ids=["linear", "logarithmic", "categorical"],
)
@pytest.mark.slow
def test_differences_plot_dodges_learners_and_labels_axis(soak_scores, levels, title):
    combined_scores = [
        soak_scores.assign(step=level, learner=name) for level in levels for name in "ab"
    ]
    plot = plots.differences(soak_tests(pd.concat(combined_scores)))
    assert plot.labels.x == title
    lines = plot.draw().axes[0].lines
    assert len({line.get_xdata()[0] for line in lines}) == 2


def test_differences_plot_scale_per_metric(soak_scores):
    tests = soak_tests(
        pd.concat([soak_scores, soak_scores.assign(metric="other", value=100 * soak_scores.value)])
    )
    small_span, large_span = (
        np.ptp(axes.get_xlim()) for axes in plots.differences(tests).draw().axes
    )
    assert large_span == pytest.approx(100 * small_span)


def test_differences_plot_marks_missing_values_and_escapes_names(scores):
    summary = summarize_splits(scores.replace({"learner": {"knn": r"$\oops$"}}))
    plot = plots.differences(summary)
    (figure := plot.draw()).canvas.draw()
    labels = {text.get_text() for text in figure.findobj(Text)}
    assert {
        "ROC AUC",
        "random undersampling",
        "ridge",
        "\N{MULTIPLICATION SIGN} not applicable",
    } <= labels
    assert len(figure.axes) == 8
    assert (plot.data.mark == "x").tolist() == summary.mean_diff.isna().tolist()
    assert plot.data.mean_diff.tolist() == summary.mean_diff.fillna(0).tolist()
