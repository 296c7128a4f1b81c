# ---
# jupyter:
#   downloads:
#   - higgs
#   jupytext:
#     formats: ipynb,py:percent
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Train at one prevalence, test at another
#
# What does it cost to train a model at one [prevalence](../book/glossary.md#prevalence) and deploy it at another?
# {cite:t}`hocking2026precise` builds a balanced and an imbalanced subset of equal size to answer this, and leaves the experiment as future work.
# We run it on a sample in the layout of the Higgs data, and on all 70,000 handwritten digits of MNIST. The answer depends on the direction.
#
# - **Trained on balanced rows and tested on imbalanced ones,** a model overestimates the [minority class](../book/glossary.md#event), but still ranks well. The [prior correction](../book/glossary.md#prior-correction) repairs that without refitting. The [Brier score](../book/glossary.md#brier-score) is then at worst about {glue:text}`to_imbalanced` above that of a model trained at the test prevalence.
# - **Trained on imbalanced rows and tested on balanced ones,** a model also ranks worse, because it has seen few minority rows. At the strongest imbalance, the correction removes {glue:text}`to_balanced` of the excess Brier score for a linear model or regularized boosting, and at most {glue:text}`to_balanced_loose` for unregularized boosting.
#
# ## Same, other, all
#
# To compare two training sets, we must test both models on the same rows.
# SOAK, short for same/other/all K-fold cross-validation {cite:p}`hocking2024soak`, arranges that.
# Every row belongs to a subset and to a [fold](../book/glossary.md#fold).
# SOAK sets aside one fold of one subset for testing, and trains three models on the remaining folds: one on the **same** subset, one on the **other** subset, and one on **all** subsets together.
#
# Subsets could also be hospitals or years, and more than two.
# Here are 18 rows, in two subsets and three folds.

# %%
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import ExtraTreeClassifier

from helpers import (
    SOAK,
    assign_folds,
    assign_subsets,
    pair_counts,
    plots,
    rarest_share,
    run_soak,
    soak_tests,
)
from studies import datasets, figures, glue_values, samples, show_figure, show_table
from studies.store import Study

# %%
example_rows = pd.DataFrame(
    {"subset": np.repeat(["A", "B"], 9), "fold": np.tile([0, 1, 2], 2).repeat(3)}
)
cv = SOAK(example_rows.subset, example_rows.fold)


# %% mystnb={"figure": {"caption": "The six splits of fold 0. Digits are folds. No training row comes from the test fold, in either subset.", "name": "soak-splits"}, "image": {"alt": "Tiles for 18 rows in two subsets. For each test subset, three lines show the same three test rows, with training rows from the same subset, from the other, and from both."}} tags=["hide-input"]
def make_split_tiles(split, train, test):
    role = pd.concat([pd.Series("train", train), pd.Series("test", test)])
    tile_layout = {
        "position": example_rows.index + (example_rows.subset == "B"),
        "panel": f"test on {split.test_subset}",
    }
    return example_rows.assign(
        role=role, line=split.train, text=example_rows.fold, **tile_layout
    )


splits = zip(cv.describe().itertuples(), cv.split(), strict=True)
split_tiles = pd.concat(
    make_split_tiles(split, *split_indices)
    for split, split_indices in splits
    if split.fold == 0
)
split_tiles = split_tiles.sort_values("role", ascending=False, kind="stable")
show_figure(figures.plot_row_tiles(split_tiles, "Rows of subset A, then of subset B"))

# %% [markdown]
# ## One experiment
#
# `run_soak` fits and scores a [learner](../book/glossary.md#learner) on every such split.
# In the Higgs data, each row is a particle collision, and the task is to tell *signal* from *background*.
# We use 7,000 rows in their layout, of [unstated origin](../book/data).
# In the imbalanced subset, 10% of the rows are background, the class 0. Such a prevalence is a *level*, here in the column `level_1`.
#
# [ROC AUC](../book/glossary.md#roc-auc) measures the *ranking*; higher is better.
# The Brier score is the mean squared error of the probabilities; lower is better.

