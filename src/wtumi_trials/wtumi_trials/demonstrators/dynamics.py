"""The models of lag and compliance that the demonstrators share."""

import math

import numpy as np
import pinocchio as pin

from wtumi_core.kinematics import ArmKinematics
from wtumi_core.signals import Array
from wtumi_trials.motion import Goal


def compute_lowpass_gain(dt: float, time_constant: float) -> float:
    """Return the fraction of its error that a first-order filter with `time_constant` removes in `dt`, both in s."""
    return -math.expm1(-dt / time_constant)


def compute_deflected_targets(goals: list[Goal], kinematics: ArmKinematics, arm_positions: Array, kp: Array) -> Array:
    """Compute the palm targets at which PD-controlled arms exert the goals' forces.

    Each target is its goal's pose plus the deflection J K^-1 J^T f.

    Args:
        goals: The left and the right palm's goal.
        kinematics: The arms' kinematic model.
        arm_positions: Joint positions at which the Jacobians J are evaluated, (14,), in rad.
        kp: Joint stiffnesses K, (14,), in N m/rad.

    Returns:
        The (2, 7) target poses in `torso_link`.
    """
    targets = []
    for goal, (_, jacobian) in zip(goals, kinematics.compute_palm_jacobians(arm_positions), strict=True):
        position, rotation, force = goal
        deflection = jacobian.dot(np.dot(force, jacobian[:3]) / kp)
        target = pin.SE3(pin.exp3(deflection[3:]).dot(rotation), position + deflection[:3])
        targets.append(pin.SE3ToXYZQUAT(target))
    return np.array(targets)
