"""The safety state machine, which turns control services and hand commands into palm targets.

The bounds on a hand command are in `hand_command_checks`, and the preconditions of a service in `preconditions`.
All poses are (2, 7) arrays in `torso_link`, and all times are in seconds.
"""

import math
from collections.abc import Callable

import numpy as np

from wtumi_core import geometry
from wtumi_core.errors import CommandRejectedError
from wtumi_core.signals import MOVING_STATES, Array, ControlStatus, FaultReport, RobotStatus, State
from wtumi_joint.grasp import CLEAR_CONTACT_FORCE_N, GraspPath, is_grasp_firm
from wtumi_joint.hand_command_checks import HandCommandChecker
from wtumi_joint.load_monitor import LoadMonitor
from wtumi_joint.preconditions import IDLE_STATES, check_preconditions
from wtumi_joint.settings import ROTATION_PER_TRANSLATION_RAD_M, JointSettings

_MAX_WINDUP_M = 0.06  # Between the goal and a target that a bound stops. Beyond it, the arms would lunge once free.
_SETTLING_TIME_S = 0.3  # For the arms to come to rest at the end of a path.
_OPEN_POSITION_TOLERANCE_M = 0.04  # Between the open pose and its IK solution.
_OPEN_ROTATION_TOLERANCE_RAD = 0.25
_FIRST_COMMAND_TIMEOUT_S = 2.0
_RAMP_TIMEOUT_S = 8.0
_GRASP_CONFIRMATION_TIME_S = 0.2  # Both palms must stay loaded for this long. An impact is shorter.


