"""Validation of a time range of a recording, and its resampling to 50 Hz by header stamp."""

import contextlib
import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np

from wtumi_core import geometry, names
from wtumi_core.signals import MAX_GAP_S, PLAN_PERIOD_S, Array
from wtumi_data.bag.cdr_decoder import Series
from wtumi_data.bag.recording import REFERENCE_TOPIC, Recording

NS_PER_S = 10**9
MAX_GAP_NS = round(MAX_GAP_S * NS_PER_S)
MAX_CLOCK_OFFSET_S = 0.05  # between the stamps of messages that are received at the same time
_IMAGE_CHUNK_SIZE = 4096  # frames that are read at once, since an episode can last an hour


class InvalidEpisodeError(Exception):
    """An episode's data cannot be used. The message becomes the episode's `reason`."""


@dataclasses.dataclass(frozen=True)
class EpisodeArrays:
    """The signals of an episode at 50 Hz.

    An axis of length 2 is left and right. A pose is x, y, z in m and a quaternion x, y, z, w, in the torso frame.

    Attributes:
        measured: (n, 2, 7) measured palm poses.
        targets: (n, 2, 7) target palm poses from teleoperation or from labels, or None.
        forces: (n, 2) normal forces on the palms in N.
        counts: Each pad's (n, rows, columns) counts above its baseline.
        velocities: (n, 3) forward (m/s), lateral (m/s) and yaw (rad/s) velocities of the base, or None.
        missing_velocity_reason: Why `velocities` is None.
    """

    measured: Array
    targets: Array | None
    forces: Array
    counts: dict[str, Array]
    velocities: Array | None = None
    missing_velocity_reason: str = ""


def compute_frame_times(start_ns: int, stop_ns: int) -> Array:
    """Return the stamps (ns) of the 50 Hz frames from `start_ns` up to, but excluding, `stop_ns`."""
    frame_count = round((stop_ns - start_ns) / NS_PER_S / PLAN_PERIOD_S)
    return start_ns + round(PLAN_PERIOD_S * NS_PER_S) * np.arange(frame_count)


def resample_episode(
    recording: Recording, start_ns: int, stop_ns: int, pads: Sequence[str], with_targets: bool
) -> EpisodeArrays:
    """Resample a time range of a recording.

    Poses and forces are interpolated. Images use a zero-order hold, as they do when a policy runs.

    Args:
        recording: The decoded bag.
        start_ns: The stamp of the first frame.
        stop_ns: The end of the range, which is excluded.
        pads: The required pads. The recording's optional pads are added if their data is valid.
        with_targets: Whether to resample the target poses.

    Raises:
        InvalidEpisodeError: If a required topic has a gap, a clock offset or invalid values.
    """
    # This check comes first because a wrong stamp could make the array of frame times exhaust the memory.
    reference_count = sum(len(series.stamps) for series in recording.series[REFERENCE_TOPIC])
    if stop_ns - start_ns > (reference_count + 1) * MAX_GAP_S * NS_PER_S:
        duration_s = (stop_ns - start_ns) / NS_PER_S
        raise InvalidEpisodeError(
            f"{REFERENCE_TOPIC} has too few messages for its {duration_s:.0f} s; is a stamp wrong?"
        )
    times = compute_frame_times(start_ns, stop_ns)
    if len(times) < 2:
        raise InvalidEpisodeError("it is shorter than two frames")

    hand_templates = [names.MEASURED_POSE_TOPIC, names.FORCE_TOPIC]
    if with_targets:
        hand_templates.append(names.TARGET_POSE_TOPIC)
    topics = [template.format(side) for template in hand_templates for side in names.SIDES]
    topics += [names.RAW_TOPIC.format(pad) for pad in pads]
    _check_clock_offsets(recording, topics, times)

    counts = {pad: _resample_counts(recording.series, pad, times) for pad in pads}
    for pad in names.PADS:
        pad_topics = (names.RAW_TOPIC.format(pad), names.BASELINE_TOPIC.format(pad))
        if all(recording.optional_series.get(topic) for topic in pad_topics):
            with contextlib.suppress(InvalidEpisodeError):
                counts[pad] = _resample_counts(recording.optional_series, pad, times)
    return EpisodeArrays(
        measured=_resample_hands(recording, names.MEASURED_POSE_TOPIC, times),
        targets=_resample_hands(recording, names.TARGET_POSE_TOPIC, times) if with_targets else None,
        forces=_resample_hands(recording, names.FORCE_TOPIC, times),
        counts=counts,
    )


