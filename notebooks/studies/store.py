"""Long studies of the book: scores kept on disk, and a live refit to show that they are current."""

import json
import os
import pickle
import platform
from collections.abc import Callable, Iterable
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from tqdm import tqdm

from helpers.running.cache import read_cache_entry, write_cache_entry
from helpers.running.fingerprint import compute_fingerprint
from helpers.running.versions import get_versions
from helpers.splitting.sampling import make_rng, sample_stratified

PACKAGE_DIRECTORY = Path(__file__).resolve().parent
CHECKOUT = PACKAGE_DIRECTORY.parents[1]
# An installed package carries a copy of the checkout's results.
RESULTS = (
    PACKAGE_DIRECTORY / "results"
    if (PACKAGE_DIRECTORY / "results").is_dir()
    else CHECKOUT / "notebooks" / "results"
)
CACHE = CHECKOUT / ".cache" / "studies"
METRIC_COLUMNS = ["metric", "value", "featureless", "pos_label", "span", "scorer", "treatment"]
MAX_DIFFERENCE = 1e-4  # in any score, with the library versions of the stored scores
MAX_MEAN_DIFFERENCE = 0.01  # with other versions, which break ties and sample trees differently


class RefitMismatchError(ValueError):
    """A live refit differs from the stored scores. ``make book`` then shows stored outputs."""


def _get_environment() -> dict[str, str]:
    return {**get_versions(), "platform": f"{platform.system()} {platform.machine()}"}


class Study:
    """``run`` called on every combination of the ``design``, each a *unit* of the study.

    ``run`` takes a unit's values by keyword, and returns tidy scores. ``include``, if given, is a
    predicate that selects the units.
    """

    def __init__(
        self,
        name: str,
        run: Callable[..., pd.DataFrame],
        include: Callable[[Any], bool] | None = None,
        **design: Iterable[Any],
    ) -> None:
        self.name, self.run = name, run
        self.units = pd.DataFrame(list(product(*design.values())), columns=list(design))
        if include:
            self.units = self.units[self.units.apply(include, axis=1)]
        self.path, self.environment_path = RESULTS / f"{name}.csv.gz", RESULTS / f"{name}.json"

    def _run_unit(self, unit: dict[Any, Any]) -> pd.DataFrame:
        """Return one unit's scores, with a row per fit and a column per metric."""
        scores = self.run(**unit).assign(**unit)
        scores_by_metric = dict(list(scores.groupby("metric", sort=False)))
        fits = next(iter(scores_by_metric.values()))
        fits = fits.drop(columns=METRIC_COLUMNS, errors="ignore")
        fits["note"] = fits.pop("note")  # the metrics are the columns after this one
        return fits.assign(
            **{str(name): rows.value.array for name, rows in scores_by_metric.items()}
        )

    def _run_unit_cached(self, unit: dict[Any, Any], code_fingerprint: str) -> pd.DataFrame:
        """Cache ``_run_unit`` on disk, so that an interrupted study resumes."""
        path = CACHE / f"{self.name}-{compute_fingerprint(code_fingerprint, unit)}.unit"
        content = read_cache_entry(path)
        if content is None:
            content = pickle.dumps(self._run_unit(unit))
            write_cache_entry(path, content)
        return pd.DataFrame(pickle.loads(content))

    def recompute(self) -> None:
        """Run every unit and store the scores, with the versions that made them."""
        units = self.units.to_dict("records")
        CACHE.mkdir(parents=True, exist_ok=True)
        # Study and compute_fingerprint bring in the source of their packages.
        code_fingerprint = compute_fingerprint(self.run, Study, compute_fingerprint, get_versions())
        tasks = (delayed(self._run_unit_cached)(unit, code_fingerprint) for unit in units)
        unit_scores = Parallel(-1, return_as="generator", batch_size=1)(tasks)
        table = pd.concat(tqdm(unit_scores, self.name, len(units), mininterval=5))
        table.round(dict.fromkeys(_get_metric_columns(table), 6)).to_csv(
            self.path, index=False, compression={"method": "gzip", "mtime": 0}
        )
        self.environment_path.write_text(json.dumps(_get_environment(), indent=2) + "\n")

    def load_scores(self) -> pd.DataFrame:
        """The stored scores, tidy. ``make studies`` sets HELPERS_STUDIES to recompute them."""
        if {"all", self.name} & set(os.environ.get("HELPERS_STUDIES", "").split()):
            self.recompute()
        return _melt_scores(self._read_stored())

    def _read_stored(self) -> pd.DataFrame:
        table = pd.read_csv(self.path, converters={"note": str})
        stored = table.reindex(columns=self.units.columns).drop_duplicates()
        if stored.to_numpy().tolist() != self.units.to_numpy().tolist():
            raise ValueError(f"{self.path} holds another design. Run `make studies`.")
        return table

    def refit(self, stratify: str | None = None, n_units: int = 1, **fixed_factors: Any) -> None:
        """Refit ``n_units`` random units per value of the factor ``stratify``, and compare them.

        Factors given by keyword are held at those values, to spare time and downloads.
        """
        units = self.units
        for factor, value in fixed_factors.items():
            units = units[units[factor] == value]
        strata = pd.factorize(units[stratify])[0] if stratify else np.zeros(len(units), dtype=int)
        sample = units.iloc[
            sample_stratified(strata, np.full(strata.max() + 1, n_units), make_rng(0))
        ]
        refitted_scores = _melt_scores(
            pd.concat(self._run_unit(unit) for unit in sample.to_dict("records"))
        )
        stored = _melt_scores(self._read_stored().merge(sample))
        is_same_missing = refitted_scores.value.isna().equals(stored.value.isna())
        if not refitted_scores.metric.equals(stored.metric) or not is_same_missing:
            raise RefitMismatchError(
                f"{self.path} holds other fits or metrics. Run `make studies`."
            )
        differences = (refitted_scores.value - stored.value).abs()
        stored_environment = json.loads(self.environment_path.read_text())
        environment = _get_environment()
        is_same_environment = all(
            stored_environment[name] == environment[name]
            for name in environment
            if name != "python"
        )
        difference = differences.max() if is_same_environment else differences.mean()
        tolerance = MAX_DIFFERENCE if is_same_environment else MAX_MEAN_DIFFERENCE
        size_columns = refitted_scores.columns.intersection(["n_train", "n_test"])
        is_same_size = np.array_equal(refitted_scores[size_columns], stored[size_columns])
        if difference > tolerance or (is_same_environment and not is_same_size):
            raise RefitMismatchError(
                f"{self.path} is out of date: refitted scores differ by up to "
                f"{differences.max():.2g}. Run `make studies`."
            )
        libraries = ", ".join(f"{name} {version}" for name, version in stored_environment.items())
        print(f"Refitted {differences.count():,} scores; they agree with the stored ones.")
        print(f"Stored with {libraries}.")
        if not is_same_environment:
            print(f"With the versions here, they differ by {differences.mean():.4f} on average.")


def load_scores(name: str) -> pd.DataFrame:
    """The tidy scores of a study that another chapter defines and checks."""
    return _melt_scores(pd.read_csv(RESULTS / f"{name}.csv.gz", converters={"note": str}))


def _get_metric_columns(table: pd.DataFrame) -> list[str]:
    return list(table.loc[:, "note":].columns[1:])


def _melt_scores(table: pd.DataFrame) -> pd.DataFrame:
    return table.melt(list(table.loc[:, :"note"]), _get_metric_columns(table), var_name="metric")
