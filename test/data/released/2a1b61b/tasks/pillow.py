"""Reorient a soft cushion with light forces (the paper's T2)."""

import numpy as np

from wtumi_core.signals import Array
from wtumi_sim.conditions import Variation
from wtumi_sim.soft import Soft
from wtumi_trials.gait import Gait
from wtumi_trials.task import Rule, Task

_HALF_SIZE, _SQUARENESS = np.array([0.165, 0.165, 0.125]), 2.3


def _surface() -> Array:
    """A plump square: a superellipsoid, through the outer points of a grid."""
    grid = np.stack(np.meshgrid(*[np.linspace(-1, 1, 7)] * 3), axis=-1).reshape(-1, 3)
    outer = grid[np.abs(grid).max(axis=1) == 1]
    return np.asarray(_HALF_SIZE * outer / np.linalg.norm(outer, _SQUARENESS, axis=1, keepdims=True))


TASK = Task(
    thing=Soft(
        width=0.33,
        surface=_surface,
        young=3000,
        plain=Variation(size=0.05, mass=(0.2, 0.35), stiffness=0.2),
        hard=Variation(size=0.12, mass=(0.15, 0.45), stiffness=0.5, shove=(2, 4)),
    ),
    rule=Rule(min_rotation_deg=45),
    duration=10,
    grasp_force=3.0,
    teleoperator=Gait(
        weight=2.7,
        height=0.014,
        width=0.33,
        lean=4.9,
        inset=0.01,
        cupping=3.5,
        front_azimuth=42.6,
        back_azimuth=106.5,
        front_per_size=0.84,
        below_equator=24.7,
        front_finger_dip=2.1,
        back_finger_dip=30.7,
        squeeze=10.5,
        pin=10.5,
        hug=5.5,
        upward_share=1.21,
        lift=0.024,
        turn_gap=0.019,
        height_following=0.09,
        side_following=0.33,
        facing=0.15,
    ),
    human=Gait(
        weight=2.7,
        height=0.014,
        width=0.33,
        lean=2,
        inset=0.006,
        cupping=-3,
        easing=0.3,
        front_azimuth=42.6,
        back_azimuth=106.5,
        front_per_size=2,
        below_equator=24.7,
        front_finger_dip=10,
        back_finger_dip=30.7,
        squeeze=9,
        pin=9.5,
        hug=7,
        upward_share=1.4,
        lift=0.035,
        turn_gap=0.019,
        height_following=0.09,
        side_following=0.33,
        facing=0.3,
    ),
)
