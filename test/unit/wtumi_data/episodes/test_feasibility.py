import re

import numpy as np
import pytest

from wtumi_core.kinematics import OPEN_POSTURE, ArmKinematics
from wtumi_data.episodes.feasibility import FeasibilityChecker

TIMES = 0.02 * np.arange(200)


@pytest.fixture(scope="module")
def checker(rig, parameters):
    return FeasibilityChecker(rig, parameters.joint)


@pytest.fixture
def hand_poses(rig):
    """Four seconds of poses that are feasible by construction."""
    kinematics = ArmKinematics(rig)
    return np.array([kinematics.compute_palm_poses(OPEN_POSTURE + 0.1 * np.sin(t)) for t in TIMES])


def test_tremor_noise_and_short_glitch_are_feasible(checker, hand_poses):
    hand_poses[..., :3] += np.random.default_rng(0).normal(0, 0.002, (len(TIMES), 2, 3))
    hand_poses[..., 2] += 0.005 * np.sin(2 * np.pi * 9 * TIMES)[:, None]
    hand_poses[100:104, 0, 1] += 0.05
    assert checker.find_infeasibility(hand_poses) is None


def test_unreachable_pose_is_reported_with_side_time_and_error(checker, hand_poses):
    hand_poses[100:150, 1, :3] = (1.2, -0.15, 0.25)
    reason = checker.find_infeasibility(hand_poses)
    error_mm, start_s = map(float, re.search(r"by (\d+) mm and \d+ degrees.* from ([\d.]+)", reason).groups())
    assert "right palm" in reason
    assert "reach or joint limits" in reason
    assert start_s == pytest.approx(2, abs=0.03)
    assert 1200 - 600 < error_mm < 1200  # an arm is shorter than 600 mm


def test_rotation_past_wrist_limit_is_infeasible(checker, hand_poses, rig):
    joint_positions = OPEN_POSTURE.copy()
    joint_positions[5] = np.pi
    hand_poses[:] = ArmKinematics(rig).compute_palm_poses(joint_positions)
    assert re.search("reach or joint limits.*left palm", checker.find_infeasibility(hand_poses))


def test_crossing_palms_are_reported_as_self_collision(checker, parameters):
    hand_poses = np.tile(np.reshape(parameters.joint.grasp_poses, (2, 7)), (len(TIMES), 1, 1))
    assert checker.find_infeasibility(hand_poses) is None
    hand_poses[:, :, 1] *= np.linspace(1, -0.3, len(TIMES))[:, None]
    assert "self-collision" in checker.find_infeasibility(hand_poses)
