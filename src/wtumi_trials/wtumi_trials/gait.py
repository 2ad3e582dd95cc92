"""A regrasping gait that rotates a round object against the chest, counterclockwise when seen from above.

Both palms squeeze the object and rotate it. Then the front palm pins it to the chest while the other palm moves around
it, and the palms swap roles. Azimuth is measured about the vertical, from the point that is farthest from the chest.
"""

import bisect
import dataclasses
import math
from typing import NamedTuple

import numpy as np
import pinocchio as pin

from wtumi_core.errors import WtumiError
from wtumi_core.signals import Array
from wtumi_trials.motion import SIDE_SIGNS, Goal, Motion, compute_palm_rotation


class _PalmState(NamedTuple):
    """One palm's columns of `_KEYFRAMES`. Each value is a fraction from 0 to 1."""

    back: float  # The position from the front azimuth (0) to the back azimuth (1).
    lift: float  # This and the following values scale the `Gait` fields of the same names.
    squeeze: float
    pin: float
    hug: float


_KEYFRAMES = np.array([
    # left: back lift squeeze pin hug   right: back lift squeeze pin hug
    [       0,   0,   0,      0,  1,           0,   0,   0,      0,  1],
    [       0,   0,   0,      1,  0,           0,   0.7, 0,      0,  0],
    [       0,   0,   0,      1,  0,           0.5, 1,   0,      0,  0],
    [       0,   0,   0,      1,  0,           1,   0.7, 0,      0,  0],
    [       0,   0,   1,      0,  0,           1,   0,   1,      0,  0],
    [       1,   0,   1,      0,  0,           0,   0,   1,      0,  0],
    [       1,   0.7, 0,      0,  0,           0,   0,   0,      1,  0],
    [       0.5, 1,   0,      0,  0,           0,   0,   0,      1,  0],
    [       0,   0.7, 0,      0,  0,           0,   0,   0,      1,  0],
    [       0,   0,   0,      0,  1,           0,   0,   0,      0,  1],
])  # fmt: skip
_ROTATION_KEYFRAME_INDEX = 4  # The object rotates between this keyframe and the next.

# The gap to the chest is piecewise linear: these fractions of `Gait.turn_gap`, at these fractional keyframe indices.
_CHEST_GAP_KEYFRAMES = [3.75, 4.18, 4.96, 5.62]
_CHEST_GAP_FRACTIONS = [0, 1, 1, 0]

# `Gait.varied` changes each of these fields by at most this amount, in the field's unit.
_FIELD_SPREADS = {"front_azimuth": 2.0, "back_azimuth": 2.0, "below_equator": 1.5, "lift": 0.003, "height": 0.004}


