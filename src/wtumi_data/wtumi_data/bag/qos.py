"""Conversion of rclpy's QoS profiles to the representation that rosbag2 stores."""

from typing import Any

from rosbags.interfaces import Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime


def convert_qos_profile(profile: Any) -> Qos:
    """Convert an `rclpy.qos.QoSProfile`. It is typed as Any so that this module imports no ROS."""
    return Qos(
        history=QosHistory[profile.history.name],
        depth=profile.depth,
        reliability=QosReliability[profile.reliability.name],
        durability=QosDurability[profile.durability.name],
        deadline=_convert_duration(profile.deadline),
        lifespan=_convert_duration(profile.lifespan),
        liveliness=QosLiveliness[profile.liveliness.name],
        liveliness_lease_duration=_convert_duration(profile.liveliness_lease_duration),
        avoid_ros_namespace_conventions=profile.avoid_ros_namespace_conventions,
    )


def _convert_duration(duration: Any) -> QosTime:
    return QosTime(*divmod(duration.nanoseconds, 10**9))
