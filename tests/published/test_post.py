import numpy as np
import pytest
from scipy.special import logit

from helpers import published
from helpers.published import HIGGS, LARIBI, compute_target_counts
from studies import count_figures, datasets


@pytest.mark.parametrize(
    ("name", "method", "totals"),
    [
        ("higgs_previous_method", published.compute_previous_counts, HIGGS),
        ("higgs_targets", compute_target_counts, HIGGS),
        ("small_140_60", compute_target_counts, {"total_pos": 140, "total_neg": 60}),
        ("higgs_grid", compute_target_counts, HIGGS),
        ("laribi_grid", compute_target_counts, LARIBI),
    ],
)
def test_compute_counts_match_published_tables(name, method, totals):
    actual = method(published.load_published_table(name).iloc[:, 0], **totals)
    assert published.check_published_table(actual, name) == f"{name}: all {len(actual)} rows match"
    actual.loc[len(actual) // 2, "n_pos"] += 1
    with pytest.raises(AssertionError):
        published.check_published_table(actual, name)


@pytest.mark.parametrize("arguments", [(0, 9, 9), (1, 9, 9), (np.nan, 9, 9), (0.1, -9, 9)])
def test_compute_target_counts_invalid_arguments_raise(arguments):
    with pytest.raises(ValueError, match="must"):
        compute_target_counts(*arguments)


def test_laribi_totals_match_dataset():
    assert datasets.load_laribi().target.value_counts().sort_index().tolist() == list(
        LARIBI.values()
    )


def test_plot_count_curves_logit_axis():
    counts = compute_target_counts(published.make_proportion_grid(), **HIGGS)
    axis = count_figures.plot_count_curves(counts, **HIGGS, log=True).draw().axes[0]
    proportions = [float(label.get_text()) for label in axis.get_xticklabels()]
    assert proportions == [1e-5, 1e-3, 0.1, 0.5, 0.9, 0.999, 0.99999]
    assert axis.get_xticks() == pytest.approx(logit(proportions))


def test_plot_count_curves_totals_and_maxima():
    counts = compute_target_counts(published.make_proportion_grid(), **HIGGS)
    plot = count_figures.plot_count_curves(counts, **HIGGS, log=False)
    totals, maxima = plot.layers[0].geom.data, plot.layers[2].geom.data
    assert totals.rows.tolist() == list(HIGGS.values())
    for column in "pos", "neg", "n_pos", "n_neg":
        assert plot.data[plot.data.variable == column].rows.tolist() == counts[column].tolist()
        assert set(maxima[maxima.variable == column].rows) == {counts[column].max()}
