"""The legs node, which runs the lower-body policy for the simulated robot.

It subscribes to `joint_states`, `imu`, `cmd_vel` and `control/state`, and publishes `leg_command`.
"""

from pathlib import Path
from typing import Any

import numpy as np
from geometry_msgs.msg import TwistStamped
from sensor_msgs.msg import Imu, JointState

from wtumi_core import names
from wtumi_core.defaults import LEGS_FILE, get_default_parameters
from wtumi_core.errors import WtumiError
from wtumi_core.ros import conversions
from wtumi_core.ros.node import QOS_RELIABLE, WtumiNode
from wtumi_core.settings import ParameterSpec
from wtumi_core.signals import ControlStatus, State
from wtumi_g1.locomotion.config import LocomotionPolicyConfig
from wtumi_g1.locomotion.policy import LocomotionPolicy
from wtumi_g1.locomotion.velocity_command import VelocityCommandFilter


def declare_locomotion_policy(node: WtumiNode) -> LocomotionPolicy:
    """Declare the parameters `legs_file` and `weights` on `node`, and load the policy that they name."""
    legs_file = node.declare_value(
        "legs_file", str, ParameterSpec("Path of the lower-body policy's YAML file"), default=str(LEGS_FILE)
    )
    config = LocomotionPolicyConfig.load(Path(legs_file))
    weights = node.declare_value(
        "weights", str, ParameterSpec("Path of its ONNX file; by default the one from `wtumi fetch`"), default=""
    )
    return LocomotionPolicy(config, config.find_weights(Path(weights) if weights else None))


class LegsNode(WtumiNode):
    """Steps the policy once per IMU message. It balances in every state, and walks only while the arms are active."""

    def __init__(self, **options: Any) -> None:
        super().__init__("legs", **options)
        self._policy = declare_locomotion_policy(self)
        self._timeout = self.declare_value(
            "timeout",
            float,
            ParameterSpec("Age at which an input counts as lost, s", 0.02, 1),
            default=get_default_parameters("driver")["timeout"],
        )
        max_velocity = self.declare_value(
            "max_velocity",
            tuple[float, ...],
            ParameterSpec("Limits of cmd_vel: forward and sideways m/s, yaw rad/s"),
            default=get_default_parameters("g1")["max_velocity"],
        )
        self._velocity_filter = VelocityCommandFilter(max_velocity, self._timeout)
        self._are_arms_active = False
        self._pending_imu: Imu | None = None
        self._command_publisher = self.create_publisher(JointState, names.LEG_COMMAND_TOPIC, QOS_RELIABLE)
        self.subscribe(Imu, names.IMU_TOPIC, self._on_imu)
        self.subscribe(JointState, names.JOINT_STATES_TOPIC, self._on_joint_state)
        self.subscribe(TwistStamped, names.VELOCITY_TOPIC, self._on_velocity)
        self.subscribe_status(self._on_status)

    def _on_imu(self, message: Imu) -> None:
        self._pending_imu = message

    def _on_velocity(self, message: TwistStamped) -> None:
        self._velocity_filter.set_target_velocity(self.now(), self.extract_velocity(message, self._timeout))

    def _on_status(self, status: ControlStatus) -> None:
        self._are_arms_active = status.state == State.ACTIVE

    def _on_joint_state(self, message: JointState) -> None:
        imu = self._pending_imu
        if imu is None:
            return
        self._pending_imu = None
        self.check_message_age(conversions.get_stamp(imu), self._timeout)
        self.check_message_age(conversions.get_stamp(message), self._timeout)
        is_complete = len(message.position) == len(message.velocity) == len(names.JOINTS)
        if tuple(message.name) != names.JOINTS or not is_complete:
            raise WtumiError("the legs need the position and velocity of all 29 joints, in motor order")

        base_velocity = self._velocity_filter.get_velocity(self.now())
        if not self._are_arms_active:
            base_velocity = np.zeros(3)
        orientation = imu.orientation
        angular_velocity = imu.angular_velocity
        command = self._policy.step(
            positions=np.array(message.position),
            velocities=np.array(message.velocity),
            pelvis_quat_xyzw=np.array([orientation.x, orientation.y, orientation.z, orientation.w]),
            gyro=np.array([angular_velocity.x, angular_velocity.y, angular_velocity.z]),
            base_velocity=base_velocity,
        )
        self._command_publisher.publish(conversions.to_joint_command(message.header.stamp, command, names.LOWER_JOINTS))
        self.cycle_statistics.record_cycle(self.now() - conversions.get_stamp(message))
