"""The base class of scripted motions. The scripted teleoperator and the scripted person both execute them.

Task files use `wtumi_trials.gait.Gait` or `wtumi_trials.carry.Carry`, or subclass `Motion`.
"""

import abc
import dataclasses
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wtumi_core.signals import Array

SIDE_SIGNS = (1, -1)  # The sign of y in `torso_link` for the left and the right palm.


class Goal(NamedTuple):
    """The contact pose of one palm and its force on the object, in `torso_link`.

    Attributes:
        position: Position of the palm, (3,), in m.
        rotation: Rotation matrix of the palm, (3, 3), whose third column is the palm's normal.
        force: Force on the object, (3,), in N.
    """

    position: Array
    rotation: Array
    force: Array


@dataclasses.dataclass(frozen=True)
class Motion(abc.ABC):
    """A scripted way to manipulate an object.

    Attributes:
        weight: Weight that the demonstrator expects to bear, in N.
        height: Height above the chest plate's center at which the object is carried, in m.
    """

    weight: float = 0.35 * 9.81
    height: float = 0.005

    @property
    def cycle(self) -> float | None:
        """The period of the motion in s, or None if it does not repeat."""
        return None

    @abc.abstractmethod
    def goals(
        self, time: float, chest_points: Array, object_position: Array, radius: float, weight: float, grip_scale: float
    ) -> list[Goal]:
        """Compute the goals of the left and the right palm. The demonstrators pass all arguments by position.

        Args:
            time: Time since the start of the motion, in s.
            chest_points: Point on the chest at which the object should touch it, in `torso_link`, in m. The shape
                is (3,), or (2, 3) with one point for each palm.
            object_position: Observed origin of the object in `torso_link`, (3,), in m.
            radius: Observed half width of the object, in m.
            weight: Weight to bear, in N.
            grip_scale: Factor on the grip forces.

        Returns:
            The left and the right palm's goal.
        """

    def varied(self, rng: np.random.Generator) -> "Motion":
        """Return this motion with one person's individual deviations, sampled from `rng`."""
        return self

    def chest_gap(self, time: float) -> float:
        """Return the intended distance between the object and the chest in m, at `time` seconds into the motion."""
        return 0.0

    def velocity(self, lead: Sequence[float]) -> Array:
        """Compute the base velocity with which to follow a partner.

        Args:
            lead: Estimated forward and leftward offset of the partner from their nominal position, in m.

        Returns:
            The forward (m/s), leftward (m/s) and yaw (rad/s) velocity.
        """
        return np.zeros(3)


def compute_palm_rotation(side_sign: int, azimuth_deg: float, below_equator_deg: float, finger_dip_deg: float) -> Array:
    """Compute the orientation of a palm that lies on a sphere.

    Args:
        side_sign: 1 for the left palm, and -1 for the right.
        azimuth_deg: Angle about the vertical axis, from the point of the sphere that is farthest from the chest.
        below_equator_deg: Angle below the sphere's equator.
        finger_dip_deg: Angle by which the fingers point below the horizontal tangent.

    Returns:
        A (3, 3) rotation matrix in `torso_link`, with x along the fingers and z toward the sphere's center.
    """
    cos_azimuth = math.cos(math.radians(azimuth_deg))
    sin_azimuth = side_sign * math.sin(math.radians(azimuth_deg))
    cos_below = math.cos(math.radians(below_equator_deg))
    sin_below = math.sin(math.radians(below_equator_deg))
    cos_dip = math.cos(math.radians(finger_dip_deg))
    sin_dip = math.sin(math.radians(finger_dip_deg))

    inward_normal = (-cos_below * cos_azimuth, -cos_below * sin_azimuth, sin_below)
    forward_tangent = (side_sign * sin_azimuth, -side_sign * cos_azimuth, 0.0)
    upward_tangent = (sin_below * cos_azimuth, sin_below * sin_azimuth, cos_below)
    return np.array(
        [
            (cos_dip * forward - sin_dip * upward, side_sign * (sin_dip * forward + cos_dip * upward), inward)
            for forward, upward, inward in zip(forward_tangent, upward_tangent, inward_normal, strict=True)
        ]
    )
