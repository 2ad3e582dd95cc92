"""The finite-state machine (FSM) of the G1's own controller, and the remote's buttons that select its states."""

ZERO_TORQUE = 0
DAMPING = 1
SQUAT = 2
SIT = 3
LOCKED_STANDING = 4
REGULAR = 500
REGULAR_FREE_WAIST = 501
RUN_STATES = (801, 802)  # the number depends on the firmware
_STATE_NAMES = {
    ZERO_TORQUE: "zero torque",
    DAMPING: "damping",
    SQUAT: "squat",
    SIT: "sit",
    LOCKED_STANDING: "locked standing",
    REGULAR: "regular mode",
    REGULAR_FREE_WAIST: "regular mode with a 3-joint waist",
    **dict.fromkeys(RUN_STATES, "run mode"),
}
DAMPING_BUTTONS = "L2+B (damping: the robot collapses unless it hangs)"
_REGULAR_MODE_BUTTONS = "R1+X (1-joint waist) or R1+Y (3-joint waist)"


def format_state(state: int | None) -> str:
    """Format the number of `state`, with its name if it has one."""
    if state is not None and state in _STATE_NAMES:
        return f"FSM state {state} ({_STATE_NAMES[state]})"
    return f"FSM state {state}"


def format_arm_refusal(state: int) -> str:
    """Format the message for a `state` that is not in `standing_states`."""
    return (
        f"the robot is in {format_state(state)}, which is not in standing_states; "
        f"hoist it, and on the remote press {DAMPING_BUTTONS}, L2+Up, then {_REGULAR_MODE_BUTTONS}"
    )


def format_walking_refusal(state: int | None) -> str:
    """Format the message for a `state` that is not in `walking_states`."""
    if state == REGULAR_FREE_WAIST:
        return (
            f"the robot does not walk in {format_state(state)}, where walking with held arms is reported to be "
            "unstable, so leave the remote's sticks alone too; lock the waist and use R1+X, or add to walking_states"
        )
    return f"the robot does not walk in {format_state(state)}; select R1+X on the remote, or add to walking_states"


def get_balance_warning(state: int | None) -> str:
    """Return a warning if the robot's own controller does not balance it in `state`, or else an empty string."""
    if state not in (SQUAT, SIT, LOCKED_STANDING):
        return ""
    return (
        f"the robot does not balance in {format_state(state)}; keep it hanging on the hoist, "
        f"or from locked standing lower it and press {_REGULAR_MODE_BUTTONS}"
    )
