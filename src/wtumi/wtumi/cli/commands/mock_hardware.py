"""`wtumi stand-in`."""

import shlex
from argparse import Namespace

from wtumi.cli.options import (
    Subparsers,
    add_command,
    add_output_directory_option,
    add_rig_option,
    add_whole_body_option,
    make_number_parser,
)
from wtumi.cli.output import CommandResult, print_message
from wtumi.workflows.arguments import DDS_DOMAIN_RANGE, SEED_RANGE


def add_parser(commands: Subparsers) -> None:
    """Add the command to `commands`."""
    parser = add_command(commands, "stand-in", run, "run a mock G1 and mock pads on this machine until Ctrl-C")
    add_output_directory_option(parser, "DIRECTORY", "new devices directory for the mock sensors")
    parser.add_argument(
        "--domain",
        type=make_number_parser(DDS_DOMAIN_RANGE),
        default=1,
        help="DDS domain of the mock G1, on the interface lo (default: %(default)s)",
    )
    parser.add_argument(
        "--seed",
        type=make_number_parser(SEED_RANGE),
        default=0,
        help="random seed of the sensors and the ball (default: %(default)s)",
    )
    parser.add_argument("--namespace", default="", help="namespace of the node graph that will drive it")
    add_rig_option(parser)
    add_whole_body_option(parser)


def run(options: Namespace) -> CommandResult:
    """Run the mock hardware that `options` specifies until Ctrl-C."""
    from wtumi.workflows.mock_hardware import run_mock_hardware

    run_mock_hardware(
        options.output,
        domain=options.domain,
        seed=options.seed,
        namespace=options.namespace,
        whole_body=options.whole_body,
        rig_file=options.rig,
        on_ready=_print_launch_arguments,
    )
    return CommandResult({"devices": str(options.output.absolute())}, "Stopped.")


def _print_launch_arguments(launch_arguments: dict[str, str]) -> None:
    assignments = shlex.join(f"{name}:={value}" for name, value in launch_arguments.items())
    print_message(f"The mock hardware runs until Ctrl-C. Launch a graph with: {assignments}")
