"""The joint controller, which computes the motor drivers' commands from joint states and palm targets."""

import math

import numpy as np

from wtumi_core import names
from wtumi_core.errors import CommandRejectedError, WtumiError
from wtumi_core.kinematics import ArmKinematics, compute_gravity_in_torso
from wtumi_core.rig import Rig
from wtumi_core.signals import Array, JointCommand, RobotStatus, State
from wtumi_joint.deflection import DeflectionEstimator
from wtumi_joint.force_limiter import ForceLimiter
from wtumi_joint.grasp import GraspPath
from wtumi_joint.ik import InverseKinematics
from wtumi_joint.settings import JointSettings
from wtumi_joint.state_machine import SafetyStateMachine

POSE_PERIOD_S = 0.007  # Palm poses are computed for every second joint state at 250 Hz.
FULL_CONTROL_STATUS = RobotStatus(weight=1.0)  # For a controller without a driver, which commands the motors directly.
_MAX_STEP_DURATION_S = 0.02  # After a stall, the arms lag instead of jumping.
_BOUND_TIMEOUT_S = 0.3  # The inertia of free arms can reach max_force briefly, which only slows them.
_MAX_FORCE_WINDUP_M = 0.1  # With the tracking error at max_force, about as deep as max_lead and its windup allow.
_MIN_TARGET_STEP_M = 1e-9
_QUATERNION_NORM_TOLERANCE = 0.1
_MOTIONLESS_SERVICES = ("hold", "stop", "reset")


