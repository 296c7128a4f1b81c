# ---
# jupyter:
#   downloads:
#   - laribi
#   jupytext:
#     formats: ipynb,py:percent
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # From counts to rows
#
# *Which* rows go into the balanced and the imbalanced subset?
# If the rows are independent, a random draw will do. If several rows come from one patient, it will not: on the Laribi hospital data, it puts {glue:text}`overlap` patients in both subsets.
#
# `assign_subsets` keeps every patient in one subset, and gives frequent visitors the same inclusion probability as others, [within a tolerance](#when-groups-are-few).
# The price can be a smaller $N$, the balanced subset's rows of each class.
#
# ## Nested levels
#
# A study usually compares several *levels* of imbalance, such as 30% and 17% negatives.
# If each level were drawn afresh, levels would differ by chance as well as in [prevalence](../book/glossary.md#prevalence).
# So we shuffle each class once, and every level takes its rows from the front. The levels are then *nested*: each only adds rows to a class or removes some.
# {cite:t}`hocking2026hierarchical` nests levels for two classes. We allow more classes, and groups.
#
# Here are three levels of 46 rows, each row with a [fold](../book/glossary.md#fold).

# %%
import warnings

import numpy as np
import pandas as pd

from helpers import (
    assign_folds,
    assign_subsets,
    balanced_split,
    pair_counts,
    published,
)
from studies import datasets, figures, glue_values, show_figure, show_table
from studies.rss_folds import assign_rss_folds

# %%
y = pd.Series(["pos"] * 25 + ["neg"] * 21, name="label")
prevalences = [0.5, 0.3, 0.17]
small_assignment = assign_subsets(
    y, [{"neg": prevalence} for prevalence in prevalences], n_folds=3, random_state=0
)
caption = "The first five rows, with their subset at each level. A dash means unused."
show_table(small_assignment.head().rename_axis("row"), caption, index=True)

# %% mystnb={"figure": {"caption": "In each panel, a column of tiles is one row of the data, and each line a level. The digit is the row's fold. The balanced subset never changes. As negatives get rarer, the imbalanced subset only drops negatives and adds positives.", "name": "nesting"}, "image": {"alt": "Two panels of tiles, for positives and negatives, with a line per level. The balanced block is the same on every line; the imbalanced block grows for positives and shrinks for negatives."}} tags=["hide-input"]
levels = list(small_assignment.columns[1:])
tiles = small_assignment.assign(panel=y).sort_values([*levels, "fold"], kind="stable")
tiles["position"] = tiles.groupby("panel").cumcount()
tiles = tiles.melt(["panel", "position", "fold"], levels, "line", "role")
tiles["line"] = tiles.line.map(
    {c: f"{s:.0%} neg" for c, s in zip(levels, prevalences, strict=True)}
)
show_figure(
    figures.plot_row_tiles(
        tiles.rename(columns={"fold": "text"}), "Rows, sorted by use"
    )
)

# %% [markdown]
# The assignment also guarantees that:
#
# - all levels share one balanced subset, whose $N$ is the largest that every level can match;
# - a row keeps its fold at all levels;
# - within a subset, the folds' counts of a class differ by at most 1;
# - a seed gives the same rows on every platform and NumPy version, however the classes are named.
#
# A single level gives the design of {cite:t}`hocking2026precise`.
#
# ## All of Higgs
#
# The draw needs only the labels, so we build all 11 million from the Higgs class totals. [The speed page](../book/speed) has the timings.

# %%
y = np.repeat([1, 0], list(published.HIGGS.values()))
prevalences = [0.1, 0.01, 0.001, 0.0001, 0.00001]
higgs = assign_subsets(
    y, [{0: prevalence} for prevalence in prevalences], random_state=0
)


# %% tags=["hide-input"]
def count_negatives(prevalence, level):
    imbalanced = higgs[level] == "imbalanced"
    negatives = np.bincount(higgs.fold[imbalanced & (y == 0)])
    return {
        "proportion of negatives": f"{prevalence:.5f}".rstrip("0"),
        "rows": imbalanced.sum(),
        "negatives": negatives.sum(),
        "negatives in a fold": f"{negatives.min():,} or {negatives.max():,}",
    }


