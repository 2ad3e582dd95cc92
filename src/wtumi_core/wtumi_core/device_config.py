"""The devices directory: the connection of each pad, and the calibrations of each sensor."""

import dataclasses
import json
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pydantic
import yaml

from wtumi_core.errors import WtumiError, make_unknown_name_error
from wtumi_core.rig import MANDATORY_PADS, Pad, Rig
from wtumi_core.settings import Settings, check_keys, setting
from wtumi_core.signals import Array
from wtumi_core.utils.files import get_user_directory, read_versioned_json, write_atomic
from wtumi_core.utils.yaml_files import check_format, read_yaml
from wtumi_core.validation import StrictModel, validate

FORMAT = 1
SENSOR_NAME_PATTERN = r"(?a)\w[\w.-]{0,63}"  # Such a name is safe in a file name and in a udev rule.


class SensorModel(NamedTuple):
    """A type of sensor, with its manufacturer's defaults.

    Attributes:
        baud: The baud rate.
        wire: The rows and columns of a frame as it is transmitted.
        full_scale: The largest count that the wire format can carry.
    """

    baud: int
    wire: tuple[int, int]
    full_scale: int

    def supports_full_scale(self, full_scale: int) -> bool:
        """Return whether a rig may specify `full_scale`. The value of a SensX depends on its output mode."""
        return full_scale <= self.full_scale


SENSOR_MODELS = {
    "sensx160": SensorModel(baud=921_600, wire=(20, 8), full_scale=4095),
    "sensx187": SensorModel(baud=921_600, wire=(17, 11), full_scale=4095),
    "flexitac": SensorModel(baud=2_000_000, wire=(16, 32), full_scale=255),
}


@dataclasses.dataclass(frozen=True)
class SensorConfig(Settings):
    """One sensor on one serial port, and the mapping from its frames to a pad's grid."""

    model: str = setting("The sensor model")
    port: str = setting("The serial port")
    sensor: str = setting("The name under which the sensor's zero and force calibration are stored")
    adapter: str = setting("Serial number that the port's USB adapter must have, if any")
    baud: int = setting("Baud rate", 9600, 15_000_000)
    wire: tuple[int, ...] = setting("Rows and columns of a frame as it is transmitted", 1, 64, length=2)
    crop: tuple[int, ...] = setting("First row, first column, rows and columns of the real taxels", 0, 64, length=4)
    transpose: bool = setting("Whether to swap rows and columns, after the crop")
    flip_rows: bool = setting("Whether to reverse the rows, after the transposition")
    flip_columns: bool = setting("Whether to reverse the columns, after the transposition")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not re.fullmatch(SENSOR_NAME_PATTERN, self.sensor):
            raise WtumiError(f"sensor is '{self.sensor}'; it must be up to 64 letters, digits, dots, _ and -")
        first_row, first_column, row_count, column_count = self.crop
        if first_row + row_count > self.wire[0] or first_column + column_count > self.wire[1]:
            raise WtumiError(f"crop {list(self.crop)} reaches outside wire {list(self.wire)}")

    @classmethod
    def from_model_defaults(cls, **values: Any) -> "SensorConfig":
        """Create a configuration from the field `values`. Fields other than `model` and `port` have defaults."""
        model_name = str(values["model"]).lower()
        if model_name not in SENSOR_MODELS:
            raise make_unknown_name_error("model", values["model"], SENSOR_MODELS)
        model = SENSOR_MODELS[model_name]
        wire = values.get("wire", model.wire)
        defaults: dict[str, Any] = {
            "sensor": model_name,
            "adapter": "",
            "baud": model.baud,
            "wire": wire,
            "crop": [0, 0, *wire] if isinstance(wire, list | tuple) else None,
            "transpose": False,
            "flip_rows": False,
            "flip_columns": False,
        }
        values["model"] = model_name
        return cls(**(defaults | values))

    @property
    def grid(self) -> tuple[int, ...]:
        """The rows and columns of the result of `orient_frame`."""
        return self.orient_frame(np.empty(self.wire)).shape

    def orient_frame(self, frame: Array) -> Array:
        """Return a view of a transmitted `frame` as the pad's grid, with the row index along the pad's x axis."""
        first_row, first_column, row_count, column_count = self.crop
        frame = frame[first_row : first_row + row_count, first_column : first_column + column_count]
        if self.transpose:
            frame = frame.T
        row_step = -1 if self.flip_rows else 1
        column_step = -1 if self.flip_columns else 1
        return frame[::row_step, ::column_step]


class ZeroCalibration(NamedTuple):
    """A sensor's reading without contact.

    Attributes:
        counts: The (rows, columns) median frame.
        threshold: The number of counts above `counts` that noise does not reach.
    """

    counts: Array
    threshold: float


class _PadsFile(StrictModel):
    """The schema of `pads.yaml`. The entries of `pads` are validated against a rig."""

    format: Any
    pads: dict[Any, Any]


class _ZeroFile(pydantic.BaseModel, defer_build=True):
    """The schema of `<sensor>.zero.json`."""

    threshold: pydantic.FiniteFloat
    counts: list[list[pydantic.FiniteFloat]]


