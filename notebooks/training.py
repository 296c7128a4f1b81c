# ---
# jupyter:
#   downloads:
#   - lending_club
#   - german_hospital
#   - wcgs
#   - pmlbmini/published
#   - pmlbmini/haberman
#   jupytext:
#     formats: ipynb,py:percent
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # How many events does it take to train?
#
# **With thirty [events](../book/glossary.md#event), a well-tuned learner nearly always gives better probabilities than the [null model](../book/glossary.md#null-model), unless the data drift. A default one often does not.**
# On such samples, default logistic regression was worse than the null model {glue:text}`logistic_worse` of the time, LightGBM {glue:text}`lightgbm_worse`, tuned logistic regression {glue:text}`tuned_worse`, and our `RareEventClassifier` {glue:text}`ours_worse`. That pools the data sets on which we developed it with held-out ones.
# Where the signal is weak the gain is small, and thirty events are often [too few to prove it](holdout_or_folds.ipynb#how-many-events-do-i-need).
#
# ## Confident, and wrong
#
# We train on 600 loans to predict which go bad, and try the model on the other loans.

# %%
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from helpers import RareEventClassifier, prepare_features
from studies import sets, show_table

X, y, _ = sets.load_task("lending_club")
train, test = np.split(np.random.RandomState(0).permutation(len(y)), [600])
print(f"{y[train].sum()} of the training loans went bad.")


def check_top_100(model):
    risk = model.fit(X.iloc[train], y[train]).predict_proba(X.iloc[test])[:, 1]
    top_rows = risk.argsort(kind="stable")[-100:]
    expected, observed = risk[top_rows].sum(), y[test][top_rows].sum()
    print(f"Its 100 riskiest loans: {expected:.0f} expected to go bad, {observed} do.")
    return expected, observed


default = check_top_100(make_pipeline(prepare_features(), LogisticRegression()))
tuned_check = check_top_100(RareEventClassifier())

# %% tags=["remove-cell"]
assert default[0] > 2 * default[1], "The default model expects over twice too many."
assert abs(tuned_check[0] - tuned_check[1]) < 10, (
    "The tuned model expects about the right number."
)
assert 0 < default[1] - tuned_check[1] < 10, (
    "The default list holds a few more bad loans."
)

# %% [markdown]
# The default model's list holds a few more bad loans, too few to compare the rankings. The clear difference is in [calibration](../book/glossary.md#calibration): its penalty is too weak for so few events, and it overpredicts more than twofold.
#
# `RareEventClassifier` fits ridge logistic regression, gradient boosting and, below 300 events, ridge regression on random features of an RBF kernel. Five inner folds tune each by [log loss](../book/glossary.md#log-loss). It then *stacks* them: it adds their log odds, with weights that are fitted to the same folds.
# A penalty that is tuned on few events is itself unstable {cite:p}`vancalster2020`, as {cite:t}`riley2021` also report. So it takes the posterior mean of the log penalty, not the best one, and shrinks the weights towards equal ones.
#
# ## The study
#
# We drew samples with 15 to 3,000 events, at a prevalence of 3% or 10%, and scored each model on other rows of the same data set. [The protocol](../book/training_protocol) has the details.
# The estimator's constants were chosen on {glue:text}`n_development` *development* sets, and frozen before it ran on {glue:text}`n_held_out` *held-out* sets, mostly clinical, survey and credit data.
#
# We measure [D²](../book/glossary.md#d2), the proportion of the null model's log loss that a model removes; [average precision](../book/glossary.md#average-precision); and the standardized [net benefit](../book/glossary.md#net-benefit), at a threshold of 1/11, where a miss costs ten false alarms.
# Every ± is the half-width of a 95% confidence interval over data sets.

# %% tags=["hide-input"]
from studies import drawn_samples, glue_values, show_figure, training, training_results
from studies.store import Study
from studies.training_results import (
    MEASURES,
    MODEL_NAME,
    compute_differences,
    format_differences,
    tabulate_failures,
    tabulate_fits,
)

