"""Detects presses on the sensors, and finds how a sensor is oriented on its pad from presses on two corners."""

import dataclasses
import itertools
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from wtumi_core.device_config import SENSOR_MODELS, SensorConfig, ZeroCalibration
from wtumi_core.kinematics import get_transform_pad_to_link
from wtumi_core.rig import Pad
from wtumi_core.signals import Array

CORNERS = ((1, 1), (1, -1))  # The signs of x and y. Two adjacent corners determine the orientation.
PRESS_DURATION_S = 0.4
_PRESS_THRESHOLD_FRACTION = 0.04  # Of the full scale.
_MIN_CORNER_FRACTION = 0.3  # Of the distance from the center to the edge, on both axes.
# The negative and the positive direction of a link's x, y and z axes.
_DIRECTION_NAMES = (("back", "forward"), ("to the wearer's right", "to the wearer's left"), ("down", "up"))


def describe_corner(pad: Pad, corner: tuple[int, int]) -> str:
    """Describe where `corner` of `pad` is on a robot whose forearms point forward, thumbs up."""
    pad_axes_in_link = get_transform_pad_to_link(pad).rotation.T
    direction_names = []
    for pad_axis, sign in zip(pad_axes_in_link[:2], corner, strict=True):
        link_axis_index = int(np.abs(pad_axis).argmax())
        negative_name, positive_name = _DIRECTION_NAMES[link_axis_index]
        direction_names.append(positive_name if sign * pad_axis[link_axis_index] > 0 else negative_name)
    return " and ".join(direction_names)


def estimate_full_scale(config: SensorConfig, pads: Iterable[Pad]) -> int:
    """Return the smallest `full_scale` among the `pads` that the unassigned sensor of `config` could belong to."""
    model = SENSOR_MODELS[config.model]
    full_scales = [
        pad.full_scale
        for pad in pads
        if model.supports_full_scale(pad.full_scale) and np.less_equal(sorted(pad.grid), sorted(config.wire)).all()
    ]
    return min(full_scales, default=model.full_scale)


def compute_press_counts(full_scale: int, zero: ZeroCalibration, frame: Array) -> Array:
    """Return the counts of `frame` above `zero`, with 0 for each taxel that is below a press at this `full_scale`."""
    counts = frame - zero.counts
    return np.where(counts > max(2 * zero.threshold, _PRESS_THRESHOLD_FRACTION * full_scale), counts, 0)


def detect_presses(
    stream: Iterable[dict[str, list[Array]]], full_scales: Mapping[str, int], zeros: Mapping[str, ZeroCalibration]
) -> Iterator[tuple[str, Array]]:
    """Detect presses that last for `PRESS_DURATION_S` on one sensor alone. All must be unloaded before each press.

    Args:
        stream: New frames by sensor name, in real time.
        full_scales: The full scale of each sensor.
        zeros: The zero calibration of each sensor, in the orientation of its frames.

    Yields:
        The name of the pressed sensor, and the press counts of its last frame.
    """
    press_start_times: dict[str, float] = {}
    streaming_names = set()
    is_armed = False
    for frames_by_name in stream:
        now = time.monotonic()
        for name, frames in frames_by_name.items():
            streaming_names.add(name)
            counts = compute_press_counts(full_scales[name], zeros[name], frames[-1])
            if not counts.any():
                press_start_times.pop(name, None)
                continue
            press_duration = now - press_start_times.setdefault(name, now)
            if is_armed and press_duration >= PRESS_DURATION_S and len(press_start_times) == 1:
                is_armed = False
                yield name, counts
        if not press_start_times and streaming_names == full_scales.keys():
            is_armed = True


def find_orientation(
    config: SensorConfig, zero: ZeroCalibration, pad: Pad, corner_presses: Sequence[Array]
) -> SensorConfig | None:
    """Find the crop, transposition and flips that map each press to its corner.

    Args:
        config: The sensor.
        zero: Its zero calibration, in the wire shape.
        pad: The pad that it is mounted as.
        corner_presses: The counts of a press on each of `CORNERS`, in the wire shape.

    Returns:
        A copy of `config` with that orientation, or None if the sensor or the presses do not fit the pad.
    """
    if not SENSOR_MODELS[config.model].supports_full_scale(pad.full_scale):
        return None
    for transpose, flip_rows, flip_columns in itertools.product((False, True), repeat=3):
        crop_shape = pad.grid[::-1] if transpose else pad.grid
        if np.greater(crop_shape, config.wire).any():
            continue
        crop = _find_crop(zero.counts + sum(corner_presses), crop_shape)
        candidate = dataclasses.replace(
            config, crop=crop, transpose=transpose, flip_rows=flip_rows, flip_columns=flip_columns
        )
        if all(
            _is_press_in_corner(pad, candidate.orient_frame(counts), corner)
            for counts, corner in zip(corner_presses, CORNERS, strict=True)
        ):
            return candidate
    return None


def _find_crop(counts: Array, shape: tuple[int, ...]) -> tuple[int, ...]:
    """Return the window of `shape` with the largest sum of `counts`, as lines that reach no taxel rest near zero."""
    window_sums = np.lib.stride_tricks.sliding_window_view(counts, shape).sum(axis=(2, 3))
    first_row, first_column = np.unravel_index(window_sums.argmax(), window_sums.shape)
    return (int(first_row), int(first_column), *shape)


def _is_press_in_corner(pad: Pad, counts: Array, corner: tuple[int, int]) -> bool:
    weights = counts.ravel()
    if not weights.any():
        return False
    taxel_positions = pad.compute_taxel_positions()
    normalized_centroid = weights @ (taxel_positions / taxel_positions.max(axis=0)) / weights.sum()
    return bool((normalized_centroid * corner > _MIN_CORNER_FRACTION).all())
