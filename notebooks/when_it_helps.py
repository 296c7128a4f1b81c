# ---
# jupyter:
#   downloads:
#   - mammography
#   - haberman
#   - us_life_death
#   - german_hospital
#   jupytext:
#     formats: ipynb,py:percent
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # When does balancing help?
#
# **It helps if you need to find the minority class. On average, [threshold moving](../book/glossary.md#threshold-moving) does about as well, and leaves the ranking and the probabilities intact.**
# We compare eleven [strategies](../book/glossary.md#strategy) on {glue:text}`n_sets` data sets from {glue:text}`n_families` sources.
# With two classes and [regularized](../book/glossary.md#regularization) learners, [random undersampling](../book/glossary.md#random-undersampling) adds {glue:text}`balanced_ba` to [balanced accuracy](../book/glossary.md#balanced-accuracy). But it loses {glue:text}`balanced_ap` in [average precision](../book/glossary.md#average-precision), which measures ranking.
# Threshold moving adds {glue:text}`prior_ba`. The chapter ends with [advice for each goal](advice-by-goal).
#
# ## One data set first
#
# In these mammograms, the [events](../book/glossary.md#event) are calcifications, and their [prevalence](../book/glossary.md#prevalence) is about one in forty. We try all rows, random undersampling, and threshold moving.
# The last keeps the model of all rows, and lowers its threshold from a half to the prevalence.

# %%
import pandas as pd
from plotnine import scale_x_continuous
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier

from helpers import RareEventClassifier, compare_splits, with_strategy
from helpers.evaluation.metric_table import DEFAULT_METRICS
from helpers.models.strategies import STRATEGIES
from studies import (
    benchmarks,
    figures,
    glue_values,
    pooling,
    sets,
    show_figure,
    show_table,
)
from studies.pooling import SIGNIFICANCE_NOTE, format_significance, pool_effects
from studies.store import Study

# %%
X, y, _ = sets.load_task("mammography")
example_scores = compare_splits(
    X,
    y,
    {"boosting": HistGradientBoostingClassifier(max_depth=5, l2_regularization=10)},
    groups=X.groupby(list(X)).ngroup(),  # duplicate rows stay on one side
    cv=3,
    strategies=["all", "balanced", "prior_corrected"],
    metrics=["accuracy", "balanced_accuracy", "average_precision", "neg_log_loss"],
    random_state=0,
)
example_scores = example_scores.pivot_table("value", "strategy", "metric", sort=False)
show_table(
    example_scores,
    "Three strategies on the mammograms: means over three folds.",
    index=True,
)

# %% tags=["remove-cell"]
change = example_scores - example_scores.loc["all"]
assert (
    change.balanced_accuracy.iloc[1:].min() > 0.05
    and change.accuracy.iloc[1:].max() < 0
), "Both remedies raise balanced accuracy, at the price of plain accuracy."
assert (change.loc["balanced", ["average_precision", "neg_log_loss"]] < 0).all(), (
    "Undersampling also worsens average precision and log loss."
)

# %% [markdown]
# Higher is better in every column. Both remedies raise balanced accuracy, and lower accuracy.
# But undersampling also worsens average precision, and the [log loss](../book/glossary.md#log-loss), which measures probabilities. Is that so in general?
#
# ## The study
#
# The data sets have {glue:text}`min_rows` to {glue:text}`max_rows` rows, and prevalences down to {glue:text}`min_prevalence`. No [group](../book/glossary.md#group) or duplicate row is on both sides of a split.
# [The protocol](../book/protocol) has the details.
#
# Four learners run at their defaults, among them [KNN](../book/glossary.md#knn). Three more are regularized, and the pooled results are theirs.

# %%
DEFAULT = {
    "default KNN": KNeighborsClassifier(),
    "default logistic": LogisticRegression(max_iter=1000),
    "default forest": RandomForestClassifier(),
    "default boosting": HistGradientBoostingClassifier(),
}
REGULARIZED = {
    "tuned logistic": GridSearchCV(
        LogisticRegression(max_iter=1000),
        {"C": [0.01, 0.1, 1, 10]},
        scoring="neg_log_loss",
        cv=3,
    ),
    "regularized forest": RandomForestClassifier(50, min_samples_leaf=5),
    "regularized boosting": HistGradientBoostingClassifier(
        max_depth=5, min_samples_leaf=5, l2_regularization=10, early_stopping=False
    ),
}
COST = 10

# %% tags=["hide-input"]
LEARNERS = {  # by the names in the stored results
    name.replace("regularized", "careful"): learner
    for name, learner in (DEFAULT | REGULARIZED).items()
}
description_study = Study(
    "benchmark_sets", benchmarks.describe_dataset, dataset=sets.BENCHMARKS
)
metadata = description_study.load_scores().pivot(
    index="dataset", columns="metric", values="value"
)


