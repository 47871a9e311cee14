"""The model file: state in, state out."""
