"""Replays a recorded episode on the arms, through the admittance controller.

The graph has these nodes. `--show-args` describes all arguments.

    Node        Package           Purpose                           Started with
    ----        -------           -------                           ------------
    sim         wtumi_sim         Simulated robot and pads          robot:=sim
    legs        wtumi_g1          Lower-body policy                 robot:=sim and legs:=true
    trials      wtumi_trials      Starts and scores trials          robot:=sim
    g1          wtumi_g1          Driver of the real G1             robot:=g1
    tactile     wtumi_tactile     Driver of the real pads           robot:=g1
    force       wtumi_force       Calibrated forces and centroids   always
    replay      wtumi_trials      Publishes the episode as plans    always
    admittance  wtumi_admittance  Plans to hand commands            always
    joint       wtumi_joint       IK, PD targets, safety limits     always
    episodes    wtumi_data        Session and episode markers       always
    recorder    ros2bag           Records the topics                record:=true
    console     wtumi_console     Web console                       console:=true

Arguments are declared in wtumi/bringup/launch_arguments.py, and wtumi/bringup/graph_builder.py builds the nodes.
"""

from launch import LaunchDescription

from wtumi.bringup.launch_description import create_launch_description


def generate_launch_description() -> LaunchDescription:
    """Create the launch description of the replay graph."""
    return create_launch_description("replay")
