"""The Pinocchio model, checked against MuJoCo's model of the same rig."""

import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from wtumi_core import names
from wtumi_core.kinematics import ArmKinematics, compute_gravity_in_torso
from wtumi_sim.robot_model import build_robot_spec


@pytest.mark.parametrize("seed", range(5))
def test_palm_poses_and_gravity_torque_match_mujoco_on_tilted_pelvis(rig, seed):
    rng = np.random.default_rng(seed)
    pelvis_rotation = Rotation.from_rotvec(rng.normal(0, 0.3, 3))
    spec = build_robot_spec(rig)
    spec.body("pelvis").quat = pelvis_rotation.as_quat(scalar_first=True)
    model = spec.compile()
    data = mujoco.MjData(model)
    data.qpos = rng.uniform(-0.5, 0.5, 17)
    mujoco.mj_forward(model, data)
    waist_positions, arm_positions = np.split(data.qpos, [3])

    kinematics = ArmKinematics(rig)
    torso = data.body("torso_link")
    torso_rotation = Rotation.from_quat(torso.xquat, scalar_first=True)
    for name, pose in zip(names.PALMS, kinematics.compute_palm_poses(arm_positions), strict=True):
        palm_rotation = torso_rotation * Rotation.from_quat(pose[3:])
        assert np.allclose(torso.xpos + torso_rotation.apply(pose[:3]), data.body(name).xpos, atol=1e-5)
        assert np.allclose(palm_rotation.as_matrix().ravel(), data.body(name).xmat, atol=1e-5)
    gravity = compute_gravity_in_torso(pelvis_rotation.as_quat(), waist_positions)
    assert np.allclose(kinematics.compute_gravity_torque(arm_positions, gravity), data.qfrc_bias[3:], atol=1e-4)
