# ---
# jupyter:
#   downloads:
#   - customers
#   jupytext:
#     formats: ipynb,py:percent
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Does the gain survive a fair test?
#
# The paper's tables favour the balanced split. Does it train a better model?
# On these data it does not. **The gain comes from the test set.**
#
# At a train ratio of 0.9, the forest seems to gain {glue:text}`forest_gain` in accuracy.
# Of that, {glue:text}`forest_mix` is there because the balanced split leaves a test set with an easier [class distribution](../book/glossary.md#prevalence).
# When both models are scored on the same rows, the difference is {glue:text}`forest_fair`, with a 95% confidence interval from {glue:text}`forest_fair_low` to {glue:text}`forest_fair_high`.
#
# ## Each split has its own test set
#
# A split decides two things: what to train on, and what to test on.
# The balanced split takes equally from every class for training, so the imbalance concentrates in the test rows.

# %%
import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.metrics import get_scorer, recall_score
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder, StandardScaler

from helpers import (
    audit_split,
    balanced_split,
    compare_splits,
    plots,
    published,
    summarize_splits,
)
from studies import datasets, figures, glue_values, show_figure, show_table
from studies.store import Study

RATIOS = published.TRAIN_RATIOS

# %%
X, y = datasets.load_customers()
train, test = published.make_paper_split(y, "balanced", 0.9)
test_counts = y.iloc[test].value_counts().sort_index().to_frame("test rows")
show_table(
    test_counts, "The balanced split's test set at a train ratio of 0.9.", index=True
)

# %% [markdown]
# The four segments are nearly equal in the data, yet here D has ten times the test rows of B.

# %% mystnb={"figure": {"caption": "The class distribution of the balanced split's test set. Class D dominates it as the train ratio rises. A and C are almost equally common, so they share a line.", "name": "test-mix"}, "image": {"alt": "Proportion of the test set against train ratio. D rises from 0.31 to 0.56, B falls from 0.21 to 0.05, and the line for A and C falls slightly."}} tags=["hide-input"]
test_indices = {
    ratio: published.make_paper_split(y, "balanced", ratio)[1] for ratio in RATIOS
}
test_distribution = pd.DataFrame(
    {
        ratio: y.iloc[rows].value_counts(normalize=True)
        for ratio, rows in test_indices.items()
    }
)
lines = test_distribution.loc[["A", "B", "D"]].rename({"A": "A and C, each"}).T.stack()
lines = lines.rename_axis(["ratio", "label"]).reset_index(name="proportion")
lines = figures.plot_score_lines(lines, "ratio", "proportion", "label")
show_figure(figures.apply_titles(lines, "Train ratio", "Proportion of the test set"))

# %% [markdown]
# `audit_split` checks any split for the usual faults, and flags the paper's only for its class distribution.

# %% tags=["wrap"]
audit = audit_split(y, train, test)
show_table(
    audit[~audit.ok], "The check that the balanced split fails at a ratio of 0.9."
)

# %% tags=["remove-cell"]
assert audit.query("not ok").check.tolist() == ["test mix like the data's"], (
    "The audit flags the class distribution, and nothing else."
)
assert (test_distribution.loc["A"] - test_distribution.loc["C"]).abs().max() < 0.003, (
    "A and C are almost equally common, so they share a line."
)
assert round(test_distribution.at["D", 0.9] / test_distribution.at["B", 0.9]) in (
    10,
    11,
), "D has ten times the test rows of B."

# %% [markdown]
# ## Why the class distribution moves the score
#
# A class's [recall](../book/glossary.md#recall) is the proportion of its rows that a model gets right.
# Accuracy is the mean of the recalls, weighted by the test set's class distribution.
# So a test set with more of an easy class gives the same model a higher accuracy.
#
# We keep the paper's two learners, [KNN](../book/glossary.md#knn) with three neighbours and a random forest.
# One thing changes: a pipeline imputes missing values and encodes categories, from training rows only.


