"""The `name:=value` arguments of each graph.

To add a launch argument:

1. Declare it in `ARGUMENTS` below, under one graph or in a group that several graphs share. `ros2 launch`,
   `wtumi run`, `--show-args` and shell completion all read this table.
2. Read it from `LaunchArguments` where the node that needs it is specified: in `simulation_nodes.py`,
   `hardware_nodes.py`, `command_sources.py` or `graph_builder.py`. If only a real or only a simulated robot takes
   it, list it in `_HARDWARE_ARGUMENTS` or `_SIMULATION_ARGUMENTS` of `graph_builder.py`.
3. If it sets a node parameter, add that parameter to `_GRAPH_PARAMETERS` in `parameter_files.py`. If it selects a
   node, add the condition to the node table of each launch file.
4. Describe it in `docs/reference.md`.

Launch files import this module, so it may import only the standard library.
"""

import dataclasses
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypeVar

from wtumi_core.errors import WtumiError, make_unknown_name_error

NETWORKS = ("loopback", "lan")
_BOOLEAN_CHOICES = ("true", "false")
_BOOLEAN_BY_DIGIT = {"1": "true", "0": "false"}  # Launch conditions also accept these values.

_Number = TypeVar("_Number", int, float)


@dataclasses.dataclass(frozen=True)
class LaunchArgument:
    """The declaration of one `name:=value` argument.

    Attributes:
        default: The value that applies if the argument is omitted.
        description: The text that `--show-args` prints.
        choices: The valid values in lower case, or None if any text is valid.
        is_path: Whether the value can be the path of a file or a directory.
    """

    default: str
    description: str
    choices: tuple[str, ...] | None = None
    is_path: bool = False


def _declare_flag(description: str, default: str = "false") -> LaunchArgument:
    return LaunchArgument(default, description, choices=_BOOLEAN_CHOICES)


def _declare_path(description: str, default: str = "") -> LaunchArgument:
    return LaunchArgument(default, description, is_path=True)


# Every graph has these arguments.
_COMMON_ARGUMENTS = {
    "config": _declare_path("YAML file with the parameters that differ from config/parameters.yaml"),
    "rig": _declare_path("Rig file; by default config/rig.yaml"),
    "namespace": LaunchArgument("", "Namespace of all nodes, topics, services and TF"),
    "network": LaunchArgument("loopback", "Where DDS communicates: on this machine only, or on the LAN", NETWORKS),
}
# Every graph that reads sensors has these, which is all but the planner graph.
_SESSION_ARGUMENTS = {
    "record": _declare_flag("Record the graph's topics to a bag"),
    "bag": _declare_path("Directory of the new bag; by default bags/<graph>_<date>_<time>"),
    "console": _declare_flag("Serve the web console to a browser on this machine"),
    "console_port": LaunchArgument("8080", "Port of the console on 127.0.0.1; if it is in use, the next free one"),
    "devices": _declare_path("Directory of the real pads' configuration and calibrations; by default ~/.config/wtumi"),
    **_COMMON_ARGUMENTS,
}
# Every graph with a simulated or a real robot has these.
_ROBOT_ARGUMENTS = {
    "robot": LaunchArgument("sim", "Robot to control: the simulated G1, or a real G1 with real pads", ("sim", "g1")),
    "interface": LaunchArgument("", "Network interface of the real G1; lo for the mock hardware of `wtumi stand-in`"),
    "domain": LaunchArgument("", "DDS domain of the real G1; by default 0, and 1 on lo"),
    "control": LaunchArgument(
        "arm_sdk",
        "What balances the real G1: its built-in controller, or the lower-body policy",
        ("arm_sdk", "whole_body"),
    ),
    "legs": _declare_flag("The simulated robot stands and walks under the lower-body policy"),
    "legs_weights": _declare_path("ONNX file of the lower-body policy; by default the one from `wtumi fetch`"),
    "legs_file": _declare_path("Configuration file of the lower-body policy; by default config/legs.yaml"),
    "trials": LaunchArgument("10", "Number of automatic simulated trials; with 0, the graph waits for your commands"),
    "seed": LaunchArgument("0", "Seed of the first simulated object; each further object uses the next seed"),
    "hard": _declare_flag("Randomize the simulated objects more widely, and disturb them with external forces"),
    "use_sim_time": _declare_flag("Run every node on the simulator's /clock"),
    "speed": LaunchArgument("1.0", "Simulated seconds per second; a value other than 1 needs use_sim_time"),
    **_SESSION_ARGUMENTS,
}
# The graphs that follow a plan have these: deploy and replay.
_PLAN_FOLLOWING_ARGUMENTS = {
    "admittance": _declare_flag("Correct the plan with force and centroid feedback", default="true"),
    "from_sim": _declare_flag("Allow a policy or a bag from simulation to control a real robot"),
    "unknown_setup": _declare_flag(
        "Allow a policy or a bag that did not record its origin, gains or rig to control a real robot"
    ),
}
_RECORDED_TASK = _declare_path(
    "Task name to record: any name, or to simulate it a built-in task or a task's .py file", default="ball"
)
_SIMULATED_TASK = _declare_path(
    "Simulated task and its admittance gains, built in or a .py file; by default the policy's or the bag's"
)
# The graphs that load a policy have these: deploy and planner.
_POLICY_ARGUMENTS = {
    "policy": _declare_path(
        "Directory from `wtumi train`, or with server from `data export`; by default the task's bundled policy"
    ),
    "task": _SIMULATED_TASK,
    "server": LaunchArgument("", "Address of a served model: ws://HOST:PORT for openpi, http://HOST:PORT for Psi0"),
}

