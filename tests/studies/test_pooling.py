"""Pooling of effects over families of data sets, and validation of the advice."""

import pandas as pd
import pytest
from scipy import stats

from studies import pooling


def test_pool_effects_paired_clipped_and_averaged_by_family():
    values = {"a1": (0.5, 0.6), "a2": (0.1, 0.4), "b": (0.2, 0.2), "c": (0.3, -40)}
    scores = pd.DataFrame(
        {"dataset": name, "strategy": strategy, "value": value}
        for name, pair in values.items()
        for strategy, value in zip(["all", "smote"], pair, strict=True)
    ).assign(learner="one", metric="log_skill", repeat=0)
    effects = pooling.compute_effects(scores, "strategy", "all").query("strategy == 'smote'")
    pooled_effects = pooling.pool_effects(
        effects.assign(family=effects.dataset.str[0]), "strategy"
    ).iloc[0]
    interval = stats.ttest_1samp([0.2, 0, -1.3], 0).confidence_interval()
    assert (pooled_effects.low, pooled_effects.high) == pytest.approx(tuple(interval))


def run_validate_advice(**effects_by_strategy):
    table = pd.DataFrame({"all": 0.0, **effects_by_strategy}).rename_axis("family").reset_index()
    table = table.melt("family", var_name="strategy", value_name="effect")
    return pooling.validate_advice(table.assign(dataset=table.family, learner="one"), 20)


def test_validate_advice_scores_held_out_families():
    result = run_validate_advice(smote=[0.3, -0.1])
    assert set(result.round(9).itertuples(index=False, name=None)) == {
        ("smote", -0.1, 0.1),
        ("all", 0, 0.3),
    }


def test_validate_advice_prefers_simpler_strategy_and_excludes_controls():
    assert set(run_validate_advice(smote=[0.004] * 4, random=[0.5] * 4).advised) == {"all"}
    assert set(run_validate_advice(smote=[0.006] * 4).advised) == {"smote"}
