"""When a grasp stops closing, and when it succeeds."""

import numpy as np
import pytest

from wtumi_core.errors import CommandRejectedError
from wtumi_core.signals import State
from wtumi_joint.grasp import GraspPath


def start_closing(arms):
    arms.run_services("enable", "ready")
    arms.send_request("grasp")
    arms.run_for(0.5)


def test_grasp_ends_at_grasp_force(arms, parameters):
    arms.place_object()
    arms.run_services("enable", "grasp", "start")
    assert arms.get_pad_forces()[0] == pytest.approx(parameters.joint.grasp_force, abs=0.2)


def test_one_dead_pad_does_not_double_squeeze(open_arms, parameters):
    open_arms.place_object(pad_gains=(1, 0))
    open_arms.run_services("enable", "grasp")
    assert open_arms.get_pad_forces()[0] < 1.7 * parameters.joint.grasp_force


@pytest.mark.parametrize(
    ("pad_forces", "contact_forces", "expected_state"),
    [
        pytest.param((0.0, 0.0), (2.5, 2.5), State.GRASPED, id="soft_object_beside_taxels"),
        pytest.param((0.3, 0.2), (1.3, 1.3), State.GRASPED, id="light_load_confirmed_by_pads"),
        pytest.param((0.0, 0.0), (1.3, 1.3), State.HOLDING, id="light_load_not_confirmed"),
        pytest.param((7.0, 7.0), (0.0, 0.0), State.HOLDING, id="both_pads_drifted"),
        pytest.param((9.9, 0.0), (9.9, 0.0), State.HOLDING, id="only_one_palm_loaded"),
    ],
)
def test_grasp_needs_load_on_both_arms(open_arms, pad_forces, contact_forces, expected_state):
    start_closing(open_arms)
    open_arms.set_constant_forces(pad_forces, contact_forces)
    open_arms.wait_until_at_rest()
    assert open_arms.status.state == expected_state


@pytest.mark.parametrize("impact_forces", [(25.0, 0.0), (25.0, 25.0)])
def test_impact_while_closing_does_not_count_as_grasp(open_arms, impact_forces):
    start_closing(open_arms)
    open_arms.set_constant_forces(pad_forces=np.minimum(impact_forces, 20), contact_forces=impact_forces)
    open_arms.run_for(0.05)
    open_arms.set_constant_forces()
    open_arms.wait_until_at_rest()
    assert open_arms.status.state == State.HOLDING
    assert open_arms.status.fault


def test_grasp_ends_on_deflection_if_pads_read_too_little(open_arms, parameters):
    open_arms.place_object(pad_gains=(0.25, 0.25))
    open_arms.run_services("enable", "grasp")
    assert open_arms.status.state == State.GRASPED
    assert open_arms.get_contact_forces()[0] == pytest.approx(1.2 * parameters.joint.grasp_force, abs=0.5)


def test_grasp_ignores_constant_gravity_compensation_error(arms):
    arms.set_constant_forces(contact_forces=(3.0, 3.0))
    arms.run_services("enable", "grasp")
    assert "closed fully on no load" in arms.status.reason


def test_grasp_fails_without_load_or_pad_force(open_arms):
    open_arms.run_services("enable", "grasp")
    assert open_arms.status.fault
    assert "closed fully" in open_arms.status.reason

    open_arms.run_services("release")
    open_arms.send_request("grasp")
    open_arms.set_constant_forces(pad_forces=(np.nan, 0.0))
    open_arms.run_for(0.5)
    assert "force was lost" in open_arms.status.reason

    open_arms.run_services("release")
    with pytest.raises(CommandRejectedError, match="no calibrated force"):
        open_arms.send_request("grasp")


def test_grasp_ends_if_palms_are_blocked_at_pregrasp_waypoint(open_arms, parameters):
    state_machine = open_arms.state_machine
    pregrasp_poses = GraspPath.from_settings(parameters.joint).pregrasp
    open_arms.run_services("enable", "ready")
    open_arms.send_request("grasp")
    for _ in range(2000):
        open_arms.now += 0.004
        for side_index in range(2):
            state_machine.update_pad_force(side_index, open_arms.now, 0.0)
        previous_target = state_machine.target
        target = state_machine.advance_target(open_arms.now, 0.004)
        if target is None:
            break
        if np.array_equal(previous_target, pregrasp_poses) and not np.array_equal(target, pregrasp_poses):
            state_machine.stop_blocked_palms(np.array([True, True]), previous_target)
    assert open_arms.status.reason.startswith("the grasp closed fully on no load")
