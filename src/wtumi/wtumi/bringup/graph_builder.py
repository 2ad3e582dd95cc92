"""Builds a graph from its launch arguments. `ros2 launch` and `wtumi run` both start the graph that is built here.

A graph has up to four groups of nodes:

- the devices, which are real (`hardware_nodes.py`) or simulated (`simulation_nodes.py`);
- the source of hand commands (`command_sources.py`);
- the controllers and the episode node (this module);
- the console (this module).
"""

import json
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from wtumi import config
from wtumi.bringup import command_sources, hardware_nodes, simulation_nodes
from wtumi.bringup.command_sources import CommandSourceSpec
from wtumi.bringup.graph import Graph, NodeSpec
from wtumi.bringup.launch_arguments import LaunchArguments
from wtumi.bringup.network import get_network_environment, normalize_namespace
from wtumi.bringup.parameter_files import ParameterOverrides, Scope
from wtumi.config import Parameters
from wtumi.extras import require_extras
from wtumi_core.errors import WtumiError
from wtumi_core.rig import Rig
from wtumi_core.utils.files import check_path_available

# Ignoring a parameter file's value for one of these could move the robot, so a conflict with the graph is an error.
_SAFETY_PARAMETERS = ("shadow", "max_joint_speed", "max_velocity", "timeout")
_HARDWARE_ARGUMENTS = ("interface", "domain", "control", "devices", "uncalibrated")
_SIMULATION_ARGUMENTS = ("trials", "seed", "hard", "use_sim_time", "speed", "legs")


def build_graph(mode: str, values: Mapping[str, str]) -> Graph:
    """Build a graph, and check all of its arguments and files. Nothing is started.

    Warnings are printed on stderr.

    Args:
        mode: The graph's name: `teleop`, `human`, `deploy`, `replay` or `planner`.
        values: The launch arguments that differ from their defaults, by name.

    Returns:
        The graph.

    Raises:
        WtumiError: An argument or a file is invalid, or an optional dependency of the graph is not installed.
    """
    arguments = LaunchArguments(mode, values)
    scope = Scope(
        namespace=normalize_namespace(arguments["namespace"]),
        driver_node="g1" if arguments.get("robot") == "g1" else "sim",
        headset_node="human" if mode == "human" else "xr",
    )
    overrides = config.read_parameter_file(arguments.get_path("config"), scope)
    parameters = Parameters.from_overrides(overrides)
    rig_path = config.get_rig_path(arguments.get_path("rig"))
    rig = config.load_rig(rig_path)
    bag = _get_bag_directory(mode, arguments)
    if mode == "planner":
        nodes = [command_sources.build_standalone_planner_node(arguments, rig, parameters)]
    else:
        nodes = _build_session_nodes(mode, arguments, rig, parameters, overrides)
    graph = Graph(
        nodes=tuple(node.with_parameters(rig=str(rig_path)) for node in nodes),
        namespace=scope.namespace,
        environment=get_network_environment(arguments["network"]),
        use_sim_time=arguments.is_enabled("use_sim_time"),
        bag=bag,
    )
    _check_overridden_parameters(graph, overrides)
    return graph


def _build_session_nodes(
    mode: str, arguments: LaunchArguments, rig: Rig, parameters: Parameters, overrides: ParameterOverrides
) -> list[NodeSpec]:
    """Build the nodes of any graph that reads sensors."""
    is_simulated = arguments.get("robot") == "sim"
    nodes: list[NodeSpec] = []
    if is_simulated:
        arguments.require_defaults(_HARDWARE_ARGUMENTS, "is for a real robot; add robot:=g1")
        _require_extra("sim", "robot:=sim")
        origin = "sim"
    else:
        arguments.require_defaults(_SIMULATION_ARGUMENTS, "is for the simulation, not for robot:=g1")
        nodes += hardware_nodes.build_device_nodes(arguments, rig, parameters)
        origin = hardware_nodes.detect_origin(arguments, rig)

    source = command_sources.build_command_source(mode, arguments, rig, parameters, origin)
    nodes += source.nodes
    if "admittance" in arguments:
        task_parameters = Parameters.from_overrides(overrides, admittance=source.admittance)
        nodes.append(_build_admittance_node(arguments, task_parameters, source))
    if mode != "human":
        nodes.append(_build_joint_node(mode, arguments, parameters, source))
    nodes.append(_build_episodes_node(mode, arguments, source, origin))
    if is_simulated:
        nodes += simulation_nodes.build_simulation_nodes(mode, arguments, parameters, source)

    if arguments.is_enabled("console") or source.operator == "console":
        nodes.append(_build_console_node(arguments, source, nodes))
    else:
        arguments.require_defaults(["console_port"], "is given but no console would run; add console:=true")
    return nodes


