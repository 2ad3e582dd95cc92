import numpy as np
from hypothesis import given
from scipy.spatial.transform import Rotation

from support.poses import SEEDS, assert_same_rotation, sample_poses
from wtumi_planner.data import features


@given(SEEDS)
def test_6d_rotations_are_matrix_columns_and_round_trip(seed):
    hands = sample_poses(np.random.default_rng(seed), 3, 2)
    quaternions = hands.reshape(-1, 7)[:, 3:]
    vectors = features.poses_to_vectors(hands).reshape(-1, 3, 3)
    columns = Rotation.from_quat(quaternions).as_matrix().transpose(0, 2, 1)[:, :2]
    assert np.allclose(vectors[:, 1:], columns)

    skewed = vectors.copy()
    skewed[:, 2] = 0.7 * skewed[:, 2] + 0.2 * skewed[:, 1]  # A network's output is not orthonormal either.
    recovered = features.vectors_to_poses(skewed.reshape(-1, 18))
    assert np.allclose(recovered[..., :3], hands[..., :3])
    assert_same_rotation(recovered.reshape(-1, 7)[:, 3:], quaternions)


def test_vectors_to_poses_recovers_half_turns():
    quaternions = np.array([*np.eye(4), [0.6, -0.8, 0, 0], [0, 0.5**0.5, -(0.5**0.5), 0]])
    hands = np.hstack([np.zeros((6, 3)), quaternions]).reshape(3, 2, 7)
    recovered = features.vectors_to_poses(features.poses_to_vectors(hands))
    assert_same_rotation(recovered.reshape(-1, 7)[:, 3:], quaternions)
