"""Rules ranked by covering quality, and a model's weak spots."""
