"""Injects faults into a `HardwareGraph`, and checks the graph's reaction.

An injector is a function of the graph and an `ExitStack`. It causes the fault, and pushes the callbacks that undo it.
It may return the wall time at which the fault began; otherwise the fault counts from the injector's return.
"""

import contextlib
import json
import signal
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest

from support.hardware_graph import assert_status
from wtumi_core.ros import conversions
from wtumi_core.ros.node import QOS_RELIABLE

_REACTION_MARGIN_S = 0.1  # The reaction may take this much longer than the fault's timeout.
# Only a missed deadline is measured again, as a busy machine can cause it. All other assertions hold on every attempt.
_MAX_ATTEMPT_COUNT = 3
# The joint node cannot report its own failure. This pseudo-state means that the driver holds the arms.
HELD_BY_DRIVER = "driver"
PAD_RECONNECT_DURATION_S = 1.3


class FaultCase(NamedTuple):
    """A fault and the expected reaction.

    Attributes:
        inject: The injector.
        reason_pattern: A regular expression that the reported reason must contain.
        timeout_s: The timeout after which the graph detects the fault, or 0 if it detects it at once.
        expected_state: The control state after the fault, or `HELD_BY_DRIVER`.
    """

    inject: Callable
    reason_pattern: str
    timeout_s: float = 0.0
    expected_state: str = "holding"


def assert_safe_reaction(open_graph, source, case):
    """Assert that the fault of `case`, during motion under `source`, stops the arms in time and keeps the load."""
    deadline_s = case.timeout_s + _REACTION_MARGIN_S
    reaction_times = []
    for _ in range(_MAX_ATTEMPT_COUNT):
        reaction_times.append(_measure_reaction_time(open_graph(source), case))
        if reaction_times[-1] <= deadline_s:
            return
    pytest.fail(f"the reaction times {reaction_times} all exceed {deadline_s:.2f} s")


def _measure_reaction_time(graph, case):
    """Assert the state and the reason in which the fault ends, and return the seconds until it did."""
    graph.resume_motion()
    graph.robot_states.clear()

    def get_outcome():
        if case.expected_state == HELD_BY_DRIVER:
            reports = (json.loads(message.data) for message in graph.robot_states)
            return next((report | {"state": HELD_BY_DRIVER} for report in reports if report["held"]), None)
        return graph.probe.status if graph.probe.status["state"] != "active" else None

    with contextlib.ExitStack() as undo_stack:
        fault_time = case.inject(graph, undo_stack) or time.time()
        outcome = graph.probe.wait_until(get_outcome, timeout=10)
        reaction_time = outcome["stamp"] - graph.clock_offset[0] - fault_time
        print(f"{reaction_time:.3f} s: {outcome['reason']}")
        assert_status(outcome, case.expected_state, case.reason_pattern)
        assert reaction_time > -0.01, f"the arms came to rest before the fault: {outcome}"
        graph.assert_load_held()
    graph.spin_for(0.15)
    graph.assert_load_held()
    assert graph.probe.status["state"] != "active", "motion resumed without a command"
    return reaction_time


def freeze_node(node_name):
    """Return an injector that suspends a node's process."""

    def inject(graph, undo_stack):
        graph.signal_node(node_name, signal.SIGSTOP)
        undo_stack.callback(graph.spin_for, 0.2)
        undo_stack.callback(graph.signal_node, node_name, signal.SIGCONT)

    return inject


def kill_node(node_name):
    """Return an injector that kills a node's process, which is then started again."""

    def inject(graph, undo_stack):
        fault_time = time.time()
        graph.signal_node(node_name, signal.SIGKILL)
        if node_name == "force":
            graph.has_force_baseline = False  # A restarted force node takes no baseline under a load.
        undo_stack.callback(graph.start_nodes, [node_name], require_ok=False)
        return fault_time

    return inject


def set_hardware_fault(parameter, value, normal_value, recovery_duration_s=0.0):
    """Return an injector that sets a `parameter` of the mock hardware to `value`, and then to `normal_value`."""

    def inject(graph, undo_stack):
        graph.set_parameters(**{parameter: value})
        undo_stack.callback(graph.spin_for, recovery_duration_s)
        undo_stack.callback(graph.set_parameters, **{parameter: normal_value})

    return inject


def modify_headset(attribute, modify):
    """Return an injector that replaces an `attribute` of the mock PICO with the result of `modify` on its value."""

    def inject(graph, undo_stack):
        original_value = getattr(graph.pico, attribute)
        setattr(graph.pico, attribute, modify(original_value))
        undo_stack.callback(graph.spin_for, 0.1)
        undo_stack.callback(setattr, graph.pico, attribute, original_value)

    return inject


def add_publisher(message_type, topic, make_message):
    """Return an injector that publishes `make_message(graph)` on `topic` at 100 Hz, from the probe."""

    def inject(graph, undo_stack):
        node = graph.probe.node
        publisher = node.create_publisher(message_type, topic, QOS_RELIABLE)
        timer = node.create_timer(0.01, lambda: publisher.publish(make_message(graph)))
        undo_stack.callback(graph.spin_for, 0.2)
        undo_stack.callback(node.destroy_publisher, publisher)
        undo_stack.callback(node.destroy_timer, timer)

    return inject


def step_clock(seconds):
    """Return an injector that steps the clock of every node by `seconds`."""

    def inject(graph, undo_stack):
        graph.clock_offset[0] += seconds
        undo_stack.callback(graph.spin_for, 0.3)
        undo_stack.callback(graph.clock_offset.fill, 0.0)

    return inject


def make_stamp(graph, age_s=0.0):
    """Return a message stamp that is `age_s` old on the nodes' clock."""
    return conversions.to_stamp(time.time() + graph.clock_offset[0] - age_s)


def make_hand_command(graph, x_offset_m=0.0, age_s=0.0):
    """Return a hand command for the arms' last target, moved by `x_offset_m`."""
    poses = np.array(graph.probe.status["target"]) + x_offset_m * np.eye(7)[0]
    return conversions.to_hands(make_stamp(graph, age_s), poses)
