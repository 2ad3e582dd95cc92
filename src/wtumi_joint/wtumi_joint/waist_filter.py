"""The low-pass filtered pose of the pelvis in `torso_link`, for hand commands in a frame below the waist."""

import math

import numpy as np
import pinocchio as pin

from wtumi_core import names
from wtumi_core.signals import Array

_TIME_CONSTANT_S = 1.0  # The upper body oscillates on the waist's PD gains at about 2 Hz.


class WaistFilter:
    """Breaks the feedback loop in which the arms pitch the waist, and the measured waist shifts the arms' targets."""

    def __init__(self, model: pin.Model) -> None:
        """Create a filter for the whole robot's `model`, which is rooted at the pelvis."""
        self._model = model
        self._data = model.createData()
        self._torso_frame_id = model.getFrameId(names.BASE_FRAME)
        self._positions = np.zeros(len(names.JOINTS))
        self._stamp = -math.inf

    def update(self, stamp: float, positions: Array) -> None:
        """Add the (29,) joint `positions` (rad) that were measured at `stamp` (s)."""
        lowpass_gain = -math.expm1(-abs(stamp - self._stamp) / _TIME_CONSTANT_S)
        waist = names.WAIST_SLICE
        self._positions[waist] += lowpass_gain * (positions[waist] - self._positions[waist])
        self._stamp = stamp

    def get_transform_pelvis_to_torso(self) -> pin.SE3:
        """Return the transform that maps poses in `pelvis` to `torso_link`."""
        pin.forwardKinematics(self._model, self._data, self._positions)
        return pin.updateFramePlacement(self._model, self._data, self._torso_frame_id).inverse()
