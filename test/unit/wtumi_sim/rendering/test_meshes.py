import mujoco
import numpy as np
import pytest

from wtumi_core import names
from wtumi_sim.objects import OBJECT_NAME
from wtumi_sim.rendering.meshes import RobotMeshes, compute_object_pose_in_torso
from wtumi_sim.simulator import Simulator


def test_pad_and_object_poses_match_mujoco(rig):
    simulator = Simulator(rig, 90_000)
    simulator.present_object()
    data = simulator.data
    data.qpos[:17] = np.random.default_rng(0).uniform(-0.4, 0.4, 17)
    data.joint(OBJECT_NAME).qpos[3:] = [0.5, 0.5, -0.5, 0.5]
    mujoco.mj_forward(simulator.model, data)

    poses = RobotMeshes(rig).compute_frame_poses(simulator.get_joint_positions())
    poses[OBJECT_NAME] = poses["torso_link"] * compute_object_pose_in_torso(simulator.get_truth())
    for name in (*names.PADS, OBJECT_NAME):
        assert poses[name].translation == pytest.approx(data.body(name).xpos, abs=1e-5)
        assert poses[name].rotation.ravel() == pytest.approx(data.body(name).xmat, abs=1e-5)
