import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import ADASYN, SMOTE, SMOTENC
from imblearn.under_sampling import RandomUnderSampler
from scipy.sparse import csr_array
from scipy.stats import fisher_exact
from sklearn.model_selection import GroupShuffleSplit, train_test_split

from helpers import audit_split, balanced_split, holdout_split
from studies import samples

Y = np.tile(["a", "a", "a", "b"], 100)
ROWS = np.arange(400)
TRAIN, TEST = ROWS[:300], ROWS[300:]


def get_failures(*args, **kwargs):
    return audit_split(*args, **kwargs).query("not ok").set_index("check").detail.to_dict()


def test_audit_split_valid_split_passes():
    assert (
        get_failures(Y, TRAIN, TEST, groups=ROWS // 4)
        == get_failures(Y, ROWS < 300, ROWS >= 300)
        == {}
    )
    assert (
        sum(bool(get_failures(Y, *train_test_split(ROWS, random_state=s))) for s in range(100)) <= 3
    )


def test_audit_split_failed_checks_reported():
    assert get_failures(Y, ROWS[:302], TEST) == {
        "no row on both sides": "2 shared row(s), first at 300, 301"
    }
    assert get_failures(Y, TRAIN, TEST, groups=ROWS // 8) == {
        "no group on both sides": "1 shared group(s), with 4 test row(s)"
    }
    assert get_failures(Y, TRAIN[Y[TRAIN] == "a"], TEST) == {
        "every class on both sides": "no training row of 'b'"
    }
    assert list(get_failures(Y, TRAIN, np.tile(TEST[:8], 9))) == ["enough test rows per class"]
    assert list(get_failures(Y, *balanced_split(Y, 0.4, random_state=0))) == [
        "test mix like the data's"
    ]
    assert len(get_failures(Y, ROWS, [])) == 3


@pytest.mark.parametrize("test", [[400], [-1], [0.5], ["r1"], [True, False], [[1, 2]]])
def test_audit_split_invalid_indices_raise(test):
    with pytest.raises(ValueError, match="position"):
        audit_split(Y, TRAIN, test)


def test_audit_split_few_events_recall_half_width():
    detail = get_failures(Y, TRAIN, ROWS[368:], groups=ROWS // 16)["enough test rows per class"]
    assert f"fewest, 8, so its recall has a margin of up to {2 * (0.25 / 8) ** 0.5:.2f}" in detail
    assert f"or {2 * (0.25 / 2) ** 0.5:.2f} if a group's rows" in detail


@pytest.mark.parametrize(
    ("time", "n_late"),
    [
        pytest.param(ROWS, None, id="in order"),
        pytest.param(-ROWS, 360, id="reversed"),
        pytest.param(ROWS // 100, 60, id="one period on both sides"),
        pytest.param(np.datetime64("2024-01-01") - ROWS, 360, id="dates"),
    ],
)
def test_audit_split_time_order(time, n_late):
    audit = audit_split(Y, ROWS[:360], ROWS[360:], time=time).set_index("check")
    ok, detail = audit.loc["training rows before test rows"]
    assert ok == (n_late is None)
    assert detail.startswith(f"{n_late or 0} training row(s)")


@pytest.mark.parametrize(("n_events", "is_flagged"), [(5450, False), (5550, True), (4450, True)])
def test_audit_split_prevalence_tolerance(n_events, is_flagged):
    y = np.arange(100_000) < 25_000
    test = np.r_[:n_events, 80_000 + n_events : 100_000]
    assert bool(get_failures(y, np.setdiff1d(range(100_000), test), test)) == is_flagged


def test_audit_split_group_size_difference():
    check, rng = "groups of like size on both sides", np.random.RandomState(0)
    sizes = np.ceil(rng.lognormal(1.5, 1, 500)).astype(int)
    groups = np.repeat(range(500), sizes)
    y = rng.rand(len(groups)) < 0.2
    is_test = (rng.rand(500) < np.where(sizes > 10, 0.06, 0.3))[groups]
    detail = get_failures(y, ~is_test, is_test, groups=groups)[check]
    assert any(
        f"of {sizes[groups][is_test & (y == c)].mean():.1f} in the t" in detail for c in (0, 1)
    )
    random_splits = GroupShuffleSplit(100, test_size=0.2, random_state=0).split(y, y, groups)
    assert sum(check in get_failures(y, *split, groups=groups) for split in random_splits) <= 3
    assert check in get_failures(Y, TRAIN, TEST, groups=np.maximum(ROWS // 25, 11))


@pytest.mark.parametrize(
    "convert",
    [np.array, csr_array, np.ndarray.tolist, pd.DataFrame, lambda X: [str(row) for row in X]],
)
def test_audit_split_duplicate_rows(convert):
    X = np.column_stack([ROWS, np.where(ROWS % 5, 0, np.nan)])
    assert get_failures(Y, TRAIN, TEST, X=convert(X)) == {}
    X[[310, 320, 331]] = X[[5, 6, 330]]
    (detail,) = get_failures(Y, TRAIN, TEST, X=convert(X)).values()
    assert detail == "2 of 100 test row(s) have a training row's features, first at 310, 320"
    with pytest.raises(ValueError, match="X has 399 rows"):
        get_failures(Y, TRAIN, TEST, X=convert(X[1:]))


def test_audit_split_disjoint_classes_with_groups():
    audit = audit_split(Y, ROWS[Y == "a"], ROWS[Y == "b"], groups=ROWS).set_index("check")
    assert not audit.ok["every class on both sides"]


def test_audit_split_reports_significant_class():
    y = np.repeat(["a", "b", "c"], [50_000, 49_000, 1000])
    test = np.r_[:10_300, 50_000:59_600, 99_000:99_100]
    assert get_failures(y, np.setdiff1d(range(100_000), test), test) == {
        "test mix like the data's": "class 'c' is 0.5% of the test set and 1% of the data"
    }


def test_audit_split_class_distribution_matches_fisher_exact():
    for n_events in range(10, 42):
        test = np.r_[ROWS[Y == "b"][:n_events], ROWS[Y == "a"][: 100 - n_events]]
        table = [[n_events, 100 - n_events], [100 - n_events, 200 + n_events]]
        p_value = min(
            fisher_exact(table, alternative).pvalue for alternative in ("less", "greater")
        )
        assert bool(get_failures(Y, np.setdiff1d(ROWS, test), test)) == (2 * p_value < 0.01 / 2)


def test_audit_split_min_test_rows_and_grouped_half_width():
    assert get_failures(Y, TRAIN, ROWS[360:]) == {}
    majority_grouped = np.where((Y == "a") & (ROWS >= 300), -1, ROWS)
    failures = get_failures(Y, TRAIN, ROWS[364:], groups=majority_grouped)
    assert "together" not in failures["enough test rows per class"]
    assert (
        "together"
        in get_failures(Y, TRAIN, ROWS[368:], groups=ROWS // 8)["enough test rows per class"]
    )


def test_audit_split_duplicate_index_counted_once():
    report = audit_split(list("aabb"), [3, 0, 3], [3, 3, 1, 1], groups=[7, 7, 9, 9])
    detail = report.set_index("check").detail
    assert detail["no row on both sides"] == "1 shared row(s), first at 3"
    assert detail["no group on both sides"] == "2 shared group(s), with 4 test row(s)"
    assert "has the fewest, 1," in detail["enough test rows per class"]


def test_audit_split_group_sizes_compared_per_class():
    groups = np.where(Y == "a", ROWS // 20, -1 - ROWS)  # minority rows are singletons
    assert get_failures(Y, TRAIN, TEST, groups=groups) == {}
    minority_test_grouped = np.where((Y == "b") & (ROWS >= 300), -1, ROWS)
    assert get_failures(Y, TRAIN, TEST, groups=minority_test_grouped) == {
        "groups of like size on both sides": "a row of class 'b' is in a group of 1.0 rows on "
        "average in training, and of 25.0 in the test set"
    }


def test_audit_split_sparse_unmodified_and_3d_input():
    X = csr_array((ROWS % 2, ROWS, np.arange(401)), shape=(400, 400))  # with stored zeros
    get_failures(Y, TRAIN, TEST, X=X)
    assert X.nnz == 400
    assert get_failures(Y, TRAIN, TEST, X=np.arange(1600).reshape(400, 2, 2)) == {}


REAL_X, REAL_Y = samples.make_gaussian_classes(2000, 200, seed=0)
SYNTHETIC_CHECK, RESAMPLING_CHECK = "no made-up test rows", "classes not evened out"
FRAME = pd.DataFrame(REAL_X * 300).add_prefix("x")


@pytest.mark.parametrize(
    ("sampler", "X"),
    [
        pytest.param(SMOTE(sampling_strategy=0.2), REAL_X, id="doubled"),
        pytest.param(ADASYN(sampling_strategy=0.5), csr_array(REAL_X), id="sparse"),
        pytest.param(SMOTE(sampling_strategy=0.5), REAL_X.astype(np.float32), id="float32"),
        pytest.param(SMOTE(sampling_strategy=0.5), FRAME.astype(int), id="truncated"),
        pytest.param(
            SMOTENC(["w"], sampling_strategy=0.5), FRAME.assign(w=list("ab") * 1100), id="text"
        ),
    ],
)
def test_audit_split_synthetic_rows_detected(sampler, X):
    assert get_failures(REAL_Y, *holdout_split(REAL_Y, random_state=0), X=X) == {}
    X, y = sampler.set_params(random_state=0).fit_resample(X, REAL_Y)
    assert SYNTHETIC_CHECK in get_failures(y, *holdout_split(y, random_state=0), X=X)


def get_synthetic_check(X, y):
    return (
        audit_split(y, *holdout_split(y, random_state=0), X=X)
        .set_index("check")
        .loc[SYNTHETIC_CHECK]
    )


def test_audit_split_synthetic_rows_with_rounding_or_row_ids():
    X, y = SMOTE(sampling_strategy=0.5, random_state=0).fit_resample(REAL_X, REAL_Y)
    X_with_ids = np.column_stack([np.random.RandomState(0).permutation(len(y)), X])
    assert not get_synthetic_check(X.round(4), y).ok and not get_synthetic_check(X_with_ids, y).ok
    assert get_synthetic_check(X[:, :2].round(1), y).detail.startswith("not checked")
    assert get_synthetic_check(REAL_X.round(4), REAL_Y).detail.startswith("0% of")


@pytest.mark.parametrize("seed", range(5))
def test_audit_split_integer_features_no_false_positive(seed):
    rng, y = np.random.RandomState(seed), np.arange(5200) < 200
    X = rng.normal([60, 130, 4.4], [15, 20, 0.3], (5200, 3)) + np.outer(y, [9, 15, 0.6])
    X[:, 2] = np.exp(X[:, 2] + y * rng.normal(0, 0.5, 5200))
    assert get_synthetic_check(X.round(), y).ok


def test_audit_split_synthetic_rows_with_duplicates():
    X, y = SMOTE(sampling_strategy=0.3, random_state=0).fit_resample(REAL_X, REAL_Y)
    rows = np.arange(len(y)).repeat(25)
    assert not get_synthetic_check(X[rows], y[rows]).ok


def test_audit_split_grid_features_not_checked():
    grid = np.random.RandomState(0).randint(7, size=(len(REAL_Y), 3)) / 7
    assert get_synthetic_check(grid, REAL_Y).detail.startswith("not checked")


def test_audit_split_grid_minority_no_false_positive():
    X = np.where(REAL_Y[:, None], (REAL_X * 2).round() / 7, REAL_X)[:, :3]
    assert SYNTHETIC_CHECK not in get_failures(REAL_Y, *holdout_split(REAL_Y, random_state=0), X=X)


def test_audit_split_resampled_train_passes_with_shares():
    train, test = holdout_split(REAL_Y, random_state=0)
    X, y = SMOTE(random_state=0).fit_resample(REAL_X[train], REAL_Y[train])
    is_test = np.arange(len(y) + len(test)) >= len(y)
    split = {"y": np.r_[y, REAL_Y[test]], "train": ~is_test, "test": is_test}
    assert get_failures(**split, X=np.r_[X, REAL_X[test]], shares={1: 0.09}) == {}
    assert get_failures(**split, shares={1: 0.01}) == {
        "test mix like that in use": "class 1 is 9.09% of the test set and 1% in use"
    }


def test_audit_split_equal_class_counts_need_uniform_shares():
    y = RandomUnderSampler().fit_resample(REAL_X, REAL_Y)[1]
    split = holdout_split(y, random_state=0)
    assert list(get_failures(y, *split)) == [RESAMPLING_CHECK]
    assert RESAMPLING_CHECK in get_failures(y, *split, shares={1: 0.09})
    assert get_failures(y, *split, shares={1: 0.5}) == {}


def test_audit_split_labels_as_indices_and_list_cells_raise():
    with pytest.raises(ValueError, match="train holds class labels"):
        audit_split(REAL_Y, *train_test_split(REAL_Y))
    y = pd.Series(Y, ROWS[::-1])
    with pytest.raises(ValueError, match="train holds index labels"):
        audit_split(y, y.index[:300], y.index[300:])
    for cell in [1, 2], np.ones(2):
        with pytest.raises(ValueError, match="columns that hold lists or arrays"):
            audit_split(Y, TRAIN, TEST, X=pd.DataFrame({"x": [cell] * 400}))


def test_audit_split_limitations_list_omitted_arguments():
    y, rows = [0, 0, 1] * 4, np.arange(12)
    optional_arguments = {"X": rows[:, None], "groups": rows, "time": rows, "shares": {1: 0.3}}
    for omitted_names in [], ["time"], list(optional_arguments):
        kwargs = {
            name: value for name, value in optional_arguments.items() if name not in omitted_names
        }
        last_check = audit_split(y, rows[:6], rows[6:], **kwargs).iloc[-1]
        limitations, _, missing = last_check.detail.partition("; it was not given ")
        assert (
            last_check.ok
            and "tuning on the test rows" in limitations
            and missing == ", ".join(omitted_names)
        )
