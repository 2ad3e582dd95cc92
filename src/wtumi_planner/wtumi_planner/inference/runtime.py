"""Runs the network on ONNX Runtime or on a GPU, with cached frame tokens."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from wtumi_core.errors import WtumiError
from wtumi_core.signals import Array
from wtumi_planner.checkpoint import PolicyCheckpoint
from wtumi_planner.config import HISTORY_LENGTH, HORIZON, IMAGE_SHAPE, POSE_SIZE, STAGE_NAMES, ModelConfig
from wtumi_planner.inference.cpu_stage import CpuStage
from wtumi_planner.models.sampler import sample_chunk
from wtumi_planner.onnx.cache import prepare_onnx_models
from wtumi_planner.settings import PlannerSettings

Stage = Callable[..., list[Any]]
_GPU_TOLERANCE = 1e-3  # between fp32 plans: normalized actions, forces in N, velocities in m/s and rad/s


class InferenceNetwork:
    """The network with its history, in normalized units.

    Each frame is encoded once, and the cross-attention keys and values are computed once per plan.

    Args:
        stages: The implementations of `PlannerModel.encode`, `condition` and `denoise`. `condition` receives the
            history of each output of `encode`, and `denoise` receives the outputs of `condition` after the first.
        config: The model's configuration, with the denoising steps and the precision in effect.
        on_gpu: Whether the stages run on a GPU.
    """

    def __init__(self, stages: Sequence[Stage], config: ModelConfig, on_gpu: bool = False) -> None:
        self.config = config
        self.on_gpu = on_gpu
        self._encode, self._condition, self._denoise = stages
        # One ring buffer for each output of `encode`. It holds each frame twice, so the history is a contiguous view.
        self._ring_buffers: list[Array] = []
        self._oldest_index = 0

    def add_frame(self, images: Array, pose: Array, restart: bool = False) -> None:
        """Append a frame to the history. The first frame fills the whole history.

        Args:
            images: Normalized tactile images, (1, 3, 20, 12).
            pose: The normalized measured pose vector, (1, 18).
            restart: Whether to treat this frame as the first.
        """
        outputs = self._encode(images, pose)
        if restart or not self._ring_buffers:
            self._ring_buffers = [output.repeat(2 * HISTORY_LENGTH, axis=0) for output in outputs]
            return
        for ring_buffer, output in zip(self._ring_buffers, outputs, strict=True):
            ring_buffer[self._oldest_index :: HISTORY_LENGTH] = output
        self._oldest_index = (self._oldest_index + 1) % HISTORY_LENGTH

    def predict_forces(self) -> Array:
        """Return the (20, 2) predicted palm forces in N, without running the denoiser."""
        head_outputs, *_ = self._run_condition()
        return np.asarray(head_outputs[0, :, :2])

    def predict_chunk(self, noise: Array, prefix_actions: Array) -> tuple[Array, Array]:
        """Predict the next 20 steps.

        Args:
            noise: Standard normal samples, (20, 18).
            prefix_actions: The normalized actions with which the chunk must begin, (prefix length, 18).

        Returns:
            The normalized actions, (20, 18), and the force head's 20 rows: two forces in N, followed for a walking
            policy by the base velocity in m/s and rad/s.
        """
        head_outputs, *context = self._run_condition()

        def denoise(chunk: Array, time: Array, prefix_mask: Array) -> Array:
            return self._denoise(chunk, time, prefix_mask, *context)[0]

        actions = sample_chunk(denoise, noise, prefix_actions, self.config.flow_steps, self.config.backbone)
        return actions, head_outputs[0]

    def _run_condition(self) -> list[Any]:
        history = np.s_[None, self._oldest_index : self._oldest_index + HISTORY_LENGTH]
        return self._condition(*(ring_buffer[history] for ring_buffer in self._ring_buffers))


def open_network(policy: PolicyCheckpoint, settings: PlannerSettings) -> InferenceNetwork:
    """Load the network of `policy` with the device, precision and denoising steps of `settings`.

    Raises:
        WtumiError: If the weights do not match the model, or if the GPU fails or disagrees with the CPU.
        ModuleNotFoundError: If torch is absent and needed: for a GPU, or for an architecture with no ONNX template.
    """
    config = dataclasses.replace(policy.model, flow_steps=settings.flow_steps or policy.model.flow_steps)
    if settings.device == "cuda":
        return _open_gpu_network(policy, dataclasses.replace(config, precision="fp32"))
    if settings.precision != "auto":
        config = dataclasses.replace(config, precision=settings.precision)
    return _open_cpu_network(policy, config)


def _open_cpu_network(policy: PolicyCheckpoint, config: ModelConfig) -> InferenceNetwork:
    directory = prepare_onnx_models(policy, config.precision, config.flow_steps)
    return InferenceNetwork([CpuStage(directory / f"{name}.onnx") for name in STAGE_NAMES], config)


def _open_gpu_network(policy: PolicyCheckpoint, config: ModelConfig) -> InferenceNetwork:
    """Raise WtumiError unless the GPU's first plan equals the CPU's within `_GPU_TOLERANCE`."""
    from wtumi_planner.inference import cuda_graph  # Only a GPU needs torch.

    try:
        stages = cuda_graph.capture_stages(policy)
        gpu_plan = _compute_test_plan(InferenceNetwork(stages, config))
    except (RuntimeError, AssertionError) as error:
        cause = str(error).partition("\n")[0]
        raise WtumiError(f"cannot plan on a GPU: {cause}; set the planner's device to cpu") from None
    cpu_plan = _compute_test_plan(_open_cpu_network(policy, config))
    max_difference = float(np.abs(gpu_plan - cpu_plan).max())
    if not max_difference <= _GPU_TOLERANCE:  # also true for NaN
        raise WtumiError(
            f"cannot plan on a GPU: its first plan differs from the CPU's by {max_difference:.2g}, "
            f"and the tolerance is {_GPU_TOLERANCE:g}; set the planner's device to cpu"
        )
    return InferenceNetwork(stages, config, on_gpu=True)  # a new instance, so the test frames are not in its history


def _compute_test_plan(network: InferenceNetwork) -> Array:
    """Return the actions and head outputs for a fixed random history.

    The CUDA graphs are captured on zeros, so only non-zero inputs detect a graph that ignores its input buffers.
    """
    rng = np.random.default_rng(0)
    for _ in range(HISTORY_LENGTH):
        images = rng.random((1, 3, *IMAGE_SHAPE), np.float32)
        network.add_frame(images, rng.standard_normal((1, POSE_SIZE), np.float32))
    noise = rng.standard_normal((HORIZON, POSE_SIZE), np.float32)
    prefix_actions = rng.standard_normal((2, POSE_SIZE), np.float32)
    return np.hstack(network.predict_chunk(noise, prefix_actions))
