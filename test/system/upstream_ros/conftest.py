"""Fixtures for the tests that need an installed ROS 2. With the wheels alone, those tests are skipped."""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[3]


@pytest.fixture(scope="session")
def ros2(tmp_path_factory):
    """The `ros2` command in a workspace that a plain `colcon build` has just made, on the interpreter of `ros2`."""
    required_modules = ("launch_ros", "tf2_ros", "colcon_core")
    if not (shutil.which("ros2") and all(map(importlib.util.find_spec, required_modules))):
        pytest.skip("needs a sourced ROS 2 with ros2, launch_ros and tf2_ros, which the wheels lack")
    workspace = tmp_path_factory.mktemp("workspace")
    ignore_build_products = shutil.ignore_patterns("__pycache__", "*.egg-info")
    for name in ("src", "launch", "config"):
        shutil.copytree(REPOSITORY / name, workspace / name, symlinks=True, ignore=ignore_build_products)
    for name in ("pyproject.toml", "colcon.meta"):
        shutil.copy(REPOSITORY / name, workspace)
    (workspace / ".venv").symlink_to(sys.prefix)
    shebang = Path(shutil.which("ros2")).read_text().splitlines()[0]
    interpreter = shebang.removeprefix("#!").split()
    subprocess.run([*interpreter, "-m", "colcon", "build", "--base-paths", "src"], cwd=workspace, check=True)
    return ["sh", "-c", '. "$0" && exec ros2 "$@"', workspace / "install/setup.sh"]


@pytest.fixture
def private_domain(monkeypatch):
    """Isolate a test that uses no namespace in a DDS domain of its own."""
    monkeypatch.setenv("ROS_DOMAIN_ID", str(60 + os.getpid() % 40))
