"""`wtumi tactile dump`."""

from argparse import Namespace

from wtumi.cli.options import Subparsers, add_command, make_number_parser
from wtumi.cli.output import CommandResult
from wtumi.workflows.arguments import COUNT_RANGE

# The `dest` of each option that is a key of pads.yaml.
_SENSOR_OPTIONS = ("model", "port", "baud", "wire", "crop", "transpose", "flip_rows", "flip_columns")


def add_parser(commands: Subparsers) -> None:
    """Add the command to `commands`."""
    parser = add_command(commands, "dump", run, "print a sensor's raw counts")
    parser.add_argument("--model", required=True, help="sensx160, sensx187 or flexitac")
    parser.add_argument("--port", required=True, help="serial port")
    parser.add_argument(
        "--frames", type=make_number_parser(COUNT_RANGE), default=1, help="number of frames (default: %(default)s)"
    )
    parser.add_argument("--baud", type=int, help="baud rate (default: the model's)")
    parser.add_argument(
        "--wire",
        type=int,
        nargs=2,
        metavar=("ROWS", "COLUMNS"),
        help="shape of a transmitted frame (default: the model's)",
    )
    parser.add_argument(
        "--crop",
        type=int,
        nargs=4,
        metavar=("ROW", "COLUMN", "ROWS", "COLUMNS"),
        help="origin and shape of the region to keep (default: the whole frame)",
    )
    parser.add_argument("--transpose", action="store_true", help="transpose the frame, after the crop")
    parser.add_argument("--flip-rows", action="store_true", help="then reverse the order of the rows")
    parser.add_argument("--flip-columns", action="store_true", help="then reverse the order of the columns")


def run(options: Namespace) -> CommandResult:
    """Read frames from the sensor in `options`."""
    from wtumi.workflows.tactile_capture import capture_tactile_frames
    from wtumi_core.device_config import SensorConfig

    sensor_values = {name: getattr(options, name) for name in _SENSOR_OPTIONS if getattr(options, name) is not None}
    capture = capture_tactile_frames(SensorConfig.from_model_defaults(**sensor_values), options.frames)
    frames = [frame.tolist() for frame in capture.frames]
    text = "\n\n".join(_format_frame(frame) for frame in frames)
    return CommandResult({"frames": frames, "rejected": capture.rejected_count}, text)


def _format_frame(frame: list[list[int]]) -> str:
    return "\n".join(" ".join(f"{count:4}" for count in row) for row in frame)
