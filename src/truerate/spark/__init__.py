"""The passes over rows, run on a Spark cluster."""
