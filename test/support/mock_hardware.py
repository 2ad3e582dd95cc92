"""Mock devices, and a graph with one process for each node, as `ros2 launch` would start it."""

import collections
import contextlib
import functools
import importlib.util
import json
import os
import signal
import subprocess
import sys
import threading
import time
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml
from geometry_msgs.msg import PoseStamped, WrenchStamped
from std_msgs.msg import String

from support.live_graphs import WTUMI_COMMAND, ProbeNode, create_unique_namespace, run_graph, run_in_background
from support.person import make_sample
from wtumi.bringup.graph_builder import build_graph
from wtumi_core import names
from wtumi_core.defaults import CONFIG_DIRECTORY
from wtumi_core.executables import NODES
from wtumi_core.ros.node import QOS_LATEST
from wtumi_core.signals import TRANSIENT_STATES
from wtumi_sim.mock.pico_service import MockPicoService, TrackerList, build_app_message

needs_pico = pytest.mark.skipif(not importlib.util.find_spec("xrobotoolkit_sdk"), reason="run: make pico")
needs_g1 = pytest.mark.skipif(not importlib.util.find_spec("cyclonedds"), reason="run: make g1")
# No robot uses this DDS domain. Live tests use this even number, and lockstep tests the odd number above it.
TEST_DOMAIN = 2 + 2 * (os.getpid() % 28)
_PRECONDITION_TIMEOUT_S = 40
_EXCLUSIVE_PUBLISHER_NODES = ("xr", "admittance", "joint", "g1")  # Their topics may have only one publisher.
_LEASE_MARGIN_S = 0.1
_PICO_RATE_HZ = 90
_PICO_NOISE = 1e-4

# A test cannot set the system clock, so each node adds the offset in a memory-mapped file to its own clock.
_NODE_SCRIPT = """
import importlib, mmap, os, sys, time
from wtumi_core.ros.executor import run_node
from wtumi_core.ros.node import WtumiNode
_, module_name, class_name, clock_offset_path = sys.argv[:4]
clock_offset = memoryview(mmap.mmap(os.open(clock_offset_path, os.O_RDWR), 8)).cast("d")
WtumiNode.now = lambda self: time.time() + clock_offset[0]
sys.exit(run_node(getattr(importlib.import_module(module_name), class_name)))
"""


def _read_lease_duration():
    profile = ElementTree.parse(CONFIG_DIRECTORY / "fastdds_loopback.xml")
    return float(profile.findtext(".//{*}leaseDuration/{*}sec"))


@functools.cache
def _get_lockstep_participant():
    from wtumi_g1.unitree.dds_client import DdsParticipant

    return DdsParticipant("lo", TEST_DOMAIN + 1)


@contextlib.contextmanager
def open_lockstep_domain():
    """Yield the DDS domain of tests that step both ends. They share it, as a process can create it only once."""
    _get_lockstep_participant()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("wtumi_g1.unitree.dds_client.Domain", lambda *_: None)
        yield TEST_DOMAIN + 1


class PeriodicThread(contextlib.AbstractContextManager):
    """Calls `action` at `rate` Hz on a thread, from construction until the context exits."""

    def __init__(self, rate, action):
        self._period = 1 / rate
        self._action = action
        self._stop_event = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def __exit__(self, *_):
        self._stop_event.set()
        self._thread.join()

    def _run(self):
        due_time = time.monotonic()
        while True:
            due_time = max(due_time + self._period, time.monotonic())
            if self._stop_event.wait(max(due_time - time.monotonic(), 0)):
                return
            self._action()


