"""The conditions under which the state machine accepts each control service."""

from wtumi_core.errors import CommandRejectedError
from wtumi_core.signals import MOVING_STATES, ControlStatus, RobotStatus, State

IDLE_STATES = (State.HOLDING, State.READY, State.GRASPED)  # The arms are enabled and at rest.
_ALLOWED_STATES: dict[str, tuple[State, ...]] = {
    "enable": (State.DISABLED,),
    "ready": IDLE_STATES,
    "grasp": IDLE_STATES,
    "start": IDLE_STATES,
    "hold": (*IDLE_STATES, *MOVING_STATES, State.RAMPING),
    "release": (*IDLE_STATES, State.ACTIVE, State.GRASPING),
    "stop": tuple(State),
    "reset": (State.STOPPED,),
    "disable": (*IDLE_STATES, State.DISABLED),
}
_HINTS = dict.fromkeys(MOVING_STATES, "hold first") | {
    State.DISABLED: "enable first",
    State.RAMPING: "wait for it to end",
    State.STOPPED: "reset first",
}


def check_preconditions(
    service: str,
    status: ControlStatus,
    robot: RobotStatus,
    *,
    is_grasp_path_in_workspace: bool,
    has_pad_forces: bool,
    is_required_grasp_missing: bool,
) -> None:
    """Check that a control service may run now.

    Args:
        service: One of `names.CONTROL_SERVICES`.
        status: The state machine's current status.
        robot: The driver's latest report.
        is_grasp_path_in_workspace: Whether `ready` and `grasp` would stay in the workspace.
        has_pad_forces: Whether both palms have a recent calibrated force.
        is_required_grasp_missing: Whether `start` requires a successful grasp, and there is none.

    Raises:
        CommandRejectedError: With the first precondition that is not met.
    """
    state = State(status.state)
    if state not in _ALLOWED_STATES[service]:
        raise CommandRejectedError(f"cannot {service} while {state}; {_HINTS.get(state, 'it is not needed')}")
    # A load must be releasable with a hot motor. After a restart that takes `enable`, which at weight 1 is no motion.
    starts_motion = service in ("ready", "grasp", "start") or (service == "enable" and robot.weight < 1)
    if starts_motion and robot.problem:
        raise CommandRejectedError(f"cannot {service}: {robot.problem}")
    if service in ("ready", "grasp") and not is_grasp_path_in_workspace:
        raise CommandRejectedError(f"cannot {service}: the path through grasp_poses lies outside the workspace")
    if service in ("ready", "grasp", "start", "release") and robot.held is not None:
        raise CommandRejectedError(f"cannot {service} while the driver holds by itself: {robot.reason}")
    if service in ("ready", "grasp", "disable") and status.gripping:
        raise CommandRejectedError(f"cannot {service}: the arms may carry a load; release first")
    if service == "grasp" and not has_pad_forces:
        raise CommandRejectedError("cannot grasp: no calibrated force from both palms")
    if service == "start" and is_required_grasp_missing:
        hint = "release, and grasp first" if status.gripping else "grasp first"
        raise CommandRejectedError(f"cannot start: the policy begins from a grasp; {hint}")
