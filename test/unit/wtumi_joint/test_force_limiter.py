"""The bound on the force from the arms' deflection."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from support.compliant_arms import DT


def compute_width(palm_poses):
    return np.linalg.norm(palm_poses[0, :3] - palm_poses[1, :3])


def test_force_bound_on_one_palm_does_not_open_grip(gripping_arms):
    arms = gripping_arms
    start_poses = arms.held_target
    arms.get_contact_forces = lambda: (6.0, 6.0 + 1000 * max(arms.commanded_poses[1, 1] - start_poses[1, 1], 0))
    for offset_y in np.arange(0, 0.18, 0.0005):
        arms.run_for(DT, start_poses + np.array([0, offset_y, 0, 0, 0, 0, 0]))
    assert "beyond the target that max_force and max_lead allow" in arms.status.reason
    assert compute_width(arms.commanded_poses) - compute_width(start_poses) < 0.003


@pytest.mark.parametrize("left_force", [0.0, 6.0])
def test_force_bound_on_one_palm_stops_other_palm_only_if_loaded(gripping_arms, left_force):
    arms = gripping_arms
    start_poses = arms.held_target
    right_normal = Rotation.from_quat(start_poses[1, 3:]).apply([0, 0, 1])

    def get_right_palm_depth():
        return arms.kinematics.compute_palm_poses(arms.measured_positions)[1, :3] @ right_normal

    arms.get_contact_forces = lambda: (left_force, 19.0)
    arms.run_for(0.3, start_poses)
    wall_depth = get_right_palm_depth()
    arms.get_contact_forces = lambda: (left_force, 19.0 + 1000 * max(get_right_palm_depth() - wall_depth, 0))
    for distance in np.arange(0, 0.04, 0.0002):
        arms.run_for(DT, start_poses + np.r_[distance * right_normal, np.zeros(4)])
    left_travel, right_travel = (arms.commanded_poses - start_poses)[:, :3] @ right_normal
    assert right_travel < 0.02
    assert left_travel == pytest.approx(right_travel if left_force else 0.04, abs=0.005)
