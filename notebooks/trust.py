# ---
# jupyter:
#   jupytext:
#     formats: ipynb,py:percent
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Can the intervals and the advice be trusted?
#
# This book's scores come with 95% confidence intervals, and `recommend` turns intervals into advice. We test both on simulated data, where the truth is known.
# An interval's [coverage](../book/glossary.md#coverage) should be 95%.
#
# - **One model's score:** from 30 test [events](../book/glossary.md#event) up, coverage is {glue:text}`score_mean` on average, and {glue:text}`score_worst` in our worst case.
# - **A difference between two strategies:** the worst coverage is {glue:text}`difference_worst`, for macro [F1](../book/glossary.md#f1) with 15 events in 1,500 rows.
# - **Advice:** where no strategy is better, a change is advised in at most {glue:text}`false_advice` of runs on pure noise, and {glue:text}`false_among_equals` with a real signal.
#
# ## The interval on one model's score
#
# `score_model` uses the *jackknife*: it leaves out some groups in turn, and sees how far the score moves. It adds about four *pseudo-observations*, which are hits, misses or false alarms, for errors that the test rows happen to lack. For a proportion, such as recall, that gives nearly the usual binomial interval.
# If `shares` weight up the majority class, the pseudo-observations lie nearer the top of the ranking, where the sample lacks false alarms.
#
# Under `cv`, it pools the folds by each score's quantile in a common reference sample. [An earlier chapter](holdout_or_folds) tests that on real data; here we test a holdout, without `shares`.
#
# We fit a model, take its scores on a million new rows as the truth, and give it 200 small test sets.
# The signal is weak or strong, in single rows or in groups of eight. A miss costs twenty false alarms.
# The three smallest cases also have a model that flags almost nothing, and one that is almost always right.

# %%
from sklearn.linear_model import LogisticRegression

from helpers import compare_splits, recommend, summarize_splits
from studies import show_table, simulations

learners = {"logistic": LogisticRegression()}

# %% tags=["hide-input"]
import pandas as pd
from lightgbm import LGBMClassifier
from scipy import stats
from sklearn.neighbors import KNeighborsClassifier

from studies import glue_values, trust
from studies.store import Study


def parse_case(case):
    count, percent = case.removesuffix("%").split(" at ")
    return int(count), float(percent) / 100


def run_score_coverage(case, auc, grouped):
    return trust.measure_score_coverage(*parse_case(case), auc, grouped, samples=200)


REGULAR_CASES = ["15 at 5%", "30 at 1%", "30 at 5%", "100 at 1%", "500 at 5%"]
SMALL_CASES = ["2 at 2%", "5 at 2%", "15 at 2%"]
design = {"case": REGULAR_CASES, "auc": [0.8, 0.97], "grouped": [False, True]}
score_study = Study("score_coverage", run_score_coverage, **design)
design |= {"case": SMALL_CASES, "auc": [0.6, 0.9, 0.999]}
small_study = Study("score_coverage_extremes", run_score_coverage, **design)
score_coverage = pd.concat([small_study.load_scores(), score_study.load_scores()])
score_coverage = score_coverage.replace(
    {"neg_cost": "cost", "neg_log_loss": "log loss"}
)
min_coverage = score_coverage.pivot_table("value", "case", "metric", "min", sort=False)
caption = "Coverage by test events and prevalence, in the worst scenario."
show_table(min_coverage.map("{:.0%}".format).rename_axis("events"), caption, index=True)

# %% tags=["remove-cell"]
small_study.refit(case="5 at 2%", grouped=True)  # score_study runs the same function
glue_values(
    ".0%",
    tiny_single=score_coverage.query(
        "case in @SMALL_CASES[:2] and not grouped"
    ).value.min(),
)
coverage_15_events = (
    score_coverage[score_coverage.case.str.startswith("15 ")]
    .groupby("metric")
    .value.min()
)
glue_values(".0%", fifteen_worst=coverage_15_events.min())
assert coverage_15_events.idxmin() == "average_precision", "It is worst with 15 events."
regular_coverage = score_coverage.query("case in @REGULAR_CASES[1:]").value
glue_values(
    ".0%", score_worst=regular_coverage.min(), score_mean=regular_coverage.mean()
)
glue_values(
    n_cells=len(regular_coverage),
    n_under=(regular_coverage < 0.92).sum(),
    n_over=(regular_coverage > 0.98).sum(),
)

