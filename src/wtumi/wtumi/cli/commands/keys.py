"""`wtumi keys`."""

from argparse import Namespace

from wtumi.cli.options import Subparsers, add_command, add_graph_address_options
from wtumi.cli.output import CommandResult


def add_parser(commands: Subparsers) -> None:
    """Add the command to `commands`."""
    parser = add_command(commands, "keys", run, "call the control services with single keys, also over SSH")
    add_graph_address_options(parser)


def run(options: Namespace) -> CommandResult:
    """Control the node graph that `options` locates until the operator quits."""
    from wtumi.cli.keyboard import run_keyboard_control

    episode_summary = run_keyboard_control(options.namespace, options.network)
    return CommandResult({"episodes": episode_summary}, f"{episode_summary.capitalize()}.")
