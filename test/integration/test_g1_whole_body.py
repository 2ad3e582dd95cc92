"""Whole-body control of a mock G1 on a hoist: preconditions, rising, walking, and every transition to damping."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

pytest.importorskip("cyclonedds", reason="run: make g1")

from support.hoisted_robot import HoistedRobot
from support.locomotion import FALCON_CONFIG, FALCON_WEIGHTS, write_constant_network
from wtumi_core import names
from wtumi_core.errors import CommandRejectedError
from wtumi_g1.locomotion.policy import LocomotionPolicy
from wtumi_g1.unitree import lowlevel

KNEE = names.JOINTS.index("left_knee_joint")
FORWARD = (0.3, 0, 0)
TIMEOUT_CODE = 3104  # of a service request, in Unitree's SDK


@pytest.fixture(scope="module")
def falcon_policy(reference_data):
    return LocomotionPolicy(FALCON_CONFIG, reference_data / FALCON_WEIGHTS)


@pytest.fixture
def make_g1(rig, parameters, tmp_path):
    """A factory of robots whose policy has a constant output. They need no weights, and cannot balance."""

    def create(policy_output=0.0, **settings):
        policy = LocomotionPolicy(FALCON_CONFIG, write_constant_network(tmp_path, policy_output))
        return HoistedRobot(rig, parameters, policy, **settings)

    return create


@pytest.fixture
def g1(make_g1):
    return make_g1()


@pytest.fixture
def walking_g1(rig, parameters, falcon_policy):
    g1 = HoistedRobot(rig, parameters, falcon_policy).start_balancing()
    g1.send_request("start")
    g1.advance(0.5, velocity=FORWARD)
    assert (g1.phase, g1.arm_status.state) == ("balancing", "active")
    return g1


def set_field(*keys, to):
    """Return a `modify_state` function that overwrites the field at `keys`."""

    def modify_state(state):
        for key in keys[:-1]:
            state = state[key]
        state[keys[-1]] = to

    return modify_state


def set_tilt(angle):
    return set_field("imu_state", "quaternion", to=Rotation.from_rotvec([0, angle, 0]).as_quat(scalar_first=True))


def freeze_tick():
    """Return a `modify_state` function that repeats the first tick that it receives."""
    first_state = {}

    def modify_state(state):
        state["tick"] = first_state.setdefault("tick", int(state["tick"]))

    return modify_state


def assert_damping(commands):
    assert commands
    for command in commands:
        assert not command.kp.any()
        assert not command.torque.any()
        assert (command.kd == 8).all()


def assert_rejected(g1, service_name, expected_reason):
    status = g1.controller.status
    with pytest.raises(CommandRejectedError, match=expected_reason):
        g1.send_request(service_name)
    assert g1.controller.status is status


def test_nothing_is_sent_unless_no_other_controller_can_command_motors(g1):
    def assert_all_rejected(expected_reason):
        for service_name in names.WHOLE_BODY_SERVICES:
            assert_rejected(g1, service_name, expected_reason)

    assert not g1.advance(0.3, unplugged="robot")
    assert_all_rejected("check the cable")
    assert not g1.advance(0.5, unplugged="")
    assert_all_rejected("still listening")
    assert not g1.advance(1, fsm=500)
    assert_all_rejected(r"own controller \(ai\) is active")
    assert not g1.advance(0.3, fsm=-1)
    assert_rejected(g1, "enable", "wtumi stand")
    g1.send_competing_command()
    assert not g1.advance(0.9)
    assert_all_rejected("another program sends rt/lowcmd")
    g1.override_replies(TIMEOUT_CODE)
    assert not g1.advance(2.1)
    assert_all_rejected("motion_switcher answers with code 3104")


@pytest.mark.parametrize(
    ("modify_state", "expected_reason"),
    [
        (set_field("mode_machine", to=6), "locked waist"),
        (set_field("mode_machine", to=4), "29-joint"),
        (set_field("mode_machine", to=15), r"mode_machine is 15, and the legs file lists \[5\]"),
        (set_field("motor_state", "q", KNEE, to=-1), "left_knee_joint reads -1.00 rad"),
        (set_field("motor_state", "temperature", KNEE, to=80), "left_knee_joint is hot"),
    ],
)
def test_stand_is_rejected_for_robot_with_problem(g1, modify_state, expected_reason):
    g1.modify_state = modify_state
    assert not g1.advance(1.1)
    assert_rejected(g1, "stand", expected_reason)


@pytest.mark.parametrize("reply", ["", '{"form": "0"}', "not json"])
def test_reply_without_controller_name_is_not_debug_mode(g1, reply):
    g1.override_replies(0, reply)
    assert not g1.advance(1.1)
    assert_rejected(g1, "stand", "does not answer")


def test_rise_is_slow_and_balance_requires_steady_robot_on_its_feet(g1, parameters):
    g1.advance(1.1, hanging=True)
    assert_rejected(g1, "balance", "wtumi stand")

    g1.simulator.data.joint("left_hip_yaw_joint").qpos = 1.2
    g1.advance(0.02)
    initial_positions = lowlevel.get_positions(g1.controller.monitor.state)
    g1.controller.handle_request(g1.now, "stand")
    targets = np.array([command.position for command in g1.advance(4)])
    assert not g1.mock.rejected
    assert targets[0] == pytest.approx(initial_positions, abs=0.01)
    assert np.abs(np.diff(targets, axis=0)).max() / g1.period == pytest.approx(0.5, rel=0.02)
    assert targets[-1] == pytest.approx([*FALCON_CONFIG.stance, *parameters.g1.rest_posture], abs=1e-6)
    assert g1.phase == "standing"
    assert_rejected(g1, "balance", "lower the robot")

    g1.advance(1.2, hanging=False)
    for modify_state, reason in ((set_tilt(0.3), "tilted"), (set_field("imu_state", "gyroscope", 0, to=1), "swings")):
        g1.modify_state = modify_state
        assert g1.advance(0.04)
        assert_rejected(g1, "balance", reason)
    g1.modify_state = None

    for service_name, reason in (("enable", None), ("start", "hold first"), ("stop", "reset first"), ("reset", None)):
        g1.advance(0.04)
        g1.send_request(service_name)
        if reason:
            assert_rejected(g1, "balance", reason)
    g1.send_request("balance")
    assert g1.phase == "balancing"
    assert_rejected(g1, "stand", "wtumi damp")


def test_stop_damps_rising_robot(g1):
    g1.advance(1.1)
    g1.controller.handle_request(g1.now, "stand")
    g1.advance(0.5)
    g1.send_request("stop")
    assert_damping(g1.advance(0.1))
    assert_rejected(g1, "stand", "reset first")


def test_emergency_damps_rising_robot(g1):
    g1.advance(1.1, hanging=True)
    g1.controller.handle_request(g1.now, "stand")
    g1.advance(0.1)
    g1.advance(0.06, motor_fault=1)
    assert_damping(g1.advance(0.1))


def test_extreme_policy_output_stays_within_joint_and_torque_limits(make_g1):
    g1 = make_g1(policy_output=-50.0, max_leg_torque=(30, 30, 30, 139, 35, 35)).stand_up()
    positions = g1.simulator.get_joint_positions()
    g1.controller.handle_request(g1.now, "balance")
    command = g1.advance(0.02)[0]
    torques = command.kp * (command.position - positions)
    assert torques[:3] == pytest.approx([-30] * 3, abs=0.1)  # the left hip
    assert torques[names.WAIST_SLICE] == pytest.approx([-35] * 3, abs=0.1)
    assert command.position[3:6] == pytest.approx([-0.087267, -0.87267, -0.2618])  # the left knee and ankle


def test_nan_policy_output_damps(make_g1):
    g1 = make_g1(policy_output=float("nan")).stand_up()
    g1.controller.handle_request(g1.now, "balance")
    assert_damping(g1.advance(0.1))
    assert "not finite" in g1.controller.status.reason


def test_robot_holds_ball_and_walks_only_while_arms_are_active(rig, parameters, falcon_policy):
    g1 = HoistedRobot(rig, parameters, falcon_policy).start_balancing()

    def measure_distance(duration):
        start_x = g1.simulator.data.qpos[0]
        g1.advance(duration, velocity=(9, 0, 0))
        assert g1.is_upright
        assert g1.phase == "balancing"
        return g1.simulator.data.qpos[0] - start_x

    g1.period = 0.008
    g1.send_request("grasp")
    assert g1.arm_status.state == "grasped"
    assert abs(measure_distance(0.5)) < 0.03
    g1.send_request("start")
    assert 0.7 < measure_distance(3) < 3 * parameters.g1.max_velocity[0]
    g1.send_request("hold")
    measure_distance(1)
    assert abs(measure_distance(0.5)) < 0.03
    assert abs(g1.simulator.get_truth().sag_mm) < 30
    assert not g1.mock.rejected


def test_policy_runs_at_50_hz_and_is_reset_by_each_balance(walking_g1, falcon_policy, reference_data, monkeypatch):
    g1 = walking_g1
    g1.advance(1.5, velocity=(0, 0, 0.5))
    g1.send_request("damp")
    g1.send_request("reset")
    g1.advance(1)
    g1.stand_up()

    calls = []
    original_step = falcon_policy.step

    def record_step(*inputs):
        command = original_step(*inputs)
        calls.append((inputs, command))
        return command

    monkeypatch.setattr(falcon_policy, "step", record_step)
    g1.period = 0.004
    g1.controller.handle_request(g1.now, "balance")
    g1.advance(0.4)

    assert len(calls) == 20
    new_policy = LocomotionPolicy(FALCON_CONFIG, reference_data / FALCON_WEIGHTS)
    for inputs, command in calls:
        assert (new_policy.step(*inputs).position == command.position).all()


@pytest.mark.parametrize(
    ("inject_fault", "expected_arm_state"),
    [
        (lambda g1: g1.send_request("stop"), "stopped"),
        (lambda g1: g1.advance(0.02, temperature=110), "stopped"),
        (lambda g1: g1.advance(0.02, motor_fault=1), "stopped"),
        (lambda g1: setattr(g1, "is_joint_node_running", False), "active"),
    ],
    ids=["stop", "max_temperature", "arm motor fault", "joint node crash"],
)
def test_fault_ends_walking_and_keeps_balance_and_arm_targets(walking_g1, inject_fault, expected_arm_state):
    g1 = walking_g1
    arm_targets = g1.sent_commands[-1].position[names.ARM_SLICE]
    inject_fault(g1)
    g1.advance(1.5, velocity=FORWARD)
    base_position = g1.simulator.data.qpos[:2].copy()
    commands = g1.advance(0.5, velocity=FORWARD)
    assert (g1.phase, g1.arm_status.state) == ("balancing", expected_arm_state)
    assert g1.is_upright
    assert g1.simulator.data.qpos[:2] == pytest.approx(base_position, abs=0.03)
    assert commands[-1].position[names.ARM_SLICE] == pytest.approx(arm_targets, abs=0.01)


def test_draining_battery_first_stops_and_then_damps(walking_g1):
    g1 = walking_g1
    g1.advance(1.5, velocity=FORWARD, battery=24)
    assert (g1.phase, g1.arm_status.state) == ("balancing", "stopped")
    assert g1.is_upright
    assert_damping(g1.advance(0.8, battery=19)[-1:])
    assert "under damping_battery" in g1.controller.status.reason
    g1.send_request("reset")
    assert_rejected(g1, "stand", "the battery is at 19%")


def test_missing_battery_reports_stop_but_never_damp(g1):
    g1.stand_up()
    g1.advance(5.2, battery=-1)
    assert (g1.phase, g1.arm_status.state) == ("standing", "stopped")
    assert "rt/lf/bmsstate" in g1.arm_status.reason
    assert ("robot_state", 1003) not in g1.mock.request_counts


def test_short_outage_keeps_balance_and_arm_targets(walking_g1):
    g1 = walking_g1
    arm_targets = g1.sent_commands[-1].position[names.ARM_SLICE]
    commands = g1.advance(0.16, unplugged="robot") + g1.advance(1, unplugged="")
    assert g1.is_upright
    assert (g1.phase, g1.arm_status.state) == ("balancing", "active")
    assert max(np.abs(command.position[names.ARM_SLICE] - arm_targets).max() for command in commands) < 0.03


@pytest.mark.parametrize(
    ("modify_state", "max_reaction_time", "expected_reason"),
    [
        (set_field("wireless_remote", 2, to=8), 0.02, "Select"),
        (set_field("motor_state", "motorstate", KNEE, to=4), 0.04, "left_knee_joint reports fault"),
        (set_field("motor_state", "temperature", 20, to=(40, 120)), 0.04, "is hot"),
        (set_field("motor_state", "dq", KNEE, to=-21), 0.04, "left_knee_joint moves at 21"),
        (set_field("imu_state", "gyroscope", 1, to=-7), 0.04, "pelvis turns"),
        (set_tilt(1.1), 0.04, "tilted by 63"),
        (set_field("imu_state", "gyroscope", 0, to=np.nan), 0.3, "wrong CRC or an invalid number"),
        (set_field("imu_state", "quaternion", to=0), 0.3, "wrong CRC or an invalid number"),
        (freeze_tick(), 0.32, "no valid rt/lowstate"),
    ],
)
def test_dangerous_state_damps_and_damping_latches(g1, modify_state, max_reaction_time, expected_reason):
    g1.stand_up()
    g1.send_request("enable")
    g1.modify_state = modify_state
    assert_damping(g1.advance(max_reaction_time)[-1:])
    assert expected_reason in g1.controller.status.reason

    g1.modify_state = None
    assert_damping(g1.advance(0.3))
    assert g1.arm_status.state == "stopped"
    assert_rejected(g1, "stand", "reset first")
    g1.send_request("reset")
    assert g1.arm_status.state == "disabled"
    assert_damping(g1.advance(0.1))


@pytest.mark.parametrize("event", ["push", "cable", "stall", "shutdown"])
def test_walking_robot_is_damped(walking_g1, event):
    g1 = walking_g1
    if event == "push":
        g1.simulator.data.body("torso_link").xfrc_applied[0] = 400
        g1.advance(1, until=lambda: g1.phase == "damping")
    elif event == "cable":
        g1.advance(0.3, unplugged="robot")
    elif event == "stall":
        g1.advance(0.3, is_stalled=True)
    else:
        g1.controller.begin_shutdown(g1.now)
    assert_damping(g1.advance(0.2, unplugged=""))
    assert not g1.mock.stiff
    assert g1.driver.weight == 0


def test_builtin_controller_ends_commands_until_select_damps(walking_g1):
    g1 = walking_g1
    g1.advance(0.3, fsm=1)
    assert not g1.advance(1.5, fsm=-1)
    assert (g1.phase, g1.arm_status.state) == ("off", "stopped")
    assert_damping(g1.advance(0.1, select=True))


def test_damping_is_sent_once_competing_publisher_has_timed_out(walking_g1):
    g1 = walking_g1
    g1.send_competing_command()
    g1.advance(0.04)
    assert not g1.advance(0.9)
    assert_damping(g1.advance(0.3))
    assert not g1.mock.stiff


@pytest.mark.parametrize("has_rebooted", [False, True])
def test_damping_precedes_switcher_timeout_and_resumes_unless_robot_rebooted(g1, has_rebooted):
    g1.stand_up()
    g1.override_replies(TIMEOUT_CODE)
    assert_damping(g1.advance(2.1)[-10:])
    assert not g1.advance(0.3, unplugged="robot")
    assert_rejected(g1, "damp", "motion_switcher")

    g1.restore_replies()
    if has_rebooted:
        g1.mock.boot_time = g1.now
        assert not g1.advance(0.5, unplugged="")
    else:
        assert_damping(g1.advance(0.5, unplugged=""))


def test_restarted_controller_sends_nothing_before_request(g1):
    g1.stand_up()
    g1.restart_controllers()
    assert not g1.advance(1.5)
    assert g1.mock.stiff
    g1.send_request("damp")
    assert not g1.mock.stiff


@pytest.mark.parametrize("defect", ["crc", "mode_machine", "mode", "controller"])
def test_mock_rejects_invalid_lowcmd_message(g1, defect):
    command = lowlevel.DAMPING_COMMAND._replace(kp=np.ones(29))
    message = lowlevel.make_body_message(command, mode_machine=4 if defect == "mode_machine" else 5)
    if defect == "mode":
        message["motor_cmd"]["mode"][KNEE] = 0
        message["crc"] = lowlevel.compute_crc(message)
    elif defect == "crc":
        message["crc"] ^= 1
    g1.client.send_command(message)
    g1.advance(0.02, fsm=500 if defect == "controller" else -1)
    assert g1.mock.rejected == {defect: 1}
    assert not g1.mock.stiff