# The arguments of each graph, by the graph's name. A graph's launch file is launch/<name>.launch.py.
ARGUMENTS = {
    "teleop": {
        "operator": LaunchArgument(
            "auto",
            "Source of hand commands: a script, a PICO, the console's mouse control, or your own node; "
            "auto is scripted in simulation and pico on a real robot",
            ("auto", "scripted", "pico", "console", "external"),
        ),
        "task": _RECORDED_TASK,
        "uncalibrated": _declare_flag("Allow real palms without a force calibration, which then report no force"),
        **_ROBOT_ARGUMENTS,
    },
    "human": {"task": _RECORDED_TASK, **_SESSION_ARGUMENTS},
    "planner": {**_POLICY_ARGUMENTS, **_COMMON_ARGUMENTS},
    "deploy": {
        **_POLICY_ARGUMENTS,
        "planner": LaunchArgument(
            "here", "Where the planner node runs: in this graph, or in a planner graph elsewhere", ("here", "elsewhere")
        ),
        "shadow": _declare_flag("Run the policy on the live sensors without commanding the robot"),
        **_PLAN_FOLLOWING_ARGUMENTS,
        **_ROBOT_ARGUMENTS,
        # Teleoperation and `wtumi collect` start at seed 0, so these objects are not in the training data.
        "seed": dataclasses.replace(_ROBOT_ARGUMENTS["seed"], default="1000"),
    },
    "replay": {
        "source": _declare_path("Bag to replay; required"),
        "task": _SIMULATED_TASK,
        "episode": LaunchArgument("", "Episode index, as `data inspect` lists it; by default the first usable episode"),
        "uncorrected": _declare_flag("Replay the measured poses of a human demonstration instead of its labels"),
        "pace": LaunchArgument("1.0", "Fraction of the recorded speed, from 0.05 to 1"),
        **_PLAN_FOLLOWING_ARGUMENTS,
        **_ROBOT_ARGUMENTS,
        "trials": dataclasses.replace(_ROBOT_ARGUMENTS["trials"], default="1"),
        "seed": LaunchArgument("", "Seed of the first simulated object; by default the episode's own, or else 0"),
    },
}


class LaunchArguments(dict[str, str]):
    """The value of every argument of one graph, as text."""

    def __init__(self, mode: str, values: Mapping[str, str]) -> None:
        """Validate `values`, and use the default for each argument that they omit.

        Args:
            mode: The graph's name, a key of `ARGUMENTS`.
            values: The user's values by argument name. Choices are case-insensitive.

        Raises:
            WtumiError: A name is not an argument of the graph, or a value is not one of its choices.
        """
        self._declarations = ARGUMENTS[mode]
        super().__init__((name, declaration.default) for name, declaration in self._declarations.items())
        for name, value in values.items():
            if name not in self:
                raise make_unknown_name_error("argument", name, self)
            self[name] = self._normalize_choice(name, value)

    def is_enabled(self, name: str) -> bool:
        """Return whether the graph has the boolean argument `name` and its value is true."""
        return self.get(name) == "true"

    def get_path(self, name: str) -> Path | None:
        """Return the argument `name` as a path with `~` expanded, or None if it is empty."""
        return Path(self[name]).expanduser() if self[name] else None

    def get_number(self, name: str, number_type: type[_Number], minimum: float, maximum: float) -> _Number:
        """Return the argument `name` as a `number_type` from `minimum` to `maximum`.

        Raises:
            WtumiError: The value is not such a number.
        """
        try:
            number = number_type(self[name])
        except ValueError:
            number = None
        if number is None or not minimum <= number <= maximum:
            expected_type = "an integer" if number_type is int else "a number"
            raise WtumiError(f"{name} is '{self[name]}'; it must be {expected_type} from {minimum} to {maximum}")
        return number

    def require_defaults(self, names: Iterable[str], reason: str) -> None:
        """Reject arguments that would have no effect, unless they have their default values.

        Args:
            names: The arguments to check. Those that the graph does not have are skipped.
            reason: The text that follows `name:=value` in the error message.

        Raises:
            WtumiError: One of the arguments differs from its default.
        """
        for name in names:
            if name in self and self[name] != self._declarations[name].default:
                raise WtumiError(f"{name}:={self[name]} {reason}")

    def _normalize_choice(self, name: str, value: str) -> str:
        choices = self._declarations[name].choices
        if choices is None:
            return value
        if choices == _BOOLEAN_CHOICES:
            value = _BOOLEAN_BY_DIGIT.get(value, value)
        if value.lower() not in choices:
            raise make_unknown_name_error(f"value of {name}", value, choices)
        return value.lower()


def parse_assignments(assignments: Iterable[str]) -> dict[str, str]:
    """Parse `assignments` of the form `name:=value` into values by name.

    Raises:
        WtumiError: An assignment has no `:=`.
    """
    values = {}
    for assignment in assignments:
        name, separator, value = assignment.partition(":=")
        if not separator:
            raise WtumiError(f"'{assignment}' is not of the form name:=value; --show-args lists the names")
        values[name] = value
    return values


def join_namespaces(parent_namespace: str, argument: str) -> str:
    """Resolve the `namespace` argument under the namespace that an including launch file has pushed.

    A parent that pushes its own `namespace` argument also forwards that argument, so it is not appended twice.

    Args:
        parent_namespace: The pushed namespace, or `/` if there is none.
        argument: The value of the `namespace` argument, which may be absolute, relative or empty.

    Returns:
        The graph's absolute namespace.
    """
    base = parent_namespace.rstrip("/")
    if argument.startswith("/") and base and not base.endswith(argument.rstrip("/")):
        return argument
    relative = argument.strip("/")
    if not relative or base.endswith(f"/{relative}"):
        return base or "/"
    return f"{base}/{relative}"
