# ---
# jupyter:
#   downloads:
#   - protein_homo
#   - shuttle
#   - beijing_smog
#   jupytext:
#     formats: ipynb,py:percent
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # How much of the majority class can you discard?
#
# Both works that this book reproduces discard rows. One good reason is speed: in a large sample with few [events](../book/glossary.md#event), most rows teach nothing.
#
# **Keep all rows by default: discarding, with a correction, only buys speed on large samples.** There, most of the majority class can sometimes go.
# `Downsampled` discards where it judges that safe. On data sets subsampled to a [prevalence](../book/glossary.md#prevalence) of 1%, it did so for {glue:text}`n_discarding` of {glue:text}`n_thinned`.
# There a forest fitted {glue:text}`forest_thinned` times faster, and lost no [average precision](../book/glossary.md#average-precision) on average.
#
# ## One data set first
#
# The task is to find the few proteins that are related to a given one. Rows of one query form a [group](../book/glossary.md#group).
# We fit gradient boosting on all the training rows, and through `Downsampled`.

# %%
import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from scipy.stats import norm
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

from helpers import Downsampled, holdout_split
from helpers.plots import curves
from studies import (
    benchmark_folds,
    discarding,
    glue_values,
    learner_survey,
    sets,
    show_figure,
    show_table,
    simulations,
)
from studies import discarding_figures as draw
from studies.store import Study

# %%
X, y, query = sets.load_task("protein_homo")
train, test = holdout_split(y, 2 / 3, groups=query, random_state=0)
boosting = HistGradientBoostingClassifier(
    max_depth=5, l2_regularization=10, early_stopping=False, random_state=0
)
downsampled = Downsampled(boosting, random_state=0)
downsampled.fit(X.iloc[train], y[train], groups=query[train])
full_model = boosting.fit(X.iloc[train], y[train])
print(f"Kept {len(downsampled.sample_indices_):,} of {len(train):,} rows.")

# %% [markdown]
# `Downsampled` first fits a cheap linear model on a small sample, the *pilot*, which scores every row.
# Rows that resemble events could confuse a model, so they are kept more often. We call that *guided* sampling; *uniform* sampling keeps each with the same probability.

# %% mystnb={"figure": {"caption": "The training rows, by the pilot's log odds. Of the majority rows that resemble events, all are kept; of the obvious ones, one or two in a hundred. The vertical axis is logarithmic, and each end of the horizontal one gathers all rows beyond it.", "name": "kept-rows"}, "image": {"alt": "Three curves of rows against the pilot's log odds. The majority rows form a tall hill on the left. The kept ones lie far below it there, and join it on the right, where the events are."}} tags=["hide-input"]
log_odds = downsampled.pilot_.predict_log_odds(X.iloc[train])
show_figure(draw.plot_kept_rows(log_odds, y[train], downsampled.sample_indices_))

# %% [markdown]
# Both models are then scored on the same test rows, by [precision](../book/glossary.md#precision) and [recall](../book/glossary.md#recall).

# %% mystnb={"figure": {"caption": "Precision against recall on the test rows. The model trained on a fraction of the rows traces almost the same curve as the one trained on all. The dotted line is the null model's precision.", "name": "same-curve"}, "image": {"alt": "Two precision-recall curves that almost coincide. Both stay near a precision of one up to a recall of about 0.7, and then fall."}} tags=["hide-input"]
risks = {
    "all rows": full_model.predict_proba(X.iloc[test])[:, 1],
    "downsampled": downsampled.predict_proba(X.iloc[test])[:, 1],
}
show_figure(curves.plot_precision_recall(y[test], risks))

# %% tags=["remove-cell"]
areas = [
    discarding.compute_scores(y[test], risk)["average_precision"]
    for risk in risks.values()
]
assert abs(areas[0] - areas[1]) < 0.02 and len(downsampled.sample_indices_) < 0.1 * len(
    train
), "A small part of the rows traces almost the same curve."

# %% [markdown]
# ## The correction
#
# A model of the kept rows sees too few of the majority class, and so overestimates the risk. Bayes' rule says by how much.
# If a row of class $c$ with features $x$ is kept with probability $k_c(x)$, divide the model's probabilities by that, and renormalize:
#
# $$
# P(c \mid x) \propto \frac{P(c \mid x, \text{kept})}{k_c(x)} .
# $$ (undo-sampling)
#
# This is the *offset*, since it adds a known amount to each row's log odds.

