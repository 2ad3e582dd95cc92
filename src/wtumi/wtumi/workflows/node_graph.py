"""Runs the nodes of a launch file in this process, without `ros2 launch`."""

from collections.abc import Mapping
from pathlib import Path

from wtumi.bringup.graph_builder import build_graph


def run_graph(graph_name: str, launch_arguments: Mapping[str, str]) -> Path | None:
    """Run a node graph until Ctrl-C.

    Args:
        graph_name: The name of a launch file, such as `teleop` or `deploy`.
        launch_arguments: The values that differ from the defaults, by name.

    Returns:
        The recorded bag, or None without `record:=true`.
    """
    graph = build_graph(graph_name, launch_arguments)

    # ROS is imported only after the arguments are validated, so that an invalid one is reported quickly.
    from wtumi.bringup.in_process import start_in_process
    from wtumi_core.ros.executor import spin

    with graph.acquire_namespace_lock(), start_in_process(graph) as nodes:
        spin(nodes.values())
    return graph.bag
