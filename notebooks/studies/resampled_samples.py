"""The detection rate and the false alarm rate of the audit's check for synthetic test rows."""

import warnings
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from imblearn.over_sampling import ADASYN, SMOTE, SMOTENC, BorderlineSMOTE
from threadpoolctl import threadpool_limits

from helpers import audit_split, holdout_split, prepare_features
from helpers.splitting.audit import SYNTHETIC_CHECK

from . import sets

MAX_ROWS = 4000


def _convert_as_read(X: pd.DataFrame) -> pd.DataFrame:
    """Convert dtypes as ``read_csv`` would, and impute missing values, which SMOTE rejects."""
    columns: dict[Any, Any] = {}
    for name, column in X.items():
        if column.dtype != float:
            columns[name] = column.astype(object).fillna("").astype(str).astype("category")
        elif ((imputed_column := column.fillna(column.median()).fillna(0)) % 1 == 0).all():
            columns[name] = imputed_column.astype(int)
        else:
            columns[name] = imputed_column
    return pd.DataFrame(columns)


def _run_synthetic_check(X: Any, y: Any, train: Any, test: Any, data_format: str) -> list[bool]:
    """Return whether the check fails, and whether it is skipped, on ``X`` in ``data_format``."""
    if data_format.endswith("decimals"):
        X = np.round(X, 4 if "four" in data_format else 2)
    audit = audit_split(y, train, test, X=X).set_index("check")
    is_unchecked = audit.detail[SYNTHETIC_CHECK].startswith("not checked")
    return [not audit.ok[SYNTHETIC_CHECK], is_unchecked]


@threadpool_limits.wrap(1)  # type: ignore[untyped-decorator]
def run_trial(dataset: str) -> pd.DataFrame:
    """Run the check for synthetic rows on each data format and each oversampler."""
    X, y, _ = sets.load_task(dataset)
    y = (y == np.bincount(y).argmin()).astype(int)
    rows = np.random.RandomState(0).permutation(len(y))[: max(MAX_ROWS, round(120 / y.mean()))]
    X, y = X.iloc[rows].reset_index(drop=True), y[rows]
    frame, outcomes = _convert_as_read(X), {}
    n_text = frame.select_dtypes("category").shape[1]
    X_encoded = np.asarray(prepare_features(max_categories=20).fit_transform(X))
    cardinalities = np.array([len(np.unique(column)) for column in X_encoded.T])
    X_sorted = X_encoded[:, np.argsort(-cardinalities, kind="stable")]
    formats: dict[str, Any] = {
        "prepared": X_encoded,
        "four decimals": X_encoded,
        "two decimals": X_encoded,
        **{f"{n} columns, four decimals": X_sorted[:, :n] for n in (5, 3, 2)},
        "as read": frame,
    }
    for data_format, table in formats.items():
        sampling_strategy = {1: min(2 * y.sum(), len(y) - y.sum())}
        samplers = {
            "SMOTE": SMOTE(),
            "SMOTE, to twice the rare rows": SMOTE(sampling_strategy=sampling_strategy),
            "Borderline-SMOTE": BorderlineSMOTE(),
            "ADASYN": ADASYN(),
        }
        if data_format == "as read" and n_text:  # only SMOTENC takes text; it needs a number too
            mixed_type_samplers = {"SMOTENC": SMOTENC("auto")} if n_text < frame.shape[1] else {}
            samplers = (
                mixed_type_samplers if frame.select_dtypes("category").nunique().max() < 200 else {}
            )
        train, test = holdout_split(y, random_state=0)
        outcomes[data_format, "none"] = _run_synthetic_check(table, y, train, test, data_format)
        for sampler_index, (name, sampler) in enumerate(samplers.items()):
            # ADASYN raises if the classes do not overlap.
            with suppress(RuntimeError, ValueError), warnings.catch_warnings(action="ignore"):
                X_resampled, y_resampled = sampler.set_params(random_state=0).fit_resample(table, y)
                if len(y_resampled) > len(y):
                    split = holdout_split(y_resampled, random_state=0)
                    outcomes[data_format, name] = _run_synthetic_check(
                        X_resampled, y_resampled, *split, data_format
                    )
            if sampler_index == 0:
                train_test_frames = [pd.DataFrame(table).iloc[indices] for indices in (train, test)]
                X_resampled, y_resampled = sampler.fit_resample(train_test_frames[0], y[train])
                is_test = np.arange(len(y_resampled) + len(test)) >= len(y_resampled)
                joined_data = (
                    pd.concat([X_resampled, train_test_frames[1]]),
                    np.append(y_resampled, y[test]),
                )
                outcomes[data_format, "training rows alone"] = _run_synthetic_check(
                    *joined_data, ~is_test, is_test, data_format
                )
    index = pd.MultiIndex.from_tuples(list(outcomes), names=["form", "resampling"])
    table = pd.DataFrame(
        list(outcomes.values()), index, ["made-up rows", "not checked"], dtype=float
    )
    return table.melt(var_name="metric", ignore_index=False).reset_index().assign(note="")
