"""Dispatch tasks that share one large input to the workers of joblib's active backend."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import joblib
from sklearn import config_context, get_config
from sklearn.utils.parallel import Parallel, delayed
from tqdm import tqdm

TASKS_PER_WORKER = 8  # per batch, for backends that cannot yield results as they complete
PREFETCH_PER_CORE = 2  # limits the tasks submitted to Dask, since each carries its row indices


def _call_with_config(config: dict[str, Any], function: Callable[..., Any], *arguments: Any) -> Any:
    with config_context(**config):
        return function(*arguments)


def _map_on_dask(
    backend: Any, function: Callable[..., Any], shared_input: Any, tasks: Sequence[Any]
) -> Iterator[Any]:
    """Use the backend's client directly.

    joblib would send ``shared_input`` again with every task, and it hangs on a task that Dask
    has abandoned because its workers keep dying.
    """
    from distributed import as_completed

    client, kwargs = backend.client, {"pure": False, **backend.submit_kwargs}
    backend.effective_n_jobs(-1)  # waits for a first worker
    (scattered_input,) = client.scatter([shared_input], broadcast=True, hash=False)
    pending, running = deque(tasks), as_completed(loop=client.loop)
    try:
        with backend.retrieval_context():
            while pending or running.count():
                free_slots = (
                    PREFETCH_PER_CORE * max(sum(client.nthreads().values()), 1) - running.count()
                )
                for _ in range(min(free_slots, len(pending))):
                    call = get_config(), function, scattered_input, pending.popleft()
                    running.add(client.submit(_call_with_config, *call, **kwargs))
                yield next(running).result()
    finally:
        client.cancel([scattered_input])  # also cancels the remaining tasks


def map_unordered(
    function: Callable[..., Any], shared_input: Any, tasks: Sequence[Any], n_jobs: int | None
) -> Iterator[Any]:
    """Yield ``function(shared_input, task)`` for each task, in order of completion."""
    if not tasks:
        return
    backend = joblib.parallel.get_active_backend()[0]
    jobs = [delayed(function)(shared_input, task) for task in tasks]
    if type(backend).__name__ == "DaskDistributedBackend":  # which joblib does not export
        yield from _map_on_dask(backend, function, shared_input, tasks)
    elif backend.supports_return_generator:
        yield from Parallel(n_jobs, return_as="generator_unordered", batch_size=1)(jobs)
    else:
        batch_size = TASKS_PER_WORKER * joblib.effective_n_jobs(n_jobs)
        with Parallel(n_jobs, batch_size=1) as parallel:
            for start in range(0, len(jobs), batch_size):
                yield from parallel(jobs[start : start + batch_size])


def make_progress_bar(*args: Any, **kwargs: Any) -> Any:
    """A ``tqdm`` that is enabled only in terminals and notebooks."""
    is_notebook = "ipykernel" in sys.modules  # notebooks render stderr as an error
    is_disabled = not (is_notebook or sys.stderr.isatty()) or "TQDM_DISABLE" in os.environ
    file = sys.stdout if is_notebook else sys.stderr
    return tqdm(*args, leave=False, file=file, disable=is_disabled, **kwargs)
