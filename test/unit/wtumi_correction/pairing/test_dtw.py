import functools
import math

import numpy as np
import pytest

from wtumi_correction.pairing.dtw import compute_warping_path, match_frames


def compute_reference_path(first, second):
    """Return the optimal warping path by the textbook recursion."""

    @functools.cache
    def solve(i, j):
        predecessors = [solve(a, b) for a, b in ((i - 1, j), (i, j - 1), (i - 1, j - 1)) if min(a, b) >= 0]
        cost, path = min(predecessors, default=(0, ()))
        return cost + math.dist(first[i], second[j]), (*path, (i, j))

    _, path = solve(len(first) - 1, len(second) - 1)
    return path


@pytest.mark.parametrize("lengths", [(17, 23), (23, 17), (20, 20), (1, 1), (1, 6), (6, 1), (2, 9), (9, 2)])
def test_warping_matches_textbook_recursion(lengths):
    rng = np.random.default_rng(lengths)
    first, second = (1000 + rng.random((length, 2)) for length in lengths)
    expected_path = compute_reference_path(first, second)
    assert np.array_equal(compute_warping_path(first, second), expected_path)

    expected_matches = []
    for row, frame in enumerate(first):
        distances = {j: math.dist(frame, second[j]) for i, j in expected_path if i == row}
        expected_matches.append(min(distances, key=distances.get))
    assert match_frames(first, second).tolist() == expected_matches


def test_match_frames_handles_one_hour_of_frames():
    t = np.linspace(0, 1, 180_000)
    warped_t = (t + t**2) / 2
    matches = match_frames(warped_t[:, None], t[:, None])
    assert np.abs(t[matches] - warped_t).max() < 0.002
