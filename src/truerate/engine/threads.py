"""Work in cache-sized chunks, on every core when there is enough of it."""

import math
import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

T = TypeVar("T")
R = TypeVar("R")

# Rows per chunk: few enough for the temporaries to stay in the shared cache, and enough that threads seldom
# wait for the interpreter's lock.
CHUNK = 1 << 18
# Below this many rows, starting threads costs more than they save.
THREADED_ROWS = 1 << 18


_worker = threading.local()


def cores() -> int:
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    available = int(min(available, _cpu_quota()))
    # joblib sets this in its workers, so that they do not oversubscribe the machine.
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(available, int(limit)) if limit.isdigit() and int(limit) else available


@cache
def _cpu_quota(root: Path = Path("/")) -> float:
    """The cores' worth of time that cgroups allow, rounded up. joblib knows too, but takes 80 ms to import."""
    quota, mount = math.inf, root / "sys/fs/cgroup"
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if controllers and "cpu" not in controllers.split(","):
                continue
            # Version 1 names its controllers. A limit on any group above this one holds too.
            files = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
            own = Path(path.lstrip("/"))
            for group in (own, *own.parents):
                folder = mount / ("cpu" if controllers else "") / group
                with suppress(OSError, ValueError):
                    allowed, period = map(int, " ".join((folder / f).read_text() for f in files).split())
                    quota = min(quota, math.ceil(allowed / period)) if allowed > 0 else quota
    return quota


def thread_map(work: Callable[[T], R], items: Sequence[T], rows: float, touched: float = 1.0) -> list[R]:
    """`work` of each item, in order. `rows` is the size of the whole job, of which `work` reads a `touched` share."""
    # Many tiny items would only fight over the interpreter's lock.
    serial = len(items) < 2 or rows < THREADED_ROWS or rows * touched < len(items) * CHUNK // 16
    if serial or getattr(_worker, "busy", False) or cores() == 1:
        return [work(item) for item in items]

    results: list[Any] = [None] * len(items)
    errors: dict[int, BaseException] = {}
    pending = iter(range(len(items)))
    handling = np.geterr()

    def drain() -> None:
        _worker.busy = True
        position = 0
        try:
            with np.errstate(**handling):
                for position in pending:
                    if errors:
                        break
                    results[position] = work(items[position])
        except BaseException as error:
            errors[position] = error
        finally:
            _worker.busy = False

    # Threads are started per call: a pool would not survive a fork.
    others = [threading.Thread(target=drain) for _ in range(min(cores(), len(items)) - 1)]
    for thread in others:
        thread.start()
    drain()
    for thread in others:
        thread.join()
    if errors:
        raise errors[min(errors)]
    return results


def chunks(rows: int, size: int = 0) -> list[slice]:
    """Slices of about equal length, none over `size`, that cover the rows; one empty slice if there are none."""
    count = -(-rows // (size or CHUNK)) or 1
    # Threads mostly come in pairs, and an odd chunk would leave one of them waiting.
    count += count % 2 if 1 < count < rows else 0
    return [slice(rows * part // count, rows * (part + 1) // count) for part in range(count)]


def map_chunks(work: Callable[[slice], R], rows: int, size: int = 0) -> list[R]:
    return [work(slice(0, rows))] if rows <= (size or CHUNK) else thread_map(work, chunks(rows, size), rows)


class lazy(Generic[R]):
    """`functools.cached_property` without the lock that, in Python 3.11, all instances share."""

    def __init__(self, compute: Callable[[Any], R]) -> None:
        self.compute = compute

    def __get__(self, instance: Any, owner: type) -> R:
        value = instance.__dict__[self.compute.__name__] = self.compute(instance)
        return value


# glibc hands freed memory back at once until it has seen a block this large freed, and every temporary of every
# chunk would then be paged in anew. The block is never touched, so it costs nothing.
np.empty(30 << 20, np.uint8)
