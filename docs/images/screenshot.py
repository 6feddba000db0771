"""Take report.png from the demo's report. Run `make demo` first; needs Chromium on PATH."""

import io
import shutil
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

HERE = Path(__file__).resolve().parent

with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 920, "height": 1056})
    page.goto((HERE.parents[1] / "build" / "report.html").as_uri())
    # The top of the page, beside the curves with the slider above them.
    views = [page.screenshot()]
    page.add_style_tag(content="#curves :is(h2, .lead) { visibility: hidden }")
    page.evaluate("scrollTo(0, document.querySelector('.charts').offsetTop - 68)")
    views.append(page.screenshot())

left, right = (Image.open(io.BytesIO(view)) for view in views)
picture = Image.new("RGB", (2 * left.width, left.height))
picture.paste(left)
picture.paste(right, (left.width, 0))
picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1).save(HERE / "report.png", optimize=True)
