"""The G1's modes, battery, arm service and tick, as the monitor and `doctor` evaluate them. No DDS is needed."""

import dataclasses
import re

import pytest

from wtumi.doctor.robot_check import evaluate_monitor
from wtumi_g1.safety.monitor import SafetyMonitor
from wtumi_g1.safety.whole_body_monitor import WholeBodyMonitor
from wtumi_g1.unitree import lowlevel, network

PERIOD_S = 0.05


def make_service_list(arm_status):
    """Return a service list in the format of Unitree, where status 0 is on and 1 is off."""
    return [
        {"name": "ai_sport", "status": 0, "protect": 0},
        {"name": "g1_arm_example", "status": arm_status, "protect": 0},
    ]


class FakeRobot:
    """Feeds a monitor. An input that is None is not sent."""

    def __init__(self, monitor, **overrides):
        self.monitor = monitor
        self.now = 100.0
        self.inputs = {
            "tick_step": 50,
            "fsm": 500,
            "controller": "ai",
            "battery": 90,
            "service_reply": (0, make_service_list(1)),
        } | overrides
        self._state = lowlevel.make_zero_message(lowlevel.STATE_DTYPE)
        self._state["mode_machine"] = 5
        self._state["imu_state"]["quaternion"][0] = 1

    def advance(self, duration, **overrides):
        self.inputs |= overrides
        for _ in range(round(duration / PERIOD_S)):
            self.now += PERIOD_S
            self._send_inputs()

    def get_problem(self):
        return self.monitor.get_problem(self.now)

    def get_emergency_keys(self):
        return list(self.monitor.find_emergencies(self.now))

    def get_findings(self):
        return {finding.check: finding for finding in evaluate_monitor(self.monitor, self.now, 500.0)}

    def _send_inputs(self):
        monitor = self.monitor
        inputs = self.inputs
        monitor.handle_reply(self.now, network.GET_FSM_API_ID, 0, {"data": inputs["fsm"]})
        monitor.handle_reply(self.now, network.CHECK_MODE_API_ID, 0, {"name": inputs["controller"]})
        if inputs["battery"] is not None:
            monitor.battery.add_report(self.now, inputs["battery"])
        if monitor.arm_service and monitor.arm_service.is_request_due(self.now):
            monitor.arm_service.add_request(self.now)
            if inputs["service_reply"] is not None:
                monitor.arm_service.add_reply(self.now, *inputs["service_reply"])
        if inputs["tick_step"] is not None:
            self._state["tick"] += inputs["tick_step"]
            state = self._state.copy()
            state["crc"] = lowlevel.compute_crc(state)
            monitor.update_state(self.now, state)


@pytest.fixture
def make_robot(parameters):
    def create(settings=None, **inputs):
        robot = FakeRobot(SafetyMonitor(dataclasses.replace(parameters.g1, **settings or {}), 0.25), **inputs)
        robot.advance(PERIOD_S)
        return robot

    return create


def test_healthy_robot_has_no_problem_or_warning(make_robot):
    robot = make_robot()
    assert robot.get_problem() == ""
    assert robot.monitor.get_warnings(is_walking=True) == []
    statuses = {check: finding.status for check, finding in robot.get_findings().items()}
    assert statuses == {"robot": "ok", "battery": "ok", "arm service": "ok", "walking": "ok"}


@pytest.mark.parametrize("fsm", [0, 1, 2, 3, 702, 706, 801, 802])
def test_unsupported_mode_is_refused_with_remote_button_sequence(make_robot, fsm):
    robot = make_robot(fsm=fsm)
    assert re.search(r"L2\+B \(damping.*\), L2\+Up, then R1\+X", robot.get_problem())
    assert robot.get_emergency_keys() == [f"fsm {fsm}"]
    assert robot.get_findings()["robot"].status == "fail"


@pytest.mark.parametrize(("fsm", "expected_warning"), [(4, "does not balance"), (501, "leave the remote's sticks")])
def test_limited_mode_allows_arms_with_warning_and_no_walking(make_robot, fsm, expected_warning):
    robot = make_robot(fsm=fsm)
    assert robot.get_problem() == ""
    assert "does not walk" in robot.monitor.get_walking_problem()
    (warning,) = robot.monitor.get_warnings(is_walking=False)
    assert expected_warning in warning
    assert robot.get_findings()["walking"] == ("walking", "warn", warning)


