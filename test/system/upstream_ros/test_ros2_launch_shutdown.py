"""What `ros2 launch` does after Ctrl-C, and after a node has died."""

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.live_graphs import ProbeNode, create_unique_namespace, format_assignments, run_in_background
from support.mock_hardware import MockHardware, needs_g1

psutil = pytest.importorskip("psutil", reason="needs a sourced ROS 2, which installs psutil")
pytestmark = pytest.mark.live


def find_node_processes(launch_process):
    """Return the processes that `ros2 launch` has started, by the name of their executable."""
    return {Path(child.cmdline()[1]).name: child for child in psutil.Process(launch_process.pid).children()}


def enable_arms(hardware):
    probe = hardware.probe
    probe.wait_until(lambda: probe.call_service("enable").success or probe.spin_for(0.1), timeout=40)
    probe.wait_until(lambda: probe.status["state"] == "holding" and hardware.robot_report["weight"] == 1)


def test_killed_node_fails_launch(ros2):
    namespace = create_unique_namespace()
    command = [*ros2, "launch", "wtumi", "teleop.launch.py", f"namespace:={namespace}", "trials:=0"]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL) as launch_process, ProbeNode(namespace) as probe:
        try:
            probe.wait_for_state("holding")
            find_node_processes(launch_process)["force"].kill()
            assert launch_process.wait(30) == 1
        finally:
            launch_process.send_signal(signal.SIGINT)


# The first child process builds the graph, and the next six are its nodes.
@pytest.mark.parametrize("child_count", [1, 6])
def test_ctrl_c_during_startup_prints_no_traceback(ros2, child_count):
    namespace = create_unique_namespace()
    with run_in_background(*ros2, "launch", "wtumi", "teleop.launch.py", f"namespace:={namespace}") as process:
        # The process is a shell until it has sourced the workspace.
        while process.poll() is None and psutil.Process(process.pid).name() != "ros2":
            time.sleep(0.005)
        while process.poll() is None and len(psutil.Process(process.pid).children()) < child_count:
            time.sleep(0.005)


@needs_g1
def test_g1_is_released_by_ctrl_c_and_stopped_by_dead_node(ros2, tmp_path):
    with MockHardware(tmp_path) as hardware:
        probe = hardware.probe
        arguments = format_assignments(operator="external", **hardware.arguments)
        command = [*ros2, "launch", "wtumi", "teleop.launch.py", *arguments]
        with run_in_background(*command):
            enable_arms(hardware)
        probe.wait_until(lambda: hardware.robot_report["weight"] == 0, timeout=5)

        # `run_in_background` would fail the test when a node dies.
        launch_process = subprocess.Popen(command, start_new_session=True)
        try:
            enable_arms(hardware)
            node_processes = find_node_processes(launch_process)
            node_processes.pop("force").kill()
            probe.wait_for_state("stopped")
            probe.spin_for(2)
            assert not probe.call_service("start").success
            assert probe.status["state"] == "stopped"
            assert all(process.is_running() for process in node_processes.values())
            assert hardware.robot_report["weight"] == 1
            os.killpg(launch_process.pid, signal.SIGINT)
            assert launch_process.wait(30) == 1
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(launch_process.pid, signal.SIGKILL)
