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
# # One holdout, or cross-validation?
#
# A [holdout](../book/glossary.md#holdout) tests a model on one part of a sample. *Cross-validation* cuts the sample into [folds](../book/glossary.md#fold), and tests each by a model that was trained on the others. With few [events](../book/glossary.md#event), which should you use?
#
# **Use five folds, score all their predictions together, and then fit your model on all rows.**
# With 30 events, the [average precision](../book/glossary.md#average-precision) from five folds has a root mean square error (RMSE) of {glue:text}`folds_error`, over {glue:text}`n_sets_30` data sets. That from holding out a fifth has {glue:text}`holdout_error`, over twice as much. The factor is {glue:text}`half_factor` if you hold out half, and {glue:text}`auc_factor` for a fifth in [ROC AUC](../book/glossary.md#roc-auc).
# [The closing table](#how-many-events-do-i-need) gives the width of confidence interval to plan for.
#
# ## Five holdouts, five answers
#
# We take a small sample from a German health survey, and predict whether a person spends a night in hospital in a given year. The model flags a row where that lowers the expected cost, if a miss costs ten false alarms.

# %%
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from helpers import HoldoutSplit, prepare_features, score_model, with_strategy
from studies import glue_values, sets, show_table

# %%
survey = sets.load_task(
    "german_hospital"
)  # the features X, the labels y, and the people
is_sampled = survey.groups % 50 == 0
X, y, person = (column[is_sampled] for column in survey)
learner = make_pipeline(prepare_features(), LogisticRegression())
model = with_strategy(learner, "min_cost", costs={1: 10, 0: 1})
print(f"{len(y)} rows, of which {y.sum()} are stays.")

# %% [markdown]
# We hold out a fifth of the people, five times over, and measure [recall](../book/glossary.md#recall): the proportion of the stays that the model finds.
# Then we make one call with `cv=5`. Last, we fit the model on the whole sample, and score it on the rest of the survey, which stands for the truth.

# %%
options = {"metrics": ["recall"], "random_state": 0}
scores = {}
holdouts = HoldoutSplit(5, train_ratio=0.8, random_state=0).split(X, y, person)
for number, (train, test) in enumerate(holdouts, 1):
    model.fit(X.iloc[train], y[train])
    scores[f"holdout {number}"] = score_model(
        model, X.iloc[test], y[test], groups=person[test], **options
    )
scores["five folds"] = score_model(model, X, y, cv=5, groups=person, **options)

new_X, new_y, new_person = (column[~is_sampled] for column in survey)
model.fit(X, y)
scores["the truth"] = score_model(model, new_X, new_y, groups=new_person, **options)

# %%
recalls = pd.concat(scores).droplevel(1)[["value", "low", "high"]].rename_axis("test")
caption = "Recall on one small sample, with a 95% interval from low to high."
show_table(recalls.rename(columns={"value": "recall"}), caption, 2, index=True)

# %% tags=["remove-cell"]
glue_values(".2f", least=recalls.value[:5].min(), most=recalls.value[:5].max())
widths = recalls.high - recalls.low
assert widths["five folds"] < widths[:5].min(), "The folds' interval is the narrowest."
true_recall, pooled_recall = recalls.value["the truth"], recalls.loc["five folds"]
errors = (recalls.value - true_recall).abs()
assert (
    errors[:5].min() < errors["five folds"]
    and pooled_recall.low < true_recall < pooled_recall.high
), "Some holdouts come closer than the folds, whose interval holds the truth."

# %% [markdown]
# The holdouts say anything from {glue:text}`least` to {glue:text}`most`, since each tests only a handful of stays. The folds test every stay once, and their interval is the narrowest.
# It covers the truth, though here the folds overestimate it and some holdouts come closer. One sample cannot say which is better.
#
# ## The study
#
# So we draw samples with 15 to 3,000 events, at a [prevalence](../book/glossary.md#prevalence) of 1% to 10%, from {glue:text}`n_sets` large data sets, and keep other rows aside.
# The *truth*, our estimand, is the score on those rows of the model that you would deploy: the one fitted on the whole sample. Groups stay together throughout, and [the protocol](../book/folds_protocol) has the details.
# Of the three learners, only the forest memorizes its training rows.

