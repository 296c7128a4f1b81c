"""A cache key is stable for the same code and data, and changes with any edit."""

import shutil
import subprocess
import sys
from pathlib import Path
from types import ModuleType

import pandas as pd
import pytest

import helpers
import studies
from helpers.running.fingerprint import compute_fingerprint

CELL_SOURCE = """
from functools import cache, cached_property
from math import floor as rounded
from sklearn.preprocessing import scale as scaled
DEEP = 1
def make_closure(enclosed):
    return lambda: enclosed
closure = make_closure(2)
@cache
def get_cached():
    return 3
class Base:
    def inherited(self):
        return 4
class Custom(Base):
    limit: int = 5
    def __call__(self, default=6, *, keyword=7):
        return [DEEP for _ in "a"], closure(), get_cached(), rounded, scaled, self in {"p", "q"}
    @staticmethod
    def static():
        return 8
    @cached_property
    def lazy(self):
        return 9
"""
EDITS = [(digit, "0") for digit in "123456789"]
EDITS += [("floor", "ceil"), ("import scale", "import normalize"), ('"q"', '"r"')]


def fingerprint_source(source):
    exec(source, namespace := {"__name__": "__main__"})
    return compute_fingerprint(namespace["Custom"]())


@pytest.mark.parametrize("edit", EDITS)
def test_compute_fingerprint_changes_with_any_code_edit(edit):
    assert (
        fingerprint_source(CELL_SOURCE)
        == fingerprint_source("\n" + CELL_SOURCE)
        != fingerprint_source(CELL_SOURCE.replace(*edit))
    )


PRELUDE = """
import functools, math, types
import numpy as np, pandas as pd
from sklearn.preprocessing import scale
from sklearn.utils import deprecated
K = 1
def custom(X):
    return K
"""
INDIRECT_REFERENCES = {  # each makes a step that depends on K
    "eval": 'step = lambda X: X.eval("a > @K")',
    "query": 'step = lambda X: X.query("a > @K")',
    "pandas.eval": 'step = lambda X: pd.eval("X.a > K")',
    "built-in eval": 'step = lambda X: eval("custom(X)")',
    "globals": 'step = lambda X: globals()["custom"](X)',
    "rule in a global": 'RULE = "a > @K"\nstep = lambda X: X.eval(RULE)',
    "rule as an argument": 'step = functools.partial(lambda X, by: X.eval(by), by="@custom(a)")',
    "rule in a rule": 'inner = lambda X: X.eval("@K")\nstep = lambda X: eval("inner(X)")',
    "named as a library's": "step = functools.wraps(scale)(custom)",
    "named as Python's": "step = functools.wraps(math.log)(custom)",
    "wrapped by a library": "step = deprecated()(functools.wraps(scale)(custom))",
    "class named as a library's": 'step = type("A", (), {"f": custom, "__module__": "sklearn"})',
    "bound by hand": "step = types.MethodType(custom, np.arange(2))",
    "in a set": "step = {custom, scale}",
    "as a key": "step = {custom: 0, scale: 0}",
    "special static method": "class step:\n    __call__ = staticmethod(custom)",
}


@pytest.mark.parametrize("case", INDIRECT_REFERENCES)
def test_compute_fingerprint_follows_indirect_references(case):
    def fingerprint_step(source):
        exec(source, namespace := {"__name__": "__main__"})
        return compute_fingerprint(namespace["step"])

    source = PRELUDE + INDIRECT_REFERENCES[case]
    assert fingerprint_step(source) == fingerprint_step(f"{source}\nunrelated = 5")
    assert fingerprint_step(source) != fingerprint_step(source.replace("K = 1", "K = 2"))


def test_compute_fingerprint_ignores_strings_without_dynamic_lookup():
    exec('age = 1\nstep = lambda X: X["age"]', namespace := {"__name__": "__main__"})
    original_fingerprint = compute_fingerprint(namespace["step"])
    namespace["age"] = 2
    assert compute_fingerprint(namespace["step"]) == original_fingerprint


