"""Checked rows, and the mergeable sums taken over them."""
