"""Limits base velocity commands, and schedules the velocity requests to the robot's own controller."""

import math

import numpy as np

from wtumi_core.signals import Array

# The robot discards a requested velocity after this time, so it halts by itself if this process dies.
REQUEST_DURATION_S = 0.5
_REQUEST_PERIOD_S = 0.1


class VelocityCommandFilter:
    """Clips a velocity command, and replaces it with zero when it is stale or not finite.

    A velocity has shape (3,): forward and sideways in m/s, and yaw in rad/s. Every `now` argument is in seconds.

    Attributes:
        target_velocity: The latest clipped command. `get_velocity` sets it to zero once it is stale.
    """

    def __init__(self, max_velocity: tuple[float, ...], timeout: float) -> None:
        """Create a filter that clips to plus or minus `max_velocity`, and whose commands expire after `timeout` (s)."""
        self.target_velocity = np.zeros(3)
        self._max_velocity = np.array(max_velocity)
        self._timeout = timeout
        self._last_command_time = -math.inf
        self._last_request_time = -math.inf
        self._last_motion_request_time = -math.inf

    def set_target_velocity(self, now: float, velocity: Array) -> None:
        """Store a `velocity` command that arrived at `now`."""
        if np.isfinite(velocity).all():
            self.target_velocity = np.clip(velocity, -self._max_velocity, self._max_velocity)
        else:
            self.target_velocity = np.zeros(3)
        self._last_command_time = now

    def get_velocity(self, now: float) -> Array:
        """Return the target velocity, or zero if it is stale at `now`."""
        if abs(now - self._last_command_time) > self._timeout:
            self.target_velocity = np.zeros(3)
        return self.target_velocity

    def poll_request(self, now: float, is_allowed: bool) -> list[float] | None:
        """Return the velocity to request from the robot's own controller at `now`.

        A nonzero velocity is repeated periodically. When it ends, zero is requested at once, and repeated for
        `REQUEST_DURATION_S`. After that no request is sent, so that the remote's sticks control the legs again.

        Args:
            now: The current time.
            is_allowed: Whether the robot may walk. If not, the target velocity counts as zero.

        Returns:
            The velocity, or None if no request is due.
        """
        is_period_over = now - self._last_request_time >= _REQUEST_PERIOD_S
        if self.get_velocity(now).any() and is_allowed:
            if not is_period_over:
                return None
            self._last_request_time = now
            self._last_motion_request_time = now
            return self.target_velocity.tolist()
        was_moving = self._last_motion_request_time == self._last_request_time > -math.inf
        is_halting = now - self._last_motion_request_time <= REQUEST_DURATION_S
        if was_moving or (is_halting and is_period_over):
            # The two times must differ from here on, even if the last motion was requested at this same `now`.
            self._last_request_time = math.nextafter(now, math.inf)
            return [0.0, 0.0, 0.0]
        return None
