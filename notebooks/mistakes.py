# ---
# jupyter:
#   downloads:
#   - german_hospital
#   - haberman
#   jupytext:
#     formats: ipynb,py:percent
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # What each mistake costs
#
# A model for a rare class has just scored 0.99. Before you believe it, look for data [leakage](../book/glossary.md#leakage): ask how the rows were split.
# We made thirteen mistakes on purpose, on {glue:text}`n_sets` data sets, and compared each reported score with the score on new rows.
#
# **Resampling before the split overstates [average precision](../book/glossary.md#average-precision) by far the most:** by {glue:text}`undersample_ap` to {glue:text}`duplicate_ap` on average, on a scale from 0 to 1.
# Ignoring groups or time overstates it little on most data sets, but by up to {glue:text}`groups_worst` on a few.
# Scaling before the split changes next to nothing, but steps that use the label inflate the score. Tuning on the test rows overstates the cost reduction about as much as SMOTE does.
#
# ## One data set, one mistake
#
# We predict whether a person in a German survey spends a night in hospital in a given year. Our sample has a fifth of the people, and the others stand for *deployment*.

# %%
import numpy as np
import pandas as pd
from imblearn.over_sampling import SMOTE
from imblearn.under_sampling import RandomUnderSampler
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import TargetEncoder

from helpers import audit_split, score_model, with_strategy
from studies import sets, show_table

survey = sets.load_task("german_hospital")
is_sampled = survey.groups % 5 == 0
X, y, person = (column[is_sampled] for column in survey)
forest = RandomForestClassifier(20, random_state=0)


def print_average_precision(title, model, X, y, **options):
    options |= {"metrics": ["average_precision"], "pos_label": 1, "random_state": 0}
    print(f"{title}: {score_model(model, X, y, **options).value[0]:.2f}")


# %% [markdown]
# Now the mistake: [SMOTE](../book/glossary.md#smote) adds synthetic [events](../book/glossary.md#event) until the classes are equal, and we apply it before we split.

# %%
X_smote, y_smote = SMOTE(random_state=0).fit_resample(X, y)
print_average_precision("As reported", forest, X_smote, y_smote, cv=5)
print_average_precision(
    "In deployment",
    forest.fit(X_smote, y_smote),
    survey.X[~is_sampled],
    survey.y[~is_sampled],
)

# %% [markdown]
# The reported average precision is near perfect. The model is little better than the [null model](../book/glossary.md#null-model), which gets about 0.09.
# Most test events were interpolated from training events, so the forest had all but seen them. And the test's [prevalence](../book/glossary.md#prevalence) was a half, far above that of deployment.
#
# ## Leakage and other mistakes, ranked
#
# In the study, a simulated practitioner splits the rows into three parts, and fits four learners on the first.
# The second, the *validation* rows, selects the learner and its [threshold](../book/glossary.md#threshold). The third gives the reported score.
# A forest and [KNN](../book/glossary.md#knn) can memorize rows; logistic regression and shallow boosting hardly can.

# %% tags=["hide-input"]
from lightgbm import LGBMClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

from studies import glue_figure, glue_values, mistakes, resampled_samples, show_figure
from studies import mistake_costs as costs
from studies import mistake_figures as draw
from studies.pooling import SIGNIFICANCE_NOTE
from studies.store import Study, load_scores

LEARNERS = {
    "logistic": LogisticRegression(max_iter=1000),
    "boosting": LGBMClassifier(
        n_estimators=50, max_depth=3, reg_lambda=1, n_jobs=1, verbose=-1
    ),
    "forest": RandomForestClassifier(30),
    "KNN": KNeighborsClassifier(),
}
classes = (
    load_scores("benchmark_sets")
    .query("metric == 'classes'")
    .set_index("dataset")
    .value
)
BINARY_DATASETS = sets.SETS.index.difference(classes.index[classes > 2], sort=False)
TEMPORAL_DATASETS = sets.SETS.index[sets.SETS.time != ""]


def run_unordered(dataset, seed):
    return mistakes.run_unordered(dataset, seed, LEARNERS)


def run_ordered(dataset, seed):
    return mistakes.run_ordered(dataset, seed, LEARNERS)


