"""Which policies and episodes may control a real robot."""

import pytest

from wtumi.bringup.hardware_nodes import resolve_data_origin
from wtumi.bringup.launch_arguments import LaunchArguments
from wtumi_core.errors import WtumiError


def test_policy_from_simulation_does_not_match_real_robot(policy, rig):
    with pytest.raises(WtumiError, match="origin is real against sim"):
        policy.check_robot_compatibility(rig, "real")


@pytest.mark.parametrize(
    ("remove_fields", "missing_fields"),
    [
        (lambda setup: {}, "origin, gains, rig"),
        (lambda setup: setup | {"gains": {"kd": setup["gains"]["kd"]}}, "gains.kp"),
        (lambda setup: {"origin": "real", "gains": setup["gains"]}, "rig"),
    ],
)
def test_incomplete_setup_needs_unknown_setup_on_real_robot(rig, remove_fields, missing_fields):
    setup = remove_fields(rig.get_setup("real"))

    def resolve(robot_origin, **values):
        return resolve_data_origin(LaunchArguments("deploy", values), robot_origin, setup, "the policy")

    with pytest.raises(WtumiError, match=f"does not record its {missing_fields}, "):
        resolve("real", from_sim="true")
    assert resolve("real", unknown_setup="true") == "real"
    assert resolve("sim") == "sim"
