"""Startup, execution and shutdown of the nodes of one process. `wtumi stop` imports this module."""

from __future__ import annotations

import contextlib
import gc
import inspect
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import TYPE_CHECKING

import rclpy
from rclpy.experimental import EventsExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future

from wtumi_core.errors import WtumiError
from wtumi_core.utils.signal_handling import abort_on_interrupt, catch_interrupts

if TYPE_CHECKING:
    from wtumi_core.ros.node import WtumiNode

# tf2_ros uses absolute topic names. Relative names give each namespace its own TF tree. A user's own rule comes
# earlier on the command line, and so takes precedence.
_RELATIVE_TF_ARGUMENTS = ["--ros-args", "-r", "/tf:=tf", "-r", "/tf_static:=tf_static"]
_POLL_PERIOD_S = 0.05


@contextlib.contextmanager
def open_ros_context(nodes: Mapping[str, Node], args: list[str] | None = None) -> Iterator[None]:
    """Initialize rclpy, and on exit destroy the nodes and shut rclpy down.

    Args:
        nodes: The nodes by name, which the caller adds inside the context. The robot driver `g1` is destroyed first.
        args: The command line, including any ROS arguments.
    """
    rclpy.init(args=[*(args or ["wtumi"]), *_RELATIVE_TF_ARGUMENTS], signal_handler_options=SignalHandlerOptions.NO)
    with contextlib.ExitStack() as stack:
        stack.callback(rclpy.shutdown)
        try:
            yield
        finally:
            for name in sorted(nodes, key=lambda name: name == "g1"):  # The callbacks run in reverse order.
                stack.callback(nodes[name].destroy_node)


def spin(
    nodes: Collection[WtumiNode],
    until: Callable[[], bool] = lambda: False,
    executor_class: type = EventsExecutor,
) -> bool:
    """Run nodes until a condition holds or SIGINT or SIGTERM arrives.

    Signals after the first are ignored, because `ros2 launch` repeats Ctrl-C and must not interrupt the cleanup.
    The signal handler itself disables every callback, because an overloaded executor can take many seconds to return,
    and must not command the robot in that time.

    Args:
        nodes: The nodes to run.
        until: The condition, which is polled between executor iterations.
        executor_class: The rclpy executor.

    Returns:
        True if the condition holds, and False after a signal.

    Raises:
        WtumiError: The `fatal_error` of a node.
    """

    def halt_nodes() -> None:
        for node in nodes:
            node.is_interrupted = True

    executor = executor_class()
    pending_future = Future()
    with catch_interrupts(final=True, on_signal=halt_nodes) as caught_signals:
        for node in nodes:
            executor.add_node(node)
        _reduce_interpreter_latency()
        try:
            while not caught_signals and not until():
                # Without a timeout, the EventsExecutor of the rclpy wheels runs no callback.
                executor.spin_until_future_complete(pending_future, timeout_sec=_POLL_PERIOD_S)
                _raise_fatal_error(nodes)
            for node in nodes:
                if node.is_interrupted:
                    node.on_interrupt()
        finally:
            executor.shutdown()
            gc.unfreeze()
    return not caught_signals


def spin_client(node: Node, until: Callable[[], bool]) -> bool:
    """Run a client's `node` until the condition `until` holds, and return False if SIGINT or SIGTERM arrives first.

    Unlike `spin`, this accepts any rclpy node and leaves its callbacks enabled after a signal.
    """
    executor = EventsExecutor()
    pending_future = Future()
    with catch_interrupts(final=True) as caught_signals:
        executor.add_node(node)
        try:
            while not caught_signals and not until():
                executor.spin_until_future_complete(pending_future, timeout_sec=_POLL_PERIOD_S)
        finally:
            executor.shutdown()
    return not caught_signals


def _reduce_interpreter_latency() -> None:
    # rclpy's logger inspects its caller, and the first inspection indexes every module, which takes about 40 ms.
    inspect.getmodule(inspect.currentframe())
    gc.freeze()  # A full collection over the imported libraries would stall control for 100 ms.
    sys.setswitchinterval(0.001)  # By default, the planner's thread would wait 5 ms for the interpreter lock.


def _raise_fatal_error(nodes: Collection[WtumiNode]) -> None:
    for node in nodes:
        if node.fatal_error:
            raise node.fatal_error


def run_node(create_node: Callable[[], WtumiNode], executor_class: type = EventsExecutor) -> int:
    """Run one node as the main function of a process.

    Args:
        create_node: The node's class, or a function that creates the node.
        executor_class: The rclpy executor.

    Returns:
        The exit status: 1 after a `WtumiError`, which is printed, and otherwise 0.
    """
    nodes: dict[str, WtumiNode] = {}
    try:
        with abort_on_interrupt(), open_ros_context(nodes, sys.argv):
            nodes["node"] = create_node()
            spin(nodes.values(), executor_class=executor_class)
    except WtumiError as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:  # The signal arrived before `spin` started.
        pass
    return 0
