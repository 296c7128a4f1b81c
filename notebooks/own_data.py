# ---
# jupyter:
#   downloads:
#   - haberman
#   - lending_club
#   jupytext:
#     formats: ipynb,py:percent
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Your own data
#
# This notebook takes your table to a tested model, a report on it, and predictions for new rows.
# `choose_model` follows [the five steps](how_to_split): it tunes a model, says what it finds and how sure that is, and refits it on all rows.
#
# [Open it in JupyterLab](../book/install), fill in the first cell, and run all cells.
# Left as it is, it looks for the few with a poor cut among plotnine's diamonds.

# %%
# Put an r before a Windows path: r"C:\study\visits.csv"
FILE = None  # your .csv, .tsv, .xlsx or .parquet, or a DataFrame
SETTINGS = {
    "label": "poor_cut",  # the column to predict
    "rare": None,  # the class or classes that matter; by default the rare ones
    "shares": None,  # the prevalence in deployment, if not the table's: {"yes": 0.02}
    "group": None,  # a column such as the patient, if you will meet new ones
    "time": None,  # a column of dates or years, to test on later rows
    "gap": None,  # with a time, how late a label is known: "30 days"
    "baseline": None,  # a column with the score that you use now
    "duplicates": None,  # if the advice asks whether new rows repeat these
    "ignore": [],  # row numbers, and whatever is known only afterwards
    "read": {},  # if a message asks for an option: {"skip_unlabelled": True}
    "goal": "decisions",  # or "ranking", or "probabilities"
    "miss_cost": 10,  # missing one event is as bad as this many false alarms
}
SUBGROUP = None  # a column, such as sex, by which to report the scores

# %% [markdown]
# Choose the goal before you have seen a score:
#
# | `goal` | If you will | It is measured by |
# |---|---|---|
# | `"decisions"` | act on a yes or a no for each row | Cost per row: false alarms plus `miss_cost` times the misses. Lower is better |
# | `"ranking"` | work down a list | [Average precision](../book/glossary.md#average-precision). Higher is better |
# | `"probabilities"` | report a risk | [Log loss](../book/glossary.md#log-loss). Lower is better |
#
# ## Choose a model
#
# The model is a [`RareEventClassifier`](training). The features can matter more than the learner: where a customer has a history, add columns such as their earlier purchases and the time since the last one. Compute each from earlier rows alone. In a trial on one fraud file, outside this book's data, such columns took average precision from 0.57 to 0.73.

# %%
from textwrap import fill

from helpers import choose_model
from studies import example, show_figure, show_table

choice = saved = None  # if the call fails, no later cell can use an earlier model
source, subgroup = (
    (example.write_diamonds(), "color") if FILE is None else (FILE, SUBGROUP)
)
choice = choose_model(source, **SETTINGS)
print(*map(fill, choice.advice.splitlines()), sep="\n\n")

# %% [markdown]
# ## The data
#
# Check that the classes and each feature's kind are what you expect. The [files page](../book/files) says how cells are read.

# %%
show_table(choice.classes, "The rows of each class.", index=True)
show_table(
    choice.features, "How each feature was read, and its missing values.", index=True
)

# %% [markdown]
# A column that identifies a patient, or one that is filled in after the outcome, makes a model look better than it is.
# When we planted such columns in {glue:text}`n_sets` data sets, the remarks found each blatant kind in {glue:text}`min_detection_rate` of them or more. They also asked about {glue:text}`n_alarms` of the {glue:text}`n_columns` real columns.
# If the model may be memorizing the values of one or two columns, or whole rows, it is tested on new ones too. The advice then gave two results for {glue:text}`n_retested` of {glue:text}`n_samples` real samples.

# %%
print(*map(fill, choice.remarks), sep="\n\n")

# %% tags=["remove-cell"]
from studies import drawn_samples, glue_values, planted_columns, sets, training
from studies.store import Study

column_study = Study(
    "suspect_columns", planted_columns.run_trial, dataset=sets.BENCHMARKS
)
column_study.refit(dataset="haberman")
trials = column_study.load_scores().pivot_table(
    "value", "dataset", "metric", sort=False
)
glue_values(".0%", min_detection_rate=trials.iloc[:, :8].mean().min())
n_alarms = trials.filter(like="alarms").sum(axis=None)
glue_values(
    ",.0f", n_sets=len(trials), n_alarms=n_alarms, n_columns=trials["columns"].sum()
)
names = [*training.SMALL_DATASETS, *drawn_samples.LARGE_DATASETS]
memorization_study = Study(
    "memorization", planted_columns.count_memorization_alarms, dataset=names
)
memorization_study.refit(dataset="lending_club")
alarms = memorization_study.load_scores().value
glue_values(".0f", n_retested=alarms.sum(), n_samples=alarms.count())

