"""Time the package against its peers in one run, and write the tables of the speed page."""

import os
import platform
import sys
import warnings
from functools import partial

import numpy as np
import pandas as pd
from imblearn.under_sampling import RandomUnderSampler
from joblib.externals.loky import get_reusable_executor
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.metrics import average_precision_score
from sklearn.model_selection import (
    GroupShuffleSplit,
    StratifiedGroupKFold,
    StratifiedKFold,
    train_test_split,
)

from helpers import (
    Downsampled,
    assign_folds,
    assign_subsets,
    balanced_split,
    holdout_split,
    published,
)
from helpers.running.versions import get_versions
from studies import datasets

from .bench_calls import bench_calls, bench_model_choice
from .bench_reading import bench_reading
from .bench_timing import measure_peak_bytes, measure_seconds
from .chapters import ROOT

OUTPUT_DIRECTORY = ROOT / "book" / "speed"
HIGGS = np.array([published.HIGGS["total_neg"], published.HIGGS["total_pos"]])
LEVELS = [{0: 10.0**-power} for power in range(1, 6)]


def make_shuffled_labels(class_counts):
    return np.random.default_rng(0).permutation(
        np.repeat(np.arange(len(class_counts)), class_counts)
    )


def format_speedup(name, our_seconds, peer, peer_seconds):
    speedup = f"{peer_seconds / our_seconds:,.{0 if peer_seconds > 100 * our_seconds else 1}f}"
    return {
        "Ours, and its peer": f"`{name}`<br>{peer}",
        "Times faster": speedup,
        "Seconds": f"{our_seconds:.2f}",
    }


def bench_splitters():
    y = make_shuffled_labels(HIGGS)
    rows, frame, n_per_class = np.arange(len(y)), pd.DataFrame({"y": y}), round(0.4 * len(y))
    sampler = RandomUnderSampler(sampling_strategy={0: n_per_class, 1: n_per_class}, random_state=0)
    our_seconds = measure_seconds(lambda: balanced_split(y, 0.8, random_state=0))
    for peer, function in [
        ("train_test_split", lambda: train_test_split(rows, train_size=0.8, stratify=y)),
        ("groupby.sample", lambda: frame.groupby("y").sample(n_per_class)),
        ("RandomUnderSampler", lambda: sampler.fit_resample(rows[:, None], y)),
    ]:
        yield format_speedup("balanced_split", our_seconds, peer, measure_seconds(function))

    our_seconds = measure_seconds(lambda: assign_subsets(y, LEVELS, random_state=0))
    peer_seconds = measure_seconds(
        lambda: sum(1 for _ in StratifiedKFold(5, shuffle=True).split(y, y))
    )
    yield format_speedup("assign_subsets", our_seconds, "StratifiedKFold", peer_seconds)

    target, patient = (column.to_numpy() for _, column in datasets.load_laribi().items())
    our_seconds = measure_seconds(lambda: assign_folds(target, groups=patient, random_state=0))
    stratified_seconds = measure_seconds(
        lambda: list(StratifiedGroupKFold(5).split(target, target, patient)), n_runs=1
    )
    yield format_speedup("assign_folds", our_seconds, "StratifiedGroupKFold", stratified_seconds)
    our_seconds = measure_seconds(lambda: holdout_split(target, groups=patient, random_state=0))
    shuffle_seconds = measure_seconds(
        lambda: next(GroupShuffleSplit(test_size=0.2).split(target, target, patient))
    )
    yield format_speedup("holdout_split", our_seconds, "StratifiedGroupKFold", stratified_seconds)
    yield format_speedup("holdout_split", our_seconds, "GroupShuffleSplit", shuffle_seconds)


