"""Identify the installed code that a score depends on."""

import ast
import sys
import sysconfig
from functools import cache
from hashlib import sha1
from importlib import import_module
from pathlib import Path

LIBRARIES = ["numpy", "scipy", "pandas", "sklearn", "imblearn"]
PROJECT_PACKAGES = ["helpers", "studies"]
PYTHON = "python"


def get_versions() -> dict[str, str]:
    """The versions of Python and of the libraries that every score depends on."""
    versions = {name: import_module(name).__version__ for name in LIBRARIES}
    return {PYTHON: sys.version.split()[0], **versions}


def get_package_name(module: str | None) -> str:
    """The package that a module is released with."""
    return (module or "").partition(".")[0]


@cache
def _hash_syntax_tree(source: bytes) -> bytes:
    """A digest of source code without its comments and layout."""
    return sha1(ast.dump(ast.parse(source)).encode()).digest()


def _hash_package_source(directory: Path) -> str:
    """A digest of the code and CSV files of a package that is edited in place."""
    digest = sha1()
    for file in sorted([*directory.rglob("*.py"), *directory.rglob("*.csv")]):
        content = file.read_bytes()
        digest.update(_hash_syntax_tree(content) if file.suffix == ".py" else content)
    return digest.hexdigest()


def identify_package(package: str) -> str | None:
    """The version or digest of an installed package; None for a script or a notebook."""
    if package in LIBRARIES:
        return str(import_module(package).__version__)
    if package in PROJECT_PACKAGES:
        return _hash_package_source(Path(import_module(package).__path__[0]))
    if package == "__main__":
        return None
    module = sys.modules.get(package)
    file = Path(getattr(module, "__file__", None) or "")
    if {"site-packages", "dist-packages"} & set(file.parts):
        files = sorted(file.parent.rglob("*.py")) if file.stem == "__init__" else [file]
        digest = sha1(b"".join(path.read_bytes() for path in files))
        return f"{getattr(module, '__version__', '')} {digest.hexdigest()}"
    is_stdlib = not file.name or file.is_relative_to(sysconfig.get_path("stdlib"))
    return PYTHON if package in sys.stdlib_module_names and is_stdlib else None
