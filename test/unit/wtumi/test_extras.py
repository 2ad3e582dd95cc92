"""The error for a missing optional dependency. An entry of None in `sys.modules` makes a module unavailable."""

import sys

import pytest

from wtumi.extras import describe_missing_extra, require_extras, require_module
from wtumi_core.errors import WtumiError


def test_require_extras_gives_make_and_pip_commands(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(WtumiError) as error:
        require_extras("sim", "export")
    assert str(error.value) == "this needs pyarrow; in the clone, run `make export` or `pip install '.[export]'`"


def test_require_extras_combines_all_incomplete_extras(monkeypatch):
    monkeypatch.setitem(sys.modules, "mujoco", None)
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(WtumiError, match=r"mujoco and torch.*`make sim train` or `pip install '\.\[sim,train\]'`"):
        require_extras("sim", "train")


def test_console_extra_includes_simulator(monkeypatch):
    monkeypatch.setitem(sys.modules, "mujoco", None)
    with pytest.raises(WtumiError, match="`make console`"):
        require_extras("console")


def test_require_module_ignores_other_modules_of_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    require_module("tensorboard")
    with pytest.raises(WtumiError, match="`make train`"):
        require_module("torch")


def test_describe_missing_extra_names_smallest_extra_of_submodule():
    assert "`make sim`" in describe_missing_extra("mujoco.viewer")
    assert describe_missing_extra("numpy") is None
