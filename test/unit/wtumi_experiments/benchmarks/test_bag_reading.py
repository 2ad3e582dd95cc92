import numpy as np
import pytest

from wtumi_data.episodes.loader import read_episodes
from wtumi_experiments.benchmarks import recordings
from wtumi_experiments.benchmarks.bag_reading import benchmark_bag_reading
from wtumi_experiments.benchmarks.runner import BenchmarkOptions


@pytest.fixture(autouse=True)
def shorten_long_bag(monkeypatch):
    monkeypatch.setattr(recordings, "LONG_BAG_EPISODE_COUNT", 3)


def test_bag_reader_matches_rosbags():
    row = next(benchmark_bag_reading(BenchmarkOptions()))  # This raises an error unless the arrays are equal.
    assert row["ratio"] == pytest.approx(row["baseline"] / row["ours"])


def test_long_bag_repeats_complete_episodes():
    first, *repeats = read_episodes([recordings.create_long_bag()])
    assert len(repeats) == 2
    for episode in repeats:
        assert np.allclose(episode.frames.forces, first.frames.forces, atol=1e-4)
