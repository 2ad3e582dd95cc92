"""Pre-norm transformer layers whose cross-attention keys and values can be precomputed.

The attribute names of these modules are the keys of `weights.safetensors`, so they must not change.
"""

from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional


class Attention(nn.Module):
    """Multi-head attention over keys and values from `compute_key_values`."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(width, width)
        self.key = nn.Linear(width, width)
        self.value = nn.Linear(width, width)
        self.out = nn.Linear(width, width)

    def compute_key_values(self, tokens: Tensor) -> list[Tensor]:
        """Project (batch, tokens, width) `tokens` to keys and values.

        Returns:
            The scaled keys, (batch, heads, head width, tokens), and the values, (batch, heads, tokens, head width).
        """
        keys = self._split_heads(self.key(tokens))
        scaled_keys = keys.transpose(2, 3) * keys.shape[3] ** -0.5
        return [scaled_keys, self._split_heads(self.value(tokens))]

    def forward(self, tokens: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        """Attend from (batch, tokens, width) `tokens` to `keys` and `values`, and return the shape of `tokens`."""
        attended = torch.softmax(self._split_heads(self.query(tokens)) @ keys, dim=-1) @ values
        return self.out(attended.transpose(1, 2).flatten(2))

    def _split_heads(self, tokens: Tensor) -> Tensor:
        return tokens.unflatten(2, (self.heads, -1)).transpose(1, 2)


class TransformerLayer(nn.Module):
    """Self-attention, optional cross-attention, and a feed-forward block."""

    def __init__(self, width: int, heads: int, expansion: int, *, has_cross_attention: bool) -> None:
        super().__init__()
        self.self_norm = nn.LayerNorm(width)
        self.self_attention = Attention(width, heads)
        if has_cross_attention:
            self.cross_norm = nn.LayerNorm(width)
            self.cross_attention = Attention(width, heads)
        self.feed_norm = nn.LayerNorm(width)
        self.expand = nn.Linear(width, expansion * width)
        self.contract = nn.Linear(expansion * width, width)

    def forward(self, tokens: Tensor, *key_values: Tensor) -> Tensor:
        """Transform (batch, tokens, width) `tokens`, with cross-attention to `key_values` if there are any."""
        normalized = self.self_norm(tokens)
        tokens = tokens + self.self_attention(normalized, *self.self_attention.compute_key_values(normalized))
        if key_values:
            tokens = tokens + self.cross_attention(self.cross_norm(tokens), *key_values)
        return tokens + self.contract(functional.relu(self.expand(self.feed_norm(tokens))))


class Decoder(nn.Module):
    """Transformer layers that cross-attend to one conditioning sequence, followed by a linear output layer."""

    def __init__(self, width: int, heads: int, expansion: int, depth: int, output_size: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            TransformerLayer(width, heads, expansion, has_cross_attention=True) for _ in range(depth)
        )
        self.norm = nn.LayerNorm(width)
        self.out = nn.Linear(width, output_size)

    def compute_key_values(self, sequence: Tensor) -> list[Tensor]:
        """Return every layer's keys and values, alternating, for a (batch, tokens, width) conditioning `sequence`."""
        layers = cast(list[TransformerLayer], self.layers)
        return [tensor for layer in layers for tensor in layer.cross_attention.compute_key_values(sequence)]

    def forward(self, tokens: Tensor, key_values: list[Tensor]) -> Tensor:
        """Decode (batch, tokens, width) `tokens` to (batch, tokens, output size), conditioned on `key_values`."""
        for index, layer in enumerate(self.layers):
            tokens = layer(tokens, *key_values[2 * index : 2 * index + 2])
        return self.out(self.norm(tokens))
