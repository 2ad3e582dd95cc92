import dataclasses

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from support.gait_episodes import make_gait_episode
from wtumi_core.kinematics import OPEN_POSTURE, ArmKinematics
from wtumi_correction import stiffness
from wtumi_correction.learning.metrics import compute_normal_stiffness


def test_normal_stiffness_matches_finite_difference_deflection(rig, parameters, monkeypatch):
    monkeypatch.setattr(stiffness, "_SHEAR_TO_NORMAL_RATIO", 0)
    kinematics = ArmKinematics(rig)
    hand_poses = np.tile(kinematics.compute_palm_poses(OPEN_POSTURE), (20, 1, 1))
    left_normal = Rotation.from_quat(hand_poses[0, 0, 3:]).apply([0, 0, 1])

    def compute_normal_displacement(joint_offsets):
        return (kinematics.compute_palm_poses(OPEN_POSTURE + joint_offsets) - hand_poses[0])[0, :3] @ left_normal

    normal_jacobian = np.array([compute_normal_displacement(1e-6 * direction) / 1e-6 for direction in np.eye(14)])
    deflection_per_newton = compute_normal_displacement(normal_jacobian / rig.kp)
    left_stiffness = compute_normal_stiffness(rig, parameters.joint, hand_poses)[10, 0]
    assert left_stiffness == pytest.approx(1 / deflection_per_newton, rel=0.03)

    arrays = make_gait_episode(rig, np.full(20, 100.0)).frames  # at this phase, the chest has no contact
    arrays = dataclasses.replace(arrays, measured=hand_poses, forces=np.tile([1.0, 0], (20, 1)))
    targets = stiffness.StiffnessModel(rig, parameters.joint).compute_targets(arrays)
    assert (targets - hand_poses)[10, 0, :3] @ left_normal == pytest.approx(deflection_per_newton, rel=0.03)