# %%
X, y = datasets.load_higgs_sample()
assignment = assign_subsets(y, [{0: 0.1}], random_state=0)
learners = {"linear": make_pipeline(StandardScaler(), LogisticRegression())}
metrics = ["roc_auc", "neg_brier_score"]
higgs_scores = run_soak(
    X, y, learners, assignment.level_1, assignment.fold, metrics=metrics
)

# %% tags=["hide-input"]
higgs_scores = higgs_scores.pivot_table(
    "value", ["test_subset", "train"], "metric", sort=False
)
higgs_scores["Brier score"] = -higgs_scores.pop("neg_brier_score")
higgs_scores = higgs_scores.rename_axis(["test subset", "training subset"])
show_table(
    higgs_scores, "A linear model on the Higgs sample: means of five folds.", index=True
)

# %% tags=["remove-cell"]
change = higgs_scores.xs("other", level=1) - higgs_scores.xs("same", level=1)
assert (change["Brier score"] > 0).all(), (
    "On both test subsets, the other model has the worse Brier score."
)
assert change.roc_auc["imbalanced"] > 0 > change.roc_auc["balanced"], (
    "Its ranking is better on the imbalanced subset, and worse on the balanced one."
)

# %% [markdown]
# Compare *same* with *other*. The two models have equally many training rows and the same test rows, and differ only in training prevalence.
# On both test subsets, *other* has the worse Brier score. Its ranking is better on the imbalanced subset, and worse on the balanced one.
#
# ## Prior correction
#
# A model expects each class as often as it occurred in training. Those proportions are its *priors*.
# Under *label shift*, only they change, from $\pi_c$ in training to $\pi'_c$ in deployment. Bayes' rule then corrects the probability of each class $c$ {cite:p}`saerens2002`:
#
# $$
# P'(c \mid x) \propto P(c \mid x)\,\frac{\pi'_c}{\pi_c} .
# $$ (prior-shift)
#
# Suppose that a model trained on balanced rows gives an event a probability of 0.8, and that the prevalence in deployment is 10%.
# We multiply 0.8 by 0.1/0.5, and the majority class's 0.2 by 0.9/0.5. Renormalized, the event's probability is {glue:text}`corrected_example`.
#
# With `correct_priors=True`, `run_soak` scores every model without and with the correction. It takes $\pi'$ from the test subset's other folds, so it uses no test label.

# %% tags=["remove-cell"]
corrected_odds = np.array([0.8, 0.2]) * [0.1, 0.9] / 0.5
glue_values(".2f", corrected_example=corrected_odds[0] / corrected_odds.sum())

# %% [markdown]
# ## The study
#
# The study repeats that experiment for three tasks, five levels of imbalance and three learners. The tasks are:
#
# - **Higgs:** the sample above, with background made rare.
# - **Odd/even:** whether an MNIST digit is odd or even, with even digits made rare.
# - **Ten digits:** which digit it is, with each digit made rarer than the one before by a fixed factor.
#
# All five levels share one balanced subset, and from one level to the next the imbalanced subset only [drops minority rows and adds majority ones](rows). At level 1, both subsets are balanced.
# Level 5 is the strongest imbalance that leaves ten rows of every class in each of the five folds.
# {cite:t}`hocking2026subsets` builds such nested subsets for ten large data sets, MNIST among them, also with odd against even labels.

# %% tags=["hide-input"]
TASKS = ["Higgs", "odd/even", "ten digits"]
LEVELS, N_FOLDS, MIN_CLASS_ROWS = range(1, 6), 5, 50
INTERMEDIATE_PREVALENCES = {"Higgs": [0.2, 0.1, 0.05], "odd/even": [0.2, 0.05, 0.01]}


def make_long_tail(ratio):
    weights = [round(ratio ** (-digit / 9), 6) for digit in range(10)]
    return {digit: weight / sum(weights) for digit, weight in enumerate(weights)}


def load_task(data):
    X, y = datasets.load_higgs_sample() if data == "Higgs" else datasets.load_mnist()
    y = y % 2 if data == "odd/even" else y
    totals = pd.Series(y).value_counts()
    if data in INTERMEDIATE_PREVALENCES:
        min_prevalence = rarest_share(totals, 0, rows=MIN_CLASS_ROWS)
        return (
            X,
            y,
            [
                {0: prevalence}
                for prevalence in (0.5, *INTERMEDIATE_PREVALENCES[data], min_prevalence)
            ],
        )
    min_class_counts = {
        r: pair_counts(totals, make_long_tail(r)).imbalanced.min()
        for r in range(1, 200)
    }
    max_ratio = max(
        r for r in min_class_counts if min_class_counts[r] >= MIN_CLASS_ROWS
    )
    return X, y, [make_long_tail(ratio) for ratio in (1, 3, 10, 30, max_ratio)]