# %% mystnb={"figure": {"caption": "The event rate among test rows with a similar predicted probability. Uncorrected, the probabilities are too high, the small ones by far. Corrected, they lie along the diagonal. Both axes are logarithmic.", "name": "corrected"}, "image": {"alt": "Event rate against predicted probability on logarithmic axes. The corrected points follow the diagonal, and the uncorrected ones lie well below it."}} tags=["hide-input"]
risks = {
    "corrected": risks["downsampled"],
    "uncorrected": downsampled.estimator_.predict_proba(X.iloc[test])[:, 1],
}
show_figure(draw.plot_calibration_curves(y[test], risks))

# %% tags=["remove-cell"]
expected = {name: risk.sum() / y[test].sum() for name, risk in risks.items()}
assert 0.8 < expected["corrected"] < 1.2 and expected["uncorrected"] > 1.5, (
    "Uncorrected, the probabilities are too high; corrected, they are right."
)

# %% [markdown]
# After guided sampling, the offset differs from row to row, which bends the log odds. Trees can follow that. A linear model cannot, and gets the riskiest rows wrong.
#
# The other correction is by *inverse probability weights*: a row that had one chance in twenty of being kept counts twenty times. That gives a linear model the coefficients of all rows, with some noise.
# But one heavy row can dominate a tree's leaf. So `Downsampled` gives random forests and histogram boosting the offset, and other learners weights. [We test that below](discarding.ipynb#the-riskiest-rows).
#
# ## What discarding costs
#
# The correction removes the bias, but not the added variance. A rule of thumb says that ten majority rows per event add only 10% to the variance of a logistic regression. That holds only for a weak signal.
#
# <details><summary>The formula for the variance</summary>
#
# Take $n$ events, with features of density $f_1$, and a uniform sample of $kn$ majority rows, with density $f_0$; here $k$ is a ratio.
# Among these, a row is an event with probability $p = f_1 / (f_1 + k f_0)$, and adds $p(1-p)\,x x^\top$ to the Fisher information about the coefficients.
# The rows have the density $n (f_1 + k f_0)$, so in all
#
# $$
# I_k = n \int \frac{k f_0}{f_1 + k f_0}\, x x^\top f_1 \, dx .
# $$
#
# The variance of the coefficients is its inverse. As $k$ grows, the fraction tends to 1, and only the events set the limit.
#
# With a weak signal, $f_1 \approx f_0$ and the fraction is $k / (1 + k)$. The variance is $1 + 1/k$ times its minimum, which is the rule of thumb.
# With a strong one, most events lie where $f_1$ far exceeds $f_0$, and the fraction is much smaller.
#
# </details>
#
# We simulate one normal feature with 200 events and 40,000 other rows, 500 times at each of three signal strengths.

# %% tags=["hide-input"]
AUCS, SLOPE_RATIOS = [0.6, 0.8, 0.96], [1, 3, 10, 30, 200]


def fit_slopes(auc, sample):
    y = np.repeat([1, 0], [200, 200 * SLOPE_RATIOS[-1]])
    x = np.random.RandomState(sample).normal(size=len(y)) + 2**0.5 * norm.ppf(auc) * y
    model = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-10)
    sample_sizes = [200 * (1 + k) for k in SLOPE_RATIOS]
    coefficients = [
        model.fit(x[:sample_size, None], y[:sample_size]).coef_.item()
        for sample_size in sample_sizes
    ]
    return pd.DataFrame(
        {"k": SLOPE_RATIOS, "metric": "slope", "value": coefficients, "note": ""}
    )


slope_study = Study("downsampling_slopes", fit_slopes, auc=AUCS, sample=range(500))

