"""Check of whether the robot can follow a person's hands within its reach, joint limits and collision margin."""

import dataclasses
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from wtumi_core import names
from wtumi_core.errors import WtumiError
from wtumi_core.kinematics import ArmKinematics
from wtumi_core.rig import Rig
from wtumi_core.signals import PLAN_PERIOD_S, Array
from wtumi_data.episodes.loader import Episode
from wtumi_joint.ik import InverseKinematics
from wtumi_joint.settings import JointSettings
from wtumi_joint.trajectory_ik import solve_trajectory

# A palm must exceed a tolerance for the whole duration to fail, so that tremor and tracking glitches pass.
_POSITION_TOLERANCE_M = 0.02
_ANGLE_TOLERANCE_RAD = np.radians(15)
_MIN_VIOLATION_DURATION_S = 0.2
_MIN_VIOLATION_FRAMES = round(_MIN_VIOLATION_DURATION_S / PLAN_PERIOD_S)
_FAST_CHECK_STRIDE = 2  # with a larger stride, ordinary motion reaches the joint speed limit
_CONVERGENCE_STEPS = 200


class _Violation(NamedTuple):
    """Consecutive frames in which one palm exceeds a tolerance."""

    start: int
    stop: int
    side_index: int


class FeasibilityChecker:
    """Tracks recorded palm poses with the inverse kinematics of the joint controller."""

    def __init__(self, rig: Rig, joint_settings: JointSettings) -> None:
        """Create a checker for the robot `rig`, with the limits and margins in `joint_settings`."""
        self._kinematics = ArmKinematics(rig)
        self._ik = InverseKinematics(rig, joint_settings)
        self._ik_without_collision = InverseKinematics(rig, joint_settings, avoid_collisions=False)

    def find_infeasibility(self, hand_poses: Array) -> str | None:
        """Describe the first failure to follow the (n, 2, 7) `hand_poses` at 50 Hz, or return None."""
        try:
            if self._passes_fast_check(hand_poses):
                return None
            return self._describe_first_violation(hand_poses)
        except WtumiError as error:
            return f"infeasible: {error}"

    def reject_infeasible_episodes(self, episodes: Iterable[Episode]) -> Iterator[Episode]:
        """Yield all `episodes`, with the status `rejected` for human episodes that are infeasible.

        Episodes in other modes are not checked, because a robot has executed them.
        """
        for episode in episodes:
            reason = None
            if episode.status == "ok" and episode.mode == "human" and episode.frames is not None:
                reason = self.find_infeasibility(episode.frames.measured)
            yield dataclasses.replace(episode, status="rejected", reason=reason) if reason else episode

    def _passes_fast_check(self, hand_poses: Array) -> bool:
        """Check a subsampled trajectory.

        A trajectory is feasible if the arms can follow it at a higher speed and under a stricter criterion.
        """
        subsampled_poses = hand_poses[::_FAST_CHECK_STRIDE]
        errors = self._compute_pose_errors(solve_trajectory(self._ik, subsampled_poses), subsampled_poses)
        return _find_first_violation(errors, _MIN_VIOLATION_FRAMES // _FAST_CHECK_STRIDE // 2) is None

    def _describe_first_violation(self, hand_poses: Array) -> str | None:
        joint_positions = solve_trajectory(self._ik, hand_poses)
        errors = self._compute_pose_errors(joint_positions, hand_poses)
        violation = _find_first_violation(errors, _MIN_VIOLATION_FRAMES)
        if violation is None:
            return None
        start, stop, side_index = violation
        worst_frame = start + int(_normalize_errors(errors)[start:stop, side_index].argmax())
        cause = self._diagnose_cause(joint_positions[worst_frame], hand_poses[worst_frame], side_index)
        distance, angle = errors[worst_frame, side_index]
        return (
            f"infeasible ({cause}): the {names.SIDES[side_index]} palm misses by {1e3 * distance:.0f} mm and "
            f"{np.degrees(angle):.0f} degrees at worst, "
            f"from {start * PLAN_PERIOD_S:.2f} to {stop * PLAN_PERIOD_S:.2f} s"
        )

    def _compute_pose_errors(self, joint_positions: Array, hand_poses: Array) -> Array:
        """Return (n, 2, 2) errors: for each frame and palm, the distance (m) and the angle (rad) to its pose."""
        reached_poses = np.array([self._kinematics.compute_palm_poses(q) for q in joint_positions])
        distances = np.linalg.norm((reached_poses - hand_poses)[..., :3], axis=-1)
        half_angle_cosines = np.minimum(np.abs((reached_poses * hand_poses)[..., 3:].sum(axis=-1)), 1)
        return np.stack([distances, 2 * np.arccos(half_angle_cosines)], axis=-1)

    def _diagnose_cause(self, q: Array, hand_poses: Array, side_index: int) -> str:
        """Find the limit that causes a violation, by relaxing first the speed limit and then collision avoidance."""
        solutions = [q]
        for ik in (self._ik, self._ik_without_collision):
            for _ in range(_CONVERGENCE_STEPS):
                q = ik.step(q, hand_poses, PLAN_PERIOD_S)
            solutions.append(q)
        errors = _normalize_errors(self._compute_pose_errors(np.array(solutions), hand_poses))
        tracking_error, converged_error, error_without_collision = errors[:, side_index]
        if converged_error < min(tracking_error / 2, 1):
            return "joint speed limits"
        if error_without_collision < 0.75 * converged_error:
            return "self-collision"
        return "reach or joint limits"


def _normalize_errors(errors: Array) -> Array:
    """Reduce (n, 2, 2) `errors` to the (n, 2) larger of distance and angle, each divided by its tolerance."""
    return np.asarray((errors / [_POSITION_TOLERANCE_M, _ANGLE_TOLERANCE_RAD]).max(axis=-1))


def _find_first_violation(errors: Array, min_frame_count: int) -> _Violation | None:
    """Return the earliest run of at least `min_frame_count` frames in which a palm exceeds a tolerance."""
    violations = []
    for side_index, is_exceeded in enumerate(_normalize_errors(errors).T > 1):
        edges = np.flatnonzero(np.diff(is_exceeded, prepend=False, append=False))
        for start, stop in edges.reshape(-1, 2):
            if stop - start >= min(min_frame_count, len(errors)):
                violations.append(_Violation(int(start), int(stop), side_index))
    return min(violations, default=None)
