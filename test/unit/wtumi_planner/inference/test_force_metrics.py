import numpy as np
import pytest

from wtumi_planner.inference.force_metrics import compute_force_errors


def compute_sine_forces(steps):
    return np.stack([8 + 3 * np.sin(2 * np.pi * steps / 100)] * 2, axis=-1)


def test_force_errors_of_delayed_sine_match_closed_form():
    steps = np.arange(1020)
    predictions = compute_sine_forces(steps[:, None] + np.arange(1, 21) - 5)
    expected = {"rmse_n": 3 * np.sqrt(2) * np.sin(np.pi / 20), "lag_ms": 100, "rate_nps": 3 * np.pi / np.sqrt(2)}
    assert compute_force_errors(predictions, compute_sine_forces(steps)) == pytest.approx(expected, rel=0.01)
