"""Demonstrations with closed-form values, for tests of the planner that need no bag."""

import numpy as np

from wtumi_planner.checkpoint import TaskMetadata
from wtumi_planner.config import PAD_CHOICES
from wtumi_planner.data.dataset import Dataset, Demonstration

# Three episodes of 2 s in a synthetic bag that ends at 7.3 s.
THREE_EPISODE_MARKERS = [(0, "start"), (2, "stop"), (2.5, "start"), (4.5, "stop"), (5, "start"), (7, "stop")]


def make_index_demonstration(frame_count):
    """Return a demonstration in which every value of a frame is the frame's index."""
    indices = np.arange(frame_count, dtype=np.float32)
    return Demonstration(
        images=np.tile(indices[:, None, None, None], (1, 3, 20, 12)),
        poses=np.tile(indices[:, None], (1, 18)),
        actions=np.tile(indices[:, None], (1, 18)),
        forces=np.tile(indices[:, None], (1, 2)),
        progress=indices,
    )


def make_ramp_dataset(walks=False):
    """Return one episode whose values are exact in floating point, so its fingerprint is the same on every machine.

    The files in `test/data/released` were made from these values, so they must not change.
    """
    ramp = np.arange(32, dtype=np.float32)[:, None]
    poses = np.tile(np.float32([0, 0, 0, 1, 0, 0, 0, 1, 0]), 2) + ramp / 256 * np.eye(18, dtype=np.float32)[0]
    demonstration = Demonstration(
        images=np.tile(8 * ramp[:, None, None], (1, 3, 20, 12)).astype(np.float16),
        poses=poses,
        actions=poses + np.eye(18, dtype=np.float32)[1] / 32,
        forces=np.tile(4 + ramp / 8, (1, 2)),
        progress=np.arange(32.0),
        velocities=np.tile(ramp / 128, (1, 3)) if walks else None,
    )
    task = TaskMetadata(
        name="ramp",
        pads=PAD_CHOICES["palms"],
        grids=(20, 8, 20, 8, 17, 11),
        grasp_poses=(0, 0, 0, 0, 0, 0, 1) * 2,
        grasp_force=4.0,
        walks=walks,
    )
    return Dataset([demonstration], task, setup={"origin": "sim"}, skipped=[])
