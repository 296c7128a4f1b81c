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
# # The method and its limit
#
# Can a training set be balanced by the split alone, with no synthetic rows?
# The Balanced Split of {cite:t}`khan2022` does so: take the same number of rows from every class, and test on the rest.
# It works up to a train ratio set by the smallest class.
# But the imbalance moves to the test set.
#
# ## The method
#
# With $m$ rows, $K$ classes and a train ratio $r$, draw
#
# $$
# k = \frac{m\,r}{K}
# $$
#
# rows at random from each class. We round $k$ to the nearest whole number, and halves to even.
# The smallest class, with $m_{\min}$ rows, must have some left for testing. That is the paper's equation 1:
#
# $$
# \frac{m\,r}{K} < m_{\min}, \quad\text{that is,}\quad r < K\,\frac{m_{\min}}{m} .
# $$ (limit)
#
# So the limit is the number of classes times the [prevalence](../book/glossary.md#prevalence) of the smallest.
#
# (undersampling)=
# ## Relation to undersampling
#
# The training set is the one that [random undersampling](../book/glossary.md#random-undersampling) gives, a method that the paper cites: keep equally many rows of each class, chosen at random.
# But undersampling is applied after a test set has been held out, and discards the surplus rows.
# What is new in Balanced Split is that the surplus becomes the test set.
#
# ## The limit, in numbers

# %%
import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import GridSearchCV, cross_val_score, train_test_split
from sklearn.neighbors import KNeighborsClassifier

from helpers import BalancedSplit, balanced_split, max_train_ratio, with_strategy
from studies import figures, glue_values, show_figure, show_table

# %%
y_binary = np.repeat(["A", "B"], [800, 1000])
y_ternary = np.repeat(["A", "B", "C"], [800, 1000, 600])
max_train_ratio(y_binary), max_train_ratio(y_ternary)

# %% tags=["remove-cell"]
glue_values(
    ".4g", limit_two=max_train_ratio(y_binary), limit_three=max_train_ratio(y_ternary)
)

# %% [markdown]
# These are the paper's two examples. It gives the first limit once as 0.88 and once as 0.89; both stand for {glue:text}`limit_two`.
#
# ## Three ways to split (Figure 1 and Table I)
#
# A *random* split ignores the classes, and a [stratified](../book/glossary.md#stratified) one preserves the class distribution.
# We apply them and the balanced split to the first example, and count the rows on each side.


# %% tags=["hide-input"]
def split_rows(y, strategy, ratio, seed=0):
    if strategy == "balanced":
        return balanced_split(y, ratio, random_state=seed)
    stratify = y if strategy == "stratified" else None
    return train_test_split(
        np.arange(len(y)), train_size=ratio, stratify=stratify, random_state=seed
    )


def count_split_rows(y, split_indices, case):
    return pd.DataFrame(
        {"case": case, "part": part, "label": label, "rows": (y[rows] == label).sum()}
        for part, rows in zip(["train", "test"], split_indices, strict=True)
        for label in np.unique(y)
    )


STRATEGIES = ["random", "stratified", "balanced"]

# %% mystnb={"figure": {"caption": "The paper's Figure 1, from computed splits at a train ratio of 0.75. Only the balanced split trains on equal counts.", "name": "three-splits"}, "image": {"alt": "Stacked bars of training and test rows for classes A and B under random, stratified and balanced splits. The balanced split trains on 675 of each and tests on 125 of A and 325 of B."}} tags=["hide-input"]
bars = pd.concat(
    count_split_rows(y_binary, split_rows(y_binary, name, 0.75), name)
    for name in STRATEGIES
)
show_figure(figures.plot_class_bars(bars, "case"))

# %% [markdown]
# The paper's Table I sets out what each strategy offers:
#
# | Split | Minority class sure to be in training | Equal class counts | Limit on the ratio |
# |---|---|---|---|
# | Random | no | no | no |
# | Stratified | yes | no | no |
# | Balanced | yes | yes | yes |
#
# We test it on 97 rows of one class and 3 of another, where the limit is 0.06.

# %% tags=["hide-input"]
y_imbalanced = np.repeat([0, 1], [97, 3])


def measure_properties(strategy, ratio):
    train_labels = [
        y_imbalanced[split_rows(y_imbalanced, strategy, ratio, seed)[0]]
        for seed in range(300)
    ]
    prevalences = np.mean(train_labels, axis=1)
    return strategy, ratio, np.mean(prevalences > 0), np.mean(prevalences == 0.5)


cases = [("random", 0.5), ("stratified", 0.5), *((name, 0.04) for name in STRATEGIES)]
columns = ["split", "ratio", "minority class in training", "equal counts"]
property_rates = pd.DataFrame(
    [measure_properties(*case) for case in cases], columns=columns
)
caption = "Proportion of 300 seeds in which a split has each property."
show_table(property_rates.set_index(["split", "ratio"]), caption, 2, index=True)

# %% tags=["remove-cell"]
assert (property_rates["minority class in training"] == 1).tolist() == [
    False,
    True,
    False,
    False,
    True,
], "The results bear out Table I, but for the stratified split at 0.04."
assert property_rates["equal counts"].iloc[-1] == 1, (
    "The balanced split has equal counts."
)