def run_benchmark(dataset, learner, repeat):
    selected_learners = {learner: LEARNERS[learner]}
    return benchmarks.compare_strategies(
        dataset, repeat, selected_learners, DEFAULT_METRICS, COST
    )


def make_design(min_rows, max_rows, learners, repeats):
    names = metadata.index[(metadata.rows > min_rows) & (metadata.rows <= max_rows)]
    return {"dataset": names, "learner": learners, "repeat": range(repeats)}


small_study = Study(
    "benchmarks_small", run_benchmark, **make_design(0, 5000, LEARNERS, 3)
)
medium_study = Study(
    "benchmarks_medium", run_benchmark, **make_design(5000, 20_000, LEARNERS, 1)
)
fast_learners = list(LEARNERS)[3:]
large_study = Study(
    "benchmarks_large", run_benchmark, **make_design(20_000, 1e9, fast_learners, 1)
)

# %% [markdown]
# We also score a [cost](../book/glossary.md#cost), by which a missed event is as bad as ten other errors.
# Losses differ in scale, so we give the proportion of the [null model](../book/glossary.md#null-model)'s loss that a model removes: the [relative cost reduction](../book/glossary.md#net-benefit), and for log loss [D²](../book/glossary.md#d2).
# Both are clipped at -1, so that one data set cannot decide a mean. That understates the worst harms.
# Each strategy is compared with all rows, on the same learner and test rows. Each source counts once, in the means and in their 95% intervals.

# %% tags=["hide-input"]
metadata = pooling.add_bands(metadata)
scores = pd.concat(
    [small_study.load_scores(), medium_study.load_scores(), large_study.load_scores()]
)
scores["learner"] = scores.learner.str.replace("careful", "regularized")
CORRECTED = "undersampling, corrected"
scores["strategy"] = scores.strategy.replace("balanced_corrected", CORRECTED)
effects = pooling.compute_effects(scores, "strategy", "all").join(
    metadata, on="dataset"
)
regularized_effects = effects[effects.learner.isin(REGULARIZED)]
binary = regularized_effects.query("kind == 'two classes'")
counts = pd.crosstab(metadata.rarity.rename("prevalence"), metadata.kind)
show_table(counts, "The number of data sets, by prevalence.", index=True)

# %% tags=["remove-cell"]
description_study.refit(dataset="haberman")
small_study.refit(stratify="learner", dataset="haberman")
medium_study.refit(dataset="mammography", learner="default logistic")
large_study.refit(dataset="us_life_death", learner="tuned logistic")
glue_values(n_sets=len(metadata), n_families=metadata.family.nunique())
glue_values(",.0f", min_rows=metadata.rows.min(), max_rows=metadata.rows.max())
glue_values(".2%", min_prevalence=metadata.share.min())
assert (
    regularized_effects.groupby("learner").dataset.nunique().eq(len(metadata)).all()
), "The regularized learners ran on every data set."

# %% [markdown]
# ## Across the data sets
#
# We begin with two classes, and with the decisions. The other strategies are:
#
# - *Least expected cost* computes the threshold from the costs. The *tuned threshold* searches for it on [inner folds](../book/glossary.md#fold).
# - *Class weights* make each class count the same in training, and [SMOTE](../book/glossary.md#smote) adds synthetic events until the counts are equal.
# - *Balanced bagging* averages ten models, each on its own random undersample.
# - *Downsampled* is [for speed alone](discarding), so only the tables show it. It keeps every row of {glue:text}`n_unsampled` of the {glue:text}`n_two` two-class data sets, and changes little elsewhere.
# - Two controls train on *as few rows* as undersampling does: one [stratified](../book/glossary.md#stratified), and one drawn at random.

# %% mystnb={"figure": {"caption": "Gains in decisions for the regularized learners, with two classes, and 95% intervals. In balanced accuracy, threshold moving does about as well as any balancing. The two rules that aim at the cost reduce it about twice as much as the rest.", "name": "across-sets"}, "image": {"alt": "Two panels of intervals by strategy and learner. In balanced accuracy, threshold moving, class weights, undersampling and balanced bagging all gain about a tenth. In cost, least expected cost and the tuned threshold lead by far."}} tags=["hide-input"]
ALTERNATIVES = [name for name in pooling.CANDIDATE_STRATEGIES if name != "all"]
RULES = ["min_cost", "prior_corrected", "tuned_threshold"]
REFITS = [name for name in ALTERNATIVES if name not in RULES]


def plot_gains(strategies, *metrics):
    means = pool_effects(binary, "metric", "strategy", "learner")
    means["learner"] = means.learner.str.removeprefix("regularized ")
    means = means.set_index(["metric", "strategy"]).sort_index()
    return figures.plot_effect_bars(
        means.loc[list(metrics), strategies, :].reset_index()
    )


