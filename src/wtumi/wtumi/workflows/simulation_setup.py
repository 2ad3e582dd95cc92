"""Loads the configuration that all batches of simulations share. This module requires the extra `sim`."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from wtumi.config import Parameters, get_legs_path, load_admittance_settings, load_rig
from wtumi.workflows.arguments import WALK_SPEED_RANGE_MPS, WORKER_COUNT_RANGE, StrPath, to_optional_path
from wtumi.workflows.warning_log import WarningLog
from wtumi_core.errors import WtumiError
from wtumi_g1.locomotion.config import LocomotionPolicyConfig
from wtumi_trials.rollout.config import LocomotionConfig, RolloutConfig
from wtumi_trials.rollout.parallel import count_available_cores


@dataclasses.dataclass(frozen=True)
class SimulationSetup:
    """The configuration of a batch of simulations.

    Attributes:
        parameters: The parameters of all nodes.
        rollout_config: The simulated robot and its controllers.
        worker_count: The number of processes.
        config_file: The user's parameter file, if any.
    """

    parameters: Parameters
    rollout_config: RolloutConfig
    worker_count: int
    config_file: Path | None

    def make_rollout_config(self, admittance_overrides: Mapping[str, Any], is_enabled: bool) -> RolloutConfig:
        """Return the robot with a task's or a policy's `admittance_overrides`, and zero gains unless `is_enabled`."""
        # `load_simulation_setup` has already reported the file's warnings.
        admittance = load_admittance_settings(self.config_file, admittance_overrides, is_enabled, warnings=[])
        return self.rollout_config.with_admittance(admittance)


def load_simulation_setup(
    *,
    config_file: StrPath | None,
    rig_file: StrPath | None,
    legs: bool,
    walk_speed_mps: float,
    legs_file: StrPath | None,
    legs_weights_file: StrPath | None,
    worker_count: int | None,
    warning_log: WarningLog,
    is_human: bool = False,
) -> SimulationSetup:
    """Validate the simulation arguments that `collect_episodes` documents, and load the files that they name.

    `warning_log` receives the warnings about `config_file`. With `is_human`, a lower-body policy is an error.
    """
    walk_speed_mps = WALK_SPEED_RANGE_MPS.validate("walk_speed_mps", walk_speed_mps)
    worker_count = WORKER_COUNT_RANGE.validate_optional("worker_count", worker_count)
    config_path = to_optional_path(config_file)
    with warning_log.capture() as warnings:
        parameters = Parameters.load(config_path, warnings=warnings)
    locomotion = None
    if legs or walk_speed_mps or legs_file or legs_weights_file:
        if is_human:
            raise WtumiError("human mode has no lower-body policy; --legs and its options require --mode teleop")
        policy_config = LocomotionPolicyConfig.load(get_legs_path(to_optional_path(legs_file)))
        weights_path = policy_config.find_weights(to_optional_path(legs_weights_file))
        locomotion = LocomotionConfig(policy_config, weights_path, walk_speed_mps)
    rig = load_rig(to_optional_path(rig_file))
    rollout_config = RolloutConfig(rig, parameters, locomotion)
    return SimulationSetup(parameters, rollout_config, worker_count or count_available_cores(), config_path)
