"""The one stored state of a model, which files, pickles and copies all carry."""
