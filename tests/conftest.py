import os
from pathlib import Path

import pytest
from hypothesis import settings

from truerate.engine import quantiles, threads

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# Tests that start a cluster, a browser or many processes, and those that simulate.
SLOW_FIXTURES = {"browser", "firefox", "visit_in_each"}
SLOW_PATHS = (
    "tests/spark/",
    "tests/analyses/test_claims.py",
    "tests/cli/test_process.py",
    "tests/crossval/test_protocols.py",
    "tests/crossval/test_running.py",
    "tests/engine/test_memory.py",
    "tests/stats/test_coverage_study.py",
    "tests/stats/test_decision_study.py",
    "tests/stats/test_more_tasks_study.py",
)


def pytest_itemcollected(item):
    if item.nodeid.startswith(SLOW_PATHS) or SLOW_FIXTURES.intersection(item.fixturenames):
        item.add_marker(pytest.mark.slow)


def require(present, reason):
    """Skip for users who lack something, but never in CI."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def shared():
    require((SHARED / "expected").is_dir(), "needs the reference data in ../shared")
    return SHARED


@pytest.fixture
def tiny_chunks(monkeypatch):
    """Call it to send small inputs down the paths of large ones."""

    def shrink():
        monkeypatch.setattr(threads, "CHUNK", 16)
        monkeypatch.setattr(threads, "THREADED_ROWS", 32)
        monkeypatch.setattr(quantiles, "_SAMPLED_ROWS", 8)
        monkeypatch.setattr(quantiles, "_MOST_KEPT", 8)
        monkeypatch.setattr(quantiles, "_HISTOGRAM_BITS", 3)

    return shrink
