"""The checks of a graph with a real G1, which run before any connection is opened."""

import importlib.metadata
import socket

import pytest

from support.locomotion import FALCON_WEIGHTS
from support.mock_hardware import needs_g1
from wtumi.bringup.graph import Graph
from wtumi.bringup.graph_builder import build_graph
from wtumi.bringup.hardware_nodes import build_g1_node, check_can_run_in_process
from wtumi.bringup.launch_arguments import LaunchArguments
from wtumi_core.errors import WtumiError


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ({}, "name the robot's network interface"),
        ({"interface": "nowhere0"}, "unknown network interface"),
        ({"interface": "lo", "network": "lan", "domain": "7"}, "set another ROS_DOMAIN_ID"),
        ({"interface": "lo", "use_sim_time": "true"}, "is for the simulation"),
        ({"interface": "lo"}, "11.0.1 is refused"),
    ],
)
def test_build_graph_rejects_unsafe_g1_setup(monkeypatch, arguments, expected_message):
    monkeypatch.setenv("ROS_DOMAIN_ID", "7")
    monkeypatch.setattr(importlib.metadata, "version", lambda _: "11.0.1")
    with pytest.raises(WtumiError, match=expected_message):
        build_graph("teleop", {"robot": "g1", **arguments})


@needs_g1
@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ({"control": "whole_body"}, "add robot:=g1"),
        ({"robot": "g1", "interface": "lo", "legs_file": "custom.yaml"}, "add control:=whole_body"),
        ({"robot": "g1", "interface": "lo", "control": "whole_body"}, "run: wtumi fetch"),
    ],
)
def test_whole_body_graph_requires_argument_real_robot_and_weights(arguments, expected_message):
    with pytest.raises(WtumiError, match=expected_message):
        build_graph("teleop", arguments)


@needs_g1
def test_balancing_real_robot_cannot_share_process(monkeypatch, parameters, reference_data):
    monkeypatch.setattr(socket, "if_nameindex", lambda: [(1, "lo"), (2, "fake0")])
    values = {"interface": "fake0", "control": "whole_body", "legs_weights": str(reference_data / FALCON_WEIGHTS)}

    def check_graph(**overrides):
        node = build_g1_node(LaunchArguments("deploy", values | overrides), parameters)
        check_can_run_in_process(Graph(nodes=(node,), namespace="/", environment={}))

    with pytest.raises(WtumiError, match="use ros2 launch"):
        check_graph()
    check_graph(interface="lo")
    check_graph(shadow="true")
    check_graph(control="arm_sdk", legs_weights="")
