"""The per-episode summary that `wtumi data inspect` reports."""

from typing import Any

from wtumi_core import names
from wtumi_core.signals import PLAN_PERIOD_S
from wtumi_data.episodes import contact_modes
from wtumi_data.episodes.loader import Episode


def summarize_episode(episode: Episode) -> dict[str, Any]:
    """Return `episode.get_summary()` with the peaks, contact modes and topic statistics added, as JSON values.

    An episode that could not be resampled has no peaks and no contact modes.
    """
    arrays = episode.frames
    segments = contact_modes.segment_modes(contact_modes.detect_contacts(arrays)) if arrays else []
    peak_forces = arrays.forces.max(axis=0).tolist() if arrays else [None, None]
    return episode.get_summary() | {
        "peak_force_n": dict(zip(names.SIDES, peak_forces, strict=True)),
        "peak_counts": {pad: float(counts.max()) for pad, counts in arrays.counts.items()} if arrays else {},
        "contact_modes": [
            {"mode": contact_modes.format_mode(mode), "start_s": _to_seconds(start), "stop_s": _to_seconds(stop)}
            for mode, start, stop in segments
        ],
        "topics": {topic: statistics._asdict() for topic, statistics in episode.topic_statistics.items()},
    }


def compute_mode_durations(summary: dict[str, Any]) -> dict[str, float]:
    """Return the total seconds of each contact mode in an episode's `summary`, in order of first appearance."""
    durations: dict[str, float] = {}
    for segment in summary["contact_modes"]:
        durations[segment["mode"]] = durations.get(segment["mode"], 0.0) + segment["stop_s"] - segment["start_s"]
    return durations


def _to_seconds(frame_index: int) -> float:
    return round(frame_index * PLAN_PERIOD_S, 2)
