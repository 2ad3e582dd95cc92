"""Carry a beam with a partner (the paper's T4). The palms grip it, and its end rests against the chest."""

import mujoco

from wtumi_sim.conditions import Variation
from wtumi_sim.partner import ROUTE_TIME
from wtumi_sim.rigid import Rigid
from wtumi_trials.carry import Carry
from wtumi_trials.task import Rule, Task

_LENGTH, _RADIUS, _COLLAR, _REACH = 1.6, 0.06, 0.11, 0.24  # m


def _build(body: mujoco.MjsBody) -> None:
    """The G1's wrists stand proud of its palms, which so cannot lie on a straight side. They hold a round collar."""
    ends = [_RADIUS - _REACH, 0, 0, _LENGTH - _RADIUS - _REACH, 0, 0]
    body.add_geom(type=mujoco.mjtGeom.mjGEOM_CAPSULE, fromto=ends, size=[_RADIUS, 0, 0], rgba=[0.75, 0.55, 0.3, 1])
    body.add_geom(size=[_COLLAR, 0, 0], density=0, rgba=[0.3, 0.3, 0.3, 1])


_CARRY = Carry(weight=7.0, reach=_REACH, rail=_COLLAR, toe_in=25, draw=8, finger_dip=10)
TASK = Task(
    thing=Rigid(
        width=2 * _COLLAR,
        depth=_REACH,
        partner=_LENGTH - _REACH - 0.15,
        build=_build,
        plain=Variation(size=0.05, mass=(1.0, 1.6), stiffness=0.2),
        hard=Variation(size=0.1, mass=(0.8, 2.2), stiffness=0.4, speed=(0.15, 0.32), veer=50, shove=(3, 6)),
    ),
    rule=Rule(max_sag_mm=100, max_lead_m=0.4, min_followed_m=2.0),
    duration=ROUTE_TIME,
    grasp_force=5.0,
    teleoperator=_CARRY,
    human=_CARRY,
)
