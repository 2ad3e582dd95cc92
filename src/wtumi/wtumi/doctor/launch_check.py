"""Checks that `ros2 launch` would start a graph, without starting one."""

import os
import shutil
import subprocess
from collections.abc import Iterator

from wtumi.doctor.findings import OK, Finding
from wtumi_core.errors import WtumiError

_COMMAND_TIMEOUT_S = 60.0
# The first command loads a launch file on the interpreter of `ros2`. The second runs the executable that the launch
# file would run next. Neither needs an extra.
_COMMANDS = (
    ("ros2", "launch", "wtumi", "deploy.launch.py", "--show-args"),
    ("ros2", "run", "wtumi", "describe", "--check-packages"),
)


def check_launch() -> Iterator[Finding]:
    """Yield one finding if ROS 2 is installed and sourced, and none otherwise.

    Raises:
        WtumiError: A command failed or timed out. The message has the last line of its output.
    """
    if not (os.environ.get("ROS_DISTRO") and shutil.which("ros2")):
        return
    for command in _COMMANDS:
        _run_command(command)
    yield Finding("ros2 launch", OK, "the launch files load, and every ROS package that a graph needs is installed")


def _run_command(command: tuple[str, ...]) -> None:
    command_line = " ".join(command)
    try:
        process = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=_COMMAND_TIMEOUT_S, check=False
        )
    except subprocess.TimeoutExpired:
        raise WtumiError(f"`{command_line}` did not finish in {_COMMAND_TIMEOUT_S:.0f} s") from None
    if process.returncode:
        output = process.stderr.strip() or process.stdout.strip() or f"exit status {process.returncode}"
        raise WtumiError(
            f"`{command_line}` fails: {output.splitlines()[-1]}; "
            "see docs/install.md, and check that you ran `make setup` and sourced install/setup.bash"
        )
