"""Sensor timeouts, blocked arms and the bounds on the squeeze."""

import numpy as np
import pytest

from support.compliant_arms import DT, OBJECT_STIFFNESS_N_M
from wtumi_core.errors import CommandRejectedError
from wtumi_core.geometry import compute_max_pose_error, spread_hands
from wtumi_core.signals import State


def test_joint_state_timeout_holds_arms_and_rejects_start(gripping_arms):
    gripping_arms.are_sensors_on = False
    gripping_arms.run_for(0.3, gripping_arms.commanded_poses)
    assert gripping_arms.status.reason == "joint_states stopped arriving"
    with pytest.raises(CommandRejectedError, match="no recent message on joint_states"):
        gripping_arms.send_request("start")


def test_release_stops_at_obstacle_behind_palms(gripping_arms, parameters):
    arms = gripping_arms
    arms.run_services("hold")
    arms.set_constant_forces()
    arms.run_for(0.5)
    arms.blocked_positions = arms.command
    blocked_poses = arms.commanded_poses
    arms.run_services("release")
    assert arms.status.reason == "released, but an arm is blocked"
    assert not arms.status.gripping
    distance, _ = compute_max_pose_error(blocked_poses, arms.commanded_poses)
    assert distance < parameters.joint.max_lead


def test_release_opens_free_arm_when_other_is_blocked(gripping_arms, parameters):
    arms = gripping_arms
    grip_poses = arms.commanded_poses
    left_positions = arms.measured_positions[:7]
    step_free_dynamics = arms.step_dynamics
    arms.step_dynamics = lambda: np.r_[left_positions, step_free_dynamics()[7:]]
    arms.run_services("release")
    assert arms.status.fault
    assert not arms.status.gripping
    left_travel, right_travel = (arms.commanded_poses - grip_poses)[:, 1]
    assert -right_travel == pytest.approx(parameters.joint.open_distance, abs=0.005)
    assert left_travel < parameters.joint.max_lead


@pytest.mark.parametrize("service", ["ready", "start"])
def test_brief_inertial_force_does_not_fault_free_arms(make_arms, service):
    arms = make_arms({"max_lead": 0.2})
    arms.run_services("enable")
    hand_command = spread_hands(arms.commanded_poses, -0.15)
    arms.send_request(service)
    arms.set_constant_forces(contact_forces=(24.0, 24.0))
    arms.run_for(0.15, hand_command)
    arms.set_constant_forces()
    arms.run_for(0.3, hand_command)
    assert not arms.status.fault


def test_grasp_of_off_center_object_stops_near_palm_and_closes_other(open_arms, parameters):
    def get_contact_forces():
        left_y, right_y = open_arms.commanded_poses[:, 1]
        return OBJECT_STIFFNESS_N_M * np.maximum([0.18 - left_y, right_y + 0.085], 0)

    open_arms.run_services("enable", "ready")
    open_arms.get_contact_forces = get_contact_forces
    open_arms.run_services("grasp")
    assert open_arms.status.state == State.GRASPED
    assert get_contact_forces()[0] == pytest.approx(parameters.joint.max_force, rel=0.2)


@pytest.mark.parametrize(("parameter", "limit"), [("max_lead", 0.03), ("max_force", 19.5)])
def test_squeeze_is_bounded_by_tracking_error_and_by_pad_force(make_arms, parameter, limit):
    depth_at_limit = 0.03
    arms = make_arms({parameter: limit})
    arms.run_services("enable", "start")
    arms.blocked_positions = arms.command
    start_poses = arms.commanded_poses

    def get_depth():
        return start_poses[0, 1] - arms.commanded_poses[0, 1]

    def command_depths(depths):
        for depth in depths:
            arms.run_for(DT, spread_hands(start_poses, -depth))

    if parameter == "max_force":
        arms.get_pad_forces = lambda: [min(limit / depth_at_limit * get_depth(), 20)] * 2

    command_depths(np.arange(0, depth_at_limit + 0.04, 0.001))
    assert get_depth() == pytest.approx(depth_at_limit, abs=0.004)
    assert arms.controller.is_at_bound

    command_depths([0.02] * 100)
    assert get_depth() == pytest.approx(0.02, abs=0.002)
    assert arms.status.state == State.ACTIVE

    command_depths(np.arange(0.02, 0.3, 0.001))
    assert "beyond the target that max_force and max_lead allow" in arms.status.reason
    assert get_depth() < depth_at_limit + 0.004