KEYS_SCRIPT = """
import sys
from sklearn.naive_bayes import GaussianNB
for _ in sys.stdin:  # at each request, reimport the project's packages
    for name in [name for name in sys.modules if name.startswith(("helpers", "studies"))]:
        del sys.modules[name]
    from helpers import with_strategy
    from helpers.running.fingerprint import compute_fingerprint
    from studies.store import Study
    model = with_strategy(GaussianNB(), "balanced")
    print(compute_fingerprint(model), compute_fingerprint(Study, compute_fingerprint), flush=True)
"""


@pytest.mark.slow
def test_compute_fingerprint_project_packages_hashed_by_syntax_tree(tmp_path):
    package = tmp_path / "helpers"
    shutil.copytree(Path(helpers.__file__).parent, package)
    shutil.copytree(Path(studies.__file__).parent, tmp_path / "studies")

    def apply_edits(*edits):
        """Prepend each line to its file, and return whether the fit and the study keys changed."""
        for file, line in edits:
            file.write_text(line + file.read_text("utf-8"), "utf-8")
        print(file=process.stdin, flush=True)
        keys.append(process.stdout.readline().split())
        return [old_key != new_key for old_key, new_key in zip(keys[-2], keys[-1], strict=True)]

    keys = [(None, None)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", KEYS_SCRIPT], cwd=tmp_path, **pipes) as process:
        apply_edits()
        comments = [(file, "# A comment.\n\n") for file in tmp_path.rglob("*.py")]
        assert apply_edits(*comments) == [False, False]
        assert apply_edits((tmp_path / "studies/benchmark_folds.py", "EDITED = 1\n")) == [
            False,
            True,
        ]
        assert apply_edits((tmp_path / "studies/sets.csv", "edited")) == [False, True]
        assert apply_edits((package / "validation.py", "EDITED = 1\n")) == [True, True]
    fresh_output = subprocess.check_output(
        [sys.executable, "-c", KEYS_SCRIPT], cwd=tmp_path, input="\n", text=True
    )
    assert fresh_output.split() == keys[-1]


def test_compute_fingerprint_changes_with_any_table_edit():
    categories = [f"code{i}" for i in range(300)]  # of which pandas prints only the first and last
    table = pd.DataFrame({"a": pd.Categorical(categories[:2], categories), "b": [1, 2]})
    tables = [
        table,
        table.set_axis([5, 6]),
        table.rename(columns={"b": "c"}),
        table.astype({"b": "Int64"}),
        table.assign(a=table.a.cat.rename_categories({"code150": "other"})),
    ]
    assert len(set(map(compute_fingerprint, tables))) == len(tables)


PACKAGE_SOURCE = """
def function():
    return 1
def make_closure(enclosed):
    return lambda: enclosed
class Custom:
    def method(self):
        return 1
"""


@pytest.fixture
def installed_package(tmp_path, monkeypatch):
    """Load a source as an installed package, whose files stay as they are."""
    (directory := tmp_path / "site-packages" / "mine").mkdir(parents=True)
    (directory / "__init__.py").write_text(PACKAGE_SOURCE)

    def load_module(source=PACKAGE_SOURCE):
        module = ModuleType("mine")
        module.__file__ = str(directory / "__init__.py")
        monkeypatch.setitem(sys.modules, "mine", module)
        exec(source, vars(module))
        return module

    return directory, load_module


@pytest.mark.parametrize("name", ["function", "Custom"])
def test_compute_fingerprint_installed_package_files_version_and_loaded_code(
    installed_package, name
):
    directory, load_module = installed_package
    keys = [compute_fingerprint(getattr(load_module(), name))]
    assert compute_fingerprint(getattr(load_module(), name)) == keys[0]
    for source in PACKAGE_SOURCE.replace("1", "2"), PACKAGE_SOURCE + "__version__ = '2'":
        keys.append(compute_fingerprint(getattr(load_module(source), name)))
    (directory / "other.py").write_text("changed = True")
    assert len({*keys, compute_fingerprint(getattr(load_module(), name))}) == 4


def test_compute_fingerprint_includes_closure_of_installed_function(installed_package):
    make_closure = installed_package[1]().make_closure
    assert (
        compute_fingerprint(make_closure(1))
        == compute_fingerprint(make_closure(1))
        != compute_fingerprint(make_closure(2))
    )
