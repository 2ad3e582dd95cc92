"""The force calibration of the paper's appendix 8.1. The paper omits its equations, so these are our interpretation.

activation  A = sum of X over taxels with X > threshold, where X = raw - baseline
response    A = c1 (1 - exp(-c2 f)) + c3
inverse     g = -log(max(1 - (A - c3) / c1, eps)) / c2,  f = clip(alpha g + beta, 0, max_force)
"""

import dataclasses
import math

import numpy as np

from wtumi_core.device_config import ZeroCalibration
from wtumi_core.errors import WtumiError
from wtumi_core.settings import Settings, setting
from wtumi_core.signals import Array

FORMAT = 1
MAX_FORCE_N = 20.0  # The paper's calibrated range.
_EPSILON = 1e-6
_MIN_FORCE_LEVELS = 4


def threshold_counts(counts: Array, threshold: float) -> Array:
    """Return the baseline-subtracted `counts`, with values at or below `threshold` set to zero."""
    return np.where(counts > threshold, counts, 0.0)


def compute_zero_calibration(unloaded_frames: Array) -> ZeroCalibration:
    """Return the median of (frames, rows, columns) `unloaded_frames`, and a threshold of 6 standard deviations."""
    noise = float(np.percentile(unloaded_frames.std(axis=0), 90))
    return ZeroCalibration(counts=np.median(unloaded_frames, axis=0), threshold=max(1.0, 6 * noise))


@dataclasses.dataclass(frozen=True)
class Calibration(Settings):
    """The mapping from one palm's activation to its normal force."""

    format: int = setting("Version of this format", FORMAT, FORMAT)
    threshold: float = setting("Counts above the baseline from which a taxel is active", 0)
    c1: float = setting("Activation at saturation", 1e-9)
    c2: float = setting("Rate of saturation, 1/N", 1e-9)
    c3: float = setting("Activation at zero force")
    alpha: float = setting("Scale of the final linear correction", 1e-9)
    beta: float = setting("Offset of the final linear correction, N")
    max_force: float = setting("Upper limit of the calibrated range, N", 1e-9)

    def compute_force(self, activation: float) -> float:
        """Return the normal force for `activation`, in N. It is zero if no taxel is active."""
        if activation <= 0:
            return 0.0
        return min(max(self.alpha * self._invert_response(activation) + self.beta, 0.0), self.max_force)

    def _invert_response(self, activation: float) -> float:
        return -math.log(max(1 - (activation - self.c3) / self.c1, _EPSILON)) / self.c2

    @classmethod
    def fit(cls, forces: Array, activations: Array, threshold: float) -> "Calibration":
        """Fit a calibration to reference measurements.

        Args:
            forces: (n,) applied forces, in N.
            activations: (n,) activations that the forces caused.
            threshold: The threshold with which the activations were computed, in counts.

        Raises:
            WtumiError: If the measurements are too few or not finite, or if activation does not rise with force.
        """
        is_in_range = forces <= MAX_FORCE_N
        if not np.isfinite([forces, activations]).all() or len(np.unique(forces[is_in_range])) < _MIN_FORCE_LEVELS:
            raise WtumiError(
                f"a calibration needs finite readings at {_MIN_FORCE_LEVELS} or more forces up to {MAX_FORCE_N:g} N"
            )
        c1, c2, c3 = _fit_response(forces, activations)
        if c1 <= 1e-9 * max(1.0, abs(c3)):
            raise WtumiError("activation does not rise with force; check that the press was on this pad")
        unscaled = cls(
            format=FORMAT, threshold=threshold, c1=c1, c2=c2, c3=c3, alpha=1.0, beta=0.0, max_force=MAX_FORCE_N
        )
        estimates = [unscaled._invert_response(activation) for activation in activations[is_in_range]]
        alpha, beta = np.polyfit(estimates, forces[is_in_range], 1)
        return dataclasses.replace(unscaled, alpha=alpha, beta=beta)


def _fit_response(forces: Array, activations: Array) -> tuple[float, float, float]:
    """Return the least-squares c1, c2 and c3. For a fixed c2, the response is linear in c1 and c3."""
    from scipy.optimize import minimize_scalar  # The import is slow, and only fitting needs it.

    def solve_linear_terms(log_c2: float) -> tuple[Array, float]:
        basis = np.column_stack([-np.expm1(-math.exp(log_c2) * forces), np.ones(len(forces))])
        solution = np.linalg.lstsq(basis, activations, rcond=None)[0]
        return solution, float(np.square(basis @ solution - activations).sum())

    log_c2 = minimize_scalar(lambda value: solve_linear_terms(value)[1], bounds=(-9, 1), options={"xatol": 1e-9}).x
    c1, c3 = solve_linear_terms(log_c2)[0]
    return c1, math.exp(log_c2), c3
