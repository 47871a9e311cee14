"""Turns what users pass into typed views, class codes and weights."""
