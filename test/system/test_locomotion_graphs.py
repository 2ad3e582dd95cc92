"""Live graphs that run the lower-body policy, in the simulator and on a mock G1."""

import json

import numpy as np
import pytest
from geometry_msgs.msg import PoseArray, TwistStamped
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from support.live_graphs import WTUMI_COMMAND, ProbeNode, create_unique_namespace, run_in_background, run_wtumi
from support.locomotion import FALCON_WEIGHTS
from support.mock_hardware import MockHardware, needs_g1
from wtumi_core import names
from wtumi_core.ros import conversions
from wtumi_core.ros.node import QOS_LATCHED, QOS_LATEST

pytestmark = pytest.mark.live


def test_legs_node_walks_only_while_arms_are_active(reference_data):
    namespace = create_unique_namespace()
    arguments = [
        f"namespace:={namespace}",
        "operator:=external",
        "legs:=true",
        f"legs_weights:={reference_data / FALCON_WEIGHTS}",
        "use_sim_time:=true",
    ]
    with run_in_background(*WTUMI_COMMAND, "run", "teleop", *arguments), ProbeNode(namespace) as probe:
        truth_messages = probe.collect_messages(String, names.GROUND_TRUTH_TOPIC, QOS_LATEST)

        def get_distance():
            return json.loads(truth_messages[-1].data)["carried_m"]

        velocity_publisher = probe.node.create_publisher(TwistStamped, names.VELOCITY_TOPIC, 1)
        hand_publisher = probe.node.create_publisher(PoseArray, names.HAND_COMMAND_TOPIC, 1)
        velocity = TwistStamped()
        velocity.twist.linear.x = 0.3
        probe.node.create_timer(0.05, lambda: velocity_publisher.publish(velocity))
        probe.wait_for_state("holding")
        hand_command = conversions.to_hands(conversions.to_stamp(0), np.array(probe.status["target"]))
        probe.node.create_timer(0.05, lambda: hand_publisher.publish(hand_command))
        probe.wait_until(lambda: truth_messages)
        assert get_distance() < 0.2

        assert probe.call_service("start").success
        joint_states = probe.collect_messages(JointState, names.JOINT_STATES_TOPIC, QOS_LATEST)
        probe.wait_until(lambda: get_distance() > 0.8 or probe.status["fault"], 30)
        assert probe.status["state"] == "active"
        assert len(joint_states[-1].effort) == 29
        assert np.abs([message.effort for message in joint_states]).max() > 5  # N m; the legs carry the robot


@needs_g1
def test_whole_body_graph_stands_and_balances_on_request_and_damps_on_sigint(tmp_path, reference_data):
    weights_path = reference_data / FALCON_WEIGHTS
    with MockHardware(tmp_path, options=["--whole-body"]) as hardware:
        probe = hardware.probe
        statuses = probe.collect_messages(String, names.BODY_STATE_TOPIC, QOS_LATCHED)

        def request_balance():
            response = probe.call_service("balance")
            hardware.spin_for(0.1)
            return response

        with hardware.run_graph("teleop", operator="external", control="whole_body", legs_weights=weights_path):
            probe.wait_until(lambda: "wtumi stand" in request_balance().message, 40)
            assert not hardware.robot_report["stiff"]

            assert run_wtumi("stand", "--namespace", hardware.namespace).stdout.startswith("standing")
            probe.wait_until(lambda: request_balance().success, 10)  # once the hoist has lowered the robot
            hardware.spin_for(1)
            assert json.loads(statuses[-1].data)["phase"] == "balancing"
            assert hardware.robot_report["stiff"]
        probe.wait_until(lambda: not hardware.robot_report["stiff"] and "is ending" in statuses[-1].data, 5)
        assert not hardware.robot_report["rejected"]
