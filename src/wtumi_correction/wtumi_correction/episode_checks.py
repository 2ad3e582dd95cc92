"""Checks of whether an episode can be used to train a correction or can be labeled."""

from collections.abc import Collection
from typing import Any

from wtumi_core.errors import WtumiError
from wtumi_core.rig import Rig, find_first_mismatch
from wtumi_data.episodes.loader import REQUIRED_PADS, Episode
from wtumi_data.episodes.resampling import EpisodeArrays


def get_exclusion_reason(episode: Episode, modes: Collection[str]) -> str | None:
    """Return why `episode` is not a complete, successful demonstration in one of `modes`, or None if it is."""
    if episode.status != "ok":
        return f"{episode.status} ({episode.reason})"
    if episode.mode not in modes:
        return f"its mode is {episode.mode}, not {' or '.join(modes)}"
    return episode.reason or None


def get_episode_arrays(episode: Episode) -> EpisodeArrays:
    """Return the arrays of `episode`.

    Raises:
        WtumiError: If it has no arrays, or they lack the images of the palms or the chest.
    """
    if episode.frames is None or not set(REQUIRED_PADS) <= set(episode.frames.counts):
        raise WtumiError(f"{episode.name} has no frames with {', '.join(REQUIRED_PADS)} to correct")
    return episode.frames


def get_episode_metadata(episode: Episode) -> dict[str, Any]:
    """Return the `grids` of `episode`, and those of `task`, `origin`, `gains` and `rig` that it recorded."""
    counts = get_episode_arrays(episode).counts
    metadata = episode.setup | {"grids": {pad: list(counts[pad].shape[1:]) for pad in REQUIRED_PADS}}
    if episode.task:
        metadata["task"] = episode.task
    return metadata


def get_target_setup(rig: Rig) -> dict[str, Any]:
    """Return the `gains` and `rig` entries on which hand targets computed for `rig` depend."""
    return {key: value for key, value in rig.get_setup("").items() if key != "origin"}


def check_episode_rig(episode: Episode, rig: Rig) -> None:
    """Raise `WtumiError` if `episode` was recorded with a rig other than `rig`."""
    expected = get_target_setup(rig) | {"grids": {name: list(pad.grid) for name, pad in rig.pads.items()}}
    if episode.mode == "human":  # a person's motion does not depend on the robot's gains
        del expected["gains"]
    mismatch = find_first_mismatch(get_episode_metadata(episode), expected)
    if mismatch:
        raise WtumiError(f"{episode.name} was recorded with another rig; give its file with --rig: {mismatch}")
