"""Tracks Unitree's built-in arm service, which its manual requires to be off before `rt/arm_sdk` is used."""

import math

from wtumi_g1.unitree import network

SERVICE_NAME = "g1_arm_example"
# The values of "status" in Unitree's service list.
STATUS_ON = 0
STATUS_OFF = 1
_POLL_PERIOD_S = 1.0  # counted from the last reply
_REPLY_TIMEOUT_S = 2.0  # counted from the first request


class ArmServiceMonitor:
    """Blocks motion while the service is listed as running. Some firmware has no service list, which only warns.

    Attributes:
        is_running: Whether the service runs, or None until a valid service list has arrived.
    """

    def __init__(self, is_allowed: bool) -> None:
        """Create the monitor. If `is_allowed`, the service never blocks motion."""
        self.is_running: bool | None = None
        self._is_allowed = is_allowed
        self._first_request_time = math.inf
        self._last_reply_time = -math.inf

    def is_request_due(self, now: float) -> bool:
        """Return whether the service list should be requested at `now` (s)."""
        return now - self._last_reply_time >= _POLL_PERIOD_S

    def add_request(self, now: float) -> None:
        """Record that the service list was requested at `now` (s)."""
        self._first_request_time = min(self._first_request_time, now)

    def add_reply(self, now: float, code: int, services: object) -> None:
        """Record a reply at `now` (s). An error `code` or malformed `services` leave `is_running` unchanged."""
        self._last_reply_time = now
        if code == 0 and isinstance(services, list) and all(isinstance(entry, dict) for entry in services):
            self.is_running = any(
                entry.get("name") == SERVICE_NAME and entry.get("status") != STATUS_OFF for entry in services
            )

    def get_problem(self, now: float) -> str:
        """Return the reason why no motion may begin at `now` (s), or an empty string."""
        if self._is_allowed:
            return ""
        if self.is_running:
            return (
                f"Unitree's arm service {SERVICE_NAME} is running, and can move the arms; "
                "turn it off in Unitree's app or SDK, or set allow_arm_service"
            )
        if self._last_reply_time == -math.inf and now - self._first_request_time < _REPLY_TIMEOUT_S:
            return f"waiting for the service list from {network.ROBOT_STATE_SERVICE}"
        return ""

    def get_warning(self) -> str:
        """Return a warning if the service runs or may run, or else an empty string."""
        if self.is_running is None:
            return (
                f"service {network.ROBOT_STATE_SERVICE} gives no service list; "
                f"check in Unitree's app that {SERVICE_NAME} is off"
            )
        if self.is_running:
            return (
                f"Unitree's arm service {SERVICE_NAME} is running; Select with A, X or Y on the remote moves the arms"
            )
        return ""
