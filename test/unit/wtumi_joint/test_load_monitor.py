"""The detection of a lost load and of a drifted pad."""

import pytest

from wtumi_core.errors import CommandRejectedError
from wtumi_core.geometry import spread_hands
from wtumi_core.signals import State
from wtumi_joint.grasp import GraspPath


@pytest.mark.parametrize("services", [[], ["start"], ["start", "hold"]])
def test_lost_load_holds_arms_at_any_pad_reading_until_new_grasp(make_arms, ready_positions, services):
    arms = make_arms(initial_positions=ready_positions, start_needs_grasp=True)
    arms.place_object()
    arms.run_services("enable")
    for pad_forces in [(0.0, 0.0), (0.6, 0.0), (5.0, 5.0)]:
        arms.run_services("grasp", *services)
        hand_command = arms.held_target
        arms.run_for(0.5, hand_command)
        assert not arms.status.fault

        arms.set_constant_forces(pad_forces=pad_forces)
        arms.run_for(0.6, hand_command)
        assert arms.status.state == State.HOLDING, pad_forces
        assert "the load was lost" in arms.status.reason, pad_forces

        arms.place_object()
        arms.run_for(0.5)
        with pytest.raises(CommandRejectedError, match="release, and grasp first"):
            arms.send_request("start")
        arms.run_services("release")
    arms.run_services("grasp", "start")


@pytest.mark.parametrize("contact_forces", [(4.0, 4.0), (6.0, 0.0), (1.3, 1.3)])
def test_load_without_pad_reading_is_not_lost(gripping_arms, contact_forces):
    gripping_arms.set_constant_forces(contact_forces=contact_forces)
    gripping_arms.run_for(1.0, gripping_arms.held_target)
    assert gripping_arms.status.state == State.ACTIVE


def test_load_may_be_put_down_without_hold_on_load_loss(make_arms, ready_positions):
    arms = make_arms({"hold_on_load_loss": False}, initial_positions=ready_positions)
    arms.place_object()
    arms.run_services("enable", "grasp", "start")
    arms.run_for(1.5, spread_hands(arms.commanded_poses, 0.1))
    assert arms.status.state == State.ACTIVE
    assert arms.get_contact_forces() == [0, 0]


def test_pad_that_drifts_during_grip_is_reported(gripping_arms):
    load = gripping_arms.state_machine.load
    hand_command = gripping_arms.held_target
    gripping_arms.run_for(1.2, hand_command)
    assert load.get_drifted_pads() == []
    gripping_arms.set_constant_forces(pad_forces=(13.0, 20.0), contact_forces=(12.0, 12.0))
    gripping_arms.run_for(1.2, hand_command)
    assert load.get_drifted_pads() == ["right_palm"]


def test_contact_before_grasp_does_not_hide_lost_load(open_arms):
    open_arms.run_services("enable", "ready")
    open_arms.set_constant_forces(contact_forces=(-3.0, 0.0))
    open_arms.run_for(0.5)
    open_arms.send_request("grasp")
    open_arms.place_object()
    open_arms.wait_until_at_rest()
    open_arms.set_constant_forces()
    open_arms.run_for(0.6)
    assert "the load was lost" in open_arms.status.reason


def test_light_load_is_not_reported_lost(open_arms, parameters):
    open_arms.run_services("enable", "ready")
    contact_y = GraspPath.from_settings(parameters.joint).closed[0, 1] + 0.002
    open_arms.get_contact_forces = lambda: (1.8, 1.8) if open_arms.commanded_poses[0, 1] < contact_y else (0.0, 0.0)
    open_arms.run_services("grasp")
    open_arms.run_for(1.0)
    assert open_arms.status.state == State.GRASPED
