"""The joint node. It receives hand commands and joint states, and publishes joint commands, palm poses and TF."""

import functools
import importlib.util
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseArray, PoseStamped, WrenchStamped
from rclpy.publisher import Publisher
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import String

from wtumi_core import geometry, names
from wtumi_core.defaults import get_default_parameters
from wtumi_core.errors import CommandRejectedError, WtumiError, make_unknown_name_error
from wtumi_core.rig import Rig
from wtumi_core.ros import conversions
from wtumi_core.ros.node import ERROR, OK, QOS_LATCHED, QOS_LATEST, QOS_RELIABLE, WARN, NodeDiagnostics, WtumiNode
from wtumi_core.settings import ParameterSpec
from wtumi_core.signals import MOVING_STATES, Array, ControlStatus, FaultReport, RobotStatus, State
from wtumi_joint.controller import JointController, ShadowController
from wtumi_joint.settings import JointSettings

if TYPE_CHECKING:
    from wtumi_joint.tf_publisher import TfPublisher

_MODES = ("teleop", "deploy", "replay")
_WATCHDOG_PERIOD_S = 0.025
_TF_PERIOD_TOLERANCE_S = 1e-3
_SINGLE_PUBLISHER_TOPICS = (names.HAND_COMMAND_TOPIC, names.JOINT_COMMAND_TOPIC, names.JOINT_STATES_TOPIC)


