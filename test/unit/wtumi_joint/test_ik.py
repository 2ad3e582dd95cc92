"""Inverse kinematics and its collision model, checked against MuJoCo's meshes and finite differences."""

import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from wtumi_core.geometry import compute_max_pose_error
from wtumi_core.kinematics import OPEN_POSTURE, ArmKinematics
from wtumi_joint.collision import SelfCollision
from wtumi_joint.ik import InverseKinematics
from wtumi_sim.robot_model import build_robot_spec

DT = 0.004
STEP_COUNT = 400


@pytest.fixture(scope="module")
def kinematics(rig):
    return ArmKinematics(rig)


@pytest.fixture(scope="module")
def mujoco_model(rig):
    return build_robot_spec(rig).compile()


@pytest.fixture
def ik(rig, parameters):
    return InverseKinematics(rig, parameters.joint)


def track_targets(ik, targets):
    trajectory = [OPEN_POSTURE]
    for _ in range(STEP_COUNT):
        trajectory.append(ik.step(trajectory[-1], targets, DT))
    return np.array(trajectory)


@pytest.mark.parametrize("seed", range(5))
def test_ik_reaches_reachable_poses_within_speed_limit(kinematics, ik, parameters, seed):
    targets = kinematics.compute_palm_poses(OPEN_POSTURE + np.random.default_rng(seed).uniform(-0.35, 0.35, 14))
    trajectory = track_targets(ik, targets)
    distance, angle = compute_max_pose_error(kinematics.compute_palm_poses(trajectory[-1]), targets)
    assert distance < 2e-4
    assert angle < 2e-3
    max_speed = np.abs(np.diff(trajectory, axis=0)).max() / DT
    assert max_speed == pytest.approx(parameters.joint.max_joint_speed, rel=1e-3)


@pytest.mark.parametrize("seed", range(12))
def test_ik_keeps_joint_limits_and_avoids_collision_for_infeasible_targets(kinematics, ik, mujoco_model, seed):
    rng = np.random.default_rng(seed)
    positions_in_body = rng.uniform([-0.05, -0.1, -0.1], [0.15, 0.1, 0.45], (2, 3))
    crossed_positions = [[0.3, -0.05, 0.2], [0.3, 0.05, 0.2]]
    distant_positions = rng.uniform(-1, 1, (2, 3))
    positions = (positions_in_body, crossed_positions, distant_positions)[seed % 3]
    trajectory = track_targets(ik, np.hstack([positions, Rotation.random(2, rng).as_quat()]))
    assert (trajectory >= kinematics.model.lowerPositionLimit).all()
    assert (trajectory <= kinematics.model.upperPositionLimit).all()
    data = mujoco.MjData(mujoco_model)
    for q in trajectory[::4]:
        data.qpos[3:] = q
        mujoco.mj_forward(mujoco_model, data)
        assert data.contact.dist.min(initial=0) > -0.0005


def test_collision_gradients_match_finite_differences(rig, kinematics, ik):
    collision = SelfCollision(rig, kinematics)
    crossed_targets = np.array([[0.3, -0.02, 0.2, 0.7071, 0, 0, 0.7071], [0.3, 0.02, 0.2, -0.7071, 0, 0, 0.7071]])
    q = track_targets(ik, crossed_targets)[-1]
    kinematics.compute_palm_jacobians(q)
    distances, gradients = collision.compute_near_pairs()
    is_arm_arm_pair = gradients[:, :7].any(axis=1) & gradients[:, 7:].any(axis=1)
    assert is_arm_arm_pair.any()

    displacement = np.random.default_rng(0).normal(0, 1e-8, 14)
    kinematics.compute_palm_jacobians(q + displacement)
    displaced_distances, _ = collision.compute_near_pairs()
    assert np.allclose(displaced_distances - distances, gradients @ displacement, atol=1e-13)
