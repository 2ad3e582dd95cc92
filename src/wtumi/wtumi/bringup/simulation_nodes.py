"""The nodes that replace the robot and its pads with `robot:=sim`."""

from wtumi.bringup.command_sources import MAX_SEED, CommandSourceSpec
from wtumi.bringup.graph import NodeSpec
from wtumi.bringup.hardware_nodes import LOCOMOTION_ARGUMENTS, get_locomotion_parameters
from wtumi.bringup.launch_arguments import LaunchArguments
from wtumi.config import Parameters
from wtumi_core.errors import WtumiError

_MAX_TRIAL_COUNT = 100_000


def build_simulation_nodes(
    mode: str, arguments: LaunchArguments, parameters: Parameters, source: CommandSourceSpec
) -> list[NodeSpec]:
    """Build the simulator, its force estimator, and the trials and legs nodes where the arguments select them.

    Args:
        mode: The graph's name.
        arguments: The graph's launch arguments.
        parameters: The settings of all nodes.
        source: The graph's command source, which must have a simulated task.

    Returns:
        The nodes in the order in which they start.

    Raises:
        WtumiError: An argument is out of range, or would have no effect.
    """
    assert source.simulated_task is not None
    task_file = str(source.simulated_task.path)
    # A person or an external node decides when its own trials start and end.
    is_automatic = source.operator in ("", "scripted")
    trial_count = arguments.get_number("trials", int, 0, _MAX_TRIAL_COUNT) if is_automatic else 0

    nodes = []
    if not arguments.is_enabled("shadow"):
        trial_parameters = {
            "task_file": task_file,
            "mode": mode,
            "trials": trial_count,
            "duration": float(source.trial_duration_s or source.simulated_task.duration),
            "wait_for_recorder": arguments.is_enabled("record"),
        }
        nodes.append(NodeSpec("trials", trial_parameters))
    nodes.append(NodeSpec("force", {"devices": "", **parameters.force.as_dict()}))

    legs_file = ""
    if arguments.is_enabled("legs"):
        legs_node = _build_legs_node(arguments, parameters)
        legs_file = legs_node.parameters["legs_file"]
        nodes.append(legs_node)
    else:
        arguments.require_defaults(LOCOMOTION_ARGUMENTS, "is given but the pelvis would be fixed; add legs:=true")

    sim_node = _build_sim_node(arguments, parameters, source)
    nodes.append(sim_node.with_parameters(task_file=task_file, legs_file=legs_file))
    return nodes


def _build_legs_node(arguments: LaunchArguments, parameters: Parameters) -> NodeSpec:
    return NodeSpec(
        "legs",
        {
            **get_locomotion_parameters(arguments),
            "timeout": parameters.driver.timeout,
            "max_velocity": list(parameters.g1.max_velocity),
        },
    )


def _build_sim_node(arguments: LaunchArguments, parameters: Parameters, source: CommandSourceSpec) -> NodeSpec:
    speed = arguments.get_number("speed", float, 0.01, 10)
    if speed != 1 and not arguments.is_enabled("use_sim_time"):
        raise WtumiError(f"speed:={speed:g} needs use_sim_time:=true, so that every node follows the simulator's clock")
    seed = arguments.get_number("seed", int, 0, MAX_SEED) if source.object_seed is None else source.object_seed
    return NodeSpec(
        "sim",
        {
            "seed": seed,
            "speed": speed,
            "hard": arguments.is_enabled("hard") or source.is_object_hard,
            "max_velocity": list(parameters.g1.max_velocity),
            **parameters.get_driver_parameters(),
        },
    )