class MockPico(contextlib.AbstractContextManager):
    """A headset that sends to a mock PC Service at 90 Hz. Tests set its attributes to change what it sends.

    Attributes:
        poses: (4, 7) poses of the left and right controllers, the head and the tracker.
        get_tracked_poses: A function that returns the poses to send; by default `poses` with noise.
        buttons: The names of the pressed buttons.
        axes: The values of sticks, triggers and grips, by name.
        is_sending: Whether any message is sent.
        tracker_poses: Tracker poses by serial number. With None, one tracker is at the last of `poses`.
    """

    def __init__(self):
        self.service = MockPicoService()
        self._rng = np.random.default_rng(0)
        self.poses = np.array([[0.3, y, z, 0, 0, 0, 1.0] for y, z in ((0.2, -0.4), (-0.2, -0.4), (0, 0), (0, -0.3))])
        self.get_tracked_poses = lambda: self._add_noise(self.poses)
        self.buttons = set()
        self.axes = {}
        self.is_sending = True
        self.tracker_poses = None
        self._tracker_list = TrackerList()
        self._thread = PeriodicThread(_PICO_RATE_HZ, self._send_sample)

    def __exit__(self, *_):
        self._thread.__exit__()
        self.service.close()

    def write_config(self, directory):
        """Write a parameter file with this service's port into `directory`, and return its path."""
        path = directory / "pico.yaml"
        path.write_text(f"xr: {{service_port: {self.service.port}}}")
        return path

    def _add_noise(self, poses):
        return poses + _PICO_NOISE * self._rng.standard_normal(np.shape(poses))

    def _send_sample(self):
        if not self.is_sending:
            return
        sample = make_sample(time.monotonic(), self.get_tracked_poses(), self.buttons, **self.axes)
        message = build_app_message(sample)
        tracker_poses = self.tracker_poses  # The test's thread may replace the attribute at any time.
        if tracker_poses is not None:
            noisy_poses = {serial: self._add_noise(pose) for serial, pose in tracker_poses.items()}
            message["Motion"] = self._tracker_list.update(noisy_poses)
        self.service.send(json.dumps(message))


