"""Estimates the force at each palm from the PD position error of its arm."""

from collections.abc import Sequence

import numpy as np

from wtumi_core.kinematics import ArmKinematics
from wtumi_core.rig import Rig
from wtumi_core.signals import Array

_REGULARIZATION_M_PER_N = 1e-5 * np.eye(3)  # Bounds the estimate along a straight arm, which does not deflect.
_MAX_SAMPLE_INTERVAL_S = 0.1  # No joint velocity is derived across a longer interval.
_MIN_FORCE_SENSITIVITY = 0.1  # Bounds the change of the command along a straight arm.


def compute_bounding_forces(forces: Sequence[float], offsets: Sequence[float], *, is_tared: bool) -> list[float]:
    """Select the force estimates to compare with `max_force`. An offset can be wrong, so it must never relax a bound.

    Args:
        forces: Each arm's normal force, N.
        offsets: Each arm's estimate without a load, N.
        is_tared: Whether `offsets` are already subtracted from `forces`.

    Returns:
        Each arm's force with or without its offset, whichever has the larger magnitude, N.
    """
    return [
        max(force, force + offset if is_tared else force - offset, key=abs)
        for force, offset in zip(forces, offsets, strict=True)
    ]


class DeflectionEstimator:
    """Solves J^T f = kp (command - q) - kd dq for each palm's force f, by least squares weighted with 1 / kp.

    The estimate needs no pad, so it includes contact beside the taxels. It also includes joint friction,
    inertia and any error of the gravity compensation.

    Attributes:
        forces: (2, 3) force that each palm exerts, in `torso_link`, N.
        normal_forces: The component of each force along its palm's normal, N. A squeeze is positive.
        normals: (2, 3) outward normal of each palm, in `torso_link`.
    """

    def __init__(self, rig: Rig) -> None:
        """Create an estimator for the arms and the PD gains of `rig`."""
        self.forces = np.zeros((2, 3))
        self.normal_forces = [0.0, 0.0]
        self.normals = np.zeros((2, 3))
        self._kinematics = ArmKinematics(rig)
        self._kp = rig.kp
        self._kd = rig.kd
        self._stamp = -np.inf
        self._positions = np.zeros(14)
        self._deflection_per_force = np.zeros((2, 3, 14))  # rad/N
        self._normal_force_per_error = np.zeros((2, 14))  # N/rad

    def update(self, stamp: float, positions: Array, command: Array | None) -> None:
        """Update the estimate from a joint state.

        Args:
            stamp: The time of the measurement, s.
            positions: (14,) measured joint positions, rad.
            command: (14,) commanded joint positions in rad, or None for disabled arms.
        """
        interval = stamp - self._stamp
        errors = np.zeros(14)
        if command is not None:
            errors = command - positions
            if 0 < interval <= _MAX_SAMPLE_INTERVAL_S:
                errors -= self._kd / self._kp * (positions - self._positions) / interval
        self._stamp = stamp
        self._positions = positions

        palms = self._kinematics.compute_palm_jacobians(positions)
        jacobians = np.array([jacobian[:3] for _, jacobian in palms])
        self._deflection_per_force = jacobians / self._kp
        compliances = self._deflection_per_force @ jacobians.mT + _REGULARIZATION_M_PER_N
        force_per_error = np.linalg.solve(compliances, jacobians)
        self.normals = np.array([placement.rotation[:, 2] for placement, _ in palms])
        self._normal_force_per_error = (self.normals[:, None] @ force_per_error)[:, 0]
        self.forces = force_per_error @ errors
        self.normal_forces = (self._normal_force_per_error @ errors).tolist()

    def predict_normal_forces(self, command: Array) -> list[float]:
        """Return each palm's normal force in N under the (14,) `command`, with the arms at rest where they are."""
        return (self._normal_force_per_error @ (command - self._positions)).tolist()

    def compute_command_change(self, side_index: int, force_change: float) -> Array:
        """Return the (14,) command change in rad that adds `force_change` (N) along the normal of palm `side_index`."""
        direction = self.normals[side_index] @ self._deflection_per_force[side_index]
        sensitivity = max(self._normal_force_per_error[side_index] @ direction, _MIN_FORCE_SENSITIVITY)
        return direction * force_change / sensitivity
