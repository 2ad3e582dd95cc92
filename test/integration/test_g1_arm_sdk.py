"""Control through `rt/arm_sdk`, against the mock G1 over Cyclone DDS."""

import dataclasses

import numpy as np
import pytest

pytest.importorskip("cyclonedds", reason="run: make g1")

from support.arm_status import make_control_status
from support.mock_hardware import open_lockstep_domain
from wtumi_core import names
from wtumi_core.signals import JointCommand, State
from wtumi_g1.control.arm_sdk import ArmSdkController
from wtumi_g1.control.command_journal import CommandJournal
from wtumi_g1.driver.arm_driver import ArmDriver
from wtumi_g1.unitree import lowlevel
from wtumi_g1.unitree.dds_client import UnitreeClient
from wtumi_sim.mock.g1 import NO_FAULTS, MockG1
from wtumi_sim.scene import TIMESTEP_S
from wtumi_sim.simulator import Simulator

DT = 0.004  # s
FORWARD = [0.2, 0, 0]
ZERO_VELOCITY = [0, 0, 0]


class LockstepRobot:
    """The controller and the mock G1, both stepped on the simulator's clock."""

    def __init__(self, rig, parameters):
        self._rig = rig
        self._parameters = parameters
        self.simulator = Simulator(rig, 90_000)
        with open_lockstep_domain() as domain:
            self.mock = MockG1(self.simulator, domain)
            # By the name of the locomotion service. The mock offers only "sport".
            self.clients = {name: UnitreeClient("lo", domain, name, sends_commands=True) for name in ("sport", "loco")}
        self.journal = CommandJournal("lo", domain)

    @property
    def status(self):
        return self.driver.get_robot_status(0)

    def reset(self):
        """Remove the faults, the counts and the unread messages of an earlier test."""
        self.mock.exchange_messages()
        self.mock.faults = NO_FAULTS
        self.mock.weight = 0.0
        self.mock.rejected.clear()
        self.mock.request_counts.clear()
        empty_message = lowlevel.make_zero_message(lowlevel.COMMAND_DTYPE)
        self.journal.write_entry(empty_message, False, lowlevel.make_zero_message(lowlevel.STATE_DTYPE))
        for client in self.clients.values():
            client.detect_competing_publisher()
        self.restart_controller()

    def restart_controller(self, **setting_overrides):
        driver_settings = dataclasses.replace(self._parameters.driver, ramp_time=0.5)
        settings = dataclasses.replace(self._parameters.g1, **setting_overrides)
        client = self.clients[settings.loco_service]
        self.driver = ArmDriver(self._rig, driver_settings, max_joint_speed=4.0)
        self.controller = ArmSdkController(client, settings, 0.25, self._rig, self.driver, self.journal)
        self.command = None
        self.advance(0.4)

    def enable_arms(self):
        positions = self.simulator.get_joint_positions()[names.ARM_SLICE]
        self.command = JointCommand(positions, self._rig.kp, self._rig.kd, np.zeros(14))
        self.driver.update_status(make_control_status(State.RAMPING), is_recent=True)
        self.advance(0.6)
        self.driver.update_status(make_control_status(State.ACTIVE, gripping=True), is_recent=True)

    def make_message(self, weight):
        return lowlevel.make_arm_message(self.command, weight, np.zeros(3), waist_gains=(300, 3), mode_machine=5)

    def advance(self, duration, velocity=None, **faults):
        """Simulate for `duration` (s). `velocity` is commanded in every step, and `faults` persist in the mock."""
        self.mock.faults = dataclasses.replace(self.mock.faults, **faults)
        for _ in range(round(duration / DT)):
            for _ in range(round(DT / TIMESTEP_S)):
                self.simulator.step()
            self.mock.exchange_messages()
            now = self.simulator.time
            state = self.controller.read_state(now)
            if state is not None:
                self.driver.update_positions(now, lowlevel.get_positions(state)[names.ARM_SLICE])
            if self.command:
                self.driver.accept_command(now, self.command)
            if velocity:
                self.controller.velocity_filter.set_target_velocity(now, np.array(velocity))
            self.controller.send_command(now)


@pytest.fixture(scope="module")
def shared_g1(rig, parameters):
    g1 = LockstepRobot(rig, parameters)
    yield g1
    g1.journal.close()


@pytest.fixture
def g1(shared_g1):
    shared_g1.reset()
    return shared_g1


@pytest.mark.parametrize("invalid_field", ["crc", "mode_machine", "mode"])
def test_mock_accepts_controller_commands_and_rejects_invalid_message(g1, invalid_field):
    g1.enable_arms()
    assert g1.mock.weight == 1
    assert not g1.mock.rejected
    waist_positions = g1.simulator.data.qpos[:3]
    assert np.abs(waist_positions).max() < 0.02

    message = g1.make_message(weight=0.5)
    struct = message["motor_cmd"] if invalid_field == "mode" else message
    struct[invalid_field] = 0
    if invalid_field != "crc":
        message["crc"] = lowlevel.compute_crc(message)
    g1.clients["sport"].send_command(message)
    g1.mock.exchange_messages()
    assert g1.mock.weight == 1
    assert g1.mock.rejected == {invalid_field: 1}


@pytest.mark.parametrize(
    ("faults", "settings", "expected_problem"),
    [
        ({"fsm": -1}, {}, "debug mode"),
        ({"fsm": 1}, {}, "FSM state 1"),
        ({"fsm": 802}, {}, "R1+X"),
        ({"arm_service": True}, {}, "g1_arm_example is running"),
        ({"battery": 24}, {}, "the battery is at 24%"),
        ({"stuck_tick": True}, {}, "tick is stuck"),
        ({"temperature": 110}, {}, "left_elbow_joint is hot"),
        ({"unplugged": "robot"}, {}, "check the cable"),
        ({}, {"mode_machines": (15,)}, "mode_machine is 5"),
        ({}, {"loco_service": "loco"}, "3102"),
    ],
)
def test_robot_with_problem_receives_no_command(g1, faults, settings, expected_problem):
    g1.advance(0.1, **faults)
    g1.restart_controller(**settings)
    g1.enable_arms()
    assert expected_problem in g1.driver.problem
    assert g1.mock.weight == 0
    assert not g1.mock.rejected


