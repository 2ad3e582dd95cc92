"""Offsets between palm poses.

Poses have the shape (n, 2, 7): for each 50 Hz frame and palm, a position in m and a quaternion x, y, z, w in the torso
frame. Offsets have the shape (n, 2, 6): a translation in m and a rotation vector in rad, in the palm's own frame.
"""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from wtumi_core import geometry
from wtumi_core.signals import CONTACT_FORCE_N, PLAN_PERIOD_S, Array

_SMOOTHING_SIGMA_FRAMES = 0.05 / PLAN_PERIOD_S  # passes a gait, and suppresses tremor and tracking noise


def smooth_signal(values: Array) -> Array:
    """Apply a zero-phase low-pass filter along the first axis of the 50 Hz signal `values`."""
    return np.asarray(gaussian_filter1d(values, _SMOOTHING_SIGMA_FRAMES, axis=0, mode="nearest"))


def smooth_poses(hand_poses: Array) -> Array:
    """Remove tremor and tracking noise from measured `hand_poses`."""
    # The quaternions q and -q are the same rotation, so the signs must be made continuous before filtering.
    has_sign_flip = (hand_poses[1:, :, 3:] * hand_poses[:-1, :, 3:]).sum(axis=2, keepdims=True) < 0
    continuous_poses = hand_poses.copy()
    continuous_poses[1:, :, 3:] *= np.cumprod(np.where(has_sign_flip, -1, 1), axis=0)
    return geometry.normalize_quaternions(smooth_signal(continuous_poses))


def compute_offsets(hand_poses: Array, target_poses: Array) -> Array:
    """Return the offsets that move `hand_poses` to `target_poses`."""
    rotation_torso_to_palm = Rotation.from_quat(hand_poses[..., 3:]).inv()
    translations = rotation_torso_to_palm.apply(target_poses[..., :3] - hand_poses[..., :3])
    rotation_vectors = (rotation_torso_to_palm * Rotation.from_quat(target_poses[..., 3:])).as_rotvec()
    return np.concatenate([translations, rotation_vectors], axis=-1)


def apply_offsets(hand_poses: Array, offsets: Array) -> Array:
    """Return `hand_poses` moved by `offsets`."""
    rotation_palm_to_torso = Rotation.from_quat(hand_poses[..., 3:])
    positions = hand_poses[..., :3] + rotation_palm_to_torso.apply(offsets[..., :3])
    quaternions = (rotation_palm_to_torso * Rotation.from_rotvec(offsets[..., 3:])).as_quat()
    return np.concatenate([positions, quaternions], axis=-1)


def gate_by_contact(offsets: Array, forces: Array) -> Array:
    """Zero the `offsets` of each palm whose entry in the (n, 2) `forces` is below 0.5 N, as the paper does.

    The result is smoothed, so that the targets do not jump when a contact starts or ends.
    """
    is_in_contact = forces >= CONTACT_FORCE_N
    return smooth_signal(offsets * is_in_contact[..., None])


def compute_constant_targets(hand_poses: Array, forces: Array, offset_m: float) -> Array:
    """Return the smoothed `hand_poses`, moved by `offset_m` along the normal where (n, 2) `forces` show contact."""
    offset = np.array([0, 0, offset_m, 0, 0, 0])
    return apply_offsets(smooth_poses(hand_poses), gate_by_contact(offset, forces))
