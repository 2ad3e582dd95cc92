"""`wtumi calibrate chest`."""

from argparse import Namespace

from wtumi.cli.options import Subparsers, add_calibration_options, add_command, add_config_option
from wtumi.cli.output import CommandResult
from wtumi.cli.prompts import TerminalPrompter


def add_parser(commands: Subparsers) -> None:
    """Add the command to `commands`."""
    parser = add_command(commands, "chest", run, "calibrate the GripTac tips and the chest plate, for human mode")
    parser.add_argument(
        "--reference",
        choices=("plate", "tracker", "head"),
        default="plate",
        help="tracking reference: the headset fixed to the plate, a tracker fixed to the plate, "
        "or the headset worn on the head (default: %(default)s)",
    )
    add_calibration_options(parser)
    add_config_option(parser)


def run(options: Namespace) -> CommandResult:
    """Run the chest calibration with `options`."""
    from wtumi.workflows.calibration.chest import calibrate_chest

    result = calibrate_chest(
        TerminalPrompter(),
        reference=options.reference,
        device_directory=options.devices,
        rig_file=options.rig,
        config_file=options.config,
        replace=options.replace,
    )
    calibration = result.calibration
    text = (
        f"Wrote {result.calibration_file}. The residual of the presses is {calibration.residual_mm:.1f} mm, "
        f"and the uncertainty of the palm positions is {calibration.uncertainty_mm:.1f} mm.\n"
        "Next: wtumi run human record:=true"
    )
    extra_values = {"file": str(result.calibration_file), "flat_palm_error_deg": result.flat_palm_errors_deg}
    return CommandResult(calibration.as_dict() | extra_values, text)
