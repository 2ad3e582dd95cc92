"""Carry a light table with a partner (the paper's T5). The forearms press on its edges, and the palms hold its legs."""

import mujoco

from wtumi_sim.conditions import Variation
from wtumi_sim.partner import ROUTE_TIME
from wtumi_sim.rigid import Rigid, add_beads
from wtumi_trials.carry import Carry
from wtumi_trials.task import Rule, Task

_LENGTH_M = 1.2
_TOP_WIDTH_M = 0.43
_EDGE_RADIUS_M = 0.02
_WOOD_RGBA = [0.6, 0.4, 0.25, 1]

# Each leg has a spherical bulb at its top, and the palms hold the two near bulbs.
_GRIP_WIDTH_M = 0.48  # The distance across both bulbs.
_BULB_RADIUS_M = 0.07
_REACH_M = 0.26  # The distance from the table's near end to the bulbs.
_TOP_HEIGHT_M = 0.07  # The height of the top above the bulbs.

# An arm is stiff near its elbow, so bare corners would either miss the forearms or jam them. They have foam guards.
_GUARD_RADIUS_M = 0.05
_GUARD_Y_M = 0.218
_FOAM_SOLREF = (-15.0, -2.0)


def _build_table(body: mujoco.MjsBody) -> None:
    """Add the top with its rounded edges, the corner guards and the legs."""
    near_x = _EDGE_RADIUS_M - _REACH_M
    far_x = _LENGTH_M - _EDGE_RADIUS_M - _REACH_M
    half_width = _TOP_WIDTH_M / 2 - _EDGE_RADIUS_M
    top_z = _TOP_HEIGHT_M
    rod = {"type": mujoco.mjtGeom.mjGEOM_CAPSULE, "size": [_EDGE_RADIUS_M, 0, 0], "rgba": _WOOD_RGBA}

    top_half_size = [(far_x - near_x) / 2, half_width, _EDGE_RADIUS_M]
    top_center = [(near_x + far_x) / 2, 0, top_z]
    body.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, pos=top_center, size=top_half_size, rgba=_WOOD_RGBA)
    add_beads(body, [near_x, -0.1, top_z, _EDGE_RADIUS_M], [near_x, 0.1, top_z, _EDGE_RADIUS_M])
    for x in (near_x, far_x):
        body.add_geom(fromto=[x, -half_width, top_z, x, half_width, top_z], contype=0, **rod)

    for side_sign in (1, -1):
        edge_y = side_sign * half_width
        body.add_geom(fromto=[near_x, edge_y, top_z, far_x, edge_y, top_z], **rod)
        guard_center = [near_x + _GUARD_RADIUS_M, side_sign * _GUARD_Y_M, top_z - 0.02]
        body.add_geom(
            pos=guard_center, size=[_GUARD_RADIUS_M, 0, 0], density=0, solref=_FOAM_SOLREF, rgba=[0.2, 0.2, 0.2, 1]
        )
        leg_y = side_sign * (_GRIP_WIDTH_M / 2 - _BULB_RADIUS_M)
        for leg_x in (0, near_x + far_x):
            body.add_geom(pos=[leg_x, leg_y, 0], size=[_BULB_RADIUS_M, 0, 0], density=0, rgba=_WOOD_RGBA)
            body.add_geom(fromto=[leg_x, leg_y, 0, leg_x, leg_y, -0.55], **rod)


# The arms are nearly straight here, so they achieve only about a third of `draw`.
_CARRY = Carry(weight=9.0, reach=_REACH_M, rail=_BULB_RADIUS_M, toe_in=24, squeeze=14.5, draw=18, finger_dip=15)
TASK = Task(
    thing=Rigid(
        width=_GRIP_WIDTH_M,
        depth=_REACH_M,
        partner=_LENGTH_M - _REACH_M - 0.05,
        build=_build_table,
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