overall = pool_effects(binary, "metric", "strategy").set_index(["metric", "strategy"])
mean = overall.mean_diff
show_figure(plot_gains(ALTERNATIVES, "balanced_accuracy", "relative cost reduction"))

# %% tags=["remove-cell"]
recall = mean["balanced_accuracy"]
glue_values(".3f", balanced_ba=recall["balanced"], prior_ba=recall["prior_corrected"])
train_sizes = scores[
    scores.learner.isin(REGULARIZED) & scores.dataset.isin(binary.dataset)
]
train_sizes = train_sizes.pivot_table("n_train", ["dataset", "learner"], "strategy")
keeps_all_rows = (
    (train_sizes.downsampled == train_sizes["all"]).groupby("dataset").all()
)
glue_values(n_unsampled=keeps_all_rows.sum(), n_two=len(keeps_all_rows))
glue_values(".3f", bagging_ba=recall["balanced_bagging"])
glue_values(".3f", balanced_accuracy=-mean["accuracy", "balanced"])
glue_values(".3f", prior_accuracy=-mean["accuracy", "prior_corrected"])
glue_values(".3f", balanced_ap=-mean["average_precision", "balanced"])
assert (
    recall.idxmax() == "balanced_bagging"
    and recall.max() - recall["prior_corrected"] < 0.01
), "Balanced bagging gains most, and threshold moving about as much."
cost_reduction = mean["relative cost reduction"]
assert 1.7 < cost_reduction["min_cost"] / cost_reduction[REFITS].max() < 2.2, (
    "The cost rule saves about twice as much as any way to balance."
)
assert abs(cost_reduction["min_cost"] - cost_reduction["tuned_threshold"]) < 0.01, (
    "The tuned threshold does as well."
)

# %% [markdown]
# Balanced bagging gains most in balanced accuracy: {glue:text}`bagging_ba`, where threshold moving gains {glue:text}`prior_ba` and undersampling {glue:text}`balanced_ba`.
# All raise more false alarms. Accuracy falls by {glue:text}`balanced_accuracy` with undersampling, and by {glue:text}`prior_accuracy` with threshold moving.
# Balancing implies one particular choice of costs. Where the real ones differ, a rule that uses them does far better.
#
# A new threshold leaves ranking and probabilities as they were. Resampling and weights do not.
# Part of their harm is a shift: the model learns a prevalence of a half. To isolate that part, a control undersamples, and then applies the [prior correction](../book/glossary.md#prior-correction).

# %% mystnb={"figure": {"caption": "Gains in ranking and in probabilities, with two classes. No balancing clearly improves average precision, and all of it spoils the probabilities. After undersampling, the prior correction repairs nearly all of that, but not the ranking.", "name": "ranking-and-skill"}, "image": {"alt": "Two panels of intervals. In average precision, undersampling lies left of zero and the others near it. In D², all but corrected undersampling lie far left of zero."}} tags=["hide-input"]
show_figure(plot_gains([*REFITS, CORRECTED], "average_precision", "log-loss D²"))

# %% tags=["remove-cell"]
learner_gains = (
    pool_effects(binary, "metric", "strategy", "learner")
    .set_index(["metric", "strategy"])
    .sort_index()
)
assert (learner_gains.loc[("average_precision", REFITS), "low"] < 0).all(), (
    "No way to balance clearly improves average precision."
)
for metric in "log-loss D²", "Brier skill", "calibration error (negated)":
    assert (learner_gains.loc[(metric, REFITS), "high"] < 0).all(), (
        "Every way to balance spoils the probabilities."
    )
d2 = mean["log-loss D²"]
glue_values(".2f", shifted=-d2["balanced"], shifted_back=-d2[CORRECTED])
assert overall.high["log-loss D²", CORRECTED] < 0, (
    "Some loss in D² remains after the prior correction."
)
assert d2[CORRECTED] > 0.1 * d2["balanced"], (
    "The prior correction repairs nearly all of it."
)
glue_values(".3f", bagging_auc=mean["roc_auc", "balanced_bagging"])

# %% [markdown]
# Undersampling loses {glue:text}`shifted` in D², and after the prior correction only {glue:text}`shifted_back`. So its probabilities are mostly shifted; the rest is due to the discarded rows.
# By [ROC AUC](../book/glossary.md#roc-auc), the other measure of ranking, balanced bagging beats all rows by {glue:text}`bagging_auc`.
#
# These tables add [F1](../book/glossary.md#f1) and the other metrics, and omit lines in which nothing changes. *Calibration error* is the mean absolute difference between predicted and observed event rates.

