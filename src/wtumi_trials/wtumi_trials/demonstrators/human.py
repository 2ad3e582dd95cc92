"""A scripted person with GripTacs, who senses the object's weight and the contact forces, and regulates them."""

import math

import numpy as np
import pinocchio as pin

from wtumi_core import names
from wtumi_core.rig import Rig
from wtumi_core.signals import Array
from wtumi_sim.human_simulator import HAND_STIFFNESS_N_PER_M
from wtumi_sim.partner import PARTNER_STIFFNESS_N_PER_M
from wtumi_sim.truth import Truth
from wtumi_trials.demonstrators.dynamics import compute_lowpass_gain
from wtumi_trials.demonstrators.timing import MotionTiming
from wtumi_trials.task import Task

_GRIP_SCALE_SPREAD = 0.10
_GRIP_INCREASE_PER_N = 0.08  # This applies to the load beyond the expected weight.
_GRIP_INCREASE_PER_M = 8.0  # This applies to the distance that the object has sunk.
_MAX_SLIP_GRIP_INCREASE = 0.25

_VISION_TIME_CONSTANT_S = 0.12
_LOAD_TIME_CONSTANT_S = 0.15
_HAND_TIME_CONSTANT_S = 0.05
_RECENTERING_TIME_CONSTANT_S = 1.4
_FORCE_FEEDBACK_GAIN = 9.5
_FORCE_FEEDBACK_TIME_CONSTANT_S = 0.6
_STEERING_RATE_PER_S = 2.0

_TREMOR_AMPLITUDE_M = 0.0002
_TREMOR_FREQUENCY_RANGE_HZ = (8.0, 12.0)

_INITIAL_CLEARANCE_M = 0.085
_CLOSING_SPEED_M_PER_S = 0.08
_CONTACT_THRESHOLD_N = 1.0


