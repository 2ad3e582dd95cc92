"""Tracks the battery's state of charge, and decides when it is too low or unknown."""

import collections

from wtumi_g1.settings import G1Settings
from wtumi_g1.unitree import network

_REPORT_TIMEOUT_S = 5.0  # robots are reported to publish at about 20 Hz
_WINDOW_LENGTH = 10  # reports
_WARNING_MARGIN_PERCENT = 5  # percentage points above `min_battery`
_NO_REPORTS_MESSAGE = (
    f"no valid {network.BATTERY_TOPIC} arrives, so the battery's charge is unknown; "
    "restart the robot, or set min_battery to 0 to run without it"
)


class BatteryMonitor:
    """Compares the charge with `min_battery` and `damping_battery`.

    Each `get_*` method returns a message for the operator, or an empty string if its condition does not hold.
    Every `now` argument is in seconds on a monotonic clock.
    """

    def __init__(self, settings: G1Settings) -> None:
        self._min_percent = settings.min_battery
        self._damping_percent = settings.damping_battery
        self._reports: collections.deque[int] = collections.deque(maxlen=_WINDOW_LENGTH)
        self._timeout_start = 0.0

    @property
    def percent(self) -> int | None:
        """The maximum of the last reports, or None before the first.

        A report has no CRC, and a single low outlier must not damp a balancing robot.
        """
        return max(self._reports, default=None)

    def add_report(self, now: float, percent: int) -> None:
        """Record the state of charge at `now`. A `percent` over 100 is invalid, and counts as no report."""
        if percent <= 100:
            self._reports.append(percent)
            self._timeout_start = now

    def restart_timeout(self, now: float) -> None:
        """Count the report timeout from `now`, when the robot's state first arrives or resumes after an outage."""
        self._timeout_start = now

    def get_timeout_reason(self, now: float) -> str:
        """Return a reason if the reports have timed out at `now`. A `min_battery` of 0 does not require reports."""
        if self._min_percent == 0 or now - self._timeout_start <= _REPORT_TIMEOUT_S:
            return ""
        return _NO_REPORTS_MESSAGE

    def get_low_reason(self) -> str:
        """Return a reason if the charge requires a stop."""
        if self.percent is None or self.percent >= self._min_percent:
            return ""
        return (
            f"the battery is at {self.percent}%, under min_battery ({self._min_percent}%); "
            "release the load, hoist the robot, and change the battery"
        )

    def get_damping_reason(self) -> str:
        """Return a reason if the charge requires damping under whole-body control. Missing reports never do."""
        if self.percent is None or self.percent >= self._damping_percent:
            return ""
        return f"the battery is at {self.percent}%, under damping_battery ({self._damping_percent}%); change it"

    def get_problem(self, now: float) -> str:
        """Return a reason if no motion may begin at `now`."""
        if self.percent is None and self._min_percent > 0:
            return _NO_REPORTS_MESSAGE
        return self.get_low_reason() or self.get_timeout_reason(now)

    def get_warning(self) -> str:
        """Return a warning if a stop for low charge is near, or is disabled."""
        if self._min_percent == 0:
            return "min_battery is 0, so a low battery causes no stop"
        if self.percent is None or self.percent >= self._min_percent + _WARNING_MARGIN_PERCENT:
            return ""
        return f"the battery is at {self.percent}%, and the arms stop under {self._min_percent}%"