counts_by_level = pd.DataFrame(map(count_negatives, prevalences, higgs.columns[1:]))
show_table(
    counts_by_level, "The imbalanced subset of Higgs at five levels, with five folds."
)

# %% tags=["remove-cell"]
assert (counts_by_level.rows == (higgs.level_1 == "balanced").sum()).all(), (
    "The subsets are of equal size at every level."
)

# %% [markdown]
# ## Patients in both subsets
#
# The rows of the Laribi data {cite:p}`laribi2024` are synthetic hospital visits, and many patients come more than once.
# A patient's visits form a [group](../book/glossary.md#group), and a group in both training and testing is a [leak](../book/glossary.md#leakage).
#
# Class 1 is the majority, and a visit of class 2 is an [event](../book/glossary.md#event).
# We draw subsets at a prevalence of 0.1 twice: row by row, and with the patients passed as `groups`.

# %%
visits = datasets.load_laribi()
y, patient = visits.target, visits.groupID
prevalence = 0.1
ungrouped_assignment = assign_subsets(y, [{2: prevalence}], random_state=0)
with warnings.catch_warnings(
    record=True
) as caught_warnings:  # we read the warning below
    warnings.simplefilter("always", UserWarning)
    grouped_assignment = assign_subsets(
        y, [{2: prevalence}], groups=patient, random_state=0
    )


# %% tags=["hide-input"]
def get_balanced_size(assignment):
    return (assignment.level_1 == "balanced").sum() // 2


def count_overlap(assignment):
    total_probability = assignment.dropna().groupby(patient).nunique()
    return {
        "N": get_balanced_size(assignment),
        "patients in both subsets": (total_probability.level_1 > 1).sum(),
        "patients in several folds": (total_probability.fold > 1).sum(),
    }


overlap = {
    "by row": count_overlap(ungrouped_assignment),
    "by patient": count_overlap(grouped_assignment),
}
overlap = pd.DataFrame(overlap).T.rename_axis("draw")
show_table(
    overlap,
    f"Two draws of the Laribi visits, at a prevalence of {prevalence}.",
    index=True,
)

# %% tags=["remove-cell"]
assert (overlap.loc["by patient"].iloc[1:] == 0).all(), (
    "Drawing by patient removes the leak."
)
assert get_balanced_size(grouped_assignment) < get_balanced_size(
    ungrouped_assignment
), "It also lowers N."
glue_values(overlap=f"{overlap.at['by row', 'patients in both subsets']:,}")

# %% [markdown]
# Drawing by patient removes the leak, but [lowers $N$](#what-fairness-costs).
#
# ## Whole groups are not enough
#
# Assigning patients to subsets looks like bin packing.
# The usual greedy heuristic puts the largest item first, wherever most capacity remains.
# We try it on the events, at a prevalence of 0.01.

# %%
LEVEL = {2: 0.01}
capacity = (
    pair_counts(y.value_counts(), LEVEL).loc[2, ["balanced", "imbalanced"]].to_dict()
)
patient_subsets = {}
for name, event_count in patient[y == 2].value_counts().items():  # the largest first
    patient_subsets[name] = max(capacity, key=capacity.get)
    capacity[patient_subsets[name]] -= event_count

# %% [markdown]
# No patient is in both subsets, and the counts are right. But *who* is in each?
# For every event, we count its patient's visits, and average within each subset.
# For `assign_subsets`, we also average over 20 seeds.

# %% tags=["hide-input"]
warnings.filterwarnings("ignore", "Keeping groups whole lowers N")
n_visits = patient.map(patient.value_counts())
draws = [assign_subsets(y, [LEVEL], groups=patient, random_state=s) for s in range(20)]


def compute_mean_visits(subset, label=2):
    return n_visits[y == label].groupby(subset, observed=True).mean()


event_visit_means = pd.DataFrame(compute_mean_visits(draw.level_1) for draw in draws)
visit_means = {
    "largest first": compute_mean_visits(patient.map(patient_subsets)),
    "assign_subsets": event_visit_means.mean(),
}
visit_means = pd.DataFrame(visit_means).T.add_suffix(" subset").rename_axis("method")
visit_means["whole data"] = n_visits[y == 2].mean()
show_table(
    visit_means,
    "Mean number of visits, of any class, by an event's patient.",
    1,
    index=True,
)

