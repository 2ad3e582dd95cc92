"""Loading of recorded episodes as NumPy arrays. It needs neither torch nor ROS."""

import dataclasses
import functools
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from wtumi.config import Parameters, load_rig
from wtumi.workflows.arguments import StrPath, to_bag_paths, to_optional_path
from wtumi_core import names
from wtumi_core.errors import WtumiError, make_unknown_name_error
from wtumi_core.signals import PLAN_PERIOD_S, Array
from wtumi_correction.label_paths import get_labels_path
from wtumi_correction.labels import attach_labels, needs_labels
from wtumi_data.bag.session_probe import read_first_session
from wtumi_data.bag.storage import Bag, find_bags
from wtumi_data.episodes.feasibility import FeasibilityChecker
from wtumi_data.episodes.loader import Episode, read_bag_episodes
from wtumi_data.episodes.resampling import EpisodeArrays
from wtumi_planner.config import PAD_CHOICES


@dataclasses.dataclass(frozen=True, eq=False)
class LoadedEpisode:
    """One demonstration or trial, resampled to n frames at 50 Hz.

    An axis of length 2 is left and right. A pose is x, y, z in m and a quaternion x, y, z, w, in the frame
    `torso_link`. If the episode could not be resampled, for example because a topic has a gap, n is 0 and `tactile` is
    empty.

    Attributes:
        bag: The path of its bag.
        index: Its index in the bag, from 0, as `wtumi data inspect` shows it.
        usable: Whether `wtumi train` uses it. For a human episode in a bag without labels, it is whether training will
            use it once `wtumi correct apply` has labeled the bag. Until then, `hand_targets` is None.
        exclusion_reason: Why it is not usable, or None.
        status: `ok`, `discarded`, `interrupted` or `rejected`.
        mode: How it was recorded, such as `teleop`, `human` or `deploy`.
        task: The task's name, or an empty string.
        success: Whether the task succeeded, or None if no verdict was given.
        start_ns: The header stamp of its first frame.
        duration_s: Its duration.
        times: (n,) seconds since the first frame.
        forces: (n, 2) normal forces on the palms in N.
        hand_poses: (n, 2, 7) measured palm poses.
        hand_targets: (n, 2, 7) target palm poses from teleoperation or from the bag's labels, or None.
        tactile: Each pad's (n, rows, columns) counts above its baseline, by name, such as `left_palm` or `chest`.
        base_velocity: (n, 3) forward (m/s), lateral (m/s) and yaw (rad/s) velocity of the base, or None.
        setup: Those of `origin`, `gains` and `rig` that the bag or its labels record.
    """

    bag: Path
    index: int
    usable: bool
    exclusion_reason: str | None
    status: str
    mode: str
    task: str
    success: bool | None
    start_ns: int
    duration_s: float
    times: Array = dataclasses.field(repr=False)
    forces: Array = dataclasses.field(repr=False)
    hand_poses: Array = dataclasses.field(repr=False)
    hand_targets: Array | None = dataclasses.field(repr=False)
    tactile: dict[str, Array] = dataclasses.field(repr=False)
    base_velocity: Array | None = dataclasses.field(repr=False)
    setup: dict[str, Any] = dataclasses.field(repr=False)


def load_episodes(
    paths: StrPath | Iterable[StrPath],
    *,
    namespace: str | None = None,
    pads: str | None = None,
    skip_unreadable: bool = False,
    rig_file: StrPath | None = None,
    config_file: StrPath | None = None,
) -> list[LoadedEpisode]:
    """Load all episodes of one or more bags into memory, with their labels and annotations applied.

    A problem that affects a whole bag but leaves it readable, such as a truncated file, is issued as a `UserWarning`.

    Args:
        paths: A bag or a directory that contains bags, or several such paths.
        namespace: The robot's namespace. It is needed only if a bag contains several robots.
        pads: `palms` or `forearms`, as for `wtumi train --pads`. These pads and the chest must have valid data for an
            episode to be usable, and other pads are included if theirs is valid. The default is what each bag records.
        skip_unreadable: Whether to issue a warning for an unreadable bag and continue, instead of raising an error.
        rig_file: The rig for the feasibility check of unlabeled human episodes, as for `wtumi correct apply --rig`.
        config_file: The parameters for that check, as for `wtumi correct apply --config`.

    Returns:
        Every episode in recording order, including those that are not usable.

    Raises:
        WtumiError: If a path contains no bag, or a bag, its labels or its annotations cannot be read.
    """
    if pads is not None and pads not in PAD_CHOICES:
        raise make_unknown_name_error("pads", pads, PAD_CHOICES)
    bag_paths = to_bag_paths(paths)
    rig = load_rig(to_optional_path(rig_file))
    joint_settings = Parameters.load(to_optional_path(config_file)).joint

    @functools.cache
    def get_feasibility_checker() -> FeasibilityChecker:
        return FeasibilityChecker(rig, joint_settings)

    episodes = []
    for bag in find_bags(bag_paths):
        messages: list[str] = []
        try:
            required_pads = PAD_CHOICES[pads or _read_recorded_pads(bag, namespace)]
            bag_episodes = read_bag_episodes(bag, required_pads, namespace, messages, extra_pads=names.PADS)
            if get_labels_path(bag.path).exists():
                episodes += _convert_labeled_episodes(bag_episodes)
            else:
                episodes += [_convert_unlabeled_episode(episode, get_feasibility_checker) for episode in bag_episodes]
        except WtumiError as error:
            if not skip_unreadable:
                raise
            messages.append(f"not read: {error}")
        for message in messages:
            warnings.warn(message, stacklevel=2)
    return episodes


def _read_recorded_pads(bag: Bag, namespace: str | None) -> str:
    pads = str(read_first_session(bag, namespace).get("pads") or "palms")
    if pads not in PAD_CHOICES:
        error = make_unknown_name_error("pads", pads, PAD_CHOICES)
        raise WtumiError(f"in the session of {bag.path}: {error}; select the pads with the argument `pads`")
    return pads


def _convert_labeled_episodes(episodes: Iterable[Episode]) -> list[LoadedEpisode]:
    return [_convert_episode(episode, episode.get_training_exclusion_reason()) for episode in attach_labels(episodes)]


def _convert_unlabeled_episode(episode: Episode, get_checker: Callable[[], FeasibilityChecker]) -> LoadedEpisode:
    if needs_labels(episode):
        # `wtumi correct apply` does not label an infeasible episode, so training will skip it.
        (episode,) = get_checker().reject_infeasible_episodes([episode])
    # The decision does not depend on the values of the targets, so the measured poses substitute for labels.
    (episode_with_targets,) = attach_labels([episode], uncorrected=True)
    return _convert_episode(episode, episode_with_targets.get_training_exclusion_reason())


def _convert_episode(episode: Episode, exclusion_reason: str | None) -> LoadedEpisode:
    arrays = episode.frames or EpisodeArrays(
        measured=np.empty((0, 2, 7)), targets=None, forces=np.empty((0, 2)), counts={}
    )
    return LoadedEpisode(
        bag=episode.bag,
        index=episode.index,
        usable=exclusion_reason is None,
        exclusion_reason=exclusion_reason,
        status=episode.status,
        mode=episode.mode,
        task=episode.task,
        success=episode.success,
        start_ns=episode.start_ns,
        duration_s=episode.duration,
        times=PLAN_PERIOD_S * np.arange(len(arrays.forces)),
        forces=arrays.forces,
        hand_poses=arrays.measured,
        hand_targets=arrays.targets,
        tactile=arrays.counts,
        base_velocity=arrays.velocities,
        setup=episode.setup,
    )
