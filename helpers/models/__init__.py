"""Strategies for class imbalance, each as a scikit-learn classifier."""