# %%
LEARNERS = {
    "logistic": LogisticRegression(solver="newton-cholesky"),
    "boosting": LGBMClassifier(
        n_estimators=50, max_depth=3, reg_lambda=1, max_bin=31, n_jobs=1, verbose=-1
    ),
    "forest": RandomForestClassifier(20, random_state=0),
}

# %% [markdown]
# Beside holdouts, we try folds that are *pooled*, so that all predictions make one score, and folds that are *averaged*, so that each makes its own.
# We also try the *optimism-corrected bootstrap*. It scores the model on its own training rows, and subtracts the optimism that models of resamples show.
#
# A validation scheme's error is its reported score minus the truth, and its *bias* is the mean error. Its *coverage* is how often its 95% interval contains the truth.


# %% tags=["hide-input"]
from studies import design_results, designs, drawn_samples, show_figure
from studies.design_results import (
    FOLDS,
    HOLDOUT,
    compute_errors,
    summarize_comparisons,
    summarize_errors,
)
from studies.store import Study


def compare_schemes(dataset, case, seed):
    return designs.compare_schemes(dataset, case, seed, LEARNERS)


NAMES = drawn_samples.LARGE_DATASETS
CASES = [case for case in drawn_samples.CASES if case != "100 at 10%"]
study = Study("designs", compare_schemes, dataset=NAMES, case=CASES[:-1], seed=range(1))
large_study = Study(
    "designs_large", compare_schemes, dataset=NAMES, case=CASES[-1:], seed=range(3)
)
reports = compute_errors(pd.concat([study.load_scores(), large_study.load_scores()]))
ranking = reports.query("metric == 'average precision'")

# %% mystnb={"figure": {"caption": "The RMSE of the reported score, over all data sets and learners. Up to 1,000 events, five folds err less than a holdout of a fifth. The samples with 1,000 and 3,000 events come from only nine and three data sets.", "name": "design-errors"}, "image": {"alt": "Two panels, for average precision and recall, of RMSE against the number of events. All three lines fall. That for a holdout of a fifth is highest, and that for five folds lowest."}} tags=["hide-input"]
TITLES = {
    HOLDOUT: "hold out a fifth",
    "holdout 0.5": "hold out half",
    FOLDS: "five folds",
}
show_figure(design_results.plot_errors(reports, TITLES))

# %% [markdown]
# The table has every scheme, for the samples with 30 events. *Fits* counts the models that are trained, with the final one.

# %% tags=["hide-input"]
FITS = {f"holdout {ratio}": 2 for ratio in designs.RATIOS} | {
    FOLDS: 6,
    "5 folds, averaged": 6,
    "10 folds, pooled": 11,
    "10 folds, averaged": 11,
    "5 folds, 3 times": 16,
    "bootstrap": 11,
}
errors_30_events = summarize_errors(ranking.query("rare == 30"), "design").loc[
    list(FITS)
]
display_table = errors_30_events.assign(
    covers=errors_30_events.covers.map("{:.0%}".format), fits=FITS.values()
)
display_table = display_table.rename(columns=design_results.COLUMN_TITLES).rename_axis(
    "scheme"
)
show_table(
    display_table.rename(design_results.format_scheme),
    "Average precision with 30 events.",
    index=True,
)

# %% mystnb={"code_prompt_hide": "Hide the table", "code_prompt_show": "Show the table"} tags=["hide-cell"]
other_errors = summarize_errors(
    reports.query("rare == 30"), "design", "metric"
).error.unstack()
caption = "The RMSE of each score with 30 events. Cost and log loss are divided by those of the null model."
show_table(
    other_errors.loc[list(FITS)]
    .rename(design_results.format_scheme)
    .rename_axis("scheme"),
    caption,
    index=True,
)

