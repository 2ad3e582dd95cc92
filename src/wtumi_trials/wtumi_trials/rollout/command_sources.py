"""The sources of commands in a rollout: a scripted teleoperator, a policy, or a recording."""

import collections
import math

from wtumi_core.rig import Rig
from wtumi_core.signals import Array, Contact, ControlStatus, Plan
from wtumi_force.estimator import PadEstimator
from wtumi_planner.checkpoint import PolicyMetadata
from wtumi_planner.inference.backend import open_backend
from wtumi_planner.inference.observation_buffer import ObservationBuffer
from wtumi_planner.settings import PlannerSettings
from wtumi_sim.simulator import Simulator
from wtumi_sim.truth import Truth
from wtumi_sim.world import World
from wtumi_trials.control_stack import ControlMode, ControlStack
from wtumi_trials.demonstrators.teleoperator import ScriptedTeleoperator
from wtumi_trials.replay.playback import PLAYBACK_PERIOD_S, Playback
from wtumi_trials.replay.trajectory import ReplayTrajectory
from wtumi_trials.rollout.callback import RolloutCallback
from wtumi_trials.task import Task


class CommandSource(RolloutCallback):
    """Observes a rollout and commands its control stack.

    Attributes:
        mode: `teleop` for a source of hand commands, and `deploy` for a source of plans.
    """

    mode: ControlMode = "deploy"

    def send_commands(self, now: float, stack: ControlStack) -> None:
        """Send `stack` the hand commands or plans that are due at `now`. It is called after each tactile frame."""


class TeleopCommandSource(CommandSource):
    """The logic of the operator node."""

    mode: ControlMode = "teleop"

    def __init__(self, rig: Rig, task: Task, pauses: bool = False) -> None:
        self._teleoperator = ScriptedTeleoperator(rig, task, pauses)

    def on_status(self, now: float, status: ControlStatus) -> None:
        self._teleoperator.update_status(status)

    def on_truth(self, now: float, truth: Truth, world: World) -> None:
        assert isinstance(world, Simulator)
        self._teleoperator.update_observation(truth, world.get_joint_positions())

    def send_commands(self, now: float, stack: ControlStack) -> None:
        hand_poses = self._teleoperator.compute_command(now)
        if hand_poses is not None:
            stack.send_hand_command(now, hand_poses, self._teleoperator.velocity)


class PolicyCommandSource(CommandSource):
    """The logic of the planner node, with a fixed latency in simulated time."""

    def __init__(
        self, policy: PolicyMetadata, settings: PlannerSettings, plan_delay: float, blank_touch: bool = False
    ) -> None:
        """Open the policy's backend.

        Args:
            policy: A local checkpoint or a served model.
            settings: The planner node's parameters.
            plan_delay: The time from an observation to the arrival of its plan, in s.
            blank_touch: Whether the policy sees unloaded pads.
        """
        self._now = -math.inf
        self._busy_until = -math.inf
        self._plan_delay = plan_delay
        self._blank_touch = blank_touch
        self._observations = ObservationBuffer(policy.task.pads, policy.task.grids)
        self._pending_plans: collections.deque[tuple[float, Plan]] = collections.deque()  # with each arrival time
        self._backend = open_backend(policy, settings, lambda: self._now + plan_delay)

    def on_status(self, now: float, status: ControlStatus) -> None:
        self._backend.update_status(status)

    def on_pad(self, now: float, name: str, raw: Array, pad: PadEstimator, contact: Contact | None) -> None:
        if pad.baseline is not None:
            self._observations.baselines[name] = pad.baseline
            self._observations.add_tactile_frame(name, now, pad.baseline if self._blank_touch else raw)

    def on_hands(self, now: float, measured: Array, target: Array | None) -> None:
        self._now = now
        observations = self._observations.add_hand_poses(now, measured)
        for observation in observations:
            self._backend.add_observation(observation)
        if not observations or now < self._busy_until:
            return
        plan = self._backend.compute_plan()
        if plan is not None:
            self._busy_until = now + self._plan_delay
            self._pending_plans.append((self._busy_until, plan))

    def send_commands(self, now: float, stack: ControlStack) -> None:
        while self._pending_plans and self._pending_plans[0][0] <= now:
            arrival_time, plan = self._pending_plans.popleft()
            stack.add_plan(arrival_time, plan)

    def close(self) -> None:
        """Close the policy's backend."""
        self._backend.close()


class ReplayCommandSource(CommandSource):
    """The logic of the replay node."""

    def __init__(self, trajectory: ReplayTrajectory) -> None:
        self._playback = Playback(trajectory)
        self._last_plan_time = -math.inf

    def on_status(self, now: float, status: ControlStatus) -> None:
        self._playback.update_status(status)

    def send_commands(self, now: float, stack: ControlStack) -> None:
        if now - self._last_plan_time < PLAYBACK_PERIOD_S:
            return
        plan = self._playback.compute_plan(now)
        if plan is not None:
            stack.add_plan(now, plan)
            self._last_plan_time = now
