"""Control of a simulated graph from outside: by the command line, and by an external operator's node."""

import importlib.util
import json
import signal
import subprocess

import numpy as np
import pytest
from geometry_msgs.msg import PoseArray, PoseStamped
from std_msgs.msg import String

from support.live_graphs import WTUMI_COMMAND, ProbeNode, create_unique_namespace, run_graph, run_wtumi
from wtumi_core import names
from wtumi_core.geometry import spread_hands
from wtumi_core.ros import conversions
from wtumi_planner.onnx.cache import prepare_onnx_models

pytestmark = pytest.mark.live


def send_command(namespace, command, expected_exit_status=0):
    """Run `wtumi COMMAND`, and return everything that it printed."""
    process = run_wtumi(command, "--namespace", namespace)
    assert process.returncode == expected_exit_status, process.stderr
    return process.stdout + process.stderr


def assert_ctrl_c_holds_grasp(namespace, probe):
    with subprocess.Popen([*WTUMI_COMMAND, "grasp", "--namespace", namespace]) as process:
        probe.wait_for_state("grasping")
        process.send_signal(signal.SIGINT)
    probe.wait_for_state("holding")
    assert process.returncode == 130
    assert probe.status["reason"] == "hold"


def test_control_commands_repeat_trials_without_relaunch(policy):
    prepare_onnx_models(policy)
    namespace = create_unique_namespace()
    with run_graph("deploy", namespace=namespace, trials=0, use_sim_time=True, speed=2), ProbeNode(namespace) as probe:
        truth_messages = probe.collect_messages(String, names.GROUND_TRUTH_TOPIC)

        def get_truth():
            return json.loads(truth_messages[-1].data)

        def wait_for_rotation(seed):
            probe.wait_until(
                lambda: truth_messages and get_truth()["seed"] == seed and get_truth()["rotation_deg"] > 30
            )

        probe.wait_for_state("holding")
        assert "grasp first" in send_command(namespace, "start", expected_exit_status=1)
        assert "already runs" in run_wtumi("run", "teleop", f"namespace:={namespace}").stderr
        assert_ctrl_c_holds_grasp(namespace, probe)
        send_command(namespace, "release")

        assert "grasped at" in send_command(namespace, "grasp")
        send_command(namespace, "start")
        wait_for_rotation(seed=1000)
        send_command(namespace, "hold")
        assert "release first" in send_command(namespace, "tare", expected_exit_status=1)
        hold_time = get_truth()["elapsed"]
        probe.wait_until(lambda: get_truth()["elapsed"] > hold_time + 4)
        assert get_truth()["sag_mm"] < 40
        assert len(get_truth()["touches"]) >= 2
        assert "ready" in send_command(namespace, "release")
        send_command(namespace, "tare")

        # The second trial has the next object. Its hold and release would repeat the checks above.
        assert "grasped at" in send_command(namespace, "grasp")
        send_command(namespace, "start")
        wait_for_rotation(seed=1001)


def test_external_operator_moves_hands_unless_frame_is_unknown():
    namespace = create_unique_namespace()
    with run_graph("teleop", namespace=namespace, operator="external"), ProbeNode(namespace) as probe:
        measured_poses = probe.collect_messages(PoseStamped, names.MEASURED_POSE_TOPIC.format("left"))
        publisher = probe.node.create_publisher(PoseArray, names.HAND_COMMAND_TOPIC, 1)
        probe.wait_for_state("holding")
        goal = spread_hands(np.array(probe.status["target"]), -0.08)
        message = conversions.to_hands(conversions.to_stamp(0), goal)
        probe.node.create_timer(0.02, lambda: publisher.publish(message))

        def has_reached_goal():
            position = conversions.from_pose(measured_poses[-1].pose)[:3]
            return np.allclose(position, goal[0, :3], atol=0.004)

        assert probe.call_service("start").success
        probe.wait_until(lambda: measured_poses and has_reached_goal())
        message.header.frame_id = "nowhere"
        probe.wait_for_state("holding")
        expected_phrase = "TF cannot place" if importlib.util.find_spec("tf2_ros") else "without tf2_ros"
        assert "nowhere" in probe.status["reason"]
        assert expected_phrase in probe.status["reason"]
