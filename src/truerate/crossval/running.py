"""Running all the fits: here while they are quick, and through joblib once that pays."""

import os
import random
import signal
import sys
import threading
import time
import warnings
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager, suppress
from pickle import PicklingError
from statistics import fmean
from typing import Any, NamedTuple

import joblib
import numpy as np
from joblib.parallel import LokyBackend, get_active_backend
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import threadpool_limits

from truerate.crossval.answers import Fitted, described
from truerate.crossval.fitting import fit_and_predict
from truerate.engine.threads import cores

# About what it takes to start workers and import scikit-learn in them.
_START_SECONDS = 2.0
# A fit that has run this long has workers started beside it, so that they are ready for the next.
_SLOW_FIT_SECONDS = 1.0


class Job(NamedTuple):
    model: str
    # Those of `fit_and_predict`.
    arguments: tuple[Any, ...]


def run_fits(jobs: list[Job], at_once: int | None) -> dict[str, list[Fitted]]:
    """Each model's fits in the order of the jobs, up to and including its first failure."""
    with _progress(len(jobs)) as advance, _isolated():
        run = _Run(jobs, at_once, advance)
        run.here()
        with _unwinding_on_sigterm():
            run.in_workers()
    return run.results


class _Run:
    def __init__(self, jobs: list[Job], at_once: int | None, advance: Callable[[], None]) -> None:
        self.waiting, self.advance = deque(jobs), advance
        self.results: dict[str, list[Fitted]] = defaultdict(list)
        # How long each model's latest fit in this process took.
        self.seconds: dict[str, float] = {}
        available = min(cores(), joblib.cpu_count())
        # Sums depend in their last digits on how many threads share them, so this must not depend on `jobs`.
        self.threads = max(available // len(jobs), 1)
        backend, configured = get_active_backend()
        at_once = at_once or configured
        self.is_local = type(backend) is LokyBackend
        self.automatic = self.is_local and at_once is None
        self.workers = at_once or -1
        if self.is_local:
            self.workers = min(
                self.workers if self.workers > 0 else max(available + 1 + self.workers, 1), len(jobs)
            )

    def _has_failed(self, model: str) -> bool:
        return any(fitted.failure for fitted in self.results[model][-1:])

    def _parallel(self) -> Parallel:
        if not self.is_local:
            return Parallel(self.workers, return_as="generator")
        backend = LokyBackend(
            inner_max_num_threads=self.threads, initializer=_end_with, initargs=(os.getpid(),)
        )
        return Parallel(self.workers, return_as="generator", backend=backend)

    def here(self) -> None:
        """Fit in this process, for as long as starting workers would take more time than it saves."""
        if not self.is_local or (self.workers > 1 and not self.automatic):
            return
        with threadpool_limits(self.threads):
            while self.waiting:
                if self.seconds and fmean(self.seconds.values()) * self._turns_saved() > _START_SECONDS:
                    return
                job = self.waiting.popleft()
                if self._has_failed(job.model):
                    self.advance()
                    continue
                with self._workers_if_slow():
                    fitted = fit_and_predict(*job.arguments)
                self.results[job.model].append(fitted)
                self.seconds[job.model] = fitted.seconds
                self.advance()

    def _turns_saved(self) -> int:
        """How many fewer fits would run one after another with workers."""
        return len(self.waiting) - -(-len(self.waiting) // self.workers)

    @contextmanager
    def _workers_if_slow(self) -> Iterator[None]:
        if self._turns_saved() < _START_SECONDS / _SLOW_FIT_SECONDS:
            yield
            return
        timer = threading.Timer(_SLOW_FIT_SECONDS, self._start_workers)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
        timer.join()

    def _start_workers(self) -> None:
        # Ctrl-C kills workers as they start, and the caller hears of that in its own thread.
        with suppress(BrokenExecutor, KeyboardInterrupt):
            list(self._parallel()(delayed(_ready)() for _ in range(self.workers)))

    def in_workers(self) -> None:
        jobs = {place: job for place, job in enumerate(self.waiting) if not self._has_failed(job.model)}
        # Slow models and large fits go first, so that no core is left with a long one at the end.
        order = sorted(jobs, key=lambda place: (-self.seconds.get(jobs[place].model, np.inf), -place))
        done: dict[int, Fitted] = {}
        with suppress(BrokenExecutor, PicklingError):
            self._dispatch({place: jobs[place] for place in order}, done)
        for place, job in jobs.items():
            if self._has_failed(job.model):
                continue
            try:
                # A worker's death takes all running fits with it. Alone, each shows whether it was the cause.
                self._dispatch({} if place in done else {place: job}, done)
            except (BrokenExecutor, PicklingError) as error:
                done[place] = Fitted(failure=described(error))
            self.results[job.model].append(done[place])

    def _dispatch(self, jobs: dict[int, Job], done: dict[int, Fitted]) -> None:
        if not jobs:
            return
        threads = self.threads if self.is_local else None
        results = self._parallel()(delayed(fit_and_predict)(*job.arguments, threads) for job in jobs.values())
        try:
            for place, fitted in zip(jobs, results, strict=True):
                done[place] = fitted
                self.advance()
        finally:
            # This ends the workers when Ctrl-C comes between two results.
            results.close()


def _ready() -> None:
    """Unpickling this makes a worker import everything that a fit needs."""


def _end_with(parent: int) -> None:
    """Make a worker end when its parent has, even if that was killed or the worker is idle."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


class _Terminated(BaseException):
    pass


@contextmanager
def _unwinding_on_sigterm() -> Iterator[None]:
    """Let joblib end its workers before the signal ends this process. A caller's own handler stays."""
    if (
        threading.current_thread() is not threading.main_thread()
        or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL
    ):
        yield
        return

    def unwind(*_: Any) -> None:
        raise _Terminated

    signal.signal(signal.SIGTERM, unwind)
    try:
        yield
    except _Terminated:
        raise SystemExit(128 + signal.SIGTERM) from None
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


@contextmanager
def _isolated() -> Iterator[None]:
    """Fits seed the global generators and catch warnings; the caller gets both back as they were."""
    states = np.random.get_state(), random.getstate()
    try:
        with warnings.catch_warnings():
            yield
    finally:
        np.random.set_state(states[0])
        random.setstate(states[1])


@contextmanager
def _progress(fits: int) -> Iterator[Callable[[], None]]:
    if sys.stderr is None or not sys.stderr.isatty():
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn(), Progress.get_default_columns()[-1])
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Fitting", total=fits)
        yield lambda: bar.advance(task)
