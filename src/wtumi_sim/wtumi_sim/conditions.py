"""Domain randomization: the ranges of a task, and the conditions that a seed samples from them."""

import dataclasses
from typing import NamedTuple

import numpy as np

from wtumi_core import names
from wtumi_core.errors import WtumiError

LEAK_DURATION_S = 15.0
_SHOVE_DURATION_S = 0.5
_SHOVE_START_RANGES_S = ((2.0, 7.0), (8.0, 13.0))  # One shove starts in each range.
_MAX_START_OFFSET_M = 0.015
_PAD_GAIN_RANGE = (0.85, 1.15)
_TACTILE_DELAY_RANGE_S = (0.010, 0.030)
_MAX_SIZE_VARIATION = 0.5


@dataclasses.dataclass(frozen=True)
class Variation:
    """The randomization ranges of one difficulty level, plain or hard. All distributions are uniform.

    Attributes:
        size: Largest relative deviation of the object's size from its nominal size, from 0 to 0.5.
        mass: Minimum and maximum mass, in kg.
        friction: Minimum and maximum coefficient of sliding friction.
        leak: Largest width that a rigid object loses during a trial, in m.
        shove: Minimum and maximum magnitude of the external forces on the object, in N, or None for no forces.
        stiffness: Largest relative deviation of the stiffness of a soft object or of a partner's arms, below 1.
        speed: Minimum and maximum walking speed of a partner, in m/s.
        veer: Largest angle between a partner's walking direction and the carrier's x axis, in degrees.
    """

    size: float
    mass: tuple[float, float]
    friction: tuple[float, float] = (0.7, 1.1)
    leak: float = 0.0
    shove: tuple[float, float] | None = None
    stiffness: float = 0.0
    speed: tuple[float, float] = (0.15, 0.25)
    veer: float = 20.0

    def __post_init__(self) -> None:
        _check_range("mass", self.mass)
        _check_range("friction", self.friction)
        _check_range("speed", self.speed)
        if self.shove:
            _check_range("shove", self.shove)
        if not 0 <= self.size <= _MAX_SIZE_VARIATION:
            raise WtumiError(f"size is {self.size}; it must be a fraction from 0 to {_MAX_SIZE_VARIATION}")
        if not 0 <= self.stiffness < 1:
            raise WtumiError(f"stiffness is {self.stiffness}; it must be a fraction of at least 0 and below 1")
        if not self.leak >= 0:
            raise WtumiError(f"leak is {self.leak}; it must be at least 0 m")


class ExternalForce(NamedTuple):
    """A brief force on the object's center of mass.

    Attributes:
        start_time: Time since the object's support was removed, in s.
        force: Force in the world frame, (3,), in N.
    """

    start_time: float
    force: tuple[float, ...]


@dataclasses.dataclass(frozen=True)
class Conditions:
    """The sampled properties of the object and the sensors in one trial.

    Attributes:
        start_offset: Offset of the object from its nominal start position in `torso_link`, (3,), in m.
        diameter: Width of the object between the palms, in m.
        mass: Mass of the object, in kg.
        friction: Coefficient of sliding friction.
        pad_gains: Gain of each pad relative to its calibration, in the order of `names.PADS`.
        tactile_delay: Delay between a contact and its tactile frame, in s.
        leak: Diameter that the object loses at a constant rate over `LEAK_DURATION_S`, in m.
        shoves: External forces on the object.
        stiffness: Stiffness of a soft object or of a partner's arms, relative to the nominal value.
    """

    start_offset: tuple[float, ...]
    diameter: float
    mass: float
    friction: float
    pad_gains: tuple[float, ...]
    tactile_delay: float
    leak: float
    shoves: tuple[ExternalForce, ...]
    stiffness: float

    @classmethod
    def sample(cls, seed: int, width: float, variation: Variation) -> "Conditions":
        """Sample the conditions of the trial `seed` from `variation`, for an object of nominal `width` (m)."""
        rng = np.random.default_rng([seed, 0])
        # The order of the arguments is the order of the random draws, which defines the trial of each seed.
        return cls(
            start_offset=tuple(rng.uniform(-_MAX_START_OFFSET_M, _MAX_START_OFFSET_M, 3).tolist()),
            diameter=width * rng.uniform(1 - variation.size, 1 + variation.size),
            mass=rng.uniform(*variation.mass),
            friction=rng.uniform(*variation.friction),
            pad_gains=tuple(rng.uniform(*_PAD_GAIN_RANGE, len(names.PADS)).tolist()),
            tactile_delay=rng.uniform(*_TACTILE_DELAY_RANGE_S),
            leak=rng.uniform(0, variation.leak),
            shoves=_sample_shoves(rng, variation.shove) if variation.shove else (),
            stiffness=rng.uniform(1 - variation.stiffness, 1 + variation.stiffness),
        )

    def get_external_force(self, elapsed: float) -> tuple[float, ...]:
        """Return the (3,) external force in N at `elapsed` seconds into the trial, which is zero between shoves."""
        for shove in self.shoves:
            if 0 <= elapsed - shove.start_time < _SHOVE_DURATION_S:
                return shove.force
        return (0.0, 0.0, 0.0)


def _check_range(name: str, bounds: tuple[float, float]) -> None:
    if not (np.shape(bounds) == (2,) and 0 < bounds[0] <= bounds[1]):
        raise WtumiError(f"{name} is {bounds}; it must be (minimum, maximum) with 0 < minimum <= maximum")


def _sample_shoves(rng: np.random.Generator, magnitude_range: tuple[float, float]) -> tuple[ExternalForce, ...]:
    shoves = []
    for start_range in _SHOVE_START_RANGES_S:
        direction = rng.standard_normal(3)
        start_time = rng.uniform(*start_range)
        force = rng.uniform(*magnitude_range) * direction / np.linalg.norm(direction)
        shoves.append(ExternalForce(start_time, tuple(force.tolist())))
    return tuple(shoves)
