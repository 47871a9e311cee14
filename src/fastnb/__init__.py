"""Naive Bayes on Cython kernels."""
