"""Evaluates the robot's state and its services' replies against the safety limits."""

import math

import numpy as np

from wtumi_core import names
from wtumi_core.signals import Array
from wtumi_g1.safety.arm_service import ArmServiceMonitor
from wtumi_g1.safety.battery import BatteryMonitor
from wtumi_g1.settings import G1Settings
from wtumi_g1.unitree import fsm, lowlevel, network

COMPETING_PUBLISHER_TIMEOUT_S = 1.0  # another publisher counts as active for this long after its last command
LOCKED_WAIST_MODE_MACHINES = (3, 6, 12, 14, 16)  # these builds have no waist roll or pitch motor
REMOTE_EMERGENCY = "remote"  # the key of the remote's stop button in `find_emergencies`
_MAX_REPLY_AGE_S = 2.0
_PASSIVE_FSM_STATES = (fsm.ZERO_TORQUE, fsm.DAMPING)
_LOCKED_WAIST_MOTORS = [names.JOINTS.index("waist_roll_joint"), names.JOINTS.index("waist_pitch_joint")]


class SafetyMonitor:
    """Checks a robot that runs its own controller, and whose arms are commanded through `rt/arm_sdk`.

    It reports three levels. An emergency latches a stop, a problem prevents a motion from beginning, and a warning
    is only displayed. Every emergency is also a problem. A method that returns a reason returns an empty string if
    there is none. Every `now` argument is in seconds on a monotonic clock.

    Attributes:
        command_topic: The DDS topic for motor commands, on which no other program may publish.
        state: The latest valid message of `lowlevel.STATE_DTYPE`, or None before the first.
        fsm_state: The state of the robot's own controller, or None before its first reply.
        battery: The checks of the battery's charge.
        arm_service: The check of Unitree's arm service, or None where that service cannot move the arms.
    """

    command_topic = network.ARM_COMMAND_TOPIC

    def __init__(self, settings: G1Settings, state_timeout: float) -> None:
        """Create a monitor with the limits in `settings`, for which a state is stale after `state_timeout` (s)."""
        self.state: Array | None = None
        self.fsm_state: int | None = None
        self.battery = BatteryMonitor(settings)
        self.arm_service: ArmServiceMonitor | None = ArmServiceMonitor(settings.allow_arm_service)
        self._settings = settings
        self._state_timeout = state_timeout
        self._invalid_state_count = 0
        self._controller_name = ""  # of the robot's own controller; empty in debug mode
        self._last_state_time = -math.inf
        self._last_repeated_tick_time = -math.inf
        self._last_competing_command_time = -math.inf
        self._last_valid_reply_times = {network.GET_FSM_API_ID: -math.inf, network.CHECK_MODE_API_ID: -math.inf}
        self._last_reply_codes: dict[int, int] = {}  # by API

    @property
    def is_passive(self) -> bool:
        """Whether the robot's own controller is in damping or zero-torque mode."""
        return self.fsm_state in _PASSIVE_FSM_STATES

    @property
    def is_stop_pressed(self) -> bool:
        """Whether the remote's stop button, Select, is pressed."""
        byte_index, bit_mask = lowlevel.STOP_BUTTON
        return self.state is not None and bool(self.state["wireless_remote"][byte_index] & bit_mask)

    def update_state(self, now: float, state: Array) -> bool:
        """Return whether `state` is valid and has a new `tick`, and if so store it with its arrival time `now`."""
        if not self._is_valid_state(state):
            self._invalid_state_count += 1
            return False
        if self.state is not None and state["tick"] == self.state["tick"]:
            self._last_repeated_tick_time = now
            return False
        if self.is_state_stale(now):
            self.battery.restart_timeout(now)
        self.state = state
        self._last_state_time = now
        return True

    def handle_reply(self, now: float, api_id: int, code: int, data: dict[str, object]) -> None:
        """Store a reply of the locomotion service or of the motion switcher.

        Args:
            now: The time of arrival.
            api_id: The API that was called.
            code: Unitree's status code, which is 0 on success.
            data: The reply's JSON object.
        """
        self._last_reply_codes[api_id] = code
        if code != 0:
            return
        if api_id == network.GET_FSM_API_ID:
            fsm_state = data.get("data")
            if isinstance(fsm_state, int):
                self.fsm_state = fsm_state
                self._last_valid_reply_times[api_id] = now
        elif api_id == network.CHECK_MODE_API_ID:
            self._controller_name = str(data.get("name", ""))
            self._last_valid_reply_times[api_id] = now

    def record_competing_publisher(self, now: float) -> None:
        """Record that another program wrote to `command_topic` at `now`."""
        self._last_competing_command_time = now

    def is_state_stale(self, now: float) -> bool:
        """Return whether the latest valid state is too old to act on at `now`."""
        return now - self._last_state_time > self._state_timeout

    def find_emergencies(self, now: float) -> dict[str, str]:
        """Return the reason of every condition that latches a stop at `now`, by a key that identifies the condition."""
        if self.state is None:
            return {}
        emergencies = self._find_robot_emergencies(now)
        if reason := self.battery.get_low_reason():
            emergencies["battery low"] = reason
        # This uses the time of the last state, so that an outage of the whole link is not attributed to the battery.
        if reason := self.battery.get_timeout_reason(self._last_state_time):
            emergencies["battery unknown"] = reason
        return emergencies

    def get_problem(self, now: float) -> str:
        """Return the reason why no motion may begin at `now`."""
        problem = self.get_robot_problem(now) or self.battery.get_problem(now)
        if not problem and self.arm_service:
            return self.arm_service.get_problem(now)
        return problem

    def get_robot_problem(self, now: float) -> str:
        """Return the reason why no motion may begin at `now`, without the checks of `battery` and `arm_service`."""
        if self.state is None or self.is_state_stale(now):
            return self._describe_missing_state(now)
        mode_machine = int(self.state["mode_machine"])
        if mode_machine not in self._settings.mode_machines:
            return f"the robot's mode_machine is {mode_machine}, not one of the 29-joint builds in mode_machines"
        if problem := self._get_mode_problem(now, mode_machine):
            return problem
        return next(iter(self._find_robot_emergencies(now).values()), "")

    def get_warnings(self, is_walking: bool) -> list[str]:
        """Return the conditions that block no arm motion. `is_walking` is whether a velocity is being commanded."""
        warnings = [fsm.get_balance_warning(self.fsm_state), self.battery.get_warning()]
        # With a free waist, walking by the remote's sticks is a hazard too.
        if is_walking or self.fsm_state == fsm.REGULAR_FREE_WAIST:
            warnings.append(self.get_walking_problem())
        if self.arm_service:
            warnings.append(self.arm_service.get_warning())
        return [warning for warning in warnings if warning]

    def get_walking_problem(self) -> str:
        """Return the reason why a velocity command has no effect.

        The FSM state is checked as well as the reply, since some firmware reports success without walking.
        """
        if self.fsm_state not in self._settings.walking_states:
            return fsm.format_walking_refusal(self.fsm_state)
        code = self._last_reply_codes.get(network.SET_VELOCITY_API_ID)
        return f"the last velocity was refused with code {code}" if code else ""

    def _find_robot_emergencies(self, now: float) -> dict[str, str]:
        settings = self._settings
        reasons = {REMOTE_EMERGENCY: self._get_stop_button_reason()}
        for index, reason in self._find_motor_faults().items():
            reasons[f"fault {index}"] = reason
        for index, reason in self._find_overheated_motors(settings.max_temperature).items():
            reasons[f"temperature {index}"] = reason
        reasons["tilt"] = self._get_tilt_reason(settings.max_tilt)
        reasons["competing publisher"] = self._get_competing_publisher_reason(now)
        if self.fsm_state is not None and self.fsm_state not in settings.standing_states:
            reasons[f"fsm {self.fsm_state}"] = fsm.format_arm_refusal(self.fsm_state)
        return {key: reason for key, reason in reasons.items() if reason}

    def _is_valid_state(self, state: Array) -> bool:
        return bool(state["crc"] == lowlevel.compute_crc(state) and np.isfinite(state["motor_state"]["q"]).all())

    def _get_mode_problem(self, now: float, mode_machine: int) -> str:
        """Return the reason why the robot's mode does not allow commands on `command_topic`."""
        if now - self._last_valid_reply_times[network.CHECK_MODE_API_ID] > _MAX_REPLY_AGE_S:
            return self._describe_missing_reply(network.CHECK_MODE_API_ID, network.MOTION_SWITCHER_SERVICE)
        if not self._controller_name:
            return (
                f"the robot's own controller is off (debug mode), and {self.command_topic} needs it; restart the robot"
            )
        if now - self._last_valid_reply_times[network.GET_FSM_API_ID] > _MAX_REPLY_AGE_S:
            reason = self._describe_missing_reply(network.GET_FSM_API_ID, self._settings.loco_service)
            return f"{reason}; loco_service must be sport or loco"
        return ""

    def _get_stop_button_reason(self) -> str:
        return "Select was pressed on the remote" if self.is_stop_pressed else ""

    def _get_competing_publisher_reason(self, now: float) -> str:
        if now - self._last_competing_command_time < COMPETING_PUBLISHER_TIMEOUT_S:
            return f"another program sends {self.command_topic}; stop that program"
        return ""

    def _get_tilt_reason(self, max_tilt: float) -> str:
        assert self.state is not None
        x, y, _, _ = lowlevel.get_pelvis_quat_xyzw(self.state)
        tilt = 2 * math.asin(min(math.hypot(x, y), 1))
        if tilt > max_tilt:
            return f"the pelvis is tilted by {math.degrees(tilt):.0f} degrees (limit {math.degrees(max_tilt):.0f})"
        return ""

    def _find_motor_faults(self) -> dict[int, str]:
        """Return a reason for each motor that reports a fault, by its index."""
        assert self.state is not None
        codes = self.state["motor_state"]["motorstate"][lowlevel.JOINT_MOTORS].copy()
        if self.state["mode_machine"] in LOCKED_WAIST_MODE_MACHINES:
            codes[_LOCKED_WAIST_MOTORS] = 0
        return {int(index): f"{names.JOINTS[index]} reports fault {codes[index]:#x}" for index in np.flatnonzero(codes)}

    def _find_overheated_motors(self, limits: tuple[int, ...]) -> dict[int, str]:
        """Return a reason for each motor whose casing or winding has reached its entry in `limits`, by its index."""
        assert self.state is not None
        temperatures = self.state["motor_state"]["temperature"][lowlevel.JOINT_MOTORS]
        reasons = {}
        for index in np.flatnonzero((temperatures >= limits).any(axis=1)):
            casing, winding = temperatures[index]
            reasons[int(index)] = (
                f"{names.JOINTS[index]} is hot: casing {casing} C, winding {winding} C "
                f"(limits {limits[0]} and {limits[1]} C)"
            )
        return reasons

    def _describe_missing_state(self, now: float) -> str:
        if self.state is not None and now - self._last_repeated_tick_time <= self._state_timeout:
            cause = f"its tick is stuck at {self.state['tick']}, so restart the robot"
        elif self._invalid_state_count:
            cause = f"{self._invalid_state_count} had a wrong CRC or an invalid number"
        else:
            cause = "check the cable and the interface"
        return f"no valid {network.STATE_TOPIC} arrives; {cause}"

    def _describe_missing_reply(self, api_id: int, service_name: str) -> str:
        if code := self._last_reply_codes.get(api_id):
            return f"service {service_name} answers with code {code}"
        return f"service {service_name} does not answer (code 3102 or 3104 in Unitree's SDK)"
