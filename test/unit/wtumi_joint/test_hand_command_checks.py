"""The bounds on an incoming hand command."""

import numpy as np
import pytest

from wtumi_core.geometry import spread_hands


@pytest.mark.parametrize(
    ("corrupt", "age", "expected_reason"),
    [
        (lambda poses: poses * np.nan, 0, "finite"),
        (lambda poses: poses * 0, 0, "unit quaternions"),
        (lambda poses: poses[:1], 0, "two"),
        (lambda poses: poses * [1000, 1000, 1000, 1, 1, 1, 1], 0, "from the torso"),
        (lambda poses: poses, 170, "stamped"),
    ],
)
def test_invalid_command_holds_arms_despite_later_valid_commands(gripping_arms, corrupt, age, expected_reason):
    arms = gripping_arms
    initial_command = arms.command
    arms.state_machine.handle_hand_command(arms.now, arms.now - age, corrupt(arms.commanded_poses))
    assert (arms.run_for(0.3, spread_hands(arms.commanded_poses, 0.1)) == initial_command).all()
    assert arms.status.fault
    assert expected_reason in arms.status.reason


def test_command_jump_holds_loaded_arms(gripping_arms):
    initial_command = gripping_arms.command
    assert (gripping_arms.run_for(0.3, spread_hands(gripping_arms.commanded_poses, 0.4)) == initial_command).all()
    assert "jumps by 0.40 m" in gripping_arms.status.reason


def test_targets_are_clipped_to_workspace(make_arms):
    arms = make_arms({"workspace": (0, -0.6, 0.05, 0.6, 0.6, 0.6)})
    arms.run_services("enable", "start")
    arms.run_for(2, arms.commanded_poses - [0, 0, 0.3, 0, 0, 0, 0])
    assert arms.state_machine.target[:, 2] == pytest.approx(0.05)
