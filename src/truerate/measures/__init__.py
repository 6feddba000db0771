"""What each metric is: the metric table, formulas and influence values."""
