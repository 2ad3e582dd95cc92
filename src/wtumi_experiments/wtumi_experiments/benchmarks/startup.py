"""Benchmark of the startup time of the command line and of a graph, against fixed limits."""

import functools
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from wtumi.bringup.graph_builder import build_graph
from wtumi_core.signals import State
from wtumi_experiments.benchmarks.processes import make_launch_arguments, supervise_graph
from wtumi_experiments.benchmarks.runner import BenchmarkOptions
from wtumi_experiments.benchmarks.timing import Row, make_time_row

_HELP_LIMIT_S = 0.3
_GRAPH_LIMIT_S = 5.0
_REPEAT_COUNT = 3


def benchmark_startup(options: BenchmarkOptions) -> Iterator[Row]:
    """Measure the median wall time of three starts, after one start that fills the caches."""
    note = "against the limit; until the policy is loaded and the arms accept `enable`"
    for input_name, in_process in (("deploy in one process", True), ("deploy, a process for each node", False)):
        time_s = _measure_median(functools.partial(_time_graph_startup, options.policy, in_process))
        yield make_time_row(input_name, time_s, _GRAPH_LIMIT_S, "s", note)
    yield make_time_row("--help", _measure_median(_time_help_command), _HELP_LIMIT_S, "s", "against the limit")


def _measure_median(measure: Callable[[], float]) -> float:
    measure()
    return statistics.median(measure() for _ in range(_REPEAT_COUNT))


def _time_help_command() -> float:
    start_time = time.monotonic()
    subprocess.run([sys.executable, "-m", "wtumi", "--help"], capture_output=True, check=True)
    return time.monotonic() - start_time


def _time_graph_startup(policy: Path | None, in_process: bool) -> float:
    arguments = make_launch_arguments(policy)
    with supervise_graph(build_graph("deploy", arguments)) as supervisor:
        start_time = time.monotonic()
        if in_process:
            assignments = [f"{name}:={value}" for name, value in arguments.items()]
            supervisor.start_process("graph", "wtumi", "run", "deploy", *assignments)
        else:
            supervisor.start_nodes()
        # The trial node enables the arms only once the planner is ready.
        supervisor.wait_until(lambda: supervisor.status.state != State.DISABLED)
        return time.monotonic() - start_time
