"""What builds models: evaluation, formulas, loading and conversion."""
