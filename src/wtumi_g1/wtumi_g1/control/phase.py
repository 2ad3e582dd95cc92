"""The phases of whole-body control."""

import dataclasses
import enum


class Phase(enum.StrEnum):
    """What whole-body control commands, in the order in which an operator starts the robot."""

    OFF = "off"  # no command is sent
    DAMPING = "damping"  # the joints are passive
    RISING = "rising"  # the joints move to the stance
    STANDING = "standing"  # the joints hold the stance, which does not balance the robot
    BALANCING = "balancing"  # the lower-body policy commands the legs and the waist


PASSIVE_PHASES = (Phase.OFF, Phase.DAMPING)


@dataclasses.dataclass(frozen=True)
class BodyStatus:
    """The message on `robot/body`.

    Attributes:
        phase: A value of `Phase`.
        reason: Why that phase was entered.
    """

    phase: str = Phase.OFF
    reason: str = "nothing has been sent"
