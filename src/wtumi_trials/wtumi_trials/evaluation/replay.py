"""Batch replay of recorded episodes on the simulated robot."""

import functools
import itertools
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from wtumi_core import names
from wtumi_core.errors import WtumiError
from wtumi_core.signals import PLAN_PERIOD_S, Array
from wtumi_data.bag.cdr_decoder import decode_string_message
from wtumi_data.bag.storage import find_bags, read_messages
from wtumi_data.episodes.loader import Episode
from wtumi_trials.evaluation.measured_trial import run_and_summarize_trials, run_measured_trial
from wtumi_trials.replay.trajectory import ReplayTrajectory
from wtumi_trials.rollout.command_sources import ReplayCommandSource
from wtumi_trials.rollout.config import RolloutConfig
from wtumi_trials.task import Task


class ReplayCase(NamedTuple):
    """A recorded trajectory, and the object to replay it on.

    Attributes:
        trajectory: The targets and forces.
        seed: Selects the object.
        hard: Whether the object is drawn from the task's hard ranges.
        true_forces: The demonstration's (n, 2) true palm forces in N, if it was recorded with this same object.
    """

    trajectory: ReplayTrajectory
    seed: int
    hard: bool
    true_forces: Array | None = None


def make_randomized_cases(trajectories: Iterable[ReplayTrajectory], seeds: range, hard: bool) -> list[ReplayCase]:
    """Return one case for each of `seeds`, cycling through `trajectories`."""
    return [ReplayCase(trajectory, seed, hard) for seed, trajectory in zip(seeds, itertools.cycle(trajectories))]


def make_recorded_case(episode: Episode) -> ReplayCase | None:
    """Return the case with the object and sensors of a simulated `episode`, or None if its bag lacks them."""
    trajectory = ReplayTrajectory.from_episode(episode)
    receive_times_ns, rows = _read_ground_truth(episode.bag, episode.bag.stat().st_mtime_ns)
    times = (receive_times_ns - episode.start_ns) / 1e9
    is_in_episode = (times > 0) & (times < trajectory.duration)
    if not is_in_episode.any():
        return None
    seed, hard = rows[is_in_episode][0, :2]
    frame_times = PLAN_PERIOD_S * np.arange(1, len(trajectory.targets) + 1)
    true_forces = np.column_stack([np.interp(frame_times, times, palm_forces) for palm_forces in rows[:, 2:].T])
    return ReplayCase(trajectory, int(seed), bool(hard), true_forces)


def run_replay_trial(config: RolloutConfig, task: Task, case: ReplayCase, record_clip: bool = False) -> dict[str, Any]:
    """Replay one `case` from its own grasp to its end, and return what `run_measured_trial` does."""
    trajectory = case.trajectory
    return run_measured_trial(
        config.with_grasp(trajectory.get_grasp_parameters()),
        task,
        case.seed,
        ReplayCommandSource(trajectory),
        trajectory.duration,
        case.hard,
        record_clip,
        case.true_forces,
    )


def run_replay_trials(
    config: RolloutConfig,
    task: Task,
    cases: list[ReplayCase],
    worker_count: int,
    clip_directory: Path | None = None,
    show_progress: bool = True,
    scheduler: str | None = None,
) -> dict[str, Any]:
    """Replay each of `cases`, and return the success rate, the metrics' medians and each trial."""
    run_trial = functools.partial(run_replay_trial, config, task, record_clip=clip_directory is not None)
    return run_and_summarize_trials(run_trial, cases, worker_count, scheduler, clip_directory, show_progress)


@functools.lru_cache(1)
def _read_ground_truth(bag_path: Path, modified_ns: int) -> tuple[Array, Array]:
    """Return the (n,) receive times in ns, and (n, 4) rows of seed, hard flag and both palm forces.

    `modified_ns` is only part of the cache key.
    """

    def is_ground_truth(topic: str, _message_type: str) -> bool:
        return topic.endswith(f"/{names.GROUND_TRUTH_TOPIC}")

    receive_times_ns = []
    rows = []
    topics = set()
    for topic, receive_time_ns, data in read_messages(find_bags([bag_path])[0], is_ground_truth, []):
        try:
            truth = json.loads(decode_string_message(data))
            forces = [truth["touches"].get(palm, (0, 0, 0))[2] for palm in names.PALMS]
            rows.append([truth["seed"], truth["hard"], *forces])
        except (ValueError, LookupError, TypeError):
            raise WtumiError(f"{bag_path} has a damaged message on {names.GROUND_TRUTH_TOPIC}") from None
        receive_times_ns.append(receive_time_ns)
        topics.add(topic)
    if len(topics) > 1:  # several simulators were recorded, so the episode's is unknown
        return np.empty(0, np.int64), np.empty((0, 4))
    return np.array(receive_times_ns, np.int64), np.array(rows, float).reshape(-1, 4)
