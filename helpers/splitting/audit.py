"""Check a train/test split from any splitter."""

from collections.abc import Mapping
from itertools import compress
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from ..validation import (
    Column,
    EncodedLabels,
    FloatArray,
    IntArray,
    InvalidInputError,
    check_integer,
    count_rows,
    encode_groups,
    encode_labels,
    format_values,
)
from .counts import resolve_class_priors
from .duplicates import compute_row_keys
from .forward import encode_time
from .synthetic_samples import compute_collinear_fractions

CheckResult: TypeAlias = tuple[bool, str]  # the columns ok and detail

RELATIVE_TOLERANCE = 0.1  # relative deviation that a class proportion or a group size must exceed
SIGNIFICANCE_LEVEL = 0.01  # at which that deviation must also be significant, against random splits
MAX_GROUP_SIZE_RATIO = 3  # a larger ratio of group sizes fails even if it is not significant
MAX_COLLINEAR_DIFFERENCE = 0.3  # between two classes' collinear fractions; more implies SMOTE
SYNTHETIC_CHECK, RESAMPLING_CHECK = "no made-up test rows", "classes not evened out"
LIMITATIONS = "it cannot see a leaky column, nor encoding, selecting or tuning on the test rows"


def _to_row_indices(indexer: Column, name: str, labels: EncodedLabels, y: Column) -> IntArray:
    """Validate ``indexer``, the argument ``name`` (indices or a mask), and return row indices."""
    rows, n_rows = np.asarray(indexer), len(labels)
    is_reindexed = isinstance(y, pd.Series) and not y.index.equals(pd.RangeIndex(n_rows))
    if isinstance(indexer, pd.Index) and is_reindexed:
        raise InvalidInputError(
            f"{name} holds index labels. For positions, use y.index.get_indexer({name})."
        )
    if rows.dtype == bool and rows.shape == (n_rows,):
        return np.flatnonzero(rows)
    if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "iu"):
        raise InvalidInputError(
            f"{name} must hold row positions, or a mask of {n_rows:,} booleans; got {rows.dtype} "
            f"values of shape {rows.shape}. For index labels, use y.index.get_indexer(labels)."
        )
    if len(rows) > len(labels.classes) and {*pd.unique(rows[:1000])} <= {*labels.classes}:
        raise InvalidInputError(
            f"{name} holds class labels, not row positions. To audit the arrays of "
            "train_test_split, join them, as the example in this function's documentation does."
        )
    if len(outside := rows[(rows < 0) | (rows >= n_rows)]):
        raise InvalidInputError(
            f"{name} holds position {outside[0]}, but positions run from 0 to {n_rows - 1}. "
            "For index labels, use y.index.get_indexer(labels)."
        )
    return np.asarray(rows, dtype=np.intp)


def _make_mask(indices: IntArray, size: int) -> NDArray[np.bool_]:
    """A mask of length ``size``, true at ``indices``. Set operations on masks need no sort."""
    mask = np.zeros(size, dtype=bool)
    mask[indices] = True
    return mask


def _check_class_distribution(
    labels: EncodedLabels, test_counts: IntArray, priors: FloatArray | None
) -> CheckResult:
    """Compare ``test_counts`` (n_classes,) with ``priors``, or if None with the data's priors."""
    n_test = int(test_counts.sum())
    if not n_test:
        return False, "the test set is empty"
    observed, expected, reference = test_counts / n_test, labels.totals / len(labels), "of the data"
    null_distribution = stats.hypergeom(len(labels), labels.totals, min(n_test, len(labels)))
    if priors is not None:
        expected, reference, null_distribution = priors, "in use", stats.binom(n_test, priors)
    p_values = 2 * np.minimum(
        null_distribution.cdf(test_counts), null_distribution.sf(test_counts - 1)
    )
    is_shifted = (abs(observed / expected - 1) > RELATIVE_TOLERANCE) & (
        p_values < SIGNIFICANCE_LEVEL / len(test_counts)
    )
    code = np.argmax(abs(observed - expected) + is_shifted)
    comparison = (
        f"{100 * observed[code]:.3g}% of the test set and {100 * expected[code]:.3g}% {reference}"
    )
    return not is_shifted.any(), f"class {labels.classes[code]!r} is {comparison}"


def _check_not_resampled(labels: EncodedLabels, priors: FloatArray | None) -> CheckResult:
    are_priors_uniform = priors is not None and np.allclose(priors, priors[0], RELATIVE_TOLERANCE)
    if np.ptp(labels.totals) or are_priors_uniform:
        return True, "the classes differ in size, or are even in use too"
    return False, (
        f"every class has exactly {labels.totals[0]:,} rows, as after resampling. Unless the "
        "classes are even in use too, scores on these rows will not hold there"
    )


