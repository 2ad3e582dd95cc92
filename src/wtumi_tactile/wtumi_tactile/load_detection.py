"""Detects a load in a recording that is to become a sensor's zero calibration."""

import numpy as np

from wtumi_core.device_config import ZeroCalibration
from wtumi_core.signals import Array

_ZERO_TOLERANCE_FRACTION = 0.02  # Of the full scale. This is the default of the force node's zero_tolerance.
_PATCH_TOLERANCE_FRACTION = 0.08  # Of the full scale. Taxels differ in their offsets.
_LEVEL_PERCENTILE = 90  # Over time, which also detects a load during only a part of the recording.
_UNLOADED_PERCENTILE = 25  # Over the taxels.


def describe_load(frames: Array, full_scale: int, stored_zero: ZeroCalibration | None) -> str:
    """Look for a load on a sensor that should have none.

    Args:
        frames: (frames, rows, columns) raw counts.
        full_scale: The sensor's largest value, in counts.
        stored_zero: The sensor's earlier zero calibration in the same orientation, if it has one.

    Returns:
        The evidence of a load, or an empty string if there is none.
    """
    levels = np.percentile(frames, _LEVEL_PERCENTILE, axis=0)
    if stored_zero is not None:
        excess = float((levels - stored_zero.counts).max())
        tolerance = max(_ZERO_TOLERANCE_FRACTION * full_scale, stored_zero.threshold)
        return f"up to {excess:.0f} counts above its stored zero" if excess > tolerance else ""
    # Single taxels may be stuck, so without a reference a patch needs 3 of the taxels in a 2 x 2 window.
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(levels, 1), (2, 2)).reshape(-1, 4)
    patch_levels = np.sort(windows, axis=1)[:, 1]
    excess = float(patch_levels.max() - np.percentile(levels, _UNLOADED_PERCENTILE))
    tolerance = _PATCH_TOLERANCE_FRACTION * full_scale
    return f"a patch {excess:.0f} counts above its other taxels" if excess > tolerance else ""
