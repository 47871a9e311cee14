"""Cross-validation: for evaluate, and for models that tune themselves."""
