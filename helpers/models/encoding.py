"""Encode a raw table for the base models of ``RareEventClassifier``."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import StandardScaler

from ..tables.features import ColumnTypeCoercer, infer_column_type, is_free_text
from ..tables.text_features import TOKEN_PATTERN
from ..validation import FloatArray

MAX_TREE_CATEGORIES = 254  # the most frequent of a column; the others share one further code
MAX_TREE_WORDS = 100  # the most frequent of a column of sentences. Trees are slow and weak on more
MAX_SPARSE_DENSITY = 0.1


class Features(NamedTuple):
    """The same rows in two encodings."""

    linear: Any  # scaled numbers, missing indicators, one-hot categories and TF-IDF; may be sparse
    tree: FloatArray  # category codes first, then numbers and the TF-IDF of frequent words
    n_categorical: int


# Part of the saved model's format: if it is renamed or moved, list it in stored_names.py.
class TableEncoder:
    """Learns column types, ranges, categories and vocabularies, and never sees a label.

    Numbers are clipped to the training range, standardized, and damped by ``arcsinh``. A category
    that occurs once is not stored, so neither is an identifier.
    """

    def fit_transform(
        self, X: pd.DataFrame, sample_weight: FloatArray, time_column: str | None
    ) -> Features:
        """Of ``time_column``, only the periodic parts of a date are kept."""
        if time_column in X and infer_column_type(X[time_column]) != "date":
            X = X.drop(columns=time_column)
        self.coercer = ColumnTypeCoercer(time_column, clip_numbers=True)
        table = self.coercer.fit_transform(X)
        self.numeric_columns = list(table.select_dtypes("number").dropna(axis=1, how="all"))
        numbers = self._select_numbers(table)
        self.scaler = StandardScaler().fit(numbers, sample_weight=sample_weight)
        self.has_missing = np.isnan(numbers).any(axis=0)
        self.categories, self.vectorizers = {}, {}
        for name, column in table.select_dtypes(exclude="number").items():
            if is_free_text(column):
                vectorizer = TfidfVectorizer(token_pattern=TOKEN_PATTERN, sublinear_tf=True)
                self.vectorizers[name] = vectorizer.fit(column)
            elif (counts := column.value_counts()).max() > 1:
                self.categories[name] = counts.index[counts > 1].tolist()
        return self._encode(table)

    def transform(self, X: pd.DataFrame) -> Features:
        return self._encode(self.coercer.transform(X))

    def _select_numbers(self, table: pd.DataFrame) -> FloatArray:
        """With a constant column, so that no encoding is empty."""
        return np.column_stack([table[self.numeric_columns].to_numpy(float), np.zeros(len(table))])

    def _encode(self, table: pd.DataFrame) -> Features:
        numbers = self._select_numbers(table)
        z_scores = np.nan_to_num((numbers - self.scaler.mean_) / self.scaler.scale_)
        linear: list[Any] = [np.arcsinh(z_scores), np.isnan(numbers[:, self.has_missing])]
        tree = []
        for name, categories in self.categories.items():
            codes = pd.Index(categories, dtype=object).get_indexer(pd.Index(table[name]))
            linear.append(sparse.eye_array(len(categories) + 1, format="csr")[codes][:, :-1])
            tree.append(
                np.where(codes < 0, MAX_TREE_CATEGORIES, codes).clip(0, MAX_TREE_CATEGORIES)
            )
        tree.append(numbers)
        for name, vectorizer in self.vectorizers.items():
            linear.append(vectorizer.transform(table[name]))
            frequent = vectorizer.idf_.argsort(kind="stable")[:MAX_TREE_WORDS]
            tree.append(linear[-1][:, frequent].toarray())
        n_filled = numbers.shape[1] + len(self.categories)
        if n_filled < MAX_SPARSE_DENSITY * sum(block.shape[1] for block in linear):
            matrix = sparse.hstack([sparse.csr_array(block) for block in linear], format="csr")
        else:
            matrix = np.hstack([b.toarray() if sparse.issparse(b) else b for b in linear])
        return Features(matrix, np.column_stack(tree), len(self.categories))
