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
# # Two subsets of equal size
#
# How can one data set be cut into a balanced and an imbalanced subset of the same size, using as many rows as possible?
# {cite:t}`hocking2026precise` shows that this is a small linear program.
# Each class sets an upper bound on the size, and the smaller bound decides.
# This chapter derives that answer and reproduces the first tables of Hocking's blog post, which we call *the post*.
#
# ## The question
#
# How does a model trained on imbalanced data do on balanced data, and the reverse?
# If the subsets differed in size, a difference in scores might come from the size and not from the [class distribution](../book/glossary.md#prevalence).
# So we ask for two disjoint subsets with equally many rows:
#
# | | Positives | Negatives |
# |---|---|---|
# | Available | $T_+$ | $T_-$ |
# | Balanced subset | $N$ | $N$ |
# | Imbalanced subset | $n_+$ | $n_-$ |
#
# The target $p$ is the proportion of negatives in the imbalanced subset.
# The post's tables call $N$ `N_pos_neg`, and $p$ `Target_prop` or `p_neg`. The imbalanced subset has `n_imb` rows, `n_pos` plus `n_neg`; both subsets together have `pos` and `neg`.
# The post's example is the Higgs data {cite:p}`baldi2014`, of which we need only the class totals.

# %%
import pandas as pd

from helpers import published
from studies import figures, glue_values, show_figure, show_table

# %%
published.HIGGS

# %% [markdown]
# ## The previous method, and its two faults
#
# An earlier post {cite:p}`hocking2025benchmarks` assumed that the positives run out first.
# It used all of them, and added enough negatives to reach the target:
#
# $$
# \begin{aligned}
# N &= \lfloor T_+ / (3 - 2p) \rfloor \\
# n_+ &= T_+ - N \\
# n_- &= \lfloor p\,n_+ / (1 - p) \rfloor .
# \end{aligned}
# $$

# %%
targets = sorted(factor * 10.0**-power for factor in (1, 4.5) for power in range(1, 6))
previous_counts = published.compute_previous_counts(targets, **published.HIGGS)
show_table(
    previous_counts.loc[:, :"check_prop"],
    "The previous method's counts for Higgs.",
    None,
)

# %% [markdown]
# The proportion achieved, `check_prop`, is close to the target in every row; their difference is `prop_diff`.
# The faults appear when we subtract: the balanced size from the imbalanced size (`extra_imb`), and the rows used from the rows available.

# %%
show_table(
    previous_counts[
        ["Target_prop", "prop_diff", "extra_imb", "unused_neg", "unused_pos"]
    ],
    "The post's checks of those counts. A negative number of unused rows is a shortage.",
    None,
)

# %% tags=["remove-cell"]
assert previous_counts.query("unused_neg < 0").Target_prop.tolist() == [0.45], (
    "The last row is impossible."
)
glue_values(
    ",",
    unequal=(previous_counts.extra_imb != 0).sum(),
    max_extra=previous_counts.extra_imb.max(),
    negative_deficit=-previous_counts.unused_neg.min(),
)

# %% [markdown]
# 1. **The sizes differ** in {glue:text}`unequal` of the ten rows, by up to {glue:text}`max_extra`, because $N$ and $n_-$ are rounded separately.
# 2. **The last row is impossible.** It needs {glue:text}`negative_deficit` more negatives than exist. Near balance, the negatives run out first.
#
# ## A linear program
#
# Treat the counts as real numbers for now:
#
# $$
# \begin{aligned}
# \text{maximise} \quad & N \\
# \text{subject to} \quad & n_+ + n_- = 2N \\
# & n_- = p\,(n_+ + n_-) \\
# & N + n_+ \le T_+ \\
# & N + n_- \le T_- .
# \end{aligned}
# $$
#
# The first equation eliminates $N$ and leaves a problem in the plane.
# The two inequalities become $3n_+ + n_- \le 2T_+$ and $n_+ + 3n_- \le 2T_-$, which bound the feasible region.
# The second equation is a ray from the origin.
# The optimum is where the ray leaves the region.

