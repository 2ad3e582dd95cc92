"""Carrying one end of a long load: the palms grip its sides and pull it to the chest, and the base follows."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from wtumi_core.signals import Array
from wtumi_trials.motion import SIDE_SIGNS, Goal, Motion, compute_palm_rotation

# The pull ramps up from zero, because a grasp closes along the palms' normals and cannot produce it.
_PULL_RAMP_DURATION_S = 0.5
_REACH_SPREAD_M = 0.01
_HEIGHT_SPREAD_M = 0.004


@dataclasses.dataclass(frozen=True)
class Carry(Motion):
    """A constant grip on the load, and a proportional controller that follows the partner.

    Attributes:
        reach: Distance from the chest to the palms, in m.
        rail: Radius of the edge that each palm holds, in m.
        below_equator: Angle of each palm below the middle of that edge, in degrees.
        finger_dip: Angle by which the fingers point down, in degrees.
        toe_in: Angle by which the fingers point inward, in degrees. A negative angle moves the forearms in instead.
        squeeze: Sideways force of each palm, in N.
        draw: Force of each palm toward the chest, in N.
        upward_share: Fraction of the weight that the palms aim to bear.
        following: Gains from the partner's offset to the base velocity: forward offset to forward velocity (1/s),
            sideways offset to sideways velocity (1/s), and sideways offset to yaw rate (rad/s per m).
    """

    reach: float = 0.25
    rail: float = 0.04
    below_equator: float = 15.0
    finger_dip: float = 0.0
    toe_in: float = 0.0
    squeeze: float = 15.0
    draw: float = 7.0
    upward_share: float = 1.0
    following: tuple[float, float, float] = (2.2, 1.5, 1.0)

    def varied(self, rng: np.random.Generator) -> "Carry":
        """Return this motion with `reach` and `height` perturbed by samples from `rng`."""
        return dataclasses.replace(
            self,
            reach=self.reach + rng.uniform(-_REACH_SPREAD_M, _REACH_SPREAD_M),
            height=self.height + rng.uniform(-_HEIGHT_SPREAD_M, _HEIGHT_SPREAD_M),
        )

    def goals(
        self, time: float, chest_points: Array, object_position: Array, radius: float, weight: float, grip_scale: float
    ) -> list[Goal]:
        """Compute the goals of the grip, which do not depend on `object_position`."""
        pull = self.draw * min(time / _PULL_RAMP_DURATION_S, 1)
        goals = []
        for side_sign, chest_point in zip(SIDE_SIGNS, np.broadcast_to(chest_points, (2, 3)), strict=True):
            rotation = compute_palm_rotation(side_sign, 90 - self.toe_in, self.below_equator, self.finger_dip)
            rail_center = chest_point + np.array([self.reach, side_sign * (radius - self.rail), self.height])
            force = np.array([-pull, -side_sign * grip_scale * self.squeeze, self.upward_share * weight / 2])
            goals.append(Goal(rail_center - self.rail * rotation[:, 2], rotation, force))
        return goals

    def velocity(self, lead: Sequence[float]) -> Array:
        """Steer toward the pose from which the partner is straight ahead, at the load's length."""
        return np.array([lead[0], lead[1], lead[1]]) * self.following
