"""Benchmark of a deploy graph that runs for minutes, which counts late plans, overruns and memory growth."""

import dataclasses
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from wtumi.bringup.graph_builder import build_graph
from wtumi_console.control_client import ControlClient
from wtumi_core import names
from wtumi_core.errors import WtumiError
from wtumi_core.ros.node import QOS_EVENTS
from wtumi_experiments.benchmarks.processes import make_launch_arguments, supervise_graph
from wtumi_experiments.benchmarks.runner import BenchmarkOptions
from wtumi_experiments.benchmarks.timing import Row, make_row

_DEFAULT_DURATION_S = 600.0
_MAX_LATE_PLANS_PERCENT = 0.1
_MEMORY_SAMPLE_PERIOD_S = 0.5


@dataclasses.dataclass
class _Measurements:
    duration_s: float = 0.0
    plan_count: int = 0
    overrun_counts: dict[str, int] = dataclasses.field(default_factory=dict)
    memory_samples_mb: list[float] = dataclasses.field(default_factory=list)
    trial_results: list[dict[str, Any]] = dataclasses.field(default_factory=list)


def benchmark_endurance(options: BenchmarkOptions) -> Iterator[Row]:
    """Run consecutive trials, with one process for each node.

    Memory is the resident total of all nodes. Its growth is measured from the middle of the run to the end.
    """
    measurements = _run_graph(options)
    plan_count = measurements.plan_count
    if not plan_count:
        raise WtumiError("the planner has reported no plan; increase --seconds")
    overruns = measurements.overrun_counts
    memory_mb = measurements.memory_samples_mb
    growth_mb = memory_mb[-1] - memory_mb[len(memory_mb) // 2]
    success_count = sum(result["success"] for result in measurements.trial_results)
    note = (
        f"{overruns['planner']} plans late or skipped, and {plan_count} made; "
        f"{success_count} of {len(measurements.trial_results)} trials succeeded; "
        f"{memory_mb[-1]:.0f} MB, {growth_mb:+.1f} in the second half; "
        f"overruns: {', '.join(f'{node} {count}' for node, count in overruns.items())}"
    )
    late_percent = min(100 * overruns["planner"] / plan_count, 100)
    # A run with no late plan shows only that the rate is below one in `plan_count`.
    ratio = _MAX_LATE_PLANS_PERCENT / (late_percent or 100 / plan_count)
    yield make_row(
        f"{measurements.duration_s:.0f} s",
        late_percent,
        _MAX_LATE_PLANS_PERCENT,
        "%",
        note,
        ratio=ratio,
        plans=plan_count,
        overruns=overruns,
        memory_mb=memory_mb[-1],
        memory_growth_mb=growth_mb,
    )


def _run_graph(options: BenchmarkOptions) -> _Measurements:
    graph = build_graph("deploy", make_launch_arguments(options.policy))
    measurements = _Measurements()
    with supervise_graph(graph) as supervisor:
        client = ControlClient(supervisor, ())

        def read_counters(key: str) -> dict[str, int]:
            return {
                node: int(client.get_diagnostics(node).values.get(key, 0)) for node in sorted(graph.node_parameters)
            }

        def sample_memory() -> None:
            total_mb = sum(_read_resident_memory_mb(process.pid) for process in supervisor.processes.values())
            measurements.memory_samples_mb.append(total_mb)

        supervisor.subscribe_json(names.TRIAL_RESULT_TOPIC, dict, measurements.trial_results.append, QOS_EVENTS)
        supervisor.start_nodes()
        supervisor.wait_for_first_trial()
        start_time = time.monotonic()
        initial_overruns = read_counters("overruns")
        supervisor.create_periodic_timer(_MEMORY_SAMPLE_PERIOD_S, sample_memory)
        supervisor.run_trials(options.seconds or _DEFAULT_DURATION_S)
        measurements.duration_s = time.monotonic() - start_time
        for node, count in read_counters("overruns").items():
            measurements.overrun_counts[node] = count - initial_overruns[node]
        measurements.plan_count = read_counters("cycles")["planner"]
    return measurements


def _read_resident_memory_mb(pid: int) -> float:
    page_count = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return page_count * os.sysconf("SC_PAGE_SIZE") / 1e6
