import numpy as np
import pytest

from wtumi_planner.data import features


def compute_cell_centers(size):
    return (np.arange(size) + 0.5) / size


@pytest.mark.parametrize(("row_count", "column_count"), [(20, 8), (17, 11), (16, 26)])
def test_stack_images_preserves_contact_center(row_count, column_count):
    y, x = np.meshgrid(compute_cell_centers(row_count), compute_cell_centers(column_count), indexing="ij")
    counts = np.exp(-((x - 0.4) ** 2 + (y - 0.7) ** 2) / 0.02)
    image = features.stack_images([counts[None]])[0, 0]
    assert image.sum(axis=1) @ compute_cell_centers(20) / image.sum() == pytest.approx(0.7, abs=0.01)
    assert image.sum(axis=0) @ compute_cell_centers(12) / image.sum() == pytest.approx(0.4, abs=0.01)


def test_normalizer_does_not_amplify_constant_channels(synthetic_dataset):
    demonstration = synthetic_dataset.demonstrations[0]
    images = np.asarray(demonstration.images)
    statistics = features.fit_normalization_stats(images, demonstration.poses, demonstration.actions)
    normalizer = features.Normalizer(statistics)
    assert np.abs(normalizer.normalize_poses(demonstration.poses + 0.005)).max() < 3
    assert np.abs(normalizer.normalize_images(images + 20)[:, 2]).max() < 0.5