class JointController:
    """Combines the state machine, IK, the force bounds and gravity compensation. The motor drivers close the PD loop.

    Attributes:
        state_machine: Chooses the palm targets. Hand commands, pad forces and fault reports go to it directly.
        positions: (29,) measured joint positions, rad.
        is_at_bound: Whether `max_force` or `max_lead` limited the last step.
    """

    def __init__(self, rig: Rig, settings: JointSettings, start_needs_grasp: bool = False) -> None:
        """Create a controller with disabled arms.

        Args:
            rig: The robot's model, pads and PD gains.
            settings: The speeds, bounds and timeouts.
            start_needs_grasp: Whether to reject `start` without a successful grasp, as a policy requires.
        """
        self.state_machine = SafetyStateMachine(settings, self._get_commanded_poses, start_needs_grasp)
        self.positions = np.zeros(len(names.JOINTS))
        self.is_at_bound = False
        self._settings = settings
        self._kp = rig.kp
        self._kd = rig.kd
        self._kinematics = ArmKinematics(rig)
        self._deflection = DeflectionEstimator(rig)
        self._force_limiter = ForceLimiter(settings, self._kinematics, self._deflection)
        self._ik = InverseKinematics(rig, settings)
        self._command: Array | None = None  # (14,) commanded joint positions.
        self._bound_duration = 0.0
        self._gravity_in_torso = np.zeros(3)
        self._measured_poses = self._kinematics.compute_palm_pose_tuples(np.zeros(14))
        self._joint_stamp = -math.inf
        self._imu_stamp = -math.inf
        self._pose_stamp = -math.inf
        self._last_step_time = -math.inf

    def update_joint_positions(self, stamp: float, positions: Array) -> Array | None:
        """Store a joint state, and update the palm poses and the load estimate once per `POSE_PERIOD_S`.

        Args:
            stamp: The time of the measurement, s.
            positions: (29,) joint positions, rad. They are ignored unless all are finite.

        Returns:
            The (2, 7) measured palm poses in `torso_link` if they were updated, or else None.
        """
        if not math.isfinite(positions.dot(positions)):
            return None
        self.positions = positions
        self._joint_stamp = stamp
        if 0 <= stamp - self._pose_stamp < POSE_PERIOD_S:
            return None
        self._pose_stamp = stamp
        arm_positions = positions[names.ARM_SLICE]
        self._measured_poses = self._kinematics.compute_palm_pose_tuples(arm_positions)
        self._deflection.update(stamp, arm_positions, self._command)
        self.state_machine.update_load(stamp, self._deflection.normal_forces)
        return np.array(self._measured_poses)

    def update_robot_status(self, now: float, robot: RobotStatus) -> None:
        """Store the driver's report `robot` at `now` (s). A command that the driver holds replaces any later one."""
        if robot.held is not None and self._command is not None:
            self._command = np.array(robot.held)
        self.state_machine.update_robot_status(now, robot)

    def update_imu(self, stamp: float, pelvis_quat_xyzw: Array) -> None:
        """Store the orientation `pelvis_quat_xyzw` measured at `stamp` (s), unless it is not a unit quaternion."""
        if abs(math.hypot(*pelvis_quat_xyzw.tolist()) - 1) < _QUATERNION_NORM_TOLERANCE:
            self._gravity_in_torso = compute_gravity_in_torso(pelvis_quat_xyzw, self.positions[names.WAIST_SLICE])
            self._imu_stamp = stamp

    def find_lost_sensor(self, now: float) -> str | None:
        """Return the topic of a required sensor that has timed out at `now` (s), or None."""
        timeout = self._settings.sensor_timeout
        if abs(now - self._joint_stamp) > timeout:
            return names.JOINT_STATES_TOPIC
        if abs(now - self._imu_stamp) > timeout:
            return names.IMU_TOPIC
        return None

    def handle_request(self, now: float, service: str) -> None:
        """Run a control service.

        Args:
            now: The current time, s.
            service: One of `names.CONTROL_SERVICES`.

        Raises:
            CommandRejectedError: If a required sensor has timed out, or a precondition of the service is not met.
        """
        lost_topic = self.find_lost_sensor(now)
        if lost_topic and service not in _MOTIONLESS_SERVICES:
            raise CommandRejectedError(f"cannot {service}: no recent message on {lost_topic}")
        if self.state_machine.target is None:
            self._command = None
        self.state_machine.handle_request(now, service)
        self._bound_duration = 0.0

    def step(self, now: float) -> JointCommand | None:
        """Advance to `now` (s), and return the arms' command, or None while they are disabled."""
        interval = now - self._last_step_time
        self._last_step_time = now
        self._check_clock_and_sensors(now, interval)
        self.is_at_bound = False
        self._advance_command(now, min(interval, _MAX_STEP_DURATION_S))
        if self.state_machine.target is None or self._command is None:
            return None
        torque = self._kinematics.compute_gravity_torque(self.positions[names.ARM_SLICE], self._gravity_in_torso)
        return JointCommand(self._command, self._kp, self._kd, torque)

    def _check_clock_and_sensors(self, now: float, interval: float) -> None:
        """Trigger a fault if the `interval` since the last step is implausible, or a sensor has timed out."""
        if interval < -_MAX_STEP_DURATION_S or self._settings.sensor_timeout < interval < math.inf:
            self.state_machine.trigger_fault(now, f"the clock jumped, or control stalled, by {interval:+.2f} s")
        elif lost_topic := self.find_lost_sensor(now):
            self.state_machine.trigger_fault(now, f"{lost_topic} stopped arriving")

    def _advance_command(self, now: float, dt: float) -> None:
        """Advance the targets by `dt`, make the joint command follow them, and revert a step that violates a bound."""
        state_machine = self.state_machine
        previous_target = state_machine.target
        if not dt > 0 or previous_target is None:
            return
        target = state_machine.advance_target(now, dt)
        if target is None:
            return
        try:
            revert_to = self._track_target(now, previous_target, target, dt)
        except WtumiError as error:
            state_machine.trigger_fault(now, str(error))
            return
        self.is_at_bound = self._bound_duration > _BOUND_TIMEOUT_S / 2
        # Targets at rest are the same array before and after the step, so there is nothing to revert.
        if revert_to is not None and revert_to is not target:
            self.is_at_bound = True
            state_machine.revert_target(now, revert_to)

    def _track_target(self, now: float, previous_target: Array, target: Array, dt: float) -> Array | None:
        """Move the joint command toward `target`, as far as `max_force` and `max_lead` allow.

        Returns:
            The (2, 7) targets to revert to if the step violates a bound, or None if the motion may continue.
        """
        assert self._command is not None
        state = self.state_machine.status.state
        if state != State.ACTIVE:
            is_blocked = self._find_blocked_palms(previous_target, target)
            if is_blocked.any():
                return self._handle_blocked_palms(is_blocked, previous_target, dt)

        ik_command = self._ik.step(self._command, target, dt)
        limited_command = ik_command
        if state == State.ACTIVE:
            limited_command = self._force_limiter.limit_step(
                self._command, ik_command, self.state_machine.goal, self.state_machine.load.arm_offsets
            )
        is_force_limited = limited_command is not ik_command
        is_bound_sustained = self._update_bound_duration(dt, is_force_limited)
        if state != State.RELEASING and self._violates_squeeze_bounds(now, self._command, limited_command):
            return previous_target

        self._command = limited_command
        if not is_force_limited:
            return None
        allowed_target = self._shift_target(target, ik_command, limited_command)
        if is_bound_sustained and self._compute_force_windup(target, allowed_target) > _MAX_FORCE_WINDUP_M:
            return allowed_target
        self.state_machine.replace_target(allowed_target)
        return None

    def _handle_blocked_palms(self, is_blocked: Array, previous_target: Array, dt: float) -> Array | None:
        """Pause an automatic motion. If the block lasts, abort an opening, or let the free palm finish alone.

        Returns:
            The same as `_track_target`.
        """
        if not self._update_bound_duration(dt, is_at_bound=True):
            self.state_machine.replace_target(previous_target)
            return None
        if self.state_machine.status.state == State.OPENING:
            return previous_target
        self.state_machine.stop_blocked_palms(is_blocked, previous_target)
        return None

    def _update_bound_duration(self, dt: float, is_at_bound: bool) -> bool:
        """Count time at a bound up and other time down, and return whether the count has reached its timeout."""
        duration = self._bound_duration + (dt if is_at_bound else -dt)
        self._bound_duration = min(max(duration, 0.0), _BOUND_TIMEOUT_S)
        return self._bound_duration >= _BOUND_TIMEOUT_S

    def _shift_target(self, target: Array, ik_command: Array, limited_command: Array) -> Array:
        """Return `target`, translated by as much as the force limiter has moved each commanded palm."""
        limited_poses = self._kinematics.compute_palm_poses(limited_command)
        ik_poses = self._kinematics.compute_palm_poses(ik_command)
        shifted_target = target.copy()
        shifted_target[:, :3] += (limited_poses - ik_poses)[:, :3]
        return shifted_target

    def _compute_force_windup(self, target: Array, allowed_target: Array) -> float:
        """Return the largest distance in m from a force-limited palm's target to its goal, along the palm's normal.

        Other directions do not count, as the speed limits alone can make the targets lag in them.
        """
        depths = np.vecdot(self._deflection.normals, (self.state_machine.goal - allowed_target)[:, :3])
        is_limited = (allowed_target != target).any(axis=1)
        return np.abs(depths[is_limited]).max(initial=0.0)

    def _find_blocked_palms(self, previous_target: Array, target: Array) -> Array:
        """Return a (2,) mask of the palms that are at `max_force` or `max_lead` in the direction of their motion."""
        steps = target[:, :3] - previous_target[:, :3]
        directions = steps / np.maximum(np.linalg.norm(steps, axis=1, keepdims=True), 1e-12)
        tracking_errors = self._get_commanded_poses()[:, :3] - np.array(self._measured_poses)[:, :3]
        forces = np.vecdot(self._deflection.forces, directions)
        if self.state_machine.status.state == State.GRASPING:
            forces = np.maximum(forces, self.state_machine.load.get_bounding_forces())
        is_moving = np.abs(steps).max(axis=1) > _MIN_TARGET_STEP_M
        is_at_max_force = forces >= self._settings.max_force
        is_past_max_lead = np.vecdot(tracking_errors, directions) > self._settings.max_lead
        return is_moving & (is_at_max_force | is_past_max_lead)

    def _violates_squeeze_bounds(self, now: float, command: Array, next_command: Array) -> bool:
        """Return whether `next_command` deepens a squeeze that is past `max_lead`, or at `max_force` on both pads."""
        max_lead = self._settings.max_lead
        next_errors = self._compute_tracking_errors(next_command)
        is_at_max_force = min(self.state_machine.get_pad_forces(now) or [0]) >= self._settings.max_force
        if not (is_at_max_force or max(next_errors) > max_lead):
            return False
        error_changes = np.subtract(next_errors, self._compute_tracking_errors(command))
        if is_at_max_force and error_changes.sum() > 0:
            return True
        is_past_max_lead = np.greater(next_errors, max_lead)
        return bool((error_changes[is_past_max_lead] > 0).any())

    def _compute_tracking_errors(self, command: Array) -> list[float]:
        """Return each palm's distance in m between its pose under the (14,) `command` and its measured pose."""
        left_commanded, right_commanded = self._kinematics.compute_palm_pose_tuples(command)
        left_measured, right_measured = self._measured_poses
        return [math.dist(left_commanded[:3], left_measured[:3]), math.dist(right_commanded[:3], right_measured[:3])]

    def _get_commanded_poses(self) -> Array:
        """Return the (2, 7) commanded palm poses. Only arms without an earlier command start from the measured pose."""
        if self._command is None:
            self._command = np.array(self.state_machine.robot.held or self.positions[names.ARM_SLICE])
        return self._kinematics.compute_palm_poses(self._command)


class ShadowController(JointController):
    """Goes through the states of a policy's run as if it had grasped, and commands no joint."""

    def update_robot_status(self, now: float, robot: RobotStatus) -> None:
        """Ignore the driver, which has no role in shadow mode."""

    def handle_request(self, now: float, service: str) -> None:
        """Start or end a run, and reject every service that would move the arms."""
        if service not in ("start", *_MOTIONLESS_SERVICES):
            raise CommandRejectedError(
                f"cannot {service}: in shadow nothing moves; start runs the policy, and hold ends it"
            )
        if service == "start" and self.state_machine.status.state == State.DISABLED:
            self.state_machine.update_robot_status(now, FULL_CONTROL_STATUS)
            super().handle_request(now, "enable")
        super().handle_request(now, service)

    def _track_target(self, now: float, previous_target: Array, target: Array, dt: float) -> Array | None:
        return None

    def _get_commanded_poses(self) -> Array:
        return GraspPath.from_settings(self._settings).nominal
