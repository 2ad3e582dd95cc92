"""The reaction of the hardware graph to invalid commands from the only publisher of hands/command."""

import functools

import numpy as np
import pytest
from geometry_msgs.msg import PoseArray

from support.fault_injection import FaultCase, add_publisher, assert_safe_reaction, make_hand_command
from support.mock_hardware import needs_g1, needs_pico
from wtumi_core import names

pytestmark = [pytest.mark.live, needs_g1, needs_pico]


@pytest.mark.parametrize(
    ("command_options", "reason_pattern"),
    [
        pytest.param({"x_offset_m": np.nan}, "not two finite poses", id="NaN"),
        pytest.param({"x_offset_m": 0.4}, "jumps by 0.40 m", id="jump"),
        pytest.param({"age_s": 600}, "stamped -600", id="old stamp"),
    ],
)
def test_invalid_hand_command_stops_motion_and_keeps_load(open_graph, command_options, reason_pattern):
    make_message = functools.partial(make_hand_command, **command_options)
    inject = add_publisher(PoseArray, names.HAND_COMMAND_TOPIC, make_message)
    assert_safe_reaction(open_graph, "external", FaultCase(inject, reason_pattern))
