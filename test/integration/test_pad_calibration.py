"""`wtumi calibrate pads` and `wtumi calibrate force` on mock serial sensors."""

import contextlib
import types

import numpy as np
import pytest
import yaml

from support.mock_hardware import PeriodicThread
from wtumi.config import load_rig
from wtumi.workflows.calibration import force as force_calibration
from wtumi.workflows.calibration import zero as zero_calibration
from wtumi_core.defaults import CONFIG_DIRECTORY
from wtumi_core.device_config import DeviceDirectory, SensorConfig
from wtumi_force.calibration import compute_zero_calibration
from wtumi_sim.mock.tactile import MockTactileSensor
from wtumi_sim.tactile_model import ContactPoint, SimulatedPad
from wtumi_tactile import discovery, output_mode

MODEL_BY_PAD = {"left_palm": "sensx160", "right_palm": "sensx160", "chest": "sensx187"}
UNLOADED = {}
LEFT_PALM_LOADED = {"left_palm": [ContactPoint(0, 0, 8.0)]}


class MockSensors(contextlib.ExitStack):
    """Three streaming sensors with stored zeros. Each prompt consumes the next (contacts, reply) of `replies`."""

    def __init__(self, directory, rig):
        super().__init__()
        self.devices = DeviceDirectory(directory / "devices")
        self.contacts = {}
        self.replies = []
        self.pads = {name: SimulatedPad(rig.pads[name], np.random.default_rng(0)) for name in MODEL_BY_PAD}
        self.ports = {}
        for name, model in MODEL_BY_PAD.items():
            config = SensorConfig.from_model_defaults(
                model=model, port=str(directory / name), sensor=name, flip_rows=True
            )
            port = MockTactileSensor(config, "adc")
            self.callback(port.unplug)
            self.ports[name] = port
            frames = np.array([self.pads[name].read([]) for _ in range(20)])
            zero = compute_zero_calibration(np.minimum(frames, output_mode.FULL_SCALES["adc"]))
            self.devices.save_zero(name, zero._replace(counts=port.to_wire_frame(zero.counts)))
        self.devices.save_pads({name: port.config for name, port in self.ports.items()}, replace=False)
        self.enter_context(PeriodicThread(200, self._send_frames))

    def _send_frames(self):
        for name, port in self.ports.items():
            port.send(self.pads[name].read(self.contacts.get(name, [])))

    def read_line(self):
        if not self.replies:
            return ""
        self.contacts, reply = self.replies.pop(0)
        return f"{reply}\n"

    def read_files(self):
        return {path.name: path.read_bytes() for path in self.devices.directory.rglob("*.*")}


@pytest.fixture
def sensors(tmp_path, rig, monkeypatch):
    monkeypatch.setattr(zero_calibration, "ZERO_FRAME_COUNT", 30)
    monkeypatch.setattr(force_calibration, "ZERO_FRAME_COUNT", 30)
    with MockSensors(tmp_path, rig) as sensors:
        monkeypatch.setattr("sys.stdin", types.SimpleNamespace(readline=sensors.read_line))
        yield sensors


@pytest.fixture
def calibrate(sensors, wtumi):
    def run_calibration(*arguments, **options):
        return wtumi("calibrate", *arguments, "--devices", sensors.devices.directory, **options)

    return run_calibration


def test_stored_zero_is_overwritten_only_with_replace(sensors, calibrate):
    original_files = sensors.read_files()
    sensors.replies = [(UNLOADED, "")]
    assert "zero.json exists; give --replace" in calibrate("pads", "--zero", fails=True)
    assert sensors.read_files() == original_files

    sensors.devices.get_zero_path("chest").unlink()
    assert calibrate("pads", "--zero") == {"pads": ["chest"]}
    changed_files = [name for name, content in sensors.read_files().items() if content != original_files[name]]
    assert changed_files == ["chest.zero.json"]

    sensors.devices.pads_file.unlink()
    port_paths = [port.config.port for port in sensors.ports.values()]
    assert "zero.json exists; give --replace" in calibrate("pads", *port_paths, fails=True)


