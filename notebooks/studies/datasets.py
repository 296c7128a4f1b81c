"""The public data sets of the book, from pinned addresses and with checksums.

With the variable ``HELPERS_DATA`` set to a directory, files are read there and never downloaded.
"""

import gzip
import os
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pooch
import requests
from numpy.typing import NDArray

HOST = "https://raw.githubusercontent.com/"
RETRIES = 2
TIMEOUT = 5, 15  # seconds to wait for each of the host's addresses to connect, and then for data
RETRY_DELAY = 60  # seconds before an unreachable host is requested again
REGISTRY = pd.read_csv(Path(__file__).with_name("registry.csv"), index_col="file")

_unreachable_until: dict[str, float] = {}


class DataUnavailableError(FileNotFoundError):
    """A data file is missing and cannot be downloaded. A test that raises this is skipped."""


def _request_file(url: str, file: str, fetcher: pooch.Pooch) -> None:
    """Download once. A timeout raises the built-in TimeoutError, which pooch does not retry."""
    try:
        pooch.HTTPDownloader(timeout=TIMEOUT)(url, file, fetcher)
    except requests.Timeout as error:
        raise TimeoutError(f"{HOST} does not answer") from error


def _download_file(url: str, sha256: str, path: Path) -> None:
    if time.monotonic() < _unreachable_until.get(HOST, -np.inf):
        raise ConnectionError(f"{HOST} could not be reached just now; try again in a minute")
    registry, urls = {path.name: sha256}, {path.name: url}
    fetcher = pooch.Pooch(path.parent, HOST, registry, urls, retry_if_failed=RETRIES)
    try:
        fetcher.fetch(path.name, downloader=_request_file)
    except (TimeoutError, requests.ConnectionError):
        _unreachable_until[HOST] = time.monotonic() + RETRY_DELAY
        raise


def fetch_file(file: str) -> Path:
    """Return the path of a registered file, downloading it if necessary.

    Raises DataUnavailableError if that fails, and ValueError if a local copy has another checksum.
    """
    url, sha256 = HOST + str(REGISTRY.at[file, "address"]), str(REGISTRY.at[file, "sha256"])
    data_directory = os.environ.get("HELPERS_DATA")
    path = Path(data_directory or pooch.os_cache("splitting-imbalanced-data")).expanduser() / file
    message = f"{file} is missing. Download {url} and save it as {path}"
    if path.exists():
        if (checksum := pooch.file_hash(str(path))) != sha256:
            raise ValueError(
                f"{path} has the checksum {checksum}, not {sha256}. Replace it with {url}"
            )
    elif data_directory:
        raise DataUnavailableError(message)
    else:
        try:
            _download_file(url, sha256, path)
        except (OSError, ValueError) as error:  # the latter for other content, such as a login page
            raise DataUnavailableError(f"{message} (the download failed: {error})") from error
    return path


def describe_missing(datasets: list[str]) -> list[str]:
    """Return, for each unavailable data set, the error message for its first missing file."""
    messages = []
    for dataset in datasets:
        files = REGISTRY.groupby("dataset").get_group(dataset).index
        try:
            for file in files:
                fetch_file(file)
        except DataUnavailableError as error:
            note = f" ({dataset} has {len(files)} files: see notebooks/studies/registry.csv)"
            messages.append(f"{error}{note if len(files) > 1 else ''}")
    return messages


def load_customers() -> tuple[pd.DataFrame, "pd.Series[Any]"]:
    """Ten raw features and the segment of each customer in Khan's experiments."""
    X = pd.read_csv(fetch_file("Train.csv"))
    return X, X.pop("Segmentation")


def load_laribi() -> pd.DataFrame:
    """The ``target`` and the patient (``groupID``) of each synthetic hospital visit."""
    return pd.read_csv(fetch_file("Laribi2024.csv"))


def load_higgs_sample() -> tuple[NDArray[Any], NDArray[Any]]:
    """Features and labels of LightGBM's Higgs sample."""
    table = np.loadtxt(fetch_file("binary.train"))
    return table[:, 1:], table[:, 0].astype(int)


def _read_idx(content_type: str, header_size: int) -> NDArray[np.uint8]:
    files = (fetch_file(f"{subset}-{content_type}-ubyte.gz") for subset in ("train", "t10k"))
    contents = b"".join(gzip.decompress(file.read_bytes())[header_size:] for file in files)
    return np.frombuffer(contents, np.uint8)


def load_mnist() -> tuple[NDArray[Any], NDArray[Any]]:
    """MNIST's 70,000 images, averaged down to 14 x 14 pixels between 0 and 1, and their digits."""
    pixels = _read_idx("images-idx3", header_size=16).reshape(-1, 14, 2, 14, 2)
    X = pixels.mean(axis=(2, 4)).reshape(-1, 14 * 14) / 255
    return X, _read_idx("labels-idx1", header_size=8).astype(int)