def count_extreme_classes(data):
    _, y, level_distributions = load_task(data)
    assignment = assign_subsets(y, level_distributions, n_folds=N_FOLDS, random_state=0)
    counts = [np.bincount(y[assignment[f"level_{n}"] == "imbalanced"]) for n in LEVELS]
    sizes = {"largest": np.max(counts, axis=1), "smallest": np.min(counts, axis=1)}
    wide_table = pd.DataFrame({"level": LEVELS, "note": "", **sizes})
    return wide_table.melt(["level", "note"], var_name="metric")


size_study = Study("soak_sizes", count_extreme_classes, data=TASKS)

# %% tags=["hide-input"]
sizes = size_study.load_scores().pivot(index=["data", "level"], columns="metric").value
text = sizes.largest.map("{:,} : ".format) + sizes.smallest.map("{:,}".format)
caption = "Rows of the largest and of the smallest class in the imbalanced subset."
show_table(text.unstack("data"), caption, index=True)

# %% tags=["remove-cell"]
size_study.refit(data="Higgs")
assert sizes.smallest.min() == MIN_CLASS_ROWS, (
    "Level 5 leaves ten rows of every class in each fold."
)

# %% [markdown]
# The figures below have one point for each level, at the *imbalance ratio* of these two numbers.
# With ten classes, ROC AUC is the mean over each class against the rest, and the Brier score adds up the squared errors of all ten probabilities.
#
# The learners are a linear model and two kinds of gradient boosting, each with 100 rounds.
# *Unregularized* boosting has scikit-learn's default trees. *[Regularized](../book/glossary.md#regularization)* boosting has shallow trees and a penalty on large leaf values, which keep its probabilities from becoming extreme.
# The baseline is the [null model](../book/glossary.md#null-model), which predicts the training prevalence for every row.
#
# The images are averaged down to 14 by 14 pixels, and reduced to 30 principal components of the training rows.
# To reduce noise, the two-class tasks are repeated on several draws of the subsets.


# %%
boosting = HistGradientBoostingClassifier(early_stopping=False)
LEARNERS = {
    "featureless": DummyClassifier(),
    "linear": LogisticRegression(max_iter=1000),
    "unregularised boosting": boosting,
    "regularised boosting": clone(boosting).set_params(
        max_depth=5, l2_regularization=10
    ),
}
DRAW_COUNTS = {"Higgs": 5, "odd/even": 2, "ten digits": 1}
METRICS = ["roc_auc", "accuracy", "balanced_accuracy", "neg_brier_score"]


# %% tags=["hide-input"]
def score_draw(data, level, learner, draw, equal_sizes=False):
    X, y, level_distributions = load_task(data)
    preprocessor = (
        StandardScaler() if data == "Higgs" else PCA(30, svd_solver="covariance_eigh")
    )
    model = {learner: make_pipeline(preprocessor, LEARNERS[learner])}
    assignment = assign_subsets(
        y, level_distributions, n_folds=N_FOLDS, random_state=draw
    )
    options = {"equal_sizes": equal_sizes, "correct_priors": True, "metrics": METRICS}
    return run_soak(
        X, y, model, assignment[f"level_{level}"], assignment.fold, **options
    )


def is_in_design(unit):
    return unit.draw < DRAW_COUNTS[unit.data]


design = {"data": TASKS, "level": LEVELS, "learner": LEARNERS, "draw": range(5)}
study = Study("soak", score_draw, is_in_design, **design)
LEARNER_TITLES = {name: name.replace("ised", "ized") for name in LEARNERS}
scores = study.load_scores().replace({"learner": LEARNER_TITLES})

# %% tags=["remove-cell"]
study.refit(data="Higgs", learner="linear")

