import dataclasses

import numpy as np
import pytest

from support.person import make_transform, to_pose
from support.synthetic_bags import make_pose_message, make_twist_message, make_velocity_commands, write_bag
from wtumi_data.episodes.loader import read_episodes

CHEST_TOPIC = "xr/chest/pose"


def make_chest_poses(get_transform, end, frame_id="xr_origin"):
    """Return `extra_messages` with `get_transform(t)` and tracking noise as the chest pose at 90 Hz."""
    rng = np.random.default_rng(0)
    messages = []
    for t in np.arange(-0.3, end, 1 / 90):
        pose = to_pose(get_transform(t) * make_transform(rng.normal(0, 0.002, 3), rng.normal(0, 0.003, 3)))
        messages.append((t, CHEST_TOPIC, make_pose_message(t, pose[:3], pose[3:], frame_id)))
    return messages


def make_stationary_chest_poses(end, frame_id="xr_origin"):
    return make_chest_poses(lambda t: make_transform(), end, frame_id)


def record_episode(directory, mode, extra_messages, duration):
    """Write a bag with one episode of `duration` seconds, and return that episode."""
    markers = ((0, "start"), (duration, "stop"))
    bag = write_bag(directory / "bag", duration + 0.1, markers, {"mode": mode}, extra_messages=extra_messages)
    (episode,) = read_episodes([bag])
    return episode


@pytest.mark.parametrize("is_stamped", [True, False])
def test_commands_hold_until_timeout_and_non_finite_commands_are_zero(tmp_path, is_stamped):
    def get_velocity(t):
        return 0.2, np.nan if 0.45 < t < 0.55 else -0.1, round(t, 1)

    commands = make_velocity_commands(get_velocity, start=0.2, end=0.95, is_stamped=is_stamped)
    episode = record_episode(tmp_path, "teleop", commands, duration=2)
    expected = np.column_stack([np.full(100, 0.2), np.full(100, -0.1), np.minimum(np.arange(100) // 5, 9) / 10])
    expected[:10] = 0  # before the first command
    expected[25:30] = 0  # the command with NaN
    expected[58:] = 0  # after the last command has timed out
    assert episode.frames.velocities == pytest.approx(expected)
    assert not episode.walks


def test_chest_velocity_ignores_sway_and_headset_recentering(tmp_path):
    def get_transform(t):
        origin = make_transform((0.4, 0.2, 0), (0, 0, 1.1)) if t > 2 else make_transform()
        if t > 3:
            origin = make_transform((0.05, 0, 0)) * origin
        # On this circle, the person moves forward at 0.3 m/s and to the left at 0.1 m/s.
        on_circle = make_transform(rpy=(0, 0, 2.5 + 0.4 * t)) * make_transform((0.25, -0.75, 0))
        sway = np.sin(5.5 * t)
        sway_transform = make_transform((0, 0.03 * sway, 0.01 * np.sin(11 * t)), (0.04 * sway, 0.2, 0.04 * sway))
        return origin * on_circle * sway_transform

    episode = record_episode(tmp_path, "human", make_chest_poses(get_transform, end=5.1), duration=5)
    errors = np.abs(episode.frames.velocities - (0.3, 0.1, 0.4))
    assert (errors[50:-50] < (0.02, 0.02, 0.03)).all()  # half of the deadband, away from the ends
    assert errors.max() < 0.08


def test_chest_velocity_has_no_lag(tmp_path):
    chest_poses = make_chest_poses(lambda t: make_transform((0.3 * max(t - 1, 0), 0, 0)), end=2.3)
    episode = record_episode(tmp_path, "human", chest_poses, duration=2)
    assert np.searchsorted(episode.frames.velocities[:, 0], 0.15) == pytest.approx(50, abs=2)


def test_commands_take_precedence_over_chest_motion(tmp_path):
    messages = make_stationary_chest_poses(end=0.5) + make_velocity_commands(lambda t: (0.2, 0, 0), end=0.5)
    episode = record_episode(tmp_path, "human", messages, duration=0.4)
    assert (episode.frames.velocities == (0.2, 0, 0)).all()


@pytest.mark.parametrize(
    ("mode", "make_messages", "expected_reason"),
    [
        ("teleop", lambda: make_stationary_chest_poses(end=0.5), "no cmd_vel"),
        (
            "teleop",
            lambda: make_velocity_commands(lambda t: (0.2, 0, 0), end=0.5, stamp_delay=3),
            "cmd_vel by -3.000 s",
        ),
        ("human", lambda: make_stationary_chest_poses(end=0.2), "has a gap"),
        ("human", lambda: make_stationary_chest_poses(end=0.5, frame_id="torso_link"), "not xr_origin"),
        ("human", lambda: [(0, CHEST_TOPIC, make_twist_message(0, (0, 0, 0)))], f"no {CHEST_TOPIC}"),
    ],
)
def test_invalid_velocity_excludes_episode_only_from_walking_policies(tmp_path, mode, make_messages, expected_reason):
    episode = record_episode(tmp_path, mode, make_messages(), duration=0.4)
    episode = dataclasses.replace(episode, frames=dataclasses.replace(episode.frames, targets=episode.frames.measured))
    assert episode.status == "ok"
    assert episode.get_training_exclusion_reason() is None
    reason = episode.get_training_exclusion_reason(walk=True)
    assert "no base velocity" in reason
    assert expected_reason in reason
