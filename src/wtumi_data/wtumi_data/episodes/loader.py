"""Loading of bags as validated, resampled and annotated episodes."""

import dataclasses
import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from wtumi_core import names
from wtumi_core.errors import WtumiError
from wtumi_data.bag.recording import REFERENCE_TOPIC, TARGET_TOPIC_TYPES, Recording, read_recording
from wtumi_data.bag.storage import Bag, find_bags
from wtumi_data.episodes.annotations import EpisodeAnnotation, read_annotations
from wtumi_data.episodes.base_velocity import add_base_velocities
from wtumi_data.episodes.resampling import (
    MAX_GAP_NS,
    EpisodeArrays,
    InvalidEpisodeError,
    compute_frame_times,
    describe_clock_skew,
    resample_episode,
)
from wtumi_data.episodes.segmentation import EpisodeSpan, find_episode_spans, get_stamp_range, starts_after
from wtumi_data.episodes.topic_statistics import TopicStatistics, compute_topic_statistics

REQUIRED_PADS = (*names.PALMS, names.CHEST)
_EPISODE_ID_POSE_COUNT = 10


class _RecordedOutcome(NamedTuple):
    """The status of an episode before discard markers, verdicts and annotations are applied."""

    status: str = "ok"
    reason: str = ""
    span: EpisodeSpan = EpisodeSpan()


@dataclasses.dataclass(frozen=True)
class Episode:
    """One demonstration or trial.

    Attributes:
        bag: The path of its bag.
        index: Its index in the bag, from 0.
        status: `ok`, `discarded`, `interrupted` or `rejected`.
        reason: The reason for that status. An `ok` episode has a reason if it is marked as failed.
        mode: The session's mode, such as `teleop`, `human` or `deploy`.
        task: The task's name, or an empty string.
        success: Whether the task succeeded, or None if that is unknown.
        start_ns: The stamp of its first frame.
        duration: Its duration in seconds.
        setup: Those of `origin`, `gains` and `rig` that were recorded.
        frames: Its signals at 50 Hz, or None if they could not be resampled.
        topic_statistics: The rate, the longest gap and the clock offset of each topic.
        walks: Whether walking is part of the task, according to the session.
        episode_id: A hash that distinguishes it from every other episode, even of a later bag with the same path.
        recorded_outcome: The status from which `with_annotation` starts.
        mark: The marks of its annotation, such as `good success`, or None.
        admittance: The task's admittance parameters, if the session records them.
    """

    bag: Path
    index: int
    status: str
    reason: str
    mode: str
    task: str
    success: bool | None
    start_ns: int
    duration: float
    setup: dict[str, Any]
    frames: EpisodeArrays | None
    topic_statistics: dict[str, TopicStatistics] = dataclasses.field(default_factory=dict)
    walks: bool = False
    episode_id: str = ""
    recorded_outcome: _RecordedOutcome = dataclasses.field(default_factory=_RecordedOutcome)
    mark: str | None = None
    admittance: dict[str, Any] | None = None

    @property
    def name(self) -> str:
        """The episode's name in messages."""
        return f"{self.bag}, episode {self.index}"

    @property
    def exclusion_reason(self) -> str | None:
        """The reason why its hand targets must not be learned or replayed, or None."""
        if self.status != "ok":
            return f"{self.status} ({self.reason})"
        if self.frames is None or self.frames.targets is None:
            return f"its mode is {self.mode}, and it has no targets"
        return self.reason or None

    def get_training_exclusion_reason(self, walk: bool | None = None) -> str | None:
        """Return the reason why training skips this episode, or None.

        Args:
            walk: Whether the policy is to walk, and so needs base velocities. The default is `walks`.
        """
        if self.exclusion_reason or self.frames is None:
            return self.exclusion_reason
        needs_velocities = self.walks if walk is None else walk
        if needs_velocities and self.frames.velocities is None:
            return f"it has no base velocity ({self.frames.missing_velocity_reason})"
        return None

    def with_annotation(self, annotation: EpisodeAnnotation) -> "Episode":
        """Return a copy to which `annotation` is applied in place of any earlier annotation.

        A verdict concerns the task and not the data, so only the mark `good` overrides a discard marker or a fault.
        """
        status, reason, span = self.recorded_outcome
        verdict = annotation.verdict == "success" if annotation.verdict else span.verdict
        note_suffix = f": {annotation.note}" if annotation.note else ""
        if annotation.data == "bad":
            status = "discarded"
            reason = f"marked as bad{note_suffix}"
        elif span.is_discarded and not annotation.data:
            status = "discarded"
            reason = "marked as discarded"
        elif status == "ok" and span.stop_success is False and not annotation.data:
            reason = f"marked as failed: {span.stop_reason}"
        elif status == "ok" and verdict is False:
            reason = f"marked as failed{note_suffix}"
        return dataclasses.replace(
            self,
            status=status,
            reason=reason,
            success=span.stop_success if verdict is None else verdict,
            mark=f"{annotation.data} {annotation.verdict}".strip() or None,
        )

    def get_summary(self) -> dict[str, Any]:
        """Return the episode's identity, status, duration and mean forces as JSON values."""
        mean_forces = [None, None] if self.frames is None else self.frames.forces.mean(axis=0).tolist()
        return {
            "bag": str(self.bag),
            "index": self.index,
            "status": self.status,
            "reason": self.reason,
            "mode": self.mode,
            "task": self.task,
            "success": self.success,
            "mark": self.mark,
            "duration_s": self.duration,
            "mean_force_n": dict(zip(names.SIDES, mean_forces, strict=True)),
        }


