"""The entry point of every executable that colcon installs.

An executable's shebang names the interpreter that ran colcon, which can be the system's Python. This module
therefore needs only the standard library, and restarts the process on the workspace's interpreter.
"""

import importlib
import os
import signal
import sys
from pathlib import Path
from typing import Any

from wtumi_core.errors import describe_missing_module

# The package, module and class of each node. The key is the name of both the node and its executable.
NODES = {
    "sim": ("wtumi_sim", "node", "SimNode"),
    "g1": ("wtumi_g1", "node", "G1Node"),
    "legs": ("wtumi_g1", "locomotion.node", "LegsNode"),
    "tactile": ("wtumi_tactile", "node", "TactileNode"),
    "xr": ("wtumi_xr", "teleop_node", "XrNode"),
    "human": ("wtumi_xr", "human_node", "HumanNode"),
    "stand_in": ("wtumi_sim", "mock.node", "MockHardwareNode"),
    "force": ("wtumi_force", "node", "ForceNode"),
    "joint": ("wtumi_joint", "node", "JointNode"),
    "planner": ("wtumi_planner", "node", "PlannerNode"),
    "admittance": ("wtumi_admittance", "node", "AdmittanceNode"),
    "episodes": ("wtumi_data", "episode_node", "EpisodeNode"),
    "recorder": ("wtumi_data", "recorder_node", "RecorderNode"),
    "operator": ("wtumi_trials", "operator_node", "OperatorNode"),
    "replay": ("wtumi_trials", "replay.node", "ReplayNode"),
    "trials": ("wtumi_trials", "trial_node", "TrialNode"),
    "console": ("wtumi_console", "node", "ConsoleNode"),
}
# For each executable that is not a node, the module that defines its `main`.
COMMANDS = {"wtumi": "wtumi.cli.main", "describe": "wtumi.bringup.describe"}
INTERRUPTED_EXIT_STATUS = 130
_VENV_MARKER = ".venv/for-ros"  # `make setup` writes this file when ROS 2 is sourced.


def import_node_class(name: str) -> Any:
    """Import and return the class of the node `name`."""
    package, module, class_name = NODES[name]
    return getattr(importlib.import_module(f"{package}.{module}"), class_name)


def find_workspace_venv() -> Path | None:
    """Return the virtual environment that `make setup` created for this installation, or None.

    With `--symlink-install` this file is in the checkout. Otherwise it is in the `install` directory of a
    colcon workspace, which either is the checkout or has it under `src`.
    """
    this_file = Path(__file__).resolve()
    markers = []
    if len(this_file.parents) > 3 and this_file.parents[2].name == "src":
        markers.append(this_file.parents[3] / _VENV_MARKER)
    for prefix in filter(None, os.environ.get("COLCON_PREFIX_PATH", "").split(os.pathsep)):
        install_directory = Path(prefix).resolve()
        if this_file.is_relative_to(install_directory):
            workspace = install_directory.parent
            markers += [workspace / _VENV_MARKER, *sorted(workspace.glob(f"src/*/{_VENV_MARKER}"))]
    return next((marker.parent for marker in markers if marker.exists()), None)


def main() -> int:
    """Run the node or command that has the name of this process's script, and return its exit status."""
    # Ctrl-C during an import would print a traceback. The mask survives exec, and the signal stays pending.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    venv = find_workspace_venv()
    if venv and Path(sys.prefix).resolve() != venv.resolve():
        interpreter = str(venv / "bin/python")
        os.execv(interpreter, [interpreter, *sys.argv])
    name = Path(sys.argv[0]).name
    try:
        if name in COMMANDS:
            return _run_command(name)
        os.environ.setdefault("OMP_NUM_THREADS", "1")  # The arrays are small, and idle BLAS threads would busy-wait.
        node_class = import_node_class(name)
        return importlib.import_module("wtumi_core.ros.executor").run_node(node_class)
    except ModuleNotFoundError as error:
        print(f"{name}: {describe_missing_module(error.name or str(error))}", file=sys.stderr)
        return 1


def _run_command(name: str) -> int:
    module = importlib.import_module(COMMANDS[name])
    try:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
        return module.main()
    except KeyboardInterrupt:
        return INTERRUPTED_EXIT_STATUS
