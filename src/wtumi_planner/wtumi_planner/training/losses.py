"""The training losses, and the errors that are reported on held-out episodes.

To add a loss term, add an entry to the result of `compute_losses`. The trainer minimizes the sum of the entries,
logs each as `loss/<name>`, and records its final value in `policy.json`.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from wtumi_core.signals import Array
from wtumi_planner.data.features import Normalizer
from wtumi_planner.data.sampling import TrainingBatch
from wtumi_planner.models.planner_model import FORCE_SCALE_N, VELOCITY_SCALE, PlannerModel
from wtumi_planner.models.sampler import compute_noise_schedule

_FORCE_WEIGHT = 1.0  # the paper's lambda_F
_SPEED_WEIGHT = 5.0  # high because only the first steps of a plan are executed
# The Huber losses become linear at one fifth of the force head's output scales.
_FORCE_HUBER_THRESHOLD_N = 1.0
_VELOCITY_HUBER_THRESHOLD = 0.04  # m/s or rad/s


class _Prediction(NamedTuple):
    actions: Tensor  # (windows, 20, 18), normalized
    head_outputs: Tensor  # (windows, 20, 2 or 5): forces in N, then any base velocity


def compute_losses(model: PlannerModel, batch: TrainingBatch) -> dict[str, Tensor]:
    """Return the weighted scalar loss terms of `model` on `batch`, by name.

    Returns:
        `flow`, the squared error of the denoised actions; `speed`, the squared error of their step-to-step
        differences; `force`, the Huber loss of the palm forces; and for a walking model `velocity`, the Huber loss
        of the base velocity.
    """
    tensors = _move_to_device(batch, model)
    prediction = _run_model(model, batch, tensors)
    valid_mask = tensors["valid_mask"]
    head_mask = valid_mask * tensors["force_loss_mask"]
    action_error = prediction.actions.float() - tensors["actions"]
    force_loss = _compute_huber_loss(prediction.head_outputs[..., :2], tensors["forces"], _FORCE_HUBER_THRESHOLD_N)
    losses = {
        "flow": _compute_masked_mean(action_error.square(), valid_mask),
        "speed": _SPEED_WEIGHT * _compute_masked_mean(action_error.diff(dim=1).square(), valid_mask[:, 1:]),
        "force": _FORCE_WEIGHT * _compute_masked_mean(force_loss / FORCE_SCALE_N, head_mask),
    }
    if model.walks:
        velocities = prediction.head_outputs[..., 2:]
        velocity_loss = _compute_huber_loss(velocities, tensors["velocities"], _VELOCITY_HUBER_THRESHOLD)
        losses["velocity"] = _compute_masked_mean(velocity_loss / VELOCITY_SCALE, head_mask)
    return losses


class LossModule(nn.Module):
    """Wraps `compute_losses` as a forward pass, since distributed training hooks into that."""

    def __init__(self, model: PlannerModel) -> None:
        super().__init__()
        self.model = model

    def forward(self, batch: TrainingBatch) -> dict[str, Tensor]:
        """Return the loss terms on `batch`."""
        return compute_losses(self.model, batch)


@torch.no_grad()
def compute_held_out_errors(
    model: PlannerModel, batches: list[TrainingBatch], normalizer: Normalizer
) -> dict[str, float]:
    """Compute RMS errors over all 20 steps, in physical units.

    Args:
        model: The network to evaluate.
        batches: Batches without augmentation.
        normalizer: The normalizer that made the batches.

    Returns:
        `position_rmse_mm` of the targets after one denoising step from pure noise, and `force_rmse_n`. A walking
        model adds `velocity_rmse_mps` and `yaw_rate_rmse_radps`.
    """
    squared_position_errors = []
    squared_force_errors = []
    squared_velocity_errors = []
    for batch in batches:
        noise_batch = batch._replace(time=np.zeros_like(batch.time))
        prediction = _run_model(model, noise_batch, _move_to_device(noise_batch, model))
        predicted_targets = normalizer.denormalize_actions(prediction.actions.cpu().numpy())
        target_errors = predicted_targets - normalizer.denormalize_actions(batch.actions)
        position_errors = target_errors.reshape(*target_errors.shape[:2], 2, 9)[..., :3]
        is_predicted = (batch.valid_mask * (1 - batch.prefix_mask))[..., 0] > 0
        squared_position_errors.append(np.square(position_errors).sum(axis=3)[is_predicted])
        head_outputs = prediction.head_outputs.cpu().numpy()
        is_valid = batch.valid_mask[..., 0] > 0
        squared_force_errors.append(np.square(head_outputs[..., :2] - batch.forces)[is_valid])
        if batch.velocities is not None:
            squared_velocity_errors.append(np.square(head_outputs[..., 2:] - batch.velocities)[is_valid])
    errors = {
        "position_rmse_mm": 1e3 * _compute_root_mean(np.concatenate(squared_position_errors)),
        "force_rmse_n": _compute_root_mean(np.concatenate(squared_force_errors)),
    }
    if squared_velocity_errors:
        squares = np.concatenate(squared_velocity_errors)
        errors["velocity_rmse_mps"] = _compute_root_mean(squares[:, :2].sum(axis=1))
        errors["yaw_rate_rmse_radps"] = _compute_root_mean(squares[:, 2])
    return errors


def _move_to_device(batch: TrainingBatch, model: PlannerModel) -> dict[str, Tensor]:
    """Return the fields of `batch` as tensors on the device of `model`."""
    device = next(model.parameters()).device
    return {name: torch.as_tensor(value, device=device) for name, value in batch._asdict().items() if value is not None}


def _run_model(model: PlannerModel, batch: TrainingBatch, tensors: dict[str, Tensor]) -> _Prediction:
    """Encode each frame once, gather the windows, and denoise the actions at the batch's flow times."""
    tokens = model.encode(tensors["images"], tensors["poses"])
    window_tokens = functional.embedding(tensors["history"], tokens.flatten(1)).unflatten(2, tokens.shape[1:])
    head_outputs, *context = model.condition(window_tokens)
    signal_scales, noise_scales = compute_noise_schedule(model.backbone, batch.time * (1 - batch.prefix_mask))
    noisy_actions = torch.as_tensor(signal_scales * batch.actions + noise_scales * batch.source, device=tokens.device)
    actions = model.denoise(noisy_actions, tensors["time"], tensors["prefix_mask"], *context)
    return _Prediction(actions, head_outputs)


def _compute_masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    return (values.mean(dim=2, keepdim=True) * mask).sum() / mask.sum().clamp(min=1)


def _compute_huber_loss(predictions: Tensor, labels: Tensor, threshold: float) -> Tensor:
    return functional.smooth_l1_loss(predictions.float(), labels, reduction="none", beta=threshold)


def _compute_root_mean(squares: Array) -> float:
    return float(np.sqrt(squares.sum() / max(squares.size, 1)))
