"""Class counts of splits and subsets, in exact arithmetic."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from math import floor
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ..validation import (
    EncodedLabels,
    FloatArray,
    IntArray,
    InvalidInputError,
    check_integer,
    format_values,
)


def check_proportion(value: Any, name: str) -> Fraction:
    """Validate 0 < ``value`` < 1, and return its decimal literal as a fraction: 0.3 is 3/10."""
    if not isinstance(value, Real | Decimal) or not 0 < float(value) < 1:
        raise InvalidInputError(
            f"{name} must be a number above 0 and below 1, such as 0.8 for 80%; got {value!r}."
        )
    return Fraction(str(value))


def apportion_counts(size: int, shares: Sequence[Fraction], capacity: Sequence[int]) -> list[int]:
    """Apportion ``size`` rows to the classes by the largest remainder method.

    Ties go to a class below its ``capacity``, then to the smaller share, then the larger capacity.
    """
    counts = [floor(size * share) for share in shares]
    priority_order = sorted(
        range(len(shares)),
        key=lambda c: (
            counts[c] - size * shares[c],
            counts[c] >= capacity[c],
            shares[c],
            -capacity[c],
        ),
    )
    for c in priority_order[: size - sum(counts)]:
        counts[c] += 1
    return counts


def compute_stratified_counts(totals: IntArray, size: int, min_count: int = 1) -> IntArray:
    """Class counts that sum to ``size``, in proportion to ``totals``, each at least ``min_count``.

    A deficit is taken from the largest class, which changes the class distribution least.
    """
    shares = [Fraction(total, int(totals.sum())) for total in totals.tolist()]
    counts: IntArray = np.maximum(
        apportion_counts(size, shares, totals.tolist()), np.minimum(min_count, totals)
    )
    for _ in range(counts.sum() - size):
        counts[counts.argmax()] -= 1
    return counts


def distribute_evenly(counts: IntArray, n_folds: int, start: IntArray) -> IntArray:
    """Row counts (n_classes, n_folds), assigned round-robin from each class's ``start`` fold."""
    fold_rank = (np.arange(n_folds) - start[:, None]) % n_folds
    fold_counts: IntArray = counts[:, None] // n_folds + (fold_rank < counts[:, None] % n_folds)
    return fold_counts


def complete_shares(shares: Mapping[Any, Any], classes: Sequence[Any]) -> list[Fraction]:
    """One share per class, summing to 1; omitted classes divide the remainder equally."""
    classes_message = f"The classes are {format_values(classes, 20)}."
    if not isinstance(shares, Mapping | pd.Series):
        raise InvalidInputError(
            f"shares must map class to share, as in {{{classes[0]!r}: 0.1}}; "
            f"got {shares!r}. {classes_message}"
        )
    shares = dict(shares)
    class_set = set(classes)
    if unknown_classes := [label for label in shares if label not in class_set]:
        raise InvalidInputError(
            f"The shares name {format_values(unknown_classes)}, which is no class. "
            f"{classes_message}"
        )
    specified_shares = {
        label: Fraction(0)
        if share == 0
        else check_proportion(share, f"{classes_message} The share of {label!r}")
        for label, share in shares.items()
    }
    total = sum(specified_shares.values())
    n_omitted = len(classes) - len(specified_shares)
    if n_omitted and total < 1:
        return [specified_shares.get(label, Fraction(1 - total, n_omitted)) for label in classes]
    sums_to_one = abs(float(total) - 1) < 1e-9  # computed floats, as thirds, have rounding error
    if sums_to_one and not n_omitted:
        return [specified_shares[label] / total for label in classes]
    omitted_message = (
        f", which leaves nothing for the {n_omitted} other class(es)" if n_omitted else ""
    )
    raise InvalidInputError(
        f"The shares must sum to 1 but sum to {float(total):.10g}{omitted_message}. "
        f"{classes_message}"
    )


def resolve_class_priors(shares: Mapping[Any, Any], labels: EncodedLabels) -> FloatArray:
    """One prior per class, summing to 1; omitted classes keep their proportions in the data."""
    if not isinstance(shares, Mapping | pd.Series):
        example = {
            labels.classes[labels.totals.argmin()]: shares if isinstance(shares, float) else 0.1
        }
        raise InvalidInputError(f"shares must map class to share, as in {example}; got {shares!r}.")
    priors = np.array(complete_shares(shares, labels.classes), dtype=float)
    if not (labels.totals * priors).all():
        empty_class = labels.classes[(labels.totals * priors).argmin()]
        raise InvalidInputError(
            f"With shares, class {empty_class!r} needs both a share above 0 and some rows."
        )
    is_omitted = np.array([label not in shares for label in labels.classes])
    priors[is_omitted] *= (
        labels.totals[is_omitted] * is_omitted.sum() / max(1, labels.totals[is_omitted].sum())
    )
    return priors


def compute_imbalanced_counts(
    totals: Sequence[int], shares: Sequence[Fraction], n: int
) -> list[int]:
    """Rows per class in the imbalanced subset, when the balanced one has ``n`` of each."""
    return apportion_counts(len(totals) * n, shares, [total - n for total in totals])


def _find_exhausted_classes(
    totals: Sequence[int], shares: Sequence[Fraction], n: int
) -> list[bool]:
    counts = compute_imbalanced_counts(totals, shares, n)
    return [n + count > total for count, total in zip(counts, totals, strict=True)]


