"""A scripted teleoperator, who observes the object and the robot with a lag and has no force feedback."""

import math

import numpy as np

from wtumi_core import geometry, names
from wtumi_core.kinematics import ArmKinematics
from wtumi_core.rig import Rig
from wtumi_core.signals import Array, ControlStatus, State
from wtumi_sim.truth import Truth
from wtumi_trials.demonstrators.dynamics import compute_deflected_targets, compute_lowpass_gain
from wtumi_trials.demonstrators.timing import MotionTiming
from wtumi_trials.task import Task

_GRIP_SCALE_SPREAD = 0.15
_VISION_TIME_CONSTANT_RANGE_S = (0.15, 0.3)
_HAND_TIME_CONSTANT_S = 0.08
_BLEND_DURATION_S = 0.5  # The command blends from the grasp's target to the motion's target over this time.

# The grip scale increases with the part of the object's position error that exceeds the tolerance.
_POSITION_TOLERANCE_M = 0.015
_GRIP_INCREASE_PER_M = 10.0
_MAX_GRIP_INCREASE = 0.3


class ScriptedTeleoperator:
    """Commands a task's motion, with a grip, a speed and a lag that are sampled for each episode.

    Like an experienced operator, it places the targets inside the object by the arms' expected deflection. It follows
    the object's size, and squeezes harder when the object sinks or is pushed sideways.

    Args:
        rig: The robot, its gains and its pads.
        task: The task, whose `teleoperator` motion is executed.
        pauses: Whether to insert pauses into a periodic motion.

    Attributes:
        velocity: The commanded forward (m/s), leftward (m/s) and yaw (rad/s) velocity of the base.
    """

    def __init__(self, rig: Rig, task: Task, pauses: bool = False) -> None:
        self.velocity = np.zeros(3)
        self._task = task
        self._motion = task.teleoperator
        self._pauses = pauses
        self._kinematics = ArmKinematics(rig)
        self._kp = rig.kp
        self._chest_position = np.array(rig.pads[names.CHEST].xyz)

        self._status = ControlStatus()
        self._truth: Truth | None = None
        self._arm_positions = np.zeros(len(names.ARM_JOINTS))
        self._command: Array | None = None
        self._last_command_time = 0.0
        self._perceived_arm_positions = np.zeros(len(names.ARM_JOINTS))
        self._perceived_sphere = np.zeros(4)  # The object's center and radius.
        self._grip_scale = 1.0
        self._vision_time_constant = 0.0

    def update_status(self, status: ControlStatus) -> None:
        """Store the joint controller's `status`. Any change restarts the motion."""
        if status != self._status:
            self._status = status
            self._command = None
            self.velocity = np.zeros(3)

    def update_observation(self, truth: Truth, joint_positions: Array) -> None:
        """Store the object's `truth` and the robot's (29,) `joint_positions`."""
        self._truth = truth
        self._arm_positions = joint_positions[names.ARM_SLICE]

    def compute_command(self, now: float) -> Array | None:
        """Advance to the time `now` (s), and update `velocity`.

        Returns:
            The (2, 7) palm targets in `torso_link`, or None if the controller is not active or nothing was observed.
        """
        if self._status.state != State.ACTIVE or self._truth is None:
            return None
        if self._command is None:
            self._command = np.array(self._status.target)
            self._start_episode(now, self._truth)
        dt = max(now - self._last_command_time, 0.0)
        self._last_command_time = now
        self._update_perception(dt, self._truth)

        elapsed = max(now - self._status.stamp, 0.0)
        targets = self._compute_targets(self._timing.get_motion_time(elapsed))
        if elapsed < _BLEND_DURATION_S:
            targets = geometry.interpolate_poses(np.array(self._status.target), targets, elapsed / _BLEND_DURATION_S)
        hand_gain = compute_lowpass_gain(dt, _HAND_TIME_CONSTANT_S)
        self._command = geometry.interpolate_poses(self._command, targets, hand_gain)
        return self._command

    def _start_episode(self, now: float, truth: Truth) -> None:
        self._last_command_time = now
        self._perceived_sphere = _get_object_sphere(truth)
        self._perceived_arm_positions = self._arm_positions
        rng = np.random.default_rng([truth.seed, 2])
        self._grip_scale = 1 + rng.uniform(-_GRIP_SCALE_SPREAD, _GRIP_SCALE_SPREAD)
        self._vision_time_constant = rng.uniform(*_VISION_TIME_CONSTANT_RANGE_S)
        self._timing = MotionTiming.sample(truth.seed, self._task.duration, self._motion.cycle, self._pauses)

    def _update_perception(self, dt: float, truth: Truth) -> None:
        gain = compute_lowpass_gain(dt, self._vision_time_constant)
        sphere_error = _get_object_sphere(truth) - self._perceived_sphere
        arm_position_error = self._arm_positions - self._perceived_arm_positions
        self._perceived_sphere = self._perceived_sphere + gain * sphere_error
        self._perceived_arm_positions = self._perceived_arm_positions + gain * arm_position_error
        self.velocity = self.velocity + gain * (self._motion.velocity(truth.lead) - self.velocity)

    def _compute_targets(self, motion_time: float) -> Array:
        center = self._perceived_sphere[:3]
        radius = self._perceived_sphere[3]
        position_error = math.hypot(*(center - self._chest_position)[1:])
        grip_increase = min(_GRIP_INCREASE_PER_M * max(position_error - _POSITION_TOLERANCE_M, 0), _MAX_GRIP_INCREASE)
        grip_scale = self._grip_scale * (1 + grip_increase)
        goals = self._motion.goals(motion_time, self._chest_position, center, radius, self._motion.weight, grip_scale)
        return compute_deflected_targets(goals, self._kinematics, self._perceived_arm_positions, self._kp)


def _get_object_sphere(truth: Truth) -> Array:
    return np.array([*truth.centre, truth.diameter / 2])
