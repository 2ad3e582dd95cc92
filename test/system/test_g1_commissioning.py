"""The first steps with a G1, on mock hardware: `doctor`, a policy in shadow mode, and a slowed replay."""

import json
import shutil
import socket

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PoseArray
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory

from support.live_graphs import run_wtumi
from support.mock_hardware import TEST_DOMAIN, MockHardware, needs_g1
from wtumi_core import names
from wtumi_core.errors import WtumiError
from wtumi_core.ros.conversions import from_plan
from wtumi_core.ros.node import QOS_LATEST
from wtumi_core.signals import PLAN_PERIOD_S
from wtumi_data.episodes.loader import read_episodes
from wtumi_planner.onnx.cache import prepare_onnx_models

pytestmark = [pytest.mark.live, needs_g1]
SEED = 90_200


@pytest.fixture(scope="module")
def hardware(tmp_path_factory):
    with MockHardware(tmp_path_factory.mktemp("hardware"), seed=SEED) as hardware:
        yield hardware


def test_policy_from_simulation_needs_from_sim(hardware):
    with pytest.raises(WtumiError, match=r"has origin sim.*from_sim:=true"):
        hardware.build_node_parameters("deploy")
    assert not {"trials", "sim", "operator"} & set(hardware.build_node_parameters("deploy", from_sim=True))


def test_palm_without_force_calibration_needs_uncalibrated(hardware, tmp_path):
    devices = shutil.copytree(hardware.devices, tmp_path / "devices", symlinks=True)
    (devices / "sensors/stand-in-right_palm.force.json").unlink()
    with pytest.raises(WtumiError, match="calibrate force --pad right_palm"):
        hardware.build_node_parameters("teleop", operator="external", devices=devices)
    assert hardware.build_node_parameters("teleop", operator="external", devices=devices, uncalibrated=True)


def test_mock_pads_are_rejected_with_real_robot(hardware, monkeypatch):
    monkeypatch.setattr(socket, "if_nameindex", lambda: [(1, "imagined0")])
    with pytest.raises(WtumiError, match="are stand-ins"):
        hardware.build_node_parameters("teleop", operator="external", interface="imagined0")


def test_doctor_reports_each_injected_fault(hardware, tmp_path):
    config_path = tmp_path / "no headset.yaml"
    config_path.write_text(f"xr: {{service_port: {20_000 + TEST_DOMAIN}}}")
    options = ["--devices", hardware.devices, "--interface", "lo", "--domain", TEST_DOMAIN, "--config", config_path]
    hardware.set_parameters(unplugged="chest", motor_fault=2, arm_service=True, battery=12)
    try:
        process = run_wtumi("doctor", *options, "--json")
    finally:
        hardware.set_parameters(unplugged="", motor_fault=0, arm_service=False, battery=90)
    assert process.returncode == 1
    checks = json.loads(process.stdout)["checks"]
    (headset_detail,) = (check["detail"] for check in checks if check["check"] == "headset")
    assert "Send are ticked" in headset_detail or "make pico" in headset_detail
    failures = {check["check"]: check["detail"] for check in checks if check["status"] == "fail"}
    failures.pop("processor", None)  # This check reports this machine's load, and has tests of its own.
    assert list(failures) == ["chest", "robot", "battery", "arm service"]
    assert "plug the sensor in" in failures["chest"]
    assert "left_elbow_joint reports fault" in failures["robot"]


