"""Closed-loop trials of a policy."""

import contextlib
import dataclasses
import functools
from pathlib import Path
from typing import Any

from wtumi_core.errors import WtumiError
from wtumi_planner.checkpoint import PolicyCheckpoint, PolicyMetadata
from wtumi_planner.inference.runtime import open_network
from wtumi_planner.settings import MAX_DEADLINE_S, PlannerSettings
from wtumi_trials.evaluation.measured_trial import run_and_summarize_trials, run_measured_trial
from wtumi_trials.rollout.command_sources import PolicyCommandSource
from wtumi_trials.rollout.config import RolloutConfig
from wtumi_trials.task import Task

_MAX_GPU_WORKER_COUNT = 4  # each worker takes over half a gigabyte of the GPU's memory


@dataclasses.dataclass(frozen=True)
class EvaluationConfig:
    """A policy, and how it is run.

    Attributes:
        policy: A local checkpoint or a served model.
        planner: The planner node's parameters.
        plan_delay: The simulated time from an observation to the arrival of its plan, in s.
        blank_touch: Whether the policy sees unloaded pads.
    """

    policy: PolicyMetadata
    planner: PlannerSettings
    plan_delay: float
    blank_touch: bool = False


def run_policy_trial(
    config: RolloutConfig,
    task: Task,
    evaluation: EvaluationConfig,
    seed: int,
    duration: float | None = None,
    hard: bool = False,
    record_clip: bool = False,
) -> dict[str, Any]:
    """Run one trial from the policy's own grasp, and return what `run_measured_trial` does."""
    config = config.with_grasp(evaluation.policy.get_grasp_parameters())
    source = PolicyCommandSource(evaluation.policy, evaluation.planner, evaluation.plan_delay, evaluation.blank_touch)
    with contextlib.closing(source):
        return run_measured_trial(config, task, seed, source, duration, hard, record_clip)


def run_policy_trials(
    config: RolloutConfig,
    task: Task,
    evaluation: EvaluationConfig,
    seeds: range,
    hard: bool,
    worker_count: int,
    clip_directory: Path | None = None,
    show_progress: bool = True,
    scheduler: str | None = None,
) -> dict[str, Any]:
    """Run a trial for each of `seeds`, and return the success rate, the metrics' medians and each trial.

    Raises:
        WtumiError: If the policy was trained for another rig, or if `scheduler` is combined with a GPU.
    """
    policy = evaluation.policy
    policy.check_robot_compatibility(config.rig, "sim")
    if scheduler is not None and evaluation.planner.device == "cuda":
        raise WtumiError("--scheduler plans on the workers' CPUs; set the planner's device to cpu")
    if not isinstance(policy, PolicyCheckpoint):
        # The simulation waits for each reply of the server, and `plan_delay` stands for its latency.
        planner = dataclasses.replace(evaluation.planner, deadline=MAX_DEADLINE_S)
        evaluation = dataclasses.replace(evaluation, planner=planner)
        worker_count = 1
    elif open_network(policy, evaluation.planner).on_gpu:
        worker_count = min(worker_count, _MAX_GPU_WORKER_COUNT)
    record_clip = clip_directory is not None
    run_trial = functools.partial(run_policy_trial, config, task, evaluation, hard=hard, record_clip=record_clip)
    return run_and_summarize_trials(run_trial, seeds, worker_count, scheduler, clip_directory, show_progress)
