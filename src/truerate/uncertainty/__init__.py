"""Intervals, tests and resampling weights."""
