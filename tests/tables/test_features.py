"""``prepare_features`` and the detection of free text."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import zscore
from sklearn import config_context
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from helpers import prepare_features
from helpers.tables.features import is_free_text

DAYS = np.array([3, 40, 41, 200, 365, 900])
DATES = pd.Series(pd.Timestamp("2021-01-01") + pd.to_timedelta(DAYS, "D"))


def fit_transform_features(X):
    return prepare_features().fit_transform(X)


@pytest.mark.parametrize(
    "column",
    [
        DAYS,
        [Decimal(int(day)) / 10 for day in DAYS],
        pd.array(DAYS, "Int64"),
        pd.array(DAYS, "int64[pyarrow]"),
        pd.Series(DAYS, dtype=object),
        pd.to_timedelta(DAYS, "h"),
        pd.Series(pd.to_timedelta(DAYS, "h").to_pytimedelta(), dtype=object),
        pd.Series(pd.to_timedelta(DAYS, "h")).astype("duration[s][pyarrow]"),
    ],
)
def test_prepare_features_numeric_and_duration_dtypes(column):
    assert fit_transform_features(pd.DataFrame({"a": column})) == pytest.approx(
        zscore(DAYS)[:, None]
    )


@pytest.mark.parametrize(
    "column",
    [
        DATES,
        DATES.dt.date,
        DATES.dt.tz_localize("Asia/Tokyo"),
        DATES.astype("timestamp[us][pyarrow]"),
        DATES.dt.date.astype("date32[pyarrow]"),
    ],
)
def test_prepare_features_date_dtypes(column):
    parts = np.column_stack([DAYS, [1, 2, 2, 7, 1, 6], [0, 2, 3, 1, 5, 1]])
    assert fit_transform_features(pd.DataFrame({"a": column})) == pytest.approx(
        np.c_[zscore(parts), [0] * 6]
    )


def test_prepare_features_extracts_hour():
    frame = pd.DataFrame({"a": DATES + pd.to_timedelta(range(6), "h")})
    assert fit_transform_features(frame)[:, 3] == pytest.approx(zscore(range(6)))


def test_prepare_features_accepts_lists_arrays_and_polars():
    frame = pd.DataFrame({"a": DAYS, "w": list("nsnsee")})
    for X in frame.to_numpy().tolist(), frame.to_numpy(), pl.from_pandas(frame):
        assert fit_transform_features(X) == pytest.approx(fit_transform_features(frame))


def test_prepare_features_single_row_matches_batch():
    rows = [
        {"a": 1, "w": "n", "d": DATES[0], "f": True, "code": "7"},
        {"a": 2, "w": "s", "d": DATES[1], "f": False, "code": "x"},
        dict.fromkeys(["a", "w", "d", "f", "code"]),
    ]
    pipeline = prepare_features().fit(pd.DataFrame(rows))
    batch = pipeline.transform(pd.DataFrame(rows))
    rows[0]["code"] = 7.0
    for row, expected in zip(rows, batch, strict=True):
        for single_row in pd.DataFrame([row]), pd.DataFrame([row]).fillna(np.nan).iloc[:, ::-1]:
            assert pipeline.transform(single_row)[0] == pytest.approx(expected)
    assert len(pipeline.get_feature_names_out()) == batch.shape[1]
    with pytest.raises(ValueError, match=r"lacks the column\(s\) 'w'"):
        pipeline.transform(pd.DataFrame(rows).drop(columns="w"))
    with pytest.raises(ValueError, match="Column 'a' held a number"):
        pipeline.transform(pd.DataFrame(rows).assign(a="many"))


@pytest.mark.parametrize("values", [[True, False], ["x", "y"], list(DATES[:2])])
def test_prepare_features_column_all_missing_in_fit_or_transform(values):
    frame = pd.DataFrame({"a": range(8), "rarely": pd.Series(values + [None] * 6, dtype=object)})
    for train, test in (frame[2:], frame[:2]), (frame[:2], frame[2:]):
        assert np.isfinite(prepare_features().fit(train).transform(test)).all()


@pytest.mark.parametrize(
    ("n_categories", "n_repeats", "max_categories", "expected"),
    [(50, 2, 20, 20), (50, 2, None, 50), (50, 1, None, 1), (20, 1, None, 20)],
)
def test_prepare_features_one_hot_width(n_categories, n_repeats, max_categories, expected):
    X = pd.DataFrame({"code": [f"c{i}" for i in range(n_categories)] * n_repeats})
    assert prepare_features(max_categories=max_categories).fit_transform(X).shape[1] == expected


def test_prepare_features_warns_if_recurring_categories_are_merged():
    X = pd.DataFrame({"code": [f"c{i}" for i in range(1100)] * 2})
    with pytest.warns(UserWarning, match="'code' has 1,100 recurring categories"):
        assert prepare_features().fit_transform(X).shape[1] == 1000


@pytest.mark.parametrize(
    ("train_values", "new_values"),
    [(DATES, 20231231), (DATES, 45291.0), (DATES, "03.04.2023"), (DATES - DATES[0], 5)],
)
def test_prepare_features_rejects_numbers_and_ambiguous_strings_as_dates(train_values, new_values):
    pipeline = prepare_features().fit(pd.DataFrame({"a": train_values}))
    with pytest.raises(ValueError, match=r"Column 'a' held a (date|duration) in training"):
        pipeline.transform(pd.DataFrame({"a": [new_values]}))


def test_prepare_features_normalizes_boolean_spellings():
    pipeline = prepare_features().fit(pd.DataFrame({"a": ["TRUE", "FALSE", "unknown"]}))
    new_values = pd.DataFrame({"a": [True, "true", False, "false"]})
    assert pipeline.transform(new_values).tolist() == [[0, 1, 0]] * 2 + [[1, 0, 0]] * 2


def test_prepare_features_imputes_and_flags_missing_and_infinite():
    imputed_values, indicator = [1, 2, 9, 2, 2, 2], [0, 0, 0, 1, 1, 1]
    actual = fit_transform_features(pd.DataFrame({"a": [1, 2, 9, np.nan, np.inf, -np.inf]}))
    assert actual == pytest.approx(zscore(np.column_stack([imputed_values, indicator])))


def test_prepare_features_output_is_dense():
    assert isinstance(fit_transform_features(pd.DataFrame({"w": list("abcdefghij")})), np.ndarray)


def test_prepare_features_keeps_column_order_and_input():
    frame = pd.DataFrame({"a": [Decimal(int(day)) for day in DAYS], "d": DATES, "z": DAYS**2.0})
    for table in frame, pd.DataFrame({"z": [1, 2, np.inf]}):
        original = table.copy()
        fit_transform_features(table)
        assert table.equals(original)
    pipeline = prepare_features().fit(frame)
    dates = ["d", "d (month)", "d (day_of_week)", "d (hour)"]
    assert pipeline.get_feature_names_out().tolist() == ["a", *dates, "z"]
    assert pipeline.transform(frame)[:, -1] == pytest.approx(zscore(DAYS**2))


@pytest.mark.parametrize("dtype", ["Int64", "Float32", "int64[pyarrow]", "Sparse[float]", object])
def test_prepare_features_missing_values_in_numeric_dtypes(dtype):
    frame = pd.DataFrame({"a": pd.Series([1, 2, 9, None], dtype=dtype)})
    assert fit_transform_features(frame) == pytest.approx(zscore([[1, 0], [2, 0], [9, 0], [2, 1]]))


@pytest.mark.parametrize("names", [["a", "a"], [1, "1"], ["a", "a (hour)"]], ids=str)
def test_prepare_features_duplicate_column_names_raise(names):
    with pytest.raises(ValueError, match="Rename"):
        fit_transform_features(pd.concat([DATES, DATES], axis="columns", keys=names))


def make_sentences(n_rows, n_words=300, seed=0):
    rng = np.random.default_rng(seed)
    words = ["".join(rng.choice(list("abcdefgh"), 6)) for _ in range(n_words)]
    return pd.Series([" ".join(rng.choice(words, 8)) for _ in range(n_rows)])


def test_prepare_features_set_output():
    frame = pd.DataFrame({"a": range(60), "w": ["n", "s"] * 30, "note": make_sentences(60)})
    frame = frame.set_axis([7, 3] * 30)
    default_pipeline = prepare_features().fit(frame)
    expected = pd.DataFrame(
        default_pipeline.transform(frame), frame.index, default_pipeline.get_feature_names_out()
    )
    pandas_pipeline = prepare_features().set_output(transform="pandas")
    pd.testing.assert_frame_equal(pandas_pipeline.fit_transform(frame), expected)
    pd.testing.assert_frame_equal(pandas_pipeline.transform(frame), expected)
    with config_context(transform_output="pandas"):
        pd.testing.assert_frame_equal(fit_transform_features(frame), expected)
    as_polars = prepare_features().set_output(transform="polars").fit_transform(frame)
    assert as_polars.columns == expected.columns.tolist()


TEXTS = {
    "sentences": (make_sentences(200), True),
    "as categories": (make_sentences(200).astype("category"), True),
    "mostly missing": (make_sentences(50).reindex(range(1000)), True),
    "mostly empty": (make_sentences(50).reindex(range(1000), fill_value=""), True),
    "each repeated": (make_sentences(50).repeat(20), True),
    "few distinct phrases": (make_sentences(20).repeat(10), False),
    "phrases, and a few outliers": (
        pd.concat([make_sentences(5).repeat(100), make_sentences(40)]),
        False,
    ),
    "identifiers": (pd.Series([f"ab-cd-ef-{i}" for i in range(200)]), False),
    "identifiers with spaces": (pd.Series([f"ORD EU 2024 X{i}" for i in range(200)]), False),
    "names": (make_sentences(200).str.split().str[:2].str.join(" "), False),
    "no word recurs": (
        make_sentences(30, n_words=10).str.replace(r"(\w)\w+", r"\1", regex=True),
        False,
    ),
    "numbers": (pd.Series(range(200)), False),
    "no rows": (make_sentences(0), False),
}


@pytest.mark.parametrize("case", TEXTS)
def test_is_free_text(case):
    column, expected = TEXTS[case]
    assert is_free_text(column) is expected


def test_prepare_features_text_matches_tfidf_svd():
    text = make_sentences(200, n_words=30)
    weights = TfidfVectorizer(min_df=2, sublinear_tf=True).fit_transform(text).toarray()
    expected = zscore(np.linalg.svd(weights, full_matrices=False).U)
    assert abs(fit_transform_features(text.to_frame())) == pytest.approx(abs(expected), abs=1e-6)


def test_prepare_features_text_capped_at_100_components():
    frame = pd.DataFrame(
        {"a": make_sentences(300), "b": make_sentences(300, seed=1), "n": range(300)}
    )
    assert fit_transform_features(frame).shape == (300, 201)


def test_prepare_features_text_generalizes_to_new_rows():
    y = np.arange(400) % 2
    frame = (make_sentences(400, n_words=50) + np.where(y, " urgent", "")).to_frame("note")
    model = make_pipeline(prepare_features(), LogisticRegression()).fit(frame[:300], y[:300])
    assert model.score(frame[300:], y[300:]) == 1


SMALL_CORPORA = {
    "few rows": make_sentences(25, n_words=100),
    "two words": make_sentences(200, n_words=2),
    "collinear words": pd.Series(
        [f"thank you again {i}" for i in range(100, 130)]
        + [f"see us soon {i}" for i in range(200, 230)]
    ),
}


@pytest.mark.parametrize("case", SMALL_CORPORA)
def test_prepare_features_small_corpus_gives_bounded_values(case):
    pipeline = prepare_features().fit(SMALL_CORPORA[case].to_frame("note"))
    assert pipeline.get_feature_names_out()[0] == "note (component 1)"
    first_words = SMALL_CORPORA[case].str.split().str[0]
    new_values = pd.DataFrame({"note": [*first_words, "never seen before", None, 5]})
    assert abs(pipeline.transform(new_values)).max() < 100


def test_prepare_features_periods_treated_as_dates():
    months = pd.period_range("2020-01", periods=30, freq="M")
    periods, dates = (pd.DataFrame({"t": t}) for t in (months, months.start_time))
    expected = prepare_features().fit_transform(dates)
    np.testing.assert_array_equal(prepare_features().fit_transform(periods), expected)


def test_prepare_features_date_parts_clipped_to_training_range():
    days = pd.DataFrame({"t": pd.date_range("2024-01-01", periods=50)})
    pipeline = prepare_features().fit(days)
    train_output = pipeline.transform(days)
    future_output = pipeline.transform(days + pd.Timedelta("500D"))
    assert (future_output <= train_output.max(axis=0)).all() and (
        future_output >= train_output.min(axis=0)
    ).all()
    assert len(set(future_output[:, 2])) == 7  # the weekdays


def test_prepare_features_tokens_include_combining_marks():
    words = ["किताब", "पानी", "दिल", "काम", "बुरा", "ठीक"]
    notes = [" ".join(np.random.RandomState(i).choice(words, 5)) for i in range(200)]
    encoder = prepare_features().fit(pd.DataFrame({"note": notes}))[-1].transformers_[0][1]
    assert set(encoder.coders_["note"][0].vocabulary_) == set(words)
