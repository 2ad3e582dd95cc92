"""The base of the nodes that read the headset. It polls the headset, publishes its raw topics and maps its buttons."""

import functools
import math
import time
from collections.abc import Iterable
from typing import Any

from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseStamped
from rclpy.task import Future
from sensor_msgs.msg import Joy
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from wtumi_core import geometry, names
from wtumi_core.defaults import get_default_parameters
from wtumi_core.ros import conversions
from wtumi_core.ros.node import ERROR, OK, QOS_RELIABLE, WARN, NodeDiagnostics, WtumiNode
from wtumi_core.signals import ControlStatus
from wtumi_xr.pico.client import NO_DATA_MESSAGE, PicoClient
from wtumi_xr.pico.sample import BUTTONS, HEAD, LEFT, RIGHT, Sample
from wtumi_xr.pico.tracking import TrackingMonitor, describe_first_error
from wtumi_xr.settings import XrSettings
from wtumi_xr.teleop.input_mapping import ButtonMapper

_POLL_PERIOD_S = 0.004
_POSE_TOPICS = (*map(names.XR_POSE_TOPIC.format, names.SIDES), names.XR_HEAD_TOPIC, names.XR_TRACKER_TOPIC)


class HeadsetNode(WtumiNode):
    """Calls `on_sample` for each sample, and `on_headset_lost` when the samples stop.

    Attributes:
        settings: The node's parameters.
        status: The latest control status, which a subclass keeps up to date.
        required_devices: The indices of the devices that must be tracked.
    """

    def __init__(self, name: str, services: Iterable[str], **options: Any) -> None:
        """Create the node, and start the SDK.

        Args:
            name: The node's name.
            services: The control services that the buttons may call, besides `discard`.
            **options: Passed to `rclpy.node.Node`.
        """
        super().__init__(name, **options)
        self.reject_sim_time()
        self.settings = self.declare_settings(XrSettings, get_default_parameters("xr"))
        self.status = ControlStatus()
        self.required_devices: tuple[int, ...] = (LEFT, RIGHT, HEAD)
        self._tracking_monitor = TrackingMonitor(self.settings)
        self._button_mapper = ButtonMapper()
        self._last_receive_time = -math.inf
        self._is_headset_lost = True
        self._tracking_error = ""
        self._service_clients = {
            service: self.create_client(Trigger, service) for service in (*services, names.DISCARD_SERVICE)
        }
        self._pose_publishers = [self.create_publisher(PoseStamped, topic, QOS_RELIABLE) for topic in _POSE_TOPICS]
        self._joy_publisher = self.create_publisher(Joy, names.XR_BUTTONS_TOPIC, QOS_RELIABLE)
        self._pico_client = PicoClient(self.settings.service_port)
        self.create_periodic_timer(_POLL_PERIOD_S, self._poll_headset)

    def on_sample(self, stamp: Time, sample: Sample, tracking_errors: dict[int, str]) -> None:
        """Handle a `sample` that arrived at `stamp`, with its `tracking_errors` by device index."""
        raise NotImplementedError

    def on_headset_lost(self, reason: str) -> None:
        """Handle a gap in the samples, which `reason` describes."""
        raise NotImplementedError

    def get_diagnostics(self) -> NodeDiagnostics:
        """Report whether the required devices are tracked, and the age of the newest sample."""
        values = {"sample_age_ms": round(1e3 * (time.monotonic() - self._last_receive_time), 1)}
        if self._is_headset_lost:
            return NodeDiagnostics(ERROR, self.log_if_changed(NO_DATA_MESSAGE), values)
        if self._tracking_error:
            return NodeDiagnostics(WARN, self.log_if_changed(self._tracking_error), values)
        return NodeDiagnostics(OK, self.log_if_changed("tracking"), values)

    def destroy_node(self) -> None:
        """Close the SDK."""
        self._pico_client.close()
        super().destroy_node()

    def _poll_headset(self) -> None:
        samples = self._pico_client.read_samples()
        monotonic_now = time.monotonic()
        now = self.now()
        timeout = self.settings.timeout
        # Samples queue while this process stalls. Acting on them would replay old motion and button presses.
        recent_samples = [sample for sample in samples if monotonic_now - sample.receive_time <= timeout]
        gap_end_time = recent_samples[0].receive_time if recent_samples else monotonic_now
        if not self._is_headset_lost and gap_end_time - self._last_receive_time > timeout:
            self._handle_headset_loss("the headset stopped sending")
        elif len(recent_samples) < len(samples):
            self._handle_headset_loss("the headset's samples were read too late")
        for sample in recent_samples:
            self._handle_sample(conversions.to_stamp(now - (monotonic_now - sample.receive_time)), sample)

    def _handle_sample(self, stamp: Time, sample: Sample) -> None:
        self._last_receive_time = sample.receive_time
        self._is_headset_lost = False
        tracking_errors = self._tracking_monitor.detect_errors(sample)
        self._tracking_error = describe_first_error(tracking_errors, self.required_devices)
        self.on_sample(stamp, sample, tracking_errors)
        service = self._button_mapper.detect_request(sample, tracking_errors, self.status)
        if service is not None and service in self._service_clients:
            future = self._service_clients[service].call_async(Trigger.Request())
            future.add_done_callback(functools.partial(self._on_response, service))
        self._publish_raw_topics(stamp, sample)
        self.cycle_statistics.record_cycle(time.monotonic() - sample.receive_time)

    def _handle_headset_loss(self, reason: str) -> None:
        self._is_headset_lost = True
        self._button_mapper.reset()
        self.on_headset_lost(reason)

    def _on_response(self, service: str, future: Future) -> None:
        self.get_logger().info(f"{service}: {future.result().message}")

    def _publish_raw_topics(self, stamp: Time, sample: Sample) -> None:
        is_valid = geometry.is_valid_pose(sample.poses)
        for index, publisher in enumerate(self._pose_publishers):
            if is_valid[index] and publisher.get_subscription_count():
                publisher.publish(conversions.to_pose(stamp, sample.poses[index], names.XR_FRAME))
        if self._joy_publisher.get_subscription_count():
            axes = sample.axes.clip(-1, 1).tolist()
            buttons = [int(name in sample.buttons) for name in BUTTONS]
            self._joy_publisher.publish(Joy(header=Header(stamp=stamp), axes=axes, buttons=buttons))
