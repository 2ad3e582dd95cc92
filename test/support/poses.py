"""Random poses, and an assertion that compares rotations."""

import numpy as np
from hypothesis import strategies
from scipy.spatial.transform import Rotation

SEEDS = strategies.integers(0, 2**32 - 1)


def sample_poses(rng, *shape):
    count = int(np.prod(shape))
    return np.hstack([rng.uniform(-0.5, 0.5, (count, 3)), Rotation.random(count, rng).as_quat()]).reshape(*shape, 7)


def assert_same_rotation(actual_xyzw, expected_xyzw):
    angles = (Rotation.from_quat(actual_xyzw) * Rotation.from_quat(expected_xyzw).inv()).magnitude()
    np.testing.assert_allclose(angles, 0, atol=1e-6)