# %% mystnb={"code_prompt_hide": "Hide the tables", "code_prompt_show": "Show the tables"} tags=["hide-cell"]
DECISIONS = [
    "accuracy",
    "balanced_accuracy",
    "f1_macro",
    "f1_weighted",
    "relative cost reduction",
]
effects_by_kind = pool_effects(
    regularized_effects.query("strategy != 'all'"), "kind", "strategy", "metric"
)
for kind, means in effects_by_kind.groupby("kind", observed=True):
    is_decision_metric = means.metric.isin(DECISIONS)
    topics = {
        "decisions": is_decision_metric,
        "ranking and probabilities": ~is_decision_metric,
    }
    for topic, rows in topics.items():
        caption = f"With {kind}: gains over all rows in {topic}. {SIGNIFICANCE_NOTE}"
        show_table(
            format_significance(means[rows], ["strategy"], "metric"),
            caption,
            index=True,
        )

# %% tags=["remove-cell"]
multiclass = (
    effects_by_kind.query("kind == 'many classes'")
    .set_index(["metric", "strategy"])
    .mean_diff
)
glue_values(".3f", many_equal=multiclass["balanced_accuracy", "balanced"])
glue_values(".3f", many_prior=multiclass["balanced_accuracy", "prior_corrected"])
glue_values(".3f", many_weights=multiclass["balanced_accuracy", "class_weight"])
assert multiclass["balanced_accuracy"].idxmax() == "class_weight", (
    "With many classes, class weights do best."
)
downsampling_effects = regularized_effects.query("strategy == 'downsampled'")
min_effect = downsampling_effects.query(
    "metric in ['accuracy', 'average_precision']"
).effect.min()
assert min_effect > -0.02, "Downsampling loses little on any set."

# %% [markdown]
# **With many classes, undersampling does worse**, because the smallest class sets the size of all. It gains {glue:text}`many_equal` in balanced accuracy, threshold moving {glue:text}`many_prior`, and class weights, which do best, {glue:text}`many_weights`.
#
# ## How rare, and how few?
#
# A class can have a low prevalence, or few events. The figure goes by prevalence, and the tables by both.

# %% mystnb={"figure": {"caption": "Mean gains by prevalence. Down to 1%, undersampling and threshold moving gain alike in balanced accuracy, but undersampling spoils the probabilities ever more. Below that, threshold moving trails, on only five data sets. A gain is a difference of two clipped scores, so it can fall below -1.", "name": "by-rarity"}, "image": {"alt": "Two panels of lines over four bands of prevalence. In balanced accuracy the strategies rise together up to the third band and fall in the last. In D², threshold moving stays at zero, while undersampling and balanced bagging fall to about minus one."}} tags=["hide-input"]
PLOTTED_METRICS = ["balanced_accuracy", "log-loss D²"]
PLOTTED_STRATEGIES = ["prior_corrected", "class_weight", "balanced", "balanced_bagging"]
bands = pool_effects(
    binary.query("metric in @PLOTTED_METRICS and strategy in @PLOTTED_STRATEGIES"),
    "metric",
    "strategy",
    "rarity",
)
bands = bands.drop(columns=["low", "high"])
plot = figures.plot_score_lines(
    bands, "rarity", "mean_diff", "strategy", rows="metric", zero_line=True
)
show_figure(figures.apply_titles(plot, "Prevalence", "Gain over training on all rows"))

# %% mystnb={"code_prompt_hide": "Hide the table", "code_prompt_show": "Show the table"} tags=["hide-cell"]
GOALS = [
    "balanced_accuracy",
    "relative cost reduction",
    "average_precision",
    "log-loss D²",
]
alternatives = binary.query("metric in @GOALS and strategy in @ALTERNATIVES")
bandings = {
    "rarity": "prevalence",
    "supply": "the number of events",
}
for band, title in bandings.items():
    means = pool_effects(
        alternatives.sort_values(band, kind="stable"), "strategy", "metric", band
    )
    caption = f"Gains over all rows, by {title}. {SIGNIFICANCE_NOTE}"
    show_table(
        format_significance(means, ["strategy", "metric"], band), caption, index=True
    )

# %% tags=["remove-cell"]
trend = bands.pivot_table("mean_diff", ["metric", "strategy"], "rarity", observed=True)
assert trend.loc["log-loss D²", "balanced"].is_monotonic_decreasing, (
    "Undersampling spoils the probabilities more as the prevalence falls."
)
difference = (
    trend.loc["balanced_accuracy", "balanced"]
    - trend.loc["balanced_accuracy", "prior_corrected"]
)
assert (
    difference.iloc[:3].abs().max() < 0.01
    and counts.loc["under 1%", "two classes"] == 5
), "The two gain alike down to 1%, and the last band has five sets."
assert difference.iloc[3] > 0.01, "Below 1%, threshold moving trails."
effects_by_count = pool_effects(alternatives, "metric", "strategy", "supply")
effects_by_count = effects_by_count.pivot_table(
    "mean_diff", ["metric", "strategy"], "supply"
)
assert (
    effects_by_count.loc["balanced_accuracy"].idxmax() == "balanced_bagging"
).all(), "Balanced bagging leads in balanced accuracy, at any number of events."
assert effects_by_count.loc["relative cost reduction"].idxmax().isin(RULES).all(), (
    "A rule leads in cost, at any number of events."
)
low_prevalence = pool_effects(
    alternatives.query("share < 0.05"), "metric", "strategy"
).set_index("metric")
cost_gain = (
    low_prevalence.loc["relative cost reduction"].set_index("strategy").mean_diff
)
assert (cost_gain[["prior_corrected", "balanced"]] < 0).all(), (
    "Under 5%, both cost more than a threshold of a half."
)

