"""Evaluates a bag's targets or labels by replaying them in simulation."""

import functools
import itertools
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from wtumi.extras import require_extras
from wtumi.workflows.arguments import (
    COUNT_RANGE,
    DEFAULT_EVALUATION_SEED,
    DEFAULT_TASK,
    DEFAULT_TRIAL_COUNT,
    SEED_RANGE,
    StrPath,
    to_path,
    to_task_name,
)
from wtumi.workflows.cluster import check_scheduler
from wtumi.workflows.evaluation.results import EvaluationResult
from wtumi.workflows.evaluation.video import run_trials_with_video, validate_video_file
from wtumi.workflows.warning_log import MessageCallback, WarningLog
from wtumi_core.errors import WtumiError
from wtumi_data.episodes.loader import Episode

if TYPE_CHECKING:
    from wtumi_trials.evaluation.replay import ReplayCase
    from wtumi_trials.task import Task


def evaluate_replay(
    bag: StrPath,
    *,
    task: StrPath | None = None,
    trial_count: int = DEFAULT_TRIAL_COUNT,
    seed: int | None = None,
    hard: bool = False,
    admittance: bool = True,
    uncorrected: bool = False,
    namespace: str | None = None,
    video_file: StrPath | None = None,
    config_file: StrPath | None = None,
    rig_file: StrPath | None = None,
    legs: bool = False,
    walk_speed_mps: float = 0.0,
    legs_file: StrPath | None = None,
    legs_weights_file: StrPath | None = None,
    worker_count: int | None = 1,
    scheduler: str | None = None,
    show_progress: bool = False,
    on_warning: MessageCallback | None = None,
) -> EvaluationResult:
    """Replay the first `trial_count` usable episodes of `bag`. This requires the extra `sim`.

    Simulated episodes run once each, on the object that they were recorded with. Other episodes, and all of them with
    `seed` or `hard`, are cycled over `trial_count` randomized objects. With `uncorrected`, a human demonstration's
    measured poses replace its labels. `namespace` selects the robot if the bag contains several. `evaluate_policy`
    documents the other arguments and the result.

    Raises:
        WtumiError: An argument or a file is invalid, the bag has no usable episode, or `task` is None and the episodes
            do not all have the same built-in task.
    """
    trial_count = COUNT_RANGE.validate("trial_count", trial_count)
    seed = SEED_RANGE.validate_optional("seed", seed)
    bag_path = to_path(bag)
    video_path = validate_video_file(video_file)
    check_scheduler(scheduler)
    require_extras("sim" if video_path is None else "video")
    from wtumi.workflows.simulation_setup import load_simulation_setup
    from wtumi_trials.evaluation.replay import run_replay_trials
    from wtumi_trials.replay.trajectory import iter_replayable_episodes

    warning_log = WarningLog(on_warning)
    setup = load_simulation_setup(
        config_file=config_file,
        rig_file=rig_file,
        legs=legs,
        walk_speed_mps=walk_speed_mps,
        legs_file=legs_file,
        legs_weights_file=legs_weights_file,
        worker_count=worker_count,
        warning_log=warning_log,
    )
    warnings: list[str] = []
    robot_setup = setup.rollout_config.rig.get_setup("sim")
    episodes = iter_replayable_episodes(bag_path, uncorrected, robot_setup, warnings, namespace)
    simulated_task, cases = _make_cases(bag_path, episodes, to_task_name(task), trial_count, seed, hard)
    warning_log.add(*warnings)
    run_trials = functools.partial(
        run_replay_trials,
        setup.make_rollout_config(simulated_task.admittance, admittance),
        simulated_task,
        cases,
        setup.worker_count,
        show_progress=show_progress,
        scheduler=scheduler,
    )
    report = run_trials_with_video(run_trials, video_path)
    return EvaluationResult.from_report(report, simulated_task.name, warning_log.messages)


def _make_cases(
    bag_path: Path, episodes: Iterable[Episode], task_name: str | None, trial_count: int, seed: int | None, hard: bool
) -> "tuple[Task, list[ReplayCase]]":
    """Return the task to simulate, and the trajectory and the object of each trial."""
    from wtumi.workflows.task_selection import select_task
    from wtumi_trials.evaluation.replay import make_randomized_cases, make_recorded_case
    from wtumi_trials.replay.trajectory import ReplayTrajectory
    from wtumi_trials.task import is_simulated_task

    task_by_name = {}
    trajectories = []
    recorded_cases = []
    for episode in itertools.islice(episodes, trial_count):
        task = select_task(task_name, episode.task, episode.name)
        task_by_name[task.name] = task
        trajectories.append(ReplayTrajectory.from_episode(episode))
        # A simulated teleoperation with the name of a real task was recorded with the default task's object.
        recorded_task_name = episode.task if is_simulated_task(episode.task) else DEFAULT_TASK
        if seed is None and not hard and task.name.lower() == recorded_task_name.lower():
            recorded_case = make_recorded_case(episode)
            if recorded_case is not None:
                recorded_cases.append(recorded_case)
    if len(task_by_name) > 1:
        raise WtumiError(f"{bag_path} holds the tasks {', '.join(sorted(task_by_name))}; name one bag, or give --task")
    (task,) = task_by_name.values()
    if len(recorded_cases) == len(trajectories):
        return task, recorded_cases
    first_seed = DEFAULT_EVALUATION_SEED if seed is None else seed
    return task, make_randomized_cases(trajectories, range(first_seed, first_seed + trial_count), hard)
