"""`wtumi console`."""

from argparse import Namespace

from wtumi.cli.options import Subparsers, add_bags_argument, add_command, add_rig_option, make_number_parser
from wtumi.cli.output import CommandResult, print_warnings
from wtumi.extras import require_extras
from wtumi.workflows.arguments import NumberRange

_PORT_RANGE = NumberRange(int, 0, 65_000)


def add_parser(commands: Subparsers) -> None:
    """Add the command to `commands`."""
    parser = add_command(commands, "console", run, "play back bags in the browser, and annotate their episodes")
    add_bags_argument(parser)
    parser.add_argument(
        "--port",
        type=make_number_parser(_PORT_RANGE),
        default=8080,
        help="TCP port on 127.0.0.1; if it is in use, the next free one (default: %(default)s)",
    )
    parser.add_argument("--task", help="the .py file of a simulated task, to display its object")
    add_rig_option(parser)


def run(options: Namespace) -> CommandResult:
    """Serve the bags in `options` until Ctrl-C."""
    require_extras("console")
    from wtumi.config import load_rig
    from wtumi_console.bag_player import play_bags
    from wtumi_trials.task import load_task

    episodes = play_bags(
        options.bags,
        load_rig(options.rig),
        port=options.port,
        task=load_task(options.task) if options.task else None,
        namespace=options.namespace,
        log=print_warnings,
    )
    summaries = [episode.get_summary() for episode in episodes if episode.mark]
    return CommandResult({"marked": summaries}, f"{len(summaries)} of {len(episodes)} episodes have a mark.")