# %% mystnb={"figure": {"caption": "The variance of a logistic slope after uniform sampling, as a multiple of that from all rows. Lines are the formula and points the simulation. The dashed rule of thumb holds only for a weak signal. Both axes are logarithmic.", "name": "variance"}, "image": {"alt": "Variance against majority rows kept per event, on logarithmic axes. The curve for a ROC AUC of 0.6 follows the dashed rule, and those for 0.8 and 0.96 lie increasingly far above it."}} tags=["hide-input"]
variance = (
    slope_study.load_scores().groupby(["auc", "k"]).value.var().to_frame("simulated")
)
variance["formula"] = [
    simulations.compute_asymptotic_variance(2**0.5 * norm.ppf(auc), k)
    for auc, k in variance.index
]
factor = (variance / variance.xs(SLOPE_RATIOS[-1], level="k")).drop(
    SLOPE_RATIOS[-1], level="k"
)
show_figure(draw.plot_variances(factor.reset_index()))

# %% tags=["remove-cell"]
slope_study.refit(stratify="auc")
glue_values(".1f", weak=factor.formula[0.6, 10], strong=factor.formula[0.96, 10])
glue_values(".1f", strong_simulated=factor.simulated[0.96, 10])
assert (factor.simulated / factor.formula).between(0.9, 1.3).all(), (
    "The simulation bears out the formula, which runs a little low."
)

# %% [markdown]
# At ten majority rows per event, the formula gives a factor of {glue:text}`weak` for the weak signal, but {glue:text}`strong` for the strong one, where the simulation finds {glue:text}`strong_simulated`.
# So the rule fails just when a model is good. The information is then in the few majority rows that resemble events, which uniform sampling discards with the rest.
#
# ## Fourteen real data sets
#
# [The data sets](../book/data) have 26,000 to 567,000 rows, and prevalences of 0.2% to 5%. We test on two of the three grouped folds of [the benchmarks](when_it_helps). The learners are logistic regression, regularized histogram boosting and a forest of 50 trees.
# Beside the default, we try fixed *ratios*: the most majority rows to keep per event.

# %% tags=["hide-input"]
DATASETS = list(sets.SETS.query("large == 'yes'").index)
RATIOS = [1, 3, 10, 30]
LEARNERS = {
    "logistic": LogisticRegression(max_iter=1000),
    "boosting": HistGradientBoostingClassifier(
        max_depth=5, l2_regularization=10, early_stopping=False, random_state=0
    ),
    "forest": RandomForestClassifier(50, min_samples_leaf=5, random_state=0),
}


def run_sweep(dataset, fold):
    return discarding.sweep_ratios(dataset, fold, LEARNERS, RATIOS)


study = Study("downsampling", run_sweep, dataset=DATASETS, fold=range(2))

# %% [markdown]
# The figure gives each score relative to the same learner's on all rows, with both kinds of sampling corrected.
# [D²](../book/glossary.md#d2) measures the probabilities. Times are CPU seconds on one thread, pilot included.

# %% mystnb={"figure": {"caption": "Relative score against speedup, for the median data set. From left to right, the points keep 30, 10, 3 and 1 majority rows per event. The horizontal axis is logarithmic. Bars are 95% intervals, cut off at the edges. The D² panels omit data sets where D² is near zero with all rows: aloi and us_life_death for logistic regression, and bemtpl16_injury, norauto and swmotorcycle for the forest. Guided sampling stays near 100%, and uniform sampling falls away.", "name": "score-against-time"}, "image": {"alt": "Nine panels for three learners and three metrics. Guided lines are flat near 100%. Uniform lines fall as they get faster in average precision and D², but not in ROC AUC."}} tags=["hide-input"]
relative_scores = discarding.compute_relative_scores(study.load_scores())
PLOTTED_METRICS = ["average_precision", "skill", "roc_auc"]
fixed_ratio_scores = relative_scores.query(
    "method in ['uniform', 'guided'] and metric in @PLOTTED_METRICS"
)
medians = discarding.compute_medians(
    fixed_ratio_scores, ["learner", "metric", "method", "ratio"]
)
show_figure(draw.plot_tradeoff(medians.replace({"metric": {"skill": "D²"}})))

