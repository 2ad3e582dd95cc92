"""The last safety layer before the arm motors, real or simulated.

It does not assume that any other node is running, or that its commands are correct.
"""

import math

import numpy as np

from wtumi_core import names
from wtumi_core.rig import Rig
from wtumi_core.signals import MOVING_STATES, Array, ControlStatus, JointCommand, RobotStatus, State
from wtumi_g1.settings import DriverSettings

# Limit of the time step, so that the joint targets lag after a stall instead of jumping.
MAX_TIME_STEP_S = 0.02
# Commands that are sent during a longer gap in the robot's state would reach the motors as one step.
_MAX_STATE_AGE_S = 0.03
_ENABLE_TOLERANCE_RAD = 0.1  # between the first command and the measured positions
_RESUME_TOLERANCE_RAD = 1e-6  # between the first command after a hold and the held command
_RAMP_UP = 1
_RAMP_DOWN = -1
_NO_RAMP = 0


def limit_torque(command: JointCommand, measured_positions: Array, max_torque: Array) -> JointCommand:
    """Clip the target positions so that |kp (target - measured) + torque| <= `max_torque` for every joint.

    The kd term is not counted, so the limit is exact for a joint at rest.

    Args:
        command: The command for n joints.
        measured_positions: (n,) joint positions, in rad.
        max_torque: (n,) torque limits, in N m.

    Returns:
        `command` with the clipped positions.
    """
    lower_limits = measured_positions + (-max_torque - command.torque) / command.kp
    upper_limits = measured_positions + (max_torque - command.torque) / command.kp
    return command._replace(position=_clip(command.position, lower_limits, upper_limits))


def _clip(values: Array, lower_limits: Array, upper_limits: Array) -> Array:
    """Do as `np.clip` does, in a quarter of its time on arrays this small."""
    return np.minimum(np.maximum(values, lower_limits), upper_limits)


def _limit_step(command: JointCommand, previous_positions: Array, max_step: float) -> JointCommand:
    """Clip the target positions to within `max_step` (rad) of `previous_positions`."""
    positions = _clip(command.position, previous_positions - max_step, previous_positions + max_step)
    return command._replace(position=positions)


