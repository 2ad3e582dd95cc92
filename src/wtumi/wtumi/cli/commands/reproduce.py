"""`wtumi reproduce`."""

from argparse import Namespace

from wtumi.cli.options import (
    Subparsers,
    add_command,
    add_output_directory_option,
    add_scheduler_option,
    make_number_parser,
)
from wtumi.cli.output import CommandResult, print_message
from wtumi.extras import require_extras
from wtumi.workflows.arguments import DEFAULT_TRIAL_COUNT, WORKER_COUNT_RANGE, NumberRange, to_path

_TRIAL_COUNT_RANGE = NumberRange(int, 1, 500)


def add_parser(commands: Subparsers) -> None:
    """Add the command to `commands`."""
    parser = add_command(commands, "reproduce", run, "reproduce the tables of docs/results.md from scratch")
    parser.add_argument(
        "tables", nargs="*", metavar="TABLE", help="forces, policies, admittance, backbones, replay, tasks or bundled"
    )
    add_output_directory_option(parser, "DIRECTORY", "new directory, or that of a run to resume")
    parser.add_argument(
        "--trials",
        type=make_number_parser(_TRIAL_COUNT_RANGE),
        default=DEFAULT_TRIAL_COUNT,
        help="number of trials per row (default: %(default)s)",
    )
    parser.add_argument(
        "--workers",
        type=make_number_parser(WORKER_COUNT_RANGE),
        help="number of steps to run in parallel (default: one per core)",
    )
    add_scheduler_option(parser)
    parser.add_argument(
        "--legs-weights",
        type=to_path,
        metavar="ONNX",
        help="weights of the lower-body policy, for the table tasks (default: those from `wtumi fetch`)",
    )


def run(options: Namespace) -> CommandResult:
    """Reproduce the tables that `options` names."""
    require_extras("sim", "train")
    from wtumi_experiments.reproduction.report import reproduce_tables

    report = reproduce_tables(
        options.tables,
        options.output,
        trial_count=options.trials,
        worker_count=options.workers,
        legs_weights=options.legs_weights,
        log=print_message,
        scheduler=options.scheduler,
    )
    return CommandResult(report.tables, report.markdown)
