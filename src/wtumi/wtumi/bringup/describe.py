"""The `describe` executable: `describe GRAPH name:=value ...` builds a graph and prints it as JSON.

Launch files run this executable, because the interpreter of `ros2` may lack this project's dependencies.
`describe --check-packages` only checks that the ROS packages of every graph are installed.
"""

import contextlib
import importlib.util
import sys
from collections.abc import Mapping, Sequence

from wtumi.bringup.graph_builder import build_graph
from wtumi.bringup.launch_arguments import ARGUMENTS, parse_assignments
from wtumi.bringup.network import get_network_environment
from wtumi_core.errors import ROSDEP_COMMAND, WtumiError, describe_missing_module

_CHECK_PACKAGES_OPTION = "--check-packages"
_ROS_MODULES = (
    "rclpy",
    "diagnostic_msgs",
    "geometry_msgs",
    "rosgraph_msgs",
    "sensor_msgs",
    "std_msgs",
    "std_srvs",
    "trajectory_msgs",
)
_RECORDER_PACKAGES = ("ros2bag", "rosbag2_storage_mcap")


def main() -> int:
    """Print the graph on stdout and any warnings or one error on stderr, and return the exit status."""
    try:
        if sys.argv[1:] == [_CHECK_PACKAGES_OPTION]:
            _check_ros_packages(get_network_environment("loopback"), needs_recorder=True)
        else:
            print(_describe_graph(sys.argv[1:]))
    except (WtumiError, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    return 0


def _describe_graph(command_line: Sequence[str]) -> str:
    if not command_line or command_line[0] not in ARGUMENTS:
        raise WtumiError(f"usage: describe {'|'.join(ARGUMENTS)} [name:=value ...] | {_CHECK_PACKAGES_OPTION}")
    # A user's task file may print, and stdout must hold only the JSON.
    with contextlib.redirect_stdout(sys.stderr):
        graph = build_graph(command_line[0], parse_assignments(command_line[1:]))
    _check_ros_packages(graph.environment, needs_recorder=graph.bag is not None)
    return graph.to_json()


def _check_ros_packages(environment: Mapping[str, str], needs_recorder: bool) -> None:
    """Check the ROS installation for what the nodes import, the middleware in `environment`, and the recorder."""
    from ament_index_python import get_packages_with_prefixes

    for module in _ROS_MODULES:
        if not importlib.util.find_spec(module):
            raise WtumiError(describe_missing_module(module))
    if not importlib.util.find_spec("rclpy.experimental"):
        raise WtumiError("rclpy is older than 7.1.4; run: sudo apt update && sudo apt upgrade")
    required_packages = list(_RECORDER_PACKAGES) if needs_recorder else []
    if "RMW_IMPLEMENTATION" in environment:
        required_packages.append(environment["RMW_IMPLEMENTATION"])
    installed_packages = get_packages_with_prefixes()
    missing_packages = [package for package in required_packages if package not in installed_packages]
    if missing_packages:
        raise WtumiError(f"ROS 2 lacks {', '.join(missing_packages)}; in the checkout, run: {ROSDEP_COMMAND}")
