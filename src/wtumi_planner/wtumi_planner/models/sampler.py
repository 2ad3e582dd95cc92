"""Samples an action chunk by flow matching or by diffusion, with any runtime that evaluates the denoiser.

Both methods mix a chunk as signal(t) x clean + noise(t) x source, from pure noise at time 0 to the clean chunk at
time 1. Euler steps along a straight flow and DDIM steps are then one update rule with two schedules.
"""

import functools
import math
from collections.abc import Callable

import numpy as np

from wtumi_core.signals import Array
from wtumi_planner.config import HORIZON

_PREFIX_ERROR_DECAY = np.exp(-np.arange(1, HORIZON, dtype=np.float32) / 3)[:, None]  # a time constant of 3 steps


def compute_noise_schedule(backbone: str, time: Array) -> tuple[Array, Array]:
    """Return the coefficients of the signal and of the noise for `backbone` at flow `time`, from 0 to 1."""
    if backbone == "fmt":
        return time, 1 - time
    # Diffusion uses the cosine schedule, which preserves the variance.
    return np.sin(time * math.pi / 2), np.cos(time * math.pi / 2)


@functools.cache
def _get_step_schedule(backbone: str, step_count: int) -> tuple[Array, Array, Array]:
    """Return the `step_count` + 1 flow times, as (n, 1, 1, 1), and their coefficients of signal and of noise."""
    times = np.linspace(0, 1, step_count + 1, dtype=np.float32)
    return times.reshape(-1, 1, 1, 1), *compute_noise_schedule(backbone, times)


def sample_chunk(
    denoise: Callable[[Array, Array, Array], Array],
    noise: Array,
    prefix_actions: Array,
    step_count: int,
    backbone: str,
) -> Array:
    """Turn noise into an action chunk that begins with `prefix_actions`.

    Args:
        denoise: Predicts the clean (1, 20, 18) chunk from a noisy chunk, the flow time and the prefix mask.
        noise: Standard normal samples, (20, 18).
        prefix_actions: The normalized actions of the leading steps, (prefix length, 18), with at least one row.
        step_count: The number of denoising steps.
        backbone: Selects the noise schedule.

    Returns:
        The normalized actions, (20, 18).
    """
    prefix_length = len(prefix_actions)
    chunk: Array = np.concatenate([prefix_actions, noise[prefix_length:]], dtype=np.float32)[None]
    prefix_mask = np.zeros((1, HORIZON, 1), np.float32)
    prefix_mask[0, :prefix_length] = 1
    suffix = chunk[0, prefix_length:]
    times, signal_scales, noise_scales = _get_step_schedule(backbone, step_count)
    for step in range(step_count):
        clean = denoise(chunk, times[step], prefix_mask)
        clean_suffix = clean[0, prefix_length:]
        source = (suffix - signal_scales[step] * clean_suffix) / noise_scales[step]
        np.add(signal_scales[step + 1] * clean_suffix, noise_scales[step + 1] * source, out=suffix)
    # Where the prefix deviates from the network's own trajectory, the plan converges to that without a jump.
    prefix_error = prefix_actions[-1] - clean[0, prefix_length - 1]
    suffix += prefix_error * _PREFIX_ERROR_DECAY[: HORIZON - prefix_length]
    return np.asarray(chunk[0])
