"""Running all the fits: here while they are quick, and through joblib once that pays."""

import random
import sys
import threading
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

from truerate.summaries.threads import cores
from truerate.validation.fitting import Fitted, described, fit_and_predict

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
        run.in_workers()
    return run.results


class _Run:
    def __init__(self, jobs: list[Job], at_once: int | None, advance: Callable[[], None]) -> None:
        self.waiting, self.advance = deque(jobs), advance
        self.results: dict[str, list[Fitted]] = defaultdict(list)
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

    def _record(self, job: Job, fitted: Fitted) -> None:
        if not self._has_failed(job.model):
            self.results[job.model].append(fitted)
        self.advance()

    def _parallel(self) -> Parallel:
        local = {"backend": LokyBackend(inner_max_num_threads=self.threads)} if self.is_local else {}
        return Parallel(self.workers, return_as="generator", **local)

    def here(self) -> None:
        """Fit in this process, for as long as workers would not earn their start."""
        if not self.is_local or (self.workers > 1 and not self.automatic):
            return
        seconds: dict[str, float] = {}
        with threadpool_limits(self.threads):
            while self.waiting:
                if seconds and fmean(seconds.values()) * self._turns_saved() > _START_SECONDS:
                    return
                job = self.waiting.popleft()
                if self._has_failed(job.model):
                    self.advance()
                    continue
                with self._workers_if_slow():
                    fitted = fit_and_predict(*job.arguments)
                self._record(job, fitted)
                seconds[job.model] = fitted.seconds

    def _turns_saved(self) -> int:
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
        jobs = deque(job for job in self.waiting if not self._has_failed(job.model))
        try:
            self._dispatch(jobs)
        except (BrokenExecutor, PicklingError):
            # A worker's death takes all running fits with it. Alone, each shows whether it was the cause.
            for job in jobs:
                try:
                    self._dispatch(deque([] if self._has_failed(job.model) else [job]))
                except (BrokenExecutor, PicklingError) as error:
                    self._record(job, Fitted(failure=described(error)))

    def _dispatch(self, jobs: deque[Job]) -> None:
        """Takes each job off the queue as its result arrives."""
        if not jobs:
            return
        threads = self.threads if self.is_local else None
        results = self._parallel()(delayed(fit_and_predict)(*job.arguments, threads) for job in list(jobs))
        try:
            for fitted in results:
                self._record(jobs.popleft(), fitted)
        finally:
            # This ends the workers when Ctrl-C comes between two results.
            results.close()


def _ready() -> None:
    """Unpickling this makes a worker import everything that a fit needs."""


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
