"""`wtumi calibrate force`."""

from argparse import Namespace
from typing import TYPE_CHECKING, Any

from wtumi.cli.options import Subparsers, add_calibration_options, add_command, make_number_parser
from wtumi.cli.output import CommandResult
from wtumi.cli.prompts import TerminalPrompter
from wtumi.workflows.arguments import NumberRange, to_path
from wtumi_core import names
from wtumi_core.errors import WtumiError

if TYPE_CHECKING:
    from wtumi.workflows.calibration.force import ForceCalibrationResult

_THRESHOLD_RANGE = NumberRange(float, 0, 65535)


def add_parser(commands: Subparsers) -> None:
    """Add the command to `commands`."""
    parser = add_command(commands, "force", run, "fit a palm's force calibration to weights or to a force gauge")
    parser.add_argument(
        "--pad", choices=names.PALMS, help="palm to calibrate (default: in a guided run, each uncalibrated palm)"
    )
    parser.add_argument(
        "--from", dest="source", type=to_path, metavar="CSV", help="gauge readings in columns force_n and activation"
    )
    parser.add_argument(
        "--threshold",
        type=make_number_parser(_THRESHOLD_RANGE),
        help="taxel threshold with which the CSV's activations were summed (default: the sensor's own)",
    )
    parser.add_argument(
        "-o", "--output", type=to_path, metavar="FILE", help="calibration file (default: in the devices directory)"
    )
    add_calibration_options(parser)


def run(options: Namespace) -> CommandResult:
    """Run the calibration that `options` selects."""
    if not options.pad and bool(options.source) != bool(options.output):
        raise WtumiError("name the palm with --pad, or give both --from and -o")
    if options.threshold is not None and not options.source:
        raise WtumiError("--threshold applies only to --from; a guided run measures the threshold")
    from wtumi.workflows.calibration import force

    common_arguments = {
        "pad_name": options.pad,
        "output_file": options.output,
        "device_directory": options.devices,
        "rig_file": options.rig,
        "replace": options.replace,
    }
    if options.source:
        results = [force.calibrate_force_from_csv(options.source, threshold=options.threshold, **common_arguments)]
    else:
        results = force.calibrate_force_interactively(TerminalPrompter(), **common_arguments)
    return CommandResult(_to_json_value(results), _format_results(results, options))


def _to_json_value(results: "list[ForceCalibrationResult]") -> dict[str, Any]:
    reports = {
        result.pad_name or "": result.record | {"file": str(result.calibration_file), "plot": str(result.plot_file)}
        for result in results
    }
    if len(reports) == 1:
        return next(iter(reports.values()))
    return {"rmse_n": max(result.rmse_n for result in results), **reports}


def _format_results(results: "list[ForceCalibrationResult]", options: Namespace) -> str:
    from wtumi_core.device_config import DeviceDirectory
    from wtumi_force.calibration import MAX_FORCE_N

    lines = []
    for result in results:
        lines.append(f"Wrote {result.calibration_file} and {result.plot_file.name}: RMS error {result.rmse_n:.2f} N.")
        if result.max_applied_force_n < MAX_FORCE_N:
            lines.append(f"Forces above {result.max_applied_force_n:.1f} N are extrapolated.")
    if options.output:
        lines.append(f"To use it, copy it to {DeviceDirectory(options.devices).get_force_path('SENSOR')}.")
    return "\n".join(lines)
