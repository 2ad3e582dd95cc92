"""Rotate a conical bucket against the chest (the paper's T3)."""

import math

import mujoco
import numpy as np

from wtumi_sim.conditions import Variation
from wtumi_sim.rigid import Rigid, add_beads
from wtumi_trials.gait import Gait
from wtumi_trials.task import Rule, Task

_MIDDLE_RADIUS_M = 0.16
_HALF_HEIGHT_M = 0.15
_SLOPE_DEG = 10.0
_RING_COUNT = 15


def _build_bucket(body: mujoco.MjsBody) -> None:
    """Add beads for the pads to touch, whose envelope is the cone, and rings for the mass and the appearance."""
    sin_slope = math.sin(math.radians(_SLOPE_DEG))
    cos_slope = math.cos(math.radians(_SLOPE_DEG))
    bottom_bead, top_bead = (
        [0, 0, z, _MIDDLE_RADIUS_M + z * sin_slope] for z in (-0.8 * _HALF_HEIGHT_M, _HALF_HEIGHT_M)
    )
    add_beads(body, bottom_bead, top_bead)
    for z in _HALF_HEIGHT_M * np.linspace(-1, 1, 2 * _RING_COUNT + 1)[1::2]:
        size = [(_MIDDLE_RADIUS_M + z * sin_slope) / cos_slope, _HALF_HEIGHT_M / _RING_COUNT, 0]
        body.add_geom(
            type=mujoco.mjtGeom.mjGEOM_CYLINDER, pos=[0, 0, z], size=size, contype=0, rgba=[0.25, 0.6, 0.35, 1]
        )


TASK = Task(
    thing=Rigid(
        width=2 * _MIDDLE_RADIUS_M,
        build=_build_bucket,
        lean=_SLOPE_DEG,
        plain=Variation(size=0.05, mass=(0.3, 0.5)),
        hard=Variation(size=0.12, mass=(0.25, 0.7), shove=(3, 6)),
    ),
    rule=Rule(min_rotation_deg=45),
    duration=10,
    grasp_force=5.0,
    admittance={"centroid_gain": 0},  # A palm that tilts to center its line of contact lets the bucket slip.
    teleoperator=Gait(
        weight=3.9,
        height=-0.018,
        width=0.32,
        lean=12.5,
        inset=-0.001,
        cupping=0.92,
        front_azimuth=47.6,
        back_azimuth=105.2,
        front_per_size=0.25,
        below_equator=10,
        front_finger_dip=0.87,
        back_finger_dip=39.9,
        squeeze=18.7,
        pin=17.2,
        hug=10.6,
        upward_share=0.57,
        lift=0.026,
        turn_gap=0.009,
        height_following=0.54,
        side_following=0.31,
        facing=0.54,
    ),
    human=Gait(
        weight=3.9,
        height=-0.008,
        width=0.32,
        lean=10,
        inset=0.001,
        easing=0.3,
        front_azimuth=47.6,
        back_azimuth=99,
        front_per_size=2,
        below_equator=10,
        front_finger_dip=8,
        back_finger_dip=39.9,
        squeeze=15,
        pin=16,
        hug=10.6,
        upward_share=1.2,
        lift=0.028,
        turn_gap=0.009,
        side_following=0.25,
        facing=0.8,
    ),
)
