"""The optimizers and the learning rate schedule."""

import math

import torch
from torch import Tensor, nn

from wtumi_planner.config import POSE_SIZE, TrainConfig

_WARM_UP_FRACTION = 0.03
_ADAMW_BETAS = (0.9, 0.98)
_ADAMW_WEIGHT_DECAY = 0.01
_MUON_MOMENTUM = 0.7
_MUON_NEWTON_SCHULZ_STEPS = 3
_MUON_LEARNING_RATE_SCALE = 3.0  # at 1, Muon's updates would have the same RMS as AdamW's


def compute_learning_rate(step: int, config: TrainConfig) -> float:
    """Return the learning rate of the zero-based `step`: a linear warm-up times a cosine decay over `config.steps`."""
    warm_up_factor = min((step + 1) / (_WARM_UP_FRACTION * config.steps), 1.0)
    return config.learning_rate * warm_up_factor * (1 + math.cos(math.pi * step / config.steps)) / 2


def create_optimizers(model: nn.Module, use_muon: bool) -> dict[str, torch.optim.Optimizer]:
    """Create AdamW, and optionally Muon (Jordan and others, 2024) for the weight matrices of the hidden layers.

    No preset uses Muon: it computes in bfloat16, which triples the time of a step on a CPU without native support.

    Args:
        model: The network, already on its device.
        use_muon: Whether to use Muon. AdamW optimizes all remaining parameters.

    Returns:
        The optimizers, by the prefix of their tensors in a saved training state.
    """
    matrices = _find_hidden_matrices(model) if use_muon else []
    matrix_ids = {id(matrix) for matrix in matrices}
    other_parameters = [parameter for parameter in model.parameters() if id(parameter) not in matrix_ids]
    is_fused = other_parameters[0].device.type in ("cpu", "cuda")
    optimizers: dict[str, torch.optim.Optimizer] = {
        "moments": torch.optim.AdamW(
            other_parameters, betas=_ADAMW_BETAS, weight_decay=_ADAMW_WEIGHT_DECAY, fused=is_fused
        )
    }
    if matrices:
        optimizers["momenta"] = torch.optim.Muon(
            matrices,
            weight_decay=0.0,
            momentum=_MUON_MOMENTUM,
            ns_steps=_MUON_NEWTON_SCHULZ_STEPS,
            adjust_lr_fn="match_rms_adamw",
        )
    return optimizers


def set_learning_rate(optimizer: torch.optim.Optimizer, learning_rate: float) -> None:
    """Apply the schedule's `learning_rate` to every parameter group of `optimizer`."""
    if isinstance(optimizer, torch.optim.Muon):
        learning_rate *= _MUON_LEARNING_RATE_SCALE
    for group in optimizer.param_groups:
        group["lr"] = learning_rate


def _find_hidden_matrices(model: nn.Module) -> list[Tensor]:
    """Return the weights between wide layers, which excludes embeddings, biases, and input and output layers.

    They are grouped by shape. A saved training state refers to them by their index in this list.
    """
    matrices_by_shape: dict[torch.Size, list[Tensor]] = {}
    for module in model.modules():
        if isinstance(module, nn.Linear) and min(module.weight.shape) > POSE_SIZE:
            matrices_by_shape.setdefault(module.weight.shape, []).append(module.weight)
    return [matrix for matrices in matrices_by_shape.values() for matrix in matrices]
