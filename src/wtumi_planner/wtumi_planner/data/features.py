"""The network's input and output representations, which training and deployment share.

A pose vector has 18 elements: for the left hand and then the right, the position in m and the x and y axes of the
rotation matrix.
"""

import functools
from collections.abc import Sequence

import numpy as np

from wtumi_core.signals import Array
from wtumi_planner.checkpoint import NormalizationStats
from wtumi_planner.config import IMAGE_SHAPE, POSE_SIZE

# Normalization must not amplify a channel that is nearly constant, so the scales have minima in physical units.
_MIN_POSE_SCALE = np.tile([0.01] * 3 + [0.05] * 6, 2)  # m, and approximately rad
_MIN_IMAGE_SCALE_COUNTS = 100.0
_DISTANCE_WEIGHTS = np.tile([1.0] * 3 + [0.1] * 6, 2)  # one radian counts as approximately 0.1 m
_TYPICAL_PEAK_GRAY_LEVEL = 200  # leaves headroom for higher forces
_NORMALIZED_IMAGE_RANGE = (-1.0, 4.0)


def _build_rotation_table() -> Array:
    """Return the (16, 6) map from the products of a unit quaternion's components to its matrix's x and y axes."""
    x, y, z, w = np.eye(4)
    outer = np.outer
    entries = [
        outer(w, w) + outer(x, x) - outer(y, y) - outer(z, z),
        2 * (outer(x, y) + outer(z, w)),
        2 * (outer(x, z) - outer(y, w)),
        2 * (outer(x, y) - outer(z, w)),
        outer(w, w) - outer(x, x) + outer(y, y) - outer(z, z),
        2 * (outer(y, z) + outer(x, w)),
    ]
    return np.reshape(entries, (6, 16)).T


def _build_quaternion_table() -> Array:
    """Return the (15, 16) map from a rotation's axes x and y and their outer product to 4 q q^T - I.

    q is the xyzw quaternion. The outer product provides the z axis, which is the cross product of x and y.
    """
    terms = np.eye(15)
    x_axis, y_axis, products = terms[:3], terms[3:6], terms[6:].reshape(3, 3, 15)
    antisymmetric_indices = ([1, 2, 0], [2, 0, 1])
    z_axis = (products - products.transpose(1, 0, 2))[antisymmetric_indices]
    matrix = np.stack([x_axis, y_axis, z_axis], axis=1)
    transposed = matrix.transpose(1, 0, 2)
    table = np.zeros((4, 4, 15))
    table[3, 3] = np.trace(matrix)
    table[:3, :3] = matrix + transposed - np.eye(3)[..., None] * table[3, 3]
    table[:3, 3] = table[3, :3] = (transposed - matrix)[antisymmetric_indices]
    return table.reshape(16, 15).T


_ROTATION_TABLE = _build_rotation_table()
_QUATERNION_TABLE = _build_quaternion_table()
_FLAT_IDENTITY = np.eye(4).ravel()


def poses_to_vectors(hand_poses: Array) -> Array:
    """Convert (n, 2, 7) `hand_poses`, each a position and an xyzw quaternion, to (n, 18) pose vectors."""
    products = (hand_poses[..., 3:, None] * hand_poses[..., None, 3:]).reshape(-1, 2, 16)
    return np.concatenate([hand_poses[..., :3], products @ _ROTATION_TABLE], axis=-1).reshape(-1, POSE_SIZE)


def vectors_to_poses(vectors: Array) -> Array:
    """Convert (n, 18) pose `vectors` to (n, 2, 7) poses, making the axes orthonormal by Gram-Schmidt."""
    hands = vectors.reshape(-1, 9).T.astype(np.float64, order="C")  # one column for each hand
    x_axes, y_axes = hands[3:6], hands[6:]
    x_axes /= np.sqrt(np.add.reduce(x_axes * x_axes))
    y_axes -= x_axes * np.add.reduce(x_axes * y_axes)
    y_axes /= np.sqrt(np.add.reduce(y_axes * y_axes))
    terms = np.concatenate([hands[3:], (x_axes[:, None] * y_axes).reshape(9, -1)])
    products = terms.T @ _QUATERNION_TABLE + _FLAT_IDENTITY
    # Each row of 4 q q^T is a multiple of q, and the one with the largest diagonal element is the most accurate.
    row_indices = products[:, ::5].argmax(axis=1)
    rows = products.reshape(-1, 4, 4)[np.arange(len(products)), row_indices]
    quaternions = rows / np.sqrt(np.vecdot(rows, rows))[:, None]
    return np.concatenate([hands[:3].T, quaternions], axis=1).reshape(-1, 2, 7)