def read_episodes(
    paths: Sequence[Path],
    pads: Sequence[str] = REQUIRED_PADS,
    namespace: str | None = None,
    warnings: list[str] | None = None,
    extra_pads: Sequence[str] = (),
    show_progress: bool = True,
) -> Iterator[Episode]:
    """Read the episodes of several bags, one at a time.

    Args:
        paths: The bags, or directories that contain them.
        pads: The pads that each episode must have.
        namespace: The robot's namespace. It is needed only if a bag contains several robots.
        warnings: Receives messages about whole bags, including one for each unreadable bag, which is skipped.
        extra_pads: Pads whose images are added if they are valid. They never cause an episode to be rejected.
        show_progress: Whether to show a progress bar on standard error.

    Yields:
        Every episode, whatever its status.

    Raises:
        WtumiError: If a path contains no bag, or none of the bags is readable.
    """
    warnings = [] if warnings is None else warnings
    bags = find_bags(paths)
    errors = []
    for bag in tqdm(bags, "reading", unit="bag", delay=2, leave=False, disable=not show_progress):
        try:
            episodes = read_bag_episodes(bag, pads, namespace, warnings, extra_pads)
        except WtumiError as error:
            errors.append(error)
            if len(errors) == len(bags):
                raise errors[0] from None
            warnings.append(f"not read: {error}")
            continue
        yield from episodes


def read_bag_episodes(
    bag: Bag, pads: Sequence[str], namespace: str | None, warnings: list[str], extra_pads: Sequence[str] = ()
) -> Iterator[Episode]:
    """Decode `bag`, and return an iterator that resamples its episodes. See `read_episodes` for the arguments.

    Raises:
        WtumiError: If the bag or its annotations file is unreadable.
    """
    annotations = read_annotations(bag.path)
    recording = read_recording(bag, pads, namespace, extra_pads)
    spans = find_episode_spans(recording)
    warnings.extend(f"{bag.path}: {warning}" for warning in recording.warnings)
    if not spans:
        warnings.append(f"{bag.path}: no episode ran during it")

    def generate_episodes() -> Iterator[Episode]:
        for index, span in enumerate(spans):
            episode = _build_episode(bag.path, index, recording, span, pads)
            yield episode.with_annotation(annotations.pop(episode.episode_id, EpisodeAnnotation()))
        if annotations:
            warnings.append(f"{bag.path}: {len(annotations)} of its marks are for episodes of another recording")

    return generate_episodes()


