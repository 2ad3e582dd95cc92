"""Trains a target-pose correction, and labels human demonstrations with corrected targets."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tqdm import tqdm

from wtumi.config import Parameters, load_rig
from wtumi.extras import require_extras
from wtumi.workflows.arguments import (
    CONSTANT_OFFSET_RANGE_M,
    COUNT_RANGE,
    SEED_RANGE,
    StrPath,
    check_choice,
    to_bag_paths,
    to_optional_path,
    to_path,
)
from wtumi.workflows.warning_log import MessageCallback, WarningLog
from wtumi_core.errors import WtumiError
from wtumi_correction.episode_checks import get_episode_arrays, get_exclusion_reason, get_target_setup
from wtumi_correction.label_paths import check_labels_writable, get_labels_path
from wtumi_correction.labels import Label, Labels, compute_fingerprint
from wtumi_correction.methods import Corrector, create_corrector
from wtumi_correction.variants import DEFAULT_OFFSET_M, DEFAULT_TRAINING_STEPS, DEFAULT_VARIANT, METHODS, VARIANTS
from wtumi_data.episodes.feasibility import FeasibilityChecker
from wtumi_data.episodes.loader import Episode, read_episodes
from wtumi_joint.settings import JointSettings

_MAX_REASONS_IN_ERROR = 5


@dataclasses.dataclass(frozen=True)
class CorrectionTrainingResult:
    """The result of `train_correction`.

    Attributes:
        correction_directory: The new correction, which `apply_correction` accepts.
        report: The training report, with the keys that docs/correct.md lists.
        warnings: The warnings about the inputs, which include the skipped and the unpaired episodes.
    """

    correction_directory: Path
    report: dict[str, Any]
    warnings: list[str]


@dataclasses.dataclass(frozen=True)
class LabelFile:
    """The sidecar file at `path`, with the labels of `episode_count` episodes of `bag`."""

    bag: Path
    path: Path
    episode_count: int


@dataclasses.dataclass(frozen=True)
class LabelingResult:
    """The result of `apply_correction`.

    Attributes:
        method: The method's `name` and its parameters, as the label files record them.
        label_files: One file for each bag that has human demonstrations.
        skipped_episodes: The name of each episode without a label, with the reason.
        warnings: The warnings about the inputs, which include the skipped episodes.
    """

    method: dict[str, Any]
    label_files: list[LabelFile]
    skipped_episodes: list[str]
    warnings: list[str]


def train_correction(
    bags: StrPath | Iterable[StrPath],
    output_directory: StrPath,
    *,
    variant: str = DEFAULT_VARIANT,
    max_step_count: int = DEFAULT_TRAINING_STEPS,
    seed: int = 0,
    device: str = "cpu",
    namespace: str | None = None,
    rig_file: StrPath | None = None,
    config_file: StrPath | None = None,
    show_progress: bool = False,
    on_warning: MessageCallback | None = None,
) -> CorrectionTrainingResult:
    """Train a network that predicts target poses from measured poses and touch. This requires the extra `train`.

    Args:
        bags: One path or several, each of a bag or of a directory of bags.
        output_directory: A new or empty directory for the correction.
        variant: A key of `wtumi_correction.variants.VARIANTS`.
        max_step_count: The maximum number of gradient steps.
        seed: The random seed of the weights, the validation split and the batches.
        device: A torch device, or `auto` for a GPU if there is one.
        namespace: The namespace of the robot to read, if a bag contains several.
        rig_file: The rig of the robot that executes the targets, by default config/rig.yaml.
        config_file: A YAML file of joint parameters that override the defaults.
        show_progress: Whether to draw progress bars on standard error.
        on_warning: Called with each warning. The result has the warnings too.

    Returns:
        The correction's directory and its training report.

    Raises:
        WtumiError: An argument or a bag is invalid, or the extra is missing.
    """
    check_choice("variant", variant, VARIANTS)
    max_step_count = COUNT_RANGE.validate("max_step_count", max_step_count)
    seed = SEED_RANGE.validate("seed", seed)
    bag_paths = to_bag_paths(bags)
    directory = to_path(output_directory)
    require_extras("train")
    from wtumi_correction.learning import trainer

    warning_log = WarningLog(on_warning)
    rig = load_rig(to_optional_path(rig_file))
    joint_settings = _load_joint_settings(config_file, warning_log)
    warnings: list[str] = []
    episodes = read_episodes(bag_paths, namespace=namespace, warnings=warnings, show_progress=show_progress)
    if VARIANTS[variant].paired:  # The other variants use no human episode.
        episodes = FeasibilityChecker(rig, joint_settings).reject_infeasible_episodes(episodes)
    report = trainer.train_correction(
        episodes, rig, joint_settings, variant, directory, seed, device, max_step_count, show_progress=show_progress
    )
    warning_log.add(*warnings)
    for category in ("skipped", "unpaired"):
        warning_log.add(*(f"{category} {reason}" for reason in report[category]))
    return CorrectionTrainingResult(directory, report, warning_log.messages)


def apply_correction(
    bags: StrPath | Iterable[StrPath],
    *,
    method: str = "learned",
    correction_directory: StrPath | None = None,
    offset_m: float | None = None,
    replace: bool = False,
    namespace: str | None = None,
    rig_file: StrPath | None = None,
    config_file: StrPath | None = None,
    show_progress: bool = False,
    on_warning: MessageCallback | None = None,
) -> LabelingResult:
    """Write a sidecar file of target poses for each bag of human demonstrations.

    The files are written only after all bags are labeled, so an error changes nothing.

    Args:
        bags: One path or several, each of a bag or of a directory of bags.
        method: `learned`, which requires `correction_directory` and the extra `train`, `stiffness` or `constant`.
        correction_directory: A correction from `train_correction`.
        offset_m: For the method `constant`, the offset of the targets along the palm normals.
        replace: Whether to overwrite existing labels.
        namespace: The namespace of the robot to read, if a bag contains several.
        rig_file: The rig of the robot that executes the targets, by default config/rig.yaml.
        config_file: A YAML file of joint parameters that override the defaults.
        show_progress: Whether to draw progress bars on standard error.
        on_warning: Called with each warning. The result has the warnings too.

    Returns:
        The label files, and the episodes that got no label.

    Raises:
        WtumiError: An argument or a bag is invalid, labels exist, or there is no usable human episode.
    """
    check_choice("method", method, METHODS)
    if offset_m is not None and method != "constant":
        raise WtumiError("--offset goes only with --method constant")
    offset_m = CONSTANT_OFFSET_RANGE_M.validate("offset_m", DEFAULT_OFFSET_M if offset_m is None else offset_m)
    bag_paths = to_bag_paths(bags)
    correction_path = to_optional_path(correction_directory)
    if method == "learned" and correction_path is not None:
        require_extras("train")

    warning_log = WarningLog(on_warning)
    rig = load_rig(to_optional_path(rig_file))
    joint_settings = _load_joint_settings(config_file, warning_log)
    corrector = create_corrector(method, rig, joint_settings, correction_path, offset_m)
    warnings: list[str] = []
    episodes = FeasibilityChecker(rig, joint_settings).reject_infeasible_episodes(
        read_episodes(bag_paths, namespace=namespace, warnings=warnings, show_progress=show_progress)
    )
    progress_bar = tqdm(episodes, "labeling", unit="episode", delay=2, leave=False, disable=not show_progress)
    labels_by_bag, skipped_episodes = _compute_labels(progress_bar, corrector, replace)
    if not any(labels_by_bag.values()):
        reasons = "; ".join([*warnings, *skipped_episodes][:_MAX_REASONS_IN_ERROR])
        raise WtumiError(f"no human episode to label: {reasons or 'the bags hold none'}")
    warning_log.add(*warnings, *(f"skipped {reason}" for reason in skipped_episodes))

    method_record = _make_method_record(method, correction_path, offset_m)
    label_files = []
    for bag, labels in labels_by_bag.items():
        path = get_labels_path(bag)
        Labels(method_record, get_target_setup(rig), labels).save(path)
        label_files.append(LabelFile(bag, path, len(labels)))
    return LabelingResult(method_record, label_files, skipped_episodes, warning_log.messages)


def _load_joint_settings(config_file: StrPath | None, warning_log: WarningLog) -> JointSettings:
    with warning_log.capture() as warnings:
        return Parameters.load(to_optional_path(config_file), warnings=warnings).joint


def _compute_labels(
    episodes: Iterable[Episode], corrector: Corrector, replace: bool
) -> tuple[dict[Path, dict[int, Label]], list[str]]:
    """Return the labels by bag and episode index, and the name and exclusion reason of each other episode."""
    labels_by_bag: dict[Path, dict[int, Label]] = {}
    skipped_episodes = []
    for episode in episodes:
        if episode.mode == "human" and episode.bag not in labels_by_bag:
            check_labels_writable(episode.bag, replace)
            labels_by_bag[episode.bag] = {}  # A file without labels tells training to skip the bag.
        exclusion_reason = get_exclusion_reason(episode, ("human",))
        if exclusion_reason:
            skipped_episodes.append(f"{episode.name}: {exclusion_reason}")
        else:
            label = Label(corrector(episode), compute_fingerprint(get_episode_arrays(episode)))
            labels_by_bag[episode.bag][episode.index] = label
    return labels_by_bag, skipped_episodes


def _make_method_record(method: str, correction_directory: Path | None, offset_m: float) -> dict[str, Any]:
    if method == "learned":
        return {"name": method, "correction": str(correction_directory)}
    if method == "constant":
        return {"name": method, "offset_m": offset_m}
    return {"name": method}
