"""One class per kind of summary: it makes the passes over rows, and measures every slice at once."""
