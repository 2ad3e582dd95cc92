import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from wtumi_trials.evaluation.metrics import compute_rms_accelerations


def test_rms_accelerations_match_constant_acceleration():
    times = np.arange(200) * 0.02
    hand_poses = np.zeros((200, 2, 7))
    hand_poses[..., 0] = 0.5 * 3 * times[:, None] ** 2
    hand_poses[..., 3:] = Rotation.from_rotvec(np.outer(0.5 * 2 * times**2, [0.6, 0, 0.8])).as_quat()[:, None]
    assert compute_rms_accelerations(hand_poses, 0.02) == pytest.approx((3, 2))
