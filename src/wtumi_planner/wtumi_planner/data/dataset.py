"""Selects the episodes to train on, converts them to demonstrations, and splits off a held-out set."""

import dataclasses
import hashlib
import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from wtumi_core import geometry
from wtumi_core.errors import WtumiError
from wtumi_core.rig import find_first_mismatch, find_unknown_fields
from wtumi_core.signals import Array
from wtumi_data.bag.disk_array import DiskArray, TemporaryArrayStore
from wtumi_data.episodes.loader import Episode
from wtumi_data.episodes.resampling import EpisodeArrays
from wtumi_planner.checkpoint import NormalizationStats, TaskMetadata
from wtumi_planner.data import features

_BLOCK_FRAME_COUNT = 4096  # frames in memory at once; a bag without markers is one episode, however long
_HELD_OUT_FRACTION = 0.1
_MIN_STATISTICS_STRIDE = 5
_MAX_STATISTICS_FRAME_COUNT = 40_000
_SPEED_FILTER_LENGTH = 9  # frames
_IDLE_SPEED_FRACTION = 0.5  # of an episode's median speed; the labels traverse slower segments at this speed
_WALKING_VELOCITY_THRESHOLD = (0.08, 0.08, 0.15)  # m/s, m/s and rad/s, above any sway
_MIN_WALKING_FRAME_FRACTION = 0.1
_MAX_REPORTED_SKIPS = 5


class Demonstration(NamedTuple):
    """One episode at 50 Hz, in physical units.

    Attributes:
        images: Tactile images in float16 counts, (n, 3, 20, 12). They are 90% of the data, so they stay on disk.
        poses: Measured pose vectors, (n, 18).
        actions: Target pose vectors, (n, 18).
        forces: Palm forces in N, (n, 2).
        progress: An index, (n,), that advances by one per frame, or by less while the demonstrator is idle.
        velocities: Base velocities in m/s and rad/s, (n, 3), or None if the policy does not walk.
    """

    images: Array | DiskArray
    poses: Array
    actions: Array
    forces: Array
    progress: Array
    velocities: Array | None = None


@dataclasses.dataclass(frozen=True)
class Dataset:
    """The episodes that can be trained on.

    Attributes:
        demonstrations: One for each usable episode.
        task: The task that they demonstrate.
        setup: The origin, gains, rig and admittance parameters that they share.
        skipped: The name of each excluded episode, with the reason.
        ignores_walking: Whether the demonstrations evidently walk although the policy will not.
    """

    demonstrations: list[Demonstration]
    task: TaskMetadata
    setup: dict[str, Any]
    skipped: list[str]
    ignores_walking: bool = False

    @classmethod
    def from_episodes(cls, episodes: Iterable[Episode], pads: tuple[str, ...], walk: bool | None = None) -> "Dataset":
        """Build a dataset from the finished episodes that have targets.

        Args:
            episodes: The candidates, which are consumed one at a time.
            pads: The pads that provide the left, right and chest images.
            walk: Whether the policy predicts the base velocity. With None, the episodes decide.

        Raises:
            WtumiError: If no episode is usable, or if the episodes disagree on the task, gains, rig or origin, or
                on walking while `walk` is None.
        """
        builder = _DatasetBuilder(pads, walk)
        for episode in episodes:
            builder.add_episode(episode)
        return builder.build_dataset()

    def split(self, seed: int) -> tuple[list[Demonstration], list[Demonstration]]:
        """Return the training and the held-out episodes, chosen by `seed`. A single episode is not split."""
        order = np.random.default_rng(seed).permutation(len(self.demonstrations))
        held_out_count = max(1, round(_HELD_OUT_FRACTION * len(order))) if len(order) > 1 else 0
        shuffled = [self.demonstrations[index] for index in order]
        return shuffled[held_out_count:], shuffled[:held_out_count]

    def compute_fingerprint(self) -> str:
        """Return a hash of the data, which prevents a training run from resuming on other bags."""
        digest = hashlib.sha256()
        for demonstration in self.demonstrations:
            for values in demonstration:
                if values is not None:
                    for block in _iterate_blocks(len(values)):
                        digest.update(values[block].tobytes())
        return digest.hexdigest()


