"""The controllers' buttons and sticks."""

import numpy as np
import pytest

from support.person import make_sample
from wtumi_core.signals import ControlStatus, State
from wtumi_xr.pico.sample import LEFT, RIGHT
from wtumi_xr.teleop.input_mapping import ButtonMapper, StickMapper

POSES = np.zeros((4, 7))

parametrize_presses = pytest.mark.parametrize(
    ("buttons", "duration", "status", "services"),
    [
        (["A"], 2, ControlStatus(), ["start"]),
        (["B"], 0.1, ControlStatus(), ["hold"]),
        (["X", "Y", "menu"], 0.9, ControlStatus(), []),
        (["X"], 3, ControlStatus(), ["discard"]),
        (["Y"], 3, ControlStatus(), ["grasp"]),
        (["Y"], 3, ControlStatus(gripping=True), ["release"]),
        (["menu"], 3, ControlStatus(), ["enable"]),
        (["menu"], 3, ControlStatus(State.STOPPED), ["reset"]),
        (["left_stick"], 1, ControlStatus(), []),
        (["left_stick", "right_stick", "A", "menu"], 3, ControlStatus(), ["stop"]),
    ],
)


def hold_buttons(mapper, buttons, duration, status, untracked_devices=()):
    """Hold `buttons` for `duration` (s), and return the requested services."""
    samples = [make_sample(now, POSES, buttons) for now in np.arange(0, duration, 0.02)]
    requests = [mapper.detect_request(sample, untracked_devices, status) for sample in samples]
    return [service for service in requests if service is not None]


@pytest.fixture
def mapper():
    """A mapper that has seen all buttons released."""
    mapper = ButtonMapper()
    mapper.detect_request(make_sample(-1, POSES), (), ControlStatus())
    return mapper


@parametrize_presses
def test_press_requests_service_once(mapper, buttons, duration, status, services):
    assert hold_buttons(mapper, buttons, duration, status) == services


@parametrize_presses
def test_untracked_controllers_may_only_hold_or_stop(mapper, buttons, duration, status, services):
    expected_services = [service for service in services if service in ("hold", "stop")]
    assert hold_buttons(mapper, buttons, duration, status, untracked_devices=(LEFT, RIGHT)) == expected_services


@parametrize_presses
def test_buttons_pressed_before_tracking_began_may_only_stop(buttons, duration, status, services):
    expected_services = [service for service in services if service == "stop"]
    assert hold_buttons(ButtonMapper(), buttons, duration, status) == expected_services


def test_sticks_have_deadband_and_must_be_centered_first():
    mapper = StickMapper((0.3, 0.2, 0.4))
    deflected_sample = make_sample(0, POSES, left_x=1, left_y=0.575, right_x=-1)
    assert not mapper.compute_velocity(deflected_sample, is_allowed=True).any()
    assert not mapper.compute_velocity(make_sample(0, POSES, left_y=0.1), is_allowed=True).any()
    assert mapper.compute_velocity(deflected_sample, is_allowed=True) == pytest.approx([0.15, -0.2, 0.4])
