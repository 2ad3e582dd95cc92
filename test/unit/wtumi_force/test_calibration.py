import numpy as np
import pytest

from wtumi_core.errors import WtumiError
from wtumi_force.calibration import Calibration, threshold_counts
from wtumi_sim.tactile_model import ContactPoint, SimulatedPad

FORCES_N = np.linspace(0, 25, 26)


def compute_activation(force):
    return 9000 * (1 - np.exp(-0.08 * force)) + 120


def test_fit_recovers_known_response():
    calibration = Calibration.fit(FORCES_N, compute_activation(FORCES_N), threshold=5)
    coefficients = (calibration.c1, calibration.c2, calibration.c3, calibration.alpha)
    assert coefficients == pytest.approx((9000, 0.08, 120, 1), rel=1e-4)
    assert calibration.compute_force(compute_activation(7.3)) == pytest.approx(7.3, abs=1e-3)
    assert calibration.compute_force(0) == 0
    assert calibration.compute_force(1e9) == 20


@pytest.mark.parametrize("activations", [np.zeros(26), 100 - FORCES_N, np.full(26, np.nan)])
def test_fit_rejects_activation_that_does_not_rise(activations):
    with pytest.raises(WtumiError):
        Calibration.fit(FORCES_N, activations, threshold=5)


@pytest.mark.parametrize("seed", range(4))
def test_calibrated_simulated_palm_measures_applied_force(rig, seed):
    pad = SimulatedPad(rig.pads["left_palm"], np.random.default_rng(seed))
    calibration = pad.calibrate()
    baseline = np.median([pad.read([]) for _ in range(30)], axis=0)

    def measure_force(*contacts):
        counts = threshold_counts(pad.read(list(contacts)) - baseline, calibration.threshold)
        return calibration.compute_force(counts.sum())

    for force in (1.3, 4.2, 9.9, 17.7):
        assert measure_force(ContactPoint(0, 0, force)) == pytest.approx(force, abs=0.5)
    assert all(measure_force() == 0 for _ in range(200))
    assert measure_force(ContactPoint(0, 0.032, 5)) == 0  # This is on the pad, but outside its taxel array.
