"""Sensor ports on pseudo-terminals, with a simulated clock."""

import dataclasses
import time
import types
from unittest import mock

import numpy as np
import pytest

from wtumi_core.device_config import SensorConfig
from wtumi_core.errors import WtumiError
from wtumi_sim.mock.tactile import MockTactileSensor
from wtumi_tactile import serial_port, usb
from wtumi_tactile.serial_port import SensorPort, SensorPortGroup

READ_PERIOD_S = 0.05


def create_sensor(directory, model):
    return MockTactileSensor(SensorConfig.from_model_defaults(model=model, port=str(directory / "port")))


class SensorConnection:
    """A mock sensor and its port, on a simulated clock."""

    def __init__(self, directory, model):
        self.sensor = create_sensor(directory, model)
        self.port = SensorPort(self.sensor.config)
        self.now = 0.0

    def run_for(self, duration, level=None):
        """Send frames with every taxel at `level`, or none, for `duration` (s), and return those that were read."""
        frames = []
        for _ in range(round(duration / READ_PERIOD_S)):
            self.now += READ_PERIOD_S
            if level is not None:
                self.sensor.send(np.full(self.sensor.config.grid, level))
            time.sleep(0.001)
            frames += self.port.read(self.now)
        return frames

    def get_error(self):
        return self.port.get_error(self.now)

    def detect_constant_signal(self):
        return self.port.detect_constant_signal(self.now)


def test_port_waits_for_rebooting_board_and_reopens_after_unplugging(tmp_path, monkeypatch):
    serial_spy = mock.Mock(wraps=serial_port.serial.Serial)
    monkeypatch.setattr(serial_port.serial, "Serial", serial_spy)
    connection = SensorConnection(tmp_path, "flexitac")
    connection.run_for(3)
    assert "waiting" in connection.get_error()
    assert connection.run_for(0.5, level=20)
    assert serial_spy.call_count == 1

    connection.sensor.unplug()
    connection.run_for(3)
    assert "does not exist" in connection.get_error()
    assert serial_spy.call_count <= 4

    connection.sensor.plug_in()
    assert connection.run_for(2, level=30)[0].max() == 30
    assert not connection.get_error()


def test_frames_queued_during_reader_stall_are_dropped(tmp_path):
    connection = SensorConnection(tmp_path, "sensx160")
    connection.run_for(0.5, level=1)
    connection.sensor.send(np.full((20, 8), 2))
    time.sleep(0.02)
    connection.now += 1
    assert "this computer is overloaded" in connection.get_error()
    assert {frame.max() for frame in connection.run_for(0.3, level=3)} == {3}


@pytest.mark.parametrize("is_sending", [False, True])
def test_reader_stall_does_not_count_toward_sensor_timeout(tmp_path, monkeypatch, is_sending):
    sensor = create_sensor(tmp_path, "sensx160")
    now = 0.0
    # One stall is before the port opens, and one while it streams.
    sleep_durations = iter([3.0, READ_PERIOD_S, READ_PERIOD_S, READ_PERIOD_S, 60.0])

    def sleep(_):
        nonlocal now
        now += next(sleep_durations, READ_PERIOD_S)
        if is_sending:
            sensor.send(np.full((20, 8), 7))

    monkeypatch.setattr(serial_port, "time", types.SimpleNamespace(monotonic=lambda: now, sleep=sleep))
    with SensorPortGroup({"pad": sensor.config}) as group:
        if is_sending:
            assert (group.record_frames(20)["pad"] == 7).all()
            assert now > 60
        else:
            with pytest.raises(WtumiError, match="is silent"):
                group.record_frames(1)
            assert now == pytest.approx(3 + 60 + serial_port.FIRST_FRAME_TIMEOUT_S, abs=0.3)


def test_constant_zero_is_reported_only_until_first_press(tmp_path):
    connection = SensorConnection(tmp_path, "sensx160")
    connection.run_for(2.5, level=0)
    assert "every taxel reads 0" in connection.detect_constant_signal()
    connection.run_for(0.2, level=500)
    connection.run_for(2.5, level=0)
    assert not connection.detect_constant_signal()
    connection.run_for(2.5, level=4095)
    assert "every taxel reads 4095" in connection.detect_constant_signal()


def test_port_with_wrong_adapter_is_not_opened(tmp_path, monkeypatch):
    monkeypatch.setattr(usb, "find_adapter", lambda _: usb.UsbAdapter(0x403, 0x6001, "A50285BI", "1-2"))
    connection = SensorConnection(tmp_path, "sensx160")
    connection.port = SensorPort(dataclasses.replace(connection.sensor.config, adapter="B00000ZZ"))
    assert not connection.run_for(0.3, level=1)
    assert "not the 'B00000ZZ'" in connection.get_error()
