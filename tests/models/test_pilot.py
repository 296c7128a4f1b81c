"""The linear pilot model of ``Downsampled``."""

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.random_projection import GaussianRandomProjection

from helpers import Downsampled
from studies import samples

from .downsampling_data import FRAME, LINEAR, NOTES, X, Y, fit_downsampled


def test_pilot_clips_outliers():
    X, y = samples.make_gaussian_classes(5000, 100, seed=0)
    pilot = Downsampled(LogisticRegression(), ratio=10, random_state=0).fit(X, y).pilot_
    for bound in X.min() - 1, X.max() + 1:
        bound_log_odds, outlier_log_odds = pilot.predict_log_odds(
            np.outer([bound, 1e6 * bound], np.ones(X.shape[1]))
        )
        assert outlier_log_odds == pytest.approx(bound_log_odds)


def test_pilot_ignores_constant_column():
    X, y = samples.make_gaussian_classes(5000, 100, seed=0)
    model = Downsampled(LogisticRegression(), ratio=10, random_state=0)
    expected = model.fit(X, y).pilot_.predict_log_odds(X)
    X_extended = np.column_stack([X, np.full(len(y), 7.0)])
    assert np.allclose(model.fit(X_extended, y).pilot_.predict_log_odds(X_extended), expected)


@pytest.mark.parametrize("input_format", ["small scale", "far from zero", "integers", "sparse"])
def test_pilot_estimates_true_log_odds(input_format):
    X, y = samples.make_gaussian_classes(40_000, 4000, seed=0)
    true_log_odds = np.log(4000 / 40_000) + 0.6 * X.sum(axis=1) - 5 * 0.6**2 / 2
    features = {
        "small scale": X / 50,
        "far from zero": 1000 + 30 * X,
        "integers": (100 * X).astype(int),
        "sparse": coo_array(30 * X),
    }[input_format]
    log_odds = fit_downsampled(DummyClassifier(), features, y, ratio=2).pilot_.predict_log_odds(
        features
    )
    assert abs(log_odds - true_log_odds).mean() < 0.1


def test_pilot_calibrated_with_noise_features():
    noisy = np.column_stack([X, np.random.RandomState(1).normal(size=(len(X), 150))])
    log_odds = fit_downsampled(DummyClassifier(), noisy).pilot_.predict_log_odds(noisy)
    assert expit(log_odds).mean() == pytest.approx(Y.mean(), rel=0.25)


def test_pilot_imputes_column_mean():
    pilot = fit_downsampled(DummyClassifier(), X + 10).pilot_
    missing_log_odds, mean_log_odds = pilot.predict_log_odds(
        np.array([[np.nan, 9, 9, 11, 11], [10.15, 9, 9, 11, 11]])
    )
    assert missing_log_odds == pytest.approx(mean_log_odds, abs=0.1)


@pytest.mark.parametrize(("n_groups", "is_guided"), [(5, False), (6, True)])
def test_pilot_requires_two_event_groups_per_fold(n_groups, is_guided):
    groups = np.where(Y, np.arange(len(Y)) % n_groups, np.arange(len(Y)) + 10)
    assert (fit_downsampled(groups=groups).pilot_ is not None) == is_guided


def test_pilot_uses_seeded_supervised_steps_within_search():
    inner_pipeline = make_pipeline(SelectKBest(k=4), GaussianRandomProjection(3), LINEAR)
    first_five = make_column_transformer(("passthrough", slice(5)))
    nested_pipeline = make_pipeline(first_five, GridSearchCV(inner_pipeline, {}, cv=2))
    model = fit_downsampled(nested_pipeline, np.column_stack([X, Y]))
    assert np.array_equal(model.sample_indices_, fit_downsampled(inner_pipeline).sample_indices_)
    assert len(model.pilot_.weights) == 3


@pytest.mark.parametrize("features", [FRAME, np.array(NOTES)], ids=["frame", "text"])
def test_pilot_encodes_raw_features(features):
    assert (
        roc_auc_score(
            Y, fit_downsampled(DummyClassifier(), features).pilot_.predict_log_odds(features)
        )
        > 0.7
    )
