"""The input features of the offset network, which are the same for training and for labeling."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from wtumi_core.signals import PLAN_PERIOD_S, Array
from wtumi_correction import offsets
from wtumi_correction.stiffness import StiffnessModel
from wtumi_data.episodes import contact_modes
from wtumi_data.episodes.loader import REQUIRED_PADS
from wtumi_data.episodes.resampling import EpisodeArrays

HISTORY_LENGTH = round(0.2 / PLAN_PERIOD_S)  # frames
CHUNK_LENGTH = round(0.1 / PLAN_PERIOD_S)  # frames

# The channels of a palm's trajectory features.
POSE_CHANNELS = slice(0, 9)  # the position, x axis and z axis in the torso frame
TWIST_CHANNELS = slice(9, 15)  # the linear and angular velocity in the palm's frame
PRIOR_OFFSET_CHANNELS = slice(15, 21)  # the offset to which the network's output is added
TRAJECTORY_CHANNEL_COUNT = PRIOR_OFFSET_CHANNELS.stop

# The scales are fixed, because normalizing would amplify a channel that barely varies in a few episodes.
OFFSET_SCALE = np.repeat([0.01, 0.05], 3)  # m and rad
_POSE_SCALE = np.repeat([0.05, 0.3, 0.3], 3)  # m, and approximately rad
_TWIST_SCALE = np.repeat([0.1, 0.5], 3)  # m/s and rad/s


class NetworkInputs(NamedTuple):
    """The inputs for the n frames of an episode. In a batch, each array has a further leading axis of windows.

    Attributes:
        images: The (n, rows, columns) counts of the left palm, the right palm and the chest.
        forces: (n, 2) normal forces on the palms in N.
        contacts: (n, 3) contact flags of the left palm, the right palm and the chest.
        trajectory: (n, 2, 21) scaled pose, twist and prior offset of each palm.
    """

    images: list[Array]
    forces: Array
    contacts: Array
    trajectory: Array

    @classmethod
    def from_episode_arrays(cls, arrays: EpisodeArrays, stiffness_model: StiffnessModel | None) -> "NetworkInputs":
        """Compute the inputs from `arrays`. The prior offsets come from `stiffness_model`, or are zero without one."""
        hand_poses = offsets.smooth_poses(arrays.measured)
        rotations = Rotation.from_quat(hand_poses[..., 3:])
        poses = np.concatenate([hand_poses[..., :3], rotations.apply([1, 0, 0]), rotations.apply([0, 0, 1])], axis=2)
        increments = offsets.compute_offsets(hand_poses[:-1], hand_poses[1:])
        twists = np.pad(increments, [(1, 0), (0, 0), (0, 0)], "edge") / PLAN_PERIOD_S
        if stiffness_model:
            prior_offsets = offsets.compute_offsets(hand_poses, stiffness_model.compute_targets(arrays))
        else:
            prior_offsets = np.zeros_like(twists)
        channels = [poses / _POSE_SCALE, twists / _TWIST_SCALE, prior_offsets / OFFSET_SCALE]
        return cls(
            images=[arrays.counts[pad] for pad in REQUIRED_PADS],
            forces=arrays.forces,
            contacts=contact_modes.detect_contacts(arrays),
            trajectory=np.concatenate(channels, axis=2, dtype=np.float32),
        )

    @property
    def palm_contacts(self) -> Array:
        """The (n, 2) contact flags of the palms."""
        return self.contacts[..., :2]

    def compute_modes(self) -> Array:
        """Return the (n,) contact mode of the segment that contains each frame of an episode."""
        modes, starts, stops = np.transpose(contact_modes.segment_modes(self.contacts))
        return np.repeat(modes, stops - starts)


def get_window_indices(chunk_starts: Array, frame_count: int) -> Array:
    """Return the frame indices of windows, each of which is a history followed by a chunk.

    Args:
        chunk_starts: (windows,) indices of each chunk's first frame.
        frame_count: The length of the episode. Its first and last frames are repeated as padding.

    Returns:
        (windows, 15) indices.
    """
    return np.clip(chunk_starts[:, None] + np.arange(-HISTORY_LENGTH, CHUNK_LENGTH), 0, frame_count - 1)
