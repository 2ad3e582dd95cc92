import dataclasses

import numpy as np
import pytest

from support.demonstrations import make_index_demonstration
from wtumi_planner.checkpoint import NormalizationStats
from wtumi_planner.config import PRESETS
from wtumi_planner.data.features import Normalizer
from wtumi_planner.data.sampling import sample_batch

IMAGE_SCALE = 1e4


def sample_unnormalized_batch(demonstration, clips, windows, augment):
    """Return a batch whose poses and actions are in physical units, with images divided by `IMAGE_SCALE`."""
    statistics = NormalizationStats(
        image_scale=(IMAGE_SCALE,) * 3,
        touch=True,
        pose_mean=(0,) * 18,
        pose_scale=(1,) * 18,
        action_mean=(0,) * 18,
        action_scale=(1,) * 18,
    )
    config = dataclasses.replace(PRESETS["small"].training, clips=clips, windows=windows)
    return sample_batch([demonstration], Normalizer(statistics), config, np.random.default_rng(0), augment)


@pytest.mark.parametrize("frame_count", [2, 15, 90])
def test_windows_contain_20_past_and_20_future_frames(frame_count):
    batch = sample_unnormalized_batch(make_index_demonstration(frame_count), clips=40, windows=4, augment=False)
    history = batch.poses[batch.history, 0]
    current_indices = history[:, -1:]
    assert np.array_equal(history, np.maximum(current_indices + np.arange(-19, 1), 0))
    assert np.allclose(batch.images[batch.history, 0, 0, 0] * IMAGE_SCALE, history, atol=1e-3)
    future_indices = current_indices + np.arange(1, 21)
    assert np.array_equal(batch.valid_mask[..., 0], future_indices < frame_count)
    for labels in (batch.actions, batch.forces):
        assert np.array_equal(labels[..., 0], np.minimum(future_indices, frame_count - 1))
    assert np.array_equal(batch.source * batch.prefix_mask, batch.actions * batch.prefix_mask)
    assert batch.prefix_mask[:, 0].all()


def test_force_loss_mask_excludes_clips_with_perturbed_gain():
    demonstration = make_index_demonstration(50)._replace(images=np.full((50, 3, 20, 12), IMAGE_SCALE, np.float32))
    batch = sample_unnormalized_batch(demonstration, clips=300, windows=2, augment=True)
    palm_images = np.ma.masked_equal(batch.images[batch.history[:, -1], :2], 0)
    gains = np.ma.median(palm_images, axis=(2, 3)).filled(0)
    has_force_loss = batch.force_loss_mask[:, 0] == 1
    assert gains[has_force_loss & (gains > 0)] == pytest.approx(1, abs=0.02)
    assert np.log(gains[~has_force_loss & (gains > 0)]).std() == pytest.approx(0.2, abs=0.03)


def test_windows_with_frozen_history_have_moving_labels():
    batch = sample_unnormalized_batch(make_index_demonstration(5000), clips=100, windows=4, augment=True)
    is_frozen = np.ptp(batch.history, axis=1) == 0
    assert 0.02 < is_frozen.mean() < 0.15
    assert (np.diff(batch.actions[is_frozen, :, 0]) == 1).all()