# %%
def build_pipeline(*steps, excluded_columns=()):
    numeric_columns = X.select_dtypes("number").columns
    encoder = OrdinalEncoder(
        handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-1
    )
    preprocessor = make_column_transformer(
        (
            SimpleImputer(strategy="most_frequent"),
            list(numeric_columns.drop(list(excluded_columns))),
        ),
        (encoder, list(X.columns.drop(numeric_columns))),
    )
    return make_pipeline(preprocessor, *steps)


# %% [markdown]
# Here is one forest, trained on an ordinary stratified split, with its recall in each class.

# %%
train, test = published.make_paper_split(y, "stratified", 0.8)
model = build_pipeline(RandomForestClassifier(random_state=0))
model.fit(X.iloc[train], y.iloc[train])
recall = recall_score(y.iloc[test], model.predict(X.iloc[test]), average=None)

# %% tags=["hide-input"]
class_recalls = {
    "recall": pd.Series(recall, model.classes_),
    "proportion of the data": y.value_counts(normalize=True),
    "proportion of the balanced split's test set": test_distribution[0.9],
}
class_recalls = pd.DataFrame(class_recalls).rename_axis("class")
show_table(
    class_recalls,
    "One forest's recall in each class, and two class distributions.",
    2,
    index=True,
)

# %% tags=["remove-cell"]
assert class_recalls.recall.idxmax() == "D" and class_recalls.recall.idxmin() == "B", (
    "D is the easiest class, and B the hardest."
)
weighted = class_recalls.iloc[:, 1:].T @ class_recalls.recall
glue_values(".3f", one_at_data=weighted.iloc[0], one_at_leftover=weighted.iloc[1])

# %% [markdown]
# D is by far the easiest class and B the hardest, and the balanced split tests on many of D and few of B.
# Weight these four recalls by the data's proportions, and the accuracy is {glue:text}`one_at_data`.
# Weight them by the last column, and it is {glue:text}`one_at_leftover`, although not one prediction has changed and this forest was never balanced.
#
# ## The gain, taken apart
#
# One forest could be luck. So besides the paper's two learners, our study has four variants, with features scaled or the customer's `ID` left out.
# Each runs 30 times, with fresh splits, at each of the nine ratios.

# %%
knn, forest = KNeighborsClassifier(3), RandomForestClassifier()
PAPER_LEARNERS = {"KNN": build_pipeline(knn), "forest": build_pipeline(forest)}
LEARNERS = {
    **PAPER_LEARNERS,
    "KNN, no ID": build_pipeline(knn, excluded_columns=["ID"]),
    "KNN, scaled": build_pipeline(StandardScaler(), knn),
    "KNN, scaled, no ID": build_pipeline(
        StandardScaler(), knn, excluded_columns=["ID"]
    ),
    "forest, no ID": build_pipeline(forest, excluded_columns=["ID"]),
}
design = {"learner": LEARNERS, "train_ratio": RATIOS, "repeat": range(30)}

# %% [markdown]
# Each run makes a balanced and a stratified split, and scores each model twice: with its test rows weighted to the class distribution of the *data*, and to that of the *leftover* rows, the balanced split's test set.


# %% tags=["hide-input"]
def make_weighted_scorer(metric, counts):
    def score_weighted(model, features, labels):
        labels = pd.Series(labels)
        weights = labels.map(counts / labels.value_counts())
        return get_scorer(metric)(model, features, labels, sample_weight=weights)

    return score_weighted


def score_on_own_tests(learner, train_ratio, repeat):
    rows = np.arange(len(y))
    splits = {
        "balanced": balanced_split(y, train_ratio, random_state=repeat),
        "stratified": train_test_split(
            rows, train_size=train_ratio, stratify=y, random_state=repeat
        ),
    }
    y_remainder = y.iloc[splits["balanced"][1]]
    distributions = {"data": y.value_counts(), "leftover": y_remainder.value_counts()}
    metrics = {
        f"{name} {metric}": make_weighted_scorer(metric, counts)
        for name, counts in distributions.items()
        for metric in ("accuracy", "f1_weighted")
    }
    options = {"strategies": ["all"], "metrics": metrics, "random_state": repeat}
    scores = pd.concat(
        compare_splits(
            X, y, {learner: LEARNERS[learner]}, cv=[split_indices], **options
        ).assign(split=split)
        for split, split_indices in splits.items()
    )
    scores[["mix", "metric"]] = scores.metric.str.split(expand=True)
    return scores[["split", "mix", "n_train", "n_test", "metric", "value", "note"]]


