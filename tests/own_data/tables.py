"""Tables and learners that the tests of ``choose_model`` share."""

import re

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from studies import samples

LINEAR = {"linear": LogisticRegression()}

NEAREST = {"nearest": KNeighborsClassifier(1)}


def make_table(n_rows, prevalence, signal=0.0, n_columns=4, seed=0):
    rng = np.random.RandomState(seed)
    is_ill = rng.rand(n_rows) < prevalence
    data = pd.DataFrame(rng.normal(size=(n_rows, n_columns))).add_prefix("x")
    return data.assign(x0=data.x0 + signal * is_ill, y=np.where(is_ill, "ill", "well"))


def parse_recall(line):
    return int(re.search(r"finds about (\d+)", line)[1])


class ColumnClassifier(ClassifierMixin, BaseEstimator):
    """Takes a column for the risk, and a multiple of it if told to."""

    def __init__(self, times=1):
        self.times = times

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        risk = (self.times * X.risk.to_numpy()).clip(0, 0.999)
        return np.column_stack([risk, 1 - risk])

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


COLUMN_LEARNERS = {"echo": make_pipeline(ColumnClassifier())}


def make_risks(n_rows=2000):
    rng = np.random.RandomState(0)
    risk = rng.beta(0.6, 4, n_rows)
    return pd.DataFrame({"risk": risk, "y": np.where(rng.rand(n_rows) < risk, "ill", "well")})


def make_logistic_table(n_samples=1500, seed=0):
    rng = np.random.RandomState(seed)
    data = pd.DataFrame(
        rng.randn(n_samples, 3), rng.permutation(n_samples), ["strong", "weak", "noise"]
    )
    return data.assign(y=(rng.rand(n_samples) < expit(1.5 * data.strong + 0.7 * data.weak - 3)) * 1)


PROBABILITIES = ["probability_$ill$", "probability_None"]


def make_visits(n_majority=340, n_events=60):
    X, y = samples.make_gaussian_classes(n_majority, n_events, seed=0)
    data = pd.DataFrame(X[:, :3] + y[:, None], columns=["dose", "age", "size"]).mask(X[:, :3] > 2)
    data = data.assign(outcome=np.where(y, "$ill$", "None")).sample(frac=1, random_state=0)
    seen = pd.date_range("2024-01-01", periods=len(y)).strftime("%d.%m.%Y")
    patient = [f"{i // 2:03d}" for i in range(len(y))]
    return data.assign(seen=seen, patient=patient).reset_index(drop=True)


def make_noise(n_rows, prevalence, seed=0):
    rng = np.random.RandomState(seed)
    data = pd.DataFrame(rng.normal(size=(n_rows, 4))).add_prefix("x")
    return data.assign(outcome=np.where(rng.rand(n_rows) < prevalence, "ill", "well"))


NOTES = ["=1+1", "+cmd", "-2", "@x", " =2", "007", 'é, "so"', "-3%"]


DATA = make_logistic_table()


TREE = {"tree": DecisionTreeClassifier(random_state=0)}