# %% [markdown]
# The number of events changes little: the same strategies lead with under a hundred as with over a thousand.
# The prevalence matters for costs. Under 5%, threshold moving and undersampling raise so many false alarms that, on average, they cost more than a threshold of a half.
#
# ## The learner's settings
#
# Keeping all rows assumes a learner that can cope with them. Boosting at its defaults may not: without regularization, a few events can send its predictions to extremes.

# %% tags=["hide-input"]
most_imbalanced = effects.query(
    "kind == 'two classes' and share < 0.011 and metric == 'average_precision'"
)
most_imbalanced = most_imbalanced.pivot_table(
    "value", "dataset", ["learner", "strategy"]
)
most_imbalanced = pd.DataFrame(
    {
        "default boosting": most_imbalanced["default boosting", "all"],
        "default boosting, bagged": most_imbalanced[
            "default boosting", "balanced_bagging"
        ],
        "regularized boosting": most_imbalanced["regularized boosting", "all"],
        "regularized boosting, bagged": most_imbalanced[
            "regularized boosting", "balanced_bagging"
        ],
    }
)
show_table(
    most_imbalanced,
    "Average precision with two classes, at a prevalence of about 1% or less.",
    index=True,
)

# %% tags=["remove-cell"]
default, default_bagged, penalized, penalized_bagged = most_imbalanced.to_numpy().T
glue_values(
    n_rarest=len(most_imbalanced), default_helped=(default_bagged > default).sum()
)
glue_values(regularized_helped=(penalized_bagged > penalized).sum())
assert list(most_imbalanced.index[default_bagged > penalized]) == ["http"], (
    "On all but http, it is better to regularize than to bag the default."
)

# %% [markdown]
# Balanced bagging improves default boosting on {glue:text}`default_helped` of these {glue:text}`n_rarest` data sets, and regularized boosting on {glue:text}`regularized_helped`. On all but `http`, it is better to regularize than to bag the default.
#
# The next tables compare all seven learners, on the two-class data sets of up to 20,000 rows.

# %% mystnb={"code_prompt_hide": "Hide the table", "code_prompt_show": "Show the table"} tags=["hide-cell"]
shared_datasets = effects.query("kind == 'two classes' and rows <= 20_000")
effects_by_learner = pool_effects(
    shared_datasets.query("metric in @GOALS and strategy in @ALTERNATIVES"),
    "strategy",
    "metric",
    "learner",
)
for title, learners in ("default", DEFAULT), ("regularized", REGULARIZED):
    means = effects_by_learner[effects_by_learner.learner.isin(learners)]
    caption = f"Gains over all rows for the {title} learners. {SIGNIFICANCE_NOTE}"
    show_table(
        format_significance(means, ["strategy", "metric"], "learner"),
        caption,
        index=True,
    )
gain = effects_by_learner.set_index(["metric", "strategy", "learner"]).sort_index()

# %% tags=["remove-cell"]
ranking = effects_by_learner.query(
    "metric == 'average_precision' and strategy in @REFITS"
)
(significant,) = ranking.query("low > 0").itertuples()
assert (significant.strategy, significant.learner) == (
    "balanced_bagging",
    "default KNN",
), "Only bagged KNN clearly gains in average precision."
glue_values(".3f", knn_bagging=significant.mean_diff)
assert gain.low["log-loss D²", "class_weight", "default forest"] > 0, (
    "Class weights improve a default forest's log loss."
)

# %% [markdown]
# Balancing happens to mend other default learners, too. Five neighbours allow only six different probabilities, and bagging them gains {glue:text}`knn_bagging` in average precision. Class weights improve a default forest's log loss.
#
# ## Class distribution, or sample size?
#
# Undersampling changes the class distribution, and it discards rows. To isolate the first, we compare it with a stratified sample of the same size, over all data sets.

# %% tags=["hide-input"]
same_size = pooling.compute_effects(scores, "strategy", "stratified").join(
    metadata, on="dataset"
)
same_size = same_size.query("strategy == 'balanced' and learner in @REGULARIZED")
same_size = same_size.query(
    "metric in ['accuracy', 'balanced_accuracy', 'roc_auc', 'log-loss D²']"
)
same_size = pool_effects(same_size, "learner", "metric")
caption = f"Gains of undersampling over a stratified sample of the same size. {SIGNIFICANCE_NOTE}"
show_table(format_significance(same_size, ["learner"], "metric"), caption, index=True)

