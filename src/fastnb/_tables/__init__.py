"""Between a table and its distributions: statistics to fit, and views to score."""