NAMES = [*training.SMALL_DATASETS, *drawn_samples.LARGE_DATASETS]
CASES = [c for c in drawn_samples.CASES if c not in ("30 at 1%", "100 at 3%")]
PEERS = ["CatBoost", "AutoGluon"]


def is_peer_run(unit):
    return unit.model == "CatBoost" or unit.case == "30 at 10%"


design = {"dataset": NAMES, "case": CASES, "seed": [0]}
peer_design = {"dataset": training.SMALL_DATASETS, "case": CASES[1:4], "model": PEERS}
development_studies = [
    Study("training", training.score_classifier, **design),
    Study("training_rivals", training.score_baselines, **design),
    Study("training_peers", training.score_peer, is_peer_run, **peer_design),
]
design = {"dataset": sets.HELD_OUT.index, "case": [CASES[0], *CASES[2:4]]}
held_out_studies = [
    Study("training_held_out", training.score_classifier, **design, seed=range(2)),
    Study(
        "training_held_out_rivals", training.score_baselines, **design, seed=range(2)
    ),
    Study("training_held_out_peers", training.score_peer, **design, model=PEERS),
]
development, held_out = (
    training_results.add_net_benefit(tabulate_fits(*(s.load_scores() for s in studies)))
    for studies in (development_studies, held_out_studies)
)

# %% [markdown]
# ## On the held-out sets
#
# Their signals are mostly weak. AutoGluon is an AutoML system that ensembles six families of models; the other rivals are at their defaults, unless they are called tuned.

# %% tags=["hide-input"]
first_seed_fits = held_out[~held_out.model.str.contains(",") & (held_out.seed == 0)]
differences = compute_differences(first_seed_fits, MEASURES)
display_table = format_differences(differences).unstack()[MEASURES]
display_table = display_table.loc[
    differences.mean_diff[:, "D²"].sort_values(kind="stable").index
]
display_table.loc["our own score"] = (
    first_seed_fits.query("model == @MODEL_NAME")[MEASURES].mean().map("{:.3f}".format)
)
caption = "RareEventClassifier minus each rival, on samples of 15, 30 and 100 events from the held-out sets. Above zero, ours is better."
show_table(display_table.rename_axis("rival"), caption, index=True)

differences_by_events = compute_differences(first_seed_fits, ["D²"], "events")
display_table = format_differences(differences_by_events).droplevel("measure").unstack()
caption = "The same difference in D², by the number of events."
show_table(
    display_table[["AutoGluon", "CatBoost", "tuned logistic"]], caption, index=True
)

# %% tags=["remove-cell"]
for study in development_studies[:2]:
    study.refit(dataset="lending_club", case="30 at 10%")
held_out_studies[0].refit(dataset="wcgs", case="30 at 10%")
glue_values(
    n_development=development.dataset.nunique(),
    n_held_out=first_seed_fits.dataset.nunique(),
)
assert first_seed_fits.groupby("model").size().nunique() == 1, (
    "All models have the same samples."
)
seconds = first_seed_fits.groupby("model").seconds.median()
glue_values(".0f", speedup=seconds.AutoGluon / seconds[MODEL_NAME])
is_better = differences.low.unstack() > 0
assert is_better["D²"].all(), "It leads every rival in D²."
assert not is_better["average precision"]["tuned logistic"], (
    "Tuned logistic ranks as well."
)
gain_by_dataset = first_seed_fits.pivot_table("D²", "dataset", "model").eval(
    f"{MODEL_NAME} - AutoGluon"
)
assert gain_by_dataset.sort_values().iloc[:-2].mean() > 0, (
    "The lead is not from two data sets."
)
glue_values(n_better=(gain_by_dataset > 0).sum())
assert (
    differences_by_events.low[15, :, "D²"][["AutoGluon", "tuned logistic"]].max() < 0
), "Both unclear."
d2_gains = differences.mean_diff[:, "D²"]
assert d2_gains[["AutoGluon", "tuned logistic"]].max() < 0.015, (
    "Both leads are about 0.01."
)