own_study = Study("customers_own_tests", score_on_own_tests, **design)
own_scores = own_study.load_scores()

# %% [markdown]
# Write $B$ and $S$ for the scores of the balanced and the stratified model.
# The paper compares $B$ at the leftover distribution with $S$ at the data's.
# Add and subtract $B_\text{data}$, and that gain falls into two parts:
#
# $$
# \begin{aligned}
# \text{gain} &= B_\text{leftover} - S_\text{data} \\
# &= \underbrace{B_\text{leftover} - B_\text{data}}_\text{test distribution} \\
# &\quad + \underbrace{B_\text{data} - S_\text{data}}_\text{model} .
# \end{aligned}
# $$
#
# In the first part only the class distribution changes, and in the second only the model.
# If balancing trained a better model, the second part would show it.

# %% mystnb={"figure": {"caption": "The paper's gain and its two parts, as means of 30 repeats. The part due to the test distribution tracks the whole, and the part due to the model stays near zero.", "name": "gain-parts"}, "image": {"alt": "Four panels, for two learners and two metrics. The whole gain and its test-distribution part rise together with the train ratio. The model part is flat near zero."}} tags=["hide-input"]
means = own_scores.pivot_table(
    "value", ["metric", "learner", "train_ratio"], ["split", "mix"]
)
B, S = means["balanced"], means["stratified"]
parts = {
    "whole gain": B.leftover - S.data,
    "test distribution": B.leftover - B.data,
    "model": B.data - S.data,
}
parts = pd.DataFrame(parts).rename_axis(columns="part")
lines = parts.stack().rename("gain").reset_index().query("learner in @PAPER_LEARNERS")
lines = figures.plot_score_lines(
    lines,
    "train_ratio",
    "gain",
    "part",
    rows="metric",
    columns="learner",
    zero_line=True,
)
show_figure(figures.apply_titles(lines, "Train ratio", "Balanced minus stratified"))

# %% tags=["remove-cell"]
own_study.refit(stratify="learner", train_ratio=0.5)
forest_parts = parts.loc["accuracy", "forest", 0.9]
assert (
    forest_parts["whole gain"]
    == parts.loc["accuracy", list(PAPER_LEARNERS), :]["whole gain"].max()
), "The forest at 0.9 gains most."
glue_values(
    ".3f",
    forest_gain=forest_parts["whole gain"],
    forest_mix=forest_parts["test distribution"],
)
model_part = parts.loc[:, list(PAPER_LEARNERS), :].model
glue_values("+.3f", model_low=model_part.min(), model_high=model_part.max())

# %% [markdown]
# It does not. Over both learners, both metrics and all nine ratios, the model's part lies between {glue:text}`model_low` and {glue:text}`model_high`.
# The largest gain in accuracy is the forest's at 0.9, {glue:text}`forest_gain`, of which the test distribution accounts for {glue:text}`forest_mix`.
#
# ## The same test rows for everyone
#
# Weighting only estimates the score at another distribution. So now we hold out one stratified test set first, and train on the remaining rows.
# We compare seven [strategies](../book/glossary.md#strategy):
#
# | Strategy | In code | What it trains on |
# |---|---|---|
# | All rows | `all` | The remaining rows as they are. This is the paper's stratified split |
# | [Random undersampling](../book/glossary.md#random-undersampling) | `balanced` | As many rows of each class as the smallest has |
# | As few rows, stratified | `stratified` | As few rows as undersampling, in the data's class distribution |
# | As few rows, at random | `random` | The same number again, drawn with no regard to class |
# | Class weights | `class_weight` | All rows, each class weighted by the inverse of its count |
# | [SMOTE](../book/glossary.md#smote) | `smote` | All rows, plus synthetic ones up to equal counts |
# | [Threshold moving](../book/glossary.md#threshold-moving) | `prior_corrected` | All rows; it then picks the class whose probability is highest relative to its prevalence |
#
# The two with "as few rows" are *controls*. They show what the loss of rows costs by itself.
#
# `compare_splits` does the holding out, fitting and scoring, and `summarize_splits` subtracts the score of all rows, test set by test set.
# Here is one plain call, with KNN and ten test sets.

