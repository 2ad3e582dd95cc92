import pytest

from support.demonstrations import THREE_EPISODE_MARKERS
from support.synthetic_bags import write_bag
from wtumi_data.episodes.loader import read_episodes
from wtumi_planner.config import PAD_CHOICES
from wtumi_planner.data.dataset import Dataset


@pytest.fixture(scope="session")
def synthetic_dataset(tmp_path_factory):
    """Three episodes in which the hands and the forces follow one sine."""

    bag = write_bag(tmp_path_factory.mktemp("bags") / "demonstrations", end=7.3, markers=THREE_EPISODE_MARKERS)
    return Dataset.from_episodes(read_episodes([bag]), PAD_CHOICES["palms"])
