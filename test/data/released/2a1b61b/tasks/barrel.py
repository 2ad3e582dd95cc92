import dataclasses

import mujoco

from wtumi_sim.conditions import Variation
from wtumi_sim.rigid import Rigid, add_beads
from wtumi_trials.task import Rule, Task, load_task


def build(body):
    body.add_geom(type=mujoco.mjtGeom.mjGEOM_CYLINDER, size=[0.16, 0.12, 0], contype=0)
    add_beads(body, [0, 0, -0.1, 0.16], [0, 0, 0.1, 0.16])


bucket, upright = load_task("bucket"), {"lean": 0, "below_equator": 0}
TASK = Task(
    thing=Rigid(width=0.32, build=build, plain=Variation(0.03, (0.2, 0.3)), hard=Variation(0.1, (0.2, 0.5))),
    rule=Rule(min_rotation_deg=30),
    teleoperator=dataclasses.replace(bucket.teleoperator, **upright),
    human=dataclasses.replace(bucket.human, **upright),
    duration=5,
    grasp_force=5,
)