study = Study("mistakes", run_unordered, dataset=BINARY_DATASETS, seed=range(2))
time_study = Study(
    "mistakes_time", run_ordered, dataset=TEMPORAL_DATASETS, seed=range(2)
)
fits = costs.tabulate_by_learner(
    pd.concat([study.load_scores(), time_study.load_scores()])
)
selected = costs.select_learners(fits)
effects = costs.subtract_controls(selected)
ranking = effects.query("metric == 'average_precision'")
dataset_effects = ranking.set_index(["procedure", "dataset"]).sort_index()
optimism, deployment_loss = (
    costs.tabulate_by_procedure(effect, effects) for effect in ("overstated", "lost")
)
ap = optimism.mean_diff["average_precision"].sort_values(ascending=False)
ORDER = [costs.MISTAKES[name].title for name in ap.index]

# %% [markdown]
# Each mistake changes one step. Its *control* does that step correctly, on the same data and with as many training rows.
# The *optimism* is the reported score minus the score in deployment. We subtract the control's optimism from it.
# Most data sets are subsampled to about 4,000 rows, and each is run twice. [The protocol](../book/mistakes_protocol) has the details.

# %% mystnb={"figure": {"caption": "How far each mistake overstates average precision. Each grey dot is a data set. The blue point is the mean over sources, with a 95% interval.", "name": "mistakes-ranked"}, "image": {"alt": "Thirteen rows of dots. For random oversampling, SMOTE and undersampling before the split they spread from zero to nearly one. For the other mistakes they cluster near zero, with a few far to the right. Testing on leftover rows lies left of zero."}} tags=["hide-input"]
ranking_plot = draw.plot_ranking(
    ranking, costs.compute_pooled_effect("overstated", ranking, "mistake")
)
show_figure(ranking_plot)

# %% tags=["remove-cell"]
study.refit(dataset="haberman")
time_study.refit(dataset="german_hospital")
glue_figure(
    "mistakes_headline",
    ranking_plot,
    "Thirteen rows of dots, one for each mistake. Resampling before the split overstates "
    "average precision by far the most; most other mistakes cluster near zero.",
)
glue_values(n_sets=ranking.dataset.nunique())
KEYS = (
    "duplicate smote undersample leftover groups repeats time choose tune encode select"
)
KEYS = dict(zip(KEYS.split(), costs.MISTAKES, strict=False))
glue_values(".2f", **{f"{key}_ap": abs(ap[name]) for key, name in KEYS.items()})
assert len(ap) == 13 and list(ap.index[:3]) == list(costs.MISTAKES)[:3], (
    "Resampling before the split is the worst of thirteen."
)
assert round(y.mean(), 2) == 0.09, "The null model gets about 0.09."
max_optimism = dataset_effects.overstated[
    ["groups on both sides", "shuffled time"]
].max()
noise = dataset_effects.loc["not stratified"].query("rare_tested >= 50").overstated
glue_values(".2f", groups_worst=max_optimism, by_chance=noise.abs().max())

# %% [markdown]
# The mean optimism is {glue:text}`smote_ap` for SMOTE, and {glue:text}`undersample_ap` for [random undersampling](../book/glossary.md#random-undersampling). *Leftover rows* are those that remain after undersampling for training.
# A single dot is noisy. Not [stratifying](../book/glossary.md#stratified) does not bias average precision, so its row shows the noise: up to {glue:text}`by_chance` with 50 or more test events.
#
# The first table adds [ROC AUC](../book/glossary.md#roc-auc), and the [relative cost reduction](../book/glossary.md#net-benefit) if a miss costs ten false alarms.
# The second gives what a mistake loses in deployment, by leading to another model or threshold.

# %% tags=["hide-input"]
optimism_table = costs.format_means("overstated", effects).loc[ORDER]
optimism_table.insert(0, "data sets", ranking.groupby("mistake").size())
show_table(
    optimism_table,
    f"The optimism of each reported score. {SIGNIFICANCE_NOTE}",
    index=True,
)
caption = (
    f"How far each score falls in deployment; positive is worse. {SIGNIFICANCE_NOTE}"
)
show_table(costs.format_means("lost", effects).loc[ORDER], caption, index=True)

# %% [markdown]
# ## Resampling before the split
#
# Oversampling adds events, by SMOTE or as random duplicates, and undersampling discards majority rows. Do either inside the model, where it reaches the training rows alone. The strategy `balanced` undersamples, and `all` does nothing.
# If your sample is already undersampled, `shares` weights the test rows to the prevalence of deployment.

