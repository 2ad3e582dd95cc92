"""The observation that the lower-body policy receives, read back through networks that return their input."""

import dataclasses

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from support.locomotion import FALCON_CONFIG, write_slice_network
from wtumi_core.errors import WtumiError
from wtumi_g1.locomotion.policy import LocomotionPolicy

FRAME_SIZE = 115
LATEST_FRAME_START = 4 * FRAME_SIZE


@pytest.fixture
def step_and_get_yaw_rate(tmp_path):
    """A function that steps one policy at a heading and a forward speed, and returns the `yaw_rate` term."""
    config = dataclasses.replace(FALCON_CONFIG, upright_gain=0)
    policy = LocomotionPolicy(config, write_slice_network(tmp_path, LATEST_FRAME_START + 32))

    def step(heading, forward_speed):
        pelvis_quat_xyzw = Rotation.from_rotvec([0, 0, heading]).as_quat()
        command = policy.step(
            np.zeros(29), np.zeros(29), pelvis_quat_xyzw, np.zeros(3), np.array([forward_speed, 0, 0])
        )
        return (command.position[0] - config.stance[0]) / config.action_scale

    return step


def test_observation_has_falcon_layout(tmp_path):
    rng = np.random.default_rng(0)
    positions = rng.random(29)
    velocities = rng.random(29)
    gyro = rng.random(3)
    pelvis_rotation = Rotation.from_rotvec([0.1, 0.2, 0.3])

    def observe(offset, sees_arms=True):
        """Return 15 values of the observation, from `offset` in its latest frame."""
        config = dataclasses.replace(FALCON_CONFIG, sees_arms=sees_arms, upright_gain=0)
        policy = LocomotionPolicy(config, write_slice_network(tmp_path, LATEST_FRAME_START + offset))
        command = policy.step(positions, velocities, pelvis_rotation.as_quat(), gyro, np.array([0.3, -0.1, 0.2]))
        return (command.position - config.stance) / 0.25

    gravity = pelvis_rotation.inv().apply([0, 0, -1])
    assert observe(29)[:11] == pytest.approx([*gyro / 4, 0.2, 1.5, 0.3, -0.1, 1, 0, 0, 0], abs=1e-6)
    assert observe(40) == pytest.approx(positions[:15] - FALCON_CONFIG.stance, abs=1e-6)
    assert observe(86) == pytest.approx([*velocities[17:] * 0.05, *gravity], abs=1e-6)
    assert not observe(40 - FRAME_SIZE).any()
    assert observe(55).all()
    assert not observe(55, sees_arms=False)[:14].any()


def test_policy_rejects_history_that_does_not_fit_network(tmp_path):
    with pytest.raises(WtumiError, match=r"4 frames of 115 values, but .* takes 575"):
        LocomotionPolicy(dataclasses.replace(FALCON_CONFIG, history=4), write_slice_network(tmp_path, 0))


def test_yaw_rate_term_corrects_heading_only_while_walking(step_and_get_yaw_rate):
    step_and_get_yaw_rate(heading=0, forward_speed=0.3)
    assert step_and_get_yaw_rate(heading=0.2, forward_speed=0.3) == pytest.approx(-0.4)
    assert step_and_get_yaw_rate(heading=0.2, forward_speed=0) == 0


def test_heading_drift_while_standing_causes_no_later_turn(step_and_get_yaw_rate):
    step_and_get_yaw_rate(heading=0, forward_speed=0)
    step_and_get_yaw_rate(heading=0.4, forward_speed=0)
    assert step_and_get_yaw_rate(heading=0.4, forward_speed=0.1) == pytest.approx(0)
    assert step_and_get_yaw_rate(heading=0.5, forward_speed=0.1) == pytest.approx(-0.2)