class SafetyStateMachine:
    """Chooses a goal for the palms in each state, and moves the targets toward it at a limited speed.

    Grip force comes from the PD position error, so every state begins at the last commanded poses and never at
    the measured ones.

    Attributes:
        status: The current state and its reason. Each transition creates a new object.
        target: The poses for IK to track, or None while the arms are disabled.
        robot: The driver's latest report.
        load: The estimate of the load on the palms.
    """

    def __init__(
        self, settings: JointSettings, get_commanded_poses: Callable[[], Array], start_needs_grasp: bool
    ) -> None:
        """Create a state machine in the state `disabled`.

        Args:
            settings: The speeds, bounds and timeouts.
            get_commanded_poses: Returns the palm poses of the last joint command.
            start_needs_grasp: Whether to reject `start` without a successful grasp, as a policy requires.
        """
        self.status = ControlStatus()
        self.target: Array | None = None
        self.robot = RobotStatus(problem="the robot's driver has sent no status")
        self.load = LoadMonitor(settings.min_load_force)
        self._settings = settings
        self._get_commanded_poses = get_commanded_poses
        self._start_needs_grasp = start_needs_grasp
        self._grasp_path = GraspPath.from_settings(settings)
        self._goal = self._grasp_path.open
        self._deadline = math.inf  # For the next hand command, the end of a ramp, or the end of the settling time.
        self._pad_readings = [(-math.inf, 0.0), (-math.inf, 0.0)]  # The stamp and the force of each palm.
        # The current run. `start` resets these.
        self._command_checker = HandCommandChecker(settings, self._goal, self._has_load)
        self._has_reached_command = False  # Until then, the targets move at `approach_speed`.
        self._had_pad_forces_at_start = False
        # The current grasp and release.
        self._should_grasp_when_open = False
        self._firm_grasp_time: float | None = None  # Set while a firm grasp awaits confirmation.
        self._is_grasped = False
        self._is_release_blocked = False
        self._release_goal: Array | None = None  # Kept until the next grip, so that `release` opens only once.

    @property
    def goal(self) -> Array:
        """The poses that the targets move toward."""
        return self._goal

    def update_pad_force(self, side_index: int, stamp: float, force: float) -> None:
        """Store the calibrated `force` (N) of palm `side_index` (0 left, 1 right) at `stamp`, if it is finite."""
        if math.isfinite(force):
            self._pad_readings[side_index] = (stamp, force)

    def get_pad_forces(self, now: float) -> list[float] | None:
        """Return both palms' forces in N, or None if either is more than `sensor_timeout` from `now`."""
        (left_stamp, left_force), (right_stamp, right_force) = self._pad_readings
        timeout = self._settings.sensor_timeout
        if abs(now - left_stamp) <= timeout and abs(now - right_stamp) <= timeout:
            return [left_force, right_force]
        return None

    def update_load(self, now: float, arm_forces: list[float]) -> None:
        """Add the normal `arm_forces` (N) from both arms' deflection at `now`, and hold if a grasped load is lost."""
        self.load.update(now, arm_forces, self.get_pad_forces(now))
        if self._is_grasped and self._settings.hold_on_load_loss and self.load.is_load_lost():
            self._is_grasped = False
            if self.status.state in (State.ACTIVE, State.GRASPED, State.HOLDING):
                self._hold_or_disable(now, f"the load was lost: {self.load.describe_forces()}", fault=True)

    def update_robot_status(self, now: float, robot: RobotStatus) -> None:
        """Store the driver's report `robot` at `now`, and stop or hold if the driver has."""
        previous_robot = self.robot
        self.robot = robot
        state = self.status.state
        if robot.stops > previous_robot.stops and previous_robot.stamp:  # The first report only sets the count.
            self._enter_state(now, State.STOPPED, robot.reason, fault=True)
        elif state == State.DISABLED and robot.gripping != self.status.gripping:
            self._hold_or_disable(now, "the arms keep an earlier grip" if robot.gripping else "not enabled")
        elif state in (*IDLE_STATES, *MOVING_STATES) and robot.weight < 1:
            self._hold_or_disable(now, "the robot's own controller has the arms", fault=True)
        elif state in MOVING_STATES and robot.held is not None:
            self.trigger_fault(now, robot.reason)

    def handle_hand_command(self, now: float, stamp: float, command: Array) -> None:
        """While active, make `command` with its `stamp` the goal, or hold if it fails a check at `now`."""
        if self.status.state != State.ACTIVE:
            return
        try:
            self._goal, is_jump = self._command_checker.check_command(now, stamp, command)
        except CommandRejectedError as error:
            self.trigger_fault(now, str(error))
            return
        self._deadline = stamp + self._settings.command_timeout
        if is_jump:
            self._has_reached_command = False

    def handle_request(self, now: float, service: str) -> None:
        """Run the control service named `service` at `now`, or raise `CommandRejectedError` and change nothing."""
        check_preconditions(
            service,
            self.status,
            self.robot,
            is_grasp_path_in_workspace=self._grasp_path.is_in_workspace(self._settings.workspace),
            has_pad_forces=self.get_pad_forces(now) is not None,
            is_required_grasp_missing=self._start_needs_grasp and not self._is_grasped,
        )
        if service in ("enable", "grasp", "start"):
            self._release_goal = None
        is_open = self.status.state == State.READY
        match service:
            case "enable" | "disable":
                self._enter_state(now, State.RAMPING, service, enabled=service == "enable")
                self._deadline = now + _RAMP_TIMEOUT_S
                self._update_ramp(now)
            case "grasp" if is_open:
                self._start_grasp(now)
            case "ready" | "grasp":
                self._start_opening(now, service, should_grasp=service == "grasp")
            case "start":
                self._start_run(now)
            case "release" if is_open:
                self._enter_state(now, State.READY, "open")
            case "release":
                self._start_release(now)
            case "hold" | "reset":
                self._hold_or_disable(now, service)
            case "stop":
                self._enter_state(now, State.STOPPED, service)

    def trigger_fault(self, now: float, reason: str) -> None:
        """End any motion at `now` for `reason`, and keep the grip. Only a new request resumes motion."""
        if self.status.state in (*MOVING_STATES, State.RAMPING):
            self._hold_or_disable(now, reason, fault=True)

    def handle_fault_report(self, now: float, report: FaultReport) -> None:
        """Trigger a fault at `now` for another node's `report`, unless it lets a running ramp or release finish."""
        if not (report.allows_release and self.status.state in (State.RAMPING, State.RELEASING)):
            self.trigger_fault(now, report.reason)

    def advance_target(self, now: float, dt: float) -> Array | None:
        """Take any transition that is due, and then move the targets toward the goal.

        Args:
            now: The current time.
            dt: The duration of the step.

        Returns:
            The new targets, or None if the joint command must stay as it is.
        """
        self._update_state(now)
        state = self.status.state
        if state not in MOVING_STATES or self.target is None:
            return None
        if state == State.GRASPING and self._firm_grasp_time is not None:
            return self.target

        speed, angular_speed = self._get_speed_limits()
        was_at_goal = self._is_target_at(self._goal)  # True from `start` until the first hand command.
        self.target = geometry.step_toward_goal(self.target, self._goal, speed * dt, angular_speed * dt)
        if self._is_target_at(self._goal) and not was_at_goal:
            self._has_reached_command = True
        return self.target

    def replace_target(self, target: Array) -> None:
        """Replace the result of the last step with `target`, without a fault."""
        self.target = target

    def revert_target(self, now: float, target: Array) -> None:
        """Replace a step that violates a bound with `target`, and hold at `now` unless a hand command is near it."""
        self.target = target
        if self.status.state != State.ACTIVE:
            self.trigger_fault(now, "an arm is blocked")
            return
        windup, _ = geometry.compute_max_pose_error(target, self._goal)
        if windup > _MAX_WINDUP_M:
            self.trigger_fault(
                now,
                f"a hand command is {windup:.3f} m beyond the target that max_force and max_lead allow "
                f"(limit {_MAX_WINDUP_M:g} m)",
            )

    def stop_blocked_palms(self, is_blocked: Array, previous_target: Array) -> None:
        """In a grasp or release, end the path of each palm of the (2,) mask `is_blocked` at its `previous_target`."""
        self.target = previous_target
        if self.status.state == State.GRASPING and self._goal is self._grasp_path.pregrasp:
            self._goal = self._grasp_path.closed
        self._goal = np.where(is_blocked[:, None], previous_target, self._goal)
        if self.status.state == State.RELEASING:
            self._release_goal = self._goal
            self._is_release_blocked = True

    def _is_target_at(self, goal: Array) -> bool:
        """Return whether the targets have arrived at `goal`.

        `step_toward_goal` returns the goal array itself on arrival, and a new array before. Identity therefore needs
        no tolerance, and a new goal or a replaced target cancels the arrival, even if its values are equal.
        """
        return self.target is goal

    def _has_load(self) -> bool:
        return self._is_grasped or max(self.load.pad_forces) >= CLEAR_CONTACT_FORCE_N or self.load.is_load_present()

    def _get_speed_limits(self) -> tuple[float, float]:
        """Return the targets' linear and angular speed limits in the current state, in m/s and rad/s."""
        state = self.status.state
        settings = self._settings
        if state == State.ACTIVE and self._has_reached_command:
            return settings.max_hand_speed, settings.max_hand_turn_rate
        speed = settings.grasp_speed if state in (State.GRASPING, State.RELEASING) else settings.approach_speed
        return speed, speed * ROTATION_PER_TRANSLATION_RAD_M

    def _update_state(self, now: float) -> None:
        """Take the transitions that need no request: on a timeout, a contact, or the end of a motion."""
        state = self.status.state
        if state == State.ACTIVE:
            self._update_run(now)
        elif state == State.RAMPING:
            self._update_ramp(now)
        elif state == State.GRASPING:
            self._update_grasp(now)
        elif state == State.OPENING:
            self._update_opening(now)
        elif state == State.RELEASING:
            self._update_release(now)

    def _update_settling_timer(self, now: float) -> bool:
        """Start the settling time on the first call in a state, and return whether it has elapsed."""
        self._deadline = min(self._deadline, now + _SETTLING_TIME_S)
        return now >= self._deadline

    def _update_ramp(self, now: float) -> None:
        is_enabling = self.status.enabled
        final_weight = 1 if is_enabling else 0
        if self.robot.weight == final_weight and self.robot.held is None:
            self._hold_or_disable(now, "enabled" if is_enabling else "handed back")
        elif now > self._deadline or (is_enabling and self.robot.weight < 1 and self.robot.problem):
            self.trigger_fault(now, self.robot.problem or f"the driver's ramp did not end in {_RAMP_TIMEOUT_S:g} s")

    def _start_run(self, now: float) -> None:
        self._enter_state(now, State.ACTIVE, "start", gripping=True)
        self._deadline = now + _FIRST_COMMAND_TIMEOUT_S
        self._command_checker = HandCommandChecker(self._settings, self._goal, self._has_load)
        self._has_reached_command = False
        self._had_pad_forces_at_start = self.get_pad_forces(now) is not None

    def _update_run(self, now: float) -> None:
        if now > self._deadline:
            self.trigger_fault(now, "hand commands stopped arriving")
        elif self._had_pad_forces_at_start and self.get_pad_forces(now) is None:
            self.trigger_fault(now, "a palm's force stopped arriving")

    def _start_opening(self, now: float, reason: str, should_grasp: bool, gripping: bool | None = None) -> None:
        self._enter_state(now, State.OPENING, reason, gripping=gripping)
        self._goal = self._grasp_path.open
        self._should_grasp_when_open = should_grasp

    def _update_opening(self, now: float) -> None:
        pad_force = max(self.get_pad_forces(now) or [0])
        if pad_force >= self._settings.grasp_force:
            self.trigger_fault(now, f"a palm hit an obstacle with {pad_force:.1f} N on its way to the open pose")
        elif self._is_target_at(self._goal) and self._update_settling_timer(now):
            self._finish_opening(now)

    def _finish_opening(self, now: float) -> None:
        distance, angle = geometry.compute_max_pose_error(self._get_commanded_poses(), self._goal)
        if distance > _OPEN_POSITION_TOLERANCE_M or angle > _OPEN_ROTATION_TOLERANCE_RAD:
            self.trigger_fault(
                now, f"the arms cannot reach the open pose: {distance * 1e3:.0f} mm and {angle:.2f} rad remain"
            )
            return
        self.load.tare_arms()
        if self._should_grasp_when_open:
            self._start_grasp(now)
        else:
            self._enter_state(now, State.READY, "open")

    def _start_grasp(self, now: float) -> None:
        self._enter_state(now, State.GRASPING, "grasp", gripping=True)
        self._goal = self._grasp_path.pregrasp
        self._firm_grasp_time = None
        self.load.tare_pads()

    def _update_grasp(self, now: float) -> None:
        pad_forces = self.get_pad_forces(now)
        is_closed = self._is_target_at(self._goal) and self._goal is not self._grasp_path.pregrasp
        if pad_forces is None:
            self.trigger_fault(now, "force was lost during the grasp")
        elif self._firm_grasp_time is not None and self.load.are_both_palms_loaded():
            if now - self._firm_grasp_time >= _GRASP_CONFIRMATION_TIME_S:
                self._enter_state(now, State.GRASPED, f"grasped at {pad_forces[0]:.1f} and {pad_forces[1]:.1f} N")
                self._is_grasped = True
                self.load.discard_samples(before=self._firm_grasp_time)
        elif is_grasp_firm(self.load, self._settings, is_closed):
            self._firm_grasp_time = now
        else:
            self._firm_grasp_time = None
            if not is_closed:
                if self._is_target_at(self._goal):  # The pregrasp waypoint has been reached.
                    self._goal = self._grasp_path.closed
            elif self._update_settling_timer(now):
                self.trigger_fault(now, f"the grasp closed fully on no load: {self.load.describe_forces()}")

    def _start_release(self, now: float) -> None:
        self._enter_state(now, State.RELEASING, "release")
        self._is_grasped = False
        self._is_release_blocked = False
        if self._release_goal is None:
            self._release_goal = geometry.spread_hands(self._goal, self._settings.open_distance)
            self._goal = self._release_goal
        elif self.status.gripping:  # An interrupted release continues to its first goal.
            self._goal = self._release_goal

    def _update_release(self, now: float) -> None:
        if not (self._is_target_at(self._goal) and self._update_settling_timer(now)):
            return
        if self._is_release_blocked:
            self._enter_state(now, State.HOLDING, "released, but an arm is blocked", gripping=False, fault=True)
        elif self._grasp_path.would_touch_object(np.array(self.status.target)):
            self._enter_state(now, State.HOLDING, "released", gripping=False)
        else:
            self._start_opening(now, "release", should_grasp=False, gripping=False)

    def _hold_or_disable(self, now: float, reason: str, fault: bool = False) -> None:
        """Enter `holding` if this controller has full control of the arms, and `disabled` otherwise."""
        if self.robot.weight == 1 and self.target is not None:
            self._enter_state(now, State.HOLDING, reason, fault=fault, enabled=True)
            return
        self.target = None
        self._is_grasped = False
        if 0 < self.robot.weight < 1:
            reason += f"; the control weight stays at {self.robot.weight:.0%} until enable or disable"
        self._enter_state(now, State.DISABLED, reason, gripping=self.robot.gripping, fault=fault, enabled=False)

    def _enter_state(
        self,
        now: float,
        state: State,
        reason: str,
        *,
        gripping: bool | None = None,
        fault: bool = False,
        enabled: bool | None = None,
    ) -> None:
        """Enter `state`, at rest at the commanded poses. A `gripping` or `enabled` of None keeps its value."""
        if self.target is not None or state == State.RAMPING:
            self._goal = self._get_commanded_poses()
            self.target = self._goal
        self._deadline = math.inf
        self.status = ControlStatus(
            state=state,
            reason=reason,
            stamp=now,
            fault=fault,
            gripping=self.status.gripping if gripping is None else gripping,
            target=None if self.target is None else self.target.tolist(),
            enabled=self.status.enabled if enabled is None else enabled,
        )
