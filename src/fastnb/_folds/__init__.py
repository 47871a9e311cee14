"""Cross-validation's machinery, for evaluate and for models that tune themselves."""
