"""The file that the own-data chapter reads if the reader names none."""

from pathlib import Path
from tempfile import mkdtemp

import numpy as np
from plotnine import data


def write_diamonds() -> Path:
    """A CSV of every fifth diamond in a temporary directory, with the label ``poor_cut``."""
    table = data.diamonds[::5]
    table = table.assign(poor_cut=np.where(table.cut == "Fair", "yes", "no")).drop(columns="cut")
    path = Path(mkdtemp(), "diamonds.csv")
    table.to_csv(path, index=False)
    return path