def _check_no_synthetic_rows(X: Any, labels: EncodedLabels, test: IntArray) -> CheckResult:
    fractions = compute_collinear_fractions(X, labels, test)
    max_fraction, min_fraction = fractions.max(), fractions.fillna(0).min()
    is_synthetic = max_fraction > min_fraction + MAX_COLLINEAR_DIFFERENCE
    if len(fractions) < 2 or (fractions.hasnans and not is_synthetic):
        return True, (
            "not checked: it takes two classes of over 20 test rows, and several numeric features "
            "that are not rounded coarsely"
        )
    return not is_synthetic, (
        f"{max_fraction:.0%} of the test rows of class {fractions.idxmax()!r} lie in line with "
        f"their neighbours, as rows from SMOTE do; in another class, {min_fraction:.0%}"
    )


def _check_test_counts(
    labels: EncodedLabels, test: IntArray, groups: IntArray | None, min_test_rows: int
) -> CheckResult:
    """Report the class with the fewest test rows, and a bound on its recall's 95% half-width."""
    test = np.flatnonzero(_make_mask(test, len(labels)))  # a duplicate index counts once
    test_counts = np.bincount(labels.codes[test], minlength=len(labels.classes))
    code = test_counts.argmin()
    detail = f"class {labels.classes[code]!r} has the fewest, {test_counts[code]:,}"
    if test_counts[code]:
        detail += f", so its recall has a margin of up to {1 / np.sqrt(test_counts[code]):.2f}"
    if test_counts[code] and groups is not None:
        group_sizes = np.bincount(groups[test[labels.codes[test] == code]])
        if group_sizes.max() > 1:
            half_width = np.sqrt((group_sizes**2).sum()) / group_sizes.sum()
            detail += f", or {half_width:.2f} if a group's rows are right or wrong together"
    return bool(test_counts[code] >= min_test_rows), detail


def _check_group_sizes(
    labels: EncodedLabels, train: IntArray, test: IntArray, groups: IntArray
) -> CheckResult:
    """Compare the mean log size of a row's group between train and test, per class."""
    group_size = np.bincount(groups)[groups]
    results = []
    train_codes, test_codes = labels.codes[train], labels.codes[test]
    n_classes = len(labels.classes)
    is_on_both_sides = _make_mask(train_codes, n_classes) & _make_mask(test_codes, n_classes)
    for code in np.flatnonzero(is_on_both_sides):
        train_rows, test_rows = train[train_codes == code], test[test_codes == code]
        class_rows = np.concatenate([train_rows, test_rows])
        log_sizes = np.log(group_size[class_rows])
        difference = abs(log_sizes[: len(train_rows)].mean() - log_sizes[len(train_rows) :].mean())
        # The standard error of the difference, if groups were assigned to the sides at random.
        residual_sums = np.bincount(groups[class_rows], log_sizes - log_sizes.mean())
        standard_error = np.sqrt((residual_sums**2).sum() / (len(train_rows) * len(test_rows)))
        critical_value = standard_error * stats.norm.isf(SIGNIFICANCE_LEVEL / 2 / n_classes)
        is_different = difference > np.clip(
            critical_value, np.log(1 + RELATIVE_TOLERANCE), np.log(MAX_GROUP_SIZE_RATIO)
        )
        detail = (
            f"a row of class {labels.classes[code]!r} is in a group of "
            f"{group_size[train_rows].mean():,.1f} rows on average in training, and of "
            f"{group_size[test_rows].mean():,.1f} in the test set"
        )
        results.append((is_different, difference, detail))
    is_different, _, detail = max(results, default=(False, 0, "no class is on both sides"))
    return not is_different, detail


def _check_no_duplicates(row_keys: IntArray, train: IntArray, test: IntArray) -> CheckResult:
    duplicates = test[pd.Index(row_keys[test]).isin(row_keys[train])]  # np.isin would sort
    detail = f"{len(duplicates):,} of {len(test):,} test row(s) have a training row's features"
    return not len(duplicates), detail + _format_first_rows(duplicates)


def _check_time_order(time: Column, n_rows: int, train: IntArray, test: IntArray) -> CheckResult:
    time_ranks, unique_times = encode_time(time, n_rows)
    if not len(test):
        return False, "the test set is empty"
    test_start = int(time_ranks[test].min())
    late_rows = train[time_ranks[train] >= test_start]
    detail = (
        f"{len(late_rows):,} training row(s) are not before the first test row, "
        f"at {unique_times[test_start]}"
    )
    return not len(late_rows), detail


def _format_first_rows(rows: IntArray) -> str:
    return f", first at {format_values(rows[:3].tolist())}" if len(rows) else ""


