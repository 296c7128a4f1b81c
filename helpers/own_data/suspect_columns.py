"""Find columns that behave like an identifier, a group or a leak, whatever they are called."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.feature_extraction.text import CountVectorizer

from ..models.metadata_routing import index_rows
from ..splitting.sampling import make_permutation, make_rng
from ..tables.features import is_free_text
from ..tables.text_features import TOKEN_PATTERN
from ..validation import AnySeries, BoolArray, IntArray, format_values
from .settings import Table

MAX_CATEGORIES = 50  # distinct values, up to which a column is no identifier
MIN_UNIQUE_FRACTION = 0.99  # of an identifier's values
MAX_MEAN_REPEATS = 8  # of a value of a recurring identifier
ALPHA = 1e-4  # the significance level of each column's test
MIN_EXCESS = 0.05  # fraction of the events that must share a value beyond chance,
MIN_CATEGORY_EXCESS = 0.6  # or this fraction, with at most MAX_CATEGORIES values
MIN_PAIR_EXCESS = 0.4  # or this, for a pair of columns, which may have a sharp joint effect
MAX_PAIRED_COLUMNS = 8  # those with the most distinct values
MAX_PAIR_RATIO = 0.6  # of a pair's distinct values, to their number if the columns were independent
MIN_PURITY = 0.97  # of a value that leaks the class, scaled from the prevalence (0) to 1
MIN_LEAKED_FRACTION = 0.2  # of a class, which such values must hold
MIN_COUNT = 10  # of rows or distinct values, for any check
MIN_YOUDEN_INDEX = 0.9  # recall minus false positive rate, of a column that nearly equals the label
UNSPACED_PATTERN = "[\u0e00-\u0eff\u3040-\u9fff]{4}"  # Thai, Lao, Japanese or Chinese text


def _could_be_identifier(column: AnySeries) -> bool:
    """Whether the column has many values, which are integers or short text."""
    values = column.dropna()
    if column.dtype.kind == "M" or values.nunique() <= MAX_CATEGORIES:
        return False
    return bool((values % 1 == 0).all()) if column.dtype.kind == "f" else not is_free_text(column)


def is_identifier(column: AnySeries) -> bool:
    """Whether it differs in every row. Numbers must also count up, or all be as long as a code."""
    values = column.dropna()
    if not _could_be_identifier(column) or values.nunique() < MIN_UNIQUE_FRACTION * len(values):
        return False
    if column.dtype.kind != "f":
        return True
    is_counter = values.is_monotonic_increasing or np.ptp(values) < 3 * len(values)
    return bool(is_counter or len(f"{values.min():.0f}") == len(f"{values.max():.0f}") > 4)


def is_recurring_identifier(column: AnySeries) -> bool:
    """Whether each value occurs a few times. Numbers must be spread as evenly as codes."""
    values = column.dropna()
    distinct = values.drop_duplicates()
    mean_repeats = len(values) / max(1, len(distinct))
    if not (1.2 < mean_repeats < MAX_MEAN_REPEATS and is_identifier(distinct)):
        return False
    return column.dtype.kind != "f" or bool(values.std() > np.ptp(values) / 4)


def _is_time(column: AnySeries) -> bool:
    """Whether it holds dates, or whole numbers that could be several years."""
    if column.dtype.kind != "f":
        return bool(column.dtype.kind == "M")
    return column.nunique() > 1 and bool(column.dropna().isin(range(1900, 2100)).all())


def _mask_placeholders(column: AnySeries, is_event: BoolArray) -> AnySeries:
    """Set to missing any value that a fifth of the events have, such as 0: it is no identifier."""
    counts = column[is_event].value_counts()
    return column.mask(column.isin(counts.index[counts > max(MIN_COUNT, is_event.sum() / 5)]))


def measure_clustering(
    column: AnySeries, is_event: BoolArray, groups: IntArray | None = None
) -> float:
    """The proportion of events that share a value beyond chance; 0 if that is slight.

    A measurement, such as an age, makes rows of equal and of near values alike. A patient's number
    or weight makes only the first alike. Rows of one known group count once.
    """
    if not MIN_COUNT < column.nunique() < len(column):
        return 0
    min_excess = MIN_EXCESS if column.nunique() > MAX_CATEGORIES else MIN_CATEGORY_EXCESS
    column = _mask_placeholders(column, is_event)
    rows = pd.DataFrame({"value": column.to_numpy(), "is_event": is_event})
    rows = rows.iloc[make_permutation(len(rows), make_rng(0))].dropna()
    if groups is not None:
        rows = rows[~pd.Series(groups[rows.index]).duplicated().to_numpy()]
    value_counts = rows.groupby("value").is_event.agg(n_events="sum", n_rows="size")
    n_events, n_rows = value_counts.to_numpy(float).T
    # For each value, how likely another of its rows is an event, going by the neighbouring values.
    expected = np.full(len(n_events), rows.is_event.mean())
    if column.dtype.kind in "fM" and len(n_events) > 4:
        n_neighbor_events, n_neighbor_rows = (
            np.convolve(n, [1, 1, 0, 1, 1], "same") for n in (n_events, n_rows)
        )
        expected = np.maximum(expected, n_neighbor_events / n_neighbor_rows)
    is_repeated = n_rows > 1
    n_observed = (n_events * (n_events - 1))[is_repeated] @ (1 / (n_rows[is_repeated] - 1))
    n_expected = n_events[is_repeated] @ expected[is_repeated]
    # Events that share a value come in pairs.
    is_significant = stats.poisson.sf(n_observed / 2 - 1, n_expected / 2) < ALPHA
    excess = (n_observed - n_expected) / max(1, n_events.sum())
    return float(excess) if is_significant and excess > min_excess else 0


def _discretize_column(column: AnySeries, is_target: BoolArray) -> IntArray:
    """A code for each category or range of values, for missing values, and for each large tie."""
    if is_free_text(column):  # whether it has a word, or a pair of them, that hardly any other has
        vectorizer = CountVectorizer(token_pattern=TOKEN_PATTERN, ngram_range=(1, 2), binary=True)
        words = vectorizer.fit_transform(column.fillna(""))
        targets, rows = is_target @ words, np.ones(len(column)) @ words
        return np.asarray(words @ (targets >= np.maximum(MIN_COUNT, MIN_PURITY * rows))).clip(0, 1)
    if column.dtype.kind not in "fM":
        return np.asarray(pd.factorize(column, use_na_sentinel=False)[0])
    ranks = column.rank().fillna(-1).to_numpy()
    edges = np.unique(np.quantile(ranks[is_target], np.linspace(0, 1, 6), method="nearest"))
    return np.asarray(edges.searchsorted(ranks, "left") + edges.searchsorted(ranks, "right"))


def measure_leakage(column: AnySeries, is_target: BoolArray) -> float:
    """The fraction of the target rows that a column leaks; 0 if that is slight.

    It does so by values that hardly any other row has, or by being nearly a copy of the label.
    Such values are picked on half of the rows, and judged on the other half.
    """
    if is_target.sum() < MIN_COUNT:
        return 0
    bins, prevalence = _discretize_column(column, is_target), is_target.mean()
    is_first_half = pd.Series(is_target).groupby(is_target).cumcount().to_numpy() % 2 == 0
    purity = np.zeros(len(bins))  # of each row's value, in the other half
    for is_train in is_first_half, ~is_first_half:
        targets, rows = (np.bincount(bins, weights & is_train) for weights in (is_target, True))
        purity[~is_train] = (targets / np.maximum(rows, 1))[bins[~is_train]]

    is_likely = purity > prevalence
    if is_likely[is_target].mean() - is_likely[~is_target].mean() >= MIN_YOUDEN_INDEX:
        return float(is_likely[is_target].mean())
    min_purity = 1 - (1 - MIN_PURITY) * (1 - prevalence)
    is_pure = purity >= min_purity
    n_leaked = (is_pure & is_target).sum()
    is_enough = n_leaked >= max(
        MIN_COUNT, MIN_LEAKED_FRACTION * is_target.sum(), min_purity * is_pure.sum()
    )
    return float(n_leaked / is_target.sum()) if is_enough else 0


def describe_leaks(
    table: Table, cluster_columns: dict[str, IntArray], is_original: BoolArray
) -> list[str]:
    """A question for each column that leaks a class, unless it does so as a group.

    Here and below, only the first of a row's copies is evidence.
    """
    y = table.y[is_original]
    features = table.X[is_original].drop(columns=list(cluster_columns), errors="ignore")
    targets = {f"the rows of {name!r}": y == name for name in table.minority_classes}
    if len(totals := table.class_counts) > 2:  # first, since of equal findings it says the most
        targets = {f"the rows that are not {totals.index[0]!r}": y != totals.index[0]} | targets
    messages = []
    is_event = table.is_event[is_original]
    for name, column in features.items():
        if column.dtype.kind == "f" and is_identifier(column):
            test = stats.ranksums(column[is_event], column[~is_event], nan_policy="omit")
            if test.pvalue < ALPHA:
                messages.append(
                    f"{name!r} looks like an identifier, whose range differs by class. If it is "
                    "one, add it to ignore, even though it is known before the outcome."
                )
                continue
        leaked_fractions = {
            rows: measure_leakage(column, is_target) for rows, is_target in targets.items()
        }
        if leaked_fractions[rows := max(leaked_fractions, key=lambda rows: leaked_fractions[rows])]:
            messages.append(
                f"{name!r} alone picks out {leaked_fractions[rows]:.0%} of {rows}, and few "
                "others. Is it known before the outcome is? If not, add it to ignore."
            )
    return messages


def _find_entity_pair(X: pd.DataFrame) -> dict[str, AnySeries]:
    """The pair of columns whose values recur together most beyond chance, as one ordered number.

    An age and a weight can identify a patient, where neither does alone.
    """
    sizes = X.nunique().sort_values(ascending=False, kind="stable")
    names = sizes.index[(sizes > MIN_COUNT) & (sizes < len(X) / 2)][:MAX_PAIRED_COLUMNS]
    ranks, order = X[names].rank(method="dense"), make_permutation(len(X), make_rng(0))
    min_ratio, pair = MAX_PAIR_RATIO, {}
    for first, second in combinations(names, 2):
        keys = ranks[first] + ranks[second] / len(X)
        shuffled_keys = ranks[first] + ranks[second].to_numpy()[order] / len(X)
        ratio = keys.nunique() / max(1, shuffled_keys.nunique())
        if ratio < min_ratio and keys.nunique() > 1.5 * sizes[first]:  # or one determines the other
            min_ratio, pair = ratio, {f"{first} and {second}": keys}
    return pair


def find_cluster_columns(table: Table, is_original: BoolArray) -> dict[str, IntArray]:
    """The columns, and any pair of features, by which events cluster, each as a code per row.

    The strongest comes first; of about equal ones, a possible identifier, and then the finest.
    """
    columns, sort_keys = {}, {}
    pair, ignored = _find_entity_pair(table.X), table.ignored.mask(table.ignored == "")
    for name, column in {**pair, **table.X, **ignored}.items():
        evidence = (
            column[is_original],
            table.is_event[is_original],
            index_rows(table.groups, is_original),
        )
        excess = measure_clustering(*evidence)
        if excess > (MIN_PAIR_EXCESS if name in pair else 0):
            codes = pd.factorize(_mask_placeholders(column, table.is_event))[0]
            columns[str(name)] = np.where(codes < 0, len(codes) + np.arange(len(codes)), codes)
            sort_keys[str(name)] = excess + 0.2 * _could_be_identifier(column), codes.max()
    return {
        name: columns[name] for name in sorted(columns, key=sort_keys.__getitem__, reverse=True)
    }


def format_codes_question(table: Table, cluster_columns: dict[str, IntArray]) -> list[str]:
    """A line on the features whose numbers look like codes."""
    names = [
        name
        for name, column in table.X.select_dtypes("number").items()
        if (name in cluster_columns and (column.dropna() % 1 == 0).all())
        or is_recurring_identifier(column)
    ]
    line = f"The numbers in {format_values(names)} are used as magnitudes. If they are codes, set "
    return [f"{line}read={{'text': {names}}}."] if names else []


def describe_suspect_columns(table: Table, cluster_columns: dict[str, IntArray]) -> list[str]:
    """A question for each column that may be a name or a time, and what no check can answer."""
    messages = []
    for name, column in table.X.items():
        if name in cluster_columns or (table.groups is None and is_recurring_identifier(column)):
            evidence = (
                "tend to share their class" if name in cluster_columns else "come a few at a time"
            )
            messages.append(
                f"Rows that share a value of {name!r} {evidence}. Does it name a patient, a site "
                f"or the like? If the model will meet new ones, set group={name!r}."
            )
        if is_identifier(column):
            is_unspaced = column.astype(str).str.contains(UNSPACED_PATTERN).mean() > 0.5
            messages.append(
                f"{name!r} is text without spaces, so its words cannot be told apart or used. Put "
                "spaces between them."
                if is_unspaced
                else f"{name!r} differs in every row. If it only names them, add it to ignore."
            )
        if table.time is None and _is_time(column):
            messages.append(
                f"{name!r} looks like a time. To predict later rows, set time={name!r}."
            )
    return [
        *messages,
        "These checks look at one or two columns at a time, and miss subtle leaks and groups. Ask "
        "of every feature whether you would know it at the moment of prediction.",
    ]
