"""Rewrite the tables in metrics.md from the metric table. `make reference` runs this."""

from pathlib import Path

from truerate.render.reference import as_markdown

page = Path(__file__).with_name("metrics.md")
text = page.read_text(encoding="utf-8")
page.write_text(text[: text.index("### ")] + as_markdown(), encoding="utf-8")
