"""Execution of a simulated deploy graph with one process for each node, as under `ros2 launch`.

Run as a module with the arguments `NODE EXECUTOR --ros-args ...`, this file is one of those processes.
"""

import contextlib
import itertools
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

import yaml
from rclpy.executors import SingleThreadedExecutor
from rclpy.experimental import EventsExecutor

from wtumi.bringup.graph import Graph
from wtumi_core.errors import WtumiError
from wtumi_core.executables import import_node_class
from wtumi_core.ros.executor import open_ros_context, run_node, spin
from wtumi_core.ros.node import WtumiNode
from wtumi_core.signals import ControlStatus, State

EXECUTORS = {"events": EventsExecutor, "default": SingleThreadedExecutor}
_TIMEOUT_S = 120.0  # This is long because the first start of a policy exports it to ONNX.
_TERMINATION_TIMEOUT_S = 10.0
_GRAPH_COUNTER = itertools.count()


def make_launch_arguments(policy: Path | None = None, **overrides: object) -> dict[str, str]:
    """Return launch arguments for endless trials in a unique namespace, isolated from robots and other graphs.

    Args:
        policy: The policy's directory, or None for the bundled ball policy.
        **overrides: Further launch arguments.
    """
    arguments: dict[str, object] = {
        "namespace": f"wtumi_bench_{os.getpid()}_{next(_GRAPH_COUNTER)}",
        "policy": policy or "",
        "trials": 100_000,
        "seed": 85_000,
    }
    return {name: str(value) for name, value in (arguments | overrides).items()}


class GraphSupervisor(WtumiNode):
    """A node that starts the processes of a graph, tracks its control status, and terminates them with itself.

    Attributes:
        processes: The started processes, by name.
        status: The joint controller's latest status.
    """

    def __init__(self, graph: Graph, directory: Path, log_file: IO[str]) -> None:
        """Supervise `graph`. Parameter files go in `directory`, and the output of all processes in `log_file`."""
        super().__init__("bench", namespace=graph.namespace)
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self.status = ControlStatus()
        self._graph = graph
        self._directory = directory
        self._log_file = log_file
        self.subscribe_status(self._on_status)

    def start_process(self, name: str, module: str, *arguments: str) -> None:
        """Run the Python `module` with `arguments`, as the process `name`."""
        command = [sys.executable, "-m", module, *arguments]
        self.processes[name] = subprocess.Popen(command, stdout=self._log_file, stderr=self._log_file)

    def start_nodes(self, executor_name: str = "events") -> None:
        """Start a process for each node of the graph, on the executor `EXECUTORS[executor_name]`."""
        for name, parameters in self._graph.node_parameters.items():
            parameter_file = self._directory / f"{name}.yaml"
            parameter_file.write_text(yaml.safe_dump({"/**": {"ros__parameters": parameters}}))
            ros_arguments = ("--ros-args", "--params-file", str(parameter_file), "-r", f"__ns:={self._graph.namespace}")
            self.start_process(name, __name__, name, executor_name, *ros_arguments)

    def wait_until(self, condition: Callable[[], bool], timeout: float = _TIMEOUT_S) -> None:
        """Spin until `condition` holds. Raise `WtumiError` if a process exits or `timeout` seconds pass first."""
        deadline = time.monotonic() + timeout

        def check_condition() -> bool:
            if time.monotonic() > deadline or any(process.poll() is not None for process in self.processes.values()):
                self._log_file.seek(0)
                raise WtumiError(f"the graph exited or timed out; its log ends with: {self._log_file.read()[-500:]}")
            return condition()

        if not spin([self], check_condition):
            raise KeyboardInterrupt

    def wait_for_first_trial(self) -> None:
        """Spin until the arms are active or a fault is reported."""
        self.wait_until(lambda: self.status.state == State.ACTIVE or self.status.fault)

    def run_trials(self, duration: float) -> None:
        """Spin for `duration` seconds from the start of the first trial. Raise `WtumiError` on a fault."""
        self.wait_for_first_trial()
        start_time = time.monotonic()
        self.wait_until(lambda: time.monotonic() - start_time >= duration or self.status.fault, duration + _TIMEOUT_S)
        if self.status.fault:
            raise WtumiError(
                f"a fault ended the trials after {time.monotonic() - start_time:.0f} s: {self.status.reason}; "
                "the machine may be overloaded"
            )

    def destroy_node(self) -> None:
        """Terminate the processes, and then destroy the node."""
        for process in self.processes.values():
            process.send_signal(signal.SIGTERM)
        for process in self.processes.values():
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(_TERMINATION_TIMEOUT_S)
            process.kill()
        super().destroy_node()

    def _on_status(self, status: ControlStatus) -> None:
        self.status = status


@contextlib.contextmanager
def supervise_graph(graph: Graph) -> Iterator[GraphSupervisor]:
    """Initialize ROS with the environment of `graph`, and yield a supervisor that has not started any process yet."""
    os.environ.update(graph.environment)
    nodes: dict[str, GraphSupervisor] = {}
    with (
        tempfile.TemporaryDirectory() as directory,
        Path(directory, "log").open("a+") as log_file,
        open_ros_context(nodes),
    ):
        nodes["bench"] = GraphSupervisor(graph, Path(directory), log_file)
        yield nodes["bench"]


if __name__ == "__main__":
    sys.exit(run_node(import_node_class(sys.argv[1]), EXECUTORS[sys.argv[2]]))
