"""A cache of a running graph's latest messages, which takes them from DDS only when it is polled."""

import collections

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy

from wtumi_core import names
from wtumi_core.ros.node import QOS_LATCHED, QOS_LATEST
from wtumi_data.bag.message_index import decode_header_stamp
from wtumi_data.bag.snapshot import MESSAGE_TYPES

_QOS_BY_TOPIC = {
    names.PLAN_TOPIC: QoSProfile(depth=5, reliability=ReliabilityPolicy.BEST_EFFORT),
    **{names.BASELINE_TOPIC.format(pad): QOS_LATCHED for pad in names.PADS},
}
_HISTORY_LENGTH = 50  # messages of each topic


def _ignore_message(_: object) -> None:
    """Do nothing. rclpy requires a callback, but no executor calls it."""


class TopicCache:
    """A `MessageStore` for a running graph.

    Its node belongs to no executor, so unread messages replace each other in DDS and cost no callback.
    """

    def __init__(self, namespace: str) -> None:
        """Subscribe to the topics of `MESSAGE_TYPES` in the ROS `namespace`."""
        self._node = Node("console_topic_cache", namespace=namespace, use_global_arguments=False, enable_rosout=False)
        self._subscriptions = {
            topic: self._node.create_subscription(
                message_type, topic, _ignore_message, _QOS_BY_TOPIC.get(topic, QOS_LATEST)
            )
            for topic, message_type in MESSAGE_TYPES.items()
        }
        self._histories = {
            topic: collections.deque[tuple[float, bytes]](maxlen=_HISTORY_LENGTH) for topic in MESSAGE_TYPES
        }

    def poll_messages(self, now: float) -> None:
        """Take the new messages. One with no header, or with a stamp after `now` (s), gets `now` as its time."""
        for topic, subscription in self._subscriptions.items():
            while message_and_info := subscription.handle.take_message(subscription.msg_type, True):  # serialized
                data = message_and_info[0]
                stamp = now if topic == names.GROUND_TRUTH_TOPIC else min(decode_header_stamp(data), now)
                self._histories[topic].append((stamp, data))

    def get_latest_message(self, topic: str, time: float) -> tuple[float, bytes] | None:
        """Return the time and the serialized data of the last message on `topic` up to `time` (s), or None."""
        return next(((stamp, data) for stamp, data in reversed(self._histories[topic]) if stamp <= time), None)

    def close(self) -> None:
        """Destroy the node and its subscriptions."""
        self._node.destroy_node()
