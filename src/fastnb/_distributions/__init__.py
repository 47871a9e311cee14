"""One file a distribution: its statistics, their merge, and its scoring term."""
