"""Samples random, augmented training batches from demonstrations.

A window is one training example: 20 frames of history and the 20 steps that follow. A clip is a segment of one
demonstration that contains several overlapping windows.
"""

from typing import NamedTuple

import numpy as np

from wtumi_core.signals import Array
from wtumi_planner.config import HISTORY_LENGTH, HORIZON, MAX_PREFIX_LENGTH, TrainConfig
from wtumi_planner.data import augmentation
from wtumi_planner.data.dataset import Demonstration
from wtumi_planner.data.features import Normalizer

_CLIP_SPAN_STEPS = 16  # over which the windows of a clip are spread
_TACTILE_PERTURBATION_PROBABILITY = 0.65
# A perturbed clip gives no velocity loss, and velocity is most of a carrying task.
_WALKING_TACTILE_PERTURBATION_PROBABILITY = 0.2
_SLOWDOWN_PROBABILITY = 0.25
_SLOWDOWN_SPEED_RANGE = (-0.3, 1)  # relative to the demonstration; a negative sample means a standstill
_POSE_NOISE_STD = 0.03  # in normalized units
_MAX_PREFIX_OFFSET_STD = 0.3  # in normalized units
_FUTURE_STEPS = np.arange(1, HORIZON + 1)


class TrainingBatch(NamedTuple):
    """Windows in normalized units. Each frame appears once, however many windows contain it.

    Attributes:
        images: Tactile images, (frames, 3, 20, 12).
        poses: Measured pose vectors, (frames, 18).
        history: The indices of each window's frames, (windows, 20).
        actions: The target pose vectors to predict, (windows, 20, 18).
        forces: The palm forces to predict in N, (windows, 20, 2).
        valid_mask: One, or zero past the end of the episode, (windows, 20, 1).
        force_loss_mask: One where the images still correspond to the forces, (windows, 1, 1).
        prefix_mask: One on the steps that count as fixed by the previous plan, (windows, 20, 1).
        time: The flow time, (windows, 1, 1).
        source: The chunk at flow time 0, which is the prefix followed by noise, (windows, 20, 18).
        velocities: The base velocities to predict in m/s and rad/s, (windows, 20, 3), or None without walking.
    """

    images: Array
    poses: Array
    history: Array
    actions: Array
    forces: Array
    valid_mask: Array
    force_loss_mask: Array
    prefix_mask: Array
    time: Array
    source: Array
    velocities: Array | None


class _Clip(NamedTuple):
    """The frames of a clip and the labels of its windows, in physical units."""

    images: Array
    poses: Array
    history: Array  # indices into this clip's frames
    actions: Array
    prefix_actions: Array  # the actions at the speed of each window's history
    forces: Array
    valid_mask: Array
    velocities: Array | None


def sample_batch(
    demonstrations: list[Demonstration],
    normalizer: Normalizer,
    config: TrainConfig,
    rng: np.random.Generator,
    augment: bool,
) -> TrainingBatch:
    """Sample `config.clips` x `config.windows` windows.

    Args:
        demonstrations: The episodes, which are chosen in proportion to their length.
        normalizer: Converts them to the network's units.
        config: Gives the batch size.
        rng: The only source of randomness.
        augment: Whether to apply the training augmentations.
    """
    clips, is_perturbed = _sample_clips(demonstrations, config, rng, augment)
    images = normalizer.normalize_images(np.stack([clip.images for clip in clips]))
    poses = np.stack([clip.poses for clip in clips])
    if augment:
        poses = augmentation.perturb_poses(poses, rng)
    poses = normalizer.normalize_poses(poses)
    actions = normalizer.normalize_actions(np.concatenate([clip.actions for clip in clips]))
    prefix_actions = normalizer.normalize_actions(np.concatenate([clip.prefix_actions for clip in clips]))
    window_count = len(actions)
    prefix_mask = _sample_prefix_mask(window_count, rng)
    if augment:
        images = augmentation.add_noise_and_masking(images, rng)
        poses += _POSE_NOISE_STD * rng.standard_normal((len(poses), 1, poses.shape[2]), np.float32)
        # In deployment the prefix is the planner's own output, so it has an error. A network that is trained on
        # exact prefixes only extrapolates them, and never corrects that error.
        offset_stds = _MAX_PREFIX_OFFSET_STD * rng.random((window_count, 1, 1))
        prefix_actions += offset_stds * rng.standard_normal(prefix_actions[:, :1].shape)
    time = rng.random((window_count, 1, 1), np.float32) ** 2  # The network learns most at high noise levels.
    noise = rng.standard_normal(actions.shape, np.float32)
    frames_per_clip = images.shape[1]
    velocities = [clip.velocities for clip in clips if clip.velocities is not None]
    return TrainingBatch(
        images=images.reshape(-1, *images.shape[2:]),
        poses=poses.reshape(-1, poses.shape[2]),
        history=np.concatenate([clip.history + index * frames_per_clip for index, clip in enumerate(clips)]),
        actions=actions,
        forces=np.concatenate([clip.forces for clip in clips]),
        valid_mask=np.concatenate([clip.valid_mask for clip in clips])[..., None].astype(np.float32),
        force_loss_mask=(~is_perturbed).repeat(config.windows).reshape(window_count, 1, 1).astype(np.float32),
        prefix_mask=prefix_mask.astype(np.float32),
        time=time,
        source=np.where(prefix_mask, prefix_actions, noise),
        velocities=np.concatenate(velocities) if velocities else None,
    )


