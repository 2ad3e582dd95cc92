"""Decides from the arms' deflection and the palms' pads whether the arms hold a load."""

import collections
import math
import statistics
from collections.abc import Sequence

from wtumi_core import names
from wtumi_joint.deflection import compute_bounding_forces

_MEAN_WINDOW_S = 0.4  # A mean over this time cancels the inertial forces of free arms.
_LOSS_CONFIRMATION_TIME_S = 0.1
_OFFSET_WINDOW_S = 0.2
_GRIP_FORCE_TIME_CONSTANT_S = 3.0
_GRIP_FORCE_FRACTION = 0.25  # The threshold follows the recent grip force, as joint friction can exceed a fixed one.
_MIN_PAD_FORCE_N = 0.1  # Above the pad's reading before the grasp.
_PAD_THRESHOLD_FACTOR = 2 / 3  # A pad that confirms the contact lowers the threshold to this fraction.
_MAX_PAD_EXCESS_N = 1.5  # A pad's reading may exceed its arm's estimate by this much and still confirm it.
_DRIFT_FORCE_N = 3.0
_DRIFT_FACTOR = 1.25
_DRIFT_TIME_S = 1.0


class LoadMonitor:
    """Fuses both force estimates of each palm. Sequences of two are ordered left, right.

    A pad alone is never evidence of a load, as it can drift or keep active taxels. The arm's deflection is
    evidence, and a pad that agrees with it lowers the threshold.

    Attributes:
        arm_forces: The normal force from each arm's deflection, minus its offset, N.
        arm_offsets: Each arm's estimate at the open pose, N.
        pad_forces: Each pad's reading, minus its reading before the grasp, N.
    """

    def __init__(self, min_load_force: float) -> None:
        """Create a monitor that counts a palm as loaded from `min_load_force` (N)."""
        self.arm_forces = [0.0, 0.0]
        self.arm_offsets = [0.0, 0.0]
        self.pad_forces = [0.0, 0.0]
        self._min_load_force = min_load_force
        self._pad_offsets = [0.0, 0.0]
        self._raw_pad_forces: Sequence[float] = (0.0, 0.0)
        self._samples: collections.deque[tuple[float, float, float]] = collections.deque()  # Stamp, left, right.
        self._sample_sums = [0.0, 0.0]
        self._filtered_grip_force = 0.0
        self._last_agreement_stamps = [math.inf, math.inf]  # When each pad last agreed with its arm.
        self._last_load_stamp = math.inf
        self._stamp = -math.inf

    def update(self, stamp: float, arm_forces: Sequence[float], pad_forces: Sequence[float] | None) -> None:
        """Add a sample of both estimates.

        Args:
            stamp: The time of the sample, s.
            arm_forces: The normal force from each arm's deflection, N.
            pad_forces: Each pad's calibrated reading in N, or None while the readings are stale.
        """
        interval = stamp - self._stamp
        self._stamp = stamp
        is_restart = not 0 <= interval <= _MEAN_WINDOW_S
        if is_restart:
            self._samples.clear()
            self._sample_sums = [0.0, 0.0]
            interval = 0.0
        self._samples.append((stamp, arm_forces[0], arm_forces[1]))
        self._sample_sums = [total + force for total, force in zip(self._sample_sums, arm_forces, strict=True)]
        self.discard_samples(before=stamp - _MEAN_WINDOW_S)

        self._raw_pad_forces = pad_forces or (0.0, 0.0)
        for side_index in range(2):
            raw_pad_force = self._raw_pad_forces[side_index]
            self.arm_forces[side_index] = arm_forces[side_index] - self.arm_offsets[side_index]
            self.pad_forces[side_index] = max(raw_pad_force - self._pad_offsets[side_index], 0.0)
            if raw_pad_force <= _DRIFT_FORCE_N + _DRIFT_FACTOR * max(self.arm_forces[side_index], 0.0):
                self._last_agreement_stamps[side_index] = stamp
        lowpass_gain = -math.expm1(-interval / _GRIP_FORCE_TIME_CONSTANT_S)
        self._filtered_grip_force += lowpass_gain * (max(self._compute_mean_forces()) - self._filtered_grip_force)
        if is_restart or self.is_load_present():
            self._last_load_stamp = stamp

    def discard_samples(self, before: float) -> None:
        """Remove the samples whose stamp is less than `before` (s) from the mean. The newest sample always stays."""
        while len(self._samples) > 1 and self._samples[0][0] < before:
            _, left_force, right_force = self._samples.popleft()
            self._sample_sums = [self._sample_sums[0] - left_force, self._sample_sums[1] - right_force]

    def tare_arms(self) -> None:
        """Zero the estimates of arms that have just opened, which removes the error of the gravity compensation."""
        recent_forces = [sample[1:] for sample in self._samples if sample[0] >= self._stamp - _OFFSET_WINDOW_S]
        if recent_forces:
            self.arm_offsets = [statistics.median(forces) for forces in zip(*recent_forces, strict=True)]
        self.arm_forces = [0.0, 0.0]

    def tare_pads(self) -> None:
        """Zero the pads' readings at the start of a grasp."""
        self._pad_offsets = list(self._raw_pad_forces)
        self.pad_forces = [0.0, 0.0]
        self._filtered_grip_force = 0.0

    def get_bounding_forces(self) -> list[float]:
        """Return each arm's force in N to compare with `max_force`. See `compute_bounding_forces`."""
        return compute_bounding_forces(self.arm_forces, self.arm_offsets, is_tared=True)

    def are_both_palms_loaded(self) -> bool:
        """Return whether each palm presses on something in the newest sample."""
        return all(
            self._is_loaded(side_index, self.arm_forces[side_index], self._min_load_force) for side_index in range(2)
        )

    def is_load_present(self) -> bool:
        """Return whether the palms together have pressed on something, on average, over the last 0.4 s.

        The norm of both forces stays high while a light load passes from one palm to the other.
        """
        force = math.hypot(*(max(mean_force, 0.0) for mean_force in self._compute_mean_forces()))
        threshold = max(self._min_load_force, _GRIP_FORCE_FRACTION * self._filtered_grip_force)
        return any(self._is_loaded(side_index, force, threshold) for side_index in range(2))

    def is_load_lost(self) -> bool:
        """Return whether no load has been present for 0.1 s."""
        return self._stamp - self._last_load_stamp >= _LOSS_CONFIRMATION_TIME_S

    def describe_forces(self) -> str:
        """Format both estimates of both palms for a status message."""
        arm_text = " and ".join(f"{max(force, 0.0):.1f}" for force in self.arm_forces)
        pad_text = " and ".join(f"{force:.1f}" for force in self._raw_pad_forces)
        return f"the arms' deflection shows {arm_text} N, and the pads read {pad_text} N"

    def get_drifted_pads(self) -> list[str]:
        """Return the names of the palms whose pad has read far more than the arm's estimate for 1 s."""
        return [
            name
            for name, agreement_stamp in zip(names.PALMS, self._last_agreement_stamps, strict=True)
            if self._stamp - agreement_stamp > _DRIFT_TIME_S
        ]

    def _compute_mean_forces(self) -> list[float]:
        count = max(len(self._samples), 1)
        return [total / count - offset for total, offset in zip(self._sample_sums, self.arm_offsets, strict=True)]

    def _is_loaded(self, side_index: int, arm_force: float, threshold: float) -> bool:
        if _MIN_PAD_FORCE_N <= self.pad_forces[side_index] <= arm_force + _MAX_PAD_EXCESS_N:
            threshold *= _PAD_THRESHOLD_FACTOR
        return arm_force >= threshold