# %% tags=["remove-cell"]
assert (same_size.query("metric in ['balanced_accuracy', 'roc_auc']").low > 0).all(), (
    "At equal sizes, undersampling gives better balanced accuracy and ROC AUC."
)
assert (same_size.query("metric in ['accuracy', 'log-loss D²']").high < 0).all(), (
    "It gives worse accuracy and probabilities."
)
glue_values(allow_half=(metadata.limit > 0.5).sum())
assert metadata.limit.max() <= 0.8, "No data set allows the usual four fifths."
glue_values(".0%", median_limit=metadata.limit.median())

# %% [markdown]
# {cite:t}`khan2022` proposes to train on equal class counts. At a fixed sample size, that gives better balanced accuracy and ROC AUC, though worse accuracy and probabilities. The discarded rows cancel the gain in ROC AUC.
#
# They are many, since no class can keep more rows than the smallest has (equation {eq}`limit`). In the median data set, at most {glue:text}`median_limit` of the rows remain for training. Only {glue:text}`allow_half` data sets allow half, and none the usual four fifths.
#
# ## Which prevalence to collect?
#
# The sample size is fixed when features are costly to measure, as in an assay. Should you then collect equal class counts?
# We take the {glue:text}`n_large` data sets with a prevalence under 10% and plenty of events. We spend a budget of rows at several prevalences, and apply the prior correction.

# %% tags=["hide-input"]
BUDGETS, PREVALENCES = [100, 300, 1000, 3000], [0.1, 0.2, 0.35, 0.5, 0.7]
BUDGET_LEARNERS = ["default logistic", "careful forest", "careful boosting"]


def run_budget(dataset, repeat):
    selected_learners = {name: LEARNERS[name] for name in BUDGET_LEARNERS}
    return benchmarks.compare_budgets(
        dataset, repeat, selected_learners, BUDGETS, PREVALENCES
    )


budget_datasets = metadata.query(
    "classes == 2 and imbalance > 9 and rare_rows >= 1050"
).index
budget_study = Study(
    "benchmark_mixes", run_budget, dataset=budget_datasets, repeat=range(2)
)

# %% mystnb={"figure": {"caption": "Mean gain over collecting at the natural prevalence, for three learners. Most of the gain comes by 20%, and the top is flat from 35% to a half. Only seven data sets can supply the largest budget.", "name": "mix-sweep"}, "image": {"alt": "Two panels of four curves, one for each budget. All rise to a prevalence of 20%, level off, and dip at 70%. Smaller budgets gain more."}} tags=["hide-input"]
budget_scores = budget_study.load_scores()
gains = pooling.compute_effects(budget_scores, "mix", 0, "budget").join(
    metadata, on="dataset"
)
gains = pool_effects(
    gains.query("mix > 0 and metric != 'roc_auc'"), "metric", "budget", "mix"
)
lines = gains.drop(columns=["low", "high"])
lines = lines.assign(rows=lines.budget.map("{:,} rows".format), mix=100 * lines.mix)
plot = figures.plot_score_lines(
    lines, "mix", "mean_diff", "rows", rows="metric", zero_line=True
)
show_figure(
    figures.apply_titles(
        plot, "Prevalence in the sample (%)", "Gain over the natural prevalence"
    )
    + scale_x_continuous(breaks=lines.mix.unique().tolist())
)

# %% [markdown]
# Events must be found before they can be collected. The table gives how many rows must be *screened* for their class, in the median data set.

# %% tags=["hide-input"]
screening_scores = (
    budget_scores.query("budget == 1000 and mix > 0").groupby("mix").screened.median()
)
tradeoff = gains.query("budget == 1000").pivot(
    index="mix", columns="metric", values="mean_diff"
)
tradeoff = tradeoff.add_prefix("gain in ").rename(
    columns=lambda name: name.replace("_", " ")
)
tradeoff.insert(0, "rows screened", screening_scores.round(-2).astype(int))
tradeoff = tradeoff.rename("{:.0%}".format).rename_axis("prevalence")
show_table(tradeoff, "Screening and gains, for a budget of 1,000 rows.", index=True)

# %% tags=["remove-cell"]
budget_study.refit(dataset="german_hospital")
gains_by_prevalence = gains.pivot_table("mean_diff", ["metric", "budget"], "mix")
assert gains_by_prevalence.idxmax(axis=1).isin([0.35, 0.5]).all(), (
    "The best prevalence is from 35% to a half."
)
assert (gains_by_prevalence[0.35] - gains_by_prevalence[0.5]).abs().max() < 0.01, (
    "The top is flat between those."
)
gain_fraction = gains_by_prevalence[0.2] / gains_by_prevalence.max(axis=1)
glue_values(
    n_large=len(budget_datasets),
    gain_at_20_percent=f"{gain_fraction.min():.0%} to {gain_fraction.max():.0%}",
)
assert budget_scores.query("budget == 3000").dataset.nunique() == 7, (
    "Seven sets can supply the largest budget."
)

