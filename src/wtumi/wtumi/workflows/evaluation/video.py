"""Renders a batch of trials to one video."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from wtumi.workflows.arguments import StrPath, to_optional_path
from wtumi_core.utils.files import check_new_file, stage_atomic_write


def validate_video_file(video_file: StrPath | None) -> Path | None:
    """Convert `video_file` to a path, or raise a `WtumiError` unless it is None or the name of a new MP4 file."""
    path = to_optional_path(video_file)
    if path is not None:
        check_new_file(path, ".mp4")
    return path


def run_trials_with_video(
    run_trials: Callable[[Path | None], dict[str, Any]], video_path: Path | None
) -> dict[str, Any]:
    """Run a batch of trials, and concatenate their clips if there is a `video_path`.

    Args:
        run_trials: Takes a directory for one clip per trial, or None for no clips, and returns the batch's report.
        video_path: The new MP4 file, or None for no video.

    Returns:
        The report. With a video, each trial has its start time in it as `video_s`.
    """
    if video_path is None:
        return run_trials(None)
    from wtumi_trials.evaluation.video import concatenate_clips  # The encoder and the renderer import slowly.

    with tempfile.TemporaryDirectory() as clip_directory, stage_atomic_write(video_path) as staging_path:
        report = run_trials(Path(clip_directory))
        start_times_s = concatenate_clips([trial.pop("clip") for trial in report["trials"]], staging_path)
    for trial, start_time_s in zip(report["trials"], start_times_s, strict=True):
        trial["video_s"] = start_time_s
    return report