# %%
SAMPLING_STRATEGIES = ["all", "balanced", "stratified", "random"]
STRATEGIES = [*SAMPLING_STRATEGIES, "class_weight", "smote", "prior_corrected"]
options = {"strategies": STRATEGIES, "metrics": ["accuracy"], "random_state": 0}
scores = compare_splits(X, y, {"KNN": PAPER_LEARNERS["KNN"]}, **options)
knn_summary = summarize_splits(scores)
columns = ["strategy", "mean", "mean_diff", "low", "high"]
show_table(
    knn_summary[columns], "KNN's accuracy under each strategy, on ten shared test sets."
)

# %% [markdown]
# The *difference* is a strategy's accuracy minus that of all rows, and `low` to `high` is its 95% interval.
# The interval allows for the overlap between repeats; [a later chapter](trust) measures its [coverage](../book/glossary.md#coverage).
# KNN takes no class weights, so that line is empty. No interval lies above zero, and that of undersampling lies below.
#
# The study makes the same call for every learner, ratio and repeat.
# Since the test set is held out first, undersampling gets up to 8% fewer rows than in the paper. The weighting above had the paper's exact training sizes but different test rows, so the two checks complement each other.


# %%
def score_on_shared_test(learner, train_ratio, repeat):
    return compare_splits(
        X,
        y,
        {learner: LEARNERS[learner]},
        train_ratio=train_ratio,
        repeats=1,
        strategies=STRATEGIES if learner in PAPER_LEARNERS else ["all", "balanced"],
        random_state=repeat,
    )


shared_study = Study("customers_shared_test", score_on_shared_test, **design)
shared_scores = shared_study.load_scores()
summary = summarize_splits(shared_scores)

# %% mystnb={"figure": {"caption": "Each strategy's score minus that of all rows, on shared test rows at a train ratio of 0.8. Bars are 95% intervals, and right of the line is better. No bar lies wholly on that side.", "name": "customers-strategies"}, "image": {"alt": "Two panels, for accuracy and weighted F1, with intervals for six strategies and two learners. All intervals contain zero or lie to its left."}} tags=["hide-input"]
comparison_rows = summary.query("learner in @PAPER_LEARNERS and strategy != 'all'")
plotted_rows = comparison_rows.query(
    "train_ratio == 0.8 and metric in ['accuracy', 'f1_weighted']"
)
show_figure(plots.differences(plotted_rows, x_label="Difference from all rows"))

# %% [markdown]
# A gain might appear elsewhere, so we add six metrics.
# Two judge decisions, and count every class equally: [balanced accuracy](../book/glossary.md#balanced-accuracy) and [macro F1](../book/glossary.md#f1).
# [ROC AUC](../book/glossary.md#roc-auc) and [average precision](../book/glossary.md#average-precision) judge the ranking of the rows, and the [Brier score](../book/glossary.md#brier-score) and [log loss](../book/glossary.md#log-loss) the probabilities.
#
# Nine ratios, eight metrics and two learners make {glue:text}`comparisons` comparisons for each strategy. We count the intervals that lie wholly above or below zero.
# Some comparisons have no interval: KNN takes no class weights, and threshold moving changes only decisions, so its four scores for ranking and probabilities equal those of all rows.


# %% tags=["hide-input"]
def count_outcomes(rows):
    counts = {
        "clearly better": rows.low > 0,
        "clearly worse": rows.high < 0,
        "unclear": (rows.low <= 0) & (rows.high >= 0),
        "no interval": rows.low.isna(),
    }
    return pd.DataFrame(counts).groupby(rows.strategy, sort=False).sum()


counts = count_outcomes(comparison_rows)
show_table(counts, "Comparisons with all rows, counted by their outcome.", index=True)

