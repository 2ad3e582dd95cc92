"""`wtumi run`."""

from argparse import Namespace

from argcomplete.completers import FilesCompleter

from wtumi.bringup.launch_arguments import ARGUMENTS, parse_assignments
from wtumi.cli.options import Subparsers, add_command
from wtumi.cli.output import CommandResult, format_table


def add_parser(commands: Subparsers) -> None:
    """Add the command to `commands`."""
    parser = add_command(commands, "run", run, "run the nodes of a launch file in this process until Ctrl-C")
    parser.add_argument("graph", choices=tuple(ARGUMENTS))
    action = parser.add_argument("arguments", nargs="*", metavar="name:=value", help="launch arguments")
    action.completer = _complete_launch_argument  # type: ignore[attr-defined]
    parser.add_argument("-s", "--show-args", action="store_true", help="list the launch arguments, and exit")


def run(options: Namespace) -> CommandResult:
    """Run the node graph that `options` names, or list its launch arguments."""
    if options.show_args:
        return _list_launch_arguments(options.graph)
    from wtumi.workflows.node_graph import run_graph

    bag = run_graph(options.graph, parse_assignments(options.arguments))
    if bag is None:
        return CommandResult({"bag": None}, "Stopped.")
    return CommandResult({"bag": str(bag)}, f"Stopped. Recorded {bag}")


def _list_launch_arguments(graph_name: str) -> CommandResult:
    value = {}
    rows = []
    for name, argument in ARGUMENTS[graph_name].items():
        value[name] = {"default": argument.default, "description": argument.description, "choices": argument.choices}
        rows.append([name, argument.default, "|".join(argument.choices or ()), argument.description])
    return CommandResult(value, format_table(["argument", "default", "choices", "description"], rows))


def _complete_launch_argument(prefix: str, parsed_args: Namespace, **_: object) -> list[str]:
    """Complete an argument's name or, after `name:=`, one of its choices or a file name."""
    arguments = ARGUMENTS[parsed_args.graph]
    name, separator, value_prefix = prefix.partition(":=")
    if not separator or name not in arguments:
        return [f"{argument_name}:=" for argument_name in arguments]
    return [f"{name}:={value}" for value in arguments[name].choices or FilesCompleter()(value_prefix)]
