"""Nodes that start without a graph, as `ros2 run` starts them."""

import pytest

from support.live_graphs import create_unique_namespace
from wtumi_core.defaults import PARAMETER_FILE
from wtumi_core.errors import WtumiError
from wtumi_core.executables import import_node_class
from wtumi_core.ros.executor import open_ros_context

pytestmark = pytest.mark.live


@pytest.mark.parametrize("options", [[], ["--params-file", str(PARAMETER_FILE)]], ids=["defaults", "parameter file"])
def test_nodes_start_with_default_parameters(parameters, options):
    nodes = {}
    with open_ros_context(nodes, ["node", "--ros-args", "-r", f"__ns:=/{create_unique_namespace()}", *options]):
        for name in ("sim", "force", "joint", "planner", "admittance", "episodes", "operator", "trials"):
            nodes[name] = import_node_class(name)()
        assert nodes["joint"].get_parameter("max_force").value == parameters.joint.max_force
        assert nodes["sim"].get_parameter("ramp_time").value == parameters.driver.ramp_time
        for name, message in (("replay", "-p source:=VALUE"), ("tactile", "wtumi calibrate pads")):
            with pytest.raises(WtumiError, match=message):
                import_node_class(name)()
