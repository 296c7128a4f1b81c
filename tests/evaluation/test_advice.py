"""The strategy, verdict and text that ``recommend`` derives from a summary."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, make_scorer
from sklearn.neighbors import KNeighborsClassifier

from helpers import compare_splits, forward_splits, recommend, summarize_splits
from studies import samples
from studies.simulations import simulate_events

NOISE = np.tile([1, -1], 5)  # ten repeats, for a standard error of 0.62 times its scale


def make_scores(gains, noise_scale=0.001, metric="f1_macro", base=0.7, **columns):
    frames = [
        pd.DataFrame({"strategy": name, "repeat": range(10), "value": base + gain + offset})
        for name, gain, offset in [
            ("all", 0, 0),
            *((n, g, noise_scale * np.roll(NOISE, i)) for i, (n, g) in enumerate(gains.items())),
        ]
    ]
    defaults = {"learner": "m", "metric": metric, "test_share": 0.2, "featureless": 0.5}
    defaults |= {"n_rare": 200, "n_groups": 200}
    return pd.concat(frames).assign(**{**defaults, **columns})


def get_recommendation(*scores):
    return recommend(summarize_splits(pd.concat(scores))).iloc[0]


@pytest.mark.parametrize(
    ("gains", "noise_scale", "expected_strategy", "verdict"),
    [
        ({"class_weight": 0.05, "smote": 0.1, "balanced": 0.03}, 0.001, "smote", "change"),
        ({"smote": 0.101, "prior_corrected": 0.1}, 0.002, "prior_corrected", "change"),
        ({"smote": 0.2, "prior_corrected": 0.18}, 0.04, "prior_corrected", "change"),
        ({"smote": 0.11, "prior_corrected": 0.1}, 0.001, "smote", "change"),
        ({"mine": 0.101, "smote": 0.1}, 0.002, "smote", "change"),
        ({"mine": 0.2, "smote": 0.1}, 0.001, "mine", "change"),
        ({"stratified": 0.2, "random": 0.2, "smote": -0.1}, 0.001, "all", "no gain"),
        ({"smote": 0.001}, 0.002, "all", "no gain"),
        ({"smote": 0.001}, 0.02, "all", "cannot tell"),
        ({"smote": 0.016}, 0.01, "smote", "change"),
        ({"smote": 0.016, "balanced": 0, "class_weight": 0}, 0.01, "all", "cannot tell"),  # Holm
        ({"smote": 0.1}, 0, "smote", "change"),
        ({"smote": 0.01}, 0, "all", "cannot tell"),
        ({"random": 0.1}, 0.001, "all", "cannot tell"),
    ],
)
def test_recommend_strategy_and_verdict(gains, noise_scale, expected_strategy, verdict):
    assert get_recommendation(make_scores(gains, noise_scale))[
        ["strategy", "verdict"]
    ].tolist() == [expected_strategy, verdict]


def test_recommend_gain_must_beat_null_model_with_enough_events():
    assert (
        "from the null model"
        in get_recommendation(make_scores({"smote": 0.1}, featureless=0.85)).advice
    )
    assert (
        get_recommendation(make_scores({"smote": 0.1}, 0.01, featureless=0.795)).strategy == "all"
    )
    assert (
        "9 events are too few" in get_recommendation(make_scores({"smote": 0.3}, n_rare=9)).advice
    )
    assert get_recommendation(make_scores({"smote": 0.3}, n_rare=10)).strategy == "smote"


def test_recommend_price_and_warning():
    f1 = make_scores({"smote": 0.1})
    accuracy = make_scores({"smote": -0.05}, metric="accuracy")
    auc = make_scores({"smote": 0.02}, metric="roc_auc")
    brier = make_scores({"smote": -0.1}, metric="neg_brier_score", base=-0.02, featureless=-0.05)
    result = recommend(summarize_splits(pd.concat([f1, accuracy, auc, brier])))
    assert result.advice[0] == "Oversample with SMOTE: gains 0.100 (0.099 to 0.101)."
    assert (
        result.price[0] == "accuracy -0.050, Brier score (negated) -0.100" and not result.price[1]
    )
    assert "worse than the null model" in result.warning[0] and not result.warning[1]


def test_recommend_missing_scores_wrong_baseline_and_single_repeat():
    missing_scores = make_scores({"smote": 0.1}, base=np.nan)
    assert (
        "cannot give"
        in get_recommendation(missing_scores, make_scores({}, metric="accuracy")).advice
    )
    with pytest.raises(ValueError, match="baseline='all'"):
        recommend(summarize_splits(make_scores({"smote": 0.1}), baseline="smote"))
    single_repeat = get_recommendation(make_scores({"smote": 0.1}).query("repeat == 0"))
    assert single_repeat[["strategy", "verdict"]].tolist() == ["all", "cannot tell"]


def test_recommend_summary_from_csv_rejected(tmp_path):
    summarize_splits(make_scores({"smote": 0.1})).to_csv(tmp_path / "summary.csv", index=False)
    with pytest.raises(ValueError, match="save the scores, and summarize them again"):
        recommend(pd.read_csv(tmp_path / "summary.csv"))


WEEKLY_COSTS = {
    "all": [0.100, 0.103, 0.083, 0.098],
    "smote": [0.082, 0.089, 0.066, 0.083],
    "min_cost": [0.060, 0.076, 0.054, 0.064],
}


def make_weekly_scores(costs, metric="neg_cost"):
    table = -pd.DataFrame(costs).rename_axis(index="repeat", columns="strategy").stack()
    defaults = {
        "learner": "m",
        "test_share": 0.2,
        "featureless": -0.3,
        "n_rare": 200,
        "n_groups": 200,
    }
    return table.reset_index(name="value").assign(metric=metric, **defaults)


@pytest.mark.parametrize("strategies", [["all", "smote", "min_cost"], ["all", "min_cost"]])
def test_recommend_min_cost_is_default_for_neg_cost(strategies):
    assert (
        get_recommendation(
            make_weekly_scores({name: WEEKLY_COSTS[name] for name in strategies})
        ).strategy
        == "min_cost"
    )


@pytest.mark.parametrize("alternative", ["all", "smote"])
def test_recommend_alternative_can_beat_min_cost(alternative):
    result = get_recommendation(
        make_weekly_scores({**WEEKLY_COSTS, alternative: [0.030, 0.045, 0.025, 0.033]})
    )
    assert result[["strategy", "verdict"]].tolist() == [alternative, "change"]
    assert "gains 0.030" in result.advice


def test_recommend_dominated_winner_not_selected():
    costs = {**WEEKLY_COSTS, "balanced": [0.05, 0.08, 0.02, 0.06]}
    costs["balanced"] = np.subtract(WEEKLY_COSTS["smote"], [0.0005, 0.00051, 0.00052, 0.00049])
    costs["class_weight"] = costs.pop("smote")  # simpler, and within 1% of balanced
    del costs["min_cost"]
    assert get_recommendation(make_weekly_scores(costs, "f1_macro")).strategy == "balanced"


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.slow
def test_recommend_min_cost_given_costs(seed):
    X, y = samples.make_gaussian_classes(1440, 60, seed)
    options = {"costs": {1: 12}, "metrics": ["neg_cost"], "repeats": 5, "random_state": seed}
    assert (
        get_recommendation(compare_splits(X, y, {"m": LogisticRegression()}, **options)).strategy
        == "min_cost"
    )


def test_recommend_detects_real_gain():
    X, y = samples.make_gaussian_classes(900, 100, seed=0)
    scores = compare_splits(X, y, {"m": LogisticRegression()}, random_state=0)
    result = recommend(summarize_splits(scores)).set_index("metric")
    assert result.strategy["balanced_accuracy"] == "prior_corrected"
    assert result.verdict["accuracy"] == "no gain"


@pytest.mark.slow
def test_recommend_no_change_on_noise_despite_macro_f1_gain():
    X, y, _ = simulate_events(400, 0.2, 0, grouped=False, seed=0)
    learners = {"m": KNeighborsClassifier(25)}
    summary = summarize_splits(compare_splits(X, y, learners, random_state=0))
    assert "change" not in set(recommend(summary).verdict)
    assert summary.query("metric == 'f1_macro'").mean_diff.max() > 0


def test_recommend_advice_text_of_each_verdict():
    assert get_recommendation(make_scores({"smote": 0.1}, 0)).advice.endswith(
        "gains 0.100 (in every repeat)."
    )
    prefix = "Train on all rows as they are: "
    assert (
        get_recommendation(make_scores({"smote": -0.1}, 0)).advice
        == prefix + "no other strategy does better."
    )
    high = 0.001 + stats.t.ppf(0.975, 9) * np.std(0.02 * NOISE, ddof=1) * np.sqrt(1 / 10 + 1 / 4)
    assert get_recommendation(make_scores({"smote": 0.001}, 0.02)).advice == (
        f"{prefix}the data cannot tell whether another strategy is better, by up to {high:.3f}."
    )


def test_recommend_two_repeats_and_concatenated_summaries():
    scores = make_scores({"smote": 0.1}).query("repeat < 2")
    summaries = [summarize_splits(scores.assign(metric=name)) for name in ("accuracy", "f1_macro")]
    assert recommend(pd.concat(summaries)).strategy.tolist() == ["smote", "smote"]


def test_summarize_splits_p_featureless_is_paired_test():
    scores = make_scores({"smote": 0.1}, 0.05)
    scores["featureless"] = 0.75 + 0.03 * np.tile(NOISE, 2)
    standard_error = np.std(0.02 * NOISE, ddof=1) * np.sqrt(1 / 10 + 1 / 4)
    result = summarize_splits(scores).p_featureless.iloc[1]
    assert result == pytest.approx(2 * stats.t.sf(0.05 / standard_error, 9))


def test_recommend_no_warning_for_probabilities_equal_to_priors():
    scores = make_scores({"smote": -0.1}, metric="neg_log_loss", base=-0.3, featureless=-0.3)
    assert "probabilities are worse" not in get_recommendation(scores).warning


def test_recommend_receives_event_count_from_compare_splits():
    X, y = samples.make_gaussian_classes(200, 8, seed=0)
    options = {"strategies": ["all", "balanced"], "repeats": 2, "random_state": 0}
    scores = compare_splits(X, y, {"m": LogisticRegression()}, **options)
    assert "8 events are too few" in get_recommendation(scores).advice


def test_recommend_prior_corrected_is_default_for_balanced_accuracy():
    noisy_scores = make_scores({"prior_corrected": 0.03, "smote": 0.04}, 0.1, "balanced_accuracy")
    assert get_recommendation(noisy_scores)[["strategy", "verdict"]].tolist() == [
        "prior_corrected",
        "cannot tell",
    ]


def test_recommend_gain_bounded_by_metric_range():
    result = get_recommendation(
        make_scores({"smote": -0.2}, 0.5, "neg_cost", base=-0.028, featureless=-0.1)
    )
    assert result.advice.endswith("by up to 0.028.")


def test_summarize_splits_difference_bounded_by_metric_span():
    X, y = samples.make_gaussian_classes(40, 10, seed=1)
    options = {"repeats": 2, "costs": {1: 3}, "random_state": 0}
    summary = summarize_splits(compare_splits(X, y, {"m": LogisticRegression()}, **options))
    max_bounds = summary.groupby("metric")[["low", "high"]].apply(
        lambda bounds: bounds.abs().max(axis=None)
    )
    assert max_bounds.balanced_accuracy == 1 and max_bounds.neg_cost == 3


def test_recommend_selects_only_significant_alternative():
    scores = make_scores({"smote": 0.1, "balanced": 0.2})
    scores["featureless"] = 0.5 + np.where(scores.strategy == "balanced", np.tile(NOISE, 3), 0)
    assert get_recommendation(scores)[["strategy", "verdict"]].tolist() == ["smote", "change"]


def test_recommend_independent_of_custom_names():
    X, y = samples.make_gaussian_classes(980, 20, seed=0)
    metrics = ["balanced_accuracy", "neg_log_loss"]
    strategies = ["all", "prior_corrected", "random"]

    def summarize_and_recommend(metrics, strategies):
        options = {"metrics": metrics, "strategies": strategies, "random_state": 0}
        summary = summarize_splits(compare_splits(X, y, {"m": LogisticRegression()}, **options))
        return summary[["low", "high"]], recommend(summary).drop(columns=["metric", "strategy"])

    renamed_scores = (
        {"accuracy": make_scorer(balanced_accuracy_score), "recall": "neg_log_loss"},
        dict(zip(["plain", "random", "smote"], strategies, strict=True)),
    )
    for actual, expected in zip(
        summarize_and_recommend(*renamed_scores),
        summarize_and_recommend(metrics, strategies),
        strict=True,
    ):
        pd.testing.assert_frame_equal(actual, expected)


def test_recommend_test_periods_without_events():
    X, y = samples.make_gaussian_classes(300, 30, seed=0)
    options = {"cv": forward_splits(-np.arange(330), 3), "costs": {1: 5}, "metrics": ["neg_cost"]}
    result = get_recommendation(compare_splits(X, y, {"m": LogisticRegression()}, **options))
    assert result.verdict == "cannot tell" and "nothing could be compared" in result.advice
