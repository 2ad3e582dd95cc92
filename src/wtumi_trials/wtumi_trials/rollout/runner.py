"""One trial of the simulated robot, from enabling the arms to the result."""

from collections.abc import Sequence

import numpy as np

from wtumi_core import names
from wtumi_core.errors import CommandRejectedError, WtumiError
from wtumi_core.signals import Array, State
from wtumi_g1.locomotion.policy import LocomotionPolicy
from wtumi_sim.simulator import Simulator
from wtumi_sim.truth import Truth
from wtumi_sim.world import JOINT_PERIOD_STEPS, SLOW_PERIOD_STEPS
from wtumi_trials.control_stack import ControlStack
from wtumi_trials.rollout.callback import RolloutCallback
from wtumi_trials.rollout.command_sources import CommandSource
from wtumi_trials.rollout.config import RolloutConfig
from wtumi_trials.rollout.sequencer import SETUP_TIMEOUT_S, TrialResult, TrialSequencer
from wtumi_trials.task import Task

_MAX_VELOCITY_NOISE = np.array([0.2, 0.22, 0.0])  # m/s, m/s and rad/s
_VELOCITY_NOISE_PERIOD_S = 3.0  # between samples
_VELOCITY_NOISE_SAMPLE_COUNT = 100


class Rollout:
    """The simulator, the control stack and the trial's sequence of services, advanced one physics step at a time.

    Attributes:
        simulator: The robot and the object.
        stack: The controllers.
        sequencer: Calls the control services, and judges the trial.
    """

    def __init__(
        self,
        config: RolloutConfig,
        task: Task,
        seed: int,
        source: CommandSource,
        callbacks: Sequence[RolloutCallback] = (),
        duration: float | None = None,
        hard: bool = False,
        velocity_noise: bool = False,
    ) -> None:
        """Build the scene at time 0.

        Args:
            config: The robot and its settings.
            task: The object and the rule of success.
            seed: Selects the object, the sensors' errors and the disturbances.
            source: Sends the hand commands or the plans. It is also the first callback.
            callbacks: Further observers.
            duration: The time from `start` to the result in s, by default the task's.
            hard: Whether to draw from the task's hard ranges.
            velocity_noise: Whether the base moves with a random error on the commanded velocity.
        """
        legs = config.legs
        duration = duration or task.duration
        stance = legs.policy_config.make_joint_command() if legs else None
        self.simulator = Simulator(config.rig, seed, hard, stance=stance, object_spec=task.thing)
        arm_positions = self.simulator.get_joint_positions()[names.ARM_SLICE]
        self.stack = ControlStack(
            config.rig, config.parameters, self.simulator.calibrations, source.mode, arm_positions
        )
        self.sequencer = TrialSequencer(task, 1, duration)
        self._source = source
        self._callbacks = (source, *callbacks)
        self._seed = seed
        self._walks = task.walks
        self._deadline = duration + SETUP_TIMEOUT_S
        self._locomotion_policy = LocomotionPolicy(legs.policy_config, legs.weights_path) if legs else None
        self._velocity_offset = np.array([legs.speed if legs else 0.0, 0.0, 0.0])
        self._velocity_noise = _sample_velocity_noise(seed) if velocity_noise else np.zeros((1, 3))

    @property
    def result(self) -> TrialResult | None:
        """The trial's result, or None while it runs."""
        return self.sequencer.results[0] if self.sequencer.is_finished else None

    def step(self) -> None:
        """Advance the physics by one step, and run each controller whose input is due.

        Raises:
            WtumiError: If the trial has not started after `SETUP_TIMEOUT_S`.
        """
        simulator = self.simulator
        tactile_frames = simulator.step()
        now = simulator.time
        if simulator.step_count % JOINT_PERIOD_STEPS == 0:
            self._update_joint_state(now)
        if simulator.step_count % SLOW_PERIOD_STEPS == 0:
            self.stack.update_imu(now, simulator.get_pelvis_quat_xyzw())
            self._command_base(now)
            self._advance_sequence(now, self._publish_truth(now))
        status = self.stack.poll_status()
        if status is not None:
            simulator.update_status(status)
            for callback in self._callbacks:
                callback.on_status(now, status)
        if tactile_frames:
            self._update_pads(now, tactile_frames)
            self._source.send_commands(now, self.stack)
            self.stack.follow_plan(now)
        motor_command = self.stack.compute_motor_command(now)
        if motor_command is not None:
            simulator.command_arms(motor_command, self.stack.driver.weight)

    def _update_joint_state(self, now: float) -> None:
        palm_poses = self.stack.update_joint_positions(now, self.simulator.get_joint_positions())
        if palm_poses is not None:
            for callback in self._callbacks:
                callback.on_hands(now, palm_poses, self.stack.hand_targets)

    def _update_pads(self, now: float, tactile_frames: dict[str, Array]) -> None:
        for name, raw in tactile_frames.items():
            contact = self.stack.update_pad(now, name, raw)
            estimator = self.stack.pads.estimators[name]
            for callback in self._callbacks:
                callback.on_pad(now, name, raw, estimator, contact)

    def _command_base(self, now: float) -> None:
        simulator = self.simulator
        commanded_velocity = np.zeros(3)
        actual_velocity = np.zeros(3)
        if self.stack.controller.state_machine.status.state == State.ACTIVE:
            commanded_velocity = self.stack.get_base_velocity(now) + self._velocity_offset
            noise_index = int(now / _VELOCITY_NOISE_PERIOD_S) % len(self._velocity_noise)
            actual_velocity = commanded_velocity + self._velocity_noise[noise_index]
        if self._locomotion_policy:
            leg_command = self._locomotion_policy.step(
                simulator.get_joint_positions(),
                simulator.get_joint_velocities(),
                simulator.get_pelvis_quat_xyzw(),
                simulator.get_pelvis_angular_velocity(),
                actual_velocity,
            )
            simulator.command_legs(leg_command)
        elif self._walks:
            simulator.base.target_velocity = actual_velocity
        if self._walks:
            for callback in self._callbacks:
                callback.on_walk(now, commanded_velocity)

    def _publish_truth(self, now: float) -> Truth:
        truth = self.simulator.get_truth()
        for callback in self._callbacks:
            callback.on_planned_forces(now, self.stack.follower.reference_forces)
            callback.on_truth(now, truth, self.simulator)
        return truth

    def _advance_sequence(self, now: float, truth: Truth) -> None:
        status = self.stack.controller.state_machine.status
        if now > self._deadline:
            raise WtumiError(f"the trial with seed {self._seed} timed out in state {status.state}: {status.reason}")
        if status.state == State.DISABLED and not self.stack.has_baselines:
            return
        service_name = self.sequencer.get_due_service(now, status, truth)
        if service_name is None:
            return
        try:
            self.stack.handle_request(now, service_name)
        except CommandRejectedError:
            self.sequencer.requeue_service(service_name)


def run_rollout(
    config: RolloutConfig,
    task: Task,
    seed: int,
    source: CommandSource,
    callbacks: Sequence[RolloutCallback] = (),
    duration: float | None = None,
    hard: bool = False,
    velocity_noise: bool = False,
) -> TrialResult:
    """Run a `Rollout` with these arguments to its end, and return its result."""
    rollout = Rollout(config, task, seed, source, callbacks, duration, hard, velocity_noise)
    while rollout.result is None:
        rollout.step()
    return rollout.result


def _sample_velocity_noise(seed: int) -> Array:
    rng = np.random.default_rng([seed, 7])
    return _MAX_VELOCITY_NOISE * rng.uniform(-1, 1, (_VELOCITY_NOISE_SAMPLE_COUNT, 3))
