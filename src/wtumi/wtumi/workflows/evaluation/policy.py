"""Evaluates a policy in closed-loop simulation trials."""

import dataclasses
import functools
from typing import TYPE_CHECKING

from wtumi.extras import require_extras
from wtumi.workflows.arguments import (
    COUNT_RANGE,
    DEFAULT_EVALUATION_SEED,
    DEFAULT_TRIAL_COUNT,
    PLAN_DELAY_RANGE_S,
    SEED_RANGE,
    StrPath,
    to_optional_path,
    to_task_name,
)
from wtumi.workflows.cluster import check_scheduler
from wtumi.workflows.evaluation.inference_options import make_planner_overrides
from wtumi.workflows.evaluation.results import EvaluationResult
from wtumi.workflows.evaluation.video import run_trials_with_video, validate_video_file
from wtumi.workflows.warning_log import MessageCallback, WarningLog
from wtumi_core.errors import WtumiError

if TYPE_CHECKING:
    from wtumi_trials.task import Task

_LOCAL_PLAN_DELAY_S = 0.01
_SERVER_PLAN_DELAY_S = 0.1


def evaluate_policy(
    policy: StrPath | None = None,
    *,
    task: "StrPath | Task | None" = None,
    trial_count: int = DEFAULT_TRIAL_COUNT,
    seed: int = DEFAULT_EVALUATION_SEED,
    hard: bool = False,
    admittance: bool = True,
    blank_touch: bool = False,
    plan_delay_s: float | None = None,
    flow_steps: int | None = None,
    precision: str | None = None,
    server: str = "",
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
    """Run a policy in seeded simulation trials, as `wtumi eval` does. This requires the extra `sim`.

    Args:
        policy: A policy's directory, a bundled policy's name, or None for the bundled policy of `task`.
        task: The name of a built-in task, the path of a task's .py file, or a `Task`. The default is the policy's
            task, and without a policy the ball.
        trial_count: The number of trials.
        seed: The random seed of the first trial. Each further trial takes the next seed.
        hard: Whether to use the task's wider domain randomization, with external pushes.
        admittance: False to track the plans without force feedback.
        blank_touch: Whether the planner gets unloaded tactile images. The controllers still get the real ones.
        plan_delay_s: The simulated planning latency, from 0 to 1 s. The default is 0.01 s, or 0.1 s with `server`.
        flow_steps: The number of denoising steps per plan, by default the policy's.
        precision: `fp32` or `int8`, by default the policy's.
        server: The URL of a model server. `policy` is then the dataset that was exported for that model.
        video_file: A new MP4 file for a video of all trials. This requires the extra `video`.
        config_file: A YAML file of parameters that override the defaults.
        rig_file: A rig file, by default config/rig.yaml.
        legs: Whether a lower-body policy balances the robot. Each of the next three arguments implies it.
        walk_speed_mps: The forward walking speed during a trial, from -0.5 to 0.5 m/s.
        legs_file: The configuration of the lower-body policy, by default config/legs.yaml.
        legs_weights_file: Its ONNX file, by default the one from `wtumi fetch`.
        worker_count: The number of processes, or None for one per core. The result does not depend on it.
        scheduler: The address of a Dask scheduler, such as `tcp://head:8786`. Its workers then run the simulations,
            and `worker_count` has no effect. This requires the extra `cluster`.
        show_progress: Whether to draw a progress bar on standard error.
        on_warning: Called with each warning when it arises. The result has the warnings too.

    Returns:
        The success rate, the medians of the metrics, and each trial.

    Raises:
        WtumiError: An argument or a file is invalid, the extra is missing, the policy does not match the rig, or
            `task` is None and the policy's task is not a built-in one.
    """
    trial_count = COUNT_RANGE.validate("trial_count", trial_count)
    seed = SEED_RANGE.validate("seed", seed)
    if plan_delay_s is None:
        plan_delay_s = _SERVER_PLAN_DELAY_S if server else _LOCAL_PLAN_DELAY_S
    plan_delay_s = PLAN_DELAY_RANGE_S.validate("plan_delay_s", plan_delay_s)
    planner_overrides = make_planner_overrides(flow_steps, precision)
    if server and planner_overrides:
        raise WtumiError("--flow-steps and --precision apply only to a local policy, and not to --server")
    if server and scheduler is not None:
        raise WtumiError("--server runs one trial at a time on this machine, so --scheduler does not go with it")
    video_path = validate_video_file(video_file)
    check_scheduler(scheduler)
    require_extras("sim" if video_path is None else "video")
    from wtumi.config import get_admittance_overrides, load_policy_or_bundled, resolve_policy_directory
    from wtumi.workflows.simulation_setup import load_simulation_setup
    from wtumi.workflows.task_selection import select_task
    from wtumi_trials.evaluation.policy import EvaluationConfig, run_policy_trials
    from wtumi_trials.task import Task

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
    task_name = task.name if isinstance(task, Task) else to_task_name(task)
    policy_directory = resolve_policy_directory(policy) if isinstance(policy, str) else to_optional_path(policy)
    metadata = load_policy_or_bundled(policy_directory, task_name, server)
    if isinstance(task, Task):
        simulated_task = task
    else:
        simulated_task = select_task(task_name, metadata.task.name, f"the policy {metadata.directory}")
    config = EvaluationConfig(
        metadata,
        dataclasses.replace(setup.parameters.planner, **planner_overrides),
        plan_delay_s,
        blank_touch,
    )
    seeds = range(seed, seed + trial_count)
    run_trials = functools.partial(
        run_policy_trials,
        setup.make_rollout_config(get_admittance_overrides(metadata.admittance, simulated_task), admittance),
        simulated_task,
        config,
        seeds,
        hard,
        setup.worker_count,
        show_progress=show_progress,
        scheduler=scheduler,
    )
    report = run_trials_with_video(run_trials, video_path)
    return EvaluationResult.from_report(report, simulated_task.name, warning_log.messages)
