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
# # Higgs and Laribi
#
# What are the counts for real class totals, and how rare can a class be made?
# Here are the remaining tables and all four figures of {cite:t}`hocking2026precise`, and every count matches the post's.
# With ten rows per class, the Higgs data support every [class distribution](../book/glossary.md#prevalence) on the post's grid.
# On that grid, the Laribi data support proportions of negatives from {glue:text}`laribi_low` to {glue:text}`laribi_high`.
#
# ## Higgs at twenty targets
#
# These are the ten targets $p$ of [the derivation](derivation), and $1 - p$ for each.
# The columns have the post's names. `p_neg` is the target proportion of negatives, and `N_pos_neg` is $N$, the rows of each class in the balanced subset.
# `n_pos` and `n_neg` are the rows of the imbalanced subset, and `pos` and `neg` those of both subsets together.

# %%
from helpers import published
from studies import figures, glue_values, show_figure, show_table

# %%
low_targets = [factor * 10.0**-power for factor in (1, 4.5) for power in range(1, 6)]
targets = sorted(low_targets + [1 - p for p in low_targets], reverse=True)
higgs = published.compute_target_counts(targets, **published.HIGGS)
COUNTS = ["N_pos_neg", "n_pos", "n_neg", "pos", "neg"]
show_table(higgs[["p_neg", *COUNTS]], "Counts for Higgs at twenty targets.", None)

# %% [markdown]
# The post's table continues with its checks: the proportion achieved, its error, the difference in size, and the unused rows.

# %%
show_table(higgs.drop(columns=COUNTS), "Checks of the counts at twenty targets.", None)

# %% tags=["remove-cell"]
assert (higgs.extra_imb == 0).all(), "The sizes are equal."
assert (higgs[["unused_pos", "unused_neg"]] >= 0).all(axis=None), (
    "No class exceeds its total."
)

# %%
published.check_published_table(higgs, "higgs_targets")

# %% [markdown]
# Both faults of the previous method are gone: the sizes are equal, and no class exceeds its total.
# Targets above a half work too.
#
# ## Higgs on a grid
#
# The grid takes steps of 0.01 in the middle, and logarithmic steps towards both ends.

# %%
grid = published.make_proportion_grid()
higgs_grid = published.compute_target_counts(grid, **published.HIGGS)

# %% mystnb={"code_prompt_hide": "Hide the tables", "code_prompt_show": "Show the whole grid, and its checks"} tags=["hide-cell"]
show_table(higgs_grid[["p_neg", *COUNTS]], "Counts for Higgs on the grid.", None)
show_table(higgs_grid.drop(columns=COUNTS), "Checks of the counts on the grid.", None)

# %%
published.check_published_table(higgs_grid, "higgs_grid")

# %% tags=["remove-cell"]
rounded_targets = higgs_grid.p_neg.round(12)
peak = higgs_grid.loc[higgs_grid.N_pos_neg.idxmax()]
unused_rows = higgs_grid.unused_pos.where(
    higgs_grid.p_neg < peak.p_neg, higgs_grid.unused_neg
)
glue_values(
    grid_rows=len(grid),
    distinct=rounded_targets.nunique(),
    duplicate_proportion=rounded_targets[rounded_targets.duplicated()].item(),
)
glue_values(
    peak=f"{peak.p_neg:.2f}",
    max_unused=unused_rows[higgs_grid.p_neg != peak.p_neg].max(),
)
assert higgs_grid[["n_pos", "n_neg"]].min(axis=None) >= 10, (
    "With ten rows per class, Higgs supports every proportion on the grid."
)

# %% [markdown]
# The grid has {glue:text}`grid_rows` rows but {glue:text}`distinct` distinct proportions: {glue:text}`duplicate_proportion` comes from both kinds of step, a rounding error apart.
# We keep both copies, to match the post row for row.
#
# In the figures, horizontal lines mark the class totals, and black dots each curve's maxima.

# %% mystnb={"figure": {"caption": "Higgs on linear axes. The positives are used up at small proportions of negatives, and the negatives at large ones.", "name": "higgs-linear"}, "image": {"alt": "Rows used against proportion of negatives. Total positives stay at their limit of 5.8 million until a proportion of 0.44 and then fall; total negatives rise to their limit of 5.2 million there and stay."}}
show_figure(figures.plot_count_curves(higgs_grid, **published.HIGGS, log=False))

# %% [markdown]
# The subsets are largest at {glue:text}`peak`, the grid point nearest the switch of equation {eq}`switch`.
# On either side, the class that runs out first is used to within {glue:text}`max_unused` rows.

# %% mystnb={"figure": {"caption": "Higgs again, with the proportion on a logit axis, which stretches both ends, and the rows on a logarithmic axis. In each tail, the minority class's count is linear in its prevalence.", "name": "higgs-log"}, "image": {"alt": "The same curves on logit and log axes. The minority class's count falls along a straight line to a few dozen rows at each end."}}
show_figure(figures.plot_count_curves(higgs_grid, **published.HIGGS, log=True))

# %% [markdown]
# The tails are straight with slope one because $n_- = 2Np$, and $N$ hardly changes when $p$ is small.
#
# ## Laribi
#
# The synthetic hospital data of {cite:t}`laribi2024` are far smaller, and imbalanced to begin with.
# As in the post, the majority class is called positive, and we keep the proportions that leave at least ten rows of each class.

# %%
laribi = published.compute_target_counts(grid, **published.LARIBI)
laribi = laribi.query("n_pos >= 10 and n_neg >= 10")
show_table(laribi, "Counts for Laribi on the grid, with their checks.", None)

# %%
published.LARIBI, published.check_published_table(laribi, "laribi_grid")

# %% tags=["remove-cell"]
assert published.LARIBI["total_pos"] > 3 * published.LARIBI["total_neg"], (
    "There are over three positives per negative."
)
glue_values(
    laribi_low=f"{laribi.p_neg.min():.5f}", laribi_high=f"{laribi.p_neg.max():.4f}"
)
glue_values(
    laribi_unused_negatives=laribi.unused_neg.max(),
    laribi_unused_positives=f"{laribi.unused_pos.min():,}",
)

# %% mystnb={"figure": {"caption": "Laribi on linear axes. The negatives run out first at every proportion.", "name": "laribi-linear"}, "image": {"alt": "Rows used against proportion of negatives. Total negatives stay at their limit of 36,705 throughout; total positives fall from 110,000 to 12,000, far below the 211,780 available."}}
show_figure(figures.plot_count_curves(laribi, **published.LARIBI, log=False))

# %% [markdown]
# There are over three positives per negative, so the negatives run out first at every proportion.
# At most {glue:text}`laribi_unused_negatives` negatives go unused at any proportion, against at least {glue:text}`laribi_unused_positives` positives.

# %% mystnb={"figure": {"caption": "Laribi again, with the proportion on a logit axis and the rows on a logarithmic one. The curves end where a class would drop below ten rows.", "name": "laribi-log"}, "image": {"alt": "The Laribi curves on logit and log axes. The minority class falls to about ten rows at proportions of 0.00016 and 0.9996."}}
show_figure(figures.plot_count_curves(laribi, **published.LARIBI, log=True))

# %% [markdown]
# The supported range, {glue:text}`laribi_low` to {glue:text}`laribi_high`, is asymmetric.
# When negatives are rare in the imbalanced subset, nearly all of them are free for the balanced one.
# When they are common, $N$ is a third as large, and so a given proportion yields fewer rows.
#
# ## What to do
#
# Decide how many minority rows you need, and derive the smallest proportion from that.
# `rarest_share`, in [the next chapter](exact_counts), does so without a grid.
