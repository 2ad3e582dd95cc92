"""Carry a light table with a partner (the paper's T5). The forearms press on its edges, and the palms hold its legs."""

import mujoco

from wtumi_sim.conditions import Variation
from wtumi_sim.partner import ROUTE_TIME
from wtumi_sim.rigid import Rigid, add_beads
from wtumi_trials.carry import Carry
from wtumi_trials.task import Rule, Task

_LENGTH, _TOP_WIDTH, _EDGE = 1.2, 0.43, 0.02  # m; the edge is half round
# The palms hold the bulbs of its turned legs, m: across both, their radius, from the end, and under the top.
_WIDTH, _BULB, _REACH, _DROP = 0.48, 0.07, 0.26, 0.07
# Near the elbow an arm hardly gives, so bare corners would either miss the forearms or jam them. They have foam guards.
_GUARD, _GUARD_Y, _FOAM = 0.05, 0.218, (-15.0, -2.0)  # m, m from the middle, and MuJoCo's solref


def _build(body: mujoco.MjsBody) -> None:
    near, far, side = _EDGE - _REACH, _LENGTH - _EDGE - _REACH, _TOP_WIDTH / 2 - _EDGE
    wood = [0.6, 0.4, 0.25, 1]
    rod = {"type": mujoco.mjtGeom.mjGEOM_CAPSULE, "size": [_EDGE, 0, 0], "rgba": wood}
    top = [(far - near) / 2, side, _EDGE]
    body.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, pos=[(near + far) / 2, 0, _DROP], size=top, rgba=wood)
    add_beads(body, [near, -0.1, _DROP, _EDGE], [near, 0.1, _DROP, _EDGE])
    for x in (near, far):
        body.add_geom(fromto=[x, -side, _DROP, x, side, _DROP], contype=0, **rod)
    for sign in (1, -1):
        body.add_geom(fromto=[near, sign * side, _DROP, far, sign * side, _DROP], **rod)
        guard = [near + _GUARD, sign * _GUARD_Y, _DROP - 0.02]
        body.add_geom(pos=guard, size=[_GUARD, 0, 0], density=0, solref=_FOAM, rgba=[0.2, 0.2, 0.2, 1])
        for x, y in ((x, sign * (_WIDTH / 2 - _BULB)) for x in (0, near + far)):
            body.add_geom(pos=[x, y, 0], size=[_BULB, 0, 0], density=0, rgba=wood)
            body.add_geom(fromto=[x, y, 0, x, y, -0.55], **rod)


# These nearly straight arms draw with about a third of what is asked.
_CARRY = Carry(weight=9.0, reach=_REACH, rail=_BULB, toe_in=24, squeeze=14.5, draw=18, finger_dip=15)
TASK = Task(
    thing=Rigid(
        width=_WIDTH,
        depth=_REACH,
        partner=_LENGTH - _REACH - 0.05,
        build=_build,
        plain=Variation(size=0.03, mass=(1.2, 1.8), stiffness=0.2),
        hard=Variation(size=0.06, mass=(1.0, 2.4), stiffness=0.4, speed=(0.15, 0.32), veer=50, shove=(3, 6)),
    ),
    rule=Rule(max_sag_mm=100, max_lead_m=0.4, min_followed_m=2.0),
    duration=ROUTE_TIME,
    pads="forearms",
    grasp_force=5.0,
    teleoperator=_CARRY,
    human=_CARRY,
)
