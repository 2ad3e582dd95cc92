import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from support.synthetic_bags import HAND_ROTATION
from wtumi_correction.offsets import apply_offsets, compute_constant_targets, compute_offsets, smooth_poses


def test_offsets_are_expressed_in_palm_frame():
    palm_rotation = Rotation.from_euler("x", -90, degrees=True)  # the palm's z axis is the torso's y axis
    target_rotation = Rotation.from_rotvec([0, 0.2, 0]) * palm_rotation
    hand_poses = np.tile([0.3, 0, 0.1, *palm_rotation.as_quat()], (1, 2, 1))
    targets = np.tile([0.3, 0.03, 0.1, *target_rotation.as_quat()], (1, 2, 1))
    offsets = np.tile([0, 0, 0.03, 0, 0, 0.2], (1, 2, 1))
    assert compute_offsets(hand_poses, targets) == pytest.approx(offsets)
    assert apply_offsets(hand_poses, offsets) == pytest.approx(targets)


def test_smooth_poses_removes_noise_despite_quaternion_sign_flips():
    hand_poses = np.tile([0, 0, 0, *HAND_ROTATION.as_quat()], (200, 2, 1))
    hand_poses[..., 0] = 0.002 * np.arange(200)[:, None]
    noisy_poses = hand_poses.copy()
    noisy_poses[..., :3] += np.random.default_rng(0).normal(0, 0.001, (200, 2, 3))
    noisy_poses[::2, :, 3:] *= -1
    errors = compute_offsets(hand_poses, smooth_poses(noisy_poses))[10:-10]
    assert errors.std(axis=(0, 1)).max() < 0.0004


def test_contact_gate_opens_smoothly_at_half_newton():
    forces = np.column_stack([np.repeat([0.49, 0.5], 50), np.full(100, 0.49)])
    identity_poses = np.tile([0.0, 0, 0, 0, 0, 0, 1], (100, 2, 1))
    left_offsets, right_offsets = compute_constant_targets(identity_poses, forces, 0.03)[..., 2].T
    assert not right_offsets.any()
    assert not left_offsets[:35].any()
    assert left_offsets[65:] == pytest.approx(0.03)
    assert np.diff(left_offsets).max() < 0.006