class JointNode(WtumiNode):
    """Steps the controller on each joint state and each hand command. A watchdog steps it when both stop."""

    def __init__(self, **options: Any) -> None:
        """Create the node. `options` are passed to `rclpy.node.Node`."""
        super().__init__("joint", **options)
        rig = self.declare_rig()
        settings = self.declare_settings(JointSettings, get_default_parameters("joint"))
        mode_spec = ParameterSpec("teleop publishes the targets; deploy starts only from a grasp")
        mode = self.declare_value("mode", str, mode_spec, default="teleop")
        if mode not in _MODES:
            raise make_unknown_name_error("mode", mode, _MODES)
        is_teleop = mode == "teleop"
        is_shadow = self.declare_value("shadow", bool, ParameterSpec("Publish no joint commands"), default=False)
        self._controller = (
            ShadowController(rig, settings)
            if is_shadow
            else JointController(rig, settings, start_needs_grasp=not is_teleop)
        )
        self._state_machine = self._controller.state_machine
        self._sensor_timeout = settings.sensor_timeout
        self._published_status: ControlStatus | None = None
        self._last_step_time = -math.inf
        self._last_tf_time = -math.inf
        self._tf_period = 1 / settings.tf_rate
        self._tf_publisher = self._create_tf_publisher(rig)

        self._command_publisher: Any = None
        if not is_shadow:
            self._command_publisher = self.create_publisher(JointState, names.JOINT_COMMAND_TOPIC, QOS_RELIABLE)
        self._status_publisher = self.create_publisher(String, names.CONTROL_STATE_TOPIC, QOS_LATCHED)
        self._measured_pose_publishers = [
            self.create_publisher(PoseStamped, names.MEASURED_POSE_TOPIC.format(side), QOS_RELIABLE)
            for side in names.SIDES
        ]
        self._target_pose_publishers = [
            self.create_publisher(PoseStamped, names.TARGET_POSE_TOPIC.format(side), QOS_RELIABLE)
            for side in names.SIDES
            if is_teleop
        ]

        self.subscribe(JointState, names.JOINT_STATES_TOPIC, self._on_joint_state)
        self.subscribe(Imu, names.IMU_TOPIC, self._on_imu)
        self.subscribe(PoseArray, names.HAND_COMMAND_TOPIC, self._on_hand_command)
        for side_index, side in enumerate(names.SIDES):
            self.subscribe(WrenchStamped, names.FORCE_TOPIC.format(side), functools.partial(self._on_force, side_index))
        self.subscribe_json(names.ROBOT_STATE_TOPIC, RobotStatus, self._on_robot_status, QOS_LATEST)
        self.subscribe_faults(self._on_fault_report)
        for service in names.CONTROL_SERVICES:
            self.create_trigger_service(service, functools.partial(self._on_request, service))
        self.create_periodic_timer(_WATCHDOG_PERIOD_S, self._on_watchdog)
        self._publish_status()

    def get_diagnostics(self) -> NodeDiagnostics:
        """Report a lost sensor, an active bound or a drifted pad, or else the state and its reason."""
        status = self._state_machine.status
        load = self._state_machine.load
        if lost_topic := self._controller.find_lost_sensor(self.now()):
            return NodeDiagnostics(ERROR, f"no recent message on {lost_topic}")
        if self._controller.is_at_bound:
            return NodeDiagnostics(WARN, "the squeeze is at max_force or max_lead; the hands do not press further")
        drifted_pads = ", ".join(load.get_drifted_pads())
        if drifted_pads and not status.fault:
            message = f"the zero of {drifted_pads} may have drifted: {load.describe_forces()}; release, then tare"
            return NodeDiagnostics(WARN, message)
        if status.fault:
            level = ERROR
        elif status.state == State.STOPPED:
            level = WARN
        else:
            level = OK
        return NodeDiagnostics(level, f"{status.state}: {status.reason}", {"gripping": status.gripping})

    def on_interrupt(self) -> None:
        """Hold, so that a driver in another process stops without waiting for its timeout."""
        if self._state_machine.status.state in MOVING_STATES:
            self._state_machine.trigger_fault(self.now(), "the joint node was interrupted")
            self._publish_status()

    def _create_tf_publisher(self, rig: Rig) -> "TfPublisher | None":
        if not importlib.util.find_spec("tf2_ros"):
            self.get_logger().info(f"TF is off, as tf2_ros is not installed; commands must be in {names.BASE_FRAME}")
            return None
        from wtumi_joint.tf_publisher import TfPublisher

        return TfPublisher(self, rig, self._sensor_timeout)

    def _on_joint_state(self, message: JointState) -> None:
        stamp = message.header.stamp
        time = conversions.get_stamp(message)
        self.check_message_age(time, self._sensor_timeout)
        measured_poses = self._controller.update_joint_positions(time, conversions.from_joint_state(message))
        self._step_controller(stamp)
        if measured_poses is None:
            return
        targets = self._state_machine.target
        _publish_poses(self._measured_pose_publishers, stamp, measured_poses)
        if targets is not None:
            _publish_poses(self._target_pose_publishers, stamp, targets)
        if self._tf_publisher and abs(time - self._last_tf_time) >= self._tf_period - _TF_PERIOD_TOLERANCE_S:
            self._tf_publisher.publish_transforms(stamp, self._controller.positions, targets)
            self._last_tf_time = time

    def _on_imu(self, message: Imu) -> None:
        time = conversions.get_stamp(message)
        self.check_message_age(time, self._sensor_timeout)
        orientation = message.orientation
        self._controller.update_imu(time, np.array([orientation.x, orientation.y, orientation.z, orientation.w]))

    def _on_robot_status(self, robot: RobotStatus) -> None:
        self.check_message_age(robot.stamp, self._sensor_timeout)
        self._controller.update_robot_status(self.now(), robot)
        self._publish_status()

    def _on_fault_report(self, report: FaultReport) -> None:
        self._state_machine.handle_fault_report(self.now(), report)
        self._publish_status()

    def _on_force(self, side_index: int, message: WrenchStamped) -> None:
        self._state_machine.update_pad_force(side_index, conversions.get_stamp(message), message.wrench.force.z)

    def _on_hand_command(self, message: PoseArray) -> None:
        if self._state_machine.status.state != State.ACTIVE:
            return
        now = self.now()
        stamp = conversions.get_stamp(message) or now  # A zero stamp means now, as it does in TF.
        try:
            if duplicate_message := self.find_duplicate_publisher(names.HAND_COMMAND_TOPIC):
                raise WtumiError(duplicate_message)
            self._state_machine.handle_hand_command(now, stamp, self._transform_to_base(message))
        except WtumiError as error:
            self._state_machine.trigger_fault(now, str(error))
        is_accepted = self._state_machine.status.state == State.ACTIVE
        self._step_controller(conversions.to_stamp(stamp if is_accepted else now))

    def _transform_to_base(self, message: PoseArray) -> Array:
        """Return the poses of `message` in `torso_link`. Invalid poses pass unchanged, to be rejected by the checks."""
        hand_poses = np.array([conversions.from_pose(pose) for pose in message.poses]).reshape(-1, 7)
        frame = message.header.frame_id
        if frame == names.BASE_FRAME or not geometry.is_valid_pose(hand_poses).all():
            return hand_poses
        if self._tf_publisher is None:
            raise WtumiError(f"a hand command is in frame '{frame}'; without tf2_ros it must be in {names.BASE_FRAME}")
        return self._tf_publisher.transform_to_base(message.header, geometry.normalize_quaternions(hand_poses))

    def _on_request(self, service: str) -> str:
        if service in ("enable", "start"):
            duplicate_message = self.find_duplicate_publisher(*_SINGLE_PUBLISHER_TOPICS)
            if duplicate_message:
                raise CommandRejectedError(
                    f"cannot {service}: {duplicate_message}; one that was killed counts for up to 20 s"
                )
        if service == "start" and self._tf_publisher:
            self._tf_publisher.clear_frame_cache()
        self._controller.handle_request(self.now(), service)
        self._publish_status()
        return str(self._state_machine.status.state)

    def _on_watchdog(self) -> None:
        if abs(self.now() - self._last_step_time) > _WATCHDOG_PERIOD_S:
            self._step_controller(conversions.to_stamp(self.now()))

    def _step_controller(self, stamp: Time) -> None:
        """Step the controller, and publish its command with the `stamp` of the input that caused the step."""
        self._last_step_time = self.now()
        if command := self._controller.step(self._last_step_time):
            self._command_publisher.publish(conversions.to_joint_command(stamp, command))
            self.cycle_statistics.record_cycle(self.now() - conversions.from_stamp(stamp))
        self._publish_status()

    def _publish_status(self) -> None:
        """Publish and log the status if there was a transition since the last call."""
        status = self._state_machine.status
        if status is self._published_status:
            return
        self._published_status = status
        self._status_publisher.publish(conversions.to_json(vars(status)))
        # rclpy forbids logging at two severities from one line.
        if status.fault:
            self.get_logger().error(f"{status.state}: {status.reason}")
        else:
            self.get_logger().info(f"{status.state}: {status.reason}")


def _publish_poses(publishers: Sequence[Publisher], stamp: Time, hand_poses: Array) -> None:
    for publisher, pose in zip(publishers, hand_poses, strict=False):
        publisher.publish(conversions.to_pose(stamp, pose))
