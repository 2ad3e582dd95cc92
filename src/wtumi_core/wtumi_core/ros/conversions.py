"""Conversions between wtumi's types and standard ROS messages."""

import array
import json
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Pose, PoseArray, PoseStamped, Quaternion, TransformStamped, TwistStamped, WrenchStamped
from sensor_msgs.msg import Image, Imu, JointState
from std_msgs.msg import Header, String
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from wtumi_core import names
from wtumi_core.errors import WtumiError
from wtumi_core.signals import PLAN_PERIOD_S, VELOCITY_FIELDS, Array, Contact, JointCommand, Plan

_ENCODING_DTYPES = {"mono16": "u2", "32FC1": "f4"}
_POSE_FIELDS = ("x", "y", "z", "qx", "qy", "qz", "qw")
_POSE_COLUMNS = [f"{side}/{field}" for side in names.SIDES for field in _POSE_FIELDS]
_POSE_AND_FORCE_COLUMNS = [f"{side}/{field}" for side in names.SIDES for field in (*_POSE_FIELDS, "force")]
_VELOCITY_COLUMNS = [f"base/{field}" for field in VELOCITY_FIELDS]
_JOINT_COMMAND_NAMES = {
    joints: [*joints, *(f"{joint}/gains" for joint in joints)] for joints in (names.ARM_JOINTS, names.LOWER_JOINTS)
}
_PLAN_PERIOD_NS = round(PLAN_PERIOD_S * 1e9)


def to_stamp(time: float) -> Time:
    """Convert `time` in seconds to a stamp."""
    seconds, fraction = divmod(time, 1)
    return Time(sec=int(seconds), nanosec=min(round(fraction * 1e9), 999_999_999))


def from_stamp(stamp: Time) -> float:
    """Convert `stamp` to seconds."""
    return float(stamp.sec + stamp.nanosec * 1e-9)


def get_stamp(message: Any) -> float:
    """Return the header stamp of `message`, in seconds."""
    return from_stamp(message.header.stamp)


def to_double_array(values: Array) -> "array.array[float]":
    """Flatten `values` to the type that a `float64[]` field accepts without checking each element."""
    return array.array("d", values.astype(np.float64).tobytes())


def get_type_name(message_type: type) -> str:
    """Return the name of `message_type` in a bag, such as "std_msgs/msg/String"."""
    return f"{message_type.__module__.split('.')[0]}/msg/{message_type.__name__}"


def to_json(value: Any) -> String:
    """Serialize `value` as JSON in a string message."""
    return String(data=json.dumps(value))


def to_image(stamp: Time, frame: str, pixels: Array) -> Image:
    """Convert (rows, columns) `pixels` to an image in `frame`. Raw counts are uint16, and a baseline is float32."""
    height, width = pixels.shape
    message = Image(header=Header(stamp=stamp, frame_id=frame), height=height, width=width)
    message.encoding = "mono16" if pixels.dtype == np.uint16 else "32FC1"
    message.step = width * pixels.itemsize
    message.data = array.array("B", pixels.tobytes())
    return message


def from_image(message: Image) -> Array:
    """Return a (rows, columns) view of the pixels of `message`.

    Raises:
        WtumiError: If the encoding is unsupported or the data is too short.
    """
    if message.encoding not in _ENCODING_DTYPES:
        raise WtumiError(f"an image is encoded as {message.encoding}, not {' or '.join(_ENCODING_DTYPES)}")
    byte_order = ">" if message.is_bigendian else "<"
    dtype = np.dtype(byte_order + _ENCODING_DTYPES[message.encoding])
    try:
        return np.ndarray((message.height, message.width), dtype, message.data, strides=(message.step, dtype.itemsize))
    except (TypeError, ValueError):
        raise WtumiError(
            f"an image holds less data than {message.height} rows of {message.width} pixels: {len(message.data)} bytes"
        ) from None


def to_wrench(stamp: Time, frame: str, contact: Contact) -> WrenchStamped:
    """Convert `contact` to a wrench about the origin of the pad's `frame`. The normal force acts at the centroid."""
    message = WrenchStamped(header=Header(stamp=stamp, frame_id=frame))
    x, y = contact.centroid
    wrench = message.wrench
    wrench.force.z = contact.force
    wrench.torque.x = y * contact.force
    wrench.torque.y = -x * contact.force
    return message


