import io
import json

import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image

from support.synthetic_bags import HAND_ROTATION, compute_position, write_bag
from wtumi_data.episodes.loader import read_episodes
from wtumi_planner.config import PAD_CHOICES
from wtumi_planner.data.dataset import Dataset
from wtumi_planner.data.lerobot_export import export_dataset


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    markers = [(0, "start"), (2, "stop"), (3, "start"), (4, "stop")]
    return write_bag(tmp_path_factory.mktemp("bags") / "bag", end=5.3, markers=markers)


def test_export_matches_closed_form_of_bag(bag, tmp_path, wtumi):
    directory = tmp_path / "my dätaset"
    assert wtumi("data", "export", bag, "--format", "lerobot", "-o", directory)["episodes"] == 2
    info = json.loads((directory / "meta/info.json").read_text())
    first_episode, second_episode = (
        pq.read_table(directory / info["data_path"].format(episode_chunk=0, episode_index=index)).to_pydict()
        for index in (0, 1)
    )
    assert first_episode["index"] + second_episode["index"] == list(range(info["total_frames"]))
    assert set(first_episode) == set(info["features"])
    assert (info["codebase_version"], info["fps"]) == ("v2.1", 50)

    times, states, actions = (np.array(second_episode[column]) for column in ("timestamp", "states", "action"))
    assert times == pytest.approx(np.arange(len(times)) / 50)
    assert 40 < len(times) < 49  # Idle frames near the extremes of the sine are dropped.
    assert states[0, :3] == pytest.approx(compute_position(3, "left"), abs=1e-4)
    assert states[0, 3:9] == pytest.approx(HAND_ROTATION.as_matrix().T[:2].ravel(), abs=1e-6)
    assert actions[:-1, 9:12] == pytest.approx(states[1:, 9:12] + HAND_ROTATION.apply([0, 0, 0.03]), abs=1e-4)
    left_forces = 6 + 200 * (states[:, 0] - 0.3)  # The bag's hands and left force follow the same sine.
    assert actions[:-1, 18] == pytest.approx(left_forces[1:], abs=0.02)

    images = np.array([Image.open(io.BytesIO(row["bytes"])) for row in second_episode["observation.images.left"]])
    assert images.max(axis=(1, 2, 3)) == pytest.approx(20 * left_forces, abs=4)
    stats = json.loads((directory / "meta/episodes_stats.jsonl").read_text().splitlines()[1])["stats"]
    assert stats["observation.images.left"]["std"][0][0][0] == pytest.approx(images.std() / 255)


def test_export_is_not_overwritten_and_needs_valid_server(bag, tmp_path, wtumi):
    directory = tmp_path / "export"
    export_dataset(Dataset.from_episodes(read_episodes([bag]), PAD_CHOICES["palms"]), directory)
    assert "exists" in wtumi("data", "export", bag, "-o", directory, fails=True)
    assert "name the server" in wtumi("eval", "--policy", directory, fails=True)
    assert "ws://HOST:PORT" in wtumi("eval", "--policy", directory, "--server", "gpu:8000", fails=True)
