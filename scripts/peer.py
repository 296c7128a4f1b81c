"""Fit CatBoost or AutoGluon to input.npz, and write output.npz. Run it in their environment."""

import sys
from time import process_time

import numpy as np
import pandas as pd


def fit_catboost(X, y):
    from catboost import CatBoostClassifier

    start = process_time()
    model = CatBoostClassifier(thread_count=1, verbose=False, random_seed=0).fit(X, y)
    return model, process_time() - start


def fit_autogluon(X, y):
    """Its families of trees and linear models, bagged over five folds and blended by log loss."""
    from autogluon.tabular import TabularPredictor

    hyperparameters = {name: {} for name in ("GBM", "CAT", "XGB", "RF", "XT", "LR")}
    start = process_time()
    model = TabularPredictor("label", eval_metric="log_loss", verbosity=0).fit(
        X.assign(label=y),
        hyperparameters=hyperparameters,
        num_bag_folds=5,
        num_cpus=1,
        ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
    )
    return model, process_time() - start


if __name__ == "__main__":
    arrays = np.load("input.npz")
    X, X_deploy = (pd.DataFrame(arrays[name]).add_prefix("x") for name in ("X", "X_deploy"))
    model, seconds = {"CatBoost": fit_catboost, "AutoGluon": fit_autogluon}[sys.argv[1]](
        X, arrays["y"]
    )
    np.savez("output.npz", proba=np.asarray(model.predict_proba(X_deploy))[:, 1], seconds=seconds)