# %% tags=["remove-cell"]
study.refit(dataset="german_hospital", case="30 at 3%")  # large runs the same function
n_sets = reports.groupby("rare").dataset.nunique()
glue_values(n_sets=reports.dataset.nunique(), n_sets_30=n_sets[30])
assert n_sets[[1000, 3000]].tolist() == [9, 3], "The largest tables come from few sets."
glue_values(
    ".2f",
    holdout_error=errors_30_events.error[HOLDOUT],
    folds_error=errors_30_events.error[FOLDS],
)
factors = other_errors / other_errors.loc[FOLDS]
glue_values(".1f", half_factor=factors["average precision"]["holdout 0.5"])
glue_values(".1f", auc_factor=factors["ROC AUC"][HOLDOUT])
assert (
    factors.loc["5 folds, averaged"].drop("average precision").between(0.9, 1.1).all()
), "In the other scores, averaging does about as well."
glue_values(".2f", averaged_bias=errors_30_events.bias["10 folds, averaged"])
error = summarize_errors(reports, "rare", "metric", "design").error.unstack()
assert (error[FOLDS] < error[HOLDOUT]).loc[:1000].all(), "Up to 1,000, folds err less."
assert (
    other_errors.loc[FOLDS].lt(other_errors.filter(like="holdout", axis=0).min()).all()
), "No ratio makes a holdout as good, in any score."
glue_values(
    ".0%",
    repeats_gain=1
    - (other_errors.loc["5 folds, 3 times"] / other_errors.loc[FOLDS]).mean(),
)
assert (other_errors.loc["10 folds, pooled"] / other_errors.loc[FOLDS]).mean() > 0.95, (
    "Ten folds gain next to nothing."
)
errors_by_learner = summarize_errors(ranking.query("rare == 30"), "design", "learner")
glue_values(".2f", bootstrap_forest=errors_by_learner.bias["bootstrap", "forest"])
assert (errors_by_learner.error[FOLDS] < errors_by_learner.error["bootstrap"]).all(), (
    "The bootstrap errs more than five folds for each learner."
)
score_decrease = (
    ranking.query("rare == 30").eval("truth - `not refitted`").groupby(ranking.design)
)
glue_values(".3f", holdout_score_decrease=score_decrease.mean()[HOLDOUT])
assert errors_30_events.error[HOLDOUT] > 2 * errors_30_events.error[FOLDS], (
    "A holdout errs over twice as much."
)

# %% [markdown]
# - **With 30 events, no ratio rescues the holdout.** Testing on half is unbiased, but has a higher RMSE than five folds, in every score.
# - **For average precision, pool the folds.** It is biased upward on a handful of events, so the mean of ten folds' scores overstates it by {glue:text}`averaged_bias`, and its interval covers too seldom. In the other scores, averaging does about as well.
# - **Five folds are enough.** Ten do no better, and three repeats of five cut the RMSE by {glue:text}`repeats_gain`.
# - **The bootstrap fails a learner that memorizes.** It overstates the forest's average precision by {glue:text}`bootstrap_forest`. Its RMSE is higher than that of folds for the other learners too, though we drew only ten resamples.
# - **Refit on all rows.** The model that was trained without a fifth loses {glue:text}`holdout_score_decrease` in average precision.
#
# ## Pooling five models
#
# One fold's model may give higher scores than another's throughout, and pooling raw scores would measure that too. Ranking within each fold removes it, but also removes a site's or a season's rate that the model rightly predicts.
# So `score_model` has each fold's model score the same *reference*, a sample of all tested rows, and pools each test row's quantile among those.


# %% tags=["hide-input"]
def compare_searches(dataset, case):
    learners = {"search": designs.SEARCH, "logistic": LEARNERS["logistic"]}
    return designs.compare_schemes(dataset, case, 0, learners, "five")


def compare_sites(dataset):
    return designs.compare_schemes(dataset, "100 at 10%", 0, LEARNERS, "sites")


search_study = Study(
    "designs_search", compare_searches, dataset=NAMES, case=CASES[2:5:2]
)
site_study = Study("designs_sites", compare_sites, dataset=NAMES)
searches, sites = (compute_errors(s.load_scores()) for s in (search_study, site_study))
situations = {
    "ordinary folds": reports.query("rare == 30"),
    "a tuned penalty": searches.query("learner == 'search'"),
    "sites with rates of 1% to 25%": sites[sites.design.str.startswith("rates")],
    "sites with different features": sites[sites.design.str.startswith("features")],
}
bias = pd.DataFrame(
    {n: design_results.compute_pooling_bias(r) for n, r in situations.items()}
).T
display_table = bias["ROC AUC"].map("{:+z.2f}; ".format) + bias[
    "average precision"
].map("{:+z.2f}".format)
caption = "The bias in ROC AUC, and then in average precision, by what is pooled."
show_table(display_table.rename_axis("folds"), caption, index=True)