class ArmDriver:
    """Limits joint speed and torque, ramps the control weight, and holds the arms on a timeout or a bad command.

    After a hold, the driver follows commands again only when the joint controller is at rest and its command equals
    the held one. Every `now` argument is in seconds on a monotonic clock.

    Attributes:
        weight: This driver's fraction of the arms' control, from 0 to 1. The robot's own controller has the rest.
        command: The speed-limited command, before the torque limit. It is None while the arms are not enabled.
        is_following: Whether `command` tracks the joint controller's commands.
        is_gripping: Whether the arms may carry a load. If so, `weight` is never ramped down.
        problem: The reason why no motion may begin, or an empty string. The robot's controller sets it.
        settings: The timeout, the ramp time and the torque limits.
    """

    def __init__(self, rig: Rig, settings: DriverSettings, max_joint_speed: float) -> None:
        """Create a disabled driver that accepts only the gains of `rig`. `max_joint_speed` is in rad/s."""
        self.weight = 0.0
        self.command: JointCommand | None = None
        self.is_following = False
        self.is_gripping = False
        self.problem = ""
        self.settings = settings

        self._max_joint_speed = max_joint_speed
        self._max_torque = np.tile(settings.max_torque, 2)
        self._kp = rig.kp
        self._kd = rig.kd

        self._status = ControlStatus()
        self._ramp_direction = _NO_RAMP
        self._hold_reason = ""
        self._stop_count = 0
        self._is_stop_latched = False
        # True while `command` is that of an earlier process, and the operator has not enabled this one.
        self._is_command_restored = False

        self._requested_positions = np.zeros(len(names.ARM_JOINTS))
        self._measured_positions = np.zeros(len(names.ARM_JOINTS))
        self._sent_positions = np.zeros(len(names.ARM_JOINTS))
        self._last_state_time = -math.inf
        self._last_command_time = -math.inf
        self._last_step_time = -math.inf

    @property
    def is_active(self) -> bool:
        """Whether the arms follow an operator or a planner."""
        return self.is_following and self._status.state == State.ACTIVE

    @property
    def is_moving(self) -> bool:
        """Whether the arms follow an operator or a planner, or are opening, grasping or releasing."""
        return self.is_following and self._status.state in MOVING_STATES

    @property
    def is_stopped(self) -> bool:
        """Whether the joint controller has latched a stop."""
        return self._status.state == State.STOPPED

    def get_robot_status(self, stamp: float) -> RobotStatus:
        """Return the status for the joint controller, stamped with `stamp` (s)."""
        held_positions = None
        if not self.is_following and self.command is not None:
            held_positions = self.command.position.tolist()
        return RobotStatus(
            stamp=stamp,
            weight=self.weight,
            held=held_positions,
            gripping=self.is_gripping,
            reason=self._hold_reason,
            stops=self._stop_count,
            problem=self.problem,
        )

    def update_status(self, status: ControlStatus, is_recent: bool) -> None:
        """Store the joint controller's status.

        Args:
            status: The latest status.
            is_recent: Whether `status` was stamped just now. An older status, such as a latched or a replayed one,
                cannot start a ramp, end a grip or clear a stop.
        """
        self._status = status
        if is_recent and status.state == State.RAMPING:
            self._ramp_direction = _RAMP_UP if status.enabled else _RAMP_DOWN
        else:
            self._ramp_direction = _NO_RAMP
        if self.command is not None and status.target is not None and (is_recent or status.gripping):
            self.is_gripping = status.gripping
        if status.state == State.STOPPED:
            self._is_stop_latched = True
        elif is_recent:
            self._is_stop_latched = False

    def update_positions(self, now: float, positions: Array) -> None:
        """Store the (14,) arm joint `positions` (rad) that were measured at `now`."""
        self._check_timeouts(now)
        self._measured_positions = positions
        self._last_state_time = now

    def accept_command(self, now: float, command: JointCommand) -> None:
        """Make the joint controller's `command` (14 joints) the target of `step`, if that is safe at `now`."""
        self._check_timeouts(now)
        if (command.kp != self._kp).any() or (command.kd != self._kd).any():
            self.hold("a joint command's gains are not the rig's")
            return
        if self.command is None:
            if self._can_enable_with(command):
                self.command = command
                self.is_following = True
                self._sent_positions = command.position
        elif not self.is_following and self._status.state not in MOVING_STATES:
            self.is_following = bool(np.abs(command.position - self.command.position).max() < _RESUME_TOLERANCE_RAD)
        if self.is_following and self.command is not None:
            self._requested_positions = command.position
            self._last_command_time = now
            self._is_command_restored = False
            self.command = self.command._replace(torque=_clip(command.torque, -self._max_torque, self._max_torque))

    def hold(self, reason: str) -> None:
        """Stop following commands, keep the current command and weight, and report `reason`."""
        if self.is_following:
            self.is_following = False
            self._hold_reason = reason

    def stop(self, reason: str) -> None:
        """Hold, and make the joint controller latch a stop with `reason`."""
        self.is_following = False
        self._hold_reason = reason
        self._stop_count += 1
        self._ramp_direction = _NO_RAMP
        self._is_stop_latched = True

    def restore_command(self, command: JointCommand, weight: float, is_gripping: bool) -> None:
        """Adopt the command that an earlier process left the motors with. Nothing is sent until the next enable.

        Args:
            command: That process's last command for the 14 arm joints.
            weight: Its control weight, from 0 to 1.
            is_gripping: Whether the arms may carry a load.
        """
        self.command = command
        self.weight = weight
        self.is_gripping = is_gripping
        self._hold_reason = "the driver was restarted"
        self._sent_positions = command.position
        self._is_command_restored = True

    def release_control(self) -> None:
        """Set the weight to 0 at once, so that arms that were damped or moved do not jump back to the old target.

        The next `step` returns one last command, which gives the robot that weight.
        """
        self.weight = 0.0
        self.is_gripping = False
        self.is_following = False
        self._is_command_restored = False

    def discard_command(self) -> None:
        """Release control without a last command."""
        self.release_control()
        self.command = None

    def begin_shutdown(self) -> bool:
        """Hold, and ramp the weight down unless the arms may carry a load, are stopped, or were never enabled.

        Returns:
            Whether the weight is being ramped down.
        """
        self.hold("the driver is ending")
        must_keep_command = self.is_gripping or self._is_stop_latched or self._is_command_restored
        self._ramp_direction = _NO_RAMP if must_keep_command else _RAMP_DOWN
        return not must_keep_command

    def step(self, now: float) -> JointCommand | None:
        """Advance the command and the weight to `now`.

        Returns:
            The command for the 14 arm joints, to be sent together with `weight`, or None if nothing may be sent.
        """
        self._check_timeouts(now)
        if self.command is None or self._is_command_restored or now - self._last_state_time > _MAX_STATE_AGE_S:
            return None
        dt = min(now - self._last_step_time, MAX_TIME_STEP_S)
        self._last_step_time = now
        max_step = self._max_joint_speed * dt

        command = self.command
        if self.is_following:
            command = _limit_step(command._replace(position=self._requested_positions), command.position, max_step)
            self.command = command
        self._advance_ramp(dt)

        # The torque limit changes only the output and not `self.command`, so that the grip returns after a push.
        command = limit_torque(command, self._measured_positions, self._max_torque)
        # A torque-limited target follows the measured position, which jumps when the robot's state arrives late.
        command = _limit_step(command, self._sent_positions, max_step)
        self._sent_positions = command.position
        return command

    def _can_enable_with(self, command: JointCommand) -> bool:
        """Return whether an enable is in progress, the robot has no problem, and `command` is at the measured pose."""
        if self._ramp_direction != _RAMP_UP or self.problem:
            return False
        return bool(np.abs(command.position - self._measured_positions).max() < _ENABLE_TOLERANCE_RAD)

    def _advance_ramp(self, dt: float) -> None:
        """Ramp the weight for `dt` seconds, and disable the driver once the weight stays at 0."""
        direction = self._ramp_direction
        if (direction == _RAMP_UP and self.is_following) or (direction == _RAMP_DOWN and not self.is_gripping):
            self.weight = min(max(self.weight + direction * dt / self.settings.ramp_time, 0.0), 1.0)
        if self.weight == 0 and (direction == _RAMP_DOWN or not self.is_following):
            self.command = None
            self.is_following = False

    def _check_timeouts(self, now: float) -> None:
        if now - self._last_state_time > self.settings.timeout:
            self.hold("the robot's state stopped arriving")
        elif now - self._last_command_time > self.settings.timeout:
            self.hold("joint commands stopped arriving")
