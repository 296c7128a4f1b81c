"""Fit and score classifiers on shared splits, with intervals, tests and recommendations."""
