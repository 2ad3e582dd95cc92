"""Plans with a model server, whose action chunks arrive late and are independent of each other."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from wtumi_core.errors import WtumiError
from wtumi_core.signals import PLAN_PERIOD_S, Array, ControlStatus, Plan, State, was_active_at
from wtumi_force.calibration import MAX_FORCE_N
from wtumi_planner.checkpoint import RemotePolicyMetadata
from wtumi_planner.config import IMAGE_SHAPE, POSE_SIZE
from wtumi_planner.data import features
from wtumi_planner.inference.clients import create_client
from wtumi_planner.inference.local import count_elapsed_steps
from wtumi_planner.inference.observation_buffer import Observation
from wtumi_planner.settings import PlannerSettings

_MAX_CHUNK_STEPS = 100  # any further steps are ignored
_MIN_BLEND_DURATION_S = 0.2
_MAX_BLEND_SPEED_MPS = 0.2
_ORTHONORMALITY_TOLERANCE = 0.5
_FORCE_COLUMNS = slice(POSE_SIZE, POSE_SIZE + 2)
_VELOCITY_COLUMNS = slice(POSE_SIZE + 2, POSE_SIZE + 5)


class _ActionChunk(NamedTuple):
    targets: Array  # (steps, 18)
    forces: Array | None  # (steps, 2)
    velocities: Array | None  # (steps, 3)


class RemotePlanner:
    """The `PlannerBackend` of a served policy.

    The steps that elapse during a request come from the previous plan, and the rest blends into the new chunk.
    """

    def __init__(self, policy: RemotePolicyMetadata, settings: PlannerSettings, clock: Callable[[], float]) -> None:
        self._policy = policy
        self._timeout_s = settings.deadline
        self._clock = clock
        self._client = create_client(policy.server)
        self._status = ControlStatus()
        self._observation = Observation(
            tick=0, hand_poses=np.reshape(policy.task.grasp_poses, (2, 7)), tactile_counts=[np.zeros(IMAGE_SHAPE)] * 3
        )
        self._previous_targets = np.zeros((1, POSE_SIZE))
        self._previous_plan_tick = 0
        self._request_chunk(self._observation, settings.warm_up_deadline)  # The first request may compile the model.

    def update_status(self, status: ControlStatus) -> None:
        """Store the joint controller's `status`. After each start, plans continue from `status.target`."""
        if status.state == State.ACTIVE and status != self._status:
            self._previous_targets = features.poses_to_vectors(np.array([status.target]))
            self._previous_plan_tick = 0
        self._status = status

    def add_observation(self, observation: Observation) -> None:
        """Store `observation`. Served models receive only the latest one."""
        self._observation = observation

    def compute_plan(self) -> Plan | None:
        """Return a plan for the latest observation, or None if the controller was not active at its time.

        Raises:
            WtumiError: If the server fails, times out or sends an invalid reply.
        """
        tick = self._observation.tick
        stamp = tick * PLAN_PERIOD_S
        if not was_active_at(self._status, stamp):
            return None
        chunk = self._request_chunk(self._observation, self._timeout_s)
        latency_s = self._clock() - stamp
        prefix_length = max(count_elapsed_steps(latency_s), 1)
        if 2 * prefix_length > len(chunk.targets):  # The chunk would end before the next one arrives.
            duration_s = len(chunk.targets) * PLAN_PERIOD_S
            raise WtumiError(
                f"{self._policy.server} took {latency_s:.2f} s for a chunk of {duration_s:.2f} s; "
                "the limit is half of the chunk's duration"
            )
        prefix_steps = np.arange(prefix_length) + tick - self._previous_plan_tick
        prefix = self._previous_targets.take(prefix_steps, axis=0, mode="clip")
        targets = _splice_targets(prefix, chunk.targets)
        self._previous_targets = targets
        self._previous_plan_tick = tick
        return Plan(stamp, features.vectors_to_poses(targets), chunk.forces, chunk.velocities)

    def close(self) -> None:
        """Close the connection."""
        self._client.close()

    def _request_chunk(self, observation: Observation, timeout_s: float) -> _ActionChunk:
        images = features.stack_images([counts[None] for counts in observation.tactile_counts])[0]
        actions = self._client.request_actions(
            images=features.to_rgb_images(images, self._policy.statistics.image_scale),
            state=features.poses_to_vectors(observation.hand_poses[None])[0],
            prompt=self._policy.task.prompt,
            timeout_s=timeout_s,
        )
        self._check_actions(actions)
        actions = actions[:_MAX_CHUNK_STEPS]
        forces = actions[:, _FORCE_COLUMNS]
        # A server pads the columns that its model lacks with zeros, which must not be read as 0 N.
        has_forces = forces.shape[1] == 2 and forces.any()
        return _ActionChunk(
            targets=actions[:, :POSE_SIZE],
            forces=np.clip(forces, 0, MAX_FORCE_N) if has_forces else None,
            velocities=actions[:, _VELOCITY_COLUMNS] if self._policy.task.walks else None,
        )

    def _check_actions(self, actions: Array) -> None:
        server = self._policy.server
        min_column_count = _VELOCITY_COLUMNS.stop if self._policy.task.walks else POSE_SIZE
        if actions.ndim != 2 or len(actions) < 2 or actions.shape[1] < min_column_count:
            raise WtumiError(
                f"{server} sent actions of shape {actions.shape}; "
                f"expected 2 or more steps of {min_column_count} or more columns"
            )
        if not np.isfinite(actions).all() or not _has_orthonormal_axes(actions[:_MAX_CHUNK_STEPS, :POSE_SIZE]):
            raise WtumiError(
                f"{server} sent actions that are not poses; was its model trained on {self._policy.directory}?"
            )


def _has_orthonormal_axes(vectors: Array) -> bool:
    axes = vectors.reshape(-1, 3, 3)[:, 1:]
    return bool(np.abs(axes @ axes.transpose(0, 2, 1) - np.eye(2)).max() < _ORTHONORMALITY_TOLERANCE)


def _splice_targets(prefix: Array, targets: Array) -> Array:
    """Replace the leading `targets` by `prefix`, and fade out the resulting offset so that the plan has no jump."""
    prefix_length = len(prefix)
    offset = prefix[-1] - targets[prefix_length - 1]
    blend_duration_s = max(_MIN_BLEND_DURATION_S, float(features.compute_distance(offset)) / _MAX_BLEND_SPEED_MPS)
    elapsed_s = np.arange(1, len(targets) - prefix_length + 1) * PLAN_PERIOD_S
    offset_weights = 1 - _apply_smoothstep(np.minimum(elapsed_s / blend_duration_s, 1))
    return np.concatenate([prefix, targets[prefix_length:] + offset * offset_weights[:, None]])


def _apply_smoothstep(fraction: Array) -> Array:
    return np.asarray(fraction**2 * (3 - 2 * fraction))
