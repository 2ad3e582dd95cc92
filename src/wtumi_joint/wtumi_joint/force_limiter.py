"""Limits a step of the joint command so that no palm presses harder than `max_force`."""

import math

from wtumi_core.kinematics import ArmKinematics
from wtumi_core.signals import Array
from wtumi_joint.deflection import DeflectionEstimator, compute_bounding_forces
from wtumi_joint.settings import JointSettings

_JOINT_SLICES = (slice(0, 7), slice(7, 14))  # The left and the right arm.


class ForceLimiter:
    """Removes from a step the normal force that it would add to a palm at `max_force`. The palm can still slide."""

    def __init__(self, settings: JointSettings, kinematics: ArmKinematics, deflection: DeflectionEstimator) -> None:
        """Limit to the `max_force` of `settings`, using `kinematics` and a `deflection` that the caller updates."""
        self._max_force = settings.max_force
        self._min_load_force = settings.min_load_force
        self._kinematics = kinematics
        self._deflection = deflection
        self._initial_width: float | None = None  # Between the commanded palms, when the limit became active.
        self._min_goal_width = math.inf  # Since the limit became active.

    def limit_step(self, command: Array, next_command: Array, goal: Array, offsets: list[float]) -> Array:
        """Limit one step of the joint command.

        Args:
            command: (14,) joint command before the step, rad.
            next_command: (14,) joint command after the step, rad.
            goal: (2, 7) hand command that the arms move toward, in `torso_link`.
            offsets: Each arm's force estimate without a load, N. An offset can only tighten the limit.

        Returns:
            The (14,) allowed command. It is the array `next_command` itself if the whole step is allowed.
        """
        next_forces = self._predict_forces(next_command, offsets)
        if max(map(abs, next_forces)) < self._max_force:
            self._initial_width = None
            return next_command
        forces = self._predict_forces(command, offsets)
        limited_command = next_command
        free_side_indices = []
        for side_index, next_force in enumerate(next_forces):
            excess_force = abs(next_force) - max(self._max_force, abs(forces[side_index]))
            if excess_force > 0:
                force_change = -math.copysign(excess_force, next_force)
                limited_command = limited_command + self._deflection.compute_command_change(side_index, force_change)
            else:
                free_side_indices.append(side_index)
        if len(free_side_indices) == 1:
            (side_index,) = free_side_indices
            # A palm that touches nothing is no part of the grip, and must stay free to reach for its next contact.
            is_loaded = self._deflection.normal_forces[side_index] - offsets[side_index] >= self._min_load_force
            if self._is_opening_grip(command, limited_command, goal) and is_loaded:
                free_joints = _JOINT_SLICES[side_index]
                limited_command[free_joints] = command[free_joints]
        return limited_command

    def _predict_forces(self, command: Array, offsets: list[float]) -> list[float]:
        return compute_bounding_forces(self._deflection.predict_normal_forces(command), offsets, is_tared=False)

    def _is_opening_grip(self, command: Array, limited_command: Array, goal: Array) -> bool:
        """Return whether the palms separate by more than the goal does, as when one is stopped in a sideways motion."""
        goal_width = _compute_width(goal)
        width = _compute_width(self._kinematics.compute_palm_poses(command))
        if self._initial_width is None:
            self._initial_width = width
            self._min_goal_width = goal_width
        self._min_goal_width = min(self._min_goal_width, goal_width)
        max_width = max(self._initial_width + goal_width - self._min_goal_width, goal_width, width)
        return _compute_width(self._kinematics.compute_palm_poses(limited_command)) > max_width


def _compute_width(palm_poses: Array) -> float:
    return math.dist(palm_poses[0, :3].tolist(), palm_poses[1, :3].tolist())
