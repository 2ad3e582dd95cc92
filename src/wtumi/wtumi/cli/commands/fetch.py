"""`wtumi fetch`."""

from argparse import Namespace

from wtumi.cli.options import Subparsers, add_command, add_legs_file_option
from wtumi.cli.output import CommandResult


def add_parser(commands: Subparsers) -> None:
    """Add the command to `commands`."""
    parser = add_command(commands, "fetch", run, "download the lower-body policy from its authors, and verify its hash")
    add_legs_file_option(parser)


def run(options: Namespace) -> CommandResult:
    """Download the weights of the lower-body policy that `options` names."""
    from wtumi.workflows.locomotion_weights import fetch_locomotion_weights

    path = fetch_locomotion_weights(options.legs_file)
    return CommandResult({"file": str(path)}, f"The lower-body policy is in {path}, and its SHA-256 matches.")
