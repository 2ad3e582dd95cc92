import dataclasses

import numpy as np
import pytest

from wtumi_sim.tactile_model import ContactPoint, SimulatedPad


def make_fine_pad(pad, pitch):
    return dataclasses.replace(pad, grid=(64, 64), pitch=(pitch, pitch))


def test_pressure_integrates_to_force_and_centers_on_contact(rig):
    pitch = 0.0015
    pad = make_fine_pad(rig.pads["left_palm"], pitch)
    pressure = SimulatedPad(pad, np.random.default_rng(0)).compute_pressure([ContactPoint(0.01, -0.005, force=12.0)])
    assert pressure.sum() * pitch**2 == pytest.approx(12, rel=0.01)
    assert pressure @ pad.compute_taxel_positions() / pressure.sum() == pytest.approx([0.01, -0.005], abs=1e-4)


def test_line_contact_keeps_total_force_and_has_width_of_single_patch(rig):
    pitch = 0.002
    sensor = SimulatedPad(make_fine_pad(rig.pads["chest"], pitch), np.random.default_rng(0))
    contacts = [ContactPoint(x, 0, force=10 / 3, total_force=10) for x in (-0.02, 0, 0.02)]
    pressure = sensor.compute_pressure(contacts).reshape(64, 64)
    assert pressure.sum() * pitch**2 == pytest.approx(10, rel=0.02)
    assert pressure.any(axis=0).sum() * pitch == pytest.approx(0.05, abs=0.004)


def test_raw_counts_have_faulty_taxels_saturation_and_gain_spread(rig):
    sensor = SimulatedPad(make_fine_pad(rig.pads["left_palm"], pitch=5e-4), np.random.default_rng(0))
    unloaded = np.array([sensor.read([]) for _ in range(30)], float)
    light, saturated, doubly_saturated = (
        sensor.read([ContactPoint(0, 0, force)]) - unloaded.mean(axis=0) for force in (10, 1e5, 2e5)
    )

    is_faulty = unloaded.std(axis=0) == 0
    assert (unloaded[0][is_faulty] == 0).any()  # Dead taxels.
    assert (unloaded[0][is_faulty] > 1000).any()  # Stuck taxels.
    assert not saturated[is_faulty].any()
    assert is_faulty.mean() < 0.05

    spans = saturated[~is_faulty]
    assert unloaded[:, ~is_faulty].min() > 0
    assert spans.min() > light.max()
    assert doubly_saturated.sum() < 1.01 * saturated.sum()
    assert 0.05 < spans.std() / spans.mean() < 0.15