# %% [markdown]
# The Brier score is small whenever one class is very rare, even for a useless model, so levels are not comparable.
# We divide it by that of the null model at the test subset's prevalence. This *relative Brier score* is 1 minus the [Brier skill score](../book/glossary.md#d2).
# At 0 a model is perfect, and above 1 it is worse than the null model.

# %% tags=["hide-input"]
VARIANTS = ["same subset", "other subset", "other subset, corrected"]
variant = scores.train + " subset" + np.where(scores.corrected, ", corrected", "")
keys = ["metric", "test_subset", "data", "level", "learner"]
mean_scores = scores.assign(way=variant).pivot_table("value", keys, "way")[VARIANTS]
brier = mean_scores.loc["neg_brier_score"]
relative_brier = brier.div(
    brier["same subset"].xs("featureless", level="learner"), axis=0
)
relative_brier = relative_brier.drop("featureless", level="learner")
differences = mean_scores.sub(mean_scores["same subset"], axis=0).drop(
    "featureless", level="learner"
)
differences = differences.drop(1, level="level")
imbalance = (sizes.largest / sizes.smallest).rename("imbalance")


def plot_relative_brier(test_subset):
    lines = relative_brier.loc[test_subset].xs("regularized boosting", level="learner")
    lines = lines.stack().to_frame("value").join(imbalance).reset_index()
    return figures.plot_by_imbalance(lines, "way", "Relative Brier score")


# %% [markdown]
# ## Trained balanced, tested imbalanced
#
# Here *same* is trained on the imbalanced subset, and *other* on the balanced one.

# %% mystnb={"figure": {"caption": "The relative Brier score of regularized boosting on the imbalanced subset; lower is better. Both axes are logarithmic, and each task has its own vertical scale. With two classes, the model trained on the other, balanced subset is often worse than the null model. Corrected, it does about as well as the model trained on the same subset, or better.", "name": "to-imbalanced"}, "image": {"alt": "Three panels of relative Brier score against imbalance ratio. For Higgs and odd against even digits, the uncorrected line climbs far above one, while the corrected line follows that of the same subset. For ten digits all three lines stay low."}} tags=["hide-input"]
imbalanced_brier = relative_brier.loc["imbalanced"].drop(1, level="level")
show_figure(plot_relative_brier("imbalanced"))

# %% tags=["remove-cell"]
odd_even_scores = imbalanced_brier.loc["odd/even", 5, "regularized boosting"]
glue_values(".0f", times_worse=odd_even_scores["other subset"])
no_skill_index = imbalanced_brier.index[
    imbalanced_brier["other subset, corrected"] >= 1
]
assert {(data, level) for data, level, _ in no_skill_index} == {
    ("Higgs", 4),
    ("Higgs", 5),
}, "Only on Higgs at levels 4 and 5 is a corrected model useless."
assert imbalanced_brier.loc[no_skill_index, "same subset"].min() > 1, (
    "There, the model from the same subset is useless too."
)
gain = differences["other subset"].xs("imbalanced", level="test_subset")
assert gain["roc_auc"].drop("ten digits").min() > 0, (
    "With two classes, the model from balanced rows ranks better."
)
assert gain["roc_auc", "ten digits"].abs().max() < 0.005, (
    "With ten digits, the training distribution makes almost no difference to the ranking."
)
assert gain["balanced_accuracy"].min() > 0 > gain["accuracy"].max(), (
    "The model from balanced rows wins in balanced accuracy, and loses in accuracy."
)
glue_values(".2f", higgs_auc_gain=gain["roc_auc", "Higgs", 4, "regularized boosting"])
glue_values(
    n_at_null=len(no_skill_index),
    n_rarest=len(imbalanced_brier.loc[["Higgs"], [4, 5], :]),
)
recalls = differences.loc["balanced_accuracy", "imbalanced"]
assert (recalls["other subset"] > recalls["other subset, corrected"]).all(), (
    "In balanced accuracy, it does better if it is not corrected."
)

# %% [markdown]
# On odd/even at level 5, the Brier score of the model trained on balanced rows is {glue:text}`times_worse` times that of the null model.
# The table divides the corrected model's Brier score by that of *same*, so 1 means that nothing is lost.

