"""`wtumi doctor`."""

from argparse import Namespace

from wtumi.cli.options import (
    Subparsers,
    add_command,
    add_config_option,
    add_devices_option,
    add_legs_file_option,
    add_rig_option,
    add_whole_body_option,
    make_number_parser,
)
from wtumi.cli.output import CommandResult, format_table
from wtumi.workflows.arguments import DDS_DOMAIN_RANGE


def add_parser(commands: Subparsers) -> None:
    """Add the command to `commands`."""
    parser = add_command(commands, "doctor", run, "check the installation and the devices, and suggest the next step")
    parser.add_argument("--interface", metavar="NAME", help="also check the G1 on this network interface")
    parser.add_argument(
        "--domain", type=make_number_parser(DDS_DOMAIN_RANGE), help="DDS domain of the G1 (default: 0, or 1 on lo)"
    )
    add_whole_body_option(parser)
    add_legs_file_option(parser)
    add_devices_option(parser)
    add_rig_option(parser)
    add_config_option(parser)


def run(options: Namespace) -> CommandResult:
    """Run the checks with `options`."""
    from wtumi.doctor.findings import Finding
    from wtumi.doctor.runner import run_checks

    report = run_checks(
        devices_directory=options.devices,
        rig_path=options.rig,
        config_path=options.config,
        interface=options.interface,
        domain=options.domain,
        whole_body=options.whole_body,
        legs_path=options.legs_file,
    )
    value = {"ok": report.is_ok, "checks": [finding._asdict() for finding in report.findings]}
    return CommandResult(value, format_table(Finding._fields, report.findings), ok=report.is_ok)
