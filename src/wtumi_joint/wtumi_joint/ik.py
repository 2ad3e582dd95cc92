"""Differential inverse kinematics, as one quadratic program for both arms.

Each step finds the joint displacement dq that minimizes |J dq - e|^2, weighted and damped, within the joint position
limits, the joint speed limit and the linearized self-collision constraints. The error e and the Jacobian J have
26 rows:

    0 to 5      the left palm's translation and rotation to its target, in the palm's frame
    6 to 11     the same for the right palm
    12 to 25    each joint's displacement toward `OPEN_POSTURE`, whose Jacobian is the identity
"""

import math

import daqp
import numpy as np
import pinocchio as pin

from wtumi_core.errors import WtumiError
from wtumi_core.kinematics import OPEN_POSTURE, ArmKinematics
from wtumi_core.rig import Rig
from wtumi_core.signals import Array
from wtumi_joint.collision import SelfCollision
from wtumi_joint.settings import JointSettings

ROTATION_WEIGHT = 0.15  # m/rad
# Shoulder roll dominates the posture: it sets the elbow's height, the one degree of freedom that a palm pose leaves.
POSTURE_WEIGHTS = 2e-4 * np.tile([0.1, 1.0, 0.1, 0.1, 0.1, 0.1, 0.1], 2)
POSTURE_RATE = 5.0  # 1/s

_JOINT_COUNT = 14
_ELBOW_INDICES = [3, 10]
_MAX_ELBOW_ANGLE_RAD = 1.2  # Near 1.4 rad the arm is straight, and past that the elbow would flip.
_ERROR_DAMPING = 1.0  # Damping that grows with the error keeps an arm stable when its target is out of reach.
_RECOVERY_SPEED_FRACTION = 0.15  # Of max_joint_speed, for a joint that returns from beyond its position limit.
_RELINEARIZATION_THRESHOLD_RAD = 0.015  # Within this, linearized distances are accurate to under a millimeter.
_APPROACH_RATE_PER_S = 25.0  # A collision pair's closing speed is at most this times its clearance.
_UNBOUNDED = 1e30  # DAQP's infinity.

_ROW_COUNT = 26
_PALM_ROWS = (slice(0, 6), slice(6, 12))
_POSTURE_ROWS = slice(12, 26)


def _build_weights() -> tuple[Array, Array]:
    """Return the squared weight of each row, and the damping of each joint per squared error, both as (26, 14)."""
    palm_weights = np.repeat([1, ROTATION_WEIGHT**2], 3)
    row_weights = np.concatenate([palm_weights, palm_weights, POSTURE_WEIGHTS])
    squared_weights = row_weights[:, None].repeat(_JOINT_COUNT, axis=1)  # A full matrix is faster than a broadcast.
    is_damped = np.zeros((_ROW_COUNT, _JOINT_COUNT))  # A palm's error damps only the joints of its own arm.
    is_damped[_PALM_ROWS[0], :7] = 1
    is_damped[_PALM_ROWS[1], 7:] = 1
    return squared_weights, _ERROR_DAMPING * squared_weights * is_damped


_SQUARED_WEIGHTS, _DAMPING_PER_SQUARED_ERROR = _build_weights()


