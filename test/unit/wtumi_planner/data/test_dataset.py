import dataclasses

import numpy as np
import pytest

from support.demonstrations import make_index_demonstration, make_ramp_dataset
from wtumi_planner.data.dataset import compute_progress_index


def test_progress_index_skips_pause_but_not_rotation_in_place():
    displacements = np.zeros((200, 18))
    displacements[:, 0] = 0.002
    displacements[50:80, 0] = 0
    displacements[120:150, 0] = 0
    displacements[120:150, 4] = 0.02
    actions = np.cumsum(displacements, axis=0)
    progress = compute_progress_index(actions)
    assert progress[79] - progress[49] == pytest.approx(0)
    assert progress[149] - progress[119] == pytest.approx(30)
    assert progress[-1] == pytest.approx(169)
    tremor = np.random.default_rng(0).normal(0, 2e-4, (200, 18))
    assert np.ptp(compute_progress_index(actions + tremor)[54:75]) < 3


def test_split_partitions_whole_episodes():
    demonstrations = [make_index_demonstration(frame_count) for frame_count in range(2, 32)]
    training, held_out = dataclasses.replace(make_ramp_dataset(), demonstrations=demonstrations).split(seed=3)
    assert len(training) == 27
    assert len(held_out) == 3
    assert len({len(demonstration.poses) for demonstration in training + held_out}) == 30