def bench_group_shapes():
    """Time the grouped splitters, for each distribution of group sizes at two row counts."""
    rng = np.random.default_rng(0)
    shapes = {
        "small": lambda n: rng.integers(1, 6, n // 3),
        "lognormal": lambda n: np.ceil(rng.lognormal(1.5, 1, n // 8)).astype(int),
        "all different": lambda n: np.arange(1, round((2 * n) ** 0.5)),
        "one of 9%": lambda n: np.append(rng.integers(1, 6, n * 91 // 300), n * 9 // 100),
        "ten sites": lambda n: np.full(10, n // 10),
    }
    for shape, make_sizes in shapes.items():
        for n in 450_000, 4_500_000:
            sizes = make_sizes(n)
            group = np.repeat(np.arange(len(sizes)), sizes)
            y = (rng.random(len(group)) < 0.2).astype(int)
            options = {"groups": group, "random_state": 0}
            functions = {
                "holdout": partial(holdout_split, y, **options),
                "balanced": partial(balanced_split, y, 0.2, **options),
                "subsets": partial(assign_subsets, y, [{1: 0.05}], **options),
            }
            times = {
                name: f"{measure_seconds(call, n_runs=1):.2f}" for name, call in functions.items()
            }
            yield {"Groups, and million rows": f"{shape}, {n / 1e6}", **times}


def time_forest_grid(n_seeds, worker_counts):
    """Seconds for the paper's 27 splits, with each number of workers in turn, from a cold start."""
    X_raw, y = datasets.load_customers()
    forests = {str(seed): RandomForestClassifier(random_state=seed) for seed in range(n_seeds)}
    grid = partial(published.compute_paper_scores, published.encode_customers(X_raw), y, forests)
    get_reusable_executor(reuse=True).shutdown()
    return [measure_seconds(partial(grid, n_jobs=n_jobs), n_runs=1) for n_jobs in worker_counts]


def bench_runner():
    serial_seconds, parallel_seconds = time_forest_grid(4, workers=[1, 2])
    yield format_speedup("n_jobs=2", parallel_seconds, "one worker", serial_seconds)


def bench_downsampling():
    """Time boosting on 11 million rows of 28 features, with a prevalence of 0.1%."""
    rng = np.random.default_rng(0)

    def simulate_data(n):
        X = rng.standard_normal((n, 28), dtype=np.float32)
        y = rng.random(n) < 0.001
        X[y, :8] += 0.9  # a signal that is partly linear, and partly not
        X[y, 8:12] *= 1.8
        return X, y

    (X, y), (X_test, y_test) = simulate_data(11_000_000), simulate_data(2_000_000)
    learner = HistGradientBoostingClassifier(
        max_depth=5, l2_regularization=10, early_stopping=False, random_state=0
    )
    models = {"All rows": learner, "`Downsampled`": Downsampled(learner, random_state=0)}
    times = {
        name: measure_seconds(partial(model.fit, X, y), n_runs=1) for name, model in models.items()
    }
    extra_memory = measure_peak_bytes(partial(models["`Downsampled`"].fit, X, y)) / X.nbytes
    for name, model in models.items():
        precision = average_precision_score(y_test, model.predict_proba(X_test)[:, 1])
        yield {
            "Boosting": name,
            "Times faster": f"{times['All rows'] / times[name]:.0f}",
            "Average precision": f"{precision:.3f}",
            "Extra memory": "" if model is learner else f"{extra_memory:.0%} of X",
        }


def bench_scaling():
    class_names = np.array(["background", "signal"], dtype=object)
    cases = {
        "1.1 million": lambda: (make_shuffled_labels(HIGGS // 10), [{0: 0.2}, *LEVELS[:4]]),
        "11 million": lambda: (make_shuffled_labels(HIGGS), LEVELS),
        "110 million": lambda: (make_shuffled_labels(HIGGS * 10), LEVELS),
        "11 million, 1,000 classes": lambda: (
            make_shuffled_labels([11_000] * 1000),
            [{0: s / 1e5} for s in (80, 40, 20, 10, 5)],
        ),
        "11 million, text": lambda: (
            pd.Series(class_names[make_shuffled_labels(HIGGS)]),
            [{class_names[0]: level[0]} for level in LEVELS],
        ),
    }
    for case, make_case in cases.items():
        y, levels = make_case()
        row = {"Labels": case}
        for name, function in [
            ("balanced", partial(balanced_split, y, 0.8, random_state=0)),
            ("subsets", partial(assign_subsets, y, levels, random_state=0)),
        ]:
            nanoseconds = measure_seconds(function) / len(y) * 1e9
            memory = measure_peak_bytes(function) / len(y)
            row[name] = f"{nanoseconds:.0f} ns, {memory:.0f} bytes"
        yield row


BENCHMARKS = {  # by table name, as in `make bench TABLES=`
    "splitters": bench_splitters,
    "scaling": bench_scaling,
    "groups": bench_group_shapes,
    "calls": bench_calls,
    "choosing": bench_model_choice,
    "runner": bench_runner,
    "downsampling": bench_downsampling,
    "reading": bench_reading,
}


def main():
    warnings.filterwarnings("ignore", "Keeping groups whole lowers N")
    if messages := datasets.describe_missing(["laribi", "customers"]):
        raise SystemExit("\n".join(messages))
    for table_name, run_benchmark in BENCHMARKS.items():
        if table_name in (sys.argv[1:] or [table_name]):
            rows = list(run_benchmark())
            lines = [rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows)]
            text = "".join(f"| {' | '.join(line)} |\n" for line in lines)
            (OUTPUT_DIRECTORY / f"{table_name}.txt").write_text(text)
            print(text, flush=True)
    libraries = ", ".join(f"{name} {version}" for name, version in get_versions().items())
    machine = f"{os.cpu_count()} cores ({platform.system()}, {platform.machine()})"
    (OUTPUT_DIRECTORY / "machine.txt").write_text(f"Measured on {machine}, with {libraries}.\n")


if __name__ == "__main__":
    main()
