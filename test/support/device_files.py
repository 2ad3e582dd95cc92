"""Writes a devices directory that passes the graph builder's checks. None of its ports exists."""

import numpy as np

from wtumi_core import names
from wtumi_core.device_config import DeviceDirectory, SensorConfig, ZeroCalibration
from wtumi_force.calibration_io import fit_calibration_record, save_calibration_record


def write_device_files(directory, rig):
    """Write the configuration and zero of every pad of `rig`, and each palm's force calibration. Return `directory`."""
    devices = DeviceDirectory(directory)
    sensors = {name: _make_sensor_config(directory, name, pad) for name, pad in rig.pads.items()}
    devices.save_pads(sensors, replace=False)
    forces = np.linspace(1, 20, 8)
    for name, sensor in sensors.items():
        devices.save_zero(sensor.sensor, ZeroCalibration(np.zeros(sensor.wire), 5.0))
        if name in names.PALMS:
            record = fit_calibration_record(forces, 1e4 * np.log1p(forces), None, sensor.sensor)
            save_calibration_record(devices.get_force_path(sensor.sensor), record, replace=False)
    return directory


def _make_sensor_config(directory, name, pad):
    model = "flexitac"
    if name in names.PALMS:
        model = "sensx160"
    elif name == names.CHEST:
        model = "sensx187"
    port = str(directory / f"{name}.port")
    return SensorConfig.from_model_defaults(model=model, port=port, sensor=name, crop=(0, 0, *pad.grid))
