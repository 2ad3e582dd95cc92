"""A Dask scheduler and workers on loopback, each in its own process."""

import contextlib
import os
import subprocess
import sys
import time
from pathlib import Path

import distributed

SOURCE_DIRECTORY = Path(__file__).parents[2] / "src"
# Dask serves health checks over HTTP even without a dashboard, by default on every interface.
_LOOPBACK_OPTIONS = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
_TIMEOUT_S = 60


def wait_until(predicate):
    deadline = time.monotonic() + _TIMEOUT_S
    while not predicate():
        assert time.monotonic() < deadline, f"{predicate} is false after {_TIMEOUT_S} s"
        time.sleep(0.02)


@contextlib.contextmanager
def start_cluster(directory, worker_count):
    """Yield a client of a new cluster, and the workers' processes.

    The processes have `directory` as their working directory and cache, and import wtumi under another path than this
    process does.
    """
    (directory / "src").symlink_to(SOURCE_DIRECTORY)
    python_path = [*map(str, sorted(directory.glob("src/*"))), *filter(None, [os.environ.get("PYTHONPATH")])]
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(python_path),
        "OMP_NUM_THREADS": "1",
        "XDG_CACHE_HOME": str(directory),
        "TMPDIR": str(directory),
    }
    scheduler_file = directory / "scheduler.json"
    with contextlib.ExitStack() as stack:

        def start_process(role, *options):
            command = [sys.executable, "-m", f"distributed.cli.dask_{role}", "--scheduler-file", scheduler_file]
            process = subprocess.Popen([*command, *_LOOPBACK_OPTIONS, *options], cwd=directory, env=environment)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        start_process("scheduler", "--port", "0")
        workers = [start_process("worker", "--no-nanny", "--nthreads", "1") for _ in range(worker_count)]
        wait_until(scheduler_file.exists)
        client = stack.enter_context(distributed.Client(scheduler_file=str(scheduler_file), set_as_default=False))
        client.wait_for_workers(worker_count, _TIMEOUT_S)
        yield client, workers