# %%
X_undersampled, y_undersampled = RandomUnderSampler(random_state=0).fit_resample(X, y)
print_average_precision(
    "Wrong, undersampled first", forest, X_undersampled, y_undersampled, cv=5
)
print_average_precision(
    "The same, weighted", forest, X_undersampled, y_undersampled, cv=5, shares={1: 0.09}
)
for strategy in "balanced", "smote", "all":
    model = with_strategy(forest, strategy)
    print_average_precision(f"Right, {strategy}", model, X, y, cv=5, groups=person)

# %% [markdown]
# "Right" means only that the test is valid. For [most goals](advice-by-goal) you need no resampling.
#
# Oversampling first does two things. It leaks, since test rows have near or exact duplicates in training. And it raises the test's prevalence, which by itself raises average precision.
# Either alone makes most of the optimism.

# %% tags=["hide-input"]
resampling_effects = ranking[ranking.procedure.isin(ap.index[:2])]
resampling_effects = resampling_effects.eval("by_leak_alone = overstated - by_mix")
components = {
    "overstated": "both",
    "by_leak_alone": "leak alone",
    "by_mix_alone": "prevalence alone",
}
components = {
    title: costs.compute_pooled_effect(split_index, resampling_effects, "mistake")
    .set_index("mistake")
    .mean_diff
    for split_index, title in components.items()
}
caption = "The optimism in average precision from the leak, the prevalence, and both."
show_table(pd.DataFrame(components).loc[ORDER[:2]], caption, 2, index=True)

# %% tags=["remove-cell"]
selected_by_ap = selected.query("metric == 'average_precision'")
selection_rates = (
    (selected_by_ap.learner == "forest").groupby(selected_by_ap.procedure).mean()
)
glue_values(
    ".0%",
    forest_wrong=selection_rates["smote before"],
    forest_right=selection_rates["smote after"],
)
cost_loss = deployment_loss.mean_diff["cost_saved"]
glue_values(
    ".2f",
    smote_lost=cost_loss["smote before"],
    duplicate_lost=cost_loss["duplicate before"],
)
undersampling_effects = effects.query(
    "procedure == 'undersample before' and metric == 'cost_saved'"
)
undersampling_effects = undersampling_effects.assign(
    band=pd.cut(undersampling_effects.share, [0, 0.05, 0.1, 1], labels=False)
)
bands = costs.compute_pooled_effect("lost", undersampling_effects, "band").set_index(
    "band"
)
glue_values(n_rare_sets=(undersampling_effects.band == 0).sum())
glue_values(".2f", lost_if_rare=bands.mean_diff[0])
assert bands.low[2] < 0 < bands.low[0], "Above a prevalence of 10%, we found no loss."
assert abs(optimism.mean_diff["roc_auc", "undersample before"]) < 0.01, (
    "ROC AUC shows none."
)
glue_values(".2f", leftover_saved=optimism.mean_diff["cost_saved", "leftover rows"])
assert ap["leftover rows"] < 0, "Leftover rows understate average precision."

# %% [markdown]
# The leak also decides the model selection. After SMOTE on all rows the forest wins {glue:text}`forest_wrong` of the runs, against {glue:text}`forest_right` in the control.
# So the model is worse as well as overrated: in deployment, the cost reduction falls by {glue:text}`smote_lost` with SMOTE, and by {glue:text}`duplicate_lost` with random oversampling.
#
# Undersampling first leaks nothing, and ROC AUC, which ignores prevalence, shows no harm. But the threshold is tuned at the wrong prevalence, and flags far too much.
# **On the {glue:text}`n_rare_sets` data sets with a prevalence up to 5%, the cost reduction in deployment falls by {glue:text}`lost_if_rare`.** Above 10%, we found no loss.
#
# [Leftover rows](method) have too low a prevalence. Testing on them *understates* average precision, by {glue:text}`leftover_ap`, and overstates the cost reduction by {glue:text}`leftover_saved`.
#
# ## Groups, duplicates and time
#
# Pass the [groups](../book/glossary.md#group). If rows are duplicated, as when we enter each one twice, make the duplicates a group. Here that still splits people, so the person would be the right group.

# %%
print_average_precision("Wrong, by row", forest, X, y, cv=5)
print_average_precision("Right, by person", forest, X, y, cv=5, groups=person)

X_duplicated, y_duplicated = pd.concat([X, X]), np.concatenate([y, y])
duplicate_id = X_duplicated.groupby(
    list(X), dropna=False
).ngroup()  # equal rows share an ID
print_average_precision(
    "Wrong, duplicates apart", forest, X_duplicated, y_duplicated, cv=5
)
print_average_precision(
    "Better, duplicates together",
    forest,
    X_duplicated,
    y_duplicated,
    cv=5,
    groups=duplicate_id,
)

