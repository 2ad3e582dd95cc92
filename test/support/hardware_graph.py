"""The complete hardware graph on mock devices, with one process for each node and the ball grasped."""

import contextlib
import re
import signal
import time

from diagnostic_msgs.msg import DiagnosticArray
from std_msgs.msg import String
from trajectory_msgs.msg import JointTrajectory

from support.mock_hardware import MockHardware, MockPico
from wtumi_core import names
from wtumi_core.ros.node import QOS_LATEST
from wtumi_core.signals import TRANSIENT_STATES

_DEVICE_NODES = ("tactile", "force", "g1", "joint")
# These nodes produce hands/command. The joint node stays in teleop mode with every source.
_NODES_BY_SOURCE = {"pico": ("xr",), "policy": ("episodes", "admittance", "planner"), "external": ()}
_COMMAND_TO_HOLD_BY_STATE = {"active": "hold", "stopped": "reset", "disabled": "enable"}
_BUTTON_TIMEOUT_S = 2


def assert_status(status, expected_state, reason_pattern):
    assert status["state"] == expected_state, status
    assert re.search(reason_pattern, status["reason"]), status


class HardwareGraph(MockHardware):
    """The teleoperation graph, whose command source can be replaced while it holds the ball.

    Attributes:
        source: The current command source: `pico`, `policy` or `external`.
        node_parameters: The parameters with which each node is started.
        robot_states: The driver's messages on robot/state.
        initial_diagnostics: Each node's diagnostic values when it first reported OK.
        initial_state: The control state before any button was pressed.
        initial_weight: The robot's arm_sdk weight at that time.
        is_unused: Whether no test has used the graph yet.
        is_reusable: Whether another test may use the graph.
        has_force_baseline: Whether the force node has a baseline, and so publishes forces.
    """

    def start_and_grasp(self):
        self.is_unused = True
        self.is_reusable = True
        self.has_force_baseline = True
        self.source = "pico"
        self.pico = self.enter_context(MockPico())
        self._teleop_parameters = self.build_node_parameters("teleop", config=self.pico.write_config(self.directory))
        self._deploy_parameters = self.build_node_parameters("deploy", from_sim="true")
        self.node_parameters = self._teleop_parameters | {"recorder": {}}
        self.robot_states = self.probe.collect_messages(String, names.ROBOT_STATE_TOPIC, QOS_LATEST)
        self._diagnostics = self.probe.collect_messages(DiagnosticArray, "/diagnostics")
        self.initial_diagnostics = self.start_nodes(list(self.node_parameters))
        self.initial_state = self.probe.status["state"]
        self.initial_weight = self.robot_report["weight"]
        self.wait_for_preconditions("enable")
        self.press_button("menu")
        assert self.probe.status["state"] == "holding", self.probe.status
        self.wait_for_preconditions("grasp")
        self.press_button("Y")
        assert self.probe.status["state"] == "grasped", self.probe.status

    def start_nodes(self, node_names, require_ok=True):
        """Start nodes in parallel, wait for their diagnostics, and return each node's diagnostic values."""
        self.spin_for(0.05)  # The last diagnostics of a node that has just ended may still arrive.
        self._diagnostics.clear()
        for name in node_names:
            if name == "recorder":
                self.node_parameters[name] = {"bag": str(self.directory / f"bag_{time.monotonic_ns()}")}
            self.start_node(name, self.node_parameters[name])
        values_by_node = {}

        def have_all_reported():
            while self._diagnostics:
                for status in self._diagnostics.pop(0).status:
                    namespace, _, name = status.name.rpartition("/")
                    if namespace == f"/{self.namespace}" and (status.level == status.OK or not require_ok):
                        values_by_node[name] = {entry.key: entry.value for entry in status.values}
            return values_by_node.keys() >= set(node_names)

        self.probe.wait_until(have_all_reported)
        return values_by_node

    def select_source(self, source, extra_nodes):
        """End the nodes of any other source, and start the required nodes that are not running."""
        self.pico.buttons = set()
        self.pico.axes = {}
        if source != self.source:
            if self.probe.status["state"] == "active":
                self.send_command_and_wait("hold")
            for name in {*_NODES_BY_SOURCE[self.source], "episodes"} & self.processes.keys():
                self.signal_node(name, signal.SIGINT)
            self.probe.wait_until(lambda: not self.probe.node.count_publishers(names.HAND_COMMAND_TOPIC))
            parameters = self._deploy_parameters if source == "policy" else self._teleop_parameters
            self.node_parameters |= {name: parameters[name] for name in (*_NODES_BY_SOURCE[source], "episodes")}
            self.source = source
        required_nodes = (*_DEVICE_NODES, *_NODES_BY_SOURCE[source], *extra_nodes)
        missing_nodes = [name for name in required_nodes if name not in self.processes]
        if missing_nodes:
            self.start_nodes(missing_nodes)

    def press_button(self, button):
        """Press a PICO button until the status changes, for 2 s at most, and wait for the end of any motion."""
        previous_status = self.probe.status
        deadline = time.monotonic() + _BUTTON_TIMEOUT_S
        self.pico.buttons = {button}
        self.probe.wait_until(lambda: self.probe.status != previous_status or time.monotonic() > deadline)
        self.pico.buttons = set()
        self.probe.wait_until(lambda: self.probe.status["state"] not in TRANSIENT_STATES)
        self.spin_for(0.05)

    def engage_clutch(self):
        """Release both grips and press them again."""
        self.pico.axes = {}
        self.spin_for(0.05)
        self.pico.axes = {"left_grip": 1.0, "right_grip": 1.0}
        self.spin_for(0.1)

    def return_to_holding(self):
        """Leave any state in which an earlier test has ended, with at most one command."""
        command = _COMMAND_TO_HOLD_BY_STATE.get(self.probe.status["state"])
        if command:
            assert self.send_command_and_wait(command) == "holding", self.probe.status

    def resume_motion(self):
        """Enter the active state, and wait until the source's commands arrive."""
        self.return_to_holding()
        self.send_command_and_wait("start")
        if self.source == "pico":
            self.engage_clutch()
        elif self.source == "policy":
            self.wait_for_messages(JointTrajectory, names.PLAN_TOPIC, count=5)
        assert_status(self.probe.status, "active", "^start$")

    def assert_load_held(self):
        """Assert that the arms still hold the ball, and that the robot has received only valid, continuous commands."""
        self.spin_for(0.05)
        truth = self.ground_truth
        assert truth["elapsed"] > 0
        assert truth["sag_mm"] < 60
        assert len(truth["touches"]) >= 2
        report = self.robot_report
        assert report["weight"] == 1
        assert not report["rejected"]
        assert report["largest_step"] <= 0.02 * self.node_parameters["g1"]["max_joint_speed"] + 1e-6


class HardwareGraphCache(contextlib.ExitStack):
    """Keeps one `HardwareGraph` running between tests. Closing the cache ends that graph."""

    def __init__(self, tmp_path_factory):
        super().__init__()
        self._tmp_path_factory = tmp_path_factory
        self._graph = None

    def open_graph(self, source="pico", extra_nodes=(), require_unused=False, require_force=True):
        """Return a graph that holds the ball, and start a new one if the running graph is unsuitable.

        Args:
            source: The command source to run, or None to leave the running nodes as they are.
            extra_nodes: Further nodes that must run.
            require_unused: Whether the graph must be one that no test has used.
            require_force: Whether the force node must have a baseline.
        """
        graph = self._graph
        if (
            graph is None
            or not graph.is_reusable
            or (require_unused and not graph.is_unused)
            or (require_force and not graph.has_force_baseline)
        ):
            self.close()
            graph = self.enter_context(HardwareGraph(self._tmp_path_factory.mktemp("hardware_graph")))
            graph.start_and_grasp()
            self._graph = graph
            self.callback(setattr, self, "_graph", None)
        graph.is_unused = False
        if source is not None:
            graph.select_source(source, extra_nodes)
        return graph