class ScriptedHuman:
    """The demonstrator of one episode, with an individual path, grip and speed.

    Args:
        rig: The geometry of the pads.
        task: The task, whose `human` motion is executed.
        seed: Seed of the episode.
        pauses: Whether to insert pauses into a periodic motion.

    Attributes:
        timing: The episode's timing and duration.
        velocity: The intended forward (m/s), leftward (m/s) and yaw (rad/s) walking velocity.
        has_touched_object: Whether the closing hands have reached the object.
    """

    def __init__(self, rig: Rig, task: Task, seed: int, pauses: bool = False) -> None:
        self.timing = MotionTiming.sample(seed, task.duration, task.human.cycle, pauses)
        self.velocity = np.zeros(3)
        self.has_touched_object = False

        rng = np.random.default_rng([seed, 5])
        self._motion = task.human.varied(rng)
        self._nominal_grip_scale = 1 + rng.uniform(-_GRIP_SCALE_SPREAD, _GRIP_SCALE_SPREAD)
        self._tremor_angular_frequencies = math.tau * rng.uniform(*_TREMOR_FREQUENCY_RANGE_HZ, (2, 3))
        self._tremor_phases = rng.uniform(0, math.tau, (2, 3))

        self._chest_position = np.array(rig.pads[names.CHEST].xyz)
        initial_radius = round(task.thing.width / 2 + _INITIAL_CLEARANCE_M, 6)
        self._perceived_center = self._chest_position + np.array([initial_radius, 0, 0])
        self._perceived_radius = initial_radius
        self._perceived_load = np.array([0, 0, -task.human.weight])

        self._force_fraction = 0.0  # This rises from 0 to 1 after the first contact.
        self._delayed_forces: Array = np.zeros((2, 3))
        self._force_corrections = np.zeros(2)
        self._path_offsets = np.zeros((2, 3))

    def compute_hand_targets(self, now: float, dt: float, truth: Truth) -> Array:
        """Advance by one control step, and update `velocity` and `has_touched_object`.

        Args:
            now: Simulated time, in s.
            dt: Time since the previous call, in s.
            truth: The object's current state.

        Returns:
            The (2, 7) rest poses of the hands' springs in `torso_link`, for `HumanSimulator.set_hand_targets`.
        """
        measured_forces = np.array([truth.touches.get(palm, (0, 0, 0))[2] for palm in names.PALMS])
        in_contact = measured_forces > _CONTACT_THRESHOLD_N
        self.has_touched_object = self.has_touched_object or bool(in_contact.any())
        self._update_perception(dt, truth)
        self._update_velocity(dt, truth)

        motion_time = self.timing.get_motion_time(truth.elapsed)
        self._update_path_offsets(dt, self._motion.chest_gap(motion_time), in_contact)
        chest_points = self._chest_position + self._path_offsets
        weight = -self._perceived_load[2]
        goals = self._motion.goals(
            motion_time,
            chest_points,
            self._perceived_center,
            self._perceived_radius,
            weight,
            self._compute_grip_scale(),
        )
        positions, rotations, forces = (np.array(values) for values in zip(*goals, strict=True))

        forces = self._force_fraction * forces
        normals = rotations[:, :, 2]
        self._update_force_corrections(dt, forces, normals, measured_forces)
        positions += (forces + self._force_corrections[:, None] * normals) / HAND_STIFFNESS_N_PER_M
        positions += _TREMOR_AMPLITUDE_M * np.sin(self._tremor_angular_frequencies * now + self._tremor_phases)
        return np.array([pin.SE3ToXYZQUAT(pin.SE3(*pose)) for pose in zip(rotations, positions, strict=True)])

    def _update_perception(self, dt: float, truth: Truth) -> None:
        vision_gain = compute_lowpass_gain(dt, _VISION_TIME_CONSTANT_S)
        self._perceived_center += vision_gain * (np.array(truth.centre) - self._perceived_center)
        if self.has_touched_object:
            self._perceived_radius += vision_gain * (truth.diameter / 2 - self._perceived_radius)
        else:  # The first grasp does not know the object's size, and closes until it makes contact.
            self._perceived_radius -= _CLOSING_SPEED_M_PER_S * dt / 2

        load_gain = compute_lowpass_gain(dt, _LOAD_TIME_CONSTANT_S)
        if self.has_touched_object:
            self._force_fraction += load_gain * (1.0 - self._force_fraction)
        if truth.elapsed > 0:
            self._perceived_load = self._perceived_load + load_gain * (truth.load - self._perceived_load)

    def _update_velocity(self, dt: float, truth: Truth) -> None:
        """Follow a partner, whose offset is estimated from their force."""
        estimated_offset = [force / PARTNER_STIFFNESS_N_PER_M for force in truth.pull]
        velocity_error = self._motion.velocity(estimated_offset) - self.velocity
        self.velocity = self.velocity + compute_lowpass_gain(dt, _LOAD_TIME_CONSTANT_S) * velocity_error

    def _update_path_offsets(self, dt: float, chest_gap: float, in_contact: Array) -> None:
        """Move a free hand to where the object has slipped, and let a hand in contact bring the object back."""
        nominal_offset = [self._perceived_radius + chest_gap, 0, self._motion.height]
        position_error = self._perceived_center - self._chest_position - nominal_offset
        for path_offset, has_contact in zip(self._path_offsets, in_contact, strict=True):
            if chest_gap > 0 and in_contact.all():  # The object creeps as it rotates, and both hands correct that.
                path_offset -= dt * _STEERING_RATE_PER_S * position_error
            elif has_contact:
                path_offset[1:] -= compute_lowpass_gain(dt, _RECENTERING_TIME_CONSTANT_S) * path_offset[1:]
            else:
                vision_gain = compute_lowpass_gain(dt, _VISION_TIME_CONSTANT_S)
                path_offset += vision_gain * (position_error * [0, 1, 1] - path_offset)

    def _compute_grip_scale(self) -> float:
        excess_load = float(np.linalg.norm(self._perceived_load)) - self._motion.weight
        slip = max(self._chest_position[2] - self._perceived_center[2], 0)
        load_factor = 1 + _GRIP_INCREASE_PER_N * excess_load
        slip_factor = 1 + min(_GRIP_INCREASE_PER_M * slip, _MAX_SLIP_GRIP_INCREASE)
        return float(self._nominal_grip_scale * load_factor * slip_factor)

    def _update_force_corrections(self, dt: float, forces: Array, normals: Array, measured_forces: Array) -> None:
        """Correct the normal forces. The reference is the intended `forces`, delayed by the hands' response time."""
        hand_gain = compute_lowpass_gain(dt, _HAND_TIME_CONSTANT_S)
        self._delayed_forces = self._delayed_forces + hand_gain * (forces - self._delayed_forces)
        force_errors = (self._delayed_forces * normals).sum(axis=1) - measured_forces
        target_corrections = self._force_fraction * _FORCE_FEEDBACK_GAIN * force_errors
        feedback_gain = compute_lowpass_gain(dt, _FORCE_FEEDBACK_TIME_CONSTANT_S)
        self._force_corrections += feedback_gain * (target_corrections - self._force_corrections)
