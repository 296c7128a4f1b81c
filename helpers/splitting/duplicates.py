"""Detect duplicate rows."""

from itertools import pairwise
from math import prod
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, issparse

from ..validation import IntArray, InvalidInputError


def compute_row_keys(X: Any) -> IntArray:
    """An integer key for each row of ``X``, equal for duplicate rows."""
    if issparse(X):
        X = csr_array(X, copy=True)
        X.sum_duplicates()
        X.eliminate_zeros()
        row_slices = (slice(*bounds) for bounds in pairwise(X.indptr))
        X = [
            X.indices[row_slice].tobytes() + X.data[row_slice].tobytes() for row_slice in row_slices
        ]
    if not isinstance(X, pd.DataFrame):
        X = pd.DataFrame(
            X if isinstance(X, list) else np.asarray(X).reshape(len(X), prod(np.shape(X)[1:]))
        )
    try:
        return pd.factorize(pd.util.hash_pandas_object(X, index=False))[0]
    except (TypeError, ValueError) as error:
        raise InvalidInputError(
            f"The rows of X cannot be compared ({error}). Give each cell one value, or drop the "
            "columns that hold lists or arrays."
        ) from error