# %% tags=["hide-input"]
ratios = imbalanced_brier["other subset, corrected"] / imbalanced_brier["same subset"]
max_ratios = ratios.groupby(["data", "learner"]).max().unstack()
caption = "Ratio of Brier scores, corrected model to same subset: the worst over levels 2 to 5."
show_table(max_ratios.rename_axis("task"), caption, 2, index=True)

# %% tags=["remove-cell"]
glue_values(".0%", to_imbalanced=max_ratios.max(axis=None) - 1)

# %% [markdown]
# For every learner, the corrected model is at worst {glue:text}`to_imbalanced` above *same*.
#
# The ranking needs no repair. With two classes, the model trained on balanced rows ranks *better* at every imbalanced level, on average over the draws, because it has seen more minority rows. On Higgs at level 4, regularized boosting gains {glue:text}`higgs_auc_gain` in ROC AUC.
# With ten digits, the training distribution makes almost no difference to the ranking.
#
# Two cautions apply.
# Higgs is a hard task: in {glue:text}`n_at_null` of the {glue:text}`n_rarest` combinations of a learner with level 4 or 5, neither the corrected model nor *same* beats the null model.
# And the correction is for probabilities and accuracy. In [balanced accuracy](../book/glossary.md#balanced-accuracy), the uncorrected model from balanced rows beats both the corrected one and *same*, at every imbalanced level. [Threshold moving](../book/glossary.md#threshold-moving) aims at that metric.
#
# ## Trained imbalanced, tested balanced
#
# *Other* is now trained on the imbalanced subset.
# The correction can raise the minority class's probabilities, but it cannot supply the missing rows.

# %% mystnb={"figure": {"caption": "The relative Brier score of regularized boosting on the balanced subset; lower is better. Both axes are logarithmic, and each task has its own vertical scale. The model trained on the other, imbalanced subset gets worse as the imbalance grows. The correction removes much of the excess Brier score, but a gap to the same subset remains, and widens.", "name": "to-balanced"}, "image": {"alt": "Three panels of relative Brier score against imbalance ratio. The line for the same subset is flat. The uncorrected line rises steeply, and the corrected one rises less."}} tags=["hide-input"]
show_figure(plot_relative_brier("balanced"))

# %% [markdown]
# The *excess Brier score* is that of *other* minus that of *same*. How much of it the correction removes depends on the learner.
# Equation {eq}`prior-shift` assumes that the model's probabilities are [calibrated](../book/glossary.md#calibration) at its training prevalence.
# Unregularized boosting breaks that assumption: it is overconfident in the majority class, and a probability very near zero stays there when corrected.

# %% mystnb={"figure": {"caption": "The proportion of the excess Brier score that the correction removes, when a model trained on the imbalanced subset is tested on the balanced one; higher is better. The points are levels 2 to 5, on a logarithmic axis. With two classes, it falls to near zero for unregularized boosting, and stays above a half for the other two learners. With ten digits, unregularized boosting is lowest at every level.", "name": "recovered"}, "image": {"alt": "Three panels of the part recovered against imbalance. The linear model and regularized boosting stay high. Unregularized boosting falls to near zero on the two-class tasks, and stays near a third on ten digits."}} tags=["hide-input"]
excess_brier = differences.loc["neg_brier_score", "balanced"]
recovered_fraction = (
    1 - excess_brier["other subset, corrected"] / excess_brier["other subset"]
)
lines = recovered_fraction.to_frame("value").join(imbalance).reset_index()
show_figure(
    figures.plot_by_imbalance(
        lines, "learner", "Excess Brier score removed", is_proportion=True
    )
)

