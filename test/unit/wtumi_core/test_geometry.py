import numpy as np
import pytest
from hypothesis import given
from scipy.spatial.transform import Rotation, Slerp

from support.poses import SEEDS, assert_same_rotation, sample_poses
from wtumi_core import geometry


def test_interpolate_poses_follows_shortest_arc():
    start, end = (np.r_[0, 0, 0, Rotation.from_euler("z", yaw, degrees=True).as_quat()] for yaw in (179, -179))
    assert_same_rotation(geometry.interpolate_poses(start, end, 0.5)[3:], [0, 0, 1, 0])


@given(SEEDS)
def test_step_toward_goal_follows_geodesic_up_to_tighter_limit(seed):
    start, goal = sample_poses(np.random.default_rng(seed), 2, 2)
    moved = geometry.step_toward_goal(start, goal, max_distance=0.01, max_angle=0.05)
    distance, angle = geometry.compute_max_pose_error(start, moved)
    assert max(distance / 0.01, angle / 0.05) == pytest.approx(1, abs=1e-6)
    fraction = distance / geometry.compute_max_pose_error(start, goal)[0]
    for side in range(2):
        expected = Slerp([0, 1], Rotation.from_quat([start[side, 3:], goal[side, 3:]]))(fraction)
        assert_same_rotation(moved[side, 3:], expected.as_quat())


@given(SEEDS)
def test_apply_local_offset_uses_frame_of_pose(seed):
    rng = np.random.default_rng(seed)
    (pose,) = sample_poses(rng, 1)
    translation, rotation_vector = rng.normal(0, 0.2, (2, 3))
    moved = geometry.apply_local_offset(pose, translation, rotation_vector)
    orientation = Rotation.from_quat(pose[3:])
    assert np.allclose(moved[:3], pose[:3] + orientation.apply(translation))
    assert_same_rotation(moved[3:], (orientation * Rotation.from_rotvec(rotation_vector)).as_quat())
