"""Clutch teleoperation: while a grip button is held, that side's palm moves as its controller does."""

import math
from typing import NamedTuple

import numpy as np
import pinocchio as pin

from wtumi_core import geometry
from wtumi_core.signals import Array, ControlStatus, State
from wtumi_xr.pico.sample import AXES, HEAD, LEFT, RIGHT, Sample
from wtumi_xr.pico.tracking import describe_first_error

_ENGAGE_THRESHOLD = 0.7  # Of the grip button's travel.
_DISENGAGE_THRESHOLD = 0.3
_GRIP_AXIS_INDICES = (AXES.index("left_grip"), AXES.index("right_grip"))


class _Engagement(NamedTuple):
    """The state when one side was engaged."""

    heading: Array  # (3, 3) yaw rotation of the operator, from the headset's origin.
    controller: pin.SE3  # From the headset's origin.
    palm: pin.SE3  # The command, in torso_link.


class Clutch:
    """Applies a controller's motion since it was engaged, in the direction that the operator then faced.

    The command is therefore continuous. A palm that is not engaged keeps its last command, and with it the grip.

    Attributes:
        command: The (2, 7) hand command in `torso_link`, or None unless the joint controller is active.
    """

    def __init__(self) -> None:
        """Create a disengaged clutch."""
        self.command: Array | None = None
        self._status = ControlStatus()
        self._engagements: dict[int, _Engagement] = {}  # By side index.
        self._was_grip_released = [False, False]  # Since the last tracking error.

    def update_status(self, status: ControlStatus) -> None:
        """Store the joint controller's `status`. Each run begins at the held target."""
        if status != self._status:
            self._status = status
            self._engagements = {}
            self.command = np.array(status.target) if status.state == State.ACTIVE else None

    def disengage(self) -> None:
        """Disengage both sides, each until its grip button is released and pressed again."""
        self._engagements = {}
        self._was_grip_released = [False, False]

    def update_command(self, sample: Sample, tracking_errors: dict[int, str]) -> str:
        """Move the engaged palms of `command`.

        Args:
            sample: The next sample.
            tracking_errors: Its tracking errors, by device index.

        Returns:
            The tracking error that forced the clutch to disengage, or an empty string.
        """
        if self._engagements:
            error = describe_first_error(tracking_errors, (*self._engagements, HEAD))
            if error:
                self.disengage()
                return error
        for side_index in (LEFT, RIGHT):
            grip = sample.axes[_GRIP_AXIS_INDICES[side_index]]
            is_pressed = grip > _ENGAGE_THRESHOLD or side_index in self._engagements
            if side_index in tracking_errors or HEAD in tracking_errors:
                self._was_grip_released[side_index] = False
            elif grip < _DISENGAGE_THRESHOLD:
                self._was_grip_released[side_index] = True
                self._engagements.pop(side_index, None)
            elif self.command is not None and self._was_grip_released[side_index] and is_pressed:
                self.command[side_index] = self._compute_palm_pose(side_index, self.command[side_index], sample)
        return ""

    def _compute_palm_pose(self, side_index: int, previous_pose: Array, sample: Sample) -> Array:
        """Return the next command of one palm. A side that is not engaged engages at its `previous_pose`."""
        controller, head = map(pin.XYZQUATToSE3, geometry.normalize_quaternions(sample.poses[[side_index, HEAD]]))
        if side_index not in self._engagements:
            left_axis = head.rotation[:, 1]  # Unlike the forward axis, it stays level when the operator looks down.
            heading = pin.rpy.rpyToMatrix(0.0, 0.0, math.atan2(-left_axis[0], left_axis[1]))
            self._engagements[side_index] = _Engagement(heading, controller, pin.XYZQUATToSE3(previous_pose))
        heading, initial_controller, initial_palm = self._engagements[side_index]
        translation = (controller.translation - initial_controller.translation) @ heading
        rotation = heading.T @ controller.rotation @ initial_controller.rotation.T @ heading
        return pin.SE3ToXYZQUAT(pin.SE3(rotation @ initial_palm.rotation, initial_palm.translation + translation))
