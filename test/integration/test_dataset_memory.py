"""The memory that is needed to turn a long bag into the planner's dataset."""

import tracemalloc

import numpy as np

from support.bag_checks import rewrite_mcap
from support.synthetic_bags import write_bag
from wtumi_data.bag import cdr_decoder
from wtumi_data.episodes.loader import read_episodes
from wtumi_planner.config import PAD_CHOICES
from wtumi_planner.data import dataset as dataset_module
from wtumi_planner.data.dataset import Dataset
from wtumi_planner.data.features import stack_images

PADS = PAD_CHOICES["palms"]


def test_peak_memory_is_below_size_of_images(tmp_path, monkeypatch):
    monkeypatch.setattr(cdr_decoder, "_DECODE_BATCH_SIZE", 32)
    episode_count = 40
    frames_per_episode = 24
    starts = 0.5 * np.arange(episode_count)
    markers = [marker for start in starts for marker in ((start, "start"), (start + 0.48, "stop"))]
    path = rewrite_mcap(write_bag(tmp_path / "bag", end=20.3, markers=markers), tmp_path / "small_chunks.mcap")
    tracemalloc.start()
    try:
        dataset = Dataset.from_episodes(read_episodes([path]), PADS)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    bytes_per_frame = np.empty((3, 20, 12), np.float16).nbytes  # the bag's own images are larger
    assert len(dataset.demonstrations) == episode_count
    assert peak_bytes < episode_count * frames_per_episode * bytes_per_frame


def test_images_stored_in_blocks_equal_whole_episode(tmp_path, monkeypatch):
    (episode,) = read_episodes([write_bag(tmp_path / "bag")])
    expected_fingerprint = Dataset.from_episodes([episode], PADS).compute_fingerprint()
    expected_images = stack_images([episode.frames.counts[pad] for pad in PADS]).astype(np.float16)
    monkeypatch.setattr(dataset_module, "_BLOCK_FRAME_COUNT", 16)
    dataset = Dataset.from_episodes([episode], PADS)
    assert np.array_equal(dataset.demonstrations[0].images, expected_images)
    assert dataset.compute_fingerprint() == expected_fingerprint
