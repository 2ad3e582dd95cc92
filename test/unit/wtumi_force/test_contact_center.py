import numpy as np
import pytest

from wtumi_force.contact_center import ContactLocator
from wtumi_sim.tactile_model import ContactPoint, SimulatedPad


@pytest.mark.parametrize("center", [(0, 0), (0.012, -0.006), (-0.004, 0.014)])
def test_locate_contact_finds_peak_of_patch_wider_than_taxel_array(rig, center):
    pad = rig.pads["left_palm"]
    pressure = SimulatedPad(pad, np.random.default_rng(0)).compute_pressure([ContactPoint(*center, 14.0)])
    assert ContactLocator(pad).locate_contact(pressure) == pytest.approx(center, abs=1e-4)


def test_locate_contact_returns_centroid_of_flat_press(rig):
    assert ContactLocator(rig.pads["left_palm"]).locate_contact(np.full(160, 500.0)) == pytest.approx((0, 0), abs=1e-4)