# %% tags=["remove-cell"]
study.refit(dataset="shuttle")
median = medians.set_index(["method", "ratio", "metric", "learner"]).kept.sort_index()
glue_values(".1%", guided_one=median["guided", 1, "skill"].min())
glue_values(".0%", uniform_one=median["uniform", 1, "skill"].min())
glue_values(".1%", uniform_auc=median["uniform", 1, "roc_auc"].min())
assert median["guided", 3].min() > 0.99, (
    "At a ratio of three, guided sampling loses under 1% in the median."
)
assert set(fixed_ratio_scores[fixed_ratio_scores.kept.isna()].dataset) == {
    "aloi",
    "us_life_death",
    "bemtpl16_injury",
    "norauto",
    "swmotorcycle",
}, "The D² panels omit five data sets."
failures = fixed_ratio_scores.query("method == 'guided' and ratio == 3 and kept < 0.95")
glue_values(n_failures=failures.dataset.nunique())
aloi_failures = failures.query("dataset == 'aloi' and metric == 'average_precision'")
glue_values(".0%", aloi_kept=aloi_failures.set_index("learner").kept["forest"])

# %% [markdown]
# At a ratio of one, uniform sampling keeps as little as {glue:text}`uniform_one` of D² in the median data set, and guided sampling at least {glue:text}`guided_one`.
#
# **ROC AUC hides the loss.** By that measure, even the smallest uniform sample keeps {glue:text}`uniform_auc`.
# It barely notices the few false alarms at the top of the ranking, which decide precision.
#
# **The median hides failures.** At a ratio of three, guided sampling loses under 1% in the median, yet on {glue:text}`n_failures` data sets some learner keeps under 95% of a score.
# The events of `aloi` are outlying images that lie in no particular direction. A linear pilot finds little there, and the forest keeps only {glue:text}`aloi_kept` of its average precision.
#
# ### The default
#
# So by default `Downsampled` keeps all rows of a small sample, and discards much only if the pilot ranks held-out rows well; [the API](../book/api) has the rule.

# %% mystnb={"code_prompt_hide": "Hide the table", "code_prompt_show": "Show the table"} tags=["hide-cell", "wrap"]
DEVELOPMENT_DATASETS = [
    "aloi",
    "celeba_bald",
    "kddcup_r2l",
    "protein_homo",
    "shuttle",
    "swmotorcycle",
]
default = relative_scores.query("method == 'default' and metric == 'average_precision'")
default = default.assign(change=default.value - default.value_full)
prevalence = default.groupby("dataset").rare.first()
forest = default.query("learner == 'forest'").set_index("dataset")
dataset_scores = pd.DataFrame(
    {
        "prevalence": prevalence.map("{:.1%}".format),
        "rows kept for trees": forest.eval("n_train / n_train_full").map(
            "{:.0%}".format
        ),
        "worst change": default.groupby("dataset").change.min(),
    }
)
speedup = default.pivot_table("faster", "dataset", "learner")[list(LEARNERS)]
dataset_scores = dataset_scores.join(
    speedup.map("{:.1f}".format).add_suffix(": speedup")
)
dataset_scores = dataset_scores.loc[prevalence.sort_values().index]
dataset_scores = dataset_scores.rename(
    lambda name: name + "†" * (name in DEVELOPMENT_DATASETS)
)
show_table(
    dataset_scores.rename_axis("data set"),
    "The default against all rows: means of two folds. The change is in average precision, for the worst learner. † The rule was developed on this data set.",
    index=True,
)

# %% [markdown]
# We developed that rule on six of these data sets, so the results may be optimistic. We therefore take {glue:text}`n_thinned` others with over 30,000 rows, subsample their events to 1%, and compare single fits.


# %% tags=["hide-input"]
def run_subsampled(dataset, fold):
    trees = {name: LEARNERS[name] for name in ("boosting", "forest")}
    return discarding.thin_events(0.01, dataset, fold, trees)


OTHER_DATASETS = """give_me_credit skin bank_marketing fars aus_auto bemtpl97 us_mines adult
aus_rain drive_failures jit_jdt beijing_smog pg16_claims lecture_ratings"""
other_study = Study(
    "downsampling_others", run_subsampled, dataset=OTHER_DATASETS.split(), fold=range(2)
)
fits = discarding.select_downsampled(other_study.load_scores())
losses = fits.groupby("learner").loss.agg(fits="size", mean="mean", worst="max")
losses[["mean", "worst"]] = losses[["mean", "worst"]].map("{:z.1%}".format)
caption = "The relative loss of average precision on the subsampled data sets, where rows are discarded. Below zero is a gain."
show_table(losses, caption, index=True)

