"""Hand targets from the stiffness of the arms, which need no teleoperation data.

Under PD control with gravity compensation, kp (q_target - q) = J^T f + kd dq/dt. The target that holds a palm at its
measured pose while it exerts the force f therefore follows from the gains and the Jacobian.

Stored corrections of the variant `residual` add to this model, so a change to it requires a new checkpoint format.
"""

import numpy as np
from scipy.spatial.transform import Rotation

from wtumi_core import names
from wtumi_core.kinematics import ArmKinematics
from wtumi_core.rig import Rig
from wtumi_core.signals import PLAN_PERIOD_S, Array
from wtumi_correction import offsets
from wtumi_data.episodes import contact_modes
from wtumi_data.episodes.resampling import EpisodeArrays
from wtumi_joint.ik import InverseKinematics
from wtumi_joint.settings import JointSettings
from wtumi_joint.trajectory_ik import solve_trajectory

_MIN_FRICTION_CONE_COSINE = 0.7  # friction keeps a force within about 45 degrees of its pad's normal
# Upward shear force per newton of normal force. No pad measures shear, but people grip in proportion to the load.
_SHEAR_TO_NORMAL_RATIO = 0.22
_UP = np.array([0.0, 0.0, 1.0])


class StiffnessModel:
    """Predicts the deflection of the robot's arms under contact forces."""

    def __init__(self, rig: Rig, joint_settings: JointSettings) -> None:
        """Create the model for the gains and geometry of `rig`, with inverse kinematics from `joint_settings`."""
        self._rig = rig
        self._kinematics = ArmKinematics(rig)
        self._ik = InverseKinematics(rig, joint_settings)

    def compute_targets(self, arrays: EpisodeArrays) -> Array:
        """Return the (n, 2, 7) targets with which the arms reproduce the measured poses and forces in `arrays`."""
        hand_poses = offsets.smooth_poses(arrays.measured)
        joint_positions = solve_trajectory(self._ik, hand_poses)
        # The einsum axes are n (frame), s (side), i (Cartesian axis) and j (joint).
        jacobians = np.array(
            [[jacobian for _, jacobian in self._kinematics.compute_palm_jacobians(q)] for q in joint_positions]
        )
        torques = np.einsum("nsij,nsi->nj", jacobians[:, :, :3], self._estimate_contact_forces(arrays, hand_poses))
        torques += self._rig.kd * offsets.smooth_signal(np.gradient(joint_positions, PLAN_PERIOD_S, axis=0))
        deflections_in_torso = np.einsum("nsij,nj->nsi", jacobians, torques / self._rig.kp)
        rotation_torso_to_palm = Rotation.from_quat(hand_poses[..., 3:]).inv()
        translations = rotation_torso_to_palm.apply(deflections_in_torso[..., :3])
        rotation_vectors = rotation_torso_to_palm.apply(deflections_in_torso[..., 3:])
        return offsets.apply_offsets(hand_poses, np.concatenate([translations, rotation_vectors], axis=2))

    def _estimate_contact_forces(self, arrays: EpisodeArrays, hand_poses: Array) -> Array:
        """Estimate the (n, 2, 3) forces of the palms on the object, in N along the torso's axes.

        A pad measures only the normal component. The forces on a held object balance, so each palm is assumed to push
        toward the other contacts.
        """
        positions = hand_poses[..., :3]
        normals = Rotation.from_quat(hand_poses[..., 3:]).apply([0, 0, 1])
        chest_positions, chest_weights = self._locate_chest_contact(arrays.counts[names.CHEST])
        relative_forces = arrays.forces / np.maximum(arrays.forces.max(axis=1, keepdims=True), 1e-9)
        other_palm_weights = relative_forces[:, ::-1, None]
        # The small normal term defines the direction when there is no other contact.
        directions = other_palm_weights * _normalize_vectors(positions[:, ::-1] - positions) + 1e-3 * normals
        directions = _normalize_vectors(
            directions + chest_weights[:, None] * _normalize_vectors(chest_positions[:, None] - positions)
        )
        cosines = (directions * normals).sum(axis=2, keepdims=True)
        force_per_newton = normals + (directions - cosines * normals) / np.maximum(cosines, _MIN_FRICTION_CONE_COSINE)
        force_per_newton += _SHEAR_TO_NORMAL_RATIO * (_UP - normals * normals[..., 2:])
        return offsets.gate_by_contact(arrays.forces[..., None] * force_per_newton, arrays.forces)

    def _locate_chest_contact(self, counts: Array) -> tuple[Array, Array]:
        """Return the (n, 3) contact positions in the torso frame, and their (n, 1) weights from 0 to 1.

        The weight is the chest's load relative to its median load while in contact.
        """
        pad = self._rig.pads[names.CHEST]
        taxel_loads = contact_modes.suppress_noise(counts).reshape(len(counts), -1)
        total_loads = taxel_loads.sum(axis=1, keepdims=True)
        centroids_in_pad = taxel_loads @ pad.compute_taxel_positions() / np.maximum(total_loads, 1)
        positions = Rotation.from_euler("xyz", pad.rpy).apply(np.pad(centroids_in_pad, [(0, 0), (0, 1)])) + pad.xyz
        median_load = np.median(total_loads[total_loads > 0]) if total_loads.any() else 0
        return positions, np.minimum(total_loads / max(median_load, 1), 1)


def _normalize_vectors(vectors: Array) -> Array:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9))
