"""The CNN-GRU network that predicts the offsets of both palms."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from wtumi_core import names
from wtumi_core.signals import Array
from wtumi_correction import offsets
from wtumi_correction.learning.features import (
    CHUNK_LENGTH,
    HISTORY_LENGTH,
    OFFSET_SCALE,
    POSE_CHANNELS,
    PRIOR_OFFSET_CHANNELS,
    TRAJECTORY_CHANNEL_COUNT,
    NetworkInputs,
    get_window_indices,
)
from wtumi_data.episodes.contact_modes import CONTACT_PARTS, MODE_COUNT
from wtumi_data.episodes.resampling import EpisodeArrays

_PALM_COUNT = len(names.PALMS)
_HIDDEN_SIZE = 256
_GRU_LAYER_COUNT = 2
_DROPOUT = 0.3
_IMAGE_FEATURE_SIZE = 16
_FORCE_SCALE_N = 5.0
_MIN_IMAGE_SCALE = 100.0  # counts
_MAX_SCALED_COUNT = 4
_INFERENCE_BATCH_SIZE = 256  # windows


class NetworkOutput(NamedTuple):
    """The predictions for each frame of each window's chunk.

    Attributes:
        offsets: (windows, 5, 2, 3 or 6) scaled offsets, which are added to the prior offsets.
        mode_logits: (windows, 5, 8) logits of the contact modes.
        directions: (windows, 5, 2, 3) directions of the translations.
    """

    offsets: Tensor
    mode_logits: Tensor
    directions: Tensor


class OffsetNetwork(nn.Module):
    """Predicts offsets over a chunk from the tactile history and the trajectory.

    The attribute names are keys of `weights.safetensors`.

    Attributes:
        image_scale: (pads,) typical peak count of each pad.
        path_mean: (2, 21) mean of the trajectory features. It is zero except in the pose channels.
        encoders: A CNN for each pad.
        past: A GRU over the history.
        coming: A bidirectional GRU over the chunk, which starts from the final state of `past`.
        offset: The head that predicts the offsets.
        mode: The auxiliary head that predicts the contact mode.
        direction: The auxiliary head that predicts the directions of the translations.
    """

    image_scale: Tensor
    path_mean: Tensor

    def __init__(self, grids: Sequence[Sequence[int]], rotation: bool) -> None:
        """Create the network for pads with `grids` (rows, columns). Offsets include a rotation if `rotation` is set."""
        super().__init__()
        self.register_buffer("image_scale", torch.ones(len(grids)))
        self.register_buffer("path_mean", torch.zeros(_PALM_COUNT, TRAJECTORY_CHANNEL_COUNT))
        trajectory_size = _PALM_COUNT * TRAJECTORY_CHANNEL_COUNT
        tactile_size = len(grids) * _IMAGE_FEATURE_SIZE + _PALM_COUNT + len(CONTACT_PARTS)
        offset_size = 6 if rotation else 3
        self.encoders = nn.ModuleList(_build_image_encoder(*grid) for grid in grids)
        self.past = nn.GRU(
            tactile_size + trajectory_size, _HIDDEN_SIZE, _GRU_LAYER_COUNT, batch_first=True, dropout=_DROPOUT
        )
        self.coming = nn.GRU(
            trajectory_size, _HIDDEN_SIZE, _GRU_LAYER_COUNT, batch_first=True, dropout=_DROPOUT, bidirectional=True
        )
        self.offset = nn.Linear(2 * _HIDDEN_SIZE, _PALM_COUNT * offset_size)
        self.mode = nn.Linear(2 * _HIDDEN_SIZE, MODE_COUNT)
        self.direction = nn.Linear(2 * _HIDDEN_SIZE, _PALM_COUNT * 3)

    @property
    def device(self) -> torch.device:
        """The device of the weights."""
        return self.path_mean.device

    def fit_normalization(self, episodes: Sequence[NetworkInputs]) -> None:
        """Set `image_scale` and `path_mean` from the inputs of the training `episodes`."""
        peaks = np.concatenate(
            [np.column_stack([images.max(axis=(1, 2)) for images in inputs.images]) for inputs in episodes]
        )
        self.image_scale[:] = self.to_tensor(np.maximum(np.percentile(peaks, 95, axis=0), _MIN_IMAGE_SCALE))
        poses = np.concatenate([inputs.trajectory[..., POSE_CHANNELS] for inputs in episodes])
        self.path_mean[:, POSE_CHANNELS] = self.to_tensor(poses.mean(axis=0))

    def to_tensor(self, values: Array) -> Tensor:
        """Convert `values` to a float32 tensor on the network's device."""
        return torch.as_tensor(values, dtype=torch.float32, device=self.device)

    def encode_tactile(self, images: Sequence[Array], forces: Array, contacts: Array) -> Tensor:
        """Encode the tactile inputs of each frame as one vector.

        Args:
            images: Each pad's (..., rows, columns) counts.
            forces: (..., 2) normal forces in N.
            contacts: (..., 3) contact flags.

        Returns:
            (..., features) encodings.
        """
        features = [self.to_tensor(forces / _FORCE_SCALE_N - 1), self.to_tensor(contacts)]
        for encoder, counts, scale in zip(self.encoders, images, self.image_scale, strict=True):
            scaled_counts = (self.to_tensor(counts) / scale).clamp(0, _MAX_SCALED_COUNT)
            encodings = encoder(scaled_counts.reshape(-1, 1, *counts.shape[-2:]))
            features.append(encodings.reshape(*forces.shape[:-1], -1))
        return torch.cat(features, dim=-1)

    def forward(self, tactile_features: Tensor, trajectory: Array) -> NetworkOutput:
        """Predict the chunks from `tactile_features` (windows, 10, features) and `trajectory` (windows, 15, 2, 21)."""
        centered = (self.to_tensor(trajectory) - self.path_mean).flatten(2)
        _, history_state = self.past(torch.cat([tactile_features, centered[:, :HISTORY_LENGTH]], dim=2))
        # Both directions of each layer start from the same state.
        hidden, _ = self.coming(centered[:, HISTORY_LENGTH:], history_state.repeat_interleave(2, dim=0))
        return NetworkOutput(
            offsets=self.offset(hidden).unflatten(2, (_PALM_COUNT, -1)),
            directions=self.direction(hidden).unflatten(2, (_PALM_COUNT, -1)),
            mode_logits=self.mode(hidden),
        )

    @torch.no_grad()
    def predict_targets(
        self, arrays: EpisodeArrays, inputs: NetworkInputs, batch_size: int = _INFERENCE_BATCH_SIZE
    ) -> tuple[Array, Array]:
        """Run the network over a whole episode.

        Args:
            arrays: The episode's signals.
            inputs: The inputs that were computed from `arrays`.
            batch_size: The number of windows in one forward pass.

        Returns:
            The (n, 2, 7) target palm poses in the torso frame, and the (n,) predicted contact modes.
        """
        self.eval()
        frame_count = len(inputs.trajectory)
        windows = get_window_indices(np.arange(0, frame_count, CHUNK_LENGTH), frame_count)
        outputs = [
            self._predict_windows(inputs, windows[start : start + batch_size])
            for start in range(0, len(windows), batch_size)
        ]
        residuals = _concatenate_chunks([output.offsets for output in outputs], frame_count)
        mode_logits = _concatenate_chunks([output.mode_logits for output in outputs], frame_count)
        # A network that predicts only translations leaves the rotations unchanged.
        residuals = np.pad(residuals, [(0, 0), (0, 0), (0, 6 - residuals.shape[2])])
        scaled_offsets = inputs.trajectory[..., PRIOR_OFFSET_CHANNELS] + offsets.gate_by_contact(
            residuals, arrays.forces
        )
        targets = offsets.apply_offsets(offsets.smooth_poses(arrays.measured), scaled_offsets * OFFSET_SCALE)
        return targets, mode_logits.argmax(axis=1)

    def _predict_windows(self, inputs: NetworkInputs, windows: Array) -> NetworkOutput:
        # The windows overlap, so each frame in their range is encoded once and then gathered.
        frames = slice(windows.min(), windows.max() + 1)
        images = [counts[frames] for counts in inputs.images]
        tactile_features = self.encode_tactile(images, inputs.forces[frames], inputs.contacts[frames])
        history_indices = torch.as_tensor(windows[:, :HISTORY_LENGTH] - frames.start)
        return self(tactile_features[history_indices], inputs.trajectory[windows])


def _concatenate_chunks(batches: list[Tensor], frame_count: int) -> Array:
    """Join (windows, 5, ...) `batches` of consecutive chunks into one (`frame_count`, ...) array."""
    return torch.cat(batches).flatten(0, 1)[:frame_count].cpu().numpy()


def _build_image_encoder(row_count: int, column_count: int) -> nn.Module:
    output_pixel_count = math.ceil(row_count / 4) * math.ceil(column_count / 4)  # after two strides of 2
    return nn.Sequential(
        nn.Conv2d(1, 8, kernel_size=3, stride=2, padding=1),
        nn.ReLU(),
        nn.Conv2d(8, 16, kernel_size=3, stride=2, padding=1),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(16 * output_pixel_count, _IMAGE_FEATURE_SIZE),
    )
