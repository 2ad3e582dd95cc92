"""The planner network (paper, section 3.3 and appendix 8.4): ViT-FMT or ViT-DiT, with a force head.

Its three stages run at different rates in deployment: `encode` once per frame, `condition` once per plan, and
`denoise` once per denoising step.

The attribute names of these modules are the keys of `weights.safetensors`, so they must not change. After a change
to the computation here or in `layers.py`, regenerate the ONNX templates: `python -m wtumi_planner.onnx.export`.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from wtumi_planner.config import HISTORY_LENGTH, HORIZON, IMAGE_SHAPE, PATCH_SIZE, POSE_SIZE, ModelConfig
from wtumi_planner.models.layers import Decoder, TransformerLayer

FORCE_SCALE_N = 5.0  # the force for a head output of one
VELOCITY_SCALE = 0.2  # the velocity for a head output of one, m/s or rad/s
_CHANNEL_COUNT = 3
_TIME_FREQUENCY_COUNT = 8


def _create_embedding(*shape: int) -> nn.Parameter:
    return nn.Parameter(0.2 * torch.randn(*shape))


class TactileViT(nn.Module):
    """A vision transformer whose three input channels are the tactile images."""

    def __init__(self, config: ModelConfig, output_size: int) -> None:
        super().__init__()
        width = config.vit_width
        patch_count = IMAGE_SHAPE[0] * IMAGE_SHAPE[1] // PATCH_SIZE**2
        self.embed = nn.Linear(_CHANNEL_COUNT * PATCH_SIZE**2, width)
        self.positions = _create_embedding(patch_count, width)
        layers = [
            TransformerLayer(width, config.heads, config.expansion, has_cross_attention=False)
            for _ in range(config.vit_depth)
        ]
        self.layers = nn.Sequential(*layers)
        self.norm = nn.LayerNorm(width)
        self.out = nn.Linear(patch_count * width, output_size)

    def forward(self, images: Tensor) -> Tensor:
        """Encode (n, 3, 20, 12) `images` as (n, output size) features."""
        patches = functional.pixel_unshuffle(images, PATCH_SIZE).flatten(2).transpose(1, 2)
        tokens = self.layers(self.embed(patches) + self.positions)
        return self.out(self.norm(tokens).flatten(1))


class PlannerModel(nn.Module):
    """Predicts 20 steps of hand targets and palm forces from 20 steps of tactile images and hand poses.

    Args:
        config: The architecture. D in the shapes below is `config.width`.
        walks: Whether the force head also predicts the base velocity.
    """

    def __init__(self, config: ModelConfig, walks: bool = False) -> None:
        super().__init__()
        self.backbone = config.backbone
        self.walks = walks
        width = config.width
        tactile_width = width // 2
        self.vit = TactileViT(config, tactile_width)
        self.pose_mlp = nn.Sequential(nn.Linear(POSE_SIZE, width), nn.ReLU(), nn.Linear(width, width - tactile_width))
        self.pose_token = nn.Linear(POSE_SIZE, width)
        self.history_positions = _create_embedding(HISTORY_LENGTH, 2, width)
        self.condition_norm = nn.LayerNorm(width)

        self.action_in = nn.Linear(POSE_SIZE, width)
        self.time_in = nn.Linear(2 * _TIME_FREQUENCY_COUNT, width)
        self.prefix_embedding = _create_embedding(width)
        self.action_positions = _create_embedding(HORIZON, width)
        self.denoiser = Decoder(width, config.heads, config.expansion, config.depth, POSE_SIZE)

        self.force_queries = _create_embedding(HORIZON, width)
        head_output_size = 5 if walks else 2  # two forces, then three velocities
        self.force_head = Decoder(width, config.heads, config.expansion, config.force_depth, head_output_size)

    def encode(self, images: Tensor, poses: Tensor) -> Tensor:
        """Encode frames independently of each other.

        Args:
            images: Normalized tactile images, (n, 3, 20, 12).
            poses: Normalized measured hand poses, (n, 18).

        Returns:
            Each frame's observation token and pose token, (n, 2, D).
        """
        observation = torch.cat([self.vit(images), self.pose_mlp(poses)], dim=1)
        return torch.stack([observation, self.pose_token(poses)], dim=1)

    def condition(self, tokens: Tensor) -> list[Tensor]:
        """Compute everything that depends only on the (batch, 20, 2, D) history of `tokens`.

        Returns:
            The output of `run_force_head`, followed by the arguments of `denoise` from `latest_token` onward.
        """
        sequence, latest_token = self.build_condition_sequence(tokens)
        return [self.run_force_head(sequence, latest_token), latest_token, *self.denoiser.compute_key_values(sequence)]

    def build_condition_sequence(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """Flatten a (batch, 20, 2, D) history of `tokens`.

        Returns:
            The conditioning sequence, (batch, 40, D), and the latest observation token, (batch, 1, D), which is
            added to every query.
        """
        return self.condition_norm(tokens + self.history_positions).flatten(1, 2), tokens[:, -1, :1]

    def run_force_head(self, sequence: Tensor, latest_token: Tensor) -> Tensor:
        """Predict forces from `sequence` and `latest_token`. The head shares only the encoder with the denoiser.

        Returns:
            The palm forces in N, (batch, 20, 2). A walking model appends three columns of base velocity, in m/s
            and rad/s.
        """
        outputs = self.force_head(self.force_queries + latest_token, self.force_head.compute_key_values(sequence))
        forces = FORCE_SCALE_N * functional.softplus(outputs[..., :2])
        return torch.cat([forces, VELOCITY_SCALE * outputs[..., 2:]], dim=2) if self.walks else forces

    def denoise(
        self, chunk: Tensor, time: Tensor, prefix_mask: Tensor, latest_token: Tensor, *key_values: Tensor
    ) -> Tensor:
        """Predict the clean action chunk from a noisy one.

        Args:
            chunk: The noisy normalized actions, (batch, 20, 18).
            time: The flow time, (batch, 1, 1), from 0 for pure noise to 1 for the clean chunk.
            prefix_mask: One on the leading steps that the previous plan has fixed, (batch, 20, 1). These steps
                carry no flow noise, and the output there is what the network itself would have planned.
            latest_token: From `condition`.
            key_values: From `condition`.

        Returns:
            The clean normalized actions, (batch, 20, 18).
        """
        angles = time * math.pi * torch.arange(1, _TIME_FREQUENCY_COUNT + 1, device=time.device) / 2
        time_embedding = self.time_in(torch.cat([angles.sin(), angles.cos()], dim=2))
        tokens = self.action_in(chunk) + latest_token + self.action_positions
        tokens = tokens + prefix_mask * self.prefix_embedding + (1 - prefix_mask) * time_embedding
        return self.denoiser(tokens, list(key_values))
