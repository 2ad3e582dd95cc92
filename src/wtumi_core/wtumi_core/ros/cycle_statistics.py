"""The rate, latency and overruns of a node's main work."""

from wtumi_core.signals import PLAN_PERIOD_S

PAD_PERIOD_S = 0.01  # The work that a sensor reading triggers must finish before the next tactile frame.
_TIMER_TOLERANCE_S = PLAN_PERIOD_S
_ROUNDING_TOLERANCE_S = 1e-6  # Simulated time advances in steps of exactly one pad period.


class CycleStatistics:
    """Counters that a node publishes on `/diagnostics`.

    Attributes:
        cycle_count: The number of completed cycles.
        overrun_count: The number of late cycles, missed cycles and late timer callbacks.
    """

    def __init__(self, now: float) -> None:
        """Start the first reporting interval at `now` (s)."""
        self.cycle_count = 0
        self.overrun_count = 0
        self._interval_start = now
        self._cycle_count_at_interval_start = 0
        self._max_latency = 0.0

    def record_cycle(self, latency: float = 0.0, deadline: float = PAD_PERIOD_S, cycles: int = 1) -> None:
        """Count completed work.

        Args:
            latency: The time from the stamp of the input to the end of the work, in s.
            deadline: The latency above which the work is an overrun, in s.
            cycles: The number of cycles that the work comprised.
        """
        self.cycle_count += cycles
        if latency > deadline + _ROUNDING_TOLERANCE_S:
            self.overrun_count += cycles
        self._max_latency = max(self._max_latency, latency)

    def record_missed_cycle(self) -> None:
        """Count a cycle that was skipped because newer input was already waiting."""
        self.overrun_count += 1

    def record_timer_interval(self, interval: float, period: float) -> None:
        """Count an overrun if the `interval` (s) since a timer last fired exceeds its `period` (s) and a tolerance."""
        if interval > period + _TIMER_TOLERANCE_S + _ROUNDING_TOLERANCE_S:
            self.overrun_count += 1

    def finish_interval(self, now: float) -> dict[str, float]:
        """End the reporting interval at `now` (s), and return its rate and maximum latency with the total counts."""
        duration = max(now - self._interval_start, 1e-9)
        report = {
            "rate_hz": round((self.cycle_count - self._cycle_count_at_interval_start) / duration, 1),
            "cycles": self.cycle_count,
            "overruns": self.overrun_count,
            "max_latency_ms": round(1e3 * self._max_latency, 1),
        }
        self._interval_start = now
        self._cycle_count_at_interval_start = self.cycle_count
        self._max_latency = 0.0
        return report