# %% tags=["remove-cell"]
max_imbalance_recovery = recovered_fraction.xs(5, level="level").unstack()
calibrated_recovery = max_imbalance_recovery.drop(
    columns="unregularized boosting"
).stack()
glue_values(
    to_balanced=f"{calibrated_recovery.min():.0%} to {calibrated_recovery.max():.0%}"
)
glue_values(
    ".0%", to_balanced_loose=max_imbalance_recovery["unregularized boosting"].max()
)
assert (
    calibrated_recovery.min() > max_imbalance_recovery["unregularized boosting"].max()
), "The correction removes least for unregularized boosting."
recovery_by_learner = recovered_fraction.unstack("learner")
two_classes = recovery_by_learner.drop("ten digits")
assert two_classes.drop(columns="unregularized boosting").min(axis=None) > 0.5, (
    "With two classes, it removes over a half for the other learners."
)
assert two_classes["unregularized boosting"].xs(5, level="level").max() < 0.1, (
    "For unregularized boosting, that proportion falls to near zero."
)
assert (
    recovery_by_learner.loc["ten digits"].idxmin(axis=1) == "unregularized boosting"
).all(), "With ten digits, unregularized boosting is lowest at every level."
ranking = differences.loc["roc_auc", "balanced"]
binary_differences = ranking.drop("ten digits")["other subset"]
assert (binary_differences.unstack("level").diff(axis=1).iloc[:, 1:] < 0).all(
    axis=None
), "With two classes, the ranking gets worse at every step."
assert binary_differences.max() < 0, (
    "It is worse than from the same subset at every level."
)
multiclass_differences = ranking.loc["ten digits", 5].drop(columns="same subset")
assert (
    multiclass_differences["other subset"]
    < multiclass_differences["other subset, corrected"]
).all() and multiclass_differences.max(axis=None) < 0, (
    "With ten classes, the correction recovers part of the loss."
)
assert (
    relative_brier.loc["balanced", "Higgs", 5]["other subset, corrected"].min() > 1
), "On Higgs at level 5, even corrected models are worse than the null model."

# %% [markdown]
# In this direction the ranking suffers too. With two classes, it gets worse at every step up in imbalance.

# %% tags=["hide-input"]
auc_differences = differences.loc["roc_auc", "balanced"].xs(5, level="level")
auc_differences = auc_differences.drop(columns="same subset").rename_axis(
    ["task", "learner"]
)
auc_differences.columns = ["other minus same", "corrected minus same"]
caption = "Change in ROC AUC on balanced rows, from training on level 5's imbalance."
show_table(auc_differences, caption, index=True)

# %% [markdown]
# With two classes, the correction keeps the rows' order, so it cannot help the ranking. (For unregularized boosting on odd/even, extreme probabilities round to ties.)
# With ten classes it does change the order, and recovers part of the loss.
#
# On Higgs at level 5, even the corrected models are worse than the null model: the minority rows are too few to learn so hard a task.
# We have not run the full Higgs file, which leaves far more minority rows at any prevalence.
#
# ## More data, or different data?
#
# SOAK's third model trains on *all* subsets. It has twice the rows of the others and also another prevalence, so a gain could come from either.
# `equal_sizes=True` tells them apart, by subsampling every training set to the size of the smallest. The R package mlr3resampling has this design under the name SOAKED {cite:p}`mlr3resampling`.
#
# We tried it with regularized boosting. At level 1, where the subsets are alike, most of the gain in ROC AUC from training on all vanishes at equal sizes: it came from more rows.
# At level 4 and equal sizes, a gain remains on the imbalanced subset, from the added minority rows. On the balanced subset, *all* then does worse than *same*.

# %% mystnb={"code_prompt_hide": "Hide the table", "code_prompt_show": "Show the table"} tags=["hide-cell"]
design = {
    "data": TASKS,
    "level": [1, 4],
    "learner": ["regularised boosting"],
    "draw": range(5),
}
equal_size_study = Study(
    "soak_equal_sizes", score_draw, is_in_design, equal_sizes=[True], **design
)
tests = soak_tests(scores.query("learner != 'featureless'"))
equal_size_tests = soak_tests(
    equal_size_study.load_scores().replace({"learner": LEARNER_TITLES})
)
all_subset_gains = pd.concat(
    [tests.assign(rows="twice the rows"), equal_size_tests.assign(rows="equal sizes")]
)
all_subset_gains = all_subset_gains.query(
    "train == 'all' and metric == 'roc_auc' and not corrected"
)
all_subset_gains = all_subset_gains.query(
    "learner == 'regularized boosting' and level in [1, 4]"
)
all_subset_gains = all_subset_gains.pivot_table(
    "mean_diff", ["level", "test_subset", "data"], "rows"
)
display_table = all_subset_gains[["twice the rows", "equal sizes"]]
display_table = display_table.add_prefix("gain at ").rename_axis(
    ["level", "test subset", "task"]
)
caption = "Gain in ROC AUC from training on all subsets, over the same subset alone."
show_table(display_table, caption, 4, index=True)

