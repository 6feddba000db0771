"""A Report as terminal text, charts, a page or an export."""
