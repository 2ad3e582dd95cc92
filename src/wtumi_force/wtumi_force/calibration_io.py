"""Force calibration files, and the estimators for the sensors of a devices directory.

A record is the content of a `<sensor>.force.json` file: the fields of `Calibration`, the sensor's name, the error
of the fit, and the readings. Every release has written format 1, so the format has no migrations.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np

from wtumi_core import names
from wtumi_core.device_config import DeviceDirectory, SensorConfig
from wtumi_core.errors import WtumiError
from wtumi_core.rig import Rig
from wtumi_core.signals import Array
from wtumi_core.utils.files import read_versioned_json, write_atomic
from wtumi_force.calibration import FORMAT, MAX_FORCE_N, Calibration
from wtumi_force.estimator import PadEstimator
from wtumi_force.settings import ForceSettings

_MAX_RMSE_N = 2.0  # A tenth of the calibrated range.
_MIN_PEAK_FORCE_N = MAX_FORCE_N / 2


def fit_calibration_record(
    forces: Array, activations: Array, threshold: float | None, sensor: str | None
) -> dict[str, Any]:
    """Fit a calibration and check its quality.

    Args:
        forces: (n,) applied forces, in N.
        activations: (n,) activations that the forces caused.
        threshold: The activation threshold in counts, or None to use that of the sensor's zero calibration.
        sensor: The sensor's name, or None if the calibration is valid for any sensor.

    Returns:
        The record.

    Raises:
        WtumiError: If the forces cover too little of the range, or if the fit fails or is inaccurate.
    """
    calibration = Calibration.fit(forces, activations, threshold or 0)
    if forces.max() < _MIN_PEAK_FORCE_N:
        raise WtumiError(
            f"the largest force is {forces.max():g} N; load the pad to at least {_MIN_PEAK_FORCE_N:g} N, ideally 25 N"
        )
    errors = np.array([calibration.compute_force(activation) for activation in activations]) - forces
    rmse = float(np.sqrt(np.square(errors[forces <= MAX_FORCE_N]).mean()))
    if rmse > _MAX_RMSE_N:
        raise WtumiError(
            f"the fit has an RMS error of {rmse:.1f} N, and the limit is {_MAX_RMSE_N:g} N; check that the forces are "
            "in newtons, and that each load was centered on the sensor"
        )
    readings = {"force_n": forces.tolist(), "activation": activations.tolist()}
    return calibration.as_dict() | {"threshold": threshold, "sensor": sensor, "rmse_n": rmse, "readings": readings}


def parse_calibration_record(record: dict[str, Any], default_threshold: float) -> Calibration:
    """Return the calibration in `record`, with `default_threshold` (counts) if the record's threshold is null."""
    values = {name: record[name] for name in Calibration.get_specs()}
    if values["threshold"] is None:
        values["threshold"] = default_threshold
    return Calibration(**values)


def save_calibration_record(path: Path, record: dict[str, Any], replace: bool) -> None:
    """Write `record` to `path`. An existing file is overwritten only if `replace` is true."""
    write_atomic(path, json.dumps(record, indent=1) + "\n", replace)


def load_calibration(devices: DeviceDirectory, pad_name: str, config: SensorConfig) -> Calibration:
    """Read the force calibration of a palm's sensor.

    Args:
        devices: The directory that holds the sensor's files.
        pad_name: The palm, which error messages name.
        config: The configuration of the palm's sensor.

    Raises:
        WtumiError: If the force or zero calibration is missing or invalid, or belongs to another sensor.
    """
    default_threshold = devices.load_zero(config).threshold
    hint = f"wtumi calibrate force --pad {pad_name}"
    with read_versioned_json(devices.get_force_path(config.sensor), FORMAT, hint) as record:
        if record["sensor"] not in (None, config.sensor):
            raise WtumiError(f"it was made for sensor {record['sensor']}, not {config.sensor}")
        return parse_calibration_record(record, default_threshold)


def load_estimators(devices: DeviceDirectory, rig: Rig, settings: ForceSettings) -> dict[str, PadEstimator]:
    """Create an estimator for each pad of `rig` that `devices` lists. A palm with no calibration outputs no force."""
    estimators = {}
    for name, config in devices.load_pads(rig).items():
        is_calibrated = name in names.PALMS and devices.get_force_path(config.sensor).exists()
        calibration = load_calibration(devices, name, config) if is_calibrated else None
        estimators[name] = PadEstimator(rig.pads[name], settings, calibration, devices.load_zero(config))
    return estimators