def compute_distance(differences: Array) -> Array:
    """Return the magnitude in m of (..., 18) `differences` of pose vectors, rotation included."""
    return np.linalg.norm(differences * _DISTANCE_WEIGHTS, axis=-1)


@functools.cache
def _get_resampling_matrix(source_size: int, target_size: int) -> Array:
    """Return (target size, source size) linear interpolation weights, widened so that downsampling skips no taxel."""
    centers = (np.arange(target_size) + 0.5) * source_size / target_size - 0.5
    half_width = max(source_size / target_size, 1)
    weights = np.maximum(1 - np.abs(np.arange(source_size) - centers[:, None]) / half_width, 0)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), dtype=np.float32)


def stack_images(counts: Sequence[Array]) -> Array:
    """Resample each pad's (n, rows, columns) `counts` above baseline, and stack them as (n, pads, 20, 12)."""
    images = []
    for pad_counts in counts:
        row_weights = _get_resampling_matrix(pad_counts.shape[1], IMAGE_SHAPE[0])
        column_weights = _get_resampling_matrix(pad_counts.shape[2], IMAGE_SHAPE[1])
        images.append(row_weights @ pad_counts @ column_weights.T)
    return np.stack(images, axis=1)


def to_rgb_images(images: Array, image_scale: Sequence[float]) -> Array:
    """Render tactile images in gray, for models that expect a camera.

    Args:
        images: Stacked images in counts, (..., pads, 20, 12).
        image_scale: The typical peak count of each pad.

    Returns:
        uint8 images, (..., pads, 20, 12, 3).
    """
    gains = _TYPICAL_PEAK_GRAY_LEVEL / np.array(image_scale)[:, None, None]
    gray_levels = np.rint(np.clip(images * gains, 0, 255))
    return np.asarray(gray_levels.astype(np.uint8)[..., None].repeat(3, axis=-1))


def fit_normalization_stats(images: Array, poses: Array, actions: Array, touch: bool = True) -> NormalizationStats:
    """Compute the offsets and scales that normalize a sample of frames.

    Args:
        images: Stacked images in counts, (n, 3, 20, 12).
        poses: Measured pose vectors, (n, 18).
        actions: Target pose vectors, (n, 18).
        touch: Whether the network receives the images. If false, they are normalized to zero.
    """
    typical_peaks = np.percentile(images.max(axis=(2, 3)).astype(np.float32), 95, axis=0)
    return NormalizationStats(
        image_scale=tuple(np.maximum(typical_peaks, _MIN_IMAGE_SCALE_COUNTS).tolist()),
        touch=touch,
        pose_mean=tuple(poses.mean(axis=0, dtype=float).tolist()),
        pose_scale=tuple(np.maximum(poses.std(axis=0, dtype=float), _MIN_POSE_SCALE).tolist()),
        action_mean=tuple(actions.mean(axis=0, dtype=float).tolist()),
        action_scale=tuple(np.maximum(actions.std(axis=0, dtype=float), _MIN_POSE_SCALE).tolist()),
    )


class Normalizer:
    """Converts between physical units and the network's normalized float32 units."""

    def __init__(self, statistics: NormalizationStats) -> None:
        image_scale = np.array(statistics.image_scale, np.float32)[:, None, None]
        self._image_gain = 1 / image_scale if statistics.touch else np.zeros_like(image_scale)
        self._pose_mean = np.array(statistics.pose_mean, np.float32)
        self._pose_scale = np.array(statistics.pose_scale, np.float32)
        self._action_mean = np.array(statistics.action_mean, np.float32)
        self._action_scale = np.array(statistics.action_scale, np.float32)

    def normalize_images(self, images: Array) -> Array:
        """Normalize (..., 3, 20, 12) stacked `images` in counts."""
        return np.asarray(np.clip(images * self._image_gain, *_NORMALIZED_IMAGE_RANGE), np.float32)

    def normalize_poses(self, vectors: Array) -> Array:
        """Normalize (..., 18) measured pose `vectors`."""
        return np.asarray((vectors - self._pose_mean) / self._pose_scale, np.float32)

    def normalize_actions(self, vectors: Array) -> Array:
        """Normalize (..., 18) target pose `vectors`."""
        return np.asarray((vectors - self._action_mean) / self._action_scale, np.float32)

    def denormalize_actions(self, actions: Array) -> Array:
        """Convert (..., 18) normalized `actions` back to target pose vectors."""
        return np.asarray(actions * self._action_scale + self._action_mean)
