"""The executables that colcon installs, and the behavior that all nodes share. No installed ROS 2 is needed."""

import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from support.live_graphs import create_unique_namespace
from wtumi_core.ros.executor import open_ros_context, spin
from wtumi_core.ros.node import WtumiNode

REPOSITORY = Path(__file__).parents[2]
# colcon installs this script under the name of each executable.
EXECUTABLE_SCRIPT = "import sys\nfrom wtumi_core.executables import main\nsys.exit(main())\n"
INTERRUPTED_SCRIPT = """
import os, signal, sys
from wtumi_core.executables import main
os.kill(os.getpid(), signal.SIGINT)
sys.exit(main())
"""


def run_installed_executable(workspace, package_directory):
    """Install the `force` executable, and run it on an interpreter without site-packages."""
    package = workspace / package_directory / "wtumi_core"
    package.mkdir(parents=True)
    for name in ("__init__.py", "errors.py", "executables.py"):
        shutil.copy(REPOSITORY / "src/wtumi_core/wtumi_core" / name, package)
    (workspace / "force").write_text(EXECUTABLE_SCRIPT)
    environment = {"PYTHONPATH": str(package.parent), "COLCON_PREFIX_PATH": str(workspace / "install")}
    command = [sys.executable, "-S", str(workspace / "force"), "--ros-args"]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("package_directory", "venv_directory"),
    [
        ("src/wtumi_core", ".venv"),
        ("install/wtumi_core/lib/python3/site-packages", ".venv"),
        ("install/lib/python3/site-packages", "src/checkout/.venv"),
    ],
)
def test_executable_restarts_on_workspace_interpreter(tmp_path, package_directory, venv_directory):
    interpreter = tmp_path / venv_directory / "bin/python"
    interpreter.parent.mkdir(parents=True)
    interpreter.write_text('#!/bin/sh\necho "$@"\n')
    interpreter.chmod(0o755)
    (tmp_path / venv_directory / "for-ros").touch()
    process = run_installed_executable(tmp_path, package_directory)
    assert process.stdout.split() == [str(tmp_path / "force"), "--ros-args"]


def test_executable_without_workspace_interpreter_prints_one_line(tmp_path):
    process = run_installed_executable(tmp_path, "install/lib/python3/site-packages")
    assert process.returncode == 1
    assert process.stderr.count("\n") == 1
    assert "run: make setup" in process.stderr


def test_ctrl_c_during_imports_ends_node_cleanly(tmp_path):
    (tmp_path / "force").write_text(INTERRUPTED_SCRIPT)
    command = ["env", "--block-signal=INT", sys.executable, tmp_path / "force", "--ros-args", "-r", "__ns:=/unused"]
    process = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (process.returncode, process.stderr) == (0, "")


@pytest.mark.parametrize(
    ("remappings", "expected_topic"), [([], "/robot/tf"), (["-r", "/tf:=/shared/tf"], "/shared/tf")]
)
def test_tf_topic_follows_namespace_unless_remapped(remappings, expected_topic):
    nodes = {}
    with open_ros_context(nodes, ["node", "--ros-args", "-r", "__ns:=/robot", *remappings]):
        nodes["node"] = WtumiNode("node")
        assert nodes["node"].resolve_topic_name("/tf") == expected_topic


def test_queued_callbacks_do_not_run_after_ctrl_c():
    nodes = {}
    calls = []
    previous_handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def on_timer():
        calls.append("timer")
        if len(calls) == 3:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        time.sleep(0.005)

    try:
        with open_ros_context(nodes):
            nodes["node"] = WtumiNode("node", namespace=create_unique_namespace())
            nodes["node"].on_interrupt = lambda: calls.append("hold")
            for _ in range(10):
                nodes["node"].create_periodic_timer(0.001, on_timer)
            assert not spin(nodes.values())
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)
    assert calls == ["timer", "timer", "timer", "hold"]
