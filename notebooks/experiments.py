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
# # The KNN and forest experiments
#
# Do the numbers of {cite:t}`khan2022` reproduce? They do.
# Under the author's protocol, {glue:text}`matching` of the 54 cells of Table II match digit for digit, and the other is printed a digit short.
# Table III comes from unseeded forests; {glue:text}`n_within_range` of its 54 cells lie within the range of our 20 seeds.
# What the numbers mean is the subject of [the next chapter](fair_test).
#
# ## The data
#
# The task is to assign customers to one of four segments, from ten features.
# The paper has two [learners](../book/glossary.md#learner): a random forest, and [KNN](../book/glossary.md#knn), which predicts the most frequent class among a row's nearest training rows.
# It scores them by [accuracy](../book/glossary.md#accuracy) and [weighted F1](../book/glossary.md#f1).

# %%
import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier

from helpers import max_train_ratio, published
from studies import datasets, figures, glue_values, show_figure, show_table
from studies.store import Study

# %%
X_raw, y = datasets.load_customers()
X = published.encode_customers(X_raw)
totals = y.value_counts().sort_index().to_frame("rows")
show_table(totals, "Customers in each segment.", index=True)

# %% tags=["remove-cell"]
assert totals.rows.tolist() == [1972, 1858, 1970, 2268], (
    "These are the paper's class counts."
)  # as the paper prints them
glue_values(n_rows=f"{len(y):,}", limit=f"{max_train_ratio(y):.2f}")
glue_values(imbalance=f"{y.value_counts().max() / y.value_counts().min():.2f}")

# %% [markdown]
# These are the paper's class counts, and they give its limit on the train ratio, {glue:text}`limit`.
# They sum to {glue:text}`n_rows`, so the 8,058 in the text is a slip.
# The imbalance is mild: the largest class is {glue:text}`imbalance` times the smallest.
#
# ## What the paper's text leaves out
#
# The author's published notebook makes an exact reproduction possible. It adds these details:
#
# - KNN uses 3 neighbours. The text can be read as using scikit-learn's defaults, which would mean 5.
# - No feature is scaled, and the customer's `ID` is one of the ten.
# - A missing category becomes a last category of its own. The encoding and mode imputation that the paper describes happen before the split.
# - Each split is drawn once: random and stratified with seed 2, balanced class by class with seed 0.
# - The forest has no seed.
# - The tables truncate the notebook's scores to three decimals.
#
# `published.paper_scores` follows all of this, for three splits at nine train ratios.
#
# ## KNN: Table II and Figure 4

# %%
published_scores = published.load_published_table("khan_tables")
knn = published.compute_paper_scores(X, y, {"knn": KNeighborsClassifier(3)}).merge(
    published_scores
)
knn["ours"] = np.floor(1000 * knn.value) / 1000

# %% tags=["hide-input"]
METRIC_TITLES = {"accuracy": "accuracy", "f1_weighted": "weighted F1"}


def pivot_scores(cells, metric):
    wide_table = cells[cells.metric == metric].pivot(
        index="train_ratio", columns="split", values="text"
    )
    return (
        wide_table[["random", "stratified", "balanced"]]
        .rename(index="{:.2f}".format)
        .rename_axis("train ratio")
    )


# %% [markdown]
# Each cell shows our value, truncated to three decimals, and then the one that the paper prints.

# %% tags=["hide-input"]
knn["text"] = [
    f"{a:.3f} {'=' if a == b else '≠'} {b:.3f}"
    for a, b in knn[["ours", "printed"]].to_numpy()
]
for metric, metric_title in METRIC_TITLES.items():
    caption = f"KNN's {metric_title} under each split: ours, then the paper's."
    show_table(pivot_scores(knn, metric), caption, index=True)

# %% tags=["remove-cell"]
mismatches = knn[knn.ours != knn.printed]
assert mismatches[["split", "metric", "train_ratio"]].to_numpy().tolist() == [
    ["random", "accuracy", 0.55]
], "The one exception is the random split's accuracy at 0.55."
default_knn = published.compute_paper_scores(
    X, y, {"knn": KNeighborsClassifier()}
).merge(published_scores)
glue_values(
    matching=len(knn) - len(mismatches),
    mismatched_cell=f"{mismatches.value.item():.4f}",
)
glue_values(
    matching_five=(
        np.floor(1000 * default_knn.value) / 1000 == default_knn.printed
    ).sum()
)

# %% [markdown]
# So {glue:text}`matching` cells match. The exception is the random split's accuracy at 0.55. We get {glue:text}`mismatched_cell`, and so does the author's notebook; the paper prints 0.42, without its last digit.
# With 5 neighbours, only {glue:text}`matching_five` cells would match.


