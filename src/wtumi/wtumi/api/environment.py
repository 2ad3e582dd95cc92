"""`wtumi.make_env`."""

import os
from typing import TYPE_CHECKING

from wtumi.extras import require_extras
from wtumi.workflows.arguments import StrPath, check_choice, to_optional_path

if TYPE_CHECKING:
    from wtumi.api.policy import Policy
    from wtumi_trials.environment import ManipulationEnv
    from wtumi_trials.task import Task

_SIM_PROFILES = ("ideal",)


def make_env(
    task: "StrPath | Task" = "ball",
    hard: bool = False,
    sim_profile: str = "ideal",
    *,
    policy: "StrPath | Policy | None" = None,
    rig_file: StrPath | None = None,
    config_file: StrPath | None = None,
    render_mode: str | None = None,
) -> "ManipulationEnv":
    """Create a Gymnasium environment of a simulated task. `ManipulationEnv` describes its spaces.

    Args:
        task: A built-in task's name, the path of a task file, or a `Task`.
        hard: Whether to draw from the task's hard ranges.
        sim_profile: The simulator's errors. `ideal` is the only profile.
        policy: A policy, or its directory or bundled name, whose grasp and admittance parameters to use, as
            `wtumi eval` does. By default an episode begins from the grasp of the task's scripted teleoperator.
        rig_file: A rig file, instead of the default rig.
        config_file: A parameter file, whose values replace the defaults.
        render_mode: None, or `rgb_array`.

    Raises:
        WtumiError: If an argument or a file is invalid, or the extra `sim` is not installed.
    """
    require_extras("sim")
    from gymnasium.envs.registration import EnvSpec

    from wtumi.api.policy import Policy, load_policy
    from wtumi.config import Parameters, get_admittance_overrides, load_rig
    from wtumi_trials.demonstrators.initial_grasp import compute_grasp_parameters
    from wtumi_trials.environment import ManipulationEnv
    from wtumi_trials.rollout.config import RolloutConfig
    from wtumi_trials.task import Task, load_task

    check_choice("sim_profile", sim_profile, _SIM_PROFILES)
    if not isinstance(task, Task):
        task = load_task(os.fspath(task))
    if policy is not None and not isinstance(policy, Policy):
        policy = load_policy(policy)
    rig = load_rig(to_optional_path(rig_file))
    admittance = get_admittance_overrides(policy.metadata.admittance if policy else None, task)
    parameters = Parameters.load(to_optional_path(config_file), admittance)
    if policy is None:
        grasp_parameters = compute_grasp_parameters(task, rig, parameters.joint)
    else:
        policy.metadata.check_robot_compatibility(rig, "sim")
        grasp_parameters = policy.metadata.get_grasp_parameters()
    rollout_config = RolloutConfig(rig, parameters).with_grasp(grasp_parameters)
    env = ManipulationEnv(rollout_config, task, hard, render_mode)
    arguments = {"config": rollout_config, "task": task, "hard": hard, "render_mode": render_mode}
    env.spec = EnvSpec("wtumi/Manipulation-v0", "wtumi_trials.environment:ManipulationEnv", kwargs=arguments)
    return env
