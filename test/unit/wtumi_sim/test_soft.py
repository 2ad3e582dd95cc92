import mujoco
import numpy as np
import pytest
from scipy.spatial import ConvexHull

from support.simulation import create_floating_simulator
from wtumi_sim.conditions import Conditions
from wtumi_trials.task import load_task


def test_spinning_pillow_obeys_hookes_law_and_reports_rotation(rig):
    pillow = load_task("pillow").thing
    simulator = create_floating_simulator(rig, pillow, seed=5)
    model = simulator.model
    data = simulator.data
    corner_ids = model.flex_nodebodyid
    corners = model.flex_node0.copy()
    force = 2.0
    data.qvel[-24:] = np.cross([0, 0, 0.5], corners).ravel()
    for _ in range(250):
        data.xfrc_applied[corner_ids, 2] = -np.sign(corners[:, 2]) * force / 4
        mujoco.mj_step(model, data)

    rest_height = np.ptp(corners[:, 2])
    strain = 1 - np.ptp(data.xpos[corner_ids, 2]) / rest_height
    mean_cross_section = ConvexHull(data.flexvert_xpos).volume / rest_height
    youngs_modulus = 3000 * Conditions.sample(5, pillow.width, pillow.plain).stiffness
    assert strain == pytest.approx(force / (mean_cross_section * youngs_modulus), rel=0.1)
    assert simulator.get_truth().rotation_deg == pytest.approx(np.degrees(0.25), rel=0.05)
