import ast
import subprocess
import sys
from collections import Counter
from importlib.util import resolve_name

import pytest

from scripts.chapters import ROOT

LAYERS = """stored_names validation files splitting tables models running evaluation plots published
own_data studies"""
RANK = {name: rank for rank, name in enumerate(LAYERS.split())}
FILES = sorted((ROOT / "helpers").rglob("*.py"))


def find_upward_imports(source, package, layer):
    """The layers above this one that the source imports, relatively or not."""
    modules = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            parent = resolve_name("." * node.level + (node.module or ""), package)
            modules += [f"{parent}.{alias.name}" for alias in node.names]
    project_modules = [
        module for module in modules if module.split(".")[0] in ("helpers", "studies")
    ]
    # The top of the package leads to every layer of it.
    layers = [module.removeprefix("helpers.").split(".")[0] for module in project_modules]
    return [name for name in layers if RANK.get(name, RANK["own_data"]) > RANK[layer]]


def test_layers_no_upward_imports():
    for file in FILES:
        parts = file.relative_to(ROOT).with_suffix("").parts
        layer = "own_data" if parts[1] == "__init__" else parts[1]
        assert find_upward_imports(file.read_text("utf-8"), ".".join(parts[:-1]), layer) == [], file


@pytest.mark.parametrize(
    "line",
    [
        "from ..models.metadata_routing import index_rows",
        "from .. import models",
        "from helpers.models import metadata_routing",
        "from helpers import score_model",
        "import helpers.models.metadata_routing",
        "import studies",
    ],
)
def test_find_upward_imports_detects_every_syntax(line):
    assert find_upward_imports(line, "helpers.splitting", "splitting")


def test_class_and_type_names_unique():
    names = Counter(
        node.name if isinstance(node, ast.ClassDef) else node.target.id
        for file in [*FILES, *(ROOT / "notebooks/studies").glob("*.py")]
        for node in ast.parse(file.read_text("utf-8")).body
        if isinstance(node, ast.ClassDef | ast.AnnAssign)
    )
    assert [name for name, count in names.items() if count > 1] == []


@pytest.mark.slow
def test_holdout_split_does_not_import_upper_layers():
    forbidden = {"plotnine", "matplotlib", "IPython", "helpers.published", "studies"}
    forbidden |= {"helpers.own_data", "openpyxl", "python_calamine", "pyarrow.parquet"}
    script = f"""
import sys, helpers
helpers.holdout_split([0, 1] * 10)
print(sorted({forbidden} & set(sys.modules)), "read_table" in dir(helpers))
print(helpers.own_data.choice.Choice.__name__, helpers.read_table.__name__)
"""
    stdout = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True)
    assert stdout == "[] True\nChoice read_table\n"