class DeviceDirectory:
    """The files of a devices directory.

    A sensor's files are named after the sensor, so they remain valid when it moves between a person and the robot.

    Attributes:
        directory: The absolute path. The default is the user's configuration directory.
        pads_file: The connection of each pad.
        chest_file: The chest calibration of human mode.
        rules_file: The udev rules that give the serial ports persistent names.
    """

    def __init__(self, directory: Path | str | None = None) -> None:
        self.directory = Path(directory or get_user_directory("config")).expanduser().absolute()
        self.pads_file = self.directory / "pads.yaml"
        self.chest_file = self.directory / "chest.json"
        self.rules_file = self.directory / "99-wtumi.rules"

    def get_zero_path(self, sensor: str) -> Path:
        """Return the path of the zero calibration of `sensor`."""
        return self.directory / "sensors" / f"{sensor}.zero.json"

    def list_zero_files(self) -> list[Path]:
        """Return the paths of all existing zero calibrations."""
        return sorted((self.directory / "sensors").glob("*.zero.json"))

    def get_force_path(self, sensor: str) -> Path:
        """Return the path of the force calibration of `sensor`."""
        return self.directory / "sensors" / f"{sensor}.force.json"

    def load_pads(self, rig: Rig) -> dict[str, SensorConfig]:
        """Read `pads_file`.

        Args:
            rig: The rig whose grids and full scales the sensors must match.

        Returns:
            The configuration of each connected pad, in the order of `rig.pads`.

        Raises:
            WtumiError: If the file is missing, invalid or inconsistent with `rig`.
        """
        if not self.pads_file.exists():
            raise WtumiError(f"{self.pads_file} does not exist; run: wtumi calibrate pads PORT...")
        content = read_yaml(self.pads_file)
        try:
            return _parse_pads_file(content, rig)
        except WtumiError as error:
            raise WtumiError(f"{self.pads_file}: {error}") from None

    def save_pads(self, pads: dict[str, SensorConfig], replace: bool) -> None:
        """Write `pads` to `pads_file`. An existing file is overwritten only if `replace` is true."""
        content = {"format": FORMAT, "pads": {name: config.as_dict() for name, config in pads.items()}}
        write_atomic(self.pads_file, yaml.safe_dump(content, sort_keys=False, default_flow_style=None), replace)

    def load_zero(self, config: SensorConfig) -> ZeroCalibration:
        """Read the zero calibration of the sensor of `config`, oriented as the pad's grid.

        Raises:
            WtumiError: If the file is missing or invalid, or its shape differs from `config.wire`.
        """
        path = self.get_zero_path(config.sensor)
        hint = "wtumi calibrate pads --zero --replace" if path.exists() else "wtumi calibrate pads --zero"
        with read_versioned_json(path, FORMAT, hint) as content:
            zero_file = validate(_ZeroFile, content)
            counts = np.array(zero_file.counts, np.float32)
        if counts.shape != config.wire or not np.isfinite(counts).all():
            raise WtumiError(f"{path} does not hold the counts of a sensor of {list(config.wire)} taxels; run: {hint}")
        return ZeroCalibration(config.orient_frame(counts), zero_file.threshold)

    def save_zero(self, sensor: str, zero: ZeroCalibration, replace: bool = False) -> None:
        """Write a zero calibration.

        Args:
            sensor: The sensor's name.
            zero: The calibration, with `counts` as transmitted, before any crop or flip.
            replace: Whether an existing file may be overwritten.
        """
        content = {"format": FORMAT, "threshold": zero.threshold, "counts": zero.counts.tolist()}
        write_atomic(self.get_zero_path(sensor), json.dumps(content) + "\n", replace)


def _parse_pads_file(content: object, rig: Rig) -> dict[str, SensorConfig]:
    check_format(content, FORMAT)
    entries = check_keys(validate(_PadsFile, content).pads, list(rig.pads), required=MANDATORY_PADS)
    configs = {name: _parse_pad_entry(name, entries[name], pad) for name, pad in rig.pads.items() if name in entries}
    for field in ("port", "sensor"):
        if len({getattr(config, field) for config in configs.values()}) < len(configs):
            raise WtumiError(f"two pads have the same {field}")
    return configs


def _parse_pad_entry(name: str, entry: object, pad: Pad) -> SensorConfig:
    try:
        values = check_keys(entry, list(SensorConfig.get_specs()), required=["model", "port", "sensor"])
        config = SensorConfig.from_model_defaults(**values)
    except WtumiError as error:
        raise WtumiError(f"{name}: {error}") from None
    if config.grid != pad.grid:
        raise WtumiError(
            f"{name}: this {config.model} gives {list(config.grid)} taxels, but the rig has {list(pad.grid)}; "
            "check model, wire, crop and transpose"
        )
    model = SENSOR_MODELS[config.model]
    if not model.supports_full_scale(pad.full_scale):
        raise WtumiError(
            f"{name}: a {config.model} sends values up to {model.full_scale}, "
            f"but full_scale in the rig is {pad.full_scale}"
        )
    return config
