"""Simulations that test the intervals and tests. `make coverage-study` runs them."""
