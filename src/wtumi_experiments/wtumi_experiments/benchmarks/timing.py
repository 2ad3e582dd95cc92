"""Timers and result rows that all benchmarks share."""

import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any

Row = dict[str, Any]
_UNITS_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6}


def make_row(
    input_name: str, value: float, baseline: float, unit: str, note: str, ratio: float | None = None, **details: Any
) -> Row:
    """Create the result for one input of a benchmark.

    Args:
        input_name: A description of the input.
        value: The measurement of wtumi, in `unit`.
        baseline: The measurement of the baseline, in `unit`.
        unit: The unit of both measurements.
        note: One line that describes the baseline and any further measurements.
        ratio: The factor by which wtumi is better. The default is `baseline / value`, where lower values are better.
        **details: Further keys for the JSON output.
    """
    return {
        "input": input_name,
        "ours": value,
        "baseline": baseline,
        "unit": unit,
        "ratio": baseline / value if ratio is None else ratio,
        "note": note,
        **details,
    }


def make_time_row(input_name: str, time_s: float, baseline_s: float, unit: str, note: str, **details: Any) -> Row:
    """Call `make_row` with the durations `time_s` and `baseline_s` converted to `unit`: "s", "ms" or "us"."""
    scale = _UNITS_PER_SECOND[unit]
    return make_row(input_name, scale * time_s, scale * baseline_s, unit, note, **details)


class Stopwatch:
    """A context manager that records the duration of each `with` block.

    It measures CPU time unless `wall_time` is true, because other processes disturb CPU time less.
    """

    def __init__(self, wall_time: bool = False) -> None:
        self._durations: list[float] = []
        self._read_clock = time.perf_counter if wall_time else time.process_time
        self._start_time = 0.0

    def __enter__(self) -> None:
        self._start_time = self._read_clock()

    def __exit__(self, *_: object) -> None:
        self._durations.append(self._read_clock() - self._start_time)

    @property
    def median_s(self) -> float:
        """The median duration, in s."""
        return statistics.median(self._durations)

    @property
    def total_s(self) -> float:
        """The sum of the durations, in s."""
        return sum(self._durations)


def time_interleaved(functions: Sequence[Callable[[], Any]], repeat_count: int) -> tuple[list[float], list[Any]]:
    """Time functions in alternation, so that a transient system load affects all of them.

    Args:
        functions: The functions to time.
        repeat_count: The number of calls of each function.

    Returns:
        The median CPU time of each function in s, and the result of its last call.
    """
    stopwatches = [Stopwatch() for _ in functions]
    results: list[Any] = [None] * len(functions)
    for _ in range(repeat_count):
        for index, function in enumerate(functions):
            with stopwatches[index]:
                results[index] = function()
    return [stopwatch.median_s for stopwatch in stopwatches], results
