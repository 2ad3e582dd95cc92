"""Stepping a simulation in real time."""

import time

from wtumi_core.signals import Array
from wtumi_sim.scene import TIMESTEP_S
from wtumi_sim.world import JOINT_PERIOD_STEPS, World

MAX_CATCH_UP_STEPS = 25


class RealTimeStepper:
    """Runs the physics steps that are due by the monotonic clock.

    Args:
        world: The simulation to step.
        speed: Simulated seconds per second of wall time.
        max_catch_up_steps: Most physics steps in one call. After a longer stall, the remaining time is dropped.

    Attributes:
        period: Wall time between two calls of `run_due_steps`, in s.
        dropped_time: Simulated time that was dropped because the machine was too slow, in s. The caller may reset it.
    """

    def __init__(self, world: World, speed: float = 1.0, max_catch_up_steps: int = MAX_CATCH_UP_STEPS) -> None:
        self.period = JOINT_PERIOD_STEPS * TIMESTEP_S / speed
        self.dropped_time = 0.0
        self._world = world
        self._step_period = TIMESTEP_S / speed
        self._max_catch_up_steps = max_catch_up_steps
        self._start_time: float | None = None

    def run_due_steps(self) -> dict[str, Array] | None:
        """Step the world up to the current time.

        Returns:
            The latest raw frame of each pad, an empty dict if no frame arrived, or None if no step was due.
        """
        now = time.monotonic()
        if self._start_time is None:
            self._start_time = now - self.period
        due_steps = round((now - self._start_time) / self._step_period) - self._world.step_count
        if due_steps <= 0:
            return None
        dropped_steps = max(due_steps - self._max_catch_up_steps, 0)
        self._start_time += dropped_steps * self._step_period
        self.dropped_time += dropped_steps * TIMESTEP_S
        frames: dict[str, Array] = {}
        for _ in range(due_steps - dropped_steps):
            frames = self._world.step() or frames
        return frames
