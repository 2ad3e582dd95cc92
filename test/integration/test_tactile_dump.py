"""`wtumi tactile dump`, on mock sensors behind pseudo-terminals."""

import contextlib

import numpy as np
import pytest

from support.mock_hardware import PeriodicThread
from wtumi_core.device_config import SENSOR_MODELS, SensorConfig
from wtumi_sim.mock.tactile import MockTactileSensor
from wtumi_tactile import serial_port
from wtumi_tactile.serial_port import SensorPortGroup


def make_counts(config):
    return np.arange(np.prod(config.grid)).reshape(config.grid) % 150


@pytest.fixture
def start_sensor(tmp_path):
    """A function that starts a mock sensor, which streams `make_counts`, and returns its configuration."""
    with contextlib.ExitStack() as stack:

        def start(model, **fields):
            config = SensorConfig.from_model_defaults(model=model, port=str(tmp_path / f"port {model}"), **fields)
            sensor = MockTactileSensor(config)
            stack.callback(sensor.unplug)
            stack.enter_context(PeriodicThread(200, lambda: sensor.send(make_counts(config))))
            return config

        yield start


@pytest.mark.parametrize("model", SENSOR_MODELS)
def test_dump_prints_raw_counts(start_sensor, wtumi, model):
    config = start_sensor(model)
    result = wtumi("tactile", "dump", "--model", model, "--port", config.port, "--frames", 3)
    assert result["frames"] == [make_counts(config).tolist()] * 3


def test_dump_crops_then_transposes_then_flips(start_sensor, wtumi):
    config = start_sensor("flexitac", wire=(12, 32))
    options = ["--wire", 12, 32, "--crop", 1, 4, 10, 26, "--transpose", "--flip-rows"]
    result = wtumi("tactile", "dump", "--model", "FlexiTac", "--port", config.port, *options)
    assert result["frames"] == [np.rot90(make_counts(config)[1:11, 4:30]).tolist()]


@pytest.mark.parametrize(
    ("sensor_fields", "options", "expected_message"),
    [
        (
            {"model": "sensx187"},
            ["--model", "sensx160"],
            "SensX frames of 187 taxels, but is set to a sensx160 of 20 x 8",
        ),
        ({"model": "flexitac", "wire": (16, 26)}, ["--model", "flexitac"], "FlexiTac frames of 416 taxels"),
        ({"model": "flexitac"}, ["--model", "sensx160", "--baud", 2_000_000], "FlexiTac frames of 512"),
        ({"model": "sensx160"}, ["--model", "sensx160", "--baud", 115_200], "baud rate, which is set to 115200"),
        ({"model": "sensx160"}, ["--model", "flexitac"], "is silent"),
    ],
)
def test_dump_names_wrong_setting(start_sensor, wtumi, monkeypatch, sensor_fields, options, expected_message):
    monkeypatch.setattr(serial_port, "FIRST_FRAME_TIMEOUT_S", 0.6)
    config = start_sensor(**sensor_fields)
    assert expected_message in wtumi("tactile", "dump", "--port", config.port, *options, fails=True)


def test_dump_explains_why_port_cannot_be_opened(start_sensor, wtumi, tmp_path):
    def get_error_message(port_path):
        return wtumi("tactile", "dump", "--model", "sensx160", "--port", port_path, fails=True)

    assert "does not exist" in get_error_message(tmp_path / "missing")

    regular_file = tmp_path / "regular_file"
    regular_file.write_text("content")
    assert "not a usable serial port" in get_error_message(regular_file)
    assert regular_file.read_text() == "content"

    config = start_sensor("sensx160")
    with SensorPortGroup({"pad": config}) as group:
        group.record_frames(1)
        assert "in use" in get_error_message(config.port)
