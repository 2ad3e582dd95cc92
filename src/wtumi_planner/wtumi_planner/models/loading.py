"""Loads a policy's network into torch, and makes inputs with which its stages can be traced."""

from typing import NamedTuple

import safetensors.torch
import torch
from torch import Tensor

from wtumi_core.errors import WtumiError
from wtumi_planner.checkpoint import PolicyCheckpoint
from wtumi_planner.config import HISTORY_LENGTH, HORIZON, IMAGE_SHAPE, POSE_SIZE
from wtumi_planner.models.planner_model import PlannerModel


class StageInputs(NamedTuple):
    """The arguments of each stage of `PlannerModel`. Those of `denoise` exclude the outputs of `condition`."""

    encode: list[Tensor]
    condition: list[Tensor]
    denoise: list[Tensor]


def load_model(policy: PolicyCheckpoint) -> PlannerModel:
    """Return the network of `policy` on the CPU, in evaluation mode.

    Raises:
        WtumiError: If the weights file does not match the architecture in `policy.json`.
    """
    model = PlannerModel(policy.model, policy.task.walks)
    try:
        model.load_state_dict(safetensors.torch.load_file(policy.weights_path))
    except (RuntimeError, safetensors.SafetensorError):
        raise WtumiError(f"{policy.weights_path} does not hold the model that policy.json describes") from None
    return model.eval()


def make_example_inputs(width: int) -> StageInputs:
    """Return zero inputs with a batch size of one for a model of token width `width`."""
    return StageInputs(
        encode=[torch.zeros(1, 3, *IMAGE_SHAPE), torch.zeros(1, POSE_SIZE)],
        condition=[torch.zeros(1, HISTORY_LENGTH, 2, width)],
        denoise=[torch.zeros(1, HORIZON, POSE_SIZE), torch.zeros(1, 1, 1), torch.zeros(1, HORIZON, 1)],
    )
