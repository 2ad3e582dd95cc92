"""The diagnostics, parameters and sockets of a running deploy graph."""

import os
from pathlib import Path
from typing import NamedTuple

import pytest
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import DescribeParameters

from support.live_graphs import WTUMI_COMMAND, ProbeNode, create_unique_namespace, run_in_background
from wtumi.bringup.network import get_network_environment
from wtumi_planner.onnx.cache import prepare_onnx_models

pytestmark = pytest.mark.live
NODE_NAMES = ("sim", "force", "planner", "admittance", "joint", "episodes", "trials")
LOOPBACK_ADDRESS_HEX = "0100007F"  # This is 127.0.0.1, as /proc/net writes it.


class RunningGraph(NamedTuple):
    pid: int
    probe: ProbeNode


@pytest.fixture(scope="module")
def graph(policy):
    """A deploy graph in which every node has reported OK on /diagnostics."""
    prepare_onnx_models(policy)
    namespace = create_unique_namespace()
    # The graph does not inherit the tests' DDS profile, so its own default has to keep DDS on loopback.
    loopback_variables = get_network_environment("loopback")
    environment = {name: value for name, value in os.environ.items() if name not in loopback_variables}
    command = [*WTUMI_COMMAND, "run", "deploy", f"namespace:={namespace}", "trials:=0"]
    with run_in_background(*command, env=environment) as process, ProbeNode(namespace) as probe:
        diagnostics = probe.collect_messages(DiagnosticArray, "/diagnostics")

        def get_ok_nodes():
            return {status.name for message in diagnostics for status in message.status if status.level == status.OK}

        probe.wait_until(lambda: get_ok_nodes() >= {f"/{namespace}/{name}" for name in NODE_NAMES})
        yield RunningGraph(process.pid, probe)


def test_parameter_descriptor_has_unit_and_range(graph):
    response = graph.probe.call_service("admittance/describe_parameters", DescribeParameters, names=["force_gain"])
    (descriptor,) = response.descriptors
    assert "m/N" in descriptor.description
    assert descriptor.floating_point_range[0].to_value == 0.01


@pytest.mark.parametrize(
    ("node_name", "parameter", "value", "expected_success"),
    [
        ("admittance", "force_gain", 0.002, True),
        ("admittance", "force_gain", 0.5, False),
        ("admittance", "force_time_constant", 0.05, False),
        ("joint", "max_joint_speed", 9.0, False),
        ("joint", "use_sim_time", True, False),
    ],
)
def test_set_parameters_accepts_only_safe_changes(graph, node_name, parameter, value, expected_success):
    assert graph.probe.set_parameters(node_name, **{parameter: value}) == expected_success


def test_sockets_bind_only_to_loopback(graph):
    open_files = {str(path.readlink()) for path in Path(f"/proc/{graph.pid}/fd").iterdir()}
    local_addresses = set()
    for protocol in ("udp", "tcp"):
        for line in Path("/proc/net", protocol).read_text().splitlines()[1:]:
            columns = line.split()
            if f"socket:[{columns[9]}]" in open_files:
                local_addresses.add(columns[1].partition(":")[0])
    assert local_addresses == {LOOPBACK_ADDRESS_HEX}
