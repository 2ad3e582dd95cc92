"""`wtumi.load_policy`, and the policy object that it returns."""

import dataclasses
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from wtumi.config import Parameters, resolve_policy_directory
from wtumi_core import geometry
from wtumi_core.errors import WtumiError
from wtumi_core.signals import PLAN_PERIOD_S, Array, ControlStatus, State
from wtumi_planner.checkpoint import PolicyMetadata, load_policy_metadata
from wtumi_planner.inference.backend import open_backend
from wtumi_planner.inference.observation_buffer import Observation
from wtumi_planner.settings import MAX_DEADLINE_S, PlannerSettings


class Policy:
    """A policy that is called once for each observation, at 50 Hz. It keeps the last 20 observations.

    An observation is a dict, as `make_env` gives them:
        tactile: For each of the policy's pads, its (rows, columns) counts above the baseline.
        hand_poses: The (2, 7) measured palm poses in `torso_link`, as (x, y, z, qx, qy, qz, qw), in m.

    An action is a dict of float32 arrays, as the environment's `step` takes them:
        hand_targets: The (2, 7) palm targets.
        forces: The (2,) palm forces in N. A served model that predicts none leaves this key out.
        base_velocity: The (3,) forward, sideways and yaw velocity in m/s and rad/s; zero if the policy does not walk.

    Attributes:
        metadata: The policy's task, pads, grasp and robot setup.
    """

    def __init__(self, metadata: PolicyMetadata, settings: PlannerSettings) -> None:
        """Open the network of `metadata` with the planner's `settings`, ready for a first episode."""
        self.metadata = metadata
        self._tick = 0
        self._backend = open_backend(metadata, settings, lambda: self._tick * PLAN_PERIOD_S)
        self.reset()

    def reset(self, hand_targets: Array | None = None) -> None:
        """Forget the history, and begin an episode.

        Args:
            hand_targets: The (2, 7) targets that hold the object now, which the first actions continue from.
                By default they are the mean first targets of the policy's demonstrations.
        """
        if hand_targets is None:
            hand_targets = np.reshape(self.metadata.task.grasp_poses, (2, 7))
        targets = _validate_poses(hand_targets, "hand_targets")
        self._tick += 1  # a skipped tick restarts the backend's history
        stamp = self._tick * PLAN_PERIOD_S
        self._backend.update_status(ControlStatus(State.ACTIVE, "start", stamp, target=targets.tolist()))

    def add_observation(self, observation: Mapping[str, Any]) -> None:
        """Add `observation` to the history without planning, for the steps between calls of `predict_chunk`.

        Raises:
            WtumiError: If it lacks a key or a pad, or has a wrong shape or a value that is not finite.
        """
        for key in ("tactile", "hand_poses"):
            if key not in observation:
                raise WtumiError(f"the observation lacks the key '{key}'")
        hand_poses = _validate_poses(observation["hand_poses"], "observation['hand_poses']")
        task = self.metadata.task
        tactile_counts = []
        for index, pad in enumerate(task.pads):
            if pad not in observation["tactile"]:
                raise WtumiError(f"observation['tactile'] lacks '{pad}'; the policy reads {', '.join(task.pads)}")
            grid = task.grids[2 * index : 2 * index + 2]
            tactile_counts.append(
                _validate_array(observation["tactile"][pad], grid, f"observation['tactile']['{pad}']")
            )
        self._tick += 1
        self._backend.add_observation(Observation(self._tick, hand_poses, tactile_counts))

    def predict_chunk(self, observation: Mapping[str, Any]) -> dict[str, Array]:
        """Add `observation` to the history, and return the actions of the next 20 steps, stacked along axis 0.

        The first `min_prefix` targets are those of the previous chunk, so that consecutive chunks join smoothly.
        A served model's chunk has the length that its server gives.
        """
        self.add_observation(observation)
        plan = self._backend.compute_plan()
        assert plan is not None
        velocities = np.zeros((len(plan.poses), 3)) if plan.velocities is None else plan.velocities
        chunk = {"hand_targets": plan.poses, "forces": plan.forces, "base_velocity": velocities}
        return {key: values.astype(np.float32) for key, values in chunk.items() if values is not None}

    def select_action(self, observation: Mapping[str, Any]) -> dict[str, Array]:
        """Add `observation` to the history, and return the first action of the new chunk, as the robot would."""
        return {key: values[0] for key, values in self.predict_chunk(observation).items()}

    def close(self) -> None:
        """Close the connection to a served model. A local policy holds only memory."""
        self._backend.close()


def load_policy(
    path: str | os.PathLike[str],
    *,
    server: str = "",
    seed: int = 0,
    flow_steps: int | None = None,
    device: str = "cpu",
) -> Policy:
    """Load a policy for inference. On the CPU this needs neither torch nor ROS.

    Args:
        path: A directory that `wtumi train` wrote, or the name of a bundled policy: ball, pillow, bucket, beam or
            table. An existing policy directory takes precedence over a bundled policy of the same name.
        server: The address of a served model. `path` is then the export that it was trained on.
        seed: The seed of the sampler's noise, which every `reset` restores.
        flow_steps: The number of denoising steps, by default the policy's own.
        device: `cpu` or `cuda`.

    Raises:
        WtumiError: If `path` is not a policy, or an argument is out of range.
    """
    directory = resolve_policy_directory(path)
    defaults = Parameters.load().planner
    # The caller waits for each reply of a server, so no real-time deadline applies.
    settings = dataclasses.replace(
        defaults, seed=seed, flow_steps=flow_steps or 0, device=device, deadline=MAX_DEADLINE_S
    )
    return Policy(load_policy_metadata(directory.absolute(), server), settings)


def _validate_array(value: Any, shape: tuple[int, ...], name: str) -> Array:
    array = np.asarray(value)
    if array.shape != shape:
        raise WtumiError(f"{name} has shape {array.shape}; it must have shape {shape}")
    if array.dtype.kind not in "iuf" or not np.isfinite(array).all():
        raise WtumiError(f"{name} has a value that is not a finite number")
    return array


def _validate_poses(value: Any, name: str) -> Array:
    poses = _validate_array(value, (2, 7), name).astype(float)
    if not geometry.is_valid_pose(poses).all():
        raise WtumiError(f"{name} has a quaternion that is not of unit length")
    return poses
