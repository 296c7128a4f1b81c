"""Install the package as a user would, away from the checkout and without the book's tools."""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from shutil import copy
from zipfile import ZipFile

import pytest

from scripts.chapters import ROOT, SOURCES, describe_missing_data

pytestmark = pytest.mark.wheel
UV = ROOT / ".tools/bin/uv"
CHECKS = """
from importlib.resources import files
from importlib.util import find_spec
from helpers import published
assert "site-packages" in str(files("helpers")) and (files("helpers") / "py.typed").is_file()
assert not any(map(find_spec, ["jupyter_book", "jupytext", "sphinx", "IPython", "distributed"]))
assert len(published.load_published_table("khan_tables")) == 108
from sklearn.linear_model import LogisticRegression
from helpers import compare_splits, plots, summarize_splits
scores = compare_splits(X, y, {"linear": LogisticRegression()}, repeats=3, metrics=["roc_auc"])
plots.differences(summarize_splits(scores)).save("comparison.png", verbose=False)
"""


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_installed_package_runs_readme_example(origin, tmp_path):
    def run_command(*command):
        subprocess.run(command, cwd=tmp_path, check=True)

    package = f"git+{ROOT.as_uri()}"
    if origin == "wheel":
        run_command(UV, "build", "--quiet", "--out-dir", "dist", ROOT)
        (package,) = tmp_path.glob("dist/*.whl")
    run_command(UV, "venv", "--quiet", "--python", sys.executable, "env")
    run_command(
        UV, "pip", "install", "--quiet", "--python", "env", "-c", ROOT / "requirements.txt", package
    )
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.S)
    run_command(tmp_path / "env/bin/python", "-I", "-c", example + CHECKS)
    assert (tmp_path / "comparison.png").read_bytes().startswith(b"\x89PNG")


def test_installed_kit_runs_downloaded_chapters(tmp_path):
    html_directory = ROOT / "_build/html"
    (kit,) = html_directory.glob("_downloads/*/notebooks-kit.zip")
    with ZipFile(kit) as archive:
        archive.extractall(tmp_path / "kit")
    subprocess.run([UV, "venv", "-q", "--python", sys.executable, tmp_path / "env"], check=True)
    options = ["-q", "--python", tmp_path / "env", "-c", ROOT / "requirements.txt"]
    subprocess.run(
        [UV, "pip", "install", *options, ".[notebooks]"], cwd=tmp_path / "kit", check=True
    )
    (tmp_path / "kit").rename(tmp_path / "gone")
    (downloads := tmp_path / "my downloads").mkdir()
    path = f"{tmp_path / 'env/bin'}{os.pathsep}{os.defpath}"

    def execute_notebook(source):
        notebook = copy(html_directory / f"_sources/notebooks/{source.stem}.ipynb", downloads)
        options = {"cwd": downloads, "env": {**os.environ, "PATH": path, "OMP_NUM_THREADS": "1"}}
        return subprocess.run(
            ["jupyter", "execute", notebook], capture_output=True, text=True, **options
        )

    with ThreadPoolExecutor(2) as pool:
        results = list(
            pool.map(
                execute_notebook,
                [source for source in SOURCES if not describe_missing_data(source)],
            )
        )
    assert results and [result.stderr[-2000:] for result in results if result.returncode] == []
    assert {file.suffix for file in downloads.iterdir()} == {".ipynb"}