def compute_clock_offsets(recording: Recording, topics: Sequence[str], first_ns: int, last_ns: int) -> dict[str, float]:
    """Compute by how much the stamps of each topic lead those of the reference topic.

    Args:
        recording: The decoded bag.
        topics: The topics to compare, including the reference topic.
        first_ns: The earliest receive time of the messages to consider.
        last_ns: The latest receive time of the messages to consider.

    Returns:
        The median offset in seconds of each topic that has such messages. It is empty if the reference has none.
    """
    stamp_leads = {}
    for topic in topics:
        differences = []
        for series in recording.series.get(topic, []):
            indices = series.find_received_between(first_ns, last_ns)
            differences.append(series.stamps[indices] - series.receive_times[indices])
        if sum(map(len, differences)):
            stamp_leads[topic] = float(np.median(np.concatenate(differences))) / NS_PER_S
    if REFERENCE_TOPIC not in stamp_leads:
        return {}
    return {topic: lead - stamp_leads[REFERENCE_TOPIC] for topic, lead in stamp_leads.items()}


def describe_clock_skew(clock_offsets: Mapping[str, float | None]) -> str | None:
    """Return a rejection reason that lists the `clock_offsets` (s, by topic) above the limit, or None."""
    skewed_topics = [
        f"{topic} by {offset:+.3f} s"
        for topic, offset in clock_offsets.items()
        if offset is not None and abs(offset) > MAX_CLOCK_OFFSET_S
    ]
    if not skewed_topics:
        return None
    return f"clocks are offset from {REFERENCE_TOPIC}: {', '.join(skewed_topics)}"


def slice_series(series_by_topic: Mapping[str, list[Series]], topic: str, times: Array) -> Series:
    """Select the messages of a topic that are needed to resample it.

    Args:
        series_by_topic: The decoded topics of a recording.
        topic: The relative topic name.
        times: (n,) frame stamps in ns.

    Raises:
        InvalidEpisodeError: If during `times` the topic has no message, has a gap, changes its frame ID or shape,
            or repeats its stamps.
    """
    series = _find_overlapping_series(series_by_topic.get(topic, []), topic, times)
    first, last = np.searchsorted(series.stamps, [times[0] - MAX_GAP_NS, times[-1] + MAX_GAP_NS])
    _check_gaps(series.stamps[first:last], topic, times)
    if np.diff(series.receive_times[first:last]).min(initial=0) < -MAX_GAP_NS:
        raise InvalidEpisodeError(
            f"{topic} passes through the same stamps twice, as when one bag holds two simulations"
        )
    # Keep at most one message on either side, so that invalid values outside the episode do not reject it.
    first = max(first, np.searchsorted(series.stamps, times[0], side="right") - 1)
    last = min(last, np.searchsorted(series.stamps, times[-1]) + 1)
    return series.select_messages(slice(first, last))


def read_valid_values(series: Series, topic: str, times: Array, frame_id: str = names.BASE_FRAME) -> Array:
    """Read the forces or poses of a series into memory.

    Args:
        series: The result of `slice_series`.
        topic: The topic's name, for error messages.
        times: (n,) frame stamps in ns, for error messages.
        frame_id: The frame in which poses must be expressed.

    Raises:
        InvalidEpisodeError: If a force is not finite, or a pose is invalid or in another frame.
    """
    values = series.values[:]
    is_pose = values.ndim == 2
    if is_pose and series.frame_id.lstrip("/") != frame_id:
        raise InvalidEpisodeError(f"{topic} is in frame '{series.frame_id}', not {frame_id}")
    is_valid = geometry.is_valid_pose(values) if is_pose else np.isfinite(values)
    if not is_valid.all():
        elapsed_s = (series.stamps[is_valid.argmin()] - times[0]) / NS_PER_S
        quantity = "pose" if is_pose else "force"
        raise InvalidEpisodeError(f"{topic} has an invalid {quantity} {elapsed_s:.2f} s after the start")
    return values


