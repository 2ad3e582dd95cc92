"""Trains a policy on bags."""

import contextlib
import dataclasses
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from wtumi.extras import require_extras
from wtumi.workflows.arguments import (
    BACKBONES,
    PAD_SETS,
    PRESET_NAMES,
    SEED_RANGE,
    TRAINING_PRECISIONS,
    TRAINING_STEP_RANGE,
    StrPath,
    check_choice,
    check_optional_choice,
    to_bag_paths,
    to_path,
)
from wtumi.workflows.warning_log import MessageCallback, WarningLog


@dataclasses.dataclass(frozen=True)
class TrainingResult:
    """The result of `train_policy`.

    Attributes:
        policy_directory: The new policy, which `load_policy` and `evaluate_policy` accept.
        report: The `training` section of its policy.json: the hyperparameters, `episodes`, `loss` and `held_out`.
        skipped_episodes: The name of each unused episode, with the reason.
        warnings: The warnings about the inputs, which include the skipped episodes.
        is_main_process: False in the other processes of `torchrun`, which write nothing and have an empty `report`.
    """

    policy_directory: Path
    report: dict[str, Any]
    skipped_episodes: list[str]
    warnings: list[str]
    is_main_process: bool

    @property
    def held_out_errors(self) -> dict[str, float]:
        """The errors on the validation episodes, such as `force_rmse_n`. A dataset of one episode has none."""
        return self.report.get("held_out", {})


def train_policy(
    bags: StrPath | Iterable[StrPath],
    output_directory: StrPath,
    *,
    preset: str | None = None,
    backbone: str | None = None,
    step_count: int | None = None,
    learning_rate: float | None = None,
    clips_per_batch: int | None = None,
    windows_per_clip: int | None = None,
    seed: int | None = None,
    touch: bool | None = None,
    pads: str | None = None,
    walk: bool | None = None,
    uncorrected: bool = False,
    namespace: str | None = None,
    device: str = "auto",
    precision: str = "auto",
    resume: bool = False,
    show_progress: bool = False,
    on_warning: MessageCallback | None = None,
) -> TrainingResult:
    """Train a policy on the demonstrations in `bags`, as `wtumi train` does. This requires the extra `train`.

    A hyperparameter that is None takes the preset's value or, with `resume`, the value of the interrupted run.
    `bags`, `pads`, `uncorrected` and `namespace` select the data, so a resumed run needs the same ones again.

    Args:
        bags: One path or several, each of a bag, of one of its files, or of a directory of bags.
        output_directory: A new or empty directory for the policy or, with `resume`, that of an interrupted run.
        preset: The model size and hyperparameters: `small` (the default), `quick` or `paper`.
        backbone: `fmt` for flow matching (the default), or `dit` for diffusion.
        step_count: The number of gradient steps.
        learning_rate: The peak learning rate.
        clips_per_batch: The number of clips in a batch. The batch size is `clips_per_batch * windows_per_clip`.
        windows_per_clip: The number of overlapping windows in a clip.
        seed: The random seed of the weights, the validation split and the batches.
        touch: False for the ablation without tactile input.
        pads: `palms` or `forearms`, the pads of the left and right tactile images. None takes them from the bags.
        walk: Whether the actions include the base velocity. None takes that from the bags.
        uncorrected: Whether to use the measured poses of human demonstrations as targets, instead of their labels.
        namespace: The namespace of the robot to read, if a bag contains several.
        device: A torch device, such as `cpu` or `cuda:1`, or `auto` for a GPU if there is one.
        precision: `fp32`, `bf16`, or `auto` for bf16 on a GPU that supports it.
        resume: Whether to continue the interrupted run in `output_directory`.
        show_progress: Whether to draw progress bars on standard error.
        on_warning: Called with each warning when it arises. The result has the warnings too.

    Returns:
        The policy's directory and its training report.

    Raises:
        WtumiError: An argument or a bag is invalid, or the extra is missing.
        KeyboardInterrupt: After Ctrl-C, once the state has been saved for `resume`.
    """
    check_optional_choice("preset", preset, PRESET_NAMES)
    check_optional_choice("backbone", backbone, BACKBONES)
    check_optional_choice("pads", pads, PAD_SETS)
    check_choice("precision", precision, TRAINING_PRECISIONS)
    overrides = {
        "steps": TRAINING_STEP_RANGE.validate_optional("step_count", step_count),
        "learning_rate": learning_rate,
        "clips": clips_per_batch,
        "windows": windows_per_clip,
        "seed": SEED_RANGE.validate_optional("seed", seed),
        "touch": touch,
    }
    bag_paths = to_bag_paths(bags)
    directory = to_path(output_directory)
    require_extras("train")
    from wtumi.workflows.dataset import load_dataset
    from wtumi_correction.torch_device import select_torch_device
    from wtumi_planner.training.distributed import DistributedContext
    from wtumi_planner.training.resume import read_saved_run, resolve_configs
    from wtumi_planner.training.trainer import check_output_directory, run_training

    torch_device = select_torch_device(device)
    check_output_directory(directory, resume)
    settings: dict[str, Any] = {"resume": resume, "preset": preset, "backbone": backbone, "overrides": overrides}
    resolve_configs(directory, walks=False, **settings)  # This rejects an invalid value before the bags are read.
    if resume and walk is None:
        walk = read_saved_run(directory).walks
    with contextlib.closing(DistributedContext(torch_device)) as context:
        warning_log = WarningLog(on_warning if context.is_main_process else None)
        dataset = load_dataset(
            bag_paths,
            pads=pads,
            walk=walk,
            uncorrected=uncorrected,
            namespace=namespace,
            show_progress=show_progress,
            warning_log=warning_log,
        )
        model_config, train_config = resolve_configs(directory, walks=dataset.task.walks, **settings)
        policy = run_training(
            dataset, model_config, train_config, directory, context, resume, precision, show_progress=show_progress
        )
    return TrainingResult(
        policy_directory=directory,
        report={} if policy is None else policy.training,
        skipped_episodes=dataset.skipped,
        warnings=warning_log.messages,
        is_main_process=policy is not None,
    )
