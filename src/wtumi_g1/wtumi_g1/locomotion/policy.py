"""Runs a pre-trained policy for the 12 leg and 3 waist joints."""

import collections
import math
from pathlib import Path

import numpy as np
import pinocchio as pin

from wtumi_core import names
from wtumi_core.errors import WtumiError
from wtumi_core.kinematics import compute_gravity_in_torso
from wtumi_core.signals import Array, JointCommand
from wtumi_core.utils.onnx_session import open_onnx_session
from wtumi_g1.locomotion.config import LocomotionPolicyConfig

POLICY_PERIOD_S = 0.02
_LOWER_JOINT_COUNT = len(names.LOWER_JOINTS)
_WAIST_PITCH_INDEX = names.JOINTS.index("waist_pitch_joint")
_MAX_YAW_RATE_RAD_S = 0.8
_MAX_HEADING_ERROR_RAD = 0.5  # so that a robot that was turned by hand does not turn all the way back
_MAX_WAIST_OFFSET_RAD = 0.3
_MAX_ACTION = 100.0


def _clip_magnitude(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


class LocomotionPolicy:
    """An ONNX policy with its observation history. Call `step` every `POLICY_PERIOD_S`.

    Two feedback loops surround the network. While the robot walks, one steers toward the integral of the commanded
    yaw rate. The other offsets the waist's pitch to keep the torso upright.

    Attributes:
        config: The policy's observation layout, stance and gains.
    """

    def __init__(self, config: LocomotionPolicyConfig, weights_path: Path) -> None:
        """Load the ONNX file at `weights_path`, or raise `WtumiError` if its input or output does not fit `config`."""
        self.config = config
        self._session = open_onnx_session(weights_path)
        model_input, *other_inputs = self._session.get_inputs()
        self._input_name = model_input.name
        self._action_size = self._session.get_outputs()[0].shape[-1]
        has_one_vector_input = not other_inputs and len(model_input.shape) == 2 and model_input.type == "tensor(float)"
        if not has_one_vector_input or self._action_size not in range(_LOWER_JOINT_COUNT, len(names.JOINTS) + 1):
            raise WtumiError(f"{weights_path} must take one float32 input of shape (1, n), and give 15 to 29 outputs")

        self._stance = np.concatenate([config.stance, np.zeros(len(names.ARM_JOINTS))])
        self._observation_mask = np.ones(len(names.JOINTS))
        if not config.sees_arms:
            self._observation_mask[names.ARM_SLICE] = 0.0
        self._reset_controller_state()

        example_frame = self._build_frame(
            positions=self._stance,
            velocities=np.zeros(len(names.JOINTS)),
            rotation_pelvis_to_world=np.eye(3),
            gyro=np.zeros(3),
            base_velocity=np.zeros(3),
            yaw_rate=0.0,
        )
        self._frame_size = len(example_frame)
        if self._frame_size * config.history != model_input.shape[-1]:
            raise WtumiError(
                f"the legs file gives {config.history} frames of {self._frame_size} values, "
                f"but {weights_path} takes {model_input.shape[-1]}"
            )
        self._clear_history()

    def reset(self) -> None:
        """Clear the history and the feedback loops. The next step takes the robot's heading as the target heading."""
        self._reset_controller_state()
        self._clear_history()

    def _reset_controller_state(self) -> None:
        self._last_action = np.zeros(self._action_size)
        self._gait_phase = 0.0  # rad
        self._joint_offsets = np.zeros(len(names.JOINTS))  # added to the targets, and subtracted from the observation
        self._target_heading: float | None = None
        self._is_walking = False

    def _clear_history(self) -> None:
        frame_count = self.config.history
        self._frames = collections.deque([np.zeros(self._frame_size)] * frame_count, maxlen=frame_count)

    def step(
        self, positions: Array, velocities: Array, pelvis_quat_xyzw: Array, gyro: Array, base_velocity: Array
    ) -> JointCommand:
        """Run the policy once.

        Args:
            positions: (29,) joint positions in motor order, in rad.
            velocities: (29,) joint velocities, in rad/s.
            pelvis_quat_xyzw: (4,) orientation of the pelvis in the world.
            gyro: (3,) angular velocity of the pelvis in its own frame, in rad/s.
            base_velocity: (3,) velocity command: forward and sideways in m/s, and yaw in rad/s.

        Returns:
            The command for the 15 joints of the legs and the waist.

        Raises:
            WtumiError: If the observation is not finite. It is not added to the history then.
        """
        config = self.config
        rotation_pelvis_to_world = pin.Quaternion(pelvis_quat_xyzw).normalized().matrix()
        heading = math.atan2(rotation_pelvis_to_world[1, 0], rotation_pelvis_to_world[0, 0])
        is_walking = bool(base_velocity.any())
        if is_walking and not self._is_walking:
            # A standing robot cannot step to correct a drift of its heading, so that drift is discarded.
            self._target_heading = None
        self._is_walking = is_walking

        heading_error = self._compute_heading_error(heading, base_velocity[2])
        yaw_rate = 0.0  # FALCON is trained with a zero yaw rate whenever the `walking` term is 0
        if is_walking:
            yaw_rate = _clip_magnitude(base_velocity[2] + config.heading_gain * heading_error, _MAX_YAW_RATE_RAD_S)
        frame = self._build_frame(
            positions - self._joint_offsets, velocities, rotation_pelvis_to_world, gyro, base_velocity, yaw_rate
        )
        if not np.isfinite(frame).all():
            raise WtumiError("the robot's state is not finite")

        self._frames.append(frame)
        self._target_heading = heading + heading_error
        if is_walking:
            self._gait_phase += math.tau * POLICY_PERIOD_S / config.gait_period
        else:
            self._gait_phase = 0.0
        self._update_waist_offset(pelvis_quat_xyzw, positions[names.WAIST_SLICE])

        observation = np.concatenate(self._frames, dtype=np.float32)[None]
        actions = self._session.run(None, {self._input_name: observation})[0]
        self._last_action = np.clip(actions[0], -_MAX_ACTION, _MAX_ACTION)
        neutral_positions = (self._stance + self._joint_offsets)[:_LOWER_JOINT_COUNT]
        return config.make_joint_command(
            neutral_positions + config.action_scale * self._last_action[:_LOWER_JOINT_COUNT]
        )

    def _compute_heading_error(self, heading: float, commanded_yaw_rate: float) -> float:
        """Compute the angle (rad) from `heading` to the target heading, after one period at `commanded_yaw_rate`."""
        if self._target_heading is None:
            return 0.0
        error = math.remainder(self._target_heading + commanded_yaw_rate * POLICY_PERIOD_S - heading, math.tau)
        return _clip_magnitude(error, _MAX_HEADING_ERROR_RAD)

    def _update_waist_offset(self, pelvis_quat_xyzw: Array, waist_positions: Array) -> None:
        """Integrate the torso's pitch into an opposite offset of the waist's pitch joint."""
        gravity_x, _, gravity_z = compute_gravity_in_torso(pelvis_quat_xyzw, waist_positions)
        torso_pitch = math.atan2(gravity_x, -gravity_z)
        offset = self._joint_offsets[_WAIST_PITCH_INDEX] - self.config.upright_gain * POLICY_PERIOD_S * torso_pitch
        self._joint_offsets[_WAIST_PITCH_INDEX] = _clip_magnitude(offset, _MAX_WAIST_OFFSET_RAD)

    def _build_frame(
        self,
        positions: Array,
        velocities: Array,
        rotation_pelvis_to_world: Array,
        gyro: Array,
        base_velocity: Array,
        yaw_rate: float,
    ) -> Array:
        """Concatenate the scaled observation terms that the configuration lists, for one time step."""
        config = self.config
        mask = self._observation_mask
        terms = {
            "last_action": self._last_action * mask[: self._action_size],
            "gyro": gyro,
            "gravity": -rotation_pelvis_to_world[2],
            "position": (positions - self._stance) * mask,
            "speed": velocities * mask,
            "velocity": base_velocity[:2],
            "yaw_rate": [yaw_rate],
            "walking": [1.0 if base_velocity.any() else 0.0],
            "height": [config.height],
            "waist_target": np.zeros(3),
            "arm_target": (positions * mask)[names.ARM_SLICE],
            "phase_sin": [math.sin(self._gait_phase)],
            "phase_cos": [math.cos(self._gait_phase)],
        }
        scaled_terms = [
            scale * np.asarray(terms[name]) for name, scale in zip(config.terms, config.scales, strict=True)
        ]
        return np.concatenate([np.zeros(0), *scaled_terms])  # the empty array allows an empty list of terms
