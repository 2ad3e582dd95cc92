"""Checks the episodes of bags, and writes an optional HTML report."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from wtumi.config import Parameters, load_rig
from wtumi.workflows.arguments import StrPath, to_bag_paths, to_optional_path
from wtumi_core.errors import WtumiError
from wtumi_core.utils.files import check_path_available
from wtumi_data.episodes.feasibility import FeasibilityChecker
from wtumi_data.episodes.loader import read_episodes
from wtumi_data.reporting.summary import summarize_episode


@dataclasses.dataclass(frozen=True)
class InspectionResult:
    """The result of `inspect_bags`.

    Attributes:
        episodes: The summary of each episode, with the keys that docs/inspect.md lists.
        warnings: The warnings about the bags.
    """

    episodes: list[dict[str, Any]]
    warnings: list[str]

    @property
    def summary(self) -> str:
        """One sentence with the number and total duration of the episodes whose status is `ok`."""
        durations_s = [episode["duration_s"] for episode in self.episodes if episode["status"] == "ok"]
        return f"{len(durations_s)} of {len(self.episodes)} episodes are ok, {sum(durations_s):.1f} s in all."


def inspect_bags(
    bags: StrPath | Iterable[StrPath],
    *,
    namespace: str | None = None,
    html_file: StrPath | None = None,
    rig_file: StrPath | None = None,
    config_file: StrPath | None = None,
    show_progress: bool = False,
) -> InspectionResult:
    """Summarize each episode of `bags`, with its status and its topic statistics.

    Args:
        bags: One path or several, each of a bag, of one of its files, or of a directory of bags.
        namespace: The namespace of the robot to read, if a bag contains several.
        html_file: A new file for a report with plots.
        rig_file: The rig of the robot that must reach the poses of human demonstrations.
        config_file: A YAML file of parameters that override the default joint limits.
        show_progress: Whether to draw a progress bar on standard error.

    Returns:
        The summaries and the warnings.

    Raises:
        WtumiError: No bag can be read, or `html_file` exists or cannot be written.
    """
    bag_paths = to_bag_paths(bags)
    html_path = to_optional_path(html_file)
    if html_path is not None:
        _check_report_path(html_path)
    rig = load_rig(to_optional_path(rig_file))
    checker = FeasibilityChecker(rig, Parameters.load(to_optional_path(config_file)).joint)
    report = None
    if html_path is not None:
        from wtumi_data.reporting.html_report import HtmlReport  # Its template and image libraries import slowly.

        report = HtmlReport(rig)

    warnings: list[str] = []
    episodes = read_episodes(
        bag_paths, namespace=namespace, warnings=warnings, extra_pads=tuple(rig.pads), show_progress=show_progress
    )
    summaries = []
    for episode in checker.reject_infeasible_episodes(episodes):
        summaries.append(summarize_episode(episode))
        if report is not None:
            report.add_episode(summaries[-1], episode.frames)
    result = InspectionResult(summaries, warnings)
    if html_path is not None and report is not None:
        with html_path.open("x", encoding="utf-8") as file:
            file.write(report.render_page(result.summary, warnings))
    return result


def _check_report_path(path: Path) -> None:
    check_path_available(path)
    if not path.parent.is_dir():
        raise WtumiError(f"{path.parent} is not a directory, so the report cannot be written there")