# %% tags=["remove-cell"]
shared_study.refit(stratify="learner", train_ratio=0.5)
assert knn_summary.set_index("strategy").high["balanced"] < 0, (
    "Undersampling's interval lies below zero."
)
assert not (knn_summary.low > 0).any() and not (plotted_rows.low > 0).any(), (
    "No interval lies above zero."
)
undersampling_rows = comparison_rows.query(
    "strategy == 'balanced' and metric == 'accuracy'"
)
forest_row = undersampling_rows.query(
    "learner == 'forest' and train_ratio == 0.9"
).iloc[0]
glue_values("+.3f", forest_fair=forest_row.mean_diff, forest_fair_low=forest_row.low)
glue_values("+.3f", forest_fair_high=forest_row.high)
glue_values(".3f", max_accuracy_gain=undersampling_rows.high.max())
equal_size = summarize_splits(
    shared_scores.query("learner in @PAPER_LEARNERS"), baseline="stratified"
)
equal_size = count_outcomes(equal_size).loc["balanced"]
assert equal_size["clearly better"] == 0, (
    "Undersampling is in no comparison clearly better than the stratified control."
)
glue_values(worse_than_control=equal_size["clearly worse"])
assert not counts["clearly better"].any(), (
    "No strategy is clearly better than training on all rows."
)
assert counts["no interval"].tolist() == [0, 0, 0, 72, 0, 72], (
    "Only KNN's weights and threshold moving lack intervals."
)
(comparisons,) = set(counts.sum(axis=1))
glue_values(worse_smote=counts.at["smote", "clearly worse"])
glue_values(worse_threshold=counts.at["prior_corrected", "clearly worse"])
glue_values(worse=counts.at["balanced", "clearly worse"], comparisons=comparisons)
assert 1 - y.value_counts().min() / (len(y) / 4) < 0.08, (
    "Undersampling gets up to 8% fewer rows than in the paper."
)

# %% [markdown]
# No strategy is ever clearly better than training on all rows. The forest's gain in accuracy at 0.9 is now {glue:text}`forest_fair`.
# Undersampling is clearly worse in {glue:text}`worse` comparisons, SMOTE in {glue:text}`worse_smote`, and threshold moving in {glue:text}`worse_threshold`.
# Against the stratified control, undersampling is clearly worse in {glue:text}`worse_than_control`, and clearly better in none.
# The intervals are narrow: none allows undersampling a gain in accuracy above {glue:text}`max_accuracy_gain`.
#
# ## Could ID or scaling be to blame?
#
# Two of the paper's choices might mask a real gain. The customer's `ID` is one of the features, and no feature is scaled.
# `ID` spans thousands of values and no other feature a hundred, so for KNN it all but decides who is a neighbour.
# The four variants change one or both. Here is their accuracy at a ratio of 0.9, beside the balanced split's gain under both ways of testing.

# %% tags=["hide-input"]
max_ratio_summary = summary.query("metric == 'accuracy' and train_ratio == 0.9")
max_ratio_summary = max_ratio_summary.set_index(["strategy", "learner"])
variants = {
    "accuracy with all rows": max_ratio_summary.loc["all", "mean"],
    "gain on own test sets": parts.loc["accuracy", :, 0.9]["whole gain"],
    "gain on shared rows": max_ratio_summary.loc["balanced", "mean_diff"],
}
variants = pd.DataFrame(variants).sort_index()
caption = "Accuracy, and the balanced split's gain in it, at a train ratio of 0.9."
show_table(variants, caption, index=True)

# %% tags=["remove-cell"]
other_features_max = X.select_dtypes("number").drop(columns="ID").max().max()
assert np.ptp(X.ID) > 1000 and other_features_max < 100, (
    "ID spans thousands of values, and no other feature a hundred."
)
id_only_model = KNeighborsClassifier(3).fit(X.iloc[train][["ID"]], y.iloc[train])
glue_values(".0%", id_alone=id_only_model.score(X.iloc[test][["ID"]], y.iloc[test]))
glue_values(".0%", largest=(y == "D").mean())
accuracy = variants.iloc[:, 0]
assert accuracy.filter(like="KNN").idxmin() == "KNN", (
    "KNN does better without ID, and better with scaling."
)
assert accuracy.filter(like="KNN").idxmax() == "KNN, scaled, no ID", (
    "KNN does best with both."
)
assert accuracy["forest, no ID"] < accuracy["forest"], (
    "The forest does worse without ID."
)

