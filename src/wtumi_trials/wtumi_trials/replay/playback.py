"""Turns a recorded trajectory into plans, as a planner would publish them."""

import numpy as np

from wtumi_core import geometry
from wtumi_core.signals import PLAN_PERIOD_S, ControlStatus, Plan, State
from wtumi_planner.config import HORIZON
from wtumi_trials.replay.trajectory import ReplayTrajectory

PLAYBACK_PERIOD_S = 0.1  # between plans; each covers 0.4 s
_MIN_BLEND_DURATION_S = 0.5  # from the grasp's target to the recording
_MAX_BLEND_SPEED = 0.1  # m/s


class Playback:
    """Plays a trajectory from each `start`. After its end it holds the last targets, with no base velocity."""

    def __init__(self, trajectory: ReplayTrajectory) -> None:
        self._trajectory = trajectory
        self._status = ControlStatus()

    def update_status(self, status: ControlStatus) -> None:
        """Store the joint controller's `status`."""
        self._status = status

    def compute_plan(self, now: float) -> Plan | None:
        """Return the trajectory's steps after `now` (s), or None unless the joint controller is active."""
        if self._status.state != State.ACTIVE:
            return None
        trajectory = self._trajectory
        current_index = max(int((now - self._status.stamp) / PLAN_PERIOD_S + 1e-4), 0)
        indices = current_index + np.arange(1, HORIZON + 1)
        forces = trajectory.forces.take(indices, axis=0, mode="clip")
        velocities = None
        if trajectory.velocities is not None:
            velocities = trajectory.velocities.take(indices, axis=0, mode="clip")
            velocities[indices >= len(trajectory.velocities)] = 0.0

        held_targets = np.array(self._status.target)
        distance, _ = geometry.compute_max_pose_error(held_targets, trajectory.targets[0])
        blend_duration = max(_MIN_BLEND_DURATION_S, distance / _MAX_BLEND_SPEED)
        blend_fractions = np.minimum(indices * PLAN_PERIOD_S / blend_duration, 1)[:, None, None]
        recorded_targets = trajectory.targets.take(indices, axis=0, mode="clip")
        targets = geometry.interpolate_poses(held_targets, recorded_targets, blend_fractions)
        return Plan(self._status.stamp + current_index * PLAN_PERIOD_S, targets, forces, velocities)
