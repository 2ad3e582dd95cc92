"""Runs all checks of `wtumi doctor`."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

from wtumi.bringup.parameter_files import Scope
from wtumi.config import Parameters, get_legs_path, load_rig
from wtumi.doctor.findings import FAIL, OK, DoctorReport, Finding
from wtumi.doctor.headset_check import check_chest_calibration, check_headset
from wtumi.doctor.installation_check import check_extras, check_ros
from wtumi.doctor.launch_check import check_launch
from wtumi.doctor.pad_check import check_pads
from wtumi.doctor.processor_check import check_processor
from wtumi.doctor.robot_check import check_robot
from wtumi_core.device_config import DeviceDirectory
from wtumi_core.errors import WtumiError
from wtumi_g1.locomotion.config import LocomotionPolicyConfig

_MAX_CLOCK_STEP_S = 0.02


def run_checks(
    *,
    devices_directory: Path | None = None,
    rig_path: Path | None = None,
    config_path: Path | None = None,
    interface: str | None = None,
    domain: int | None = None,
    whole_body: bool = False,
    legs_path: Path | None = None,
) -> DoctorReport:
    """Check the installation, the computer and each device. No check commands any motion.

    Args:
        devices_directory: The pads' configuration and calibrations; by default `~/.config/wtumi`.
        rig_path: The rig file; by default `config/rig.yaml`.
        config_path: A file with the parameters that differ from `config/parameters.yaml`.
        interface: The G1's network interface, or None to skip the robot.
        domain: The G1's DDS domain; by default 0, and 1 on `lo`.
        whole_body: Whether to check the robot for `control:=whole_body` instead of `control:=arm_sdk`.
        legs_path: The lower-body policy's configuration; by default `config/legs.yaml`.

    Returns:
        The findings. A problem with a device is a finding, not an exception.

    Raises:
        WtumiError: The file at `rig_path`, `config_path` or `legs_path` is invalid.
    """
    devices = DeviceDirectory(devices_directory)
    rig = load_rig(rig_path)
    parameters = Parameters.load(config_path, scope=Scope(driver_node="g1"))
    locomotion_config = LocomotionPolicyConfig.load(get_legs_path(legs_path))
    policy_mode_machines = locomotion_config.mode_machines if whole_body else None
    initial_clock_offset = _measure_clock_offset()
    checks: dict[str, Callable[[], Iterator[Finding]]] = {
        "ROS 2": check_ros,
        "extras": check_extras,
        "processor": check_processor,
        "ros2 launch": check_launch,
        "pads": lambda: check_pads(devices, rig, parameters.force),
        "headset": lambda: check_headset(parameters.xr, is_expected=devices.pads_file.exists()),
        "human mode": lambda: check_chest_calibration(devices, rig),
        "robot": lambda: check_robot(interface, domain, parameters, policy_mode_machines),
        "clock": lambda: _check_clock(initial_clock_offset),
    }
    findings = []
    for name, check in checks.items():
        try:
            # The findings are appended one by one, so that those before an error are kept.
            for finding in check():
                findings.append(finding)
        except WtumiError as error:
            findings.append(Finding(name, FAIL, str(error)))
    return DoctorReport(tuple(findings))


def _measure_clock_offset() -> float:
    return time.time() - time.monotonic()


def _check_clock(initial_offset: float) -> Iterator[Finding]:
    step = _measure_clock_offset() - initial_offset
    if abs(step) > _MAX_CLOCK_STEP_S:
        raise WtumiError(
            f"the system clock stepped by {step:+.2f} s during these checks (limit {_MAX_CLOCK_STEP_S} s); "
            "configure time synchronization to slew it, because a step makes the arms hold"
        )
    yield Finding("clock", OK, "no step during these checks")
