"""Benchmarks of planning on a scripted demonstration, against eager PyTorch, in both time and output."""

import dataclasses
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.torch
import torch

from wtumi.config import Parameters, load_policy_or_bundled
from wtumi_core.errors import WtumiError
from wtumi_core.signals import Array
from wtumi_core.utils.files import compute_sha256
from wtumi_data.episodes.loader import read_episodes
from wtumi_experiments.benchmarks import recordings
from wtumi_experiments.benchmarks.runner import BenchmarkOptions
from wtumi_experiments.benchmarks.timing import Row, Stopwatch, make_time_row
from wtumi_planner.checkpoint import PolicyCheckpoint
from wtumi_planner.config import FULL_PRECISION_INFERENCE, HISTORY_LENGTH, HORIZON, POSE_SIZE, PRESETS
from wtumi_planner.data.dataset import Dataset, Demonstration
from wtumi_planner.data.features import Normalizer
from wtumi_planner.inference.runtime import InferenceNetwork, open_network
from wtumi_planner.models.loading import load_model
from wtumi_planner.models.planner_model import PlannerModel
from wtumi_planner.models.sampler import sample_chunk
from wtumi_trials.task import BUILT_IN_TASKS

_PLAN_COUNT = 40
_BASELINE_FLOW_STEPS = FULL_PRECISION_INFERENCE["flow_steps"]
_FP32_TOLERANCE = 1e-4  # The allowed difference between PyTorch and ONNX Runtime, in normalized units.


class _Input(NamedTuple):
    name: str
    policy: PolicyCheckpoint
    is_trained: bool = True


class _TimedPlans(NamedTuple):
    median_s: float
    outputs: Array  # (plans, HORIZON, n): the normalized actions, and then the outputs of the force head.


def benchmark_fp32_planning(options: BenchmarkOptions) -> Iterator[Row]:
    """Compare with equal weights and flow steps. The bundled policy runs at its own number of steps."""
    large_input = _load_large_input(options.policy)
    yield _compare_planning(large_input, _BASELINE_FLOW_STEPS, flow_steps=_BASELINE_FLOW_STEPS, precision="fp32")
    bundled_input = _load_bundled_input()
    yield _compare_planning(bundled_input, bundled_input.policy.model.flow_steps, precision="fp32")


def benchmark_int8_planning(options: BenchmarkOptions) -> Iterator[Row]:
    """Compare quantized weights with the fp32 baseline, at equal flow steps."""
    for planner_input in (_load_large_input(options.policy), _load_bundled_input()):
        yield _compare_planning(planner_input, _BASELINE_FLOW_STEPS, flow_steps=_BASELINE_FLOW_STEPS, precision="int8")


def benchmark_default_planning(options: BenchmarkOptions) -> Iterator[Row]:
    """Compare the planner node's default settings with 10 eager flow steps."""
    for planner_input in (_load_large_input(options.policy), _load_bundled_input()):
        yield _compare_planning(planner_input, _BASELINE_FLOW_STEPS)


@torch.inference_mode()
def compute_eager_plan(
    model: PlannerModel, images: Array, poses: Array, noise: Array, prefix_actions: Array, flow_steps: int
) -> tuple[Array, Array]:
    """Compute a plan in eager PyTorch, without caching the encoded history or the attention keys and values.

    Args:
        model: The network.
        images: The normalized tactile images of the last `HISTORY_LENGTH` frames.
        poses: (HISTORY_LENGTH, POSE_SIZE) normalized hand poses.
        noise: (HORIZON, POSE_SIZE) initial noise.
        prefix_actions: (n, POSE_SIZE) normalized actions with which the chunk must start.
        flow_steps: The number of denoising steps.

    Returns:
        The (HORIZON, POSE_SIZE) normalized actions, and the force head's output for each step.
    """
    tokens = model.encode(torch.from_numpy(images), torch.from_numpy(poses))
    sequence, latest = model.build_condition_sequence(tokens[None])

    def denoise(*inputs: Array) -> Array:
        key_values = model.denoiser.compute_key_values(sequence)
        return model.denoise(*map(torch.from_numpy, inputs), latest, *key_values).numpy()

    actions = sample_chunk(denoise, noise, prefix_actions, flow_steps, model.backbone)
    return actions, model.run_force_head(sequence, latest)[0].numpy()


