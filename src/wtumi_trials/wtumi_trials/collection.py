"""Records scripted demonstrations into a bag, with the topics of the live graph."""

import contextlib
import dataclasses
import functools
from pathlib import Path
from typing import Any

from tqdm import tqdm

from wtumi_core import names
from wtumi_core.errors import WtumiError
from wtumi_core.ros.node import QOS_EVENTS, QOS_LATCHED, QOS_RELIABLE
from wtumi_core.utils.files import check_path_available
from wtumi_data.bag.qos import convert_qos_profile
from wtumi_data.bag.writer import BagWriter
from wtumi_trials.demonstrators.human import ScriptedHuman
from wtumi_trials.demonstrators.initial_grasp import compute_grasp_parameters
from wtumi_trials.demonstrators.timing import MotionTiming
from wtumi_trials.rollout.command_sources import TeleopCommandSource
from wtumi_trials.rollout.config import RolloutConfig
from wtumi_trials.rollout.human_runner import run_human_rollout
from wtumi_trials.rollout.parallel import map_cases
from wtumi_trials.rollout.recorder import RolloutRecorder, SerializedMessage
from wtumi_trials.rollout.runner import run_rollout
from wtumi_trials.rollout.sequencer import TrialResult
from wtumi_trials.task import Task

_EPISODE_GAP_S = 45  # of bag time, for the set-up of each episode
_MAX_EXCESS_FAILURE_COUNT = 3  # beyond one failure for each requested episode
# The same as in the live graph. Every other topic has QOS_RELIABLE.
_TRANSIENT_LOCAL_QOS = {
    f"/{names.EPISODE_TOPIC}": QOS_EVENTS,
    f"/{names.SESSION_TOPIC}": QOS_LATCHED,
    **{f"/{names.BASELINE_TOPIC.format(pad)}": QOS_LATCHED for pad in names.PADS},
}


@dataclasses.dataclass(frozen=True)
class CollectionConfig:
    """What to demonstrate, and how.

    Attributes:
        task: The object and the demonstrators' motions.
        mode: `teleop` for a scripted operator of the robot, or `human` for a scripted person.
        hard: Whether to draw from the task's hard ranges.
        pauses: Whether the demonstrator pauses between cycles of the motion.
        stray: Whether the robot's base moves with a random velocity error, which the operator corrects.
    """

    task: Task
    mode: str = "teleop"
    hard: bool = False
    pauses: bool = False
    stray: bool = False

    def __post_init__(self) -> None:
        if self.pauses and None in (self.task.teleoperator.cycle, self.task.human.cycle):
            raise WtumiError(f"--pauses is for a motion that repeats, and {self.task.name} has none")
        if self.stray and not (self.task.walks and self.mode == "teleop"):
            raise WtumiError("--stray is for the teleoperation of a task that walks")


def collect_demonstrations(
    config: RolloutConfig,
    collection: CollectionConfig,
    episode_count: int,
    first_seed: int,
    bag_path: Path,
    worker_count: int,
    show_progress: bool = True,
    scheduler: str | None = None,
) -> dict[str, Any]:
    """Record until `episode_count` demonstrations have succeeded. A failed one is marked as discarded.

    Args:
        config: The robot and its settings.
        collection: What to demonstrate.
        episode_count: The number of successful episodes.
        first_seed: The seed of the first attempt. Each further attempt takes the next one.
        bag_path: The new bag.
        worker_count: The number of processes.
        show_progress: Whether to show a progress bar.
        scheduler: The address of a Dask scheduler, whose workers replace the local processes.

    Returns:
        The keys `bag`, `episodes` and `discarded`, which lists the result of each failed attempt.

    Raises:
        WtumiError: If `bag_path` exists, or the demonstrator fails in most attempts.
    """
    config = config.with_grasp(compute_grasp_parameters(collection.task, config.rig, config.parameters.joint))
    run_attempt = functools.partial(_record_demonstration, config, collection, first_seed)
    check_path_available(bag_path)
    success_count = 0
    failures: list[TrialResult] = []
    writer = None  # opened after the first attempt, so that an error in a task file leaves no empty bag
    with (
        contextlib.ExitStack() as stack,
        tqdm(desc="collecting", total=episode_count, unit="episode", disable=not show_progress) as progress,
    ):
        while success_count < episode_count:
            if len(failures) > episode_count + _MAX_EXCESS_FAILURE_COUNT:
                raise WtumiError(
                    f"the scripted demonstrator keeps failing at this task on this rig: {len(failures)} attempts "
                    f"failed, and the last reason was: {failures[-1].reason}"
                )
            next_seed = first_seed + success_count + len(failures)
            seeds = range(next_seed, next_seed + episode_count - success_count)
            attempts = map_cases(run_attempt, seeds, min(worker_count, len(seeds)), scheduler)
            for result, messages in stack.enter_context(contextlib.closing(attempts)):
                writer = writer or stack.enter_context(contextlib.closing(BagWriter(bag_path)))
                _write_messages(writer, messages)
                if result.success:
                    success_count += 1
                    progress.update()
                else:
                    failures.append(result)
    return {"bag": str(bag_path), "episodes": success_count, "discarded": [vars(result) for result in failures]}


def _record_demonstration(
    config: RolloutConfig, collection: CollectionConfig, first_seed: int, seed: int
) -> tuple[TrialResult, list[SerializedMessage]]:
    task = collection.task
    time_offset = (_EPISODE_GAP_S + task.duration) * (seed - first_seed)
    recorder = RolloutRecorder(config.rig, task, collection.mode, time_offset)
    if collection.mode == "human":
        human = ScriptedHuman(config.rig, task, seed, collection.pauses)
        result = run_human_rollout(config, task, seed, human, recorder, collection.hard)
    else:
        source = TeleopCommandSource(config.rig, task, collection.pauses)
        duration = MotionTiming.sample(seed, task.duration, task.teleoperator.cycle, collection.pauses).duration
        result = run_rollout(config, task, seed, source, [recorder], duration, collection.hard, collection.stray)
    if recorder.has_started:
        recorder.add_marker("stop", success=result.success)
        if not result.success:
            recorder.add_marker("discard")
    return result, recorder.messages


def _write_messages(writer: BagWriter, messages: list[SerializedMessage]) -> None:
    for topic in {message.topic for message in messages}:
        writer.set_offered_qos(topic, [convert_qos_profile(_TRANSIENT_LOCAL_QOS.get(topic, QOS_RELIABLE))])
    for message in messages:
        writer.write(*message)
    writer.flush()