# %% [markdown]
# The mean optimism of splitting by row is small: {glue:text}`groups_ap` with groups, and {glue:text}`repeats_ap` with duplicates. But the mean hides a few disasters.
# On `clean2`, whose rows are many shapes of a few molecules, the report says {glue:text}`clean_reported` and deployment {glue:text}`clean_true`.
#
# With groups there is a weak warning sign that needs no fit. The *intraclass correlation* of the labels is 0 if a group says nothing of the class, and 1 if all its rows share one.

# %%
means = pd.Series(y).groupby(person).transform("mean")
sizes = pd.Series(person).value_counts()
mean_square_between = ((means - y.mean()) ** 2).sum() / (len(sizes) - 1)
mean_square_within = ((y - means) ** 2).sum() / (len(y) - len(sizes))
size = (len(y) - (sizes**2).sum() / len(y)) / (len(sizes) - 1)
correlation = (mean_square_between - mean_square_within) / (
    mean_square_between + (size - 1) * mean_square_within
)
print(f"Intraclass correlation: {correlation:.2f}")

# %% mystnb={"figure": {"caption": "Optimism against the correlation of labels, by data set: the intraclass correlation for groups and duplicates, and the autocorrelation for time. With groups, it is high for the two worst data sets and two harmless ones. Elsewhere it is no guide.", "name": "warning-signs"}, "image": {"alt": "Three scatter plots, for groups, duplicates and time, of optimism against correlation. Most points lie near zero, and a few lie far above."}} tags=["hide-input"]
DEPENDENT_PROCEDURES = [
    "groups on both sides",
    "repeats on both sides",
    "shuffled time",
]
show_figure(
    draw.plot_by_similarity(ranking[ranking.procedure.isin(DEPENDENT_PROCEDURES)])
)

# %% tags=["remove-cell"]
from studies.mistake_splits import compute_intraclass_correlation

assert np.isclose(correlation, compute_intraclass_correlation(y, person)), (
    "It is the study's."
)
grouped, temporal_effects = (
    dataset_effects.loc["groups on both sides"],
    dataset_effects.loc["shuffled time"],
)
glue_values(
    ".2f", clean_reported=grouped.reported.clean2, clean_true=grouped.true.clean2
)
optimism_by_correlation = grouped.overstated.groupby(grouped.likeness > 0.3).mean()
glue_values(n_correlated=(grouped.likeness > 0.3).sum())
glue_values(
    ".2f",
    correlated_high=optimism_by_correlation[True],
    correlated_low=optimism_by_correlation[False],
)
glue_values(".2f", time_worst=temporal_effects.overstated.max())
glue_values(
    n_timed=len(temporal_effects), n_time_under=(temporal_effects.overstated < 0).sum()
)
assert (grouped.nlargest(2, "overstated").likeness > 0.6).all(), (
    "The worst two are high."
)
assert len(grouped.query("likeness > 0.6 and overstated < 0.03")) == 2, (
    "So are two others."
)
assert temporal_effects.overstated.idxmax() == "beijing_smog", (
    "Time leaks most on Beijing's smog."
)

# %% [markdown]
# On the {glue:text}`n_correlated` grouped data sets where it is above 0.3, a cutoff that we chose after seeing the figure, the mean optimism is {glue:text}`correlated_high`. On the others it is {glue:text}`correlated_low`.
#
# For time, use [rolling-origin validation](../book/glossary.md#rolling-origin-validation), as in [the five steps](how_to_split). In the study, deployment is the latest quarter of a data set. A shuffled split overstates by {glue:text}`time_ap` on average, and by {glue:text}`time_worst` on hourly smog in Beijing, where one hour is much like the next.
# On {glue:text}`n_time_under` of the {glue:text}`n_timed` data sets it understates, since a later period can be easier.
#
# These mistakes can harm deployment here only through the choice of learner and threshold. The study cannot show the larger harm: deploying a model that a valid report would have stopped.
#
# ## Using the test labels
#
# Whatever is chosen by the test labels makes the score optimistic. Here the threshold of least cost is chosen on the test rows, and then on validation rows.

# %%
split_index = person // 5 % 3  # grouped by person: 0 train, 1 validation, 2 test
risk = forest.fit(X[split_index == 0], y[split_index == 0]).predict_proba(X)[:, 1]