# %% [markdown]
# Equal class counts are safe, but more than you need. One event in five rows brings {glue:text}`gain_at_20_percent` of the best gain, for two fifths of the screening.
# Whatever you collect, give the model the prevalence of deployment. Here that is 2%, and the sample's is 20%:

# %%
X, y = make_classification(1000, weights=[0.8], random_state=0)
model = with_strategy(
    RareEventClassifier(), "min_cost", costs={1: 10}, shares={1: 0.02}
)
model = model.fit(X, y)

# %% [markdown]
# ## Does the advice hold on other data?
#
# Advice that is read off these data sets is bound to do well on them. So we form it on a random half of the sources, and score it on the other half.

# %% mystnb={"code_prompt_hide": "Hide the table", "code_prompt_show": "Show the table"} tags=["hide-cell"]
GOAL_METRICS = {
    "fewest errors": ("accuracy", "accuracy"),
    "ranking": ("average_precision", "roc_auc"),
    "probabilities": ("log-loss D²", "log-loss D²"),
    "known costs": ("relative cost reduction", "relative cost reduction"),
    "recall in every class": ("balanced_accuracy", "balanced_accuracy"),
    "macro F1": ("f1_macro", "f1_macro"),
}
held_out = {}
for goal, metrics in GOAL_METRICS.items():
    for kind, metric in zip(["two", "many"], metrics, strict=True):
        rows = regularized_effects[
            (regularized_effects.kind == f"{kind} classes")
            & (regularized_effects.metric == metric)
        ]
        halvings = pooling.validate_advice(rows, 200)
        first_halving = halvings.iloc[0]
        held_out[goal, kind] = {
            "advice": STRATEGIES[first_halving.advised].title,
            "gain over all rows": first_halving.gain,
            "loss to the best": first_halving.to_best,
            "the same, mean of 200 halves": halvings.to_best.mean(),
        }
held_out = pd.DataFrame.from_dict(held_out, orient="index").rename_axis(
    ["goal", "classes"]
)
show_table(
    held_out, "Advice from half of the sources, scored on the other half.", index=True
)

# %% tags=["remove-cell"]
assert list(held_out.advice) == [
    *["all rows"] * 6,
    *["least expected cost"] * 2,
    *["balanced bagging", "class weights"],
    *["class weights", "SMOTE"],
], "The closing table names each of these strategies."
glue_values(".3f", max_loss=held_out["loss to the best"].max())

# %% [markdown]
# There it loses at most {glue:text}`max_loss`, in its goal's metric, to the best strategy. [The closing table](advice-by-goal) follows it, but for recall puts threshold moving first, which keeps the probabilities.
#
# We had seen scores on {glue:text}`n_seen` data sets before we fixed the protocol. On the others, undersampling adds {glue:text}`held_out_balanced` to balanced accuracy, and threshold moving {glue:text}`held_out_prior`.
# No clear effect is reversed there, nor in three other sensitivity analyses.

# %% mystnb={"code_prompt_hide": "Hide the table", "code_prompt_show": "Show the table"} tags=["hide-cell"]
choices = {
    "all data sets": alternatives,
    "not seen before": alternatives[~alternatives.dataset.isin(sets.PILOT_DATASETS)],
    "no synthetic data": alternatives.query("synthetic == ''"),
    "few duplicates": alternatives.query("repeated <= 0.1"),
    "each its own source": alternatives.assign(family=alternatives.dataset),
}
subset_effects = pd.concat(rows.assign(sets=name) for name, rows in choices.items())
subset_effects = pool_effects(subset_effects, "strategy", "metric", "sets")
for metric, means in subset_effects.groupby("metric", sort=False):
    metric_title = metric.replace("_", " ")
    caption = f"Gains in {metric_title} with two classes, for five choices of data sets. {SIGNIFICANCE_NOTE}"
    show_table(format_significance(means, ["strategy"], "sets"), caption, index=True)

# %% tags=["remove-cell"]
clear_effects = subset_effects.query(
    "sets == 'all data sets' and (low > 0 or high < 0)"
)
paired = subset_effects.merge(
    clear_effects, on=["strategy", "metric"], suffixes=("", "_all")
)
assert (paired.mean_diff * paired.mean_diff_all > 0).all(), (
    "No clear effect is reversed by another choice of sets."
)
held_out_effects = subset_effects.query(
    "sets == 'not seen before' and metric == 'balanced_accuracy'"
)
held_out_effects = held_out_effects.set_index("strategy").mean_diff
glue_values(
    ".3f",
    held_out_balanced=held_out_effects["balanced"],
    held_out_prior=held_out_effects["prior_corrected"],
)
glue_values(n_seen=len(sets.PILOT_DATASETS))

