"""Errors that are shown to the user as one message, without a traceback.

`wtumi_core.executables` imports this module, so it must depend on the standard library only.
"""

import difflib
import sys
from collections.abc import Iterable

ROSDEP_COMMAND = "rosdep install --from-paths src --ignore-src -y"
_ROS_MODULE_SUFFIXES = ("rclpy", "_msgs", "_interfaces", "_srvs")


class WtumiError(Exception):
    """An error that the user can correct. The message names the cause and the next step."""


class CommandRejectedError(WtumiError):
    """An operator's command is unsafe or not applicable in the current state."""


class ResumableInterrupt(KeyboardInterrupt):
    """Ctrl-C, raised after the work so far has been saved. The message says how to continue."""


def make_unknown_name_error(category: str, name: object, valid_names: Iterable[str]) -> WtumiError:
    """Create the error for a name that does not exist.

    Args:
        category: What the name denotes, such as "key" or "task".
        name: The unknown name.
        valid_names: The names that exist.

    Returns:
        An error that suggests the closest valid name, or lists all of them if none is close.
    """
    choices = list(valid_names)
    matches = difflib.get_close_matches(str(name), choices, n=1)
    hint = f"did you mean '{matches[0]}'?" if matches else f"choose from {', '.join(choices)}"
    return WtumiError(f"unknown {category} '{name}'; {hint}")


def is_ros_module(name: str) -> bool:
    """Return whether the Python module `name` is part of ROS 2."""
    return name.partition(".")[0].endswith(_ROS_MODULE_SUFFIXES)


def describe_missing_module(name: str) -> str:
    """Return one line with the command that installs the module `name`, for a workspace on an installed ROS 2."""
    if is_ros_module(name):
        return f"ROS 2 lacks {name}; in the checkout, run: {ROSDEP_COMMAND}"
    return f"{sys.executable} lacks {name}; in the checkout, with ROS 2 sourced, run: make setup"