@pytest.mark.parametrize(("percent", "expected_status"), [(30, "ok"), (29, "warn"), (25, "warn"), (24, "fail")])
def test_battery_finding_follows_thresholds(make_robot, percent, expected_status):
    robot = make_robot(battery=percent)
    finding = robot.get_findings()["battery"]
    assert finding.status == expected_status
    assert f"{percent}%" in finding.detail
    assert robot.get_emergency_keys() == (["battery low"] if expected_status == "fail" else [])


def test_single_low_battery_report_is_ignored(make_robot):
    robot = make_robot()
    robot.advance(PERIOD_S, battery=0)
    assert robot.get_problem() == ""
    robot.advance(0.5)
    assert "the battery is at 0%" in robot.get_problem()


@pytest.mark.parametrize("report", [None, 255])
def test_no_motion_begins_before_valid_battery_report(make_robot, report):
    robot = make_robot(battery=report)
    assert "no valid rt/lf/bmsstate" in robot.get_problem()
    assert robot.get_emergency_keys() == []  # a restarted driver that inherits a grip must not stop at once


def test_battery_report_timeout_is_emergency(make_robot):
    robot = make_robot()
    robot.advance(4.9, battery=None)
    assert robot.get_problem() == ""
    robot.advance(0.2)
    assert robot.get_emergency_keys() == ["battery unknown"]
    assert "no valid rt/lf/bmsstate" in robot.get_problem()


def test_link_outage_is_not_attributed_to_battery(make_robot):
    robot = make_robot()
    robot.advance(10, battery=None, tick_step=None)
    assert "check the cable" in robot.get_problem()
    assert robot.get_emergency_keys() == []
    assert list(robot.get_findings()) == ["robot"]
    robot.advance(PERIOD_S, tick_step=50)
    assert robot.get_emergency_keys() == []


def test_min_battery_0_runs_without_reports_and_warns(make_robot):
    robot = make_robot({"min_battery": 0}, battery=None)
    robot.advance(6)
    assert robot.get_problem() == ""
    assert robot.get_findings()["battery"].status == "warn"


@pytest.mark.parametrize(
    ("reply", "settings", "expected_status"),
    [
        ((0, make_service_list(0)), {}, "fail"),
        ((0, make_service_list(0)), {"allow_arm_service": True}, "warn"),
        ((0, make_service_list(1)[:1]), {}, "ok"),
        ((3203, None), {}, "warn"),
        ((0, ["g1_arm_example"]), {}, "warn"),
    ],
    ids=["running", "allowed", "not installed", "not implemented", "malformed"],
)
def test_only_running_arm_service_blocks_motion(make_robot, reply, settings, expected_status):
    robot = make_robot(settings, service_reply=reply)
    assert robot.get_findings()["arm service"].status == expected_status
    assert bool(robot.get_problem()) == (expected_status == "fail")
    assert robot.get_emergency_keys() == []


def test_turning_arm_service_off_needs_no_restart(make_robot):
    robot = make_robot(service_reply=(0, make_service_list(0)))
    robot.advance(1.1, service_reply=(0, make_service_list(1)))
    assert robot.get_problem() == ""


def test_unanswered_service_list_blocks_motion_only_until_its_timeout(make_robot):
    robot = make_robot(service_reply=None)
    assert "waiting for the service list" in robot.get_problem()
    robot.advance(2.1)
    assert robot.get_problem() == ""
    assert robot.get_findings()["arm service"].status == "warn"


def test_tick_may_repeat_briefly_but_not_past_timeout(make_robot):
    robot = make_robot()
    robot.advance(0.2, tick_step=0)
    assert robot.get_problem() == ""
    robot.advance(0.1)
    assert "tick is stuck at 50" in robot.get_problem()


@pytest.mark.parametrize(("policy_mode_machines", "expected_status"), [((5,), "ok"), ((15, 18), "fail"), ((), "fail")])
def test_whole_body_control_needs_policy_for_build(parameters, policy_mode_machines, expected_status):
    robot = FakeRobot(WholeBodyMonitor(parameters.g1, 0.25, policy_mode_machines), controller="")
    robot.advance(1.1)
    findings = robot.get_findings()
    assert findings["robot"].status == expected_status
    assert "arm service" not in findings


def test_state_with_wrong_crc_is_dropped(make_robot):
    robot = make_robot()
    state = robot.monitor.state.copy()
    state["tick"] += 1
    state["crc"] = lowlevel.compute_crc(state)
    state["motor_state"]["q"][20] += 1
    assert not robot.monitor.update_state(robot.now, state)
