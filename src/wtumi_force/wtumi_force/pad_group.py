"""Force estimation and fault detection for all pads of a rig. The force node and batch trials share it."""

from wtumi_core.errors import CommandRejectedError
from wtumi_core.signals import MOVING_STATES, Array, Contact, ControlStatus
from wtumi_force.estimator import LOADED_PAD_MESSAGE, PadEstimator


class PadGroup:
    """The estimators of all pads, with a watchdog for pads that stop sending frames.

    Attributes:
        estimators: The estimator of each pad, by name.
    """

    def __init__(self, estimators: dict[str, PadEstimator], timeout: float) -> None:
        """Group `estimators`. A pad times out when its last frame is more than `timeout` seconds old."""
        self.estimators = estimators
        self._timeout = timeout
        self._is_moving = False
        self._last_frame_times: dict[str, float] = {}  # `check_faults` removes the pads that time out.

    @property
    def timed_out_pads(self) -> list[str]:
        """The pads that have sent no frame at all, or none since `check_faults` detected their timeout."""
        return [name for name in self.estimators if name not in self._last_frame_times]

    def update_status(self, status: ControlStatus) -> None:
        """Record from the joint controller's `status` whether the arms move and whether they may carry a load."""
        self._is_moving = status.state in MOVING_STATES
        for estimator in self.estimators.values():
            estimator.gripping = status.gripping

    def update_pad(self, name: str, stamp: float, raw: Array) -> Contact | None:
        """Process one frame.

        Args:
            name: The pad's name.
            stamp: The frame's time, in s.
            raw: (rows, columns) raw counts.

        Returns:
            The contact, or None if the frame is invalid or the pad lacks a baseline or a calibration.

        Raises:
            WtumiError: If the shape of `raw` differs from the pad's grid.
        """
        contact = self.estimators[name].update_checked(stamp, raw)
        self._last_frame_times[name] = stamp
        return contact

    def check_faults(self, now: float) -> list[str]:
        """Detect timeouts at the time `now` (s). While the arms move, return a fault reason for each unusable pad."""
        for name, frame_time in list(self._last_frame_times.items()):
            if abs(now - frame_time) > self._timeout:
                del self._last_frame_times[name]
        if not self._is_moving:
            return []
        reasons = []
        for name, estimator in self.estimators.items():
            if name not in self._last_frame_times:
                reasons.append(f"{name} stopped sending frames")
            elif estimator.fault:
                reasons.append(f"{name} {estimator.fault}")
            elif estimator.baseline is None:
                reasons.append(f"{name} has no baseline")
        return reasons

    def tare_pads(self) -> None:
        """Collect a new baseline for every pad from its next frames.

        Raises:
            CommandRejectedError: If a pad reads a load, or if the arms may carry one.
        """
        loaded = [name for name, estimator in self.estimators.items() if estimator.is_loaded and not estimator.gripping]
        if loaded:
            raise CommandRejectedError(f"cannot tare {', '.join(loaded)}: {LOADED_PAD_MESSAGE}")
        for estimator in self.estimators.values():
            estimator.tare()
