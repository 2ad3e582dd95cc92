"""Records scripted demonstrations in simulation."""

import dataclasses
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wtumi.extras import require_extras, require_ros
from wtumi.workflows.arguments import (
    COUNT_RANGE,
    DEFAULT_EPISODE_COUNT,
    DEFAULT_TASK,
    DEMONSTRATION_MODES,
    SEED_RANGE,
    StrPath,
    check_choice,
    to_path,
)
from wtumi.workflows.cluster import check_scheduler
from wtumi.workflows.warning_log import MessageCallback, WarningLog

if TYPE_CHECKING:
    from wtumi_trials.task import Task


@dataclasses.dataclass(frozen=True)
class CollectionResult:
    """The result of `collect_episodes`.

    Attributes:
        bag: The new bag's directory.
        episode_count: The number of successful episodes.
        failed_episodes: The `seed`, `reason` and final metrics of each failed episode, which the bag has as discarded.
        warnings: The warnings about the inputs.
    """

    bag: Path
    episode_count: int
    failed_episodes: list[dict[str, Any]]
    warnings: list[str]


def collect_episodes(
    output_directory: StrPath,
    *,
    task: "StrPath | Task" = DEFAULT_TASK,
    mode: str = "teleop",
    episode_count: int = DEFAULT_EPISODE_COUNT,
    seed: int = 0,
    pauses: bool = False,
    stray: bool = False,
    hard: bool = False,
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
) -> CollectionResult:
    """Record scripted demonstrations into a new bag, as `wtumi collect` does. This needs `sim` and ROS 2.

    Args:
        output_directory: The new bag's directory, which must not exist.
        task: The name of a built-in task, the path of a task's .py file, or a `Task`.
        mode: `teleop` for a teleoperated robot, or `human` for a person who wears the pads.
        episode_count: The number of successful episodes to record.
        seed: The random seed of the first episode. Each further episode takes the next seed.
        pauses: Whether to add idle time at both ends and random pauses, as in human operation.
        stray: Whether to add base velocity noise, which the scripted operator corrects.
        hard: Whether to use the task's wider domain randomization, with external pushes.
        config_file: A YAML file of parameters that override the defaults.
        rig_file: A rig file, by default config/rig.yaml.
        legs: Whether a lower-body policy balances the robot. Each of the next three arguments implies it.
        walk_speed_mps: The forward walking speed during an episode, from -0.5 to 0.5 m/s.
        legs_file: The configuration of the lower-body policy, by default config/legs.yaml.
        legs_weights_file: Its ONNX file, by default the one from `wtumi fetch`.
        worker_count: The number of processes, or None for one per core. The result does not depend on it.
        scheduler: The address of a Dask scheduler, such as `tcp://head:8786`. Its workers then run the simulations,
            and `worker_count` has no effect. This requires the extra `cluster`.
        show_progress: Whether to draw a progress bar on standard error.
        on_warning: Called with each warning when it arises. The result has the warnings too.

    Returns:
        The bag and its episode counts.

    Raises:
        WtumiError: An argument or a file is invalid, the extra is missing, or the demonstrator keeps failing.
    """
    check_choice("mode", mode, DEMONSTRATION_MODES)
    episode_count = COUNT_RANGE.validate("episode_count", episode_count)
    seed = SEED_RANGE.validate("seed", seed)
    bag = to_path(output_directory)
    check_scheduler(scheduler)
    require_extras("sim")
    require_ros()
    from wtumi.workflows.simulation_setup import load_simulation_setup
    from wtumi_trials.collection import CollectionConfig, collect_demonstrations
    from wtumi_trials.task import Task, load_task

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
        is_human=mode == "human",
    )
    if not isinstance(task, Task):
        task = load_task(os.fspath(task))
    config = CollectionConfig(task, mode, hard, pauses, stray)
    report = collect_demonstrations(
        setup.rollout_config, config, episode_count, seed, bag, setup.worker_count, show_progress, scheduler
    )
    return CollectionResult(bag, report["episodes"], report["discarded"], warning_log.messages)
