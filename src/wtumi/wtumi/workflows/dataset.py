"""Reads bags into the dataset that training and export share."""

from collections.abc import Sequence
from pathlib import Path

from wtumi.workflows.warning_log import WarningLog
from wtumi_core.errors import WtumiError, make_unknown_name_error
from wtumi_correction.labels import attach_labels
from wtumi_data.bag.session_probe import read_first_sessions
from wtumi_data.episodes.loader import read_episodes
from wtumi_planner.config import PAD_CHOICES
from wtumi_planner.data.dataset import Dataset


def load_dataset(
    bag_paths: Sequence[Path],
    *,
    pads: str | None,
    walk: bool | None,
    uncorrected: bool,
    namespace: str | None,
    show_progress: bool,
    warning_log: WarningLog,
) -> Dataset:
    """Read the usable demonstrations of `bag_paths`, and add a warning for each other episode to `warning_log`.

    `train_policy` documents the other arguments.
    """
    pad_names = PAD_CHOICES[pads or _get_recorded_pad_set(bag_paths, namespace)]
    warnings: list[str] = []
    episodes = read_episodes(bag_paths, pad_names, namespace, warnings, show_progress=show_progress)
    dataset = Dataset.from_episodes(attach_labels(episodes, uncorrected), pad_names, walk)
    warning_log.add(*warnings)
    if dataset.ignores_walking:
        warning_log.add("the demonstrations walk, but the policy will stand; add --walk to learn the base velocity")
    warning_log.add(*(f"skipped {reason}" for reason in dataset.skipped))
    return dataset


def _get_recorded_pad_set(bag_paths: Sequence[Path], namespace: str | None) -> str:
    """Return the key of `PAD_CHOICES` that the sessions of the demonstrations name, or `palms` if none does."""
    pad_sets = {
        str(session["pads"])
        for session in read_first_sessions(bag_paths, namespace)
        if session.get("pads") and session.get("mode") not in ("deploy", "replay")
    }
    if len(pad_sets) > 1:
        raise WtumiError(f"the bags were recorded for {' and for '.join(sorted(pad_sets))}; choose with --pads")
    pad_set = pad_sets.pop() if pad_sets else "palms"
    if pad_set not in PAD_CHOICES:
        error = make_unknown_name_error("pads", pad_set, PAD_CHOICES)
        raise WtumiError(f"in a bag's session: {error}; choose with --pads")
    return pad_set
