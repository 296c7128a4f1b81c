"""Task dispatch, and the error when a worker crashes."""

import dask
import pytest
import sklearn
from sklearn.ensemble import RandomForestClassifier

from helpers import FitError, compare_splits
from studies import samples

from ..clusters import dask_backend
from ..learners import CrashingClassifier, PickleCounter

X, Y = samples.make_gaussian_classes(120, 30, seed=0)
FOUR_FITS = {"repeats": 4, "strategies": ["all"], "random_state": 0}


def count_executed_tasks(dask_worker):
    return dask_worker.state.executed_count


@pytest.mark.slow
def test_map_unordered_dask_one_task_per_fit_and_data_sent_once(tmp_path):
    log, learners = tmp_path / "log", {"forest": RandomForestClassifier(10, n_jobs=-1)}
    metrics = {"config": lambda *_: sklearn.get_config()["working_memory"]}
    with dask_backend() as client, sklearn.config_context(working_memory=77):
        scores = compare_splits(PickleCounter(X, log), Y, learners, metrics=metrics, **FOUR_FITS)
        assert sum(client.run(count_executed_tasks).values()) == 4
    assert log.read_text().split() == ["sent"]
    assert set(scores.value) == {77}


@pytest.mark.slow
@pytest.mark.parametrize("retries", [0, 3], ids=["dask gives up", "the data are lost"])
def test_map_unordered_dask_worker_crash(retries):
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": retries}),
        dask_backend(),
        pytest.raises(FitError, match=r"worker was lost with 1 fit.* 'fatal'"),
    ):
        compare_splits(X, Y, {"fatal": CrashingClassifier()}, **{**FOUR_FITS, "repeats": 1})


@pytest.mark.slow
def test_map_unordered_local_worker_crash():
    with pytest.raises(FitError, match=r"worker was lost with 4 fit.* 'fatal'"):
        compare_splits(X, Y, {"fatal": CrashingClassifier()}, n_jobs=2, **FOUR_FITS)