class _DatasetBuilder:
    """Accumulates episodes, and checks each one against its predecessors."""

    def __init__(self, pads: tuple[str, ...], requested_walk: bool | None) -> None:
        self._pads = pads
        self._is_walk_requested = requested_walk is not None
        self._walks = requested_walk
        self._image_store = TemporaryArrayStore()
        self._demonstrations: list[Demonstration] = []
        self._first_targets: list[Array] = []
        self._skipped: list[str] = []
        self._walking_frame_count = 0
        self._shared_metadata: dict[str, Any] = {}
        self._unknown_sections: set[str] = set()
        self._admittance: dict[str, Any] | None = None

    def add_episode(self, episode: Episode) -> None:
        """Add `episode`, or record why it is skipped."""
        # An episode that is excluded in any case has no influence on whether the policy walks.
        walks = False if episode.exclusion_reason else self._resolve_walking(episode)
        exclusion_reason = episode.get_training_exclusion_reason(walks)
        if exclusion_reason:
            self._skipped.append(f"{episode.name}: {exclusion_reason}")
            return
        frames = episode.frames
        if frames is None or frames.targets is None:
            return
        if frames.velocities is not None:
            is_walking = (np.abs(frames.velocities) > _WALKING_VELOCITY_THRESHOLD).any(axis=1)
            self._walking_frame_count += int(is_walking.sum())
        self._merge_metadata(episode, frames)
        self._demonstrations.append(self._make_demonstration(frames, frames.targets, walks))
        self._first_targets.append(frames.targets[0].copy())  # A view would keep all the targets in memory.

    def build_dataset(self) -> Dataset:
        """Return the dataset of the episodes so far."""
        if not self._demonstrations:
            reasons = "; ".join(self._skipped[:_MAX_REPORTED_SKIPS]) or "the bags contain none"
            raise WtumiError(f"no episode is usable for training: {reasons}")
        frame_count = sum(len(demonstration.poses) for demonstration in self._demonstrations)
        demonstrations_walk = self._walking_frame_count > _MIN_WALKING_FRAME_FRACTION * frame_count
        return Dataset(
            demonstrations=self._demonstrations,
            task=self._build_task_metadata(),
            setup=self._build_setup(),
            skipped=self._skipped,
            ignores_walking=demonstrations_walk and not self._walks,
        )

    def _resolve_walking(self, episode: Episode) -> bool:
        """Return whether the policy walks, which the first episode decides unless the caller has."""
        if self._walks is None:
            self._walks = episode.walks
        if not self._is_walk_requested and episode.walks != self._walks:
            raise WtumiError(
                f"{episode.name} and the preceding episodes disagree on whether the task involves walking; "
                "choose with --walk or --no-walk"
            )
        return self._walks

    def _merge_metadata(self, episode: Episode, frames: EpisodeArrays) -> None:
        metadata = episode.setup | {"grids": [size for pad in self._pads for size in frames.counts[pad].shape[1:]]}
        if episode.task:
            metadata["task"] = episode.task
        mismatch = find_first_mismatch(metadata, self._shared_metadata)
        if mismatch:
            raise WtumiError(f"{episode.name} does not match the preceding episodes: {mismatch}")
        self._shared_metadata = metadata | self._shared_metadata
        self._unknown_sections.update(field.partition(".")[0] for field in find_unknown_fields(episode.setup))
        if episode.admittance is not None:
            self._admittance = episode.admittance

    def _make_demonstration(self, frames: EpisodeArrays, targets: Array, walks: bool) -> Demonstration:
        counts = [frames.counts[pad] for pad in self._pads]
        images = self._image_store.store_chunks(
            features.stack_images([pad_counts[block] for pad_counts in counts]).astype(np.float16)
            for block in _iterate_blocks(len(counts[0]))
        )
        actions = features.poses_to_vectors(targets).astype(np.float32)
        return Demonstration(
            images=images,
            poses=features.poses_to_vectors(frames.measured).astype(np.float32),
            actions=actions,
            forces=frames.forces.astype(np.float32),
            # Carrying hands are stationary throughout, and the partner's stops are part of the task.
            progress=np.arange(len(actions), dtype=float) if walks else compute_progress_index(actions),
            velocities=np.asarray(frames.velocities, np.float32) if walks else None,
        )

    def _build_task_metadata(self) -> TaskMetadata:
        mean_first_target = features.poses_to_vectors(np.array(self._first_targets)).mean(axis=0)
        grasp_poses = geometry.normalize_quaternions(features.vectors_to_poses(mean_first_target)[0])
        grasp_force = float(np.median([demonstration.forces[0].mean() for demonstration in self._demonstrations]))
        return TaskMetadata(
            name=self._shared_metadata.get("task", ""),
            pads=self._pads,
            grids=self._shared_metadata["grids"],
            grasp_poses=tuple(grasp_poses.ravel().tolist()),
            grasp_force=max(grasp_force, 0.0),
            walks=bool(self._walks),
        )

    def _build_setup(self) -> dict[str, Any]:
        # If the origin, gains or rig of one episode is unknown, so is the policy's.
        excluded_sections = {"task", "grids", *self._unknown_sections}
        setup = {section: value for section, value in self._shared_metadata.items() if section not in excluded_sections}
        if self._admittance is not None:
            setup["admittance"] = self._admittance
        return setup


def compute_normalization_stats(demonstrations: list[Demonstration], touch: bool = True) -> NormalizationStats:
    """Fit the normalization to a subsample of `demonstrations` that fits in memory.

    With `touch` false, the images are normalized to zero.
    """
    frame_count = sum(len(demonstration.poses) for demonstration in demonstrations)
    stride = max(_MIN_STATISTICS_STRIDE, math.ceil(frame_count / _MAX_STATISTICS_FRAME_COUNT))
    return features.fit_normalization_stats(
        images=np.concatenate([demonstration.images[::stride] for demonstration in demonstrations]),
        poses=np.concatenate([demonstration.poses[::stride] for demonstration in demonstrations]),
        actions=np.concatenate([demonstration.actions[::stride] for demonstration in demonstrations]),
        touch=touch,
    )


def compute_progress_index(actions: Array) -> Array:
    """Return an (n,) index that advances by one for each of the (n, 18) `actions`, or by less where they are idle."""
    displacements = np.diff(actions, axis=0)
    # Tremor and tracking noise move an idle hand at every step, but average to zero.
    mean_displacements = uniform_filter1d(displacements, _SPEED_FILTER_LENGTH, axis=0, mode="nearest")
    speeds = np.minimum(features.compute_distance(displacements), features.compute_distance(mean_displacements))
    idle_speed = _IDLE_SPEED_FRACTION * np.median(speeds)
    increments = np.minimum(speeds / idle_speed, 1) if idle_speed > 0 else np.ones_like(speeds)
    return np.concatenate([[0], np.cumsum(increments)])


def _iterate_blocks(frame_count: int) -> Iterator[slice]:
    for start in range(0, frame_count, _BLOCK_FRAME_COUNT):
        yield slice(start, start + _BLOCK_FRAME_COUNT)
