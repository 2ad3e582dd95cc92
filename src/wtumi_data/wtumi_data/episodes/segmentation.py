"""Segmentation of a recording into the time ranges of its episodes."""

import dataclasses

from wtumi_data.bag.recording import REFERENCE_TOPIC, Recording

_MAX_TRIM_NS = 3 * 10**9  # a topic that is missing for longer at either end of a recording has failed


@dataclasses.dataclass
class EpisodeSpan:
    """The time range and the outcome of an episode, according to the markers and verdicts in its bag.

    Attributes:
        start_ns: The stamp of the start marker, or 0 if the recording does not contain that marker.
        stop_ns: The stamp of the stop marker, or else of the next start marker or the end of the recording.
        is_complete: False if the stop marker is missing.
        is_discarded: Whether a discard marker refers to the episode.
        stop_success: The `success` of the stop marker, if it has one. A fault or a stop makes it False.
        stop_reason: The `reason` of the stop marker.
        verdict: The operator's verdict on the task, if there is one.
    """

    start_ns: int = 0
    stop_ns: int = 0
    is_complete: bool = False
    is_discarded: bool = False
    stop_success: bool | None = None
    stop_reason: str = ""
    verdict: bool | None = None


def find_episode_spans(recording: Recording) -> list[EpisodeSpan]:
    """Return the spans of the episodes in `recording`, in order. A recording without markers is one episode."""
    if not recording.markers:
        return [_make_whole_recording_span(recording)]
    spans = _parse_markers(recording)
    for span in spans:
        span.verdict = recording.verdicts.get(span.start_ns)
    # The marker topic is latched, so a recorder also receives the markers of episodes that ended before it started.
    first_ns, _ = get_stamp_range(recording)
    return [span for span in spans if span.stop_ns > first_ns or not starts_after(recording, span.stop_ns)]


def get_stamp_range(recording: Recording, topic: str = REFERENCE_TOPIC) -> tuple[int, int]:
    """Return the first and the last stamp (ns) of `topic` in `recording`."""
    first_ns = min(int(series.stamps[0]) for series in recording.series[topic])
    last_ns = max(int(series.stamps[-1]) for series in recording.series[topic])
    return first_ns, last_ns


def starts_after(recording: Recording, stamp_ns: int) -> bool:
    """Return whether all tactile images in `recording` are later than `stamp_ns`."""
    return all(
        series.stamps[0] > stamp_ns
        for topic, topic_series in recording.series.items()
        if topic.endswith("/raw")
        for series in topic_series
    )


def _make_whole_recording_span(recording: Recording) -> EpisodeSpan:
    """Return the range in which all topics have messages.

    Topics start and end slightly apart, as the recorder discovers and drops them. If they differ by more than
    `_MAX_TRIM_NS`, the range is not trimmed, so that the episode is rejected for its gap.
    """
    first_ns, last_ns = get_stamp_range(recording)
    ranges = [
        get_stamp_range(recording, topic)
        for topic, topic_series in recording.series.items()
        if topic_series and "baseline" not in topic
    ]
    start_ns = max(first for first, _ in ranges)
    stop_ns = min(last for _, last in ranges)
    if start_ns < stop_ns and max(start_ns - first_ns, last_ns - stop_ns) < _MAX_TRIM_NS:
        return EpisodeSpan(start_ns, stop_ns, is_complete=True)
    return EpisodeSpan(first_ns, last_ns, is_complete=True)


def _parse_markers(recording: Recording) -> list[EpisodeSpan]:
    _, last_ns = get_stamp_range(recording)
    spans: list[EpisodeSpan] = []
    for marker in recording.markers:
        event = marker["event"]
        stamp_ns = marker["stamp_ns"]
        latest = spans[-1] if spans else None
        if event == "start":
            if latest and not latest.is_complete:
                latest.stop_ns = stamp_ns
            spans.append(EpisodeSpan(start_ns=stamp_ns, stop_ns=last_ns))
        elif latest is None:
            if event == "stop":  # the episode started before the recording did
                spans.append(EpisodeSpan(start_ns=0, stop_ns=stamp_ns, is_complete=True))
        elif event == "discard":
            latest.is_discarded = True
        elif not latest.is_complete:
            latest.stop_ns = stamp_ns
            latest.is_complete = True
            latest.stop_success = marker.get("success")
            latest.stop_reason = str(marker.get("reason", "no reason given"))
    return spans
