"""Explanations, tables and plots of fitted models."""
