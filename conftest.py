"""Seed every test, skip those whose data is unavailable, and let CI turn skips into failures."""

import gc
import json
import os
import random
from functools import cache

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from studies import datasets

gc.set_threshold(100_000)  # collect seldom: the libraries hold very many objects
os.environ["TQDM_DISABLE"] = "1"
os.environ.pop("HELPERS_STUDIES", None)
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def seed_randomness(seed):
    """Seed the global generators, and the entropy that NumPy draws for ``default_rng(None)``."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    np.random.bit_generator.randbits = random.Random(seed).getrandbits


def pytest_configure(config):
    seed_randomness(config.getoption("--seed"))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    seed_randomness(item.config.getoption("--seed"))


def pytest_addoption(parser):
    parser.addoption("--seed", type=int, default=0, help="seed whatever a test leaves unseeded")
    parser.addoption("--no-skips", action="store_true", help="fail any test that would be skipped")


@cache
def read_downloads(notebook):
    return json.loads(notebook.read_bytes())["metadata"].get("downloads", [])


def pytest_collection_modifyitems(items):
    describe_missing = cache(lambda *names: datasets.describe_missing(list(names)))
    for item in items:
        if item.path.suffix == ".ipynb" and (
            messages := describe_missing(*read_downloads(item.path))
        ):
            item.add_marker(pytest.mark.skip(reason=messages[0]))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    if call.excinfo and call.excinfo.errisinstance(datasets.DataUnavailableError):
        reason = str(call.excinfo.value)
        call.excinfo = pytest.CallInfo.from_call(lambda: pytest.skip(reason), call.when).excinfo
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"Skips are not allowed: {report.longrepr}"
    return report
