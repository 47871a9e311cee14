"""Typed loops: read, accumulate, smooth, score and finish."""