def test_competing_publisher_stops_arms_and_blocks_motion(g1):
    g1.enable_arms()
    g1.clients["loco"].send_command(g1.make_message(weight=1))
    g1.advance(0.05)
    assert g1.status.stops == 1
    assert "another program sends rt/arm_sdk" in g1.driver.problem


def test_stop_button_ends_walking_and_keeps_arms(g1):
    g1.enable_arms()
    g1.advance(0.3, velocity=FORWARD)
    assert g1.mock.velocity == FORWARD
    assert not g1.controller.monitor.get_walking_problem()
    g1.advance(0.02, velocity=FORWARD, select=True)
    assert g1.mock.velocity == ZERO_VELOCITY
    assert g1.mock.weight == 1


def test_run_mode_stops_arms_and_is_reported_as_walking_problem(g1):
    g1.enable_arms()
    g1.advance(0.3, fsm=802)
    assert list(g1.mock.rejected) == ["fsm"]
    assert g1.status.stops == 1
    assert "does not walk in FSM state 802" in g1.controller.monitor.get_walking_problem()


@pytest.mark.parametrize(
    ("settings", "expected_velocity"), [({}, ZERO_VELOCITY), ({"walking_states": (500, 501)}, FORWARD)]
)
def test_fsm_501_receives_velocity_only_if_configured(g1, settings, expected_velocity):
    g1.advance(0.02, fsm=501)
    g1.restart_controller(**settings)
    g1.enable_arms()
    g1.advance(0.2, velocity=FORWARD)
    assert g1.mock.weight == 1
    assert g1.mock.velocity == expected_velocity


def test_build_18_is_accepted_and_echoed_in_commands(g1):
    g1.advance(0.02, mode_machine=18)
    g1.enable_arms()
    assert g1.mock.weight == 1
    assert not g1.mock.rejected


def test_only_read_only_requests_are_sent_without_velocity(g1):
    g1.enable_arms()
    # API 1003 lists services on robot_state, but would turn the controller off on motion_switcher.
    assert set(g1.mock.request_counts) == {("sport", 7001), ("motion_switcher", 1001), ("robot_state", 1003)}


def test_low_battery_ends_walking_and_keeps_grip(g1):
    g1.enable_arms()
    g1.advance(0.2, velocity=FORWARD)
    assert g1.mock.velocity == FORWARD
    g1.advance(0.7, velocity=FORWARD, battery=5)
    assert "the battery is at 5%" in g1.status.reason
    assert g1.status.stops == 1
    assert g1.status.gripping
    assert g1.mock.weight == 1
    assert g1.mock.velocity == ZERO_VELOCITY


def test_stuck_tick_holds_arms_and_ends_walking(g1):
    g1.enable_arms()
    g1.advance(0.2, velocity=FORWARD)
    g1.advance(0.3, velocity=FORWARD, stuck_tick=True)
    assert "tick is stuck" in g1.driver.problem
    assert not g1.driver.is_following
    assert g1.mock.velocity == ZERO_VELOCITY
    g1.advance(0.1, velocity=FORWARD, stuck_tick=False)
    assert not g1.driver.is_following
    assert g1.mock.velocity == ZERO_VELOCITY


def test_damping_by_remote_releases_control(g1):
    g1.enable_arms()
    g1.advance(0.3, fsm=1)
    assert g1.mock.weight == 0
    assert g1.status.stops == 1
    assert g1.driver.command is None


@pytest.mark.parametrize(
    ("event", "is_command_active"), [("none", True), ("push", True), ("arms reset", False), ("reboot", False)]
)
@pytest.mark.parametrize("outage", ["cable", "crash"])
def test_command_survives_outage_only_if_motors_still_execute_it(g1, outage, event, is_command_active):
    unsent_weight = -1
    g1.simulator.command_arms(JointCommand(*np.zeros((4, 14))), weight=0)
    g1.advance(1)
    g1.enable_arms()
    left_elbow_offset = -0.6 * np.eye(14)[3]
    held_command = g1.command._replace(position=g1.command.position + left_elbow_offset)
    g1.command = held_command
    g1.advance(0.6)

    if event == "arms reset":
        g1.advance(0.1, unplugged="robot")
        g1.simulator.command_arms(held_command, weight=0)
    elif event == "push":
        g1.simulator.data.joint("left_wrist_pitch_joint").qfrc_applied = 4.9
    g1.advance(1, unplugged="robot")
    if event == "reboot":
        g1.mock.boot_time = g1.simulator.time

    g1.mock.faults = dataclasses.replace(g1.mock.faults, unplugged="")
    g1.mock.weight = unsent_weight
    if outage == "crash":
        g1.restart_controller()
    else:
        g1.advance(0.1)
    g1.simulator.data.qfrc_applied[:] = 0

    expected_weight = 1 if is_command_active else 0
    assert g1.status.weight == expected_weight
    assert g1.status.gripping == is_command_active
    assert g1.status.held == (pytest.approx(held_command.position, abs=1e-6) if is_command_active else None)
    assert g1.status.stops == (1 if outage == "cable" and not is_command_active else 0)
    # A restarted driver sends nothing before an enable.
    assert g1.mock.weight == (unsent_weight if outage == "crash" else expected_weight)
