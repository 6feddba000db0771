"""Refusing work for Polars in a forked process, where it would never return."""

import os
import sys
import threading
import time
from functools import cache

from truerate.errors import InputError

# A process with another id was forked from this one.
_IMPORTED_IN = os.getpid()
# Polars answers a tiny query within milliseconds, or never.
_PROBE_SECONDS = 2.0


def require_polars_threads() -> None:
    """A fork does not copy the threads that Polars has started, and Polars would wait for them forever."""
    processes = sys.modules.get("multiprocessing")
    in_fork_worker = processes and processes.parent_process() and processes.get_start_method(True) == "fork"
    if "polars" not in sys.modules or not (in_fork_worker or os.getpid() != _IMPORTED_IN):
        return
    probe, deadline = _polars_probe(os.getpid())
    probe.join(max(deadline - time.monotonic(), 0))
    if probe.is_alive():
        raise InputError(
            "This process was forked from one that had used Polars, which cannot work after a fork. "
            'Start the workers with multiprocessing.get_context("spawn"), or with joblib.'
        )


@cache
def _polars_probe(process: int) -> tuple[threading.Thread, float]:
    """A query that needs each of Polars' pools of threads. `process` is only the cache's key."""
    import polars as pl

    probe = threading.Thread(
        target=lambda: pl.read_csv(b"a,b\n2,x\n1,y\n").sort("a", "b").unique(), daemon=True
    )
    probe.start()
    return probe, time.monotonic() + _PROBE_SECONDS
