import mujoco
import numpy as np
import pytest

from support.simulation import create_floating_simulator
from wtumi_sim.conditions import Conditions
from wtumi_sim.objects import OBJECT_NAME
from wtumi_sim.rigid import BALL
from wtumi_trials.task import load_task


def test_shove_transfers_impulse_and_leak_shrinks_ball(rig):
    simulator = create_floating_simulator(rig, BALL, seed=3, hard=True)
    conditions = Conditions.sample(3, BALL.width, BALL.hard)
    while simulator.get_truth().elapsed < 7.5:
        for _ in range(50):
            simulator.step()
    momentum = conditions.mass * simulator.data.joint(OBJECT_NAME).qvel[:3]
    assert momentum == pytest.approx(0.5 * np.array(conditions.shoves[0].force), rel=0.03)
    assert conditions.diameter - simulator.get_truth().diameter == pytest.approx(conditions.leak / 2, rel=0.03)


def test_bucket_beads_form_cone_of_sampled_size(rig):
    bucket = load_task("bucket").thing
    model = create_floating_simulator(rig, bucket, seed=4).model
    scale = Conditions.sample(4, bucket.width, bucket.plain).diameter / bucket.width
    is_bead = (model.geom_bodyid == model.body(OBJECT_NAME).id) & (model.geom_type == mujoco.mjtGeom.mjGEOM_SPHERE)
    bead_heights = model.geom_pos[is_bead, 2]
    bead_radii = model.geom_size[is_bead, 0]
    slope = np.radians(10)
    for z in (-0.1, 0.0, 0.1):
        envelope_radius = np.sqrt(np.maximum(bead_radii**2 - (z - bead_heights) ** 2, 0)).max()
        assert envelope_radius == pytest.approx(scale * 0.16 / np.cos(slope) + z * np.tan(slope), abs=5e-4)
