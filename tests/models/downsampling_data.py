"""The rows that the tests of ``Downsampled`` and of its pilot share."""

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from helpers import Downsampled
from studies import samples

X, Y = samples.make_gaussian_classes(20_000, 200, seed=0)

LINEAR = LogisticRegression()


def fit_downsampled(estimator=LINEAR, X=X, y=Y, groups=None, **options):
    return Downsampled(estimator, **{"random_state": 0, "ratio": 10, **options}).fit(
        X, y, groups=groups
    )


NOTES = [" ".join(f"w{i}{round(v) + 5}" for i, v in enumerate(row)) for row in X]

X_MISSING = np.where(np.arange(X.size).reshape(X.shape) % 11 == 0, np.nan, X)

FRAME = pd.DataFrame(X_MISSING[:, :3]).add_prefix("x").assign(ward=pd.cut(X[:, 3], 4).astype(str))
