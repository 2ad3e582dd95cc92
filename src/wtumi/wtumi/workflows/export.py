"""Exports demonstrations as a LeRobot dataset."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path

from wtumi.extras import require_extras
from wtumi.workflows.arguments import PAD_SETS, StrPath, check_optional_choice, to_bag_paths, to_path
from wtumi.workflows.dataset import load_dataset
from wtumi.workflows.warning_log import MessageCallback, WarningLog
from wtumi_core.utils.files import check_path_available


@dataclasses.dataclass(frozen=True)
class ExportResult:
    """The result of `export_episodes`.

    Attributes:
        dataset_directory: The new dataset.
        episode_count: The number of exported episodes.
        frame_count: Their total number of frames, at 50 Hz.
        skipped_episodes: The name of each unused episode, with the reason.
        warnings: The warnings about the inputs, which include the skipped episodes.
    """

    dataset_directory: Path
    episode_count: int
    frame_count: int
    skipped_episodes: list[str]
    warnings: list[str]


def export_episodes(
    bags: StrPath | Iterable[StrPath],
    output_directory: StrPath,
    *,
    pads: str | None = None,
    walk: bool | None = None,
    uncorrected: bool = False,
    namespace: str | None = None,
    show_progress: bool = False,
    on_warning: MessageCallback | None = None,
) -> ExportResult:
    """Write the demonstrations in `bags` to the new `output_directory`, in the format of LeRobot v2.1.

    This requires the extra `export`. `train_policy` documents the other arguments.
    """
    check_optional_choice("pads", pads, PAD_SETS)
    bag_paths = to_bag_paths(bags)
    directory = to_path(output_directory)
    require_extras("export")
    from wtumi_planner.data.lerobot_export import export_dataset

    check_path_available(directory)
    warning_log = WarningLog(on_warning)
    dataset = load_dataset(
        bag_paths,
        pads=pads,
        walk=walk,
        uncorrected=uncorrected,
        namespace=namespace,
        show_progress=show_progress,
        warning_log=warning_log,
    )
    counts = export_dataset(dataset, directory, show_progress)
    return ExportResult(directory, counts["episodes"], counts["frames"], dataset.skipped, warning_log.messages)
