"""A local Dask cluster with two worker processes."""

from contextlib import contextmanager

import dask
import joblib
from distributed import Client, LocalCluster
from distributed.utils import get_mp_context


@contextmanager
def dask_backend():
    cluster_options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with dask.config.set({"distributed.worker.multiprocessing-method": "forkserver"}):
        get_mp_context().set_forkserver_preload(["distributed", "helpers"])  # to import them once
        with (
            LocalCluster(n_workers=2, **cluster_options) as cluster,
            Client(cluster) as client,
            joblib.parallel_config(backend="dask"),
        ):
            yield client
