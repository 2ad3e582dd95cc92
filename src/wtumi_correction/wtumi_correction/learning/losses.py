"""The training losses of the offset network."""

import torch
from torch import Tensor
from torch.nn import functional

from wtumi_correction.learning.features import HISTORY_LENGTH, PRIOR_OFFSET_CHANNELS
from wtumi_correction.learning.network import OffsetNetwork
from wtumi_correction.learning.sampling import CorrectionBatch

_LOSS_WEIGHTS = {"offset": 1.0, "smoothness": 0.1, "mode": 0.05, "direction": 0.05}
_SMOOTH_L1_BETA = 0.5  # in scaled units, which is 5 mm


def compute_losses(network: OffsetNetwork, batch: CorrectionBatch) -> dict[str, Tensor]:
    """Return the weighted loss terms of `network` on `batch` by name. A palm counts only where its offset is known."""
    inputs = batch.inputs
    output = network(network.encode_tactile(inputs.images, inputs.forces, inputs.contacts), inputs.trajectory)
    offset_size = output.offsets.shape[-1]
    valid_mask = network.to_tensor(batch.valid_mask)
    true_offsets = network.to_tensor(batch.offsets)
    true_modes = network.to_tensor(batch.modes).long()
    prior_offsets = network.to_tensor(inputs.trajectory[:, HISTORY_LENGTH:, :, PRIOR_OFFSET_CHANNELS])

    predicted_offsets = output.offsets + prior_offsets[..., :offset_size]
    errors = _compute_smooth_l1(predicted_offsets, true_offsets[..., :offset_size])
    differences = predicted_offsets.diff(dim=1)
    roughness = _compute_smooth_l1(differences, torch.zeros_like(differences))
    terms = {
        "offset": _compute_masked_mean(errors.mean(dim=3), valid_mask),
        "smoothness": _compute_masked_mean(roughness.mean(dim=3), valid_mask[:, 1:] * valid_mask[:, :-1]),
        "mode": functional.cross_entropy(output.mode_logits.flatten(0, 1), true_modes.flatten()),
        "direction": _compute_masked_mean(
            1 - functional.cosine_similarity(output.directions, true_offsets[..., :3], dim=3), valid_mask
        ),
    }
    return {name: _LOSS_WEIGHTS[name] * term for name, term in terms.items()}


def _compute_smooth_l1(predicted: Tensor, expected: Tensor) -> Tensor:
    return functional.smooth_l1_loss(predicted, expected, reduction="none", beta=_SMOOTH_L1_BETA)


def _compute_masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum() / mask.sum().clamp(min=1)
