"""Aligns live hand poses and tactile images to the 50 Hz grid on which the planner was trained."""

import math
from typing import NamedTuple

import numpy as np

from wtumi_core import geometry
from wtumi_core.signals import MAX_GAP_S, PLAN_PERIOD_S, Array


class Observation(NamedTuple):
    """The planner's input at one point of the 50 Hz grid.

    Attributes:
        tick: The time in units of 20 ms.
        hand_poses: The measured palm poses, (2, 7), each a position in m and an xyzw quaternion.
        tactile_counts: The (rows, columns) counts above baseline of the left, right and chest pads.
    """

    tick: int
    hand_poses: Array
    tactile_counts: list[Array]


class ObservationBuffer:
    """Produces an observation each time the poses pass a grid point, unless a stream is missing or stale.

    Args:
        pads: The names of the pads to observe.
        grids: The number of rows and of columns of each pad, concatenated.

    Attributes:
        baselines: Each pad's unloaded counts, which the caller sets.
    """

    def __init__(self, pads: tuple[str, ...], grids: tuple[int, ...]) -> None:
        self.baselines: dict[str, Array] = {}
        self._pad_shapes = {pad: grids[2 * index : 2 * index + 2] for index, pad in enumerate(pads)}
        self._raw_counts: dict[str, Array] = {}
        self._pad_stamps: dict[str, float] = {}
        self._pose_stamp = -math.inf
        self._hand_poses = np.zeros((2, 7))

    def add_tactile_frame(self, pad: str, stamp: float, raw_counts: Array) -> None:
        """Store the `raw_counts` of `pad`, measured at `stamp` (s). A frame of the wrong shape is ignored."""
        if raw_counts.shape == self._pad_shapes.get(pad):
            self._raw_counts[pad] = raw_counts
            self._pad_stamps[pad] = stamp

    def add_hand_poses(self, stamp: float, hand_poses: Array) -> list[Observation]:
        """Store the (2, 7) `hand_poses` measured at `stamp` (s), and return the observations that they complete."""
        if not geometry.is_valid_pose(hand_poses).all():
            return []
        previous_stamp = self._pose_stamp
        previous_poses = self._hand_poses
        self._pose_stamp = stamp
        self._hand_poses = hand_poses
        interval = stamp - previous_stamp
        if self.find_missing_stream(stamp) or not 0 < interval <= MAX_GAP_S:
            return []
        counts = [self._raw_counts[pad] - self.baselines[pad] for pad in self._pad_shapes]
        observations = []
        for tick in range(_compute_tick(previous_stamp) + 1, _compute_tick(stamp) + 1):
            fraction = (tick * PLAN_PERIOD_S - previous_stamp) / interval
            poses = geometry.interpolate_poses(previous_poses, hand_poses, fraction)
            observations.append(Observation(tick, poses, counts))
        return observations

    def find_missing_stream(self, now: float) -> str | None:
        """Return the name of a stream that is absent, stale or of the wrong shape at time `now` (s), if any."""
        if abs(now - self._pose_stamp) > MAX_GAP_S:
            return "palm poses"
        return next((pad for pad in self._pad_shapes if not self._is_pad_usable(pad, now)), None)

    def _is_pad_usable(self, pad: str, now: float) -> bool:
        is_recent = pad in self._pad_stamps and abs(now - self._pad_stamps[pad]) <= MAX_GAP_S
        return is_recent and pad in self.baselines and self.baselines[pad].shape == self._pad_shapes[pad]


def _compute_tick(stamp: float) -> int:
    """Return the last grid point at or before `stamp`, with a margin for rounding errors."""
    return math.floor(stamp / PLAN_PERIOD_S + 1e-4)