class InverseKinematics:
    """Steps a commanded configuration toward two palm poses, within all limits.

    At this size a call into NumPy costs more than its arithmetic, so the arrays are allocated once and filled in
    place. An attribute that ends in `_view` or `_views` shares its memory with one of those arrays.
    """

    def __init__(self, rig: Rig, settings: JointSettings, avoid_collisions: bool = True) -> None:
        """Allocate the quadratic program.

        Args:
            rig: The robot's model and pads.
            settings: Provides `max_joint_speed`, `joint_margin` and `collision_margin`.
            avoid_collisions: Whether to apply the self-collision constraints.
        """
        self._kinematics = ArmKinematics(rig)
        self._collision = SelfCollision(rig, self._kinematics) if avoid_collisions else None
        self._collision_margin = settings.collision_margin

        # In these three (2, 14) arrays, row 0 is for the lower bound on dq, and row 1 for the upper bound.
        model = self._kinematics.model
        lower_limits = model.lowerPositionLimit + settings.joint_margin
        upper_limits = model.upperPositionLimit - settings.joint_margin
        upper_limits[_ELBOW_INDICES] = _MAX_ELBOW_ANGLE_RAD
        self._position_limits = np.array([lower_limits, upper_limits])
        # Each bound is the distance to the position limit, clipped to these velocities times dt.
        max_speeds = np.full(_JOINT_COUNT, settings.max_joint_speed)
        recovery_speeds = _RECOVERY_SPEED_FRACTION * max_speeds
        self._min_bound_velocities = np.array([-max_speeds, -recovery_speeds])
        self._max_bound_velocities = np.array([recovery_speeds, max_speeds])

        self._error = np.empty(_ROW_COUNT)
        self._palm_error_views = [tuple(self._error[rows].reshape(2, 3)) for rows in _PALM_ROWS]
        self._posture_error_view = self._error[_POSTURE_ROWS]

        self._jacobian = np.zeros((_ROW_COUNT, _JOINT_COUNT))
        self._jacobian[_POSTURE_ROWS] = np.eye(_JOINT_COUNT)
        self._palm_jacobian_views = [self._jacobian[rows] for rows in _PALM_ROWS]

        self._hessian = np.empty((_JOINT_COUNT, _JOINT_COUNT))
        self._hessian_diagonal_view = np.einsum("ii->i", self._hessian)

        # An infinitely distant linearization point makes the first step linearize.
        self._set_collision_pairs(
            q=np.full(_JOINT_COUNT, np.inf), distances=np.empty(0), gradients=np.empty((0, _JOINT_COUNT))
        )

    def step(self, q: Array, targets: Array, dt: float) -> Array:
        """Solve one step.

        Args:
            q: (14,) joint positions before the step, rad.
            targets: (2, 7) palm poses in `torso_link`.
            dt: The duration of the step, s.

        Returns:
            A new array with the (14,) joint positions after the step, rad.

        Raises:
            WtumiError: If the solver finds no finite solution.
        """
        self._update_error_and_jacobian(q, targets, dt)
        error = self._error
        weighted_jacobian = self._jacobian * _SQUARED_WEIGHTS
        self._jacobian.T.dot(weighted_jacobian, out=self._hessian)
        self._hessian_diagonal_view += (error * error).dot(_DAMPING_PER_SQUARED_ERROR)
        gradient = -error.dot(weighted_jacobian)

        if self._collision:
            self._update_collision_bounds(self._collision, q, dt)
        joint_bounds = np.maximum(self._position_limits - q, self._min_bound_velocities * dt)
        np.minimum(joint_bounds, self._max_bound_velocities * dt, out=self._joint_bounds_view)

        displacement, _, status, _ = daqp.solve(
            self._hessian, gradient, self._distance_gradients, self._upper_bounds_view, self._lower_bounds_view
        )
        if status < 1 or not math.isfinite(displacement.dot(displacement)):
            raise WtumiError(f"inverse kinematics failed (DAQP status {status})")
        return np.asarray(q + displacement)

    def _update_error_and_jacobian(self, q: Array, targets: Array, dt: float) -> None:
        palms = self._kinematics.compute_palm_jacobians(q, pin.LOCAL)
        for side_index, (placement, jacobian) in enumerate(palms):
            target_in_palm = placement.actInv(pin.XYZQUATToSE3(targets[side_index]))
            translation_error, rotation_error = self._palm_error_views[side_index]
            translation_error[:] = target_in_palm.translation
            rotation_error[:] = pin.log3(target_in_palm.rotation)
            self._palm_jacobian_views[side_index][:] = jacobian
        np.multiply(OPEN_POSTURE - q, POSTURE_RATE * dt, out=self._posture_error_view)

    def _update_collision_bounds(self, collision: SelfCollision, q: Array, dt: float) -> None:
        """Bound how much each pair's distance may shrink. A pair that is within the margin may not get closer."""
        displacement = q - self._linearization_point
        if max(map(abs, displacement.tolist())) > _RELINEARIZATION_THRESHOLD_RAD:
            self._set_collision_pairs(q.copy(), *collision.compute_near_pairs())
            clearances = self._clearances
        else:
            clearances = self._clearances + self._distance_gradients.dot(displacement)
        np.minimum(clearances * (-_APPROACH_RATE_PER_S * dt), 0.0, out=self._collision_bounds_view)

    def _set_collision_pairs(self, q: Array, distances: Array, gradients: Array) -> None:
        """Store the (n,) `distances` and their (n, 14) `gradients` at `q`, and allocate the bounds for n pairs."""
        self._linearization_point = q
        self._clearances = distances - self._collision_margin
        self._distance_gradients = gradients
        # DAQP takes the bounds on dq first, and then those on the constraint rows. Pairs have no upper bound.
        bounds = np.full((2, _JOINT_COUNT + len(distances)), _UNBOUNDED)
        self._lower_bounds_view = bounds[0]
        self._upper_bounds_view = bounds[1]
        self._joint_bounds_view = bounds[:, :_JOINT_COUNT]
        self._collision_bounds_view = bounds[0, _JOINT_COUNT:]
