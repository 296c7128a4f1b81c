"""``Choice.importance`` against scikit-learn's permutation importance."""

import numpy as np
import pytest
from sklearn.inspection import permutation_importance

from helpers import choose_model

from .tables import LINEAR, make_logistic_table


def test_choice_importance_matches_scikit_learn():
    # On the same rows, since one table's sampling error is 0.02. Three coefficients do not overfit.
    differences = []
    for seed in range(6):
        data = make_logistic_table(4000, seed)
        choice, X = choose_model(data, "y", learners=LINEAR), data.drop(columns="y")
        expected = permutation_importance(
            choice.model, X, data.y, scoring="neg_log_loss", random_state=0
        )
        assert choice.importance.index.tolist() == list(X)
        differences.append(choice.importance.value.to_numpy() - expected.importances_mean)
    assert np.mean(differences, axis=0) == pytest.approx(0, abs=0.01)
