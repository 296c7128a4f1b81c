"""Run the fits of an experiment in parallel, and cache their results on disk."""

import json
import os
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from pathlib import Path
from typing import Any, TypeAlias

import joblib
import pandas as pd
from sklearn import get_config
from sklearn.utils import get_tags

from ..files import write_atomic
from ..models.compatibility import require_no_predefined_splits
from ..running.cache import read_cache_entry, write_cache_entry
from ..running.cores import limit_threads
from ..running.fingerprint import compute_fingerprint
from ..running.versions import get_versions
from ..running.workers import make_progress_bar, map_unordered
from ..splitting.sampling import RandomState, resolve_seed
from ..validation import InvalidInputError, format_values
from .fitting import Dataset, Trial, TrialResult, fit_and_score
from .metrics import MetricSet

OptionalPath: TypeAlias = str | os.PathLike[str] | None
FitTask: TypeAlias = tuple[int, list[Trial]]  # a fit's index, and the trials that share it


class FitError(RuntimeError):
    """A learner failed, and the message names it and the split; or a worker was lost."""


def require_learners(learners: Mapping[str, Any]) -> None:
    """Check ``learners`` before any work is done."""
    if not isinstance(learners, Mapping) or not learners:
        raise InvalidInputError(
            "learners must map names to classifiers, as in {'linear': LogisticRegression()}; "
            f"got {learners!r}."
        )
    for name, learner in learners.items():
        is_estimator = not isinstance(learner, type) and hasattr(learner, "__sklearn_tags__")
        if not is_estimator or get_tags(learner).estimator_type not in (None, "classifier"):
            raise InvalidInputError(
                f"Learner {name!r} must be a scikit-learn classifier instance; got {learner!r}."
            )
        require_no_predefined_splits(learner)


def resolve_cached_seed(random_state: RandomState, cache_dir: OptionalPath) -> int:
    """Resolve the seed. An unseeded run stores its seed in ``cache_dir`` in order to resume."""
    if random_state is not None or cache_dir is None:
        return resolve_seed(random_state)
    path = _make_cache_directory(cache_dir) / "seed"
    if not (path.exists() and path.read_bytes().strip().isdigit()):
        write_atomic(path, str(resolve_seed(None)).encode())
    return int(path.read_text())


def _make_cache_directory(cache_dir: str | os.PathLike[str]) -> Path:
    directory = Path(cache_dir).expanduser()
    directory.mkdir(parents=True, exist_ok=True)
    return directory


def _get_cache_paths(
    directory: Path, dataset: Dataset, metrics: MetricSet, fits: list[list[Trial]]
) -> list[Path]:
    shared_key = compute_fingerprint(dataset, metrics, get_versions(), get_config())
    objects = {
        id(obj): obj for fit in fits for trial in fit for obj in (trial.model, trial.wrap_fitted)
    }
    keys = {object_id: compute_fingerprint(obj) for object_id, obj in objects.items()}

    def get_trial_key(trial: Trial) -> str:
        split_key = joblib.hash([trial.train, trial.test])
        return f"{keys[id(trial.model)]} {keys[id(trial.wrap_fitted)]} {split_key}"

    return [
        directory / f"{joblib.hash([shared_key, *map(get_trial_key, fit)])}.fit" for fit in fits
    ]


def _run_fit(
    shared_input: tuple[Dataset, MetricSet], task: FitTask
) -> tuple[int, list[TrialResult]]:
    (dataset, metrics), (fit_index, fit) = shared_input, task
    try:
        return fit_index, fit_and_score(dataset, metrics, fit)
    except Exception as error:
        tags = dict(fit[0].tags)
        learner = tags.pop("learner")
        split_description = ", ".join(f"{name}={value!r}" for name, value in tags.items())
        raise FitError(
            f"Learner {learner!r} failed on the split {split_description}, with "
            f"{len(fit[0].train):,} training rows. {type(error).__name__}: {error}"
        ) from error


def _iter_fit_results(
    dataset: Dataset, metrics: MetricSet, tasks: list[FitTask], n_jobs: int | None
) -> Iterator[tuple[int, list[TrialResult]]]:
    """Yield each fit's index and trial results, in order of completion."""
    killed_worker_error = getattr(sys.modules.get("distributed"), "KilledWorker", BrokenExecutor)
    pending_fits = dict(tasks)
    try:
        for fit_index, results in map_unordered(_run_fit, (dataset, metrics), tasks, n_jobs):
            del pending_fits[fit_index]
            yield fit_index, results
    except (BrokenExecutor, CancelledError, killed_worker_error) as error:
        learners = dict.fromkeys(fit[0].tags["learner"] for fit in pending_fits.values())
        raise FitError(
            f"A worker was lost with {len(pending_fits):,} fit(s) to go, of the learner(s) "
            f"{format_values(learners)}. It may have run out of memory, or a learner may have "
            "crashed: lower n_jobs, and set cache_dir to keep the fits that finish. "
            f"{type(error).__name__}: {error}"
        ) from error


def run_trials(
    dataset: Dataset,
    metrics: MetricSet,
    trials: Sequence[Trial],
    n_jobs: int | None = None,
    cache_dir: OptionalPath = None,
) -> pd.DataFrame:
    """Score every trial: a row per trial and metric, in order. Equal fits are made only once."""
    trials_by_fit = defaultdict(list)
    for trial in trials:
        trials_by_fit[id(trial.model), joblib.hash(trial.train)].append(trial)
    fits = list(trials_by_fit.values())

    cache_paths = (
        []
        if cache_dir is None
        else _get_cache_paths(_make_cache_directory(cache_dir), dataset, metrics, fits)
    )
    results_by_fit = {
        i: json.loads(content)
        for i, path in enumerate(cache_paths)
        if (content := read_cache_entry(path))
    }
    tasks = [(i, fit) for i, fit in enumerate(fits) if i not in results_by_fit]
    progress = make_progress_bar(
        _iter_fit_results(dataset, metrics, tasks, n_jobs), desc="fits", total=len(tasks), delay=1
    )
    # The BLAS thread limit is process-wide. Setting it here stops concurrent fits in threads from
    # resetting it for each other, or leaving it set.
    with limit_threads():
        for fit_index, results in progress:
            results_by_fit[fit_index] = results
            if cache_paths:  # written here, not by the worker, so a cluster needs no shared disk
                write_cache_entry(cache_paths[fit_index], json.dumps(results).encode())

    result_by_trial: dict[int, TrialResult] = {}
    for fit_index, fit in enumerate(fits):
        result_by_trial.update(zip(map(id, fit), results_by_fit[fit_index], strict=True))
    rows = []
    for trial in trials:
        n_train, scores = result_by_trial[id(trial)]
        trial_columns = {**trial.tags, "n_train": n_train, "n_test": len(trial.test)}
        for metric, (value, note) in scores.items():
            rows.append({**trial_columns, "metric": metric, "value": value, "note": note})
    table = pd.DataFrame(rows).assign(pos_label=pd.Series([metrics.pos_label] * len(rows)))
    spans = {
        name: definition.high - definition.low for name, definition in metrics.definitions.items()
    }
    return table.assign(span=table.metric.map(spans))
