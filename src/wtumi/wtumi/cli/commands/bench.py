"""`wtumi bench`."""

from argparse import Namespace

from wtumi.cli.options import Subparsers, add_command, make_number_parser
from wtumi.cli.output import CommandResult, format_table, print_message
from wtumi.workflows.arguments import NumberRange, to_path

_DURATION_RANGE_S = NumberRange(float, 3, 86400)


def add_parser(commands: Subparsers) -> None:
    """Add the command to `commands`."""
    parser = add_command(commands, "bench", run, "benchmark components against their baselines")
    parser.add_argument("names", nargs="*", metavar="NAME", help="benchmarks to run (default: all except deploy)")
    parser.add_argument(
        "--policy", type=to_path, help="large policy for the planner benchmarks (default: the untrained paper preset)"
    )
    parser.add_argument(
        "--placo", type=to_path, metavar="PYTHON", help="also benchmark placo, with this interpreter that has it"
    )
    parser.add_argument(
        "--seconds",
        type=make_number_parser(_DURATION_RANGE_S),
        help="duration of each live node graph (default: 20 for latency, 600 for deploy)",
    )


def run(options: Namespace) -> CommandResult:
    """Run the benchmarks that `options` names. Each benchmark reports a dependency that it lacks."""
    from wtumi_experiments.benchmarks.runner import TABLE_COLUMNS, BenchmarkOptions, run_benchmarks

    benchmark_options = BenchmarkOptions(policy=options.policy, placo=options.placo, seconds=options.seconds)
    report = run_benchmarks(options.names, benchmark_options, log=print_message)
    return CommandResult(report.results, format_table(TABLE_COLUMNS, report.table_rows), ok=report.is_complete)
