"""Exact, seeded, group-safe splits of imbalanced data, and fair tests of what they do."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .evaluation.advice import recommend
from .evaluation.comparison import compare_splits
from .evaluation.inference import soak_tests, summarize_splits
from .evaluation.runner import FitError
from .evaluation.scoring import score_model
from .evaluation.soak import run_soak
from .models.downsampling import Downsampled
from .models.rare_event import RareEventClassifier
from .models.strategies import with_strategy
from .splitting.audit import audit_split
from .splitting.balanced import BalancedSplit, balanced_split, max_train_ratio
from .splitting.counts import pair_counts, rarest_share
from .splitting.folds import assign_folds
from .splitting.forward import forward_splits
from .splitting.holdout import HoldoutSplit, holdout_split
from .splitting.soak import SOAK
from .splitting.subsets import assign_subsets
from .stored_names import register_stored_names
from .tables.assignments import load_assignment, save_assignment
from .tables.features import prepare_features

if TYPE_CHECKING:
    from .own_data import choose_model, predict_file, read_table

register_stored_names()

__all__ = [
    "SOAK",
    "BalancedSplit",
    "Downsampled",
    "FitError",
    "HoldoutSplit",
    "RareEventClassifier",
    "assign_folds",
    "assign_subsets",
    "audit_split",
    "balanced_split",
    "choose_model",
    "compare_splits",
    "forward_splits",
    "holdout_split",
    "load_assignment",
    "max_train_ratio",
    "pair_counts",
    "predict_file",
    "prepare_features",
    "rarest_share",
    "read_table",
    "recommend",
    "run_soak",
    "save_assignment",
    "score_model",
    "soak_tests",
    "summarize_splits",
    "with_strategy",
]


def __getattr__(name: str) -> Any:
    """Load the file tool, and its libraries, only for those who use it."""
    if name not in (*__all__, "own_data"):
        raise AttributeError(f"module 'helpers' has no attribute {name!r}")
    tool = import_module(".own_data", __name__)
    return getattr(tool, name, tool)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
