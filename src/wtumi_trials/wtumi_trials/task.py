"""Simulated tasks: an object, a success criterion, and the motion of each scripted demonstrator."""

import dataclasses
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

from wtumi_admittance.settings import AdmittanceSettings
from wtumi_core.errors import WtumiError, make_unknown_name_error
from wtumi_core.settings import check_keys
from wtumi_force.calibration import MAX_FORCE_N
from wtumi_planner.config import PAD_CHOICES
from wtumi_sim.objects import ObjectSpec
from wtumi_sim.task_loader import run_task_file
from wtumi_sim.truth import Truth
from wtumi_trials.motion import Motion

BUILT_IN_TASKS = ("ball", "pillow", "bucket", "beam", "table")
_BUILT_IN_TASK_DIRECTORY = Path(__file__).with_name("tasks")
_MIN_TOUCH_FORCE_N = 0.1
_MAX_DURATION_S = 120.0


@dataclasses.dataclass(frozen=True)
class Rule:
    """A success criterion on the ground truth at the end of a trial.

    Attributes:
        max_sag_mm: The object must have sunk by less than this.
        min_pads: It must touch at least this many pads.
        min_rotation_deg: It must have rotated by at least this angle.
        max_lead_m: A partner's offset from their nominal position must never have exceeded this.
        min_followed_m: The carrier must have followed a partner for at least this distance.
    """

    max_sag_mm: float = 60.0
    min_pads: int = 2
    min_rotation_deg: float = -math.inf
    max_lead_m: float = math.inf
    min_followed_m: float = -math.inf

    def __call__(self, truth: Truth) -> str:
        """Return the reason why a trial that ends in the state `truth` failed, or "" if it succeeded."""
        if truth.worst_lead_m > self.max_lead_m:
            return f"fell {truth.worst_lead_m:.2f} m out of step with the partner"
        if truth.sag_mm >= self.max_sag_mm:
            return f"sank {truth.sag_mm:.0f} mm"
        if truth.rotation_deg < self.min_rotation_deg:
            return f"turned only {truth.rotation_deg:.0f} degrees"
        if truth.followed_m < self.min_followed_m:
            return f"followed for only {truth.followed_m:.2f} m"
        pad_count = count_touching_pads(truth)
        if pad_count < self.min_pads:
            return f"touches {pad_count} pads"
        return ""


