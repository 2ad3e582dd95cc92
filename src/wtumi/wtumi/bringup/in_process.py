"""Starts a graph's nodes in this process, for `wtumi run`. Only the console gets a process of its own."""

import contextlib
import dataclasses
import multiprocessing
import os
import signal
import sys
from collections.abc import Iterator

from rclpy.parameter import Parameter

from wtumi.bringup.graph import Graph, NodeSpec
from wtumi.bringup.hardware_nodes import check_can_run_in_process
from wtumi_core.errors import WtumiError
from wtumi_core.executables import import_node_class
from wtumi_core.ros.executor import open_ros_context, spin
from wtumi_core.ros.node import WtumiNode

_CONSOLE_EXIT_TIMEOUT_S = 3.0


@contextlib.contextmanager
def start_in_process(graph: Graph) -> Iterator[dict[str, WtumiNode]]:
    """Create the nodes of `graph`, and destroy them when the context exits.

    This sets the graph's environment variables in this process.

    Yields:
        The nodes by name, ready to spin. Nodes that the caller adds to the dictionary are also destroyed.

    Raises:
        WtumiError: The graph balances a real robot, or a node cannot be created.
    """
    check_can_run_in_process(graph)
    os.environ.update(graph.environment)
    local_nodes = [node for node in graph.nodes if node.name != "console"]
    if graph.bag:
        local_nodes.append(NodeSpec("recorder", {"bag": str(graph.bag)}))
    with _start_console_process(graph), _create_nodes(dataclasses.replace(graph, nodes=tuple(local_nodes))) as nodes:
        yield nodes


@contextlib.contextmanager
def _create_nodes(graph: Graph) -> Iterator[dict[str, WtumiNode]]:
    nodes: dict[str, WtumiNode] = {}
    with open_ros_context(nodes):
        for spec in graph.nodes:
            values = spec.parameters | {"use_sim_time": graph.use_sim_time}
            overrides = [Parameter(name, value=value) for name, value in values.items()]
            node_class = import_node_class(spec.name)
            nodes[spec.name] = node_class(namespace=graph.namespace, parameter_overrides=overrides)
        yield nodes


@contextlib.contextmanager
def _start_console_process(graph: Graph) -> Iterator[None]:
    """Run the graph's console, if it has one, where its web server cannot compete with the controllers for the GIL."""
    console_node = graph.find_node("console")
    if console_node is None:
        yield
        return
    console_graph = dataclasses.replace(graph, nodes=(console_node,))
    process = multiprocessing.get_context("spawn").Process(target=_run_console, args=[console_graph])
    # The child inherits the ignored signal, so Ctrl-C cannot interrupt its imports.
    previous_handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        process.start()
    finally:
        signal.signal(signal.SIGINT, previous_handler)
    try:
        yield
    finally:
        process.terminate()
        process.join(_CONSOLE_EXIT_TIMEOUT_S)
        process.kill()


def _run_console(graph: Graph) -> None:
    parent = multiprocessing.parent_process()

    def has_parent_exited() -> bool:
        return parent is None or not parent.is_alive()

    try:
        with _create_nodes(graph) as nodes:
            spin(nodes.values(), has_parent_exited)
    except WtumiError as error:
        sys.exit(f"wtumi: the console has ended: {error}")
