"""Detects poses that are missing, frozen or have jumped. The SDK flags none of these."""

import math

import numpy as np

from wtumi_core import geometry
from wtumi_core.signals import Array
from wtumi_xr.pico.sample import DEVICE_NAMES, Sample
from wtumi_xr.settings import XrSettings

JUMP_ERROR = "jumped"
_MAX_ACCELERATION_M_S2 = 100.0  # More than any arm reaches.
_MAX_ANGULAR_SPEED_RAD_S = 15.0  # More than any wrist reaches.
_ROTATION_PER_TRANSLATION_RAD_M = 4.0  # Converts max_jump to an angle.


class JumpDetector:
    """Compares each pose of one device with the extrapolation of the previous two."""

    def __init__(self, settings: XrSettings) -> None:
        """Create a detector with the `max_jump` and `timeout` of `settings`."""
        self._settings = settings
        self._time = -math.inf
        self._pose = np.zeros(7)
        self._velocity = np.zeros(3)
        self._did_previous_pose_jump = False

    def detect_jump(self, time: float, pose: Array) -> bool:
        """Add the next pose.

        Args:
            time: The time on the headset's clock, s. Receive times are unusable, as Wi-Fi delivers samples in bursts.
            pose: A (7,) pose with a unit quaternion.

        Returns:
            Whether the pose jumped. The first pose after a gap counts as a jump, as the motion in the gap is unknown.
        """
        dt = time - self._time
        displacement = pose[:3] - self._pose[:3]
        angle = 2 * math.acos(min(abs(float(pose[3:] @ self._pose[3:])), 1.0))
        self._time = time
        self._pose = pose
        if not 0 < dt <= self._settings.timeout:
            self._velocity = np.zeros(3)
            is_first_pose = math.isinf(dt)
            return not is_first_pose

        max_jump = self._settings.max_jump
        max_position_error = max_jump + _MAX_ACCELERATION_M_S2 * dt**2 / 2
        max_angle = max_jump * _ROTATION_PER_TRANSLATION_RAD_M + _MAX_ANGULAR_SPEED_RAD_S * dt
        position_error = math.hypot(*(displacement - self._velocity * dt))
        is_jump = position_error > max_position_error or angle > max_angle
        if not is_jump:
            self._velocity = displacement / dt
        elif self._did_previous_pose_jump:  # Two jumps in a row mean that the velocity estimate is wrong.
            self._velocity = np.zeros(3)
        self._did_previous_pose_jump = is_jump
        return is_jump


class TrackingMonitor:
    """Checks the tracking of both controllers, the headset and the tracker."""

    def __init__(self, settings: XrSettings) -> None:
        """Create a monitor with the `max_jump` and `timeout` of `settings`."""
        self._timeout = settings.timeout
        self._jump_detectors = [JumpDetector(settings) for _ in DEVICE_NAMES]
        self._last_poses = np.zeros((len(DEVICE_NAMES), 7))
        self._last_change_times = np.full(len(DEVICE_NAMES), -math.inf)

    def detect_errors(self, sample: Sample) -> dict[int, str]:
        """Add the next `sample`, and return the error of each device that it does not track, by device index."""
        is_valid = geometry.is_valid_pose(sample.poses)
        has_changed = (sample.poses != self._last_poses).any(axis=1)
        self._last_poses = sample.poses
        self._last_change_times[has_changed] = sample.receive_time
        errors = {}
        for index, (pose, detector) in enumerate(zip(sample.poses, self._jump_detectors, strict=True)):
            if not is_valid[index]:
                errors[index] = "has no valid pose"
            elif sample.receive_time - self._last_change_times[index] > self._timeout:  # Real tracking has noise.
                errors[index] = "is frozen: asleep, out of view, or not ticked in the app"
            elif has_changed[index] and detector.detect_jump(sample.headset_time, geometry.normalize_quaternions(pose)):
                errors[index] = JUMP_ERROR
        return errors


def describe_first_error(errors: dict[int, str], device_indices: tuple[int, ...]) -> str:
    """Describe the error of the first of `device_indices` that is in `errors`, or return an empty string."""
    for index in device_indices:
        if index in errors:
            return f"the {DEVICE_NAMES[index]} {errors[index]}"
    return ""
