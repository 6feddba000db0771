"""The report page and the calculator."""

import shutil

from playwright.sync_api import sync_playwright

import truerate as tr
from benchmarks.harness import (
    TRUERATE,
    WORK,
    Case,
    Command,
    Figure,
    pandas_script,
    predictions_csv,
    scored_rows,
)

# Reading a position makes the browser lay the page out, so that is timed too.
_DRAG = """() => Array.from({ length: 200 }, (_, step) => {
    const start = performance.now();
    slider.value = Math.round((step / 199) * slider.max);
    slider.dispatchEvent(new Event("input"));
    document.querySelector("footer").offsetTop;
    return performance.now() - start;
}).sort((a, b) => a - b)[190]"""
_FRAME_MS = 1000 / 60


def size(name, path, limit):
    kilobytes = path.stat().st_size / 1000
    return Figure(name, f"{kilobytes:.0f} KB", f"under {limit} KB", kilobytes < limit)


def three_models(rows):
    actual, score = scored_rows(rows)
    others = {f"model {seed}": (score + scored_rows(rows, seed=seed)[1]) / 2 for seed in (1, 2)}
    return tr.evaluate(actual=actual, score={"model 0": score, **others}, cost_fn=5, cost_fp=1)


def slider_time(path):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(path.as_uri())
        return page.evaluate(_DRAG)


def cases():
    source, page, calculator = predictions_csv(), WORK / "report.html", WORK / "calculator.html"
    yield Case(
        "`truerate evaluate -o report.html`, 10M-row CSV",
        Command(TRUERATE, "evaluate", source, "--actual", "churn", "--score", "score", "-o", page),
        {"the pandas script": pandas_script(source)},
        at_least=3,
        aim=5,
    )
    three_models(1_000_000).save(page)
    yield size("The page for three models, 1M rows", page, 400)
    took = slider_time(page)
    yield Figure(
        "A step of its slider, 95th percentile", f"{took:.1f} ms", "within a frame", took < _FRAME_MS
    )
    Command(TRUERATE, "calculator", "-o", calculator)()
    yield size("The calculator", calculator, 60)
