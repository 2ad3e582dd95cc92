"""Benchmark of labeling with the correction network, against inference on one window at a time."""

import functools
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import safetensors.torch
import torch

from wtumi.config import load_rig
from wtumi_core.errors import WtumiError
from wtumi_core.signals import Array
from wtumi_correction.checkpoint import CorrectionCheckpoint
from wtumi_correction.episode_checks import get_episode_arrays, get_target_setup
from wtumi_correction.learning.features import NetworkInputs
from wtumi_correction.learning.network import OffsetNetwork
from wtumi_correction.variants import DEFAULT_VARIANT, VARIANTS
from wtumi_data.episodes.loader import REQUIRED_PADS, read_episodes
from wtumi_data.episodes.resampling import EpisodeArrays
from wtumi_experiments.benchmarks import recordings
from wtumi_experiments.benchmarks.runner import BenchmarkOptions
from wtumi_experiments.benchmarks.timing import Row, make_time_row, time_interleaved

_TOLERANCE = 1e-5  # This applies to positions in m and to quaternion components.


def benchmark_correction(options: BenchmarkOptions) -> Iterator[Row]:
    """Time the prediction of targets with random weights. The note has the wall time of `wtumi correct apply`."""
    torch.set_num_threads(1)
    torch.manual_seed(0)
    rig = load_rig()
    network = OffsetNetwork([rig.pads[pad].grid for pad in REQUIRED_PADS], VARIANTS[DEFAULT_VARIANT].rotation)
    directory = recordings.get_temporary_directory() / "correction"
    directory.mkdir()
    checkpoint = CorrectionCheckpoint(directory, DEFAULT_VARIANT, "", get_target_setup(rig), {})
    checkpoint.save(safetensors.torch.save(network.state_dict()))
    yield _compare_labeling("13 minutes", recordings.create_long_bag(), network, directory, repeat_count=1)
    yield _compare_labeling("15 s", recordings.collect_bag("human"), network, directory, repeat_count=5)


def _compare_labeling(
    input_name: str, bag: Path, network: OffsetNetwork, checkpoint_directory: Path, repeat_count: int
) -> Row:
    episodes = [get_episode_arrays(episode) for episode in read_episodes([bag]) if episode.status == "ok"]
    predict = functools.partial(_predict_targets, network, episodes)
    (time_s, baseline_s), targets = time_interleaved([predict, functools.partial(predict, batch_size=1)], repeat_count)
    difference = np.abs(np.subtract(*targets)).max()
    if not difference <= _TOLERANCE:
        raise WtumiError(f"labels differ by {difference:.1e} with a batch size of 1; the limit is {_TOLERANCE:.0e}")
    command_s = _time_apply_command(bag, checkpoint_directory)
    note = f"against one window at a time; all of `correct apply` takes {command_s:.1f} s"
    return make_time_row(input_name, time_s, baseline_s, "s", note, command_s=command_s)


def _predict_targets(network: OffsetNetwork, episodes: list[EpisodeArrays], **options: int) -> Array:
    return np.concatenate(
        [
            network.predict_targets(arrays, NetworkInputs.from_episode_arrays(arrays, None), **options)[0]
            for arrays in episodes
        ]
    )


def _time_apply_command(bag: Path, checkpoint_directory: Path) -> float:
    command = [sys.executable, "-m", "wtumi", "correct", "apply", str(bag), "--correction", str(checkpoint_directory)]
    start_time = time.perf_counter()
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    if process.returncode:
        raise WtumiError(f"`correct apply` failed: {process.stderr}")
    return time.perf_counter() - start_time
