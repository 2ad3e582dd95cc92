import dataclasses

import numpy as np
import pytest

from wtumi_core.errors import WtumiError
from wtumi_experiments.benchmarks.planner import compute_eager_plan
from wtumi_planner.data.features import Normalizer
from wtumi_planner.inference.runtime import open_network
from wtumi_planner.models.loading import load_model

POSITION_COLUMNS = [0, 1, 2, 9, 10, 11]


def predict_positions_and_forces(policy, settings, **overrides):
    """Plan from the demonstrations' mean pose with lightly loaded pads, in m and N."""
    rng = np.random.default_rng(0)
    network = open_network(policy, dataclasses.replace(settings, **overrides))
    network.add_frame(0.3 * rng.random((1, 3, 20, 12), np.float32), np.zeros((1, 18), np.float32))
    actions, forces = network.predict_chunk(rng.standard_normal((20, 18), np.float32), np.zeros((2, 18), np.float32))
    return Normalizer(policy.statistics).denormalize_actions(actions)[:, POSITION_COLUMNS], forces


@pytest.mark.parametrize("prefix_length", [1, 8])
def test_cached_network_matches_eager_torch(policy, parameters, prefix_length):
    rng = np.random.default_rng(0)
    images = rng.random((27, 3, 20, 12), np.float32)
    poses = rng.standard_normal((27, 18), np.float32)
    noise = rng.standard_normal((20, 18), np.float32)
    network = open_network(policy, parameters.planner)
    for image, pose in zip(images, poses, strict=True):
        network.add_frame(image[None], pose[None])
    prefix = poses[:prefix_length]
    expected = compute_eager_plan(load_model(policy), images[-20:], poses[-20:], noise, prefix, policy.model.flow_steps)
    assert np.abs(np.hstack(network.predict_chunk(noise, prefix)) - np.hstack(expected)).max() < 1e-4


def test_restart_fills_history_with_new_frame(policy, parameters):
    rng = np.random.default_rng(0)
    frames = [(rng.random((1, 3, 20, 12), np.float32), rng.standard_normal((1, 18), np.float32)) for _ in range(9)]
    restarted_network, new_network = (open_network(policy, parameters.planner) for _ in range(2))
    for index, frame in enumerate(frames):
        restarted_network.add_frame(*frame, restart=index == 6)
    for frame in frames[6:]:
        new_network.add_frame(*frame)
    np.testing.assert_array_equal(restarted_network.predict_forces(), new_network.predict_forces())


def test_int8_is_close_to_fp32(policy, parameters):
    positions, forces = predict_positions_and_forces(policy, parameters.planner, precision="fp32")
    int8_positions, int8_forces = predict_positions_and_forces(policy, parameters.planner, precision="INT8")
    assert 0 < np.abs(int8_positions - positions).max() < 0.002
    assert np.abs(int8_forces - forces).max() < 0.5


def test_policy_defaults_apply_unless_settings_override_them(policy, parameters):
    default_positions, _ = predict_positions_and_forces(policy, parameters.planner, precision="auto")
    fp32_positions, _ = predict_positions_and_forces(policy, parameters.planner, precision="fp32")
    five_step_positions, _ = predict_positions_and_forces(policy, parameters.planner, flow_steps=5)
    assert (fp32_positions == default_positions).all()
    assert (five_step_positions != default_positions).any()


def test_unknown_precision_is_rejected(policy, parameters):
    with pytest.raises(WtumiError, match="int8"):
        predict_positions_and_forces(policy, parameters.planner, precision="int4")
