"""Teleoperation, and recording of demonstrations. `--show-args` describes the arguments."""

from launch import LaunchDescription

from wtumi.bringup.launch_description import create_launch_description


def generate_launch_description() -> LaunchDescription:
    """The teleop graph."""
    return create_launch_description("teleop")
