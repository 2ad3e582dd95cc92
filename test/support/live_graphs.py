"""Starts graphs as a user does, and observes them over DDS."""

import contextlib
import itertools
import json
import os
import signal
import subprocess
import sys
import tempfile
import time

import rclpy
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from std_msgs.msg import String
from std_srvs.srv import Trigger

from wtumi_core import names
from wtumi_core.ros.node import QOS_EVENTS, QOS_RELIABLE

WTUMI_COMMAND = (sys.executable, "-m", "wtumi")
_NAMESPACE_COUNTER = itertools.count()


def create_unique_namespace():
    """Return a namespace that neither a robot nor another test uses."""
    return f"wtumi_test_{os.getpid()}_{next(_NAMESPACE_COUNTER)}"


def format_assignments(**arguments):
    """Return launch `arguments` as a list of `name:=value` strings."""
    return [f"{name}:={value}" for name, value in arguments.items()]


def run_wtumi(*arguments, **options):
    """Run a `wtumi` command in a subprocess until it exits. `options` are passed to `subprocess.run`."""
    command = [*WTUMI_COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=240, **options)


@contextlib.contextmanager
def run_in_background(*command, **options):
    """Run `command` for the duration of the context, end it with Ctrl-C as a terminal does, and assert a clean exit."""
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, start_new_session=True, **options)
        try:
            yield process
            os.killpg(process.pid, signal.SIGINT)
            process.wait(30)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            log.seek(0)
            output = log.read()
            print(output)
    assert process.returncode == 0
    assert "Traceback" not in output
    assert "process has died" not in output


def run_graph(mode, **arguments):
    """Return a context that runs the graph `mode` in one background process, with these launch `arguments`."""
    return run_in_background(*WTUMI_COMMAND, "run", mode, *format_assignments(**arguments))


class ProbeNode(contextlib.AbstractContextManager):
    """A plain rclpy node that stores the messages it receives. It spins only inside its own waiting methods."""

    def __init__(self, namespace, **options):
        self.context = rclpy.Context()
        self.context.init(args=[])
        self.node = rclpy.create_node("probe", namespace=namespace, context=self.context, **options)
        self.executor = SingleThreadedExecutor(context=self.context)
        self.executor.add_node(self.node)
        self.statuses_to_ignore = []
        self._statuses = self.collect_messages(String, names.CONTROL_STATE_TOPIC, QOS_EVENTS)
        self._results = self.collect_messages(String, names.TRIAL_RESULT_TOPIC, QOS_EVENTS)

    def __exit__(self, *_):
        self.executor.shutdown()
        self.node.destroy_node()
        self.context.shutdown()

    @property
    def status(self):
        """The latest control status. Its state is None before the first message."""
        for message in reversed(self._statuses):
            if message.data not in self.statuses_to_ignore:
                return json.loads(message.data)
        return {"state": None}

    @property
    def results(self):
        """The results of all simulated trials so far."""
        return [json.loads(message.data) for message in self._results]

    def collect_messages(self, message_type, topic, qos=QOS_RELIABLE):
        """Subscribe to `topic`, and return the list to which its messages are appended."""
        messages = []
        self.node.create_subscription(message_type, topic, messages.append, qos)
        return messages

    def wait_until(self, condition, timeout=120):
        """Spin until `condition` returns a true value, and return that value. Fail after `timeout` seconds."""
        deadline = time.monotonic() + timeout
        while not (result := condition()):
            assert time.monotonic() < deadline, f"timed out in {self.status}"
            self.executor.spin_once(0.02)
        return result

    def wait_for_state(self, state):
        self.wait_until(lambda: self.status["state"] == state)

    def spin_for(self, seconds):
        end_time = time.monotonic() + seconds
        self.wait_until(lambda: time.monotonic() > end_time)

    def call_service(self, service, service_type=Trigger, **request):
        """Wait for `service`, call it with the fields in `request`, and return the response."""
        client = self.node.create_client(service_type, service)
        self.wait_until(client.service_is_ready)
        future = client.call_async(service_type.Request(**request))
        self.wait_until(future.done)
        self.node.destroy_client(client)
        return future.result()

    def set_parameters(self, node_name, **values):
        """Set parameters of another node, and return whether it accepted the first one."""
        parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
        response = self.call_service(f"{node_name}/set_parameters", SetParameters, parameters=parameters)
        return response.results[0].successful
