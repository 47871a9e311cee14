"""NaiveBayes, which takes a table of mixed columns."""
