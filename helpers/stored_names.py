"""The import paths that saved models of earlier versions hold, and where each definition is now."""

import sys
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

# For each stored module: the current module, and each stored name with its current one.
STORED_NAMES = {
    "models.deciding": (
        "models.decision_rules",
        {
            "LeastCost": "CostSensitiveClassifier",
            "PriorShifted": "PriorAdjustedClassifier",
            "Tuned": "ThresholdTuningClassifier",
            "_mean_cost": "_score_mean_cost",
        },
    ),
    "models.grouping": (
        "models.group_cv",
        {
            "GroupFolds": "GroupFolds",
            "Ready": "PrecomputedSplits",
            "WholeGroups": "GroupDisjointCV",
        },
    ),
    "models.handing": ("models.metadata_routing", {"Member": "RoutingClassifier"}),
    "models.strategies": (
        "models.strategies",
        {
            "_bagged": "_add_bagging",
            "_drawn": "_add_undersampling",
            "_in_folds": "_apply_within_folds",
            "_smote": "_add_smote",
            "_weighted": "_add_class_weights",
        },
    ),
    "models.training": (
        "models.resampling",
        {
            "Bagged": "UnderBaggingClassifier",
            "Drawn": "UnderSampledClassifier",
            "Smote": "AdaptiveSMOTE",
            "Weighted": "ClassWeightedClassifier",
        },
    ),
    "models.wrapper": (
        "models.wrapper",
        {"Coded": "LabelEncodedClassifier", "Plain": "ClassifierWrapper"},
    ),
    "tables.features": (
        "tables.features",
        {
            "FloatsAndText": "ColumnTypeCoercer",
            "_category_columns": "_select_category_columns",
            "_sentence_columns": "_select_text_columns",
        },
    ),
    "tables.sentences": ("tables.text_features", {"Sentences": "TextEncoder"}),
}


def _resolve_name(module: str, names: dict[str, str], name: str) -> Any:
    if name not in names:
        raise AttributeError(f"module 'helpers.{module}' has no attribute {name!r}")
    return getattr(import_module(f"helpers.{module}"), names[name])


def register_stored_names() -> None:
    """Let pickle find each stored path. Call it after the current modules are imported."""
    for stored_module, (module, names) in STORED_NAMES.items():
        path = f"helpers.{stored_module}"
        namespace = vars(sys.modules.setdefault(path, ModuleType(path)))
        namespace["__getattr__"] = partial(_resolve_name, module, names)
