"""Checks which of ROS 2 and the optional dependencies are installed."""

import importlib.util
import os
from collections.abc import Iterator

from wtumi.doctor.findings import INFO, OK, Finding
from wtumi.extras import require_extras
from wtumi_core.errors import WtumiError

# A robot's computer needs none of these. The headset and robot checks cover the extras of those devices.
_PURPOSE_BY_EXTRA = {
    "sim": "simulation",
    "train": "training",
    "export": "LeRobot export",
    "console": "the web console",
}


def check_ros() -> Iterator[Finding]:
    """Yield a finding with the ROS domain and whether TF is available.

    Raises:
        WtumiError: rclpy is not installed.
    """
    if not importlib.util.find_spec("rclpy"):
        raise WtumiError("rclpy is missing; source your ROS 2 installation, or run: make setup")
    tf_state = "on" if importlib.util.find_spec("tf2_ros") else "off, as tf2_ros is not installed"
    yield Finding("ROS 2", OK, f"domain {os.environ.get('ROS_DOMAIN_ID') or 0}; TF is {tf_state}")


def check_extras() -> Iterator[Finding]:
    """Yield a finding that lists the installed extras, and an informational finding for each missing one."""
    installed_extras = []
    missing_findings = []
    for extra, purpose in _PURPOSE_BY_EXTRA.items():
        try:
            require_extras(extra)
        except WtumiError as error:
            missing_findings.append(Finding(f"{extra} extra", INFO, f"only for {purpose}: {error}"))
        else:
            installed_extras.append(extra)
    if installed_extras:
        yield Finding("extras", OK, f"installed: {', '.join(installed_extras)}")
    yield from missing_findings
