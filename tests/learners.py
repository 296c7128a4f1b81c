"""Test doubles that log their fits and pickling, or crash."""

import os
import time
from pathlib import Path

from sklearn.naive_bayes import GaussianNB


class FitLogger(GaussianNB):
    """Appends its process id to ``log`` at each fit, and hangs at fit number $HANG_AT, if set."""

    def __init__(self, log, var_smoothing=1e-9):
        super().__init__(var_smoothing=var_smoothing)
        self.log = log

    def fit(self, X, y, sample_weight=None):
        with Path(self.log).open("a") as file:
            print(os.getpid(), file=file)
        if str(len(Path(self.log).read_text().split())) == os.getenv("HANG_AT"):
            time.sleep(120)
        return super().fit(X, y, sample_weight)


class CrashingClassifier(GaussianNB):
    """Exits its process in ``fit``, as a crash or the out-of-memory killer would."""

    def fit(self, X, y, sample_weight=None):
        os._exit(1)


class PickleCounter:
    """An array wrapper that appends a line to ``log`` whenever its creating process pickles it."""

    def __init__(self, rows, log):
        self.rows, self.shape, self.log, self.creator_pid = rows, rows.shape, log, os.getpid()

    def __array__(self, dtype=None, copy=None):
        return self.rows

    def __getstate__(self):
        if os.getpid() == self.creator_pid:
            with Path(self.log).open("a") as file:
                print("sent", file=file)
        return vars(self)
