"""The setup of a new lab on mock devices: pad, force and chest calibration, `doctor`, and a first human episode."""

import re
import shutil

import numpy as np
import pytest
from matplotlib.image import imread

from support.live_graphs import ProbeNode, create_unique_namespace, run_graph
from support.mock_hardware import MockPico, needs_pico
from support.pad_bench import PadBench
from support.person import ScriptedPerson
from wtumi.bringup.graph_builder import build_graph
from wtumi_core import names
from wtumi_core.device_config import DeviceDirectory
from wtumi_core.errors import WtumiError
from wtumi_data.episodes.loader import read_episodes
from wtumi_force.calibration_io import load_calibration, load_estimators
from wtumi_sim.tactile_model import ContactPoint

pytestmark = pytest.mark.live
FLAT_PALM_TAXELS = slice(90, 96)


@pytest.fixture(scope="module")
def bench(tmp_path_factory, rig):
    with PadBench(tmp_path_factory.mktemp("bench"), rig) as bench:
        bench.calibrate_pads()
        bench.force_report = bench.calibrate_force()
        yield bench


def test_calibrate_pads_finds_port_and_orientation(bench, rig):
    for name, actual in bench.devices.load_pads(rig).items():
        expected = bench.sensors[name].config
        assert actual.as_dict() | {"sensor": ""} == expected.as_dict() | {"sensor": ""}


def test_calibrate_force_fits_both_palms(bench, rig, parameters):
    assert bench.force_report["rmse_n"] < 0.3
    assert imread(bench.force_report["left_palm"]["plot"]).std() > 0.05
    estimators = load_estimators(bench.devices, rig, parameters.force)
    for palm in names.PALMS:
        for _ in range(30):
            estimators[palm].update(bench.create_pad(palm).read([]))
        contact = estimators[palm].update(bench.create_pad(palm).read([ContactPoint(0, 0, 12.3)]))
        assert contact.force == pytest.approx(12.3, abs=0.5)


def test_force_calibration_applies_only_to_its_sensor(bench, rig, tmp_path):
    devices = DeviceDirectory(shutil.copytree(bench.devices.directory, tmp_path / "robot"))

    def load_palm_calibrations():
        return [load_calibration(devices, palm, devices.load_pads(rig)[palm]) for palm in names.PALMS]

    left, right = load_palm_calibrations()
    assert left != right
    sensors = devices.load_pads(rig)
    devices.save_pads(sensors | {"left_palm": sensors["right_palm"], "right_palm": sensors["left_palm"]}, replace=True)
    assert load_palm_calibrations() == [right, left]

    devices.get_force_path("gel-l").replace(devices.get_force_path("gel-r"))
    with pytest.raises(WtumiError, match="made for sensor gel-l"):
        build_graph("human", {"devices": str(devices.directory)})
    devices.get_force_path("gel-r").unlink()
    with pytest.raises(WtumiError, match="wtumi calibrate force --pad left_palm"):
        build_graph("human", {"devices": str(devices.directory)})


def test_calibration_is_not_overwritten_without_replace(bench, wtumi):
    for arguments in (["pads", *bench.ports], ["force"]):
        assert "--replace" in wtumi("calibrate", *arguments, "--devices", bench.devices.directory, fails=True)


def calibrate_chest(bench, person, config_path):
    """Run `wtumi calibrate chest`, whose prompts `person` follows, and return its report."""

    def respond(line):
        prompt = re.match(r"(left|right) (?:tip, (\d+)|palm)", line)
        if not prompt:
            return
        bench.remove_loads()
        side_index = names.SIDES.index(prompt[1])
        if prompt[2]:
            bench.pressed_chest_taxels = person.press_chest_pad(side_index, int(prompt[2]) - 1)
        else:
            person.lay_palm_flat(side_index)
            bench.pressed_chest_taxels = FLAT_PALM_TAXELS

    return bench.run_interactive("calibrate", "chest", "--config", config_path, respond=respond)


def record_human_episode(bench, pico, config_path, bag):
    """Record one second with 7 N on the left palm."""
    namespace = create_unique_namespace()
    devices = bench.devices.directory
    with (
        run_graph("human", devices=devices, config=config_path, namespace=namespace, record=True, bag=bag),
        ProbeNode(namespace) as probe,
    ):
        probe.wait_for_state("holding")
        probe.spin_for(2)  # The recorder discovers the topics in this time.
        bench.contacts = {"left_palm": [ContactPoint(0, 0, 7.0)]}
        probe.spin_for(0.1)
        assert "cannot tare left_palm" in probe.call_service("tare").message
        pico.buttons = {"A"}
        probe.wait_for_state("active")
        probe.spin_for(1)
        pico.buttons = {"B"}
        probe.wait_for_state("holding")
        probe.spin_for(0.3)


@needs_pico
def test_chest_calibration_passes_doctor_and_records_accurate_episode(bench, rig, tmp_path, wtumi, monkeypatch):
    # The processor check would report this machine's load, and has tests of its own.
    monkeypatch.setattr("wtumi.doctor.runner.check_processor", lambda: iter(()))
    person = ScriptedPerson(rig, 90_005)
    with MockPico() as pico:
        pico.get_tracked_poses = person.get_tracked_poses
        config_path = pico.write_config(tmp_path)
        report = calibrate_chest(bench, person, config_path)
        assert report["residual_mm"] < 9
        assert max(report["flat_palm_error_deg"]) < 2
        checks = wtumi("doctor", "--devices", bench.devices.directory, "--config", config_path)["checks"]
        assert [check["check"] for check in checks if check["status"] not in ("ok", "info", "warn")] == ["robot"]
        person.move_hands(0)
        record_human_episode(bench, pico, config_path, tmp_path / "bag")

    (episode,) = read_episodes([tmp_path / "bag"])
    assert (episode.status, episode.reason) == ("ok", "")
    assert episode.mode == "human"
    assert episode.setup["origin"] == "stand-in"
    assert episode.frames.forces.mean(axis=0) == pytest.approx([7, 0], abs=0.5)
    assert episode.frames.velocities == pytest.approx(0, abs=0.04)  # The person stands still.
    errors = np.concatenate([person.compute_pose_errors(palms) for palms in episode.frames.measured])
    rms_error_mm, rms_error_deg = np.sqrt(np.square(errors).mean(axis=0))
    assert rms_error_mm < 5
    assert rms_error_deg < 2
