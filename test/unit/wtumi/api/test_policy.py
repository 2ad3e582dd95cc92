import dataclasses

import numpy as np
import pytest

import wtumi


@pytest.fixture(scope="module")
def ball_policy():
    return wtumi.load_policy("ball")


@pytest.fixture
def observation(policy, rig):
    rng = np.random.default_rng(0)
    tactile = {name: rng.uniform(0, 500, pad.grid) for name, pad in rig.pads.items()}
    return {"tactile": tactile, "hand_poses": np.reshape(policy.task.grasp_poses, (2, 7))}


def test_reset_forgets_history_and_noise(ball_policy, observation):
    ball_policy.reset()
    first_chunk = ball_policy.predict_chunk(observation)
    unloaded = observation | {"tactile": {name: 0 * counts for name, counts in observation["tactile"].items()}}
    later_chunks = [ball_policy.predict_chunk(unloaded) for _ in range(3)]
    assert np.abs(later_chunks[-1]["forces"] - first_chunk["forces"]).max() > 0.1
    ball_policy.reset()
    action = ball_policy.select_action(observation)
    assert {key: values.shape for key, values in first_chunk.items()} == {
        "hand_targets": (20, 2, 7),
        "forces": (20, 2),
        "base_velocity": (20, 3),
    }
    for key, values in first_chunk.items():
        np.testing.assert_array_equal(action[key], values[0])


def test_first_action_continues_from_given_targets(ball_policy, observation):
    held_targets = observation["hand_poses"] + 0.03 * np.eye(7)[2]
    ball_policy.reset(held_targets)
    assert ball_policy.select_action(observation)["hand_targets"][:, :3] == pytest.approx(held_targets[:, :3], abs=1e-5)


def test_invalid_observation_is_rejected(ball_policy, observation):
    tactile = observation["tactile"]
    for invalid, message in (
        ({"tactile": tactile}, "lacks the key 'hand_poses'"),
        (observation | {"tactile": {}}, "lacks 'left_palm'"),
        (observation | {"tactile": tactile | {"chest": tactile["chest"].T}}, r"\['chest'\] has shape"),
        (observation | {"tactile": tactile | {"chest": np.nan * tactile["chest"]}}, "not a finite number"),
        (observation | {"hand_poses": np.zeros((2, 7))}, "not of unit length"),
    ):
        with pytest.raises(wtumi.WtumiError, match=message):
            ball_policy.select_action(invalid)


def test_load_policy_takes_path_or_bundled_name(policy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ball").mkdir()  # a directory of bags, for example
    for path in (policy.directory, str(policy.directory), "Ball", "ball"):
        assert wtumi.load_policy(path).metadata.identity == policy.identity
    with pytest.raises(wtumi.WtumiError, match="'bal' is neither a directory nor a bundled policy: ball, beam"):
        wtumi.load_policy("bal")


def test_infrequent_chunks_do_not_freeze(ball_policy, observation):
    ball_policy.reset()
    ball_policy.predict_chunk(observation)
    for _ in range(11):
        ball_policy.add_observation(observation)
    positions = ball_policy.predict_chunk(observation)["hand_targets"][..., :3]
    assert np.abs(np.diff(positions, axis=0)).max(axis=(1, 2)).min() > 0


def test_evaluate_policy_takes_bundled_name_and_modified_task_to_workers(ball):
    result = wtumi.evaluate_policy("ball", task=dataclasses.replace(ball, duration=0.2), trial_count=2, worker_count=2)
    assert [trial.reason.startswith("turned only") for trial in result.trials] == [True, True]