# %% [markdown]
# `RareEventClassifier` leads every rival in D², but AutoGluon and tuned logistic regression by only about 0.01. It is ahead of AutoGluon on {glue:text}`n_better` of the {glue:text}`n_held_out` data sets, and is {glue:text}`speedup` times as fast. With 15 events, neither lead is clear.
# On such weak signals, tuned logistic regression ranks just as well. Default CatBoost does much better than default LightGBM, and still trails the tuned models.
#
# ## By the strength of the signal
#
# The development sets have strong signals too. We call a data set's signal *weak* if no rival reaches a D² of 0.15 with 30 events, and *strong* if one reaches 0.4. These results may be optimistic for our estimator, which was developed on them.

# %% tags=["hide-input"]
fits = pd.concat([development, held_out], ignore_index=True)
fits = fits[~fits.model.isin(PEERS)]
fits["signal"] = training_results.classify_strength(fits)
is_rebalanced = fits.model.str.contains(",")
fits_30_events = fits[~is_rebalanced & (fits.events == 30)]
BASELINES = ["tuned logistic", "logistic", "LightGBM"]
differences_by_signal = compute_differences(fits_30_events, MEASURES, "signal")
display_table = format_differences(differences_by_signal).unstack()[MEASURES]
display_table = display_table.loc[list(training_results.MAX_D2_BY_SIGNAL), BASELINES, :]
caption = "RareEventClassifier minus each rival, on all samples with 30 events."
show_table(display_table.rename_axis(["signal", "rival"]), caption, index=True)

# %% mystnb={"figure": {"caption": "Calibration slopes on all samples with 30 events; 1 is ideal. A box holds the middle half of the samples. Slopes beyond 0.1 and 5 are drawn at those limits.", "name": "calibration-slopes"}, "image": {"alt": "Box plots of the calibration slope for four models, in three panels by signal strength. The two tuned models centre near 1, with a wide spread for weak signals. The default models lie far below 1 unless the signal is strong."}} tags=["hide-input"]
show_figure(training_results.plot_slopes(fits_30_events, [MODEL_NAME, *BASELINES]))

# %% tags=["remove-cell"]
gain_by_signal = differences_by_signal.xs("tuned logistic", level="model").xs(
    "D²", level="measure"
)
glue_values(
    ".2f",
    weak_gain=gain_by_signal.mean_diff["weak"],
    strong_gain=gain_by_signal.mean_diff["strong"],
)
slopes = fits_30_events.query("model == @MODEL_NAME").groupby("signal").slope
glue_values(
    ".1f", strong_slope=slopes.median()["strong"], weak_slope=slopes.median()["weak"]
)
glue_values(
    ".1f",
    slope_low=slopes.quantile(0.1)["weak"],
    slope_high=slopes.quantile(0.9)["weak"],
)
peer_gain = compute_differences(development, ["D²"]).droplevel("measure")
texts = format_differences(peer_gain)
glue_values(development_autogluon=texts.AutoGluon, development_catboost=texts.CatBoost)
own_fits = fits.query("model == @MODEL_NAME")
glue_values(".2f", worst=own_fits["D²"].min())
assert own_fits.dataset[own_fits["D²"].idxmin()] == "clean2", (
    "Its worst sample is of clean2."
)

# %% [markdown]
# Its nonlinear base models pay where the signal is strong: it leads tuned logistic regression by {glue:text}`strong_gain` in D² there, and by only {glue:text}`weak_gain` where it is weak. On the smaller development sets, it leads AutoGluon by {glue:text}`development_autogluon`, and CatBoost by {glue:text}`development_catboost`.
#
# Its median slope is {glue:text}`strong_slope` for strong signals, and {glue:text}`weak_slope` for weak ones. **But one sample's slope can be far off**: for weak signals, four in five lie between {glue:text}`slope_low` and {glue:text}`slope_high`. Its worst D² was {glue:text}`worst`, on `clean2`, whose rows form only a few groups.
#
# ## Beside a foundation model
#
# PMLBmini {cite:p}`knauer2024` has 44 data sets of up to 500 rows, seldom very imbalanced. Its authors publish the [ROC AUC](../book/glossary.md#roc-auc) of the first TabPFN {cite:p}`hollmann2023`, a pretrained transformer, and of AutoML systems that had an hour each. We ran our estimator on the same folds.

