"""scikit-learn's five classifiers, which take a numeric matrix."""