def _check_clock_offsets(recording: Recording, topics: Sequence[str], times: Array) -> None:
    receive_times = slice_series(recording.series, REFERENCE_TOPIC, times).receive_times
    clock_offsets = compute_clock_offsets(recording, topics, int(receive_times.min()), int(receive_times.max()))
    reason = describe_clock_skew(clock_offsets)
    if reason:
        raise InvalidEpisodeError(reason)


def _find_overlapping_series(candidates: Sequence[Series], topic: str, times: Array) -> Series:
    time_range = [times[0], times[-1] + 1]
    overlapping = [series for series in candidates if np.ptp(np.searchsorted(series.stamps, time_range))]
    if not overlapping:
        raise InvalidEpisodeError(f"{topic} has no message in it")
    if len(overlapping) > 1:
        layouts = " and ".join(f"{series.values.shape[1:]} in '{series.frame_id}'" for series in overlapping[:3])
        raise InvalidEpisodeError(f"{topic} changes its grid or frame: {layouts}")
    return overlapping[0]


def _check_gaps(stamps: Array, topic: str, times: Array) -> None:
    edges = np.concatenate([times[:1], np.clip(stamps, times[0], times[-1]), times[-1:]])
    gaps = np.diff(edges)
    index = int(gaps.argmax())
    if gaps[index] > MAX_GAP_NS:
        gap_s = gaps[index] / NS_PER_S
        elapsed_s = (edges[index] - times[0]) / NS_PER_S
        raise InvalidEpisodeError(f"{topic} has a gap of {gap_s:.2f} s, {elapsed_s:.2f} s after the start")


def _resample_hands(recording: Recording, topic_template: str, times: Array) -> Array:
    sides = [_interpolate_topic(recording, topic_template.format(side), times) for side in names.SIDES]
    return np.stack(sides, axis=1)


def _interpolate_topic(recording: Recording, topic: str, times: Array) -> Array:
    series = slice_series(recording.series, topic, times)
    values = read_valid_values(series, topic, times)
    # np.interp computes in float64, which cannot represent absolute stamps in ns exactly.
    relative_times = times - times[0]
    relative_stamps = series.stamps - times[0]
    if values.ndim == 1:
        return np.interp(relative_times, relative_stamps, values)
    fractional_indices = np.interp(relative_times, relative_stamps, np.arange(len(values)))
    previous_indices = fractional_indices.astype(int)
    next_indices = np.minimum(previous_indices + 1, len(values) - 1)
    fractions = (fractional_indices - previous_indices)[:, None]
    return geometry.interpolate_poses(values[previous_indices], values[next_indices], fractions)


def _resample_counts(series_by_topic: Mapping[str, list[Series]], pad: str, times: Array) -> Array:
    raw = slice_series(series_by_topic, names.RAW_TOPIC.format(pad), times)
    grid = raw.values.shape[1:]
    baseline_topic = names.BASELINE_TOPIC.format(pad)
    baseline = next((series for series in series_by_topic[baseline_topic] if series.values.shape[1:] == grid), None)
    if baseline is None:
        raise InvalidEpisodeError(f"{baseline_topic} never has the raw images' grid, {grid}")
    counts = np.empty((len(times), *grid), np.float32)
    for start in range(0, len(times), _IMAGE_CHUNK_SIZE):
        chunk = slice(start, start + _IMAGE_CHUNK_SIZE)
        raw_images = _read_latest_values(raw, times[chunk])
        baseline_images = _read_latest_values(baseline, times[chunk])
        np.subtract(raw_images, baseline_images, out=counts[chunk], dtype=np.float32)
    if not np.isfinite(counts).all():
        raise InvalidEpisodeError(f"the images or the baseline of {pad} are not finite")
    return counts


def _read_latest_values(series: Series, times: Array) -> Array:
    """Read the latest value at each of `times`, or the first value for times before the series."""
    return series.values[np.maximum(np.searchsorted(series.stamps, times, side="right") - 1, 0)]