# %% tags=["remove-cell"]
search_study.refit(dataset="german_hospital", case="30 at 3%")
max_bias = bias.abs().max().unstack()
assert set(max_bias.idxmin(axis=1)) == {"reference"}, (
    "The reference has the least worst bias."
)
assert 0 < bias["average precision", "reference"].iloc[:3].max() < 0.02, (
    "The reference overstates average precision by about 0.01."
)
assert bias.iloc[3].max() < 0, "All are pessimistic for sites with different features."

# %% [markdown]
# Without sites, the method hardly matters. With them, the reference has the smallest bias, though it overstates average precision by about 0.01. In the last line all three are pessimistic, since each site is tested as a new one, and the truth is for known ones.
#
# ## Do the intervals hold?
#
# The score from folds estimates what the learner gives *on average*, from samples like yours. It says little of whether your own sample gave a lucky model. {cite:t}`bates2024` prove this for least squares, and we see it too, on eight samples of 30 events from each data set.
# Between data sets, the reported and the true average precision have a correlation of {glue:text}`between_sets`. Between samples of one data set, it is {glue:text}`within_set`.
#
# So with `cv`, `score_model` makes each [jackknife interval](trust) a fifth wider, to cover the score of the model that you deploy. We took that factor from these data sets, so the table is no independent test of it.


# %% tags=["hide-input"]
def compare_repeated(dataset, seed):
    learners = {"logistic": LEARNERS["logistic"]}
    return designs.compare_schemes(dataset, "30 at 3%", seed, learners, "five")


repeats = Study("designs_again", compare_repeated, dataset=NAMES, seed=range(8))
folds = reports[reports.design == FOLDS]
coverage = (
    summarize_errors(folds, "rare", "metric").covers.unstack().map("{:.0%}".format)
)
coverage["data sets"] = folds.groupby("rare").dataset.nunique()
caption = "The coverage of the interval from five pooled folds."
show_table(coverage.rename("{:,}".format).rename_axis("events"), caption, index=True)

# %% tags=["remove-cell"]
coverage_by_dataset = folds.groupby("dataset").covers.mean()
glue_values(".0%", covered=folds.covers.mean(), worst_set=coverage_by_dataset.min())
glue_values(".0%", covered_before=folds.covered_before.mean())
coverage_by_metric = folds.groupby("metric").covers.mean()
assert (
    coverage_by_metric[["ROC AUC", "recall"]].max()
    < 0.95
    < coverage_by_metric[["cost", "log loss"]].min()
), "Coverage differs by metric."
assert coverage_by_dataset.idxmin() == "clean2", "The worst set is clean2."
pairs = compute_errors(repeats.load_scores()).query("design == @FOLDS")
pairs = pairs.query("metric == 'average precision'").set_index("dataset")
pairs = pairs[["value", "truth"]]
means = pairs.groupby("dataset").mean()
glue_values(".2f", between_sets=means.corr().value.truth)
glue_values(".2f", within_set=(pairs - means).corr().value.truth)

# %% [markdown]
# The coverage averages {glue:text}`covered`, and without the widening {glue:text}`covered_before`. It is mostly too low for ROC AUC and recall, and too high for cost and log loss. On the worst data set, `clean2`, whose rows come from only a few molecules, it is {glue:text}`worst_set`.
#
# ## Is one model better than another?
#
# Two intervals that overlap do not settle that, since both models meet the same easy and hard rows. Pass the rival as `baseline`, and read the interval on the `gain`.
# An unfitted rival is trained on the same folds. Wrap a *deployed* model in `FrozenEstimator`, and it is scored as it is; it must not have been trained on these rows. Here the deployed one learnt from the rest of the survey.

# %%
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

