"""Runs seeded trials on a Dask cluster. This module requires the extra `cluster`.

The scheduler unpickles every task, and neither it nor a worker is assumed to have wtumi. A task therefore consists of
functions that are pickled by value, and of opaque bytes that a worker unpickles only after it has been checked.
"""

import collections
import concurrent.futures
import contextlib
import logging
import pickle
import platform
import time
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import distributed

from wtumi_core.errors import WtumiError
from wtumi_trials.rollout.fingerprint import compute_fingerprint
from wtumi_trials.rollout.payload import serialize_with_files

Case = TypeVar("Case")
Result = TypeVar("Result")

CONNECT_TIMEOUT_S = 5.0
NO_WORKER_TIMEOUT_S = 30.0  # exceeds the time that Dask takes to restart a worker
_POLL_PERIOD_S = 1.0
_PENDING_TRIALS_PER_WORKER = 4  # bounds the memory of results that finish out of order


def check_cluster(scheduler: str) -> None:
    """Raise `WtumiError` unless the address `scheduler` is reachable, and all of its workers can run trials."""
    with _connect_client(scheduler) as client:
        _check_workers(client)


def map_cases_on_cluster(
    run_trial: Callable[[Case], Result], cases: Iterable[Case], scheduler: str
) -> Iterator[Result]:
    """Yield `run_trial(case)` for each of `cases`, in order, from the workers of the address `scheduler`.

    Call `check_cluster` first, which also compares the Python versions. Dask runs the trials of a lost worker again.
    Closing the iterator cancels every trial that has not started.

    Raises:
        WtumiError: If the scheduler is unreachable or has no workers, a worker's software differs from this
            process's, or a trial raises `WtumiError`.
    """
    function_payload = serialize_with_files(run_trial)
    run_task = _make_task_function(_make_worker_check())
    with _connect_client(scheduler) as client:
        # Unlike scattered data, the result of a task is recomputed if every worker that holds it is lost.
        function_future = _submit_task(client, "wtumi_inputs", bytes, function_payload)
        pending_futures: collections.deque[distributed.Future[Any]] = collections.deque()
        for case in cases:
            case_payload = serialize_with_files(case)
            pending_futures.append(_submit_task(client, "wtumi_trial", run_task, function_future, case_payload))
            if len(pending_futures) >= _PENDING_TRIALS_PER_WORKER * _wait_for_workers(client):
                yield _fetch_result(client, pending_futures.popleft())
        while pending_futures:
            yield _fetch_result(client, pending_futures.popleft())


