"""`wtumi correct apply`."""

from argparse import Namespace

from wtumi.cli.options import (
    Subparsers,
    add_bags_argument,
    add_command,
    add_config_option,
    add_rig_option,
    make_number_parser,
)
from wtumi.cli.output import CommandResult, print_message
from wtumi.workflows.arguments import CONSTANT_OFFSET_RANGE_M, to_path
from wtumi_correction.variants import DEFAULT_OFFSET_M, METHODS


def add_parser(commands: Subparsers) -> None:
    """Add the command to `commands`."""
    parser = add_command(commands, "apply", run, "write a label file for each bag of human demonstrations")
    parser.set_defaults(command="correct")
    add_bags_argument(parser)
    parser.add_argument(
        "--correction", type=to_path, metavar="DIRECTORY", help="correction directory from `wtumi correct train`"
    )
    parser.add_argument(
        "--method",
        choices=METHODS,
        default="learned",
        help="correction method (default: %(default)s, which requires --correction)",
    )
    parser.add_argument(
        "--offset",
        type=make_number_parser(CONSTANT_OFFSET_RANGE_M),
        metavar="M",
        help=f"target offset of --method constant (default: {DEFAULT_OFFSET_M})",
    )
    parser.add_argument("--replace", action="store_true", help="overwrite existing labels")
    add_rig_option(parser, "rig file of the robot that executes the targets")
    add_config_option(parser, "joint parameters")


def run(options: Namespace) -> CommandResult:
    """Label the bags in `options`."""
    from wtumi.workflows.correction import apply_correction

    result = apply_correction(
        options.bags,
        method=options.method,
        correction_directory=options.correction,
        offset_m=options.offset,
        replace=options.replace,
        namespace=options.namespace,
        rig_file=options.rig,
        config_file=options.config,
        show_progress=True,
        on_warning=print_message,
    )
    label_files = [
        {"bag": str(label_file.bag), "path": str(label_file.path), "episodes": label_file.episode_count}
        for label_file in result.label_files
    ]
    lines = [
        f"Wrote {label_file.path}: {options.method} targets for {label_file.episode_count} episodes."
        for label_file in result.label_files
    ]
    value = {"method": result.method, "labels": label_files, "skipped": result.skipped_episodes}
    return CommandResult(value, "\n".join(lines))
