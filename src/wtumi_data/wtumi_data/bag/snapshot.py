"""The values of the robot's topics at one time, from running nodes or from a bag."""

import functools
import json
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from geometry_msgs.msg import PoseStamped, WrenchStamped
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import String
from trajectory_msgs.msg import JointTrajectory

from wtumi_core import geometry, names
from wtumi_core.errors import WtumiError
from wtumi_core.ros import conversions
from wtumi_core.signals import Array, Contact, Plan
from wtumi_data.bag.message_index import MessageIndex
from wtumi_data.bag.storage import find_bags

MESSAGE_TYPES: dict[str, type] = {
    names.JOINT_STATES_TOPIC: JointState,
    names.PLAN_TOPIC: JointTrajectory,
    names.GROUND_TRUTH_TOPIC: String,
    **{template.format(pad): Image for pad in names.PADS for template in (names.RAW_TOPIC, names.BASELINE_TOPIC)},
    **{
        template.format(side): PoseStamped
        for side in names.SIDES
        for template in (names.MEASURED_POSE_TOPIC, names.TARGET_POSE_TOPIC)
    },
    **{names.FORCE_TOPIC.format(side): WrenchStamped for side in names.SIDES},
}
_MAX_AGE_S = 0.5  # an older message counts as missing, so that a display does not show a frozen value
_T = TypeVar("_T")


class MessageStore(Protocol):
    """A source of serialized messages on the topics of `MESSAGE_TYPES`."""

    def get_latest_message(self, topic: str, time: float) -> tuple[float, bytes] | None:
        """Return the time (s) and the CDR bytes of the last message on `topic` up to `time` (s), or None."""


def create_message_index_loader(
    paths: Sequence[Path], namespace: str | None, topics: tuple[str, ...] = tuple(MESSAGE_TYPES)
) -> Callable[[Path], MessageIndex]:
    """Create a function that indexes a bag on demand.

    Args:
        paths: The bags, or directories that contain them.
        namespace: The robot's namespace. It is needed only if a bag contains several robots.
        topics: The topics of `MESSAGE_TYPES` to index.

    Returns:
        A function from the path of one of the bags to its index. It caches the most recent index.
    """
    bag_by_path = {bag.path: bag for bag in find_bags(paths)}
    type_names = {topic: conversions.get_type_name(MESSAGE_TYPES[topic]) for topic in topics}

    @functools.lru_cache(maxsize=1)
    def load_message_index(path: Path) -> MessageIndex:
        return MessageIndex(bag_by_path[path], type_names, namespace)

    return load_message_index


class TopicSnapshot(NamedTuple):
    """The latest value of each topic at one time. A value is None if its message is missing, stale or invalid.

    Attributes:
        store: The source of the messages.
        time: The time of the snapshot in seconds.
    """

    store: MessageStore
    time: float

    def get_joint_positions(self) -> Array | None:
        """Return the (29,) joint positions in rad."""
        positions = self._read_topic(names.JOINT_STATES_TOPIC, conversions.from_joint_state)
        return positions if positions is not None and np.isfinite(positions).all() else None

    def get_hand_poses(self, topic_template: str) -> list[Array | None]:
        """Return the left and right (7,) poses on `topic_template`, such as `names.TARGET_POSE_TOPIC`."""
        poses = [self._read_topic(topic_template.format(side), _convert_pose) for side in names.SIDES]
        return [pose if pose is not None and geometry.is_valid_pose(pose) else None for pose in poses]

    def get_contacts(self) -> list[Contact | None]:
        """Return the force and the centroid of the left and right palms."""
        contacts = [self._read_topic(names.FORCE_TOPIC.format(side), conversions.from_wrench) for side in names.SIDES]
        return [
            contact if contact and math.isfinite(contact.force + sum(contact.centroid)) else None
            for contact in contacts
        ]

    def get_tactile_counts(self, pad: str) -> Array | None:
        """Return the (rows, columns) counts of `pad` above its baseline."""
        raw = self._read_topic(names.RAW_TOPIC.format(pad), conversions.from_image)
        baseline = self._read_topic(names.BASELINE_TOPIC.format(pad), conversions.from_image, max_age_s=math.inf)
        if raw is None or baseline is None or raw.shape != baseline.shape or not raw.size:
            return None
        return np.asarray(np.nan_to_num(raw - baseline.astype(np.float32), posinf=0, neginf=0))

    def get_plan(self, min_age_s: float = 0.0) -> Plan | None:
        """Return the latest plan that is at least `min_age_s` old, unless it has ended."""
        earlier_snapshot = TopicSnapshot(self.store, self.time - min_age_s)
        plan = earlier_snapshot._read_topic(names.PLAN_TOPIC, conversions.from_plan, max_age_s=math.inf)
        return plan if plan and len(plan.poses) and self.time <= plan.times[-1] else None

    def get_planned_forces(self, min_age_s: float) -> list[float]:
        """Return the left and right forces (N) that `get_plan(min_age_s)` predicts for this time, or NaN."""
        plan = self.get_plan(min_age_s)
        if plan is None or plan.forces is None:
            return [math.nan, math.nan]
        return [float(np.interp(self.time, plan.times, forces)) for forces in plan.forces.T]

    def get_ground_truth(self, truth_class: Callable[..., _T]) -> _T | None:
        """Return the state of the simulated object as a `truth_class`, which the simulator's package defines."""
        return self._read_topic(names.GROUND_TRUTH_TOPIC, lambda message: truth_class(**json.loads(message.data)))

    def _read_topic(self, topic: str, convert: Callable[[Any], _T], max_age_s: float = _MAX_AGE_S) -> _T | None:
        latest = self.store.get_latest_message(topic, self.time)
        if latest is None:
            return None
        stamp, data = latest
        if self.time - stamp > max_age_s:
            return None
        try:
            return convert(deserialize_message(data, MESSAGE_TYPES[topic]))
        except (WtumiError, ValueError, TypeError, RuntimeError):
            return None


def _convert_pose(message: PoseStamped) -> Array:
    return np.array(conversions.from_pose(message.pose))