def count_touching_pads(truth: Truth) -> int:
    """Count the pads in `truth` on which the object presses with more than 0.1 N."""
    return sum(1 for _, _, force in truth.touches.values() if force > _MIN_TOUCH_FORCE_N)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Task:
    """A simulated task. A task file assigns one to `TASK`.

    Send a task to another process with cloudpickle. The standard pickler cannot serialize the functions of a task file.

    Attributes:
        thing: The object, a `Rigid` or a `Soft`.
        rule: A `Rule`, or another function from a trial's last `Truth` to the reason for failure, or to "".
        teleoperator: The motion of the scripted teleoperator.
        human: The motion of the scripted person.
        duration: Length of a trial, in s, at most 120.
        pads: The pads that give the planner's left and right tactile images: "palms" or "forearms".
        grasp_force: Force of the initial grasp, in N, at the teleoperator's first poses. With None, the joint node's
            parameters give both the force and the poses.
        admittance: The admittance parameters that differ from the defaults.
        path: The task's file, which `load_task` sets.
    """

    thing: ObjectSpec
    rule: Callable[[Truth], str]
    teleoperator: Motion
    human: Motion
    duration: float = 15.0
    pads: str = "palms"
    grasp_force: float | None = None
    admittance: dict[str, float] = dataclasses.field(default_factory=dict)
    path: Path = Path()

    def __post_init__(self) -> None:
        if self.pads not in PAD_CHOICES:
            raise make_unknown_name_error("pads", self.pads, PAD_CHOICES)
        if not 0 < self.duration <= _MAX_DURATION_S:
            raise WtumiError(f"duration is {self.duration}; it must be above 0 and at most {_MAX_DURATION_S:.0f} s")
        if self.grasp_force is not None and not 0 < self.grasp_force <= MAX_FORCE_N:
            raise WtumiError(f"grasp_force is {self.grasp_force}; it must be above 0 and at most {MAX_FORCE_N:.0f} N")
        if isinstance(self.rule, type):
            raise WtumiError(f"rule must be {self.rule.__name__}(...), not the class itself")
        check_keys(self.admittance, list(AdmittanceSettings.get_specs()), required=[])
        if not isinstance(self.thing, ObjectSpec):
            raise WtumiError(f"thing has the type {type(self.thing).__name__}; it must be a Rigid or a Soft")
        for name, motion in (("teleoperator", self.teleoperator), ("human", self.human)):
            if not isinstance(motion, Motion):
                raise WtumiError(f"{name} has the type {type(motion).__name__}; it must be a Motion")

    @property
    def name(self) -> str:
        """The name in recordings and policies. The name of a user's task file includes its `.py` suffix."""
        # On a cluster's worker, `path` is in the client's installation, which can have another prefix.
        is_built_in = self.path.parent.parts[-2:] == _BUILT_IN_TASK_DIRECTORY.parts[-2:]
        return self.path.stem if is_built_in else self.path.name

    @property
    def session_metadata(self) -> dict[str, Any]:
        """The task's entries in the session message of a simulated recording."""
        return {"task": self.name, "pads": self.pads, "walks": self.walks, "admittance": self.admittance}

    @property
    def walks(self) -> bool:
        """Whether the robot or person must walk, which is the case if the object has a partner."""
        return self.thing.partner is not None

    def format_result(self, result: dict[str, Any]) -> str:
        """Describe what a trial achieved, from the `followed_m` or `rotation_deg` of its `result`."""
        if self.walks:
            return f"followed its partner with the {self.path.stem} for {result['followed_m']:.1f} m"
        return f"turned the {self.path.stem} {result['rotation_deg']:.0f} degrees"


def is_simulated_task(name: str) -> bool:
    """Return whether `name` is a built-in task or a task file. Any other name denotes a task on the real robot."""
    return name.lower() in BUILT_IN_TASKS or name.lower().endswith(".py")


def load_task(name: str) -> Task:
    """Load a simulated task.

    Args:
        name: One of `BUILT_IN_TASKS`, in any letter case, or the path of a task file, which is executed.

    Returns:
        The file's `TASK`, with `path` set.

    Raises:
        WtumiError: If the name is unknown, or the file is missing, raises an exception or sets no valid `TASK`.
    """
    if not is_simulated_task(name):
        raise make_unknown_name_error("task", name, (*BUILT_IN_TASKS, "a .py file"))
    if name.lower() in BUILT_IN_TASKS:
        path = _BUILT_IN_TASK_DIRECTORY / f"{name.lower()}.py"
    else:
        path = Path(name).expanduser().absolute()
    task = run_task_file(path)
    if not isinstance(task, Task):
        raise WtumiError(f"{path} must set TASK = Task(...); docs/tasks.md has an example")
    return dataclasses.replace(task, path=path)


def resolve_task(requested_name: str | None, recorded_name: str) -> Task:
    """Choose the task on which to simulate a policy or a recording.

    Args:
        requested_name: The task that the user specified, if any, which takes precedence.
        recorded_name: The task name in the policy or the bag. The name of a real task selects the ball.

    Returns:
        The loaded task.

    Raises:
        WtumiError: If only `recorded_name` is available and it names a task file, or the task cannot be loaded.
    """
    if requested_name:
        return load_task(requested_name)
    if recorded_name.lower().endswith(".py"):  # A name from a bag or a policy must never cause a file to be executed.
        raise WtumiError(
            f"the policy or bag was made with the task file {recorded_name}; name it with --task, or with task:="
        )
    return load_task(recorded_name if is_simulated_task(recorded_name) else "ball")