# %% mystnb={"figure": {"caption": "The paper's Figure 4. Lines are our KNN scores and points the printed ones. The balanced split leads at the higher ratios.", "name": "knn-scores"}, "image": {"alt": "Accuracy and weighted F1 against train ratio for three splits. The balanced line rises above the others from a ratio of 0.6, most steeply in F1 at 0.9. The printed points lie on the lines."}} tags=["hide-input"]
def plot_by_ratio(cells):
    plot = figures.plot_score_lines(
        cells, "train_ratio", "value", "split", rows="metric", points="printed"
    )
    return figures.apply_titles(
        plot, "Train ratio", "Score on the split's own test set"
    )


show_figure(plot_by_ratio(knn))

# %% [markdown]
# ## The forest: Table III and Figure 5
#
# An unseeded forest cannot be matched digit for digit. We fit 20 seeds on each of the author's splits, and ask whether the printed value could be one of them.


# %%
def score_forest(seed, train_ratio):
    learners = {"random_forest": RandomForestClassifier(random_state=seed)}
    return published.compute_paper_scores(X, y, learners, [train_ratio])


study = Study(
    "forest_seeds", score_forest, seed=range(20), train_ratio=published.TRAIN_RATIOS
)
forests = study.load_scores().merge(published_scores)

# %% [markdown]
# For accuracy and then weighted F1, the tables give the spread over seeds.
# A printed value is truncated, so 0.512 stands for anything from 0.5120 to 0.5129. It is *in range* if some of that lies between our lowest and highest score.
# `z` is the distance from our mean to the middle of that span, in standard deviations over the seeds.

# %% tags=["hide-input"]
cells = forests.groupby(["metric", "split", "train_ratio", "printed"], sort=False).value
cells = cells.agg(value="mean", sd="std", low="min", high="max").reset_index()
cells["z"] = (cells.printed + 0.0005 - cells.value) / cells.sd
is_in_range = (cells.printed + 0.001 > cells.low) & (cells.printed <= cells.high)
order = cells.split.map({"random": 0, "stratified": 1, "balanced": 2})
display_table = pd.DataFrame(
    {
        "split and ratio": cells.split + cells.train_ratio.map(" {:.2f}".format),
        "printed": cells.printed.map("{:.3f}".format),
        "in range": np.where(is_in_range, "yes", "NO"),
        "lowest": cells.low,
        "highest": cells.high,
        "mean": cells.value,
        "z": cells.z.map("{:+.1f}".format),
    }
).iloc[np.lexsort((cells.train_ratio, order))]
for metric, metric_rows in display_table.groupby(cells.metric):
    show_table(
        metric_rows,
        f"The forest's {METRIC_TITLES[metric]}: as printed, and over our 20 seeds.",
        4,
    )

# %% mystnb={"figure": {"caption": "The paper's Figure 5. Lines are means over 20 forest seeds, bands their range, and points the printed values.", "name": "forest-scores"}, "image": {"alt": "Forest accuracy and weighted F1 against train ratio. The balanced line climbs from about 0.52 to about 0.6 while the other two stay near 0.51. Most printed points lie within the bands."}} tags=["hide-input"]
show_figure(plot_by_ratio(cells))

# %% tags=["remove-cell"]
study.refit(n_units=2, train_ratio=0.5)
glue_values(
    n_within_range=is_in_range.sum(),
    expected=round(len(cells) * 19 / 21),
    worst_z=f"{cells.z.abs().max():.1f}",
)
glue_values(".3f", seed_sd=cells.query("metric == 'accuracy'").sd.mean())
means = cells.pivot_table("value", ["metric", "train_ratio"], "split")
assert (means.idxmax(axis=1).loc[:, 0.6:] == "balanced").all(), (
    "With our forests too, the balanced split leads from 0.6 on."
)
best_splits = published_scores.pivot_table(
    "printed", ["learner", "metric", "train_ratio"], "split"
).idxmax(axis=1)
assert (best_splits.loc[:, :, 0.6:] == "balanced").all() and (
    best_splits.loc["knn", :, :0.55] == "random"
).all(), "In the paper it leads in all but KNN at the two lowest ratios."
glue_values(n_best=(best_splits == "balanced").sum(), n_comparisons=len(best_splits))

# %% [markdown]
# Accuracy varies between seeds with a standard deviation of about {glue:text}`seed_sd`.
# A twenty-first seed would fall within the range of twenty in about {glue:text}`expected` of the 54 cells, and the printed values do in {glue:text}`n_within_range`.
# The furthest is {glue:text}`worst_z` standard deviations out.
#
# The paper concludes that the balanced split does best. In its tables it does, in {glue:text}`n_best` of {glue:text}`n_comparisons` comparisons: all but KNN at the two lowest ratios.
#
# ## What to do
#
# Trust the tables as a record of what was run. Before reading them as advice, notice that each line in both figures is scored on a different test set.
