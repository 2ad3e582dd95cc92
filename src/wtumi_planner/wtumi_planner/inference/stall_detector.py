"""Detects a planner whose plans predict motion while its executed targets stay in place.

Only the first steps of a plan are executed before the next plan replaces it. If every plan starts slowly, as it
does from rest, the arms can remain stationary indefinitely. Executing one such plan further starts the motion.
"""

import collections

import numpy as np

from wtumi_core.signals import Array
from wtumi_planner.data import features

_WINDOW_STEPS = 14  # the length of the look-back, of the look-ahead and of a commitment
_MIN_PLANNED_DISTANCE_M = 0.005  # a plan that moves less than this is an intended pause
_STALL_DISTANCE_FRACTION = 0.6  # of the planned distance


class StallDetector:
    """Compares the distance that the targets have recently moved with the distance that the latest plan covers."""

    def __init__(self) -> None:
        self._executed_targets: collections.deque[tuple[int, Array]] = collections.deque()
        self._commitment_end_tick = -1

    def is_committed(self, tick: int) -> bool:
        """Return whether the previous plan's targets override the network's output at `tick`."""
        return tick < self._commitment_end_tick

    def add_plan(self, tick: int, targets: Array) -> None:
        """Record the (20, 18) `targets` that were planned at `tick`, and commit to them if the planner has stalled."""
        self._executed_targets.append((tick, targets[0]))
        while self._executed_targets[0][0] < tick - _WINDOW_STEPS:
            self._executed_targets.popleft()
        if self.is_committed(tick):
            return
        planned_distance = features.compute_distance(targets[_WINDOW_STEPS] - targets[0])
        if not planned_distance > _MIN_PLANNED_DISTANCE_M:
            return
        recent_targets = np.array([target for _, target in self._executed_targets])
        executed_distance = features.compute_distance(recent_targets - targets[0]).max()
        if executed_distance < _STALL_DISTANCE_FRACTION * planned_distance:
            self._commitment_end_tick = tick + _WINDOW_STEPS
