"""Cache keys that change whenever a score could.

A pickle names a class or function but omits its code, so editing a learner would leave a plain
hash unchanged. Here installed code is hashed by its name and version, and user code by its bytecode
and the values that it references.
"""

import re
import sys
from functools import cache, cached_property, reduce
from pickle import PicklingError
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import pandas as pd
from joblib.hashing import NumpyHasher

from ..validation import InvalidInputError
from .versions import LIBRARIES, PYTHON, get_package_name, identify_package

# Code that uses one of these can reach a global value by a name in a string: "a > @K" reaches K.
DYNAMIC_LOOKUPS = {"eval", "exec", "globals", "query"}


def _list_functions(obj: Any) -> list[FunctionType]:
    """The function itself, or a class's methods, as loaded, which may predate their file."""
    members = vars(obj).values() if isinstance(obj, type) else [obj]
    return [member for member in members if isinstance(member, FunctionType)]


def _collect_names(code: CodeType) -> set[str]:
    nested_names = (
        _collect_names(constant) for constant in code.co_consts if isinstance(constant, CodeType)
    )
    return set(code.co_names).union(*nested_names)


def _is_created_at_runtime(obj: Any) -> bool:
    """Whether ``obj`` is a lambda or closure that its qualified name does not resolve to."""
    if not isinstance(obj, FunctionType) or "<" not in obj.__code__.co_qualname:
        return False  # neither "<lambda>" nor among a function's "<locals>"
    path = obj.__qualname__.split(".")
    module: Any = sys.modules.get(obj.__module__)
    return reduce(lambda owner, name: getattr(owner, name, None), path, module) is not obj


def _get_definition_state(obj: Any) -> Any:
    """The state that determines the behaviour of a user-defined function, class or module."""
    if isinstance(obj, FunctionType):
        global_values = [obj.__globals__.get(name) for name in sorted(_collect_names(obj.__code__))]
        closure_values = [cell.cell_contents for cell in obj.__closure__ or ()]
        return (
            obj.__code__,
            obj.__defaults__,
            obj.__kwdefaults__,
            global_values,
            closure_values,
            vars(obj),
        )
    members = {name: value for name, value in vars(obj).items() if _affects_behavior(name, value)}
    return getattr(obj, "__bases__", ()), members


def _affects_behavior(name: str, member: Any) -> bool:
    """Whether a member of a class or module is more than interpreter metadata."""
    if name.startswith(("_abc_", "__annotate")):
        return False
    is_special = name.startswith("__") and name.endswith("__")
    return not is_special or callable(member) or isinstance(member, classmethod)


def _get_table_state(obj: "pd.DataFrame | pd.Series[Any]") -> Any:
    """A table's values. Its pickle is unstable, since it includes pandas' internal caches."""
    if isinstance(obj, pd.DataFrame):
        return [column for _, column in obj.items()]
    is_text = pd.api.types.infer_dtype(obj) == "string"  # which is slow to pickle
    values = pd.util.hash_pandas_object(obj) if is_text else obj
    categories = np.asarray(getattr(obj.dtype, "categories", []))
    return obj.name, repr(obj.dtype), categories, np.asarray(values), np.asarray(obj.index)


class _CodeHasher(NumpyHasher):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("sha1")
        self.visited: dict[int, int] = {}
        self.identify_package = cache(identify_package)
        self.strings: set[str] = set()
        self.namespaces: list[dict[str, Any]] = []  # of the functions that use DYNAMIC_LOOKUPS

    def digest(self, objects: Any) -> str:
        """Record the objects, then each global value that a string in them may name."""
        digest = self.hash(objects)
        hashed_references: set[tuple[int, str]] = set()
        while references := sorted(self._find_string_references() - hashed_references):
            hashed_references.update(references)
            digest = self.hash([(name, self.namespaces[index][name]) for index, name in references])
        return str(digest)

    def _find_string_references(self) -> set[tuple[int, str]]:
        if not self.namespaces:
            return set()
        words = set(re.findall(r"\w+", " ".join(self.strings)))
        return {
            (index, name)
            for index, namespace in enumerate(self.namespaces)
            for name in words & namespace.keys()
            if _affects_behavior(name, None)
        }

    def save(self, obj: Any) -> None:
        if isinstance(obj, str):
            self.strings.add(obj)
        surrogate = self._get_surrogate(obj)
        super().save(obj if surrogate is None else (b"stand-in", surrogate))

    def _get_surrogate(self, obj: Any) -> Any:
        """What to record in place of ``obj``; None to pickle it as usual."""
        if isinstance(obj, pd.DataFrame | pd.Series):
            return _get_table_state(obj)
        if isinstance(obj, CodeType):  # its names as bytes, to keep them out of self.strings
            names = repr((obj.co_names, obj.co_varnames)).encode()
            return obj.co_code, obj.co_exceptiontable, obj.co_consts, names
        # To sort a set or a dict's keys, joblib would replace each function by a plain hash.
        if isinstance(obj, set | frozenset) and any(map(callable, obj)):
            return sorted(obj, key=lambda member: getattr(member, "__qualname__", repr(member)))
        if isinstance(obj, dict) and any(map(callable, obj)):
            return list(obj.items())
        if isinstance(obj, frozenset):  # its order changes from one process to the next
            return set(obj)
        if isinstance(obj, MethodType):
            return obj.__func__, obj.__self__
        if isinstance(obj, property):
            return obj.fget, obj.fset
        if isinstance(obj, cached_property):
            return (obj.func,)
        is_cached_function = hasattr(type(obj), "cache_info") and hasattr(obj, "__wrapped__")
        if is_cached_function or isinstance(obj, staticmethod | classmethod):
            return (obj.__wrapped__,)
        if isinstance(obj, type | FunctionType | ModuleType):
            return self._get_definition_surrogate(obj)
        return None

    def _get_definition_surrogate(self, obj: Any) -> Any:
        """What to record for a class, function or module."""
        module = obj.__name__ if isinstance(obj, ModuleType) else obj.__module__
        name = f"{module}.{getattr(obj, '__qualname__', '')}".encode()
        package = get_package_name(module)
        functions = _list_functions(obj)
        # functools.wraps can give a user function a library's name, but not its globals.
        defining_packages = {
            get_package_name(function.__globals__.get("__name__")) for function in functions
        }
        package_id = self.identify_package(package)
        is_installed = package_id and all(map(self.identify_package, defining_packages))
        if is_installed and not _is_created_at_runtime(obj):
            is_versioned = package in LIBRARIES or package_id == PYTHON
            return (
                name,
                package_id,
                None if is_versioned else [function.__code__ for function in functions],
            )
        if id(obj) in self.visited:
            return name, self.visited[id(obj)]
        self.visited[id(obj)] = len(self.visited)
        uses_lookup = isinstance(obj, FunctionType) and DYNAMIC_LOOKUPS & _collect_names(
            obj.__code__
        )
        if uses_lookup and not any(obj.__globals__ is namespace for namespace in self.namespaces):
            self.namespaces.append(obj.__globals__)
        return name, package_id, _get_definition_state(obj)


def compute_fingerprint(*objects: Any) -> str:
    """A digest of data, learners and functions, the same in every process."""
    try:
        return _CodeHasher().digest(objects)
    except (TypeError, PicklingError) as error:
        raise InvalidInputError(
            f"cache_dir requires a learner and data that can be hashed ({error}). Keep such "
            "objects out of the learner's code, or leave out cache_dir."
        ) from error
