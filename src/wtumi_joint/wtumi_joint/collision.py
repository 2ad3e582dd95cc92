"""Self-collision distances and their gradients, for spheres on the arms against the body and the other arm."""

import itertools
from typing import NamedTuple

import numpy as np
import pinocchio as pin

from wtumi_core import names
from wtumi_core.kinematics import ArmKinematics, get_transform_pad_to_link
from wtumi_core.rig import Pad, Rig
from wtumi_core.signals import Array

# The link, the center in the link's frame and the radius in m, fitted to the G1's collision meshes.
_ARM_SPHERES = (
    ("shoulder_yaw", (0.0, 0.0, 0.01), 0.038),
    ("shoulder_yaw", (0.004, 0.0, -0.02), 0.038),
    ("shoulder_yaw", (0.012, -0.002, -0.052), 0.04),
    ("elbow", (0.0, 0.0, -0.004), 0.040),
    ("elbow", (0.045, 0.0, -0.01), 0.038),
    ("elbow", (0.085, 0.0, -0.01), 0.036),
    ("wrist_pitch", (-0.012, 0.0, 0.0), 0.036),
    ("wrist_pitch", (0.016, 0.0, 0.0), 0.036),
    ("wrist_pitch", (0.046, 0.0, 0.0), 0.038),
    ("wrist_yaw", (0.018, 0.0, 0.0), 0.038),
)
# The lower and the upper corner in torso_link, in m, with the waist straight.
_BODY_BOXES = (
    ((-0.067, -0.1, -0.01), (0.084, 0.1, 0.312)),  # Trunk.
    ((-0.066, -0.078, 0.28), (0.078, 0.078, 0.49)),  # Head.
    ((-0.07, -0.075, -0.2), (0.078, 0.075, 0.0)),  # Pelvis.
    ((-0.07, -0.16, -0.5), (0.085, 0.16, -0.1)),  # Hips and thighs.
)
_PAD_SPHERE_SPACING_M = 0.03
_PAD_SPHERE_RADIUS_M = 0.02
_ACTIVATION_DISTANCE_M = 0.03  # A pair that is farther apart cannot collide before IK linearizes again.
_MIN_NORM_M = 1e-9
_JOINT_IDS = np.arange(1, 15)  # Pinocchio's joint 0 is the root.
_LAST_LEFT_JOINT_ID = 7
# Matrix products that replace np.sum and np.cross, which are slow at this size.
_SUM_OF_ROWS = np.ones(3)
_OUTER_TO_CROSS_PRODUCT = np.hstack([pin.skew(axis) for axis in np.eye(3)])


class _Sphere(NamedTuple):
    link: str
    center_in_link: Array
    radius: float