def compute_cost(threshold, rows):
    return np.where(y, 10 * (risk <= threshold), risk > threshold)[rows].mean()


for title, rows in (
    ("Wrong, on the test rows", split_index == 2),
    ("Right", split_index == 1),
):
    best_threshold = min(
        np.unique(risk), key=lambda threshold: compute_cost(threshold, rows)
    )
    print(
        f"{title}: threshold {best_threshold:.2f}, test cost {compute_cost(best_threshold, split_index == 2):.2f}"
    )

# %% [markdown]
# Selecting one of four learners on the test rows overstates average precision by {glue:text}`choose_ap`, and the best of a hundred settings by {glue:text}`tune_ap`.
# With the threshold selected there too, they overstate the cost reduction by {glue:text}`choose_saved` and {glue:text}`tune_saved`.
#
# The same goes for preprocessing. *Target encoding* replaces each category by its event rate. Before the split, it overstates average precision by {glue:text}`encode_ap` on average, and by {glue:text}`encode_many` where a column has over a hundred categories.
# Feature selection before the split overstates it by {glue:text}`select_ap`. Put such steps in a pipeline. Here we add a postcode that is pure noise:

# %%
postcode = np.random.RandomState(0).randint(2000, size=len(y))
encoded = pd.Series(y).groupby(postcode).transform("mean").to_numpy()
print_average_precision(
    "Wrong, encoded first", forest, X.assign(postcode=encoded), y, cv=5, groups=person
)

encoder = make_column_transformer(
    (TargetEncoder(), ["postcode"]), remainder="passthrough"
)
model = make_pipeline(encoder, forest)
print_average_precision(
    "Right, in a pipeline", model, X.assign(postcode=postcode), y, cv=5, groups=person
)

# %% tags=["remove-cell"]
glue_values(".2f", choose_saved=optimism.mean_diff["cost_saved", "choose on test"])
glue_values(".2f", tune_saved=optimism.mean_diff["cost_saved", "tune on test"])
assert (
    abs(
        optimism.mean_diff["cost_saved"][["tune on test", "smote before"]]
        .diff()
        .iloc[1]
    )
    < 0.05
), "As much as SMOTE."
glue_values(
    ".2f",
    encode_many=dataset_effects.loc["encode before"]
    .query("levels > 100")
    .overstated.mean(),
)
glue_values(".3f", scaling_fine=ap["prepare before"])
assert abs(ap["prepare before"]) < 0.01, "Scaling first changes next to nothing."
assert (optimism.low.xs("not stratified", level=1) < 0).all(), (
    "Nor does not stratifying."
)

# %% [markdown]
# Scaling and imputing do not use the label, and doing them first moves average precision by only {glue:text}`scaling_fine`.
#
# ## What the audit catches
#
# `audit_split` checks a split from any tool. It takes all the rows, so join the four arrays of `train_test_split`. Here they come from the sample after SMOTE, and `shares` gives the prevalence of deployment.

# %% tags=["wrap"]
X_train, X_test, y_train, y_test = train_test_split(X_smote, y_smote, random_state=0)
X_all, y_all = pd.concat([X_train, X_test]), np.concatenate([y_train, y_test])
is_test = np.arange(len(y_all)) >= len(y_train)
audit = audit_split(y_all, ~is_test, is_test, X=X_all, shares={1: 0.09})
show_table(audit[~audit.ok], "The checks that SMOTE before the split fails.")

# %% [markdown]
# The audit recognizes a row from SMOTE because it lies on the line between two others.
# We audited each sample of the study, with its groups or times. The audit *catches* a mistake if a check fails that passes for the correct split.

# %% tags=["hide-input"]
detections = costs.tabulate_detections(fits).loc[ORDER]
display_table = (
    detections.map("{:.0%}".format).rename_axis("mistake").to_frame("runs caught")
)
show_table(display_table, "How often the audit catches each mistake.", index=True)

# %% tags=["remove-cell"]
audit_runs = fits.drop_duplicates(["dataset", "seed", "procedure"]).set_index(
    "procedure"
)
failed_checks = audit_runs.failed[["right", "forward"]].str.get_dummies("; ")
failed_checks = failed_checks.drop(columns="", errors="ignore")
benign_checks = ["enough test rows per class", "test mix like the data's"]
glue_values(".0%", any_alarm=failed_checks.any(axis=1).mean())
glue_values(
    ".0%", leak_alarm=failed_checks.drop(columns=benign_checks).any(axis=1).mean()
)
fails_with_shares = audit_runs.failed_with_shares["smote after"].str.contains(
    "mix|evened"
)
glue_values(".0%", right_passes=1 - fails_with_shares.mean())
assert detections.iloc[:3].min() > 0.9, "It finds resampling before the split."

