"""Starts a graph with launch_ros, in one process for each node.

`ros2` imports this module on the system's Python. It may import only the standard library, ROS's own packages,
and those wtumi modules that follow the same rule. Everything else runs in the workspace's executables.
"""

import atexit
import functools
import signal
import subprocess
import sys
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, GroupAction, OpaqueFunction, Shutdown
from launch.logging import get_logger
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import ExecutableInPackage

from wtumi.bringup.graph import Graph, NodeSpec
from wtumi.bringup.launch_arguments import ARGUMENTS, LaunchArgument, join_namespaces, parse_assignments
from wtumi_core.errors import WtumiError
from wtumi_core.executables import INTERRUPTED_EXIT_STATUS

_LAUNCH_OPTIONS = ("launch-prefix", "launch-prefix-filter", "emulate_tty", "sigterm_timeout", "sigkill_timeout")
# This keeps Ctrl-C pending until the executable can handle it. During interpreter startup it would print a traceback.
_BLOCK_SIGINT_PREFIX = ["env", "--block-signal=INT"]
# Without a terminal, launch forwards SIGINT even if the whole process group received it, and a second SIGINT aborts
# rosbag2. In its own session, the recorder receives only the forwarded signal, or one when launch is killed.
_NEW_SESSION_PREFIX = ["setsid", "setpriv", "--pdeathsig", "INT"]

# It takes a `ProcessExited` event and the launch context, and returns the actions to execute.
_ExitHandler = Callable[[Any, LaunchContext], list[Action]]


def create_launch_description(mode: str) -> LaunchDescription:
    """Create the launch description of a graph. It changes no argument or variable of a file that includes it.

    Args:
        mode: The graph's name, a key of `launch_arguments.ARGUMENTS`.
    """
    declarations = [
        # The graph builder checks the choices, because launch would reject `True` for `true`.
        DeclareLaunchArgument(name, default_value=argument.default, description=_format_description(argument))
        for name, argument in ARGUMENTS[mode].items()
    ]
    return LaunchDescription([GroupAction([*declarations, OpaqueFunction(function=_create_actions, args=[mode])])])


def _format_description(argument: LaunchArgument) -> str:
    if argument.choices:
        return f"{argument.description}. Valid choices are: {', '.join(argument.choices)}"
    return argument.description


def _create_actions(context: LaunchContext, mode: str) -> list[Action]:
    # launch detects Ctrl-C through a wakeup descriptor. Python's default handler would also raise KeyboardInterrupt
    # inside launch, which hangs if it is starting a process at that time.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, lambda *_: None)
    arguments = _collect_arguments(context, mode)
    graph = _run_describe(context, mode, arguments)
    if graph is None:
        return []
    atexit.register(graph.acquire_namespace_lock().close)
    # Exit handlers run after the scope of an including file has ended, so its ROS_DOMAIN_ID must be copied now.
    environment = {**context.environment, **graph.environment}

    shut_down_graph = functools.partial(_on_exit, [Shutdown(reason="a process of the graph ended")])
    default_handler = shut_down_graph
    if graph.find_node("g1"):
        # With a real robot the other nodes keep running, so that the operator can still release the load.
        stop_command = [_find_executable(context, "wtumi"), "stop", "--namespace", graph.namespace]
        stop_command += ["--network", arguments["network"].lower()]
        default_handler = functools.partial(_stop_robot, stop_command, environment)
    exit_handlers: dict[str, _ExitHandler | None] = {"g1": shut_down_graph, "console": None}
    # The graph outlives the joint node only where a shutdown would drop a robot that the graph balances.
    if not graph.balances_robot:
        exit_handlers["joint"] = shut_down_graph

    actions = [
        _create_node(context, graph, node, environment, exit_handlers.get(node.name, default_handler))
        for node in graph.nodes
    ]
    if graph.bag:
        actions.append(_create_recorder(context, graph, environment, default_handler))
    return actions


