"""The rate, the longest gap and the clock offset of each topic during an episode."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wtumi_core.signals import Array
from wtumi_data.bag.cdr_decoder import Series
from wtumi_data.bag.recording import REFERENCE_TOPIC, Recording
from wtumi_data.episodes.resampling import MAX_CLOCK_OFFSET_S, NS_PER_S, compute_clock_offsets


class TopicStatistics(NamedTuple):
    """The statistics of one topic in one episode. The field names are keys of `wtumi data inspect --json`.

    Attributes:
        messages: The number of messages.
        rate_hz: The mean rate by header stamp, or None if there are too few messages.
        longest_gap_s: The longest time without a message, including at the start and the end of the episode.
        clock_offset_s: By how much the stamps lead those of the reference topic, or None if that is unknown.
    """

    messages: int
    rate_hz: float | None
    longest_gap_s: float
    clock_offset_s: float | None


def compute_topic_statistics(recording: Recording, start_ns: int, stop_ns: int) -> dict[str, TopicStatistics]:
    """Compute the statistics from `start_ns` to `stop_ns` of each topic in `recording`, except the baselines."""
    topics = sorted(topic for topic in recording.series if not topic.endswith("/baseline"))
    stamps_by_topic = {}
    receive_times_by_topic = {}
    for topic in topics:
        stamps, receive_times = _select_times(recording.series[topic], start_ns, stop_ns)
        stamps_by_topic[topic] = stamps
        receive_times_by_topic[topic] = receive_times

    # A topic on another clock has no stamps in the episode. Its messages are selected by receive time instead, using
    # the receive times of a topic that is on the markers' clock.
    clock_topic = next((topic for topic in (REFERENCE_TOPIC, *topics) if stamps_by_topic[topic].size), REFERENCE_TOPIC)
    receive_times = receive_times_by_topic[clock_topic]
    empty_window = (0, -1)
    window = (int(receive_times.min()), int(receive_times.max())) if receive_times.size else empty_window
    clock_offsets = compute_clock_offsets(recording, topics, *window)
    for topic, clock_offset_s in clock_offsets.items():
        skew_s = clock_offset_s - clock_offsets.get(clock_topic, 0.0)
        if abs(skew_s) > MAX_CLOCK_OFFSET_S:
            parts = [series.stamps[series.find_received_between(*window)] for series in recording.series[topic]]
            stamps_by_topic[topic] = np.concatenate(parts) - round(skew_s * NS_PER_S)

    return {
        topic: _summarize_stamps(np.sort(stamps), start_ns, stop_ns, clock_offsets.get(topic))
        for topic, stamps in stamps_by_topic.items()
    }


def _select_times(topic_series: Sequence[Series], start_ns: int, stop_ns: int) -> tuple[Array, Array]:
    """Return the stamps and the receive times of the messages stamped from `start_ns` to `stop_ns`."""
    stamps = [np.empty(0, np.int64)]
    receive_times = [np.empty(0, np.int64)]
    for series in topic_series:
        selection = slice(*series.stamps.searchsorted([start_ns, stop_ns + 1]))
        stamps.append(series.stamps[selection])
        receive_times.append(series.receive_times[selection])
    return np.concatenate(stamps), np.concatenate(receive_times)


def _summarize_stamps(stamps: Array, start_ns: int, stop_ns: int, clock_offset_s: float | None) -> TopicStatistics:
    span_ns = int(np.ptp(stamps)) if stamps.size else 0
    longest_gap_ns = np.diff(np.clip(stamps, start_ns, stop_ns), prepend=start_ns, append=stop_ns).max()
    return TopicStatistics(
        messages=len(stamps),
        rate_hz=(len(stamps) - 1) * NS_PER_S / span_ns if span_ns else None,
        longest_gap_s=max(int(longest_gap_ns), 0) / NS_PER_S,
        clock_offset_s=clock_offset_s,
    )
