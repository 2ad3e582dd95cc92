"""The source of a graph's hand commands: an operator, a policy or a recorded episode.

A robot's computer may have no simulator, so `wtumi_trials` is imported only inside the functions that need it.
"""

import dataclasses
import json
import sys
from typing import TYPE_CHECKING, Any

from wtumi import config
from wtumi.bringup import hardware_nodes
from wtumi.bringup.graph import NodeSpec
from wtumi.bringup.launch_arguments import LaunchArguments
from wtumi.config import Parameters
from wtumi.extras import require_extras
from wtumi.terminal import replace_unprintable
from wtumi_core.errors import WtumiError
from wtumi_core.rig import Rig
from wtumi_planner.checkpoint import PolicyMetadata

if TYPE_CHECKING:
    from wtumi_data.episodes.loader import Episode
    from wtumi_trials.task import Task

MAX_SEED = 2**31 - 1
_MAX_EPISODE_INDEX = 2**31 - 1


@dataclasses.dataclass(frozen=True, kw_only=True)
class CommandSourceSpec:
    """The nodes that produce hand commands or plans, and what the graph's other nodes must know about them.

    Attributes:
        task_name: The task name that recordings state.
        nodes: The source's nodes. There are none if the source runs outside the graph.
        operator: The resolved `operator` argument, or empty if the source is not an operator.
        policy_identity: JSON that identifies the policy in recordings, or empty if the source is not a policy.
        pads: The task's choice of pads, `palms` or `forearms`, or empty if it is unknown.
        walks: Whether the task moves the robot's base.
        grasp_parameters: The joint node's parameters for the initial grasp, where they differ from the defaults.
        admittance: The task's admittance parameters, where they differ from the defaults.
        simulated_task: The task to simulate, or None if the graph has no simulator.
        trial_duration_s: The duration of a simulated trial, or None for that of `simulated_task`.
        object_seed: The seed of the first simulated object, or None to use the `seed` argument.
        is_object_hard: Whether the source needs the objects of `hard:=true` even without that argument.
    """

    task_name: str
    nodes: tuple[NodeSpec, ...] = ()
    operator: str = ""
    policy_identity: str = ""
    pads: str = ""
    walks: bool = False
    grasp_parameters: dict[str, Any] = dataclasses.field(default_factory=dict)
    admittance: dict[str, Any] = dataclasses.field(default_factory=dict)
    simulated_task: "Task | None" = None
    trial_duration_s: float | None = None
    object_seed: int | None = None
    is_object_hard: bool = False


def build_command_source(
    mode: str, arguments: LaunchArguments, rig: Rig, parameters: Parameters, origin: str
) -> CommandSourceSpec:
    """Build the command source of a graph.

    Args:
        mode: The graph's name. The source of the human graph has only a task name.
        arguments: The graph's launch arguments.
        rig: The rig, which a policy or an episode must match.
        parameters: The settings of all nodes.
        origin: The robot's origin: `sim`, `stand-in` or `real`.

    Returns:
        The source.

    Raises:
        WtumiError: An argument or a file is invalid, or the source may not control this robot.
    """
    match mode:
        case "teleop":
            return _build_operator_source(arguments, rig, parameters, origin)
        case "deploy":
            return _build_policy_source(arguments, rig, parameters, origin)
        case "replay":
            return _build_replay_source(arguments, rig, origin)
        case _:
            return CommandSourceSpec(task_name=arguments["task"])


def build_standalone_planner_node(arguments: LaunchArguments, rig: Rig, parameters: Parameters) -> NodeSpec:
    """Build the only node of the planner graph from the launch `arguments`, the `rig` and the `parameters`.

    The policy's origin is not checked here, because only the deploy graph knows the robot's origin.

    Raises:
        WtumiError: The policy is invalid, or does not match `rig`.
    """
    policy = _load_policy(arguments)
    return _build_planner_node(arguments, rig, parameters, policy, origin=policy.setup.get("origin", ""))


