"""The metrics of recorded trials, in which the pads' readings stand for the ground truth."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from wtumi_core import names
from wtumi_core.errors import WtumiError
from wtumi_core.signals import PLAN_PERIOD_S
from wtumi_data.bag.snapshot import MessageStore, TopicSnapshot, create_message_index_loader
from wtumi_data.episodes.loader import Episode, read_episodes
from wtumi_trials.evaluation.metrics import compute_metrics, summarize_trials

RECORDED_METRICS = ("drift_mm", "mean_force_n", "force_rmse_n", "accel_mps2", "angular_accel_radps2")
_EPISODE_FIELDS = ("bag", "index", "mode", "task", "status", "success", "reason", "duration_s")
_TOPICS = (names.PLAN_TOPIC, *map(names.FORCE_TOPIC.format, names.SIDES))
_MIN_PLAN_AGE_S = PLAN_PERIOD_S  # a plan takes effect at its first step
_PLANNED_FORCE_COLUMN = 4


def evaluate_recorded_trials(bag_paths: Sequence[Path], namespace: str | None, warnings: list[str]) -> dict[str, Any]:
    """Treat each episode that is not discarded as a trial. One whose data is damaged keeps its outcome.

    Args:
        bag_paths: Bags, or directories of bags.
        namespace: The ROS namespace to read, or None for the only one.
        warnings: Receives a line for each skipped bag or episode.

    Returns:
        The success rate, the medians of `RECORDED_METRICS`, each trial, and the number of discarded episodes.

    Raises:
        WtumiError: If there is no trial, or the trials differ in mode or task.
    """
    load_message_index = create_message_index_loader(bag_paths, namespace, _TOPICS)
    trials = []
    discarded_count = 0
    for episode in read_episodes(bag_paths, namespace=namespace, warnings=warnings):
        if episode.status == "discarded":
            warnings.append(f"skipped {episode.name}: {episode.reason}")
            discarded_count += 1
            continue
        summary = episode.get_summary()
        metrics = _compute_episode_metrics(episode, load_message_index(episode.bag))
        trial = {field: summary[field] for field in _EPISODE_FIELDS}
        trials.append(trial | {name: metrics.get(name) for name in RECORDED_METRICS})
    if not trials:
        raise WtumiError("these bags hold no episode that is not discarded")
    modes_and_tasks = sorted({f"{trial['mode']} {trial['task']}" for trial in trials})
    if len(modes_and_tasks) > 1:
        raise WtumiError(f"these bags mix {' and '.join(modes_and_tasks)}; name bags of one mode and task")
    return summarize_trials(trials, RECORDED_METRICS) | {"discarded": discarded_count}


def _compute_episode_metrics(episode: Episode, store: MessageStore) -> dict[str, float | None]:
    if episode.frames is None:
        return {}
    rows = []
    for time in episode.start_ns / 1e9 + PLAN_PERIOD_S * np.arange(len(episode.frames.forces)):
        snapshot = TopicSnapshot(store, time)
        planned_forces = snapshot.get_planned_forces(_MIN_PLAN_AGE_S)
        for contact, planned_force in zip(snapshot.get_contacts(), planned_forces, strict=True):
            rows.append([*contact.centroid, contact.force, contact.force, planned_force] if contact else [math.nan] * 5)
    samples = np.array(rows)
    hand_poses = episode.frames.measured
    metrics = compute_metrics(samples, hand_poses)
    planned_samples = samples[np.isfinite(samples[:, _PLANNED_FORCE_COLUMN])]  # the first plan follows the start
    if len(planned_samples):
        metrics["force_rmse_n"] = compute_metrics(planned_samples, hand_poses)["force_rmse_n"]
    return metrics
