"""Runs trials with metrics and, on request, video."""

import contextlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from wtumi_core import names
from wtumi_core.signals import Array, Contact
from wtumi_force.estimator import PadEstimator
from wtumi_sim.truth import Truth
from wtumi_sim.world import World
from wtumi_trials.evaluation.metrics import METRICS, compute_metrics, summarize_trials
from wtumi_trials.rollout.callback import RolloutCallback
from wtumi_trials.rollout.command_sources import CommandSource
from wtumi_trials.rollout.config import RolloutConfig
from wtumi_trials.rollout.parallel import Case, map_cases
from wtumi_trials.rollout.runner import run_rollout
from wtumi_trials.task import Task

_SUMMARIZED_METRICS = ("rotation_deg", "sag_mm", "carried_m", "followed_m", "worst_lead_m", *METRICS)


class MetricsCollector(RolloutCallback):
    """Samples a rollout at 50 Hz from its start."""

    def __init__(self, demonstrated_forces: Array | None = None) -> None:
        """`demonstrated_forces` are the (n, 2) true forces in N of the demonstration that is replayed, if any."""
        self._demonstrated_forces = demonstrated_forces
        self._sensed_forces = dict.fromkeys(names.PALMS, 0.0)
        self._planned_forces: Array = np.zeros(2)
        self._hand_poses: list[Array] = []
        self._samples: list[list[float]] = []

    def on_pad(self, now: float, name: str, raw: Array, pad: PadEstimator, contact: Contact | None) -> None:
        if contact is not None:
            self._sensed_forces[name] = contact.force

    def on_planned_forces(self, now: float, forces: Array) -> None:
        self._planned_forces = forces

    def on_truth(self, now: float, truth: Truth, world: World) -> None:
        if truth.elapsed == 0:
            return
        self._hand_poses.append(world.get_palm_poses())
        for palm, planned_force in zip(names.PALMS, self._planned_forces, strict=True):
            true_contact = truth.touches.get(palm, (0, 0, 0))
            self._samples.append([*true_contact, self._sensed_forces[palm], planned_force])

    def compute_metrics(self) -> dict[str, float | None]:
        """Return the trial's value of each of `METRICS`, or None where it is undefined."""
        return compute_metrics(np.array(self._samples), np.array(self._hand_poses), self._demonstrated_forces)


def run_measured_trial(
    config: RolloutConfig,
    task: Task,
    seed: int,
    source: CommandSource,
    duration: float | None,
    hard: bool,
    record_clip: bool,
    demonstrated_forces: Array | None = None,
) -> dict[str, Any]:
    """Run one rollout, and return the fields of its result and its metrics.

    With `record_clip`, the key `clip` has the content of an MP4 file of the trial.
    `demonstrated_forces` is passed to `MetricsCollector`, and the other arguments to `Rollout`.
    """
    collector = MetricsCollector(demonstrated_forces)
    if not record_clip:
        result = run_rollout(config, task, seed, source, [collector], duration, hard)
        return vars(result) | collector.compute_metrics()
    from wtumi_trials.evaluation.video import VideoRecorder  # slow to import

    recorder = VideoRecorder(config.rig, task)
    result = run_rollout(config, task, seed, source, [collector, recorder], duration, hard)
    return vars(result) | collector.compute_metrics() | {"clip": recorder.encode_clip(result)}


def run_and_summarize_trials(
    run_trial: Callable[[Case], dict[str, Any]],
    cases: Sequence[Case],
    worker_count: int,
    scheduler: str | None,
    clip_directory: Path | None,
    show_progress: bool,
) -> dict[str, Any]:
    """Run each of `cases` as `map_cases` does, and return the success rate, medians and trials.

    With a `clip_directory`, each trial's `clip` is written there and is replaced by the file's path.
    """
    trials = []
    with (
        contextlib.closing(map_cases(run_trial, cases, min(worker_count, len(cases)), scheduler)) as results,
        tqdm(desc="trials", total=len(cases), unit="trial", disable=not show_progress) as progress,
    ):
        for index, trial in enumerate(results):
            if clip_directory is not None:
                clip_path = clip_directory / f"{index}.mp4"
                clip_path.write_bytes(trial["clip"])
                trial["clip"] = clip_path
            trials.append(trial)
            progress.update()
    return summarize_trials(trials, _SUMMARIZED_METRICS)
