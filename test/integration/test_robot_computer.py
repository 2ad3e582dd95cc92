"""What works on a robot's computer, which has none of the simulation, training, export and console extras."""

import json
import subprocess
import sys

import pytest

from support.device_files import write_device_files
from support.mock_hardware import needs_g1
from support.synthetic_bags import write_bag
from wtumi.bringup.graph_builder import build_graph
from wtumi.doctor import runner
from wtumi.extras import MODULES_BY_EXTRA
from wtumi_core.errors import WtumiError

ABSENT_MODULES = [module for extra in ("sim", "train", "export", "console") for module in MODULES_BY_EXTRA[extra]]
# An entry of None in sys.modules makes a module look uninstalled.
IMPORT_SCRIPT = """
import json, sys
absent_modules, deploy_values, replay_values = map(json.loads, sys.argv[1:])
sys.modules.update(dict.fromkeys(absent_modules))

import wtumi.bringup.describe, wtumi.bringup.in_process, wtumi.doctor.runner
from wtumi.bringup.graph_builder import build_graph
from wtumi_core.executables import import_node_class

def import_nodes(mode, values):
    for node in build_graph(mode, values).nodes:
        import_node_class(node.name)

import_nodes("deploy", deploy_values)
import_node_class("recorder")
assert "wtumi_trials.task" not in sys.modules
assert "wtumi_sim" not in sys.modules
import_nodes("replay", replay_values)
"""


@pytest.fixture
def without_extras(monkeypatch):
    for module in ABSENT_MODULES:
        monkeypatch.setitem(sys.modules, module, None)


@needs_g1
def test_g1_graphs_and_doctor_import_no_extra(tmp_path, rig):
    devices = write_device_files(tmp_path / "devices", rig)
    g1_values = {"robot": "g1", "interface": "lo", "devices": str(devices), "from_sim": "true"}
    deploy_values = g1_values | {"task": "bucket"}
    replay_values = g1_values | {"source": str(write_bag(tmp_path / "bag")), "unknown_setup": "true"}
    arguments = map(json.dumps, (ABSENT_MODULES, deploy_values, replay_values))
    process = subprocess.run([sys.executable, "-c", IMPORT_SCRIPT, *arguments], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr


def test_simulated_graph_names_missing_extra_in_one_line(without_extras):
    with pytest.raises(WtumiError, match=r"^robot:=sim: .*make sim.*$"):
        build_graph("deploy", {})


def test_console_names_missing_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "viser", None)
    with pytest.raises(WtumiError, match=r"^the console: .*make console"):
        build_graph("deploy", {"console": "true"})


def test_doctor_reports_missing_extras_as_information(tmp_path, without_extras, monkeypatch):
    for check in ("check_processor", "check_launch", "check_headset"):  # Their results depend on this machine.
        monkeypatch.setattr(runner, check, lambda *_, **__: iter(()))
    report = runner.run_checks(devices_directory=tmp_path)
    assert report.is_ok
    details = {finding.check: finding.detail for finding in report.findings if finding.status == "info"}
    assert list(details) == ["sim extra", "train extra", "export extra", "console extra"]
    assert "make sim" in details["sim extra"]
