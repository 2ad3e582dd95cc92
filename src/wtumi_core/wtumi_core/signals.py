"""The data types that pass between the components of the stack. None depends on ROS.

Times are in seconds. A pose is (x, y, z, qx, qy, qz, qw) of a palm in `torso_link`. An axis of length 2 is
(left, right). Task files import `Array` from this module, so its path is public.
"""

import dataclasses
import enum
import json
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import numpy.typing as npt

Array: TypeAlias = npt.NDArray[Any]

PLAN_PERIOD_S = 0.02  # The planner and its training data run at 50 Hz.
MAX_GAP_S = 0.1  # No stream is interpolated or held across a longer gap.
CONTACT_FORCE_N = 0.5  # The paper's threshold for a hand in contact.
VELOCITY_FIELDS = ("vx", "vy", "yaw_rate")  # The base velocity, in m/s and rad/s.
_MAX_REASON_CHARACTERS = 500
_STAMP_TOLERANCE_S = 1e-3


class Contact(NamedTuple):
    """A palm's calibrated reading.

    Attributes:
        force: The normal force, in N.
        centroid: The contact center (x, y) in the pad's frame, in m. It is zero without contact.
    """

    force: float
    centroid: tuple[float, float]


class Plan(NamedTuple):
    """Hand targets, forces and base velocities for the steps that follow an observation.

    Attributes:
        stamp: The time of the observation, in s.
        poses: (steps, 2, 7) hand targets.
        forces: (steps, 2) normal forces in N, or None if the model predicts none.
        velocities: (steps, 3) forward, lateral and yaw velocity of the pelvis in m/s and rad/s, or None if the
            robot is not to walk.
    """

    stamp: float
    poses: Array
    forces: Array | None
    velocities: Array | None = None

    @property
    def times(self) -> Array:
        """The (steps,) times at which the steps are due, in s."""
        return self.stamp + PLAN_PERIOD_S * np.arange(1, len(self.poses) + 1)


class JointCommand(NamedTuple):
    """A command for the motors of the arms or the lower body, which apply kp (position - q) - kd dq + torque.

    Attributes:
        position: (joints,) target positions, in rad.
        kp: (joints,) stiffness, in N m/rad.
        kd: (joints,) damping, in N m s/rad.
        torque: (joints,) feedforward torques, in N m.
    """

    position: Array
    kp: Array
    kd: Array
    torque: Array


class FaultReport(NamedTuple):
    """A message on `control/fault`, which makes the arms hold.

    Attributes:
        reason: The description of the fault.
        allows_release: Whether a release or a ramp may continue. Neither needs a pad, a plan or an operator.
    """

    reason: str
    allows_release: bool = False

    @classmethod
    def parse(cls, text: str) -> "FaultReport":
        """Parse `text` as a JSON object with a `reason`. Any other text is itself the reason, so this never fails."""
        try:
            content = json.loads(text)
            reason = str(content["reason"])
            allows_release = content.get("allows_release") is True
        except (ValueError, TypeError, KeyError, RecursionError):
            reason = text
            allows_release = False
        characters = (character if character.isprintable() else " " for character in reason[:_MAX_REASON_CHARACTERS])
        return cls("".join(characters).strip() or "a fault was reported with no reason", allows_release)


class State(enum.StrEnum):
    """States of the joint controller."""

    DISABLED = "disabled"
    RAMPING = "ramping"
    HOLDING = "holding"
    OPENING = "opening"
    READY = "ready"
    GRASPING = "grasping"
    GRASPED = "grasped"
    ACTIVE = "active"
    RELEASING = "releasing"
    STOPPED = "stopped"


AUTOMATIC_MOTION_STATES = (State.OPENING, State.GRASPING, State.RELEASING)  # Motions that end without a command.
MOVING_STATES = (State.ACTIVE, *AUTOMATIC_MOTION_STATES)
TRANSIENT_STATES = (State.RAMPING, *AUTOMATIC_MOTION_STATES)  # States that end without a command.


@dataclasses.dataclass(frozen=True)
class ControlStatus:
    """The joint controller's status, as published on `control/state`.

    Attributes:
        state: A value of `State`.
        reason: Why the state was entered.
        stamp: When the state was entered, in s.
        fault: Whether a safety check caused the transition, rather than the operator.
        gripping: Whether the arms may carry a load.
        target: The (2, 7) hand targets at `stamp`, if any.
        enabled: Whether the joint controller has control of the arms, or is ramping up to it.
    """

    state: str = State.DISABLED
    reason: str = "not enabled"
    stamp: float = 0.0
    fault: bool = False
    gripping: bool = False
    target: list[list[float]] | None = None
    enabled: bool = False


def was_active_at(status: ControlStatus, stamp: float) -> bool:
    """Return whether `status` is active, and began no later than `stamp` (s)."""
    return status.state == State.ACTIVE and stamp >= status.stamp - _STAMP_TOLERANCE_S


@dataclasses.dataclass(frozen=True)
class RobotStatus:
    """The status of the real or simulated robot's driver, as published on `robot/state`.

    Attributes:
        stamp: The time of the status, in s.
        weight: The driver's fraction of the control of the arms. The robot's own controller has the rest.
        held: The 14 joint targets that the driver keeps while it follows no commands, in rad.
        gripping: Whether the arms may carry a load.
        reason: Why the driver last stopped following commands.
        stops: The number of events that latched a stop. It is a counter so that a lost message loses no event.
        problem: Why no motion may begin, or an empty string.
    """

    stamp: float = 0.0
    weight: float = 0.0
    held: list[float] | None = None
    gripping: bool = False
    reason: str = ""
    stops: int = 0
    problem: str = ""
