"""The reaction of the hardware graph to each fault during PICO teleoperation."""

import time

import numpy as np
import pytest
from geometry_msgs.msg import PoseArray
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from support.fault_injection import (
    HELD_BY_DRIVER,
    PAD_RECONNECT_DURATION_S,
    FaultCase,
    add_publisher,
    assert_safe_reaction,
    freeze_node,
    kill_node,
    make_hand_command,
    make_stamp,
    modify_headset,
    set_hardware_fault,
    step_clock,
)
from support.hardware_graph import assert_status
from support.mock_hardware import needs_g1, needs_pico
from wtumi.config import load_rig
from wtumi_core import names
from wtumi_core.ros import conversions
from wtumi_core.ros.node import QOS_LATCHED
from wtumi_core.signals import ControlStatus, JointCommand

pytestmark = [pytest.mark.live, needs_g1, needs_pico]
TIMEOUT_S = 0.25  # This is the default timeout of sensors and commands.
BAG_AGE_S = 600
LEFT_CONTROLLER_JUMP = np.array([[0.4, 0, 0, 0, 0, 0, 0], *[[0] * 7] * 3])
TACTILE_LOST = "stopped sending frames|force stopped"
ROBOT_STATE_LOST = f"({names.JOINT_STATES_TOPIC}|{names.IMU_TOPIC}|the robot's state) stopped arriving"
CLOCK_STEPPED = "clock jumped|stopped sending frames|stamped"


def make_joint_command(graph, age_s=0.0):
    """Return a command to the zero posture, with the rig's gains."""
    rig = load_rig()
    command = JointCommand(np.zeros(14), rig.kp, rig.kd, np.zeros(14))
    return conversions.to_joint_command(make_stamp(graph, age_s), command)


def make_old_joint_state(graph):
    return conversions.to_joint_state(make_stamp(graph, BAG_AGE_S), *np.ones((2, 29)))


def play_old_bag(graph, undo_stack):
    """Publish what `ros2 bag play` would, from a session that ended by disabling the arms."""
    old_status = ControlStatus("ramping", "disable", time.time() - BAG_AGE_S, target=[[0.0] * 7] * 2)
    status_message = conversions.to_json(vars(old_status))
    publisher = graph.probe.node.create_publisher(String, names.CONTROL_STATE_TOPIC, QOS_LATCHED)
    undo_stack.callback(graph.probe.node.destroy_publisher, publisher)
    add_publisher(JointState, names.JOINT_STATES_TOPIC, make_old_joint_state)(graph, undo_stack)
    graph.spin_for(0.1)
    graph.probe.statuses_to_ignore.append(status_message.data)
    publisher.publish(status_message)
    graph.spin_for(0.2)
    add_old_commands = add_publisher(
        JointState, names.JOINT_COMMAND_TOPIC, lambda graph: make_joint_command(graph, BAG_AGE_S)
    )
    add_old_commands(graph, undo_stack)
    return time.time()


def unplug_pad(pad):
    return set_hardware_fault("unplugged", pad, normal_value="", recovery_duration_s=PAD_RECONNECT_DURATION_S)


FAULT_CASES = {
    "freeze tactile": FaultCase(freeze_node("tactile"), TACTILE_LOST, TIMEOUT_S),
    "freeze force": FaultCase(freeze_node("force"), "force stopped", TIMEOUT_S),
    "freeze xr": FaultCase(freeze_node("xr"), "hand commands stopped", TIMEOUT_S),
    "freeze joint": FaultCase(freeze_node("joint"), "joint commands stopped", TIMEOUT_S, HELD_BY_DRIVER),
    "freeze g1": FaultCase(freeze_node("g1"), ROBOT_STATE_LOST, TIMEOUT_S),
    **{f"unplug {pad}": FaultCase(unplug_pad(pad), f"{pad} stopped|force stopped", TIMEOUT_S) for pad in names.PALMS},
    **{
        f"unplug {pad}": FaultCase(unplug_pad(pad), f"{pad} stopped", TIMEOUT_S)
        for pad in (names.CHEST, *names.FOREARMS)
    },
    "unplug robot": FaultCase(set_hardware_fault("unplugged", "robot", normal_value=""), ROBOT_STATE_LOST, TIMEOUT_S),
    "lose headset": FaultCase(modify_headset("is_sending", lambda _: False), "headset stopped", timeout_s=0.2),
    "NaN pose": FaultCase(modify_headset("poses", lambda poses: poses * np.nan), "no valid pose"),
    "controller jumps 0.4 m": FaultCase(
        modify_headset("poses", lambda poses: poses + LEFT_CONTROLLER_JUMP), "left controller jumped"
    ),
    "stop on controllers": FaultCase(
        modify_headset("buttons", lambda _: {"left_stick", "right_stick"}), "^stop$", expected_state="stopped"
    ),
    "stop on remote": FaultCase(
        set_hardware_fault("select", True, normal_value=False), "Select", expected_state="stopped"
    ),
    "hot motor": FaultCase(
        set_hardware_fault("temperature", 115, normal_value=40), "left_elbow_joint is hot", expected_state="stopped"
    ),
    "motor fault": FaultCase(
        set_hardware_fault("motor_fault", 4, normal_value=0), "fault 0x4", expected_state="stopped"
    ),
    "second hand command publisher": FaultCase(
        add_publisher(PoseArray, names.HAND_COMMAND_TOPIC, make_hand_command), "two nodes publish"
    ),
    "second joint command publisher": FaultCase(
        add_publisher(JointState, names.JOINT_COMMAND_TOPIC, make_joint_command), "two nodes"
    ),
    "plain text fault": FaultCase(
        add_publisher(String, names.FAULT_TOPIC, lambda _: String(data="door open")), "^door open$"
    ),
    "bag play": FaultCase(play_old_bag, "joint_command: ignored a message stamped|two nodes"),
    "clock forward": FaultCase(step_clock(+30), CLOCK_STEPPED),
    "clock back": FaultCase(step_clock(-30), CLOCK_STEPPED),
    "kill tactile": FaultCase(kill_node("tactile"), TACTILE_LOST, TIMEOUT_S),
    "kill g1": FaultCase(kill_node("g1"), ROBOT_STATE_LOST, TIMEOUT_S),
    "kill joint": FaultCase(kill_node("joint"), "joint commands stopped", TIMEOUT_S, HELD_BY_DRIVER),
    "kill xr": FaultCase(kill_node("xr"), "hand commands stopped", TIMEOUT_S),
}


@pytest.mark.parametrize("fault_name", FAULT_CASES)
def test_fault_in_teleoperation_stops_motion_and_keeps_load(open_graph, fault_name):
    assert_safe_reaction(open_graph, "pico", FAULT_CASES[fault_name])


def test_episode_ends_at_once_if_pad_is_missing(open_graph):
    graph = open_graph()
    graph.return_to_holding()
    graph.set_parameters(unplugged="chest")
    graph.spin_for(0.4)
    graph.send_command_and_wait("start")
    graph.probe.wait_until(lambda: graph.probe.status["state"] != "active", timeout=5)
    assert_status(graph.probe.status, "holding", "^chest stopped sending frames$")
    graph.set_parameters(unplugged="")
    graph.spin_for(PAD_RECONNECT_DURATION_S)
