"""From checked rows to a Report."""
