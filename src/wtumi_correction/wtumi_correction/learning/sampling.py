"""Sampling of training windows, and their augmentation for the variation between sensors and between people."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wtumi_core.signals import Array
from wtumi_correction.learning.dataset import Example
from wtumi_correction.learning.features import (
    HISTORY_LENGTH,
    OFFSET_SCALE,
    POSE_CHANNELS,
    PRIOR_OFFSET_CHANNELS,
    TWIST_CHANNELS,
    NetworkInputs,
    get_window_indices,
)

_MAX_GAIN_ERROR = 0.15  # relative error of a pad's counts
_FORCE_GAIN_EXPONENT = 2.0  # the calibration curve saturates, so a gain error is about twice as large in the force
_POSE_NOISE_STD = 0.3  # in scaled units, which is 15 mm and 5 degrees
_MAX_SPEED_CHANGE = 0.25  # relative
_TWIST_NOISE_STD = 0.1  # in scaled units


class CorrectionBatch(NamedTuple):
    """A batch of windows.

    Attributes:
        inputs: The tactile inputs over the history, and the trajectory over the history and the chunk.
        offsets: (windows, 5, 2, 6) scaled target offsets over the chunk.
        valid_mask: (windows, 5, 2) flags for whether an offset is known.
        modes: (windows, 5) contact modes over the chunk.
    """

    inputs: NetworkInputs
    offsets: Array
    valid_mask: Array
    modes: Array


def sample_batch(examples: Sequence[Example], window_count: int, rng: np.random.Generator) -> CorrectionBatch:
    """Sample `window_count` windows with `rng`, uniformly over the supervised frames of all `examples`."""
    supervised_frames = [np.flatnonzero(example.valid_mask.any(axis=1)) for example in examples]
    frame_counts = np.array([len(frames) for frames in supervised_frames])
    window_counts = rng.multinomial(window_count, frame_counts / frame_counts.sum())
    batches = [
        _extract_windows(example, rng.choice(frames, count))
        for example, frames, count in zip(examples, supervised_frames, window_counts, strict=True)
    ]
    return _concatenate_batches(batches)


def augment_inputs(inputs: NetworkInputs, rng: np.random.Generator) -> NetworkInputs:
    """Perturb the pad gains, pose and speed of each window in `inputs` with `rng`. Its target offsets stay valid."""
    window_count = len(inputs.trajectory)
    gains = rng.uniform(1 - _MAX_GAIN_ERROR, 1 + _MAX_GAIN_ERROR, (window_count, 1, len(inputs.images)))
    force_gains = gains[..., :2] ** _FORCE_GAIN_EXPONENT
    trajectory = inputs.trajectory.copy()
    # The stiffness model computes the prior offsets from the measured forces, so they have the same error.
    trajectory[..., PRIOR_OFFSET_CHANNELS] *= force_gains[..., None]
    # The noise is constant over a window.
    trajectory[..., POSE_CHANNELS] += rng.normal(0, _POSE_NOISE_STD, trajectory[:, :1, :, POSE_CHANNELS].shape)
    speed_factors = rng.uniform(1 - _MAX_SPEED_CHANGE, 1 + _MAX_SPEED_CHANGE, (window_count, 1, 1, 1))
    trajectory[..., TWIST_CHANNELS] *= speed_factors
    trajectory[..., TWIST_CHANNELS] += rng.normal(0, _TWIST_NOISE_STD, trajectory[:, :1, :, TWIST_CHANNELS].shape)
    images = [image * gains[..., pad_index, None, None] for pad_index, image in enumerate(inputs.images)]
    return NetworkInputs(images, inputs.forces * force_gains, inputs.contacts, trajectory)


def _extract_windows(example: Example, chunk_starts: Array) -> CorrectionBatch:
    inputs = example.inputs
    windows = get_window_indices(chunk_starts, len(example.valid_mask))
    history = windows[:, :HISTORY_LENGTH]
    chunk = windows[:, HISTORY_LENGTH:]
    return CorrectionBatch(
        inputs=NetworkInputs(
            images=[image[history] for image in inputs.images],
            forces=inputs.forces[history],
            contacts=inputs.contacts[history],
            trajectory=inputs.trajectory[windows],
        ),
        offsets=example.offsets[chunk] / OFFSET_SCALE,
        valid_mask=example.valid_mask[chunk],
        modes=inputs.compute_modes()[chunk],
    )


def _concatenate_batches(batches: Sequence[CorrectionBatch]) -> CorrectionBatch:
    images_by_pad = zip(*(batch.inputs.images for batch in batches), strict=True)
    return CorrectionBatch(
        inputs=NetworkInputs(
            images=[np.concatenate(images) for images in images_by_pad],
            forces=np.concatenate([batch.inputs.forces for batch in batches]),
            contacts=np.concatenate([batch.inputs.contacts for batch in batches]),
            trajectory=np.concatenate([batch.inputs.trajectory for batch in batches]),
        ),
        offsets=np.concatenate([batch.offsets for batch in batches]),
        valid_mask=np.concatenate([batch.valid_mask for batch in batches]),
        modes=np.concatenate([batch.modes for batch in batches]),
    )
