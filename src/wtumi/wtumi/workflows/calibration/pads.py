"""Determines the serial port, the zero and the orientation of each tactile pad."""

import dataclasses
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from wtumi.config import load_rig
from wtumi.workflows.arguments import StrPath, to_optional_path
from wtumi.workflows.calibration.prompter import MAX_ATTEMPTS, Prompter
from wtumi.workflows.calibration.zero import record_zeros
from wtumi_core import names
from wtumi_core.device_config import SENSOR_NAME_PATTERN, DeviceDirectory, SensorConfig, ZeroCalibration
from wtumi_core.errors import WtumiError
from wtumi_core.rig import Pad, Rig
from wtumi_core.signals import Array
from wtumi_core.utils.files import check_can_overwrite, write_atomic
from wtumi_tactile import discovery, orientation, usb
from wtumi_tactile.output_mode import FULL_SCALES, check_output_mode, read_output_modes
from wtumi_tactile.serial_port import SensorPortGroup

_PAD_COUNT_WITHOUT_FOREARMS = 3


@dataclasses.dataclass(frozen=True)
class PadCalibrationResult:
    """The result of `calibrate_pads`.

    Attributes:
        sensor_configs: The configuration of each pad's sensor, by pad name.
        pads_file: The file that stores those configurations.
        udev_rules_file: The rules that give the ports persistent names, or None if no port is on a USB adapter.
    """

    sensor_configs: dict[str, SensorConfig]
    pads_file: Path
    udev_rules_file: Path | None


def calibrate_pads(
    port_paths: Sequence[str],
    prompter: Prompter,
    *,
    device_directory: StrPath | None = None,
    rig_file: StrPath | None = None,
    replace: bool = False,
) -> PadCalibrationResult:
    """Identify the sensor on each port, record its zero, and find its pad and orientation from two corner presses.

    Args:
        port_paths: The serial ports in any order: 3 for the palms and the chest, or 5 with the forearms.
        prompter: The interface to the operator.
        device_directory: The directory for the sensor configuration and calibrations, by default ~/.config/wtumi.
        rig_file: A rig file, by default config/rig.yaml.
        replace: Whether to overwrite the files of an earlier calibration.

    Returns:
        The configurations and the files that were written.

    Raises:
        WtumiError: A file exists, a sensor fails, or the presses of a pad are inconsistent. No file is then written.
    """
    devices = DeviceDirectory(to_optional_path(device_directory))
    rig = load_rig(to_optional_path(rig_file))
    pad_names = list(rig.pads)[: len(port_paths)]
    if len(set(port_paths)) != len(pad_names) or len(pad_names) not in (_PAD_COUNT_WITHOUT_FOREARMS, len(names.PADS)):
        raise WtumiError("name 3 different ports, of the palms and the chest, or 5 if the rig has the forearms too")
    for path in (devices.pads_file, devices.rules_file, *devices.list_zero_files()):
        check_can_overwrite(path, replace)
    config_by_pad, zero_by_port = _measure_pads(list(port_paths), pad_names, rig, prompter)
    return _save_pads(devices, config_by_pad, zero_by_port, prompter, replace)


def _measure_pads(
    port_paths: list[str], pad_names: list[str], rig: Rig, prompter: Prompter
) -> tuple[dict[str, SensorConfig], dict[str, ZeroCalibration]]:
    """Return the oriented configuration of each pad, and the zero of each port."""
    config_by_port = discovery.identify_sensors(port_paths)
    sensor_list = ", ".join(f"a {config.model} on {port}" for port, config in config_by_port.items())
    prompter.show_message(f"Found {sensor_list}.")
    output_modes = read_output_modes(config_by_port)
    full_scales = {
        port: FULL_SCALES[mode] if mode else orientation.estimate_full_scale(config_by_port[port], rig.pads.values())
        for port, mode in output_modes.items()
    }
    config_by_pad = {}
    with SensorPortGroup(config_by_port) as ports:
        # Stored zeros are named after their sensors, and those names are not known yet.
        zero_by_port = record_zeros(prompter, ports, full_scales, stored_zeros={})
        prompter.show_message(
            "Directions are for forearms that point forward, thumbs up. A pad that ignores a press is faulty."
        )
        presses = orientation.detect_presses(ports.stream_frames(), full_scales, zero_by_port)
        unassigned_configs = dict(config_by_port)
        for name in pad_names:
            config = _locate_pad(name, rig.pads[name], presses, unassigned_configs, zero_by_port, prompter)
            check_output_mode(name, rig.pads[name], output_modes[config.port])
            del unassigned_configs[config.port]
            config_by_pad[name] = config
    return config_by_pad, zero_by_port


