"""Builds the command for all 29 motors under whole-body control."""

import math

import numpy as np

from wtumi_core import names
from wtumi_core.errors import WtumiError
from wtumi_core.kinematics import build_robot_model
from wtumi_core.rig import Rig
from wtumi_core.signals import Array, JointCommand
from wtumi_g1.driver.arm_driver import MAX_TIME_STEP_S, limit_torque
from wtumi_g1.locomotion.policy import POLICY_PERIOD_S, LocomotionPolicy
from wtumi_g1.settings import DriverSettings, G1Settings
from wtumi_g1.unitree import lowlevel

_MIN_RISE_DURATION_S = 2.0
# A policy step may run this much early, so that it uses the state that arrives closest to its scheduled time.
_EARLY_STEP_TOLERANCE_S = 0.1 * POLICY_PERIOD_S
_JOINT_RANGE_TOLERANCE_RAD = 0.2  # no joint can move this far past its mechanical stop


class WholeBodyCommandBuilder:
    """Computes joint targets for rising and for balancing, within the joints' position and torque limits.

    It replaces the robot's own controller: it holds the arms in the rest posture, and blends the arm driver's command
    in by its weight. Every `now` argument is in seconds on a monotonic clock, and every `state` is a message of
    `lowlevel.STATE_DTYPE`.

    Attributes:
        mode_machines: The builds of the G1 that the policy may balance.
    """

    def __init__(
        self, rig: Rig, settings: G1Settings, driver_settings: DriverSettings, policy: LocomotionPolicy
    ) -> None:
        """Create the builder.

        Args:
            rig: The robot's model and the arms' gains.
            settings: The rest posture, the rising speed, and the torque limits of the legs and the waist.
            driver_settings: The torque limits of the arms.
            policy: The lower-body policy, whose configuration defines the stance.
        """
        self.mode_machines = policy.config.mode_machines
        self._policy = policy
        self._max_rise_speed = settings.stand_speed

        arm_rest_command = JointCommand(
            position=np.array(settings.rest_posture), kp=rig.kp, kd=rig.kd, torque=np.zeros(len(names.ARM_JOINTS))
        )
        self._stance_command = JointCommand(*np.hstack([policy.config.make_joint_command(), arm_rest_command]))

        model = build_robot_model(rig)
        model_indices = [model.joints[model.getJointId(name)].idx_q for name in names.JOINTS]
        self._lower_limits = model.lowerPositionLimit[model_indices]
        self._upper_limits = model.upperPositionLimit[model_indices]
        self._max_torque = np.concatenate(
            [
                np.tile(settings.max_leg_torque, 2),
                np.full(len(names.WAIST_JOINTS), settings.max_waist_torque),
                np.tile(driver_settings.max_torque, 2),
            ]
        )

        self._targets = self._stance_command.position.copy()
        self._rise_start_positions = self._stance_command.position
        self._rise_duration = _MIN_RISE_DURATION_S
        self._rise_progress = 0.0  # from 0 to 1
        self._last_rise_time = -math.inf
        self._next_policy_step_time = -math.inf

    def get_joint_range_problem(self, state: Array) -> str:
        """Describe the first joint whose position in `state` is physically impossible, or return an empty string."""
        positions = lowlevel.get_positions(state)
        excess = np.abs(positions - np.clip(positions, self._lower_limits, self._upper_limits))
        invalid_indices = np.flatnonzero(excess > _JOINT_RANGE_TOLERANCE_RAD)
        if invalid_indices.size == 0:
            return ""
        index = invalid_indices[0]
        return (
            f"{names.JOINTS[index]} reads {positions[index]:.2f} rad, "
            f"outside its range of {self._lower_limits[index]:.2f} to {self._upper_limits[index]:.2f} rad"
        )

    def begin_rising(self, now: float, state: Array) -> None:
        """Start a trajectory at `now` from the positions in `state` to the stance."""
        self._rise_start_positions = lowlevel.get_positions(state)
        self._targets = self._rise_start_positions.copy()
        max_distance = np.abs(self._stance_command.position - self._rise_start_positions).max()
        # The peak speed of a half cosine is pi / 2 times its mean speed.
        self._rise_duration = max(math.pi / 2 * max_distance / self._max_rise_speed, _MIN_RISE_DURATION_S)
        self._rise_progress = 0.0
        self._last_rise_time = now

    def step_rising(self, now: float) -> bool:
        """Advance the targets along a half cosine to `now`, and return whether they have reached the stance."""
        dt = min(now - self._last_rise_time, MAX_TIME_STEP_S)
        self._last_rise_time = now
        self._rise_progress = min(self._rise_progress + dt / self._rise_duration, 1.0)
        fraction = (1 - math.cos(math.pi * self._rise_progress)) / 2
        start_positions = self._rise_start_positions
        self._targets = start_positions + fraction * (self._stance_command.position - start_positions)
        return self._rise_progress == 1

    def begin_balancing(self) -> None:
        """Clear the policy's history, and make its first step due at once."""
        self._policy.reset()
        self._next_policy_step_time = -math.inf

    def step_balancing(self, now: float, state: Array, velocity: Array) -> bool:
        """Update the targets of the legs and the waist, if a policy step is due.

        Args:
            now: The time at which `state` arrived.
            state: The robot's latest state.
            velocity: (3,) base velocity command: forward and sideways in m/s, and yaw in rad/s.

        Returns:
            Whether the policy was stepped.

        Raises:
            WtumiError: If the policy's input or output is not finite.
        """
        if now < self._next_policy_step_time - _EARLY_STEP_TOLERANCE_S:
            return False
        if now - self._next_policy_step_time < POLICY_PERIOD_S / 2:
            self._next_policy_step_time += POLICY_PERIOD_S
        else:  # missed steps are skipped
            self._next_policy_step_time = now + POLICY_PERIOD_S
        command = self._policy.step(*lowlevel.get_proprioception(state), velocity)
        if not np.isfinite(command.position).all():
            raise WtumiError("the lower-body policy's output is not finite")
        self._targets[lowlevel.LOWER_BODY_MOTORS] = command.position
        return True

    def build_command(self, state: Array, arm_command: JointCommand | None, arm_weight: float) -> JointCommand:
        """Build the command for the current targets.

        Args:
            state: The robot's latest state, for the torque limits.
            arm_command: The arm driver's command for the 14 arm joints, or None.
            arm_weight: The fraction of `arm_command` in the blend with the arms' own targets, from 0 to 1.

        Returns:
            The command for all 29 joints, in motor order.
        """
        targets = np.clip(self._targets, self._lower_limits, self._upper_limits)
        fields = np.array(self._stance_command._replace(position=targets))  # (4, 29): position, kp, kd, torque
        if arm_command is not None:
            fields[:, names.ARM_SLICE] += arm_weight * (np.array(arm_command) - fields[:, names.ARM_SLICE])
        return limit_torque(JointCommand(*fields), lowlevel.get_positions(state), self._max_torque)
