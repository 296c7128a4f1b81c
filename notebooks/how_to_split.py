# ---
# jupyter:
#   downloads:
#   - german_hospital
#   - beijing_smog
#   jupytext:
#     formats: ipynb,py:percent
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # How to split
#
# When one class is rare, how should you split your data? We call its rows [events](../book/glossary.md#event). There are five steps:
#
# 1. **Test every event**, by five-fold cross-validation. Report each score with its interval.
# 2. **Split before anything else.** Test at the [prevalence](../book/glossary.md#prevalence) of deployment.
# 3. **Keep groups together, and time in order.**
# 4. **Train a tuned learner on all rows**, without balancing the classes.
# 5. **Decide by costs.**
#
# Each step prevents a mistake. We make most of them once, and cite what they cost [over a hundred data sets](mistakes), in [average precision](../book/glossary.md#average-precision).
# The example is a German health survey, which followed people for up to five years. We predict whether a person spends a night in hospital in a given year.

# %%
import pandas as pd
from imblearn.under_sampling import RandomUnderSampler
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from helpers import (
    RareEventClassifier,
    audit_split,
    forward_splits,
    holdout_split,
    prepare_features,
    score_model,
    with_strategy,
)
from studies import glue_values, sets, show_table

X, y, person = sets.load_task("german_hospital")
print(f"{len(y):,} rows of {len(set(person)):,} people; {y.mean():.1%} are stays.")

# %% [markdown]
# ## Test every event
#
# *Recall* is the proportion of the events that a model finds, so only the tested events tell you anything about it. *Precision* is the proportion of its alarms that are right.
# **The mistake** is to trust one test set that holds a handful of events.
#
# With `cv=5`, `score_model` cuts the rows into five [folds](../book/glossary.md#fold), predicts each by a model of the other four, and scores all the predictions together. Each score has its 95% confidence interval, from `low` to `high`.
# `RareEventClassifier` takes the raw table, and tunes itself. The model raises an alarm where that pays, if missing a stay, class 1, costs `MISS_COST` false alarms.

# %%
MISS_COST = 5
model = with_strategy(RareEventClassifier(), "min_cost", costs={1: MISS_COST})
options = {"cv": 5, "metrics": ["recall", "precision"], "random_state": 0}
scores = score_model(model, X, y, groups=person, **options)
show_table(scores.drop(columns="note"), "The model's scores, from five folds.")
model = model.fit(X, y, groups=person)  # the model that these scores are for

# %% tags=["remove-cell"]
from studies import design_results

reports = design_results.load_errors().query("rare == 30 and metric == 'recall'")
error = design_results.summarize_errors(reports, "design").error
glue_values(".2f", by_holdout=error["holdout 0.8"], by_folds=error["5 folds, pooled"])

# %% [markdown]
# This survey has many stays. With only 30, the recall from holding out a fifth has an [RMSE](../book/glossary.md#rmse) of {glue:text}`by_holdout`, and that from five folds of {glue:text}`by_folds`. [The next chapter](holdout_or_folds) measures that.
#
# ## Split before anything else
#
# Test rows stand in for the future, so nothing may be learnt from them, and they must look like it. Put every step that learns from the data, such as scaling, selecting features or tuning, inside the model, where each fold repeats it.
# **The mistake** is to balance the whole sample, and split afterwards. From here on we use plain logistic regression, which is quick, and safe with this many stays. `prepare_features` imputes, scales and encodes for it.

# %%
learner = make_pipeline(prepare_features(), LogisticRegression())
X_balanced, y_balanced = RandomUnderSampler(random_state=0).fit_resample(X, y)
unweighted_scores = score_model(learner, X_balanced, y_balanced, **options)
weighted_scores = score_model(
    learner, X_balanced, y_balanced, shares={1: y.mean()}, **options
)
unweighted_scores, weighted_scores = (
    score_table.set_index("metric").value
    for score_table in (unweighted_scores, weighted_scores)
)
print(
    f"Precision: {unweighted_scores.precision:.2f} as tested, {weighted_scores.precision:.2f} weighted."
)

# %% tags=["remove-cell"]
from studies import mistake_costs