@dataclasses.dataclass(frozen=True)
class Gait(Motion):
    """The gait's parameters. The defaults are tuned for the teleoperator and the ball. Angles are in degrees.

    Attributes:
        width: Width of the object for which the angles are tuned, in m.
        lean: Tilt of the rotation axis, with its top away from the chest.
        inset: Distance by which the surface at the palms lies, or is pressed, inside a sphere of that width, in m.
        cupping: Angle by which the palms face further up than they would on a sphere.
        beats: Time of each of the ten keyframes, in s, increasing from 0.
        easing: 0 rotates the object at a constant speed, and 1 with a smoothstep profile.
        front_azimuth: Azimuth of a palm at the front end of its path.
        back_azimuth: Azimuth of a palm at the back end of its path.
        front_per_size: Increase of `front_azimuth` for each 10% by which the object is wider than `width`. The arms
            reach less far around a large object.
        below_equator: Angle of the palms below the object's equator.
        below_per_size: Increase of `below_equator` for each 10% of width. A large object that is held too low touches
            the forearms.
        front_finger_dip: Angle by which the fingers point down at the front azimuth.
        back_finger_dip: Angle by which the fingers point down at the back azimuth.
        squeeze: Force between the palms while they rotate the object, in N.
        pin: Force of one palm that presses the object against the chest alone, in N.
        hug: Force of each palm when both press the object against the chest, in N.
        upward_share: Fraction of the weight that the palms in contact aim to bear.
        lift: Clearance between the object and a palm that moves around it, in m.
        turn_gap: Clearance between the object and the chest during the rotation, in m.
        height_following: Fraction of the object's vertical position error that the palms follow.
        side_following: Fraction of the object's sideways position error that the palms follow.
        facing: Fraction of the remaining position error that the palms compensate by rotating to face the object,
            which centers the contact.
    """

    width: float = 0.35
    lean: float = 0.0
    inset: float = 0.0
    cupping: float = 0.0
    beats: tuple[float, ...] = (0, 0.35, 0.75, 1.15, 1.55, 2.95, 3.35, 3.75, 4.15, 4.5)
    easing: float = 0.0
    front_azimuth: float = 49.0
    back_azimuth: float = 109.0
    front_per_size: float = 0.0
    below_equator: float = 24.0
    below_per_size: float = 0.0
    front_finger_dip: float = 16.5
    back_finger_dip: float = 40.5
    squeeze: float = 14.5
    pin: float = 14.5
    hug: float = 9.7
    upward_share: float = 0.85
    lift: float = 0.0175
    turn_gap: float = 0.008
    height_following: float = 0.05
    side_following: float = 0.42
    facing: float = 0.7

    def __post_init__(self) -> None:
        if len(self.beats) != len(_KEYFRAMES) or self.beats[0] != 0 or (np.diff(self.beats) <= 0).any():
            raise WtumiError(f"beats is {self.beats}; it must be {len(_KEYFRAMES)} increasing times that start at 0")

    @property
    def cycle(self) -> float:
        """The period of the gait, in s."""
        return self.beats[-1]

    def varied(self, rng: np.random.Generator) -> "Gait":
        """Return this gait with the palms' path perturbed by samples from `rng`."""
        changes = {name: getattr(self, name) + rng.uniform(-spread, spread) for name, spread in _FIELD_SPREADS.items()}
        return dataclasses.replace(self, **changes)

    def chest_gap(self, time: float) -> float:
        """Return the gap at `time`, which opens only while both palms hold the object.

        An object that is rotated while it touches the chest rolls away.
        """
        keyframe_index, fraction = self._compute_phase(time)
        return self.turn_gap * float(np.interp(keyframe_index + fraction, _CHEST_GAP_KEYFRAMES, _CHEST_GAP_FRACTIONS))

    def goals(
        self, time: float, chest_points: Array, object_position: Array, radius: float, weight: float, grip_scale: float
    ) -> list[Goal]:
        """Compute the goals by interpolating the keyframes, on a sphere that partly follows `object_position`."""
        states = self._interpolate_keyframes(time)
        nominal_centers = chest_points + np.array([[radius, 0.0, self.height]] * 2)
        following_gains = np.array([0.0, self.side_following, self.height_following])
        centers = nominal_centers + (object_position - nominal_centers) * following_gains
        centers[:, 0] += self.chest_gap(time)
        rotations = [
            self._compute_nominal_rotation(state.back, side_sign, radius)
            for state, side_sign in zip(states, SIDE_SIGNS, strict=True)
        ]

        goals = []
        for state, center, rotation, other_rotation in zip(states, centers, rotations, rotations[::-1], strict=True):
            normal = rotation[:, 2]
            goal = Goal(
                position=center - (radius - self.inset + state.lift * self.lift) * normal,
                rotation=self._tilt_toward_object(rotation, object_position - center, radius),
                force=self._compute_force(state, normal, other_rotation[:, 2], weight, grip_scale),
            )
            goals.append(goal)
        return goals

    def _compute_phase(self, time: float) -> tuple[int, float]:
        """Return the index of the last keyframe before `time`, and the fraction of the way to the next one."""
        time %= self.cycle
        index = bisect.bisect_right(self.beats, time) - 1
        fraction = (time - self.beats[index]) / (self.beats[index + 1] - self.beats[index])
        if index == _ROTATION_KEYFRAME_INDEX:
            smoothstep = fraction * fraction * (3 - 2 * fraction)
            fraction += self.easing * (smoothstep - fraction)
        return index, fraction

    def _interpolate_keyframes(self, time: float) -> list[_PalmState]:
        index, fraction = self._compute_phase(time)
        values = _KEYFRAMES[index] + fraction * (_KEYFRAMES[index + 1] - _KEYFRAMES[index])
        return [_PalmState(*palm_values) for palm_values in values.reshape(2, -1).tolist()]

    def _compute_nominal_rotation(self, back_fraction: float, side_sign: int, radius: float) -> Array:
        """Return the orientation of a palm that lies on the sphere at `back_fraction` of its path."""
        excess_width_tenths = 10 * (2 * radius / self.width - 1)
        front_azimuth = self.front_azimuth + excess_width_tenths * self.front_per_size
        rotation = compute_palm_rotation(
            side_sign,
            azimuth_deg=front_azimuth + back_fraction * (self.back_azimuth - front_azimuth),
            below_equator_deg=self.below_equator + excess_width_tenths * self.below_per_size,
            finger_dip_deg=self.front_finger_dip + back_fraction * (self.back_finger_dip - self.front_finger_dip),
        )
        if self.lean:
            return np.asarray(pin.rpy.rpyToMatrix(0, math.radians(self.lean), 0) @ rotation)
        return rotation

    def _tilt_toward_object(self, rotation: Array, position_error: Array, radius: float) -> Array:
        """Apply `facing` and `cupping` to a palm's `rotation`, for an object that is `position_error` off center."""
        tilt_x, tilt_y, _ = (position_error.dot(rotation) * (self.facing / radius)).tolist()
        rotation_vector = np.array([-tilt_y, tilt_x, 0.0])
        if self.cupping:
            horizontal_axis = np.array([rotation[1, 2], -rotation[0, 2], 0.0])
            rotation_vector += math.radians(self.cupping) / math.hypot(*horizontal_axis) * horizontal_axis.dot(rotation)
        return np.asarray(rotation.dot(pin.exp3(rotation_vector)))

    def _compute_force(
        self, state: _PalmState, normal: Array, other_normal: Array, weight: float, grip_scale: float
    ) -> Array:
        """Return one palm's force: the sum of the squeeze, the pin, the hug and its part of the weight."""
        x, y, z = normal.tolist()
        other_x, other_y, other_z = other_normal.tolist()
        toward_other_palm = (x - other_x, y - other_y, z - other_z)
        toward_chest_contact = (x - 1, y, z)
        horizontally_inward = (x, y, 0.0)
        directions = [toward_other_palm, toward_chest_contact, horizontally_inward]
        magnitudes = (state.squeeze * self.squeeze, state.pin * self.pin, state.hug * self.hug)
        coefficients = [
            grip_scale * magnitude / math.hypot(*direction)
            for magnitude, direction in zip(magnitudes, directions, strict=True)
        ]
        force: Array = np.dot(coefficients, directions)
        force[2] += self.upward_share * weight * (state.squeeze + state.pin + state.hug) / 2
        return force