rivals = {
    "a forest": make_pipeline(prepare_features(), RandomForestClassifier(20)),
    "the deployed model": FrozenEstimator(clone(learner).fit(new_X, new_y)),
}
options = {"cv": 5, "groups": person, "metrics": ["neg_log_loss"], "random_state": 0}
gains = pd.concat(
    {n: score_model(learner, X, y, baseline=r, **options) for n, r in rivals.items()}
)
gains = gains.droplevel(1).filter(like="gain").rename_axis("baseline")
show_table(
    gains, "Our model's gain in log loss. Above zero, ours is better.", index=True
)

# %% tags=["remove-cell"]
assert gains.gain_low.iloc[0] > 0, "It clearly beats the forest."
assert gains.gain.iloc[1] < 0 < gains.gain_high.iloc[1], "It trails, but not clearly."

# %% [markdown]
# Our small sample's model has a lower log loss than this small, uncalibrated forest. It trails the deployed model, but that interval contains zero, so these rows cannot tell. We compared each pair of our three learners in this way, on every sample.

# %% tags=["hide-input"]
comparison_summary = summarize_comparisons(folds, "metric")
caption = "How often the interval on a gain covers the true gain, and how often it excludes zero on the right side or on the wrong one."
show_table(
    comparison_summary.rename(columns=design_results.COLUMN_TITLES).map(
        "{:.1%}".format
    ),
    caption,
    index=True,
)

# %% tags=["remove-cell"]
glue_values(
    ".0%",
    wrong_worst=summarize_comparisons(folds, "rare", "metric")["wrong winner"].max(),
)
correct_rate_30_events = summarize_comparisons(folds.query("rare == 30"), "metric")[
    "right winner"
]
glue_values(".0%", right_ap=correct_rate_30_events["average precision"])
search_comparisons = summarize_comparisons(searches, "metric")
glue_values(
    ".0%",
    close_covers=search_comparisons.covers["log loss"],
    close_wrong=search_comparisons["wrong winner"].max(),
)

# %% [markdown]
# The table pools all sizes. The wrong winner is named in at most {glue:text}`wrong_worst` of the comparisons, for any size and score. But the power is low, except in log loss: with 30 events, that of average precision is only {glue:text}`right_ap`.
# Between two close models, logistic regression with and without tuning, the interval on log loss has a coverage of only {glue:text}`close_covers`. The wrong winner is still rare there, at {glue:text}`close_wrong`.
#
# ## Choosing on the same folds
#
# If you try several candidates and report the best one's score, that score has selection bias. We measure that with 2, 10 and 100 candidates, and try two remedies.
# *Nested* cross-validation repeats the whole choice within each training part, which takes about five times the fits. The cheaper remedy takes no extra fits: predict each fold by the candidate that did best on the *other folds*. Their models did train on that fold, so a little leakage remains.

# %% tags=["hide-input"]
sizes = ["30 at 3%", "100 at 10%"]
selection_study = Study(
    "designs_selection", designs.measure_selection_bias, dataset=NAMES, case=sizes
)
selections = (
    selection_study.load_scores().dropna(subset="design").astype({"candidates": int})
)
selections = selections.pivot(
    index=["case", "candidates", "dataset"], columns="design"
).value
optimism = (
    selections.sub(selections.truth, axis=0).groupby(["case", "candidates"]).mean()
)
optimism = optimism.loc[sizes, ["same folds", "other folds", "nested"]]
caption = "The bias in the winner's average precision, by how it is reported."
display_table = optimism.rename(
    lambda case: f"{case.split()[0]} events", level=0
).rename("best of {}".format, level=1)
show_table(display_table.rename_axis(["sample", "choice"]), caption, index=True)

# %% tags=["remove-cell"]
selection_study.refit(dataset="german_hospital", case="100 at 10%")
naive = optimism["same folds"]["30 at 3%"]
glue_values(".3f", best_of_2=naive[2], best_of_100=naive[100])
assert optimism[["other folds", "nested"]].max(axis=None) < 0.01, (
    "Both remedies keep the bias under 0.01."
)

