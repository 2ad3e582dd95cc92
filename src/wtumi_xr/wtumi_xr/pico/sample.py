"""One sample of the headset and its controllers, and the conversion from the PICO's axes."""

from typing import NamedTuple, Self

import numpy as np

from wtumi_core.signals import Array

DEVICE_NAMES = ("left controller", "right controller", "headset", "tracker")
LEFT, RIGHT, HEAD, TRACKER = range(len(DEVICE_NAMES))  # The device indices.
AXES = ("left_x", "left_y", "right_x", "right_y", "left_trigger", "right_trigger", "left_grip", "right_grip")
BUTTONS = ("A", "B", "X", "Y", "left_stick", "right_stick", "menu")

# A record has the receive time, the headset's time, the poses, the axes and the buttons.
_POSE_SLICE = slice(2, 2 + 7 * len(DEVICE_NAMES))
_AXIS_SLICE = slice(_POSE_SLICE.stop, _POSE_SLICE.stop + len(AXES))
_BUTTON_SLICE = slice(_AXIS_SLICE.stop, _AXIS_SLICE.stop + len(BUTTONS))
RECORD_LENGTH: int = _BUTTON_SLICE.stop

# The PICO has x right, y up and z back. REP-103 has x forward, y left and z up. A quaternion's axis maps likewise.
_PICO_INDICES = [2, 0, 1, 5, 3, 4, 6]
_PICO_SIGNS = np.array([-1, -1, 1, -1, -1, 1, 1])


def from_pico(poses: Array) -> Array:
    """Convert (..., 7) `poses` from the SDK's axes to REP-103 axes."""
    return np.asarray(poses[..., _PICO_INDICES] * _PICO_SIGNS)


def to_pico(poses: Array) -> Array:
    """Convert (..., 7) `poses` from REP-103 axes to the SDK's axes."""
    return np.asarray((poses * _PICO_SIGNS)[..., np.argsort(_PICO_INDICES)])


class Sample(NamedTuple):
    """The state of all devices at one time.

    Attributes:
        receive_time: The time of arrival on this computer's monotonic clock, s.
        headset_time: The time on the headset's own clock, which is not synchronized, s.
        poses: (4, 7) poses in the order of `DEVICE_NAMES`, in REP-103 axes from the headset's origin. A device that
            is not tracked may give zeros or NaN.
        axes: (8,) values in the order of `AXES`.
        buttons: The names of the pressed `BUTTONS`.
    """

    receive_time: float
    headset_time: float
    poses: Array
    axes: Array
    buttons: frozenset[str]

    @classmethod
    def from_record(cls, record: Array) -> Self:
        """Parse the `RECORD_LENGTH` values of a `record` that `sdk_reader` wrote."""
        axes = record[_AXIS_SLICE]
        button_states = zip(BUTTONS, record[_BUTTON_SLICE], strict=True)
        return cls(
            receive_time=float(record[0]),
            headset_time=float(record[1]),
            poses=from_pico(record[_POSE_SLICE].reshape(-1, 7)),
            axes=np.where(np.isfinite(axes), axes, 0.0),
            buttons=frozenset(name for name, is_pressed in button_states if is_pressed),
        )