# %% tags=["remove-cell"]
assert set(capacity.values()) == {0}, "The packed counts are right."
data_mean = n_visits[y == 2].mean()
packed_mean = visit_means.at["largest first", "imbalanced subset"]
assert packed_mean < 0.5 * data_mean, (
    "The packed imbalanced subset lacks the frequent visitors."
)
assert (
    (event_visit_means.mean() - data_mean).abs() < 3 * event_visit_means.sem() + 0.01
).all(), "A fair draw gives both subsets the data's patients, among events."
majority_visit_means = pd.DataFrame(
    compute_mean_visits(draw.level_1, 1) for draw in draws
)
assert np.allclose(majority_visit_means.mean(), n_visits[y == 1].mean(), atol=0.03), (
    "So it does among majority-class visits."
)
glue_values(".1f", visits_in_data=data_mean, visits_packed=packed_mean)

# %% [markdown]
# In the data, an event's patient comes {glue:text}`visits_in_data` times on average. In the packed imbalanced subset, that is {glue:text}`visits_packed` times.
# The balanced subset had the most capacity until nearly the end, so it took all the frequent visitors.
# The kind of patient now confounds any effect of prevalence.
#
# `assign_subsets` makes a *fair draw* instead: a visit's inclusion probability for each subset depends on its class, and not on its patient.

# %% tags=["remove-cell"]
n_balanced, total_events = get_balanced_size(draws[0]), (y == 2).sum()
imbalanced_events = ((draws[0].level_1 == "imbalanced") & (y == 2)).sum()
inclusion_probability = (
    pd.Series({"balanced": n_balanced, "imbalanced": imbalanced_events}) / total_events
)
subset_probability = inclusion_probability / inclusion_probability.sum()
total_probability = inclusion_probability.sum()
glue_values(
    ",",
    n_rare_visits=total_events,
    n_balanced_events=n_balanced,
    n_imbalanced_events=imbalanced_events,
)
glue_values(
    ".2%",
    inclusion_balanced=inclusion_probability.balanced,
    inclusion_imbalanced=inclusion_probability.imbalanced,
)
glue_values(
    ".2%",
    bin_probability_balanced=subset_probability.balanced,
    bin_probability_imbalanced=subset_probability.imbalanced,
)
glue_values(".2%", visit_used=total_probability)
glue_values(".0f", of_four=4 * total_probability)
# The patients of the example, in the twenty real draws.
is_four_visit_event = (n_visits == 4) & (y == 2).groupby(patient).transform("all")
example_subsets = pd.concat(draw.level_1[is_four_visit_event] for draw in draws)
observed_counts = example_subsets.value_counts()[inclusion_probability.index]
assert np.allclose(
    observed_counts / len(example_subsets), inclusion_probability, atol=0.01
), "A visit has the probabilities that the example works out."
assert np.allclose(
    observed_counts / observed_counts.sum(), subset_probability, atol=0.005
), "So has the patient."

# %% [markdown]
# ## One patient in a fair draw
#
# At a prevalence of 0.01, the draw needs $N$ = {glue:text}`n_balanced_events` of the {glue:text}`n_rare_visits` events for the balanced subset, and {glue:text}`n_imbalanced_events` for the imbalanced one.
# So every event must enter the first with probability {glue:text}`inclusion_balanced`, and the second with {glue:text}`inclusion_imbalanced`.
#
# Take a patient with four visits, all events. The draw has two steps.
#
# 1. **It sends the whole patient to one subset**, at random and in proportion to those needs: to the balanced one with probability {glue:text}`bin_probability_balanced`, and to the imbalanced one with {glue:text}`bin_probability_imbalanced`.
# 2. **It uses only some of the visits.** Each has a chance of {glue:text}`visit_used`, the sum of {glue:text}`inclusion_balanced` and {glue:text}`inclusion_imbalanced`, so about {glue:text}`of_four` of the 4 are used. The rest go to neither subset.
#
# A visit thus ends up in the balanced subset with probability {glue:text}`bin_probability_balanced` times {glue:text}`visit_used` = {glue:text}`inclusion_balanced`, whatever its patient's number of visits.
#
# After each patient, the draw updates the remaining quotas, which preserves the later probabilities in expectation.
# Frequent visitors are drawn first, so that the many single visits can make the counts exact.
#
# ## What fairness costs
#
# {glue:text}`n_mixed` patients have visits of both classes, and they are why $N$ falls.
# Take one of them, at the prevalence of 0.01, and suppose that $N$ were {glue:text}`n_full`, as it is without groups.
# The balanced subset would take {glue:text}`need_balanced` of all events, and a visit can be there only if its patient is. So this patient must go there at least {glue:text}`need_balanced` of the time.
# The imbalanced subset would take {glue:text}`need_imbalanced` of all majority-class visits, so the same patient must go there at least {glue:text}`need_imbalanced` of the time.
#
# A patient can be in only one subset, and those probabilities add up to more than 100%.
# Both are proportional to $N$, so any fair method must lower $N$ until they add up to 100%.
# `assign_subsets` lowers it that far, and warns if that loses over 5% of $N$. We caught this warning above:

