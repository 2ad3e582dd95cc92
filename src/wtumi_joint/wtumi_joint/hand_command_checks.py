"""The safety bounds on an incoming hand command.

To add a bound that rejects a command, write a `_check_*` method and call it in `HandCommandChecker.check_command`.
The state machine then holds the arms, and publishes the error's text as the reason.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from wtumi_core import geometry
from wtumi_core.errors import CommandRejectedError
from wtumi_core.signals import Array
from wtumi_joint.settings import ROTATION_PER_TRANSLATION_RAD_M, JointSettings

_MAX_COORDINATE_M = 1.0  # In torso_link. A farther command is in the wrong frame or unit.


class CheckedCommand(NamedTuple):
    """A hand command that passed all checks.

    Attributes:
        goal: (2, 7) palm poses in `torso_link`, with unit quaternions and positions clipped to the workspace.
        is_jump: Whether the command is more than `max_jump` from the previous one. It must be approached slowly.
    """

    goal: Array
    is_jump: bool


class HandCommandChecker:
    """Rejects unsafe hand commands, and clips the others to the workspace."""

    def __init__(self, settings: JointSettings, start_poses: Array, has_load: Callable[[], bool]) -> None:
        """Create a checker for one run, which lasts from `start` until the arms hold.

        Args:
            settings: The bounds.
            start_poses: (2, 7) commanded palm poses at the start of the run, in `torso_link`.
            has_load: Returns whether the arms may carry a load now.
        """
        self._settings = settings
        self._has_load = has_load
        self._previous_command = start_poses
        # Palms that start outside the workspace may stay there, as pulling them in would be an unrequested motion.
        self._min_positions = np.minimum(settings.workspace[:3], start_poses[:, :3])
        self._max_positions = np.maximum(settings.workspace[3:], start_poses[:, :3])

    def check_command(self, now: float, stamp: float, command: Array) -> CheckedCommand:
        """Apply every bound to the next command of the run.

        Args:
            now: The current time, s.
            stamp: The command's timestamp, s.
            command: (2, 7) palm poses in `torso_link`.

        Returns:
            The goal for the palm targets.

        Raises:
            CommandRejectedError: If the command violates a bound.
        """
        self._check_format(command)
        self._check_reach(command)
        self._check_age(now, stamp)
        command = geometry.normalize_quaternions(command)
        is_jump = self._check_jump(command)
        self._previous_command = command
        return CheckedCommand(self._clip_to_workspace(command), is_jump)

    def _check_format(self, command: Array) -> None:
        if command.shape != (2, 7) or not geometry.is_valid_pose(command).all():
            raise CommandRejectedError("a hand command is not two finite poses with unit quaternions")

    def _check_reach(self, command: Array) -> None:
        max_coordinate = max(map(abs, command[:, :3].ravel().tolist()))
        if max_coordinate > _MAX_COORDINATE_M:
            raise CommandRejectedError(
                f"a hand command is {max_coordinate:.3g} m from the torso (limit {_MAX_COORDINATE_M:g} m); "
                "check its frame and unit"
            )

    def _check_age(self, now: float, stamp: float) -> None:
        timeout = self._settings.command_timeout
        if abs(now - stamp) > timeout:
            raise CommandRejectedError(
                f"a hand command is stamped {stamp - now:+.2f} s from now (command_timeout is {timeout:g} s)"
            )

    def _check_jump(self, command: Array) -> bool:
        """Return whether `command` jumps by more than `max_jump`, which is allowed only without a load."""
        max_jump = self._settings.max_jump
        distance, angle = geometry.compute_max_pose_error(self._previous_command, command)
        is_jump = max(distance, angle / ROTATION_PER_TRANSLATION_RAD_M) > max_jump
        if is_jump and self._has_load():
            raise CommandRejectedError(
                f"a hand command jumps by {distance:.2f} m and {angle:.1f} rad, with a load "
                f"(max_jump allows {max_jump:g} m and {max_jump * ROTATION_PER_TRANSLATION_RAD_M:.1f} rad)"
            )
        return is_jump

    def _clip_to_workspace(self, command: Array) -> Array:
        goal = command.copy()
        np.minimum(np.maximum(command[:, :3], self._min_positions), self._max_positions, out=goal[:, :3])
        return goal
