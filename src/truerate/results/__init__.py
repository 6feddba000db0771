"""The Report and its parts."""
