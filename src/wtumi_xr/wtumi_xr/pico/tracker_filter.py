"""Decides whether the first entry of the app's tracker list is the only tracker that is switched on.

The app writes the live trackers to the start of its list and never removes an entry, and the SDK does not
expose the live count. A stale entry keeps its last pose, while a live pose always has noise.
"""

import math

import numpy as np

from wtumi_core.signals import Array
from wtumi_xr.pico.sample import TRACKER, Sample

EXTRA_TRACKER_COUNT = 2  # The SDK reads up to 3 entries.
_STALE_TIMEOUT_S = 0.2


class TrackerFilter:
    """Zeroes the tracker's pose while a second tracker is live, as either could be the one on the chest plate."""

    def __init__(self) -> None:
        """Start with no second tracker."""
        self._extra_poses: Array = np.zeros((EXTRA_TRACKER_COUNT, 7))
        self._last_change_time = -math.inf

    def filter_sample(self, sample: Sample, extra_poses: Array) -> Sample:
        """Invalidate the tracker of a sample if it is ambiguous.

        Args:
            sample: A sample whose tracker is the first entry of the list.
            extra_poses: (2, 7) later entries of the list, with zeros for those that are absent.

        Returns:
            `sample` itself, or a copy with zeros as the tracker's pose.
        """
        if not np.array_equal(extra_poses, self._extra_poses, equal_nan=True):
            self._extra_poses = extra_poses
            self._last_change_time = sample.receive_time
        if sample.receive_time - self._last_change_time > _STALE_TIMEOUT_S:
            return sample
        poses = sample.poses.copy()
        poses[TRACKER] = 0
        return sample._replace(poses=poses)
