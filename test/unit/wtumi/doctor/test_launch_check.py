"""The `ros2 launch` check of `doctor`, with a script in place of `ros2`."""

import os

import pytest

from wtumi.doctor.launch_check import check_launch
from wtumi_core.errors import WtumiError


def test_failed_command_is_reported_with_last_line_of_output(tmp_path, monkeypatch):
    executable = tmp_path / "ros2"
    executable.write_text("#!/bin/sh\necho 'Traceback' >&2; echo \"No module named 'pinocchio'\" >&2; exit 1\n")
    executable.chmod(0o755)
    monkeypatch.setenv("ROS_DISTRO", "jazzy")
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    with pytest.raises(WtumiError, match="--show-args` fails: No module named 'pinocchio'"):
        list(check_launch())
