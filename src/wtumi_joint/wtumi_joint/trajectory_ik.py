"""Offline inverse kinematics of a recorded trajectory, within the limits of the live controller."""

import numpy as np

from wtumi_core.kinematics import OPEN_POSTURE
from wtumi_core.signals import PLAN_PERIOD_S, Array
from wtumi_joint.ik import InverseKinematics

_FRAME_STRIDE = 2  # Frames between solutions. A longer step would overshoot the collision constraints.
_APPROACH_STEP_COUNT = 60  # From the open posture to the first frame.


def solve_trajectory(ik: InverseKinematics, hand_poses: Array) -> Array:
    """Find joint positions that follow a trajectory as closely as the limits allow.

    Args:
        ik: The solver, which holds the limits.
        hand_poses: (n, 2, 7) palm poses in `torso_link`, at 50 Hz.

    Returns:
        (n, 14) joint positions, rad.
    """
    dt = _FRAME_STRIDE * PLAN_PERIOD_S
    q = OPEN_POSTURE
    for _ in range(_APPROACH_STEP_COUNT):
        q = ik.step(q, hand_poses[0], dt)

    frame_count = len(hand_poses)
    solved_indices = np.unique([*range(0, frame_count, _FRAME_STRIDE), frame_count - 1])
    solutions = []
    for frame_index in solved_indices:
        q = ik.step(q, hand_poses[frame_index], dt)
        solutions.append(q)
    frame_indices = np.arange(frame_count)
    return np.column_stack([np.interp(frame_indices, solved_indices, joint) for joint in np.transpose(solutions)])
