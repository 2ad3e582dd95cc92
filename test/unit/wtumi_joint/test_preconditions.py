"""The conditions under which each control service is accepted."""

import dataclasses

import pytest

from support.compliant_arms import DT
from wtumi_core.errors import CommandRejectedError
from wtumi_core.kinematics import OPEN_POSTURE
from wtumi_core.signals import RobotStatus, State


@pytest.mark.parametrize("service", ["ready", "grasp", "start", "release"])
def test_disabled_arms_reject_motion(arms, service):
    with pytest.raises(CommandRejectedError, match="enable first"):
        arms.send_request(service)


def test_only_release_opens_grip(gripping_arms):
    gripping_arms.run_services("hold")
    for service in ("ready", "grasp", "enable"):
        with pytest.raises(CommandRejectedError):
            gripping_arms.send_request(service)
    gripping_arms.run_services("release")
    assert gripping_arms.status.state == State.READY
    assert not gripping_arms.status.gripping


def test_policy_starts_only_from_successful_grasp(make_arms, ready_positions):
    arms = make_arms(initial_positions=ready_positions, start_needs_grasp=True)
    for services in (["enable", "ready"], ["grasp"]):
        arms.run_services(*services)
        with pytest.raises(CommandRejectedError, match="grasp first"):
            arms.send_request("start")
    arms.run_services("release")
    arms.place_object()
    arms.run_services("grasp", "start", "hold", "start", "release")
    with pytest.raises(CommandRejectedError, match="grasp first"):
        arms.send_request("start")


def test_grasp_outside_workspace_is_rejected(make_arms):
    arms = make_arms({"workspace": (0, -0.6, 0, 0.3, 0.6, 0.6)})
    arms.run_services("enable")
    with pytest.raises(CommandRejectedError, match="outside the workspace"):
        arms.send_request("grasp")


def test_hot_motor_rejects_enable(arms):
    arms.controller.update_robot_status(arms.now, RobotStatus(arms.now, problem="the motors are hot"))
    with pytest.raises(CommandRejectedError, match="hot"):
        arms.send_request("enable")


def test_hot_motor_allows_release(gripping_arms):
    arms = gripping_arms
    arms.controller.update_robot_status(arms.now, RobotStatus(arms.now, weight=1, problem="hot"))
    arms.run_services("stop", "reset")
    with pytest.raises(CommandRejectedError, match="hot"):
        arms.send_request("start")
    arms.run_services("release")
    assert arms.status.state == State.READY


def test_hot_motor_allows_restarted_controller_to_release_earlier_grip(arms):
    held_positions = (OPEN_POSTURE + 0.1).tolist()
    robot_status = RobotStatus(arms.now, weight=1, held=held_positions, gripping=True, problem="hot")
    arms.controller.update_robot_status(arms.now, robot_status)
    arms.run_services("enable")
    assert (arms.run_for(0.02) == held_positions).all()
    assert arms.status.gripping
    arms.controller.update_robot_status(arms.now, dataclasses.replace(robot_status, held=None))
    arms.run_for(DT)
    arms.run_services("release")
    assert not arms.status.gripping
