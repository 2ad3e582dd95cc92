import numpy as np
import pytest

from wtumi_planner.data import augmentation, features


def test_add_noise_and_masking_has_documented_rates():
    images = augmentation.add_noise_and_masking(np.ones((300, 20, 3, 20, 12), np.float32), np.random.default_rng(0))
    images = images.reshape(-1, 3, 20, 12)
    is_dropped = ~images.any(axis=(2, 3))
    is_masked = images[~is_dropped].reshape(-1, 5, 4, 3, 4) == 0
    assert is_dropped.mean() == pytest.approx(0.05, abs=0.02)
    assert is_masked.mean() == pytest.approx(0.05, abs=0.01)
    assert np.array_equal(is_masked.all(axis=(2, 4)), is_masked.any(axis=(2, 4)))
    assert images[images != 0].std() == pytest.approx(0.03, rel=0.05)


def test_perturb_poses_preserves_motion_and_orthonormality(synthetic_dataset):
    poses = np.stack([synthetic_dataset.demonstrations[0].poses] * 200)
    perturbed_poses = augmentation.perturb_poses(poses, np.random.default_rng(0))
    translations = (perturbed_poses - poses).reshape(200, -1, 2, 9)[..., :3]
    assert np.ptp(translations, axis=1).max() < 1e-6
    assert translations.std() > 2 * np.diff(translations, axis=2).std() > 0
    vectors = perturbed_poses.reshape(-1, 18)
    assert np.abs(features.poses_to_vectors(features.vectors_to_poses(vectors)) - vectors).max() <= 1e-5
