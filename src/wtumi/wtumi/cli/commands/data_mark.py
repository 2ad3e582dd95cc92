"""`wtumi data mark`."""

from argparse import Namespace

from wtumi.cli.options import Subparsers, add_bag_namespace_option, add_command, make_number_parser
from wtumi.cli.output import CommandResult
from wtumi.workflows.arguments import ANNOTATIONS, EPISODE_INDEX_RANGE, to_path


def add_parser(commands: Subparsers) -> None:
    """Add the command to `commands`."""
    parser = add_command(commands, "mark", run, "annotate episodes, in a sidecar file of the bag")
    parser.add_argument("bag", type=to_path, metavar="BAG")
    parser.add_argument("mark", type=str.lower, choices=ANNOTATIONS)
    parser.add_argument(
        "episodes",
        nargs="+",
        type=make_number_parser(EPISODE_INDEX_RANGE),
        metavar="INDEX",
        help="episode index, as `wtumi data inspect` lists it",
    )
    parser.add_argument("--note", default="", help="reason for the annotation")
    add_bag_namespace_option(parser)


def run(options: Namespace) -> CommandResult:
    """Annotate the episodes in `options`."""
    from wtumi.workflows.annotation import annotate_episodes

    result = annotate_episodes(
        options.bag, options.mark, options.episodes, note=options.note, namespace=options.namespace
    )
    noun = "episode" if result.episode_count == 1 else "episodes"
    value = {"file": str(result.annotation_file), "episodes": options.episodes, "mark": options.mark}
    return CommandResult(value, f"Marked {result.episode_count} {noun} as {options.mark}, in {result.annotation_file}.")