# %% [markdown]
# From 30 events up, coverage is under 92% in {glue:text}`n_under` of {glue:text}`n_cells` combinations of metric, size and scenario, and over 98% in {glue:text}`n_over`. Each figure is itself uncertain by about three points.
# With 15 events, coverage falls to {glue:text}`fifteen_worst`, for average precision.
# With two or five, all often lie in one group. `score_model` then gives no interval, which counts as not covering. In single rows, the worst coverage there is {glue:text}`tiny_single`.
#
# ## The interval on a difference
#
# `compare_splits` scores two strategies on several test sets. These reuse the same rows, so the usual interval would be too narrow. `summarize_splits` widens it by two terms, one of them our own heuristic.
#
# <details><summary>The two terms</summary>
#
# $J$ test sets give $J$ differences, with standard deviation $s$.
# If those were independent, the standard error of their mean would be $s / \sqrt{J}$. We add two terms that no number of repeats removes:
#
# $$
# \text{standard error} = s \sqrt{\frac1J + \frac{n_\text{test}}{n_\text{train}} + w\, b^{10}} .
# $$
#
# The second term is that of {cite:t}`nadeau2003`, and allows for the overlap of the test sets. The third is ours, and has no theory behind it.
# Every repeat trains on nearly the same events, so the repeats hide their sampling variance. Yet that decides how many false alarms a model raises.
# We set $b$ to one minus the [prevalence](../book/glossary.md#prevalence) times the number of classes, so that $b^{10}$ is 0.8 at 1%, 0.35 at 5% and near zero at 20%.
# The weight $w$ is 2, but 0.4 for the cost, and 0 where the variance comes mostly from the *test* events: recall, balanced accuracy, F1, macro F1, ROC AUC and average precision.
#
# </details>
#
# Few groups limit the evidence further: four hospitals count as four repeats, however often they are drawn.
#
# Here is one simulated sample, with five informative features among twenty.

# %%
X, y, _ = simulations.simulate_sparse_signal(30, 0.02, grouping="none", seed=0)
scores = compare_splits(X, y, learners, metrics=["balanced_accuracy"], random_state=0)
summary = summarize_splits(scores)
caption = "Differences from all rows in balanced accuracy, on one simulated sample."
show_table(summary[["strategy", "mean_diff", "low", "high"]], caption)

# %% [markdown]
# We draw 150 samples for each case, and take their mean difference as the truth.
# The cases have 15 to 500 events at 1% to 5%, as single rows, as patients of three rows, or in ten unequal sites. We compare [random undersampling](../book/glossary.md#random-undersampling), class weights and [threshold moving](../book/glossary.md#threshold-moving) with all rows, mostly for logistic regression.
# A wider interval detects fewer differences, so we also give its *power*: the proportion of runs in which it excludes zero.

# %% tags=["hide-input"]
CASES = ["15 at 1%", "15 at 5%", "30 at 2%", "99 at 1%", "99 at 5%", "501 at 5%"]
LEARNERS = {
    "logistic": LogisticRegression(),
    "boosting": LGBMClassifier(
        n_estimators=20,
        max_depth=3,
        learning_rate=0.2,
        reg_lambda=1,
        max_bin=31,
        n_jobs=1,
        verbose=-1,
    ),
}


def compare_case(case, grouping, sample):
    return trust.measure_difference_intervals(
        *parse_case(case), grouping, LEARNERS["logistic"], sample
    )


def compare_learner(learner, grouping, sample):
    return trust.measure_difference_intervals(
        60, 0.05, grouping, LEARNERS[learner], sample
    )


design = {"case": CASES, "grouping": ["none", "patients"], "sample": range(150)}
coverage_study = Study("interval_coverage", compare_case, **design)
design = {"learner": LEARNERS, "grouping": ["none", "sites"], "sample": range(150)}
other_study = Study("interval_coverage_others", compare_learner, **design)

runs = pd.concat(
    [coverage_study.load_scores(), other_study.load_scores().eval("case = learner")]
)
coverage, power = trust.compute_coverage_and_power(runs)
display_table = {
    "worst coverage": coverage.margin.groupby("metric").min(),
    "the same, without our term": coverage["plain margin"].groupby("metric").min(),
    "power": power.margin.groupby("metric").mean(),
    "power without our term": power["plain margin"].groupby("metric").mean(),
}
display_table = pd.DataFrame(display_table)
caption = "The interval on a difference, over all cases and strategies."
show_table(display_table.map("{:.0%}".format), caption, index=True)

