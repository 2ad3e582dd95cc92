"""The tactile sensor model, which converts contact forces to the raw counts of a piezoresistive pad.

To add a sensor model, subclass `SimulatedPad` and select the subclass in `create_simulated_pads`, which builds the pads
of both `Simulator` and `HumanSimulator`. Override `compute_pressure` for other contact mechanics, and `read` for
another response to pressure. The zero and force calibrations call `read`, so they follow the new model.

The constants are assumptions that resemble the paper's curves. None was measured on a sensor.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from wtumi_core import names
from wtumi_core.device_config import ZeroCalibration
from wtumi_core.rig import Pad
from wtumi_core.signals import Array
from wtumi_force.calibration import Calibration, compute_zero_calibration, threshold_counts

_PATCH_RADIUS_AT_10_N_M = 0.025  # The radius grows with the cube root of the force, as in Hertzian contact.
_MIN_PATCH_RADIUS_PITCHES = 1.2
_SATURATION_PRESSURE_PA = 20e3  # At this pressure, a taxel has covered 63% of its span.
_TAXEL_GAIN_SPREAD = 0.15
_DEAD_TAXEL_PROBABILITY = 0.02
_STUCK_TAXEL_PROBABILITY = 0.005

# These are fractions of the pad's full scale.
_SPAN_FRACTION = 0.8
_BASELINE_FRACTION_RANGE = (0.02, 0.08)
_STUCK_FRACTION_RANGE = (0.3, 1.0)
_NOISE_STD_FRACTION = 0.002

_NOISE_BATCH_FRAMES = 50
_ZERO_CALIBRATION_FRAMES = 50
_CALIBRATION_FORCES_N = np.linspace(0, 25, 51)


class ContactPoint(NamedTuple):
    """A normal force at a point of a pad's face.

    Attributes:
        x: Position along the pad's x axis, in m.
        y: Position along the pad's y axis, in m.
        force: Normal force, in N.
        total_force: If the point is one of several that represent a line or area contact, their summed force, in N.
            Each of their pressure patches is as wide as that of a single point with this force.
    """

    x: float
    y: float
    force: float
    total_force: float = 0.0


class SimulatedPad:
    """One tactile sensor, with a random baseline and gain for each taxel, and a few dead and stuck taxels.

    Args:
        pad: The pad's geometry and full scale.
        rng: Source of the sensor's properties and of its noise.

    Attributes:
        gain: Gain of the whole pad, relative to the gain at its calibration.
    """

    def __init__(self, pad: Pad, rng: np.random.Generator) -> None:
        self.gain = 1.0
        self._pad = pad
        self._rng = rng
        self._taxel_x, self._taxel_y = pad.compute_taxel_positions().T.astype(np.float32)

        taxel_count = len(self._taxel_x)
        fault_sample = rng.random(taxel_count)
        is_dead = fault_sample < _DEAD_TAXEL_PROBABILITY
        is_stuck = fault_sample > 1 - _STUCK_TAXEL_PROBABILITY
        is_working = ~(is_dead | is_stuck)
        working_baselines = rng.uniform(*_BASELINE_FRACTION_RANGE, taxel_count)
        stuck_baselines = rng.uniform(*_STUCK_FRACTION_RANGE, taxel_count)
        taxel_gains = rng.uniform(1 - _TAXEL_GAIN_SPREAD, 1 + _TAXEL_GAIN_SPREAD, taxel_count)

        self._baseline = self._scale_to_counts(np.select([is_working, is_stuck], [working_baselines, stuck_baselines]))
        self._span = self._scale_to_counts(np.where(is_working, _SPAN_FRACTION * taxel_gains, 0.0))
        self._noise_std = self._scale_to_counts(np.where(is_working, _NOISE_STD_FRACTION, 0.0))
        self._unloaded_frames = self._generate_unloaded_frames()

    def compute_pressure(self, contacts: list[ContactPoint]) -> Array:
        """Return the (rows * columns,) pressure in Pa that `contacts` exert at the taxels.

        Each contact has a Hertzian pressure patch. The part of a patch that lies outside the taxel grid is not sensed.
        """
        pressure = np.zeros(len(self._taxel_x), np.float32)
        for x, y, force, total_force in contacts:
            radius = _PATCH_RADIUS_AT_10_N_M * (max(force, total_force) / 10) ** (1 / 3)
            radius_squared = max(radius, _MIN_PATCH_RADIUS_PITCHES * max(self._pad.pitch)) ** 2
            dx = self._taxel_x - x
            dy = self._taxel_y - y
            height_squared = np.maximum(radius_squared - dx * dx - dy * dy, 0.0)
            pressure += 1.5 * force / (np.pi * radius_squared**1.5) * np.sqrt(height_squared)
        return pressure

    def read(self, contacts: list[ContactPoint]) -> Array:
        """Return the next (rows, columns) frame of uint16 raw counts under `contacts`."""
        unloaded_counts, unloaded_frame = next(self._unloaded_frames)
        if not contacts:
            return unloaded_frame
        response = -np.expm1(self.compute_pressure(contacts) / -_SATURATION_PRESSURE_PA)
        return self._quantize_counts(unloaded_counts + self.gain * self._span * response)

    def record_zero(self) -> ZeroCalibration:
        """Compute the zero calibration from frames without contact."""
        return compute_zero_calibration(np.array([self.read([]) for _ in range(_ZERO_CALIBRATION_FRAMES)]))

    def calibrate(self) -> Calibration:
        """Fit the paper's force model to a zero calibration and a centered press from 0 to 25 N."""
        baseline, threshold = self.record_zero()
        activations = []
        for force in _CALIBRATION_FORCES_N.tolist():
            counts = self.read([ContactPoint(x=0.0, y=0.0, force=force)]) - baseline
            activations.append(threshold_counts(counts, threshold).sum())
        return Calibration.fit(_CALIBRATION_FORCES_N, np.array(activations), threshold)

    def _scale_to_counts(self, full_scale_fractions: Array) -> Array:
        return (self._pad.full_scale * full_scale_fractions).astype(np.float32)

    def _generate_unloaded_frames(self) -> Iterator[tuple[Array, Array]]:
        """Yield the noisy counts of each frame without load, before and after quantization."""
        while True:
            noise = self._rng.standard_normal((_NOISE_BATCH_FRAMES, len(self._taxel_x)), np.float32)
            counts = self._baseline + self._noise_std * noise
            yield from zip(counts, self._quantize_counts(counts), strict=True)

    def _quantize_counts(self, counts: Array) -> Array:
        """Round and clip (..., rows * columns) `counts`, and reshape them to (..., rows, columns)."""
        clipped = np.minimum(np.maximum(counts + 0.5, 0.0), float(self._pad.full_scale))
        return np.asarray(clipped.astype(np.uint16).reshape(counts.shape[:-1] + self._pad.grid))


def create_simulated_pads(pads: Mapping[str, Pad], seed: int) -> dict[str, SimulatedPad]:
    """Create the sensor model of each pad.

    Args:
        pads: The pads to simulate, by their names in `names.PADS`.
        seed: Seed of the sensors. Each pad has its own random stream, which does not depend on the other pads.

    Returns:
        The sensor models, by pad name.
    """
    return {
        name: SimulatedPad(pad, np.random.default_rng([seed, 1, names.PADS.index(name)])) for name, pad in pads.items()
    }
