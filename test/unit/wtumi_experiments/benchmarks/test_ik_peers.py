import numpy as np
import pytest

from wtumi_core.kinematics import OPEN_POSTURE, ArmKinematics
from wtumi_joint.ik import InverseKinematics

ik_peers = pytest.importorskip("wtumi_experiments.benchmarks.ik_peers", reason="run: make bench")


def solve_to_convergence(solve_step, targets):
    q = OPEN_POSTURE
    for _ in range(600):
        q = solve_step(q, targets, 0.005)
    return q


@pytest.mark.parametrize("create_peer_step", [ik_peers.create_pink_step, ik_peers.create_mink_step])
def test_peer_converges_to_same_joint_positions(rig, parameters, create_peer_step):
    targets = ArmKinematics(rig).compute_palm_poses(OPEN_POSTURE + np.random.default_rng(0).uniform(-0.2, 0.2, 14))
    q = solve_to_convergence(InverseKinematics(rig, parameters.joint).step, targets)
    peer_q = solve_to_convergence(create_peer_step(rig, parameters.joint), targets)
    assert np.abs(q - peer_q).max() < 0.002
    assert np.abs(q - OPEN_POSTURE).max() > 0.002