assert unweighted_scores.precision > 3 * weighted_scores.precision, (
    "The precision is several times too high."
)
measured_effects = mistake_costs.load_effects().query("metric == 'average_precision'")
mean = mistake_costs.compute_pooled_effect("overstated", measured_effects, "procedure")
mean = mean.set_index("procedure").mean_diff
optimism_by_dataset = measured_effects.set_index(
    ["procedure", "dataset"]
).overstated.sort_index()
glue_values(".2f", undersampled=mean["undersample before"], smote=mean["smote before"])
glue_values(
    ".2f", groups_mean=mean["groups on both sides"], time_mean=mean["shuffled time"]
)
glue_values(".2f", groups_most=optimism_by_dataset["groups on both sides"].max())
assert measured_effects.dataset.nunique() > 100, "The study has over a hundred sets."

# %% [markdown]
# The test has lost most of the rows that cause false alarms, so the precision is several times too high. `shares` weights the test rows back to the real prevalence.
# Over many data sets, this mistake overstates average precision by {glue:text}`undersampled` on average. Oversampling with [SMOTE](../book/glossary.md#smote) before the split overstates it by {glue:text}`smote`, and no weighting undoes that.
#
# ### Case-control data
#
# If your sample was drawn by outcome, its prevalence is not that of deployment, and the sample cannot tell you the real one. Take that from a registry or a cohort, and give it to the model as `shares`.
# The model then applies [prior correction](../book/glossary.md#prior-correction), and `score_model` weights the rows to match. That assumes selection by outcome alone, so no matching, and the intervals take the prevalence as known. Here the balanced sample stands for such a study.

# %%
PREVALENCE = 0.09  # known from outside the sample
costs, shares = {1: MISS_COST}, {1: PREVALENCE}
corrected_model = with_strategy(learner, "min_cost", costs=costs, shares=shares)
scores = score_model(corrected_model, X_balanced, y_balanced, **options)
show_table(scores.drop(columns="note"), "Scores at the prevalence of deployment.")
risk = corrected_model.fit(X_balanced, y_balanced).predict_proba(X)[:, 1]
print(f"Its mean risk for the whole survey is {risk.mean():.1%}.")

# %% tags=["remove-cell"]
assert abs(risk.mean() / y.mean() - 1) < 0.1, "Its risks are those of deployment."

# %% [markdown]
# ## Keep groups together, and time in order
#
# We passed `groups` because a person has several rows, which resemble each other.
# **The mistake** is to split by row, so that a model meets the same person in training and in testing, and is rewarded for remembering them.
# `audit_split` finds this in a split from any tool.

# %% tags=["wrap"]
train, test = holdout_split(y, 0.8, random_state=0)  # by row
audit = audit_split(y, train, test, groups=person)
show_table(audit[~audit.ok], "The check that a split by row fails.")

# %% tags=["remove-cell"]
assert audit.query("not ok").check.tolist() == ["no group on both sides"], (
    "A split by row fails just that check."
)

# %% [markdown]
# Over our data sets with groups, that overstates average precision by {glue:text}`groups_mean` on average, and by {glue:text}`groups_most` on the worst.
#
# Time leaks in the same way. **The mistake** is to shuffle, so that a model learns from later rows than it is tested on, which it cannot do in deployment.
# A survey changes too slowly to show that, so we turn to whether an hour in Beijing has heavy smog, and to a forest, which remembers well.
# `forward_splits` gives [rolling-origin](../book/glossary.md#rolling-origin-validation), or walk-forward, validation: it cuts the later half into five periods, and each is predicted from the rows before it. `gap` is how late a label is known, here none.

# %%
weather, smog, _ = sets.load_task("beijing_smog")
timestamps = sets.load_times("beijing_smog")
forest = make_pipeline(
    prepare_features(), RandomForestClassifier(10, min_samples_leaf=5)
)
rolling = forward_splits(timestamps, 5, train_ratio=0.5, gap=0)
precisions = {}
for name, cv in {"Shuffled": 5, "Rolling origin": rolling}.items():
    ranking = {"metrics": ["average_precision"], "random_state": 0}
    precisions[name] = score_model(forest, weather, smog, cv=cv, **ranking).value[0]
    print(f"{name}: average precision {precisions[name]:.2f}")

# %% tags=["remove-cell"]
assert precisions["Shuffled"] > precisions["Rolling origin"] + 0.2, (
    "Shuffling is optimistic."
)

