"""Records demonstrations by a person who wears the pads, without a robot.

The graph has these nodes. `--show-args` describes all arguments.

    Node        Package           Purpose                           Started with
    ----        -------           -------                           ------------
    human       wtumi_xr          Hand and chest poses from a PICO  always
    tactile     wtumi_tactile     Driver of the real pads           always
    force       wtumi_force       Calibrated forces and centroids   always
    episodes    wtumi_data        Session and episode markers       always
    recorder    ros2bag           Records the topics                record:=true
    console     wtumi_console     Web console                       console:=true

Arguments are declared in wtumi/bringup/launch_arguments.py, and wtumi/bringup/graph_builder.py builds the nodes.
"""

from launch import LaunchDescription

from wtumi.bringup.launch_description import create_launch_description


def generate_launch_description() -> LaunchDescription:
    """Create the launch description of the human graph."""
    return create_launch_description("human")
