"""Selects the episodes of a bag that can be replayed, and extracts their trajectories."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from wtumi_core import geometry
from wtumi_core.errors import WtumiError
from wtumi_core.rig import find_first_mismatch
from wtumi_core.signals import PLAN_PERIOD_S, Array
from wtumi_correction.labels import attach_labels
from wtumi_data.bag.storage import find_bags
from wtumi_data.episodes.loader import Episode, read_episodes
from wtumi_planner.checkpoint import make_grasp_parameters

_MAX_REPORTED_WARNING_COUNT = 5


class ReplayTrajectory(NamedTuple):
    """The commands of an episode, at 50 Hz.

    Attributes:
        targets: (n, 2, 7) palm targets in `torso_link`.
        forces: (n, 2) palm forces in N.
        velocities: (n, 3) base velocities in m/s and rad/s, or None if the task does not walk.
    """

    targets: Array
    forces: Array
    velocities: Array | None = None

    @classmethod
    def from_episode(cls, episode: Episode, speed_factor: float = 1.0) -> "ReplayTrajectory":
        """Extract the trajectory of `episode`, at `speed_factor` times its recorded speed.

        Raises:
            WtumiError: If the episode is unusable, or lacks targets or the base velocities that its task needs.
        """
        frames = episode.frames
        if episode.exclusion_reason or frames is None or frames.targets is None:
            raise WtumiError(f"{episode.name} cannot be replayed: {episode.exclusion_reason}")
        if episode.walks and frames.velocities is None:
            raise WtumiError(f"{episode.name} cannot be replayed: its task walks, but {frames.missing_velocity_reason}")
        trajectory = cls(frames.targets, frames.forces, frames.velocities if episode.walks else None)
        return trajectory if speed_factor == 1 else trajectory._resample(speed_factor)

    @property
    def duration(self) -> float:
        """The length in s."""
        return len(self.targets) * PLAN_PERIOD_S

    def get_grasp_parameters(self) -> dict[str, Any]:
        """Return the joint node's parameters that reproduce the first frame's grasp."""
        return make_grasp_parameters(self.targets[0].ravel().tolist(), float(self.forces[0].mean()))

    def _resample(self, speed_factor: float) -> "ReplayTrajectory":
        last_index = len(self.targets) - 1
        whole_indices, fractions = np.divmod(np.arange(0, last_index + 1e-9, speed_factor), 1)
        before = whole_indices.astype(int)
        after = np.minimum(before + 1, last_index)
        targets = geometry.interpolate_poses(self.targets[before], self.targets[after], fractions[:, None, None])
        forces = self.forces[before] + fractions[:, None] * (self.forces[after] - self.forces[before])
        velocities = None if self.velocities is None else speed_factor * self.velocities[before]
        return ReplayTrajectory(targets, forces, velocities)


def iter_replayable_episodes(
    bag_path: Path, uncorrected: bool, setup: dict[str, Any], warnings: list[str], namespace: str | None = None
) -> Iterator[Episode]:
    """Yield the episodes that have targets.

    Args:
        bag_path: A bag, or a directory of bags.
        uncorrected: Whether a person's measured poses serve as targets instead of their labels.
        setup: The origin, gains and rig of the robot that will replay them.
        warnings: Receives a line for each skipped episode.
        namespace: The ROS namespace to read, or None for the only one.

    Raises:
        WtumiError: If an episode was recorded on a different robot, or there is none to replay.
    """
    # A real recording may be checked in simulation. A simulated one is refused on a real robot.
    required_setup = {key: value for key, value in setup.items() if (key, value) != ("origin", "sim")}
    episode_count = 0
    for episode in attach_labels(read_episodes([bag_path], namespace=namespace, warnings=warnings), uncorrected):
        if episode.exclusion_reason:
            warnings.append(f"skipped {episode.name}: {episode.exclusion_reason}")
            continue
        mismatch = find_first_mismatch(required_setup, episode.setup)
        if mismatch:
            raise WtumiError(f"this robot differs from the one in {episode.name}: {mismatch}")
        episode_count += 1
        yield episode
    if episode_count == 0:
        cause = "; ".join(warnings[:_MAX_REPORTED_WARNING_COUNT]) or "it holds none"
        raise WtumiError(f"{bag_path} has no episode to replay: {cause}")


def select_episode(bag_path: Path, index: int | None, uncorrected: bool, setup: dict[str, Any]) -> Episode:
    """Return episode `index` of one bag, or with None its first replayable one. See `iter_replayable_episodes`."""
    if len(find_bags([bag_path])) > 1:
        raise WtumiError(f"{bag_path} holds several bags; name one")
    for episode in iter_replayable_episodes(bag_path, uncorrected, setup, []):
        if index in (None, episode.index):
            return episode
    raise WtumiError(f"{bag_path} has no usable episode {index}; `wtumi data inspect` lists them")