class SelfCollision:
    """Computes the distances between the arms, their pads, the chest plate and the body."""

    def __init__(self, rig: Rig, kinematics: ArmKinematics) -> None:
        """Build the collision model of `rig`. It reads the joint placements and Jacobians of `kinematics`."""
        self._kinematics = kinematics
        model = kinematics.model
        spheres = _build_spheres(rig)
        self._radii = np.array([sphere.radius for sphere in spheres])
        frames = [model.frames[model.getFrameId(sphere.link)] for sphere in spheres]
        sphere_joint_ids = np.array([frame.parentJoint for frame in frames])

        # The joint placements, side by side, times `_centers_in_joints` give the centers of all spheres.
        joint_ids = np.unique(sphere_joint_ids).tolist()
        self._joint_placements = [kinematics.data.oMi[joint_id] for joint_id in joint_ids]  # Updated in place.
        centers_in_joints = np.zeros((len(joint_ids), 4, len(spheres)))
        for sphere_index, (frame, sphere) in enumerate(zip(frames, spheres, strict=True)):
            center_in_joint = frame.placement.act(sphere.center_in_link)
            centers_in_joints[joint_ids.index(frame.parentJoint), :, sphere_index] = [*center_in_joint, 1]
        self._centers_in_joints = centers_in_joints.reshape(-1, len(spheres))
        # (spheres, 14), with 1 where the joint moves the sphere.
        self._joint_masks = np.array(
            [np.isin(_JOINT_IDS, list(model.supports[int(joint_id)])) for joint_id in sphere_joint_ids], float
        )

        self._left_indices = np.flatnonzero(sphere_joint_ids <= _LAST_LEFT_JOINT_ID)
        self._right_indices = np.flatnonzero(sphere_joint_ids > _LAST_LEFT_JOINT_ID)
        self._radius_sums = self._radii[self._left_indices, None] + self._radii[self._right_indices]

        # Every sphere against every box, as (3, pairs). NumPy is fastest along a long last axis, without broadcasts.
        boxes = np.array([*_BODY_BOXES, _compute_bounding_box(rig.pads[names.CHEST])])
        self._pair_sphere_indices = np.tile(np.arange(len(spheres)), len(boxes))
        self._pair_lower_corners, self._pair_upper_corners = boxes.transpose(1, 2, 0).repeat(len(spheres), axis=2)
        self._pair_squared_thresholds = np.square(self._radii[self._pair_sphere_indices] + _ACTIVATION_DISTANCE_M)

    def compute_near_pairs(self) -> tuple[Array, Array]:
        """Compute the distances of the pairs that are near a collision.

        The configuration is that of the last call of `ArmKinematics.compute_palm_jacobians`.

        Returns:
            The (n,) distances in m, and their (n, 14) gradients with respect to the joint positions in m/rad.
        """
        placements = np.concatenate([placement.homogeneous for placement in self._joint_placements], axis=1)
        centers = placements[:3].dot(self._centers_in_joints)
        distances, gradients = self._compute_arm_body_pairs(centers)
        if self._are_arms_separated(centers):
            return distances, gradients
        arm_distances, arm_gradients = self._compute_arm_arm_pairs(centers)
        return np.concatenate([distances, arm_distances]), np.concatenate([gradients, arm_gradients])

    def _compute_arm_body_pairs(self, centers: Array) -> tuple[Array, Array]:
        pair_centers = centers.take(self._pair_sphere_indices, axis=1)
        nearest_points = np.minimum(np.maximum(pair_centers, self._pair_lower_corners), self._pair_upper_corners)
        offsets = pair_centers - nearest_points
        squared_norms = _SUM_OF_ROWS.dot(offsets * offsets)
        (pair_indices,) = (squared_norms < self._pair_squared_thresholds).nonzero()
        sphere_indices = self._pair_sphere_indices[pair_indices]
        norms = np.sqrt(squared_norms[pair_indices])
        normals = offsets.take(pair_indices, axis=1) / np.maximum(norms, _MIN_NORM_M)
        return norms - self._radii[sphere_indices], self._compute_gradients(sphere_indices, centers, normals)

    def _are_arms_separated(self, centers: Array) -> bool:
        """Return whether the arms are at least the activation distance apart along y, so that no pair is near."""
        left_min_y = min((centers[1] - self._radii)[self._left_indices].tolist())
        right_max_y = max((centers[1] + self._radii)[self._right_indices].tolist())
        return left_min_y >= right_max_y + _ACTIVATION_DISTANCE_M

    def _compute_arm_arm_pairs(self, centers: Array) -> tuple[Array, Array]:
        offsets = centers[:, self._left_indices, None] - centers[:, None, self._right_indices]
        norms = np.sqrt(np.einsum("ilr,ilr->lr", offsets, offsets))
        left, right = np.nonzero(norms < self._radius_sums + _ACTIVATION_DISTANCE_M)
        near_norms = norms[left, right]
        normals = offsets[:, left, right] / np.maximum(near_norms, _MIN_NORM_M)
        gradients = self._compute_gradients(self._left_indices[left], centers, normals)
        gradients -= self._compute_gradients(self._right_indices[right], centers, normals)
        return near_norms - self._radius_sums[left, right], gradients

    def _compute_gradients(self, sphere_indices: Array, centers: Array, normals: Array) -> Array:
        """Return the (n, 14) velocity of each sphere along its column of the (3, n) `normals`, per joint velocity."""
        outer_products = (centers.take(sphere_indices, axis=1)[:, None] * normals).reshape(9, -1)
        wrenches = np.concatenate([normals, _OUTER_TO_CROSS_PRODUCT.dot(outer_products)])
        return np.asarray(wrenches.T.dot(self._kinematics.data.J) * self._joint_masks.take(sphere_indices, axis=0))


def _build_spheres(rig: Rig) -> list[_Sphere]:
    """Return the spheres of both arms, followed by those of the pads on the arms."""
    spheres = [
        _Sphere(f"{side}_{link}_link", np.array(center), radius)
        for side in names.SIDES
        for link, center, radius in _ARM_SPHERES
    ]
    for name, pad in rig.pads.items():
        if name != names.CHEST:
            transform_pad_to_link = get_transform_pad_to_link(pad)
            for center_in_pad in _compute_pad_sphere_centers(pad):
                spheres.append(_Sphere(pad.link, transform_pad_to_link.act(center_in_pad), _PAD_SPHERE_RADIUS_M))
    return spheres


def _compute_pad_sphere_centers(pad: Pad) -> Array:
    """Return the (n, 3) centers of spheres that cover `pad`, and protrude slightly from its face and edges."""
    coordinates = []
    for length in pad.size[:2]:
        half_span = max(length / 2 - _PAD_SPHERE_RADIUS_M / 2, 0)
        sphere_count = int(np.ceil(2 * half_span / _PAD_SPHERE_SPACING_M)) + 1
        coordinates.append(np.linspace(-half_span, half_span, sphere_count))
    return np.array([[x, y, -_PAD_SPHERE_RADIUS_M / 2] for x, y in itertools.product(*coordinates)])


def _compute_bounding_box(pad: Pad) -> tuple[Array, Array]:
    """Return the lower and the upper corner of the axis-aligned box around `pad`, in the frame of its link."""
    unit_corners = np.array(list(itertools.product((-0.5, 0.5), (-0.5, 0.5), (-1, 0))))
    transform_pad_to_link = get_transform_pad_to_link(pad)
    corners = np.array([transform_pad_to_link.act(corner) for corner in unit_corners * pad.size])
    return corners.min(axis=0), corners.max(axis=0)
