"""Checks whether this computer's processor has enough headroom to keep a graph's rates."""

import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from wtumi.doctor.findings import FAIL, OK, WARN, Finding
from wtumi_core.errors import WtumiError
from wtumi_core.signals import PLAN_PERIOD_S

_SAMPLE_DURATION_S = 1.0
_TIMER_PERIOD_S = 0.004  # This is the period of the g1 node.
_MIN_FREE_CORES = 1.0
_RECOMMENDED_FREE_CORES = 1.5
_MAX_TIMER_DELAY_S = 0.1  # This is the default `force_timeout`, the shortest timeout of a graph.


class Headroom(NamedTuple):
    """One measurement of the processor.

    Attributes:
        core_count: The number of cores on which this process may run.
        free_cores: The mean idle time of those cores, in cores, limited to the cgroup's quota.
        max_timer_delay: The longest time by which a timer was late, in s.
    """

    core_count: int
    free_cores: float
    max_timer_delay: float


def check_processor() -> Iterator[Finding]:
    """Measure the headroom of the cores on which this process may run, and yield its finding."""
    yield evaluate_headroom(measure_headroom(os.sched_getaffinity(0)))


def evaluate_headroom(headroom: Headroom) -> Finding:
    """Return a failure if a graph would time out with `headroom`, and a warning if it may overrun."""
    detail = (
        f"{headroom.free_cores:.1f} of {headroom.core_count} cores are free, "
        f"and a timer was up to {1e3 * headroom.max_timer_delay:.0f} ms late"
    )
    advice = f"a graph should have {_RECOMMENDED_FREE_CORES} free cores and timers within {1e3 * PLAN_PERIOD_S:.0f} ms"
    if headroom.free_cores < _MIN_FREE_CORES or headroom.max_timer_delay > _MAX_TIMER_DELAY_S:
        consequence = "end other programs first, as this load also makes working devices appear slow or timed out"
        return Finding("processor", FAIL, f"{detail}; {advice}; {consequence}")
    if headroom.free_cores < _RECOMMENDED_FREE_CORES or headroom.max_timer_delay > PLAN_PERIOD_S:
        return Finding("processor", WARN, f"{detail}; {advice}, so end other programs")
    return Finding("processor", OK, detail)


def measure_headroom(
    cores: set[int],
    root_directory: Path = Path("/"),
    clock: Callable[[], float] = time.monotonic,
    sleep: Callable[[float], None] = time.sleep,
) -> Headroom:
    """Run a timer for one second, and measure its delay and the cores' idle time.

    Args:
        cores: The indices of the cores to measure.
        root_directory: The directory that contains `proc` and `sys`.
        clock: A function that returns a monotonic time in s.
        sleep: A function that sleeps for a duration in s.

    Raises:
        WtumiError: `/proc/stat` is unreadable, or counts no time for `cores`.
    """
    stat_path = root_directory / "proc/stat"
    idle_before, total_before = _read_cpu_ticks(stat_path, cores)
    max_timer_delay = 0.0
    deadline = clock() + _SAMPLE_DURATION_S
    while (sleep_start := clock()) < deadline:
        sleep(_TIMER_PERIOD_S)
        max_timer_delay = max(max_timer_delay, clock() - sleep_start - _TIMER_PERIOD_S)
    idle_after, total_after = _read_cpu_ticks(stat_path, cores)
    if total_after <= total_before:
        raise WtumiError(f"{stat_path} counts no time for cores {sorted(cores)}, so their load is unknown")
    free_cores = len(cores) * (idle_after - idle_before) / (total_after - total_before)
    quota = _read_cpu_quota(root_directory / "sys/fs/cgroup/cpu.max")
    if quota is not None:
        free_cores = min(free_cores, quota)
    return Headroom(len(cores), free_cores, max_timer_delay)


def _read_cpu_ticks(stat_path: Path, cores: set[int]) -> tuple[int, int]:
    """Return the idle and the total clock ticks of `cores`. Time stolen by a hypervisor counts as busy."""
    try:
        lines = stat_path.read_text().splitlines()
    except OSError as error:
        raise WtumiError(f"cannot read {stat_path}: {error.strerror}") from None
    prefixes = tuple(f"cpu{core} " for core in cores)
    idle_ticks = 0
    total_ticks = 0
    for line in lines:
        if line.startswith(prefixes):
            # The columns are user, nice, system, idle, iowait, irq, softirq and steal. The guest columns that follow
            # are already included in user and nice.
            ticks = [int(column) for column in line.split()[1:9]]
            idle_ticks += ticks[3] + ticks[4]
            total_ticks += sum(ticks)
    return idle_ticks, total_ticks


def _read_cpu_quota(quota_path: Path) -> float | None:
    """Return a container's cgroup v2 limit in cores, or None if it has none."""
    try:
        quota, period = quota_path.read_text().split()
        return int(quota) / int(period)
    except (OSError, ValueError):  # Without a limit, the file is absent or its quota is "max".
        return None