# %% tags=["hide-input"]
published_scores = training.load_pmlbmini_published()
pmlbmini_study = Study(
    "training_pmlbmini", training.score_pmlbmini, dataset=published_scores.index
)
pmlbmini = published_scores.reset_index().melt("dataset", var_name="model")
pmlbmini = pd.concat([pmlbmini_study.load_scores()[list(pmlbmini)], pmlbmini])
parts = {
    "all sets": pmlbmini,
    "without parity5": pmlbmini.query("dataset != 'parity5'"),
}
pmlbmini_gains = {
    name: compute_differences(part.rename(columns={"value": "AUC"}), ["AUC"]).droplevel(
        1
    )
    for name, part in parts.items()
}
display_table = pmlbmini.groupby("model", sort=False).value.mean().to_frame("ROC AUC")
display_table = display_table.assign(
    **{name: format_differences(d) for name, d in pmlbmini_gains.items()}
)
caption = "Mean ROC AUC on PMLBmini, and ours minus each published column."
show_table(display_table, caption, index=True)

# %% tags=["remove-cell"]
pmlbmini_study.refit(dataset="haberman")
for d2_gains in pmlbmini_gains.values():
    assert (d2_gains.low * d2_gains.high)[["TabPFN", "AutoGluon"]].max() < 0, (
        "Neither differs clearly."
    )
score_differences = pmlbmini.pivot(index="dataset", columns="model").value.eval(
    "AutoGluon - RareEventClassifier"
)
assert (
    pmlbmini.query(
        "dataset == 'parity5' and model in [@MODEL_NAME, 'TabPFN']"
    ).value.max()
    < 0.2
), "Both are far below chance."
assert score_differences.parity5 > 0.8 * score_differences.sum(), (
    "AutoGluon's lead is nearly all from parity5."
)

# %% [markdown]
# It does not differ clearly from TabPFN or AutoGluon. AutoGluon's higher mean comes nearly all from `parity5`, a logic puzzle that only it solves; ours, like TabPFN, is far below chance there.
#
# ## Does balancing help?
#
# The case for balancing should be strongest where events are few. We tried [random undersampling](../book/glossary.md#random-undersampling), class weights, [SMOTE](../book/glossary.md#smote), and *balanced bagging*, which averages ten undersampled models. Each had [prior correction](../book/glossary.md#prior-correction).

# %% tags=["hide-input"]
few_event_fits = fits.query("events == 30")
learner, _, strategy = (
    part for _, part in few_event_fits.model.str.partition(", ").items()
)
strategy = strategy.replace({"": "all rows", "equal counts": "undersampling"})
means = (
    few_event_fits.groupby([strategy.rename("strategy"), learner])[MEASURES[:2]]
    .mean()
    .unstack()
)
means = means.loc[
    ["all rows", "undersampling", "class weights", "SMOTE", "balanced bagging"]
]
d2, precision = (means[measure] for measure in MEASURES[:2])
display_table = d2.map("{:.2f}; ".format) + precision.map("{:.2f}".format)
show_table(
    display_table[BASELINES],
    "Mean D², and then average precision, with 30 events.",
    index=True,
)

# %% tags=["remove-cell"]
glue_values(
    ".2f", ours_d2=d2[MODEL_NAME].max(), ours_precision=precision[MODEL_NAME].max()
)
d2, precision = (m[BASELINES] - m[BASELINES].loc["all rows"] for m in (d2, precision))
assert precision.max(axis=None) < 0.01, "No strategy improves the ranking."
assert d2["tuned logistic"].max() == 0, "None helps the tuned learner."
assert d2.loc["balanced bagging", BASELINES[1:]].min() > 0, (
    "Bagging helps default learners."
)
assert d2.LightGBM.undersampling > 0 > d2.logistic.undersampling, (
    "Undersampling is mixed."
)
assert precision.LightGBM[["undersampling", "balanced bagging"]].max() < -0.04, (
    "Both cost LightGBM much of its ranking."
)
assert d2.loc[["class weights", "SMOTE"]].max(axis=None) < 0, (
    "Weights and SMOTE lower D²."
)