def from_wrench(message: WrenchStamped) -> Contact:
    """Recover the contact from a `message` of `to_wrench`."""
    force = message.wrench.force.z
    torque = message.wrench.torque
    return Contact(force, (-torque.y / force, torque.x / force) if force > 0 else (0.0, 0.0))


def _fill_pose(pose: Pose, values: Array) -> Pose:
    position = pose.position
    rotation = pose.orientation
    position.x, position.y, position.z, rotation.x, rotation.y, rotation.z, rotation.w = values.tolist()
    return pose


def from_pose(pose: Pose) -> list[float]:
    """Convert `pose` to [x, y, z, qx, qy, qz, qw]."""
    position = pose.position
    rotation = pose.orientation
    return [position.x, position.y, position.z, rotation.x, rotation.y, rotation.z, rotation.w]


def to_pose(stamp: Time, pose: Array, frame: str = names.BASE_FRAME) -> PoseStamped:
    """Convert a (7,) `pose` in `frame` to a message."""
    message = PoseStamped(header=Header(stamp=stamp, frame_id=frame))
    _fill_pose(message.pose, pose)
    return message


def to_hands(stamp: Time, hands: Array) -> PoseArray:
    """Convert the (2, 7) palm poses `hands` in `torso_link` to a message."""
    header = Header(stamp=stamp, frame_id=names.BASE_FRAME)
    return PoseArray(header=header, poses=[_fill_pose(Pose(), pose) for pose in hands])


def to_transform(stamp: Time, parent: str, child: str, pose: Array) -> TransformStamped:
    """Convert the (7,) `pose` of the frame `child` in the frame `parent` to a message."""
    message = TransformStamped(header=Header(stamp=stamp, frame_id=parent), child_frame_id=child)
    translation = message.transform.translation
    rotation = message.transform.rotation
    translation.x, translation.y, translation.z, rotation.x, rotation.y, rotation.z, rotation.w = pose.tolist()
    return message


def to_velocity(stamp: Time, velocity: Array) -> TwistStamped:
    """Convert the (3,) forward, lateral and yaw `velocity` of the pelvis (m/s, rad/s) to a message."""
    message = TwistStamped(header=Header(stamp=stamp, frame_id="pelvis"))
    message.twist.linear.x, message.twist.linear.y, message.twist.angular.z = velocity.tolist()
    return message


def to_imu(stamp: Time, pelvis_quat_xyzw: Array, gyro: Array) -> Imu:
    """Convert the (4,) orientation `pelvis_quat_xyzw` and the (3,) angular velocity `gyro` (rad/s) to a message."""
    x, y, z, w = pelvis_quat_xyzw.tolist()
    message = Imu(header=Header(stamp=stamp, frame_id="imu_in_pelvis"), orientation=Quaternion(x=x, y=y, z=z, w=w))
    message.angular_velocity.x, message.angular_velocity.y, message.angular_velocity.z = gyro.tolist()
    message.linear_acceleration_covariance[0] = -1  # By ROS convention, this marks the acceleration as absent.
    return message


def to_joint_state(stamp: Time, positions: Array, velocities: Array, torques: Array | None = None) -> JointState:
    """Convert the state of all joints, in motor order, to a message.

    Args:
        stamp: The time of the measurement.
        positions: (29,) positions, in rad.
        velocities: (29,) velocities, in rad/s.
        torques: (29,) measured torques, in N m. Without them, `effort` is empty.
    """
    message = JointState(
        header=Header(stamp=stamp),
        name=names.JOINTS,
        position=to_double_array(positions),
        velocity=to_double_array(velocities),
    )
    if torques is not None:
        message.effort = to_double_array(torques)
    return message


def from_joint_state(message: JointState) -> Array:
    """Return the (29,) positions in motor order, in rad. A joint that `message` lacks is NaN."""
    if tuple(message.name) == names.JOINTS and len(message.position) == len(names.JOINTS):
        return np.array(message.position)
    positions = dict(zip(message.name, message.position, strict=False))
    return np.array([positions.get(name, np.nan) for name in names.JOINTS])