def _sample_prefix_mask(window_count: int, rng: np.random.Generator) -> Array:
    """Return a boolean (windows, 20, 1) mask. Its length is the smaller of two samples, as most prefixes are short."""
    first_lengths = rng.integers(1, MAX_PREFIX_LENGTH + 1, (window_count, 1, 1))
    second_lengths = rng.integers(2, MAX_PREFIX_LENGTH + 1, (window_count, 1, 1))
    return _FUTURE_STEPS[:, None] <= np.minimum(first_lengths, second_lengths)


def _sample_clips(
    demonstrations: list[Demonstration], config: TrainConfig, rng: np.random.Generator, augment: bool
) -> tuple[list[_Clip], Array]:
    """Return the clips of a batch, and for each clip whether the gain and delay of its images are perturbed."""
    window_offsets = max(_CLIP_SPAN_STEPS // config.windows, 1) * np.arange(config.windows)
    lengths = np.array([len(demonstration.poses) for demonstration in demonstrations]) + window_offsets[-1]
    walks = demonstrations[0].velocities is not None
    probability = _WALKING_TACTILE_PERTURBATION_PROBABILITY if walks else _TACTILE_PERTURBATION_PROBABILITY
    is_perturbed = augment & (rng.random(config.clips) < probability)
    episode_indices = rng.choice(len(lengths), config.clips, p=lengths / lengths.sum())
    clips = []
    for clip_index, episode_index in enumerate(episode_indices):
        clip = _sample_clip(demonstrations[episode_index], window_offsets, rng, augment)
        if is_perturbed[clip_index]:
            clip = clip._replace(images=augmentation.perturb_gain_and_delay(clip.images, rng))
        clips.append(clip)
    return clips, is_perturbed


def _sample_clip(demonstration: Demonstration, window_offsets: Array, rng: np.random.Generator, augment: bool) -> _Clip:
    """Sample windows that follow the first one by `window_offsets` frames.

    A history that reaches before the episode repeats the first frame, as it does in deployment.
    """
    last_index = len(demonstration.poses) - 1
    span = int(window_offsets[-1])
    # A clip can begin before the episode. Its early windows then all fall on frame 0, where every trial begins.
    current_indices = np.clip(rng.integers(-span, last_index) + window_offsets, 0, last_index - 1)
    frame_indices = np.clip(current_indices[0] + np.arange(1 - HISTORY_LENGTH, span + 1), 0, last_index)
    # In a walking task the partner sets the speed, so the history is never slowed.
    speeds = _sample_history_speeds(len(window_offsets), rng, augment and demonstration.velocities is None)
    history_offsets = np.rint(speeds * np.arange(1 - HISTORY_LENGTH, 1)).astype(int)

    progress = demonstration.progress if augment else np.arange(last_index + 1)
    current_progress = progress[current_indices, None]
    future_indices = np.searchsorted(progress, current_progress + _FUTURE_STEPS - 0.5)
    slowed_indices = np.searchsorted(progress, current_progress + speeds * _FUTURE_STEPS - 0.5)
    label_indices = np.clip(future_indices, current_indices[:, None], last_index)
    prefix_indices = np.clip(slowed_indices, current_indices[:, None], last_index)
    return _Clip(
        images=demonstration.images[frame_indices],
        poses=demonstration.poses[frame_indices],
        history=(current_indices - current_indices[0])[:, None] + HISTORY_LENGTH - 1 + history_offsets,
        actions=demonstration.actions[label_indices],
        prefix_actions=demonstration.actions[prefix_indices],
        forces=demonstration.forces[label_indices],
        valid_mask=future_indices <= last_index,
        velocities=None if demonstration.velocities is None else demonstration.velocities[label_indices],
    )


def _sample_history_speeds(window_count: int, rng: np.random.Generator, allow_slowdown: bool) -> Array:
    """Return the (windows, 1) playback speeds of the histories, from 0 to 1.

    A policy that is slow whenever its history is slow eventually stops for good. Some windows therefore get a
    slowed or frozen history, while their labels continue at the demonstration's speed.
    """
    is_slowed = allow_slowdown & (rng.random(window_count) < _SLOWDOWN_PROBABILITY)
    speeds = np.where(is_slowed, rng.uniform(*_SLOWDOWN_SPEED_RANGE, window_count), 1)
    return np.maximum(speeds, 0)[:, None]