# %%
print(caught_warnings[0].message)

# %% [markdown]
# For the table's last column, we first drop the majority-class visits of the patients who have both classes.

# %% tags=["hide-input"]
totals = y.value_counts()
is_mixed = y.groupby(patient).transform("nunique") > 1


def compute_required_probabilities(prevalence):
    """The probabilities of each subset that a patient with both classes needs, at the full N."""
    ungrouped_counts = pair_counts(totals, {2: prevalence})
    return ungrouped_counts[["balanced", "imbalanced"]].div(totals, axis=0).max()


def compare_sizes(prevalence):
    def draw_balanced_size(rows):
        options = {"groups": patient[rows], "random_state": 0}
        return get_balanced_size(assign_subsets(y[rows], [{2: prevalence}], **options))

    ungrouped_counts = pair_counts(totals, {2: prevalence}).balanced[2]
    return {
        "prevalence": str(prevalence),
        "N without groups": ungrouped_counts,
        "largest fair N": int(
            ungrouped_counts / max(1, compute_required_probabilities(prevalence).sum())
        ),
        "N drawn": draw_balanced_size(y > 0),
        "N without those visits": draw_balanced_size(~is_mixed | (y == 2)),
    }


size_comparison = pd.DataFrame(map(compare_sizes, [0.2, 0.1, 0.01, 0.001]))
show_table(
    size_comparison, "What a fair draw by patient costs in N, on the Laribi data."
)

# %% tags=["remove-cell"]
assert len(caught_warnings) == 1 and "lowers N" in str(caught_warnings[0].message), (
    "One warning was caught, of the lower N."
)
assert np.allclose(
    size_comparison["N drawn"], size_comparison["largest fair N"], rtol=0.01
), "The N drawn is within 1% of the largest fair N."
assert (
    size_comparison["N without those visits"]
    > 0.99 * size_comparison["N without groups"]
).all(), "Dropping the majority-class visits of mixed patients all but restores N."
assert compute_required_probabilities(0.01).sum() > 1, (
    "The two probabilities add up to more than 100%."
)
glue_values(
    ",",
    n_mixed=patient[is_mixed].nunique(),
    n_full=size_comparison["N without groups"][2],
)
glue_values(
    ".0%",
    need_balanced=compute_required_probabilities(0.01).balanced,
    need_imbalanced=compute_required_probabilities(0.01).imbalanced,
)
glue_values(
    ".0%",
    left_severe=(1 - compute_required_probabilities(0.01).balanced)
    / compute_required_probabilities(0.01).imbalanced,
)

# %% [markdown]
# The $N$ drawn is always within 1% of the largest fair $N$.
#
# At the full $N$ and a prevalence of 0.01, fairness to their events would leave those patients' majority-class visits only {glue:text}`left_severe` of the usual probability.
#
# If size matters more, drop those visits, as in the table. That nearly restores $N$, and loses no event.
# Both subsets then represent the same population, though a narrower one than the data.
#
# ## When groups are few
#
# A fair draw needs many small groups. With a few large ones, such as hospitals, exact counts and equal probabilities may be incompatible.
# `assign_subsets` tolerates a draw in which up to 5% of a subset's rows of a class come from over-represented groups. One hospital's probability can then be well above another's. Beyond 5% it raises an error, as does [`balanced_split`](method).
# Here we ask that function to train on a tenth of the rows of five dissimilar hospitals.