# %% [markdown]
# With shuffled folds, the forest need only look up the hours just before and after. That is an extreme case: over all our dated data sets, shuffling overstates by {glue:text}`time_mean` on average.
#
# Rolling-origin splits test only the later half of your events. Use them all the same, and accept the wider interval: shuffled folds do as well on most dated data sets, but [fail badly on a few](holdout_or_folds.ipynb#rows-in-time).
# Always give `groups` to `score_model`, since its intervals need them. Give them to `forward_splits` too only if the model will meet no known person again. [The chapter on training](training.ipynb#dated-patients) has an example with both groups and dates.
#
# ## Train on all rows
#
# It is tempting to balance the classes, as by [random undersampling](../book/glossary.md#random-undersampling). **The mistake** is to do so, and then read the model's output as a probability.
# We hold out some people, and add up the risks that each model gives them.

# %%
train, test = holdout_split(y, 0.8, groups=person, random_state=0)
expected = {}
for strategy in "all", "balanced":
    fitted = with_strategy(learner, strategy, random_state=0).fit(
        X.iloc[train], y[train]
    )
    expected[strategy] = fitted.predict_proba(X.iloc[test])[:, 1].sum()
    print(f"Trained on {strategy} rows, it expects {expected[strategy]:,.0f} stays.")
print(f"There are {y[test].sum()}.")

# %% tags=["remove-cell"]
assert expected["balanced"] > 4 * y[test].sum(), "Undersampling expects far too many."
assert abs(expected["all"] / y[test].sum() - 1) < 0.1, "All rows expect about as many."

# %% [markdown]
# After undersampling, the model expects several times too many stays. [Across many data sets](when_it_helps), its ranking is a little worse too.
# So keep all rows, unless a forest or boosting is too slow on them; [`Downsampled`](discarding) then discards majority rows, and corrects the probabilities.
#
# With tens of events, default learners are not [regularized](../book/glossary.md#regularization) enough, and their probabilities are often worse than the [null model's](../book/glossary.md#null-model). So tune by log loss, as `RareEventClassifier` does. [The chapter on training](training) has the evidence.
#
# ## Decide by costs
#
# People balance because a plain model hardly ever predicts the rare class. But the fault is in the rule "say yes above 0.5", not in the model.
# That rule is right only if a miss and a false alarm are equally bad. **The mistake** is to leave it in place, or to move it blindly by balancing.
#
# Suppose that a miss costs $c$ false alarms. An alarm on a row with probability $p$ costs $1 - p$ on average, and silence costs $cp$.
# So the alarm pays from $p = 1/(1 + c)$, which is the rule of least expected cost, the strategy `min_cost`.

# %%
errors = []
for strategy, costs in ("all", None), ("balanced", None), ("min_cost", {1: MISS_COST}):
    rule = with_strategy(learner, strategy, costs=costs, random_state=0)
    y_pred = rule.fit(X.iloc[train], y[train]).predict(X.iloc[test])
    is_event = y[test] == 1
    errors.append((strategy, (y_pred[is_event] == 0).sum(), y_pred[~is_event].sum()))
errors = pd.DataFrame(errors, columns=["strategy", "misses", "false alarms"])
errors["cost"] = MISS_COST * errors.misses + errors["false alarms"]
show_table(
    errors, f"Errors on the people held out, if a miss costs {MISS_COST} false alarms."
)

# %% tags=["remove-cell"]
assert errors.strategy[errors.cost.idxmin()] == "min_cost", "The cost rule does best."
assert errors.misses[0] > 0.9 * y[test].sum(), (
    "The plain rule misses nearly every stay."
)
glue_values(".0f", implied=(1 - y.mean()) / y.mean())

# %% [markdown]
# The plain rule misses nearly every stay. Undersampling acts as if a miss cost {glue:text}`implied` false alarms, simply because that is the ratio of the classes.
# At a cost of five, the rule that knows it does best, though one test set cannot make sure of so small a lead.
# [The benchmarks](when_it_helps.ipynb#across-the-data-sets) settle it: against the plain rule, one that knows the costs saves on average about twice as much as any way to balance.
#
# If you have no costs, and want a high recall in every class, see [the advice for each goal](advice-by-goal).
#
# ## What to do
#
# Put a tuned learner and your costs in one model. Score it by five folds with groups together, or by five rolling-origin splits, and then fit it on all rows.
# [Your own data](own_data) does all of that for your file.
