"""Turn free text into a few dense columns that any classifier can take."""

from typing import Any, Self
from unicodedata import category

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from ..validation import FloatArray

MAX_COMPONENTS = 100
MIN_DOCUMENT_FREQUENCY = 2
# In many scripts a vowel is a combining mark, at which scikit-learn's own pattern would end a word.
COMBINING_MARKS = "".join(
    char for char in map(chr, range(0x300, 0x2000)) if category(char).startswith("M")
)
TOKEN_PATTERN = rf"\w[\w{COMBINING_MARKS}]+"
MIN_SINGULAR_VALUE = 1e-6  # smaller ones are rounding error, as TF-IDF rows have unit norm


def _fit_text_pipeline(texts: "pd.Series[str]") -> Pipeline:
    """Fit TF-IDF, a truncated SVD with no more components than its rank, and standardization."""
    vectorizer = TfidfVectorizer(
        min_df=MIN_DOCUMENT_FREQUENCY, sublinear_tf=True, token_pattern=TOKEN_PATTERN
    )
    tfidf = vectorizer.fit_transform(texts)
    svd = TruncatedSVD(min(MAX_COMPONENTS, *tfidf.shape), random_state=0)
    # TruncatedSVD divides by the total variance, which can be 0, for explained_variance_ratio_.
    with np.errstate(divide="ignore", invalid="ignore"):
        components = svd.fit_transform(tfidf)
        # Standardizing a zero-variance component would give new rows extreme values.
        rank = int(np.sum(svd.singular_values_ > MIN_SINGULAR_VALUE))
        if rank < svd.n_components:
            components = svd.set_params(n_components=rank).fit_transform(tfidf)
    return make_pipeline(vectorizer, svd, StandardScaler().fit(components))


# Part of the saved model's format: if it is renamed or moved, list it in stored_names.py.
class TextEncoder(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Encodes each column of a DataFrame separately. Each must have two recurring terms."""

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        self.coders_ = {name: _fit_text_pipeline(texts) for name, texts in X.items()}
        return self

    def transform(self, X: pd.DataFrame) -> FloatArray:
        return np.hstack([pipeline.transform(X[name]) for name, pipeline in self.coders_.items()])

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        names = [
            f"{name} (component {index + 1})"
            for name, pipeline in self.coders_.items()
            for index in range(pipeline[-1].n_features_in_)
        ]
        return np.array(names, dtype=object)
