"""Argument types, and the options that several commands share."""

import argparse
from collections.abc import Callable
from typing import Any, TypeAlias

from wtumi.bringup.launch_arguments import NETWORKS
from wtumi.cli.output import CommandResult
from wtumi.workflows.arguments import (
    PAD_SETS,
    WALK_SPEED_RANGE_MPS,
    WORKER_COUNT_RANGE,
    Number,
    NumberRange,
    to_path,
)

Subparsers: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"
CommandFunction: TypeAlias = Callable[[argparse.Namespace], CommandResult]

POLICY_HELP = "policy directory from `wtumi train` (default: the task's bundled policy)"
TASK_HELP = "ball, pillow, bucket, beam, table, or a task's .py file"


def add_command(commands: Subparsers, name: str, run: CommandFunction, description: str) -> argparse.ArgumentParser:
    """Add a command that has the option `--json`.

    Args:
        commands: The subparsers of `wtumi` or of a command group.
        name: The last word of the command.
        run: The function that executes the command.
        description: One line for `--help`.

    Returns:
        The command's parser.
    """
    parser = commands.add_parser(name, help=description, description=description)
    parser.add_argument("--json", action="store_true", help="print the result as one JSON value")
    parser.set_defaults(run=run, command=name)
    return parser


def make_number_parser(number_range: NumberRange[Number]) -> Callable[[str], Number]:
    """Return an argparse `type` that accepts the numbers in `number_range`."""

    def parse_number(text: str) -> Number:
        value = number_range.number_type(text)
        if not number_range.minimum <= value <= number_range.maximum:
            raise argparse.ArgumentTypeError(
                f"{text} is outside the range {number_range.minimum} to {number_range.maximum}"
            )
        return value

    parse_number.__name__ = number_range.type_name  # argparse prints this name in "invalid ... value".
    return parse_number


def add_output_directory_option(parser: argparse.ArgumentParser, metavar: str, help_text: str) -> None:
    """Add the required option `-o` to `parser`, with `metavar` and `help_text`."""
    parser.add_argument("-o", "--output", type=to_path, required=True, metavar=metavar, help=help_text)


def add_bags_argument(parser: argparse.ArgumentParser) -> None:
    """Add the positional bags and `--namespace` to `parser`."""
    parser.add_argument(
        "bags", nargs="+", type=to_path, metavar="BAG", help="a bag, one of its files, or a directory of bags"
    )
    add_bag_namespace_option(parser)


def add_bag_namespace_option(parser: argparse.ArgumentParser) -> None:
    """Add the `--namespace` of a command that reads bags to `parser`."""
    parser.add_argument("--namespace", help="namespace of the robot to read, if a bag contains several")


def add_rig_option(parser: argparse.ArgumentParser, help_text: str = "rig file") -> None:
    """Add `--rig` to `parser`, with `help_text`."""
    parser.add_argument("--rig", type=to_path, metavar="YAML", help=f"{help_text} (default: config/rig.yaml)")


def add_config_option(parser: argparse.ArgumentParser, help_text: str = "parameters") -> None:
    """Add `--config` to `parser`. `help_text` names the parameters that the command reads."""
    parser.add_argument("--config", type=to_path, metavar="YAML", help=f"{help_text} that override the defaults")


def add_legs_file_option(parser: argparse.ArgumentParser) -> None:
    """Add `--legs-file` to `parser`."""
    parser.add_argument(
        "--legs-file",
        type=to_path,
        metavar="YAML",
        help="configuration of the lower-body policy (default: config/legs.yaml)",
    )


def add_devices_option(parser: argparse.ArgumentParser) -> None:
    """Add `--devices` to `parser`."""
    parser.add_argument(
        "--devices",
        type=to_path,
        metavar="DIRECTORY",
        help="directory of the sensor configuration and calibrations (default: ~/.config/wtumi)",
    )


def add_whole_body_option(parser: argparse.ArgumentParser) -> None:
    """Add `--whole-body` to `parser`."""
    parser.add_argument(
        "--whole-body", action="store_true", help="the G1 hangs on a hoist, with its built-in controller off"
    )


def add_uncorrected_option(parser: argparse.ArgumentParser) -> None:
    """Add `--uncorrected` to `parser`."""
    parser.add_argument(
        "--uncorrected",
        action="store_true",
        help="ablation: use the measured poses of human demonstrations as the targets",
    )


def add_calibration_options(parser: argparse.ArgumentParser) -> None:
    """Add the options of every `calibrate` command to `parser`."""
    parser.add_argument("--replace", action="store_true", help="overwrite the files of an earlier calibration")
    add_devices_option(parser)
    add_rig_option(parser)


def add_graph_address_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that locate a running node graph to `parser`."""
    parser.add_argument("--namespace", default="", help="namespace of the running node graph")
    parser.add_argument(
        "--network", choices=NETWORKS, default="loopback", help="network of that graph (default: %(default)s)"
    )


def add_dataset_options(parser: argparse.ArgumentParser) -> None:
    """Add the arguments that select a training dataset to `parser`."""
    add_bags_argument(parser)
    parser.add_argument(
        "--pads", choices=PAD_SETS, help="pads of the left and right tactile images (default: as recorded, or palms)"
    )
    parser.add_argument(
        "--walk",
        action=argparse.BooleanOptionalAction,
        help="include the base velocity in the actions (default: as recorded)",
    )
    add_uncorrected_option(parser)


def add_scheduler_option(parser: argparse.ArgumentParser) -> None:
    """Add `--scheduler` to `parser`."""
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="run the simulations on this Dask cluster, such as tcp://head:8786"
    )


def add_simulation_options(parser: argparse.ArgumentParser) -> None:
    """Add the options of a batch of simulations to `parser`. `get_simulation_arguments` reads them."""
    parser.add_argument("--hard", action="store_true", help="wider domain randomization, with external pushes")
    add_config_option(parser)
    add_rig_option(parser)
    parser.add_argument("--legs", action="store_true", help="a lower-body policy balances the robot")
    parser.add_argument(
        "--walk",
        type=make_number_parser(WALK_SPEED_RANGE_MPS),
        default=0.0,
        metavar="M/S",
        help="forward walking speed during a trial; implies --legs",
    )
    parser.add_argument(
        "--legs-weights",
        type=to_path,
        metavar="ONNX",
        help="weights of the lower-body policy (default: those from `wtumi fetch`)",
    )
    add_legs_file_option(parser)
    parser.add_argument(
        "--workers",
        type=make_number_parser(WORKER_COUNT_RANGE),
        help="number of processes, without --scheduler (default: one per core)",
    )
    add_scheduler_option(parser)


def get_simulation_arguments(options: argparse.Namespace) -> dict[str, Any]:
    """Convert the `options` of `add_simulation_options` to a workflow's keyword arguments."""
    return {
        "hard": options.hard,
        "config_file": options.config,
        "rig_file": options.rig,
        "legs": options.legs,
        "walk_speed_mps": options.walk,
        "legs_file": options.legs_file,
        "legs_weights_file": options.legs_weights,
        "worker_count": options.workers,
        "scheduler": options.scheduler,
    }
