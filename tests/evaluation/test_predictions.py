"""Quantiles among reference scores, and the precision of collected probabilities."""

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import log_loss
from sklearn.tree import DecisionTreeClassifier

from helpers import score_model
from helpers.evaluation.predictions import to_quantiles


def test_to_quantiles_ties_get_midrank():
    scores = np.array([[0.0], [0], [0], [1], [2], [2]])
    assert to_quantiles(scores, scores)[:, 0] == pytest.approx((stats.rankdata(scores) - 0.5) / 6)


def test_to_quantiles_keeps_order_outside_reference():
    quantiles = to_quantiles(np.linspace(-3, 3, 13)[:, None], np.array([[-1.0], [1]]))[:, 0]
    assert (np.diff(quantiles) > 0).all() and quantiles[0] > 0 and quantiles[-1] < 1


def test_score_model_clips_single_precision_as_scikit_learn():
    class SinglePrecisionTree(DecisionTreeClassifier):
        def predict_proba(self, X):
            return super().predict_proba(X).astype(np.float32)

    X, y = [[0], [1], [1], [0]], [0, 1, 0, 0]
    model = SinglePrecisionTree().fit(X[:2], y[:2])
    scores = score_model(model, X, y, metrics=["neg_log_loss"])
    assert scores.value.item() == pytest.approx(-log_loss(y, model.predict_proba(X)), rel=1e-5)
