"""The launch files, as far as they can be checked without an installed ROS 2."""

import ast
import functools
import itertools
import re
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from support.synthetic_bags import write_bag
from wtumi.bringup.graph_builder import build_graph
from wtumi.bringup.launch_arguments import ARGUMENTS, LaunchArguments
from wtumi_core.errors import WtumiError

REPOSITORY = Path(__file__).parents[4]
ROS_PACKAGES = {"launch", "launch_ros", "ament_index_python"}


@functools.cache
def find_source_files(module):
    """Return the files that an import of one of this project's modules executes."""
    package, *parts = module.split(".")
    paths = [REPOSITORY.joinpath("src", package, package, *parts[:count]) for count in range(len(parts) + 1)]
    candidates = [file for path in paths for file in (path / "__init__.py", path.with_suffix(".py"))]
    return [file for file in candidates if file.is_file()]


def iterate_imports(node):
    """Yield every name that is imported under an AST `node`, even in a function, but not for type checking alone."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING")):
        for child in ast.iter_child_nodes(node):
            yield from iterate_imports(child)


def find_external_imports(first_file):
    """Return the third-party packages that a file imports, directly or through this project's modules."""
    pending_files = [first_file]
    visited_files = set()
    packages = set()
    while pending_files:
        file = pending_files.pop()
        if file in visited_files:
            continue
        visited_files.add(file)
        for module in iterate_imports(ast.parse(file.read_text())):
            source_files = find_source_files(module)
            pending_files += source_files
            if not source_files:
                packages.add(module.partition(".")[0])
    return packages - sys.stdlib_module_names


@pytest.mark.parametrize("mode", ARGUMENTS)
def test_launch_file_imports_only_standard_library_and_ros(mode):
    assert {"launch", "launch_ros"} <= find_external_imports(REPOSITORY / f"launch/{mode}.launch.py") <= ROS_PACKAGES


def test_import_check_finds_indirect_dependency(tmp_path):
    path = tmp_path / "bad.launch.py"
    path.write_text("def describe():\n    from wtumi.bringup import graph_builder\n")
    assert {"pinocchio", "numpy"} <= find_external_imports(path)


def test_launch_description_starts_nothing_on_interpreter_of_ros2():
    assert "sys.executable" not in (REPOSITORY / "src/wtumi/wtumi/bringup/launch_description.py").read_text()


class DocumentedNode(NamedTuple):
    """A row of a launch file's node table. The node starts if all assignments of any alternative hold."""

    name: str
    package: str
    alternatives: list[dict[str, str]]

    def is_selected(self, arguments):
        return any(assignments.items() <= arguments.items() for assignments in self.alternatives)


def read_node_table(mode):
    docstring = ast.get_docstring(ast.parse((REPOSITORY / f"launch/{mode}.launch.py").read_text()))
    _header, _rule, *rows = (line.strip() for line in docstring.splitlines() if line.startswith("    "))
    nodes = []
    for row in rows:
        name, package, _purpose, condition = re.split(" {2,}", row)
        alternatives = [dict(re.findall(r"(\w+):=(\w+)", text)) for text in condition.split(", or ")]
        nodes.append(DocumentedNode(name, package, alternatives))
    return nodes


def iterate_choices(mode, documented_nodes):
    """Yield every combination of the arguments that the table mentions, and each other choice for each robot."""
    choices = {name: argument.choices for name, argument in ARGUMENTS[mode].items() if argument.choices}
    selectors = sorted({name for node in documented_nodes for values in node.alternatives for name in values})
    for combination in itertools.product(*(choices[name] for name in selectors)):
        yield dict(zip(selectors, combination, strict=True))
    robots = [{"robot": robot} for robot in choices["robot"]] if "robot" in choices else [{}]
    for robot, name in itertools.product(robots, sorted(choices.keys() - selectors)):
        for value in set(choices[name]) - {ARGUMENTS[mode][name].default}:
            yield robot | {name: value}


@pytest.mark.parametrize("mode", ARGUMENTS)
def test_node_table_matches_graph_builder(mode, g1_values, tmp_path, monkeypatch):
    for module in ("hardware_nodes", "simulation_nodes"):
        monkeypatch.setattr(f"wtumi.bringup.{module}.get_locomotion_parameters", lambda _: {"legs_file": ""})
    monkeypatch.setattr("wtumi.bringup.hardware_nodes.ChestCalibration.load", lambda _: None)
    required_values = {
        "human": {"devices": g1_values["devices"]},
        "deploy": {"from_sim": "true"},
        "replay": {"source": str(write_bag(tmp_path / "bag")), "unknown_setup": "true"},
    }.get(mode, {})
    documented_nodes = read_node_table(mode)
    started_names = set()
    for choices in iterate_choices(mode, documented_nodes):
        values = required_values | choices | (g1_values if choices.get("robot") == "g1" else {})
        try:
            graph = build_graph(mode, values)
        except WtumiError as error:
            assert re.search("is for (the simulation|a real robot)|real headset|operator:=pico or", str(error))
            continue
        actual = {node.name: node.package for node in graph.nodes}
        if graph.bag:
            actual["recorder"] = "ros2bag"
        arguments = LaunchArguments(mode, values)
        assert actual == {node.name: node.package for node in documented_nodes if node.is_selected(arguments)}, choices
        started_names |= actual.keys()
    assert started_names == {node.name for node in documented_nodes}