# %% mystnb={"figure": {"caption": "The feasible region for 140 positives and 60 negatives. A shallow ray meets the constraint on positives, and a steep one that on negatives. At the corner, every row is used.", "name": "feasible"}, "image": {"alt": "A grey four-sided region in the plane of positive and negative counts. Dashed rays for p of 0.03, 0.1, 0.3 and 0.6 end on its edge; the ray for 0.1 ends at the corner, 90 positives and 10 negatives."}} tags=["hide-input"]
p = pd.Series([0.03, 0.1, 0.3, 0.6])
n = (140 / (3 - 2 * p)).clip(upper=60 / (1 + 2 * p))
optima = pd.DataFrame({"p_neg": p, "n_pos": 2 * n * (1 - p), "n_neg": 2 * n * p})
show_figure(figures.plot_feasible_region(140, 60, optima))

# %% [markdown]
# ## Which constraint binds
#
# Along the ray, $n_- = 2Np$ and $n_+ = 2N(1-p)$. Each inequality is then an upper bound on $N$:
#
# $$
# N^* = \min\left( \frac{T_+}{3 - 2p},\ \frac{T_-}{1 + 2p} \right).
# $$ (ceilings)
#
# The first bound rises with $p$ and the second falls, so they cross once, at
#
# $$
# p^* = \frac{3T_- - T_+}{2\,(T_+ + T_-)} .
# $$ (switch)
#
# A class *binds* when it is the one that runs out, and so sets $N$.
# Below $p^*$ the positives bind, and the previous method has the right $N$. Above it the negatives bind. We call $p^*$ the *switch*.
# If one class is at least three times the other, $p^*$ is not between 0 and 1, and the smaller class binds at every $p$.


# %%
def compute_switch(total_pos, total_neg):
    return (3 * total_neg - total_pos) / (2 * (total_pos + total_neg))


compute_switch(**published.HIGGS)

# %% tags=["remove-cell"]
glue_values(
    ".3f",
    higgs_switch=compute_switch(**published.HIGGS),
    small_switch=compute_switch(140, 60),
)
assert targets[-2] < compute_switch(**published.HIGGS) < targets[-1], (
    "Only the last target lies above the switch."
)

# %% [markdown]
# For Higgs the switch is at {glue:text}`higgs_switch`. Only the last target lies above it, which is why only that row was impossible.
#
# ## Rounding
#
# Counts are integers. The post rounds in an order that keeps the sizes equal:
#
# 1. Round $N^*$ down to get $N$.
# 2. Round the smaller class's real count, $2N^* \min(p, 1-p)$, to the nearest integer.
# 3. Give the larger class the rest of the $2N$ rows.
#
# With 140 positives and 60 negatives, the switch is at {glue:text}`small_switch`.
# That target should use every row: 50 and 50 in one subset, 90 and 10 in the other.

# %%
small_counts = published.compute_target_counts(
    [0.05 + i * 0.01 for i in range(11)], 140, 60
)
show_table(small_counts, "The post's counts for 140 positives and 60 negatives.", None)

# %% tags=["remove-cell"]
assert small_counts.loc[5, ["N_pos_neg", "n_pos", "n_neg"]].tolist() == [50, 90, 10], (
    "The target at the switch uses every row."
)
assert (small_counts.extra_imb == 0).all(), "The sizes are equal."
assert small_counts[["unused_pos", "unused_neg"]].min(axis=None) >= 0, (
    "No class exceeds its total."
)

# %% [markdown]
# That target has those counts. In every row the sizes are equal and no class exceeds its total.
# Last, we compare both tables with the output of the post's own R code: integers exactly, and proportions to twelve digits.

# %%
for counts, name in (
    (previous_counts, "higgs_previous_method"),
    (small_counts, "small_140_60"),
):
    print(published.check_published_table(counts, name))

# %% [markdown]
# ## What to do
#
# Compute $p^*$ from equation {eq}`switch` first. It tells you which class limits your study, and so which to collect more of.
# [The next chapter](higgs_laribi) applies the method at full scale.
# The rounding can leave $N$ one below the largest that fits; [a later chapter](exact_counts) finds the largest.