# %% [markdown]
# No strategy raises the mean average precision by 0.01, and none raises the tuned learner's mean D². Balanced bagging raises a default learner's D². Undersampling does so for LightGBM, and lowers it for logistic regression; these two strategies cost LightGBM much of its average precision. Class weights and SMOTE lower D² throughout.
# On the same samples, `RareEventClassifier` has a D² of {glue:text}`ours_d2`, and an average precision of {glue:text}`ours_precision`.
#
# ## Look up your sample
#
# The table gives the chance of a D² below zero. That is a low bar: a model that predicts next to nothing clears it, and one that fails it may still rank well and save cost. Larger samples come from fewer data sets.

# %% tags=["hide-input"]
MODELS = ["logistic", "LightGBM", "tuned logistic", MODEL_NAME]
unbalanced_fits = fits[~is_rebalanced].copy()
counts = pd.cut(
    unbalanced_fits.events, [0, 15, 30, 100, 3000], labels=["15", "30", "100", "300+"]
)
caption = "Worse than the null model, by the number of events."
show_table(tabulate_failures(unbalanced_fits, counts, MODELS), caption, index=True)

# %% tags=["remove-cell"]
from functools import partial

design = {"dataset": [n for n in NAMES if sets.SETS.time[n]], "case": CASES[2:4]}
design["seed"] = range(8, 12)  # earlier draws served to develop the estimator
time_studies = [
    Study("training_time", partial(training.score_classifier, temporal=True), **design),
    Study(
        "training_time_rivals",
        partial(training.score_baselines, temporal=True),
        **design,
    ),
]

below_null_rate = fits_30_events["D²"].lt(0).groupby(fits_30_events.model).mean()
glue_values(
    ".0%",
    logistic_worse=below_null_rate.logistic,
    lightgbm_worse=below_null_rate.LightGBM,
    ours_worse=below_null_rate[MODEL_NAME],
    tuned_worse=below_null_rate["tuned logistic"],
)
assert below_null_rate[MODEL_NAME] < 0.1, (
    "The tuned model nearly always beats the null model."
)
temporal_fits = tabulate_fits(*(study.load_scores() for study in time_studies))
worst_fit = temporal_fits.query("model == @MODEL_NAME").nsmallest(1, "D²").iloc[0]
assert worst_fit.dataset == "beijing_smog", "Its worst sample is of smog."
glue_values(".1f", dated_worst=worst_fit["D²"])
is_below_null = temporal_fits["D²"].lt(0).groupby(temporal_fits.model)
glue_values(
    ".0%",
    dated_logistic=is_below_null.mean().logistic,
    dated_tuned=is_below_null.mean()["tuned logistic"],
    dated_ours=is_below_null.mean()[MODEL_NAME],
)
linear = unbalanced_fits.query("model == 'logistic'")
assert linear.query("riley <= 1")["D²"].min() > 0, (
    "Within Riley's criteria, it never failed."
)
glue_values(
    n_dated=is_below_null.size().logistic,
    n_riley=(linear.riley <= 1).sum(),
    n_samples=len(linear),
)

# %% [markdown]
# Dated rows are harder, since the next period differs. On {glue:text}`n_dated` dated samples with 30 or 100 events, default logistic regression was worse than the null model {glue:text}`dated_logistic` of the time, tuned {glue:text}`dated_tuned`, and `RareEventClassifier` {glue:text}`dated_ours`. Drift can ruin it too: on smog, its D² fell to {glue:text}`dated_worst`.
#
# The sample size criteria of {cite:t}`riley2019` admit {glue:text}`n_riley` of our {glue:text}`n_samples` undated samples, and default logistic regression failed on none of those. We counted every one-hot column as a parameter; a planner would choose fewer, and so be admitted more often.


