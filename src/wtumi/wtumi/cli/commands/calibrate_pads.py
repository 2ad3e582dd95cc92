"""`wtumi calibrate pads`."""

import shlex
from argparse import Namespace

from wtumi.cli.options import Subparsers, add_calibration_options, add_command
from wtumi.cli.output import CommandResult
from wtumi.cli.prompts import TerminalPrompter
from wtumi_core.errors import WtumiError


def add_parser(commands: Subparsers) -> None:
    """Add the command to `commands`."""
    parser = add_command(commands, "pads", run, "determine each pad's serial port, zero and orientation")
    parser.add_argument("ports", nargs="*", metavar="PORT", help="serial ports of the sensors, in any order")
    parser.add_argument("--zero", action="store_true", help="record only the missing zeros, or with --replace all")
    add_calibration_options(parser)


def run(options: Namespace) -> CommandResult:
    """Run the calibration that `options` selects."""
    if options.zero == bool(options.ports):
        raise WtumiError("give either the sensors' ports, such as /dev/ttyUSB*, or --zero")
    if options.zero:
        return _run_zero_calibration(options)
    return _run_full_calibration(options)


def _run_zero_calibration(options: Namespace) -> CommandResult:
    from wtumi.workflows.calibration.zero import calibrate_zeros

    pad_names = calibrate_zeros(
        TerminalPrompter(), device_directory=options.devices, rig_file=options.rig, replace=options.replace
    )
    text = f"Recorded a new zero for {', '.join(pad_names)}. Restart any running graph."
    return CommandResult({"pads": pad_names}, text)


def _run_full_calibration(options: Namespace) -> CommandResult:
    from wtumi.workflows.calibration.pads import calibrate_pads

    result = calibrate_pads(
        options.ports,
        TerminalPrompter(),
        device_directory=options.devices,
        rig_file=options.rig,
        replace=options.replace,
    )
    lines = [f"Wrote {result.pads_file}."]
    if result.udev_rules_file is not None:
        lines += [
            "To give the ports persistent names, run:",
            f"  sudo cp {shlex.quote(str(result.udev_rules_file))} /etc/udev/rules.d/"
            " && sudo udevadm control --reload && sudo udevadm trigger",
        ]
    lines.append("Next: wtumi calibrate force")
    value = {pad_name: config.as_dict() for pad_name, config in result.sensor_configs.items()}
    return CommandResult(value, "\n".join(lines))
