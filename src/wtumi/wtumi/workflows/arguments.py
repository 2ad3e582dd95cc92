"""The ranges, choices and defaults that the command line and the Python API share, and checks of arguments.

`wtumi --help` imports this module, so it needs only the standard library.
"""

import dataclasses
import numbers
import os
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Generic, TypeAlias, TypeVar

from wtumi_core.errors import WtumiError, make_unknown_name_error

StrPath: TypeAlias = str | os.PathLike[str]
Number = TypeVar("Number", int, float)


@dataclasses.dataclass(frozen=True)
class NumberRange(Generic[Number]):
    """A closed interval of integers or of floats."""

    number_type: type[Number]
    minimum: Number
    maximum: Number

    @property
    def type_name(self) -> str:
        """The word for the type in error messages."""
        return "integer" if self.number_type is int else "number"

    def validate(self, name: str, value: Number) -> Number:
        """Return `value` as a built-in number, or raise a `WtumiError` that names the parameter `name`."""
        abstract_type = numbers.Integral if self.number_type is int else numbers.Real
        has_valid_type = isinstance(value, abstract_type) and not isinstance(value, bool)
        if not has_valid_type or not self.minimum <= value <= self.maximum:
            raise WtumiError(
                f"{name} is {value!r}; it must be {'an' if self.number_type is int else 'a'} {self.type_name} "
                f"from {self.minimum} to {self.maximum}"
            )
        return self.number_type(value)

    def validate_optional(self, name: str, value: Number | None) -> Number | None:
        """Return None for a `value` of None, and otherwise do as `validate` does for the parameter `name`."""
        return None if value is None else self.validate(name, value)


COUNT_RANGE = NumberRange(int, 1, 100_000)
SEED_RANGE = NumberRange(int, 0, 2**31 - 1)
EPISODE_INDEX_RANGE = NumberRange(int, 0, 2**31 - 1)
WORKER_COUNT_RANGE = NumberRange(int, 1, 1024)
TRAINING_STEP_RANGE = NumberRange(int, 1, 10**7)
FLOW_STEP_RANGE = NumberRange(int, 1, 100)
DDS_DOMAIN_RANGE = NumberRange(int, 0, 232)
PLAN_DELAY_RANGE_S = NumberRange(float, 0, 1)
WALK_SPEED_RANGE_MPS = NumberRange(float, -0.5, 0.5)
CONSTANT_OFFSET_RANGE_M = NumberRange(float, 0, 0.1)

DEMONSTRATION_MODES = ("teleop", "human")
ANNOTATIONS = ("bad", "good", "success", "failure", "none")
# The planner defines the next five too, in modules that are too slow to import for `wtumi --help`.
PRESET_NAMES = ("small", "quick", "paper")
BACKBONES = ("fmt", "dit")
PAD_SETS = ("palms", "forearms")
TRAINING_PRECISIONS = ("auto", "fp32", "bf16")
INFERENCE_PRECISIONS = ("fp32", "int8")

DEFAULT_TASK = "ball"
DEFAULT_EPISODE_COUNT = 60
DEFAULT_TRIAL_COUNT = 25
DEFAULT_EVALUATION_SEED = 1000  # Collection starts at seed 0, so these objects are not in the training data.


def check_choice(name: str, value: str, choices: Collection[str]) -> None:
    """Raise a `WtumiError` that names the parameter `name` if `value` is not one of `choices`."""
    if value not in choices:
        raise make_unknown_name_error(name, value, choices)


def check_optional_choice(name: str, value: str | None, choices: Collection[str]) -> None:
    """Accept a `value` of None, and otherwise do as `check_choice` does with `name` and `choices`."""
    if value is not None:
        check_choice(name, value, choices)


def to_path(path: StrPath) -> Path:
    """Convert `path` to a `Path`, and expand a leading `~`."""
    return Path(path).expanduser()


def to_optional_path(path: StrPath | None) -> Path | None:
    """Return None for a `path` of None, and otherwise convert it with `to_path`."""
    return None if path is None else to_path(path)


def to_bag_paths(bags: StrPath | Iterable[StrPath]) -> list[Path]:
    """Convert one path or several in `bags` to a list, or raise a `WtumiError` if there is none."""
    if isinstance(bags, str | os.PathLike):
        return [to_path(bags)]
    paths = [to_path(bag) for bag in bags]
    if not paths:
        raise WtumiError("bags is empty; give the path of at least one bag")
    return paths


def to_task_name(task: StrPath | None) -> str | None:
    """Convert `task`, which is a built-in task's name or a task file's path, to a string."""
    return None if task is None else os.fspath(task)