all_fits = pd.concat([fits, discarding.select_downsampled(study.load_scores())])
size = pd.cut(
    all_fits.n_rows, [0, 1e5, np.inf], labels=["under 100,000", "over 100,000"]
)
speed = all_fits.pivot_table(
    "faster", size.rename("training rows"), "learner", "median"
)
caption = "The median speedup where rows are discarded, over all data sets."
show_table(speed[list(LEARNERS)], caption, 1, index=True)

# %% tags=["remove-cell"]
other_study.refit(dataset="beijing_smog")
glue_values(".1%", worst_loss=fits.loss.max())
glue_values(n_thinned=len(OTHER_DATASETS.split()))
glue_values(n_discarding=fits.dataset.nunique())
assert fits.groupby("learner").loss.mean().max() < 0.001, (
    "On average neither learner loses."
)
assert "skin" in set(fits.dataset) and "fars" not in set(fits.dataset), (
    "It discards on skin, and keeps the rows of fars."
)
glue_values(".1f", forest_thinned=fits.query("learner == 'forest'").faster.median())
assert default.change.min() > -0.02, (
    "The default loses little on the fourteen data sets."
)

# %% [markdown]
# The default discards rows on {glue:text}`n_discarding` of them. On average neither learner loses. The worst loss is {glue:text}`worst_loss`, which is no bound for your data.
# Six of them helped to set the rule's threshold for a strong pilot, among them `skin`, where it discards, and `fars`, where it rightly does not.
# The median forest was {glue:text}`forest_thinned` times faster; the second table's larger speedups come from the first fourteen. Boosting gains more at [millions of rows](../book/speed.md#downsampling).
#
# ### Other learners
#
# No correction helps a learner that memorizes its rows, and weights harm trees. So by default those keep all rows.
#
# <details><summary>What each classifier loses</summary>
#
# We ran scikit-learn's {glue:text}`n_learners` probabilistic classifiers through `Downsampled` once, on simulated data.
# At the default, each mean risk is within {glue:text}`risk_off` of that from all rows, and none loses over {glue:text}`default_lost` in average precision. At a ratio of ten, `SGD` gives {glue:text}`sgd_risk` times the risk, and `GradientBoosting` loses {glue:text}`precision_lost`.
#
# </details>

# %% mystnb={"code_prompt_hide": "Hide the table", "code_prompt_show": "Show the table"} tags=["hide-cell"]
names = list(learner_survey.list_learners())
survey = Study("downsampling_learners", learner_survey.run_trial, learner=names)
learner_scores = survey.load_scores().pivot(
    index="learner", columns=["metric", "method"], values="value"
)
risk = (
    learner_scores["mean risk"]
    .div(learner_scores["mean risk", "all rows"], axis=0)
    .drop(columns="all rows")
)
change = learner_scores.average_precision.sub(
    learner_scores.average_precision["all rows"], axis=0
)
display_table = risk.add_prefix("risk: ").join(
    change[list(risk)].add_prefix("change: ")
)
caption = "Mean risk as a multiple of that from all rows, and the change in average precision. A dash is a refusal."
show_table(
    display_table.rename(lambda name: name.removesuffix("Classifier")),
    caption,
    2,
    index=True,
)

# %% tags=["remove-cell"]
survey.refit(learner="GaussianNB")
glue_values(n_learners=len(names))
glue_values(".0%", risk_off=(risk.default - 1).abs().max())
glue_values(
    ".2f", precision_lost=-change.at["GradientBoostingClassifier", "ratio of 10"]
)
glue_values(".3f", default_lost=-change.default.min())
glue_values(".1f", sgd_risk=risk.at["SGDClassifier", "ratio of 10"])

# %% [markdown]
# ### The riskiest rows
#
# People act on the top of the ranking, where a model that is right on average can be wrong.
# So we take each model's riskiest test rows, half as many as there are events. The two corrections are tried at a ratio of ten.

