"""The arm driver's limits, watchdog and weight ramp."""

import numpy as np
import pytest

from support.arm_status import make_control_status
from wtumi_core.kinematics import OPEN_POSTURE
from wtumi_core.signals import ControlStatus, JointCommand, State
from wtumi_g1.driver.arm_driver import ArmDriver

DT = 0.004  # s
# The columns of the array that `IdealArms.advance` returns.
POSITIONS = slice(14)
WEIGHT = 14


class IdealArms:
    """A driver, and arms that reach each of its commands within one step."""

    def __init__(self, rig, parameters):
        self.driver = ArmDriver(rig, parameters.driver, parameters.joint.max_joint_speed)
        self.positions = OPEN_POSTURE
        self._now = 0.0
        self._command = JointCommand(OPEN_POSTURE, rig.kp, rig.kd, np.zeros(14))

    def advance(self, duration, has_states=True, has_commands=True, is_blocked=False, **command_changes):
        """Step for `duration` (s), and return a row of positions and the weight for each command that was sent."""
        self._command = self._command._replace(**command_changes)
        rows = []
        for _ in range(round(duration / DT)):
            self._now += DT
            if has_states:
                self.driver.update_positions(self._now, self.positions)
            if has_commands:
                self.driver.accept_command(self._now, self._command)
            output = self.driver.step(self._now)
            if output is not None:
                rows.append([*output.position, self.driver.weight])
                if has_states and not is_blocked:
                    self.positions = output.position
        return np.array(rows).reshape(-1, 15)


@pytest.fixture
def arms(rig, parameters):
    return IdealArms(rig, parameters)


@pytest.fixture
def active_arms(arms):
    arms.driver.update_status(make_control_status(State.RAMPING), is_recent=True)
    arms.advance(2.1)
    arms.driver.update_status(make_control_status(State.ACTIVE, gripping=True), is_recent=True)
    return arms


def test_nothing_is_sent_before_recent_enable_at_measured_pose(arms):
    for status, is_recent in (
        (ControlStatus(), True),
        (make_control_status(State.ACTIVE), True),
        (make_control_status(State.RAMPING), False),
    ):
        arms.driver.update_status(status, is_recent)
        assert arms.advance(0.2).size == 0
    arms.driver.update_status(make_control_status(State.RAMPING), is_recent=True)
    assert arms.advance(0.2, position=np.zeros(14)).size == 0

    sent = arms.advance(2.5, position=OPEN_POSTURE)
    assert (sent[:, POSITIONS] == OPEN_POSTURE).all()
    assert sent[:, WEIGHT] == pytest.approx(np.minimum(DT * np.arange(625) / 2, 1), abs=0.011)


def test_speed_and_torque_are_limited(active_arms, rig, parameters):
    sent = active_arms.advance(0.2, position=OPEN_POSTURE + 2)
    assert np.diff(sent[:, POSITIONS], axis=0) == pytest.approx(parameters.joint.max_joint_speed * DT)

    targets = active_arms.advance(0.5, is_blocked=True, torque=np.full(14, 2.0))[-1, POSITIONS]
    torques = rig.kp * (targets - active_arms.positions) + 2
    assert torques == pytest.approx(np.tile(parameters.driver.max_torque, 2))


def test_speed_limit_holds_at_torque_limit_when_measured_positions_jump(active_arms, rig, parameters):
    segments = [active_arms.advance(0.5, is_blocked=True, position=OPEN_POSTURE + 1)[-1:]]
    for jump in (0.2, -0.2):  # as after late states: the external force eases, and then returns
        active_arms.positions = active_arms.positions + jump
        segments.append(active_arms.advance(0.1, is_blocked=True))
        torques = rig.kp * (segments[-1][-1, POSITIONS] - active_arms.positions)
        assert torques == pytest.approx(np.tile(parameters.driver.max_torque, 2))
    steps = np.abs(np.diff(np.concatenate(segments), axis=0))
    assert steps.max() == pytest.approx(parameters.joint.max_joint_speed * DT)


@pytest.mark.parametrize(
    ("fault", "kp_scale", "expected_reason"),
    [
        ({"has_commands": False}, 1, "joint commands stopped"),
        ({"has_states": False}, 1, "state stopped"),
        ({}, 10, "gains"),
    ],
)
def test_driver_holds_on_fault_and_resumes_only_from_held_command(active_arms, rig, fault, kp_scale, expected_reason):
    active_arms.advance(0.02, position=OPEN_POSTURE + 1)
    active_arms.advance(0.3, kp=kp_scale * rig.kp, **fault)
    status = active_arms.driver.get_robot_status(0)
    assert expected_reason in status.reason
    assert status.weight == 1
    assert np.abs(status.held - active_arms.positions).max() < 0.12

    active_arms.driver.update_status(make_control_status(State.HOLDING, gripping=True), is_recent=True)
    sent = active_arms.advance(0.3, kp=rig.kp, position=OPEN_POSTURE - 1)
    assert (sent[:, POSITIONS] == status.held).all()
    active_arms.advance(0.02, position=np.array(status.held))
    assert active_arms.driver.get_robot_status(0).held is None


def test_weight_ramps_down_only_after_load_is_released(active_arms):
    driver = active_arms.driver
    replayed_disable = make_control_status(State.RAMPING, enabled=False)
    status_of_restarted_node = ControlStatus()
    for status, is_recent in ((replayed_disable, False), (status_of_restarted_node, True)):
        driver.update_status(status, is_recent)
        assert (active_arms.advance(0.3)[:, WEIGHT] == 1).all()
    assert not driver.begin_shutdown()
    assert (active_arms.advance(0.3)[:, WEIGHT] == 1).all()

    driver.update_status(make_control_status(State.STOPPED), is_recent=True)
    assert not driver.begin_shutdown()

    driver.update_status(make_control_status(State.READY), is_recent=True)
    assert driver.begin_shutdown()
    weights = active_arms.advance(3)[:, WEIGHT]
    assert weights[-1] == 0
    assert len(weights) * DT == pytest.approx(2, abs=0.02)
