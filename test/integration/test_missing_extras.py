"""Commands in an installation that lacks an extra."""

import subprocess
import sys

import pytest

from support.synthetic_bags import write_bag
from wtumi.extras import MODULES_BY_EXTRA


def run_without_extras(extras, script):
    """Run `script` in a new interpreter in which the modules of `extras` cannot be imported."""
    module_names = [name for extra in extras for name in MODULES_BY_EXTRA[extra]]
    prologue = f"""
import sys
from importlib.machinery import PathFinder

class FilteredPathFinder(PathFinder):
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        return None if name in {module_names} else super().find_spec(name, path, target)

sys.meta_path[sys.meta_path.index(PathFinder)] = FilteredPathFinder
"""
    subprocess.run([sys.executable, "-c", prologue + script], check=True)


@pytest.mark.parametrize(
    ("command", "module_name", "extra"),
    [
        ("demo", "viser", "console"),
        ("console bag", "viser", "console"),
        ("collect -o new", "mujoco", "sim"),
        ("eval --video new.mp4", "av", "video"),
        ("eval --replay bag", "mujoco", "sim"),
        ("collect -o new --scheduler 127.0.0.1:1", "distributed", "cluster"),
        ("train bag -o new", "tensorboard", "train"),
        ("correct train bag -o new", "torch", "train"),
        ("correct apply bag --correction correction", "torch", "train"),
        ("data export bag -o new", "pyarrow", "export"),
        ("reproduce -o new", "torch", "train"),
    ],
)
def test_command_names_missing_extra_before_any_work(command, module_name, extra, wtumi, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, module_name, None)
    assert f"`make {extra}` or `pip install '.[{extra}]'`" in wtumi(*command.split(), fails=True)
    assert not list(tmp_path.iterdir())


def test_core_installation_reads_bags_and_api_names_missing_extra(tmp_path):
    bag = write_bag(tmp_path / "bag")
    script = f"""
import wtumi
import wtumi.workflows.calibration.pads, wtumi.workflows.control.motion, wtumi.cli.keyboard
from wtumi.cli.main import main

assert main(["data", "inspect", {str(bag)!r}, "--html", {str(tmp_path / "report.html")!r}]) == 0
assert main(["data", "mark", {str(bag)!r}, "success", "0"]) == 0
assert main(["eval", "--bag", {str(bag)!r}]) == 0
wtumi.load_policy("ball")
for call, extra in [
    (lambda: wtumi.collect_episodes("new"), "sim"),
    (lambda: wtumi.train_policy("bag", "new"), "train"),
    (wtumi.evaluate_policy, "sim"),
    (wtumi.make_env, "sim"),
]:
    try:
        call()
    except wtumi.WtumiError as error:
        assert f"`make {{extra}}`" in str(error), error
    else:
        raise AssertionError(extra)
"""
    run_without_extras(MODULES_BY_EXTRA, script)


def test_demo_imports_without_training_and_export_extras():
    script = """
import wtumi.workflows.demo.runner

assert "matplotlib" not in sys.modules, "matplotlib delays the start of the trial"
import wtumi.workflows.demo.figure
"""
    run_without_extras(["train", "export"], script)
