"""A deadband on the planned base velocity, as any nonzero command makes the legs step."""

import math

import numpy as np

from wtumi_admittance.settings import AdmittanceSettings
from wtumi_core.signals import Array

_HYSTERESIS_FRACTION = 0.75  # A motion stops at this fraction of its starting threshold, which prevents chatter.


def apply_deadband(settings: AdmittanceSettings, planned_velocity: Array, previous_velocity: Array) -> Array:
    """Zero the planned motions that are too slow. Walking and turning start and stop independently.

    Args:
        settings: Provides `min_walk_speed` and `min_turn_rate`.
        planned_velocity: (3,) forward and sideways velocity in m/s, and yaw rate in rad/s.
        previous_velocity: (3,) result of the previous call.

    Returns:
        The (3,) velocity to command.
    """
    min_walk_speed = settings.min_walk_speed
    if previous_velocity[:2].any():
        min_walk_speed *= _HYSTERESIS_FRACTION
    min_turn_rate = settings.min_turn_rate
    if previous_velocity[2]:
        min_turn_rate *= _HYSTERESIS_FRACTION
    is_walking = math.hypot(*planned_velocity[:2]) >= min_walk_speed
    is_turning = abs(planned_velocity[2]) >= min_turn_rate
    return np.where([is_walking, is_walking, is_turning], planned_velocity, 0.0)
