"""Find, compare and execute the chapters."""

import os
import re
import subprocess
import sys
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path

import jupytext
import nbformat
from joblib import Parallel, delayed
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from nbformat import NotebookNode

from studies import datasets

ROOT = Path(__file__).resolve().parent.parent
NOTEBOOK_DIRECTORY = ROOT / "notebooks"
CACHE = ROOT / ".cache" / "chapters"
SOURCES = sorted(NOTEBOOK_DIRECTORY.glob("*.py"))
FAILED_CHECKS = {"RefitMismatchError", "AssertionError"}  # either may be due to rounding


def describe_missing_data(source: Path) -> list[str]:
    """Return an error message for each unavailable data set in the chapter's header."""
    return datasets.describe_missing(jupytext.read(source).metadata.get("downloads", []))


def is_pair_stale(source: Path) -> bool:
    """Whether the cells of a .py and its .ipynb differ. ``jupytext --diff`` exits 0 on drift."""

    def read_cells(path: Path) -> list[tuple[object, ...]]:
        return [
            (cell.cell_type, cell.source, cell.metadata.get("tags"), cell.metadata.get("mystnb"))
            for cell in jupytext.read(path).cells
        ]

    return read_cells(source) != read_cells(source.with_suffix(".ipynb"))


def list_packaged_files() -> list[Path]:
    """The files that go into the wheel: both packages, and the stored scores."""
    directories = ROOT / "helpers", NOTEBOOK_DIRECTORY / "studies", NOTEBOOK_DIRECTORY / "results"
    files = (file for directory in directories for file in directory.rglob("*"))
    return sorted(file for file in files if file.is_file() and file.suffix != ".pyc")


def _hash_dependencies() -> bytes:
    """A digest of all that a chapter's outputs depend on, besides its own cells."""
    digest = sha256(sys.prefix.encode() + (ROOT / "requirements.txt").read_bytes())
    for file in list_packaged_files():
        digest.update(file.name.encode() + file.read_bytes())
    return digest.digest()


def _execute_chapter(source: Path, reuse: bool, strict: bool) -> NotebookNode | str:
    key = sha256(_hash_dependencies() + source.read_bytes()).hexdigest()[:16]
    cached = CACHE / f"{source.stem}-{key}.ipynb"
    if reuse and cached.exists():
        return nbformat.read(cached, 4)
    print(f"Executing {source.name}", flush=True)
    notebook = jupytext.read(source)
    client = NotebookClient(
        notebook,
        kernel_name="python3",
        timeout=None,
        record_timing=False,
        resources={"metadata": {"path": NOTEBOOK_DIRECTORY}},
        extra_arguments=["--IPKernelApp.log_level=ERROR"],
    )
    try:
        client.execute(env={**os.environ, "TQDM_DISABLE": "1", "HELPERS_STUDIES": ""})
    except CellExecutionError as error:
        if strict or error.ename not in FAILED_CHECKS:
            raise
        return f"a check failed on this machine: {error.evalue}"
    notebook.metadata.language_info = {"name": "python", "pygments_lexer": "ipython3"}
    for index, cell in enumerate(notebook.cells):
        cell.id = f"cell-{index}"  # random ids would make every refresh a large diff
        cell.metadata.pop("lines_to_next_cell", None)
    CACHE.mkdir(parents=True, exist_ok=True)
    for stale_file in CACHE.glob(f"{source.stem}-*"):
        stale_file.unlink()
    nbformat.write(notebook, cached)
    return notebook


def execute_chapters(
    sources: Iterable[Path], *, reuse: bool, strict: bool = True
) -> dict[Path, NotebookNode | str]:
    """Run chapters from their .py, two at a time. With ``reuse``, unchanged ones are not rerun.

    Unless ``strict``, a chapter whose check of a result fails gives a message, not a notebook.
    """
    sources = list(sources)
    results = Parallel(2, batch_size=1)(
        delayed(_execute_chapter)(s, reuse, strict) for s in sources
    )
    return dict(zip(sources, results, strict=True))


def find_study_chapters(sources: Iterable[Path], names: list[str]) -> list[Path]:
    """The chapters that hold the named studies; ``all`` names every study."""
    studies_by_source = {
        s: set(re.findall(r'Study\(\s*"([^"]+)"', s.read_text("utf-8"))) for s in sources
    }
    known_names = set().union(*studies_by_source.values())
    if not names or set(names) - known_names - {"all"}:
        raise ValueError(
            f"STUDIES must be all, or names from {', '.join(sorted(known_names))}; "
            f"got {' '.join(names)!r}."
        )
    return [
        source
        for source in studies_by_source
        if studies_by_source[source] & (known_names if "all" in names else set(names))
    ]


def recompute_studies(source: Path) -> None:
    """Run a chapter as a script, so that its studies show their progress in the terminal."""
    subprocess.run(
        [sys.executable, source], cwd=NOTEBOOK_DIRECTORY, check=True, stdout=subprocess.DEVNULL
    )
