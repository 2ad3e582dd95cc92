"""The simulated robot, with the interface of the hardware: joint commands in, joint states and raw tactile counts out.

`wtumi_sim.tactile_model` has the sensor model of the pads, and `wtumi_sim.robot_model` the MuJoCo model of the robot.
"""

import copy
import functools

import mujoco
import numpy as np

from wtumi_core import names
from wtumi_core.kinematics import OPEN_POSTURE
from wtumi_core.rig import Rig
from wtumi_core.signals import Array, ControlStatus, JointCommand, State
from wtumi_sim.objects import ObjectSpec, compile_with_object
from wtumi_sim.rigid import BALL
from wtumi_sim.robot_model import HOIST_EQUALITY_NAME, build_robot_spec, get_actuated_joints
from wtumi_sim.tactile_model import create_simulated_pads
from wtumi_sim.world import World

_WXYZ_TO_XYZW = np.array([1, 2, 3, 0])
_BUILT_IN_WAIST_KP = 300.0  # N m/rad
_BUILT_IN_WAIST_KD = 5.0  # N m s/rad

# These slices count from the last actuator, so they hold with and without leg actuators.
_LOWER_BODY_ACTUATORS = slice(-14)
_WAIST_ACTUATORS = slice(-17, -14)
_ARM_ACTUATORS = slice(-14, None)


@functools.lru_cache(1)  # Compiling the meshes would take a sixth of every trial.
def _compile_scene(rig: Rig, object_spec: ObjectSpec, free_standing: bool) -> mujoco.MjModel:
    return compile_with_object(build_robot_spec(rig, free_standing), object_spec)