def to_joint_command(stamp: Time, command: JointCommand, joints: tuple[str, ...] = names.ARM_JOINTS) -> JointState:
    """Convert a joint command to a message.

    The message lists each joint with its position and torque. An entry `<joint>/gains` for each joint follows,
    with kp as its position and kd as its velocity.

    Args:
        stamp: The stamp of the input that caused the command.
        command: The command.
        joints: `names.ARM_JOINTS` or `names.LOWER_JOINTS`.
    """
    message = JointState(header=Header(stamp=stamp), name=_JOINT_COMMAND_NAMES[joints])
    zeros = np.zeros(len(joints))
    message.position = to_double_array(np.concatenate([command.position, command.kp]))
    message.velocity = to_double_array(np.concatenate([zeros, command.kd]))
    message.effort = to_double_array(np.concatenate([command.torque, zeros]))
    return message


def from_joint_command(message: JointState, joints: tuple[str, ...] = names.ARM_JOINTS) -> JointCommand:
    """Recover the command for `joints` from a `message` of `to_joint_command`.

    Raises:
        WtumiError: If the message has another layout or a non-finite value.
    """
    fields = (message.position, message.velocity, message.effort)
    if message.name != _JOINT_COMMAND_NAMES[joints] or any(len(field) != 2 * len(joints) for field in fields):
        raise WtumiError(f"a joint command does not list its {len(joints)} joints and then their gains")
    values = np.array(fields).reshape(3, 2, -1)
    if not np.isfinite(values).all():
        raise WtumiError("a joint command is not finite")
    (position, kp), (_, kd), (torque, _) = values
    return JointCommand(position, kp, kd, torque)


def to_plan(plan: Plan) -> JointTrajectory:
    """Convert `plan` to a trajectory that has the stamp of its observation.

    The positions of each point are the palm poses and, if the plan has them, the forces and the base velocity.
    """
    if plan.forces is None:
        rows = plan.poses
        columns = _POSE_COLUMNS
    else:
        rows = np.concatenate([plan.poses, plan.forces[..., None]], axis=2)
        columns = _POSE_AND_FORCE_COLUMNS
    if plan.velocities is not None:
        rows = np.hstack([rows.reshape(-1, len(columns)), plan.velocities])
        columns = columns + _VELOCITY_COLUMNS
    message = JointTrajectory(header=Header(stamp=to_stamp(plan.stamp), frame_id=names.BASE_FRAME), joint_names=columns)
    for step, values in enumerate(rows, start=1):
        point = JointTrajectoryPoint(positions=to_double_array(values))
        point.time_from_start.sec, point.time_from_start.nanosec = divmod(step * _PLAN_PERIOD_NS, 10**9)
        message.points.append(point)
    return message


def from_plan(message: JointTrajectory) -> Plan:
    """Recover the plan from a `message` of `to_plan`. A message with another layout yields a plan with no steps."""
    has_velocities = message.joint_names[-len(_VELOCITY_COLUMNS) :] == _VELOCITY_COLUMNS
    velocity_columns = _VELOCITY_COLUMNS if has_velocities else []
    has_forces = message.joint_names != _POSE_COLUMNS + velocity_columns
    hand_columns = _POSE_AND_FORCE_COLUMNS if has_forces else _POSE_COLUMNS
    columns = hand_columns + velocity_columns
    rows = [point.positions for point in message.points]
    is_valid = (
        message.header.frame_id == names.BASE_FRAME
        and message.joint_names == columns
        and all(len(row) == len(columns) for row in rows)
    )
    values = np.array(rows if is_valid else []).reshape(-1, len(columns))
    hands, velocities = np.hsplit(values, [len(hand_columns)])
    hands = hands.reshape(-1, 2, len(hand_columns) // 2)
    return Plan(
        stamp=get_stamp(message),
        poses=hands[..., :7],
        forces=hands[..., 7] if has_forces else None,
        velocities=velocities if has_velocities else None,
    )