# %% [markdown]
# ## Validation
#
# The scores come from [five-fold cross-validation](holdout_or_folds), or with a `time` from five rolling-origin splits. Each fold is predicted with a tuning that was fitted to the other folds' predictions. It has seen none of that fold's labels, though the other folds' models did train on them.
# The audit examines the last split. A failed check is a reason for caution, not an error.

# %%
failed_checks = choice.audit.query("not ok").detail
print(f"{len(failed_checks)} checks of the audit failed.", *failed_checks, sep="\n")

# %% [markdown]
# ## Performance
#
# Your goal's measure comes first, and `low` to `high` is its 95% confidence interval. The [calibration](../book/glossary.md#calibration) slope and observed / expected are ideally 1.
# If you try many settings by hand and keep the best, these scores become optimistic.

# %% tags=["wrap"]
caption = "Out-of-fold scores, with 95% intervals, beside those of the null model."
show_table(choice.scores, caption, index=True)

# %% tags=["wrap"]
caption = "Recall (sensitivity) and precision (predictive value), with 95% intervals."
show_table(choice.errors, caption, index=True)

# %% mystnb={"figure": {"caption": "Precision against recall, out of fold. The point is the model's own threshold, and the dotted line is the prevalence.", "name": "own-curve"}, "image": {"alt": "A curve of precision against recall that falls towards the right, with a point on it for the chosen threshold, far above a dotted line."}}
show_figure(choice.precision_recall)

# %% mystnb={"figure": {"caption": "The calibration plot, with 95% intervals. A bar that misses the dashed diagonal marks probabilities that are too high or too low.", "name": "own-calibration"}, "image": {"alt": "Six points with vertical intervals, of observed proportion against predicted probability, lying around a dashed diagonal line."}}
show_figure(choice.calibration)

# %% [markdown]
# ## Operating points
#
# The rest of the report comes from `choice.predictions`, which has one out-of-fold prediction for each tested row. A small sample's scores above pool three rounds of folds, so they differ a little from those below.
# Pick the threshold that fits your review capacity or your required recall, and put its `miss_cost` in the settings.

# %%
import numpy as np
import pandas as pd
import plotnine as p9

rows = choice.predictions
event = SETTINGS["rare"]
if not isinstance(event, str | int):  # report on the rarest class
    event = rows.groupby("label").weight.sum().idxmin()
rows = rows.assign(
    is_event=rows.label.astype(str) == str(event), risk=rows[f"probability_{event}"]
)


def compute_rates(rows, is_flagged):
    weight = rows.weight / rows.weight.sum()
    true_positives, flag_rate = (
        weight @ (is_flagged & rows.is_event),
        weight @ is_flagged,
    )
    recall = true_positives / (weight @ rows.is_event or np.nan)
    precision = true_positives / (flag_rate or np.nan)
    return pd.Series({"flag rate": flag_rate, "recall": recall, "precision": precision})


# %%
costs = sorted({0.5, 1, 1.5, 2, 3, 5, 10, 20, 50, 100, 300, SETTINGS["miss_cost"]})
points = pd.DataFrame({"miss_cost": costs}).eval("threshold = 1 / (1 + miss_cost)")
rates = points.threshold.apply(lambda t: compute_rates(rows, rows.risk > t))
points = points.join(rates).drop_duplicates("flag rate")
show_table(points, f"Operating points for the class {event!r}.")

# %% [markdown]
# ## Decision curve
#
# [Net benefit](../book/glossary.md#net-benefit) weighs the events found against the false alarms, at the odds of the threshold {cite:p}`vickers2006`. The model is worth using at thresholds where it lies above both flagging all rows and flagging none.

