"""With WTUMI_TEST_SEEDS set, Gymnasium's checker runs on every built-in task, which takes a minute."""

import dataclasses
import os

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import wtumi
from wtumi_trials.task import BUILT_IN_TASKS, Rule, load_task

CHECKED_TASKS = BUILT_IN_TASKS if os.environ.get("WTUMI_TEST_SEEDS") else ("ball", "beam")


def hold_until_end(env, info, **action):
    step_count = 0
    while True:
        observation, reward, terminated, truncated, info = env.step({"hand_targets": info["hand_targets"], **action})
        step_count += 1
        assert observation in env.observation_space
        if terminated or truncated:
            return step_count, reward, terminated, info


@pytest.fixture(scope="module")
def ball_env():
    return wtumi.make_env("ball", render_mode="rgb_array")


@pytest.mark.filterwarnings("ignore:.*symmetric and normalized")
@pytest.mark.parametrize("task_name", CHECKED_TASKS)
def test_environment_passes_gymnasium_checker(task_name):
    check_env(wtumi.make_env(task_name), skip_render_check=True)


def test_reset_returns_grasped_object(ball_env, parameters):
    observation, info = ball_env.reset(seed=5)
    assert info["seed"] == 5
    assert observation["forces"].mean() > 0.5 * parameters.joint.grasp_force
    assert observation["tactile"]["left_palm"].max() > 10 * observation["tactile"]["left_forearm"].max()
    image = ball_env.render()
    assert image.shape == (480, 480, 3)
    assert image.std() > 10


@pytest.mark.parametrize(("min_rotation_deg", "expected_reason"), [(-180, ""), (90, "turned only")])
def test_episode_is_truncated_after_duration_and_judged_by_rule(ball, min_rotation_deg, expected_reason):
    env = wtumi.make_env(dataclasses.replace(ball, duration=0.5, rule=Rule(min_rotation_deg=min_rotation_deg)))
    _, info = env.reset(seed=0)
    step_count, reward, terminated, info = hold_until_end(env, info)
    assert step_count == 25
    assert not terminated
    assert info["reason"].startswith(expected_reason)
    assert info["is_success"] == (not expected_reason)
    assert reward == float(not expected_reason)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step({"hand_targets": info["hand_targets"]})


def test_distant_targets_are_rate_limited_and_dropped_load_terminates(ball_env, parameters):
    _, info = ball_env.reset(seed=0)
    held_targets = info["hand_targets"]
    open_targets = held_targets + np.outer([0.2, -0.2], np.eye(7)[1])
    *_, info = ball_env.step({"hand_targets": open_targets})
    distances = np.linalg.norm((info["hand_targets"] - held_targets)[:, :3], axis=1)
    assert distances == pytest.approx([0.02 * parameters.joint.max_hand_speed] * 2)
    terminated = truncated = False
    while not (terminated or truncated):
        _, _, terminated, truncated, info = ball_env.step({"hand_targets": open_targets})
    assert terminated
    assert info["reason"].startswith("holding: the load was lost")
    assert not info["is_success"]


def test_base_velocity_moves_base_in_walking_task():
    env = wtumi.make_env(dataclasses.replace(load_task("beam"), duration=1.0))
    _, info = env.reset(seed=0)
    hold_until_end(env, info, base_velocity=[0.1, 0.0, 0.0])
    assert env._rollout.result.carried_m == pytest.approx(0.07, abs=0.04)


def test_invalid_actions_are_rejected_before_time_advances(ball_env):
    _, info = ball_env.reset(seed=0)
    targets = info["hand_targets"]
    for action, message in (
        (targets, "must be a dict"),
        ({"hand_targets": targets[0]}, r"must have shape \(2, 7\)"),
        ({"hand_targets": targets, "force": [1, 1]}, "did you mean 'forces'"),
        ({"hand_targets": targets, "forces": [1, np.nan]}, "not finite"),
        ({"hand_targets": np.zeros((2, 7))}, "quaternion of zero length"),
    ):
        with pytest.raises(wtumi.WtumiError, match=message):
            ball_env.step(action)
    *_, info = ball_env.step({"hand_targets": targets})
    assert info["time_s"] == pytest.approx(0.02)


@pytest.mark.parametrize("arguments", [{"task": "bal"}, {"sim_profile": "other"}, {"render_mode": "human"}])
def test_make_env_rejects_unknown_name(arguments):
    with pytest.raises(wtumi.WtumiError, match=f"unknown {next(iter(arguments))}"):
        wtumi.make_env(**arguments)
