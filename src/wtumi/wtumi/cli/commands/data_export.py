"""`wtumi data export`."""

from argparse import Namespace

from wtumi.cli.options import Subparsers, add_command, add_dataset_options, add_output_directory_option
from wtumi.cli.output import CommandResult, print_message


def add_parser(commands: Subparsers) -> None:
    """Add the command to `commands`."""
    parser = add_command(commands, "export", run, "export demonstrations for the trainers of openpi and Psi0")
    add_output_directory_option(parser, "DIRECTORY", "new directory for the dataset")
    parser.add_argument(
        "--format", choices=("lerobot",), default="lerobot", help="dataset format (default: LeRobot v2.1)"
    )
    add_dataset_options(parser)


def run(options: Namespace) -> CommandResult:
    """Export the bags in `options`."""
    from wtumi.workflows.export import export_episodes

    result = export_episodes(
        options.bags,
        options.output,
        pads=options.pads,
        walk=options.walk,
        uncorrected=options.uncorrected,
        namespace=options.namespace,
        show_progress=True,
        on_warning=print_message,
    )
    value = {
        "dataset": str(options.output),
        "episodes": result.episode_count,
        "frames": result.frame_count,
        "skipped": result.skipped_episodes,
    }
    text = f"Wrote {options.output}: {result.episode_count} episodes, {result.frame_count} frames, as LeRobot v2.1."
    return CommandResult(value, text)
