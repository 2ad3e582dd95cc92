"""Following plans in time, rejecting invalid ones, and the base velocity."""

import numpy as np
import pytest

from wtumi_admittance.plan_follower import PlanFollower
from wtumi_core.signals import Contact, ControlStatus, Plan, State

DT = 0.01
START_TIME_S = 10.0
STEP_OFFSETS_S = 0.02 * np.arange(1, 21)
HELD_POSES = np.array([[0.3, 0.1, 0.1, 0, 0, 0, 1], [0.3, -0.1, 0.1, 0, 0, 0, 1]])
CENTER = (0.0, 0.0)
UNIT_X = np.array([1.0, 0, 0, 0, 0, 0, 0])


def make_plan(stamp, speed=0.0, force=10.0, offset=0.0, velocity=None):
    """Return a plan that passes `HELD_POSES + offset` at `START_TIME_S`, and moves along x at `speed`."""
    poses = np.tile(HELD_POSES + offset, (20, 1, 1))
    poses[..., 0] += speed * (stamp - START_TIME_S + STEP_OFFSETS_S)[:, None]
    velocities = None if velocity is None else np.zeros((20, 3)) + velocity
    return Plan(stamp, poses, np.full((20, 2), force), velocities)


def start_run(follower, stamp):
    follower.update_status(ControlStatus(State.ACTIVE, "start", stamp, target=HELD_POSES.tolist()))


@pytest.fixture
def follower(settings):
    follower = PlanFollower(settings)
    start_run(follower, START_TIME_S)
    return follower


@pytest.fixture
def loaded_follower(follower):
    follower.update_contact(0, START_TIME_S, Contact(8.0, CENTER))
    return follower


def test_plans_are_followed_by_stamp_not_by_arrival_time(follower):
    for step_index in range(7, 100):
        now = START_TIME_S + step_index * DT
        if round(now / DT) % 7 == 0:
            follower.add_plan(now, make_plan(now - 0.063, speed=0.1))
        command = follower.compute_command(now)
        if command is not None:
            assert command[0, 0] == pytest.approx(0.3 + 0.1 * (now - START_TIME_S))
    assert command is not None


@pytest.mark.parametrize("late_contact", [None, Contact(np.nan, CENTER), Contact(5, (np.nan, 0))])
def test_lost_force_fades_correction_without_pressing_harder(follower, settings, late_contact):
    corrections = []
    for step_index in range(750):
        now = START_TIME_S + step_index * DT
        follower.add_plan(now, make_plan(now))
        contact = Contact(7, CENTER) if step_index < 400 else late_contact
        if contact is not None:
            follower.update_contact(0, now, contact)
            follower.update_contact(1, now, contact)
        corrections.append(follower.compute_command(now)[0, 2] - HELD_POSES[0, 2])
    steady_correction = 3 * settings.force_gain
    assert corrections[399] == pytest.approx(steady_correction, rel=0.01)
    assert max(corrections) <= steady_correction
    assert corrections[-1] < 0.01 * corrections[399]
    assert np.abs(np.diff(corrections)).max() < 5e-4


@pytest.mark.parametrize(
    ("invalid_plan", "expected_reason"),
    [
        (make_plan(10.1, force=np.nan), "not finite"),
        (make_plan(10.1, speed=np.inf), "not finite"),
        (make_plan(10.1)._replace(poses=np.zeros((20, 2, 7))), "malformed"),
        (make_plan(10.1, speed=1.5), "jumps"),
        (make_plan(9.5), "past its last step"),
        (make_plan(180), "future"),
    ],
)
def test_invalid_plan_ends_commands_until_next_start(follower, invalid_plan, expected_reason):
    follower.add_plan(10.0, make_plan(10.0))
    follower.add_plan(10.1, invalid_plan)
    follower.add_plan(10.12, make_plan(10.12))
    assert follower.compute_command(10.13) is None
    assert expected_reason in follower.fault
    start_run(follower, 11.0)
    follower.add_plan(11.0, make_plan(11.0))
    assert np.allclose(follower.compute_command(11.01), HELD_POSES)


