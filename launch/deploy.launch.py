"""A trained planner drives the arms through the admittance controller. `--show-args` describes the arguments."""

from launch import LaunchDescription

from wtumi.launching import launch_description


def generate_launch_description() -> LaunchDescription:
    """The deploy graph."""
    return launch_description("deploy")
