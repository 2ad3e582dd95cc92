"""The human node. It reads a PICO, and publishes a demonstrator's palm poses, their TF and the episode's state."""

import functools
import importlib
import importlib.util
import math
from typing import Any

import pinocchio as pin
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseStamped
from std_msgs.msg import String

from wtumi_core import names
from wtumi_core.device_config import DeviceDirectory
from wtumi_core.kinematics import get_transform_pad_to_link
from wtumi_core.rig import Rig
from wtumi_core.ros import conversions
from wtumi_core.ros.node import OK, QOS_LATCHED, QOS_RELIABLE, WARN, NodeDiagnostics
from wtumi_core.settings import ParameterSpec
from wtumi_core.signals import Array, FaultReport
from wtumi_xr.base_node import HeadsetNode
from wtumi_xr.human.chest_calibration import ChestCalibration
from wtumi_xr.human.session import SERVICES, HumanSession
from wtumi_xr.pico.sample import Sample


class HumanNode(HeadsetNode):
    """Publishes the poses of both palms and of the chest plate for each sample."""

    def __init__(self, **options: Any) -> None:
        """Create the node. `options` are passed to `rclpy.node.Node`."""
        super().__init__("human", SERVICES, **options)
        rig = self.declare_rig()
        devices_spec = ParameterSpec("The devices directory")
        devices = DeviceDirectory(self.declare_value("devices", str, devices_spec, default=""))
        self._session = HumanSession(rig, ChestCalibration.load(devices.chest_file), self.settings)
        self.required_devices = self._session.required_devices
        self._palm_publishers = [
            self.create_publisher(PoseStamped, names.MEASURED_POSE_TOPIC.format(side), QOS_RELIABLE)
            for side in names.SIDES
        ]
        self._chest_publisher = self.create_publisher(PoseStamped, names.CHEST_POSE_TOPIC, QOS_RELIABLE)
        self._status_publisher = self.create_publisher(String, names.CONTROL_STATE_TOPIC, QOS_LATCHED)
        self._tf_broadcaster: Any = None
        if importlib.util.find_spec("tf2_ros"):
            self._create_tf_broadcasters(rig)
        else:
            self.get_logger().info("TF is off, as tf2_ros is not installed")
        for service in SERVICES:
            self.create_trigger_service(service, functools.partial(self._on_request, service))
        self.subscribe_faults(self._on_fault_report)
        self._publish_status()

    def get_diagnostics(self) -> NodeDiagnostics:
        """Add a warning about head rotation, if the headset is worn on the head."""
        diagnostics = super().get_diagnostics()
        angle = self._session.head_rotation_angle
        if diagnostics.level == OK and angle > self.settings.max_head_turn:
            return diagnostics._replace(level=WARN, message=f"the head is turned by {math.degrees(angle):.0f} degrees")
        return diagnostics

    def on_sample(self, stamp: Time, sample: Sample, tracking_errors: dict[int, str]) -> None:
        """Publish the poses of the palms and of the chest plate."""
        palm_poses = self._session.process_sample(self.now(), sample, tracking_errors)
        if palm_poses is not None:
            self._publish_poses(stamp, palm_poses, self._session.locator.compute_torso_pose(sample.poses))
        self._publish_status()

    def on_headset_lost(self, reason: str) -> None:
        """Fail the episode."""
        self._session.handle_tracking_loss(self.now(), reason)
        self._publish_status()

    def _create_tf_broadcasters(self, rig: Rig) -> None:
        tf2_ros = importlib.import_module("tf2_ros")
        self._tf_broadcaster = tf2_ros.TransformBroadcaster(self)
        self._static_tf_broadcaster = tf2_ros.StaticTransformBroadcaster(self)
        pad_pose = pin.SE3ToXYZQUAT(get_transform_pad_to_link(rig.pads[names.CHEST]))
        transform = conversions.to_transform(Time(), names.BASE_FRAME, names.CHEST, pad_pose)
        self._static_tf_broadcaster.sendTransform(transform)

    def _on_fault_report(self, report: FaultReport) -> None:
        self._session.trigger_fault(self.now(), report.reason)
        self._publish_status()

    def _on_request(self, service: str) -> str:
        self._session.handle_request(self.now(), service)
        self._publish_status()
        return f"{self.status.state}: {self.status.reason}"

    def _publish_poses(self, stamp: Time, palm_poses: Array, torso_pose: Array) -> None:
        for publisher, palm_pose in zip(self._palm_publishers, palm_poses, strict=True):
            publisher.publish(conversions.to_pose(stamp, palm_pose))
        self._chest_publisher.publish(conversions.to_pose(stamp, torso_pose, names.XR_FRAME))
        if self._tf_broadcaster:
            transforms = [
                conversions.to_transform(stamp, names.BASE_FRAME, palm, palm_pose)
                for palm, palm_pose in zip(names.PALMS, palm_poses, strict=True)
            ]
            self._tf_broadcaster.sendTransform(transforms)

    def _publish_status(self) -> None:
        """Publish and log the status if there was a transition since the last call."""
        if self._session.status is not self.status:
            self.status = self._session.status
            self._status_publisher.publish(conversions.to_json(vars(self.status)))
            self.get_logger().info(f"{self.status.state}: {self.status.reason}")
