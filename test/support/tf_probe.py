"""A probe node that reads TF. It needs tf2_ros, which only an installed ROS 2 has."""

import numpy as np
from rclpy.time import Time

from support.live_graphs import ProbeNode

_NAMESPACED_TF_ARGUMENTS = ["--ros-args", "-r", "/tf:=tf", "-r", "/tf_static:=tf_static"]


class TfProbeNode(ProbeNode):
    """A probe that listens to the TF topics of its own namespace."""

    def __init__(self, namespace):
        import tf2_ros

        super().__init__(namespace, cli_args=_NAMESPACED_TF_ARGUMENTS)
        self._buffer = tf2_ros.Buffer()
        self._listener = tf2_ros.TransformListener(self._buffer, self.node)

    def lookup_pose(self, frame):
        """Wait until TF knows `frame`, and return its latest (7,) pose in `torso_link`."""
        self.wait_until(lambda: self._buffer.can_transform("torso_link", frame, Time()))
        transform = self._buffer.lookup_transform("torso_link", frame, Time()).transform
        position = [getattr(transform.translation, axis) for axis in "xyz"]
        quat_xyzw = [getattr(transform.rotation, axis) for axis in "xyzw"]
        return np.array(position + quat_xyzw)

    def lookup_poses(self, *frames):
        """Return the (n, 7) poses of `frames` in `torso_link`."""
        return np.array([self.lookup_pose(frame) for frame in frames])
