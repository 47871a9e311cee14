"""What models keep of their training rows: sums, which can be added up."""
