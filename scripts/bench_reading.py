"""Time ``read_table`` against pandas on long, wide and Excel tables."""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from helpers import read_table

# Rows, columns of numbers, columns of words, and the file's suffix. Words come with a date column.
TABLES = {
    "1,000,000 by 30, numbers": (1_000_000, 30, 0, ".csv"),
    "1,000,000 by 30, mixed": (1_000_000, 21, 8, ".csv"),
    "1,000 by 30, words": (1_000, 0, 29, ".csv"),
    "1,000 by 300, words": (1_000, 0, 299, ".csv"),
    "Workbook, 5,000 by 30, mixed": (5_000, 21, 8, ".xlsx"),
}
# Rows; a longer table repeats them, since writing takes longer than reading.
MAX_GENERATED_ROWS = 100_000
READ_SCRIPT = """
import re, sys, time, pandas, helpers.own_data
def get_peak_memory():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
before, start, path = get_peak_memory(), time.perf_counter(), sys.argv[1]
{call}
print(time.perf_counter() - start, get_peak_memory() - before)
"""


def write_table(path, n_rows, n_numbers, n_categorical):
    rng, n_generated = np.random.default_rng(0), min(n_rows, MAX_GENERATED_ROWS)
    columns = {f"x{i}": rng.normal(50, 20, n_generated).round(4) for i in range(n_numbers)}
    columns |= {
        f"w{i}": rng.choice(["north", "south", "east", "west"], n_generated)
        for i in range(n_categorical)
    }
    if n_categorical:
        columns["seen"] = np.datetime64("2020-01-01") + rng.integers(0, 2000, n_generated)
    frame = pd.DataFrame({**columns, "y": rng.integers(0, 2, n_generated)})
    if path.suffix == ".xlsx":
        frame.to_excel(path, index=False)
    else:
        header, rows = frame.to_csv(index=False, lineterminator="\n").split("\n", 1)
        path.write_text(f"{header}\n{rows * (n_rows // n_generated)}")


def measure_in_subprocesses(path):
    """Ratios of time and of peak memory, which Linux reports for a process."""
    calls = "helpers.read_table(path, 'y')", "pandas.read_csv(path)"
    commands = [[sys.executable, "-c", READ_SCRIPT.format(call=call), path] for call in calls]
    runs = [[subprocess.check_output(command).split() for command in commands] for _ in range(3)]
    our_usage, peer_usage = np.median(np.array(runs, dtype=float), axis=0)
    return our_usage / peer_usage


def measure_in_process(path):
    """Return the ratio of times, for tables so small that first-call overhead would dominate."""

    def time_read(read, *arguments):
        start = time.perf_counter()
        read(path, *arguments)
        return time.perf_counter() - start

    peer = pd.read_excel if path.suffix == ".xlsx" else pd.read_csv
    our_seconds, peer_seconds = np.median(
        [(time_read(read_table, "y"), time_read(peer)) for _ in range(5)], axis=0
    )
    return our_seconds / peer_seconds


def bench_reading():
    """Alternate the two readers, three times on long tables and five on others; report medians."""
    for name, (n_rows, n_numbers, n_categorical, suffix) in TABLES.items():
        with TemporaryDirectory() as directory:
            path = Path(directory, "table").with_suffix(suffix)
            write_table(path, n_rows, n_numbers, n_categorical)
            if n_rows > MAX_GENERATED_ROWS:
                time_ratio, memory_ratio = (
                    f"{ratio:.1f}" for ratio in measure_in_subprocesses(path)
                )
            else:
                time_ratio, memory_ratio = f"{measure_in_process(path):.1f}", ""
        yield {"Table": name, "Time": time_ratio, "Memory": memory_ratio}