# %% tags=["remove-cell"]
equal_size_study.refit(data="Higgs", level=4)
assert (all_subset_gains["twice the rows"] > all_subset_gains["equal sizes"]).all(), (
    "Part of every gain comes from more rows."
)
assert (
    all_subset_gains.loc[1]["equal sizes"]
    < all_subset_gains.loc[1]["twice the rows"] / 2
).all(), "At level 1, most of the gain vanishes at equal sizes."
assert (all_subset_gains.loc[4, "imbalanced"]["equal sizes"] > 0).all(), (
    "At level 4, the gain on the imbalanced subset remains."
)
assert (all_subset_gains.loc[4, "balanced"]["equal sizes"] < 0).all(), (
    "On the balanced subset it does not."
)

# %% [markdown]
# ## Testing a difference
#
# Could a difference between two training sets be chance? `soak_tests` runs the SOAK paper's test, a t-test on the differences in each fold.
# Its p-values equal those of mlr3resampling on a reference case in our tests.
# Here it compares other with same on one draw of Higgs, which is noisier than the means above.

# %% mystnb={"figure": {"caption": "The score from training on the other subset minus that from training on the same one, on Higgs, uncorrected. The Brier score is negated, so that above zero always means that the other subset is better. Each bar is a 95% confidence interval for one test alone, not adjusted for the number of tests.", "name": "soak-tests"}, "image": {"alt": "Four panels of differences against levels 1 to 5, for two learners. In Brier score, the other subset gets steadily worse on both test subsets. In ROC AUC, it gets worse on the balanced subset and better on the imbalanced one, where the intervals grow wide."}} tags=["hide-input"]
higgs_tests = scores.query(
    "data == 'Higgs' and draw == 0 and train != 'all' and not corrected"
)
higgs_tests = higgs_tests.query(
    "learner in ['linear', 'regularized boosting'] and metric in @metrics"
)
higgs_tests = soak_tests(higgs_tests)
show_figure(plots.differences(higgs_tests, x_label="Difference in score"))

# %% tags=["remove-cell"]
significant_count = ((higgs_tests.low > 0) | (higgs_tests.high < 0)).sum()
n_adjusted = (higgs_tests.p_adjusted < 0.05).sum()
assert n_adjusted < significant_count == (higgs_tests.p_value < 0.05).sum(), (
    "Fewer tests are significant after Holm's adjustment."
)
glue_values(n_tests=len(higgs_tests), n_clear=significant_count, n_adjusted=n_adjusted)

# %% [markdown]
# Of these {glue:text}`n_tests` intervals, {glue:text}`n_clear` exclude zero, and a few can do so by chance.
# Adjusted for their number by Holm's method, as `p_adjusted`, {glue:text}`n_adjusted` p-values are below 0.05.
#
# A t-test assumes that the folds are independent, but they share training rows.
# So we simulated 300 data sets whose two subsets come from one distribution, so that every significant difference is a type I error.
# At a nominal 5%, their rate was {glue:text}`alarms_low` to {glue:text}`alarms_high`, highest for a random tree averaged over seeds. So treat a p-value near 0.05 as a hint.
#
# If you fit each fold with several seeds, do not count those fits as more folds: that raised the rate to as much as {glue:text}`alarms_replicates`. `soak_tests` averages the seeds of a fold first.


# %% mystnb={"code_prompt_hide": "Hide the table", "code_prompt_show": "Show the table"} tags=["hide-cell"]
def simulate_null(sample):
    X, y = samples.make_gaussian_classes(300, 300, seed=sample)
    subsets = np.arange(len(y)) % 2
    folds = assign_folds(2 * y + subsets, N_FOLDS, random_state=sample)
    learners = {
        f"tree {seed}": ExtraTreeClassifier(random_state=seed) for seed in range(5)
    }
    learners["linear"] = LogisticRegression()
    return run_soak(X, y, learners, subsets, folds, metrics=["accuracy"])


null_study = Study("soak_false_alarms", simulate_null, sample=range(300))
null = null_study.load_scores().query("train != 'all'")
trees = null.query("learner != 'linear'").rename(columns={"learner": "seed"})
linear = null.query("learner == 'linear'")
# A linear model's seed changes nothing, so five seeds give five copies.
seeded_scores = pd.concat(linear.assign(seed=str(seed)) for seed in range(5))
score_variants = {
    "linear": linear,
    "random tree": trees.query("seed == 'tree 0'"),
    "random tree, 5 seeds averaged": trees,
    "random tree, 5 seeds counted as folds": trees.assign(
        fold=trees.fold.astype(str) + trees.seed
    ),
    "linear, 5 seeds counted as folds": seeded_scores.assign(
        fold=seeded_scores.fold.astype(str) + seeded_scores.seed
    ),
}
type_i_error_rates = pd.Series(
    {
        variant: (soak_tests(s).p_value < 0.05).mean()
        for variant, s in score_variants.items()
    }
)
show_table(
    type_i_error_rates.map("{:.1%}".format)
    .rename_axis("learner")
    .to_frame("type I error rate"),
    "Proportion of tests with a p-value below 0.05, where the subsets do not differ.",
    index=True,
)

# %% tags=["remove-cell"]
null_study.refit(n_units=2)
assert type_i_error_rates.iloc[:3].idxmax() == "random tree, 5 seeds averaged", (
    "The rate is highest for a random tree averaged over seeds."
)
assert type_i_error_rates.iloc[3:].min() > type_i_error_rates.iloc[:3].max(), (
    "Counting seeds as folds raises the type I error rate."
)
glue_values(
    ".0%",
    alarms_low=type_i_error_rates.iloc[:3].min(),
    alarms_high=type_i_error_rates.iloc[:3].max(),
)
glue_values(".0%", alarms_replicates=type_i_error_rates.max())

# %% [markdown]
# ## Subsets for an experiment
#
# This cell runs on its own. Given your file, it assigns the rows to a balanced subset and to [nested imbalanced ones](rows) of the same size, each with folds. [The output format](assignment-format) is stable, and R reads it too.

# %%
from pathlib import Path

from helpers import assign_subsets, load_assignment, read_table, save_assignment

FILE = None  # your .csv, .tsv, .xlsx or .parquet
LABEL = "outcome"  # the column to predict
GROUP = None  # a column such as the patient
READ = {}  # options of read_table, such as {"skip_unlabelled": True}
SUBSETS = None  # a new .csv or .parquet file
PREVALENCES = [0.25, 0.1]  # of the smallest class, in each imbalanced subset
N_FOLDS = 5

if SUBSETS and not (FILE and Path(FILE).expanduser().is_file()):
    print(f"FILE={FILE!r} is not a file. Fill in FILE with the path of your data.")
elif SUBSETS and Path(SUBSETS).expanduser().exists():
    print(f"{SUBSETS} exists, and is kept. Delete it, or change SUBSETS.")
elif SUBSETS and not Path(SUBSETS).expanduser().parent.is_dir():
    print(f"No directory {Path(SUBSETS).parent}. Create it, or change SUBSETS.")
elif SUBSETS:
    X, y, groups = read_table(FILE, LABEL, GROUP, **READ)
    levels = [{y.value_counts().idxmin(): prevalence} for prevalence in PREVALENCES]
    rows = assign_subsets(y, levels, n_folds=N_FOLDS, groups=groups, random_state=0)
    rows = rows.reindex(range(X.attrs["n_rows"]))  # restore unlabelled rows
    if groups is not None:  # an unlabelled row gets its group's fold
        all_groups = read_table(FILE, None, GROUP, like=X, **READ)[2]
        rows["fold"] = rows.fold.groupby(all_groups).transform("max")
    rows["fold"] = rows.fold.fillna(0).astype(int)
    output_path = save_assignment(rows, SUBSETS).resolve()
    print(f"Saved {len(load_assignment(output_path)):,} rows to {output_path}")

# %% [markdown]
# ## What to do
#
# If you can choose how many rows of each class to collect, and know the prevalence in deployment, [collect far more events than the prevalence gives](when_it_helps.ipynb#which-prevalence-to-collect). Then [apply the prior correction](method.ipynb#what-to-do), unless your goal is balanced accuracy.
#
# If you must train on imbalanced rows and predict on more balanced ones, regularize the learner, and correct it too.
# But the number of events limits how well it can rank, and with two classes the correction does not change that.
