"""The saved model's file. Every later release must open what this one writes."""

import io
import re
import sys
from dataclasses import asdict
from importlib.metadata import version
from itertools import count
from numbers import Real
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd

from ..files import write_atomic
from ..running.versions import get_versions
from ..validation import InvalidInputError
from .settings import Settings, Table

VERSION = 5
# How a pickle spells the versions of pandas and scikit-learn: as the fourth and the fifth of
# "libraries", or, failing those, in an estimator.
VERSION_PATTERNS = [
    ("scikit-learn", rb"_sklearn_version.{2,12}?(\d+\.\d+\.\w+)"),
    ("pandas", rb"libraries(?:.{1,40}?(\d+\.\d+\.\d+)){4}"),
    ("scikit-learn", rb"libraries(?:.{1,40}?(\d+\.\d+\.\d+)){5}"),
]


# Part of the saved model's format: if it is renamed or moved, list it in stored_names.py.
def blank_table(dtypes: dict[str, str], attrs: dict[Any, Any]) -> pd.DataFrame:
    """A frame with no rows, as ``read_table`` takes for ``like``."""
    table = pd.DataFrame({name: np.empty(0, dtype) for name, dtype in dtypes.items()})
    table.attrs = attrs
    return table


class _PortableFrame:
    """Is unpickled as a ``blank_table``. A frame itself would not open under an older pandas."""

    def __init__(self, X: pd.DataFrame) -> None:
        self.X = X

    def __reduce__(self) -> tuple[Any, ...]:
        return blank_table, (self.X.dtypes.map(str).to_dict(), self.X.attrs)


def serialize_model(
    model: Any, table: Table, settings: Settings, learner_names: list[str], **findings: Any
) -> bytes:
    """The file's content: the model, how to read rows for it, what made it, and what was found."""
    gap = settings.gap if isinstance(settings.gap, str | Real | None) else str(settings.gap)
    overrides = {
        "path": settings.path and settings.path.name,
        "gap": gap,
        "rare": table.minority_classes,
        "learners": learner_names,
    }
    content = {
        "libraries": get_versions(),  # first, so that even a damaged file may show them
        "version": VERSION,
        "model": model,
        "read": {"like": _PortableFrame(table.X)},
        "settings": asdict(settings) | overrides,
        **findings,
    }
    file = io.BytesIO()
    joblib.dump(content, file)
    return file.getvalue()


def load_model(path: Path) -> dict[str, Any]:
    """What a file of any version holds. Version 1 has only ``model`` and ``read``."""
    file_bytes = path.read_bytes()
    try:
        content = joblib.load(io.BytesIO(file_bytes))
    except Exception as error:  # a pickle can fail in any way
        content = None
        matches = [
            (name, re.search(pattern, file_bytes, re.S)) for name, pattern in VERSION_PATTERNS
        ]
        if saved_versions := {name: match[1].decode() for name, match in matches if match}:
            requirements = [
                f"{n}=={v} (here {version(n)})"
                for n, v in saved_versions.items()
                if v != version(n)
            ]
            # Under another version, a missing module may be that library's own, such as _loss.
            if not requirements and isinstance(error, ImportError):
                requirements = list({str(error.name).partition(".")[0]} - sys.modules.keys())
            remedy = (
                f"Install what saved it: {', '.join(requirements)}"
                if requirements
                else "It is damaged"
            )
            raise InvalidInputError(f"{path} cannot be opened ({error!r}). {remedy}.") from error
    if not isinstance(content, dict) or not {"model", "read"} <= set(content):
        raise InvalidInputError(
            f"{path} is not a saved model, or is damaged. Give the file that save() wrote."
        )
    if content.setdefault("version", 1) > VERSION:
        raise InvalidInputError(
            f"{path} has format version {content['version']}, and this release reads up to "
            f"{VERSION}. Upgrade the package."
        )
    return content


def write_without_overwrite(path: Path, content: bytes) -> Path:
    """Write under this name, or under a numbered one if it is taken by other content."""
    path = path.expanduser().resolve()
    candidates = (path.with_stem(f"{path.stem}-{n}") if n > 1 else path for n in count(1))
    return next(
        candidate for candidate in candidates if write_atomic(candidate, content, replace=False)
    )
