"""Scores of three learners, of which one lacks ``predict_proba``."""

from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier

from helpers import compare_splits
from studies import samples

X, Y = samples.make_gaussian_classes(240, 40, seed=0)

LINEAR = {"linear": LogisticRegression()}


def compare_three_learners():
    learners = {**LINEAR, "knn": KNeighborsClassifier(), "ridge": RidgeClassifier()}
    return compare_splits(X, Y, learners, repeats=5, random_state=0)
