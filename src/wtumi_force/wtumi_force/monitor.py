"""Detection of a pad that sends frames but no valid measurement."""

import math

import numpy as np

from wtumi_core.rig import Pad
from wtumi_core.signals import Array

_SATURATED_LEVEL = 0.98  # The fraction of the full scale from which a taxel is saturated.
_SATURATED_TAXEL_FRACTION = 0.9  # This is below 1 because dead taxels stay low.
_CONFIRMATION_TIME_S = 0.05  # A shorter run of implausible frames is dropped without a fault.


class PadMonitor:
    """Checks one pad's raw frames for all zeros, saturation and a frozen image.

    Some sensors rest at exactly zero and have no noise there. For those, zeros and a constant unloaded frame are valid.

    Attributes:
        fault: Why the frames are invalid, as a phrase that follows the pad's name, or None.
    """

    def __init__(self, pad: Pad, timeout: float, load_tolerance: float) -> None:
        """Create a monitor.

        Args:
            pad: The pad to monitor.
            timeout: The time after which an unchanged frame counts as frozen, in s.
            load_tolerance: The counts above the resting level from which the pad counts as loaded.
        """
        self.fault: str | None = None
        self._saturated_counts = _SATURATED_LEVEL * pad.full_scale
        self._timeout = timeout
        self._load_tolerance = load_tolerance
        self._previous_frame_bytes = b""
        self._last_change_time = -math.inf
        self._last_valid_time = math.inf

    def check_frame(self, now: float, raw: Array, resting_counts: Array | None) -> bool:
        """Check one frame, and update `fault`.

        Args:
            now: The frame's stamp, in s.
            raw: (rows, columns) raw counts.
            resting_counts: The pad's (rows, columns) unloaded counts, if they are known.

        Returns:
            Whether the frame is valid.
        """
        frame_bytes = raw.tobytes()
        if frame_bytes != self._previous_frame_bytes or now < self._last_change_time:
            self._previous_frame_bytes = frame_bytes
            self._last_change_time = now
        fault = self._detect_fault(now, raw, resting_counts)
        if fault is None:
            self.fault = None
            self._last_valid_time = now
            return True
        self._last_valid_time = min(self._last_valid_time, now)
        if now - self._last_valid_time >= _CONFIRMATION_TIME_S:
            self.fault = fault
        return False

    def _detect_fault(self, now: float, raw: Array, resting_counts: Array | None) -> str | None:
        peak = raw.max()
        if peak >= self._saturated_counts and np.mean(raw >= self._saturated_counts) >= _SATURATED_TAXEL_FRACTION:
            return "reads full scale"
        is_frozen = now - self._last_change_time > self._timeout
        if peak > 0 and not is_frozen:
            return None
        rests_at_zero = np.median(raw if resting_counts is None else resting_counts) < 1
        if rests_at_zero and (resting_counts is None or (raw - resting_counts).max() <= self._load_tolerance):
            return None
        return "repeats one frame" if peak > 0 else "streams zeros"
