"""`wtumi data inspect`."""

from argparse import Namespace
from typing import Any

from wtumi.cli.options import Subparsers, add_bags_argument, add_command, add_config_option, add_rig_option
from wtumi.cli.output import CommandResult, format_table
from wtumi.workflows.arguments import to_path

_SUMMARY_COLUMNS = ("bag", "index", "status", "mode", "task", "duration_s")


def add_parser(commands: Subparsers) -> None:
    """Add the command to `commands`."""
    parser = add_command(commands, "inspect", run, "list the episodes of bags, and check which are usable")
    add_bags_argument(parser)
    parser.add_argument("--html", type=to_path, metavar="FILE", help="also write a report with plots to this new file")
    parser.add_argument(
        "--topics", action="store_true", help="list the topic statistics of all episodes, not only of rejected ones"
    )
    add_rig_option(parser, "rig file of the robot that must reach the poses of human demonstrations")
    add_config_option(parser, "joint limits")


def run(options: Namespace) -> CommandResult:
    """Inspect the bags in `options`."""
    from wtumi.workflows.inspection import inspect_bags

    result = inspect_bags(
        options.bags,
        namespace=options.namespace,
        html_file=options.html,
        rig_file=options.rig,
        config_file=options.config,
        show_progress=True,
    )
    sections = [_format_episode_table(result.episodes)]
    detailed_episodes = [episode for episode in result.episodes if options.topics or episode["status"] == "rejected"]
    if detailed_episodes:
        sections.append(_format_topic_table(detailed_episodes))
    if result.warnings:
        sections.append(format_table(["warnings"], [[warning] for warning in result.warnings]))
    sections.append(result.summary)
    text = "\n\n".join(sections)
    value: dict[str, Any] = {"episodes": result.episodes, "notes": result.warnings}
    if options.html:
        value["html"] = str(options.html)
        text += f"\nReport: {options.html}"
    return CommandResult(value, text)


def _format_episode_table(episodes: list[dict[str, Any]]) -> str:
    from wtumi_data.reporting.summary import compute_mode_durations

    rows = [
        [
            *(episode[column] for column in _SUMMARY_COLUMNS),
            *episode["mean_force_n"].values(),
            min(_get_topic_values(episode, "rate_hz"), default=None),
            _to_milliseconds(max(_get_topic_values(episode, "longest_gap_s"))),
            _to_milliseconds(max(_get_topic_values(episode, "clock_offset_s"), key=abs, default=None)),
            ", ".join(compute_mode_durations(episode)) or None,
            episode["reason"],
        ]
        for episode in episodes
    ]
    header = [*_SUMMARY_COLUMNS, "left_n", "right_n", "min_hz", "gap_ms", "offset_ms", "contact", "reason"]
    return format_table(header, rows)


def _format_topic_table(episodes: list[dict[str, Any]]) -> str:
    rows = [
        [
            episode["bag"],
            episode["index"],
            topic,
            statistics["rate_hz"],
            _to_milliseconds(statistics["longest_gap_s"]),
            _to_milliseconds(statistics["clock_offset_s"]),
        ]
        for episode in episodes
        for topic, statistics in episode["topics"].items()
    ]
    return format_table(["bag", "index", "topic", "rate_hz", "gap_ms", "offset_ms"], rows)


def _get_topic_values(episode: dict[str, Any], key: str) -> list[float]:
    return [statistics[key] for statistics in episode["topics"].values() if statistics[key] is not None]


def _to_milliseconds(seconds: float | None) -> int | None:
    return None if seconds is None else round(1e3 * seconds)
