"""The robot that a rollout simulates."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

from wtumi_admittance.settings import AdmittanceSettings
from wtumi_core.rig import Rig
from wtumi_g1.locomotion.config import LocomotionPolicyConfig
from wtumi_trials.control_parameters import ControlParameters


class LocomotionConfig(NamedTuple):
    """A lower-body policy on which the robot stands free.

    Attributes:
        policy_config: The content of the legs file.
        weights_path: The policy's ONNX file.
        speed: A forward speed in m/s that is added to the commanded one during a trial.
    """

    policy_config: LocomotionPolicyConfig
    weights_path: Path
    speed: float = 0.0


@dataclasses.dataclass(frozen=True)
class RolloutConfig:
    """A simulated robot and its controllers' settings.

    Attributes:
        rig: The pads and the motor gains.
        parameters: The settings that the live graph's nodes would be given.
        legs: The lower-body policy. With None, the pelvis is fixed, or is a kinematic base in a task that walks.
    """

    rig: Rig
    parameters: ControlParameters
    legs: LocomotionConfig | None = None

    def with_grasp(self, grasp_parameters: Mapping[str, Any]) -> Self:
        """Return a copy whose joint settings have the `grasp_parameters` of a policy, a recording or a task."""
        joint = dataclasses.replace(self.parameters.joint, **grasp_parameters)
        return dataclasses.replace(self, parameters=dataclasses.replace(self.parameters, joint=joint))

    def with_admittance(self, admittance: AdmittanceSettings) -> Self:
        """Return a copy with other `admittance` settings."""
        return dataclasses.replace(self, parameters=dataclasses.replace(self.parameters, admittance=admittance))
