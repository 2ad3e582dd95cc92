"""In-memory episodes of a periodic gait with known contact modes and target offsets.

A phase counts frames at the nominal speed, so a cycle lasts from phase 0 to `CYCLE_FRAMES`.
"""

from pathlib import Path

import numpy as np

from support.synthetic_bags import GRIDS
from wtumi_core.kinematics import OPEN_POSTURE, ArmKinematics
from wtumi_correction.offsets import apply_offsets
from wtumi_data.episodes.contact_modes import ModeSegment
from wtumi_data.episodes.loader import Episode
from wtumi_data.episodes.resampling import EpisodeArrays

LEFT = 0b001
RIGHT = 0b010
CHEST = 0b100
ALL = LEFT | RIGHT | CHEST
# Each run is a contact mode and its number of frames.
CYCLE = [(ALL, 25), (LEFT | CHEST, 50), (ALL, 15), (LEFT | RIGHT, 70), (ALL, 15), (RIGHT | CHEST, 50)]
CYCLE_FRAMES = sum(frame_count for _, frame_count in CYCLE)


def make_segments(runs):
    """Convert (mode, frame count) `runs` to consecutive segments."""
    edges = np.cumsum([0, *(frame_count for _, frame_count in runs)]).tolist()
    return [ModeSegment(mode, edges[index], edges[index + 1]) for index, (mode, _) in enumerate(runs)]


def compute_true_offsets(phases):
    """Return offsets of 30 mm along the normal, 10 mm along the palm in phase with the gait, and 0.15 rad of tilt."""
    offsets = np.tile([0, 0, 0.03, 0, -0.15, 0], (len(phases), 2, 1))
    offsets[..., 0] = 0.01 * np.sin(2 * np.pi * phases / CYCLE_FRAMES)[:, None]
    return offsets


def make_gait_episode(rig, phases, mode="teleop", cycle=CYCLE, index=0, x_shift_m=0.0):
    """Make an episode with one frame for each of `phases`. Only a teleoperated episode has targets."""
    modes = np.repeat(*np.transpose(cycle))[phases.astype(int) % CYCLE_FRAMES]
    contacts = modes[:, None] >> np.arange(3) & 1
    hand_poses = np.tile(ArmKinematics(rig).compute_palm_poses(OPEN_POSTURE), (len(phases), 1, 1))
    angles = 2 * np.pi * phases[:, None] / CYCLE_FRAMES
    hand_poses[..., 0] += 0.04 * np.sin(angles) + x_shift_m
    hand_poses[..., 2] += 0.04 * np.cos(angles)
    counts = {pad: np.zeros((len(phases), *grid), np.float32) for pad, grid in GRIDS.items()}
    for images, pad_contacts in zip(counts.values(), contacts.T, strict=True):
        images[:, 4:8, 2:4] = 800 * pad_contacts[:, None, None]
    targets = None
    if mode == "teleop":
        targets = apply_offsets(hand_poses, compute_true_offsets(phases) * contacts[:, :2, None])
    return Episode(
        bag=Path(mode),
        index=index,
        status="ok",
        reason="",
        mode=mode,
        task="ball",
        success=True,
        start_ns=0,
        duration=len(phases) / 50,
        setup=rig.get_setup("sim"),
        frames=EpisodeArrays(measured=hand_poses, targets=targets, forces=8.0 * contacts[:, :2], counts=counts),
    )


def make_gait_demonstrations(rig):
    """Make three teleoperated and three human episodes of two cycles each, at different speeds."""
    teleop_episodes = [
        make_gait_episode(rig, np.arange(0, 2 * CYCLE_FRAMES, speed), index=index)
        for index, speed in enumerate((1, 0.9, 1.1))
    ]
    human_episodes = [
        make_gait_episode(rig, np.arange(0, 2 * CYCLE_FRAMES, speed), "human", x_shift_m=0.01)
        for speed in (1.2, 1.3, 0.95)
    ]
    return teleop_episodes + human_episodes