def _build_episode(path: Path, index: int, recording: Recording, span: EpisodeSpan, pads: Sequence[str]) -> Episode:
    start_ns, stop_ns = _clip_span(recording, span)
    session = _get_session_at(recording, start_ns)
    has_targets = any(recording.series.get(topic) for topic in TARGET_TOPIC_TYPES)
    mode = str(session.get("mode", "teleop" if has_targets else "human"))

    status = "ok"
    reason = ""
    arrays = None
    try:
        arrays = resample_episode(recording, start_ns, stop_ns, pads, with_targets=mode == "teleop")
        times = compute_frame_times(start_ns, stop_ns)
        arrays = add_base_velocities(arrays, recording, times, is_human=mode == "human")
    except InvalidEpisodeError as error:
        status = "rejected"
        reason = str(error)

    if start_ns < stop_ns:
        statistics = compute_topic_statistics(recording.with_optional_series(), start_ns, stop_ns)
    else:
        # The reference topic does not overlap the markers, which happens when it is on another clock.
        statistics = compute_topic_statistics(recording.with_optional_series(), span.start_ns, span.stop_ns)
        reason = describe_clock_skew({topic: entry.clock_offset_s for topic, entry in statistics.items()}) or reason

    interruption_reason = _get_interruption_reason(recording, span, start_ns)
    if interruption_reason:
        status = "interrupted"
        reason = interruption_reason
    elif status == "ok" and (start_ns, stop_ns) != (span.start_ns, span.stop_ns):
        status = "rejected"
        reason = f"{REFERENCE_TOPIC} has a gap at the episode's start or end"
        arrays = None

    return Episode(
        bag=path,
        index=index,
        status=status,
        reason=reason,
        mode=mode,
        task=str(session.get("task", "")),
        success=None,
        start_ns=start_ns,
        duration=max(stop_ns - start_ns, 0) / 1e9,
        setup={key: session[key] for key in ("origin", "gains", "rig") if key in session},
        frames=arrays,
        topic_statistics=statistics,
        walks=session.get("walks") is True,
        episode_id=_compute_episode_id(recording, span),
        recorded_outcome=_RecordedOutcome(status, reason, span),
        admittance=session["admittance"] if isinstance(session.get("admittance"), dict) else None,
    )


def _clip_span(recording: Recording, span: EpisodeSpan) -> tuple[int, int]:
    """Return the start and stop (ns) of `span`, each clipped if it is more than a gap outside the reference topic."""
    first_ns, last_ns = get_stamp_range(recording)
    start_ns = span.start_ns if span.start_ns >= first_ns - MAX_GAP_NS else first_ns
    stop_ns = span.stop_ns if span.stop_ns <= last_ns + MAX_GAP_NS else last_ns
    return start_ns, stop_ns


def _get_interruption_reason(recording: Recording, span: EpisodeSpan, clipped_start_ns: int) -> str | None:
    if not span.is_complete:
        return "it has no stop marker"
    if clipped_start_ns != span.start_ns and starts_after(recording, span.start_ns):
        return "the recording began after its start"
    return None


def _compute_episode_id(recording: Recording, span: EpisodeSpan) -> str:
    """Hash the start stamp and the first poses. Annotations files store the result, so it must not change."""
    # Without markers, the start depends on which pads are read.
    start_ns = span.start_ns if recording.markers else 0
    first = _find_reference_index(recording, start_ns)
    poses = recording.series[REFERENCE_TOPIC][0].values[first : first + _EPISODE_ID_POSE_COUNT]
    return hashlib.sha256(f"{start_ns} {poses.tolist()}".encode()).hexdigest()[:16]


def _get_session_at(recording: Recording, stamp_ns: int) -> dict[str, Any]:
    """Return the session that was current when the reference topic reached `stamp_ns`, or else the first session."""
    if not recording.sessions:
        return {}
    receive_time_ns = recording.series[REFERENCE_TOPIC][0].receive_times[_find_reference_index(recording, stamp_ns)]
    earlier_sessions = [session for time_ns, session in recording.sessions if time_ns <= receive_time_ns]
    return earlier_sessions[-1] if earlier_sessions else recording.sessions[0][1]


def _find_reference_index(recording: Recording, stamp_ns: int) -> int:
    """Return the index of the first reference pose at or after `stamp_ns`, or else of the last one."""
    stamps = recording.series[REFERENCE_TOPIC][0].stamps
    return min(int(stamps.searchsorted(stamp_ns)), len(stamps) - 1)