# %% [markdown]
# The results bear out Table I, with one exception.
# A stratified split includes a class only if its quota of training rows rounds to at least one. At a ratio of 0.04 the training set has four rows, and 3% of four rounds to none.
#
# ## Raising the ratio (Figure 2)
#
# A higher ratio takes equally many more rows from each class, so the test set grows more imbalanced.

# %% mystnb={"figure": {"caption": "The paper's Figure 2. As the ratio nears the limit, the smaller class fades from the test set.", "name": "two-classes"}, "image": {"alt": "Stacked bars at train ratios 0.6, 0.7 and 0.8. Training counts are equal in each; test rows of A fall from 260 to 80, and of B from 460 to 280."}} tags=["hide-input"]
bars = pd.concat(
    count_split_rows(y_binary, split_rows(y_binary, "balanced", r), f"ratio {r}")
    for r in (0.6, 0.7, 0.8)
)
show_figure(figures.plot_class_bars(bars, "case"))

# %% tags=["remove-cell"]
test_indices = split_rows(y_binary, "balanced", 0.8)[1]
glue_values(
    ".0%",
    a_in_data=(y_binary == "A").mean(),
    a_in_test=(y_binary[test_indices] == "A").mean(),
)

# %% [markdown]
# Class A is {glue:text}`a_in_data` of the data, but {glue:text}`a_in_test` of the test set at a ratio of 0.8.
# Table I does not list this cost, and [it turns out to matter](fair_test).
#
# ## At and past the limit (Figure 3)
#
# With three classes the limit is {glue:text}`limit_three`. The paper advises against using the limit itself, and `balanced_split` refuses it:

# %%
for ratio in 0.75, 0.9:
    try:
        balanced_split(y_ternary, ratio)
    except ValueError as error:
        print(error)

# %% [markdown]
# The figure shows why. For the two refused ratios, it counts what a split would have to take.


# %% mystnb={"figure": {"caption": "The paper's Figure 3. At the limit, class C has no test row. Past it, C cannot supply its training rows.", "name": "three-classes"}, "image": {"alt": "Stacked bars for three classes. At ratio 0.6 all have test rows; at 0.75 all 600 rows of C are used for training; at 0.9 C lacks 120 of the 720 rows required."}} tags=["hide-input"]
def count_required_rows(y, ratio):
    totals = pd.Series(y).value_counts().sort_index()
    k = round(len(y) * ratio / len(totals))
    parts = {"train": totals.clip(upper=k), "test": totals - k, "lacking": k - totals}
    parts = pd.DataFrame(parts).clip(lower=0).reset_index(names="label")
    return parts.melt("label", var_name="part", value_name="rows").assign(
        case=f"ratio {ratio}"
    )


feasible_counts = count_split_rows(
    y_ternary, split_rows(y_ternary, "balanced", 0.6), "ratio 0.6"
)
show_figure(
    figures.plot_class_bars(
        pd.concat(
            [
                feasible_counts,
                count_required_rows(y_ternary, 0.75),
                count_required_rows(y_ternary, 0.9),
            ]
        ),
        "case",
    )
)

# %% tags=["remove-cell"]
assert (
    feasible_counts.rows.tolist()
    == count_required_rows(y_ternary, 0.6).query("part != 'lacking'").rows.tolist()
), "Below the limit, a split takes just what the figure says it must."

# %% [markdown]
# ## In scikit-learn
#
# `BalancedSplit` repeats the draw, and serves wherever scikit-learn takes a `cv`.
# Here it scores and tunes [KNN](../book/glossary.md#knn), which predicts the most frequent class among a row's nearest training rows.
# The metric is [balanced accuracy](../book/glossary.md#balanced-accuracy): the mean of the classes' [recalls](../book/glossary.md#recall).

# %%
X, y = load_breast_cancer(return_X_y=True)
cv = BalancedSplit(5, train_ratio=0.6, random_state=0)
knn = KNeighborsClassifier()
print(cross_val_score(knn, X, y, cv=cv, scoring="balanced_accuracy").round(3))

search = GridSearchCV(
    knn, {"n_neighbors": [1, 5, 25]}, cv=cv, scoring="balanced_accuracy"
)
print(search.fit(X, y).best_params_)

# %% [markdown]
# ## What to do
#
# Check `max_train_ratio` first: with two classes, one of them 5% of the rows, you can train on less than a tenth of the data.
# Score a balanced split with a metric that does not depend on the class distribution, such as balanced accuracy or, with two classes, [ROC AUC](../book/glossary.md#roc-auc).
#
# A model trained on equal counts assumes equal prevalences. For deployment, apply the [prior correction](../book/glossary.md#prior-correction), here to 2% for class 0, and give your costs:

# %%
train, _ = balanced_split(y, 0.6, random_state=0)
model = with_strategy(knn, "min_cost", costs={0: 10, 1: 1}, shares={0: 0.02})
model = model.fit(X[train], y[train])

# %% [markdown]
# [The next chapter](experiments) follows the paper, which uses [accuracy](../book/glossary.md#accuracy) and [weighted F1](../book/glossary.md#f1). Both depend on the test set's class distribution.
