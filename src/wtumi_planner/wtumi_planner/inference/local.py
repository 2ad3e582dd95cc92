"""Plans with a local network, continuing from the plan that is being executed (real-time chunking)."""

import collections
import math
from collections.abc import Callable

import numpy as np

from wtumi_core.signals import PLAN_PERIOD_S, ControlStatus, Plan, State, was_active_at
from wtumi_planner.checkpoint import PolicyCheckpoint
from wtumi_planner.config import HORIZON, IMAGE_SHAPE, MAX_PREFIX_LENGTH, POSE_SIZE
from wtumi_planner.data import features
from wtumi_planner.inference.observation_buffer import Observation
from wtumi_planner.inference.runtime import open_network
from wtumi_planner.inference.stall_detector import StallDetector
from wtumi_planner.settings import PlannerSettings

_DELIVERY_TIME_S = 0.01  # allowed for a finished plan to reach the follower
_LATENCY_SAMPLE_COUNT = 10


def count_elapsed_steps(latency: float) -> int:
    """Return how many steps of a plan are over on arrival, if it is finished `latency` s after its observation."""
    return math.ceil((latency + _DELIVERY_TIME_S) / PLAN_PERIOD_S)


class LocalPlanner:
    """The `PlannerBackend` of a trained policy. The steps that elapse during inference come from the previous plan."""

    def __init__(self, policy: PolicyCheckpoint, settings: PlannerSettings, clock: Callable[[], float]) -> None:
        self._settings = settings
        self._clock = clock
        self._walks = policy.task.walks
        self._normalizer = features.Normalizer(policy.statistics)
        self._network = open_network(policy, settings)
        self._status = ControlStatus()
        self._rng = np.random.default_rng(settings.seed)
        self._stall_detector = StallDetector()
        self._latencies_s = collections.deque([0.0], maxlen=_LATENCY_SAMPLE_COUNT)  # from observation to plan
        self._tick = -1
        self._previous_plan_tick = -1
        self._previous_actions = np.zeros((HORIZON, POSE_SIZE), np.float32)
        self._warm_up()

    def update_status(self, status: ControlStatus) -> None:
        """Store the joint controller's `status`. After each start, plans continue from `status.target`."""
        if status.state == State.ACTIVE and status != self._status:
            held_target = features.poses_to_vectors(np.array([status.target]))
            self._previous_actions = self._normalizer.normalize_actions(held_target)
            self._previous_plan_tick = 0
            self._rng = np.random.default_rng(self._settings.seed)
            self._stall_detector = StallDetector()
        self._status = status

    def add_observation(self, observation: Observation) -> None:
        """Append `observation` to the history, which restarts after a gap in the ticks."""
        images = features.stack_images([counts[None] for counts in observation.tactile_counts])
        pose = features.poses_to_vectors(observation.hand_poses[None])
        self._network.add_frame(
            self._normalizer.normalize_images(images),
            self._normalizer.normalize_poses(pose),
            restart=observation.tick != self._tick + 1,
        )
        self._tick = observation.tick

    def compute_plan(self) -> Plan | None:
        """Return a plan for the latest observation, or None if the controller was not active at its time."""
        stamp = self._tick * PLAN_PERIOD_S
        if not was_active_at(self._status, stamp):
            return None
        # Past its end, the previous plan holds its last action.
        remaining_steps = np.arange(HORIZON) + self._tick - self._previous_plan_tick
        remaining_actions = self._previous_actions.take(remaining_steps, axis=0, mode="clip")
        elapsed_steps = count_elapsed_steps(max(self._latencies_s))
        prefix_length = min(max(elapsed_steps, self._settings.min_prefix), MAX_PREFIX_LENGTH)
        noise = self._rng.standard_normal((HORIZON, POSE_SIZE), np.float32)
        actions, head_outputs = self._network.predict_chunk(noise, remaining_actions[:prefix_length])
        forces, velocities = head_outputs[:, :2].astype(float), head_outputs[:, 2:].astype(float)
        # With plans further apart, the previous plan's remainder would end before the next plan begins.
        is_replanning_often = self._tick - self._previous_plan_tick <= MAX_PREFIX_LENGTH
        if is_replanning_often and self._stall_detector.is_committed(self._tick):
            actions = remaining_actions
        targets = self._normalizer.denormalize_actions(actions)
        self._stall_detector.add_plan(self._tick, targets)
        self._previous_actions = actions
        self._previous_plan_tick = self._tick
        plan = Plan(stamp, features.vectors_to_poses(targets), forces, velocities if self._walks else None)
        self._latencies_s.append(self._clock() - stamp)
        return plan

    def close(self) -> None:
        """Do nothing, since this backend holds only memory."""

    def _warm_up(self) -> None:
        """Run the network once, because the first run of an inference session is slow."""
        zeros = np.zeros((HORIZON, POSE_SIZE), np.float32)
        self._network.add_frame(np.zeros((1, 3, *IMAGE_SHAPE), np.float32), zeros[:1])
        self._network.predict_chunk(zeros, zeros[:1])
