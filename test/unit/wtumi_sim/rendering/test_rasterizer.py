import numpy as np
import pytest

from wtumi_sim.rendering.rasterizer import rasterize_triangles


@pytest.mark.parametrize("seed", range(3))
def test_rasterizer_matches_barycentric_depth_test(seed):
    size = 40
    triangles = np.random.default_rng(seed).uniform([-10, -10, 0.1], [50, 50, 0.9], (12, 3, 3))
    y, x = np.indices((size, size)).reshape(2, -1)
    homogeneous_vertices = np.concatenate([triangles.mT[:, :2], np.ones((12, 1, 3))], axis=1)
    weights = np.linalg.solve(homogeneous_vertices, [x, y, np.ones(size * size)])
    is_inside = (weights > 0).all(axis=1)
    inverse_depths = np.where(is_inside, np.einsum("tcp,tc->tp", weights, triangles[..., 2]), 0)
    expected = np.where(inverse_depths.any(axis=0), inverse_depths.argmax(axis=0), -1)
    assert len(set(expected)) > 6
    assert (rasterize_triangles(triangles, size).ravel() == expected).all()
