"""Small bags with closed-form signals. They are serialized by rosbags, independently of the code under test.

Every time `t` is in seconds since `EPOCH_NS`.
"""

import json

import numpy as np
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore
from scipy.spatial.transform import Rotation

TYPESTORE = get_typestore(Stores.ROS2_JAZZY)
EPOCH_NS = 1_800_000_000 * 10**9
SIDES = ("left", "right")
HAND_ROTATION = Rotation.from_rotvec(np.radians(30) * np.array([1, 2, 3]) / np.sqrt(14))
TARGET_OFFSET = HAND_ROTATION.apply([0, 0, 0.03])  # from the measured position, in the torso frame
GRIDS = {"left_palm": (20, 8), "right_palm": (20, 8), "chest": (17, 11)}
ONE_EPISODE = ((0.0, "start"), (2.0, "stop"))
TWO_EPISODES = ((0.0, "start"), (1.0, "stop"), (1.2, "start"), (2.2, "stop"))
_RECORDING_START_S = -0.3
_BASELINE_COUNT = 100


def compute_force(t, side):
    """Return the palm force in N."""
    return 6 + 4 * (np.sin if side == "left" else np.cos)(np.pi * t)


def compute_position(t, side):
    """Return the measured palm position in m."""
    return np.stack(np.broadcast_arrays(0.3 + 0.02 * np.sin(np.pi * t), 0.17 if side == "left" else -0.17, 0.1), -1)


def to_stamp_ns(t):
    return EPOCH_NS + round(t * 1e9)


def make_message(type_name, *fields):
    """Make a message of a type such as `std_msgs/String`."""
    return TYPESTORE.types[type_name.replace("/", "/msg/")](*fields)


def make_header(t, frame_id):
    stamp = make_message("builtin_interfaces/Time", *divmod(to_stamp_ns(t), 10**9))
    return make_message("std_msgs/Header", stamp, frame_id)


def make_json_message(content):
    return make_message("std_msgs/String", json.dumps(content))


def make_pose_message(t, xyz, quat_xyzw, frame_id="torso_link"):
    position = make_message("geometry_msgs/Point", *xyz)
    orientation = make_message("geometry_msgs/Quaternion", *quat_xyzw)
    pose = make_message("geometry_msgs/Pose", position, orientation)
    return make_message("geometry_msgs/PoseStamped", make_header(t, frame_id), pose)


def make_image_message(t, pad, pixels):
    encoding = "mono16" if pixels.dtype == np.uint16 else "32FC1"
    is_bigendian = 0
    step = pixels[0].nbytes
    data = np.frombuffer(pixels.tobytes(), np.uint8)
    return make_message("sensor_msgs/Image", make_header(t, pad), *pixels.shape, encoding, is_bigendian, step, data)


def make_twist_message(t, velocity, is_stamped=True):
    """Make a command with a forward, lateral and yaw `velocity`. Without `is_stamped`, its stamp is zero."""
    forward, lateral, yaw = velocity
    linear = make_message("geometry_msgs/Vector3", forward, lateral, 0.0)
    angular = make_message("geometry_msgs/Vector3", 0.0, 0.0, yaw)
    header = make_header(t if is_stamped else -EPOCH_NS // 10**9, "pelvis")
    return make_message("geometry_msgs/TwistStamped", header, make_message("geometry_msgs/Twist", linear, angular))


def make_velocity_commands(get_velocity, start=-0.3, end=2.3, stamp_delay=0.0, is_stamped=True):
    """Return `extra_messages` with `get_velocity(t)` on cmd_vel at 10 Hz."""
    return [
        (t, "cmd_vel", make_twist_message(t - stamp_delay, get_velocity(t), is_stamped))
        for t in np.arange(start, end, 0.1) - 0.005
    ]


def make_verdict(t, episode_start, success):
    """Return an entry of `extra_messages` with the verdict on the episode that starts at `episode_start`."""
    return t, "verdict", make_json_message({"start_ns": to_stamp_ns(episode_start), "success": success})


def shift_stamp(message, seconds):
    """Add `seconds` to the header stamp of `message`, and return the message."""
    stamp = message.header.stamp
    stamp.sec, stamp.nanosec = divmod(stamp.sec * 10**9 + stamp.nanosec + round(seconds * 1e9), 10**9)
    return message


def write_bag(
    path,
    end=2.3,
    markers=ONE_EPISODE,
    session=None,
    edit=None,
    prefix="/",
    storage="MCAP",
    compression=None,
    extra_messages=(),
):
    """Write a bag with all required topics, and return `path`.

    Args:
        path: The bag's directory.
        end: The time at which the recording ends.
        markers: The time and the event of each episode marker.
        session: Keys that replace those of the default session.
        edit: A function of (t, topic, message) that returns the message to write, or None to omit it.
        prefix: The namespace of the topics.
        storage: The name of a `StoragePlugin`.
        compression: The name of a `CompressionMode`, or None.
        extra_messages: Further (t, topic, message) entries.
    """
    entries = [*_generate_json_messages(markers, session or {}), *_generate_sensor_messages(end), *extra_messages]
    entries.sort(key=lambda entry: entry[0])
    writer = Writer(path, version=9, storage_plugin=StoragePlugin[storage])
    if compression:
        writer.set_compression(CompressionMode[compression], CompressionFormat.ZSTD)
    connections = {}
    with writer:
        for t, topic, original in entries:
            message = edit(t, topic, original) if edit else original
            if message is None:
                continue
            if topic not in connections:
                connections[topic] = writer.add_connection(prefix + topic, message.__msgtype__, typestore=TYPESTORE)
            writer.write(connections[topic], to_stamp_ns(t), TYPESTORE.serialize_cdr(message, message.__msgtype__))
    return path


def _make_wrench_message(t, side):
    force = make_message("geometry_msgs/Vector3", 0.0, 0.0, compute_force(t, side))
    torque = make_message("geometry_msgs/Vector3", 0.0, 0.0, 0.0)
    wrench = make_message("geometry_msgs/Wrench", force, torque)
    return make_message("geometry_msgs/WrenchStamped", make_header(t, f"{side}_palm"), wrench)


def _generate_json_messages(markers, session):
    yield _RECORDING_START_S, "session", make_json_message({"format": 1, "mode": "teleop", "task": "ball"} | session)
    for t, event in markers:
        yield t, "episode", make_json_message({"event": event, "stamp_ns": to_stamp_ns(t)})


def _generate_sensor_messages(end):
    for pad, grid in GRIDS.items():
        baseline = make_image_message(_RECORDING_START_S, pad, np.full(grid, _BASELINE_COUNT, np.float32))
        yield _RECORDING_START_S, f"tactile/{pad}/baseline", baseline
        for t in np.arange(_RECORDING_START_S, end, 0.01):
            counts = np.full(grid, _BASELINE_COUNT, np.uint16)
            if pad != "chest":
                side = pad.split("_")[0]
                counts[4:8, 2:4] += round(100 * compute_force(t, side))
                yield t, f"force/{side}", _make_wrench_message(t, side)
            yield t, f"tactile/{pad}/raw", make_image_message(t, pad, counts)
    for index, t in enumerate(np.arange(_RECORDING_START_S, end, 1 / 90)):
        quat_xyzw = HAND_ROTATION.as_quat() * (-1) ** index  # the sign alternates, which resampling must tolerate
        for side in SIDES:
            position = compute_position(t, side)
            yield t, f"hands/{side}/measured", make_pose_message(t, position, quat_xyzw)
            yield t, f"hands/{side}/target", make_pose_message(t, position + TARGET_OFFSET, quat_xyzw)
