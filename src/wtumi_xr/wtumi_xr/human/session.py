"""The palm poses and the episode state of a human who demonstrates without a robot."""

import math

import numpy as np
import pinocchio as pin

from wtumi_core import geometry
from wtumi_core.errors import CommandRejectedError
from wtumi_core.rig import Rig
from wtumi_core.signals import Array, ControlStatus, State
from wtumi_xr.human.chest_calibration import ChestCalibration, PalmLocator
from wtumi_xr.pico.sample import LEFT, RIGHT, Sample
from wtumi_xr.pico.tracking import JUMP_ERROR, JumpDetector, describe_first_error
from wtumi_xr.settings import XrSettings

_ALLOWED_STATES = {
    "start": (State.HOLDING,),
    "hold": (State.HOLDING, State.ACTIVE),
    "stop": tuple(State),
    "reset": (State.STOPPED,),
}
SERVICES = tuple(_ALLOWED_STATES)


class HumanSession:
    """Has the role that the joint controller has on a robot. Anything that corrupts the poses fails the episode.

    Attributes:
        status: The current state and its reason. Each transition creates a new object.
        locator: Computes the poses of the palms and the torso.
        required_devices: The indices of the devices that must be tracked.
        head_rotation_angle: The head's largest rotation since `start` in rad, if the headset is worn on the head.
    """

    def __init__(self, rig: Rig, calibration: ChestCalibration, settings: XrSettings) -> None:
        """Start between episodes, with the GripTacs of `rig`, their `calibration` and the limits of `settings`."""
        self.status = ControlStatus(State.HOLDING, "between episodes")
        self.locator = PalmLocator(rig, calibration)
        self.required_devices = (LEFT, RIGHT, self.locator.reference_index)
        self.head_rotation_angle = 0.0
        self._settings = settings
        self._jump_detectors = [JumpDetector(settings), JumpDetector(settings)]
        self._tracking_error = "no data from the headset"
        self._up_in_head: Array | None = None  # At the calibration, if the headset is worn on the head.
        if calibration.reference == "head":
            self._up_in_head = np.array(calibration.up) / np.linalg.norm(calibration.up)
        self._head_rotation = np.eye(3)
        self._initial_head_rotation = np.eye(3)

    def process_sample(self, now: float, sample: Sample, tracking_errors: dict[int, str]) -> Array | None:
        """Compute the palm poses of the next sample, and fail the episode if they are corrupt.

        Args:
            now: The current time, s.
            sample: The next sample.
            tracking_errors: Its tracking errors, by device index.

        Returns:
            The (2, 7) palm poses in `torso_link`, or None if a required device has an error.
        """
        errors_without_jumps = {index: error for index, error in tracking_errors.items() if error != JUMP_ERROR}
        if error := describe_first_error(errors_without_jumps, self.required_devices):
            self.handle_tracking_loss(now, error)
            return None
        self._tracking_error = ""
        if self._up_in_head is not None:
            head_index = self.locator.reference_index
            self._update_head(self._up_in_head, sample.poses[head_index], is_recentered=head_index in tracking_errors)
        # Recentering moves all devices alike, but perhaps not in one sample. The palms are checked after it.
        if describe_first_error(tracking_errors, self.required_devices):
            return None
        palm_poses = self.locator.compute_palm_poses(sample.poses)
        for detector, palm_pose in zip(self._jump_detectors, palm_poses, strict=True):
            if detector.detect_jump(sample.headset_time, palm_pose):
                self.trigger_fault(now, "a hand jumped relative to the chest plate")
        return palm_poses

    def handle_tracking_loss(self, now: float, reason: str) -> None:
        """Fail a running episode at `now` (s) for `reason`, and reject `start` until tracking returns."""
        self._tracking_error = reason
        self.trigger_fault(now, reason)

    def trigger_fault(self, now: float, reason: str) -> None:
        """End a running episode at `now` (s) as failed for `reason`."""
        if self.status.state == State.ACTIVE:
            self.status = ControlStatus(State.HOLDING, reason, now, fault=True)

    def handle_request(self, now: float, service: str) -> None:
        """Run `service`, which is one of `SERVICES`, at `now` (s), or raise `CommandRejectedError`."""
        state = self.status.state
        if state not in _ALLOWED_STATES[service]:
            hint = "; reset first" if state == State.STOPPED else ""
            raise CommandRejectedError(f"cannot {service} while {state}{hint}")
        if service == "start":
            self._start_episode(now)
        elif service == "stop":
            self.status = ControlStatus(State.STOPPED, service, now)
        elif state == State.ACTIVE and self.head_rotation_angle > self._settings.max_head_turn:
            degrees = math.degrees(self.head_rotation_angle)
            self.trigger_fault(now, f"the head turned by {degrees:.0f} degrees, which moves the hands' poses")
        else:
            self.status = ControlStatus(State.HOLDING, service, now)

    def _start_episode(self, now: float) -> None:
        if self._tracking_error:
            raise CommandRejectedError(f"cannot start: {self._tracking_error}")
        self.status = ControlStatus(State.ACTIVE, "start", now, gripping=True)
        self.head_rotation_angle = 0.0
        self._initial_head_rotation = self._head_rotation

    def _update_head(self, up_in_head: Array, head_pose: Array, is_recentered: bool) -> None:
        previous_rotation = self._head_rotation
        self._head_rotation = pin.Quaternion(geometry.normalize_quaternions(head_pose)[3:]).matrix()
        if is_recentered:
            self._initial_head_rotation = self._head_rotation @ previous_rotation.T @ self._initial_head_rotation
        # Gravity shows a tilt since the calibration. A yaw shows only against the start, and includes the body's.
        tilt_angle = math.acos(min(float(self._head_rotation[2] @ up_in_head), 1.0))
        if self.status.state == State.ACTIVE:
            angle_since_start = float(np.linalg.norm(pin.log3(self._initial_head_rotation.T @ self._head_rotation)))
            self.head_rotation_angle = max(self.head_rotation_angle, tilt_angle, angle_since_start)
        else:
            self.head_rotation_angle = tilt_angle