# %%
rows = np.array([(100, 30), (300, 5), (50, 50), (80, 10), (200, 20)])  # common, rare
label = np.tile(["common", "rare"], 5).repeat(rows.ravel())
hospital = np.arange(5).repeat(rows.sum(axis=1))
try:
    balanced_split(label, 0.1, groups=hospital)
except ValueError as error:
    print(error)

# %% [markdown]
# Both also refuse a single group that is too large.
# Two subsets of five folds make ten parts, and a group can be in only one, so it should hold at most a tenth of a class. `assign_subsets` tolerates up to 15%, which leaves that group slightly under-represented, and beyond that asks for fewer folds.
#
# `holdout_split` promises no exact counts, so it accepts such groups, and gives each the same probability of being tested.
#
# ## Folds that keep every row
#
# For grouped cross-validation, `assign_folds` uses every row, keeps each patient in one fold, and makes the class counts as even as it can.

# %%
fold = assign_folds(y, 5, groups=patient, random_state=0)
fold_counts = pd.crosstab(y.rename("class"), fold).add_prefix("fold ")
show_table(fold_counts, "Visits in each fold, grouped by patient.", index=True)

# %% tags=["remove-cell"]
assert pd.Series(fold).groupby(patient).nunique().max() == 1, (
    "Each patient is in one fold."
)

# %% [markdown]
# It packs the patients by size, so one fold may get more frequent visitors than another.
#
# {cite:t}`hocking2026groups` proposes a fast greedy heuristic for this problem, which we implemented from his draft.
# We compare the [RMSE](../book/glossary.md#rmse) of five folds' class counts from equal counts, on all patients and on 20 samples of each smaller size.


# %% tags=["hide-input"]
def measure_fold_rmse(patient_count, seed):
    patient_ids = patient.drop_duplicates().sample(patient_count, random_state=seed)
    labels, groups = (column[patient.isin(patient_ids)] for column in (y, patient))
    folds = {
        "assign_folds": assign_folds(labels, 5, groups=groups, random_state=0),
        "Hocking's heuristic": assign_rss_folds(labels, 5, groups),
    }
    return pd.Series(
        {
            name: pd.crosstab(labels, fold).var(axis=1, ddof=0).mean() ** 0.5
            for name, fold in folds.items()
        }
    )


sample_counts = {patient.nunique(): 1, 1000: 20, 100: 20}
fold_rmse = pd.DataFrame(
    {
        (size, seed): measure_fold_rmse(size, seed)
        for size, count in sample_counts.items()
        for seed in range(count)
    }
).T
mean_rmse = fold_rmse.groupby(level=0).mean().rename_axis("patients")
show_table(mean_rmse.reset_index(), "Mean RMSE of the folds' class counts, in rows.", 2)

# %% tags=["remove-cell"]
rmse_excess = fold_rmse["Hocking's heuristic"] - fold_rmse["assign_folds"]
assert (fold_rmse.loc[patient.nunique()] == 0).all(axis=None), (
    "Both are exact on all patients."
)
assert np.allclose(rmse_excess.loc[1000], 0), "They tie on 1,000 patients."
assert rmse_excess.min() > -1e-9 and rmse_excess.loc[100].mean() < 0.5, (
    "Otherwise they tie, and the mean difference is a fraction of a row."
)
glue_values(more_even_count=(rmse_excess.loc[100] > 1e-9).sum())

# %% [markdown]
# Both are exact on all patients, and tie on 1,000. On 100, `assign_folds` is more even in {glue:text}`more_even_count` samples and ties in the rest; the means differ by a fraction of a row. We did not compare speed, the heuristic's aim.
#
# ## What to do
#
# If several rows come from the same patient, customer or site, pass `groups`, and read any warning about $N$.
# Ask for all levels in one call, so that they are nested, and [save the table](../book/files) with your results.
# [The next chapter](soak) runs an experiment on such a table.