def _build_admittance_node(arguments: LaunchArguments, parameters: Parameters, source: CommandSourceSpec) -> NodeSpec:
    if not arguments.is_enabled("admittance"):
        parameters = parameters.without_admittance()
    should_walk = source.walks and not arguments.is_enabled("shadow")
    return NodeSpec("admittance", {"walk": should_walk, **parameters.admittance.as_dict()})


def _build_joint_node(
    mode: str, arguments: LaunchArguments, parameters: Parameters, source: CommandSourceSpec
) -> NodeSpec:
    return NodeSpec(
        "joint",
        {
            "mode": mode,
            "shadow": arguments.is_enabled("shadow"),
            **parameters.joint.as_dict(),
            **source.grasp_parameters,
        },
    )


def _build_episodes_node(mode: str, arguments: LaunchArguments, source: CommandSourceSpec, origin: str) -> NodeSpec:
    is_admittance_known = source.simulated_task is not None or bool(source.admittance)
    return NodeSpec(
        "episodes",
        {
            "mode": mode,
            "task": source.task_name,
            "origin": origin,
            "operator": source.operator,
            "shadow": arguments.is_enabled("shadow"),
            "policy": source.policy_identity,
            "pads": source.pads,
            "walks": source.walks,
            "task_admittance": json.dumps(source.admittance) if is_admittance_known else "",
        },
    )


def _build_console_node(
    arguments: LaunchArguments, source: CommandSourceSpec, monitored_nodes: Sequence[NodeSpec]
) -> NodeSpec:
    _require_extra("console", "the console")
    return NodeSpec(
        "console",
        {
            "task_file": str(source.simulated_task.path) if source.simulated_task else "",
            "nodes": " ".join(node.name for node in monitored_nodes),
            "robot": arguments.get("robot", "none"),
            "drags": source.operator == "console",
            "port": arguments.get_number("console_port", int, 0, 65_000),
        },
    )


def _require_extra(extra: str, feature: str) -> None:
    """Check that `extra` is installed. The error names `feature`, which may be a default that the user never gave."""
    try:
        require_extras(extra)
    except WtumiError as error:
        raise WtumiError(f"{feature}: {error}") from None


def _get_bag_directory(mode: str, arguments: LaunchArguments) -> Path | None:
    if not arguments.is_enabled("record"):
        arguments.require_defaults(["bag"], "is given but nothing would be recorded; add record:=true")
        return None
    default_directory = Path("bags", f"{mode}_{time.strftime('%Y%m%d_%H%M%S')}")
    directory = (arguments.get_path("bag") or default_directory).absolute()
    check_path_available(directory)
    return directory


def _check_overridden_parameters(graph: Graph, overrides: ParameterOverrides) -> None:
    """Report each value of the parameter file that the graph replaces with another value."""
    ignored_names = set()
    for node in graph.nodes:
        graph_values = node.parameters | {"use_sim_time": graph.use_sim_time}
        for name, file_value in overrides.graph_parameters.get(node.name, {}).items():
            if graph_values.get(name, file_value) == file_value:
                continue
            if name in _SAFETY_PARAMETERS:
                raise WtumiError(
                    f"{overrides.path} sets {name} of {node.name}, which the graph sets to {graph_values[name]} from "
                    "an argument or from another section; remove it there, and set it where the reference lists it"
                )
            ignored_names.add(name)
    if ignored_names:
        names = ", ".join(sorted(ignored_names))
        print(f"{overrides.path}: the launch arguments set {names}, so the file's values are ignored", file=sys.stderr)