def _locate_pad(
    name: str,
    pad: Pad,
    presses: Iterator[tuple[str, Array]],
    unassigned_configs: Mapping[str, SensorConfig],
    zero_by_port: Mapping[str, ZeroCalibration],
    prompter: Prompter,
) -> SensorConfig:
    """Ask for a press on each of two corners of `pad`, and return the oriented configuration of its sensor."""
    for _ in range(MAX_ATTEMPTS):
        pressed_ports = []
        corner_counts = []
        for corner in orientation.CORNERS:
            corner_description = orientation.describe_corner(pad, corner)
            prompter.show_message(f"{name}: press the corner of its sensing area that is {corner_description}.")
            port, counts = next(presses)
            pressed_ports.append(port)
            corner_counts.append(counts)
        if len(set(pressed_ports)) > 1 or port not in unassigned_configs:
            problem = "those presses were on different pads, or on one that is already assigned"
        else:
            config = unassigned_configs[port]
            oriented_config = orientation.find_orientation(config, zero_by_port[port], pad, corner_counts)
            if oriented_config is not None:
                return oriented_config
            problem = f"those presses do not match the corners of the rig's {list(pad.grid)} taxels on a {config.model}"
        prompter.show_message(f"Again: {problem}.")
    raise WtumiError(f"{name} was not located in {MAX_ATTEMPTS} attempts: {problem}; nothing was written")


def _save_pads(
    devices: DeviceDirectory,
    config_by_pad: Mapping[str, SensorConfig],
    zero_by_port: Mapping[str, ZeroCalibration],
    prompter: Prompter,
    replace: bool,
) -> PadCalibrationResult:
    """Name each sensor, and write the zeros, the configurations and the udev rules."""
    adapter_by_pad = {name: usb.find_adapter(config.port) for name, config in config_by_pad.items()}
    named_configs: dict[str, SensorConfig] = {}
    for name, config in config_by_pad.items():
        serial_number = usb.get_unique_serial(adapter_by_pad[name], list(adapter_by_pad.values()))
        sensor_name = serial_number or name
        if not serial_number and name in names.PALMS:
            sensor_name = _ask_sensor_name(name, [other.sensor for other in named_configs.values()], prompter)
        port = str(usb.PORT_DIRECTORY / sensor_name) if adapter_by_pad[name] else config.port
        named_configs[name] = dataclasses.replace(config, sensor=sensor_name, adapter=serial_number, port=port)
    for name, config in named_configs.items():
        devices.save_zero(config.sensor, zero_by_port[config_by_pad[name].port], replace)
    devices.save_pads(named_configs, replace)
    adapter_by_sensor = {named_configs[name].sensor: adapter for name, adapter in adapter_by_pad.items() if adapter}
    if not adapter_by_sensor:
        return PadCalibrationResult(named_configs, devices.pads_file, udev_rules_file=None)
    write_atomic(devices.rules_file, usb.format_udev_rules(adapter_by_sensor), replace)
    return PadCalibrationResult(named_configs, devices.pads_file, devices.rules_file)


def _ask_sensor_name(pad_name: str, used_names: Collection[str], prompter: Prompter) -> str:
    """Ask for the name of a palm's sensor. Its force calibration follows it to other pads, so no pad name will do."""
    while True:
        sensor_name = prompter.read_reply(
            f"{pad_name}'s adapter has no unique serial number. Write a name on that sensor, and type it."
        )
        if re.fullmatch(SENSOR_NAME_PATTERN, sensor_name) and sensor_name not in (*names.PADS, *used_names):
            return sensor_name
        prompter.show_message("The name must be unused, not a pad's name, and made of letters, digits, dots, _ and -.")