# %% tags=["remove-cell"]
coverage_study.refit(stratify="grouping", case="30 at 2%")
other_study.refit(stratify="learner")
assert coverage.margin.idxmin()[:2] == ("f1_macro", "15 at 1%"), (
    "Macro F1 is the worst."
)
other_cases = coverage.margin.drop(("f1_macro", "15 at 1%"))
glue_values(
    ".0%", difference_worst=coverage.margin.min(), difference_others=other_cases.min()
)
glue_values(".0%", plain_worst=coverage["plain margin"].min())
glue_values(
    ".0f",
    power_lost=100
    * (display_table["power without our term"] - display_table.power).max(),
)

# %% [markdown]
# Without our term, coverage falls to {glue:text}`plain_worst`. The term mends most of that, for up to {glue:text}`power_lost` points of power.
# Macro F1 does without it, and falls short with 15 events in 1,500 rows; every other case reaches {glue:text}`difference_others`. With under 30 events, read an interval that barely excludes zero as a hint.
#
# We developed the term on those cases. On four new ones, of 80 samples each, its worst coverage is {glue:text}`new_worst`.


# %% mystnb={"code_prompt_hide": "Hide the table", "code_prompt_show": "Show the table"} tags=["hide-cell"]
def compare_with_conservative_z(case, sample):
    options = {"learner": LEARNERS["logistic"], "sample": sample, "include_z": True}
    return trust.measure_difference_intervals(*parse_case(case), "none", **options)


HELD_OUT_CASES = ["20 at 1%", "60 at 3%", "30 at 10%", "60 at 20%"]
z_study = Study(
    "interval_rivals",
    compare_with_conservative_z,
    case=HELD_OUT_CASES,
    sample=range(80),
)
new_runs = z_study.load_scores().assign(grouping="none")
t_adjusted = new_runs.query("quantity == 'conservative Z'").assign(
    quantity="the same, by t"
)
t_adjusted["value"] *= stats.t.ppf(0.975, trust.N_HALF_SPLITS) / stats.norm.ppf(0.975)
new_coverage, new_power = trust.compute_coverage_and_power(
    pd.concat([new_runs, t_adjusted])
)
interval_summary = {
    "mean coverage": new_coverage.mean(),
    "worst": new_coverage.min(),
    "power": new_power.mean(),
}
TITLES = {
    "plain margin": "without our term",
    "margin": "with our term",
    "conservative Z": "conservative Z",
    "the same, by t": "conservative Z, with t",
}
interval_summary = (
    pd.DataFrame(interval_summary)
    .loc[list(TITLES)]
    .rename(TITLES)
    .rename_axis("interval")
)
caption = "The intervals on the new cases, over all metrics and strategies."
show_table(interval_summary.map("{:.0%}".format), caption, index=True)

# %% tags=["remove-cell"]
z_study.refit(case="60 at 20%")
heuristic = interval_summary.loc["with our term"]
conservative_z = interval_summary.loc["conservative Z, with t"]
glue_values(".0%", new_worst=heuristic.worst, z_worst=conservative_z.worst)
assert (heuristic > conservative_z).tolist() == [True, True, False], (
    "Ours covers more often, on average and at worst, and has less power."
)
assert new_coverage.margin.idxmin()[:2] == ("f1_macro", "20 at 1%"), (
    "Again macro F1 is the worst."
)

# %% [markdown]
# <details><summary>Against the conservative Z</summary>
#
# The *conservative Z* of {cite:t}`nadeau2003`, which {cite:t}`schulz2024` favour, has a theory behind it. It takes its half-width from the differences between two halves of the sample. With five halvings, it needs eleven times the fits.
# Five give a noisy estimate, so the last line widens it by Student's $t$; more would be fairer still.
# Its worst coverage is then {glue:text}`z_worst`. Ours covers more often, has less power, and costs no fits.
#
# </details>
#
# ## False advice
#
# Among many comparisons, one will win by chance. So `recommend` starts from the default that [the benchmarks](advice-by-goal) support: all rows, with [the threshold that the costs imply](../book/glossary.md#threshold) for the cost, and threshold moving for balanced accuracy. A change must pass four guards:
#
# - It adjusts for the number of strategies and learners, by Holm's method.
# - The winner must also clearly beat the [null model](../book/glossary.md#null-model). On pure noise, macro F1 rises if a model merely flags more rows.
# - It never advises the controls, `stratified` and `random`.
# - With under ten events, it says that the data cannot tell.
#
# On the sample above, it stays with threshold moving:

# %%
print(recommend(summary).advice[0])