@pytest.mark.parametrize("stored_zero", ["valid", "damaged"])
def test_zero_calibration_rejects_loaded_pad_and_changes_no_file(sensors, calibrate, stored_zero):
    if stored_zero == "damaged":
        sensors.devices.get_zero_path("left_palm").write_text("{")
    original_files = sensors.read_files()
    sensors.replies = [(LEFT_PALM_LOADED, reply) for reply in ("", "y", "")]
    message = calibrate("pads", "--zero", "--replace", fails=True)
    assert "left_palm reads a load" in message
    assert "right_palm" not in message
    assert sensors.read_files() == original_files


def test_full_calibration_and_force_calibration_reject_loaded_pad(sensors, calibrate, monkeypatch):
    config_by_port = {port.config.port: port.config for port in sensors.ports.values()}
    monkeypatch.setattr(discovery, "identify_sensors", lambda _: config_by_port)  # Identification takes a second.
    original_files = sensors.read_files()
    for arguments in (["pads", *config_by_port, "--replace"], ["force"]):
        sensors.replies = [(LEFT_PALM_LOADED, "")] * 3
        assert "left_palm reads a load" in calibrate(*arguments, fails=True)
    assert sensors.read_files() == original_files


@pytest.mark.parametrize(
    ("reply", "min_change", "max_change"), [((UNLOADED, ""), 0, 40), ((LEFT_PALM_LOADED, "No load"), 200, np.inf)]
)
def test_zero_is_saved_after_operator_removes_load_or_confirms_reading(
    sensors, calibrate, reply, min_change, max_change
):
    config = sensors.ports["left_palm"].config
    original_zero = sensors.devices.load_zero(config)
    sensors.replies = [(LEFT_PALM_LOADED, ""), reply, reply]
    calibrate("pads", "--zero", "--replace")
    assert min_change < np.abs(sensors.devices.load_zero(config).counts - original_zero.counts).max() < max_change


def test_guided_force_calibration_is_cancelled_by_two_consecutive_empty_replies(sensors, calibrate):
    original_files = sensors.read_files()
    sensors.replies = [(UNLOADED, reply) for reply in ("", "", "no unit", "", "undo", "", "", "unread")]
    calibrate("force", "--pad", "left_palm", fails=True)
    assert sensors.replies == [(UNLOADED, "unread")]
    assert sensors.read_files() == original_files


def test_read_output_modes_returns_each_mode_or_none(sensors):
    expected = {"left_palm": "adc", "right_palm": "pressure", "chest": None}
    for name, mode in expected.items():
        sensors.ports[name].output_mode = mode
    assert output_mode.read_output_modes({name: port.config for name, port in sensors.ports.items()}) == expected


def test_output_mode_must_match_full_scale_in_rig(sensors, calibrate, tmp_path):
    sensors.ports["left_palm"].output_mode = "pressure"
    for arguments in (["pads", "--zero", "--replace"], ["force"]):
        assert "left_palm is in pressure mode, whose full scale is 534" in calibrate(*arguments, fails=True)

    rig_content = yaml.safe_load((CONFIG_DIRECTORY / "rig.yaml").read_text())
    rig_content["pads"]["left_palm"]["full_scale"] = 534
    rig_file = tmp_path / "rig.yaml"
    rig_file.write_text(yaml.safe_dump(rig_content))
    sensors.pads["left_palm"] = SimulatedPad(load_rig(rig_file).pads["left_palm"], np.random.default_rng(0))
    sensors.replies = [(UNLOADED, "")]
    arguments = ("pads", "--zero", "--replace", "--rig", rig_file)
    assert calibrate(*arguments) == {"pads": list(MODEL_BY_PAD)}

    sensors.ports["left_palm"].output_mode = "adc"
    assert "left_palm is in adc mode" in calibrate(*arguments, fails=True)
    rig_content["pads"]["left_palm"]["full_scale"] = 4096
    rig_file.write_text(yaml.safe_dump(rig_content))
    assert "sends values up to 4095" in calibrate(*arguments, fails=True)
