import json

import numpy as np
import pandas as pd
import pytest

from helpers import read_table

from .samples import make_csv


@pytest.mark.filterwarnings("error::UserWarning")
def test_read_table_like_warns_of_unseen_category(read_after_training):
    with pytest.warns(UserWarning, match=r"'x' has 2 of 3 row\(s\) .* never had: 'former'"):
        result = read_after_training(["current", "never"], ["former", "never", "former"])
    assert result == ["former", "never", "former"]


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(("old", "new"), [("current", "Current"), ("New York", "NEW YORK")])
def test_read_table_like_category_in_other_case_raises(read_after_training, old, new):
    with pytest.raises(ValueError, match=f"has '{new}' where the training rows had '{old}'"):
        read_after_training([old, "never"], [new, "never"])


@pytest.mark.filterwarnings("error::UserWarning")
def test_read_table_like_warns_of_changed_encoding(write_csv):
    content = make_csv(["süd", "nord"] * 3)
    like = read_table(write_csv(content, "cp1252"), "y", encoding="cp1252")[0]
    with pytest.warns(UserWarning, match=r"'x' has 3 of 6 row\(s\).*'sÃ¼d'.*encoding"):
        read_table(write_csv(content), None, like=like, encoding="cp1252")


@pytest.mark.filterwarnings("error::UserWarning")
def test_read_table_like_warns_only_of_excess_unseen_categories(read_after_training):
    towns = [f"town {'x' * i}" for i in range(1, 201)]  # of which half are stored
    read_after_training(towns, [*towns[:10], "new town"])
    with pytest.warns(UserWarning, match=r"(\d+) of \1 row.*never had"):
        read_after_training(towns, [f"{town}y" for town in towns])


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("training", [["1", "2"], ["a", "b"], ["2024-01-02"]], ids=str)
def test_read_table_like_warns_of_all_missing_feature(read_after_training, training):
    with pytest.warns(UserWarning, match="'x' is empty in all 3 rows"):
        read_after_training(training, [""] * 3)


@pytest.mark.parametrize(
    ("training", "new"),
    [(["1", "2"], [""]), (["1", "", "", ""], [""] * 5), (["1", "2"], ["", "", "1"])],
    ids=["one row", "a column that is mostly empty", "one value"],
)
@pytest.mark.filterwarnings("error::UserWarning")
def test_read_table_like_expected_missing_values_do_not_warn(read_after_training, training, new):
    assert np.isnan(read_after_training(training, new)[0])


@pytest.mark.filterwarnings("error::UserWarning")
def test_read_table_like_new_free_text_does_not_warn(write_csv):
    notes = [f"note {'a' * i}" for i in range(1, 200)]
    like = read_table(write_csv(make_csv([*notes, *["fine"] * 10])), "y")[0]
    assert len(read_table(write_csv(make_csv(notes * 3)), None, like=like)[0]) == 597


@pytest.mark.filterwarnings("error::UserWarning")
def test_read_table_like_many_known_categories_do_not_warn(write_csv):
    rng = np.random.RandomState(0)
    first, later = ([f"shop {i}" for i in rng.randint(200, size=8000)] for _ in range(2))
    like = read_table(write_csv(make_csv(first)), "y")[0]
    assert read_table(write_csv(make_csv(later)), None, like=like)[0].x.tolist() == later


@pytest.mark.parametrize(
    ("new", "message"), [([30, 40, 5500], "1 value.*5500 in data row 3"), ([360, 480], "2 value")]
)
@pytest.mark.filterwarnings("error::UserWarning")
def test_read_table_like_warns_of_outliers(read_after_training, new, message):
    assert read_after_training(list(range(20, 90)), [0, 110]) == [0, 110]
    with pytest.warns(UserWarning, match=message):
        read_after_training(list(range(20, 90)), new)


RNG = np.random.default_rng(0)

CREATININE = RNG.integers(31, 266, 500)

WEIGHT = RNG.normal(75, 12, 500).round()

SHOPS = RNG.integers(400, size=4000)

DAYS = RNG.integers(365, size=500)

DURATIONS = pd.to_timedelta(RNG.integers(0, 90_000, 200), "s")


def format_ids(template, numbers):
    return [template.format(number) for number in numbers]


def read_new(training, new, **options):
    like = read_table(pd.DataFrame({"x": training}), None)[0].head(0)
    return read_table(pd.DataFrame({"x": new}), None, like=like, **options)[0].x


@pytest.mark.filterwarnings("error::UserWarning")
def test_read_table_like_category_of_mixed_case_raises(read_after_training):
    with pytest.raises(ValueError, match="has 'icu east' where the training rows had it in anoth"):
        read_after_training(["ICU east", "ward"], ["icu east", "ward"])