# %% tags=["hide-input"]
top_risks = relative_scores.query(
    "metric == 'top_risk' and method in ['weights', 'offset', 'default']"
)
risk_ratios = top_risks.groupby(["learner", "method"]).kept.agg(
    minimum="min", median="median", maximum="max"
)
caption = "Mean risk of the top rows, as a multiple of that from all rows, over the data sets."
show_table(
    risk_ratios.loc[list(LEARNERS)].rename_axis(["learner", "correction"]),
    caption,
    2,
    index=True,
)

# %% tags=["remove-cell"]
glue_values(".0%", forest_weights=1 - risk_ratios["median"]["forest", "weights"])
glue_values(".0%", linear_offset=1 - risk_ratios.minimum["logistic", "offset"])
assert risk_ratios.minimum["logistic", "weights"] > 0.97, (
    "Weights leave a linear model's top risks right."
)
assert (
    risk_ratios.minimum.xs("default", level="method")[["forest", "logistic"]].min()
    > 0.98
), "The default has neither fault on these data sets."
assert np.allclose(risk_ratios["median"].xs("default", level="method"), 1, atol=0.02), (
    "In the median, the default's top risks are those from all rows."
)
glue_values(".0%", forest_low=1 - risk_ratios.minimum["forest", "default"])
glue_values(".0%", forest_high=risk_ratios.maximum["forest", "default"] - 1)
peaks = top_risks.loc[top_risks.groupby(["learner", "method"]).kept.idxmax()]
peaks = peaks.query("kept > 1.2")
assert set(peaks.learner + " " + peaks.dataset) == {
    "boosting http",
    "logistic shuttle",
}, "The multiples far above 1 come from two data sets."

# %% [markdown]
# Weights make a forest's top risks {glue:text}`forest_weights` too low in the median data set, and the offset makes a linear model's up to {glue:text}`linear_offset` too low. The default has neither fault here.
# It still moves a forest's top risks by up to {glue:text}`forest_low` down or {glue:text}`forest_high` up. {cite:t}`phelps2024` also find that such a correction can bias a forest, so check its [calibration](../book/glossary.md#calibration) if you report its risks.
# The multiples far above 1 arise where the model of all rows is itself poor: boosting on `http`, and logistic regression on `shuttle`.

# %% tags=["remove-cell"]
forests = relative_scores.query("learner == 'forest' and method == 'offset'")
gain = (forests.value - forests.value_full).groupby(forests.metric).mean()
shuttle = relative_scores.query(
    "dataset == 'shuttle' and learner == 'logistic' and method == 'offset'"
)
shuttle = shuttle.set_index("metric").loc["average_precision"]


def score_clipped_features(fold):
    X, y, _, train, test = benchmark_folds.prepare_fold("shuttle", fold)
    X = X.clip(*np.quantile(X[train], [0.005, 0.995], axis=0))
    X = (X - X[train].mean(axis=0)) / X[train].std(axis=0)
    model = LogisticRegression(solver="newton-cholesky").fit(X[train], y[train])
    return average_precision_score(y[test], model.decision_function(X[test]))


clipped_score = np.mean([score_clipped_features(fold) for fold in range(2)])
glue_values(".2f", skill_gain=gain.skill, floored_gain=gain.floored_skill)
glue_values(
    ".2f",
    shuttle_all=shuttle.value_full,
    shuttle_offset=shuttle.value,
    clipped=clipped_score,
)
assert gain.floored_skill < gain.skill / 3 and clipped_score > shuttle.value, (
    "Each gain mends a fault that has a simpler remedy."
)

# %% [markdown]
# <details><summary>Apparent gains</summary>
#
# Some scores exceed those from all rows. In the two largest cases, discarding mends a fault that has a simpler remedy.
#
# - A forest on all rows gives some events a probability of zero, and guided sampling adds {glue:text}`skill_gain` to its mean D². With probabilities clipped at a tenth of the prevalence, it adds only {glue:text}`floored_gain`.
# - On `shuttle`, the offset lifts logistic regression's average precision from {glue:text}`shuttle_all` to {glue:text}`shuttle_offset`, because the pilot clips each feature's extremes. With clipped features, all rows give {glue:text}`clipped`.
#
# </details>
#
# ## Against other ways to discard
#
# Each alternative gets as many rows as guided sampling kept at a ratio of five, on one fold: imbalanced-learn's `RandomUnderSampler`, its `BalancedRandomForest` for each tree, and LightGBM's negative bagging for each round.
# None corrects its probabilities, so we also score each with equation {eq}`undo-sampling`.

