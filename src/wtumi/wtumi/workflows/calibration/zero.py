"""Records the zero of each tactile sensor, which is its reading without a load."""

import dataclasses
from collections.abc import Mapping

from wtumi.config import load_rig
from wtumi.workflows.arguments import StrPath, to_optional_path
from wtumi.workflows.calibration.prompter import MAX_ATTEMPTS, Prompter
from wtumi_core.device_config import DeviceDirectory, SensorConfig, ZeroCalibration
from wtumi_core.errors import WtumiError
from wtumi_core.utils.files import check_can_overwrite
from wtumi_force.calibration import compute_zero_calibration
from wtumi_tactile.load_detection import describe_load
from wtumi_tactile.output_mode import check_output_mode, read_output_modes
from wtumi_tactile.serial_port import SensorPortGroup

ZERO_FRAME_COUNT = 100
_CONFIRMATION_REPLY = "no load"


def calibrate_zeros(
    prompter: Prompter,
    *,
    device_directory: StrPath | None = None,
    rig_file: StrPath | None = None,
    replace: bool = False,
) -> list[str]:
    """Record and save the zero of each configured pad that has none.

    Args:
        prompter: The interface to the operator.
        device_directory: The directory of the sensor configuration and calibrations, by default ~/.config/wtumi.
        rig_file: A rig file, by default config/rig.yaml.
        replace: Whether to record every pad, and overwrite its zero.

    Returns:
        The names of the recorded pads.

    Raises:
        WtumiError: No zero is missing and `replace` is false, a sensor fails, or a pad stays loaded.
    """
    devices = DeviceDirectory(to_optional_path(device_directory))
    rig = load_rig(to_optional_path(rig_file))
    configs = devices.load_pads(rig)
    if not replace:
        uncalibrated = {
            name: config for name, config in configs.items() if not devices.get_zero_path(config.sensor).exists()
        }
        configs = uncalibrated or configs  # If no zero is missing, the next check reports the existing file.
    for config in configs.values():
        check_can_overwrite(devices.get_zero_path(config.sensor), replace)
    for name, output_mode in read_output_modes(configs).items():
        check_output_mode(name, rig.pads[name], output_mode)
    full_scales = {name: rig.pads[name].full_scale for name in configs}
    stored_zeros = {name: _load_stored_zero(devices, config) for name, config in configs.items()}
    with SensorPortGroup(configs) as ports:
        zeros = record_zeros(prompter, ports, full_scales, stored_zeros)
    for name, zero in zeros.items():
        devices.save_zero(configs[name].sensor, zero, replace)
    return list(configs)


def record_zeros(
    prompter: Prompter,
    ports: SensorPortGroup,
    full_scales: Mapping[str, int],
    stored_zeros: Mapping[str, ZeroCalibration | None],
) -> dict[str, ZeroCalibration]:
    """Record each sensor's zero. A recording that appears loaded is repeated, unless the operator confirms it.

    Args:
        prompter: The interface to the operator.
        ports: The open sensors.
        full_scales: The maximum count of each sensor, by its key in `ports`.
        stored_zeros: The earlier zero, in wire order, of each sensor that has one.

    Returns:
        The zero of each sensor, in wire order.

    Raises:
        WtumiError: A sensor reads a load in each of `MAX_ATTEMPTS` recordings.
    """
    prompter.read_reply("Touch no pad, and press Enter.")
    for attempt in range(1, MAX_ATTEMPTS + 1):
        recordings = ports.record_frames(ZERO_FRAME_COUNT)
        zeros = {name: compute_zero_calibration(frames) for name, frames in recordings.items()}
        load_messages = []
        for name, frames in recordings.items():
            load_description = describe_load(frames, full_scales[name], stored_zeros.get(name))
            if load_description:
                load_messages.append(f"{name} reads a load, {load_description}")
        if not load_messages:
            return zeros
        if attempt < MAX_ATTEMPTS:
            prompter.show_message("; ".join(load_messages) + ".")
            reply = prompter.read_reply(
                f"Remove it and press Enter. If nothing touches any pad, type: {_CONFIRMATION_REPLY}"
            )
            if reply.lower() == _CONFIRMATION_REPLY:
                return zeros
    raise WtumiError("; ".join(load_messages) + "; nothing was written")


def _load_stored_zero(devices: DeviceDirectory, config: SensorConfig) -> ZeroCalibration | None:
    """Load the stored zero in wire order, or return None if it is missing or damaged."""
    unoriented_config = dataclasses.replace(
        config, crop=(0, 0, *config.wire), transpose=False, flip_rows=False, flip_columns=False
    )
    try:
        return devices.load_zero(unoriented_config)
    except WtumiError:
        return None
