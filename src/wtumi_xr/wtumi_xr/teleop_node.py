"""The xr node. It reads a PICO, publishes hand commands and a base velocity, and calls the control services."""

from typing import Any

from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseArray, TwistStamped

from wtumi_core import names
from wtumi_core.ros import conversions
from wtumi_core.ros.node import QOS_RELIABLE
from wtumi_core.signals import ControlStatus
from wtumi_xr.base_node import HeadsetNode
from wtumi_xr.pico.sample import Sample
from wtumi_xr.pico.tracking import describe_first_error
from wtumi_xr.teleop.clutch import Clutch
from wtumi_xr.teleop.input_mapping import StickMapper


class XrNode(HeadsetNode):
    """Publishes a command for each sample while the joint controller is active."""

    def __init__(self, **options: Any) -> None:
        """Create the node. `options` are passed to `rclpy.node.Node`."""
        super().__init__("xr", names.CONTROL_SERVICES, **options)
        self._clutch = Clutch()
        self._stick_mapper = StickMapper(self.settings.stick_velocity)
        self._command_publisher = self.create_publisher(PoseArray, names.HAND_COMMAND_TOPIC, QOS_RELIABLE)
        self._velocity_publisher = self.create_publisher(TwistStamped, names.VELOCITY_TOPIC, QOS_RELIABLE)
        self._report_fault = self.create_fault_reporter()
        self.subscribe_status(self._on_status)

    def on_sample(self, stamp: Time, sample: Sample, tracking_errors: dict[int, str]) -> None:
        """Follow the controllers. A stick freezes with its controller, so walking needs both to be tracked."""
        if error := self._clutch.update_command(sample, tracking_errors):
            self._report_fault(error)
        command = self._clutch.command
        may_walk = command is not None and not describe_first_error(tracking_errors, self.required_devices)
        velocity = self._stick_mapper.compute_velocity(sample, may_walk)
        if command is not None:
            self._command_publisher.publish(conversions.to_hands(stamp, command))
            self._velocity_publisher.publish(conversions.to_velocity(stamp, velocity))

    def on_headset_lost(self, reason: str) -> None:
        """Disengage and make the arms hold, as the operator has lost the stop button too."""
        self._clutch.disengage()
        self._report_fault(reason)

    def _on_status(self, status: ControlStatus) -> None:
        self.status = status
        self._clutch.update_status(status)
