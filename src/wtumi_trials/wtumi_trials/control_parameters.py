"""The parameter object of the control stack."""

import dataclasses

from wtumi_admittance.settings import AdmittanceSettings
from wtumi_force.settings import ForceSettings
from wtumi_g1.settings import DriverSettings, G1Settings
from wtumi_joint.settings import JointSettings


@dataclasses.dataclass(frozen=True)
class ControlParameters:
    """The settings of the control nodes. Each field is the section of `config/parameters.yaml` with its name.

    Attributes:
        force: Force estimation from the pads.
        joint: Inverse kinematics and the joint controller's safety limits.
        admittance: The admittance controller, which follows plans.
        driver: The limits that the simulated and the real robot's drivers share.
        g1: The real robot's limits. `max_velocity` also applies in simulation.
    """

    force: ForceSettings
    joint: JointSettings
    admittance: AdmittanceSettings
    driver: DriverSettings
    g1: G1Settings