def _build_operator_source(
    arguments: LaunchArguments, rig: Rig, parameters: Parameters, origin: str
) -> CommandSourceSpec:
    operator = _resolve_operator(arguments["operator"], is_simulated=origin == "sim")
    nodes = []
    if operator == "pico":
        nodes.append(hardware_nodes.build_headset_node("xr", arguments, parameters))
    task_name = arguments["task"]
    if origin != "sim":
        # On a real robot, the task is only a name in the recording.
        return CommandSourceSpec(task_name=task_name, nodes=tuple(nodes), operator=operator)

    from wtumi_trials.demonstrators.initial_grasp import compute_grasp_parameters
    from wtumi_trials.task import is_simulated_task, load_task

    is_known_task = is_simulated_task(task_name)
    task = load_task(task_name) if is_known_task else _load_substitute_task(task_name)
    if operator == "scripted":
        nodes.append(NodeSpec("operator", {"task_file": str(task.path)}))
    source = CommandSourceSpec(task_name=task_name, nodes=tuple(nodes), operator=operator, simulated_task=task)
    if not is_known_task:
        # The recording keeps the user's task name, and must not claim the substitute's properties.
        return source
    return dataclasses.replace(
        source,
        task_name=task.name,
        pads=task.pads,
        walks=task.walks,
        grasp_parameters=compute_grasp_parameters(task, rig, parameters.joint),
        admittance=task.admittance,
    )


def _resolve_operator(operator: str, is_simulated: bool) -> str:
    if operator == "auto":
        return "scripted" if is_simulated else "pico"
    if operator == "scripted" and not is_simulated:
        raise WtumiError("operator:=scripted needs the simulator's ground truth; use operator:=pico or external")
    if operator == "console" and not is_simulated:
        raise WtumiError("the console never moves a real robot; use operator:=pico or external")
    return operator


def _build_policy_source(
    arguments: LaunchArguments, rig: Rig, parameters: Parameters, origin: str
) -> CommandSourceSpec:
    policy = _load_policy(arguments)
    data_origin = hardware_nodes.resolve_data_origin(arguments, origin, policy.setup, str(policy.directory))
    # Building the node checks the policy against the rig, which is also necessary if the node runs elsewhere.
    planner_node = _build_planner_node(arguments, rig, parameters, policy, data_origin)
    simulated_task = None
    if origin == "sim":
        simulated_task = _load_simulated_task(arguments["task"], policy.task.name)
    else:
        hardware_nodes.check_pads_configured(arguments, rig, policy.task.pads)
    return CommandSourceSpec(
        task_name=policy.task.name,
        nodes=(planner_node,) if arguments["planner"] == "here" else (),
        policy_identity=json.dumps(policy.identity),
        walks=policy.task.walks,
        grasp_parameters=policy.get_grasp_parameters(),
        admittance=_resolve_admittance(arguments["task"], simulated_task, policy.task.name, policy.admittance),
        simulated_task=simulated_task,
    )


def _load_policy(arguments: LaunchArguments) -> PolicyMetadata:
    return config.load_policy_or_bundled(arguments.get_path("policy"), arguments["task"], arguments["server"])


def _build_planner_node(
    arguments: LaunchArguments, rig: Rig, parameters: Parameters, policy: PolicyMetadata, origin: str
) -> NodeSpec:
    policy.check_robot_compatibility(rig, origin)
    return NodeSpec(
        "planner",
        {
            "origin": origin,
            "policy": str(policy.directory),
            "server": arguments["server"],
            **parameters.planner.as_dict(),
        },
    )


