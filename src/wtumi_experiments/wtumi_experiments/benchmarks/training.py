"""Benchmark of the training time to a held-out error, against batches whose windows share no frames."""

import dataclasses
from collections.abc import Iterator

import numpy as np
import torch
from tqdm import trange

from wtumi_data.episodes.loader import REQUIRED_PADS, read_episodes
from wtumi_experiments.benchmarks import recordings
from wtumi_experiments.benchmarks.runner import BenchmarkOptions
from wtumi_experiments.benchmarks.timing import Row, Stopwatch, make_time_row
from wtumi_planner.config import PRESETS, TrainConfig
from wtumi_planner.data.dataset import Dataset
from wtumi_planner.data.sampling import sample_batch
from wtumi_planner.training.distributed import DistributedContext
from wtumi_planner.training.losses import compute_held_out_errors
from wtumi_planner.training.trainer import Trainer

_MODEL_CONFIG, _TRAIN_CONFIG = PRESETS["quick"]
_EPISODE_COUNT = 20
_HELD_OUT_WINDOW_COUNT = 1024
_POSITION_ERROR = "position_rmse_mm"
_BASELINE_STEP_COUNTS = (1000, 400)
_STEP_FRACTIONS = (0.3, 0.4, 0.55, 0.75, 1.0)  # The fractions of the baseline's steps to try, in this order.


def benchmark_training(options: BenchmarkOptions) -> Iterator[Row]:
    """Time the `quick` preset on one thread.

    Every run starts from the same weights and runs to its end, because the learning rate must decay.
    """
    torch.set_num_threads(1)
    pads = tuple(REQUIRED_PADS)
    dataset = Dataset.from_episodes(read_episodes([recordings.collect_bag("teleop", _EPISODE_COUNT)], pads), pads)
    for step_count in _BASELINE_STEP_COUNTS:
        yield _compare_training(dataset, step_count)


def _compare_training(dataset: Dataset, baseline_step_count: int) -> Row:
    batch_size = _TRAIN_CONFIG.clips * _TRAIN_CONFIG.windows
    baseline_config = dataclasses.replace(_TRAIN_CONFIG, clips=batch_size, windows=1)
    baseline_s, baseline_errors = _train_and_evaluate(dataset, baseline_config, baseline_step_count)
    position_ratio = None
    for fraction in _STEP_FRACTIONS:
        step_count = round(fraction * baseline_step_count)
        time_s, errors = _train_and_evaluate(dataset, _TRAIN_CONFIG, step_count)
        if position_ratio is None and errors[_POSITION_ERROR] <= baseline_errors[_POSITION_ERROR]:
            position_ratio = baseline_s / time_s
        matches_baseline = all(errors[name] <= baseline_errors[name] for name in baseline_errors)
        if matches_baseline:
            break
    note = (
        f"{step_count} steps with shared frames give {_format_errors(errors)} held out, and the baseline "
        f"{_format_errors(baseline_errors)}; for the position alone the ratio is {position_ratio or 0:.1f}"
    )
    return make_time_row(
        f"{baseline_step_count} steps",
        time_s,
        baseline_s,
        "s",
        note,
        ratio=None if matches_baseline else 0.0,
        errors=errors,
        baseline_errors=baseline_errors,
        position_ratio=position_ratio,
    )


def _format_errors(errors: dict[str, float]) -> str:
    return f"{errors[_POSITION_ERROR]:.2f} mm and {errors['force_rmse_n']:.2f} N"


def _train_and_evaluate(dataset: Dataset, config: TrainConfig, step_count: int) -> tuple[float, dict[str, float]]:
    """Return the CPU time of training in s, and the held-out errors after it."""
    context = DistributedContext(torch.device("cpu"))
    trainer = Trainer(dataset, _MODEL_CONFIG, dataclasses.replace(config, steps=step_count), context)
    stopwatch = Stopwatch()
    with stopwatch:
        for _ in trange(step_count, desc="training", unit="step", mininterval=1, leave=False):
            trainer.train_step()
    _, held_out = dataset.split(config.seed)
    held_out_config = dataclasses.replace(config, clips=_HELD_OUT_WINDOW_COUNT, windows=1)
    batch = sample_batch(held_out, trainer.normalizer, held_out_config, np.random.default_rng(0), augment=False)
    return stopwatch.total_s, compute_held_out_errors(trainer.ema_model, [batch], trainer.normalizer)
