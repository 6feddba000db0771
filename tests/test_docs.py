"""Every example in the docs runs, and the output that they show is the real one."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import require

from scripts.generate import contents

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def run(command, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {
        "PATH": path,
        "MPLBACKEND": "agg",
        "BROWSER": "true",
        "SPARK_LOCAL_IP": "127.0.0.1",
    }
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{command[-1]}\n{done.stdout}\n{done.stderr}"
    return done.stdout


def shows(shown, printed):
    """A line of three dots stands for one or more lines that are left out."""
    pattern = "".join(r"(?:.*\n)+" if line == "...\n" else re.escape(line) for line in shown.splitlines(True))
    return re.fullmatch(pattern, printed)


def test_only_dots_leave_lines_out():
    printed = "a\nb\nc\n"
    assert all(shows(shown, printed) for shown in (printed, "a\n...\n", "...\nb\n...\n"))
    assert not any(shows(shown, printed) for shown in ("a\n", "b\n...\n", "a\n...\nb\nc\n"))


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=[pytest.mark.slow] * ("pyspark" in text))
        for page in PAGES
        if BLOCK.search(text := page.read_text())
    ],
)
def test_examples_run(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    blocks = BLOCK.findall(page.read_text())
    for (language, code), (following, shown) in zip(blocks, [*blocks[1:], ("", "")], strict=True):
        if language == "sh" and not re.search(r"^(make|pip|python -m) ", code, re.MULTILINE):
            printed = run(["bash", "-ec", code], tmp_path)
            assert following != "text" or shows(shown, printed), printed
    script = "\n".join(code for language, code in blocks if language == "python")
    if "pyspark" in script:
        require(shutil.which("java"), "needs Java")
    run([sys.executable, "-c", script], tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, _, anchor in (
        link.partition("#") for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text())
    ):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def test_the_generated_files_are_current():
    for path, content in contents().items():
        assert path.read_text(encoding="utf-8") == content, "run `make reference`"
