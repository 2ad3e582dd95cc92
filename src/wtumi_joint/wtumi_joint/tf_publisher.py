"""Publishes the robot's description and TF tree, and transforms hand commands from other frames. Needs tf2_ros."""

from typing import NamedTuple

import numpy as np
import pinocchio as pin
import tf2_ros
import yaml
from builtin_interfaces.msg import Time
from geometry_msgs.msg import TransformStamped
from rclpy.time import Time as RosTime
from std_msgs.msg import Header, String

from wtumi_core import names
from wtumi_core.errors import WtumiError
from wtumi_core.kinematics import build_robot_model
from wtumi_core.rig import Rig
from wtumi_core.ros import conversions
from wtumi_core.ros.node import QOS_LATCHED, WtumiNode
from wtumi_core.signals import Array
from wtumi_joint.waist_filter import WaistFilter

_ROOT_FRAME = "pelvis"


class _TreeEdge(NamedTuple):
    """A parent and a child in the TF tree, with their indices among Pinocchio's frames."""

    parent_name: str
    child_name: str
    parent_index: int
    child_index: int


class TfPublisher:
    """Publishes every link, pad and palm target under `pelvis`, and listens for the frames of other nodes."""

    def __init__(self, node: WtumiNode, rig: Rig, max_age: float) -> None:
        """Publish the robot's description and its static transforms.

        Args:
            node: The node that owns the publishers and the listener.
            rig: The robot's model and pads.
            max_age: The largest time difference between a hand command and the transform of its frame, s.
        """
        self._max_age = max_age
        self._buffer = tf2_ros.Buffer()
        self._listener = tf2_ros.TransformListener(self._buffer, node)
        self._broadcaster = tf2_ros.TransformBroadcaster(node)
        self._static_broadcaster = tf2_ros.StaticTransformBroadcaster(node)
        self._model = build_robot_model(rig)
        self._data = self._model.createData()
        self._waist_filter = WaistFilter(self._model)
        self._is_on_torso = {names.BASE_FRAME: True}  # By frame name.

        frames = self._model.frames
        self._moving_edges = []
        static_transforms = []
        for edge in _list_tree_edges(self._model):
            parent = frames[edge.parent_index]
            child = frames[edge.child_index]
            if parent.parentJoint == child.parentJoint:
                static_transforms.append(_to_transform(Time(), edge, parent.placement, child.placement))
            else:
                self._moving_edges.append(edge)
        self._static_broadcaster.sendTransform(static_transforms)
        description_publisher = node.create_publisher(String, names.ROBOT_DESCRIPTION_TOPIC, QOS_LATCHED)
        description_publisher.publish(String(data=rig.read_urdf(uris=True)))

    def publish_transforms(self, stamp: Time, positions: Array, targets: Array | None) -> None:
        """Publish the moving links and the palm targets.

        Args:
            stamp: The time of the joint state.
            positions: (29,) joint positions, rad.
            targets: (2, 7) palm targets in `torso_link`, or None while the arms are disabled.
        """
        self._waist_filter.update(conversions.from_stamp(stamp), positions)
        pin.framesForwardKinematics(self._model, self._data, positions)
        placements = self._data.oMf
        transforms = [
            _to_transform(stamp, edge, placements[edge.parent_index], placements[edge.child_index])
            for edge in self._moving_edges
        ]
        if targets is not None:
            for palm, target in zip(names.PALMS, targets, strict=True):
                transforms.append(conversions.to_transform(stamp, names.BASE_FRAME, f"{palm}_target", target))
        self._broadcaster.sendTransform(transforms)

    def clear_frame_cache(self) -> None:
        """Forget which frames are attached to the torso, as a user may have given one another parent."""
        self._is_on_torso = {names.BASE_FRAME: True}

    def transform_to_base(self, header: Header, hand_poses: Array) -> Array:
        """Transform poses to `torso_link`, without waiting for TF.

        Args:
            header: The frame and the stamp of the poses.
            hand_poses: (n, 7) poses with unit quaternions.

        Returns:
            (n, 7) poses in `torso_link`. A frame below the waist is transformed through the filtered waist.

        Raises:
            WtumiError: If TF has no recent transform of the frame.
        """
        frame = header.frame_id
        if frame not in self._is_on_torso:
            self._look_up_transform(names.BASE_FRAME, header)  # Raises for a frame that is not in the tree.
            self._is_on_torso[frame] = names.BASE_FRAME in self._find_ancestors(frame)
        if self._is_on_torso[frame]:
            transform_frame_to_torso = self._look_up_transform(names.BASE_FRAME, header)
        else:
            transform_frame_to_pelvis = self._look_up_transform(_ROOT_FRAME, header)
            transform_frame_to_torso = self._waist_filter.get_transform_pelvis_to_torso() * transform_frame_to_pelvis
        return np.array([pin.SE3ToXYZQUAT(transform_frame_to_torso * pin.XYZQUATToSE3(pose)) for pose in hand_poses])

    def _find_ancestors(self, frame: str) -> list[str]:
        tree = yaml.load(self._buffer.all_frames_as_yaml(), yaml.CBaseLoader) or {}
        ancestors: list[str] = []
        while frame in tree and tree[frame]["parent"] not in ancestors:
            frame = tree[frame]["parent"]
            ancestors.append(frame)
        return ancestors

    def _look_up_transform(self, target_frame: str, header: Header) -> pin.SE3:
        """Return the transform from the frame of `header` to `target_frame`, at its stamp or else the newest."""
        frame = header.frame_id
        try:
            try:
                message = self._buffer.lookup_transform(target_frame, frame, RosTime.from_msg(header.stamp))
            except tf2_ros.ExtrapolationException:  # Commands arrive more often than transforms.
                message = self._buffer.lookup_transform(target_frame, frame, RosTime())
                age = abs(conversions.from_stamp(header.stamp) - conversions.get_stamp(message))
                if age > self._max_age:
                    raise WtumiError(
                        f"the transform of frame '{frame}' is {age:.2f} s from the hand command "
                        f"(sensor_timeout is {self._max_age:g} s)"
                    ) from None
        except tf2_ros.TransformException as error:
            raise WtumiError(f"a hand command is in frame '{frame}', which TF cannot place: {error}") from None
        translation = message.transform.translation
        rotation = message.transform.rotation
        return pin.XYZQUATToSE3(
            [translation.x, translation.y, translation.z, rotation.x, rotation.y, rotation.z, rotation.w]
        )


def _list_tree_edges(model: pin.Model) -> list[_TreeEdge]:
    """Return the edge from each link and pad of `model` to its parent link."""
    frames = model.frames
    edges = []
    for index, frame in enumerate(frames):
        parent_index = frame.parentFrame
        if frame.type == pin.FrameType.BODY:  # A link's parent frame is a joint, whose parent frame is a link.
            parent_index = frames[parent_index].parentFrame
        if frame.type in (pin.FrameType.BODY, pin.FrameType.OP_FRAME) and parent_index != 0:
            edges.append(_TreeEdge(frames[parent_index].name, frame.name, parent_index, index))
    return edges


def _to_transform(stamp: Time, edge: _TreeEdge, parent: pin.SE3, child: pin.SE3) -> TransformStamped:
    """Build the message of `edge` from the placements of its `parent` and `child` in any common frame."""
    return conversions.to_transform(stamp, edge.parent_name, edge.child_name, pin.SE3ToXYZQUAT(parent.actInv(child)))
