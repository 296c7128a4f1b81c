"""SOAK on the rows for which R's mlr3resampling gave the reference scores."""

from pathlib import Path

import pandas as pd

from helpers import run_soak

REFERENCE_DIRECTORY = Path(__file__).parents[1] / "reference"

ROWS = pd.read_csv(REFERENCE_DIRECTORY / "soak_rows.csv")


def run_reference_soak(learner, **options):
    return run_soak(ROWS[["x1", "x2"]], ROWS.y, {"m": learner}, ROWS.subset, ROWS.fold, **options)
