"""Fits the force calibration of a palm, to loads that the operator applies or to a force gauge's CSV file."""

import dataclasses
import re
from pathlib import Path
from typing import Any

import numpy as np

from wtumi.config import load_rig
from wtumi.workflows.arguments import StrPath, check_optional_choice, to_optional_path, to_path
from wtumi.workflows.calibration.prompter import Prompter
from wtumi.workflows.calibration.zero import ZERO_FRAME_COUNT
from wtumi_core import names
from wtumi_core.device_config import DeviceDirectory, SensorConfig, ZeroCalibration
from wtumi_core.errors import WtumiError
from wtumi_core.rig import Pad
from wtumi_core.utils.files import check_can_overwrite, write_atomic
from wtumi_force.calibration import compute_zero_calibration, threshold_counts
from wtumi_force.calibration_io import fit_calibration_record, save_calibration_record
from wtumi_force.gauge_csv import read_gauge_csv
from wtumi_tactile.load_detection import describe_load
from wtumi_tactile.output_mode import check_output_mode, read_output_modes
from wtumi_tactile.serial_port import SensorPortGroup

_NEWTONS_PER_UNIT = {"g": 0.00980665, "kg": 9.80665, "n": 1.0}
_LOAD_FRAME_COUNT = 50
_MAX_RELATIVE_DEVIATION = 0.1  # The standard deviation of a steady load's activation, over its mean.
_MAX_LOAD_N = 100.0  # The rating of a SensX.
_LOAD_PROMPT = "Put a load on and type it, such as 500 g or 4.9 N. 'undo' drops the last; an empty line ends."


@dataclasses.dataclass(frozen=True)
class ForceCalibrationResult:
    """The force calibration of one palm.

    Attributes:
        pad_name: The palm, or None for a calibration that is not assigned to one.
        record: The content of `calibration_file`.
        calibration_file: The JSON file.
        plot_file: The PNG file that shows the readings and the fit.
    """

    pad_name: str | None
    record: dict[str, Any]
    calibration_file: Path
    plot_file: Path

    @property
    def rmse_n(self) -> float:
        """The RMS error of the fit, N."""
        return self.record["rmse_n"]

    @property
    def max_applied_force_n(self) -> float:
        """The largest force among the readings, N."""
        return max(self.record["readings"]["force_n"])


def calibrate_force_from_csv(
    csv_file: StrPath,
    *,
    pad_name: str | None = None,
    threshold: float | None = None,
    output_file: StrPath | None = None,
    device_directory: StrPath | None = None,
    rig_file: StrPath | None = None,
    replace: bool = False,
) -> ForceCalibrationResult:
    """Fit and save a calibration from a force gauge's readings.

    Args:
        csv_file: A file with the columns `force_n` and `activation`.
        pad_name: The palm whose sensor was measured. It may be None if there is an `output_file`.
        threshold: The taxel threshold, in counts, with which the activations were summed. None means the sensor's own.
        output_file: The calibration file, by default that of the palm's sensor in `device_directory`.
        device_directory: The directory of the sensor configuration and calibrations, by default ~/.config/wtumi.
        rig_file: A rig file, by default config/rig.yaml.
        replace: Whether to overwrite existing files.

    Returns:
        The calibration and its files.

    Raises:
        WtumiError: An output exists, or the readings are invalid or do not fit the model.
    """
    check_optional_choice("pad_name", pad_name, names.PALMS)
    output_path = to_optional_path(output_file)
    sensor_name = None
    if pad_name is not None:
        devices = DeviceDirectory(to_optional_path(device_directory))
        sensor_name = devices.load_pads(load_rig(to_optional_path(rig_file)))[pad_name].sensor
        output_path = output_path or devices.get_force_path(sensor_name)
    if output_path is None:
        raise WtumiError("pad_name and output_file are both None; give at least one")
    _check_outputs(output_path, replace)
    forces_n, activations = read_gauge_csv(to_path(csv_file))
    record = fit_calibration_record(forces_n, activations, threshold, sensor_name)
    return _save_calibration(pad_name, record, output_path, replace)


def calibrate_force_interactively(
    prompter: Prompter,
    *,
    pad_name: str | None = None,
    output_file: StrPath | None = None,
    device_directory: StrPath | None = None,
    rig_file: StrPath | None = None,
    replace: bool = False,
) -> list[ForceCalibrationResult]:
    """Fit and save a calibration from loads that the operator applies and types into `prompter`.

    Without `pad_name`, this calibrates each palm that has no calibration, or with `replace` both.
    `calibrate_force_from_csv` documents the other arguments.

    Returns:
        The calibration of each palm.

    Raises:
        WtumiError: An output exists, a sensor fails or is loaded at the start, or the readings do not fit the model.
    """
    check_optional_choice("pad_name", pad_name, names.PALMS)
    if pad_name is None and output_file is not None:
        raise WtumiError("output_file holds one palm's calibration, so it requires pad_name")
    devices = DeviceDirectory(to_optional_path(device_directory))
    rig = load_rig(to_optional_path(rig_file))
    configs = devices.load_pads(rig)
    output_paths = {
        name: to_optional_path(output_file) or devices.get_force_path(configs[name].sensor)
        for name in ([pad_name] if pad_name else names.PALMS)
    }
    if not replace:  # Continue an interrupted run. If no file is missing, the next check reports an existing one.
        output_paths = {name: path for name, path in output_paths.items() if not path.exists()} or output_paths
    for path in output_paths.values():
        _check_outputs(path, replace)
    results = []
    for name, path in output_paths.items():
        check_output_mode(name, rig.pads[name], read_output_modes({name: configs[name]})[name])
        with SensorPortGroup({name: configs[name]}) as ports:
            session = _LoadSession(prompter, ports, name, configs[name])
            zero = session.record_zero(rig.pads[name], devices)
            record = session.fit_loads(zero)
        results.append(_save_calibration(name, record, path, replace))
    return results