# %% tags=["remove-cell"]
def shift_prevalence(dataset, case):
    learners = {
        name: training.BASELINES[name] for name in ("logistic", "tuned logistic")
    }
    return training.score_label_shift(dataset, case, learners)


shift_study = Study(
    "training_shares", shift_prevalence, dataset=NAMES, case=CASES[1:5:3]
)

shift_fits = tabulate_fits(shift_study.load_scores()).query("model == 'tuned logistic'")
saved = shift_fits.pivot(index=["events", "factor", "dataset"], columns="method").saved
gains = saved.sub(saved["do nothing"], axis=0)
is_changed = gains.index.get_level_values("factor") != 1
glue_values(".2f", known_gain=gains["known share"][is_changed].mean())
no_shift_gains = gains.Saerens[30, 1]
glue_values(
    ".2f",
    estimate_mean=-no_shift_gains.mean(),
    estimate_median=abs(no_shift_gains.median()),
)
assert gains.Saerens[is_changed][300].mean() > 0, "With 300 events, the estimate helps."
assert no_shift_gains.mean() < no_shift_gains.median() <= 0, (
    "The harm lies in the tail."
)

# %% [markdown]
# ## Label shift
#
# If the [prevalence](../book/glossary.md#prevalence) triples or falls to a third after training, [pass the new one as `shares`](how_to_split.ipynb#case-control-data). For tuned logistic regression, that raised the [relative cost reduction](../book/glossary.md#net-benefit) by {glue:text}`known_gain`.
# Estimating it from unlabelled rows {cite:p}`saerens2002` helped with 300 events. With 30 its variance is too high: where nothing had changed, it lowered that measure by {glue:text}`estimate_mean` on average, though only {glue:text}`estimate_median` in the median.
#
# ## Check a saved model
#
# When new rows have their labels, score the saved model on them. If its average precision has fallen below the saved interval and the prevalence is unchanged, refit on newer rows. With so few events as here, that interval is wide, and the check has little power.

# %%
import warnings
from tempfile import mkdtemp

import joblib

from helpers import choose_model, read_table, score_model

loans = X.assign(bad=y)
saved = joblib.load(choose_model(loans.iloc[train], "bad").save(mkdtemp()))

with warnings.catch_warnings(action="ignore"):  # of a few values beyond the old range
    X_new, y_new, _ = read_table(loans.iloc[test], "bad", **saved["read"])
options = {"metrics": ["average_precision"], "random_state": 0}
new_scores = score_model(saved["model"], X_new, y_new, **options).iloc[0]
score_comparison = pd.DataFrame(
    {"as saved": saved["scores"]["average precision"], "now": new_scores}
)
display_table = score_comparison.loc[["value", "low", "high"]].T.rename_axis("test")
show_table(display_table, "Average precision, with its 95% interval.", 2, index=True)

# %% [markdown]
# ## What to do
#
# Use `RareEventClassifier`, and wrap it in `with_strategy` for your costs. If the signal is weak, tuned logistic regression is nearly as good. If the data may drift, validate on later rows.
#
# ### Dated patients
#
# Name the `time_column` and pass the patients as `groups`. The inner folds then keep time in order and patients apart.
# Here we predict hospital stays for a tenth of a health survey's people. The outer splits test later years, in which known people return; to test on new people alone, give `forward_splits` the `groups` too.

# %%
from helpers import RareEventClassifier, forward_splits, score_model, with_strategy

survey = sets.load_task("german_hospital")
visits, is_admitted, patient = (column[survey.groups % 10 == 0] for column in survey)
classifier = RareEventClassifier(time_column="year")
model = with_strategy(classifier, "min_cost", costs={1: 10})
cv = forward_splits(visits.year, 2, train_ratio=0.6)
options = {"metrics": ["recall", "precision", "roc_auc"], "random_state": 0}
scores = score_model(model, visits, is_admitted, cv=cv, groups=patient, **options)
show_table(scores.drop(columns="note"), "Scores on the later years.", 2)
model = model.fit(visits, is_admitted, groups=patient)
