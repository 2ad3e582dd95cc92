"""Augmentations of a clip's inputs. Each perturbation lasts for the whole clip, as a sensor fault or a load would."""

import numpy as np
from scipy.spatial.transform import Rotation

from wtumi_core.signals import Array
from wtumi_planner.config import IMAGE_SHAPE, PATCH_SIZE

_IMAGE_NOISE_STD = 0.03
_CHANNEL_DROPOUT_PROBABILITY = 0.05
_PATCH_MASKING_PROBABILITY = 0.05
_LOG_GAIN_STD = 0.2
_CHEST_DROPOUT_PROBABILITY = 0.2
_DELAY_PROBABILITY = 0.6
_DELAY_RANGE_FRAMES = (-6, 15)
_MAX_COMMON_TRANSLATION_STD_M = (0.012, 0.02, 0.02)  # of both palms together, along x, y and z
_PALM_TRANSLATION_STD_M = 0.002
_PALM_ROTATION_STD_RAD = 0.04


def add_noise_and_masking(images: Array, rng: np.random.Generator) -> Array:
    """Apply the paper's three augmentations: noise, channel dropout and patch masking.

    Args:
        images: Normalized tactile images, (clips, frames, 3, 20, 12).
        rng: The source of randomness.

    Returns:
        A perturbed copy of `images`.
    """
    clip_count, _, channel_count = images.shape[:3]
    patch_grid = (IMAGE_SHAPE[0] // PATCH_SIZE, IMAGE_SHAPE[1] // PATCH_SIZE)
    keep_mask = rng.random((clip_count, 1, channel_count, *patch_grid)) >= _PATCH_MASKING_PROBABILITY
    keep_mask &= rng.random((clip_count, 1, channel_count, 1, 1)) >= _CHANNEL_DROPOUT_PROBABILITY
    noisy_images = images + _IMAGE_NOISE_STD * rng.standard_normal(images.shape, np.float32)
    return np.asarray(noisy_images * keep_mask.repeat(PATCH_SIZE, axis=3).repeat(PATCH_SIZE, axis=4))


def perturb_gain_and_delay(images: Array, rng: np.random.Generator) -> Array:
    """Scale each pad by a random gain, shift the clip in time, and sometimes drop the chest pad.

    This prevents causal confusion. In demonstrations, the target's depth inside the object is proportional to the
    force. A policy that learns only this relation reproduces whichever force it measures, and never releases an
    object that follows its palm.

    Args:
        images: One clip's tactile images in counts, (frames, 3, 20, 12).
        rng: The source of randomness.

    Returns:
        A perturbed copy of `images`.
    """
    gains = np.exp(_LOG_GAIN_STD * rng.standard_normal(3, np.float32))
    if rng.random() < _CHEST_DROPOUT_PROBABILITY:
        gains[2] = 0
    delay_frames = int(rng.uniform(*_DELAY_RANGE_FRAMES))
    if rng.random() >= _DELAY_PROBABILITY:
        delay_frames = 0
    delayed_images = images.take(np.arange(len(images)) - delay_frames, axis=0, mode="clip")
    return np.asarray(delayed_images * gains[:, None, None])


def perturb_poses(poses: Array, rng: np.random.Generator) -> Array:
    """Displace measured poses as a load on compliant arms would.

    A human demonstrator's stiff hands have no tracking error. A policy that is trained only on such poses yields
    to every external force.

    Args:
        poses: Measured pose vectors in physical units, (clips, frames, 18).
        rng: The source of randomness.

    Returns:
        A perturbed copy of `poses`.
    """
    clip_count = len(poses)
    hands = poses.reshape(clip_count, -1, 2, 3, 3).copy()  # per hand: the position, the x axis and the y axis
    common_translation = (
        rng.standard_normal((clip_count, 1, 1, 3)) * rng.random((clip_count, 1, 1, 1)) * _MAX_COMMON_TRANSLATION_STD_M
    )
    hands[:, :, :, 0] += common_translation + _PALM_TRANSLATION_STD_M * rng.standard_normal((clip_count, 1, 2, 3))
    rotations = Rotation.from_rotvec(_PALM_ROTATION_STD_RAD * rng.standard_normal((clip_count, 1, 2, 3)))
    hands[:, :, :, 1:] = hands[:, :, :, 1:] @ rotations.as_matrix()
    return hands.reshape(poses.shape)