# %% tags=["hide-input"]
PEER_LEARNERS = {
    "forest": LEARNERS["forest"],
    "LightGBM": LGBMClassifier(
        max_depth=5, reg_lambda=10, n_jobs=1, verbose=-1, random_state=0
    ),
}


def run_peers(dataset, fold):
    return discarding.compare_peers(dataset, fold, PEER_LEARNERS)


peer_study = Study("downsampling_peers", run_peers, dataset=DATASETS, fold=range(1))

# %% mystnb={"code_prompt_hide": "Hide the table", "code_prompt_show": "Show the table"} tags=["hide-cell"]
group_keys = ["learner", "metric", "dataset", "method"]
peer_scores = (
    peer_study.load_scores()
    .groupby(group_keys, sort=False)[["value", "seconds"]]
    .mean()
)
score = peer_scores.value.unstack().query("metric in ['average_precision', 'skill']")
seconds = peer_scores.seconds.unstack()


def compare_with_guided(methods):
    ratios = score[methods].div(score.guided.where(score.guided > 0), axis=0)
    is_guided_better = (
        score[methods].lt(score.guided, axis=0).where(score[methods].notna())
    )
    comparison = pd.DataFrame(
        {"part": ratios.stack(), "wins": is_guided_better.stack().astype(float)}
    )
    comparison = comparison.dropna(subset="wins").groupby(
        ["learner", "method", "metric"], sort=False
    )
    text = comparison.part.median().map("{:.1%}".format)
    text += comparison.wins.agg(lambda w: f" ({w.sum():.0f}/{len(w)})")
    return text.unstack().rename(columns={"skill": "D²"})


caption = "Each alternative's median score, relative to guided sampling. In brackets, the data sets on which guided sampling leads."
show_table(compare_with_guided(list(score.columns.drop("guided"))), caption, index=True)

# %% tags=["remove-cell"]
peer_study.refit(dataset="shuttle")
median_ratios = (
    score.div(score.guided.where(score.guided > 0), axis=0)
    .groupby(["learner", "metric"])
    .median()
)
assert median_ratios.drop(columns="guided").max(axis=None) < 1, (
    "Guided sampling leads every alternative in the median."
)
time_ratios = seconds.div(seconds.guided, axis=0).median()
glue_values(
    ".1f",
    forest_slower=time_ratios["BalancedRandomForest"],
    bagging_slower=time_ratios["negative bagging"],
)
glue_values(".0%", sampler_time=time_ratios["RandomUnderSampler"])

# %% [markdown]
# Guided sampling leads every alternative in the median, but not on every data set, and in ranking only by a few percent. The large difference is in the probabilities, and the correction removes most of it.
# The balanced forest takes {glue:text}`forest_slower` times as long as guided sampling, and negative bagging {glue:text}`bagging_slower` times. The plain sampler, with no pilot, takes {glue:text}`sampler_time` of the time.
#
# ## Whose idea this is
#
# {cite:t}`king2001` set out how to keep all events and a fraction of the rest, and correct for it.
# {cite:t}`fithian2014` let a pilot choose the rows for logistic regression, with an adjustment afterwards.
# {cite:t}`wang2021` tie the information to the number of events, and sample the other rows non-uniformly, with a log-odds correction.
# We have wrapped this around any classifier, and measured it.
#
# ## What to do
#
# If training is fast enough, keep all rows.
# If it is too slow, with over 100,000 rows and a prevalence of about 1% or less, wrap your forest or histogram boosting in `Downsampled`, at its defaults. A linear model seldom needs it.
# With another learner, or a ratio of your own, check once against all rows, and not by ROC AUC:

# %%
candidate = Downsampled(boosting, ratio=3, random_state=0)
candidate.fit(X.iloc[train], y[train], groups=query[train])
for title, model in ("All rows", full_model), ("Ratio of 3", candidate):
    y_score = model.predict_proba(X.iloc[test])[:, 1]
    print(f"{title}: average precision {average_precision_score(y[test], y_score):.3f}")
