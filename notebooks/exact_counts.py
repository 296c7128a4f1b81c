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
# # Exact counts, for any number of classes
#
# Are the post's subsets the largest possible, and what happens with more than two classes?
# They are nearly the largest: in {glue:text}`short_share` of the small cases below, $N$ can be one larger, and never two.
# `pair_counts` finds the largest size for any number of classes, in exact arithmetic.
#
# ## The problem
#
# There are $K$ classes, with totals $T_c$ and target proportions $s_c$ that sum to 1.
# The balanced subset has $N$ rows of each class.
# The imbalanced one has $KN$ rows, so the *quota* of class $c$ is $q_c = KNs_c$ rows, which is seldom an integer.
#
# We round by *largest remainder*: each class gets $\lfloor q_c \rfloor$, and the rows left over go one each to the classes with the largest fractional parts.
# Every count $n_c$ is thus $q_c$ rounded down or up. With two classes it is the nearest integer.
# We say that $N$ *fits* if ties can be broken so that $N + n_c \le T_c$ in every class.

# %%
from fractions import Fraction
from itertools import combinations, product
from math import floor

import pandas as pd

from helpers import pair_counts, published, rarest_share
from studies import figures, glue_values, show_figure, show_table

# %%
counts = pair_counts({"pos": 140, "neg": 60}, {"neg": 0.07})
show_table(
    counts, "The largest subsets of 140 and 60 rows, at 7% negatives.", index=True
)

# %% [markdown]
# Classes without a target divide the rest equally. `limiting` marks the class that would run out at $N + 1$.
#
# ## The largest N
#
# Without rounding, class $c$ gives $N(1 + Ks_c)$ rows in all. Let
#
# $$
# U = \min_c \left\lfloor \frac{T_c}{1 + Ks_c} \right\rfloor .
# $$
#
# **Theorem.** The largest $N$ that fits is $U$ or $U + 1$, and every smaller $N$ fits too.
#
# **Proof.** If $N \le U$, then $q_c \le T_c - N$ in every class.
# The right side is an integer, so the inequality survives rounding $q_c$ up, and $N$ fits.
#
# Now let $N \ge U + 2$, and let $c$ be a class that attains the minimum.
# Then $(N - 1)(1 + Ks_c) > T_c$, and so $N + q_c > T_c + 1$.
# Rounding down takes away less than 1, which leaves $N + n_c > T_c$. So $N$ does not fit. $\blacksquare$
#
# So one trial, at $U + 1$, suffices.
# If classes tie there for a left-over row, we give it to one that has a row to spare. A class receives at most one left-over row, so this finds a fit whenever one exists.
# The running time does not grow with the number of rows, and fractions keep it exact at any size:

# %%
totals = {"common": 6_990_000_000, "scarce": 9_000_000, "rare": 1_000_000}
counts = pair_counts(totals, {"scarce": 0.01, "rare": 0.001})
show_table(
    counts, "The largest subsets of seven billion rows in three classes.", index=True
)

# %% [markdown]
# ## A closed form for two classes
#
# With a proportion $p$ of negatives, the nearest integer to $2Np$ can be at most $T_- - N$ exactly when $N(1 + 2p) \le T_- + \tfrac12$, and likewise for the positives.
# Both classes can use that extra half only in a tie, and then only one of them can round down.
# That case would need $4N = T_+ + T_- + 1$ rows, so a third term rules it out:
#
# $$
# N = \left\lfloor \min\left(
# \frac{T_+ + \frac12}{3 - 2p},\
# \frac{T_- + \frac12}{1 + 2p},\
# \frac{T_+ + T_-}{4}
# \right) \right\rfloor .
# $$
#
# The post's method amounts to rounding down our equation {eq}`ceilings`, which has the first two terms without their halves.
#
# ## Checked by brute force
#
# The search below shares no code with `pair_counts`. It tries every $N$, and every way to break ties.


# %% tags=["hide-input"]
def is_feasible(n, totals, proportions):
    quotas = [len(totals) * n * proportion for proportion in proportions]
    remainder_count = len(totals) * n - sum(map(floor, quotas))
    roundings = list(combinations(range(len(totals)), remainder_count))
    max_remainder = max(sum(quotas[c] % 1 for c in rounding) for rounding in roundings)
    return any(
        all(n + floor(q) + (c in rounding) <= totals[c] for c, q in enumerate(quotas))
        for rounding in roundings
        if sum(quotas[c] % 1 for c in rounding) == max_remainder
    )


def compute_closed_form(totals, proportions):
    upper_bounds = [
        (t + Fraction(1, 2)) / (1 + 2 * s)
        for t, s in zip(totals, proportions, strict=True)
    ]
    return floor(min(*upper_bounds, Fraction(sum(totals), 4)))


# %% tags=["hide-input"]
binary_cases = product(
    product(range(12, 30), repeat=2), [(1, 9), (1, 3), (3, 7), (1, 1)]
)
ternary_cases = product(product(range(12, 20), repeat=3), [(1, 1, 4), (2, 3, 5)])
cases = [
    (totals, [Fraction(w, sum(class_weights)) for w in class_weights])
    for totals, class_weights in [*binary_cases, *ternary_cases]
]

agreement_count = 0
for totals, proportions in cases:
    largest_n = max(
        n for n in range(min(totals) + 1) if is_feasible(n, totals, proportions)
    )
    counts = pair_counts(dict(enumerate(totals)), dict(enumerate(proportions)))
    closed_form_n = (
        compute_closed_form(totals, proportions) if len(totals) == 2 else largest_n
    )
    agreement_count += counts.balanced[0] == closed_form_n == largest_n