def audit_split(
    y: Column,
    train: Column,
    test: Column,
    *,
    groups: Column = None,
    X: Any = None,
    time: Column = None,
    shares: Mapping[Any, float] | None = None,
    min_test_rows: int = 10,
) -> pd.DataFrame:
    """Check a split for leaks, and for a test set that cannot measure what it should.

    The test class distribution fails if a class's prevalence is over a tenth away from that in the
    data, and significantly so at the 1% level against random splits. Group sizes fail by the
    same rule, or if they differ threefold. Classes of exactly equal size fail, as a sign of
    resampling before the split, unless ``shares`` are uniform too.

    Parameters
    ----------
    y : array-like
        The labels of all rows.
    train, test : array-like
        Row positions (not index labels), or boolean masks.
    groups : array-like, optional
        Adds checks for groups on both sides, and for sides whose groups differ in size.
    X : array-like, DataFrame or sparse matrix, optional
        Adds a check for test rows that repeat a training row. With few, coarse features, that may
        be natural. It also looks for synthetic test rows, as from SMOTE, and says "not
        checked" if the numeric features are too few or too coarse to show that.
    time : array-like, optional
        Dates or numbers. Adds a check that every training row is earlier than every test row.
    shares : mapping, optional
        Class priors in deployment, as in :func:`score_model`. The test set is compared with them.
        Give it if the training rows were resampled.
    min_test_rows : int
        Minimum distinct test rows per class. With 10, one row moves its recall by 0.1.

    Returns
    -------
    DataFrame
        One row per ``check``, with ``ok`` and ``detail``. The last is always ok, and says what
        the audit cannot see.

    See Also
    --------
    forward_splits : Keeps time in order.

    Examples
    --------
    To audit the four arrays of ``train_test_split``, join them. Here SMOTE came first:

    >>> import numpy as np
    >>> from imblearn.over_sampling import SMOTE
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.model_selection import train_test_split
    >>> from helpers import audit_split
    >>> X, y = make_classification(1000, weights=[0.95], random_state=0)
    >>> X, y = SMOTE(random_state=0).fit_resample(X, y)
    >>> X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
    >>> X, y = np.concatenate([X_train, X_test]), np.concatenate([y_train, y_test])
    >>> is_test = np.arange(len(y)) >= len(y_train)
    >>> audit_split(y, ~is_test, is_test, X=X).query("not ok").check.tolist()
    ['no made-up test rows', 'classes not evened out']
    """
    labels = encode_labels(y)
    min_rows = check_integer(min_test_rows, "min_test_rows", 1)
    train = _to_row_indices(train, "train", labels, y)
    test = _to_row_indices(test, "test", labels, y)
    group_codes = encode_groups(groups, len(labels))
    train_counts = np.bincount(labels.codes[train], minlength=len(labels.classes))
    test_counts = np.bincount(labels.codes[test], minlength=len(labels.classes))

    shared_rows = np.flatnonzero(_make_mask(train, len(labels)) & _make_mask(test, len(labels)))
    detail = f"{len(shared_rows):,} shared row(s){_format_first_rows(shared_rows)}"
    checks = {"no row on both sides": (not len(shared_rows), detail)}
    if X is not None:
        if count_rows(X) != len(labels):
            raise InvalidInputError(
                f"Lengths differ: X has {count_rows(X):,} rows, not {len(labels):,}."
            )
        checks["no test row repeats a training row"] = _check_no_duplicates(
            compute_row_keys(X), train, test
        )
        checks[SYNTHETIC_CHECK] = _check_no_synthetic_rows(X, labels, test)
    if group_codes is not None:
        is_train_group, test_groups = _make_mask(group_codes[train], len(labels)), group_codes[test]
        leaked_groups = test_groups[is_train_group[test_groups]]
        n_shared = _make_mask(leaked_groups, len(labels)).sum()
        detail = f"{n_shared:,} shared group(s), with {len(leaked_groups):,} test row(s)"
        checks["no group on both sides"] = not len(leaked_groups), detail
        checks["groups of like size on both sides"] = _check_group_sizes(
            labels, train, test, group_codes
        )
    if time is not None:
        checks["training rows before test rows"] = _check_time_order(time, len(labels), train, test)

    absent_classes = [
        f"no {set_name} row of {format_values(compress(labels.classes, counts == 0))}"
        for set_name, counts in [("training", train_counts), ("test", test_counts)]
        if not counts.all()
    ]
    checks["every class on both sides"] = (
        not absent_classes,
        "; ".join(absent_classes) or "none is absent",
    )
    checks["enough test rows per class"] = _check_test_counts(labels, test, group_codes, min_rows)
    priors = None if shares is None else resolve_class_priors(shares, labels)
    distribution_check = (
        "test mix like the data's" if shares is None else "test mix like that in use"
    )
    checks[distribution_check] = _check_class_distribution(labels, test_counts, priors)
    checks[RESAMPLING_CHECK] = _check_not_resampled(labels, priors)
    optional_arguments = {"X": X, "groups": groups, "time": time, "shares": shares}
    omitted_names = ", ".join(name for name, value in optional_arguments.items() if value is None)
    checks["limits of this audit"] = (
        True,
        f"{LIMITATIONS}; it was not given {omitted_names}" if omitted_names else LIMITATIONS,
    )
    records = [(check, *result) for check, result in checks.items()]
    return pd.DataFrame(records, columns=["check", "ok", "detail"])
