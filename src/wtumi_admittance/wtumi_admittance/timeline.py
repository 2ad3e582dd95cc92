"""The planned poses, forces and base velocities over time, spliced together from successive plans."""

from typing import NamedTuple, Self

import numpy as np

from wtumi_core import geometry
from wtumi_core.signals import PLAN_PERIOD_S, Array, Plan

_TIME_TOLERANCE_S = 1e-3


class Timeline(NamedTuple):
    """A sequence of n steps.

    Attributes:
        times: (n,) increasing times, s.
        poses: (n, 2, 7) palm poses in `torso_link`.
        forces: (n, 2) normal forces in N, or NaN where a plan has none.
        velocities: (n, 3) forward and sideways velocity of the base in m/s, and its yaw rate in rad/s.
    """

    times: Array
    poses: Array
    forces: Array
    velocities: Array

    @classmethod
    def from_plan(cls, plan: Plan) -> Self:
        """Convert `plan`, with NaN for absent forces and zero for absent velocities."""
        step_count = len(plan.poses)
        forces = np.full((step_count, 2), np.nan) if plan.forces is None else plan.forces
        velocities = np.zeros((step_count, 3)) if plan.velocities is None else plan.velocities
        return cls(plan.times, plan.poses, forces, velocities)

    @classmethod
    def from_step(cls, time: float, poses: Array, forces: Array, velocity: Array) -> Self:
        """Build a timeline of one step at `time`, from (2, 7) `poses`, (2,) `forces` and a (3,) `velocity`."""
        return cls(np.array([time]), np.array([poses]), np.array([forces]), np.array([velocity]))

    def interpolate(self, time: float) -> tuple[Array, Array, Array]:
        """Return the (2, 7) poses, (2,) forces and (3,) velocity at `time`, clamped to the first and the last step."""
        times, poses, forces, velocities = self
        end = min(max(int(np.searchsorted(times, time)), 1), len(times) - 1)
        start = end - 1
        fraction = min(max((time - times[start]) / (times[end] - times[start]), 0.0), 1.0)
        return (
            geometry.interpolate_poses(poses[start], poses[end], fraction),
            forces[start] + fraction * (forces[end] - forces[start]),
            velocities[start] + fraction * (velocities[end] - velocities[start]),
        )

    def splice(self, now: float, new_steps: "Timeline") -> "Timeline":
        """Replace the timeline from the first of `new_steps` on, and drop the steps that are no longer needed.

        Args:
            now: The current time, s.
            new_steps: The steps of a new plan. If its first step is already due, the result starts from the present
                interpolated values instead, so that the command stays continuous.

        Returns:
            The new timeline.
        """
        splice_time = new_steps.times[0] - _TIME_TOLERANCE_S
        if splice_time <= now and len(self.times) >= 2:
            first_future_index = int(np.searchsorted(new_steps.times, now + _TIME_TOLERANCE_S))
            tail = new_steps._select_steps(slice(min(first_future_index, len(new_steps.times) - 1), None))
            head = Timeline.from_step(min(now, tail.times[0] - _TIME_TOLERANCE_S), *self.interpolate(now))
        else:
            next_index, splice_index = np.searchsorted(self.times, [now, splice_time])
            head = self._select_steps(slice(max(next_index - 1, 0), max(splice_index, 1)))
            tail = new_steps
        return Timeline(*map(np.concatenate, zip(head, tail, strict=True)))

    def compute_max_speeds(self) -> tuple[float, float]:
        """Return the largest linear speed (m/s) and angular speed (rad/s) of a palm between two steps."""
        intervals = np.maximum(np.diff(self.times), PLAN_PERIOD_S)
        distances = np.linalg.norm(np.diff(self.poses[..., :3], axis=0), axis=2).max(axis=1)
        quaternions = geometry.normalize_quaternions(self.poses)[..., 3:]
        cosines = np.abs(np.vecdot(quaternions[:-1], quaternions[1:])).min(axis=1)
        angles = 2 * np.arccos(np.minimum(cosines, 1.0))
        return (distances / intervals).max(initial=0), (angles / intervals).max(initial=0)

    def _select_steps(self, steps: slice) -> "Timeline":
        return Timeline(*(values[steps] for values in self))
