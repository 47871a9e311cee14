"""A file for each distribution: its domain, statistics, terms and evidence."""
