"""Measure the time and the memory of a call."""

import gc
import time
import tracemalloc

import numpy as np


def measure_seconds(function, n_runs=3):
    times = []
    for _ in range(n_runs):
        gc.collect()
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def measure_peak_bytes(function):
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak
