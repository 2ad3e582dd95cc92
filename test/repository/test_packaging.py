"""The manifests and the lock file against the code, and the wheel."""

import ast
import json
import os
import re
import runpy
import shutil
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import wtumi
from wtumi.extras import MODULES_BY_EXTRA
from wtumi_core.executables import COMMANDS, NODES

ROOT = Path(__file__).parents[2]
PACKAGES = sorted(path.parent.name for path in ROOT.glob("src/*/package.xml"))
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]

ROS_MODULE_PATTERN = r"ament_index_python|rclpy|launch(_ros)?|tf2_ros|\w+_(msgs|srvs|interfaces)"
# Any other module's rosdep key is python3-<module>, or for ROS its own name.
ROSDEP_KEYS = {
    "PIL": "python3-pil",
    "google": "python3-protobuf",
    "grpc": "python3-grpcio",
    "pinocchio": "pinocchio",
    "tf2_ros": "tf2_ros_py",
    "torch": "python3-pytorch-pip",
    **{module: f"python3-{module}-pip" for module in ("mujoco", "onnxruntime", "rosbags", "trimesh")},
}
# rosdep has no key for these, or only for an older version.
PIP_ONLY_MODULES = {
    *("accelerate", "apsw", "av", "cyclonedds", "daqp", "dtaidistance", "fast_simplification", "fastcrc"),
    *("gymnasium", "loky", "mcap", "mink", "onnx", "pink", "placo", "pyarrow", "pydantic", "pydantic_core"),
    *("cloudpickle", "distributed", "safetensors", "viser", "xrobotoolkit_sdk", "zstandard"),
}
DISTRIBUTIONS = {
    "PIL": "pillow",
    "google": "protobuf",
    "grpc": "grpcio",
    "markupsafe": "jinja2",
    "pink": "pin-pink",
    "pinocchio": "pin",
    "pydantic_core": "pydantic",
    "serial": "pyserial",
    "yaml": "pyyaml",
}
MODULES_OF_OTHER_ENVIRONMENTS = {"placo"}
IN_PROCESS_NODES = {"stand_in", "recorder"}  # the command line runs these, so they have no executable
# It depends on wtumi, and only the commands `bench` and `reproduce` import it. colcon refuses a cycle.
OPTIONAL_PACKAGES = {"wtumi_experiments"}


def list_package_files(package):
    """Return the files of a Python package, relative to its parent directory. `config` is a symbolic link."""
    base = ROOT / "src" / package
    paths = set()
    for directory, _, file_names in os.walk(base / package, followlinks=True):
        paths.update(Path(directory, name).relative_to(base) for name in file_names)
    return {path for path in paths if "__pycache__" not in path.parts}


def find_imported_modules(package):
    modules = set()
    for path in (ROOT / "src" / package / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                modules.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module)
    return {module.partition(".")[0] for module in modules} - sys.stdlib_module_names - {package}


def is_third_party(module):
    return module not in PACKAGES and not re.fullmatch(ROS_MODULE_PATTERN, module)


def get_rosdep_key(module):
    return ROSDEP_KEYS.get(module, f"python3-{module}" if is_third_party(module) else module)


def get_distribution(module):
    return canonicalize_name(DISTRIBUTIONS.get(module, module))


def expand_requirements(lines):
    """Parse requirement `lines`, and replace references to our own extras by their requirements."""
    for requirement in map(Requirement, lines):
        if requirement.name == "wtumi":
            for extra in requirement.extras:
                yield from expand_requirements(EXTRAS[extra])
        else:
            yield requirement


def get_distributions(lines):
    return {canonicalize_name(requirement.name) for requirement in expand_requirements(lines)}


def read_manifest(package):
    return ElementTree.parse(ROOT / "src" / package / "package.xml")


@pytest.mark.parametrize("package", PACKAGES)
def test_every_import_is_declared_to_rosdep(package):
    expected_keys = set(map(get_rosdep_key, find_imported_modules(package) - PIP_ONLY_MODULES - OPTIONAL_PACKAGES))
    assert expected_keys - {element.text for element in read_manifest(package).iter("exec_depend")} == set()


@pytest.mark.parametrize("package", PACKAGES)
def test_every_import_is_declared_to_pip(package):
    modules = filter(is_third_party, find_imported_modules(package) - MODULES_OF_OTHER_ENVIRONMENTS)
    declared = get_distributions(sum(EXTRAS.values(), PROJECT["dependencies"]))
    assert set(map(get_distribution, modules)) - declared == set()


@pytest.mark.parametrize("extra", MODULES_BY_EXTRA)
def test_install_hint_names_extra_that_has_module(extra):
    assert set(map(get_distribution, MODULES_BY_EXTRA[extra])) - get_distributions(EXTRAS[extra]) == set()
    assert subprocess.run(["make", "--dry-run", extra], cwd=ROOT, capture_output=True).returncode == 0


def test_lock_file_satisfies_every_requirement():
    lines = (ROOT / "requirements.lock").read_text().splitlines()
    pins = [line.split("==") for line in lines if not line.startswith("#")]
    locked_versions = {canonicalize_name(name): version for name, version in pins}
    extras = EXTRAS.keys() - {"colcon"}  # the system's ROS 2 may bring its own colcon
    for requirement in expand_requirements([*PROJECT["dependencies"], f"wtumi[{','.join(extras)}]"]):
        assert locked_versions[canonicalize_name(requirement.name)] in requirement.specifier, requirement


@pytest.mark.parametrize(("target", "is_installed"), [("setup", True), ("demo", False)])
def test_make_setup_installs_cluster_extra_and_make_demo_does_not(target, is_installed):
    commands = subprocess.check_output(["make", "--dry-run", "--always-make", target], cwd=ROOT, text=True)
    assert ("touch .venv/has-cluster" in commands) == is_installed


def test_standalone_extra_has_everything_and_console_has_no_torch():
    assert get_distributions(EXTRAS["standalone"]) >= {"torch", "mujoco", "viser", "pyarrow", "av", "ros-jazzy-rclpy"}
    assert "distributed" in get_distributions(EXTRAS["all"])
    assert not {"torch", "distributed"} & get_distributions([*PROJECT["dependencies"], "wtumi[console,ros]"])


@pytest.mark.parametrize("package", PACKAGES)
def test_plain_rosdep_install_neither_runs_pip_nor_shadows_venv(package):
    elements = read_manifest(package).iter("exec_depend")
    keys = [element.text for element in elements if "condition" not in element.attrib]
    assert [key for key in keys if key.endswith("-pip") or key in ("pinocchio", "cyclonedds")] == []


@pytest.mark.parametrize("package", PACKAGES)
def test_colcon_installs_every_file_and_node(package, monkeypatch):
    setup_arguments = {}
    monkeypatch.chdir(ROOT / "src" / package)
    monkeypatch.setattr("setuptools.setup", setup_arguments.update)
    runpy.run_path("setup.py")
    assert setup_arguments["version"] == PROJECT["version"]
    assert read_manifest(package).findtext("version") == PROJECT["version"]

    files = list_package_files(package)
    assert {".".join(path.parent.parts) for path in files if path.suffix == ".py"} == set(setup_arguments["packages"])
    data_patterns = setup_arguments.get("package_data", {}).get(package, [])
    assert [path for path in files if path.suffix != ".py" and not any(map(path.match, data_patterns))] == []
    # Without this colcon runs unittest, which from Python 3.12 on fails where it finds no test.
    assert setup_arguments["extras_require"] == {"test": ["pytest"]}

    package_by_executable = {name: node[0] for name, node in NODES.items()} | dict.fromkeys(COMMANDS, "wtumi")
    for name, executable_package in package_by_executable.items():
        if executable_package == package and name not in IN_PROCESS_NODES:
            assert f"{name} = wtumi_core.executables:main" in setup_arguments["entry_points"]["console_scripts"]
            assert f"install_scripts=$base/lib/{package}\n" in Path("setup.cfg").read_text()


def test_api_reports_project_version():
    assert wtumi.__version__ == PROJECT["version"]


def test_colcon_test_finds_tests_for_every_package():
    options_by_package = json.loads((ROOT / "colcon.meta").read_text())["names"]
    assert sorted(options_by_package) == PACKAGES
    for package, options in options_by_package.items():
        assert any((ROOT / "src" / package / options["pytest-args"][0]).rglob("test_*.py")), package


def test_no_test_imports_another_test():
    pattern = re.compile(r"^\s*(from|import) [\w.]*\btest_\w+", re.M)
    assert [path for path in (ROOT / "test").rglob("*.py") if pattern.search(path.read_text())] == []


def test_wheel_from_sdist_has_exactly_package_files(tmp_path):
    def build(distribution_type, source_directory):
        script = f"import sys, setuptools.build_meta as backend; backend.build_{distribution_type}(sys.argv[1])"
        subprocess.run([sys.executable, "-c", script, tmp_path / distribution_type], cwd=source_directory, check=True)
        return next((tmp_path / distribution_type).iterdir())

    checkout = tmp_path / "checkout"
    build_products = shutil.ignore_patterns("__pycache__", "*.egg-info")
    for name in ("src", "launch", "config", "test"):
        shutil.copytree(ROOT / name, checkout / name, symlinks=True, ignore=build_products)
    for name in ("pyproject.toml", "MANIFEST.in", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, checkout)
    with tarfile.open(build("sdist", checkout)) as sdist:
        sdist.extractall(tmp_path / "unpacked", filter="data")
    with zipfile.ZipFile(build("wheel", next((tmp_path / "unpacked").iterdir()))) as wheel:
        wheel_files = {Path(name) for name in wheel.namelist() if ".dist-info/" not in name}
    assert Path("wtumi_core/config/rig.yaml") in wheel_files
    assert wheel_files == set().union(*map(list_package_files, PACKAGES))
