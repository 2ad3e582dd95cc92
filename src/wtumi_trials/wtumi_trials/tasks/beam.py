"""Carry a beam with a partner (the paper's T4). The palms grip it, and its end rests against the chest."""

import mujoco

from wtumi_sim.conditions import Variation
from wtumi_sim.partner import ROUTE_TIME
from wtumi_sim.rigid import Rigid
from wtumi_trials.carry import Carry
from wtumi_trials.task import Rule, Task

_LENGTH_M = 1.6
_RADIUS_M = 0.06
_COLLAR_RADIUS_M = 0.11
_REACH_M = 0.24  # The distance from the beam's near end to the collar's center.


def _build_beam(body: mujoco.MjsBody) -> None:
    """Add the beam, and a spherical collar for the palms.

    The G1's wrists protrude beyond its palms, so the palms cannot lie flat on a straight side.
    """
    near_x = _RADIUS_M - _REACH_M
    far_x = _LENGTH_M - _RADIUS_M - _REACH_M
    body.add_geom(
        type=mujoco.mjtGeom.mjGEOM_CAPSULE,
        fromto=[near_x, 0, 0, far_x, 0, 0],
        size=[_RADIUS_M, 0, 0],
        rgba=[0.75, 0.55, 0.3, 1],
    )
    body.add_geom(size=[_COLLAR_RADIUS_M, 0, 0], density=0, rgba=[0.3, 0.3, 0.3, 1])


_CARRY = Carry(weight=7.0, reach=_REACH_M, rail=_COLLAR_RADIUS_M, toe_in=25, draw=8, finger_dip=10)
TASK = Task(
    thing=Rigid(
        width=2 * _COLLAR_RADIUS_M,
        depth=_REACH_M,
        partner=_LENGTH_M - _REACH_M - 0.15,
        build=_build_beam,
        plain=Variation(size=0.05, mass=(1.0, 1.6), stiffness=0.2),
        hard=Variation(size=0.1, mass=(0.8, 2.2), stiffness=0.4, speed=(0.15, 0.32), veer=50, shove=(3, 6)),
    ),
    rule=Rule(max_sag_mm=100, max_lead_m=0.4, min_followed_m=2.0),
    duration=ROUTE_TIME,
    grasp_force=5.0,
    teleoperator=_CARRY,
    human=_CARRY,
)
