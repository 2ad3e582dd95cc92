"""`wtumi grasp`, `wtumi stop` and the other commands that call a control service of the same name."""

from argparse import Namespace

from wtumi.cli.options import Subparsers, add_command, add_graph_address_options
from wtumi.cli.output import CommandResult
from wtumi_core import names

DESCRIPTION_BY_SERVICE = {
    **names.CONTROL_SERVICES,
    **names.WHOLE_BODY_SERVICES,
    names.TARE_SERVICE: "set the baseline of the unloaded pads to their current reading",
    **names.EPISODE_SERVICES,
}


def add_parser(commands: Subparsers) -> None:
    """Add one command per service to `commands`."""
    for service_name, description in DESCRIPTION_BY_SERVICE.items():
        add_graph_address_options(add_command(commands, service_name, run, description))


def run(options: Namespace) -> CommandResult:
    """Call the service that `options` names."""
    from wtumi.workflows.control.dispatch import call_control_service

    message = call_control_service(options.command, namespace=options.namespace, network=options.network)
    return CommandResult({"message": message}, message)
