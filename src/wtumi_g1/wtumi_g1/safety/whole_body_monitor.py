"""The safety checks for whole-body control, where the robot's own controller is off."""

import math

import numpy as np

from wtumi_core import names
from wtumi_core.signals import Array
from wtumi_g1.safety.monitor import COMPETING_PUBLISHER_TIMEOUT_S, LOCKED_WAIST_MODE_MACHINES, SafetyMonitor
from wtumi_g1.settings import G1Settings
from wtumi_g1.unitree import fsm, lowlevel, network

# Damping starts this long before `switcher_timeout` blocks all commands, so that the motors are not left stiff.
_DAMPING_MARGIN_S = 0.5
# The limits of the pelvis within which the policy may start to balance.
_MAX_START_TILT_RAD = 0.2
_MAX_START_ANGULAR_SPEED_RAD_S = 0.5
_SQUARED_QUATERNION_NORM_TOLERANCE = 0.1
# A foot is light and barely damped, so an ankle exceeds any speed limit during a recovery step.
_SPEED_CHECKED_JOINTS = np.array([index for index, name in enumerate(names.LOWER_JOINTS) if "ankle" not in name])
_LEG_PITCH_JOINTS = [
    [names.JOINTS.index(f"{side}_{joint}_joint") for joint in ("hip_pitch", "knee", "ankle_pitch")]
    for side in names.SIDES
]
# In this sum of a leg's pitch torques, a pitching moment and a horizontal force on the foot cancel, and only the
# torque from the robot's weight remains.
_KNEE_LOAD_COEFFICIENTS = np.array([0.5, -1, 0.5])