# %% [markdown]
# Both choices matter to the scores. KNN does better without `ID`, better with scaling, and best with both.
# The forest does worse without `ID`, because it is not noise: alone, it predicts {glue:text}`id_alone` of the test rows, where the largest class is {glue:text}`largest`.
# A customer number is unlikely to generalize to new customers, so that part of the accuracy may be optimistic.
#
# Neither matters to the conclusion. Every variant shows the paper's gain at high ratios, and none has a clear gain on shared rows at any ratio.

# %% mystnb={"figure": {"caption": "The balanced split's gain in accuracy, as means of 30 repeats. With or without ID and scaling, it grows with the ratio only when each split has its own test set.", "name": "variant-gains"}, "image": {"alt": "Two panels with a line for each of six learners. On their own test sets, all lines rise with the train ratio. On shared test rows, all stay near zero."}} tags=["hide-input"]
undersampling_gains = summary.query("metric == 'accuracy' and strategy == 'balanced'")
gains = {
    "own test sets": parts.loc["accuracy"]["whole gain"],
    "shared test rows": undersampling_gains.set_index(
        ["learner", "train_ratio"]
    ).mean_diff,
}
gains = pd.concat(gains, names=["test"]).rename("gain").reset_index()
lines = figures.plot_score_lines(
    gains, "train_ratio", "gain", "learner", columns="test", zero_line=True
)
show_figure(figures.apply_titles(lines, "Train ratio", "Gain in accuracy"))

# %% tags=["remove-cell"]
high_ratio_gains = gains.query("test == 'own test sets' and train_ratio >= 0.8")
assert (undersampling_gains.low < 0).all() and (high_ratio_gains.gain > 0).all(), (
    "Every variant shows the paper's gain, and none a clear one on shared rows."
)
assert (variants["gain on own test sets"] > 0.02).all(), (
    "Every variant shows the paper's gain at a ratio of 0.9."
)
gains_by_ratio = gains.pivot_table("gain", ["test", "learner"], "train_ratio")
gain_increase = gains_by_ratio[0.9] - gains_by_ratio[0.5]
assert (gain_increase["own test sets"] > 0.02).all(), (
    "On own test sets, the gain grows with the ratio."
)
assert (gain_increase["shared test rows"].abs() < 0.01).all(), (
    "On shared test rows, it does not."
)

# %% [markdown]
# ## Verdict
#

# %% mystnb={"figure": {"caption": "The balanced split's gain in accuracy, with 95% intervals. It appears at high ratios when each split is scored on its own test set, and is gone when both are scored on the same rows.", "name": "headline-figure"}, "image": {"alt": "Gain in accuracy against train ratio, for KNN and the forest. Scored as in the paper it rises with the ratio; on shared test rows it stays near zero."}} tags=["hide-input"]
paper_protocol_scores = own_scores.query(
    "(split == 'balanced') == (mix == 'leftover')"
).drop(columns="mix")
paper_protocol_scores = paper_protocol_scores.rename(columns={"split": "strategy"})
paper_protocol_scores["test_share"] = 1 - paper_protocol_scores.train_ratio
summaries = {
    "own test sets, as in the paper": summarize_splits(
        paper_protocol_scores, baseline="stratified"
    ),
    "shared test rows": summary,
}
lines = pd.concat(summaries, names=["test", "row"]).reset_index()
lines = lines.query(
    "learner in @PAPER_LEARNERS and strategy == 'balanced' and metric == 'accuracy'"
)
lines = figures.plot_score_lines(
    lines, "train_ratio", "mean_diff", "test", columns="learner", zero_line=True
)
show_figure(figures.apply_titles(lines, "Train ratio", "Gain in accuracy"))

# %% [markdown]
# The paper's measurements are right, and its method does what it says.
# But the comparison changes the test along with the training, and the test accounts for the gain. That is easy to overlook, and the author's published code made it possible to find.
#
# ## What to do
#
# Set the test rows apart first, with the class distribution of deployment, as [folds or a holdout](holdout_or_folds) do. If you balance at all, balance only what remains.
#
# These data are barely imbalanced, so they cannot show whether balancing *ever* helps. [The next chapter](when_it_helps) asks that.