class Simulator(World):
    """The G1 with its pads and an object.

    The G1's built-in controller is simulated too. It holds the arms at `posture` and the waist straight.

    Args:
        rig: The robot variant, its gains and its pads.
        seed: Seed of the sensors and of the first object.
        hard: Whether objects are sampled from the hard ranges.
        posture: Initial arm joint positions, (14,), in rad.
        stance: Initial command for the 15 leg and waist joints. With it, the robot hangs on a hoist and stands freely
            from the first call of `command_legs`. With None, the pelvis and the legs are fixed.
        object_spec: The object to simulate.

    Raises:
        WtumiError: If the object cannot be compiled.
    """

    def __init__(
        self,
        rig: Rig,
        seed: int,
        hard: bool = False,
        posture: Array = OPEN_POSTURE,
        stance: JointCommand | None = None,
        object_spec: ObjectSpec = BALL,
    ) -> None:
        self._is_free_standing = stance is not None
        model = copy.copy(_compile_scene(rig, object_spec, self._is_free_standing))
        pads = create_simulated_pads(rig.pads, seed)
        super().__init__(model, rig, pads, object_spec, seed, hard)
        self._is_object_presented = False

        data = self.data
        joint_names = get_actuated_joints(self._is_free_standing)
        first_joint = model.joint(joint_names[0])
        first_qpos = first_joint.qposadr[0]
        self._joint_positions = data.qpos[first_qpos : first_qpos + len(joint_names)]
        self._dof_slice = slice(first_joint.dofadr[0], first_joint.dofadr[0] + len(joint_names))
        self._fixed_joint_zeros = np.zeros(len(names.JOINTS) - len(joint_names))
        self._pelvis = data.body("pelvis")
        # An actuator's torque is control + position_bias * q + velocity_bias * dq.
        self._controls = data.ctrl
        self._position_biases = model.actuator_biasprm[:, 1]
        self._velocity_biases = model.actuator_biasprm[:, 2]

        self._joint_positions[_ARM_ACTUATORS] = posture
        if stance:
            self._joint_positions[: len(stance.position)] = stance.position
        mujoco.mj_forward(model, data)
        gravity_torques = data.qfrc_bias[self._dof_slice].copy()
        self._waist_gravity_torques = gravity_torques[_WAIST_ACTUATORS]
        self._built_in_arm_command = JointCommand(posture, rig.kp, rig.kd, gravity_torques[_ARM_ACTUATORS])

        self.command_waist(position=np.zeros(3), kp=np.zeros(3), kd=np.zeros(3), weight=0.0)
        if stance:
            self._set_actuators(_LOWER_BODY_ACTUATORS, stance)
        self.command_arms(self._built_in_arm_command)

    def command_arms(self, command: JointCommand, weight: float = 1.0) -> None:
        """Set the PD command that the arm motors apply at every physics step, within their torque limits.

        Args:
            command: Position, gains and feedforward torque of the 14 arm joints.
            weight: Blend weight of `command`, from 0 to 1. The built-in controller has the remainder.
        """
        if weight < 1:
            blended = weight * np.array(command) + (1 - weight) * np.array(self._built_in_arm_command)
            command = JointCommand(*blended)
        self._set_actuators(_ARM_ACTUATORS, command)

    def command_legs(self, command: JointCommand) -> None:
        """Set the PD `command` of a free-standing robot's 15 leg and waist joints, and detach the hoist."""
        self._set_actuators(_LOWER_BODY_ACTUATORS, command)
        self.data.eq_active[self.model.equality(HOIST_EQUALITY_NAME).id] = False
        if self._is_object_presented and self._object.is_supported:  # A free-standing robot sways and drifts.
            self._object.update_support()

    def command_waist(self, position: Array, kp: Array, kd: Array, weight: float) -> None:
        """Set the PD command of the three waist joints.

        Args:
            position: Target positions, (3,), in rad.
            kp: Stiffnesses, (3,), in N m/rad.
            kd: Dampings, (3,), in N m s/rad.
            weight: Blend weight of this command, from 0 to 1. The built-in controller has the remainder.
        """
        blended_command = JointCommand(
            position=np.zeros(3),
            kp=weight * kp + (1 - weight) * _BUILT_IN_WAIST_KP,
            kd=weight * kd + (1 - weight) * _BUILT_IN_WAIST_KD,
            torque=weight * kp * position + (1 - weight) * self._waist_gravity_torques,
        )
        self._set_actuators(_WAIST_ACTUATORS, blended_command)

    def update_status(self, status: ControlStatus) -> None:
        """Follow the joint controller's `status`: present an object to open arms, and release it at the start."""
        if status.state in (State.READY, State.GRASPING) and not self._is_object_presented:
            self.present_object()
            self._is_object_presented = True
        elif status.state == State.ACTIVE and self._is_object_presented and self._object.is_supported:
            self.remove_support()
        elif status.state in (State.RELEASING, State.OPENING) and not self._object.is_supported:
            self._is_object_presented = False

    def get_joint_positions(self) -> Array:
        """Return the (29,) joint positions in the G1's motor order, in rad."""
        return np.concatenate([self._fixed_joint_zeros, self._joint_positions])

    def get_joint_velocities(self) -> Array:
        """Return the (29,) joint velocities in the G1's motor order, in rad/s."""
        return np.concatenate([self._fixed_joint_zeros, self.data.qvel[self._dof_slice]])

    def get_joint_torques(self) -> Array:
        """Return the (29,) motor torques in the G1's motor order, in N m."""
        return np.concatenate([self._fixed_joint_zeros, self.data.qfrc_actuator[self._dof_slice]])

    def get_pelvis_quat_xyzw(self) -> Array:
        """Return the (4,) orientation of the pelvis in the world frame, as its IMU reports it."""
        return np.asarray(self._pelvis.xquat.take(_WXYZ_TO_XYZW))

    def get_pelvis_angular_velocity(self) -> Array:
        """Return the (3,) angular velocity of the pelvis in its own frame, in rad/s."""
        return np.array(self.data.qvel[3:6]) if self._is_free_standing else np.zeros(3)

    def _set_actuators(self, actuators: slice, command: JointCommand) -> None:
        np.negative(command.kp, out=self._position_biases[actuators])
        np.negative(command.kd, out=self._velocity_biases[actuators])
        np.add(command.kp * command.position, command.torque, out=self._controls[actuators])