class WholeBodyMonitor(SafetyMonitor):
    """Checks a robot whose 29 motors are all commanded through `rt/lowcmd`.

    The robot keeps balancing through an emergency. Two further levels apply: `get_damping_reason` requires damping,
    and `get_send_block_reason` forbids every command, including damping.
    """

    command_topic = network.BODY_COMMAND_TOPIC

    def __init__(
        self, settings: G1Settings, state_timeout: float, policy_mode_machines: tuple[int, ...] | None
    ) -> None:
        """Create the monitor.

        Args:
            settings: The limits.
            state_timeout: The age at which a state is stale, in s.
            policy_mode_machines: The builds that the legs file lists, or None if no lower-body policy will run.
        """
        super().__init__(settings, state_timeout)
        self.arm_service = None  # it acts through the robot's own controller, which is off
        self._policy_mode_machines = policy_mode_machines
        self._first_state_time = math.inf

    def update_state(self, now: float, state: Array) -> bool:
        """Store a state. The first one starts the wait for other publishers on `command_topic`."""
        if not super().update_state(now, state):
            return False
        self._first_state_time = min(self._first_state_time, now)
        return True

    def handle_reply(self, now: float, api_id: int, code: int, data: dict[str, object]) -> None:
        """Store a reply of the motion switcher. An FSM state is ignored, as it would outlast the controller."""
        # An empty controller name allows commands, so a reply without a name must not be read as one.
        if api_id == network.CHECK_MODE_API_ID and (code != 0 or isinstance(data.get("name"), str)):
            super().handle_reply(now, api_id, code, data)

    def get_controller_conflict(self) -> str:
        """Return a reason if the robot's own controller is on, and therefore commands the motors."""
        if not self._controller_name:
            return ""
        return (
            f"the robot's own controller ({self._controller_name}) is active; "
            f"hoist the robot, and on the remote press {fsm.DAMPING_BUTTONS}, then L2+R2 for debug mode"
        )

    def get_send_block_reason(self, now: float) -> str:
        """Return the reason why no command at all may be sent at `now`."""
        if self.state is None:
            return self._describe_missing_state(now)
        reason = (
            self.get_controller_conflict()
            or self._get_competing_publisher_reason(now)
            or self._get_switcher_timeout_reason(now, margin=0.0)
        )
        if not reason and now - self._first_state_time < COMPETING_PUBLISHER_TIMEOUT_S:
            return f"still listening for other programs on {self.command_topic}"
        return reason

    def get_damping_reason(self, now: float) -> str:
        """Return the reason why the robot must be damped at `now`."""
        if self.state is None or self.is_state_stale(now):
            return self._describe_missing_state(now)
        lower_body_faults = [
            reason for index, reason in self._find_motor_faults().items() if index < len(names.LOWER_JOINTS)
        ]
        reasons = (
            self._get_stop_button_reason(),
            self._get_competing_publisher_reason(now),
            *lower_body_faults,
            *self._find_overheated_motors(self._settings.damping_temperature).values(),
            self._get_tilt_reason(self._settings.damping_tilt),
            self._get_overspeed_reason(self.state),
            self.battery.get_damping_reason(),
            self._get_switcher_timeout_reason(now, margin=_DAMPING_MARGIN_S),
        )
        return next(filter(None, reasons), "")

    def get_balance_block_reason(self) -> str:
        """Return the reason why the policy may not start from the stance. It would kick while the robot hangs."""
        assert self.state is not None
        knee_loads = self.state["motor_state"]["tau_est"][_LEG_PITCH_JOINTS] @ _KNEE_LOAD_COEFFICIENTS
        min_knee_load = self._settings.min_knee_load
        if min_knee_load and not knee_loads.min() >= min_knee_load:  # written so that NaN fails the check
            return (
                f"the knees carry {knee_loads[0]:.1f} and {knee_loads[1]:.1f} N m, and min_knee_load is "
                f"{min_knee_load:g} N m; lower the robot onto both feet"
            )
        angular_speed = np.abs(self.state["imu_state"]["gyroscope"]).max()
        if angular_speed > _MAX_START_ANGULAR_SPEED_RAD_S:
            return f"the robot swings at {angular_speed:.1f} rad/s (limit {_MAX_START_ANGULAR_SPEED_RAD_S}); steady it"
        return self._get_tilt_reason(_MAX_START_TILT_RAD)

    def get_walking_problem(self) -> str:
        """Return no reason, since whole-body control does not use the robot's locomotion service."""
        return ""

    def _is_valid_state(self, state: Array) -> bool:
        _, velocities, pelvis_quat_xyzw, gyro = lowlevel.get_proprioception(state)
        return (
            super()._is_valid_state(state)
            and math.isfinite(velocities.sum() + gyro.sum())
            and abs(pelvis_quat_xyzw @ pelvis_quat_xyzw - 1) < _SQUARED_QUATERNION_NORM_TOLERANCE
        )

    def _get_mode_problem(self, now: float, mode_machine: int) -> str:
        if mode_machine in LOCKED_WAIST_MODE_MACHINES:
            return (
                f"mode_machine {mode_machine} has a locked waist, "
                "and the lower-body policy needs all three of its joints"
            )
        if self._policy_mode_machines is not None and mode_machine not in self._policy_mode_machines:
            return (
                f"the robot's mode_machine is {mode_machine}, and the legs file lists "
                f"{list(self._policy_mode_machines)}; "
                "use a lower-body policy for this build, or add it to mode_machines in a copy of that file"
            )
        return self.get_send_block_reason(now) or self.get_damping_reason(now)

    def _get_overspeed_reason(self, state: Array) -> str:
        _, velocities, _, gyro = lowlevel.get_proprioception(state)
        max_joint_speed, max_pelvis_speed = self._settings.damping_speeds
        fastest_index = _SPEED_CHECKED_JOINTS[np.abs(velocities[_SPEED_CHECKED_JOINTS]).argmax()]
        joint_speed = abs(velocities[fastest_index])
        if joint_speed > max_joint_speed:
            return f"{names.JOINTS[fastest_index]} moves at {joint_speed:.0f} rad/s (limit {max_joint_speed:g})"
        pelvis_speed = np.abs(gyro).max()
        if pelvis_speed > max_pelvis_speed:
            return f"the pelvis turns at {pelvis_speed:.0f} rad/s (limit {max_pelvis_speed:g})"
        return ""

    def _get_switcher_timeout_reason(self, now: float, margin: float) -> str:
        """Return a reason if the motion switcher's last valid reply is older than `switcher_timeout` - `margin`."""
        reply_age = now - self._last_valid_reply_times[network.CHECK_MODE_API_ID]
        if reply_age > self._settings.switcher_timeout - margin:
            return self._describe_missing_reply(network.CHECK_MODE_API_ID, network.MOTION_SWITCHER_SERVICE)
        return ""
