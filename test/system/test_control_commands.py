"""The control commands against a mock service: their output, exit status and imports."""

import subprocess
import sys

import pytest
from std_srvs.srv import Trigger

from support.live_graphs import ProbeNode, create_unique_namespace

pytestmark = pytest.mark.live

# The last line of the standard output lists the modules that the command has loaded.
COMMAND_SCRIPT = """
import sys
from wtumi.cli.main import main
exit_status = main(sys.argv[1:])
print(*sys.modules)
sys.exit(exit_status)
"""
SLOW_MODULES = {
    "argcomplete",
    "diagnostic_msgs",
    "lark",
    "numpy",
    "pinocchio",
    "pydantic",
    "wtumi.cli.commands.train",
    "wtumi_core.ros.node",
    "yaml",
}


def run_against_mock_service(command, response):
    """Return the exit status, the lines of standard output and the standard error of `wtumi COMMAND`."""
    namespace = create_unique_namespace()
    arguments = [sys.executable, "-c", COMMAND_SCRIPT, command, "--namespace", namespace]
    with ProbeNode(namespace) as probe:
        probe.node.create_service(Trigger, command, lambda _request, _response: response)
        with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            probe.wait_until(lambda: process.poll() is not None)
            stdout, stderr = process.communicate()
    return process.returncode, stdout.splitlines(), stderr


def test_stop_prints_reply_and_imports_no_slow_module():
    exit_status, lines, stderr = run_against_mock_service("stop", Trigger.Response(success=True, message="stopped"))
    assert (exit_status, lines[:-1], stderr) == (0, ["stopped"], "")
    loaded_modules = set(lines[-1].split())
    assert "rclpy" in loaded_modules
    assert not loaded_modules & SLOW_MODULES


def test_rejected_call_prints_one_line_and_fails():
    exit_status, lines, stderr = run_against_mock_service("reset", Trigger.Response(message="not stopped"))
    assert (exit_status, lines[:-1], stderr) == (1, [], "wtumi: not stopped\n")