# %% mystnb={"figure": {"caption": "The decision curve: net benefit per row, against the threshold. Flagging no row has a net benefit of zero.", "name": "own-decision-curve"}, "image": {"alt": "Two lines of net benefit against the threshold. That of the model falls slowly and stays above zero; that of flagging all rows falls steeply below zero."}}
prevalence = np.average(rows.is_event, weights=rows.weight)
thresholds = pd.Series(np.linspace(0, min(0.8, 20 * prevalence), 60), name="threshold")
rates = thresholds.apply(lambda t: compute_rates(rows, rows.risk > t))
odds, true_positives = thresholds / (1 - thresholds), prevalence * rates.recall
benefits = {
    "model": true_positives - odds * (rates["flag rate"] - true_positives),
    "flag all": prevalence - odds * (1 - prevalence),
}
curves = thresholds.to_frame().assign(**benefits).melt("threshold", var_name="policy")
show_figure(
    p9.ggplot(curves, p9.aes("threshold", "value", linetype="policy"))
    + p9.geom_hline(yintercept=0, color="grey")
    + p9.geom_line()
    + p9.scale_linetype_manual(["dashed", "solid"])
    + p9.coord_cartesian(ylim=(-0.2 * prevalence, prevalence))
    + p9.labs(x="Threshold probability", y="Net benefit", linetype="")
    + p9.theme_bw(12)
    + p9.theme(figure_size=(5.4, 3.6), dpi=150, legend_position="top")
)

# %% [markdown]
# ## Subgroups
#
# A model that is good overall can miss most events in one subgroup. Read each line with its count: a recall from 25 events is uncertain by up to 0.2.

# %% tags=["wrap"]
from helpers import read_table

if subgroup:
    text = [*SETTINGS["read"].get("text", []), subgroup]
    ignore = [name for name in SETTINGS["ignore"] if name != subgroup]
    options = SETTINGS["read"] | {"text": text, "ignore": ignore}
    values = read_table(source, SETTINGS["label"], **options)[0][subgroup]
    parts = rows.groupby(values.fillna("missing"))
    counts = parts.is_event.agg(rows="size", events="sum")
    rates = parts.apply(
        lambda r: compute_rates(r, r.decision.astype(str) == str(event))
    )
    show_table(counts.join(rates), f"Scores by {subgroup}.", 2, index=True)

# %% [markdown]
# ## Drivers
#
# A feature's *permutation importance* is the rise in log loss on held-out rows when its values are shuffled. It shows what the model relies on. It gives neither a cause nor a direction, and correlated features share or hide each other's importance. Values near zero are noise.

# %%
show_table(
    choice.importance.head(10), "The leading features, by importance.", 4, index=True
)

# %% [markdown]
# ## Save the model
#
# It goes beside your file, with its settings, and replaces no earlier one.

# %%
saved = choice.save()
print("Saved", saved.name if FILE is None else saved)

# %% [markdown]
# ## Predict for new rows
#
# This cell also works alone, next month in a fresh kernel, with the same version of scikit-learn. The new file needs the same feature columns, in the same units. `OUT` gets its columns, the decision, and each class's probability.

# %%
from pathlib import Path

from helpers import predict_file

MODEL = None  # by default the model saved above; in a fresh kernel, its path, as r"..."
NEW_FILE = None  # the rows to predict for
READ = {}  # if a message asks for an option: {"encoding": "cp1252"}
OUT = "predictions.csv"  # a new file; .xlsx stops Excel from showing patient 007 as 7

saved_path = globals().get("saved")
model_path = Path(MODEL).expanduser().resolve() if MODEL else saved_path
if model_path is None or NEW_FILE is None:
    print("To predict, fill in NEW_FILE, and in a fresh kernel MODEL too.")
elif not model_path.is_file():
    print(f"There is no file {MODEL}. Check MODEL.")
elif saved_path not in (None, model_path):
    print(
        f"Nothing was predicted: MODEL is not {saved_path}, saved above. Change MODEL."
    )
elif not Path(OUT).expanduser().parent.is_dir():
    print(f"There is no folder {Path(OUT).parent}. Make it, or change OUT.")
else:
    predictions = predict_file(model_path, NEW_FILE, out=OUT, read=READ)
    print(f"Predicted with the model {model_path}")
    print(f"Wrote {len(predictions):,} rows to {Path(OUT).expanduser().resolve()}")
    print(predictions.decision.value_counts().to_string())

# %% [markdown]
# ## Hand it over
#
# Save the notebook, and run this in its folder. It writes the report as one HTML page, without the code.
#
# ```sh
# jupyter nbconvert --to html --no-input own_data.ipynb
# ```
#
# For the TRIPOD+AI checklist {cite:p}`collins2024`, the page informs items 12c (internal validation), 12e (performance measures), 13 (class imbalance), 15 (thresholds) and 23a (performance, with intervals and by subgroup). The data's source, eligibility, the outcome's definition, the sample size's rationale and any external validation are yours to describe.
#
# If the intervals are too wide to act on, you need [more events](holdout_or_folds.ipynb#how-many-events-do-i-need), not another strategy.