# %% [markdown]
# With 30 events, the score of the better of two is too high by {glue:text}`best_of_2`, and that of the best of a hundred by {glue:text}`best_of_100`. Both remedies keep the bias under 0.01.
# [`choose_model`](own_data) tunes by the other folds. `score_model` nests any model that tunes itself, as in [the last cell](#what-to-do).
#
# ## Rows in time
#
# Shuffled folds let a model learn from later rows than it is tested on. [Rolling-origin validation](../book/glossary.md#rolling-origin-validation) trains on the past and tests on what came next; five such splits [test the later half](how_to_split.ipynb#keep-groups-together-and-time-in-order).
# We drew samples from the {glue:text}`n_dated` dated data sets that are long enough, and took the next period as the truth.


# %% tags=["hide-input"]
def compare_in_time(dataset, case, seed):
    return designs.compare_schemes(dataset, case, seed, LEARNERS, "time")


DATED = [name for name in NAMES if sets.SETS.time[name]]
sizes = ["30 at 3%", "100 at 3%", "300 at 10%"]
time_study = Study(
    "designs_time", compare_in_time, dataset=DATED, case=sizes, seed=range(2)
)
temporal_errors = compute_errors(time_study.load_scores())
temporal_errors = temporal_errors[~temporal_errors.design.str.contains(",")]
precision = temporal_errors.query("metric == 'average precision'")
is_scored = precision.groupby(design_results.KEYS).value.transform("count") == 3
is_smog = precision.dataset == "beijing_smog"
parts = {"beijing_smog": is_scored & is_smog, "the other sets": is_scored & ~is_smog}
forward = pd.DataFrame(
    {n: summarize_errors(precision[r], "design").error for n, r in parts.items()}
)
caption = (
    "The RMSE of average precision, on the dated samples that every scheme could score."
)
display_table = forward.rename(lambda name: name.replace("forward", "rolling-origin"))
show_table(display_table.rename_axis("scheme"), caption, 2, index=True)

# %% tags=["remove-cell"]
time_study.refit(dataset="beijing_smog", case="30 at 3%")
glue_values(
    n_dated=temporal_errors.dataset.nunique(),
    n_stationary=precision[parts["the other sets"]].dataset.nunique(),
)
other_sets, smog = forward["the other sets"], forward.beijing_smog
assert (
    other_sets["5 shuffled folds"]
    <= other_sets["5 forward splits"]
    < other_sets["1 forward split"]
), "On the other sets, shuffled folds err no more, and one forward split most."
assert smog["5 shuffled folds"] > 4 * smog["5 forward splits"], "On smog they fail."
rooms = precision.query("dataset == 'occupancy'").groupby("design").error
assert rooms.count()["5 forward splits"] == 0, "Forward splits cannot score occupancy."
glue_values(".2f", occupancy=rooms.mean()["5 shuffled folds"])

# %% [markdown]
# **Shuffled folds failed on two of the {glue:text}`n_dated` data sets.** On the other {glue:text}`n_stationary` together, their RMSE is no higher than that of five rolling-origin splits, and a single split's is highest. On hourly smog, where one hour is much like the next, they fail badly.
# They also overstate `occupancy` by {glue:text}`occupancy`; rolling-origin splits give no score there, since the later half of its samples has no event. Shuffled folds cannot tell you which kind of data you have.
#
# For splits in time, `score_model` widens its intervals for autocorrelation, and for differences between the periods.

# %% tags=["hide-input"]
rolling_origin_errors = temporal_errors.query("design == '5 forward splits'").dropna(
    subset="value"
)
coverage = summarize_errors(rolling_origin_errors, "rare", "metric").covers.unstack()
coverage.loc["all"] = rolling_origin_errors.groupby("metric").covers.mean()
caption = "Coverage of the next period's score by five rolling-origin splits, where there is a score."
show_table(coverage.map("{:.0%}".format).rename_axis("events"), caption, index=True)

# %% tags=["remove-cell"]
recall_by_set = (
    rolling_origin_errors.query("metric == 'recall'").groupby("dataset").covers.mean()
)
glue_values(".0%", time_worst=recall_by_set.min())

