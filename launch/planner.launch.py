"""Runs the planner alone, for a deploy graph with planner:=elsewhere on another machine.

The graph has one node. `--show-args` describes all arguments.

    Node        Package           Purpose                           Started with
    ----        -------           -------                           ------------
    planner     wtumi_planner     Policy inference                  always

Arguments are declared in wtumi/bringup/launch_arguments.py, and wtumi/bringup/graph_builder.py builds the nodes.
"""

from launch import LaunchDescription

from wtumi.bringup.launch_description import create_launch_description


def generate_launch_description() -> LaunchDescription:
    """Create the launch description of the planner graph."""
    return create_launch_description("planner")
