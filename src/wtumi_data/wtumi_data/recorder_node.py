"""The `recorder` node, which records a namespace's topics in rosbag2's MCAP format without needing rosbag2."""

import functools
import importlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from wtumi_core.errors import WtumiError
from wtumi_core.ros.node import OK, NodeDiagnostics, WtumiNode
from wtumi_core.settings import ParameterSpec
from wtumi_data.bag.qos import convert_qos_profile
from wtumi_data.bag.writer import BagWriter

_FLUSH_PERIOD_S = 0.5  # bounds the data that is lost if the process is killed
_QUEUE_DEPTH = 500


class RecorderNode(WtumiNode):
    """Subscribes to each topic in its namespace when the topic appears. A write error is fatal."""

    def __init__(self, **options: Any) -> None:
        super().__init__("recorder", **options)
        self._writer = BagWriter(Path(self.declare_value("bag", str, ParameterSpec("Directory of the new bag"))))
        self._discovered_topics: set[str] = set()
        self._discover_topics()
        self.create_periodic_timer(_FLUSH_PERIOD_S, self._on_timer, wall_time=True)
        self.get_logger().info(f"recording to {self._writer.path}")

    def get_diagnostics(self) -> NodeDiagnostics:
        """Report the path of the bag."""
        return NodeDiagnostics(OK, f"recording to {self._writer.path}")

    def destroy_node(self) -> None:
        """Close the bag and destroy the node."""
        self._writer.close()
        super().destroy_node()

    def _on_timer(self) -> None:
        try:
            self._writer.flush()
        except WtumiError as error:
            self.fatal_error = error
        self._discover_topics()

    def _discover_topics(self) -> None:
        prefix = self.get_namespace().rstrip("/") + "/"
        for topic, (message_type, *_) in self.get_topic_names_and_types():
            if topic in self._discovered_topics or not (topic.startswith(prefix) or topic == "/diagnostics"):
                continue
            offered_profiles = [publisher.qos_profile for publisher in self.get_publishers_info_by_topic(topic)]
            if offered_profiles:
                self._discovered_topics.add(topic)
                self._record_topic(topic, message_type, offered_profiles)

    def _record_topic(self, topic: str, message_type: str, offered_profiles: Sequence[QoSProfile]) -> None:
        if not self._writer.supports_type(message_type):
            self.get_logger().warning(f"not recording {topic}: {message_type} is not a standard type")
            return
        module_name, _, class_name = message_type.replace("/", ".").rpartition(".")
        try:
            message_class = getattr(importlib.import_module(module_name), class_name)
        except ImportError:
            self.get_logger().warning(f"not recording {topic}: {module_name} is not installed")
            return
        self._writer.set_offered_qos(topic, [convert_qos_profile(profile) for profile in offered_profiles])
        callback = functools.partial(self._write_message, topic, message_type)
        self.create_subscription(message_class, topic, callback, _select_compatible_qos(offered_profiles), raw=True)

    def _write_message(self, topic: str, message_type: str, data: bytes) -> None:
        try:
            self._writer.write(topic, message_type, self.get_clock().now().nanoseconds, data)
        except WtumiError as error:
            self.fatal_error = error
        self.cycle_statistics.record_cycle()


def _select_compatible_qos(offered_profiles: Sequence[QoSProfile]) -> QoSProfile:
    """Return the strictest subscription QoS that is compatible with all of the `offered_profiles`."""
    qos = QoSProfile(depth=_QUEUE_DEPTH)
    if any(profile.reliability == ReliabilityPolicy.BEST_EFFORT for profile in offered_profiles):
        qos.reliability = ReliabilityPolicy.BEST_EFFORT
    if all(profile.durability == DurabilityPolicy.TRANSIENT_LOCAL for profile in offered_profiles):
        qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
    return qos