# %% [markdown]
# To test the guards, we make features of pure noise, so that all advice to change is false. The rows are single or in pairs. Half of the runs use logistic regression, and half [KNN](../book/glossary.md#knn).


# %% tags=["hide-input"]
def run_advice(case, grouped, sample):
    learners = {"logistic": LogisticRegression(), "KNN": KNeighborsClassifier()}
    return trust.measure_false_advice(*parse_case(case), grouped, learners, sample)


NOISE_CASES = [
    "10 at 5%",
    "30 at 2%",
    "30 at 20%",
    "100 at 5%",
    "100 at 20%",
    "500 at 20%",
]
advice_study = Study(
    "advice", run_advice, case=NOISE_CASES, grouped=[False, True], sample=range(40)
)
rates = advice_study.load_scores().groupby(["case", "repeats", "metric"]).value.mean()
max_rates = rates.groupby(["case", "repeats"]).max().unstack().add_suffix(" repeats")
caption = "False advice in 80 runs on noise, for the worst of nine metrics."
show_table(
    max_rates.loc[NOISE_CASES].map("{:.1%}".format).rename_axis("events"),
    caption,
    index=True,
)

# %% tags=["remove-cell"]
advice_study.refit(case="30 at 20%")
assert recommend(summary).strategy[0] == "prior_corrected", (
    "It stays with threshold moving."
)
glue_values(".1%", false_advice=rates.max())
assert rates.max() <= 0.05, "False advice is at most 5%."

# %% [markdown]
# On noise, the second guard alone blocks most advice. So we also compare five equal models that beat the null model: each uses one of five equally informative features.


# %% tags=["hide-input"]
design = {"rare": [15, 30, 100, 300], "share": [0.02, 0.2], "sample": range(80)}
equal_study = Study("advice_equals", trust.measure_false_advice_with_signal, **design)
among_equals = (
    equal_study.load_scores().groupby(["rare", "share", "metric"]).value.mean()
)
max_rates = among_equals.groupby(["rare", "share"]).max().unstack()
max_rates = max_rates.rename(columns="prevalence {:.0%}".format).rename_axis("events")
caption = "False advice in 80 runs among equal models, for the worst of four metrics."
show_table(max_rates.map("{:.1%}".format), caption, index=True)

# %% tags=["remove-cell"]
equal_study.refit(rare=30, share=0.2)
glue_values(
    ".1%", false_among_equals=among_equals.max(), mean_false=among_equals.mean()
)

# %% [markdown]
# The worst figure is partly chance: over all cases and metrics, the rate is {glue:text}`mean_false`.
#
# Never advising a change would pass those tests too. So we give logistic regression a real signal, with a ROC AUC of about 0.83, and leave threshold moving out.
# Balancing then truly gains balanced accuracy.


# %% tags=["hide-input"]
design = {"rare": [10, 30, 100, 300], "share": [0.02, 0.05, 0.2], "sample": range(40)}
power_study = Study("advice_power", trust.measure_advice_power, **design)
means = power_study.load_scores().pivot_table("value", ["metric", "rare"], "share")
detection_rates = (
    means.loc["found"].rename(columns="prevalence {:.0%}".format).rename_axis("events")
)
caption = "Power to detect a real gain, in 40 runs of ten repeats each."
show_table(detection_rates.map("{:.0%}".format), caption, index=True)

# %% tags=["remove-cell"]
power_study.refit(stratify="share", rare=30)
glue_values(
    ".0%",
    power_rare=detection_rates.at[30, "prevalence 2%"],
    power_mild=detection_rates.at[30, "prevalence 20%"],
)
gains = means.loc["gain"].mean()
glue_values(".2f", gain_rare=gains[0.02], gain_mild=gains[0.2])
assert detection_rates.loc[10].max() < 0.5, (
    "With ten events, the gain is usually missed."
)
assert gains.is_monotonic_decreasing, "The gain is larger at a lower prevalence."

# %% [markdown]
# With 30 events, the gain is detected in {glue:text}`power_rare` of the runs at a prevalence of 2%, and in {glue:text}`power_mild` at 20%. The gain itself is larger at 2%: {glue:text}`gain_rare` against {glue:text}`gain_mild`. With ten events, it is usually missed.
# `recommend` then usually answers "cannot tell". It answers "no gain" only if every interval rules out a gain of over 1% of the score.
#
# ## What to do
#
# Report each score with its interval, and [look up how many events you need](holdout_or_folds).
# Take advice to change seriously, since noise seldom produces it.
# Take "cannot tell" as a call for more events or groups, and meanwhile keep the default.