def test_g1_node_reports_torques_battery_and_missing_balance(hardware):
    joint_states = hardware.probe.collect_messages(JointState, names.JOINT_STATES_TOPIC, QOS_LATEST)
    diagnostics = hardware.probe.collect_messages(DiagnosticArray, "/diagnostics")

    def find_balance_warning():
        statuses = (status for message in diagnostics for status in message.status)
        g1_statuses = (status for status in statuses if status.name == f"/{hardware.namespace}/g1")
        return next((status for status in g1_statuses if "does not balance in FSM state 4" in status.message), None)

    hardware.set_parameters(fsm=4, battery=77)
    try:
        with hardware.run_graph("teleop", operator="external"):
            hardware.probe.wait_until(lambda: joint_states and find_balance_warning(), timeout=40)
    finally:
        hardware.set_parameters(fsm=500, battery=90)
    status = find_balance_warning()
    assert status.level == DiagnosticStatus.WARN
    assert {entry.key: entry.value for entry in status.values}["battery_percent"] == "77"
    torques_nm = dict(zip(joint_states[-1].name, joint_states[-1].effort, strict=True))
    assert -3 < torques_nm["left_elbow_joint"] < -0.3  # The elbow supports the forearm.


def test_policy_in_shadow_mode_plans_without_commanding_robot(hardware, policy):
    prepare_onnx_models(policy)
    probe = hardware.probe
    plans = probe.collect_messages(JointTrajectory, names.PLAN_TOPIC)
    hand_commands = probe.collect_messages(PoseArray, names.HAND_COMMAND_TOPIC)

    def has_planned():
        # The start is rejected until the nodes have discovered each other, and again once it has been accepted.
        probe.call_service("start")
        probe.spin_for(0.3)
        return len(plans) > 10 and hand_commands

    with hardware.run_graph("deploy", shadow=True):
        probe.wait_until(has_planned, timeout=40)
        assert "nothing moves" in probe.call_service("grasp").message
        assert probe.node.count_publishers(names.JOINT_COMMAND_TOPIC) == 0
    report = hardware.robot_report
    assert report["weight"] == 0
    assert report["largest_step"] == 0
    assert not report["rejected"]


def read_first_joint_torques(bag):
    with AnyReader([bag], default_typestore=get_typestore(Stores.ROS2_JAZZY)) as reader:
        topic = f"/{names.JOINT_STATES_TOPIC}"
        connections = [connection for connection in reader.connections if connection.topic == topic]
        connection, _, data = next(reader.messages(connections))
        return reader.deserialize(data, connection.msgtype).effort


def test_slowed_replay_waits_for_enable_and_follows_pace(hardware, tmp_path, wtumi):
    bag = tmp_path / "bag"
    wtumi("collect", "--episodes", 1, "--seed", SEED, "-o", bag)
    targets = list(read_episodes([bag]))[-1].frames.targets
    torques_nm = read_first_joint_torques(bag)
    assert len(torques_nm) == 29
    assert np.abs(torques_nm[names.ARM_SLICE]).max() > 1  # The arms squeeze the ball.
    with pytest.raises(WtumiError, match="has origin sim"):
        hardware.build_node_parameters("replay", source=bag)

    probe = hardware.probe
    with hardware.run_graph("replay", source=bag, from_sim=True, pace=0.5):
        plans = probe.collect_messages(JointTrajectory, names.PLAN_TOPIC)
        probe.wait_for_state("disabled")
        probe.wait_until(lambda: "enable first" in probe.call_service("grasp").message)
        probe.spin_for(0.5)
        assert hardware.robot_report["weight"] == 0
        for command, expected_state in (("enable", "holding"), ("grasp", "grasped"), ("start", "active")):
            assert hardware.send_command_and_wait(command) == expected_state
        probe.wait_until(lambda: hardware.ground_truth["elapsed"] > 4 or probe.status["state"] != "active")
        # At half speed, every second pose of a plan is a recorded target.
        plan = from_plan(plans[-1])
        step = round((plan.stamp - probe.status["stamp"]) / PLAN_PERIOD_S) + 1
        assert np.abs(plan.poses[step % 2 :: 2] - targets[(step + 1) // 2 :][:10]).max() < 1e-6
        assert hardware.ground_truth["rotation_deg"] > 10
        assert hardware.ground_truth["sag_mm"] < 60
    probe.spin_for(0.1)
    assert hardware.robot_report["weight"] == 1  # The arms still hold the ball after Ctrl-C.
    assert not hardware.robot_report["rejected"]