# %% [markdown]
# Still, the data sets are a convenience sample, few have a prevalence under 1%, and the large ones are tested on one fold. No split is by time, and we tried one cost and tuned one learner.

# %% mystnb={"code_prompt_hide": "Hide the table", "code_prompt_show": "Show the table"} tags=["hide-cell"]
effects_by_dataset = regularized_effects.query(
    "metric == 'balanced_accuracy'"
).pivot_table("effect", "dataset", "strategy")
listing = metadata[["rows", "classes", "rare_rows"]].astype(int)
listing.columns = ["rows", "classes", "smallest class"]
listing[["undersampling", "threshold moving"]] = effects_by_dataset[
    ["balanced", "prior_corrected"]
]
show_table(
    listing,
    "Every data set, with the regularized learners' mean gains in balanced accuracy.",
    index=True,
)

# %% [markdown]
# ## Compared with earlier work
#
# Earlier comparisons agree that balancing harms probabilities, and helps weak learners more than strong ones.
#
# <details><summary>The studies, one by one</summary>
#
# Going by their abstracts:
#
# - {cite:t}`weiss2003` fixed the training size, and found for decision trees that the natural class distribution does well on error rate, and a balanced one on ROC AUC. We agree on both.
# - {cite:t}`goorbergh2022` found that resampling miscalibrates logistic regression without raising its ROC AUC, and that threshold moving gives the same recall without that harm. {cite:t}`carriero2025` found the miscalibration for other learners, in simulations. We see it on real data, except where the probabilities were already poor.
# - {cite:t}`elor2022` found that balancing helps weak learners and not strong ones, and {cite:t}`sakho2024` that no rebalancing is competitive once a learner is tuned. In our average precision, only bagged KNN clearly gains.
# - {cite:t}`liu2025climb` compared 29 methods on 73 data sets, and report the limits of plain rebalancing and the strength of ensembles. Balanced bagging beats a single undersample here too, but its lead over threshold moving is slight.
# - [TILBench](https://arxiv.org/abs/2605.14915) compared over 40 methods on 57 data sets, and found none best everywhere. Nor is any here.
# - {cite:t}`kovacs2019` compared 85 oversamplers on 104 data sets. We ran only the original SMOTE.
#
# </details>
#
# (advice-by-goal)=
# ## What to do
#
# First choose a learner that your events can support. With tens of them, that matters more than any strategy: use `RareEventClassifier`, which [the chapter on training](training) tests and this study does not. Then pass your goal's strategy to `with_strategy`.
#
# | Your goal | The strategy, and its conditions |
# |---|---|
# | Least cost | `"min_cost"`, with your costs. With two classes, `"tuned_threshold"` does as well, and better for default trees or KNN |
# | Good ranking, or usable probabilities | `"all"`. With few events, [tune the learner](training) and do not resample |
# | Fewest errors | `"all"`. But accuracy can hide that no event is found |
# | High recall in every class | `"prior_corrected"`, which is threshold moving. Balanced bagging, or with many classes `"class_weight"`, gains slightly more, but spoils the probabilities |
# | Macro F1 | `"class_weight"`, for a small gain. SMOTE is slightly ahead, with two classes or many |
#
# `RareEventClassifier` refuses SMOTE and balanced bagging, which would leak into its inner folds.
# If a forest or histogram boosting is too slow, [use `Downsampled`](discarding).
# If rows are costly, make a fifth to a half of them events, and pass `shares`.
# Since data sets differ, [check on your own](trust.ipynb#the-interval-on-a-difference).

# %% tags=["remove-cell"]
for strategy in "all", "prior_corrected", "class_weight", "tuned_threshold":
    with_strategy(RareEventClassifier(), strategy).fit(X[:200], y[:200])
for _, kind_gains in effects_by_kind.groupby("kind", observed=True):
    gains_by_metric = kind_gains.set_index(["metric", "strategy"]).mean_diff
    f1 = gains_by_metric["f1_macro"]
    assert 0 < f1["smote"] - f1["class_weight"] < 0.01, "SMOTE is slightly ahead."
    shortfall = (
        gains_by_metric["balanced_accuracy"].max()
        - gains_by_metric["balanced_accuracy", "prior_corrected"]
    )
    assert 0 < shortfall < 0.01, "The best strategy gains slightly more recall."
threshold_gain = (
    gain.mean_diff["relative cost reduction", "tuned_threshold"]
    - gain.mean_diff["relative cost reduction", "min_cost"]
)
assert (
    threshold_gain[["default boosting", "default forest", "default KNN"]] > 0.02
).all(), "The tuned threshold is better for default trees or KNN."