SKEWED = np.random.default_rng(1).lognormal(np.log(78), 0.25, 2000)
DRIFTED = {
    "integers of a wide range": (SKEWED.round(), (SKEWED[:30] * 2.2).round()),
    "sorted measurements": (np.sort(SKEWED), SKEWED * 88.4),
    "larger unit": (CREATININE, CREATININE / 88.4),
    "smaller unit": (CREATININE / 88.4, CREATININE),
    "larger unit, zero in training": ([0, *CREATININE], CREATININE / 88.4),
    "long training": (np.tile([0, *CREATININE], 300), CREATININE / 88.4),
    "sorted training rows": (np.sort(CREATININE), CREATININE / 88.4),
    "overlapping integers": (WEIGHT, (WEIGHT * 2.2).round()),
    "narrow fractions": (WEIGHT / 100 + 36.3, WEIGHT / 100 + 97.6),
    "distant integers": (CREATININE, [9999] * 20),
    "five rows": (CREATININE, [1.0] * 5),
    "just over half": (CREATININE, [1.0] * 55 + [100] * 45),
    "among missing values": ([*CREATININE, *[None] * 900], [1.0] * 10 + [None] * 20),
    "empty": (CREATININE, [None] * 20),
    "booleans as integers": ([True, False] * 50, [1, 0] * 50),
    "one boolean as float": ([True, False] * 50, [1.0]),
    "abbreviations": (["yes", "no"] * 50, ["Y", "N"] * 3),
    "upper case ids": (format_ids("shop{}", SHOPS), format_ids("SHOP{}", SHOPS)),
    "another prefix": (format_ids("shop{}", SHOPS), format_ids("store{}", SHOPS)),
    "another separator": (format_ids("shop{}", SHOPS), format_ids("shop-{}", SHOPS)),
    "no prefix": (format_ids("shop{}", SHOPS), SHOPS),
    "no zero padding": (pd.Categorical(format_ids("{:05}", SHOPS)), SHOPS),
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("training", "new"), DRIFTED.values(), ids=DRIFTED)
def test_read_table_refuses_drift_unless_allowed(training, new):
    with pytest.raises(ValueError, match=r"Column 'x'.*allow_drift=\['x'\]"):
        read_new(training, new)
    assert len(read_new(training, new, allow_drift=["x"])) == len(new)


EXPECTED = {
    "four rows": (CREATININE, [1.0] * 4),
    "just under half": (CREATININE, [1.0] * 45 + [100] * 55),
    "often new categories": ([*"abcdefghijklmnopq", *"z" * 23], [*"z" * 400, *"y" * 600]),
    "one new category": (["a", "b"] * 50, ["c"]),
    "mostly empty": ([1, 2] * 50, [1] * 15 + [None] * 85),
    "sparse column, few rows": ([1, 2, *[None] * 6] * 50, [None] * 10),
    "constant in training": ([0.5] * 50, [0.7] * 50),
    "counter": (range(100), range(100, 2000)),
    "descending counter": (range(100, 0, -1), range(100, 2000)),
    "fractional time": (np.arange(100) / 7, np.arange(100, 200) / 7),
    "shuffled day": (DAYS, DAYS // 12 + 700),
    "shuffled year": (DAYS % 5 + 2015, [2020] * 50),
    "week just begun": ([*np.arange(1000) // 100 * 7, 70], [77] * 50),
    "counter with a gap": ([*range(995), *range(1100, 1105)], range(1105, 1200)),
    "old and new days": (DAYS, DAYS // 2 + 330),
    "year just begun": ([*DAYS % 5 + 2015, 2020], [2021] * 50),
    "dates": (pd.date_range("2020", periods=99), pd.date_range("2024", periods=99)),
    "unique ids": (format_ids("P{}", range(99)), format_ids("Q-{}", range(99))),
    "recurring ids": (format_ids("P{:04}", SHOPS), format_ids("P{:04}", SHOPS + 1000)),
    "few recurring ids": (format_ids("P{}", SHOPS % 30), format_ids("P{}", SHOPS + 30)),
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("training", "new"), EXPECTED.values(), ids=EXPECTED)
def test_read_table_accepts_expected_change(training, new):
    assert len(read_new(training, new)) == len(new)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_read_table_warns_of_unit_in_one_row():
    with pytest.warns(UserWarning, match="far outside the training rows' 31 to 265"):
        read_new(CREATININE, [1.1])


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("value", "cause"), [(["z"], "no column 'z'"), ("x", "must be lists")])
def test_read_table_validates_allow_drift(value, cause):
    with pytest.raises(ValueError, match=cause):
        read_new([1, 2], [1], allow_drift=value)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_read_table_durations_keep_unit(tmp_path):
    frame = pd.DataFrame({"x": DURATIONS})
    frame.to_parquet(tmp_path / "t.parquet")
    frame.to_csv(tmp_path / "t.csv", index=False)
    frame.head(1).to_excel(tmp_path / "t.xlsx", index=False)
    for training, new in ("t.parquet", "t.csv"), ("t.csv", "t.parquet"):
        like = read_table(tmp_path / training, None)[0]
        seconds = read_table(tmp_path / new, None, like=like)[0].x
        assert seconds.tolist() == DURATIONS.total_seconds().tolist()
        with pytest.raises(ValueError, match="is not a duration"):
            read_table(tmp_path / "t.xlsx", None, like=like)
    with pytest.raises(ValueError, match="was of the kind 'number'"):
        read_table(frame.head(1), None, like=read_table(tmp_path / "t.xlsx", None)[0])


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_read_table_uses_attrs_of_older_models():
    like = pd.DataFrame({"stay": [0.0], "id": ["P1"]})
    columns = {"stay": {"sign": "", "extent": [60, 90_000]}, "id": {"known": list(range(50))}}
    like.attrs["reading"] = json.dumps({"separator": None, "columns": columns})
    new = pd.DataFrame({"stay": DURATIONS, "id": "P2"})
    assert read_table(new, None, like=like)[0].stay.tolist() == DURATIONS.total_seconds().tolist()
    with pytest.raises(ValueError, match="outside 60 to 90000"):
        read_table(new.assign(stay=0.5), None, like=like)
