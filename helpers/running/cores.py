"""Limit a fit to one core, so that workers do not compete and scores do not depend on them.

Ties and sums in BLAS, in OpenMP and across a forest's threads vary with the number of threads.
"""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import lru_cache
from typing import Any

import joblib
from threadpoolctl import ThreadpoolController

from ..models.inspection import get_shallow_params, iter_estimators

# These set their own number of threads, whatever the limit, by any of these parameters.
BOOSTING_LIBRARIES = {"lightgbm", "xgboost"}
THREAD_PARAMETERS = {"n_jobs", "nthread", "nthreads", "num_thread", "num_threads"}


def set_one_thread(learner: Any) -> None:
    """Set every booster in ``learner`` to one thread, in place."""
    for estimator in iter_estimators(learner):
        libraries = {cls.__module__.partition(".")[0] for cls in type(estimator).__mro__}
        names = THREAD_PARAMETERS & get_shallow_params(estimator).keys()
        if names and libraries & BOOSTING_LIBRARIES:
            estimator.set_params(**dict.fromkeys(names, 1))


@lru_cache(1)
def _get_threadpool_controller(n_modules: int) -> Any:
    """Cached by ``n_modules``, since scanning the libraries takes longer than a small fit."""
    return ThreadpoolController()


def limit_threads() -> AbstractContextManager[Any]:
    """Limit BLAS and OpenMP to one thread, and restore their limits on exit."""
    limit: AbstractContextManager[Any] = _get_threadpool_controller(len(sys.modules)).limit(
        limits=1
    )
    return limit


@contextmanager
def limit_parallelism() -> Iterator[None]:
    """Limit joblib too. Under Dask, a forest would send every tree to the cluster as a task."""
    with limit_threads(), joblib.parallel_config(backend="sequential"):
        yield