def find_largest_n(totals: Sequence[int], shares: Sequence[Fraction]) -> int:
    """The largest feasible N: the floor of the real-valued bound, or at most one more."""
    n = min(total // (1 + len(totals) * share) for total, share in zip(totals, shares, strict=True))
    return n if any(_find_exhausted_classes(totals, shares, n + 1)) else n + 1


def find_smallest_share(
    totals: Sequence[int], shares: Sequence[Fraction], code: int, min_rows: int, max_n: int
) -> float | None:
    """The smallest three-digit share that gives class ``code`` ``min_rows``, with N <= ``max_n``.

    The other classes keep their relative proportions. None if no share is feasible.
    """

    def is_sufficient(share: Fraction) -> bool:
        trial_shares = [class_share * (1 - share) / (1 - shares[code]) for class_share in shares]
        trial_shares[code] = share
        n = min(max_n, find_largest_n(totals, trial_shares))
        return compute_imbalanced_counts(totals, trial_shares, n)[code] >= min_rows

    exponents = range(len(str(sum(totals))) + 4, 2, -1)
    candidates = [
        Fraction(digits, 10**exponent) for exponent in exponents for digits in range(100, 1000)
    ]
    index = bisect_left(candidates, True, key=is_sufficient)
    return float(candidates[index]) if index < len(candidates) else None


def require_rows(
    totals: Mapping[Any, int], shares: Sequence[Fraction], n: int, min_rows: int, max_n: int
) -> None:
    """Raise unless every class has ``min_rows`` in both subsets; ``max_n`` also bounds N."""
    classes = list(totals)
    class_sizes = list(totals.values())
    requirement = "a row" if min_rows == 1 else f"{min_rows} rows, one per fold,"
    if n < min_rows:
        limiting_code = min(
            range(len(class_sizes)),
            key=lambda code: class_sizes[code] / (1 + len(class_sizes) * shares[code]),
        )
        raise InvalidInputError(
            f"Every class needs {requirement} in each subset, but class "
            f"{classes[limiting_code]!r}, with {class_sizes[limiting_code]:,} rows, allows the "
            f"balanced subset only {n}. Use fewer folds, a smaller share of that class, or more "
            "data."
        )
    counts = compute_imbalanced_counts(class_sizes, shares, n)
    code = counts.index(min(counts))
    if counts[code] < min_rows:
        share = find_smallest_share(class_sizes, shares, code, min_rows, max_n)
        remedy = f"The smallest share that works is {share}." if share else "No share works."
        raise InvalidInputError(
            f"A share of {float(shares[code]):.6g} gives class {classes[code]!r} {counts[code]} "
            f"row(s), but it needs {requirement} in the imbalanced subset. {remedy}"
        )


def _check_totals(totals: Mapping[Any, int]) -> dict[Any, int]:
    if not isinstance(totals, Mapping | pd.Series) or len(totals) < 2:
        raise InvalidInputError(
            f"totals must map at least two classes to their row counts; got {totals!r}."
        )
    return {
        label: check_integer(total, f"The total of class {label!r}", 2)
        for label, total in totals.items()
    }


def rarest_share(totals: Mapping[Any, int], name: Any, *, rows: int = 5) -> float:
    """The smallest share, to three digits, that leaves a class ``rows`` imbalanced rows.

    The other classes divide the rest equally. For :func:`assign_subsets`, ``rows`` must be at
    least the number of folds.

    See Also
    --------
    pair_counts : The counts at that share.

    Examples
    --------
    >>> from helpers import rarest_share
    >>> rarest_share({"pos": 140, "neg": 60}, "neg", rows=5)
    0.0469
    """
    class_totals = _check_totals(totals)
    classes = list(class_totals)
    class_sizes = list(class_totals.values())
    shares = complete_shares({name: 0}, classes)
    min_rows = check_integer(rows, "rows", 1)
    share = find_smallest_share(
        class_sizes, shares, classes.index(name), min_rows, sum(class_sizes)
    )
    if share is None:
        raise InvalidInputError(
            f"No share leaves class {name!r} {rows:,} of its {class_totals[name]:,} rows in the "
            f"imbalanced subset. Lower rows={rows}."
        )
    return share


def pair_counts(totals: Mapping[Any, int], shares: Mapping[Any, Any]) -> pd.DataFrame:
    """Class counts of the largest balanced and imbalanced subsets of equal size.

    With K classes, the balanced subset has N rows of each. The imbalanced one has K x N rows,
    apportioned by largest remainder, with ties broken so as to fit.

    Parameters
    ----------
    totals : mapping or Series
        Rows available in each class.
    shares : mapping
        Share of the imbalanced subset for each class. Omitted classes divide the rest
        equally. A float is read as its decimal literal.

    Returns
    -------
    DataFrame
        Indexed by class: ``balanced``, ``imbalanced`` and ``unused`` rows, and ``limiting``,
        true for a class that would run out at N + 1.

    See Also
    --------
    rarest_share : The smallest share that leaves a class enough rows.
    assign_subsets : Draws rows with these counts.

    Examples
    --------
    >>> from helpers import pair_counts
    >>> pair_counts({"pos": 140, "neg": 60}, {"neg": 0.07}).reset_index()
      class  balanced  imbalanced  unused  limiting
    0   pos        49          91       0      True
    1   neg        49           7       4     False
    """
    class_totals = _check_totals(totals)
    class_sizes = list(class_totals.values())
    exact_shares = complete_shares(shares, list(class_totals))
    n = find_largest_n(class_sizes, exact_shares)
    require_rows(class_totals, exact_shares, n, min_rows=1, max_n=sum(class_sizes))
    counts = compute_imbalanced_counts(class_sizes, exact_shares, n)
    columns = {
        "balanced": n,
        "imbalanced": counts,
        "unused": [size - n - count for size, count in zip(class_sizes, counts, strict=True)],
        "limiting": _find_exhausted_classes(class_sizes, exact_shares, n + 1),
    }
    return pd.DataFrame(columns, index=pd.Index(list(class_totals), name="class"))