# %% [markdown]
# On the worst data set, the coverage of recall is only {glue:text}`time_worst`. No interval can foresee a change, so [score a deployed model again](training.ipynb#check-a-saved-model) as new labels arrive.
#
# ## Limits, and earlier work
#
# We had tried eight of the data sets before we fixed the protocol. Without them, the two RMSEs that this chapter opens with are {glue:text}`unexplored_folds` and {glue:text}`unexplored_holdout`.
# The truth is itself measured, so the errors are a little too high and the coverage a little too low.
#
# {cite:t}`steyerberg2018` calls a random split of a clinical sample a waste, and {cite:t}`forman2010` show that most ways to combine the folds' F1 scores are biased when a class is rare.
# {cite:t}`austin2024` trace a bias in pooled scores to each fold's prevalence.

# %% tags=["remove-cell"]
TRIAL = "nass_cds us_life_death give_me_credit bank_marketing adult us_mines gss_unhappy aus_rain"
unexplored_errors = summarize_errors(
    ranking.query("rare == 30 and dataset not in @TRIAL.split()"), "design"
)
glue_values(
    ".2f",
    unexplored_holdout=unexplored_errors.error[HOLDOUT],
    unexplored_folds=unexplored_errors.error[FOLDS],
)

# %% [markdown]
# ## How many events do I need?
#
# Look up the events in your whole sample. If the errors within a patient or site are correlated, count patients or sites instead.
# An interval's half-width shrinks with the square root of the count. The lines follow that rule, set so that nine in ten of our samples without groups had a smaller half-width.

# %% tags=["hide-input"]
PLANNED = ["recall", "average precision", "ROC AUC", "cost"]
ungrouped_folds = folds[folds.dataset.map(sets.SETS.group) == ""]
scaled_half_width = ungrouped_folds.margin * ungrouped_folds.rare**0.5
constant = scaled_half_width.groupby(ungrouped_folds.metric).quantile(0.9)[PLANNED]
margins = pd.DataFrame(
    {f"{n:,}": constant / n**0.5 for n in sorted(set(ungrouped_folds.rare))}
).T
margins.loc["30 to 300, dated"] = rolling_origin_errors.groupby(
    "metric"
).margin.quantile(0.9)
caption = "The half-width of the 95% interval to plan for. That of cost is relative to the cost of flagging nothing."
show_table(margins.map("±{:.2f}".format).rename_axis("events"), caption, index=True)

# %% tags=["remove-cell"]
is_within_plan = (scaled_half_width <= ungrouped_folds.metric.map(constant))[
    ungrouped_folds.metric.isin(PLANNED)
]
glue_values(
    ".0%", within_worst=is_within_plan.groupby(ungrouped_folds.rare).mean().min()
)
upper_half_widths = (
    rolling_origin_errors.query("metric == 'recall'")
    .groupby("rare")
    .margin.quantile(0.9)
)
assert upper_half_widths[300] > 0.8 * upper_half_widths[30], (
    "In time, more rare rows hardly narrow recall."
)
rmse_by_event_count = summarize_errors(ranking, "design", "rare").error[HOLDOUT]
assert list(rmse_by_event_count.index[rmse_by_event_count < 0.02]) == [3000], (
    "A holdout will do at 3,000."
)

# %% [markdown]
# At every count, at least {glue:text}`within_worst` of those same half-widths were within the plan. Dated rows break the rule: their intervals come mostly from the differences between periods, which more events hardly narrow.
#
# ## What to do
#
# Score a tuned model by five folds, or with a date by five rolling-origin splits. Then fit it on all rows.

# %%
from helpers import RareEventClassifier

model = with_strategy(RareEventClassifier(), "min_cost", costs={1: 10})
options = {"metrics": ["recall", "average_precision", "roc_auc"], "random_state": 0}
scores = score_model(model, X, y, cv=5, groups=person, **options)
show_table(scores.drop(columns="note"), "The scores to report for our small sample.", 2)
model = model.fit(X, y, groups=person)

# %% [markdown]
# This is another learner than at the start, and its events cluster in few people, which can make an interval far wider than planned.
# A holdout of a fifth has an RMSE under 0.02 in average precision only from about 3,000 events on, going by three data sets. You need one all the same if you will choose by hand, looking at scores as you go, or if someone else must check the very model that you deliver. Reserve those rows first, and score them once.
