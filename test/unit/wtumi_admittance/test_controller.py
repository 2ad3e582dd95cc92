"""The admittance law, in closed loop with a spring."""

import collections
import dataclasses

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from wtumi_admittance.controller import AdmittanceController
from wtumi_core.errors import WtumiError
from wtumi_core.signals import Contact

DT = 0.01
SENSOR_DELAY_S = 0.03
PRELOAD_N = 8.0
REFERENCE_FORCE_N = 12.0


def simulate_spring_contact(settings, stiffness, sensor_gain=1.0):
    """Return the true force over 8 s, of a palm on a preloaded spring with `stiffness` (N/m)."""
    controller = AdmittanceController()
    delay_line = collections.deque([PRELOAD_N] * round(SENSOR_DELAY_S / DT))
    forces = []
    for _ in range(800):
        force = max(PRELOAD_N + stiffness * controller.translation, 0)
        forces.append(force)
        delay_line.append(force)
        controller.update(settings, DT, REFERENCE_FORCE_N, Contact(sensor_gain * delay_line.popleft(), (0.0, 0.0)))
    return np.array(forces)


@pytest.mark.parametrize("stiffness", [330, 3300])
@pytest.mark.parametrize("sensor_gain", [0.7, 1.0, 1.3])
def test_force_converges_to_steady_state_of_proportional_law(settings, stiffness, sensor_gain):
    loop_gain = settings.force_gain * stiffness
    expected_force = (PRELOAD_N + REFERENCE_FORCE_N * loop_gain) / (1 + sensor_gain * loop_gain)
    assert simulate_spring_contact(settings, stiffness, sensor_gain)[-50:] == pytest.approx(expected_force, abs=0.01)


def test_unsensed_contact_presses_no_farther_than_max_translation(settings):
    high_gain_settings = dataclasses.replace(settings, force_gain=0.01, force_time_constant=1.0)
    forces = simulate_spring_contact(high_gain_settings, stiffness=330, sensor_gain=0)
    assert forces.max() == pytest.approx(PRELOAD_N + 330 * settings.max_translation, abs=0.01)


def test_gains_past_stability_limit_are_rejected(settings):
    with pytest.raises(WtumiError, match="force_time_constant of 1 s or more"):
        dataclasses.replace(settings, force_gain=0.01, force_time_constant=0.05)


def test_gains_at_stability_limit_converge(settings):
    settings_at_limit = dataclasses.replace(settings, force_gain=0.0005, force_time_constant=0.05)
    assert np.ptp(simulate_spring_contact(settings_at_limit, stiffness=3300)[-50:]) < 0.01


@pytest.mark.parametrize("centroid", [(0.01, 0), (0, 0.005), (-0.02, 0.008)])
def test_palm_tilts_loaded_edge_away(settings, centroid):
    controller = AdmittanceController()
    for _ in range(300):
        controller.update(settings, DT, 5, Contact(5, centroid))
    pose = controller.apply_correction(np.array([0.3, 0.1, 0.1, 0, 0, 0, 1]))
    centroid_height = Rotation.from_quat(pose[3:]).apply([*centroid, 0])[2]
    assert centroid_height == pytest.approx(-settings.centroid_gain * np.square(centroid).sum(), rel=0.01)


def test_palm_does_not_tilt_below_contact_threshold(settings):
    controller = AdmittanceController()
    controller.update(settings, 1.0, 5, Contact(0.2, (0.02, 0.01)))
    assert not controller.rotation.any()