def _collect_arguments(context: LaunchContext, mode: str) -> dict[str, str]:
    """Return the values to pass to the graph builder.

    At the top level they include unknown names, so that the builder rejects them. In an included file an unknown
    name may belong to the parent, so it is omitted.
    """
    configurations = context.launch_configurations
    arguments = {name: configurations[name] for name in ARGUMENTS[mode]}
    if _is_top_level(context):
        command_line = parse_assignments(context.argv)
        arguments |= {name: value for name, value in command_line.items() if name not in _LAUNCH_OPTIONS}
    else:
        similar_names = [name for name in configurations if name not in arguments and _is_similar(name, arguments)]
        if similar_names:
            names = ", ".join(similar_names)
            get_logger("wtumi").info(f"not arguments of the {mode} graph, and so ignored by it: {names}")
    arguments["namespace"] = join_namespaces(configurations.get("ros_namespace", "/"), arguments["namespace"])
    return arguments


def _is_similar(name: str, argument_names: Iterable[str]) -> bool:
    return bool(get_close_matches(name, argument_names, cutoff=0.8))


def _is_top_level(context: LaunchContext) -> bool:
    """Return whether the command line names the current launch file, by its package or by its path."""
    launch_file = Path(context.get_locals_as_dict().get("current_launch_file_path", ""))
    positionals = [token for token in sys.argv if not token.startswith("-") and ":=" not in token]
    if positionals[-2:] == ["wtumi", launch_file.name]:
        return True
    return launch_file.parent.parent.name == "wtumi" and Path(positionals[-1]).resolve() == launch_file.resolve()


def _find_executable(context: LaunchContext, name: str) -> str:
    return ExecutableInPackage(executable=name, package="wtumi").perform(context)


def _run_describe(context: LaunchContext, mode: str, arguments: dict[str, str]) -> Graph | None:
    """Build the graph on the workspace's interpreter. Return None after Ctrl-C."""
    command = [*_BLOCK_SIGINT_PREFIX, _find_executable(context, "describe"), mode]
    command += [f"{name}:={value}" for name, value in arguments.items()]
    process = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if process.returncode in (INTERRUPTED_EXIT_STATUS, -signal.SIGINT):
        return None
    if process.returncode:
        raise WtumiError(process.stderr.strip())
    for line in process.stderr.splitlines():
        get_logger("wtumi").warning(line)
    return Graph.from_json(process.stdout)


def _create_node(
    context: LaunchContext, graph: Graph, node: NodeSpec, environment: dict[str, str], on_exit: _ExitHandler | None
) -> Node:
    # Without an explicit type, launch_ros would parse a string, such as the task name "12", as YAML.
    parameters = {
        name: ParameterValue(value, value_type=str) if isinstance(value, str) else value
        for name, value in node.parameters.items()
    }
    return Node(
        package=node.package,
        executable=node.name,
        namespace=graph.namespace,
        parameters=[{**parameters, "use_sim_time": graph.use_sim_time}],
        prefix=None if context.launch_configurations.get("launch-prefix") else " ".join(_BLOCK_SIGINT_PREFIX),
        exec_name=node.name,
        env={**environment, "OMP_NUM_THREADS": "1"},
        output="screen",
        on_exit=on_exit,
    )


def _create_recorder(
    context: LaunchContext, graph: Graph, environment: dict[str, str], on_exit: _ExitHandler
) -> Action:
    command = ["ros2", "bag", "record", "--storage", "mcap", "--output", str(graph.bag)]
    command += ["--all"] if graph.namespace == "/" else ["--regex", f"^{graph.namespace}/|^/diagnostics$"]
    if graph.use_sim_time:
        command.append("--use-sim-time")
    if context.noninteractive:
        command = [*_NEW_SESSION_PREFIX, *command]
    return ExecuteProcess(cmd=command, name="recorder", env=environment, output="screen", on_exit=on_exit)


def _stop_robot(command: list[str], environment: dict[str, str], event: Any, context: LaunchContext) -> list[Action]:
    return _on_exit([ExecuteProcess(cmd=command, name="stop", env=environment, output="screen")], event, context)


def _on_exit(actions: list[Action], event: Any, context: LaunchContext) -> list[Action]:
    """Return `actions` if a process ended while the graph was running. A failed process also fails `ros2 launch`."""
    if context.is_shutdown:
        return []
    if event.returncode:
        # launch's exception handler sets its exit status to 1. Raising an exception would also shut the graph down.
        message = f"{event.process_name} ended with exit status {event.returncode}"
        context.asyncio_loop.call_exception_handler({"message": message})
    return actions