def _build_replay_source(arguments: LaunchArguments, rig: Rig, origin: str) -> CommandSourceSpec:
    from wtumi_trials.replay.trajectory import ReplayTrajectory, select_episode

    bag = arguments.get_path("source")
    if bag is None:
        raise WtumiError("name the bag to replay with source:=BAG")
    episode_index = arguments.get_number("episode", int, 0, _MAX_EPISODE_INDEX) if arguments["episode"] else None
    is_uncorrected = arguments.is_enabled("uncorrected")
    pace = arguments.get_number("pace", float, 0.05, 1)
    episode = select_episode(bag, episode_index, is_uncorrected, rig.get_setup("sim"))
    replay_parameters = {
        "origin": hardware_nodes.resolve_data_origin(arguments, origin, episode.setup, episode.name),
        "source": str(bag.absolute()),
        "episode": episode.index,
        "uncorrected": is_uncorrected,
        "pace": pace,
    }
    trajectory = ReplayTrajectory.from_episode(episode, pace)
    simulated_task = _load_simulated_task(arguments["task"], episode.task) if origin == "sim" else None
    source = CommandSourceSpec(
        task_name=episode.task,
        nodes=(NodeSpec("replay", replay_parameters),),
        walks=trajectory.velocities is not None,
        grasp_parameters=trajectory.get_grasp_parameters(),
        admittance=_resolve_admittance(arguments["task"], simulated_task, episode.task, episode.admittance),
        simulated_task=simulated_task,
        trial_duration_s=trajectory.duration,
    )
    if origin != "sim" or arguments["seed"]:
        return source
    object_seed, is_object_hard = _select_replay_object(arguments, episode)
    return dataclasses.replace(source, object_seed=object_seed, is_object_hard=is_object_hard)


def _select_replay_object(arguments: LaunchArguments, episode: "Episode") -> tuple[int, bool]:
    """Return the seed and the `hard` flag of the episode's own object, or seed 0 if that is unknown or overridden."""
    from wtumi_trials.evaluation.replay import make_recorded_case

    recorded_case = None if arguments.is_enabled("hard") else make_recorded_case(episode)
    if recorded_case is None:
        return 0, False
    return recorded_case.seed, recorded_case.hard


def _load_simulated_task(task_argument: str, recorded_task_name: str) -> "Task":
    """Load the task that the `task` argument names, or else the one that a policy or a bag recorded."""
    from wtumi_trials.task import is_simulated_task, resolve_task

    if task_argument or is_simulated_task(recorded_task_name):
        return resolve_task(task_argument, recorded_task_name)
    return _load_substitute_task(recorded_task_name)


def _load_substitute_task(task_name: str) -> "Task":
    """Load the default task, and warn that it is simulated instead of the unknown `task_name`."""
    from wtumi_trials.task import load_task

    print(
        f"task '{replace_unprintable(task_name)}' has no simulation, so the simulated object is the "
        f"{config.DEFAULT_TASK}; to simulate another, give task:= a built-in task or a .py file",
        file=sys.stderr,
    )
    return load_task(config.DEFAULT_TASK)


def _resolve_admittance(
    task_argument: str,
    simulated_task: "Task | None",
    recorded_task_name: str,
    recorded_admittance: dict[str, Any] | None,
) -> dict[str, Any]:
    """Return the admittance overrides of a policy or an episode. A real robot gets the same ones as `wtumi eval`."""
    overrides = config.get_admittance_overrides(recorded_admittance, simulated_task)
    if simulated_task is None and (task_argument or recorded_admittance is None):
        overrides |= _load_task_admittance(task_argument, recorded_task_name)
    return overrides


def _load_task_admittance(task_argument: str, recorded_task_name: str) -> dict[str, Any]:
    """Return a task's admittance overrides for a real robot, or none if the task has no simulation.

    Task files import MuJoCo. The bundled policy of a built-in task records the same overrides as the task's file,
    so only a user's task file needs the simulator.
    """
    task_name = (task_argument or recorded_task_name).lower()
    if task_name in config.find_bundled_policies():
        return config.load_policy_or_bundled(None, task_name).admittance or {}
    if not task_name.endswith(".py"):
        return {}
    require_extras("sim")

    from wtumi_trials.task import resolve_task

    return resolve_task(task_argument, recorded_task_name).admittance
