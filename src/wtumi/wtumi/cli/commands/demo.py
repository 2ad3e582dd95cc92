"""`wtumi demo`."""

from argparse import Namespace

from wtumi.cli.options import POLICY_HELP, TASK_HELP, Subparsers, add_command, make_number_parser
from wtumi.cli.output import CommandResult, print_message
from wtumi.extras import require_extras
from wtumi.workflows.arguments import DEFAULT_EVALUATION_SEED, SEED_RANGE, to_path


def add_parser(commands: Subparsers) -> None:
    """Add the command to `commands`."""
    parser = add_command(commands, "demo", run, "run one simulated trial through the live node graph, and plot it")
    parser.add_argument(
        "--seed",
        type=make_number_parser(SEED_RANGE),
        default=DEFAULT_EVALUATION_SEED,
        help="random seed of the object and the sensors (default: %(default)s)",
    )
    parser.add_argument(
        "-o", "--output", type=to_path, help="new PNG file (default: wtumi_demo*.png in the working directory)"
    )
    parser.add_argument("--policy", type=to_path, help=POLICY_HELP)
    parser.add_argument("--task", help=f"{TASK_HELP} (default: the policy's task, or ball)")


def run(options: Namespace) -> CommandResult:
    """Run the demo with `options`."""
    require_extras("console")
    from wtumi.workflows.demo.runner import run_demo

    result = run_demo(
        task=options.task,
        seed=options.seed,
        policy=options.policy,
        output_file=options.output,
        on_message=print_message,
    )
    outcome = "Success" if result.success else f"Failure ({result.trial['reason']})"
    lines = [
        f"{outcome}: the simulated G1 {result.summary}, planning at {result.planner_rate_hz:.1f} Hz.",
        f"Figure: {result.figure_file}",
        "To watch for longer: wtumi run deploy console:=true",
    ]
    value = {
        **result.trial,
        "feat": result.summary,
        "planner_hz": result.planner_rate_hz,
        "console": result.console_url,
        "picture": str(result.figure_file),
    }
    return CommandResult(value, "\n".join(lines), ok=result.success)
