"""The setup that a policy takes over from the bags of its demonstrations."""

from support.synthetic_bags import write_bag
from wtumi_data.episodes.loader import read_episodes
from wtumi_planner.config import PAD_CHOICES
from wtumi_planner.data.dataset import Dataset


def test_dataset_setup_keeps_task_admittance_and_drops_fields_missing_in_any_episode(tmp_path, rig):
    complete_setup = {**rig.get_setup("real"), "admittance": {"centroid_gain": 2}}
    complete_bag = write_bag(tmp_path / "complete", session=complete_setup)
    incomplete_bag = write_bag(tmp_path / "incomplete", session={"origin": "real"})

    def load_setup(*bags):
        return Dataset.from_episodes(read_episodes(list(bags)), PAD_CHOICES["palms"]).setup

    assert load_setup(complete_bag) == complete_setup
    assert load_setup(complete_bag, incomplete_bag) == {"origin": "real", "admittance": {"centroid_gain": 2}}