class MockHardware(contextlib.ExitStack):
    """A mock G1 with its pads, in a `wtumi stand-in` process, and a probe in the same namespace.

    Attributes:
        devices: The devices directory that the mock pads write.
        arguments: The launch arguments that connect a graph to this hardware.
        processes: The processes of `start_node`, by node name.
        clock_offset: A one-element array, in s, that the nodes of `start_node` add to their clocks.
    """

    def __init__(self, directory, seed=90_000, options=()):
        super().__init__()
        self.directory = directory
        self.namespace = create_unique_namespace()
        self.processes = {}
        self.devices = directory / "devices"
        self.clock_offset = np.memmap(directory / "clock", float, "w+", shape=1)
        self.arguments = {
            "robot": "g1",
            "interface": "lo",
            "domain": TEST_DOMAIN,
            "devices": self.devices,
            "namespace": self.namespace,
        }
        self._options = ("--domain", TEST_DOMAIN, "--namespace", self.namespace, "--seed", seed, *options)
        self._lease_expiry_time = 0.0

    def __enter__(self):
        with contextlib.ExitStack() as stack:
            stack.enter_context(run_in_background(*WTUMI_COMMAND, "stand-in", "-o", self.devices, *self._options))
            self.probe = stack.enter_context(ProbeNode(self.namespace))
            self._truth_messages = self.probe.collect_messages(String, names.GROUND_TRUTH_TOPIC, QOS_LATEST)
            self._report_messages = self.probe.collect_messages(String, names.MOCK_HARDWARE_TOPIC, QOS_LATEST)
            self.probe.wait_until(lambda: self._truth_messages and self._report_messages)
            stack.callback(self._kill_nodes)
            self.push(stack.pop_all())
        return self

    @property
    def ground_truth(self):
        """The latest true state of the simulated ball."""
        return json.loads(self._truth_messages[-1].data)

    @property
    def robot_report(self):
        """The mock G1's latest summary of the commands that it has received."""
        return json.loads(self._report_messages[-1].data)

    def build_node_parameters(self, mode, **arguments):
        """Build the graph `mode` for this hardware, and return each node's parameters."""
        values = {name: str(value) for name, value in (self.arguments | arguments).items()}
        return build_graph(mode, values).node_parameters

    def run_graph(self, mode, **arguments):
        """Return a context that runs the graph `mode` on this hardware, in one process."""
        return run_graph(mode, **(self.arguments | arguments))

    def start_node(self, name, parameters):
        """Start the node `name` in a process of its own, without waiting for it."""
        parameter_file = self.directory / f"{name}.yaml"
        parameter_file.write_text(yaml.safe_dump({"/**": {"ros__parameters": parameters}}))
        package, module, class_name = NODES[name]
        command = [sys.executable, "-c", _NODE_SCRIPT, f"{package}.{module}", class_name, self.clock_offset.filename]
        command += ["--ros-args", "--params-file", parameter_file, "-r", f"__ns:=/{self.namespace}"]
        self.processes[name] = subprocess.Popen(command, env=os.environ | {"OMP_NUM_THREADS": "1"})

    def signal_node(self, name, signal_number):
        """Send a signal to the node `name`. After SIGKILL or SIGINT, wait for its exit and return the exit status."""
        self.processes[name].send_signal(signal_number)
        if signal_number == signal.SIGKILL and name in _EXCLUSIVE_PUBLISHER_NODES:
            self._lease_expiry_time = time.monotonic() + _read_lease_duration() + _LEASE_MARGIN_S
        if signal_number in (signal.SIGKILL, signal.SIGINT):
            return self.processes.pop(name).wait(30)
        return None

    def set_parameters(self, node_name="stand_in", **values):
        """Set parameters, by default the mock hardware's injected faults. Return whether the first was accepted."""
        return self.probe.set_parameters(node_name, **values)

    def spin_for(self, seconds):
        self.probe.spin_for(seconds)

    def send_command_and_wait(self, command):
        """Call a control service once, assert that it accepts, and return the state in which the motion ends."""
        if command in ("enable", "grasp", "start", "release"):
            self.wait_for_preconditions(command)
        probe = self.probe
        previous_status = probe.status
        response = probe.call_service(command)
        assert response.success, response.message
        probe.wait_until(lambda: probe.status != previous_status and probe.status["state"] not in TRANSIENT_STATES)
        return probe.status["state"]

    def wait_for_messages(self, message_type, topic, count=1, predicate=lambda _: True):
        """Wait until `count` consecutive new messages satisfy `predicate`."""
        matches = collections.deque([False] * count, maxlen=count)
        subscription = self.probe.node.create_subscription(
            message_type, topic, lambda message: matches.append(predicate(message)), QOS_LATEST
        )
        try:
            self.probe.wait_until(lambda: all(matches), _PRECONDITION_TIMEOUT_S)
        finally:
            self.probe.node.destroy_subscription(subscription)

    def wait_for_preconditions(self, command):
        """Wait until the nodes have started, or recovered from a fault, far enough to accept `command`.

        This only reads topics, and calls no service.
        """

        def is_driver_ready(message):
            report = json.loads(message.data)
            return not report["problem"] and (command == "enable" or report["held"] is None)

        if command in ("enable", "start"):
            # A killed publisher counts until its lease expires, which the probe sees up to 1 s before a subscriber.
            self.probe.wait_until(lambda: time.monotonic() > self._lease_expiry_time)
        if command == "grasp":
            for side in names.SIDES:
                self.wait_for_messages(WrenchStamped, names.FORCE_TOPIC.format(side))
        # A measured pose shows that the joint node receives joint states.
        self.wait_for_messages(PoseStamped, names.MEASURED_POSE_TOPIC.format("left"))
        self.wait_for_messages(String, names.ROBOT_STATE_TOPIC, count=3, predicate=is_driver_ready)

    def _kill_nodes(self):
        for process in self.processes.values():
            process.kill()
            process.wait()
