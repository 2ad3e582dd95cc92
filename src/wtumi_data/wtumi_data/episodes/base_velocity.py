"""The base velocity during an episode, from the velocity commands or from the motion of a person's chest plate."""

import dataclasses

import numpy as np
from scipy.ndimage import gaussian_filter1d, median_filter
from scipy.spatial.transform import Rotation

from wtumi_core import names
from wtumi_core.signals import PLAN_PERIOD_S, Array
from wtumi_data.bag.recording import REFERENCE_TOPIC, Recording
from wtumi_data.episodes.resampling import (
    NS_PER_S,
    EpisodeArrays,
    InvalidEpisodeError,
    describe_clock_skew,
    read_valid_values,
    slice_series,
)

_COMMAND_TIMEOUT_S = 0.25  # with its default settings, the robot drops a velocity command after this time
_SMOOTHING_SIGMA_S = 0.45  # this Gaussian filter passes less than a tenth of the sway of strides at 0.8 Hz
_MEDIAN_WINDOW_SIZE = 9  # samples from which the typical increment is estimated
_JUMP_THRESHOLDS = (0.015, 0.015, 0.03)  # m, m and rad from the typical increment, well above the tracking noise


def add_base_velocities(arrays: EpisodeArrays, recording: Recording, times: Array, is_human: bool) -> EpisodeArrays:
    """Add the base velocities to the arrays of an episode.

    Args:
        arrays: The resampled episode.
        recording: The decoded bag.
        times: (n,) frame stamps in ns.
        is_human: Whether to use the chest plate's motion if the bag has no velocity commands.

    Returns:
        A copy of `arrays` with either `velocities` or `missing_velocity_reason` set.
    """
    try:
        return dataclasses.replace(arrays, velocities=_compute_velocities(recording, times, is_human))
    except InvalidEpisodeError as error:
        return dataclasses.replace(arrays, missing_velocity_reason=str(error))


def _compute_velocities(recording: Recording, times: Array, is_human: bool) -> Array:
    if recording.motion_series.get(names.VELOCITY_TOPIC):
        return _resample_commands(recording, times)
    reason = f"the bag has no {names.VELOCITY_TOPIC} (TwistStamped)"
    if not is_human:
        raise InvalidEpisodeError(reason)
    if not recording.motion_series.get(names.CHEST_POSE_TOPIC):
        raise InvalidEpisodeError(f"{reason} and no {names.CHEST_POSE_TOPIC}")
    return _estimate_chest_velocities(recording, times)


def _resample_commands(recording: Recording, times: Array) -> Array:
    """Resample `cmd_vel` as the robot interprets it.

    The frame ID is ignored, and a zero stamp means the receive time. A command holds until it times out, and a
    non-finite command counts as zero.
    """
    reference = slice_series(recording.series, REFERENCE_TOPIC, times)
    stamp_lead_ns = round(np.median(reference.stamps - reference.receive_times))
    first_ns = int(reference.receive_times.min()) - NS_PER_S
    last_ns = int(reference.receive_times.max()) + NS_PER_S
    selections = [
        (series, series.find_received_between(first_ns, last_ns))
        for series in recording.motion_series[names.VELOCITY_TOPIC]
    ]
    receive_stamps = np.concatenate([series.receive_times[indices] for series, indices in selections]) + stamp_lead_ns
    if not len(receive_stamps):
        return np.zeros((len(times), 3))
    stamps = np.concatenate([series.stamps[indices] for series, indices in selections])
    stamps = np.where(stamps == 0, receive_stamps, stamps)
    reason = describe_clock_skew({names.VELOCITY_TOPIC: float(np.median(stamps - receive_stamps)) / NS_PER_S})
    if reason:
        raise InvalidEpisodeError(reason)

    order = np.argsort(stamps, kind="stable")
    latest_indices = order[np.maximum(np.searchsorted(stamps[order], times, side="right") - 1, 0)]
    commands = np.concatenate([series.values[indices] for series, indices in selections])[latest_indices]
    ages_ns = times - stamps[latest_indices]
    is_valid = (ages_ns >= 0) & (ages_ns <= _COMMAND_TIMEOUT_S * NS_PER_S) & np.isfinite(commands).all(axis=1)
    return np.where(is_valid[:, None], commands, 0.0)


def _estimate_chest_velocities(recording: Recording, times: Array) -> Array:
    """Differentiate the chest plate's motion in its heading frame, and smooth it with a zero-phase filter."""
    series = slice_series(recording.motion_series, names.CHEST_POSE_TOPIC, times)
    chest_poses = read_valid_values(series, names.CHEST_POSE_TOPIC, times, names.XR_FRAME)
    sample_times_s = (series.stamps - times[0]) / NS_PER_S
    if not np.ptp(sample_times_s):
        raise InvalidEpisodeError(f"{names.CHEST_POSE_TOPIC} has too few messages in it")
    increments = _remove_jumps(_compute_planar_increments(chest_poses), np.diff(sample_times_s))
    odometry = np.cumsum(np.vstack([np.zeros(3), increments]), axis=0)
    frame_times_s = (times - times[0]) / NS_PER_S
    resampled = np.column_stack([np.interp(frame_times_s, sample_times_s, column) for column in odometry.T])
    velocities = np.gradient(resampled, PLAN_PERIOD_S, axis=0)
    return np.asarray(gaussian_filter1d(velocities, _SMOOTHING_SIGMA_S / PLAN_PERIOD_S, axis=0))


def _compute_planar_increments(poses: Array) -> Array:
    """Return the (n - 1, 3) forward, lateral and yaw increments between consecutive (n, 7) `poses`."""
    forward_axes = Rotation.from_quat(poses[:, 3:]).apply([1, 0, 0])
    headings = np.unwrap(np.arctan2(forward_axes[:, 1], forward_axes[:, 0]))
    yaw_increments = np.diff(headings)
    mean_headings = headings[:-1] + yaw_increments / 2
    # With positions as complex numbers, the product rotates each translation into the heading frame.
    translations = np.diff(poses[:, 0] + 1j * poses[:, 1]) * np.exp(-1j * mean_headings)
    return np.column_stack([translations.real, translations.imag, yaw_increments])


def _remove_jumps(increments: Array, durations: Array) -> Array:
    """Replace outliers by the local median.

    Increments do not depend on the headset's origin, so recentering the headset corrupts only one of them.
    """
    typical = median_filter(increments, (_MEDIAN_WINDOW_SIZE, 1), mode="mirror")
    # An increment with a long duration is proportionally larger if samples were lost, and typical if they were late.
    scaled = typical * np.maximum(durations / durations.mean(), 1)[:, None]
    deviations = np.minimum(np.abs(increments - typical), np.abs(increments - scaled))
    is_jump = (deviations > _JUMP_THRESHOLDS).any(axis=1)
    return np.where(is_jump[:, None], scaled, increments)
