"""A task as a Gymnasium environment, behind the same control stack as the batch trials and the live graph."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from wtumi_core import geometry, names
from wtumi_core.errors import WtumiError, make_unknown_name_error
from wtumi_core.kinematics import ArmKinematics
from wtumi_core.signals import PLAN_PERIOD_S, Array, Contact, Plan, State
from wtumi_force.calibration import MAX_FORCE_N
from wtumi_force.estimator import PadEstimator
from wtumi_sim.truth import Truth
from wtumi_sim.world import SLOW_PERIOD_STEPS, World
from wtumi_trials.rollout.command_sources import CommandSource
from wtumi_trials.rollout.config import RolloutConfig
from wtumi_trials.rollout.runner import Rollout
from wtumi_trials.task import Task

_MAX_SEED = 2**31 - 1
_IMAGE_SIZE_PX = 480
_ACTION_SHAPES = {"hand_targets": (2, 7), "forces": (2,), "base_velocity": (3,)}
_PLAN_STEP_COUNT = 2  # an action is repeated once, so that its plan cannot run out before the next one
_PLAN_SPEED_MARGIN = 0.9  # of max_plan_speed


class _LatestReadings(CommandSource):
    """Keeps the latest reading of each sensor. The environment adds the plans itself."""

    def __init__(self) -> None:
        self.tactile_counts: dict[str, Array] = {}
        self.forces = dict.fromkeys(names.PALMS, 0.0)
        self.truth: Truth

    def on_pad(self, now: float, name: str, raw: Array, pad: PadEstimator, contact: Contact | None) -> None:
        if pad.baseline is not None:
            self.tactile_counts[name] = np.subtract(raw, pad.baseline, dtype=np.float32)
        if contact is not None:
            self.forces[name] = contact.force

    def on_truth(self, now: float, truth: Truth, world: World) -> None:
        self.truth = truth


class ManipulationEnv(gymnasium.Env[dict[str, Any], Mapping[str, Any]]):
    """The simulated G1 with a grasped object. A step lasts 20 ms.

    A pose is (x, y, z, qx, qy, qz, qw) of a palm in `torso_link`, in m. The left palm comes first.

    An observation has these float32 arrays:
        tactile: For each pad's name, its (rows, columns) counts above the baseline.
        hand_poses: The (2, 7) measured poses.
        forces: The (2,) normal forces that the palm pads measure, in N.

    An action has:
        hand_targets: The (2, 7) targets at the end of the step. They are approached no faster than the joint
            node's `max_hand_speed` and `max_hand_turn_rate`. A target inside the object squeezes it.
        forces: The (2,) forces in N that the admittance controller tracks. Without this key it tracks none.
        base_velocity: The (3,) forward, sideways and yaw velocity in m/s and rad/s, in a task that walks.
            Without this key it is zero.

    An episode is truncated after the task's duration, and terminates when a safety check holds the arms.
    The reward is 1 on the last step of a successful episode, and otherwise 0.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": round(1 / PLAN_PERIOD_S)}  # noqa: RUF012

    def __init__(self, config: RolloutConfig, task: Task, hard: bool = False, render_mode: str | None = None) -> None:
        """Define the spaces. The simulation is built by `reset`.

        Args:
            config: The robot and its settings, with the grasp from which an episode begins.
            task: The object and the rule of success.
            hard: Whether to draw from the task's hard ranges.
            render_mode: None, or `rgb_array`.
        """
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise make_unknown_name_error("render_mode", render_mode, self.metadata["render_modes"])
        self.render_mode = render_mode
        self.task = task
        self._config = config
        self._hard = hard
        self._kinematics = ArmKinematics(config.rig)
        self._rollout: Rollout | None = None
        self._readings = _LatestReadings()
        self._hand_targets: Array = np.zeros((2, 7))
        self._has_ended = False
        self._camera: Any = None

        parameters = config.parameters
        max_speed = min(parameters.joint.max_hand_speed, _PLAN_SPEED_MARGIN * parameters.admittance.max_plan_speed)
        self._max_translation = max_speed * PLAN_PERIOD_S
        self._max_rotation = parameters.joint.max_hand_turn_rate * PLAN_PERIOD_S
        pad_spaces: dict[str, spaces.Space[Any]] = {
            name: spaces.Box(-pad.full_scale, pad.full_scale, pad.grid) for name, pad in config.rig.pads.items()
        }
        max_velocity = np.array(parameters.g1.max_velocity, np.float32)
        self.observation_space = spaces.Dict(
            tactile=spaces.Dict(pad_spaces),
            hand_poses=spaces.Box(-1, 1, (2, 7)),
            forces=spaces.Box(0, MAX_FORCE_N, (2,)),
        )
        self.action_space = spaces.Dict(
            hand_targets=spaces.Box(-1, 1, (2, 7)),
            forces=spaces.Box(0, MAX_FORCE_N, (2,)),
            base_velocity=spaces.Box(-max_velocity, max_velocity),
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """Draw an object, grasp it, and return the first observation and info.

        A `seed` selects the same object, sensors and disturbances as `wtumi eval --seed`. If the grasp fails, the
        first step terminates the episode with that reason, as it ends a batch trial. There are no `options`.
        """
        super().reset(seed=seed)
        trial_seed = int(self.np_random.integers(_MAX_SEED)) if seed is None else seed
        self._readings = _LatestReadings()
        rollout = Rollout(self._config, self.task, trial_seed, self._readings, hard=self._hard)
        while rollout.result is None and rollout.stack.status.state != State.ACTIVE:
            rollout.step()
        self._rollout = rollout
        self._hand_targets = np.array(rollout.stack.status.target)
        self._has_ended = False
        return self._get_observation(rollout), self._get_info()

    def step(self, action: Mapping[str, Any]) -> tuple[dict[str, Any], float, bool, bool, dict[str, Any]]:
        """Apply `action` for 20 ms, and return the observation, reward, terminated, truncated and info.

        Raises:
            WtumiError: If `action` has an unknown key, a wrong shape or a value that is not finite.
            gymnasium.error.ResetNeeded: Before the first `reset`, and after the end of an episode.
        """
        rollout = self._rollout
        if rollout is None or self._has_ended:
            raise gymnasium.error.ResetNeeded("call reset() before step(), and again after an episode has ended")
        now = rollout.simulator.time
        rollout.stack.add_plan(now, self._make_plan(now, _validate_action(action)))
        if rollout.result is None:
            for _ in range(SLOW_PERIOD_STEPS):
                rollout.step()
        observation = self._get_observation(rollout)
        info = self._get_info()
        result = rollout.result
        if result is None:
            return observation, 0.0, False, False, info
        self._has_ended = True
        terminated = rollout.sequencer.interruption is not None
        info |= {"is_success": result.success, "reason": result.reason}
        return observation, float(result.success), terminated, not terminated, info

    def render(self) -> Any:
        """Return a (480, 480, 3) uint8 image of the robot and the object, or None without a `render_mode`."""
        if self.render_mode is None:
            return None
        if self._rollout is None:
            raise gymnasium.error.ResetNeeded("call reset() before render()")
        if self._camera is None:
            from wtumi_sim.rendering.camera import Camera  # slow to import

            self._camera = Camera(self._config.rig, self.task.thing, _IMAGE_SIZE_PX)
        return np.array(self._camera.render(self._rollout.simulator.get_joint_positions(), self._readings.truth))

    def _make_plan(self, now: float, action: dict[str, Array]) -> Plan:
        goal = geometry.normalize_quaternions(action["hand_targets"])
        self._hand_targets = geometry.step_toward_goal(
            self._hand_targets, goal, self._max_translation, self._max_rotation
        )
        forces = None
        if "forces" in action:
            forces = np.tile(np.clip(action["forces"], 0, MAX_FORCE_N), (_PLAN_STEP_COUNT, 1))
        velocities = np.tile(action.get("base_velocity", np.zeros(3)), (_PLAN_STEP_COUNT, 1))
        return Plan(now, np.tile(self._hand_targets, (_PLAN_STEP_COUNT, 1, 1)), forces, velocities)

    def _get_observation(self, rollout: Rollout) -> dict[str, Any]:
        arm_positions = rollout.simulator.get_joint_positions()[names.ARM_SLICE]
        return {
            "tactile": {name: counts.copy() for name, counts in self._readings.tactile_counts.items()},
            "hand_poses": self._kinematics.compute_palm_poses(arm_positions).astype(np.float32),
            "forces": np.array(list(self._readings.forces.values()), np.float32),
        }

    def _get_info(self) -> dict[str, Any]:
        truth = self._readings.truth
        return {
            "seed": truth.seed,
            "time_s": truth.elapsed,
            "hand_targets": self._hand_targets.copy(),
            "rotation_deg": truth.rotation_deg,
            "sag_mm": truth.sag_mm,
            "followed_m": truth.followed_m,
        }


def _validate_action(action: Mapping[str, Any]) -> dict[str, Array]:
    if not isinstance(action, Mapping) or "hand_targets" not in action:
        raise WtumiError("an action must be a dict with the key 'hand_targets'")
    arrays = {}
    for key, value in action.items():
        if key not in _ACTION_SHAPES:
            raise make_unknown_name_error("action key", key, _ACTION_SHAPES)
        array = np.array(value, float)
        if array.shape != _ACTION_SHAPES[key]:
            raise WtumiError(f"action['{key}'] has shape {array.shape}; it must have shape {_ACTION_SHAPES[key]}")
        if not np.isfinite(array).all():
            raise WtumiError(f"action['{key}'] has a value that is not finite")
        arrays[key] = array
    if not arrays["hand_targets"][:, 3:].any(axis=1).all():
        raise WtumiError("action['hand_targets'] has a quaternion of zero length")
    return arrays
