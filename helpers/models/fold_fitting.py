"""The fold loop that tunes a stack, for ``RareEventClassifier`` and for ``choose_model``."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..splitting.splitter import Split
from ..validation import FloatArray, IntArray


class FittedFold(NamedTuple):
    """A fold's base ``models``, and their ``logits`` for ``rows``: the test rows come first."""

    split: Split
    models: Any
    rows: IntArray
    logits: list[FloatArray]


def fit_folds(trainer: Any, splits: Iterable[Split], extra_rows: Any = None) -> list[FittedFold]:
    """Call ``trainer.fit_base_models`` on each split, and predict its test and ``extra_rows``."""
    folds = []
    for split in splits:
        train, test = split
        models = trainer.fit_base_models(train)
        rows = test if extra_rows is None else np.append(test, extra_rows)
        folds.append(FittedFold(split, models, rows, models.predict_logits(trainer.X.iloc[rows])))
    return folds


def select_oof_logits(
    folds: Sequence[FittedFold], selected_rows: IntArray
) -> tuple[list[FloatArray], IntArray]:
    """Each base model's out-of-fold logits for ``selected_rows``, and each entry's row."""
    rows: list[IntArray] = [np.arange(0)]
    fold_logits = []
    for (_, test), _, _, logits in folds:
        entries = np.flatnonzero(np.isin(test, selected_rows))
        rows.append(test[entries])
        fold_logits.append([path[..., entries] for path in logits])
    oof_logits = [np.concatenate(paths, axis=2) for paths in zip(*fold_logits, strict=True)]
    return oof_logits, np.concatenate(rows)