# %% [markdown]
# **It cannot see what was encoded, selected or tuned by the test labels, nor a column that leaks the label.** Its few catches there are accidental duplicates.
#
# Equal class counts reveal resampling, so we also tried SMOTE that only doubles the events, Borderline-SMOTE, ADASYN and SMOTENC. Valid samples are untouched, or resampled in their training rows alone.

# %% tags=["hide-input"]
synthetic_study = Study(
    "made_up_rows", resampled_samples.run_trial, dataset=BINARY_DATASETS
)
trials = synthetic_study.load_scores()
is_valid = trials.resampling.isin(["none", "training rows alone"])
audit_rates = trials.pivot_table("value", "form", [is_valid, "metric"], sort=False)
display_table = {
    "resampled: caught": audit_rates[False, "made-up rows"],
    "resampled: not checked": audit_rates[False, "not checked"],
    "valid: false alarm": audit_rates[True, "made-up rows"],
    "valid: not checked": audit_rates[True, "not checked"],
}
caption = "The check for synthetic rows. Features are scaled, and then rounded or cut to the columns with most distinct values; or they are as read from the file."
show_table(
    pd.DataFrame(display_table).map("{:.1%}".format).rename_axis("features"),
    caption,
    index=True,
)

# %% tags=["remove-cell"]
synthetic_study.refit(dataset="haberman")
false_negative_rate = (
    1 - audit_rates[False, "made-up rows"] - audit_rates[False, "not checked"]
)
glue_values(".0%", passed_wrongly=false_negative_rate.max())
glue_values(".0%", detected_as_read=audit_rates[False, "made-up rows"]["as read"])

PILOT_DATASETS = "german_hospital oil_spill us_crime covid_testing chicago_taxi resume clean2 nass_cds"
PILOT_DATASETS += " mammography stroke lending_club toronto_arrests email seismic_bumps"
held_out = costs.tabulate_by_procedure(
    "overstated", ranking.query("dataset not in @PILOT_DATASETS.split()")
)
held_out = held_out.mean_diff["average_precision"]
glue_values(".2f", trial_shift=(held_out - ap).abs().max())
glue_values(".2f", unexplored_groups=held_out["groups on both sides"])

# %% [markdown]
# With few or coarse features, real rows are collinear by chance, and the audit says "not checked". So on features as read from the file, it catches only {glue:text}`detected_as_read`. It passes a resampled sample as checked in at most {glue:text}`passed_wrongly` of the runs. We developed the rule on these same data sets.
#
# On correct splits, some check fails in {glue:text}`any_alarm` of the runs, mostly with a true warning of too few events or a changed prevalence. {glue:text}`leak_alarm` of the runs get a false alarm.
# If only the training rows were resampled, pass `shares`, as above. The checks of prevalence then pass in {glue:text}`right_passes` of such runs.
#
# ## Limits, and earlier work
#
# We had tried three of these mistakes on 14 data sets before we fixed the protocol. Without those, no mean optimism in average precision moves by more than {glue:text}`trial_shift`. That for groups is then {glue:text}`unexplored_groups`, since the worst were among the 14.
# The data sets are a convenience sample.
#
# <details><summary>Earlier work on leakage</summary>
#
# Going by their abstracts:
#
# - {cite:t}`roth2026` measured leakage on 2,047 data sets. He too finds scaling harmless, and duplicates worse for learners that memorize. He finds selection on the test rows worst, by ROC AUC, which in our study hides the harm of undersampling.
# - {cite:t}`blagus2015` found, as we do, that oversampling before cross-validation is more optimistic than undersampling. {cite:t}`vandewiele2020` traced near-perfect published results on preterm birth to it.
# - {cite:t}`purucker2026` find that the best models for grouped and temporal data are not the best for independent rows. Among our four learners, the split changed the report more than the selection.
#
# </details>
#
# ## What to do
#
# Split before you resample, encode, select or tune. Use grouped cross-validation, above all where a group's rows share their label, and keep time in order.
# [How to split](how_to_split) shows it in five steps.