print(
    f"The search and the formulas agree in {agreement_count:,} of {len(cases):,} cases."
)

# %% tags=["remove-cell"]
assert agreement_count == len(cases), "The search and the formulas agree in every case."

# %% [markdown]
# ## Where the post's formula differs
#
# We fix 140 positives, as in the post's example, and vary the negatives and the target.

# %% tags=["hide-input"]
percents = range(1, 100)
cases = pd.concat(
    published.compute_target_counts([p / 100 for p in percents], 140, total).assign(
        total_neg=total,
        largest=[
            compute_closed_form([140, total], [1 - Fraction(p, 100), Fraction(p, 100)])
            for p in percents
        ],
    )
    for total in range(40, 201)
)
cases["short"] = cases.largest - cases.N_pos_neg

# %% tags=["remove-cell"]
assert (
    set(cases.short) == {0, 1}
    and cases[["unused_pos", "unused_neg"]].min(axis=None) >= 0
), "The post's counts are feasible, and at most one short."
short_cases = cases[cases.short == 1]
adds_negative = [
    pair_counts({0: 140, 1: row.total_neg}, {1: row.p_neg}).imbalanced[1] > row.n_neg
    for row in short_cases.itertuples()
]
glue_values(more_negatives=f"{sum(adds_negative) / len(adds_negative):.0%}")
glue_values(short_share=f"{cases.short.mean():.0%}", n_cases=f"{len(cases):,}")

# %% mystnb={"figure": {"caption": "With 140 positives, the post's N is either the largest or one short. In the upper left the positives bind, so the number of negatives makes no difference.", "name": "shortfall"}, "image": {"alt": "A map over the proportion and the number of negatives. Most tiles are grey for no difference; blue tiles for one row short form vertical stripes in the upper left and a fine pattern elsewhere."}} tags=["hide-input"]
cases["outcome"] = cases.short.map({0: "the largest N", 1: "one short"})
show_figure(figures.plot_deficit_heatmap(cases.sort_values("short", kind="stable")))

# %% [markdown]
# The post's counts are feasible in all {glue:text}`n_cases` cases, and one short in {glue:text}`short_share` of them.
# This holds the post to our rounding rule and to our aim, the largest $N$. Its own aim is the most negatives in the imbalanced subset, and the larger $N$ adds a negative in only {glue:text}`more_negatives` of the cases that are one short.


# %% tags=["hide-input"]
def compare_methods(pos, neg, p):
    post_counts = published.compute_target_counts(p, pos, neg).iloc[0]
    exact_counts = pair_counts({"pos": pos, "neg": neg}, {"neg": p})
    return {
        "totals": f"{pos}/{neg}",
        "p": p,
        "post: N": int(post_counts.N_pos_neg),
        "post: imbalanced": f"{post_counts.n_pos:.0f}/{post_counts.n_neg:.0f}",
        "exact: N": exact_counts.balanced["pos"],
        "exact: imbalanced": "/".join(map(str, exact_counts.imbalanced)),
    }


examples = pd.DataFrame(
    [
        compare_methods(140, 60, 0.07),
        compare_methods(50, 32, 0.3),
        compare_methods(103, 200, 0.5),
    ]
)
show_table(
    examples,
    "Three ways in which the post's counts differ from the exact ones, as positives/negatives.",
    None,
)

# %% tags=["remove-cell"]
assert (examples["exact: N"] - examples["post: N"]).tolist() == [1, 1, 0], (
    "The first two examples are one short, and the third is not."
)

# %% [markdown]
# 1. **Rounding down can fit.** The real-valued bound is just under the next integer, but the rounded counts fit.
# 2. **Floating point loses a row.** The bound $32 / 1.6$ is an integer, but the post's operations give slightly less.
# 3. **A target of a half can be missed.** The post rounds the smaller class from $N^*$ and not from $N$, so the counts can be uneven at $p = 0.5$.
#
# This matters only in a small study, or in a test that expects exact counts.
#
# ## Ten classes with a long tail
#
# Take ten classes of 6,000 rows. In the imbalanced subset, let each be 0.6 times as common as the one before.

# %%
weights = [Fraction(3, 5) ** c for c in range(10)]
proportions = {c: weight / sum(weights) for c, weight in enumerate(weights)}
tail_counts = pair_counts(dict.fromkeys(range(10), 6000), proportions)
show_table(tail_counts, "The largest subsets of ten classes of 6,000 rows.", index=True)

# %% tags=["remove-cell"]
assert tail_counts.balanced.sum() == tail_counts.imbalanced.sum(), (
    "The two subsets are of equal size."
)
assert list(tail_counts.index[tail_counts.limiting]) == [0], (
    "The largest class sets the limit."
)

# %% mystnb={"figure": {"caption": "In a long tail cut from even classes, the largest class sets the size, and much of the others goes unused.", "name": "tail"}, "image": {"alt": "Ten stacked bars of 6,000 rows. The balanced part is equal in all; the imbalanced part fills the rest of class 0 and shrinks to a sliver in class 9."}} tags=["hide-input"]
bars = tail_counts.reset_index(names="label").melt(
    "label", tail_counts.columns[:3], "part", "rows"
)
show_figure(figures.plot_class_bars(bars))

# %% [markdown]
# ## What to do
#
# Use `pair_counts` for new work, and the post's formula only to reproduce the post.
# To choose a [prevalence](../book/glossary.md#prevalence), start from the rows that you need. This is the smallest that leaves ten negatives in Laribi's imbalanced subset:

# %%
laribi = {"pos": published.LARIBI["total_pos"], "neg": published.LARIBI["total_neg"]}
rarest_share(laribi, "neg", rows=10)