def parse_load(text: str) -> float:
    """Convert `text`, such as `500 g`, `0,5 kg` or `4.9 N`, to a force in N, or raise a `WtumiError`."""
    match = re.fullmatch(r"(\d+(?:[.,]\d+)?|[.,]\d+) *(g|kg|n)", text.lower())
    if match is None:
        raise WtumiError("give a number and one of the units g, kg and N")
    if re.fullmatch(r"[1-9]\d?[.,]\d{3} *g", text.lower()):
        raise WtumiError("write grams without a thousands separator")
    number, unit = match.groups()
    force_n = float(number.replace(",", ".")) * _NEWTONS_PER_UNIT[unit]
    if not 0 < force_n <= _MAX_LOAD_N:
        raise WtumiError(f"the load is {force_n:.0f} N; it must be over 0, and at most {_MAX_LOAD_N:g} N")
    return force_n


class _LoadSession:
    """The dialog in which the operator loads one palm."""

    def __init__(self, prompter: Prompter, ports: SensorPortGroup, pad_name: str, config: SensorConfig) -> None:
        self._prompter = prompter
        self._ports = ports
        self._pad_name = pad_name
        self._config = config
        self._readings = [(0.0, 0.0)]  # Pairs of force in N and activation. The first is the unloaded sensor.

    def record_zero(self, pad: Pad, devices: DeviceDirectory) -> ZeroCalibration:
        """Record the unloaded sensor in wire order, after checking it against its stored zero in `devices`."""
        self._prompter.read_reply(f"Lay {self._pad_name} face up with nothing on it, and press Enter.")
        frames = self._ports.record_frames(ZERO_FRAME_COUNT)[self._pad_name]
        oriented_frames = np.array([self._config.orient_frame(frame) for frame in frames])
        load_description = describe_load(oriented_frames, pad.full_scale, devices.load_zero(self._config))
        if load_description:
            raise WtumiError(
                f"{self._pad_name} reads a load, {load_description}; remove it, or if there is none, "
                "run: wtumi calibrate pads --zero --replace"
            )
        return compute_zero_calibration(frames)

    def fit_loads(self, zero: ZeroCalibration) -> dict[str, Any]:
        """Measure loads above `zero` until they fit the model, or until two consecutive replies are empty."""
        self._prompter.show_message(
            "Use 6 or more loads up to 2.5 kg, each on the middle of the sensor, on a foot shaped like your object."
        )
        self._measure_loads(zero)
        while True:
            try:
                forces_n, activations = np.transpose(self._readings)
                return fit_calibration_record(forces_n, activations, zero.threshold, self._config.sensor)
            except WtumiError as error:
                self._prompter.show_message(f"No fit yet: {error}. Another empty line cancels the calibration.")
                if self._measure_loads(zero) == 0:
                    raise

    def _measure_loads(self, zero: ZeroCalibration) -> int:
        """Process replies until an empty one, and return how many there were before it."""
        reply_count = 0
        while reply := self._prompter.read_reply(_LOAD_PROMPT):
            reply_count += 1
            if reply.lower() == "undo":
                self._remove_last_reading()
            else:
                self._add_reading(reply, zero)
        return reply_count

    def _remove_last_reading(self) -> None:
        if len(self._readings) > 1:
            self._readings.pop()
        self._prompter.show_message(f"{len(self._readings) - 1} loads remain.")

    def _add_reading(self, load_text: str, zero: ZeroCalibration) -> None:
        try:
            force_n = parse_load(load_text)
            activation = self._measure_activation(zero)
        except WtumiError as error:
            self._prompter.show_message(f"Not recorded: {error}.")
            return
        self._readings.append((force_n, activation))
        self._prompter.show_message(f"{force_n:.2f} N gives activation {activation:.0f}.")

    def _measure_activation(self, zero: ZeroCalibration) -> float:
        frames = self._ports.record_frames(_LOAD_FRAME_COUNT)[self._pad_name]
        active_counts = threshold_counts(frames - zero.counts, zero.threshold)
        activations = [self._config.orient_frame(frame).sum() for frame in active_counts]
        if not np.std(activations) < _MAX_RELATIVE_DEVIATION * np.mean(activations):
            raise WtumiError("the pad reads no steady load")
        return float(np.mean(activations))


def _get_plot_path(calibration_path: Path) -> Path:
    return calibration_path.with_name(f"{calibration_path.name.removesuffix('.json')}.png")


def _check_outputs(calibration_path: Path, replace: bool) -> None:
    check_can_overwrite(calibration_path, replace)
    check_can_overwrite(_get_plot_path(calibration_path), replace)


def _save_calibration(
    pad_name: str | None, record: dict[str, Any], calibration_path: Path, replace: bool
) -> ForceCalibrationResult:
    from wtumi.workflows.calibration.force_plot import render_force_plot  # matplotlib imports slowly.

    plot_path = _get_plot_path(calibration_path)
    save_calibration_record(calibration_path, record, replace)
    write_atomic(plot_path, render_force_plot(record), replace)
    return ForceCalibrationResult(pad_name, record, calibration_path, plot_path)