@pytest.mark.parametrize("latency", [0.0, 0.015, 0.021, 0.05, 0.13, 0.3, 0.4])
@pytest.mark.parametrize("offset", [0.15 * UNIT_X, [0, 0, 0, 0.6, 0, 0, -0.2]], ids=["translated", "rotated"])
def test_displaced_plan_is_rejected_at_any_latency(follower, latency, offset):
    follower.add_plan(10.0, make_plan(10.0))
    follower.add_plan(10.2, make_plan(10.2))
    follower.add_plan(10.21 + latency, make_plan(10.21, offset=offset))
    assert follower.compute_command(10.21 + latency) is None
    assert "jumps" in follower.fault


@pytest.mark.parametrize("latency", [0.0, 0.05, 0.3])
def test_displaced_first_plan_is_rejected(follower, latency):
    follower.add_plan(10.3 + latency, make_plan(10.3, offset=0.15 * UNIT_X))
    assert "jumps" in follower.fault


def test_plan_observed_before_start_is_ignored(follower):
    follower.add_plan(10.01, make_plan(9.94, offset=0.08 * UNIT_X))
    assert follower.fault is None
    assert follower.compute_command(10.01) is None
    follower.add_plan(10.03, make_plan(10.02))
    assert np.allclose(follower.compute_command(10.03), HELD_POSES)


def test_late_plan_continues_from_present_command(follower):
    follower.add_plan(10.0, make_plan(10.0))
    follower.add_plan(10.151, make_plan(10.05, offset=0.01 * UNIT_X))
    assert follower.compute_command(10.151)[0, 0] == pytest.approx(0.3)
    assert follower.compute_command(10.2)[0, 0] == pytest.approx(0.31)


def test_commands_end_after_last_step_of_plan(follower):
    follower.add_plan(10.0, make_plan(10.0))
    assert follower.compute_command(10.39) is not None
    assert follower.compute_command(10.41) is None
    assert "stopped arriving" in follower.fault


def test_velocity_is_interpolated_in_time(loaded_follower):
    loaded_follower.add_plan(10.0, make_plan(10.0, velocity=np.outer(STEP_OFFSETS_S, [1, -0.5, 2])))
    loaded_follower.compute_command(10.25)
    assert loaded_follower.velocity == pytest.approx([0.25, -0.125, 0.5])


def test_walking_and_turning_have_separate_deadbands_with_hysteresis(loaded_follower):
    planned_and_expected_velocities = [
        ((0.035, 0, 0.05), (0, 0, 0)),
        ((0.03, 0.03, 0.05), (0.03, 0.03, 0)),
        ((0.035, 0, -0.07), (0.035, 0, -0.07)),
        ((0.025, 0, -0.05), (0, 0, -0.05)),
        ((0.035, 0, 0.04), (0, 0, 0)),
    ]
    for index, (planned_velocity, expected_velocity) in enumerate(planned_and_expected_velocities):
        now = START_TIME_S + 0.1 * index
        loaded_follower.add_plan(now, make_plan(now, velocity=planned_velocity))
        loaded_follower.compute_command(now + 0.05)
        assert loaded_follower.velocity == pytest.approx(expected_velocity)


def follow_plan_without_velocity(follower):
    follower.add_plan(10.1, make_plan(10.1))
    follower.compute_command(10.15)


@pytest.mark.parametrize(
    ("end_walk", "expected_fault"),
    [
        (lambda follower: follower.update_status(ControlStatus(State.HOLDING)), None),
        (follow_plan_without_velocity, None),
        (lambda follower: follower.compute_command(11.0), "plans stopped arriving"),
        (
            lambda follower: follower.add_plan(10.1, make_plan(10.1, velocity=np.nan)),
            "a plan is malformed or not finite",
        ),
    ],
)
def test_velocity_is_zero_without_valid_planned_velocity(loaded_follower, end_walk, expected_fault):
    loaded_follower.add_plan(10.0, make_plan(10.0, velocity=0.2))
    loaded_follower.compute_command(10.1)
    assert loaded_follower.velocity.all()
    end_walk(loaded_follower)
    assert not loaded_follower.velocity.any()
    assert loaded_follower.fault == expected_fault