@contextlib.contextmanager
def _connect_client(scheduler: str) -> Iterator[distributed.Client]:
    """Yield a client of `scheduler`. The scheduler cancels the tasks of a client that has disconnected."""
    with _suppress_dask_logs():
        try:
            with warnings.catch_warnings():
                # `_check_workers` compares the versions that affect results.
                warnings.simplefilter("ignore", distributed.versions.VersionMismatchWarning)
                client = distributed.Client(scheduler, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
        except Exception as error:  # The type depends on the address's scheme, and on what listens on the port.
            cause = str(error).partition("\n")[0] or type(error).__name__
            raise WtumiError(f"cannot connect to the Dask scheduler {scheduler}: {cause}") from None
        try:
            yield client
        except Exception as error:
            # The methods of a disconnected client raise various types.
            if client.status == "running" and not isinstance(error, OSError | concurrent.futures.CancelledError):
                raise
            raise WtumiError(f"lost the connection to the Dask scheduler {scheduler}") from None
        finally:
            client.close()


@contextlib.contextmanager
def _suppress_dask_logs() -> Iterator[None]:
    """Discard Dask's log records, which repeat with a traceback the failures that this module reports."""
    loggers = [logging.getLogger(name) for name in ("distributed", "distributed.client")]
    previous_levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        for logger, level in zip(loggers, previous_levels, strict=True):
            logger.setLevel(level)


def _wait_for_workers(client: distributed.Client) -> int:
    """Return the number of workers as soon as there is one, or raise `WtumiError` after `NO_WORKER_TIMEOUT_S`."""
    deadline = time.monotonic() + NO_WORKER_TIMEOUT_S
    while not (worker_count := len(client.nthreads())):
        if time.monotonic() >= deadline:
            raise WtumiError(
                f"the Dask scheduler has had no workers for {NO_WORKER_TIMEOUT_S:g} s; start them with `dask worker`"
            )
        time.sleep(_POLL_PERIOD_S)
    return worker_count


def _check_workers(client: distributed.Client) -> None:
    _wait_for_workers(client)
    # A function that is pickled by value is bytecode, so the Python versions are compared before one is sent.
    versions: Any = client.get_versions()  # The declared type also covers asynchronous clients.
    process_versions = {f"worker {address}": value for address, value in versions["workers"].items()}
    for process_name, value in {"scheduler": versions["scheduler"], **process_versions}.items():
        python_version = value["host"]["python"].split(".")[:2]
        if tuple(python_version) != platform.python_version_tuple()[:2]:
            raise WtumiError(
                f"the Dask {process_name} has Python {'.'.join(python_version)}, but the client has "
                f"{platform.python_version()}; use the same minor version"
            )
    # A worker that does not reply has been lost, and gets no trials.
    for error_message in client.run(_make_worker_check(), on_error="ignore").values():
        if error_message:
            raise WtumiError(error_message)


def _submit_task(
    client: distributed.Client, key_prefix: str, function: Callable[..., Any], *arguments: object
) -> "distributed.Future[Any]":
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # A policy's weights can exceed Dask's threshold.
        return client.submit(function, *arguments, key=f"{key_prefix}-{uuid.uuid4().hex}")


def _fetch_result(client: distributed.Client, future: "distributed.Future[Any]") -> Any:
    while not future.done():
        try:
            future.exception(timeout=_POLL_PERIOD_S)
        except TimeoutError:
            _wait_for_workers(client)
    try:
        error_message, result_payload = future.result()
    except distributed.KilledWorker as error:
        raise WtumiError(
            f"{error.allowed_failures + 1} Dask workers terminated while running the same trial; "
            f"see the log of the last one, {error.last_worker.address}"
        ) from None
    if error_message:
        raise WtumiError(error_message)
    return pickle.loads(result_payload)


def _make_worker_check() -> Callable[[Any], str]:
    """Return a function that describes why a Dask worker cannot run this process's trials, or returns "".

    The function is nested so that it is pickled by value. It must reference no global that wtumi defines.
    """
    client_fingerprint = compute_fingerprint()

    def check_worker(dask_worker: Any) -> str:  # `Client.run` passes the worker to a parameter with this name.
        subject = f"the Dask worker {dask_worker.address}"
        remedy = "install the client's version there, and restart the worker"
        try:
            from wtumi_trials.rollout import fingerprint
        except ImportError:
            return f"{subject} has no wtumi, or a version without cluster support; {remedy}"
        worker_fingerprint = fingerprint.compute_fingerprint()
        for component, client_version in client_fingerprint.items():
            worker_version = worker_fingerprint.get(component)
            if worker_version != client_version:
                return f"{subject} has {component} {worker_version}, but the client has {client_version}; {remedy}"
        if dask_worker.state.nthreads != 1:  # The trials of one process share cached models, which are mutable.
            return f"{subject} has {dask_worker.state.nthreads} threads; start it with --nthreads 1 --nworkers N"
        return ""

    return check_worker


def _make_task_function(check_worker: Callable[[Any], str]) -> Callable[[bytes, bytes], tuple[str, bytes]]:
    """Return a function that runs one trial, and returns an error message or "", and the pickled result.

    It is pickled by value, as `check_worker` is. It calls that function for each trial, because
    a worker can join during a batch.
    """

    def run_task(function_payload: bytes, case_payload: bytes) -> tuple[str, bytes]:
        worker = distributed.get_worker()
        error_message = check_worker(worker)
        if error_message:
            return error_message, b""
        from wtumi_core import errors

        try:
            from wtumi_trials.rollout import payload

            return "", payload.run_serialized_trial(function_payload, case_payload)
        except (errors.WtumiError, ImportError, OSError) as error:
            return f"on the Dask worker {worker.address}: {error}", b""

    return run_task
