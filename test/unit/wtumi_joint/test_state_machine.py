"""The states and transitions, on arms that a load deflects."""

import numpy as np
import pytest

from support.compliant_arms import DT, OBJECT_STIFFNESS_N_M
from wtumi_core.errors import CommandRejectedError
from wtumi_core.geometry import compute_max_pose_error, spread_hands
from wtumi_core.kinematics import OPEN_POSTURE
from wtumi_core.signals import FaultReport, RobotStatus, State


def grip_wide_object(arms):
    """Move the palms to a grip that is wider than the open pose allows, and return the left palm's y."""
    arms.run_services("enable", "start")
    arms.run_for(1.0, spread_hands(arms.commanded_poses, -0.07))
    return arms.commanded_poses[0, 1]


def test_arms_do_not_move_without_request(arms):
    hand_command = spread_hands(arms.commanded_poses, 0.1)
    assert len(arms.run_for(0.5, hand_command)) == 0
    arms.run_services("stop", "reset")
    assert arms.status.state == State.DISABLED
    arms.run_services("enable")
    assert (arms.run_for(0.5, hand_command) == OPEN_POSTURE).all()


@pytest.mark.parametrize("elbow", [0.0, 0.9, 1.5])
def test_ready_reaches_same_posture_from_usual_postures(make_arms, ready_positions, elbow):
    arms = make_arms(initial_positions=np.array([0.2, 0.25, 0, elbow, 0, 0, 0, 0.2, -0.25, 0, elbow, 0, 0, 0]))
    arms.run_services("enable", "ready")
    assert arms.status.state == State.READY
    assert np.abs(arms.command - ready_positions).max() < 0.2


def test_opening_stops_at_obstacle(arms):
    arms.get_pad_forces = lambda: (OBJECT_STIFFNESS_N_M * max(0.3 - arms.commanded_poses[0, 1], 0), 0)
    arms.run_services("enable", "ready")
    assert arms.status.fault
    assert arms.get_pad_forces()[0] < 7


@pytest.mark.parametrize(
    ("text", "expected_reason"),
    [
        ('{"reason": "door open"}', "door open"),
        ('{"reason": "door open", "node": "lab"}', "door open"),
        ("door\x1b open", "door  open"),
        ('["door"]', '["door"]'),
        ('{"why": 1}', '{"why": 1}'),
        ("", "a fault was reported with no reason"),
        pytest.param("[" * 100_000, "[" * 500, id="nested"),
    ],
)
def test_any_fault_message_holds_arms(arms, text, expected_reason):
    arms.run_services("enable", "start")
    arms.state_machine.handle_fault_report(arms.now, FaultReport.parse(text))
    assert arms.status.state == State.HOLDING
    assert arms.status.reason == expected_reason


@pytest.mark.parametrize(("allows_release", "expected_state"), [(True, State.RELEASING), (False, State.HOLDING)])
def test_release_continues_only_if_fault_allows_it(gripping_arms, allows_release, expected_state):
    gripping_arms.send_request("release")
    gripping_arms.state_machine.handle_fault_report(gripping_arms.now, FaultReport("a fault", allows_release))
    assert gripping_arms.status.state == expected_state


@pytest.mark.parametrize("services", [["hold"], ["stop"], ["stop", "reset"], ["hold", "start"]])
def test_transitions_keep_commanded_grip_of_deflected_arms(gripping_arms, services):
    initial_poses = gripping_arms.commanded_poses
    gripping_arms.run_services(*services)
    gripping_arms.run_for(0.5, gripping_arms.held_target)
    distance, _ = compute_max_pose_error(initial_poses, gripping_arms.commanded_poses)
    assert distance < 1e-4
    assert gripping_arms.status.gripping


def test_command_timeout_holds_arms(gripping_arms):
    gripping_arms.run_for(0.1, gripping_arms.commanded_poses)
    gripping_arms.run_for(0.3)
    assert gripping_arms.status.reason == "hand commands stopped arriving"


def test_distant_first_command_is_approached_slowly(arms, parameters):
    arms.run_services("enable", "start")
    goal = spread_hands(arms.commanded_poses, -0.2)
    commands = arms.run_for(1.5, goal)
    positions = np.array([arms.kinematics.compute_palm_poses(command)[0, :3] for command in commands])
    speeds = np.linalg.norm(np.diff(positions, axis=0), axis=1) / DT
    assert speeds.max() < 1.1 * parameters.joint.approach_speed
    assert np.allclose(positions[-1], goal[0, :3], atol=1e-3)


def test_release_does_not_close_again_on_wide_object(arms):
    grip_y = grip_wide_object(arms)
    arms.run_services("release")
    assert arms.commanded_poses[0, 1] > grip_y + 0.05
    assert arms.status.state == State.HOLDING
    assert not arms.status.gripping


def test_repeated_release_opens_only_once(arms, parameters):
    grip_y = grip_wide_object(arms)
    arms.send_request("release")
    arms.run_for(0.5)
    arms.run_services("hold", "release")
    assert arms.commanded_poses[0, 1] == pytest.approx(grip_y + parameters.joint.open_distance, abs=0.002)
    released_poses = arms.commanded_poses
    arms.run_services("release", "release")
    distance, _ = compute_max_pose_error(released_poses, arms.commanded_poses)
    assert distance < 1e-3


def test_enable_and_disable_wait_for_driver_ramp(arms):
    def report_status(**fields):
        arms.controller.update_robot_status(arms.now, RobotStatus(arms.now, **fields))
        return arms.run_for(0.02)

    report_status()
    ramps = [("enable", (0, 0.5, 1), State.HOLDING), ("disable", (1, 0.5, 0), State.DISABLED)]
    for service, weights, expected_state in ramps:
        arms.run_services(service)
        for weight in weights:
            assert arms.status.state == State.RAMPING
            commands = report_status(weight=weight)
        assert arms.status.state == expected_state
    assert len(commands) == 0

    arms.run_services("enable")
    report_status(weight=0.5, stops=1, reason="remote")
    assert arms.status.state == State.STOPPED
    assert arms.status.reason == "remote"
    arms.run_services("reset")
    assert arms.status.state == State.DISABLED


def test_stop_is_latched_until_reset(gripping_arms):
    gripping_arms.run_services("stop")
    for service in ("start", "release", "hold", "enable"):
        with pytest.raises(CommandRejectedError, match="reset first"):
            gripping_arms.send_request(service)
