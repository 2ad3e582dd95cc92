"""The ROS interface of the driver, which the real and the simulated G1 share."""

import math
from typing import Any

from builtin_interfaces.msg import Time
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import String

from wtumi_core import names
from wtumi_core.defaults import get_default_parameters
from wtumi_core.errors import WtumiError
from wtumi_core.ros import conversions
from wtumi_core.ros.node import QOS_RELIABLE, WtumiNode
from wtumi_core.settings import ParameterSpec
from wtumi_core.signals import Array, ControlStatus
from wtumi_g1.driver.arm_driver import ArmDriver
from wtumi_g1.settings import DriverSettings

_MIN_STATUS_PERIOD_S = 0.019  # between messages on the status and IMU topics, which gives 50 Hz


class DriverNode(WtumiNode):
    """Passes joint commands through an `ArmDriver`, and publishes the robot's state.

    A subclass implements `get_steady_time` and `send_command`, and calls `publish_state` with every measurement.

    Attributes:
        rig: The robot's gains and pads.
        driver: The limits and the watchdog on the arm commands.
        timeout: The age at which an input counts as lost, in s.
    """

    def __init__(self, name: str, **options: Any) -> None:
        super().__init__(name, **options)
        self.rig = self.declare_rig()
        settings = self.declare_settings(DriverSettings, get_default_parameters("driver"))
        max_joint_speed = self.declare_value(
            "max_joint_speed",
            float,
            ParameterSpec("Speed limit of each joint, rad/s", 0.1, 10),
            default=get_default_parameters("joint")["max_joint_speed"],
        )
        self.driver = ArmDriver(self.rig, settings, max_joint_speed)
        self.timeout = settings.timeout
        self._last_robot_status_time = -math.inf
        self._joint_state_publisher = self.create_publisher(JointState, names.JOINT_STATES_TOPIC, QOS_RELIABLE)
        self._imu_publisher = self.create_publisher(Imu, names.IMU_TOPIC, QOS_RELIABLE)
        self._robot_status_publisher = self.create_publisher(String, names.ROBOT_STATE_TOPIC, QOS_RELIABLE)
        self.subscribe(JointState, names.JOINT_COMMAND_TOPIC, self._on_joint_command)
        self.subscribe_status(self.on_status)

    def get_steady_time(self) -> float:
        """Return the time in seconds on a clock that is never set."""
        raise NotImplementedError

    def send_command(self) -> None:
        """Send the driver's next command to the motors."""
        raise NotImplementedError

    def on_status(self, status: ControlStatus) -> None:
        """Pass the joint controller's `status` to the driver."""
        self.driver.update_status(status, is_recent=abs(self.now() - status.stamp) <= 4 * self.timeout)

    def publish_state(
        self, stamp: Time, positions: Array, velocities: Array, pelvis_quat_xyzw: Array, gyro: Array, torques: Array
    ) -> None:
        """Pass a measurement to the driver, and publish it.

        Args:
            stamp: The time of the measurement.
            positions: (29,) joint positions in motor order, in rad.
            velocities: (29,) joint velocities, in rad/s.
            pelvis_quat_xyzw: (4,) orientation of the pelvis in the world.
            gyro: (3,) angular velocity of the pelvis in its own frame, in rad/s.
            torques: (29,) joint torques, in N m.
        """
        now = self.get_steady_time()
        self.driver.update_positions(now, positions[names.ARM_SLICE])
        if now - self._last_robot_status_time >= _MIN_STATUS_PERIOD_S:
            self._last_robot_status_time = now
            self._imu_publisher.publish(conversions.to_imu(stamp, pelvis_quat_xyzw, gyro))
            robot_status = self.driver.get_robot_status(conversions.from_stamp(stamp))
            self._robot_status_publisher.publish(conversions.to_json(vars(robot_status)))
        self._joint_state_publisher.publish(conversions.to_joint_state(stamp, positions, velocities, torques))
        self.cycle_statistics.record_cycle()

    def _on_joint_command(self, message: JointState) -> None:
        try:
            # A command has the stamp of the input that caused it, which the joint node accepts up to a timeout late.
            self.check_message_age(conversions.get_stamp(message), 2 * self.timeout)
            command = conversions.from_joint_command(message)
            if duplicate_message := self.find_duplicate_publisher(names.JOINT_COMMAND_TOPIC):
                raise WtumiError(duplicate_message)
        except WtumiError as error:
            self.driver.hold(f"{names.JOINT_COMMAND_TOPIC}: {error}")
            raise
        self.driver.accept_command(self.get_steady_time(), command)
        self.send_command()
