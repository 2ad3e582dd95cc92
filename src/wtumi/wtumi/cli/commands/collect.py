"""`wtumi collect`."""

from argparse import Namespace

from wtumi.cli.options import (
    TASK_HELP,
    Subparsers,
    add_command,
    add_output_directory_option,
    add_simulation_options,
    get_simulation_arguments,
    make_number_parser,
)
from wtumi.cli.output import CommandResult, print_message
from wtumi.workflows.arguments import (
    COUNT_RANGE,
    DEFAULT_EPISODE_COUNT,
    DEFAULT_TASK,
    DEMONSTRATION_MODES,
    SEED_RANGE,
)


def add_parser(commands: Subparsers) -> None:
    """Add the command to `commands`."""
    parser = add_command(commands, "collect", run, "record scripted demonstrations in simulation")
    add_output_directory_option(parser, "BAG", "new directory for the bag")
    parser.add_argument("--task", help=f"{TASK_HELP} (default: {DEFAULT_TASK})")
    parser.add_argument(
        "--mode", choices=DEMONSTRATION_MODES, default="teleop", help="demonstration mode (default: %(default)s)"
    )
    parser.add_argument(
        "--episodes",
        type=make_number_parser(COUNT_RANGE),
        default=DEFAULT_EPISODE_COUNT,
        help="number of successful episodes to record (default: %(default)s)",
    )
    parser.add_argument(
        "--seed",
        type=make_number_parser(SEED_RANGE),
        default=0,
        help="random seed of the first episode (default: %(default)s)",
    )
    parser.add_argument(
        "--pauses", action="store_true", help="add idle time at both ends and random pauses, as in human operation"
    )
    parser.add_argument(
        "--stray", action="store_true", help="add base velocity noise, which the scripted operator corrects"
    )
    add_simulation_options(parser)


def run(options: Namespace) -> CommandResult:
    """Record the demonstrations that `options` specifies."""
    from wtumi.workflows.collection import collect_episodes

    result = collect_episodes(
        options.output,
        task=options.task or DEFAULT_TASK,
        mode=options.mode,
        episode_count=options.episodes,
        seed=options.seed,
        pauses=options.pauses,
        stray=options.stray,
        show_progress=True,
        on_warning=print_message,
        **get_simulation_arguments(options),
    )
    value = {"bag": str(result.bag), "episodes": result.episode_count, "discarded": result.failed_episodes}
    text = (
        f"Recorded {result.episode_count} scripted episodes in {result.bag}; {len(result.failed_episodes)} more failed."
    )
    return CommandResult(value, text)
