"""The public classes, and the protocol that scikit-learn expects of them."""