def _compare_planning(planner_input: _Input, baseline_flow_steps: int, **overrides: Any) -> Row:
    """Time one policy with the default planner settings, except for `overrides`."""
    torch.set_num_threads(1)
    policy = planner_input.policy
    settings = dataclasses.replace(Parameters.load(None).planner, device="cpu", **overrides)
    network = open_network(policy, settings)
    plans, baseline_plans = _time_plans(policy, network, settings.min_prefix, baseline_flow_steps)

    config = network.config
    device = " on a GPU" if network.on_gpu else ""
    note = f"{config.flow_steps}-step {config.precision}{device}, against {baseline_flow_steps}-step eager PyTorch"
    errors = {}
    if config.flow_steps == baseline_flow_steps and config.precision == "fp32":
        difference = float(np.abs(plans.outputs - baseline_plans.outputs).max())
        if not difference <= _FP32_TOLERANCE:
            raise WtumiError(
                f"ONNX Runtime and PyTorch differ by {difference:.1e} on {planner_input.name}; "
                f"the limit is {_FP32_TOLERANCE:.0e}"
            )
        errors = {"max_difference": difference}
        note += f"; outputs within {difference:.0e}"
    elif planner_input.is_trained:
        errors = _compute_errors(plans.outputs, baseline_plans.outputs, Normalizer(policy.statistics))
        note += (
            f"; differs by {errors['rmse_mm']:.2f} mm and {errors['rmse_n']:.2f} N RMS, "
            f"{errors['max_mm']:.1f} mm and {errors['max_n']:.1f} N at most"
        )
    return make_time_row(planner_input.name, plans.median_s, baseline_plans.median_s, "ms", note, **errors)


def _time_plans(
    policy: PolicyCheckpoint, network: InferenceNetwork, prefix_length: int, baseline_flow_steps: int
) -> tuple[_TimedPlans, _TimedPlans]:
    """Plan from the same inputs with `network` and with eager PyTorch, and return the results in that order."""
    model = load_model(policy)
    normalizer = Normalizer(policy.statistics)
    demonstration = _collect_demonstration(policy.task.name, policy.task.pads)
    images = normalizer.normalize_images(demonstration.images[:])
    poses = normalizer.normalize_poses(demonstration.poses)
    rng = np.random.default_rng(0)
    stopwatch = Stopwatch(wall_time=network.on_gpu)
    baseline_stopwatch = Stopwatch()
    outputs = []
    baseline_outputs = []
    for frame in np.linspace(HISTORY_LENGTH, len(poses) - HORIZON, _PLAN_COUNT, dtype=int):
        window = slice(frame + 1 - HISTORY_LENGTH, frame + 1)
        noise = rng.standard_normal((HORIZON, POSE_SIZE), np.float32)
        prefix_actions = normalizer.normalize_actions(demonstration.actions[frame + 1 : frame + 1 + prefix_length])
        for earlier_frame in range(window.start, frame):
            network.add_frame(images[earlier_frame, None], poses[earlier_frame, None])
        with stopwatch:
            network.add_frame(images[frame, None], poses[frame, None])
            plan = network.predict_chunk(noise, prefix_actions)
        with baseline_stopwatch:
            baseline_plan = compute_eager_plan(
                model, images[window], poses[window], noise, prefix_actions, baseline_flow_steps
            )
        outputs.append(np.hstack(plan))
        baseline_outputs.append(np.hstack(baseline_plan))
    return (
        _TimedPlans(stopwatch.median_s, np.array(outputs)),
        _TimedPlans(baseline_stopwatch.median_s, np.array(baseline_outputs)),
    )


def _compute_errors(actual: Array, expected: Array, normalizer: Normalizer) -> dict[str, float]:
    """Return the RMS and maximum errors of the palm positions and forces, over all steps of all plans."""
    actual_targets = normalizer.denormalize_actions(actual[..., :POSE_SIZE])
    expected_targets = normalizer.denormalize_actions(expected[..., :POSE_SIZE])
    translations = (actual_targets - expected_targets).reshape(-1, POSE_SIZE // 2)[:, :3]
    position_errors_mm = 1e3 * np.linalg.norm(translations, axis=1)
    force_errors_n = np.abs(actual - expected)[..., POSE_SIZE : POSE_SIZE + 2]
    return {
        "rmse_mm": float(np.sqrt(np.square(position_errors_mm).mean())),
        "rmse_n": float(np.sqrt(np.square(force_errors_n).mean())),
        "max_mm": float(position_errors_mm.max()),
        "max_n": float(force_errors_n.max()),
    }


@functools.cache
def _collect_demonstration(task: str, pads: tuple[str, ...]) -> Demonstration:
    bag = recordings.collect_bag("teleop", 1, task if task in BUILT_IN_TASKS else "ball")
    return Dataset.from_episodes(read_episodes([bag], pads), pads).demonstrations[0]


def _load_checkpoint(directory: Path | None) -> PolicyCheckpoint:
    policy = load_policy_or_bundled(directory)
    assert isinstance(policy, PolicyCheckpoint)
    return policy


def _load_bundled_input() -> _Input:
    return _Input("bundled ball policy", _load_checkpoint(None))


@functools.cache
def _load_large_input(directory: Path | None) -> _Input:
    """Return the policy in `directory`, or else one of the paper's size with random weights."""
    if directory:
        return _Input(directory.absolute().name, _load_checkpoint(directory))
    torch.manual_seed(0)
    model_config, _ = PRESETS["paper"]
    directory = recordings.get_temporary_directory()
    policy = dataclasses.replace(_load_checkpoint(None), directory=directory, model=model_config)
    safetensors.torch.save_file(PlannerModel(model_config).state_dict(), policy.weights_path)
    policy = dataclasses.replace(policy, weights_sha256=compute_sha256(policy.weights_path))
    return _Input("paper preset, random weights", policy, is_trained=False)
