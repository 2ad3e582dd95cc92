"""Operations on poses stored as (x, y, z, qx, qy, qz, qw), in meters."""

import math

import numpy as np
import pinocchio as pin

from wtumi_core.signals import Array

_SQUARED_NORM_TOLERANCE = 0.1


def is_valid_pose(poses: Array) -> Array:
    """Return a (...,) mask of the (..., 7) `poses` that are finite and have an approximately unit quaternion."""
    squared_norms = np.square(poses[..., 3:]).sum(axis=-1)
    return np.isfinite(poses).all(axis=-1) & (np.abs(squared_norms - 1) < _SQUARED_NORM_TOLERANCE)


def normalize_quaternions(poses: Array) -> Array:
    """Return a copy of the (..., 7) `poses` with unit quaternions."""
    result = poses.copy()
    quaternions = result[..., 3:]
    quaternions /= np.sqrt(np.vecdot(quaternions, quaternions))[..., None]
    return result


def interpolate_poses(start: Array, end: Array, fraction: float | Array) -> Array:
    """Interpolate between nearby poses, with normalized linear interpolation along the shortest arc.

    Args:
        start: (..., 7) poses at fraction 0.
        end: (..., 7) poses at fraction 1.
        fraction: A scalar, or an array that broadcasts against the poses.

    Returns:
        (..., 7) poses with unit quaternions.
    """
    end = end.copy()
    quaternions = end[..., 3:]
    quaternions *= np.copysign(1.0, np.vecdot(start[..., 3:], quaternions))[..., None]
    return normalize_quaternions(start + fraction * (end - start))


def apply_local_offset(pose: Array, translation_in_palm: Array, rotation_in_palm: Array) -> Array:
    """Move a pose by an offset that is expressed in its own frame.

    Args:
        pose: A (7,) pose.
        translation_in_palm: A (3,) translation, in m.
        rotation_in_palm: A (3,) rotation vector, in rad.

    Returns:
        The (7,) moved pose.
    """
    offset = pin.SE3(pin.exp3(rotation_in_palm), translation_in_palm)
    return np.asarray(pin.SE3ToXYZQUAT(pin.XYZQUATToSE3(pose) * offset))


def compute_relative_pose(frame: Array, pose: Array) -> Array:
    """Express the (7,) `pose` in the frame whose (7,) pose is `frame`."""
    return np.asarray(pin.SE3ToXYZQUAT(pin.XYZQUATToSE3(frame).actInv(pin.XYZQUATToSE3(pose))))


def move_along_normal(hands: Array, distance: float) -> Array:
    """Return the (2, 7) poses `hands`, each moved by `distance` (m) along its palm's outward normal."""
    return np.array([apply_local_offset(pose, np.array([0.0, 0.0, distance]), np.zeros(3)) for pose in hands])


def spread_hands(hands: Array, distance: float) -> Array:
    """Return the (2, 7) poses `hands`, with the left moved by `distance` (m) along +y and the right along -y."""
    result = hands.copy()
    result[:, 1] += distance, -distance
    return result


def compute_max_pose_error(first: Array, second: Array) -> tuple[float, float]:
    """Return the largest distance (m) and angle (rad) between the finite (n, 7) poses `first` and `second`."""
    max_distance = 0.0
    min_cosine = 1.0
    # For two hands, Python floats are ten times faster than arrays.
    for first_pose, second_pose in zip(first.tolist(), second.tolist(), strict=True):
        max_distance = max(math.dist(first_pose[:3], second_pose[:3]), max_distance)
        min_cosine = min(abs(_dot_quaternions(first_pose, second_pose)), min_cosine)
    return max_distance, 2 * math.acos(min_cosine)


def step_toward_goal(hands: Array, goal: Array, max_distance: float, max_angle: float) -> Array:
    """Move both hands toward a goal by a bounded step.

    Both hands cover the same fraction of their path, so that a bound does not change the grip.

    Args:
        hands: (2, 7) current poses.
        goal: (2, 7) goal poses.
        max_distance: The bound on each hand's translation, in m.
        max_angle: The bound on each hand's rotation, in rad.

    Returns:
        (2, 7) poses. On arrival this is the object `goal` itself, so a caller can test for arrival with `is`.
    """
    if hands is goal:
        return goal
    remaining_distance, remaining_angle = compute_max_pose_error(hands, goal)
    fraction = min(max_distance / max(remaining_distance, 1e-12), max_angle / max(remaining_angle, 1e-12))
    if fraction >= 1:
        return goal
    return np.array(
        [_slerp_pose(start, end, fraction) for start, end in zip(hands.tolist(), goal.tolist(), strict=True)]
    )


def _slerp_pose(start: list[float], end: list[float], fraction: float) -> list[float]:
    """Interpolate the position linearly, and the orientation at constant speed along the shortest arc."""
    cosine = _dot_quaternions(start, end)
    arc = max(math.acos(min(abs(cosine), 1.0)), 1e-9)
    start_weight = math.sin(arc - fraction * arc) / math.sin(arc)
    end_weight = math.copysign(math.sin(fraction * arc) / math.sin(arc), cosine)
    position = [start[axis] + fraction * (end[axis] - start[axis]) for axis in range(3)]
    return position + [start_weight * start[axis] + end_weight * end[axis] for axis in range(3, 7)]


def _dot_quaternions(first: list[float], second: list[float]) -> float:
    """Return the dot product of the quaternions of two poses."""
    return first[3] * second[3] + first[4] * second[4] + first[5] * second[5] + first[6] * second[6]
