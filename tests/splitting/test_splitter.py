import pickle

import numpy as np
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score, cross_validate
from sklearn.neighbors import KNeighborsClassifier

from helpers import SOAK, BalancedSplit, HoldoutSplit
from studies import samples

X, Y = samples.make_gaussian_classes(90, 30, seed=0)
GROUPS = np.arange(len(Y)) // 3
SPLITTERS = {
    "BalancedSplit(n_splits=3, random_state=0, train_ratio=0.3)": BalancedSplit(
        3, train_ratio=0.3, random_state=0
    ),
    "HoldoutSplit(n_splits=3, random_state=0, train_ratio=0.8)": HoldoutSplit(3, random_state=0),
    "SOAK(subsets=[0, 1], folds=[0, 1, 2], equal_sizes=False, random_state=0)": SOAK(
        GROUPS % 2, GROUPS % 3
    ),
}


@pytest.mark.parametrize(("expected_repr", "cv"), SPLITTERS.items())
def test_splitter_repr_clone_pickle_and_search(expected_repr, cv):
    knn = KNeighborsClassifier(3)
    scores = cross_val_score(knn, X, Y, cv=cv)
    assert repr(cv) == expected_repr
    for cv_copy in clone(cv), pickle.loads(pickle.dumps(cv)):
        assert np.array_equal(cross_val_score(knn, X, Y, cv=cv_copy), scores)
    search = clone(GridSearchCV(knn, {"n_neighbors": [3]}, cv=cv)).fit(X, Y)
    assert search.best_score_ == pytest.approx(scores.mean())


def test_splitter_groups_metadata_routing():
    knn, (balanced, _, soak) = KNeighborsClassifier(3), SPLITTERS.values()
    with config_context(enable_metadata_routing=True):
        result = cross_validate(
            knn, X, Y, cv=balanced, params={"groups": GROUPS}, return_indices=True
        )
        with pytest.raises(ValueError, match="more than one fold"):
            cross_validate(knn, X, Y, cv=soak, params={"groups": GROUPS // 2})
    for train, test in zip(*result["indices"].values(), strict=True):
        assert not set(GROUPS[train]) & set(GROUPS[test])
