import os
import subprocess
import sys
from hashlib import sha256
from threading import Event

import pandas as pd
import pytest

from scripts.chapters import ROOT
from studies import datasets

from ..serving import SilentRequestHandler, serve

CONTENT = b"a,b\n1,2\n"


@pytest.fixture
def served_file(tmp_path, monkeypatch):
    """A registry of one file, a loopback server for it, and an empty download cache."""
    (served_directory := tmp_path / "served").mkdir()
    entry = {"dataset": "toy", "address": "toy.csv", "sha256": sha256(CONTENT).hexdigest()}
    monkeypatch.setattr(datasets, "REGISTRY", pd.DataFrame(entry, index=["sub/toy.csv"]))
    monkeypatch.setattr(datasets.pooch, "os_cache", lambda name: tmp_path / "cache")
    monkeypatch.setattr(datasets.pooch.core.time, "sleep", lambda seconds: None)
    monkeypatch.setattr(datasets, "_unreachable_until", {})
    monkeypatch.delenv("HELPERS_DATA", raising=False)
    with serve(served_directory) as url:
        monkeypatch.setattr(datasets, "HOST", url)
        yield served_directory / "toy.csv"


def test_fetch_file_downloads_once(served_file):
    served_file.write_bytes(CONTENT)
    assert datasets.fetch_file("sub/toy.csv").read_bytes() == CONTENT
    served_file.unlink()
    assert datasets.describe_missing(["toy"]) == []


def test_describe_missing_failed_download_names_path(served_file, tmp_path):
    (message,) = datasets.describe_missing(["toy"])
    assert f"save it as {tmp_path / 'cache/sub/toy.csv'}" in message and "404" in message


def test_fetch_file_retries_failed_request(served_file, monkeypatch):
    served_file.write_bytes(CONTENT)
    responses = iter([lambda handler: handler.send_error(503), SilentRequestHandler.do_GET])
    monkeypatch.setattr(SilentRequestHandler, "do_GET", lambda handler: next(responses)(handler))
    assert datasets.fetch_file("sub/toy.csv").read_bytes() == CONTENT


@pytest.mark.parametrize("retry_delay", [60, 0], ids=["within_delay", "after_delay"])
@pytest.mark.slow
def test_describe_missing_timeout_delays_next_request(served_file, monkeypatch, retry_delay):
    requests, finished = [], Event()

    def block_request(handler):
        requests.append(handler.path)
        finished.wait(10)

    monkeypatch.setattr(SilentRequestHandler, "do_GET", block_request)
    monkeypatch.setattr(datasets, "TIMEOUT", (5, 0.5))
    monkeypatch.setattr(datasets, "RETRY_DELAY", retry_delay)
    messages = [datasets.describe_missing(["toy"])[0] for _ in range(2)]
    finished.set()
    assert "does not answer" in messages[0]
    assert "save it as" in messages[1]
    assert len(requests) == (1 if retry_delay else 2)


def test_describe_missing_404_does_not_delay_next_request(served_file):
    assert datasets.describe_missing(["toy"])
    served_file.write_bytes(CONTENT)
    assert datasets.describe_missing(["toy"]) == []


def test_describe_missing_wrong_download_not_cached(served_file, tmp_path):
    served_file.write_bytes(b"<html>Please log in</html>")
    assert "does not match" in datasets.describe_missing(["toy"])[0]
    assert not list((tmp_path / "cache/sub").iterdir())


def test_describe_missing_data_directory_is_read_only(served_file, tmp_path, monkeypatch):
    served_file.write_bytes(CONTENT)
    monkeypatch.setenv("HELPERS_DATA", str(data_directory := tmp_path / "mine"))
    assert "sub/toy.csv is missing" in datasets.describe_missing(["toy"])[0]
    assert not data_directory.exists()
    (data_directory / "sub").mkdir(parents=True)
    (data_directory / "sub/toy.csv").write_bytes(b"other")
    with pytest.raises(ValueError, match="has the checksum"):
        datasets.describe_missing(["toy"])
    assert (data_directory / "sub/toy.csv").read_bytes() == b"other"


@pytest.mark.slow
def test_data_unavailable_error_skips_test(tmp_path):
    command = [sys.executable, "-m", "pytest", "tests/published"]
    options = {"cwd": ROOT, "env": {**os.environ, "HELPERS_DATA": str(tmp_path)}, "text": True}
    report = subprocess.check_output(command, **options)
    assert "Train.csv is missing" in report and "2 skipped" in report


@pytest.mark.slow
def test_import_studies_without_ipython_names_extra():
    command = [sys.executable, "-c", "import sys; sys.modules['IPython'] = None; import studies"]
    env = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, [ROOT, ROOT / "notebooks"]))}
    stderr = subprocess.run(command, env=env, capture_output=True, text=True).stderr
    assert 'pip install ".[notebooks]"' in stderr
