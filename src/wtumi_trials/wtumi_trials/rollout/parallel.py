"""Runs seeded trials in worker processes, on this machine or on a Dask cluster."""

import collections
import os
import signal
import threading
import time
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future
from typing import TypeVar

import loky

Case = TypeVar("Case")
Result = TypeVar("Result")

_PARENT_POLL_PERIOD_S = 0.25


def count_available_cores() -> int:
    """Return the number of cores that this process may use."""
    return len(os.sched_getaffinity(0))


def map_cases(
    run_trial: Callable[[Case], Result], cases: Iterable[Case], worker_count: int, scheduler: str | None = None
) -> Generator[Result, None, None]:
    """Yield `run_trial(case)` for each of `cases`, in order. Closing the generator cancels the remaining cases.

    The cases run in `worker_count` local processes or, if `scheduler` is an address, on that Dask cluster. The results
    depend on neither argument.

    loky serializes with cloudpickle and does not import the main module again. A task from a user's file or script
    therefore reaches the workers by value, and a script needs no `__main__` guard.
    """
    if scheduler is not None:
        from wtumi_trials.rollout.cluster import map_cases_on_cluster  # Dask is optional.

        yield from map_cases_on_cluster(run_trial, cases, scheduler)
        return
    if worker_count <= 1:
        yield from map(run_trial, cases)
        return
    executor = loky.ProcessPoolExecutor(worker_count, initializer=_initialize_worker, initargs=(os.getpid(),))
    pending_results: collections.deque[Future[Result]] = collections.deque()
    try:
        for case in cases:
            pending_results.append(executor.submit(run_trial, case))
            if len(pending_results) > 2 * worker_count:  # bounds the memory of results that finish out of order
                yield pending_results.popleft().result()
        while pending_results:
            yield pending_results.popleft().result()
    finally:
        executor.shutdown(kill_workers=True)


def _initialize_worker(parent_pid: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C, and closes its output
    threading.Thread(target=_exit_with_parent, args=(parent_pid,), daemon=True).start()


def _exit_with_parent(parent_pid: int) -> None:
    while os.getppid() == parent_pid:
        time.sleep(_PARENT_POLL_PERIOD_S)
    os._exit(1)
