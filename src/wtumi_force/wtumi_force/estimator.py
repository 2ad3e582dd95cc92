"""Estimation of a pad's baseline, force and contact centroid from its raw counts."""

import numpy as np

from wtumi_core.device_config import ZeroCalibration
from wtumi_core.errors import CommandRejectedError, WtumiError
from wtumi_core.rig import Pad
from wtumi_core.signals import CONTACT_FORCE_N, Array, Contact
from wtumi_force.calibration import Calibration, threshold_counts
from wtumi_force.contact_center import ContactLocator
from wtumi_force.monitor import PadMonitor
from wtumi_force.settings import ForceSettings

LOADED_PAD_MESSAGE = "it reads a load; remove the load, or if there is none, run: wtumi calibrate pads --zero --replace"
# The resting level is low-pass filtered on every tenth frame, with a time constant of 5 s at 100 Hz.
_DRIFT_FILTER_STRIDE = 10
_DRIFT_FILTER_GAIN = 0.02


class PadEstimator:
    """The estimator of one pad. It outputs a force only once it has both a baseline and a calibration.

    Drift is slow, whereas a load is a step. The estimator keeps a resting level that starts at the sensor's stored
    zero and tracks drift but not loads. A frame that exceeds the resting level never contributes to a baseline.

    Attributes:
        calibration: The force calibration, or None.
        baseline: The (rows, columns) counts that mean zero force, or None until enough unloaded frames have arrived.
        gripping: Whether the arms may carry a load. While it is true, the baseline is not replaced.
    """

    def __init__(
        self,
        pad: Pad,
        settings: ForceSettings,
        calibration: Calibration | None = None,
        zero: ZeroCalibration | None = None,
    ) -> None:
        """Create the estimator of `pad`. `zero` is the sensor's stored zero calibration, oriented as the pad's grid."""
        self.calibration = calibration
        self.baseline: Array | None = None
        self.gripping = False
        self._grid = pad.grid
        self._locator = ContactLocator(pad)
        self._baseline_frame_count = settings.baseline_frames
        self._load_tolerance = max(settings.zero_tolerance * pad.full_scale, zero.threshold if zero else 0)
        self._resting_counts = zero.counts if zero else None
        self._last_frame: Array | None = None
        self._baseline_frames: list[Array] | None = []  # This is None unless a baseline is being collected.
        self._frame_count = 0
        self._monitor = PadMonitor(pad, settings.timeout, self._load_tolerance)

    @property
    def fault(self) -> str | None:
        """Why the frames passed to `update_checked` are not valid measurements, or None."""
        return self._monitor.fault

    @property
    def is_loaded(self) -> bool:
        """Whether a taxel of the last frame exceeds its resting level by more than the tolerance."""
        if self._resting_counts is None or self._last_frame is None:
            return False
        return bool((self._last_frame - self._resting_counts).max() > self._load_tolerance)

    @property
    def has_drifted(self) -> bool:
        """Whether the resting level differs from the baseline by as much as a contact would."""
        if self.baseline is None or self._resting_counts is None:
            return False
        drift = np.abs(self._resting_counts - self.baseline)
        if self.calibration is None:
            return bool(drift.max() > self._load_tolerance)
        activation = float(threshold_counts(drift, self.calibration.threshold).sum())
        return self.calibration.compute_force(activation) >= CONTACT_FORCE_N

    def tare(self) -> None:
        """Collect a new baseline from the next frames. The current baseline stays in use until then.

        Raises:
            CommandRejectedError: If the arms may carry a load.
        """
        if self.gripping:
            raise CommandRejectedError("the arms may carry a load, which would become the zero; release first")
        self._baseline_frames = []

    def update_checked(self, now: float, raw: Array) -> Contact | None:
        """Call `update` for the frame `raw` stamped `now` (s), unless it is all zeros, saturated or frozen."""
        self._check_shape(raw)
        return self.update(raw) if self._monitor.check_frame(now, raw, self._resting_counts) else None

    def update(self, raw: Array) -> Contact | None:
        """Process one frame.

        Args:
            raw: (rows, columns) raw counts.

        Returns:
            The contact, or None without a baseline or a calibration.

        Raises:
            WtumiError: If the shape of `raw` differs from the pad's grid.
        """
        self._check_shape(raw)
        self._last_frame = raw
        self._frame_count += 1
        if self._baseline_frames is not None:
            self._collect_baseline_frame(raw, self._baseline_frames)
        elif self._frame_count % _DRIFT_FILTER_STRIDE == 0:
            self._track_drift(raw)
        if self.baseline is None or self.calibration is None:
            return None
        counts = threshold_counts(raw.astype(np.float32) - self.baseline, self.calibration.threshold).ravel()
        force = self.calibration.compute_force(float(counts.sum()))
        return Contact(force, self._locator.locate_contact(counts) if force > 0 else (0.0, 0.0))

    def _check_shape(self, raw: Array) -> None:
        if raw.shape != self._grid:
            raise WtumiError(f"the pad sends a {raw.shape} grid, but the rig specifies {self._grid}")

    def _track_drift(self, raw: Array) -> None:
        if self._resting_counts is not None and not (self.gripping or self.is_loaded):
            self._resting_counts = self._resting_counts + _DRIFT_FILTER_GAIN * (raw - self._resting_counts)

    def _collect_baseline_frame(self, raw: Array, frames: list[Array]) -> None:
        # A stored zero shows that a pad is unloaded even while `gripping` is set, as it is after a restart.
        is_first_baseline_with_zero = self.baseline is None and self._resting_counts is not None
        if self.is_loaded or (self.gripping and not is_first_baseline_with_zero):
            # The first baseline starts over, whereas a tare is canceled.
            self._baseline_frames = [] if self.baseline is None else None
            return
        frames.append(raw)
        if len(frames) == self._baseline_frame_count:
            self.baseline = np.median(frames, axis=0).astype(np.float32)
            self._resting_counts = self.baseline
            self._baseline_frames = None
